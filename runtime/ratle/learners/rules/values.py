"""Writes what the `rules` learner has learned back into the rules themselves."""

import re
from dataclasses import replace
from typing import Any

from ratle_ir import Rule, logic
from ratle_ir.verify_rules import parts_of

#: The value in a Soar rule's text, as the compiler prints it.
_PREFERENCE = re.compile(r"(?<= = )[-+.\deE]+(?=[ ,]*\)\}\Z)")


def with_value(rule: Rule, updates: int, value: float) -> Rule:
    """A strength can't be negative, so advice that has come to count against its actions is turned round."""
    rule = replace(rule, updates=updates)
    if rule.exact:
        text = _PREFERENCE.sub(f"{value:.17e}", rule.text)
        return replace(rule, text=text, body=_changed(rule.body, value))
    if value >= 0:
        return replace(rule, strength=value)
    if any(part.kind in ("plan", "repeat", "while", "set") for part in parts_of(rule.body)):
        note = f"Its strength fell to {value:.4g}, and a plan, a loop or a SET can't be turned round."
        return replace(rule, strength=0.0, notes=(note,))
    note = "Turned round, as its strength fell below zero."
    return replace(rule, strength=-value, body=_changed(rule.body, value), notes=(note,))


def _changed(parts: tuple[Any, ...], value: float) -> tuple[Any, ...]:
    """The same statements, with this value in each Soar preference, and any advice reversed."""
    return tuple(_change(part, value) for part in parts)


def _change(part: Any, value: float) -> Any:
    match part:
        case logic.If(branches, otherwise):
            return logic.If(_changed(branches, value), _changed(otherwise, value))
        case logic.Branch(condition, conclusions):
            return logic.Branch(condition, _changed(conclusions, value))
        case logic.Value(actions):
            return logic.Value(actions, value)
        case logic.Do(actions):
            return logic.DoNot(actions)
        case logic.DoNot(actions):
            return logic.Do(actions)
        case logic.Prefer(better, worse):
            return logic.Prefer(worse, better)
    return part
