"""The values of a vocabulary's inputs, derived ones too, whether or not any rule reads them."""

import math
from itertools import islice
from typing import Any

import numpy as np

from ratle.advice.slots import named_inputs
from ratle.envs.spaces import Slots
from ratle.kernels.jit import Doubles
from ratle_ir import Delta, Input
from ratle_ir.arithmetic import Scope

#: With more values than the first, those at zero are left out. No more than the second are shown.
FEW, MOST = 24, 120


def input_values(vocabulary: Delta, slots: Slots, row: Doubles) -> dict[str, Any]:
    """Single numbers come first, and then each element of the arrays."""
    scope = Scope(vocabulary, named_inputs(vocabulary.inputs, slots, row))
    found = [(item, scope.value(f"input:{item.name}").numbers.ravel()) for item in vocabulary.inputs]
    singles, count = sum(not item.shape for item, _ in found), sum(len(values) for _, values in found)
    readings = (
        _reading(item, int(at), float(values[at]))
        for item, values in sorted(found, key=lambda pair: bool(pair[0].shape))
        for at in np.flatnonzero((values != 0) | ((count if item.shape else singles) <= FEW))
    )
    shown = list(islice(readings, MOST))
    return {"inputs": shown, "hidden_inputs": count - len(shown)}


def _reading(item: Input, position: int, value: float) -> dict[str, Any]:
    """The page rounds a real number itself. Anything else gets a word."""
    words, word = ("false", "true") if item.type == "boolean" else item.values, None
    if item.type != "real" and value.is_integer():
        word = words[int(value)] if 0 <= value < len(words) else f"{value:.0f}"
    elif not math.isfinite(value):
        word, value = "undefined" if math.isnan(value) else str(value), 0.0
    array, dot, field = item.name.partition(".")
    name = f"{array}{list(map(int, np.unravel_index(position, item.shape))) or ''}{dot}{field}"
    return {"name": name, "word": word, "value": value, "low": item.low, "high": item.high}
