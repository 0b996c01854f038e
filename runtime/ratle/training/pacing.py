"""When to evaluate, and when a run without a budget has gone on long enough."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ratle.training.evaluation import SHARE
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


def paid_for(plan: Plan, last: Evaluation) -> int:
    """The count after which to look for the next mark. By default, training must first pay for an episode."""
    if plan.unit == "episodes":
        return last.episode
    if plan.eval_every or plan.eval_episodes:
        return last.step
    return last.step + max(0, int(last.eval_steps / last.eval_episodes / SHARE) - 1)


def ending(
    evaluations: Sequence[Evaluation], threshold: float | None
) -> Literal["solved", "levelled"] | None:
    """Why to stop. New advice starts the wait again, and only whole episodes count."""
    now = evaluations[-1]
    if now.cut_at:
        return None
    own = [row for row in evaluations if row.arrivals == now.arrivals and not row.cut_at]
    start, gain = own[0], _last_gain(own)
    if threshold is None:
        blind = all(row.std_return == 0 and row.mean_return == now.mean_return for row in own)
        return "levelled" if (BLIND if blind else OPEN).has_run_out(start, gain, now) else None
    if now.mean_return < threshold:
        return "levelled" if SHORT.has_run_out(start, gain, now) else None
    streak = itertools.takewhile(lambda row: row.mean_return + _error(row) >= threshold, reversed(own))
    reached = [row for row in streak if row.mean_return >= threshold][-1]
    clear = now.mean_return - 2 * _error(now) >= threshold
    settled = clear and all(CLEAR.has_run_out(start, moment, now) for moment in (reached, gain))
    return "solved" if settled or HELD.has_run_out(start, reached, now) else None


def _last_gain(evaluations: Sequence[Evaluation]) -> Evaluation:
    """The last to beat the one before it that counted, by a standard error and by 1%.

    A score from fewer episodes may have been luckier, so it is that much easier to beat.
    """
    best = first = evaluations[0]
    for row in evaluations[1:]:
        size = min(best.mean_return - first.mean_return, abs(best.mean_return))
        luck = max(0, row.std_return / math.sqrt(best.eval_episodes) - _error(row))
        if row.mean_return - best.mean_return > max(_error(row), size / 100) - luck:
            best = row
    return best


def _error(row: Evaluation) -> float:
    return row.std_return / math.sqrt(row.eval_episodes)
