"""Operationalizes fuzzy phrases: works descriptors and quantifiers out into comparisons of inputs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from ratle_ir import fold
from ratle_ir.expressions import Call, Category
from ratle_ir.logic import And, Compare, Condition, Holds, Is, Not, Or, Phrase, Test
from ratlec import printer
from ratlec.limits import MAX_NESTING, MAX_PHRASE, MAX_PHRASES
from ratlec.report import Fault, Report
from ratlec.resolve import names
from ratlec.resolve.expressions import Expressions, Site
from ratlec.resolve.scope import Scope
from ratlec.resolve.shares import share
from ratlec.resolve.vocabulary import Descriptor, Group, Property, Quantifier, Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tokens import SPLICE
from ratlec.syntax.tree import Node, Token

#: Resolves a descriptor's definition, given its scope, its band and how deep it lies.
Describe = Callable[[Node, Scope, float | None, int], Condition]
Declared = TypeVar("Declared", Group, Property, Quantifier)


def any_of(parts: list[Condition]) -> Condition:
    return parts[0] if len(parts) == 1 else Or(tuple(parts))


class Phrases:
    def __init__(self, vocabulary: Vocabulary, expressions: Expressions, report: Report) -> None:
        self._expressions = expressions
        self._vocabulary, self._report = vocabulary, report
        self._choices = {
            (key, fold(value)): (found.name, value)
            for key, found in vocabulary.inputs.items()
            for value in found.values
            if not found.shape
        }
        self._plain: dict[str, list[tuple[Descriptor, dict[str, str]]]] = {}
        self._patterns: list[tuple[Descriptor, list[str]]] = []
        for found in vocabulary.descriptors:
            if "?" in found.pattern:
                self._patterns.append((found, [fold(piece) for piece in SPLICE.split(found.pattern)]))
            else:
                self._plain.setdefault(fold(found.pattern), []).append((found, {}))
        #: Each quantified phrase that was worked out, with its size.
        self._known: dict[tuple[str, float | None], tuple[Phrase, int]] = {}
        #: The descriptors being worked out, by subject and quality, and the phrase that they serve.
        self._open: list[tuple[str, str]] = []
        self._outermost = Node(0, 0)
        self._spent = self._spent_before = 0

    def spend(self, size: int) -> None:
        """Count towards the limits, before the work is done."""
        self._spent += size
        if self._spent - self._spent_before > MAX_PHRASE:
            message = f"worked out, this phrase has more than {MAX_PHRASE:,} parts"
        elif self._spent > MAX_PHRASES:
            message = f"worked out, the phrases up to here have more than {MAX_PHRASES:,} parts"
        else:
            return
        self._report.abandon("E506", message, self._outermost, "give a repeated part a name with INFER")

    def is_test(self, node: tree.Phrase, scope: Scope) -> bool:
        """Whether it names values of a ONE_OF element, or of an input that may be undefined."""
        subject, analysis = node.subject, self._vocabulary.analysis
        if node.quantifier:
            return False
        if isinstance(subject, Token) and not (scope.subject and scope.means_subject(subject)):
            found = self._vocabulary.inputs.get(fold(scope.word(subject)))
            if not found or not (found.shape or found.name in analysis.partial):
                return False
        elif self._is_record(subject, scope):
            return False
        else:
            found = analysis.input_of(self._expressions.value(subject, Site(scope)))
        quality = node.quality
        while isinstance(quality, tree.Prefix | tree.Junction):
            quality = quality.part if isinstance(quality, tree.Prefix) else quality.parts[0]
        described = isinstance(quality, Token) and any(self._matches(scope.word(quality)))
        return bool(found and found.values) and not described

    def _is_record(self, subject: Token | tree.Element, scope: Scope) -> bool:
        """Whether it is an element with all its fields, such as `Cars[1]`."""
        if isinstance(subject, Token):
            return scope.subject is not None and self._is_record(*scope.subject)
        array = self._vocabulary.arrays.get(fold(scope.word(subject.name)))
        return bool(array and array.fields and not subject.field)

    def _subject(self, node: tree.Phrase, scope: Scope) -> tuple[str, tuple[tree.Element, Scope] | None]:
        """The words before IS, and the element that they are if they are no name."""
        if isinstance(node.subject, Token):
            return scope.word(node.subject), scope.subject if scope.means_subject(node.subject) else None
        return scope.one_line(self._report.text(node.subject)), (node.subject, scope)

    def is_choice(self, node: tree.Phrase, scope: Scope) -> bool:
        """Whether the phrase only names a value of a ONE_OF input, and so has nothing to work out."""
        quality = node.quality.part if isinstance(node.quality, tree.Prefix) else node.quality
        if node.quantifier or not isinstance(quality, Token):
            return False
        return (fold(self._subject(node, scope)[0]), fold(scope.word(quality))) in self._choices

    def resolve(
        self, node: tree.Phrase, scope: Scope, within: float | None, depth: int, describe: Describe
    ) -> Condition:
        if not self._open:
            self._outermost, self._spent_before = node, self._spent
        if node.quantifier:
            return self._quantified(node, node.quantifier, scope, within, depth)

        def leaf(token: Token, depth: int) -> Condition:
            return self._described(node, token, scope, within, depth, describe)

        return _logic(node.quality, leaf, scope, depth)

    def _described(
        self,
        node: tree.Phrase,
        token: Token,
        scope: Scope,
        within: float | None,
        depth: int,
        describe: Describe,
    ) -> Condition:
        (subject, element), word = self._subject(node, scope), scope.word(token)
        if choice := self._choices.get((fold(subject), fold(word))):
            name, value = choice
            if name not in self._vocabulary.analysis.partial:
                return Is(name, value)
            at = self._vocabulary.analysis.inputs[name].values.index(value)
            return Test(Call("=", (f"input:{name}", Category(value, float(at)))))
        matches = list(self._matches(word))
        if not matches:
            raise self._no_descriptor(node, token, scope)
        if (fold(subject), fold(word)) in self._open:
            message = f"`{subject} IS {word}` is defined by itself"
            raise scope.fault("E402", message, node, "a descriptor cannot use itself")
        related = ((node, f"in `{subject} {node.verb} {word}`"), *scope.related)
        meanings, faults = [], []
        self._open.append((fold(subject), fold(word)))
        try:
            for descriptor, bound in matches:
                bindings = descriptor.scope.bindings | {"object": subject} | bound
                inner = Scope(bindings, related, descriptor.scope.parameters, True, element)
                try:
                    meanings.append(describe(descriptor.meaning, inner, within, depth + 2))
                except Fault as fault:
                    faults.append(fault)
        finally:
            self._open.pop()
        self._raise_unless_unsuited(faults, bool(meanings))
        return Phrase(f"{subject} {node.verb} {word}{printer.band(within)}", any_of(meanings))

    @staticmethod
    def _raise_unless_unsuited(faults: list[Fault], another_fits: bool) -> None:
        """A descriptor whose splices name no input is not about this subject, if another one is."""
        for fault in faults:
            spliced = isinstance(fault.at, Token) and "?" in fault.at.text
            if not (another_fits and spliced and fault.code == "E201"):
                raise fault

    def _matches(self, word: str) -> Iterator[tuple[Descriptor, dict[str, str]]]:
        yield from self._plain.get(fold(word), ())
        for descriptor, pieces in self._patterns:
            for bound in self._bindings(pieces, fold(word), {}):
                yield descriptor, {name: _as_written(value, word) for name, value in bound.items()}

    def _bindings(self, pieces: list[str], word: str, bound: dict[str, str]) -> Iterator[dict[str, str]]:
        """Each way to read the word as the pieces, which are text and names of splices by turns."""
        if not word.startswith(pieces[0]):
            return
        rest = word[len(pieces[0]) :]
        if len(pieces) == 1:
            yield from [] if rest else [bound]
            return
        for end in range(1, len(rest) + 1):
            self.spend(5 * (len(pieces) > 3))
            if bound.get(pieces[1], rest[:end]) == rest[:end]:
                yield from self._bindings(pieces[2:], rest[end:], bound | {pieces[1]: rest[:end]})

    def _no_descriptor(self, node: tree.Phrase, token: Token, scope: Scope) -> Fault:
        subject, word = self._subject(node, scope)[0], scope.word(token)
        found = self._vocabulary.inputs.get(fold(subject))
        if found and found.values:
            return names.no_value(word, token, found, scope)
        if fold(word) in self._vocabulary.properties:
            hint = f"put a quantifier first, as in `Some {subject} {node.verb} {word}`"
            return scope.fault("E301", f"`{word}` is a property, not a descriptor", token, hint)
        choosers = [
            other for other in self._vocabulary.inputs.values() if fold(word) in map(fold, other.values)
        ]
        if choosers and not found and isinstance(node.subject, Token):
            message, hint = f"no input is called `{subject}`", f"`{word}` is a value of `{choosers[0].name}`"
            return Fault(
                "E201", message, node.subject, hint, scope.related, subject, [c.name for c in choosers]
            )
        known = [descriptor.pattern for descriptor in self._vocabulary.descriptors]
        hint = f"declare it: `DESCRIPTOR {word} ::= ...`"
        return Fault("E203", f"no descriptor matches `{word}`", token, hint, scope.related, word, known)

    def _group(self, token: Token, scope: Scope) -> Group:
        """A group goes by its regular English plural or singular too."""
        groups, word = self._vocabulary.groups, fold(scope.word(token))
        forms = [word + "s", word + "es", word.removesuffix("y") + "ies"]
        forms += [word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y"]
        found = next((groups[form] for form in [word, *forms] if form in groups), None)
        return found or _look_up("group of inputs", groups, token, scope)

    def _quantified(
        self, node: tree.Phrase, first: Token, scope: Scope, within: float | None, depth: int
    ) -> Condition:
        quantifier = _look_up("quantifier", self._vocabulary.quantifiers, first, scope)
        assert isinstance(node.subject, Token)
        group = self._group(node.subject, scope)
        properties: dict[str, Property] = {}

        def leaf(token: Token, _: int) -> Condition:
            found = _look_up("property", self._vocabulary.properties, token, scope)
            if not any(fold(found.dimension) in box for _, box in group.members):
                message = f"no input of `{group.name}` has the dimension `{found.dimension}`"
                raise scope.fault("E307", message, token, f"add `WITH {found.dimension} [low, high]` to them")
            properties[found.name] = found
            return Holds(found.name)

        quality = _logic(node.quality, leaf, scope, depth)
        text = f"{quantifier.name} {group.name} {node.verb} {printer.quality(quality)}{printer.band(within)}"
        if (text, within) in self._known:
            self.spend(self._known[text, within][1])
            return replace(self._known[text, within][0])
        boxes = group.members
        shares = [(name, share(box, quality, properties.values(), self.spend)) for name, box in boxes]
        shares = [pair for pair in shares if pair[1]]
        if not shares:
            hint = f"no box of `{group.name}` overlaps {printer.quality(quality)}"
            raise scope.fault("E307", "this phrase matches no input", node, hint)
        test = replace(quantifier, within=within or quantifier.within)
        self._known[text, within] = Phrase(text, _count(test, shares)), len(shares)
        return self._known[text, within][0]


def _count(quantifier: Quantifier, shares: list[tuple[str, float]]) -> Condition:
    value, upper = (*quantifier.bounds, None)[:2]
    totals = [tuple(shares)] if quantifier.summed else [(pair,) for pair in shares]
    return any_of(
        [Compare(t, quantifier.relation, value or 0.0, upper, None, quantifier.within) for t in totals]
    )


def _look_up(what: str, table: dict[str, Declared], token: Token, scope: Scope) -> Declared:
    word = scope.word(token)
    if fold(word) in table:
        return table[fold(word)]
    known = [found.name for found in table.values()]
    hint = f"there are {', '.join(known[:12])}" if known else "none is declared, and none is built in"
    raise Fault("E203", f"no {what} is called `{word}`", token, hint, scope.related, word, known)


def _logic(node: Node, leaf: Callable[[Token, int], Condition], scope: Scope, depth: int) -> Condition:
    """What follows IS: names joined by NOT, AND and OR."""
    if depth > MAX_NESTING:
        raise scope.fault("E502", f"this nests more than {MAX_NESTING} levels deep", node, "flatten it")
    if isinstance(node, Token):
        return leaf(node, depth)
    if isinstance(node, tree.Junction):
        parts = tuple([_logic(part, leaf, scope, depth + 1) for part in node.parts])
        return And(parts) if node.operator == "AND" else Or(parts)
    if isinstance(node, tree.Prefix) and node.operator == "NOT":
        return Not(_logic(node.part, leaf, scope, depth + 1))
    raise names.not_a_quality(node, scope)


def _as_written(piece: str, word: str) -> str:
    at = word.lower().find(piece)
    written = word[at : at + len(piece)]
    return written if fold(written) == piece else piece
