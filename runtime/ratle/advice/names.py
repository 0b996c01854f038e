"""Gives a delta the names that an agent already knows its inputs, parameters, actions and terms by."""

import dataclasses
from dataclasses import replace
from typing import Any

from ratle_ir import Action, Control, Delta, DeltaError, fold
from ratle_ir.expressions import Expression, renamed

#: The fields of a rule's structure that hold names, and whose names they are.
_NAMES = {"input": "input", "coefficients": "input", "term": "term"}
_NAMES |= dict.fromkeys(("actions", "better", "worse", "control"), "action")

#: By the kind of a reference: the agent's name for each of the delta's.
Spellings = dict[str, dict[str, str]]


def harmonize(old: Delta, delta: Delta) -> Delta:
    """The delta in the agent's names, or DeltaError if its actions can't be the agent's."""
    if (old.actions and delta.controls) or (old.controls and delta.actions):
        kinds = ("named", "numeric") if old.actions else ("numeric", "named")
        raise DeltaError(
            f"the agent's actions are {kinds[0]}, and these are {kinds[1]}: its first advice fixes them"
        )
    actions = _action_names(old.actions, delta.actions) | _control_names(old.controls, delta.controls)
    spellings: Spellings = dict.fromkeys(("action", "taken", "forbid", "set", "limit"), actions)
    pairs = (("input", old.inputs, delta.inputs), ("param", old.parameters, delta.parameters))
    for kind, known, new in (*pairs, ("term", old.terms, delta.terms)):
        folded = {fold(item.name): item.name for item in known}
        spellings[kind] = {item.name: folded.get(fold(item.name), item.name) for item in new}
    if all(name == known for names in spellings.values() for name, known in names.items()):
        return delta
    return _Speller(spellings).delta(delta).model_copy(update={"declarations": old.declarations})


def with_latest_names(old: Delta, delta: Delta) -> Delta:
    """Until an agent has a rule, its INTEGER controls go by the names that they were last given."""
    if old.rules or old.is_continuous or not (old.controls and delta.controls):
        return old
    _control_names(old.controls, delta.controls)
    if [x.name for x in old.controls] == [x.name for x in delta.controls]:
        return old
    return old.model_copy(update={"controls": delta.controls, "declarations": (), "expectations": ()})


def _action_names(known: tuple[Action, ...], new: tuple[Action, ...]) -> dict[str, str]:
    if not known:
        return {}
    names, by_point = {}, {action.point: action for action in known}
    by_name = {fold(action.name): action for action in known}
    for index, action in enumerate(new):
        same = known[index] if action.point is None else by_point.get(action.point)
        if same is None:
            raise DeltaError(
                f"action `{action.name}` is a new point: an agent's first advice fixes its actions"
            )
        if by_name.get(fold(action.name), same) is not same:
            raise DeltaError(f"action `{action.name}` stands where the agent has `{same.name}`")
        names[action.name] = same.name
    return names


def _control_names(known: tuple[Control, ...], new: tuple[Control, ...]) -> dict[str, str]:
    for same, control in zip(known, new, strict=False):
        if replace(control, name=same.name) != same:
            raise DeltaError(
                f"action `{control.name}` is not the agent's `{same.name}`, "
                f"which is {'INTEGER ' * same.integer}IN [{same.low:g}, {same.high:g}]: "
                "its first advice fixes the actions"
            )
    return _action_names(*(tuple(Action(name=x.name) for x in controls) for controls in (known, new)))


class _Speller:
    def __init__(self, spellings: Spellings) -> None:
        self._spellings = spellings

    def delta(self, delta: Delta) -> Delta:
        name, refer, expression = self._name, self._reference, self._expression
        update = {
            "inputs": (
                replace(x, name=name("input", x.name), formula=expression(x.formula)) for x in delta.inputs
            ),
            "parameters": (replace(x, name=name("param", x.name)) for x in delta.parameters),
            "terms": (replace(x, name=name("term", x.name)) for x in delta.terms),
            "units": (replace(x, test=expression(x.test)) for x in delta.units),
            "links": (
                replace(x, source=refer(x.source), target=refer(x.target), value=expression(x.value))
                for x in delta.links
            ),
            "rules": (replace(x, body=self._structure(x.body, "")) for x in delta.rules),
            "expectations": (
                replace(x, action=name("action", x.action), given=self._structure(x.given, "input"))
                for x in delta.expectations
            ),
        }
        return delta.model_copy(update={key: tuple(entries) for key, entries in update.items()})

    def _name(self, kind: str, name: str) -> str:
        return self._spellings.get(kind, {}).get(name, name)

    def _reference(self, reference: str) -> str:
        kind, colon, name = reference.partition(":")
        return f"{kind}{colon}{self._name(kind, name)}"

    def _expression(self, expression: Expression | None) -> Expression | None:
        return None if expression is None else renamed(expression, self._reference)

    def _structure(self, node: Any, kind: str) -> Any:
        """Any part of a rule's body. Text in it is a name of this `kind`, or else a reference."""
        if isinstance(node, tuple):
            return tuple(self._structure(part, kind) for part in node)
        if dataclasses.is_dataclass(node) and not isinstance(node, type):
            fields = dataclasses.fields(node)
            return type(node)(
                *(self._structure(getattr(node, x.name), _NAMES.get(x.name, "")) for x in fields)
            )
        if isinstance(node, str):
            return self._name(kind, node) if kind else self._reference(node)
        return node
