"""Ctrl-C without loss: work that changes the agent ends at its next pause, and other work at once."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Stopped(KeyboardInterrupt):
    """Raised in `interruptible` work, where nothing is lost by it."""


class _State(threading.local):
    heard = False
    interruptible = False


_STATE = _State()


@contextmanager
def stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM calls `stop`, and ends `interruptible` work. A second Ctrl-C ends any."""

    def hear(*_: Any) -> None:
        stop()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _STATE.heard = True
        if _STATE.interruptible:
            raise Stopped

    stops = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        stops.append(signal.SIGHUP)  # The terminal has closed, and this isn't under nohup.
    heard = stops if threading.current_thread() is threading.main_thread() else []
    before = {number: signal.signal(number, hear) for number in heard}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        _STATE.heard = False


@contextmanager
def interruptible() -> Iterator[None]:
    """Work that may be dropped at any line, such as evaluating or compiling. The caller catches Stopped."""
    outer, _STATE.interruptible = _STATE.interruptible, True
    try:
        if _STATE.heard:
            raise Stopped
        yield
    finally:
        _STATE.interruptible = outer
