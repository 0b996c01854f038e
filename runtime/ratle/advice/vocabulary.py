"""Fits a delta's inputs and actions to the agent's earlier advice."""

import dataclasses
from typing import Any

from ratle.advice.order import in_order
from ratle_ir import Action, Delta, DeltaError, Input, fold
from ratle_ir.declarations import is_fuzzy, surviving

#: The fields of a rule's structure that hold names, and whose names they are.
_NAMES = {
    "input": "input",
    "coefficients": "input",
    "term": "term",
    "actions": "action",
    "better": "action",
    "worse": "action",
}
Spellings = dict[str, dict[str, str]]


def harmonize(old: Delta, delta: Delta) -> Delta:
    """The delta, calling each input, action and term by the name that the agent knows it by."""
    spellings: Spellings = {"action": _action_names(old.actions, delta.actions)}
    for kind, known, new in (("input", old.inputs, delta.inputs), ("term", old.terms, delta.terms)):
        folded = {fold(item.name): item.name for item in known}
        spellings[kind] = {item.name: folded.get(fold(item.name), item.name) for item in new}
    spellings["taken"] = spellings["forbid"] = spellings["action"]
    if all(name == known for names in spellings.values() for name, known in names.items()):
        return delta

    def refer(reference: Any) -> Any:
        kind, _, name = str(reference).partition(":")
        return f"{kind}:{spellings[kind][name]}" if name in spellings.get(kind, ()) else reference

    replace = dataclasses.replace
    return delta.model_copy(
        update={
            "inputs": tuple(
                replace(item, name=spellings["input"][item.name], formula=tuple(map(refer, item.formula)))
                for item in delta.inputs
            ),
            "terms": tuple(replace(term, name=spellings["term"][term.name]) for term in delta.terms),
            "links": tuple(replace(x, source=refer(x.source), target=refer(x.target)) for x in delta.links),
            "rules": tuple(replace(rule, body=_respell(rule.body, spellings, {})) for rule in delta.rules),
            "declarations": old.declarations,
        }
    )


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


def _respell(node: Any, spellings: Spellings, names: dict[str, str]) -> Any:
    if isinstance(node, tuple):
        return tuple(_respell(part, spellings, names) for part in node)
    if dataclasses.is_dataclass(node) and not isinstance(node, type):
        return type(node)(
            *(
                _respell(getattr(node, field.name), spellings, spellings.get(_NAMES.get(field.name, ""), {}))
                for field in dataclasses.fields(node)
            )
        )
    return names.get(node, node)


def merge_declarations(old: Delta, delta: Delta) -> tuple[str, ...]:
    """A vocabulary that has all of the agent's inputs and actions replaces all but its other fuzzy words."""
    kept = surviving(old.declarations, delta.declarations)
    whole = delta.actions and {item.name for item in old.inputs} <= {item.name for item in delta.inputs}
    if whole and delta.declarations:
        return (*delta.declarations, *filter(is_fuzzy, kept))
    standing = {*kept, *delta.declarations}
    return tuple(text for text in dict.fromkeys((*old.declarations, *delta.declarations)) if text in standing)


def misreading(old: Delta, delta: Delta) -> set[str]:
    """The agent's rules that read an input to which the delta gives another slot or formula."""
    changed = _redefined(old.inputs, delta.inputs)
    for item in old.inputs:
        if not changed.isdisjoint(item.formula):
            changed.add(f"input:{item.name}")
    return {rule for link in old.links if link.source in changed and not link.added for rule in link.rules}


def _redefined(old: tuple[Input, ...], new: tuple[Input, ...]) -> set[str]:
    before, now = _definitions(old), _definitions(new)
    return {name for name, definition in now.items() if before.get(name, definition) != definition}


def _definitions(inputs: tuple[Input, ...]) -> dict[str, object]:
    """Each input's slot or formula. One that only gives another input a second name has that one's."""
    found: dict[str, object] = {}
    for item in inputs:
        alias = found.get(str(item.formula[0])) if len(item.formula) == 1 else None
        found[f"input:{item.name}"] = alias or (item.index, item.formula)
    return found


def merge_inputs(old: tuple[Input, ...], new: tuple[Input, ...], in_use: set[str]) -> tuple[Input, ...]:
    """Both lists as one, in an order that can be computed. `in_use` is what the rules that stay read."""
    merged, in_use = {item.name: item for item in old}, set(in_use)
    for item in reversed(old):
        if f"input:{item.name}" in in_use:
            in_use.update(token for token in item.formula if isinstance(token, str))
    changed = _redefined(old, new)
    for item in new:
        if f"input:{item.name}" in changed and f"input:{item.name}" in in_use:
            raise DeltaError(
                f"input `{item.name}` is {_meaning(item)} here, but the agent has rules that read it as "
                f"{_meaning(merged[item.name])}. Give it another name, or FORGET those rules"
            )
        merged[item.name] = item
    reads = {
        name: [str(t)[6:] for t in item.formula if str(t).startswith("input:")]
        for name, item in merged.items()
    }
    return tuple(merged[name] for name in in_order(reads))


def _meaning(item: Input) -> str:
    return f"slot {item.index}" if item.index is not None else f"`{' '.join(map(str, item.formula))}`"
