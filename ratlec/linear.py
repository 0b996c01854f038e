"""Between a comparison as written and its linear form, `Σ coefficient * input  relation  number`.

The linear form rounds differently, so it serves only where that can't matter: in fuzzy comparisons, in
those of whole numbers, in a rule's id and in lints.
"""

from dataclasses import dataclass
from typing import cast

from ratle_ir.expressions import Call, Category, Expression
from ratle_ir.logic import And, Compare, Condition, Constant, Not, Or, Relation, Test
from ratlec.limits import MAX_NUMBER

MIRRORED: dict[str, Relation] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_COMPARISONS = frozenset((*MIRRORED, "IN"))


class _NotLinear(Exception):
    pass


def is_comparison(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.operator in _COMPARISONS


def upright(test: Expression) -> Expression:
    """`a < b` as `b > a`, which is the same to the last bit."""
    if isinstance(test, Call) and test.operator in ("<", "<="):
        return Call(MIRRORED[test.operator], test.arguments[::-1])
    return test


def linear_form(test: Test) -> Condition | None:
    """The same in Compares, if it compares sums of plain inputs and numbers, with at most one ABS."""
    call = test.expression
    if not isinstance(call, Call) or call.operator not in _COMPARISONS:
        return None
    relation = cast("Relation", call.operator)
    first, second = call.arguments[:2]
    if (
        isinstance(second, float)
        and isinstance(first, str)
        and first[:6] == "input:"
        and relation in MIRRORED
    ):
        return Compare(((first[6:], 1.0),), relation, second + 0.0, None, None, test.within)
    try:
        left, right, *upper = map(_linear, call.arguments)
        if upper:
            return _between(left, right.number, upper[0].number, test.within)
        if left.fixed:
            left, relation, right = right, MIRRORED[relation], left
        return _against_zero(left.add(right, -1.0), relation, test.within)
    except (_NotLinear, ZeroDivisionError):
        return None


def as_expression(compare: Compare) -> Call:
    terms = [_term(name, weight) for name, weight in compare.coefficients]
    terms += [Call("NEG", (compare.around,))] if compare.around else []
    total = Call("+", tuple(terms)) if len(terms) > 1 else terms[0] if terms else 0.0
    total = total if compare.around is None else Call("ABS", (total,))
    if compare.upper is None:
        return Call(compare.relation, (total, compare.value))
    return Call("IN", (total, compare.value, compare.upper))


def _term(name: str, weight: float) -> Expression:
    term = f"input:{name}" if abs(weight) == 1 else Call("*", (abs(weight), f"input:{name}"))
    return Call("NEG", (term,)) if weight < 0 else term


@dataclass(slots=True)
class _Linear:
    """`constant + Σ weight * input`, plus `factor * ABS(inner)` if there is an `inner`."""

    weights: dict[str, float]
    constant: float = 0.0
    inner: "_Linear | None" = None
    factor: float = 0.0

    @property
    def fixed(self) -> bool:
        return not self.weights and self.inner is None

    @property
    def number(self) -> float:
        if not self.fixed:
            raise _NotLinear
        return self.constant

    def times(self, by: float) -> "_Linear":
        weights = {name: weight * by for name, weight in self.weights.items()}
        return _Linear(weights, self.constant * by, self.inner, self.factor * by)

    def over(self, by: float) -> "_Linear":
        weights = {name: weight / by for name, weight in self.weights.items()}
        return _Linear(weights, self.constant / by, self.inner, self.factor / by)

    def add(self, other: "_Linear", sign: float) -> "_Linear":
        """Add or subtract in place."""
        for name, weight in other.weights.items():
            self.weights[name] = self.weights.get(name, 0.0) + sign * weight
        self.constant += sign * other.constant
        if other.inner:
            if self.inner:
                raise _NotLinear
            self.inner, self.factor = other.inner, sign * other.factor
        return self


def _linear(expression: Expression) -> _Linear:
    if isinstance(expression, str) and expression.startswith("input:"):
        return _Linear({expression[6:]: 1.0})
    if isinstance(expression, float | Category):
        return _Linear({}, expression.number if isinstance(expression, Category) else expression)
    if not isinstance(expression, Call):
        raise _NotLinear
    total, *others = map(_linear, expression.arguments)
    match expression.operator:
        case "+":
            for other in others:
                total.add(other, 1.0)
            return total
        case "*":
            for other in others:
                total = other.times(total.constant) if total.fixed else total.times(other.number)
            return total
        case "/":
            return total.over(others[0].number)
        case "DIV" | "MOD":
            return _Linear({}, divmod(total.number, others[0].number)[expression.operator == "MOD"])
        case "NEG":
            return total.times(-1.0)
        case "ABS" if not total.inner:
            return _Linear({}, abs(total.constant)) if total.fixed else _Linear({}, 0.0, total, 1.0)
    raise _NotLinear


def _against_zero(total: _Linear, relation: Relation, within: float | None) -> Condition:
    inner = total.inner
    if inner is None or total.factor == 0:
        return _compare(total.weights, relation, within, -total.constant)
    relation = relation if total.factor > 0 else MIRRORED[relation]
    bound = _Linear(total.weights, total.constant).over(-total.factor)
    if not any(bound.weights.values()):
        return _compare(inner.weights, relation, within, bound.constant, around=-inner.constant)
    if relation in ("=", "!="):
        equal = And((_folded(inner, ">=", bound, within), _folded(inner, "<=", bound, within)))
        return equal if relation == "=" else Not(equal)
    return _folded(inner, relation, bound, within)


def _between(total: _Linear, low: float, high: float, within: float | None) -> Condition:
    if low > high:
        return Constant(False)
    inner, low, high = total.inner, low - total.constant, high - total.constant
    if inner is None or total.factor == 0:
        return _compare(total.weights, "in", within, low, high)
    if any(total.weights.values()):
        raise _NotLinear
    low, high = sorted((low / total.factor, high / total.factor))
    return _compare(inner.weights, "in", within, low, high, -inner.constant)


def _folded(inner: _Linear, relation: Relation, bound: _Linear, within: float | None) -> Condition:
    """`ABS(inner) relation bound`, as one comparison for each sign of `inner`."""
    above = _against_zero(inner.times(1.0).add(bound, -1.0), relation, within)
    below = _against_zero(inner.times(1.0).add(bound, 1.0), MIRRORED[relation], within)
    return And((above, below)) if relation in ("<", "<=") else Or((above, below))


def _compare(
    weights: dict[str, float],
    relation: Relation,
    within: float | None,
    value: float,
    upper: float | None = None,
    around: float | None = None,
) -> Condition:
    if not all(abs(number) <= MAX_NUMBER for number in (value, upper or 0, around or 0, *weights.values())):
        raise _NotLinear
    coefficients = tuple([pair for pair in weights.items() if pair[1]])
    if not coefficients:
        return Constant(_holds(abs(around or 0.0), relation, value, upper or 0.0))
    return Compare(
        coefficients, relation, value + 0.0, upper, None if around is None else around + 0.0, within
    )


def _holds(total: float, relation: Relation, value: float, upper: float) -> bool:
    if relation == "in":
        return value <= total <= upper
    if relation == "!=":
        return total != value
    return ("<" if total < value else ">" if total > value else "=") in relation
