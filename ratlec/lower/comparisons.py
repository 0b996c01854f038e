"""Lowers a comparison to cuts: units that each test one side of a threshold.

A linear comparison that is fuzzy, or of whole numbers, has a link from each input, as in the thesis. So has
a Soar rule's. Any other is a unit with a `test`, which is computed as it is written.
"""

from ratle_ir.expressions import Call, Category, nodes
from ratle_ir.logic import Compare, Condition, Flag, Is, Test
from ratle_ir.operators import INEQUALITIES
from ratlec.analysis import Analysis, default_band, inputs_of
from ratlec.expression_printer import as_test
from ratlec.limits import MAX_NUMBER
from ratlec.linear import as_expression, is_comparison, linear_form
from ratlec.lower.circuit import Cut, Gate, join
from ratlec.lower.given import GivenValues
from ratlec.lower.linked import lower_choice, lower_linear

#: Below this, float32 holds every multiple of a half.
_HALVES = 2.0**22
_OTHER_SIDE = {">=": "<", "<=": ">"}


class Comparisons:
    """Each method gives a gate, or else conditions that say the same and are lowered in its place."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self.given = analysis, GivenValues(analysis)
        self._unlinkable = analysis.partial | analysis.tuned

    def soar(self, condition: Compare | Is | Test | Flag) -> Gate:
        if isinstance(condition, Is):
            return lower_choice(self._analysis.inputs[condition.input], condition.value, frozen=True)
        if isinstance(condition, Compare):
            return lower_linear(condition, self._analysis.band(condition), frozen=True)
        return self.frozen(condition)

    def frozen(self, condition: Compare | Is | Test | Flag) -> Gate:
        """NEVER's copy. It is exact at its thresholds, except that a fuzzy `=` holds over its band."""
        test = self._as_test(condition)
        exact = test.expression
        if test.within and isinstance(exact, Call) and exact.operator in ("=", "!="):
            left, right = exact.arguments
            distance = Call("ABS", (Call("+", (left, Call("NEG", (right,)))),))
            exact = Call("<=" if exact.operator == "=" else ">", (distance, test.within / 2))
        return Gate("cut", [], True, as_test(test.expression), Cut(test=self.given.substitute(exact)))

    def learning(self, condition: Compare | Is | Test | Flag) -> Gate | Condition:
        if isinstance(condition, Compare) and self.linkable(*(name for name, _ in condition.coefficients)):
            return lower_linear(condition, self._analysis.band(condition), frozen=False)
        if isinstance(condition, Is) and self.linkable(condition.input):
            return lower_choice(self._analysis.inputs[condition.input], condition.value, frozen=False)
        test = self._as_test(condition)
        call = test.expression
        if not (isinstance(call, Call) and is_comparison(call)):
            return Gate("cut", [], True, as_test(call), Cut(test=call))
        linear = linear_form(test)
        if linear and (test.within or self._of_whole_numbers(call)) and self.linkable(*inputs_of(call)):
            return linear
        span = self._analysis.span(linear if isinstance(linear, Compare) else call)
        band = max(min(test.within or default_band(span), self._widest(call, linear)), 1 / MAX_NUMBER)
        gate = self._sides(call, Cut((), 0.0, band, None, min(span, MAX_NUMBER) or 1.0, bool(test.within)))
        gate.label = as_test(call)
        return gate

    def linkable(self, *inputs: str) -> bool:
        """Whether a link can carry these inputs: they are always defined, and no PARAM moves them."""
        return self._unlinkable.isdisjoint(inputs)

    def _as_test(self, condition: Compare | Is | Test | Flag) -> Test:
        if isinstance(condition, Test):
            return condition
        if isinstance(condition, Compare):
            return Test(as_expression(condition), self._analysis.band(condition))
        if isinstance(condition, Flag):
            return Test(f"input:{condition.input}")
        at = self._analysis.inputs[condition.input].values.index(condition.value)
        return Test(Call("=", (f"input:{condition.input}", Category(condition.value, float(at)))))

    def _of_whole_numbers(self, call: Call) -> bool:
        """Whether the linear form is sure to give what the comparison does."""
        for side in call.arguments:
            if not (side % 0.5 == 0 if isinstance(side, float) else self._analysis.is_whole(side)):
                return False
        small = all(abs(node) < _HALVES for node in nodes(call) if isinstance(node, float))
        return small and all(self._analysis.inputs[name].type != "real" for name in inputs_of(call))

    def _widest(self, call: Call, linear: Condition | None) -> float:
        """A band is at most a quarter of its interval."""
        width = 0.0
        if isinstance(linear, Compare) and linear.upper is None and linear.around is not None:
            width = 2 * linear.value
        elif call.operator == "IN":
            low, high = map(self._analysis.bounds, call.arguments[1:])
            width = high[1] - low[0] if low and high else 0.0
        return width / 4 if width > 0 else MAX_NUMBER

    def _sides(self, call: Call, cut: Cut) -> Gate:
        left, low, high = call.arguments[0], call.arguments[1], call.arguments[-1]
        if call.operator in INEQUALITIES:
            return self._side(call, cut)
        if call.operator != "IN" and not cut.fuzzy:
            return Gate("cut", [], cut=Cut(test=call))
        sides = Call(">=", (left, low)), Call("<=", (left, high))
        if call.operator != "!=":
            return join("and", *(self._side(side, cut, as_test(side)) for side in sides))
        # Not the negation of `=`, which would hold where a side is undefined.
        beyond = [Call(_OTHER_SIDE[side.operator], side.arguments) for side in sides]
        shifted = cut._replace(threshold=(cut.band or 0.0) / 2)
        return join("or", *(Gate("cut", [], False, as_test(x), shifted._replace(test=x)) for x in beyond))

    def _side(self, test: Call, cut: Cut, label: str = "") -> Gate:
        inclusive, band, threshold = len(test.operator) == 2, cut.band, 0.0
        if cut.fuzzy:
            threshold = -(band or 0.0) / 2 if inclusive else 0.0
        elif all(map(self._analysis.is_whole, test.arguments)):
            band, threshold = None, -0.5 if inclusive else 0.5
        return Gate("cut", [], False, label, Cut((), threshold, band, test, cut.span, cut.fuzzy))
