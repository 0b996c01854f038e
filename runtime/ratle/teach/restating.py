"""A saved agent's advice as one text, in the words and with the comments that it was given in.

The text that was last applied on the page comes first. Advice that the agent has had from other files
follows it, and a rule that such advice replaced or withdrew is turned into a comment.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import PurePosixPath

import ratlec
from ratle.agent import Agent
from ratle.teach.editing import Applied, Source, digests
from ratle.teach.texts import normalized
from ratle_ir import Delta, RatleError, Rule, fold

WORDLESS = "# The agent's rules have no text as advice. They stay, and you can add others here.\n\n"
WITHDRAWN = "# Later advice replaced or withdrew this:\n"
_USE = re.compile(r'#.*|\bUSE\s*"([^"\n]*)"', re.IGNORECASE)


@dataclass
class Restatement:
    """`applied` is the last text with `withdrawn` statements made comments, and `added` at its end."""

    applied: Applied
    withdrawn: list[str] = field(default_factory=list)
    added: str = ""

    def update(self, text: str) -> str:
        """Make the same changes to a text that the teacher has edited since."""
        for statement in self.withdrawn:
            if text.count(statement) == 1 and _withdrawn(statement) not in text:
                text = _comment_out(text, text.index(statement), text.index(statement) + len(statement))
        return text if self.added in text else _joined(text, self.added)


class Restater:
    """Each addition is compiled, and kept only if it says what the agent holds."""

    def __init__(self, agent: Agent, source: Source, last: str, has_file: bool) -> None:
        self.agent, self.source, self.text = agent, source, last
        self.held = digests(agent.advice)
        self.files = {file.name: normalized(file.text) for file in agent.advice.sources}
        self.others = [
            file.name
            for file in agent.advice.sources
            if not file.used
            and not file.name.lower().endswith(".soar")
            and not (last and (self.files[file.name] == last or (has_file and file.name == source.name)))
        ]
        self.delta = self._compile(last) or self._compile(last, Applied())
        self.own_files = self._own_files() - {*self.others} if last else set()

    def _own_files(self) -> set[str]:
        """A rule from one of these belongs to the last text, even if that no longer compiles to it."""
        rules, sources = (self.delta.rules, self.delta.sources) if self.delta else ((), ())
        words = {rule.text for rule in rules}
        former_names = {at.file for x in self.agent.advice.rules if x.text in words for at in x.places}
        return {self.source.name, *(file.name for file in sources), *former_names}

    def restate(self) -> Restatement:
        rules = self.agent.advice.rules
        if self.text and self.delta is None:  # A file that it uses is missing or broken: the page says so.
            return Restatement(
                self._applied([x for x in rules if _has_words(x) and not _is_in(x, self.others)])
            )
        withdrawn = self._withdraw()
        start = len(self.text)
        for name in self.others:
            self._add_file(name)
        missing = self._missing()
        worded = tuple(filter(_has_words, missing))
        if (worded or not (rules or self.text)) and self._write_out(worded):
            missing = [rule for rule in missing if not _has_words(rule)]
        added, self.text = self.text[start:].lstrip("\n"), self.text or WORDLESS
        unsaid = {rule.id for rule in missing}
        return Restatement(self._applied([x for x in rules if x.id not in unsaid]), withdrawn, added)

    def _applied(self, owned: list[Rule]) -> Applied:
        advice = self.agent.advice.model_copy(update={"rules": tuple(owned)})
        agrees = self.delta and self.delta.inputs and digests(self.delta) == digests(advice)
        return Applied(self.text, self.delta if self.delta and agrees else advice)

    def _compile(self, text: str, applied: Applied | None = None) -> Delta | None:
        """The text's delta, if it is to answer for all the agent's rules, or for those of `applied`."""
        advice = self.agent.advice
        return self.source.review(
            text, advice, applied or Applied("", advice), self.agent.task
        ).compilation.delta

    def _missing(self) -> list[Rule]:
        said = digests(self.delta) if self.delta else {}
        rules = self.agent.advice.rules
        return [x for x in rules if fold(x.id) not in said and not _is_in(x, self.own_files)]

    def _stale(self, delta: Delta | None) -> list[Rule]:
        return [x for x in delta.rules if self.held.get(fold(x.id)) != x.digest] if delta else []

    def _withdraw(self) -> list[str]:
        """Comment out the rules that later advice removed. One that only compiles differently stays."""
        removed = {fold(name) for arrival in self.agent.history.arrivals for name in arrival.removed}
        removed -= {fold(rule.id) for rule in self.agent.advice.rules if _is_in(rule, self.own_files)}
        stale = [rule for rule in self._stale(self.delta) if fold(rule.id) in removed]
        text, statements = _without(self.text, stale, self.source.name)
        if not statements or (delta := self._compile(text)) is None:
            return []
        self.text, self.delta = text, delta
        return statements

    def _add(self, addition: str) -> bool:
        """Add a text, less its stale rules, if that says more of the agent's rules and nothing else."""
        text, before = _joined(self.text, addition), {rule.id for rule in self._stale(self.delta)}
        delta = self._compile(text)
        if stale := [rule for rule in self._stale(delta) if rule.id not in before]:
            text, _ = _without(text, stale, self.source.name)
            delta = self._compile(text)
        if delta is None or not text.startswith(self.text) or {x.id for x in self._stale(delta)} - before:
            return False
        if self.text and len(delta.rules) <= len(self.delta.rules if self.delta else ()):
            return False
        self.text, self.delta = text, delta
        return True

    def _add_file(self, name: str) -> None:
        heading = f"# From {' '.join(name.split())}\n" if self.text else ""
        texts = [self.files[name], self._inlined(name)]
        if not self.text:  # Its vocabulary may have come from --use, or from a delta.
            texts.append(_joined(self._decompiled(()), self.files[name]))
        if any(self._add(heading + text) for text in dict.fromkeys(texts)):
            return
        said = digests(self.delta) if self.delta else {}
        if any(_is_in(x, [name]) and said.get(fold(x.id)) != x.digest for x in self.agent.advice.rules):
            self.text = _joined(self.text, heading + _commented(self.files[name].rstrip()) + "\n")

    def _write_out(self, rules: tuple[Rule, ...]) -> bool:
        """Add rules whose own words are unknown or can't be used. Returns whether the text has them.

        Those of an older release mean the same when written out, but may get other digests.
        """
        whole = self._decompiled(rules)
        if not whole or (written := self._compile(whole)) is None:
            return False
        if self.delta and digests(written).keys() <= digests(self.delta).keys():
            return True
        bare = "\n\n".join(rule.text for rule in written.rules) + "\n"
        for addition in (bare, whole) if self.delta and self.delta.rules else (whole,):
            if delta := self._compile(text := _joined(self.text, addition)):
                self.text, self.delta = text, delta
                return True
        return False

    def _decompiled(self, rules: tuple[Rule, ...]) -> str:
        update = {"rules": rules, "forgets": ()} | ({} if rules else {"links": ()})
        with suppress(RatleError):
            return ratlec.decompile(self.agent.advice.model_copy(update=update))
        return ""

    def _inlined(self, name: str, done: set[str] | None = None) -> str:
        """A file's text with those that it uses written in, for when the page can't read them."""
        seen = {name} if done is None else done

        def inline(found: re.Match[str]) -> str:
            used = found[1] and (PurePosixPath(name).parent / found[1].replace("\\", "/")).as_posix()
            if not used or used not in self.files:
                return found[0]
            if used in seen or self.files[used].strip() in self.text:
                return ""
            seen.add(used)
            return f"# From {used}\n{self._inlined(used, seen).strip()}\n"

        return _USE.sub(inline, self.files[name])


def _has_words(rule: Rule) -> bool:
    return bool(rule.body) and not rule.exact


def _is_in(rule: Rule, files: list[str] | set[str]) -> bool:
    return any(place.file in files for place in rule.places)


def _joined(text: str, addition: str) -> str:
    """The two texts with a blank line between them."""
    gap = 2 - min(2, len(text) - len(text.rstrip("\n"))) if text else 0
    return text + "\n" * gap + addition


def _commented(text: str) -> str:
    return "\n".join(f"# {line}".rstrip() for line in text.split("\n"))


def _withdrawn(statement: str) -> str:
    return WITHDRAWN + _commented(statement)


def _comment_out(text: str, start: int, end: int) -> str:
    rest = text[end:]
    return text[:start] + _withdrawn(text[start:end]) + "\n" * bool(rest.partition("\n")[0].strip()) + rest


def _without(text: str, rules: list[Rule], name: str) -> tuple[str, list[str]]:
    """The text with these rules as comments, and the statements that they were."""
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    spans = {
        (starts[at.line - 1] + at.column - 1, starts[at.end_line - 1] + at.end_column - 1)
        for rule in rules
        for at in rule.places
        if at.file == name
    }
    statements = [text[start:end] for start, end in spans]
    for start, end in sorted(spans, reverse=True):
        text = _comment_out(text, start, end)
    return text, statements
