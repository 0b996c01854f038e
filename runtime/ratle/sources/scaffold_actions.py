"""A scaffold's actions. Every learner can choose among them, and it says what they leave out."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ratle.envs.controls import MOST_COMBINATIONS
from ratle.envs.spaces import bounds
from ratle.envs.task import Task
from ratle.kernels.jit import Doubles
from ratle.sources.spelling import UNBOUNDED, Names

#: A Discrete space with more actions than this, and no names for them, is an array.
MOST_NAMES = 16


class Actions(NamedTuple):
    lines: list[str]
    first: str  # two conclusions, for an example
    last: str


def action_lines(task: Task) -> Actions:
    space: Any = task.action_space
    if isinstance(space, spaces.Discrete):
        return _discrete(space, list(getattr(task.env.unwrapped, "action_names", ())))
    low, high = (np.ravel(bound).astype(float) for bound in bounds(space))
    low = np.where(low > -UNBOUNDED, low, np.minimum(high, 1) - 2)
    high = np.where(high < UNBOUNDED, high, np.maximum(low, -1) + 2)
    whole = space.dtype.kind != "f"
    dtype, count = int if whole else space.dtype, math.prod(int(size) for size in high - low + 1)
    controls = list(_controls(low.astype(dtype), high.astype(dtype), "INTEGER " * whole))
    if whole and count <= MOST_COMBINATIONS:
        name = "Control" if len(controls) == 1 else "Control0"
        name += "[0]" * controls[0].startswith(f"ACTION {name}[")
        lines = [f"# The parts of an action, in order. The agent chooses among all {count:,} combinations."]
        if any((abs(np.asarray(end, float)) >= UNBOUNDED).any() for end in bounds(space)):
            lines.append("# The space is unbounded, so these ranges are a guess.")
        return Actions([*lines, *controls], f"SET {name} = {low[0]:.0f}", f"SET {name} = {high[0]:.0f}")
    points = dict(_points(low, high, dtype))
    lines = [
        f"# The agent chooses among these {len(points):,} points of the action space, and no others"
        + (f": its {count:,} are too many." if whole and count < 1e15 else "."),
        "# Add, change or remove any.",
        *(f"ACTION {name} = [{point}]" for point, name in points.items()),
    ]
    if not whole:
        lines += [
            "# For rules that SET any value, put this in their place and run with `--learner advice-only`:",
            *(f"# {line}" for line in controls),
        ]
    return Actions(lines, *(list(points.values())[at] for at in (0, -1)))


def _discrete(space: Any, given: list[Any]) -> Actions:
    values, names = range(space.start, space.start + space.n), Names()
    lines = ["# Actions are in the action space's order."]
    if len(given) == space.n:
        listed = [names.new(str(text)) for text in given]
        return Actions([*lines, *(f"ACTION {name}" for name in listed)], listed[0], listed[-1])
    if space.n > MOST_NAMES:
        listed = ["Move[0]", f"Move[{space.n - 1}]"]
        lines.append(f"ACTION Move[{space.n}]")
    else:
        listed = [f"Action{'Minus' * (value < 0)}{abs(value)}" for value in values]
        lines += (f"ACTION {name}" for name in listed)
    if 2 < space.n <= MOST_COMBINATIONS:
        lines.append("# If they are amounts, which a rule would SET, put this in their place:")
        lines.append(f"# ACTION Amount INTEGER IN [{values[0]}, {values[-1]}]")
    return Actions(lines, listed[0], listed[-1])


def _controls(low: Any, high: Any, kind: str) -> Iterator[str]:
    """Neighbours with the same range are an array."""
    runs = [(ends, len(list(run))) for ends, run in itertools.groupby(zip(low, high, strict=True))]
    for at, ((least, most), size) in enumerate(runs):
        name = f"Control{at if len(runs) > 1 else ''}{[size] if size > 1 else ''}"
        yield f"ACTION {name} {kind}IN [{least!s}, {most!s}]"


def _points(low: Doubles, high: Doubles, dtype: Any) -> Iterator[tuple[str, str]]:
    """The middle, and both ends of each axis through it, each with a name."""
    middle = (low + high) // 2 if dtype is int else (low + high) / 2
    points = {"Middle": middle}
    for axis, (name, ends) in itertools.product(range(len(low)), (("Low", low), ("High", high))):
        points[f"{name}{axis if len(low) > 1 else ''}"] = np.where(np.arange(len(low)) == axis, ends, middle)
    for name, point in points.items():
        yield ", ".join(map(str, point.astype(dtype))), name
