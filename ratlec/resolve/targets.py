"""Resolves the actions that conclusions name: named ones, numeric ones, and elements of arrays of either."""

import math
from typing import cast

from ratle_ir import Control, fold, logic
from ratle_ir.logic import element_name
from ratle_ir.operators import INEQUALITIES
from ratlec.report import Fault
from ratlec.resolve.expressions import Expressions, Site
from ratlec.resolve.names import wrong_indices
from ratlec.resolve.scope import Scope
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tree import Token

_NEAR_ACTIONS = ("ELSE", "ELSEIF", "END", "DO_NOT", "PREFER", "NEVER", "INFER", "REMEMBER", "MULTIACTION")
_MISPLACED = {
    "NOT": "write `DO_NOT`",
    "OR": "alternatives go in parentheses: `(Left OR Right)`",
    "SET": "to give a numeric action its value, write `SET Name = ...`",
    **dict.fromkeys(
        ("AND", "THEN"), "list conclusions with nothing between, or make a plan with MULTIACTION"
    ),
    **dict.fromkeys(_NEAR_ACTIONS, "an action must come before this"),
}


class Targets:
    def __init__(self, vocabulary: Vocabulary, expressions: Expressions) -> None:
        self._vocabulary, self._expressions = vocabulary, expressions

    def action(self, node: tree.Target, scope: Scope, depth: int = 0) -> logic.Target:
        target = self._target(node, scope, depth)
        if self._vocabulary.controls:
            name = target if isinstance(target, str) else f"{target.array}[...]"
            hint = f"write `SET {name} = ...`, or `NEVER {name} > ...`"
            raise scope.fault("E310", f"`{name}` is a numeric action, and needs a value", node, hint)
        return target

    def control(self, node: tree.Target, scope: Scope, depth: int = 0) -> tuple[logic.Target, Control]:
        """The target, and the control that it is or one that it may be."""
        target = self._target(node, scope, depth)
        name = target if isinstance(target, str) else element_name(target.array, [0] * len(target.shape))
        if control := self._vocabulary.controls.get(fold(name)):
            return target, control
        hint = "name it by itself, or declare it with a range: `ACTION Name IN [low, high]`"
        raise scope.fault("E310", f"`{name}` is a named action, and takes no value", node, hint)

    def setting(self, node: tree.Assignment, scope: Scope, depth: int) -> logic.Set:
        target, _ = self.control(node.target, scope, depth)
        return logic.Set(target, self._expressions.value(node.value, Site(scope), depth))

    def limit(self, node: tree.Assignment, scope: Scope, depth: int) -> logic.Limit:
        (target, control), relation = self.control(node.target, scope, depth), node.relation.text
        if not control.integer and relation not in INEQUALITIES:
            hint = "bound it with <, <=, > or >=, or declare it INTEGER"
            raise scope.fault("E310", f"`{relation}` cannot limit a real action", node.relation, hint)
        value = self._expressions.value(node.value, Site(scope), depth)
        return logic.Limit(target, cast(logic.Comparator, relation), value)

    def _target(self, node: tree.Target, scope: Scope, depth: int = 0) -> logic.Target:
        vocabulary, token = self._vocabulary, node if isinstance(node, Token) else node.name
        word = scope.word(token)
        array = vocabulary.action_arrays.get(fold(word))
        if found := vocabulary.actions.get(fold(word)) or vocabulary.controls.get(fold(word)):
            if node is token:
                return found.name
            raise scope.fault("E308", f"`{word}` is not an array", node, "name it by itself")
        if not array:
            raise self._unknown(word, token, scope)
        if isinstance(node, Token) or node.field:
            raise wrong_indices(node, array, scope)
        indices = self._expressions.indices(node, array, Site(scope), depth)
        known = [int(x) for x in map(vocabulary.analysis.constant, indices) if x is not None]
        if len(known) == len(indices):
            return element_name(array.name, known)
        for index in indices:
            self._expressions.repeated(index, math.prod(array.shape), node, Site(scope))
        return logic.Pick(array.name, array.shape, indices)

    def _unknown(self, word: str, at: Token, scope: Scope) -> Fault:
        known = self._vocabulary.action_names()
        hint = (
            f"there are {', '.join(known[:12])}" if known else "declare it with ACTION, or USE a vocabulary"
        )
        known += _NEAR_ACTIONS
        if fold(word) in self._vocabulary.terms:
            known, hint = [], f"it is a term: write `INFER {word}`"
        elif word.upper() in _MISPLACED:
            known, hint = [], _MISPLACED[word.upper()]
        return Fault("E202", f"no action is called `{word}`", at, hint, scope.related, word, known)
