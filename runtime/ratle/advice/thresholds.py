"""Finds the tests that compare one slot with a number. Most are, and they need no program."""

from typing import NamedTuple

import numpy as np

from ratle.advice.slots import number_type, slots_of
from ratle.envs.spaces import Slots
from ratle_ir import Delta, Input
from ratle_ir.arithmetic import Scope, Value, apply, width_of
from ratle_ir.expressions import Call, Element, Expression, references
from ratle_ir.operators import INEQUALITIES


class Threshold(NamedTuple):
    """It holds where sign * (the slot - level) is above 0, or if it is `inclusive` at 0 too."""

    slot: int
    level: float  # rounded to the slot's number type
    sign: float
    inclusive: bool


def thresholds(advice: Delta, slots: Slots) -> dict[str, Threshold]:
    """By the unit's id."""
    finder = _Finder(advice, slots)
    found = ((unit.id, finder.threshold(unit.test, frozen=unit.frozen)) for unit in advice.units)
    return {unit: threshold for unit, threshold in found if threshold}


class _Finder:
    def __init__(self, advice: Delta, slots: Slots) -> None:
        self._slots, self._scope = slots, Scope(advice, {}, tuned=False)
        self._given = {f"param:{x.name}" for x in advice.parameters}
        self._constant = {f"param:{x.name}" for x in advice.parameters if not x.tunable}
        self._inputs = {f"input:{item.name}": item for item in advice.inputs if item.formula is None}
        self._read: dict[Expression, tuple[int, int] | None] = {}

    def threshold(self, test: Expression | None, *, frozen: bool) -> Threshold | None:
        """Only a `frozen` test may read a PARAM, which learning changes for all others."""
        if not (isinstance(test, Call) and test.operator in INEQUALITIES):
            return None
        fixed = self._given if frozen else self._constant
        sign = 1.0 if test.operator[0] == ">" else -1.0
        for (one, other), way in ((test.arguments, sign), (test.arguments[::-1], -sign)):
            if one not in self._read:
                self._read[one] = self._slot(one)
            if (read := self._read[one]) and fixed.issuperset(references(other)):
                slot, width = read
                level = apply("+", self._scope.value(other), Value(np.zeros(1), width)).numbers.item()
                return Threshold(slot, level, way, len(test.operator) == 2) if np.isfinite(level) else None
        return None

    def _slot(self, node: Expression) -> tuple[int, int] | None:
        """The slot that it always reads, and that one's width. In float16 a margin's rounding would show."""
        name, indices = (f"input:{node.input}", node.indices) if isinstance(node, Element) else (node, ())
        item = self._inputs.get(name) if isinstance(name, str) else None
        if item is None or (position := _position(item, indices)) is None:
            return None
        width = width_of(number_type(item, self._slots))
        return None if width == 2 else (int(slots_of(item, self._slots)[position]), width)


def _position(item: Input, indices: tuple[Expression, ...]) -> int | None:
    position = 0
    for index, size in zip(indices, item.shape if len(indices) != 1 else (item.size,), strict=True):
        if not (isinstance(index, float) and index.is_integer() and 0 <= index < size):
            return None
        position = position * size + int(index)
    return position
