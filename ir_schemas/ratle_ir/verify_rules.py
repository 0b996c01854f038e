"""Checks that the structure of a delta's rules is whole, and names only what the delta declares."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from math import inf, isfinite, prod

from ratle_ir import logic
from ratle_ir.delta import Delta
from ratle_ir.errors import DeltaError
from ratle_ir.operators import INEQUALITIES
from ratle_ir.verify_expressions import ExpressionChecker

#: Levels of IF and of conditions inside one another: what the compiler allows, and what phrases add.
MAX_DEPTH = 110

Part = logic.Statement | logic.Conclusion | logic.Condition


def verify_bodies(delta: Delta) -> None:
    checker = _Checker(delta)
    for at, rule in enumerate(delta.rules):
        try:
            _require(isfinite(rule.strength), "its strength is not a finite number")
            for part in parts_of(rule.body):
                checker.check(part)
        except DeltaError as error:
            raise DeltaError(f"rules[{at}] (`{rule.id}`): {error}") from None


def parts_of(body: Iterable[logic.Statement]) -> Iterator[Part]:
    """Every statement, conclusion and condition in a rule's body, level by level."""
    level: list[Part] = list(body)
    for _ in range(MAX_DEPTH):
        if not level:
            return
        yield from level
        level = [inner for part in level for inner in _inside(part) if inner is not None]
    raise DeltaError("it nests too deeply")


def _inside(part: Part) -> Iterable[Part | None]:
    if part.kind == "and" or part.kind == "or":
        return part.parts
    if part.kind == "if":
        return [*(p for b in part.branches for p in (b.condition, *b.conclusions)), *part.otherwise]
    if part.kind == "not":
        return [part.part]
    if part.kind == "phrase":
        return [part.meaning]
    if part.kind == "repeat":
        return [part.when, part.action, part.until, part.then]
    if part.kind == "while":
        return [part.condition, part.action, part.then]
    return part.steps if part.kind == "plan" else ()


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise DeltaError(fault)


class _Checker:
    def __init__(self, delta: Delta) -> None:
        self._inputs = {found.name: found for found in delta.inputs}
        self._actions = {action.name for action in delta.actions}
        self._controls = {control.name: control for control in delta.controls}
        self._expressions = ExpressionChecker(delta.parameters, delta.inputs)

    def check(self, part: Part) -> None:
        match part:
            case logic.Is() | logic.Flag() | logic.Compare():
                self._test(part)
            case logic.Test():
                self._expressions.check(part.expression)
                _require(part.within is None or 0 < part.within < inf, "a band's width is not above 0")
            case logic.Set() | logic.Limit():
                self._expressions.check(part.value)
                for name in self._names(part.control, self._controls):
                    if isinstance(part, logic.Limit) and not self._controls[name].integer:
                        _require(part.relation in INEQUALITIES, "a real control is limited by an inequality")
            case logic.If():
                _require(
                    part.branches and all(b.conclusions for b in part.branches), "an IF has an empty branch"
                )
            case logic.Do() | logic.DoNot() | logic.Never():
                self._choice(part.actions)
            case logic.Value() | logic.Reward():
                _require(isfinite(part.value), "its value is not a finite number")
                if isinstance(part, logic.Value):
                    self._choice(part.actions)
            case logic.Prefer():
                self._choice(part.better)
                self._choice(part.worse)
            case logic.Plan():
                _require(part.steps, "a plan has no steps")
            case logic.Holds() | logic.Infer() | logic.Remember():
                _require(
                    part.term.isidentifier() and part.term not in self._inputs,
                    f"`{part.term}` can't be a term",
                )

    def _choice(self, actions: Sequence[logic.Target]) -> None:
        _require(actions, "a conclusion names no action")
        for target in actions:
            self._names(target, self._actions)

    def _names(self, target: logic.Target, known: Collection[str]) -> list[str]:
        """The actions or controls that the target may be, once they are seen to exist."""
        if isinstance(target, logic.Pick):
            fits = len(target.indices) == len(target.shape) > 0 < min(target.shape)
            _require(fits and prod(target.shape) <= len(known), f"`{target.array}` has another shape")
            for index in target.indices:
                self._expressions.check(index)
        names = [target] if isinstance(target, str) else target.names()
        for name in names:
            _require(name in known, f"there is no action `{name}`")
        return names

    def _test(self, test: logic.Is | logic.Flag | logic.Compare) -> None:
        for name in (
            [name for name, _ in test.coefficients] if isinstance(test, logic.Compare) else [test.input]
        ):
            _require(name in self._inputs, f"there is no input `{name}`")
            _require(not self._inputs[name].shape, f"`{name}` is an array")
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
