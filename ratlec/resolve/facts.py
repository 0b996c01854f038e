"""A quick search for contradictions among conditions. What it finds is sure, but it doesn't find all."""

import math
from collections.abc import Hashable, Set

from ratle_ir.logic import And, Compare, Condition, Constant, Is, Not, Or, Phrase, Test
from ratlec.linear import linear_form

#: An end of an interval: a number, and which way (-1, 0 or 1) it is nudged to leave that number out.
End = tuple[float, int]
_LOWEST, _HIGHEST = (-math.inf, 0), (math.inf, 0)
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "!=": "="}


class Facts:
    """The interval in which each quantity is assumed to lie. A truth is a quantity that is 0 or 1."""

    def __init__(self, partial: Set[str]) -> None:
        #: Inputs that may be undefined, so that a comparison and its opposite can both be false.
        self._partial = partial
        self._known: dict[Hashable, tuple[End, End]] = {}
        self._trail: list[tuple[Hashable, tuple[End, End]]] = []

    def mark(self) -> int:
        return len(self._trail)

    def undo(self, mark: int) -> None:
        """Take back what has been assumed since the mark."""
        while len(self._trail) > mark:
            key, interval = self._trail.pop()
            self._known[key] = interval

    def assume(self, condition: Condition, truth: bool) -> bool:
        """Add that the condition has this truth, and say whether that can be."""
        if isinstance(condition, Test) and (linear := linear_form(condition)):
            return self.assume(linear, truth)
        if isinstance(condition, Compare) and (
            truth or self._partial.isdisjoint(dict(condition.coefficients))
        ):
            return self._compare(condition, truth)
        if isinstance(condition, And | Or):
            if isinstance(condition, And) == truth:
                return all(self.assume(part, truth) for part in condition.parts)
            return any(self._allows(part, truth) for part in condition.parts)
        if isinstance(condition, Not):
            return self.assume(condition.part, not truth)
        if isinstance(condition, Phrase):
            return self.assume(condition.meaning, truth)
        if isinstance(condition, Constant):
            return condition.value == truth
        if isinstance(condition, Is) and truth and not self._equal(condition.input, hash(condition.value)):
            return False
        return self._equal(condition, truth)

    def _allows(self, condition: Condition, truth: bool) -> bool:
        mark = self.mark()
        possible = self.assume(condition, truth)
        self.undo(mark)
        return possible

    def _compare(self, compare: Compare, truth: bool) -> bool:
        key, value = (compare.coefficients, compare.around), compare.value
        relation = compare.relation if truth else _OPPOSITE.get(compare.relation, "!=")
        if compare.relation in ("=", "!=", "in"):
            inside = relation != "!="
            if not self._equal((key, value, compare.upper, compare.within), inside):
                return False
            upper = value if compare.upper is None else compare.upper
            return not inside or self._narrow(key, (value, 0), (upper, 0))
        if relation[0] == ">":
            return self._narrow(key, (value, relation == ">"), _HIGHEST)
        return self._narrow(key, _LOWEST, (value, -(relation == "<")))

    def _equal(self, key: Hashable, value: float) -> bool:
        return self._narrow(key, (value, 0), (value, 0))

    def _narrow(self, key: Hashable, low: End, high: End) -> bool:
        before = self._known.get(key, (_LOWEST, _HIGHEST))
        self._trail.append((key, before))
        self._known[key] = low, high = max(low, before[0]), min(high, before[1])
        return low <= high
