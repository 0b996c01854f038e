"""What a network without advice sees of a task, and how its greedy policy is scored."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from benchmarks.protocol import Referee, Score
from benchmarks.suite.tasks import Task

#: From rows of inputs to their actions.
Policy = Callable[[NDArray[np.float32]], Any]
#: The number of MiniGrid's kinds, colors and states.
_CODES = (11, 6, 3)


class Encoder:
    """An observation as a row of inputs for each player. Categories are one-hot."""

    def __init__(self, env: gymnasium.Env) -> None:
        self.space, self.players = env.observation_space, env.metadata.get("players", 1)
        self.actions = int(env.action_space.n if self.players == 1 else env.action_space.nvec[0])
        self._one_hot = [np.eye(count, dtype=np.float32) for count in (*_CODES, 4)]
        self.width = self(env.reset(seed=0)[0]).shape[1]

    @property
    def needs_normalizing(self) -> bool:
        return isinstance(self.space, spaces.Box) and self.space.dtype != bool

    def __call__(self, observation: Any) -> NDArray[np.float32]:
        if isinstance(self.space, spaces.Dict):
            codes = [*observation["image"].reshape(-1, len(_CODES)).T, observation["direction"]]
            row = np.concatenate([table[x].ravel() for table, x in zip(self._one_hot, codes, strict=True)])
        else:
            row = spaces.flatten(self.space, observation)
        return row.astype(np.float32).reshape(self.players, -1)

    def action(self, choices: NDArray[Any]) -> Any:
        return choices if self.players > 1 else int(choices[0])


class Scorer:
    def __init__(self, task: Task, referee: Referee) -> None:
        self.task, self.referee = task, referee
        self._envs = [task.make() for _ in range(1 if task.model else task.episodes)]
        self.encode = Encoder(self._envs[0])
        if task.model:
            self._states = np.concatenate([self.encode(seen) for seen in task.model().observations])

    def evaluate(self, policy: Policy) -> None:
        self.referee.evaluate(lambda: self._score(policy))

    def _score(self, policy: Policy) -> Score:
        if self.task.model:
            return Score(self.task.model().value(lambda: policy(self._states)))
        return self.referee.sample(lambda count, seed: self.play(policy, count, seed), self.task.episodes)

    def play(self, policy: Policy, count: int, seed: int) -> NDArray[Any]:
        """Play the episodes side by side, with one call of the policy for each step."""
        playing, returns = dict(enumerate(self._envs[:count])), np.zeros(count)
        inputs = np.stack([self.encode(env.reset(seed=seed + at)[0]) for at, env in playing.items()])
        while playing:
            choices = np.asarray(policy(inputs.reshape(-1, self.encode.width))).reshape(count, -1)
            for at, env in list(playing.items()):
                seen, reward, terminated, truncated, _ = env.step(self.encode.action(choices[at]))
                inputs[at] = self.encode(seen)
                returns[at] += reward
                if terminated or truncated:
                    del playing[at]
        return returns > 0 if self.task.successes else returns
