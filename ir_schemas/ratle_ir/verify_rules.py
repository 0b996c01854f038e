"""Checks that the structure of a delta's rules is whole, and names only what the delta declares."""

from collections.abc import Iterable, Sequence
from math import isfinite

from ratle_ir import logic
from ratle_ir.delta import Delta
from ratle_ir.errors import DeltaError

#: Levels of IF and of conditions inside one another: what the compiler allows, and what phrases add.
MAX_DEPTH = 110

Part = logic.Statement | logic.Conclusion | logic.Condition


def verify_bodies(delta: Delta) -> None:
    checker = _Checker(delta)
    for at, rule in enumerate(delta.rules):
        try:
            _require(isfinite(rule.strength), "its strength is not a finite number")
            pending: list[tuple[Part, int]] = [(statement, 0) for statement in rule.body]
            while pending:
                part, depth = pending.pop()
                _require(depth <= MAX_DEPTH, "it nests too deeply")
                pending += [(inner, depth + 1) for inner in checker.check(part) if inner is not None]
        except DeltaError as error:
            raise DeltaError(f"rules[{at}] (`{rule.id}`): {error}") from None


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise DeltaError(fault)


class _Checker:
    def __init__(self, delta: Delta) -> None:
        self._inputs = {found.name: found for found in delta.inputs}
        self._actions = {action.name for action in delta.actions}

    def check(self, part: Part) -> Iterable[Part | None]:
        """Check one node, and return those inside it."""
        match part:
            case logic.Is() | logic.Flag() | logic.Compare():
                self._test(part)
            case logic.And() | logic.Or():
                return part.parts
            case logic.If():
                _require(
                    part.branches and all(b.conclusions for b in part.branches), "an IF has an empty branch"
                )
                return [*(p for b in part.branches for p in (b.condition, *b.conclusions)), *part.otherwise]
            case logic.Do() | logic.DoNot() | logic.Never():
                self._choice(part.actions)
            case logic.Value() | logic.Reward():
                _require(isfinite(part.value), "its value is not a finite number")
                if isinstance(part, logic.Value):
                    self._choice(part.actions)
            case logic.Not(inner) | logic.Phrase(_, inner):
                return [inner]
            case logic.Prefer():
                self._choice(part.better)
                self._choice(part.worse)
            case logic.Plan():
                _require(part.steps, "a plan has no steps")
                return part.steps
            case logic.Holds() | logic.Infer() | logic.Remember():
                _require(
                    part.term.isidentifier() and part.term not in self._inputs,
                    f"`{part.term}` can't be a term",
                )
            case logic.Repeat():
                return [part.when, part.action, part.until, part.then]
            case logic.While():
                return [part.condition, part.action, part.then]
        return ()

    def _choice(self, actions: Sequence[str]) -> None:
        _require(actions, "a conclusion names no action")
        for name in actions:
            _require(name in self._actions, f"there is no action `{name}`")

    def _test(self, test: logic.Is | logic.Flag | logic.Compare) -> None:
        for name in (
            [name for name, _ in test.coefficients] if isinstance(test, logic.Compare) else [test.input]
        ):
            _require(name in self._inputs, f"there is no input `{name}`")
        if isinstance(test, logic.Is):
            _require(
                test.value in self._inputs[test.input].values, f"`{test.input}` has no value `{test.value}`"
            )
        elif isinstance(test, logic.Flag):
            _require(self._inputs[test.input].type == "boolean", f"`{test.input}` is not Boolean")
        else:
            numbers = [test.value, test.upper, test.around, test.within, *(c for _, c in test.coefficients)]
            _require(all(n is None or isfinite(n) for n in numbers), "a comparison's number is not finite")
            _require(
                (test.relation == "in") == (test.upper is not None), "`upper` goes with `in`, and only so"
            )
            _require(test.upper is None or test.value <= test.upper, "an interval runs backwards")
            _require(test.within is None or test.within > 0, "a band's width is not above 0")
