"""Prints a delta as advice that compiles, from any folder, to the same behaviour."""

from collections.abc import Iterable
from contextlib import suppress

from ratle_ir import Delta, RatleError, Rule, fold
from ratle_ir.logic import Phrase
from ratlec.build import undefined_terms
from ratlec.declarations import declarations_of
from ratlec.digest import canonical
from ratlec.printer import Printer
from ratlec.report import Abandon, Report
from ratlec.resolve.conditions import Conditions
from ratlec.resolve.expressions import Expressions
from ratlec.resolve.operationalize import work_out
from ratlec.resolve.scope import Scope
from ratlec.resolve.spans import Spans
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.parser import parse

_TRAINED = "These are the rules as they were given. For what training made of them, read refined.rtl."


def decompile(delta: Delta) -> str:
    """The rules' bodies as a program, with their notes as comments. Weights are not read."""
    if (delta.links and not delta.rules) or not all(rule.body for rule in delta.rules):
        raise RatleError(
            "this delta has units and links, but not the structure of the rules that they came from"
        )
    if exact := [rule.id for rule in delta.rules if rule.exact]:
        raise RatleError(f"`{exact[0]}` is a Soar rule, which advice has no words for: write a .soar file")
    texts, vocabulary, report = declarations_of(delta)
    declarations = "\n".join(texts)
    printer = Printer(_PhraseMeanings(delta, vocabulary, report).means_the_same, vocabulary.analysis.band)
    forgets = [
        f"# An unnamed rule, {name}, is withdrawn." if name.startswith("#") else f"FORGET {name}"
        for name in delta.forgets
    ]
    taken = {fold(rule.id) for rule in delta.rules}
    rules = [_rule(rule, printer, taken) for rule in delta.rules]
    rules += [
        f"# Nothing defines this term any more.\nIF FALSE THEN INFER {name} END"
        for name in undefined_terms(delta)
    ]
    notes = [*delta.notes, *[_TRAINED] * any(link.added for link in delta.links)]
    blocks = ["\n".join(_comments(notes)), declarations, "\n".join(forgets), *rules]
    blocks.append("\n".join(expected.text for expected in delta.expectations))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _rule(rule: Rule, printer: Printer, taken: set[str]) -> str:
    name = rule.id
    if name.startswith("#"):
        name = ""
        if rule.strength != 1 or len(rule.body) > 1:  # Only a name can carry these.
            name = next(f"Rule{n}" for n in range(1, len(taken) + 2) if f"rule{n}" not in taken)
            taken.add(fold(name))
    return "\n".join([*_comments(rule.notes), printer.rule(name, rule.strength, rule.body)])


def _comments(notes: Iterable[str]) -> list[str]:
    return [f"# {line}".rstrip() for note in notes for line in note.splitlines() or [""]]


class _PhraseMeanings:
    """Knows what phrases mean in a delta's vocabulary, since refinement may have changed one's meaning."""

    def __init__(self, delta: Delta, vocabulary: Vocabulary, report: Report) -> None:
        self._report = report
        self._spans = spans = Spans(report)
        terms = [term.name for term in delta.terms]
        terms += [link.source[5:] for link in delta.links if link.source.startswith("term:")]
        vocabulary.terms |= {fold(name): name for name in terms}
        self._conditions = Conditions(vocabulary, Expressions(vocabulary, report, spans), report, spans)
        self._scope = Scope(parameters=vocabulary.parameters)
        self._meanings: dict[str, str | None] = {}

    def means_the_same(self, phrase: Phrase) -> bool:
        if phrase.text not in self._meanings:
            self._meanings[phrase.text] = self._meaning(phrase.text)
        return self._meanings[phrase.text] == canonical(phrase.meaning)

    def _meaning(self, text: str) -> str | None:
        errors = self._report.errors
        with suppress(Abandon):
            items = parse(self._report.add_source("-", "-", f"IF {text} THEN Act END"), self._report)
            if len(items) == 1 and isinstance(items[0], tree.If):
                meaning = self._conditions.resolve(items[0].branches[0][0], self._scope)
                meaning = work_out(meaning, self._conditions, self._spans)
                return canonical(meaning) if self._report.errors == errors else None
        return None
