"""How many episodes an evaluation plays, and how far its mean can be trusted.

An evaluation plays episodes from consecutive seeds until its `Size` is reached. That is the number of
episodes that the user gave, if any. Otherwise it is when the mean is precise, or the steps are spent:

    size = Size(allowance(agent.steps), plan.eval_episodes)
    returns = Scores(agent, seed).play(size).returns
    estimate(returns)  # .mean, .low, .high

To compare two policies, play both from the same seeds, and size and estimate the differences:

    while not size.is_reached(differences, steps_of_both):
        ...  # one more episode of each
    estimate(differences)  # .p tests whether they differ

Long work needn't look out for Ctrl-C. Once the agent is saved, the commands let KeyboardInterrupt through,
so it is enough not to catch that, and to keep each call of compiled code to a fraction of a second.
"""

import math
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from ratle.kernels.jit import Doubles
from ratle.training.base_agent import BaseAgent
from ratle.training.drivers import FOREVER, PythonDriver

#: A mean is precise once its 95% margin is this share of its size, or of the range of the returns.
PRECISION = 0.01
#: Precision is checked after each so many episodes. Fewer would too often miss a rare outcome.
BATCH = 100
#: The steps that an evaluation may take for each step of training, and those that it may take regardless.
SHARE, LEAST_STEPS = 0.5, 1_000
#: A final score may take this many steps after however little training, if each takes under QUICK seconds,
#: and if there was no training, or episodes are SHORT: of so few steps that one says little.
SPARE_STEPS, QUICK, SHORT = 10_000, 0.001, 50

Values = Sequence[float] | Doubles


class Estimate(NamedTuple):
    """A mean, half the width of its confidence interval, and the two-sided p of its being zero.

    The last two are NaN when there are too few values to tell.
    """

    mean: float
    margin: float
    p: float

    @property
    def low(self) -> float:
        return self.mean - self.margin

    @property
    def high(self) -> float:
        return self.mean + self.margin


def estimate(values: Values, confidence: float = 0.95) -> Estimate:
    """Student's interval and test, for the mean of independent values."""
    count = len(values)
    if count < 2:
        return Estimate(float(values[0]) if count else math.nan, math.nan, math.nan)
    if all_equal(values):
        return Estimate(float(values[0]), 0.0, sign_test(values[0], count))
    return student(float(np.mean(values)), float(np.var(values, ddof=1)) / count, count - 1, confidence)


def all_equal(values: Values) -> bool:
    """But for rounding."""
    return bool(np.ptp(values) <= 1e-12 * np.max(np.abs(values)))


def student(mean: float, variance: float, freedom: float, confidence: float) -> Estimate:
    """For a mean with this variance, which is above zero and has so many degrees of freedom."""
    from scipy import special  # It is slow to import, and training doesn't need it.

    error = math.sqrt(variance)
    margin = error * special.stdtrit(freedom, (1 + confidence) / 2)
    return Estimate(mean, float(margin), float(2 * special.stdtr(freedom, -abs(mean) / error)))


def sign_test(value: float, count: int) -> float:
    """The p of so many equal values. A t-test would divide by their spread, and be certain after two."""
    return math.ldexp(1, 1 - count) if value else 1.0


def allowance(trained: int, least: int = LEAST_STEPS) -> int:
    """The steps of evaluation that so many steps of training pay for."""
    return max(least, int(SHARE * trained))


class Size(NamedTuple):
    """Exactly so many `episodes`. If that is None: at least `fewest`, until precise or `steps` are spent."""

    steps: int
    episodes: int | None = None
    fewest: int = 1

    def is_reached(self, values: Values, steps: int) -> bool:
        """Whether these returns, or differences between returns, are enough. They took so many steps."""
        count = len(values)
        if self.episodes is not None:
            return count >= self.episodes
        return count >= self.fewest and (steps >= self.steps or (count % BATCH == 0 and _is_precise(values)))


def _is_precise(values: Values) -> bool:
    array = np.asarray(values)
    scale = max(abs(array.mean()), np.ptp(array))
    return bool(1.96 * array.std(ddof=1) / math.sqrt(len(array)) <= PRECISION * scale)


class Scores:
    """The returns of an agent's policy from seeds `seed`, `seed + 1`, ..., as far as they have been played.

    An episode is stopped after `horizon` steps. Its return is then only a part, and `cut_at` says so.
    """

    def __init__(self, agent: BaseAgent, seed: int, horizon: int = FOREVER) -> None:
        self.agent, self.seed, self.horizon = agent, seed, horizon
        self.returns: list[float] = []
        self.steps = self.longest = 0
        self.cut_at: int | None = None
        self._step_seconds = math.inf  # in the quickest episode, which a busy machine changes least

    def episodes(self, size: Size) -> Iterator[PythonDriver]:
        """Play on until that size is reached, yielding the driver after each episode."""
        drivers = self.agent.play(FOREVER, self.seed + len(self.returns), horizon=self.horizon)
        while not size.is_reached(self.returns, self.steps):
            start, driver = time.perf_counter(), next(drivers)
            clock = driver.rollout.clock[0]
            length = int(clock["length"])
            self._step_seconds = min(self._step_seconds, (time.perf_counter() - start) / length)
            self.returns.append(float(clock["score"]))
            self.steps, self.longest = self.steps + length, max(self.longest, length)
            if length == self.horizon < self.agent.episode_limit:
                self.cut_at = length
            yield driver

    def final_episodes(self, size: Size) -> Iterator[PythonDriver]:
        """The same for a score that is reported as the result, and so may take SPARE_STEPS."""
        yield from self.episodes(size)
        if self._step_seconds < QUICK and (not self.agent.steps or self.steps <= SHORT * len(self.returns)):
            yield from self.episodes(size._replace(steps=SPARE_STEPS))

    def play(self, size: Size) -> Self:
        for _ in self.episodes(size):
            pass
        return self
