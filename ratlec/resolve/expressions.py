"""Resolves expressions: those of comparisons, derived inputs, indices, SET and constants alike."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NoReturn, cast, get_args

from ratle_ir import DeltaError, Input, fold
from ratle_ir.expressions import (
    Aggregate,
    Call,
    Category,
    Element,
    Expression,
    Loop,
    Reduction,
    children,
    nodes,
)
from ratle_ir.operators import OPERATORS
from ratlec.expression_printer import UNNAMED, as_value
from ratlec.limits import MAX_LOOPS, MAX_NESTING, MAX_NUMBER, MAX_REPEATED
from ratlec.report import Fault, Report
from ratlec.resolve import names
from ratlec.resolve.scope import Scope, as_number
from ratlec.resolve.spans import Spans
from ratlec.resolve.vocabulary import Array, Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tree import Node, Token

AGGREGATES: tuple[str, ...] = get_args(Reduction)
_OF_TRUTHS = ("ANY", "ALL", "COUNT")


def functions() -> list[str]:
    return list(dict.fromkeys([*(name for name, entry in OPERATORS.items() if not entry.infix), *AGGREGATES]))


@dataclass(frozen=True, slots=True)
class Site:
    """Where an expression stands: inside which `loops`, by folded name, and whether a WHERE narrows them."""

    scope: Scope
    loops: Mapping[str, Loop] = field(default_factory=dict)
    filtered: bool = False


class Expressions:
    """`declaring` says that only what is declared so far is known."""

    def __init__(self, vocabulary: Vocabulary, report: Report, spans: Spans) -> None:
        self._vocabulary, self._report, self._spans = vocabulary, report, spans
        self._analysis = vocabulary.analysis
        self.declaring = False
        self._repeated = 0

    def value(self, node: Node, site: Site, depth: int = 0) -> Expression:
        """A number, or a truth, which counts as 1 or 0."""
        if depth > MAX_NESTING:
            message = f"this nests more than {MAX_NESTING} levels deep"
            hint = "derive the inner parts first, with INPUT"
            self._report.abandon("E502", message, node, hint, site.scope.related)
        expression = self._value(node, site, depth)
        if isinstance(expression, Aggregate) and not site.loops:
            try:
                self._vocabulary.checker.check(expression)
            except DeltaError as error:
                self._refuse(str(error), node, site, "loop over less")
        return self._spans.add(expression, node)

    def truth(self, node: Node, site: Site, depth: int = 0) -> Expression:
        expression = self.value(node, site, depth)
        if not self._analysis.is_truth(expression):
            raise names.not_a_truth(expression, node, self._analysis.input_of(expression), site.scope)
        return expression

    def constant(self, node: Node, scope: Scope) -> float:
        """The value of numbers and CONSTs."""
        value = self._analysis.constant(self.value(node, Site(scope)))
        if value is None:
            hint = "only numbers and CONSTs can stand here"
            raise scope.fault("E207", "expected a number that never changes", node, hint)
        if not abs(value) <= MAX_NUMBER:
            raise scope.fault("E207", "this is too large, or no number", node, f"the limit is {MAX_NUMBER:g}")
        return value + 0.0

    def whole(self, node: Node, scope: Scope) -> int:
        return _whole(self.constant(node, scope), node, scope)

    def indices(self, node: tree.Element, array: Array, site: Site, depth: int) -> tuple[Expression, ...]:
        if len(node.indices) != len(array.shape):
            raise names.wrong_indices(node, array, site.scope)
        pairs = zip(node.indices, array.shape, strict=True)
        return tuple([self._index(index, size, array, site, depth + 1) for index, size in pairs])

    def repeated(self, expression: Expression, times: int, at: Node, site: Site) -> None:
        """Count further copies of an expression towards the limit, before they are made."""
        self._repeated += times and times * sum(1 for _ in nodes(expression))
        if self._repeated > MAX_REPEATED:
            message = f"this repeats more than {MAX_REPEATED:,} parts of expressions"
            self._refuse(message, at, site, "give the repeated part a name, as a derived input")

    def _value(self, node: Node, site: Site, depth: int) -> Expression:
        if isinstance(node, Token):
            return self._word(node, site, depth)
        match node:
            case tree.Comparison():
                return Call(node.relation, self._sides(node, site, depth))
            case tree.Chain():
                return self._chain(node, site, depth + 1)
            case tree.Prefix(operator="NOT"):
                return Call("NOT", (self.truth(node.part, site, depth + 1),))
            case tree.Prefix():
                part = self.value(node.part, site, depth + 1)
                if node.operator == "PLUS":
                    return part
                return 0.0 - part if isinstance(part, float) else Call("NEG", (part,))
            case tree.Junction():
                return Call(node.operator, tuple([self.truth(part, site, depth + 1) for part in node.parts]))
            case tree.Between():
                return self._between(node, site, depth)
            case tree.Element():
                return self._element(node, site, depth)
            case tree.Call():
                return self._call(node, site, depth + 1)
            case tree.Comprehension():
                return self._comprehension(node, site, depth + 1)
            case tree.Phrase() if not node.quantifier:
                return self._phrase(node, site, depth)
        raise names.not_exact(node, site.scope)

    def _word(self, token: Token, site: Site, depth: int) -> Expression:
        scope = site.scope
        if token.type == "NUMBER":
            return scope.number(token)
        if scope.subject and scope.means_subject(token):
            return self.value(scope.subject[0], Site(scope.subject[1]), depth + 1)
        word = scope.word(token)
        key = fold(word)
        if key in site.loops:
            loop = self._variable(token, site)
            if not loop.array:
                return f"index:{loop.name}"
            return Element(self._field(loop.array, None, token, site).name, (f"index:{loop.name}",))
        if (found := self._vocabulary.inputs.get(key)) and not found.shape:
            return f"input:{found.name}"
        if parameter := self._vocabulary.parameters.get(key):
            return f"param:{parameter.name}"
        if as_number(word) is not None:
            return scope.number(token)
        if key in ("true", "false"):
            return Call("=" if key == "true" else "!=", (0.0, 0.0))
        raise names.unknown(word, token, self._vocabulary, scope, site.loops.values(), self.declaring)

    def _variable(self, token: Token, site: Site) -> Loop:
        """A loop's variable hides an input of its name, so a different spelling may well mean that input."""
        word = site.scope.word(token)
        loop = site.loops[fold(word)]
        if word != loop.name and self._vocabulary.declares(fold(word)):
            message, hint = f"the loop's `{loop.name}` hides `{word}`", "letter case doesn't count: rename it"
            raise site.scope.fault("E204", message, token, hint)
        return loop

    def _sides(self, node: tree.Comparison, site: Site, depth: int) -> tuple[Expression, Expression]:
        """If both are at fault, both are reported."""
        try:
            left = self.value(node.left, site, depth + (not isinstance(node.left, Token)))
        except Fault:
            if not site.scope.in_descriptor:
                try:
                    self.value(node.right, site, depth + 1)
                except Fault as fault:
                    self._report.add_fault(fault)
            raise
        return left, self.value(node.right, site, depth + (not isinstance(node.right, Token)))

    def _between(self, node: tree.Between, site: Site, depth: int) -> Expression:
        left, parts = self.value(node.left, site, depth + 1), []
        self.repeated(left, len(node.ranges) - 1, node, site)
        for bounds in node.ranges:
            low, high = (self.value(end, site, depth + 1) for end in bounds)
            if isinstance(low, float) and isinstance(high, float):
                site.scope.ordered(low, high, bounds)
            parts.append(Call("IN", (left, low, high)))
        return parts[0] if len(parts) == 1 else Call("OR", tuple(parts))

    def _chain(self, node: tree.Chain, site: Site, depth: int) -> Expression:
        """A run of `+` and `-`, or of `*`, is one call, which is computed from left to right."""
        if node.rest[0][0].type not in ("PLUS", "MINUS"):
            depth += len(node.rest) - 1  # Each factor takes in all that came before it.
        first = self.value(node.first, site, depth)
        operator = first.operator if isinstance(first, Call) else ""
        arguments = list(children(first) if operator else (first,))
        for token, operand in node.rest:
            following, right = token.text.upper(), self.value(operand, site, depth)
            if following == "-":
                following, right = "+", Call("NEG", (right,))
            elif following in ("/", "DIV", "MOD") and self._analysis.bounds(right) == (0, 0):
                raise site.scope.fault("E304", "this divides by zero", operand, "divide by something else")
            if operator and (following != operator or not OPERATORS[operator].chains):
                arguments = [Call(operator, tuple(arguments))]
            operator = following
            arguments.append(right)
        return Call(operator, tuple(arguments))

    def _phrase(self, node: tree.Phrase, site: Site, depth: int) -> Expression:
        subject = self.value(node.subject, site, depth + 1)
        found = self._analysis.input_of(subject)
        if not found or not found.values:
            raise names.not_exact(node, site.scope)
        numbers = {fold(value): at for at, value in enumerate(found.values)}

        def test(quality: Node, wanted: bool, depth: int) -> Expression:
            """NOT goes down to the values, so that an undefined subject is none of them, and not another."""
            if isinstance(quality, Token):
                word = site.scope.word(quality)
                if (at := numbers.get(fold(word))) is None:
                    raise names.no_value(word, quality, found, site.scope)
                self.repeated(subject, 1, node, site)
                return Call("=" if wanted else "!=", (subject, Category(found.values[at], float(at))))
            if isinstance(quality, tree.Junction) and depth < MAX_NESTING:
                operator = "AND" if (quality.operator == "AND") == wanted else "OR"
                return Call(operator, tuple([test(part, wanted, depth + 1) for part in quality.parts]))
            if isinstance(quality, tree.Prefix) and quality.operator == "NOT":
                return test(quality.part, not wanted, depth)
            raise names.not_a_quality(quality, site.scope)

        return test(node.quality, True, depth)

    def _element(self, node: tree.Element, site: Site, depth: int) -> Expression:
        scope = site.scope
        if scope.subject and scope.means_subject(node.name) and not node.indices:
            inner, outer = scope.subject
            if not inner.field:
                field = node.field and replace(node.field, text=scope.word(node.field))
                return self.value(replace(inner, field=field), Site(outer), depth + 1)
        in_loop = fold(scope.word(node.name)) in site.loops and not node.indices
        if in_loop and (loop := self._variable(node.name, site)).array:
            return Element(self._field(loop.array, node.field, node, site).name, (f"index:{loop.name}",))
        array = self._array(node.name, site)
        indices = self.indices(node, array, site, depth)
        name = self._field(array.name, node.field, node, site).name
        return Element(name, indices) if indices else f"input:{name}"

    def _array(self, token: Token, site: Site) -> Array:
        word = site.scope.word(token)
        if array := self._vocabulary.arrays.get(fold(word)):
            return array
        raise names.not_an_array(word, token, self._vocabulary, site.scope, site.loops)

    def _field(self, array: str, token: Token | None, at: Node, site: Site) -> Input:
        word = site.scope.word(token) if token else ""
        if found := self._vocabulary.inputs.get(fold(f"{array}.{word}" if word else array)):
            return found
        raise names.no_field(word, token or at, array, self._vocabulary, site.scope)

    def _index(self, node: Node, size: int, array: Array, site: Site, depth: int) -> Expression:
        index, scope = self.value(node, site, depth), site.scope
        known = f"`{array.name}` has indices from 0 to {size - 1} here"
        if any(
            isinstance(x, str) and x.startswith("param:") and self._analysis.is_tuned(x) for x in nodes(index)
        ):
            raise scope.fault(
                "E309", "an index is never tuned, and this reads a PARAM", node, "make it a CONST"
            )
        value = self._analysis.constant(index)
        if value % 1 if value is not None else not self._analysis.is_whole(index):
            hint = "declare its inputs INTEGER, or use ROUND or DIV"
            raise scope.fault("E309", f"the index `{as_value(index)[:60]}` is not a whole number", node, hint)
        if value is not None and not 0 <= value < size:
            raise scope.fault("E309", f"the index {value:g} is out of range", node, known)
        loop = site.loops.get(fold(index[6:])) if isinstance(index, str) and index[:6] == "index:" else None
        if loop and loop.size and not site.filtered and not 0 <= loop.first <= loop.last < size:
            message = f"`{loop.name}` runs from {loop.first} to {loop.last}, both included"
            self._report.add("W109", message, node, known, scope.related)
        return index

    def _call(self, node: tree.Call, site: Site, depth: int) -> Expression:
        name, count = names.function(node.function, functions(), site.scope), len(node.arguments)
        if name in AGGREGATES and count == 1:
            return self._over_array(name, node.arguments[0], site)
        entry = OPERATORS.get(name)
        if not entry or count < entry.arity or (count > entry.arity and not entry.chains):
            raise names.wrong_arguments(name, node, site.scope)
        return Call(name, tuple([self.value(argument, site, depth) for argument in node.arguments]))

    def _over_array(self, name: str, node: Node, site: Site) -> Aggregate:
        loop = self._loop(UNNAMED, node, site, 0)
        found = self._field(loop.array, None, node, site)
        if name in _OF_TRUTHS and found.type != "boolean":
            hint = f"say what to test: `{name}(x > 0 FOR x IN {found.name})`"
            raise site.scope.fault(
                "E302", f"the elements of `{found.name}` are not true or false", node, hint
            )
        return Aggregate(cast(Reduction, name), Element(found.name, (f"index:{UNNAMED}",)), (loop,))

    def _comprehension(self, node: tree.Comprehension, site: Site, depth: int) -> Aggregate:
        scope, loops = site.scope, []
        name = names.function(node.function, functions(), scope)
        if name not in AGGREGATES:
            raise scope.fault("E305", f"{name} takes no FOR", node, f"only {', '.join(AGGREGATES)} do")
        if name.startswith("ARG") and len(node.loops) > 1:
            hint = "it gives the value of one variable; `FOR c IN Array` gives a position in C order"
            raise scope.fault("E305", f"{name} takes one loop", node.loops[1][0], hint)
        site = replace(site, filtered=site.filtered or node.where is not None)
        for token, source in node.loops:
            variable = scope.new_name(token)
            names.check_readable(variable, token, scope)
            if fold(variable) in site.loops:
                raise scope.fault("E204", f"`{variable}` is already a loop's variable", token, "rename one")
            loops.append(self._loop(variable, source, site, depth))
            site = replace(site, loops={**site.loops, fold(variable): loops[-1]})
            if len(site.loops) > MAX_LOOPS:
                self._refuse(
                    f"this is inside {MAX_LOOPS} other loops", token, site, "derive the inner part first"
                )
        body = (self.truth if name in _OF_TRUTHS else self.value)(node.body, site, depth)
        where = self.truth(node.where, site, depth) if node.where else None
        return Aggregate(cast(Reduction, name), body, tuple(loops), where)

    def _loop(self, variable: str, source: Node, site: Site, depth: int) -> Loop:
        scope = site.scope
        if isinstance(source, tree.Count):
            first, last = (self._end(end, site, depth) for end in (source.first, source.last))
            return Loop(variable, first, last)
        token = source.name if isinstance(source, tree.Element) and not source.indices else source
        array = self._array(token, site) if isinstance(token, Token) and token.type == "NAME" else None
        if not array or not array.shape:
            hint = "name a whole array, or write a comprehension: `SUM(A[i] * 2 FOR i IN 0..3)`"
            raise scope.fault("E308", "expected an array here", source, hint)
        chosen = source.field if isinstance(source, tree.Element) else None
        name = self._field(array.name, chosen, source, site).name if chosen else array.name
        return Loop(variable, 0, math.prod(array.shape) - 1, name)

    def _end(self, node: Node, site: Site, depth: int) -> int:
        value = self._analysis.constant(self.value(node, site, depth))
        if value is None:
            hint = "run over the widest range, and narrow it with WHERE"
            raise site.scope.fault("E207", "a loop's ends are numbers or CONSTs", node, hint)
        return _whole(value, node, site.scope)

    def _refuse(self, message: str, at: Node, site: Site, hint: str) -> NoReturn:
        self._report.abandon("E508", message, at, hint, site.scope.related)


def _whole(value: float, at: Node, scope: Scope) -> int:
    if not abs(value) <= 2**31 or value % 1:
        hint = "a size, or an end of `first..last`, is a whole number within 2,147,483,648 of 0"
        raise scope.fault("E207", f"expected a whole number, not {value:g}", at, hint)
    return int(value)
