"""Runs the advice's program for one sample. `ratle_ir.arithmetic` says what it must compute."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratle.advice.program import CODES
from ratle.kernels.jit import Doubles, Record, strict
from ratle_ir.arithmetic import FARTHEST, NEAREST


def _codes(names: str) -> list[int]:
    return [CODES[name] for name in names.split()]


READ, TAKE, SUM_OF, MIN_OF, MAX_OF, ARGMIN_OF = _codes("READ TAKE SUM_OF MIN_OF MAX_OF ARGMIN_OF")
MARGIN_ABOVE, MARGIN_AT_LEAST, INDEX, WHERE = _codes("MARGIN> MARGIN>= INDEX WHERE")
ADD, NEG, MULTIPLY, DIVIDE, DIV, MOD, ABS, SQRT, SIGN = _codes("+ NEG * / DIV MOD ABS SQRT SIGN")
ROUND, SIN, COS, ATAN2, MIN, MAX, CLIP = _codes("ROUND SIN COS ATAN2 MIN MAX CLIP")
BELOW, AT_MOST, ABOVE, AT_LEAST, EQUAL, UNEQUAL, IN, NOT, AND, OR = _codes("< <= > >= = != IN NOT AND OR")


@strict
def run(program: Record, registers: Doubles, slots: NDArray[Any]) -> None:
    for at in range(len(program)):
        step = program[at]
        code, width = step.code, step.width
        if code == READ:
            for element in range(step.size):
                x = registers[step.x + element]
                registers[step.out + element] = slots[int(x)] if x >= 0 else math.nan
        elif code == TAKE:
            for element in range(step.size):
                registers[step.out + element] = registers[step.x + int(registers[step.y + element])]
        elif code <= ARGMIN_OF:
            for element in range(step.size):
                first = step.x + element * step.count
                registers[step.out + element] = _reduce(code, width, registers, first, step.count)
        else:
            _map(step, registers)


@strict
def _map(step: Any, registers: Doubles) -> None:
    code, width = step.code, step.width
    for element in range(step.size):
        x = _rounded(registers[step.x + element * step.x_step], width)
        y = _rounded(registers[step.y + element * step.y_step], width)
        z = _rounded(registers[step.z + element * step.z_step], width)
        result = _rounded(_apply(code, x, y, z), width)
        if code <= MARGIN_AT_LEAST:
            result = _margin(result, x, y, code == MARGIN_AT_LEAST)
        registers[step.out + element] = result


@strict
def _rounded(x: float, width: int) -> float:
    """To float32 or float16. An operation in float64, and then this, is that operation in the type."""
    if width == 2 and abs(x) < math.inf:
        spacing = math.ldexp(1.0, max(math.frexp(x)[1], -13) - 11)
        return float(np.rint(x / spacing) * spacing) if abs(x) < 65520 else x * math.inf
    return float(np.float64(np.float32(x))) if width == 4 else x


@strict
def _margin(difference: float, x: float, y: float, inclusive: bool) -> float:
    distance = max(abs(difference), NEAREST) if abs(difference) < FARTHEST else FARTHEST
    return distance if x > y or (inclusive and x == y) else -distance


# A table, with a line for each operator.
# ruff: noqa: E701
# fmt: off
@strict
def _apply(code: int, x: float, y: float, z: float) -> Any:
    if code in (MARGIN_ABOVE, MARGIN_AT_LEAST): return x - y
    if code == ADD: return x + y
    if code == NEG: return -x
    if code == MULTIPLY: return x * y
    if code == DIVIDE: return x / y
    if code == DIV: return x // y if y else x / y
    if code == MOD: return np.remainder(x, y)
    if code == ABS: return abs(x)
    if code == SQRT: return np.sqrt(x)
    if code == SIGN: return np.sign(x) + 0.0
    if code == ROUND: return np.rint(x)
    if code == SIN: return np.sin(x)
    if code == COS: return np.cos(x)
    if code == ATAN2: return math.atan2(x, y)
    if code == MIN: return np.minimum(x, y)
    if code == MAX: return np.maximum(x, y)
    if code == CLIP: return np.minimum(np.maximum(x, y), z)
    if code == INDEX: return x if 0 <= x < y and x == np.rint(x) else math.nan
    if code == WHERE: return y if x > 0.5 else z
    if code == BELOW: return x < y
    if code == AT_MOST: return x <= y
    if code == ABOVE: return x > y
    if code == AT_LEAST: return x >= y
    if code == EQUAL: return x == y
    if code == UNEQUAL: return x < y or x > y
    if code == IN: return y <= x <= z
    if code == NOT: return not x > 0.5
    if code == AND: return x > 0.5 and y > 0.5
    return x > 0.5 or y > 0.5
# fmt: on


@strict
def _reduce(code: int, width: int, registers: Doubles, first: int, count: int) -> float:
    best, position = 0.0 if code == SUM_OF else -math.inf if code == MAX_OF else math.inf, math.nan
    for element in range(count):
        x = _rounded(registers[first + element], width)
        if math.isnan(x):
            return x
        if code == SUM_OF:
            best = _rounded(best + x, width)
        elif x > best if code == MAX_OF else x < best:
            best, position = x, element
    return position if code == ARGMIN_OF else best
