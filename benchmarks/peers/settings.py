"""The peers' published settings. Each `steps` is the published budget, which schedules run over.

Stable-Baselines3's are those of rl-baselines3-zoo 2.9.2 (hyperparams/dqn.yml and ppo.yml), and
rejax's are those of its repository (configs/gymnax).
"""

from collections.abc import Callable
from typing import Any

Settings = dict[str, Any]

#: A run stops at its published budget or here, whichever is less. Only PPO's million is cut short.
MOST_STEPS = 300_000


def falling(start: float) -> Callable[[float], float]:
    """A linear schedule that reaches 0 at the end of the budget."""
    return lambda share_left: start * share_left


_SB3_DQN_LANDER_AND_ACROBOT: Settings = {
    "steps": 100_000,
    "learning_rate": 6.3e-4,
    "batch_size": 128,
    "buffer_size": 50_000,
    "learning_starts": 0,
    "gamma": 0.99,
    "target_update_interval": 250,
    "train_freq": 4,
    "gradient_steps": -1,
    "exploration_fraction": 0.12,
    "exploration_final_eps": 0.1,
    "policy_kwargs": {"net_arch": [256, 256]},
}

SB3_DQN: dict[str, Settings] = {
    "CartPole-v1": {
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
    "MountainCar-v0": {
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
    "Acrobot-v1": _SB3_DQN_LANDER_AND_ACROBOT,
    "LunarLander-v3": _SB3_DQN_LANDER_AND_ACROBOT,
}

_SB3_PPO_LONG: Settings = {"steps": 1_000_000, "n_envs": 16, "n_epochs": 4, "gamma": 0.99}

SB3_PPO: dict[str, Settings] = {
    "CartPole-v1": {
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
    "MountainCar-v0": _SB3_PPO_LONG | {"normalize": True, "n_steps": 16, "gae_lambda": 0.98},
    "Acrobot-v1": _SB3_PPO_LONG | {"normalize": True, "n_steps": 256, "gae_lambda": 0.94},
    "LunarLander-v3": _SB3_PPO_LONG | {"n_steps": 1024, "gae_lambda": 0.98, "gamma": 0.999, "ent_coef": 0.01},
}

_REJAX_DQN: Settings = {
    "steps": 100_000,
    "agent": "DuelingQNetwork",
    "agent_kwargs": {"activation": "swish"},
    "num_envs": 10,
    "buffer_size": 10_000,
    "fill_buffer": 1_000,
    "batch_size": 100,
    "max_grad_norm": 10,
    "learning_rate": 1e-3,
    "num_epochs": 5,
    "eps_start": 1,
    "eps_end": 0.05,
    "exploration_fraction": 0.5,
    "gamma": 0.99,
    "ddqn": True,
}
# These configs name no `polyak`. With 0.1.3's default of 0.99 the target would barely move.
_REJAX_COPIED_TARGET: Settings = {"target_update_freq": 200, "polyak": 0.0}

REJAX_DQN: dict[str, Settings] = {
    "CartPole-v1": _REJAX_DQN | {"buffer_size": 50_000, "fill_buffer": 5_000, "polyak": 0.98},
    "MountainCar-v0": _REJAX_DQN
    | _REJAX_COPIED_TARGET
    | {"agent_kwargs": {"activation": "tanh"}, "num_envs": 5, "learning_rate": 5e-3, "gamma": 1.0},
    "Acrobot-v1": _REJAX_DQN | _REJAX_COPIED_TARGET,
}

#: Each method's tasks. gymnax, which rejax trains in, has no LunarLander.
METHODS = {"sb3-ppo": SB3_PPO, "rejax-dqn": REJAX_DQN, "sb3-dqn": SB3_DQN, "sb3-dqn-guided": SB3_DQN}
