"""Expressions as a flat program over registers, which every back end runs for each sample.

A value is a run of registers: one, or one for each combination of the loop variables that it reads.
So a part that a loop doesn't change is computed once. Whatever reads no input is computed here.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ratle.advice.slots import number_type, slots_of
from ratle.envs.spaces import Slots
from ratle.kernels.jit import Doubles, Record, record_type
from ratle_ir import Delta
from ratle_ir.arithmetic import NEUTRAL, Value, apply, width_of
from ratle_ir.expressions import Aggregate, Call, Category, Element, Expression
from ratle_ir.operators import INEQUALITIES, OPERATORS

#: The instructions, by code. Besides the IR's operators, of operands x, y and z:
#:   READ          the slot x, or NaN if x is
#:   TAKE          the element y of the run x, whose length is `count`
#:   SUM_OF, MIN_OF, MAX_OF, ARGMIN_OF    of each `count` elements of x in turn
#:   MARGIN>, MARGIN>=    the margin of that comparison of x with y
#:   INDEX         x if it is a whole number from 0 to below y, and else NaN
#:   WHERE         y where x is true, and else z
NAMES = (
    "READ",
    "TAKE",
    "SUM_OF",
    "MIN_OF",
    "MAX_OF",
    "ARGMIN_OF",
    "MARGIN>",
    "MARGIN>=",
    "INDEX",
    "WHERE",
    *OPERATORS,
)
CODES = {name: code for code, name in enumerate(NAMES)}

#: It writes `size` registers from `out`. An operand starts at a register, and has a step of 1, or 0 if it is
#: one number. Operands and results are rounded to the number type of `width` bytes.
INSTRUCTION = record_type(
    code="u1",
    width="u1",
    x_step="u1",
    y_step="u1",
    z_step="u1",
    x="u4",
    y="u4",
    z="u4",
    out="u4",
    size="u4",
    count="u4",
)

#: A loop: how many are around it, and its size.
Axis = tuple[int, int]


class Operand(NamedTuple):
    """Where a value is: in registers, or else known already."""

    at: int | Doubles
    axes: tuple[Axis, ...] = ()
    width: int = 0


def _known(number: float) -> Operand:
    return Operand(np.array([number], float))


def _size(axes: tuple[Axis, ...]) -> int:
    return math.prod(size for _, size in axes)


class ProgramBuilder:
    """Ask for the register of each `value` and `margin` that is wanted, and then `finish`."""

    def __init__(self, advice: Delta, slots: Slots, numbers: Sequence[str]) -> None:
        self._slots, self._inputs = slots, {item.name: item for item in advice.inputs}
        self._given = {f"param:{item.name}": _known(item.value) for item in advice.parameters}
        self._named = self._tuned = self._given | {name: Operand(at) for at, name in enumerate(numbers)}
        self._instructions: dict[tuple[Any, ...], int] = {}  # each one's `out`
        self._constants: dict[bytes, int] = {}
        self._registers = len(numbers)

    def read_numbers(self, *, tuned: bool) -> None:
        """From here on, read the tunable numbers from their registers, which come first; or else as given."""
        self._named = self._tuned if tuned else self._given

    def value(self, expression: Expression) -> int:
        return self._register(self._value(expression, {}))

    def margin(self, test: Expression) -> int:
        if isinstance(test, Call) and test.operator in INEQUALITIES:
            sides = [self._value(side, {}) for side in test.arguments]
            name = f"MARGIN>{test.operator[1:]}"
            return self._register(self._map(name, *(sides if test.operator[0] == ">" else reversed(sides))))
        return self._register(self._map("WHERE", self._value(test, {}), _known(1), _known(-1), width=0))

    def finish(self) -> tuple[Record, Doubles]:
        """The instructions, and the registers with the constants in their places."""
        registers = np.zeros(self._registers)
        for numbers, at in self._constants.items():
            registers[at : at + len(numbers) // 8] = np.frombuffer(numbers)
        rows = [(*fields[:-2], out, *fields[-2:]) for fields, out in self._instructions.items()]
        return np.array(rows, INSTRUCTION), registers

    def _value(self, node: Expression, loops: Mapping[str, Operand], double: bool = False) -> Operand:
        if isinstance(node, Call):
            arguments = [self._value(argument, loops, double) for argument in node.arguments]
            if OPERATORS[node.operator].chains:
                return functools.reduce(functools.partial(self._call, node.operator), arguments)
            return self._call(node.operator, *arguments)
        if isinstance(node, Element):
            return self._element(node, loops)
        if isinstance(node, Aggregate):
            return self._aggregate(node, loops)
        if isinstance(node, str):
            found = loops.get(node) or self._named.get(node) or self._input(node)
            return found._replace(width=8) if double else found
        return _known(node.number if isinstance(node, Category) else node)

    def _input(self, reference: str) -> Operand:
        item = self._inputs[reference.removeprefix("input:")]
        if item.formula is None:
            found = self._element(Element(item.name, ()), {})
        else:
            found = self._value(item.formula, {}, item.double)
        return self._named.setdefault(reference, found)

    def _element(self, node: Element, loops: Mapping[str, Operand]) -> Operand:
        item = self._inputs[node.input]
        sizes = item.shape if len(node.indices) != 1 else (item.size,)
        slot = _known(slots_of(item, self._slots)[0])
        for axis, index in enumerate(node.indices):
            checked = self._index(self._value(index, loops), sizes[axis])
            slot = self._call(
                "+", slot, self._call("*", checked, _known(item.stride * math.prod(sizes[axis + 1 :])))
            )
        return self._map("READ", slot)._replace(width=width_of(number_type(item, self._slots)))

    def _index(self, index: Operand, size: int) -> Operand:
        if isinstance(index.at, int):
            return self._map("INDEX", index, _known(size), width=0)
        return Operand(np.where(np.isin(index.at, np.arange(size)), index.at, np.nan), index.axes)

    def _aggregate(self, node: Aggregate, loops: Mapping[str, Operand]) -> Operand:
        own = tuple((len(loops) + at, loop.size) for at, loop in enumerate(node.loops))
        inner, name = dict(loops), node.operator
        for loop, axis in zip(node.loops, own, strict=True):
            inner[f"index:{loop.name}"] = Operand(
                np.arange(max(1, loop.size), dtype=float) + loop.first, ((axis[0], max(1, loop.size)),)
            )
        body = self._value(node.body, inner)
        if not _size(own):
            width = body.width if name in ("SUM", "MIN", "MAX") else 0
            return _known(math.nan if name.startswith("ARG") else NEUTRAL[name])._replace(width=width)
        truth = isinstance(node.body, Call) and OPERATORS[node.body.operator].result == "truth"
        if name in ("ANY", "ALL", "COUNT") and not truth:
            body = self._call(">", body, _known(0.5))
        if node.where is not None:
            kept = self._map("WHERE", self._value(node.where, inner), body, _known(NEUTRAL[name]), width=0)
            body = kept._replace(width=body.width)
        if name == "ARGMAX":
            body = self._call("NEG", body)
        outer = tuple(axis for axis in body.axes if axis not in own)
        reduction = {"ANY": "MAX", "ALL": "MIN", "COUNT": "SUM", "ARGMAX": "ARGMIN"}.get(name, name)
        found = self._emit(
            f"{reduction}_OF", [self._spread(body, outer + own)], outer, body.width, _size(own)
        )
        return (
            self._call("+", found._replace(width=0), _known(node.loops[0].first))
            if reduction == "ARGMIN"
            else found
        )

    def _call(self, operator: str, *arguments: Operand) -> Operand:
        if any(isinstance(argument.at, int) for argument in arguments):
            found = self._map(operator, *arguments)
            return found._replace(width=0) if OPERATORS[operator].result == "truth" else found
        axes = tuple(sorted({axis for argument in arguments for axis in argument.axes}))
        numbers, width = apply(
            operator, *(Value(np.asarray(self._spread(x, axes).at), x.width) for x in arguments)
        )
        return Operand(numbers, axes, width)

    def _map(self, name: str, *operands: Operand, width: int | None = None) -> Operand:
        """An instruction that works element by element."""
        axes = tuple(sorted({axis for operand in operands for axis in operand.axes}))
        spread = [self._spread(operand, axes) if operand.axes else operand for operand in operands]
        return self._emit(name, spread, axes, max(x.width for x in operands) if width is None else width)

    def _spread(self, operand: Operand, axes: tuple[Axis, ...]) -> Operand:
        """The value, repeated along the loops that it doesn't read."""
        if operand.axes == axes:
            return operand
        own = np.arange(_size(operand.axes)).reshape(
            [axis[1] if axis in operand.axes else 1 for axis in axes]
        )
        positions = np.broadcast_to(own, [size for _, size in axes]).ravel()
        if isinstance(operand.at, int):
            return self._emit(
                "TAKE", [operand, Operand(positions.astype(float), axes)], axes, operand.width, own.size
            )
        return Operand(operand.at[positions], axes, operand.width)

    def _emit(
        self, name: str, operands: list[Operand], axes: tuple[Axis, ...], width: int, count: int = 0
    ) -> Operand:
        operands = [*operands, operands[0], operands[0]][:3]
        steps = (int(_size(operand.axes) > 1) for operand in operands)
        fields = (CODES[name], width, *steps, *map(self._register, operands), _size(axes), count)
        if fields not in self._instructions:
            self._instructions[fields] = self._allocate(_size(axes))
        return Operand(self._instructions[fields], axes, width)

    def _register(self, operand: Operand) -> int:
        if isinstance(operand.at, int):
            return operand.at
        if (numbers := operand.at.tobytes()) not in self._constants:
            self._constants[numbers] = self._allocate(len(operand.at))
        return self._constants[numbers]

    def _allocate(self, size: int) -> int:
        self._registers += size
        return self._registers - size
