"""When to evaluate, and when a run without a budget has gone on long enough."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ratle.training.history import Evaluation, Plan

#: The least gap between evaluations, unless the plan gives one.
LEAST_GAP = {"steps": 1_000, "episodes": 10}


class Patience(NamedTuple):
    """A wait after some moment: so many steps, or so many times those that led up to it, if that is more."""

    steps: int
    share: float

    def has_run_out(self, start: Evaluation, moment: Evaluation, now: Evaluation) -> bool:
        return now.step - moment.step >= max(self.steps, self.share * (moment.step - start.step))


#: After the last gain: at the threshold and clear of it; short of it; where there is none; and where
#: every episode so far has had the same return, as it does until a rare reward is found.
CLEAR, SHORT, OPEN, BLIND = (
    Patience(10_000, 0.2),
    Patience(150_000, 1),
    Patience(30_000, 1),
    Patience(100_000, 1),
)
#: After reaching the threshold for good, whatever gains follow.
HELD = Patience(20_000, 0.4)


def next_evaluation(plan: Plan, count: int) -> int:
    """The first mark after this many steps or episodes. Default gaps are round, up to a tenth of the run."""
    most = max(count // 10, LEAST_GAP[plan.unit])
    scale: int = 10 ** (len(str(most)) - 1)
    gap = plan.eval_every or max(gap for gap in (scale, 2 * scale, 5 * scale) if gap <= most)
    return (count // gap + 1) * gap


def ending(
    evaluations: Sequence[Evaluation], threshold: float | None, episodes: int
) -> Literal["solved", "levelled"] | None:
    """Why to stop, after evaluations of so many episodes each. New advice starts the wait again."""
    now = evaluations[-1]
    own = [row for row in evaluations if row.arrivals == now.arrivals]
    start, gain = own[0], _last_gain(own, episodes)
    if threshold is None:
        blind = all(row.std_return == 0 and row.mean_return == now.mean_return for row in own)
        return "levelled" if (BLIND if blind else OPEN).has_run_out(start, gain, now) else None
    streak = list(itertools.takewhile(lambda row: row.mean_return >= threshold, reversed(own)))
    if not streak:
        return "levelled" if SHORT.has_run_out(start, gain, now) else None
    reached, clear = streak[-1], now.mean_return - 2 * _error(now, episodes) >= threshold
    settled = clear and all(CLEAR.has_run_out(start, moment, now) for moment in (reached, gain))
    return "solved" if settled or HELD.has_run_out(start, reached, now) else None


def _last_gain(evaluations: Sequence[Evaluation], episodes: int) -> Evaluation:
    """The last to beat the one before it that counted, by a standard error and by 1%."""
    best = first = evaluations[0]
    for row in evaluations[1:]:
        size = min(best.mean_return - first.mean_return, abs(best.mean_return))
        if row.mean_return - best.mean_return > max(_error(row, episodes), size / 100):
            best = row
    return best


def _error(row: Evaluation, episodes: int) -> float:
    return row.std_return / math.sqrt(episodes)
