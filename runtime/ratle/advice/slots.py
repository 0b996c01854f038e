"""Where in an observation's slots a delta's inputs lie."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratle.envs.spaces import Slots
from ratle.kernels.jit import Doubles, Integers
from ratle_ir import Input


def slots_of(item: Input, slots: Slots) -> Integers:
    """The slot of an input that is not derived, or of each element in C order. Its part must exist."""
    first = item.index or 0
    if item.part is not None:
        paths = (("".join(f"{key}." for key in part.path), part.first) for part in slots.parts)
        first += next(start for path, start in paths if path.startswith(f"{item.part}."))
    return first + item.stride * np.arange(item.size)


def number_type(item: Input, slots: Slots) -> np.dtype[Any]:
    """The type in which the observation holds an input that is not derived."""
    first, last = slots_of(item, slots)[[0, -1]]
    parts = (part for part in slots.parts if part.first <= last and first < part.first + part.size)
    return np.result_type(*(part.space.dtype for part in parts))


def named_values(inputs: Iterable[Input], slots: Slots) -> Integers:
    """For each slot, how many of its values a ONE_OF names."""
    counts = np.zeros(slots.size, np.int64)
    for item in (item for item in inputs if item.values and item.formula is None):
        np.maximum.at(counts, slots_of(item, slots), len(item.values))
    return counts


def named_inputs(inputs: Iterable[Input], slots: Slots, rows: Doubles) -> dict[str, NDArray[Any]]:
    """Rows of slots as `ratle_ir.evaluator` takes them: [row] or [row, *shape], by name."""
    found = {}
    for item in (item for item in inputs if item.formula is None):
        values, dtype = (
            rows[:, slots_of(item, slots)].reshape(len(rows), *item.shape),
            number_type(item, slots),
        )
        found[item.name] = values if dtype.kind in "iu" else values.astype(dtype)
    return found
