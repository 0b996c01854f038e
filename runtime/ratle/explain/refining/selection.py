"""Chooses among programs, and among values of their numbers, by playing each alone."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ratle.explain.episodes import Episodes
from ratle.explain.network_policy import advice_only
from ratle.explain.policy import AdvisedPolicy, Policy
from ratle.explain.refining.comparing import Comparisons
from ratle.explain.refining.edits import Edit, reversions
from ratle.explain.refining.numbers import numbers_of, with_values
from ratle.explain.refining.objective import Effort
from ratle.explain.refining.program import Program
from ratle.explain.refining.tuning import Values, coordinate_search
from ratle.training.evaluation import Estimate

#: The share of the steps that one policy may play in a comparison.
COMPARISON = 0.05
#: The share of the gain in return that may be given up for fewer edits.
CLOSE = 0.04
#: The smallest gain that a number is changed for, as a share of the return.
SMALLEST_GAIN = 0.002
#: The series of seeds that every candidate plays.
SERIES = 3


@dataclass(frozen=True, eq=False)
class Candidate:
    program: Program
    episodes: Episodes


class Selection:
    """`own` are the policy's episodes. `effort` limits how many programs are compiled."""

    def __init__(
        self, policy: AdvisedPolicy, original: Program, comparisons: Comparisons, effort: Effort
    ) -> None:
        self.comparisons, self.steps = comparisons, comparisons.share(COMPARISON)
        self._environment, self._effort = policy.environment, effort
        self.own, self.original = self._episodes(policy), self.candidate(original)
        comparisons.play(self.original.episodes, self.steps // 4)

    def _episodes(self, policy: Policy) -> Episodes:
        return Episodes(policy, SERIES, horizon=self.comparisons.horizon)

    def candidate(self, program: Program) -> Candidate:
        self._effort.left -= program.work
        return Candidate(program, self._episodes(advice_only(self._environment, program.delta)))

    def _is_spent(self, reserve: int) -> bool:
        return self.comparisons.left <= reserve or self._effort.left <= 0

    def difference(self, one: Episodes, other: Episodes, margin: float = 0.0, scale: int = 1) -> Estimate:
        """Until it is clearly above or below minus that margin, or has had `scale` times the usual steps."""
        steps = scale * self.steps
        return self.comparisons.difference(one, other, steps, lambda x: not x.low <= -margin <= x.high)

    def is_close(self, one: Episodes, best: Episodes, errors: float = 1.5, scale: int = 2) -> bool:
        """Whether it comes within CLOSE of the way from the original to the best, by these errors."""
        margin = CLOSE * max(0.0, self.difference(best, self.original.episodes).mean)
        return _lower(self.difference(one, best, margin, scale), errors) >= -margin

    def best(self, ranked: Sequence[Candidate]) -> Candidate:
        """The first that no other is shown to beat, or else the one with fewest edits that is close to it."""
        best = ranked[0]
        for other in ranked[1:]:
            if _lower(self.difference(other.episodes, best.episodes, scale=2), 1.5) > 0:
                best = other
        simpler = sorted(
            (x for x in ranked if x.program.cost < best.program.cost), key=lambda x: x.program.cost
        )
        return next((x for x in simpler if self.is_close(x.episodes, best.episodes)), best)

    def gain(self, one: Candidate, other: Candidate) -> float:
        """As `tuning.Compare` has it. A comparison stops early once a gain is clear, or a loss likely."""
        played = other.episodes.returns
        least = SMALLEST_GAIN * abs(float(played.mean())) if len(played) else 0.0

        def is_clear(found: Estimate) -> bool:
            return _lower(found, 2.5) > least or _lower(found, -1) <= least

        found = self.comparisons.difference(one.episodes, other.episodes, self.steps, is_clear)
        if not (found.mean or found.margin):
            return 0.0
        return 1.0 if _lower(found, 1.3) > 0 and found.mean > least else -1.0

    def tuned(self, start: Candidate, reserve: int) -> Candidate:
        """With the numbers that episodes show to be best, leaving this many steps unplayed."""
        program, numbers = start.program, numbers_of(start.program)
        first = tuple(number.dimension.value for number in numbers)

        @functools.lru_cache(maxsize=4)
        def candidate(values: Values) -> Candidate | None:
            if values == first:
                return start
            edited = program.edited(with_values(program, numbers, values))
            return self.candidate(edited) if edited else None

        def compare(values: Values, best: Values) -> float:
            other, one = candidate(best), candidate(values)
            return self.gain(one, other) if one and other else -1.0

        dimensions = [number.dimension for number in numbers]
        found = candidate(
            coordinate_search(dimensions, compare, lambda: self._is_spent(reserve + self.steps))
        )
        if found is None or found is start:
            return start
        # Each move was judged on few episodes, which may have missed a rare loss.
        gain = self.comparisons.difference(found.episodes, start.episodes, 2 * self.steps, lambda _: False)
        return found if _lower(gain, 1.5) > 0 else start

    def simplified(self, best: Candidate, reserve: int) -> Candidate:
        """Without the edits that episodes show it to do about as well without: all at once, or one by one."""
        program, found = best.program, best
        undone, edits = list[Edit](), list(reversions(program.original, program.text))
        for group in [edits, *([edit] for edit in edits if len(edits) > 1)] if edits else ():
            if self._is_spent(reserve) or len(undone) == len(edits):
                break
            edited = program.edited([*undone, *group])
            if edited and self.is_close((plainer := self.candidate(edited)).episodes, best.episodes):
                undone, found = undone + group, plainer
        return found


def _lower(found: Estimate, errors: float) -> float:
    """About so many standard errors below the mean: a 95% margin is two. One episode is taken as it is."""
    return found.mean - errors * float(np.nan_to_num(found.margin)) / 2
