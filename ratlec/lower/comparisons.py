"""Lowers a comparison to cuts: units that each test one side of a threshold."""

import math
from collections.abc import Mapping

from ratle_ir import Input
from ratle_ir.logic import Compare
from ratlec import printer
from ratlec.limits import MAX_NUMBER
from ratlec.lower.circuit import Cut, Gate


def lower_comparison(compare: Compare, inputs: Mapping[str, Input], exact: bool, strict: bool) -> Gate:
    """An `exact` comparison is made of steps. Unless it is `strict` too, `=` on reals keeps its band."""
    gate = _Cutter(compare, inputs, exact, strict).gate()
    gate.label = printer.comparison(compare).partition(" WITHIN ")[0]
    return gate


def lower_choice(chooser: Input, value: str, exact: bool) -> Gate:
    """`chooser IS value`. The first and last values of a list have one neighbour, and need one cut."""
    at, name = chooser.values.index(value), chooser.name
    above = Gate("cut", [], exact, f"{name} ≥ {value}", Cut(((name, 1.0),), at - 0.5, None))
    below = Gate("cut", [], exact, f"{name} ≤ {value}", Cut(((name, -1.0),), -at - 0.5, None))
    gate = below if at == 0 else above if at == len(chooser.values) - 1 else _join("and", above, below)
    gate.label = f"{name} IS {value}"
    return gate


class _Cutter:
    def __init__(self, compare: Compare, inputs: Mapping[str, Input], exact: bool, strict: bool) -> None:
        self.compare, self.exact, self.strict = compare, exact, strict
        self.whole = compare.within is None
        reach = 0.0
        for name, weight in compare.coefficients:
            found = inputs[name]
            reach += abs(weight) * (found.high - found.low)
            self.whole = self.whole and found.type != "real" and weight % 1 == 0
        # Section 6.2.3: one unit wide, or a tenth of the total's range where that is below 10.
        self.band = compare.within or (reach / 10 if 0 < reach < 10 else 1.0)

    def gate(self) -> Gate:
        compare = self.compare
        if compare.relation == "!=":
            equal = self._test("=")
            equal.label = printer.comparison(compare).partition(" WITHIN ")[0].replace(" != ", " = ")
            return Gate("not", [(equal, False)], self.exact)
        return self._test(compare.relation)

    def _test(self, relation: str) -> Gate:
        value, centre = self.compare.value, self.compare.around
        upper = value if self.compare.upper is None else self.compare.upper
        if centre is None:
            return self._interval(value, upper) if relation in ("=", "in") else self._cut(relation, value)
        if relation in ("=", "in") and value > 0:
            self._narrow(2 * value if relation == "=" else upper - value)
            sides = (
                self._interval(centre - upper, centre - value),
                self._interval(centre + value, centre + upper),
            )
            return _join("or", *sides)
        return self._distance("<=" if relation in ("=", "in") else relation, centre, upper)

    def _distance(self, relation: str, centre: float, radius: float) -> Gate:
        """`ABS(total - centre) relation radius`."""
        near = relation[0] == "<"
        if radius < 0 or (radius == 0 and relation in ("<", ">=")):
            return Gate("or" if near else "and", [], self.exact)
        if radius == 0:
            equal = self._interval(centre, centre)
            return equal if near else Gate("not", [(equal, False)], self.exact)
        self._narrow(2 * radius)
        mirrored = (">" if near else "<") + relation[1:]
        sides = self._cut(mirrored, centre - radius), self._cut(relation, centre + radius)
        return _join("and" if near else "or", *sides)

    def _narrow(self, width: float) -> None:
        if width > 0:
            self.band = min(self.band, width / 4)

    def _interval(self, low: float, high: float) -> Gate:
        self._narrow(high - low)
        if low == high and self.exact and not self.strict and not self.whole:
            low, high = low - self.band / 2, high + self.band / 2
        return _join("and", self._cut(">=", low), self._cut("<=", high))

    def _cut(self, relation: str, value: float) -> Gate:
        weights, threshold, inclusive = self.compare.coefficients, value, len(relation) == 2
        single = self.compare.around is None and self.compare.relation == relation
        label = "" if single else f"{printer.total(weights)} {relation} {value + 0.0:.10g}"
        if relation[0] == "<":
            weights, threshold = tuple([(name, -weight) for name, weight in weights]), -value
        if self.whole:
            cut = Cut(weights, math.ceil(threshold) - 0.5 if inclusive else math.floor(threshold) + 0.5, None)
        elif not self.exact:
            band = max(self.band, 1 / MAX_NUMBER)
            cut = Cut(weights, threshold - band / 2 if inclusive else threshold, band)
        elif inclusive:
            # A step unit is on only above zero, so "at least" is "not below".
            return Gate("not", [(self._cut("<" if relation == ">=" else ">", value), False)], True, label)
        else:
            cut = Cut(weights, threshold, None)
        return Gate("cut", [], self.exact, label, cut)


def _join(kind: str, first: Gate, second: Gate) -> Gate:
    return Gate("and" if kind == "and" else "or", [(first, True), (second, True)], first.exact)
