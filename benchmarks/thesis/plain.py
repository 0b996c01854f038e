"""The `thesis` learner without advice, as one would write it in numpy: a peer for speed, and a check."""

from typing import Any

import numpy as np

from ratle.kernels.jit import Doubles
from ratle.learners.thesis.learner import ThesisSettings

#: The inputs, the hidden units and the Q values, of one state.
Activations = tuple[Doubles, Doubles, Doubles]


class PlainLearner:
    """`lower` and `upper` are the two layers' weights, with the biases as their last rows."""

    def __init__(self, lower: Any, upper: Any, settings: ThesisSettings) -> None:
        self.lower, self.upper, self.settings = np.array(lower, float), np.array(upper, float), settings
        self.random = np.random.default_rng(0)

    def evaluate(self, inputs: Doubles) -> Activations:
        hidden = 1 / (1 + np.exp(-(inputs @ self.lower[:-1] + self.lower[-1])))
        return inputs, hidden, np.tanh((hidden @ self.upper[:-1] + self.upper[-1]) / 2)

    def choose(self, q: Doubles) -> int:
        odds = np.exp(q / self.settings.temperature).cumsum()
        return int(odds.searchsorted(self.random.random() * odds[-1]))

    def correct(self, before: Activations, action: int, reward: float, after: Doubles | None) -> None:
        """One step of backpropagation. `after` is the next state's Q values, or None if there is none."""
        inputs, hidden, q = before
        target = reward if after is None else reward + self.settings.discount * after.max()
        error = self.settings.rate * (min(max(target, -1), 1) - q[action]) * (1 - q[action] ** 2) / 2
        blame = error * self.upper[:-1, action] * hidden * (1 - hidden)
        self.upper[:-1, action] += error * hidden
        self.upper[-1, action] += error
        self.lower[:-1] += np.outer(inputs, blame)
        self.lower[-1] += blame

    def learn(self, env: Any, steps: int) -> None:
        now = self.evaluate(env.reset(seed=0)[0])
        for _ in range(steps):
            before, action = now, self.choose(now[2])
            observation, reward, terminated, truncated, _ = env.step(action)
            now = self.evaluate(observation)
            self.correct(before, action, reward, None if terminated else now[2])
            if terminated or truncated:
                now = self.evaluate(env.reset()[0])
