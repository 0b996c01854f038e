"""Compares policies in real episodes from shared seeds, within a budget of steps."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ratle.errors import RunError
from ratle.explain.episodes import RESET_STEPS, Episodes, step_seconds
from ratle.explain.network_policy import advice_only
from ratle.explain.policy import AdvisedPolicy
from ratle.kernels.jit import Doubles
from ratle.training.drivers import FOREVER
from ratle.training.evaluation import QUICK, Estimate, Size, estimate
from ratle_ir import Delta

#: Refinement may play as many steps as training did, and this many if they fit in so many seconds.
LEAST_STEPS, SECONDS = 30_000, 1.0
#: The share of the training's steps that it may play where a step is not quick.
SLOW_SHARE = 0.25
#: No episode may take more than this share of the steps.
LONGEST = 1 / 12
#: The fewest episodes of a comparison, unless the user asks for fewer.
FEWEST = 4
#: A comparison is first looked at after this share of its steps, and again each time that it has grown so.
FIRST_LOOK, GROWTH = 1 / 8, 1.5
#: The series of seeds for the final score, the least of the steps that each side gets, and the most in all.
FINAL_SERIES, LEAST_FINAL, MOST_FINAL = 4, 0.1, 0.4
#: It stops early once the gain's margin is this share of the gain.
PRECISION = 0.05
#: A gain is believed if its interval at this level is above 0.
CONFIDENCE = 0.8


class Score(NamedTuple):
    """The returns of some advice and of the original, from the same seeds."""

    returns: Doubles
    original: Doubles
    cut_at: int | None

    def estimates(self) -> tuple[Estimate, Estimate, Estimate]:
        """Of each, and of their difference."""
        return estimate(self.returns), estimate(self.original), estimate(self.returns - self.original)

    def is_better(self, *, simpler: bool) -> bool:
        """Simpler advice need only do no worse."""
        gain = estimate(self.returns - self.original, CONFIDENCE)
        return gain.mean >= 0 if simpler else (gain.low if len(self.returns) >= FEWEST else gain.mean) > 0

    def of_original(self) -> "Score":
        return self._replace(returns=self.original)


class Comparisons:
    """`episodes` is the user's number for a comparison, if any. `left` are the steps that may be played."""

    def __init__(self, policy: AdvisedPolicy, care: float, episodes: int | None) -> None:
        self._environment, seconds = policy.environment, step_seconds(policy)
        paid = policy.steps * (1 if seconds < QUICK else SLOW_SHARE)
        self.total = self.left = int(care * max(paid, min(LEAST_STEPS, SECONDS / seconds)))
        self.episodes, self.horizon = episodes, max(1, int(LONGEST * self.total))

    def share(self, share: float) -> int:
        return int(share * self.total)

    def difference(
        self, one: Episodes, other: Episodes, steps: int, is_clear: Callable[[Estimate], bool]
    ) -> Estimate:
        """The mean by which one's return is above the other's, until that is clear or it has had its steps.

        Episodes that were played before count towards the steps, and cost nothing more. Advice that leads
        to where the environment fails is infinitely worse.
        """
        found, played, look = list[float](), 0, 0.0
        while len(found) < (self.episodes or FOREVER) and (len(found) < 2 or self.left > 0):
            try:
                own, baseline = self.episode(one, len(found)), self.episode(other, len(found))
            except RunError:
                return Estimate(-math.inf, 0.0, 0.0)
            found.append(own[1] - baseline[1])
            played += own[0] + RESET_STEPS
            if len(found) >= max(FEWEST, look) and played >= FIRST_LOOK * steps:
                look = GROWTH * len(found)
                if is_clear(estimate(found)):
                    break
            if len(found) >= FEWEST and played >= steps:
                break
        return estimate(found)

    def episode(self, episodes: Episodes, number: int, *, logged: bool = False) -> tuple[int, float]:
        """Its steps and its return."""
        before = episodes.cost
        found = episodes.episode(number, logged=logged)
        self.left -= episodes.cost - before
        return found.steps, found.total_reward

    def play(self, episodes: Episodes, steps: int, *, logged: bool = False) -> None:
        """Its first episodes, for about so many steps."""
        count = 0
        while count < (self.episodes or FOREVER) and (not count or episodes.cost < steps):
            self.episode(episodes, count, logged=logged)
            count += 1

    def score(self, advice: Delta, original: Delta) -> Score:
        """On new episodes: the user's number, or until the gain is precise."""
        horizon = FOREVER if self.episodes else self.horizon
        sides = [original] if advice is original else [advice, original]
        played = [Episodes(advice_only(self._environment, x), FINAL_SERIES, horizon=horizon) for x in sides]
        steps = min(self.left * (len(sides) - 1), self.share(MOST_FINAL))
        size = Size(max(steps, self.share(LEAST_FINAL * len(sides))), self.episodes, 2)
        values, ended = list[float](), True
        while not self._is_settled(size, values, sum(x.cost for x in played), compared=len(sides) > 1):
            found = [side.episode(len(values)) for side in played]
            values.append(found[0].total_reward - sum(x.total_reward for x in found[1:]))
            ended &= all(episode.ended for episode in found)
        return Score(played[0].returns, played[-1].returns, None if ended else horizon)

    @staticmethod
    def _is_settled(size: Size, values: list[float], steps: int, *, compared: bool) -> bool:
        if not size.is_reached(values, steps):
            return False
        if not compared or size.episodes or steps >= size.steps:
            return True
        gain = estimate(values)
        return gain.margin <= PRECISION * abs(gain.mean)
