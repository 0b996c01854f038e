"""What every method is measured on, ours and the peers' alike. It needs only the standard library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

#: Episodes in one evaluation, each played greedily in Gymnasium's own environment.
EPISODES = 20
#: Evaluations in a row that must reach the threshold.
IN_A_ROW = 3
#: Past this many intervals, the gap between evaluations grows with the run.
EVEN_EVALUATIONS = 40


@dataclass(frozen=True)
class Task:
    """A Gymnasium id, the mean return that counts as solving it, and the steps between evaluations."""

    id: str
    threshold: float
    interval: int


TASKS = {
    task.id: task
    for task in (
        Task("CartPole-v1", 475.0, 500),
        Task("MountainCar-v0", -110.0, 1_000),
        Task("Acrobot-v1", -100.0, 500),
        Task("LunarLander-v3", 200.0, 2_500),
    )
}


class Evaluation(TypedDict):
    """`train_seconds` is the CPU time of training so far, without evaluation, JIT or imports."""

    step: int
    mean_return: float
    train_seconds: float


class Result(TypedDict):
    """One run. `solved_step` and `solved_seconds` are None if it reached `cap` steps unsolved."""

    method: str
    task: str
    seed: int
    cap: int
    evaluations: list[Evaluation]
    solved_step: int | None
    solved_seconds: float | None


def evaluation_seeds(seed: int) -> list[int]:
    """The `reset` seeds of a run's evaluation episodes: the same at each step and for each method."""
    first = 1_000_000 + seed * EPISODES
    return list(range(first, first + EPISODES))


def next_evaluation(task: Task, step: int) -> int:
    """The step at which to evaluate after `step`: an interval on, or about 2.5% on in a long run."""
    intervals = step // task.interval
    return (intervals + max(1, intervals // EVEN_EVALUATIONS)) * task.interval


def solved(task: Task, evaluations: Sequence[Evaluation]) -> Evaluation | None:
    """The first of three evaluations in a row that are at or above the threshold."""
    streak = 0
    for at, evaluation in enumerate(evaluations):
        streak = streak + 1 if evaluation["mean_return"] >= task.threshold else 0
        if streak == IN_A_ROW:
            return evaluations[at + 1 - IN_A_ROW]
    return None


def result(method: str, task: Task, seed: int, cap: int, evaluations: Sequence[Evaluation]) -> Result:
    first = solved(task, evaluations)
    return Result(
        method=method,
        task=task.id,
        seed=seed,
        cap=cap,
        evaluations=list(evaluations),
        solved_step=first["step"] if first else None,
        solved_seconds=first["train_seconds"] if first else None,
    )
