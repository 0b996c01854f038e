"""Measures what random play and each advice score with no training, and writes levels.json."""

import json
from collections.abc import Iterable

from benchmarks.suite import runs
from benchmarks.suite.tasks import LEVELS, Task

#: As multiples of an evaluation's episodes: for the levels that set a target, and for the others.
CLOSELY, ROUGHLY = 20, 2
FIRST_SEED = 5_000_000


def _score(task: Task, quality: str) -> float:
    agent = runs.alone(task, None if quality == "random" else runs.advice(task, quality))
    if task.model:
        return runs.exact(task, agent)
    episodes = task.episodes * (CLOSELY if quality in ("rough", "good") else ROUGHLY)
    return float(agent.evaluate(episodes, FIRST_SEED).mean())


def measure(task: Task) -> dict[str, float]:
    scores = {name: _score(task, name) for name in ("random", "rough", *("good", "wrong") * task.graded)}
    best = task.model().optimum() if task.model else scores["good"] if task.best is None else task.best
    return {name: float(f"{score:.5g}") for name, score in (scores | {"best": best}).items()}


def update(tasks: Iterable[Task]) -> None:
    known = json.loads(LEVELS.read_text("utf-8")) if LEVELS.exists() else {}
    for task in tasks:
        known[task.name] = measure(task)
        print(task.name, known[task.name], flush=True)
        rows = ",\n".join(f"  {json.dumps(name)}: {json.dumps(known[name])}" for name in sorted(known))
        LEVELS.write_text(f"{{\n{rows}\n}}\n", "utf-8")
