"""The one table of operators. A new one is an entry here, and a line in each back end."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

#: The least and the greatest value.
Interval = tuple[float, float]

#: The tests that have a distance from their threshold.
INEQUALITIES = ("<", "<=", ">", ">=")


@dataclass(frozen=True)
class Operator:
    """`meaning` is given numpy, which the compiler is spared from importing, and then the arguments.

    `bounds` gives the result's range from the arguments', or None if it has none. A `result` is
    `whole` always, `closed` if it is whole where the arguments are, `real`, or a `truth`. An operator
    whose name is a word, and that is not `infix`, is a function in the language.
    """

    arity: int
    meaning: Callable[..., Any]
    bounds: Callable[..., Interval | None]
    result: Literal["whole", "closed", "real", "truth"]
    infix: bool = False
    chains: bool = False


def _corners(function: Callable[[float, float], float]) -> Callable[[Interval, Interval], Interval]:
    """The bounds of a function that is monotonic in each argument."""

    def bounds(left: Interval, right: Interval) -> Interval:
        values = [function(x, y) for x in left for y in right]
        return min(values), max(values)

    return bounds


def _quotient(function: Callable[[float, float], float]) -> Callable[[Interval, Interval], Interval | None]:
    return lambda left, right: None if right[0] <= 0 <= right[1] else _corners(function)(left, right)


def _rising(function: Callable[..., float]) -> Callable[..., Interval]:
    """The bounds of a function that never falls as an argument rises."""
    return lambda *ranges: (
        float(function(*(x[0] for x in ranges))),
        float(function(*(x[1] for x in ranges))),
    )


def _truth(arity: int, meaning: Callable[..., Any], *, chains: bool = False) -> Operator:
    return Operator(arity, meaning, lambda *_: (0.0, 1.0), "truth", infix=True, chains=chains)


OPERATORS = {
    "+": Operator(2, lambda np, x, y: x + y, _rising(lambda x, y: x + y), "closed", infix=True, chains=True),
    "NEG": Operator(1, lambda np, x: -x, lambda x: (-x[1], -x[0]), "closed", infix=True),
    "*": Operator(2, lambda np, x, y: x * y, _corners(lambda x, y: x * y), "closed", infix=True, chains=True),
    "/": Operator(2, lambda np, x, y: x / y, _quotient(lambda x, y: x / y), "real", infix=True),
    "DIV": Operator(
        2, lambda np, x, y: x.astype(float) // y, _quotient(lambda x, y: x // y), "whole", infix=True
    ),
    "MOD": Operator(
        2, lambda np, x, y: x % y, lambda _, y: (min(y[0], 0), max(y[1], 0)), "closed", infix=True
    ),
    "ABS": Operator(1, lambda np, x: abs(x), lambda x: (max(x[0], -x[1], 0), max(-x[0], x[1])), "closed"),
    "SQRT": Operator(1, lambda np, x: np.sqrt(x), _rising(lambda x: math.sqrt(max(x, 0))), "real"),
    "SIGN": Operator(1, lambda np, x: np.sign(x), _rising(lambda x: (x > 0) - (x < 0)), "whole"),
    "ROUND": Operator(1, lambda np, x: np.rint(x), _rising(round), "whole"),
    "SIN": Operator(1, lambda np, x: np.sin(x.astype(float)), lambda _: (-1.0, 1.0), "real"),
    "COS": Operator(1, lambda np, x: np.cos(x.astype(float)), lambda _: (-1.0, 1.0), "real"),
    "ATAN2": Operator(
        2, lambda np, y, x: np.arctan2(y.astype(float), x), lambda *_: (-math.pi, math.pi), "real"
    ),
    "MIN": Operator(2, lambda np, x, y: np.minimum(x, y), _rising(min), "closed", chains=True),
    "MAX": Operator(2, lambda np, x, y: np.maximum(x, y), _rising(max), "closed", chains=True),
    "CLIP": Operator(
        3, lambda np, x, a, b: np.clip(x, a, b), _rising(lambda x, a, b: min(max(x, a), b)), "closed"
    ),
    "<": _truth(2, lambda np, x, y: x < y),
    "<=": _truth(2, lambda np, x, y: x <= y),
    ">": _truth(2, lambda np, x, y: x > y),
    ">=": _truth(2, lambda np, x, y: x >= y),
    "=": _truth(2, lambda np, x, y: x == y),
    "!=": _truth(2, lambda np, x, y: (x < y) | (x > y)),
    "IN": _truth(3, lambda np, x, low, high: (x >= low) & (x <= high)),
    "NOT": _truth(1, lambda np, x: ~(x > 0.5)),
    "AND": _truth(2, lambda np, x, y: (x > 0.5) & (y > 0.5), chains=True),
    "OR": _truth(2, lambda np, x, y: (x > 0.5) | (y > 0.5), chains=True),
}
