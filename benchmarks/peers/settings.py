"""The peers' settings: published ones for CartPole, MountainCar and their variants, and usual ones elsewhere.

Stable-Baselines3's are from rl-baselines3-zoo (hyperparams/), and rejax's from its repository
(configs/gymnax/cartpole.yaml). Each `steps` or `total_timesteps` is the budget that schedules run over.
"""

import re
from collections.abc import Callable
from typing import Any

from benchmarks.suite.tasks import Task

Settings = dict[str, Any]

METHODS = ("sb3-ppo", "sb3-dqn", "sb3-qrdqn", "rejax-ppo", "rejax-dqn", "rejax-pqn", "cma-es")
#: A run's caps: steps, and CPU seconds of training.
MOST_STEPS, MOST_SECONDS = 200_000, 10.0
#: A PARAM's declaration: what comes before its value, the value, and its range.
PARAM = re.compile(r"^(PARAM \w+ = )(\S+)(?= IN \[(\S+), (\S+)\])", re.MULTILINE)


def falling(start: float) -> Callable[[float], float]:
    """A linear schedule that reaches 0 at the end of the budget."""
    return lambda share_left: start * share_left


#: By the name of the task's advice, which its variants share.
_SB3_DQN: dict[str, Settings] = {
    "cart_pole": {
        "steps": 50_000,
        "learning_rate": 2.3e-3,
        "batch_size": 64,
        "buffer_size": 100_000,
        "learning_starts": 1_000,
        "gamma": 0.99,
        "target_update_interval": 10,
        "train_freq": 256,
        "gradient_steps": 128,
        "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04,
        "policy_kwargs": {"net_arch": [256, 256]},
    },
    "mountain_car": {
        "steps": 120_000,
        "learning_rate": 4e-3,
        "batch_size": 128,
        "buffer_size": 10_000,
        "learning_starts": 1_000,
        "gamma": 0.98,
        "target_update_interval": 600,
        "train_freq": 16,
        "gradient_steps": 8,
        "exploration_fraction": 0.2,
        "exploration_final_eps": 0.07,
        "policy_kwargs": {"net_arch": [256, 256]},
    },
    "other": {
        "steps": 100_000,
        "normalize": True,
        "learning_rate": 1e-3,
        "batch_size": 64,
        "buffer_size": 50_000,
        "learning_starts": 500,
        "gamma": 0.99,
        "target_update_interval": 250,
        "train_freq": 4,
        "exploration_fraction": 0.05,
        "exploration_final_eps": 0.05,
        "policy_kwargs": {"net_arch": [64, 64]},
    },
}
_SB3_QRDQN = {
    name: dqn | {"policy_kwargs": dqn["policy_kwargs"] | {"n_quantiles": 10 if name == "cart_pole" else 25}}
    for name, dqn in _SB3_DQN.items()
}
_SB3_PPO: dict[str, Settings] = {
    "cart_pole": {
        "steps": 100_000,
        "n_envs": 8,
        "n_steps": 32,
        "batch_size": 256,
        "gae_lambda": 0.8,
        "gamma": 0.98,
        "n_epochs": 20,
        "learning_rate": falling(1e-3),
        "clip_range": falling(0.2),
    },
    "mountain_car": {
        "steps": 1_000_000,
        "normalize": True,
        "n_envs": 16,
        "n_steps": 16,
        "gae_lambda": 0.98,
        "gamma": 0.99,
        "n_epochs": 4,
    },
    "other": {
        "steps": 1_000_000,
        "normalize": True,
        "n_envs": 8,
        "n_steps": 64,
        "batch_size": 128,
        "gamma": 0.99,
        "n_epochs": 10,
        "learning_rate": 1e-3,
    },
}
_SB3 = {"sb3-ppo": _SB3_PPO, "sb3-dqn": _SB3_DQN, "sb3-qrdqn": _SB3_QRDQN}

_EXPLORING: Settings = {"eps_start": 1, "eps_end": 0.05, "exploration_fraction": 0.5, "max_grad_norm": 10}
_REJAX: dict[str, Settings] = {
    "rejax-ppo": {
        "total_timesteps": 100_000,
        "agent_kwargs": {"activation": "tanh"},
        "num_envs": 5,
        "num_steps": 100,
        "num_minibatches": 5,
        "learning_rate": 7.5e-4,
        "max_grad_norm": 0.5,
        "gae_lambda": 0.95,
        "clip_eps": 0.2,
        "ent_coef": 0.01,
        "vf_coef": 0.5,
    },
    "rejax-dqn": _EXPLORING
    | {
        "total_timesteps": 100_000,
        "agent": "DuelingQNetwork",
        "agent_kwargs": {"activation": "swish"},
        "num_envs": 10,
        "buffer_size": 50_000,
        "fill_buffer": 5_000,
        "batch_size": 100,
        "learning_rate": 1e-3,
        "polyak": 0.98,
        "ddqn": True,
    },
    "rejax-pqn": _EXPLORING
    | {
        "total_timesteps": 524_288,
        "num_envs": 16,
        "num_steps": 128,
        "num_minibatches": 16,
        "learning_rate": 3e-4,
        "td_lambda": 0.9,
    },
}
#: The tasks that gymnax has, or can be set to.
_GYMNAX: dict[str, Settings] = {
    "cart_pole_goal": {"env": "CartPole-v1"},
    "long_cart_pole": {"env": "CartPole-v1", "env_params": {"length": 1.5, "polemass_length": 0.15}},
    "freeway": {"env": "Freeway-MinAtar", "env_params": {"max_steps_in_episode": 300}},
}


def settings_for(method: str, task: Task) -> Settings | None:
    """None if the method doesn't have the task."""
    if method in _SB3:
        return _SB3[method].get(task.advice, _SB3[method]["other"])
    if method in _REJAX:
        shared = {"num_epochs": 5, "gamma": 0.99}
        return shared | _REJAX[method] | _GYMNAX[task.name] if task.name in _GYMNAX else None
    return {"spread": 0.25, "steps": 100} if PARAM.search(task.source("rough").read_text("utf-8")) else None
