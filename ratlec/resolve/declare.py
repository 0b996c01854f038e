"""Reads the declarations into a vocabulary."""

from dataclasses import replace
from typing import cast

from ratle_ir import Parameter, fold
from ratle_ir.logic import Relation
from ratlec.report import Fault, Report
from ratlec.resolve.clauses import ClauseReader, scalar
from ratlec.resolve.declare_actions import ActionDeclarer
from ratlec.resolve.declare_inputs import InputDeclarer
from ratlec.resolve.expressions import Expressions
from ratlec.resolve.names import check_readable
from ratlec.resolve.scope import Scope
from ratlec.resolve.spans import Spans
from ratlec.resolve.vocabulary import Descriptor, Property, Quantifier, Vocabulary
from ratlec.syntax import tree


class Declarer:
    def __init__(self, report: Report, spans: Spans) -> None:
        self.vocabulary, self._report, self._spans = Vocabulary(), report, spans
        self.expressions = Expressions(self.vocabulary, report, spans)
        self.expressions.declaring = True
        self._reader = ClauseReader(self.expressions, report)
        self._inputs = InputDeclarer(self.vocabulary, self._reader)
        self._actions = ActionDeclarer(self.vocabulary, self._reader, report)

    def declare(self, node: tree.Declaration, scope: Scope) -> None:
        try:
            self._declare(node, scope)
        except Fault as fault:
            self._report.add_fault(fault)
            names = [x.name for x in node.actions] if isinstance(node, tree.Actions) else [node.name]
            self._report.unreadable |= {fold(scope.fill(name.text)) for name in names}

    def _declare(self, node: tree.Declaration, scope: Scope) -> None:
        vocabulary = self.vocabulary
        if isinstance(node, tree.Input):
            self._inputs.declare(node, scope)
        elif isinstance(node, tree.Actions):
            self._actions.declare(node, scope)
        elif isinstance(node, tree.Parameter):
            self._parameter(node, scope)
        elif isinstance(node, tree.Attribute):
            name = scope.word(node.name).strip('"')
            vocabulary.attributes += [(name, scalar(value, scope)) for value in node.values]
        elif isinstance(node, tree.Descriptor):
            vocabulary.descriptors.append(Descriptor(scope.fill(node.name.text), node.meaning, scope))
        elif isinstance(node, tree.Property):
            name, ranges = (
                self._reader.new("property", node.name, scope),
                [self._reader.range(x, scope) for x in node.ranges],
            )
            vocabulary.properties[fold(name)] = Property(name, scope.new_name(node.dimension), ranges)
        elif isinstance(node, tree.Quantifier):
            self._quantifier(node, scope)
        elif (environment := scope.word(node.name)[1:-1]) != vocabulary.environment:
            self._reader.claim(
                "environment", "", "the environment is declared twice", node.name, scope, "keep one"
            )
            vocabulary.environment = environment

    def _parameter(self, node: tree.Parameter, scope: Scope) -> None:
        name = self._reader.new("name", node.name, scope, "input")
        check_readable(name, node.name, scope)
        value = self._spans.add(self.expressions.constant(node.value, scope), node.value)
        found = Parameter(name=name, value=value, tunable=node.keyword == "PARAM")
        if node.bounds:
            if not found.tunable:
                raise scope.fault(
                    "E210", "a CONST has no range", node, "make it a PARAM, or remove the range"
                )
            low, high = self._reader.range(node.bounds, scope)
            if not low <= value <= high:
                hint = f"it must lie in [{low:g}, {high:g}]"
                raise scope.fault("E210", f"`{name}` starts outside its range", node.value, hint)
            found = replace(found, low=low, high=high)
        self.vocabulary.add(found)

    def _quantifier(self, node: tree.Quantifier, scope: Scope) -> None:
        name, first = self._reader.new("quantifier", node.name, scope), node.bounds[0]
        check_readable(name, node.name, scope)
        bounds = (
            self._reader.range((first, node.bounds[1]), scope)
            if node.relation == "in"
            else (scope.number(first),)
        )
        within = scope.width(node.width) if node.width else None
        relation = cast(Relation, node.relation)
        self.vocabulary.quantifiers[fold(name)] = Quantifier(name, node.summed, relation, bounds, within)
