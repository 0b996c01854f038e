"""What an expression means, one numpy scalar at a time. It shares nothing with the compiler or the IR.

An expression is a number, a name, or a tuple that starts with its kind. Numbers that have no type of their
own, such as those in the text, are Python's, so that numpy's own rules say how each result is rounded.
"""

import functools
import itertools
import math
import operator

import numpy as np

KINDS = ("Car", "Van", "Bus")
SHAPES = {"Queue": (4,), "Cars": (3,), "Grid": (2, 2)}
NUMBERS = {"Level": 0.3, "Cap": 2}
_AHEAD = ("AND", [("at", "Cars.Present", ["i"]), (">", ("at", "Cars.X", ["i"]), 0)])
DERIVED = {
    "Nearest": ("ARGMIN", ("at", "Cars.X", ["i"]), [("i", 0, 2)], _AHEAD),
    "Gap": ("-", "X", "Level"),
    "Slack": ("SUM", ("-", ("at", "Cars.X", ["i"]), "Gap"), [("i", 1, 2)], None),
    "Ahead": ("at", "Cars.Kind", ["Nearest"]),
    "Hot": (">=", "Y", "Level"),
    "Total": ("+", "N", "Q"),
}
RELATIONS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq},
    "!=": lambda x, y: x < y or x > y,
}
ARITHMETIC = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"DIV": operator.floordiv, "MOD": operator.mod},
}
FUNCTIONS = {
    **{"NEG": operator.neg, "ABS": abs, "SQRT": np.sqrt, "SIGN": np.sign, "ROUND": np.rint},
    **{"LEAST": np.minimum, "MOST": np.maximum, "CLIP": np.clip},
    "SIN": lambda x: type(x)(np.sin(np.float64(x))),
    "COS": lambda x: type(x)(np.cos(np.float64(x))),
}
AGGREGATES = ("ANY", "ALL", "COUNT", "SUM", "MIN", "MAX", "ARGMIN", "ARGMAX")


def _typed(value):
    """An input as a number: a bool has no type of its own, and an integer is a double."""
    kind = np.asarray(value).dtype.kind
    return float(value) if kind == "b" else np.asarray(value, None if kind == "f" else float)[()]


def _apply(function, *values):
    if any(isinstance(value, np.generic) for value in values):
        common = np.result_type(*values).type
        return function(*map(common, values))
    return float(function(*map(np.float64, values)))


@np.errstate(all="ignore")
def compute(node, inputs, loops=None):
    loops = loops or {}

    def of(part):
        return compute(part, inputs, loops)

    match node:
        case str() if node in DERIVED:
            return compute(DERIVED[node], inputs)
        case str():
            return _typed(inputs[node]) if node in inputs else float((NUMBERS | loops)[node])
        case ("at", name, indices):
            array, at = np.asarray(inputs[name]), [of(index) for index in indices]
            inside = all(x in range(size) for x, size in zip(at, array.shape, strict=True))
            return _typed(array[tuple(map(int, at))]) if inside else _typed(array.flat[0]) * math.nan
        case ("each", name, variable):
            return _typed(np.asarray(inputs[name]).flat[loops[variable]])
        case ("IS" | "IS NOT" as kind, subject, names):
            value = of(subject)
            return float(not math.isnan(value) and (KINDS[int(value)] in names) == (kind == "IS"))
        case ("IN", part, low, high):
            return float(_apply(lambda x, a, b: a <= x <= b, of(part), of(low), of(high)))
        case ("AND" | "OR" as kind, parts):
            return float((all if kind == "AND" else any)(of(part) == 1 for part in parts))
        case ("NOT", part):
            return float(of(part) != 1)
        case ("whole", kind, name):
            return of((kind, ("each", name, "_"), [("_", name.partition(".")[0])], None))
        case (kind, body, sources, where) if kind in AGGREGATES:
            return _aggregate(kind, body, sources, where, inputs, loops)
        case (kind, left, right) if kind in RELATIONS:
            return float(_apply(RELATIONS[kind], of(left), of(right)))
        case (kind, *parts):
            return _apply((ARITHMETIC | FUNCTIONS)[kind], *map(of, parts))
    return float(node)


def _aggregate(kind, body, sources, where, inputs, loops):
    """A source is (variable, first, last), or (variable, array)."""
    ranges = [range(x[1], x[2] + 1) if len(x) == 3 else range(math.prod(SHAPES[x[1]])) for x in sources]
    items = []
    for values in itertools.product(*ranges):
        inner = loops | {source[0]: value for source, value in zip(sources, values, strict=True)}
        number = type(value := compute(body, inputs, inner))
        if where is None or compute(where, inputs, inner) == 1:
            items.append((value, values[0]))
    values = [value for value, _ in items]
    if kind in ("ANY", "ALL", "COUNT"):
        return float({"ANY": any, "ALL": all, "COUNT": sum}[kind](value == 1 for value in values))
    if kind == "SUM":
        return functools.reduce(operator.add, values, number(0))
    nothing = math.inf if "MIN" in kind else -math.inf
    best = math.nan if any(map(math.isnan, values)) else (min if "MIN" in kind else max)([*values, nothing])
    if kind in ("MIN", "MAX"):
        return number(best)
    return next((float(at) for value, at in items if value == best != nothing), math.nan)
