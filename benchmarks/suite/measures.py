"""What a run's curve says, and how runs are compared."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.protocol import FIRST, IN_A_ROW, Run
from benchmarks.suite import runs
from benchmarks.suite.tasks import TASKS

RESAMPLES = 2_000


class Measures(NamedTuple):
    """A run that has not `learned` has the steps, episodes and seconds at its end, which are lower bounds.

    `regret` and `progress` are as of when it had its answer. `progress` is the score,
    where the rough advice is 0 and the best known is 1.
    """

    learned: bool
    steps: int
    episodes: int
    seconds: float
    regret: float
    progress: float
    fell: bool
    cost: float


#: The runs of each task and method.
Results = dict[tuple[str, str], list[Measures]]


def measure(run: Run, limit: float = math.inf) -> Measures:
    """With a `limit`, as if the run had been capped at so many steps."""
    task = TASKS[run.task]
    learned, (_, rough, best) = run.learned(task.target), task.levels
    if learned and learned.step > limit:
        learned = None
    if learned:
        last = run.curve[run.curve.index(learned) + IN_A_ROW - 1]
    else:
        last = [point for point in run.curve if point.step <= limit][-1]
    spent = learned or last
    return Measures(
        learned=learned is not None,
        steps=spent.step,
        episodes=spent.episodes,
        seconds=spent.seconds,
        regret=last.episodes * best - last.earned,
        progress=(last.score - rough) / (best - rough),
        fell=run.fell(runs.floor(task, run.method)),
        cost=run.cost,
    )


def gather(all_runs: Iterable[Run], caps: Mapping[str, int] | None = None) -> Results:
    results: Results = defaultdict(list)
    for run in all_runs:
        results[run.task, run.method].append(measure(run, (caps or {}).get(run.task, math.inf)))
    return dict(results)


def median(group: Sequence[Measures], name: str) -> float:
    return float(np.median([getattr(one, name) for one in group]))


def is_bound(group: Sequence[Measures]) -> bool:
    """Whether so many runs were capped that their median steps and seconds are only lower bounds."""
    return 2 * sum(one.learned for one in group) <= len(group)


def _least(task: str, name: str) -> float:
    """Smaller values count as this in a ratio, so that a zero doesn't decide a geometric mean."""
    levels = TASKS[task].levels
    return {"steps": FIRST, "seconds": 0.01, "regret": levels.best - levels.rough}[name]


def ratio(pairs: Iterable[tuple[str, list[Measures], list[Measures]]], name: str) -> tuple[float, ...]:
    """The geometric mean over tasks of the ratio of two medians, and its 95% bootstrap interval.

    Both the tasks and the seeds are resampled.
    """
    random = np.random.default_rng(0)

    def medians(task: str, group: list[Measures]) -> np.ndarray:
        values = np.maximum([getattr(one, name) for one in group], _least(task, name))
        return np.log(np.median([values, *random.choice(values, (RESAMPLES, len(values)))], axis=1))

    logs = np.array([medians(task, over) - medians(task, under) for task, over, under in pairs])
    chosen = random.integers(len(logs), size=(len(logs), RESAMPLES))
    resampled = np.take_along_axis(logs[:, 1:], chosen, 0).mean(0)
    return tuple(np.exp([logs[:, 0].mean(), *np.quantile(resampled, [0.025, 0.975])]))
