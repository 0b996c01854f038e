"""Turns drafts back into rules, with a note on each change."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from ratle.explain.parts import title
from ratle.explain.refining.cases import Cases
from ratle.explain.refining.drafts import Draft, Gate, Pick, Slot, terms_in
from ratle.explain.refining.search import comparison_in
from ratle.explain.refining.splits import rounded
from ratle_ir import Rule, fold, logic
from ratle_ir.logic import Compare, Condition
from ratle_ir.verify_rules import parts_of


def written(drafts: Sequence[Draft]) -> tuple[list[Rule], list[str]]:
    """The rules as they now stand, and a note on each one that has gone."""
    bodies = {draft: draft.body() for draft in drafts}
    unread = _unread(bodies)
    taken = {fold(draft.rule.id) for draft in drafts if draft.rule}
    names = (f"Learned{n}" for n in range(1, 2 * len(drafts) + 2) if f"learned{n}" not in taken)
    rules, gone = [], []
    for draft, body in bodies.items():
        if draft.rule is None:
            note = "Added: the agent does this, and the advice said otherwise or nothing."
            rules += (
                [Rule(id=next(names), digest="", strength=draft.strength, body=body, notes=(note,))]
                if body
                else []
            )
        elif not body or draft in unread:
            why = (
                "the agent overruled it"
                if draft.overruled
                else "the other rules fit the agent better without it"
            )
            why = "no rule reads its terms any more" if body else why
            gone.append(f"Removed {title(draft.rule)}: {why}.\n{_indented(draft.rule.text)}")
        elif notes := tuple(_changes(draft)):
            rules.append(replace(draft.rule, strength=draft.strength, body=body, notes=notes))
        else:
            rules.append(replace(draft.rule, notes=()))
    return rules, gone


def _indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines())


def _unread(bodies: dict[Draft, tuple[logic.Statement, ...]]) -> set[Draft]:
    """The rules that only define terms which were read, and no longer are."""
    before = {term for x in bodies if x.rule for part in x.rule.body for term in terms_in(part, "holds")}
    read = {term for body in bodies.values() for part in body for term in terms_in(part, "holds")}
    unread = set()
    for draft in bodies if before - read else ():
        said = [x.now for fork in draft.forks for x in fork.parts() if isinstance(x, Pick) and x.now]
        if all(isinstance(x, logic.Infer | logic.Remember) and fold(x.term) in before - read for x in said):
            unread.add(draft)
    return unread


def _changes(draft: Draft) -> Iterator[str]:
    assert draft.rule is not None
    if draft.strength != draft.rule.strength:
        yield f"Changed the strength from {draft.rule.strength:g} to {draft.strength:g}."
    for part in (part for fork in draft.forks for part in fork.parts()):
        if isinstance(part, Gate):
            yield from (_antecedent(slot) for slot in part.slots() if slot.now != slot.given)
        elif isinstance(part.now, logic.Do) and part.now != part.given:
            was = part.given.actions[0] if isinstance(part.given, logic.Do) else None
            yield f"Changed {was} to {part.now.actions[0]}." if was else f"Added ELSE {part.now.actions[0]}."


def _antecedent(slot: Slot) -> str:
    given, now = comparison_in(slot.given), slot.now
    if slot.spare:
        return f"Added {'an antecedent' if slot.spare == 'and' else 'an alternative'} on {_subject(now)}."
    if given is None or not isinstance(now, Compare):
        return f"Dropped the test of {_subject(slot.given)}."
    old, new = dict(given.coefficients), dict(now.coefficients)
    changes = [f"added {_listed(added)}"] if (added := [name for name in new if name not in old]) else []
    changes += [f"moved the weight of {x} from {w:g} to {new[x]:g}" for x, w in old.items() if new[x] != w]
    if now.around != given.around:
        changes.append(f"moved the centre from {given.around:g} to {now.around:g}")
    if _bounds(now) != _bounds(given) or not changes:
        what = "threshold" if now.upper is None else "interval"
        changes.append(f"moved the {what} from {_bounds(given)} to {_bounds(now)}")
    return f"In the test of {_subject(slot.given)}: {'; '.join(changes)}."


def _bounds(test: Compare) -> str:
    return f"{test.value:g}" if test.upper is None else f"[{test.value:g}, {test.upper:g}]"


def _subject(condition: Condition) -> str:
    match condition:
        case Compare():
            return _listed(name for name, _ in condition.coefficients)
        case logic.Not():
            return _subject(condition.part)
        case logic.Flag(name) | logic.Is(name) | logic.Holds(name) | logic.Phrase(name):
            return name
    return "a constant"


def _listed(names: Iterable[str]) -> str:
    *most, last = [*names] or ["a constant"]
    return f"{', '.join(most)} and {last}" if most else last


def sharpened(rule: Rule, cases: Cases) -> Rule:
    """A changed rule with a narrow band on each comparison of real numbers that has the default one.

    Rules are fitted crisply, and an AND of two comparisons that are both inside their bands is not crisp.
    """

    def narrow(node: Any) -> Any:
        if isinstance(node, tuple):
            return tuple(map(narrow, node))
        if isinstance(node, Compare):
            real = any(cases.inputs[name].type == "real" for name, _ in node.coefficients)
            band = rounded(float(cases.total(node.coefficients).std()) / 20, 1)
            strict = node.relation in ("<", ">", "in")
            return replace(node, within=band) if real and band and strict and node.within is None else node
        if is_dataclass(node) and not isinstance(node, type | logic.Phrase):
            return replace(node, **{x.name: narrow(getattr(node, x.name)) for x in fields(node)})
        return node

    kinds = [part.kind for part in parts_of(rule.body)]
    lone = sum(kind in ("compare", "holds", "flag", "is") for kind in kinds) == 1 and "infer" not in kinds
    return replace(rule, body=narrow(rule.body)) if rule.notes and not lone else rule
