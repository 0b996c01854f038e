"""Reads the declarations into a vocabulary."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import cast

from ratle_ir import Action, Control, Input, Parameter, fold
from ratle_ir.delta import Scalar
from ratle_ir.expressions import Expression
from ratle_ir.logic import Relation, element_name
from ratlec.analysis import inputs_of
from ratlec.limits import MAX_ACTIONS, MAX_ELEMENTS, MAX_LOOPS
from ratlec.report import Fault, Report
from ratlec.resolve.expressions import Expressions, Site
from ratlec.resolve.names import check_readable
from ratlec.resolve.scope import Scope, as_number
from ratlec.resolve.spans import Spans
from ratlec.resolve.vocabulary import Array, Descriptor, Group, Property, Quantifier, Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tree import Node, Range, Token

#: Where an input with no range is taken to lie.
USUAL_RANGE = (-1.0, 1.0)
_MAX_SLOT = 2**31 - 1
_PLACING = {"AT", "FROM", "OF"}


class Declarer:
    def __init__(self, report: Report, spans: Spans) -> None:
        self.vocabulary, self._report, self._spans = Vocabulary(), report, spans
        self.expressions = Expressions(self.vocabulary, report, spans)
        self.expressions.declaring = True
        self._claims: dict[tuple[str, str], Node] = {}
        #: For each part of the observation, the next slot, and in order the stretches that are taken.
        self._next_slot: dict[str | None, int] = defaultdict(int)
        self._taken: dict[str | None, list[tuple[int, int, Node]]] = defaultdict(list)
        self._options = 0

    def declare(self, node: tree.Declaration, scope: Scope) -> None:
        try:
            self._declare(node, scope)
        except Fault as fault:
            self._report.add_fault(fault)
            names = [x.name for x in node.actions] if isinstance(node, tree.Actions) else [node.name]
            self._report.unsure |= {fold(scope.fill(name.text)) for name in names}

    def _declare(self, node: tree.Declaration, scope: Scope) -> None:
        vocabulary = self.vocabulary
        if isinstance(node, tree.Input):
            self._input(node, scope)
        elif isinstance(node, tree.Actions):
            self._actions(node, scope)
        elif isinstance(node, tree.Parameter):
            self._parameter(node, scope)
        elif isinstance(node, tree.Attribute):
            name = scope.word(node.name).strip('"')
            vocabulary.attributes += [(name, _scalar(value, scope)) for value in node.values]
        elif isinstance(node, tree.Descriptor):
            vocabulary.descriptors.append(Descriptor(scope.fill(node.name.text), node.meaning, scope))
        elif isinstance(node, tree.Property):
            name, ranges = (
                self._new("property", node.name, scope),
                [self._range(x, scope) for x in node.ranges],
            )
            vocabulary.properties[fold(name)] = Property(name, scope.new_name(node.dimension), ranges)
        elif isinstance(node, tree.Quantifier):
            self._quantifier(node, scope)
        elif (environment := scope.word(node.name)[1:-1]) != vocabulary.environment:
            self._claim("environment", "", "the environment is declared twice", node.name, scope, "keep one")
            vocabulary.environment = environment

    def _claim(self, table: str, key: str, message: str, at: Node, scope: Scope, hint: str) -> None:
        if first := self._claims.get((table, key)):
            raise _twice(message, at, first, scope, hint)
        self._claims[table, key] = at

    def _new(self, what: str, token: Token, scope: Scope, table: str = "") -> str:
        name = scope.new_name(token)
        message = f"the {what} `{name}` is declared twice"
        self._claim(table or what, fold(name), message, token, scope, "rename or remove one")
        return name

    def _range(self, bounds: Range, scope: Scope) -> tuple[float, float]:
        low, high = (
            scope.number(end) if isinstance(end, Token) else self.expressions.constant(end, scope)
            for end in bounds
        )
        return scope.ordered(low, high, bounds)

    def _shape(self, sizes: list[Node], limit: int, each: int, at: Node, scope: Scope) -> tuple[int, ...]:
        shape = tuple(self.expressions.whole(size, scope) for size in sizes)
        if min(shape, default=1) < 1:
            raise scope.fault("E207", "an array has at least one element", at, "give it a size of 1 or more")
        if len(shape) > MAX_LOOPS or math.prod(shape) * each > limit:
            message = f"an array has at most {limit:,} values, on at most {MAX_LOOPS} axes"
            self._report.abandon("E508", message, at, "make it smaller", scope.related)
        return shape

    def _parameter(self, node: tree.Parameter, scope: Scope) -> None:
        name = self._new("name", node.name, scope, "input")
        check_readable(name, node.name, scope)
        value = self._spans.add(self.expressions.constant(node.value, scope), node.value)
        found = Parameter(name=name, value=value, tunable=node.keyword == "PARAM")
        if node.bounds:
            if not found.tunable:
                raise scope.fault(
                    "E210", "a CONST has no range", node, "make it a PARAM, or remove the range"
                )
            low, high = self._range(node.bounds, scope)
            if not low <= value <= high:
                hint = f"it must lie in [{low:g}, {high:g}]"
                raise scope.fault("E210", f"`{name}` starts outside its range", node.value, hint)
            found = replace(found, low=low, high=high)
        self.vocabulary.add(found)

    def _quantifier(self, node: tree.Quantifier, scope: Scope) -> None:
        name, first = self._new("quantifier", node.name, scope), node.bounds[0]
        check_readable(name, node.name, scope)
        bounds = (
            self._range((first, node.bounds[1]), scope) if node.relation == "in" else (scope.number(first),)
        )
        within = scope.width(node.width) if node.width else None
        relation = cast(Relation, node.relation)
        self.vocabulary.quantifiers[fold(name)] = Quantifier(name, node.summed, relation, bounds, within)

    def _actions(self, node: tree.Actions, scope: Scope) -> None:
        operator = tuple((scope.word(key).strip('"'), _scalar(value, scope)) for key, value in node.operator)
        if operator and (len(node.actions) > 1 or node.actions[0].shape or node.actions[0].clauses):
            hint = "declare each in an ACTION of its own"
            raise scope.fault("E210", "WITH describes one action", node, hint)
        for action in node.actions:
            name = self._new("action", action.name, scope)
            if self.vocabulary.actions if action.clauses else self.vocabulary.controls:
                hint = "give every action a range, or none"
                raise scope.fault("E210", "named and numeric actions cannot be mixed", action, hint)
            shape = self._shape(action.shape, MAX_ACTIONS, 1, action, scope)
            names = [element_name(name, at) for at in product(*map(range, shape))] if shape else [name]
            if action.clauses:
                self._controls(action, names, scope)
            else:
                self._named_actions(action, names, operator, scope)
            if shape:
                self.vocabulary.action_arrays[fold(name)] = Array(name, shape)

    def _count_options(self, count: float, at: Node, scope: Scope) -> None:
        self._options += int(count)
        if self._options > MAX_ACTIONS:
            message = f"with this, there are more than {MAX_ACTIONS:,} actions, or values of INTEGER actions"
            self._report.abandon("E508", message, at, "declare fewer, or use a real range", scope.related)

    def _named_actions(
        self, node: tree.Action, names: list[str], operator: tuple[tuple[str, Scalar], ...], scope: Scope
    ) -> None:
        actions, point = self.vocabulary.actions, tuple(map(scope.number, node.point))
        if point and node.shape:
            raise scope.fault("E210", "a point is one action, not an array", node, "name each point")
        first = next(iter(actions.values()), None)
        if first and len(first.point or ()) != len(point):
            hint = f"`{first.name}` has size {len(first.point or ())}, and this has size {len(point)}"
            raise scope.fault("E210", "actions must all be points of one size, or none", node.name, hint)
        self._count_options(len(names), node, scope)
        actions |= {fold(name): Action(name=name, point=point or None, operator=operator) for name in names}

    def _controls(self, node: tree.Action, names: list[str], scope: Scope) -> None:
        clauses = _clauses(node.clauses, scope)
        if not (bounds := clauses["IN"].bounds if "IN" in clauses else None):
            hint = "write `IN [low, high]` or `INTEGER IN [low, high]`"
            raise scope.fault("E210", "a numeric action needs a range", node, hint)
        (low, high), integer = self._range(bounds, scope), "INTEGER" in clauses
        if integer and (low % 1 or high % 1):
            raise scope.fault(
                "E207", "an INTEGER action runs between whole numbers", clauses["IN"], "round these"
            )
        self._count_options(len(names) * (high - low + 1 if integer else 1), node, scope)
        for name in names:
            self.vocabulary.controls[fold(name)] = Control(name=name, low=low, high=high, integer=integer)

    def _input(self, node: tree.Input, scope: Scope) -> None:
        name, clauses = self._new("input", node.name, scope), _clauses(node.clauses, scope)
        check_readable(name, node.name, scope)
        fields = clauses["FIELDS"].fields if "FIELDS" in clauses else ()
        if (node.shape or fields) and (node.formula or "OF" in clauses):
            what = "a derived input" if node.formula else "an input of a group"
            raise scope.fault("E210", f"{what} is one number", node, "declare one for each, with FOREACH")
        if node.formula:
            if misplaced := clauses.get("AT") or clauses.get("FROM"):
                raise scope.fault("E210", "a derived input takes no slot", misplaced, "remove this")
            formula = self.expressions.value(node.formula, Site(scope))
            self.vocabulary.add(self._typed(Input(name=name, formula=formula), clauses, scope))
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
        shape = self._shape(node.shape, MAX_ELEMENTS, stride, node, scope) if node.shape else ()
        part = scope.word(clauses["FROM"].values[0])[1:-1] if "FROM" in clauses else None
        if part == "":
            raise scope.fault("E210", "FROM names no part", clauses["FROM"], 'name a key, as in FROM "image"')
        first = self._slots(node, clauses.get("AT"), part, math.prod(shape) * stride, scope)
        whole = Input(name=name, index=first, part=part, shape=shape, stride=stride if shape else 1)
        names = [self._new("field", field.name, scope, f"field of {name}") for field in fields]
        inputs = [
            self._typed(replace(whole, name=f"{name}.{own}", index=at), _clauses(field.clauses, scope), scope)
            for at, (own, field) in enumerate(zip(names, fields, strict=True), first)
        ]
        for found in inputs or [self._typed(whole, clauses, scope)]:
            self.vocabulary.add(found)
        if shape or fields:
            self.vocabulary.arrays[fold(name)] = Array(name, shape, tuple(names))

    def _typed(self, found: Input, clauses: dict[str, tree.Clause], scope: Scope) -> Input:
        """The input with the type and range that its clauses give it, or else its formula."""
        analysis, formula = self.vocabulary.analysis, found.formula
        listed = clauses["ONE_OF"].values if "ONE_OF" in clauses else []
        values = tuple(self._new("value", token, scope, f"value of {found.name}") for token in listed)
        boolean = "BOOLEAN" in clauses
        if formula is not None and not clauses.keys() - _PLACING:
            source = analysis.input_of(formula)
            values, boolean = source.values if source else (), analysis.is_truth(formula)
        if values or boolean:
            high = len(values) - 1.0 if values else 1.0
            return replace(found, low=0.0, high=high, type="one_of" if values else "boolean", values=values)
        given = clauses["IN"].bounds if "IN" in clauses else None
        bounds = self._range(given, scope) if given else None if formula is None else analysis.bounds(formula)
        if bounds is None or (not given and self._reads_unranged(formula)):
            self.vocabulary.unranged.add(found.name)
        low, high = bounds or USUAL_RANGE
        return replace(found, low=low, high=high, type="integer" if "INTEGER" in clauses else "real")

    def _reads_unranged(self, formula: Expression | None) -> bool:
        return formula is not None and not self.vocabulary.unranged.isdisjoint(inputs_of(formula))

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
                raise _twice(f"two inputs take slot {max(first, start)}", node.name, other, scope, hint)
        taken.insert(place, (first, end, node.name))
        return first

    def _join(self, name: str, clause: tree.Clause, scope: Scope) -> None:
        group = scope.new_name(clause.values[0])
        box = {
            fold(self._new("dimension", side, scope, f"dimension of {name}")): [
                self._range(x, scope) for x in ranges
            ]
            for side, ranges in clause.box
        }
        self.vocabulary.groups.setdefault(fold(group), Group(group, [])).members.append((name, box))


def _twice(message: str, at: Node, first: Node, scope: Scope, hint: str) -> Fault:
    others = () if first is at else ((first, "the first is here"),)
    return Fault("E204", message, at, hint, (*others, *scope.related))


def _clauses(listed: list[tree.Clause], scope: Scope) -> dict[str, tree.Clause]:
    """The clauses by keyword, once they are seen to agree."""
    clauses: dict[str, tree.Clause] = {}
    for clause in listed:
        for other in clauses:
            pair = {other, clause.keyword}
            if len(pair) == 1 or (pair & {"BOOLEAN", "ONE_OF", "FIELDS"} and not pair & _PLACING):
                message = f"{clause.keyword} cannot follow {other} in one declaration"
                raise scope.fault("E210", message, clause, "remove one of them")
        clauses[clause.keyword] = clause
    return clauses


def _scalar(token: Token, scope: Scope) -> Scalar:
    text = scope.word(token)
    if token.type == "STRING" or as_number(text) is None:
        return text.strip('"')
    value = scope.number(token)
    return int(value) if text.lstrip("+-").isdigit() else value
