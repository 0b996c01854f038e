"""Stable-Baselines3's PPO, DQN and QR-DQN."""

import time
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import QRDQN
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from benchmarks.peers.scoring import Encoder, Scorer
from benchmarks.peers.settings import Settings
from benchmarks.protocol import Counted, Referee
from benchmarks.suite.tasks import Task

torch.set_num_threads(1)
torch.set_flush_denormal(True)  # denormals in Adam's moments would slow the peer down


class Players(VecEnv):
    """Each player of each environment as an environment, so that a team shares one network as ours does."""

    def __init__(self, envs: list[gymnasium.Env], encode: Encoder, seed: int) -> None:
        self.envs, self.encode, self.first_seed = envs, encode, seed * len(envs)
        inputs = gymnasium.spaces.Box(-np.inf, np.inf, (encode.width,))
        super().__init__(len(envs) * encode.players, inputs, gymnasium.spaces.Discrete(encode.actions))

    def reset(self) -> Any:
        seen = [env.reset(seed=seed)[0] for seed, env in enumerate(self.envs, self.first_seed)]
        return np.concatenate([self.encode(one) for one in seen])

    def step_async(self, actions: Any) -> None:
        self._choices = actions.reshape(len(self.envs), -1)

    def step_wait(self) -> Any:
        rows = []
        for env, choices in zip(self.envs, self._choices, strict=True):
            seen, reward, terminated, truncated, _ = env.step(self.encode.action(choices))
            last, over = self.encode(seen), terminated or truncated
            for before, after in zip(last, self.encode(env.reset()[0]) if over else last, strict=True):
                ending = {"terminal_observation": before, "TimeLimit.truncated": not terminated}
                rows.append((after, reward, over, ending if over else {}))
        inputs, rewards, ends, infos = zip(*rows, strict=True)
        return np.array(inputs), np.array(rewards, np.float32), np.array(ends), list(infos)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs[0], attr_name)] * self.num_envs

    def _unused(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError

    close = set_attr = env_method = env_is_wrapped = _unused


class Refereed(BaseCallback):
    """Evaluates between rollouts, so that no two evaluations see the same update of PPO's."""

    def __init__(self, scorer: Scorer) -> None:
        super().__init__()
        self.scorer, self.referee = scorer, scorer.referee

    def _act(self, inputs: Any) -> Any:
        if normalizer := self.model.get_vec_normalize_env():
            inputs = normalizer.normalize_obs(inputs)
        return self.model.predict(inputs, deterministic=True)[0]

    def _on_rollout_start(self) -> None:
        if not self.referee.finished and self.referee.is_due():
            self.scorer.evaluate(self._act)

    _on_training_end = _on_rollout_start

    def _on_step(self) -> bool:
        return not self.referee.finished


def train(task: Task, settings: Settings, referee: Referee) -> None:
    options, scorer, run = dict(settings), Scorer(task, referee), referee.run
    steps, envs = options.pop("steps") * scorer.encode.players, range(options.pop("n_envs", 1))
    env = Players([Counted(task.make(), referee.experience) for _ in envs], scorer.encode, run.seed)
    if options.pop("normalize", False):
        env = VecNormalize(env, norm_obs=scorer.encode.needs_normalizing, gamma=options["gamma"])
    algorithm = {"sb3-ppo": PPO, "sb3-dqn": DQN, "sb3-qrdqn": QRDQN}[run.method]
    options["policy_kwargs"] = dict(options.get("policy_kwargs", {}))  # QR-DQN writes in it
    algorithm("MlpPolicy", env, seed=run.seed, device="cpu", **options).learn(steps, Refereed(scorer))


def seconds_for(task: str, steps: int, *, warm_up: int, batch: int) -> float:
    """CPU seconds for `steps` of DQN at 64x64 in one environment, after `warm_up` untimed ones."""
    model = DQN(
        "MlpPolicy",
        task,
        policy_kwargs={"net_arch": [64, 64]},
        batch_size=batch,
        train_freq=1,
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
