"""Warnings about one comparison or phrase."""

from ratle_ir.logic import And, Compare, Condition, Constant, Not, Or, Phrase
from ratlec.report import Report
from ratlec.resolve.scope import Scope
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.syntax.tree import Node


class Lints:
    def __init__(self, vocabulary: Vocabulary, report: Report) -> None:
        self._report, self._unranged = report, vocabulary.unranged
        self._inputs = {found.name: found for found in vocabulary.inputs.values()}

    def check(self, condition: Condition, at: Node, scope: Scope) -> None:
        if self._can_hold(condition, at, scope):
            return
        hint = "check the numbers, and the declared ranges"
        if isinstance(condition, Compare):
            low, high = self._reach(condition)
            what = "what is compared"
            if condition.around is None and [weight for _, weight in condition.coefficients] == [1]:
                what = f"`{condition.coefficients[0][0]}`"
            hint = f"{what} lies in [{low:g}, {high:g}]"
        self._report.add("W101", "this cannot hold within the declared ranges", at, hint, scope.related)

    def _can_hold(self, condition: Condition, at: Node, scope: Scope) -> bool:
        """False only where that is sure. Each comparison met on the way is checked for its band too."""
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

    def _check_comparison(self, compare: Compare, at: Node, scope: Scope) -> bool:
        relation, value = compare.relation, compare.value
        if relation in ("=", "!=") and compare.within is None and not self._whole(compare):
            hint = "it goes by a narrow band around the value: say how wide with WITHIN, or use IN"
            self._report.add("W102", f"`{relation}` compares real numbers", at, hint, scope.related)
        if self._unranged and (names := [name for name, _ in compare.coefficients if name in self._unranged]):
            if compare.within is None and not self._whole(compare):
                hint = "declare it `IN [low, high]`, or add WITHIN; until then [-1, 1] is assumed"
                message = f"`{names[0]}` has no range, so this comparison's band is a guess"
                self._report.add("W103", message, at, hint, scope.related)
            return True
        low, high = self._reach(compare)
        if relation in ("<", ">", "!="):
            return (relation != ">" and low < value) or (relation != "<" and high > value)
        if relation == "=" and not value.is_integer() and not compare.around and self._whole(compare):
            return compare.within is not None
        upper = value if compare.upper is None else compare.upper
        return (relation == "<=" or high >= value) and (relation == ">=" or low <= upper)

    def _whole(self, compare: Compare) -> bool:
        pairs = compare.coefficients
        return all(self._inputs[name].type != "real" and weight.is_integer() for name, weight in pairs)

    def _reach(self, compare: Compare) -> tuple[float, float]:
        low = high = -(compare.around or 0.0)
        for name, weight in compare.coefficients:
            found = self._inputs[name]
            low += weight * (found.low if weight > 0 else found.high)
            high += weight * (found.high if weight > 0 else found.low)
        return (low, high) if compare.around is None else (max(low, -high, 0.0), max(-low, high))
