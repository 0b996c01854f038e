"""Turns a `.soar` program into rules for the ordinary back end."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ratle_ir import Delta, Place, Rule, fold, logic
from ratlec.build import identify
from ratlec.files import File
from ratlec.limits import MAX_NAME
from ratlec.report import Abandon, Fault, Report
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.soar.matching import Matcher
from ratlec.soar.meaning import Meaning, meaning_of
from ratlec.soar.parser import Production, productions, reparse
from ratlec.soar.reader import Reader
from ratlec.soar.script import Token
from ratlec.soar.settings import SOARS_DEFAULTS
from ratlec.soar.words import Truth, Words, condition, either, negation

#: The name of the one rule that all the proposals become: it forbids what none of them offers.
PROPOSALS = "(proposals)"


@dataclass(slots=True)
class _Entry:
    name: Token
    text: str
    place: Place
    meaning: Meaning


class Program:
    """The productions of one file and of those that it sources, by name."""

    def __init__(self, vocabulary: Vocabulary, report: Report, taken: Sequence[str]) -> None:
        self.report, self.matcher = report, Matcher(Words(vocabulary), report)
        self._entries: dict[str, _Entry] = {}
        self._keys: dict[Hashable, Token] = {}
        self._taken = {*map(fold, taken), PROPOSALS}

    def read(
        self, file: File, text: str, header: Delta, after: Sequence[Delta], confine: Path | None
    ) -> Delta:
        """The header, with the program's rules and settings."""
        reader = Reader(self.report, confine)
        self._inherit([text for delta in after for text in delta.productions])
        reader.read(file, text)
        for command, lists in reader.productions:
            try:
                for production in productions(command, lists):
                    self._take(production)
            except Fault as fault:
                self.report.add_fault(fault)
        rules = [self._rule(entry) for entry in self._entries.values() if entry.meaning.body]
        settings = reader.settings.stated()
        if not reader.productions and not settings and not self.report.errors:
            self.report.add("W603", f"`{file.name}` holds no rules and no settings", None)
        values = any(rule.body and _gives_value(rule) for rule in rules)
        if values and not any(delta.settings for delta in after):
            if "learning" not in settings and not self.report.errors:
                message = "learning is off, as it is in Soar until a file turns it on"
                self.report.add("W605", message, None, "add `rl --set learning on`")
            settings = SOARS_DEFAULTS | settings
        unlowered = [entry for entry in self._entries.values() if not entry.meaning.body]
        return header.model_copy(
            update={
                "rules": (*rules, *self._masks()),
                "productions": tuple(entry.text for entry in unlowered),
                "learner": "rules",
                "settings": settings,
            }
        )

    def _inherit(self, texts: list[str]) -> None:
        """Earlier proposals still stand, and what they forbid depends on the new ones."""
        quiet = Report()
        matcher = Matcher(self.matcher.words, quiet)
        place = Place(file="<earlier advice>", line=1, column=1, end_line=1, end_column=1)
        for text in texts:
            with suppress(Fault, Abandon):
                for found in reparse([text], quiet):
                    if (meaning := meaning_of(found, matcher)) and meaning.proposed:
                        name = found.name._replace(start=-1)
                        self._entries[fold(str(name.value))] = _Entry(name, text, place, meaning)

    def _take(self, production: Production) -> None:
        name, at = str(production.name.value), production.name
        if not name.isprintable() or name[:1] in "#" or len(name) > MAX_NAME or fold(name) in self._taken:
            hint = f"use a new name of up to {MAX_NAME} printable characters"
            raise Fault("E601", "a rule cannot have this name", at, hint)
        try:
            meaning = meaning_of(production, self.matcher)
        except Fault as fault:
            if fault.code != "E602":  # What is wrong with one of a `gp`'s values leaves the others to check.
                raise
            self.report.add_fault(fault)
            return
        if meaning is None:
            return
        self._replace(name, at)
        if meaning.key is not None and (first := self._keys.setdefault(meaning.key, at)) is not at:
            message, hint = f"`{name}` is dropped as a duplicate of `{first.value}`", "Soar drops it too"
            self.report.add("W602", message, at, hint, ((first, "it has these conditions"),))
            return
        if meaning.skipped:
            hint = "the environment stands in for it" if "indifferent" not in meaning.skipped else ""
            self.report.add("W601", f"`{name}` is skipped: {meaning.skipped}", at, hint)
        elif not meaning.body and not meaning.proposed:
            hint = "inputs are always there, and ATTRIBUTEs never change"
            self.report.add("W603", f"`{name}` is skipped: it can never match", at, hint)
        self._entries[fold(name)] = _Entry(at, production.text(), self.report.place(production), meaning)

    def _replace(self, name: str, at: Token) -> None:
        old = self._entries.pop(fold(name), None)
        if old is None or old.name.start < 0:
            return
        related = ((old.name, "the first is here"),)
        if old.name.value != name:
            raise Fault("E204", f"`{name}` differs from another name only in case", at, "rename one", related)
        self.report.add("W602", f"`{name}` replaces a rule of the same name", at, "as in Soar", related)
        self._keys.pop(old.meaning.key, None)

    def _rule(self, entry: _Entry) -> Rule:
        name, body = str(entry.name.value), entry.meaning.body
        return identify(
            Rule(id=name, digest="", text=entry.text, places=(entry.place,), exact=True, body=body)
        )

    def _masks(self) -> list[Rule]:
        """With no proposals, every action is on offer."""
        proposals = [entry for entry in self._entries.values() if entry.meaning.proposed]
        if not any(entry.name.start >= 0 for entry in proposals):
            return []
        offers: dict[str, list[Truth]] = {action: [] for action in self.matcher.words.operators}
        for entry in proposals:
            for action, truth in entry.meaning.proposed.items():
                offers[action].append(truth)
        masks: dict[Truth, list[str]] = defaultdict(list)
        for action, truths in offers.items():
            masks[negation(either(truths))].append(action)
        if True in masks and not self.report.errors:
            message = f"no rule proposes {', '.join(f'`{action}`' for action in masks[True])}"
            self.report.add("W603", message, proposals[-1].name, "so the agent can never do that")
        body = tuple(
            logic.If((logic.Branch(condition(truth), (logic.Never(tuple(actions)),)),))
            for truth, actions in masks.items()
            if truth is not False
        )
        # A rule that forbids nothing is still needed, to take the place of an earlier one that did.
        if not body and all(entry.name.start >= 0 for entry in proposals):
            return []
        text = "\n\n".join(entry.text for entry in proposals)
        places = tuple(dict.fromkeys(entry.place for entry in proposals))
        return [identify(Rule(id=PROPOSALS, digest="", text=text, places=places, exact=True, body=body))]


def _gives_value(rule: Rule) -> bool:
    first = rule.body[0]
    return isinstance(first, logic.If) and isinstance(first.branches[0].conclusions[0], logic.Value)
