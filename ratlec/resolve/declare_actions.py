"""Reads ACTION."""

from itertools import product

from ratle_ir import Action, Control, fold
from ratle_ir.delta import Scalar
from ratle_ir.logic import element_name
from ratlec.limits import MAX_ACTIONS
from ratlec.report import Report
from ratlec.resolve.clauses import ClauseReader, by_keyword, scalar
from ratlec.resolve.scope import Scope
from ratlec.resolve.vocabulary import Array, Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tree import Node


class ActionDeclarer:
    def __init__(self, vocabulary: Vocabulary, reader: ClauseReader, report: Report) -> None:
        self._vocabulary, self._reader, self._report = vocabulary, reader, report
        self._options = 0

    def declare(self, node: tree.Actions, scope: Scope) -> None:
        operator = tuple((scope.word(key).strip('"'), scalar(value, scope)) for key, value in node.operator)
        if operator and (len(node.actions) > 1 or node.actions[0].shape or node.actions[0].clauses):
            hint = "declare each in an ACTION of its own"
            raise scope.fault("E210", "WITH describes one action", node, hint)
        for action in node.actions:
            name = self._reader.new("action", action.name, scope)
            if self._vocabulary.actions if action.clauses else self._vocabulary.controls:
                hint = "give every action a range, or none"
                raise scope.fault("E210", "named and numeric actions cannot be mixed", action, hint)
            shape = self._reader.shape(action.shape, MAX_ACTIONS, 1, action, scope)
            names = [element_name(name, at) for at in product(*map(range, shape))] if shape else [name]
            if action.clauses:
                self._controls(action, names, scope)
            else:
                self._named_actions(action, names, operator, scope)
            if shape:
                self._vocabulary.action_arrays[fold(name)] = Array(name, shape)

    def _count_options(self, count: float, at: Node, scope: Scope) -> None:
        self._options += int(count)
        if self._options > MAX_ACTIONS:
            message = f"with this, there are more than {MAX_ACTIONS:,} actions, or values of INTEGER actions"
            self._report.abandon("E508", message, at, "declare fewer, or use a real range", scope.related)

    def _named_actions(
        self, node: tree.Action, names: list[str], operator: tuple[tuple[str, Scalar], ...], scope: Scope
    ) -> None:
        actions, point = self._vocabulary.actions, tuple(map(scope.number, node.point))
        if point and node.shape:
            raise scope.fault("E210", "a point is one action, not an array", node, "name each point")
        first = next(iter(actions.values()), None)
        if first and len(first.point or ()) != len(point):
            hint = f"`{first.name}` has size {len(first.point or ())}, and this has size {len(point)}"
            raise scope.fault("E210", "actions must all be points of one size, or none", node.name, hint)
        self._count_options(len(names), node, scope)
        actions |= {fold(name): Action(name=name, point=point or None, operator=operator) for name in names}

    def _controls(self, node: tree.Action, names: list[str], scope: Scope) -> None:
        clauses = by_keyword(node.clauses, scope)
        if not (bounds := clauses["IN"].bounds if "IN" in clauses else None):
            hint = "write `IN [low, high]` or `INTEGER IN [low, high]`"
            raise scope.fault("E210", "a numeric action needs a range", node, hint)
        (low, high), integer = self._reader.range(bounds, scope), "INTEGER" in clauses
        if integer and (low % 1 or high % 1):
            raise scope.fault(
                "E207", "an INTEGER action runs between whole numbers", clauses["IN"], "round these"
            )
        self._count_options(len(names) * (high - low + 1 if integer else 1), node, scope)
        for name in names:
            self._vocabulary.controls[fold(name)] = Control(name=name, low=low, high=high, integer=integer)
