"""The editor's text, and what applying it would do to the agent."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ratlec
from ratle.advice.fit import check_fit
from ratle.advice.linker import link
from ratle.advice.nevers import as_owner, describe_lifting
from ratle.envs.task import Task
from ratle_ir import IR_VERSION, Delta, DeltaError, Rule, fold
from ratlec import Compilation, Diagnostic, Span

_COMPILING = threading.Lock()


@dataclass(frozen=True)
class Applied:
    """The text that was last applied, and what it compiled to. The editor answers for just those rules."""

    text: str = ""
    delta: Delta = Delta(ir_version=IR_VERSION)  # noqa: RUF009  (it is frozen)


@dataclass(frozen=True)
class Review:
    """A text's compilation and, unless it has errors, the delta that would make the agent agree with it."""

    compilation: Compilation
    diagnostics: tuple[Diagnostic, ...]
    change: Delta | None = None
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    """How the editor's text is compiled: its name, the only folder that it may read, and the vocabulary
    that it has if it declares none."""

    name: str
    folder: Path
    vocabulary: Delta | None

    def compile(self, text: str, *after: Delta) -> Compilation:
        earlier = [self.vocabulary, *after] if self.vocabulary else after
        with _COMPILING:
            return ratlec.check_text(text, name=self.name, confine=self.folder, after=earlier)

    def review(self, text: str, advice: Delta, applied: Applied, task: Task) -> Review:
        """Compare the text with an agent's `advice`, of which `applied` is the editor's part."""
        held = {fold(rule.id): rule.id for rule in advice.rules}
        owned = {fold(rule.id) for rule in applied.delta.rules} & held.keys()
        others = held.keys() - owned
        # Of the rules that the text replaces, or that have gone, only the names stay in scope, for FORGET.
        names = [name for name in (*held.values(), *advice.forgets) if fold(name) not in others]
        shadow = Delta(ir_version=IR_VERSION, rules=tuple(Rule(id=name, digest="") for name in names))
        result = self.compile(text, *[advice] * bool(others), shadow)
        if (delta := result.delta) is None:
            return Review(result, result.diagnostics)
        gone = (owned - {fold(rule.id) for rule in delta.rules}) | set(map(fold, delta.forgets))
        gone |= owned & _edited_elsewhere(advice, delta)
        change = as_change(as_owner(delta, advice, owned), tuple(x for key, x in held.items() if key in gone))
        try:
            check_fit(delta, task)
            linked = link(advice, change)
        except DeltaError as error:
            return Review(result, (Diagnostic("E", str(error)), *result.diagnostics))
        lifts = (Diagnostic("W", f"applying this {describe_lifting(rule)}") for rule in linked.lifted)
        return Review(result, (*result.diagnostics, *lifts), change, linked.added, linked.removed)

    def describe(self, review: Review) -> dict[str, Any]:
        """A review as the page takes it."""
        new, delta = set(map(fold, review.added)), review.change
        rules = [
            {"id": fold(rule.id), "live": fold(rule.id) not in new, "from": at.line, "to": at.end_line}
            for rule in (delta.rules if delta else ())
            for at in rule.places
            if at.file == self.name
        ]
        return {
            "valid": delta is not None,
            "diagnostics": [self._diagnostic(found) for found in review.diagnostics],
            "completions": review.compilation.completions(),
            "rules": rules,
            "changes": changes(review.added, review.removed),
        }

    def _where(self, span: Span) -> str:
        return f"line {span.line}" if span.file == self.name else f"{span.file}:{span.line}"

    def _diagnostic(self, found: Diagnostic) -> dict[str, Any]:
        spans = [*([found.span] if found.span else []), *(span for span, _ in found.related)]
        own = next((span for span in spans if span.file == self.name), None)
        notes = [f"{self._where(span)}: {remark}" for span, remark in found.related]
        elsewhere = f"{self._where(found.span)}: " if found.span and found.span is not own else ""
        return {
            "severity": found.severity,
            "code": found.code[1:] and found.code,
            "message": elsewhere + found.message,
            "hint": "\n".join(filter(None, [found.hint, *notes])),
            "from": own and [own.line, own.column],
            "to": own and [own.end_line, own.end_column],
        }


def _edited_elsewhere(advice: Delta, delta: Delta) -> set[str]:
    """Rules that change and come from another file than they did. To replace a NEVER so takes a FORGET."""
    old = {fold(rule.id): rule for rule in advice.rules}
    return {
        fold(rule.id)
        for rule in delta.rules
        if (was := old.get(fold(rule.id), rule)).digest != rule.digest
        and {at.file for at in was.places} != {at.file for at in rule.places}
    }


def as_change(delta: Delta, forgets: tuple[str, ...] = ()) -> Delta:
    """What to link, for an agent to have the delta's rules and to lose `forgets`."""
    update: dict[str, Any] = {"forgets": forgets}
    if not delta.rules and not any(action.point for action in delta.actions):
        # An agent keeps the first names that it hears, so those wait for a rule.
        update |= {"inputs": (), "actions": (), "parameters": (), "expectations": (), "declarations": ()}
    return delta.model_copy(update=update)


def digests(delta: Delta) -> dict[str, str]:
    return {fold(rule.id): rule.digest for rule in delta.rules}


def changes(added: tuple[str, ...], removed: tuple[str, ...]) -> dict[str, int]:
    """An unnamed rule is known by its content, so one that goes as another comes counts as replaced."""
    new, old = set(map(fold, added)), set(map(fold, removed))
    unnamed = min(sum(name.startswith("#") for name in names) for names in (new - old, old - new))
    replaced = len(new & old) + unnamed
    return {"added": len(new) - replaced, "replaced": replaced, "forgotten": len(old) - replaced}
