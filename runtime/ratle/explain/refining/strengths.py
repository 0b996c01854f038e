"""Writes the strengths that the `rules` learner has learned into the teacher's text."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from ratle.explain.refining import edits
from ratle.explain.refining.edits import Edit
from ratle.explain.refining.program import Program, Statement
from ratle.explain.refining.regression import rounded
from ratle.explain.refining.rewriting import unused_names, with_strength
from ratle.explain.refining.source import Rules
from ratle_ir import Delta, Rule, logic
from ratle_ir.verify_rules import parts_of
from ratlec import printer
from ratlec.build import identify, rebuild
from ratlec.expectations import failures

#: The significant digits of a learned strength.
DIGITS = 6


def with_strengths(program: Program, given: Delta, learned: Delta) -> Program | None:
    """`program` says the `given` rules. A FOREACH is written out if its rules have come to differ."""
    learned = learned.model_copy(update={"expectations": program.delta.expectations})
    wanted = _meeting_expectations(given, learned)
    after = {_key(old): new for old, new in zip(given.rules, wanted, strict=True)}
    names, made = unused_names(program, "Rule"), list[Edit]()
    for statement in program.statements:
        rules = [after.get(_key(rule), rule) for rule in statement.rules]
        if len(statement.copies) == 1:
            made += _turned_round(program, statement, rules[0])
        old, new = ({rule.strength for rule in side} for side in (statement.rules, rules))
        # One name for several unnamed rules would make them one rule.
        if old != new and len(new) == 1 and (len(rules) == 1 or not rules[0].id.startswith("#")):
            made += with_strength(program, statement, new.pop(), names)
    target = Rules(learned.model_copy(update={"rules": wanted}))
    edited = Program.compile(edits.apply(program.text, dict.fromkeys(made)))
    return (edited and target.reconciled(edited)) or target.reconciled(program) or target.decompiled


def _meeting_expectations(given: Delta, learned: Delta) -> tuple[Rule, ...]:
    """The learned rules, but as they were given wherever they fire in an EXPECT that would fail."""
    rules = tuple(map(_rounded, learned.rules))
    while learned.expectations:
        numbered = tuple(replace(rule, id=f"R{at}") for at, rule in enumerate(rules))
        probe = rebuild(learned.model_copy(update={"rules": numbered}))
        fired = {int(name[1:]) for failure in failures(probe) for name in failure.fired}
        before, rules = rules, tuple(given.rules[at] if at in fired else x for at, x in enumerate(rules))
        if rules == before:
            break
    return rules


def with_updates(advice: Delta, learned: Delta) -> Delta:
    """The advice with what its text can't say: the learner's settings, and each rule's updates and notes."""
    known = {identify(_rounded(rule)).digest: rule for rule in learned.rules} | {
        x.id: x for x in learned.rules
    }
    pairs = ((x, known.get(x.id) or known.get(identify(x).digest, x)) for x in advice.rules)
    rules = tuple(replace(rule, updates=own.updates, notes=own.notes) for rule, own in pairs)
    return advice.model_copy(
        update={"rules": rules, "learner": learned.learner, "settings": learned.settings}
    )


def _rounded(rule: Rule) -> Rule:
    return replace(rule, strength=rounded(rule.strength, DIGITS))


def _key(rule: Rule) -> tuple[str, str]:
    return "" if rule.id.startswith("#") else rule.id, identify(rule).digest


def _turned_round(program: Program, statement: Statement, learned: Rule) -> Iterator[Edit]:
    own = statement.rules[0].body
    pairs = itertools.compress(learned.body, (part is statement.copies[0] for part in own))
    for old, new in zip(parts_of(statement.copies), parts_of(pairs), strict=False):
        if isinstance(new, logic.Do | logic.DoNot | logic.Prefer) and old != new:
            yield edits.replacing(program.place(old), printer.action(new))
