"""The commands. They alone call the compiler."""

import atexit
import gc
import io
import os
import sys
from typing import NoReturn

#: The shell's exit status for a command that Ctrl-C ended.
INTERRUPTED = 130


def leave(status: int) -> NoReturn:
    """Exit, without waiting for a compile that Ctrl-C has abandoned."""
    if (jit := sys.modules.get("ratle.kernels.jit")) and jit.is_compiling():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    atexit.register(gc.freeze)  # Python's last collection would search numba's objects for half a second.
    sys.exit(status)


def print_leniently() -> None:
    """Keep an arrow or a rule's name that the output's encoding lacks from ending a finished run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
