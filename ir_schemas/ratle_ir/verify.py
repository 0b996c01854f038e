"""Checks that a delta's references, order and numbers make sense."""

from collections.abc import Iterable
from math import inf, isfinite

from ratle_ir.delta import Delta, Input, Link, fold
from ratle_ir.errors import DeltaError
from ratle_ir.expressions import Expression
from ratle_ir.operators import INEQUALITIES
from ratle_ir.verify_expressions import MAX_ELEMENTS, MAX_LOOPS, ExpressionChecker
from ratle_ir.verify_rules import verify_bodies

#: The values of an INTEGER control.
MAX_OPTIONS = 100_000


def verify(delta: Delta, *, bodies: bool = True) -> None:
    """Raise DeltaError, naming the entry at fault, unless the delta can be evaluated.

    Without `bodies`, the structure of its rules is taken on trust.
    """
    _distinct("inputs", (fold(found.name) for found in delta.inputs))
    _distinct("actions", (fold(action.name) for action in delta.actions))
    _distinct("units", (unit.id for unit in delta.units))
    _distinct("terms", (fold(term.name) for term in delta.terms))
    _distinct("rules", (rule.id if rule.exact else fold(rule.id) for rule in delta.rules))
    _distinct("controls", (fold(control.name) for control in delta.controls))
    _distinct("parameters", (fold(item.name) for item in delta.parameters))
    _verify_numbers(delta)
    _verify_inputs(delta, checker := ExpressionChecker(delta.parameters))
    _verify_expressions(delta, checker)
    _verify_expectations(delta)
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


def _verify_inputs(delta: Delta, checker: ExpressionChecker) -> None:
    for at, found in enumerate(delta.inputs):
        if fault := _input_fault(found) or _expression_fault(found.formula, checker):
            raise DeltaError(f"inputs[{at}] (`{found.name}`): {fault}")
        checker.declare(found)


def _input_fault(found: Input) -> str | None:
    if (found.index is None) == (found.formula is None):
        return "it needs either an index or a formula"
    if found.index is not None and not 0 <= found.index < 2**31:
        return f"there is no slot {found.index}"
    if found.formula is not None and (found.shape or found.part is not None):
        return "an input with a formula has no shape and no part"
    if (
        min((found.stride, *found.shape)) < 1
        or found.size * found.stride > MAX_ELEMENTS
        or len(found.shape) > MAX_LOOPS
    ):
        return f"an array has from 1 to {MAX_ELEMENTS:,} slots, on at most {MAX_LOOPS} axes"
    if not (isfinite(found.high - found.low) and found.low <= found.high):
        return "low and high must be finite numbers, in that order"
    if (found.type == "one_of") != bool(found.values):
        return "an input has values if its type is one_of, and only then"
    if len(set(map(fold, found.values))) < len(found.values):
        return "it lists a value twice"
    return None


def _expression_fault(expression: Expression | None, checker: ExpressionChecker) -> str | None:
    try:
        if expression is not None:
            checker.check(expression)
    except DeltaError as error:
        return str(error)
    return None


def _verify_numbers(delta: Delta) -> None:
    for at, item in enumerate(delta.parameters):
        ends = [x for x in (item.low, item.value, item.high) if x is not None]
        if not all(map(isfinite, ends)) or ends != sorted(ends):
            raise DeltaError(
                f"parameters[{at}] (`{item.name}`): its value must be finite, and within its range"
            )
    for at, control in enumerate(delta.controls):
        place, size = f"controls[{at}] (`{control.name}`)", control.high - control.low
        if delta.actions:
            raise DeltaError(f"{place}: a delta has named actions or controls, and not both")
        if not (isfinite(size) and size >= 0):
            raise DeltaError(f"{place}: low and high must be finite numbers, in that order")
        if control.integer and (control.low % 1 or size % 1 or size >= MAX_OPTIONS):
            raise DeltaError(
                f"{place}: it must run between whole numbers, and have at most {MAX_OPTIONS:,} values"
            )


def _verify_expectations(delta: Delta) -> None:
    sizes = {item.name: item.size for item in delta.inputs if item.formula is None}
    for at, expected in enumerate(delta.expectations):
        known = delta.actions if expected.value is None else delta.controls
        if all(item.name != expected.action for item in known):
            raise DeltaError(f"expectations[{at}]: there is no action `{expected.action}`")
        for name, position, _ in expected.given:
            if not 0 <= position < sizes.get(name, 0):
                raise DeltaError(f"expectations[{at}]: no input `{name}` has a slot at position {position}")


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


def _verify_expressions(delta: Delta, checker: ExpressionChecker) -> None:
    for at, unit in enumerate(delta.units):
        if unit.test is not None:
            scaled = 0 < unit.slope < inf and 0 < unit.span < inf
            if (
                fault := _expression_fault(unit.test, checker)
                if scaled
                else "its slope and span must be above 0"
            ):
                raise DeltaError(f"units[{at}] (`{unit.id}`): {fault}")
    real = {f"limit:{control.name}" for control in delta.controls if not control.integer}
    for at, link in enumerate(delta.links):
        limits = link.target.startswith("limit:")
        if (link.value is not None) != (limits or link.target.startswith("set:")) or limits != bool(
            link.relation
        ):
            raise DeltaError(
                f"links[{at}]: a `value` goes with `set:` and `limit:`, and a `relation` with `limit:`"
            )
        if link.value is not None:
            unfit = link.target in real and link.relation not in INEQUALITIES
            if (
                fault := "a real control is limited by an inequality"
                if unfit
                else _expression_fault(link.value, checker)
            ):
                raise DeltaError(f"links[{at}]: {fault}")


def _verify_network(delta: Delta) -> None:
    """Sources have a rank, and targets a higher one: units by their order, the rest before or after all."""
    ranks = {f"unit:{unit.id}": at for at, unit in enumerate(delta.units)}
    sources = ranks | {f"input:{found.name}": -1 for found in delta.inputs if not found.shape}
    sources |= {f"previous:{unit.id}": -1 for unit in delta.units}
    sources |= {f"taken:{action.name}": -1 for action in delta.actions}
    sources |= {f"taken:{control.name}": -1 for control in delta.controls}
    outputs = [f"{kind}:{action.name}" for action in delta.actions for kind in ("action", "forbid")]
    outputs += [f"{kind}:{control.name}" for control in delta.controls for kind in ("set", "limit")]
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
