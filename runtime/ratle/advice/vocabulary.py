"""Joins a delta's inputs, parameters and declarations to those of an agent's earlier advice."""

import hashlib
from collections.abc import Iterable, Iterator

from ratle.advice.order import in_order
from ratle_ir import Delta, DeltaError, Input, Link, Parameter, Unit, fold
from ratle_ir.declarations import is_fuzzy, surviving
from ratle_ir.expressions import references, renamed


def merge_declarations(old: Delta, delta: Delta) -> tuple[str, ...]:
    """A vocabulary that has all of the agent's inputs and actions replaces all but its other fuzzy words."""
    kept = surviving(old.declarations, delta.declarations)
    if (
        (delta.actions or delta.controls)
        and _declared(old).keys() <= _declared(delta).keys()
        and delta.declarations
    ):
        return (*delta.declarations, *filter(is_fuzzy, kept))
    standing = {*kept, *delta.declarations}
    return tuple(text for text in dict.fromkeys((*old.declarations, *delta.declarations)) if text in standing)


def _declared(delta: Delta) -> dict[str, Input | Parameter]:
    return {f"input:{x.name}": x for x in delta.inputs} | {f"param:{x.name}": x for x in delta.parameters}


def readings(units: Iterable[Unit], links: Iterable[Link]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each reference that the teacher's units and links read, with the rules that read it there."""
    for unit in units:
        if unit.test is not None:
            yield from ((reference, unit.rules) for reference in references(unit.test))
    for link in links:
        if not link.added:
            yield link.source, link.rules
        if link.value is not None:
            yield from ((reference, link.rules) for reference in references(link.value))


def misreading(old: Delta, delta: Delta) -> set[str]:
    """The agent's rules that read an input or a parameter to which the delta gives another meaning."""
    if not (changed := redefined(old, delta)):
        return set()
    for item in old.inputs:
        if not changed.isdisjoint(_reads(item)):
            changed.add(f"input:{item.name}")
    return {
        rule for reference, rules in readings(old.units, old.links) if reference in changed for rule in rules
    }


def _reads(item: Input) -> list[str]:
    return [] if item.formula is None else references(item.formula)


def redefined(old: Delta, delta: Delta) -> set[str]:
    """The inputs and parameters, by reference, to which the delta gives another meaning."""
    before, now = _definitions(old), _definitions(delta)
    changed = {name for name, definition in now.items() if before.get(name, definition) != definition}
    numbers = {(x.name, fold(value)): at for x in old.inputs for at, value in enumerate(x.values)}
    for item in delta.inputs:
        if any(numbers.get((item.name, fold(value)), at) != at for at, value in enumerate(item.values)):
            changed.add(f"input:{item.name}")
    return changed


def meanings(delta: Delta) -> dict[str, str]:
    """For each parameter and input, a hash that changes with its definition or with any that it reads."""
    found = {f"param:{item.name}": repr(item.value) for item in delta.parameters}
    for item in delta.inputs:
        formula = None if item.formula is None else renamed(item.formula, lambda x: found.get(x, x))
        definition = item.index, item.part, item.shape, item.stride, formula, item.double
        found[f"input:{item.name}"] = hashlib.sha256(repr(definition).encode()).hexdigest()
    return found


def _definitions(delta: Delta) -> dict[str, object]:
    """Each parameter's value, and each input's slots or formula. A second name has the first's."""
    found: dict[str, object] = {f"param:{item.name}": item.value for item in delta.parameters}
    for item in delta.inputs:
        alias = (
            found.get(item.formula)
            if isinstance(item.formula, str) and item.formula.startswith("input:")
            else None
        )
        found[f"input:{item.name}"] = alias or (item.index, item.part, item.shape, item.stride, item.formula)
    return found


def merge_vocabulary(
    old: Delta, delta: Delta, in_use: set[str]
) -> tuple[tuple[Input, ...], tuple[Parameter, ...]]:
    """The inputs, in an order that can be computed, and the parameters. Rules that stay read `in_use`."""
    in_use = set(in_use)
    for item in reversed(old.inputs):
        if f"input:{item.name}" in in_use:
            in_use.update(_reads(item))
    for reference in sorted(redefined(old, delta) & in_use):
        here, before = _declared(delta)[reference], _declared(old)[reference]
        raise DeltaError(
            f"{'input ' * isinstance(here, Input)}`{here.name}` is {_meaning(here)} here, but the agent has "
            f"rules that read it as {_meaning(before)}. Give it another name, or FORGET those rules"
        )
    inputs = {item.name: item for item in (*old.inputs, *delta.inputs)}
    reads = {name: [x[6:] for x in _reads(item) if x.startswith("input:")] for name, item in inputs.items()}
    parameters = {item.name: item for item in (*old.parameters, *delta.parameters)}
    return tuple(inputs[name] for name in in_order(reads)), tuple(parameters.values())


def _meaning(item: Input | Parameter) -> str:
    if isinstance(item, Parameter):
        return f"{item.value:g}"
    if item.formula is not None:
        names = [reference.partition(":")[2] for reference in _reads(item)]
        return f"its own formula of {', '.join(names) or 'numbers'}"
    array = f"an array {list(item.shape)} from " if item.shape else ""
    values = f" with the values {', '.join(item.values)}" if item.values else ""
    return f"{array}slot {item.index}" + (f" of `{item.part}`" if item.part is not None else "") + values
