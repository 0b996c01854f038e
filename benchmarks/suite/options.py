"""The options that choose tasks and seeds, for our runs and the peers'."""

import functools
import re
from collections.abc import Callable, Collection
from typing import Any

import click

from benchmarks.suite.tasks import GOALS, HALVES, KINDS, SUITE, TASKS


def listed(known: Collection[str]) -> Callable[..., list[str]]:
    """Reads an option's names, which have commas between them."""

    def read(_context: Any, _option: Any, text: str | None) -> list[str]:
        names = list(known) if text == "all" else text.split(",") if text else []
        if unknown := [name for name in names if name not in known]:
            raise click.BadParameter(f"there is no `{unknown[0]}`; there are {', '.join(known)}")
        return names

    return read


def seeds_option(default: str) -> Callable[..., Any]:
    def read(_context: Any, _option: Any, text: str) -> list[int]:
        if not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", text):
            raise click.BadParameter("write seeds as 3, 0-9 or 1,4-6")
        spans = [[int(end) for end in part.split("-")] for part in text.split(",")]
        return [seed for span in spans for seed in range(span[0], span[-1] + 1)]

    return click.option("--seeds", default=default, callback=read, show_default=True, help="Such as 0-9.")


def task_options(default_half: str) -> Callable[..., Any]:
    """Gives a command its `tasks`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @click.option("--half", type=click.Choice([*HALVES, "both"]), default=default_half, show_default=True)
        @click.option("--tasks", callback=listed([*KINDS, *TASKS]), help="Only these tasks or kinds of task.")
        @click.option(
            "--goals", is_flag=True, help="The longer runs to a fixed score, in place of the suite."
        )
        @functools.wraps(command)
        def chosen(half: str, tasks: list[str], goals: bool, **others: Any) -> None:
            named = [task for name in tasks for task in KINDS.get(name) or [TASKS[name]]]
            found = [x for x in named or (GOALS if goals else SUITE).values() if half in (x.half, "both")]
            if outside := [name for name in tasks if name in TASKS and TASKS[name] not in found]:
                raise click.UsageError(f"`{outside[0]}` is not in the {half} half: pass --half")
            command(tasks=found, **others)

        return chosen

    return decorate
