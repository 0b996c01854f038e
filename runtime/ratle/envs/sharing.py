"""Taking turns in one environment: who played in it last, and what each player needs to carry on."""

import signal
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratle.envs.making import Env
from ratle.envs.wrappers import Statistics


@dataclass
class EnvState:
    """With an episode's seed and actions, this brings any instance to where that episode stands."""

    statistics: Statistics  # the wrappers', as they are now
    at_reset: Statistics  # and as they were when the episode began
    frozen: bool = False  # they stay as they are, as in evaluation
    checksums: list[int] = field(default_factory=list)  # of the episode's observations
    reals: list[NDArray[Any]] = field(default_factory=list)  # its actions, if they are real controls
    mark: str = field(default_factory=lambda: uuid.uuid4().hex)  # for `claim`

    @classmethod
    def for_evaluation(cls, statistics: Statistics) -> "EnvState":
        return cls(statistics, statistics, frozen=True)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What a checkpoint keeps."""
        return {
            "env/checksums": np.array(self.checksums, np.uint32),
            **({"env/reals": np.array(self.reals)} if self.reals else {}),
            **{f"env/statistics/{name}": array for name, array in self.statistics.items()},
            **{f"env/at_reset/{name}": array for name, array in self.at_reset.items()},
        }

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        def under(folder: str) -> Statistics:
            return {name.removeprefix(folder): x for name, x in arrays.items() if name.startswith(folder)}

        self.statistics = under("env/statistics/")
        self.at_reset = under("env/at_reset/")
        self.checksums = np.ravel(arrays.get("env/checksums", ())).tolist()
        self.reals = list(np.atleast_1d(arrays.get("env/reals", ())))


def holder(env: Env) -> str | None:
    """The mark of whoever left the environment as it stands."""
    return vars(env.unwrapped).get("_ratle_holder")


def claim(env: Env, mark: str | None) -> None:
    vars(env.unwrapped)["_ratle_holder"] = mark


class Blocked(BaseException):
    """Not an Exception, so that a loop that retries after any error lets it through."""


@contextmanager
def patience(seconds: float) -> Iterator[None]:
    """Raise Blocked in code that takes longer, even if it waits for a lock.

    That takes a timer's signal, which only the main thread receives and Windows lacks. Elsewhere, wait.
    """
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def give_up(*_: object) -> None:
        raise Blocked

    start, handler = time.monotonic(), signal.signal(signal.SIGALRM, give_up)
    left, interval = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
        if left:  # The program's own timer goes on.
            signal.setitimer(signal.ITIMER_REAL, max(left - (time.monotonic() - start), 1e-3), interval)
