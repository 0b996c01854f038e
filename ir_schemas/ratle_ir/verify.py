"""Checks that a delta's references, order and numbers make sense."""

from collections.abc import Iterable
from math import isfinite

from ratle_ir.delta import OPERATORS, Delta, Input, Link, fold
from ratle_ir.errors import DeltaError
from ratle_ir.verify_rules import verify_bodies


def verify(delta: Delta, *, bodies: bool = True) -> None:
    """Raise DeltaError, naming the entry at fault, unless the delta can be evaluated.

    Without `bodies`, the structure of its rules is taken on trust.
    """
    _distinct("inputs", (fold(found.name) for found in delta.inputs))
    _distinct("actions", (fold(action.name) for action in delta.actions))
    _distinct("units", (unit.id for unit in delta.units))
    _distinct("terms", (fold(term.name) for term in delta.terms))
    _distinct("rules", (rule.id if rule.exact else fold(rule.id) for rule in delta.rules))
    _verify_inputs(delta)
    _verify_actions(delta)
    _verify_terms(delta)
    _verify_network(delta)
    if bodies:
        verify_bodies(delta)


def _distinct(table: str, names: Iterable[str]) -> None:
    seen: dict[str, int] = {}
    for at, name in enumerate(names):
        if not name or not name.isprintable():
            raise DeltaError(f"{table}[{at}]: its name is empty, or not printable")
        if seen.setdefault(name, at) != at:
            raise DeltaError(f"{table}[{at}]: `{name}` is also the name of {table}[{seen[name]}]")


def _verify_inputs(delta: Delta) -> None:
    earlier: set[str] = set()
    for at, found in enumerate(delta.inputs):
        if fault := _input_fault(found) or _formula_fault(found.formula, earlier):
            raise DeltaError(f"inputs[{at}] (`{found.name}`): {fault}")
        earlier.add(f"input:{found.name}")


def _input_fault(found: Input) -> str | None:
    if (found.index is None) == (not found.formula):
        return "it needs either an index or a formula"
    if found.index is not None and not 0 <= found.index < 2**31:
        return f"there is no slot {found.index}"
    if not (isfinite(found.high - found.low) and found.low <= found.high):
        return "low and high must be finite numbers, in that order"
    if (found.type == "one_of") != bool(found.values):
        return "an input has values if its type is one_of, and only then"
    if len(set(map(fold, found.values))) < len(found.values):
        return "it lists a value twice"
    return None


def _formula_fault(formula: tuple[float | str, ...], earlier: set[str]) -> str | None:
    height = 0
    for item in formula:
        if isinstance(item, str) and item in OPERATORS:
            if height < OPERATORS[item]:
                return f"in its formula, `{item}` has too few values before it"
            height -= OPERATORS[item]
        elif not (item in earlier if isinstance(item, str) else isfinite(item)):
            return f"in its formula, `{item}` is not a finite number, an operator or an earlier input"
        height += 1
    return f"its formula leaves {height} values, not one" if height > 1 else None


def _verify_actions(delta: Delta) -> None:
    for at, action in enumerate(delta.actions):
        if action.point == () or len(action.point or ()) != len(delta.actions[0].point or ()):
            raise DeltaError(
                f"actions[{at}] (`{action.name}`): actions must all be points of one size, or none"
            )
        if not all(map(isfinite, action.point or ())):
            raise DeltaError(f"actions[{at}] (`{action.name}`): its point is not finite")


def _verify_terms(delta: Delta) -> None:
    units = {unit.id for unit in delta.units} if delta.terms else set()
    inputs = {fold(found.name) for found in delta.inputs}
    for at, term in enumerate(delta.terms):
        if term.unit not in units:
            raise DeltaError(f"terms[{at}] (`{term.name}`): there is no unit `{term.unit}` for it alone")
        if fold(term.name) in inputs:
            raise DeltaError(f"terms[{at}]: `{term.name}` is also the name of an input")
        units.remove(term.unit)


def _verify_network(delta: Delta) -> None:
    """Sources have a rank, and targets a higher one: units by their order, the rest before or after all."""
    ranks = {f"unit:{unit.id}": at for at, unit in enumerate(delta.units)}
    sources = ranks | {f"input:{found.name}": -1 for found in delta.inputs}
    sources |= {f"previous:{unit.id}": -1 for unit in delta.units}
    sources |= {f"taken:{action.name}": -1 for action in delta.actions}
    outputs = [f"{kind}:{action.name}" for action in delta.actions for kind in ("action", "forbid")]
    targets = ranks | dict.fromkeys([*outputs, "reward"], len(ranks))
    rules = {rule.id for rule in delta.rules}
    for at, unit in enumerate(delta.units):
        if not isfinite(unit.bias):
            raise DeltaError(f"units[{at}] (`{unit.id}`): its bias is not a finite number")
        if not rules.issuperset(unit.rules):
            raise DeltaError(f"units[{at}] (`{unit.id}`): there is no rule `{min(set(unit.rules) - rules)}`")
    for at, link in enumerate(delta.links):
        in_order = sources.get(link.source, len(ranks)) < targets.get(link.target, -1)
        sound = in_order and isfinite(link.weight) and rules.issuperset(link.rules)
        if not sound and (fault := _link_fault(link, sources, targets, rules)):
            raise DeltaError(f"links[{at}]: {fault}")


def _link_fault(link: Link, sources: dict[str, int], targets: dict[str, int], rules: set[str]) -> str | None:
    if link.source not in sources and not (link.source.startswith("term:") and link.source[5:]):
        return f"its source, `{link.source}`, names nothing in this delta"
    if link.target not in targets:
        return f"its target, `{link.target}`, names nothing in this delta"
    if sources.get(link.source, -1) >= targets[link.target]:
        return f"`{link.source}` must be listed before `{link.target}`, which reads it"
    if not isfinite(link.weight):
        return "its weight is not a finite number"
    return next((f"there is no rule `{rule}`" for rule in link.rules if rule not in rules), None)
