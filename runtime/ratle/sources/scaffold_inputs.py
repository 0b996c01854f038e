"""A scaffold's inputs: one for each number of a short vector of unlike ones, and arrays for the rest."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from ratle.advice.placement import dotted
from ratle.envs.spaces import Part
from ratle.envs.task import Task
from ratle.kernels.jit import Integers
from ratle.sources.sampling import ranges_seen
from ratle.sources.spelling import UNBOUNDED, Names, number

#: The most declarations for one vector, and the most FIELDS.
MOST_LINES, MOST_FIELDS = 32, 16


class Line(NamedTuple):
    text: str
    remark: str
    condition: str  # an example of one that reads it


def input_lines(task: Task) -> Iterator[Line]:
    """Every slot is declared once, in order."""
    writer = _Writer(task)
    for part in task.slots.parts:
        yield from writer.lines(part)


class _Writer:
    def __init__(self, task: Task) -> None:
        self._slots, self._names = task.slots, Names()
        self._stated = np.stack([task.slots.low, task.slots.high])
        self._open = np.abs(self._stated) >= UNBOUNDED
        self._ends = (
            np.where(self._open, ranges_seen(task), self._stated) if self._open.any() else self._stated
        )

    def lines(self, part: Part) -> Iterator[Line]:
        own = part.first + np.arange(part.size).reshape([size for size in part.shape if size > 1])
        runs = self._runs(own) if own.ndim == 1 else [own]
        for run in runs:
            offset = int(run.flat[0]) - part.first
            keyed = any(isinstance(key, str) for key in part.path)
            stem = " ".join(map(str, part.path)) if keyed else "Input" if run.size == 1 else "Array"
            whole = len(runs) == 1
            tag = (
                ("" if whole else offset) if keyed else part.path[-1] if whole and part.path else run.flat[0]
            )
            name = self._names.new("Observation" if whole and not part.path else f"{stem} {tag}")
            place = part.name if whole else self._slots.name_of(int(run.flat[0]))
            remark = place + (" and on" if run.size > 1 and not whole else "")
            remark += ", as seen in random play" if self._open[:, run].any() else ""
            yield self._line(name, part, run if run.size > 1 else run.reshape(()), remark)

    def _runs(self, vector: Integers) -> list[Integers]:
        """A vector in stretches with the same stated bounds; or, if it is short and they differ, singly."""
        stated = self._stated[:, vector]
        cuts = 1 + np.flatnonzero((stated[:, 1:] != stated[:, :-1]).any(0))
        if len(vector) <= MOST_LINES and (len(cuts) or self._open[:, vector].any()):
            return np.split(vector, len(vector))
        return np.split(vector, cuts) if len(cuts) < MOST_LINES else [vector]

    def _has_fields(self, array: Integers) -> bool:
        """Whether its last axis looks like a row's features or a cell's channels, and not like a grid's."""
        if array.ndim < 2 or array.shape[-1] > MOST_FIELDS:
            return False
        stated = self._stated[:, array]
        unlike = (stated != stated[..., :1]).any() or self._open[:, array].any()
        return bool(unlike or (array.ndim > 2 and array.shape[-1] != array.shape[-2]))

    def _line(self, name: str, part: Part, own: Integers, remark: str) -> Line:
        columns = list(np.moveaxis(own, -1, 0)) if self._has_fields(own) else [own]
        shape, kinds = columns[0].shape, [self._kind(part, column) for column in columns]
        text = f"INPUT {name}{list(shape) or ''}{self._source(part, int(own.flat[0]))} "
        subject, (kind, test) = f"{name}{[0] * len(shape) or ''}", kinds[0]
        if len(columns) == 1:
            return Line(text + kind, remark, subject + test)
        fields = [f"Field{at} {kind}" for at, (kind, _) in enumerate(kinds)]
        rows = (", ".join(filter(None, row)) for row in itertools.zip_longest(*[iter(fields)] * 3))
        return Line(text + "FIELDS (\n  " + ",\n  ".join(rows) + ")", remark, f"{subject}.Field0{test}")

    def _source(self, part: Part, slot: int) -> str:
        """FROM can't spell every key, or tell a key `a.b` from a part `b` of `a`."""
        if not part.path:
            return ""
        path = dotted(part.path)
        alike = sum(f"{dotted(other.path)}.".startswith(f"{path}.") for other in self._slots.parts)
        plain = path.isprintable() and re.fullmatch(r'[^"?\\]+', path)
        return f' FROM "{path}"' if plain and alike == 1 else f" AT {slot}"

    def _kind(self, part: Part, own: Integers) -> tuple[str, str]:
        """The clauses for these slots, and what to write after one of them to test it."""
        assert part.space.dtype is not None
        if isinstance(part.space, spaces.MultiBinary) or part.space.dtype.kind == "b":
            return "BOOLEAN", ""
        low, high = self._ends[0, own].min(), self._ends[1, own].max()
        high = high if high > low else low + max(1.0, abs(low))
        if part.space.dtype.kind in "iu":
            return f"INTEGER IN [{low:.0f}, {high:.0f}]", f" > {(low + high) // 2:.0f}"
        # Enough digits to tell the ends apart, and two or four more.
        digits = max(0, int(np.log10(max(abs(low), abs(high)) / (high - low))) + 1)
        digits += 2 if self._open[:, own].any() else 4
        middle = number((low + high) / 2, digits)
        return f"IN [{number(low, digits)}, {number(high, digits)}]", f" > {middle}"
