"""The values of a vocabulary's inputs, derived ones too, whether or not any rule reads them."""

import math
from typing import Any

from ratle.advice.linker import Linked
from ratle.envs.spaces import Slots
from ratle.kernels.jit import Doubles
from ratle.network.model import Architecture, Network
from ratle_ir import IR_VERSION, Delta, Input, Link, Unit

#: With more inputs than the first, those at zero are left out. No more than the second are shown.
FEW, MOST = 24, 120


class InputValues:
    """A network computes only the inputs that are read, so this one has a unit that reads them all."""

    def __init__(self, inputs: tuple[Input, ...], slots: Slots) -> None:
        self.inputs, self._network = inputs, Network(slots, 1, Architecture())
        reader = Unit(id="all", kind="fuzzy", activation="step", bias=0.0)
        links = tuple(Link(source=f"input:{item.name}", target="unit:all", weight=0.0) for item in inputs)
        advice = Delta(ir_version=IR_VERSION, inputs=inputs, units=(reader,), links=links)
        self._network.relink(Linked(advice, (-1,) * len(links), (), ()))

    def read(self, slots: Doubles) -> dict[str, Any]:
        values, cells = self._network.evaluate(slots).cells.values[0, :, 0], self._network.layout.cells
        found = [(item, float(values[cells[f"input:{item.name}"]])) for item in self.inputs]
        shown = [_reading(item, value) for item, value in found if value or len(found) <= FEW][:MOST]
        return {"inputs": shown, "hidden_inputs": len(found) - len(shown)}


def _reading(item: Input, value: float) -> dict[str, Any]:
    """The page rounds a real number itself. Anything else gets a word."""
    words, word = ("false", "true") if item.type == "boolean" else item.values, None
    if item.type != "real" and value.is_integer():
        word = words[int(value)] if 0 <= value < len(words) else f"{value:.0f}"
    elif not math.isfinite(value):
        word, value = str(value), 0.0
    return {"name": item.name, "word": word, "value": value, "low": item.low, "high": item.high}
