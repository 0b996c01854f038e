"""When to evaluate, and when a run without a budget has gone on long enough."""

import math
from collections.abc import Sequence

from ratle.history import Evaluation, Plan

#: The least gap between evaluations, unless the plan gives one.
LEAST_GAP = {"steps": 1_000, "episodes": 10}
#: Evaluations in a row that must reach the environment's own threshold.
IN_A_ROW = 3
#: Without a gain, a run goes on for at least so many steps, and for so many times those that it
#: took to make its last gain: when it has solved the task, when there is clearly more to find, and
#: when there is no telling.
PATIENCE = {"solved": (5_000, 0.25), "short": (150_000, 1.0), "unknown": (30_000, 1.0)}


def next_evaluation(plan: Plan, count: int) -> int:
    """The first mark after this many steps or episodes. Default gaps are round, up to a fifth of the run."""
    scale = 10 ** len(str(count // 5))
    rounded = max(gap for gap in (scale // 10, scale // 5, scale // 2) if gap <= max(count // 5, 1))
    gap = plan.eval_every or max(LEAST_GAP[plan.unit], rounded)
    return (count // gap + 1) * gap


def is_solved(evaluations: Sequence[Evaluation], threshold: float | None) -> bool:
    recent = [row.mean_return for row in evaluations[-IN_A_ROW:]]
    return threshold is not None and len(recent) == IN_A_ROW and min(recent) >= threshold


def has_levelled_off(evaluations: Sequence[Evaluation], threshold: float | None, episodes: int) -> bool:
    """Whether to stop, after evaluations of so many episodes each. New advice starts the wait again."""
    last = evaluations[-1]
    own = [row for row in evaluations if row.arrivals == last.arrivals]
    gain = _last_gain(own, episodes)
    if is_solved(own, threshold):
        steps, share = PATIENCE["solved"]
    elif (
        threshold is not None
        or max(row.std_return + abs(row.mean_return - last.mean_return) for row in own) == 0
    ):
        steps, share = PATIENCE["short"]
    else:
        steps, share = PATIENCE["unknown"]
    return last.step - gain.step >= max(steps, share * (gain.step - own[0].step))


def _last_gain(evaluations: Sequence[Evaluation], episodes: int) -> Evaluation:
    """The last to beat the one before it that counted, by a standard error and 1% of the whole climb."""
    best = first = evaluations[0]
    for row in evaluations[1:]:
        noise = row.std_return / math.sqrt(episodes)
        if row.mean_return - best.mean_return > max(noise, (best.mean_return - first.mean_return) / 100):
            best = row
    return best
