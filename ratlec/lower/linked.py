"""Lowers a linear comparison to cuts that have a link from each input (thesis, section 6.2.3)."""

import math

from ratle_ir import Input
from ratle_ir.logic import Compare
from ratlec import printer
from ratlec.limits import MAX_NUMBER
from ratlec.lower.circuit import Cut, Gate, join


def lower_linear(compare: Compare, band: float | None, frozen: bool) -> Gate:
    """Whole numbers have no `band`. A `frozen` comparison is made of steps."""
    gate = _Cutter(compare, band, frozen).gate()
    gate.label = printer.comparison(compare).partition(" WITHIN ")[0]
    return gate


def lower_choice(chooser: Input, value: str, frozen: bool) -> Gate:
    """`chooser IS value`. The first and last values of a list have one neighbour, and need one cut."""
    at, name = chooser.values.index(value), chooser.name
    above = Gate("cut", [], frozen, f"{name} ≥ {value}", Cut(((name, 1.0),), at - 0.5, None))
    below = Gate("cut", [], frozen, f"{name} ≤ {value}", Cut(((name, -1.0),), -at - 0.5, None))
    gate = below if at == 0 else above if at == len(chooser.values) - 1 else join("and", above, below)
    gate.label = f"{name} IS {value}"
    return gate


class _Cutter:
    def __init__(self, compare: Compare, band: float | None, frozen: bool) -> None:
        self.compare, self.frozen, self.whole, self.band = compare, frozen, band is None, band or 1.0

    def gate(self) -> Gate:
        compare = self.compare
        if compare.relation == "!=":
            equal = self._test("=")
            equal.label = printer.comparison(compare).partition(" WITHIN ")[0].replace(" != ", " = ")
            return Gate("not", [(equal, False)], self.frozen)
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
            return join("or", *sides)
        return self._distance("<=" if relation in ("=", "in") else relation, centre, upper)

    def _distance(self, relation: str, centre: float, radius: float) -> Gate:
        """`ABS(total - centre) relation radius`."""
        near = relation[0] == "<"
        if radius < 0 or (radius == 0 and relation in ("<", ">=")):
            return Gate("or" if near else "and", [], self.frozen)
        if radius == 0:
            equal = self._interval(centre, centre)
            return equal if near else Gate("not", [(equal, False)], self.frozen)
        self._narrow(2 * radius)
        mirrored = (">" if near else "<") + relation[1:]
        sides = self._cut(mirrored, centre - radius), self._cut(relation, centre + radius)
        return join("and" if near else "or", *sides)

    def _narrow(self, width: float) -> None:
        if width > 0:
            self.band = min(self.band, width / 4)

    def _interval(self, low: float, high: float) -> Gate:
        self._narrow(high - low)
        return join("and", self._cut(">=", low), self._cut("<=", high))

    def _cut(self, relation: str, value: float) -> Gate:
        weights, threshold, inclusive = self.compare.coefficients, value, len(relation) == 2
        single = self.compare.around is None and self.compare.relation == relation
        label = "" if single else f"{printer.total(weights)} {relation} {value + 0.0:.10g}"
        if relation[0] == "<":
            weights, threshold = tuple([(name, -weight) for name, weight in weights]), -value
        if self.whole:
            cut = Cut(weights, math.ceil(threshold) - 0.5 if inclusive else math.floor(threshold) + 0.5, None)
        elif not self.frozen:
            band = max(self.band, 1 / MAX_NUMBER)
            cut = Cut(weights, threshold - band / 2 if inclusive else threshold, band, fuzzy=True)
        elif inclusive:
            # A step unit is on only above zero, so "at least" is "not below".
            return Gate("not", [(self._cut("<" if relation == ">=" else ">", value), False)], True, label)
        else:
            cut = Cut(weights, threshold, None)
        return Gate("cut", [], self.frozen, label, cut)
