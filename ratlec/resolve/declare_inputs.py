"""Reads INPUT."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ratle_ir import Input, fold
from ratle_ir.expressions import Expression
from ratlec.analysis import inputs_of
from ratlec.limits import MAX_ELEMENTS
from ratlec.resolve.clauses import PLACING, ClauseReader, by_keyword, twice
from ratlec.resolve.expressions import Site
from ratlec.resolve.names import check_readable
from ratlec.resolve.scope import Scope
from ratlec.resolve.vocabulary import Array, Group, Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tree import Node

#: Where an input with no range is taken to lie.
USUAL_RANGE = (-1.0, 1.0)
_MAX_SLOT = 2**31 - 1


class InputDeclarer:
    def __init__(self, vocabulary: Vocabulary, reader: ClauseReader) -> None:
        self._vocabulary, self._reader = vocabulary, reader
        #: For each part of the observation, the next slot, and in order the stretches that are taken.
        self._next_slot: dict[str | None, int] = defaultdict(int)
        self._taken: dict[str | None, list[tuple[int, int, Node]]] = defaultdict(list)

    def declare(self, node: tree.Input, scope: Scope) -> None:
        name, clauses = self._reader.new("input", node.name, scope), by_keyword(node.clauses, scope)
        check_readable(name, node.name, scope)
        fields = clauses["FIELDS"].fields if "FIELDS" in clauses else ()
        if (node.shape or fields) and (node.formula or "OF" in clauses):
            what = "a derived input" if node.formula else "an input of a group"
            raise scope.fault("E210", f"{what} is one number", node, "declare one for each, with FOREACH")
        if node.formula:
            if misplaced := clauses.get("AT") or clauses.get("FROM"):
                raise scope.fault("E210", "a derived input takes no slot", misplaced, "remove this")
            formula = self._reader.expressions.value(node.formula, Site(scope))
            self._vocabulary.add(self._typed(Input(name=name, formula=formula), clauses, scope))
        else:
            self._observed(name, node, clauses, fields, scope)
        if "OF" in clauses:
            self._join(name, clauses["OF"], scope)

    def _observed(
        self,
        name: str,
        node: tree.Input,
        clauses: dict[str, tree.Clause],
        fields: Sequence[tree.Input],
        scope: Scope,
    ) -> None:
        stride = len(fields) or 1
        shape = self._reader.shape(node.shape, MAX_ELEMENTS, stride, node, scope) if node.shape else ()
        part = scope.word(clauses["FROM"].values[0])[1:-1] if "FROM" in clauses else None
        if part == "":
            raise scope.fault("E210", "FROM names no part", clauses["FROM"], 'name a key, as in FROM "image"')
        first = self._slots(node, clauses.get("AT"), part, math.prod(shape) * stride, scope)
        whole = Input(name=name, index=first, part=part, shape=shape, stride=stride if shape else 1)
        names = [self._reader.new("field", field.name, scope, f"field of {name}") for field in fields]
        inputs = [
            self._typed(
                replace(whole, name=f"{name}.{own}", index=at), by_keyword(field.clauses, scope), scope
            )
            for at, (own, field) in enumerate(zip(names, fields, strict=True), first)
        ]
        for found in inputs or [self._typed(whole, clauses, scope)]:
            self._vocabulary.add(found)
        if shape or fields:
            self._vocabulary.arrays[fold(name)] = Array(name, shape, tuple(names))

    def _typed(self, found: Input, clauses: dict[str, tree.Clause], scope: Scope) -> Input:
        """The input with the type and range that its clauses give it, or else its formula."""
        analysis, formula = self._vocabulary.analysis, found.formula
        listed = clauses["ONE_OF"].values if "ONE_OF" in clauses else []
        values = tuple(self._reader.new("value", token, scope, f"value of {found.name}") for token in listed)
        boolean = "BOOLEAN" in clauses
        if formula is not None and not clauses.keys() - PLACING:
            source = analysis.input_of(formula)
            values, boolean = source.values if source else (), analysis.is_truth(formula)
        if values or boolean:
            high = len(values) - 1.0 if values else 1.0
            return replace(found, low=0.0, high=high, type="one_of" if values else "boolean", values=values)
        given = clauses["IN"].bounds if "IN" in clauses else None
        bounds = (
            self._reader.range(given, scope)
            if given
            else None
            if formula is None
            else analysis.bounds(formula)
        )
        if bounds is None or (not given and self._reads_unranged(formula)):
            self._vocabulary.unranged.add(found.name)
        low, high = bounds or USUAL_RANGE
        return replace(found, low=low, high=high, type="integer" if "INTEGER" in clauses else "real")

    def _reads_unranged(self, formula: Expression | None) -> bool:
        return formula is not None and not self._vocabulary.unranged.isdisjoint(inputs_of(formula))

    def _slots(
        self, node: tree.Input, at: tree.Clause | None, part: str | None, count: int, scope: Scope
    ) -> int:
        """Take this many slots, and give the first."""
        slot = scope.number(at.values[0]) if at else self._next_slot[part]
        if slot != int(slot) or not 0 <= slot <= _MAX_SLOT:
            raise scope.fault("E207", f"there is no slot {slot:g}", at or node, "slots are 0, 1, 2 and so on")
        first, taken = int(slot), self._taken[part]
        self._next_slot[part] = end = first + count
        place = bisect(taken, first, key=lambda stretch: stretch[0])
        for start, stop, other in taken[max(place - 1, 0) : place + 1]:
            if start < end and first < stop:
                hint = "choose a free slot with AT, or derive this input with `::=`"
                raise twice(f"two inputs take slot {max(first, start)}", node.name, other, scope, hint)
        taken.insert(place, (first, end, node.name))
        return first

    def _join(self, name: str, clause: tree.Clause, scope: Scope) -> None:
        group = scope.new_name(clause.values[0])
        box = {
            fold(self._reader.new("dimension", side, scope, f"dimension of {name}")): [
                self._reader.range(x, scope) for x in ranges
            ]
            for side, ranges in clause.box
        }
        self._vocabulary.groups.setdefault(fold(group), Group(group, [])).members.append((name, box))
