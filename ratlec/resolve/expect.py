"""Resolves EXPECT. `ratlec.expectations` checks it."""

from collections.abc import Iterator
from typing import NamedTuple, cast

from ratle_ir import Expectation, fold
from ratle_ir.expressions import Element
from ratle_ir.logic import Comparator
from ratlec.report import Report
from ratlec.resolve import names
from ratlec.resolve.expressions import Expressions, Site
from ratlec.resolve.scope import Scope
from ratlec.resolve.targets import Targets
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tree import Node, Token


class Expected(NamedTuple):
    expectation: Expectation
    node: Node
    scope: Scope


class Expectations:
    def __init__(self, vocabulary: Vocabulary, expressions: Expressions, report: Report) -> None:
        self._analysis, self._expressions, self._report = vocabulary.analysis, expressions, report
        self._targets = Targets(vocabulary, expressions)

    def resolve(self, node: tree.Expect, scope: Scope) -> list[Expected]:
        """One for each outcome."""
        given: dict[tuple[str, int], float] = {}
        for part in _conjuncts(node.given):
            slot, value = self._given(part, scope)
            if given.setdefault(slot, value) != value:
                raise scope.fault("E311", "this input is given two values", part, "keep one")
        listed = tuple((*slot, value) for slot, value in given.items())
        head = ", ".join(self._words(part, scope) for part in node.given)
        found = []
        for outcome in node.outcomes:
            for choice in _conjuncts([outcome.choice]):
                action, relation, bound = self._outcome(choice, scope)
                words = ["EXPECT", head, "THEN", "NEVER" * outcome.never, self._words(choice, scope)]
                expectation = Expectation(
                    given=listed,
                    action=action,
                    never=outcome.never,
                    relation=relation,
                    value=bound,
                    text=" ".join(filter(None, words)),
                    place=self._report.place(node),
                )
                found.append(Expected(expectation, choice, scope))
        return found

    def _words(self, node: Node, scope: Scope) -> str:
        return scope.one_line(self._report.text(node))

    def _given(self, node: Node, scope: Scope) -> tuple[tuple[str, int], float]:
        """`X = 3`, `Color IS Red`, `Color = Red`, `Open` or `NOT Open`."""
        value: Node | float
        match node:
            case tree.Comparison(relation="="):
                subject, value = node.left, node.right
            case tree.Phrase(quantifier=None, quality=Token()):
                subject, value = node.subject, node.quality
            case tree.Prefix(operator="NOT"):
                subject, value = node.part, 0.0
            case _:
                subject, value = node, 1.0
        place = (self._expressions.value if isinstance(value, Node) else self._expressions.truth)(
            subject, Site(scope)
        )
        found = self._analysis.input_of(place)
        indices = list(map(self._analysis.constant, place.indices)) if isinstance(place, Element) else []
        if not found or found.formula is not None or None in indices:
            hint = (
                "give the inputs that it is derived from" if found and not indices else "as in `Queue[0] = 3`"
            )
            raise scope.fault("E311", "EXPECT gives values to observed inputs", node, hint)
        position = 0
        for index, size in zip(indices, found.shape, strict=True):
            position = position * size + int(index or 0)
        if isinstance(value, Token) and value.type != "NUMBER" and found.values:
            word, values = scope.word(value), list(map(fold, found.values))
            if word.isidentifier() and fold(word) not in values:
                raise names.no_value(word, value, found, scope)
            value = float(values.index(fold(word))) if fold(word) in values else value
        return (found.name, position), self._expressions.constant(value, scope) if isinstance(
            value, Node
        ) else value

    def _outcome(self, node: Node, scope: Scope) -> tuple[str, Comparator, float | None]:
        named = node.left if isinstance(node, tree.Comparison) else node
        if isinstance(named, Token | tree.Element):
            if isinstance(node, tree.Comparison):
                if isinstance(target := self._targets.control(named, scope)[0], str):
                    return (
                        target,
                        cast(Comparator, node.relation),
                        self._expressions.constant(node.right, scope),
                    )
            elif isinstance(target := self._targets.action(named, scope), str):
                return target, "=", None
        hint = "as in `Left`, `Send[2]`, `Order = 14` or `NEVER Fill`"
        raise scope.fault("E311", "expected one action here", node, hint)


def _conjuncts(nodes: list[Node]) -> Iterator[Node]:
    """AND does what a comma does."""
    for node in nodes:
        yield from node.parts if isinstance(node, tree.Junction) and node.operator == "AND" else [node]
