"""Resolves conditions: names, logic and comparisons here, and phrases in phrases.py."""

from dataclasses import dataclass, replace

from ratle_ir import fold
from ratle_ir.expressions import Call, Expression
from ratle_ir.logic import And, Condition, Constant, Flag, Holds, Not, Or, Phrase, Test
from ratlec import printer
from ratlec.analysis import default_band
from ratlec.limits import MAX_NESTING
from ratlec.linear import is_comparison, linear_form
from ratlec.report import Fault, Report
from ratlec.resolve.expressions import Expressions, Site
from ratlec.resolve.lints import Lints
from ratlec.resolve.phrases import Phrases
from ratlec.resolve.scope import Scope
from ratlec.resolve.spans import Spans
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tree import Node, Token


@dataclass(frozen=True, slots=True)
class _Context:
    """`within` is the band of comparisons that set none."""

    site: Site
    within: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Unexpanded(Phrase):
    """A phrase that is still words, with all that is needed to work it out. Its `meaning` says nothing."""

    node: tree.Phrase
    context: _Context
    depth: int


class Conditions:
    def __init__(
        self, vocabulary: Vocabulary, expressions: Expressions, report: Report, spans: Spans
    ) -> None:
        self._vocabulary, self._report, self._spans = vocabulary, report, spans
        self._expressions = expressions
        #: How many phrases have been left for `expand`.
        self.unexpanded = 0
        self._phrases = Phrases(vocabulary, expressions, report)
        self._lints = Lints(vocabulary, report)
        #: Where each term, by folded name, is first read.
        self.reads: dict[str, Node] = {}

    def resolve(self, node: Node, scope: Scope, depth: int = 0) -> Condition:
        """What the condition means. A part that is at fault is reported, and stands as TRUE."""
        return self._condition(node, _Context(Site(scope)), depth)

    def expand(self, phrase: Unexpanded) -> Condition:
        node, scope = phrase.node, phrase.context.site.scope
        try:
            condition = self._phrases.resolve(
                node, scope, phrase.context.within, phrase.depth, self._describe
            )
        except Fault as fault:
            self._report.add_fault(fault)
            return Constant(True)
        self._lints.check(condition, node, scope)
        return condition

    def _describe(self, node: Node, scope: Scope, within: float | None, depth: int) -> Condition:
        return self._condition(node, _Context(Site(scope), within), depth)

    def _condition(self, node: Node, context: _Context, depth: int) -> Condition:
        return self._spans.add(self._logic(node, context, depth), node)

    def _logic(self, node: Node, context: _Context, depth: int) -> Condition:
        if depth > MAX_NESTING:
            message, hint = (
                f"this nests more than {MAX_NESTING} levels deep",
                "name the inner parts with INFER",
            )
            self._report.abandon("E502", message, node, hint, context.site.scope.related)
        if isinstance(node, tree.Junction):
            parts = tuple([self._condition(part, context, depth + 1) for part in node.parts])
            return And(parts) if node.operator == "AND" else Or(parts)
        if isinstance(node, tree.Prefix) and node.operator == "NOT":
            return Not(self._condition(node.part, context, depth + 1))
        if context.site.scope.in_descriptor:  # Its faults go to its phrase.
            self._phrases.spend(max(5, (node.end - node.start) // 4))
            return self._test(node, context, depth)
        try:
            return self._test(node, context, depth)
        except Fault as fault:
            self._report.add_fault(fault)
            return Constant(True)

    def _test(self, node: Node, context: _Context, depth: int) -> Condition:
        scope = context.site.scope
        if isinstance(node, Token) and (named := self._name(node, scope)):
            return named
        if isinstance(node, tree.Within):
            return self._within(node, context, depth)
        if isinstance(node, tree.Phrase) and not self._phrases.is_test(node, scope):
            if not scope.in_descriptor and not self._phrases.is_choice(node, scope):
                self.unexpanded += 1
                words = scope.one_line(self._report.text(node)) + printer.band(context.within)
                return Unexpanded(words, Constant(True), node=node, context=context, depth=depth)
            return self._phrases.resolve(node, scope, context.within, depth, self._describe)
        within = None if isinstance(node, tree.Phrase) else context.within
        condition = self._lifted(self._expressions.truth(node, context.site, depth), within, scope)
        if not scope.in_descriptor:
            self._lints.check(condition, node, scope)
        return condition

    def _lifted(self, expression: Expression, within: float | None, scope: Scope) -> Condition:
        """Several ranges of an IN, or values of an IS, are a test each. A descriptor's tests are fuzzy."""
        if not isinstance(expression, Call):
            return Test(expression)
        if expression.operator in ("AND", "OR"):
            parts = tuple([self._lifted(part, within, scope) for part in expression.arguments])
            return And(parts) if expression.operator == "AND" else Or(parts)
        test, analysis = (
            Test(expression, within if is_comparison(expression) else None),
            self._vocabulary.analysis,
        )
        if not scope.in_descriptor or not is_comparison(expression):
            return test
        if linear := linear_form(test):
            return linear
        if within or analysis.compares_whole_numbers(expression):
            return test
        return Test(expression, default_band(analysis.span(expression)))

    def _within(self, node: tree.Within, context: _Context, depth: int) -> Condition:
        scope = context.site.scope
        if isinstance(node.part, Token | tree.Element | tree.Call | tree.Comprehension):
            raise scope.fault("E306", "only a comparison has a band", node, "remove the WITHIN")
        inner = replace(context, within=scope.width(node.width))
        return self._condition(node.part, inner, depth + isinstance(node.part, tree.Within))

    def _name(self, token: Token, scope: Scope) -> Condition | None:
        key = fold(scope.word(token))
        if (found := self._vocabulary.inputs.get(key)) and found.type == "boolean" and not found.shape:
            return Flag(found.name)
        if key in self._vocabulary.terms:
            self.reads.setdefault(key, token)
            return Holds(self._vocabulary.terms[key])
        return Constant(key == "true") if key in ("true", "false") else None
