"""What an expression means: the reference that every back end is tested against.

Arithmetic is numpy's, in the inputs' own number types. Numbers in the text take the type of what they
meet, as Python's do there. Whole numbers are computed as float64, so they never wrap around.
"""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ratle_ir.delta import Delta
from ratle_ir.expressions import Aggregate, Call, Category, Element, Expression
from ratle_ir.operators import INEQUALITIES, OPERATORS

#: The least and the greatest size of a margin. Both survive float32, and a slope's multiplying them.
NEAREST, FARTHEST = 1e-20, 1e12

#: The number type for each width in bytes. A number of width 0 has no type of its own.
FLOATS = {0: np.float64, 2: np.float16, 4: np.float32, 8: np.float64}

#: What an aggregate takes in place of an element that WHERE leaves out.
NEUTRAL = {"ANY": 0.0, "ALL": 1.0, "COUNT": 0.0, "SUM": 0.0}
NEUTRAL |= {"MIN": np.inf, "ARGMIN": np.inf, "MAX": -np.inf, "ARGMAX": -np.inf}


class Value(NamedTuple):
    """Float64 `numbers`, rounded to the type of this `width`. Rows are the last axis, after any loops'."""

    numbers: NDArray[Any]
    width: int = 0


def width_of(dtype: np.dtype[Any]) -> int:
    return min(dtype.itemsize, 8) if dtype.kind == "f" else 0 if dtype.kind == "b" else 8


@np.errstate(all="ignore")
def apply(operator: str, *arguments: Value) -> Value:
    entry, width = OPERATORS[operator], max(argument.width for argument in arguments)
    result = entry.meaning(np, *(argument.numbers.astype(FLOATS[width]) for argument in arguments))
    return Value(np.asarray(result, FLOATS[width]).astype(float), 0 if entry.result == "truth" else width)


class Scope:
    """Evaluates a delta's expressions on some rows. `inputs` are [row] or [row, *shape], by name."""

    def __init__(self, delta: Delta, inputs: Mapping[str, ArrayLike], *, tuned: bool = True) -> None:
        self._declared = {item.name: item for item in delta.inputs}
        self._inputs = {name: np.asarray(values) for name, values in inputs.items()}
        self._aggregates: dict[Aggregate, Value] = {}
        self._known = {
            f"param:{x.name}": Value(np.array([x.tuned if tuned and x.tuned is not None else x.value]))
            for x in delta.parameters
        }

    def value(self, node: Expression, loops: Mapping[str, Value] = {}, *, double: bool = False) -> Value:
        if isinstance(node, Call):
            arguments = [self.value(argument, loops, double=double) for argument in node.arguments]
            if OPERATORS[node.operator].chains:
                return functools.reduce(functools.partial(apply, node.operator), arguments)
            return apply(node.operator, *arguments)
        if isinstance(node, Element):
            return self._element(node, loops)
        if isinstance(node, Aggregate):
            return self._aggregate(node, loops) if loops else self._outermost(node)
        if isinstance(node, str):
            found = loops[node] if node in loops else self._named(node)
            return Value(found.numbers, 8) if double else found
        return Value(np.array([node.number if isinstance(node, Category) else node], float))

    @np.errstate(all="ignore")
    def margin(self, test: Expression) -> NDArray[Any]:
        """Above 0 just where the test holds. Its size is the gap between an inequality's sides, or 1."""
        if not (isinstance(test, Call) and test.operator in INEQUALITIES):
            return np.where(self.value(test).numbers > 0.5, 1.0, -1.0)
        left, right = map(self.value, test.arguments)
        distance = np.fmax(np.fmin(abs(apply("+", left, apply("NEG", right)).numbers), FARTHEST), NEAREST)
        return np.asarray(np.where(apply(test.operator, left, right).numbers, distance, -distance))

    def _outermost(self, node: Aggregate) -> Value:
        """Computed once, since an index has a test for each action that it may pick."""
        if node not in self._aggregates:
            self._aggregates[node] = self._aggregate(node, {})
        return self._aggregates[node]

    def _named(self, reference: str) -> Value:
        if reference not in self._known:
            item = self._declared[reference.removeprefix("input:")]
            if item.formula is None:
                given = self._inputs[item.name]
                self._known[reference] = Value(given.astype(float), width_of(given.dtype))
            else:
                self._known[reference] = self.value(item.formula, double=item.double)
        return self._known[reference]

    @np.errstate(all="ignore")
    def _element(self, node: Element, loops: Mapping[str, Value]) -> Value:
        array, width = self._named(f"input:{node.input}")
        array = array.reshape(len(array), -1) if len(node.indices) == 1 else array
        indices = np.broadcast_arrays(*(self.value(index, loops).numbers for index in node.indices))
        inside = np.all(
            [(x >= 0) & (x < size) & (x % 1 == 0) for x, size in zip(indices, array.shape[1:], strict=True)],
            0,
        )
        found = array[np.arange(len(array)), *(np.where(inside, x, 0).astype(int) for x in indices)]
        return Value(np.where(inside, found, np.nan), width)

    @np.errstate(all="ignore")
    def _aggregate(self, node: Aggregate, loops: Mapping[str, Value]) -> Value:
        inner, depth = dict(loops), max((x.numbers.ndim for x in loops.values()), default=1)
        for axis, loop in enumerate(reversed(node.loops), depth):
            inner[f"index:{loop.name}"] = Value(
                np.arange(loop.size, dtype=float).reshape(-1, *[1] * axis) + loop.first
            )
        body, width = self.value(node.body, inner)
        kept = True if node.where is None else self.value(node.where, inner).numbers > 0.5
        sizes, neutral = [loop.size for loop in node.loops], NEUTRAL[node.operator]
        body = np.where(kept, body, neutral) * np.ones(sizes + [1] * depth)
        rest = body.shape[len(sizes) :]
        items = np.concatenate([np.full((1, *rest), neutral), body.reshape(np.prod(sizes), *rest)])
        if node.operator in ("ANY", "ALL", "COUNT"):
            count = {"ANY": np.any, "ALL": np.all, "COUNT": np.sum}[node.operator]
            return Value(np.asarray(count(items > 0.5, axis=0), float))  # type: ignore[operator]
        if node.operator == "SUM":
            return Value(np.add.accumulate(items.astype(FLOATS[width]))[-1].astype(float), width)
        best, at = (
            (items.min(0), items.argmin(0)) if "MIN" in node.operator else (items.max(0), items.argmax(0))
        )
        if node.operator in ("MIN", "MAX"):
            return Value(best, width)
        return Value(np.where((at > 0) & ~np.isnan(best), node.loops[0].first + at - 1.0, np.nan))
