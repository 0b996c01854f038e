"""What `ratle-run` shows while it works, on standard error: a bar on a terminal, and else plain lines."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

import click

from ratle.agent import Agent
from ratle.training import Training
from ratle.training.history import Arrival

if TYPE_CHECKING:
    from rich.progress import Progress


def score(value: float) -> str:
    """A return, to the digits that a reader cares for."""
    return f"{value:,.1f}" if abs(value) >= 10 else f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def cut(steps: int | None) -> str:
    """What to say after a return that is of only the first so many steps."""
    return f" in the first {steps:,} steps" if steps else ""


def describe(arrival: Arrival) -> str:
    replaced = set(arrival.added) & set(arrival.removed)
    counts = {
        "added": len(arrival.added) - len(replaced),
        "replaced": len(replaced),
        "forgotten": len(arrival.removed) - len(replaced),
    }
    changes = ", ".join(f"{counted(count, 'rule')} {verb}" for verb, count in counts.items() if count)
    return f"{arrival.name or 'Advice'} at step {arrival.step:,}: {changes}"


class Display(logging.Handler):
    """While open, it also shows what the library logs, each message once."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._logger = logging.getLogger("ratle")
        self._heard: set[str] = set()
        self._bar: Progress | None = None
        self._evaluations = self._arrivals = 0

    def __enter__(self) -> Self:
        self._logger.addHandler(self)
        self._logger.setLevel(logging.INFO)
        return self

    def __exit__(self, *_: object) -> None:
        self._logger.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._heard:
            self._heard.add(message)
            self.say(message)

    def say(self, text: str) -> None:
        if self._bar:
            self._bar.console.out(text, highlight=False)
        else:
            click.echo(text, err=True)

    @contextmanager
    def following(self, training: Training[Agent]) -> Iterator[None]:
        agent, history = training.agent, training.agent.history
        self._evaluations = len(history.evaluations)
        self._arrivals = sum(arrival.step < agent.steps for arrival in history.arrivals)
        resumed = f", from step {agent.steps:,}" if agent.steps else ""
        self.say(f"{agent.task.name} with the {agent.learner_name} learner{resumed}: {_goal(training)}")
        self.update(training)
        if not sys.stderr.isatty():
            yield
            return
        with _new_bar() as self._bar:
            self._bar.add_task("", total=training.budget or None, completed=training.count)
            try:
                yield
            finally:
                self._bar = None

    def update(self, training: Training[Agent]) -> None:
        agent, history = training.agent, training.agent.history
        for arrival in history.arrivals[self._arrivals :]:
            self.say(describe(arrival))
        if self._bar:
            latest = f", return {score(history.evaluations[-1].mean_return)}" if history.evaluations else ""
            words = f"step {agent.steps:,}, episode {agent.episodes:,}{latest}"
            self._bar.update(self._bar.task_ids[0], completed=training.count, description=words)
        else:
            for row in history.evaluations[self._evaluations :]:
                where = f"step {row.step:>9,}   episode {row.episode:>7,}"
                self.say(f"{where}   return {score(row.mean_return):>8}{cut(row.cut_at)}")
        self._evaluations, self._arrivals = len(history.evaluations), len(history.arrivals)


def _goal(training: Training[Agent]) -> str:
    plan, budget = training.plan, training.budget
    if budget is not None and budget <= training.count:
        return "evaluating"
    if budget is None and not training.agent.learner.learns and not plan.lessons:
        return "evaluating"
    until = "until it stops improving" if budget is None else f"to {counted(budget, plan.unit[:-1])}"
    target = "" if plan.target_return is None else f", or to a return of {plan.target_return:g}"
    return f"training {until}{target}. Ctrl-C saves and stops."


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (BarColumn(24), TaskProgressColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5)
