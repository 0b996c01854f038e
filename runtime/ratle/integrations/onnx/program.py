"""The advice's program in ONNX, in float64. `ratle_ir.arithmetic` says what it must compute."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ratle.advice.layout import Layout
from ratle.advice.program import NAMES
from ratle.integrations.onnx.graph import Graph, Value
from ratle_ir.arithmetic import FARTHEST, FLOATS, NEAREST


def _op(kind: str) -> Callable[..., Value]:
    return lambda *operands: operands[0].graph.op(kind, *operands)


def _truth(test: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *operands: test(*operands).cast(float)


def undefined(x: Value) -> Value:
    return x.graph.op("IsNaN", x)


def margin(gap: Value, holds: Value) -> Value:
    distance = _op("Abs")(gap)
    distance = (distance < FARTHEST).choose((distance > NEAREST).choose(distance, NEAREST), FARTHEST)
    return (holds * 2.0 - 1.0) * distance


def _least(x: Value, y: Value) -> Value:
    """Runtimes differ in what their own Min makes of NaN."""
    return ((x < y) | undefined(x)).choose(x, y)


def _greatest(x: Value, y: Value) -> Value:
    return ((x > y) | undefined(x)).choose(x, y)


def _mod(x: Value, y: Value) -> Value:
    """It takes the divisor's sign, even where it is zero."""
    rest, sign = x.graph.op("Mod", x, y, fmod=1), _op("Sign")(y)
    return _op("Abs")((rest * sign < 0.0).choose(rest + y, rest)) * sign


def _div(x: Value, y: Value) -> Value:
    rest = x.graph.op("Mod", x, y, fmod=1)
    quotient = x.graph.op("Round", (x - rest) / y) - (~rest.equals(_mod(x, y))).cast(float)
    return y.equals(0.0).choose(x / y, quotient)


def _atan2(rise: Value, run: Value) -> Value:
    """Runtimes have only a float32 arctangent, which a Newton step makes good. 1/x has a zero's sign."""
    graph, steep = rise.graph, _op("Abs")(rise) > _op("Abs")(run)
    alike = _op("Abs")(rise).equals(_op("Abs")(run))  # as are two zeros, and two infinities
    slope = alike.choose(_op("Sign")(rise) * _op("Sign")(run), steep.choose(run / rise, rise / run))
    rough = graph.op("Atan", slope.cast(np.float32)).cast(float)
    sine, cosine = graph.op("Sin", rough), graph.op("Sin", rough + math.pi / 2)
    angle = rough + (slope * cosine - sine) * cosine
    down, back = ((graph.op("Reciprocal", side) < 0.0) | (side < 0.0) for side in (rise, run))
    half = down.choose(-math.pi, math.pi)
    return steep.choose(half / 2.0 - angle, back.choose(angle + half, angle))


#: Each instruction that works element by element: how many operands it takes, and what it does.
_ELEMENTWISE: dict[str, tuple[int, Callable[..., Value]]] = {
    "MARGIN>": (2, _op("Sub")),
    "MARGIN>=": (2, _op("Sub")),
    "INDEX": (2, lambda x, y: ((x >= 0.0) & (x < y) & _op("Round")(x).equals(x)).choose(x, math.nan)),
    "WHERE": (3, lambda x, y, z: (x > 0.5).choose(y, z)),
    "+": (2, _op("Add")),
    "NEG": (1, _op("Neg")),
    "*": (2, _op("Mul")),
    "/": (2, _op("Div")),
    "DIV": (2, _div),
    "MOD": (2, _mod),
    "ABS": (1, _op("Abs")),
    "SQRT": (1, _op("Sqrt")),
    "SIGN": (1, lambda x: undefined(x).choose(x, _op("Sign")(x))),
    "ROUND": (1, _op("Round")),
    "SIN": (1, _op("Sin")),
    "COS": (1, lambda x: _op("Sin")(x + math.pi / 2)),
    "ATAN2": (2, _atan2),
    "MIN": (2, _least),
    "MAX": (2, _greatest),
    "CLIP": (3, lambda x, low, high: _least(_greatest(x, low), high)),
    "<": (2, _truth(lambda x, y: x < y)),
    "<=": (2, _truth(lambda x, y: x <= y)),
    ">": (2, _truth(lambda x, y: x > y)),
    ">=": (2, _truth(lambda x, y: x >= y)),
    "=": (2, _truth(lambda x, y: x.equals(y))),
    "!=": (2, _truth(lambda x, y: (x < y) | (x > y))),
    "IN": (3, _truth(lambda x, low, high: (x >= low) & (x <= high))),
    "NOT": (1, _truth(lambda x: ~(x > 0.5))),
    "AND": (2, _truth(lambda x, y: (x > 0.5) & (y > 0.5))),
    "OR": (2, _truth(lambda x, y: (x > 0.5) | (y > 0.5))),
}


class Program:
    """Each run of registers is a tensor: [batch, element] if it is computed, and [1, element] if constant."""

    def __init__(self, graph: Graph, layout: Layout, numbers: np.ndarray, slots: Value, ones: Value) -> None:
        self._graph, self._constants, self._slots, self._ones = graph, layout.registers.copy(), slots, ones
        self._constants[: len(numbers)] = numbers
        self._runs: dict[int, Value] = {}
        for step in layout.wiring.program:
            self._runs[int(step["out"])] = self._execute(step)

    def result(self, register: int) -> Value:
        return self._run(register, 1) * self._ones

    def _run(self, register: int, size: int) -> Value:
        known = self._runs.get(int(register))
        return known or self._graph.constant(self._constants[None, register : register + size])

    def _execute(self, step: Any) -> Value:
        name, size, width = NAMES[step["code"]], int(step["size"]), int(step["width"])
        if name == "READ":
            return self._read(int(step["x"]), size)
        if name == "TAKE":
            return self._run(step["x"], step["count"]).columns(self._constants[step["y"] : step["y"] + size])
        if name.endswith("_OF"):
            items = self._run(step["x"], size * int(step["count"])) * self._ones
            return self._reduce(name, items.reshape(-1, size, int(step["count"])), width)
        arity, compute = _ELEMENTWISE[name]
        operands = [
            _rounded(self._run(step[x], size if step[f"{x}_step"] else 1), width) for x in "xyz"[:arity]
        ]
        result = _rounded(compute(*operands), width)
        if name.startswith("MARGIN"):
            return margin(result, _ELEMENTWISE[name.removeprefix("MARGIN")][1](*operands))
        return result

    def _read(self, register: int, size: int) -> Value:
        if (
            register not in self._runs
            and not np.isnan(fixed := self._constants[register : register + size]).any()
        ):
            return self._slots.columns(fixed)
        places = self._run(register, size) * self._ones
        found = self._graph.op(
            "GatherElements", self._slots, (places >= 0.0).choose(places, 0.0).cast(np.int64), axis=1
        )
        return undefined(places).choose(places, found)

    def _reduce(self, name: str, items: Value, width: int) -> Value:
        """Over the last axis. A running sum adds in order, which ReduceSum need not."""
        graph, items = self._graph, _rounded(items, width)
        if name == "SUM_OF":
            sums = graph.op("CumSum", items.cast(np.float32) if width in (2, 4) else items, np.int64(2))
            return _rounded(graph.op("Gather", sums, np.int64(-1), axis=2).cast(float), width)
        best = items.reduce("Max" if name == "MAX_OF" else "Min", keep=False)
        if name == "ARGMIN_OF":
            best = (best < math.inf).choose(
                graph.op("ArgMin", items, axis=2, keepdims=0).cast(float), math.nan
            )
        return (undefined(items).cast(float).reduce("Max", keep=False) > 0.0).choose(math.nan, best)


def _rounded(x: Value, width: int) -> Value:
    return x.cast(FLOATS[width]).cast(float) if width in (2, 4) else x
