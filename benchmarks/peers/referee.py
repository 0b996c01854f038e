"""Evaluates a peer on the protocol's schedule, and keeps the clock of its training."""

import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from benchmarks import protocol

#: From a batch of observations to their greedy actions.
Policy = Callable[[NDArray[np.float32]], Any]


class Referee:
    """The clock starts when the evaluation at step 0 ends, and stands still during the others."""

    def __init__(self, task: protocol.Task, seed: int, cap: int) -> None:
        self.task = task
        self.seed = seed
        self.cap = cap
        self.evaluations: list[protocol.Evaluation] = []
        self.due = 0
        self.finished = False
        self._envs = [gymnasium.make(task.id) for _ in range(protocol.EPISODES)]
        self._seconds = 0.0
        self._resumed: float | None = None

    def evaluate(self, step: int, policy: Policy) -> None:
        if self._resumed is not None:
            self._seconds += time.process_time() - self._resumed
        score = self.mean_return(policy)
        self.evaluations.append({"step": step, "mean_return": score, "train_seconds": self._seconds})
        self.due = min(protocol.next_evaluation(self.task, step), self.cap)
        self.finished = step >= self.cap or protocol.solved(self.task, self.evaluations) is not None
        self._resumed = time.process_time()

    def mean_return(self, policy: Policy) -> float:
        """Play the episodes side by side, to their ends, with one call of the policy for each step."""
        seeds = protocol.evaluation_seeds(self.seed)
        observations = np.stack([env.reset(seed=s)[0] for env, s in zip(self._envs, seeds, strict=True)])
        playing = dict(enumerate(self._envs))
        total = 0.0
        while playing:
            actions = np.asarray(policy(observations)).tolist()
            for at, env in list(playing.items()):
                observations[at], reward, terminated, truncated, _ = env.step(actions[at])
                total += float(reward)
                if terminated or truncated:
                    del playing[at]
        return total / len(seeds)
