"""The commands. They alone call the compiler."""

import io
import sys


def print_leniently() -> None:
    """Keep an arrow or a rule's name that the output's encoding lacks from ending a finished run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
