"""Resolves conditions: names, logic and comparisons here, and phrases in phrases.py."""

import re
from dataclasses import dataclass, replace
from typing import cast

from ratle_ir import fold
from ratle_ir.logic import And, Condition, Constant, Flag, Holds, Not, Or, Phrase, Relation
from ratlec import printer
from ratlec.limits import MAX_NESTING
from ratlec.report import Fault, Report
from ratlec.resolve.linear import MIRRORED, Comparer, combine, linear, unknown_name
from ratlec.resolve.lints import Lints
from ratlec.resolve.phrases import Phrases, any_of
from ratlec.resolve.scope import Scope, as_number
from ratlec.resolve.spans import Spans
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tree import Node, Token


@dataclass(frozen=True, slots=True)
class _Context:
    """`within` is the band of comparisons that set none. Inside a descriptor, faults go to its phrase."""

    scope: Scope
    within: float | None = None
    in_descriptor: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Unexpanded(Phrase):
    """A phrase that is still words, with all that is needed to work it out. Its `meaning` says nothing."""

    node: tree.Phrase
    context: _Context
    depth: int


class Conditions:
    def __init__(self, vocabulary: Vocabulary, report: Report, spans: Spans) -> None:
        self._vocabulary, self._report, self._spans = vocabulary, report, spans
        #: How many phrases have been left for `expand`.
        self.unexpanded = 0
        self._phrases = Phrases(vocabulary, report, self._describe)
        self._lints = Lints(vocabulary, report)
        #: Where each term, by folded name, is first read.
        self.reads: dict[str, Node] = {}

    def resolve(self, node: Node, scope: Scope, depth: int = 0) -> Condition:
        """What the condition means. A part that is at fault is reported, and stands as TRUE."""
        return self._condition(node, _Context(scope), depth)

    def expand(self, phrase: Unexpanded) -> Condition:
        node, scope = phrase.node, phrase.context.scope
        try:
            condition = self._phrases.resolve(node, scope, phrase.context.within, phrase.depth)
        except Fault as fault:
            self._report.add_fault(fault)
            return Constant(True)
        self._lints.check(condition, node, scope)
        return condition

    def _describe(self, node: Node, scope: Scope, within: float | None, depth: int) -> Condition:
        return self._condition(node, _Context(scope, within, in_descriptor=True), depth)

    def _condition(self, node: Node, context: _Context, depth: int) -> Condition:
        return self._spans.add(self._logic(node, context, depth), node)

    def _logic(self, node: Node, context: _Context, depth: int) -> Condition:
        if depth > MAX_NESTING:
            message, hint = (
                f"this nests more than {MAX_NESTING} levels deep",
                "name the inner parts with INFER",
            )
            self._report.abandon("E502", message, node, hint, context.scope.related)
        if isinstance(node, tree.Junction):
            parts = tuple([self._condition(part, context, depth + 1) for part in node.parts])
            return And(parts) if node.operator == "AND" else Or(parts)
        if isinstance(node, tree.Prefix) and node.operator == "NOT":
            return Not(self._condition(node.part, context, depth + 1))
        if context.in_descriptor:
            self._phrases.spend(max(5, (node.end - node.start) // 4))
            return self._test(node, context, depth)
        try:
            return self._test(node, context, depth)
        except Fault as fault:
            self._report.add_fault(fault)
            return Constant(True)

    def _test(self, node: Node, context: _Context, depth: int) -> Condition:
        scope = context.scope
        if isinstance(node, Token):
            return self._name(node, scope)
        if isinstance(node, tree.Within):
            return self._within(node, context, depth)
        if isinstance(node, tree.Comparison | tree.Between):
            condition = self._comparison(node, context, depth)
        elif isinstance(node, tree.Phrase):
            if not context.in_descriptor and not self._phrases.is_choice(node, scope):
                self.unexpanded += 1
                words = " ".join(scope.fill(re.sub("#.*", "", self._report.text(node))).split())
                words += printer.band(context.within)
                return Unexpanded(words, Constant(True), node=node, context=context, depth=depth)
            condition = self._phrases.resolve(node, scope, context.within, depth)
        else:
            linear(node, self._vocabulary, scope, depth)
            raise scope.fault(
                "E302", "expected a condition here, not a number", node, "compare it: `... > 0`"
            )
        if not context.in_descriptor:
            self._lints.check(condition, node, scope)
        return condition

    def _within(self, node: tree.Within, context: _Context, depth: int) -> Condition:
        if isinstance(node.part, Token):
            raise context.scope.fault("E306", "only a comparison has a band", node, "remove the WITHIN")
        inner = replace(context, within=context.scope.width(node.width))
        return self._condition(node.part, inner, depth + isinstance(node.part, tree.Within))

    def _name(self, token: Token, scope: Scope) -> Condition:
        if token.type in ("TRUE", "FALSE"):
            return Constant(token.type == "TRUE")
        word = scope.word(token)
        key = fold(word)
        found = self._vocabulary.inputs.get(key)
        if found and found.type == "boolean":
            return Flag(found.name)
        if key in self._vocabulary.terms:
            self.reads.setdefault(key, token)
            return Holds(self._vocabulary.terms[key])
        if key in ("true", "false"):
            return Constant(key == "true")
        if found or as_number(word) is not None:
            example = f"{word} IS {found.values[0]}" if found and found.values else f"{word} > 0"
            raise scope.fault("E302", f"`{word}` is not true or false", token, f"test it, as in `{example}`")
        raise unknown_name(word, token, self._vocabulary, scope)

    def _comparison(self, node: tree.Comparison | tree.Between, context: _Context, depth: int) -> Condition:
        scope = context.scope
        comparer = Comparer(node, scope, context.within)
        try:
            left = linear(node.left, self._vocabulary, scope, depth)
        except Fault:
            if isinstance(node, tree.Comparison) and not context.in_descriptor:
                self._check_alone(node.right, scope, depth)
            raise
        if isinstance(node, tree.Between):
            return any_of([comparer.between(left, *scope.range(bounds)) for bounds in node.ranges])
        right, relation = linear(node.right, self._vocabulary, scope, depth), cast(Relation, node.relation)
        if left.fixed:
            left, relation, right = right, MIRRORED[relation], left
        return comparer.against_zero(combine(left, "MINUS", right, node, scope), relation)

    def _check_alone(self, side: Node, scope: Scope, depth: int) -> None:
        try:
            linear(side, self._vocabulary, scope, depth)
        except Fault as fault:
            self._report.add_fault(fault)
