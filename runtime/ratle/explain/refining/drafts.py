"""Rules opened up for editing. Each antecedent and conclusion is a slot that remembers what it was."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, cast

from ratle_ir import Delta, Rule, fold, logic
from ratle_ir.logic import And, Conclusion, Condition, Constant, Not, Or
from ratle_ir.verify_rules import parts_of

TRUE, FALSE = Constant(True), Constant(False)


@dataclass(eq=False)
class Slot:
    """An antecedent. A spare one is a constant that changes nothing, until a test takes its place."""

    given: Condition
    now: Condition
    spare: Literal["and", "or"] | None = None

    def written(self) -> Condition:
        return self.now

    def slots(self) -> Iterator["Slot"]:
        yield self


@dataclass(eq=False)
class Gate:
    kind: Literal["not", "and", "or"]
    parts: list["Gate | Slot"]

    def written(self) -> Condition:
        """As a condition, with constants folded away."""
        parts = [part.written() for part in self.parts]
        if self.kind == "not":
            (part,) = parts
            return Constant(not part.value) if isinstance(part, Constant) else Not(part)
        join, neutral, decisive = (And, TRUE, FALSE) if self.kind == "and" else (Or, FALSE, TRUE)
        flat = [
            x for part in parts for x in (part.parts if isinstance(part, join) else [part]) if x != neutral
        ]
        if decisive in flat:
            return decisive
        return join(tuple(flat)) if len(flat) > 1 else flat[0] if flat else neutral

    def slots(self) -> Iterator[Slot]:
        for part in self.parts:
            yield from part.slots()


@dataclass(eq=False)
class Pick:
    """A conclusion other than an IF. One that was None is an ELSE that the teacher left out."""

    given: Conclusion | None
    now: Conclusion | None


@dataclass(eq=False)
class Fork:
    """An IF. A `loop` is opened as the IF that starts it."""

    branches: list[tuple[Gate, list["Fork | Pick"]]]
    otherwise: list["Fork | Pick"]
    loop: logic.Repeat | logic.While | None = None

    def parts(self) -> Iterator["Gate | Pick"]:
        """The conditions and conclusions, at every depth."""
        for test, body in (*self.branches, (None, self.otherwise)):
            yield from [test] if test else []
            for part in body:
                yield from part.parts() if isinstance(part, Fork) else [part]

    def written(self) -> logic.Statement | None:
        if self.loop:
            return self._loop(self.loop)
        branches, otherwise = [], _written(self.otherwise)
        # A term must stay defined, even where its definition can no longer be reached.
        defines = any(isinstance(x, Pick) and isinstance(x.now, logic.Infer) for x in self.parts())
        for gate, body in self.branches:
            test, conclusions = gate.written(), _written(body)
            if test == TRUE and not defines:
                otherwise = conclusions
                break
            if test != FALSE or defines:
                # A branch whose nested IFs have all gone still keeps the later branches from being reached.
                silent = (logic.If((logic.Branch(FALSE, self._any_conclusion()),)),)
                branches.append(logic.Branch(test, conclusions or silent))
        if branches:
            return logic.If(tuple(branches), otherwise)
        return logic.If((logic.Branch(TRUE, otherwise),)) if otherwise else None

    def _any_conclusion(self) -> tuple[Conclusion]:
        return (next(part.given for part in self.parts() if isinstance(part, Pick) and part.given),)

    def _loop(self, loop: logic.Repeat | logic.While) -> logic.Statement:
        ((gate, _),) = self.branches
        if isinstance(loop, logic.While):
            return replace(loop, condition=gate.written())
        when, (until,) = gate.parts[0].written(), cast(Gate, gate.parts[1]).parts
        return replace(loop, when=None if when == TRUE and not loop.when else when, until=until.written())


def _written(body: Iterable[Fork | Pick]) -> tuple[Conclusion, ...]:
    parts = (part.written() if isinstance(part, Fork) else part.now for part in body)
    return tuple(cast(Conclusion, part) for part in parts if part)


@dataclass(eq=False)
class Draft:
    """A rule under revision. One that the teacher never gave has no `rule`, and starts `removed`."""

    rule: Rule | None
    forks: list[Fork]
    strength: float
    removed: bool = False
    overruled: bool = False
    locked: list[Fork] = field(default_factory=list)  # statements that must stay as they are

    def body(self) -> tuple[logic.Statement, ...]:
        written = (fork.written() for fork in self.forks if not self.removed)
        return tuple(statement for statement in written if statement)


def _gate(condition: Condition) -> Gate | Slot:
    if isinstance(condition, Not):
        return Gate("not", [_gate(condition.part)])
    if isinstance(condition, And | Or):
        return Gate(condition.kind, [_gate(part) for part in condition.parts])
    return Slot(condition, condition)


def _test(condition: Condition) -> Gate:
    """The condition, with room for two antecedents that narrow it and one that widens it."""
    narrowed = Gate("and", [_gate(condition), Slot(TRUE, TRUE, "and"), Slot(TRUE, TRUE, "and")])
    return Gate("or", [narrowed, Slot(FALSE, FALSE, "or")])


def _body(conclusions: Iterable[Conclusion]) -> list[Fork | Pick]:
    return [fork_of(x) if isinstance(x, logic.If) else Pick(x, x) for x in conclusions]


def fork_of(statement: logic.Statement) -> Fork:
    if isinstance(statement, logic.If):
        branches = [(_test(branch.condition), _body(branch.conclusions)) for branch in statement.branches]
        return Fork(branches, _body(statement.otherwise) or [Pick(None, None)])
    if isinstance(statement, logic.While):
        gate = _test(statement.condition)
    else:
        gate = Gate("and", [_test(statement.when or TRUE), Gate("not", [_test(statement.until)])])
    return Fork([(gate, _body([statement.action]))], [], statement)


def new_draft(tests: Iterable[Condition], action: str, strength: float) -> Draft:
    """A rule that advises one action where all these tests hold. It may have three in all."""
    slots = [Slot(TRUE, test, "and") for test in (*tests, TRUE, TRUE, TRUE)][:3]
    conclusion = logic.Do((action,))
    return Draft(None, [Fork([(Gate("and", [*slots]), [Pick(conclusion, conclusion)])], [])], strength)


def terms_in(statement: logic.Statement, *kinds: str) -> set[str]:
    """The folded names of the terms that a statement `holds`, `infer`s or `remember`s."""
    named = (x for x in parts_of([statement]) if isinstance(x, logic.Holds | logic.Infer | logic.Remember))
    return {fold(part.term) for part in named if part.kind in kinds}


def open_up(advice: Delta, overruled: Collection[str]) -> tuple[list[Draft], set[str]]:
    """A draft of each rule, and the terms that stay as they are.

    A NEVER is the teacher's to change, and nobody else's: that goes for the terms that it reads too.
    Memory stays as well, since what is remembered in one state is paid for in another.
    """
    statements = [statement for rule in advice.rules for statement in rule.body]
    reads, defines = (
        [terms_in(x, *kinds) for x in statements] for kinds in (["holds"], ["infer", "remember"])
    )
    locked = {
        at for at, x in enumerate(statements) if any(p.kind in ("never", "remember") for p in parts_of([x]))
    }
    fixed: set[str] = set()
    fresh = locked
    while fresh:
        fixed = fixed.union(*(reads[at] | defines[at] for at in fresh))
        fresh = {at for at, terms in enumerate(defines) if at not in locked and terms & fixed}
        locked = locked | fresh
    drafts, numbers = [], iter(range(len(statements)))
    for rule in advice.rules:
        forks = [fork_of(statement) for statement in rule.body]
        closed = [fork for fork in forks if next(numbers) in locked]
        drafts.append(Draft(rule, forks, rule.strength, overruled=rule.id in overruled, locked=closed))
    return drafts, fixed
