"""Warnings about one comparison or phrase."""

from ratle_ir.expressions import Aggregate, Call, nodes
from ratle_ir.logic import And, Compare, Condition, Constant, Not, Or, Phrase, Test
from ratle_ir.operators import Interval
from ratlec.analysis import Analysis, inputs_of
from ratlec.linear import is_comparison, linear_form
from ratlec.report import Report
from ratlec.resolve.scope import Scope
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.syntax.tree import Node


class Lints:
    def __init__(self, vocabulary: Vocabulary, report: Report) -> None:
        self._report, self._unranged = report, vocabulary.unranged
        self._analysis, self._inputs = vocabulary.analysis, vocabulary.analysis.inputs

    def check(self, condition: Condition, at: Node, scope: Scope) -> None:
        if self._can_hold(condition, at, scope):
            return
        hint = "check the numbers, and the declared ranges"
        condition = (linear_form(condition) if isinstance(condition, Test) else None) or condition
        if isinstance(condition, Compare):
            low, high = self._reach(condition)
            what = "what is compared"
            if condition.around is None and [weight for _, weight in condition.coefficients] == [1]:
                what = f"`{condition.coefficients[0][0]}`"
            hint = f"{what} lies in [{low:g}, {high:g}]"
        self._report.add("W101", "this cannot hold within the declared ranges", at, hint, scope.related)

    def _can_hold(self, condition: Condition, at: Node, scope: Scope) -> bool:
        """False only where that is sure. Each comparison met on the way is checked for its band too."""
        if isinstance(condition, Test):
            return self._check_test(condition, at, scope)
        if isinstance(condition, Compare):
            return self._check_comparison(condition, at, scope)
        if isinstance(condition, Phrase):
            return self._can_hold(condition.meaning, at, scope)
        if isinstance(condition, And | Or):
            answers = [self._can_hold(part, at, scope) for part in condition.parts]
            return all(answers) if isinstance(condition, And) else any(answers)
        if isinstance(condition, Not):
            self._can_hold(condition.part, at, scope)
        return not isinstance(condition, Constant) or condition.value

    def _check_test(self, test: Test, at: Node, scope: Scope) -> bool:
        call, analysis = test.expression, self._analysis
        if not isinstance(call, Call) or not is_comparison(call):
            return True
        if call.operator in ("=", "!=") and not test.within and not analysis.compares_whole_numbers(call):
            hint = "only the very same value is equal: allow a difference with WITHIN, or use IN"
            self._report.add("W102", f"`{call.operator}` compares real numbers", at, hint, scope.related)
        if self._unranged and not self._unranged.isdisjoint(inputs_of(call)):
            return True
        linear = linear_form(test)
        if isinstance(linear, Compare | Constant):
            return self._within_reach(linear) if isinstance(linear, Compare) else linear.value
        left, low, high = (analysis.bounds(call.arguments[at]) for at in (0, 1, -1))
        if not (left and low and high) or analysis.is_tuned(call) or _may_be_infinite(call, analysis):
            return True
        return _overlaps(left, call.operator, low[0], high[1])

    def _check_comparison(self, compare: Compare, at: Node, scope: Scope) -> bool:
        guessed = compare.within is None and self._analysis.band(compare) is not None
        if compare.relation in ("=", "!=") and guessed:
            hint = "it goes by a narrow band around the value: say how wide with WITHIN, or use IN"
            self._report.add("W102", f"`{compare.relation}` compares real numbers", at, hint, scope.related)
        if self._unranged and (names := [name for name, _ in compare.coefficients if name in self._unranged]):
            if guessed:
                hint = "declare it `IN [low, high]`, or add WITHIN; until then [-1, 1] is assumed"
                message = f"`{names[0]}` has no range, so this comparison's band is a guess"
                self._report.add("W103", message, at, hint, scope.related)
            return True
        return self._within_reach(compare)

    def _within_reach(self, compare: Compare) -> bool:
        relation, value, partial = compare.relation, compare.value, self._analysis.partial
        if relation == "=" and value % 1 and not compare.around and self._analysis.band(compare) is None:
            return False
        if partial and any(name in partial for name, _ in compare.coefficients):
            return True
        return _overlaps(
            self._reach(compare), relation, value, value if compare.upper is None else compare.upper
        )

    def _reach(self, compare: Compare) -> tuple[float, float]:
        low = high = -(compare.around or 0.0)
        for name, weight in compare.coefficients:
            found = self._inputs[name]
            low += weight * (found.low if weight > 0 else found.high)
            high += weight * (found.high if weight > 0 else found.low)
        return (low, high) if compare.around is None else (max(low, -high, 0.0), max(-low, high))


def _overlaps(left: Interval, relation: str, least: float, most: float) -> bool:
    """Whether something in `left` stands in the relation to something from `least` to `most`."""
    low, high = left
    if relation in ("<", ">", "!="):
        return (relation != ">" and low < most) or (relation != "<" and high > least)
    return (relation == "<=" or high >= least) and (relation == ">=" or low <= most)


def _may_be_infinite(call: Call, analysis: Analysis) -> bool:
    """MIN and MAX of nothing are, whatever the ranges say."""
    aggregates = (node for node in nodes(call) if isinstance(node, Aggregate))
    empty = any(x.where is not None or not all(loop.size for loop in x.loops) for x in aggregates)
    return empty or not analysis.partial.isdisjoint(inputs_of(call))
