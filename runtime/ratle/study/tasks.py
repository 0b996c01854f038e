"""The environments of a study's runs. One that can exist only once is kept open from run to run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ratle.envs.task import Task

_KEPT: list[Task] = []


@contextmanager
def open_task(env: str, arguments: Mapping[str, Any]) -> Iterator[Task]:
    if _KEPT and (_KEPT[0].source, _KEPT[0].arguments) != (env, arguments):
        close_kept()
    task = _KEPT[0] if _KEPT else Task(env, None, arguments)
    try:
        _KEPT[:] = [task] if task.single else _KEPT
        yield task
    finally:
        if task not in _KEPT:
            task.close()


def close_kept() -> None:
    while _KEPT:
        _KEPT.pop().close()
