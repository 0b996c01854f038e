"""Stable-Baselines3's DQN and PPO, and its DQN with a rule guiding exploration."""

import time
from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.peers.referee import Referee
from benchmarks.peers.rules import RULES, Rule
from benchmarks.peers.settings import Settings

torch.set_num_threads(1)
torch.set_flush_denormal(True)  # denormals in Adam's moments would slow the peer down


class GuidedDQN(DQN):
    """Where DQN would explore, warm-up included, it mostly takes the rule's action instead.

    The rest stay random: with no sample of the other actions, their values would go uncorrected.
    """

    rule: Rule
    trust = 0.75

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> Any:
        if self.num_timesteps >= learning_starts and np.random.rand() >= self.exploration_rate:
            action, _ = self.policy.predict(self._last_obs, deterministic=True)
        elif np.random.rand() < self.trust:
            action = np.array([self.rule(observation) for observation in self._last_obs])
        else:
            action = np.array([self.action_space.sample() for _ in range(n_envs)])
        return action, action


class Refereed(BaseCallback):
    """Evaluates between rollouts, so that no two evaluations see the same update of PPO's."""

    def __init__(self, referee: Referee) -> None:
        super().__init__()
        self.referee = referee

    def _act(self, observations: Any) -> Any:
        if normalizer := self.model.get_vec_normalize_env():
            observations = normalizer.normalize_obs(observations)
        return self.model.predict(observations, deterministic=True)[0]

    def _on_rollout_start(self) -> None:
        if not self.referee.finished and self.model.num_timesteps >= self.referee.due:
            self.referee.evaluate(self.model.num_timesteps, self._act)

    _on_training_end = _on_rollout_start

    def _on_step(self) -> bool:
        return not self.referee.finished


def train(method: str, settings: Settings, referee: Referee) -> None:
    options = dict(settings)
    steps = options.pop("steps")
    env = make_vec_env(referee.task.id, n_envs=options.pop("n_envs", 1), seed=referee.seed)
    if options.pop("normalize", False):
        env = VecNormalize(env, gamma=options["gamma"])
    algorithm = {"sb3-ppo": PPO, "sb3-dqn": DQN, "sb3-dqn-guided": GuidedDQN}[method]
    model = algorithm("MlpPolicy", env, seed=referee.seed, device="cpu", **options)
    if isinstance(model, GuidedDQN):
        model.rule = RULES[referee.task.id]
    model.learn(steps, callback=Refereed(referee))


def seconds_for(task: str, steps: int, *, warm_up: int, batch: int, steps_per_update: int) -> float:
    """CPU seconds for `steps` of DQN at 64x64 in one environment, after `warm_up` untimed ones."""
    model = DQN(
        "MlpPolicy",
        task,
        policy_kwargs={"net_arch": [64, 64]},
        batch_size=batch,
        train_freq=steps_per_update,
        buffer_size=warm_up + steps,
        learning_starts=warm_up // 2,
        exploration_initial_eps=0.05,
        seed=0,
        device="cpu",
    )
    model.learn(warm_up)
    start = time.process_time()
    model.learn(steps, reset_num_timesteps=False)
    return time.process_time() - start
