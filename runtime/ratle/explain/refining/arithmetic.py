"""Edits inside a comparison or a SET: its threshold, its coefficients, and further terms of its sum."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ratle.explain.refining import regression
from ratle.explain.refining.edits import Edit, deleting, inserting, tokens
from ratle.explain.refining.features import Feature
from ratle.explain.refining.numbers import literal, with_value
from ratle.explain.refining.program import Program
from ratle.explain.refining.regression import forward_selection, rounded
from ratle.explain.refining.splits import Split, threshold
from ratle.kernels.jit import Doubles, Flags
from ratle_ir import Control, logic
from ratle_ir.arithmetic import Scope
from ratle_ir.expressions import Call, Expression, nodes
from ratle_ir.operators import INEQUALITIES
from ratlec.expression_printer import number
from ratlec.linear import MIRRORED
from ratlec.resolve.spans import Extent


@dataclass(frozen=True)
class _Term:
    """`weight * values`. `head` covers its sign and its coefficient."""

    head: Edit
    end: int
    weight: float
    values: Doubles


class Inequality:
    """A comparison read as `sum relation bound`, where the bound is a bare number if either side is."""

    def __init__(self, program: Program, scope: Scope, comparison: Call, rows: int) -> None:
        self._program, self._scope, self._zeros = program, scope, np.zeros(rows)
        (self._sum, self._bound), self._relation = comparison.arguments, comparison.operator
        if isinstance(self._sum, float):
            self._sum, self._bound, self._relation = self._bound, self._sum, MIRRORED[self._relation]
        self.threshold = literal(program, self._bound)
        self._total = self._value(self._sum) - (0.0 if self.threshold else self._value(self._bound))
        self._terms = list(self._free_terms())

    @staticmethod
    def of(program: Program, scope: Scope, test: logic.Condition, rows: int) -> "Inequality | None":
        """None if it is no inequality, or if a FOREACH makes it differ from copy to copy."""
        call = test.expression if isinstance(test, logic.Test) else None
        if not (isinstance(call, Call) and call.operator in INEQUALITIES):
            return None
        plain = "?" not in program.source(program.place(test)) and all(map(program.extent, call.arguments))
        return Inequality(program, scope, call, rows) if plain else None

    @property
    def covered(self) -> list[Extent | Edit]:
        """Where the numbers stand that `refitted` sets."""
        return [*filter(None, [self.threshold]), *(term.head for term in self._terms)]

    def _value(self, node: Expression) -> Doubles:
        return np.asarray(self._zeros + self._scope.value(node).numbers)

    def _free_terms(self) -> Iterator[_Term]:
        """The terms after the first that read an input and no named number."""
        if not (isinstance(self._sum, Call) and self._sum.operator == "+"):
            return
        program, start = self._program, self._program.place(self._sum).start
        for term in self._sum.arguments[1:]:
            weight = -1.0 if isinstance(term, Call) and term.operator == "NEG" else 1.0
            term = term.arguments[0] if isinstance(term, Call) and weight < 0 else term
            whole = extent = program.extent(term)
            match term:
                case Call("*", (float(factor), base)) if literal(program, factor):
                    weight, term, extent = weight * factor, base, program.extent(base)
            named = any(isinstance(x, str) and x.startswith("param:") for x in nodes(term))
            if whole and extent and not named and not isinstance(term, float):
                sign = tokens(program.text, start, whole.start)[-1]
                yield _Term(Edit(sign.start(), extent.start), whole.end, weight, self._value(term))

    def refitted(self, features: Sequence[Feature], gains: Doubles) -> Iterator[tuple[list[Edit], Flags]]:
        """With its best threshold: as it is, less a term, and with coefficients fitted and inputs added."""
        yield from self._with_threshold([], self._total, gains)
        for term in self._terms:
            dropped = [deleting(self._program.text, term.head.start, term.end)]
            yield from self._with_threshold(dropped, self._total - term.weight * term.values, gains)
        fixed = self._total - sum(term.weight * term.values for term in self._terms)
        given, above = [fixed, *(term.values for term in self._terms)], self._relation[0] == ">"
        for slopes, added in forward_selection(
            given, features, np.where(gains > 0, 1.0, 0.0), abs(gains), logistic=True
        ):
            # A comparison that is turned round would no longer be the teacher's.
            if len(slopes) > 1 and slopes[0] and (slopes[0] > 0) == above:
                weights = [rounded(slope / slopes[0]) for slope in slopes[1:]]
                if any(
                    abs(new) < abs(old.weight) / 10 for old, new in zip(self._terms, weights, strict=False)
                ):
                    return  # That term is better dropped.
                columns = [*given[1:], *(feature.values for feature in added)]
                made = [
                    term.head._replace(text=regression.coefficient(weight))
                    for term, weight in zip(self._terms, weights, strict=False)
                    if weight != term.weight
                ]
                tail = regression.terms(weights[len(self._terms) :], added)
                made.append(inserting(self._program.place(self._sum).end, tail))
                yield from self._with_threshold(made, fixed + np.array(weights) @ columns, gains)

    def _with_threshold(
        self, made: list[Edit], total: Doubles, gains: Doubles
    ) -> Iterator[tuple[list[Edit], Flags]]:
        if found := threshold(total, self._relation, gains, whole=bool((total == np.rint(total)).all())):
            value, holds = found
            if self.threshold:
                yield (
                    [*made, with_value(self._program, self.threshold, value)]
                    if value != self._bound
                    else made,
                    holds,
                )
            elif not any(map(_is_number, _summands(self._bound))):
                yield (
                    [*made, inserting(self._program.place(self._bound).end, regression.offset(value))],
                    holds,
                )


def _summands(node: Expression) -> tuple[Expression, ...]:
    return node.arguments if isinstance(node, Call) and node.operator == "+" else (node,)


def _is_number(node: Expression) -> bool:
    """A bare or a named one, which is tuned where it stands, or else must not be."""
    node = node.arguments[0] if isinstance(node, Call) and node.operator == "NEG" else node
    return isinstance(node, float) or (isinstance(node, str) and node.startswith("param:"))


def oblique(split: Split, features: Sequence[Feature], gains: Doubles) -> Iterator[Split]:
    """A new threshold test, with more inputs on its left side."""
    if not (first := split.feature):
        return
    others = [feature for feature in features if feature is not first]
    for slopes, added in forward_selection(
        [first.values], others, np.where(gains > 0, 1.0, 0.0), abs(gains), logistic=True
    ):
        if added and slopes[0]:
            weights, relation = [rounded(x / slopes[0]) for x in slopes[1:]], ">" if slopes[0] > 0 else "<"
            total = first.values + np.array(weights) @ [feature.values for feature in added]
            if found := threshold(total, relation, gains, whole=False):
                yield Split(
                    f"{first.text}{regression.terms(weights, added)} {relation} {number(found[0])}", found[1]
                )


def linear_fits(
    control: Control, wanted: Doubles, base: Doubles, rows: Flags, features: Sequence[Feature]
) -> Iterator[tuple[float, str]]:
    """A constant and further terms that bring `base` near to `wanted` in these rows.

    Where a value is at an end of its range, any beyond that would do as well, so such rows are left out.
    """
    rows = rows & np.isfinite(base)
    inside = rows & (wanted > control.low) & (wanted < control.high)
    rows, errors = inside if inside.sum() > rows.sum() / 10 else rows, np.where(rows, wanted - base, 0.0)
    digits = 0 if control.integer else 2 - math.floor(math.log10(control.high - control.low or 1))
    for slopes, added in forward_selection([], features, errors, rows.astype(float), logistic=False):
        for weights in dict.fromkeys(tuple(rounded(x, count) for x in slopes) for count in (1, 2)):
            left = errors - sum(x * feature.values for x, feature in zip(weights, added, strict=True))
            yield round(float(np.median(left[rows])), digits) + 0.0, regression.terms(weights, added)


def with_terms(program: Program, value: Expression, constant: float, terms: str) -> list[Edit]:
    """Add to a SET's value. The constant goes into a bare number, if it has one."""
    end = program.place(value).end
    for summand in _summands(value):
        if isinstance(summand, float) and (extent := literal(program, summand)):
            return (
                [with_value(program, extent, rounded(summand + constant, 12)), inserting(end, terms)]
                if terms
                else []
            )
    if terms or not any(map(_is_number, _summands(value))):
        return [inserting(end, terms + regression.offset(constant))]
    return []
