"""The edits that might lower a program's regret.

A test is not found by trying every one. The program is compiled with TRUE or FALSE in its place, which
shows what each state gains by it, and `splits` finds the test that takes in most of that gain.
"""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratle.explain.refining import edits, rewriting
from ratle.explain.refining.arithmetic import Inequality, linear_fits, oblique, with_terms
from ratle.explain.refining.conclusions import conclusions_for
from ratle.explain.refining.edits import Edit
from ratle.explain.refining.firing import Firing
from ratle.explain.refining.numbers import Number, numbers_of, with_values
from ratle.explain.refining.objective import Objective, Proposal
from ratle.explain.refining.program import Statement
from ratle.explain.refining.regret import Evaluated
from ratle.explain.refining.rewriting import Antecedent
from ratle.explain.refining.splits import Split, Splitter
from ratle.explain.refining.tuning import Values, coordinate_search
from ratle.kernels.jit import Doubles
from ratle_ir import fold, logic
from ratle_ir.arithmetic import Scope
from ratle_ir.verify_rules import parts_of
from ratlec.expression_printer import number

#: How many rules may be added to the teacher's, and what their names start with.
MOST_NEW_RULES, NEW_RULE = 4, "Learned"
#: What a wrong rule's removal earns, besides costing nothing.
WRONG_RULE = 0.5

#: The alternatives for one place in the text.
Site = Iterator[Proposal]


class Proposals:
    """For one program. `overruled` are the ids of the rules that the policy doesn't follow.

    Comparisons gain inputs only if they may be `oblique`.
    """

    def __init__(
        self,
        now: Evaluated,
        objective: Objective,
        splitter: Splitter,
        inputs: dict[str, NDArray[Any]],
        overruled: Collection[str],
        *,
        oblique: bool,
    ) -> None:
        self._now, self._program, self._objective = now, now.program, objective
        self._splitter, self._overruled = splitter, overruled
        self._scope, self._rows = Scope(now.program.delta, inputs), len(now.regret)
        self._numeric = [feature for feature in splitter.features if not feature.negation]
        self._addable = self._numeric if oblique else []
        self._firing = Firing(now, objective.regret)

    def numbers(self) -> Iterator[Site]:
        """Changes to numbers alone."""
        return (self._number(found) for found in numbers_of(self._program))

    def everything(self) -> Iterator[Site]:
        """PARAMs; then each statement, from the one that fires where regret is greatest; then new rules."""
        program, numbers = self._program, numbers_of(self._program)
        yield from (self._number(found) for found in numbers if found.named)
        editable = [x for x in program.statements if x not in program.frozen]
        for statement in sorted(editable, key=self._urgency, reverse=True):
            start, end = statement.extent[1:]
            yield from self._statement(statement, [x for x in numbers if start <= x.extent.start < end])
        yield from map(self._new_rule, self._conclusions)
        yield from (self._tried([edit]) for edit in edits.reversions(program.original, program.text))

    def _urgency(self, statement: Statement) -> tuple[bool, float]:
        fires = self._firing.fires(statement)
        return self._is_overruled(statement), float(self._now.regret @ fires)

    def _is_overruled(self, statement: Statement) -> bool:
        return all(rule.id in self._overruled for rule in statement.rules)

    def _statement(self, statement: Statement, numbers: list[Number]) -> Iterator[Site]:
        program, first = self._program, statement.copies[0]
        yield self._removal(statement)
        for antecedent in rewriting.antecedents(program, first):
            inequality = Inequality.of(program, self._scope, antecedent.node, self._rows)
            yield self._antecedent(antecedent, inequality)
            for place in inequality.covered if inequality else ():
                numbers = [x for x in numbers if not place.start <= x.extent.start < place.end]
        yield from map(self._number, numbers)
        if statement.kinds & {"infer", "remember"}:
            return
        for part in parts_of([first]):
            if isinstance(part, logic.Set):
                yield self._setting(part)
            elif isinstance(part, logic.Do) and len(part.actions) == 1:
                yield self._other_action(part)
            elif isinstance(part, logic.If) and part.otherwise:
                yield self._tried(rewriting.without_else(program, part))
        if isinstance(first, logic.If) and len(statement.copies) == 1:
            yield self._new_branch(first)
        if len(program.delta.rules) > 1:
            yield self._strength(statement)

    @functools.cached_property
    def _conclusions(self) -> list[str]:
        return conclusions_for(self._now, self._objective.regret, self._numeric)

    def _tried(self, made: Sequence[Edit], rebate: float = 0.0, *, settles: bool = False) -> Site:
        found = self._objective.evaluate(self._program, made, rebate) if made else None
        if found and not (settles and found.overturns(self._now).any()):
            yield Proposal(made, self._now.regret - found.regret, rebate, settles)

    def _saved(self, made: Sequence[Edit], *, settles: bool = False) -> Doubles | None:
        """What each row saves by edits that are made only to look, and so need meet no EXPECT."""
        found = self._objective.evaluate(self._program, [*made, *self._program.without_expectations])
        if not found:
            return None
        return np.where(settles and found.overturns(self._now), -self._rows, self._now.regret - found.regret)

    def _number(self, found: Number) -> Site:
        @functools.cache
        def tried(values: Values) -> Proposal | None:
            return next(self._tried(with_values(self._program, [found], values)), None)

        def saved(values: Values) -> float:
            proposal = tried(values)
            return (
                proposal.saved.sum() if proposal else 0.0 if values == (found.dimension.value,) else -np.inf
            )

        if self._now.regret.sum() > self._objective.price / 4:
            yield from filter(
                None, [tried(coordinate_search([found.dimension], lambda x, y: saved(x) - saved(y)))]
            )

    def _removal(self, statement: Statement) -> Site:
        program, made = self._program, self._program.without([statement])
        terms = statement.terms("infer", "remember")
        unread = (
            bool(terms)
            and all(program.changes.removed[term] for term in terms)
            and not self._firing.advises(statement)
        )
        wrong = unread or self._is_overruled(statement) or self._firing.is_outvoted(statement)
        yield from self._tried(made, max(program.cost_of(made), 0) + WRONG_RULE if wrong else 0.0)

    def _antecedent(self, antecedent: Antecedent, inequality: Inequality | None) -> Site:
        if_false, if_true = (self._saved(antecedent.replaced(word)) for word in ("FALSE", "TRUE"))
        if if_false is None or if_true is None:
            return
        yield Proposal(antecedent.dropped(False), if_false)
        yield Proposal(antecedent.dropped(True), if_true)
        if inequality and self._is_promising(np.maximum(if_false, if_true), 0.1):
            for made, holds in inequality.refitted(self._addable, if_true - if_false):
                yield Proposal(made, np.where(holds, if_true, if_false))
        if antecedent.narrowed("TRUE") and self._is_promising(if_false):
            for test in self._tests(-if_false, most=1):
                yield Proposal(antecedent.narrowed(test.text), if_false * ~test.holds)
        if antecedent.widened("TRUE") and self._is_promising(if_true):
            for test in self._tests(if_true, most=1):
                yield Proposal(antecedent.widened(test.text), if_true * test.holds)

    def _is_promising(self, saved: Doubles, cost: float = 1.0) -> bool:
        return bool(np.maximum(saved, 0).sum() > cost * self._objective.price)

    def _tests(self, gains: Doubles, most: int = 3) -> Iterator[Split]:
        """The best conjunctions of up to so many tests, and the best test on a sum of several inputs."""
        self._objective.effort.left -= most**2 * (1 + len(self._splitter.features) * self._rows / 50_000)
        for test in self._splitter.conjunctions(gains, most):
            yield test
            yield from oblique(test, self._addable, gains)

    def _guarded(self, write: Callable[[str], Sequence[Edit]], probe: str, *, settles: bool = False) -> Site:
        """A conclusion under each good test. `probe` is a test that always holds."""
        saved = self._saved(write(probe), settles=settles)
        if saved is not None and self._is_promising(saved):
            for test in (self._splitter.always, *self._tests(saved)):
                yield Proposal(write(test.text), saved * test.holds, settles=settles)

    def _new_branch(self, statement: logic.If) -> Site:
        """An exception ahead of the statement's branches, or a case that they leave to the ELSE."""
        for conclusion in self._conclusions:
            for place in (rewriting.with_first_branch, rewriting.with_last_branch):
                write = functools.partial(place, self._program, statement, conclusion=conclusion)
                yield from self._guarded(write, "NOT FALSE")

    def _new_rule(self, conclusion: str) -> Site:
        """As strong as the weakest rule, for where all are silent, or half as strong, to break their ties."""
        program = self._program
        name = next(rewriting.unused_names(program, NEW_RULE))
        averaged = program.delta.is_continuous and conclusion.split()[1] in self._firing.set_controls
        if (
            averaged
            or sum(fold(x.id) in program.changes.added for x in program.delta.rules) >= MOST_NEW_RULES
        ):
            return
        strengths = [rule.strength for rule in program.delta.rules if rule.strength]
        weakest = min([1.0, *strengths])
        for strength in (weakest, weakest / 2) if strengths else (weakest,):
            head = f"RULE {name}{f' STRENGTH {number(strength)}' * (strength != 1)}:"

            def write(test: str, head: str = head) -> list[Edit]:
                return [edits.appending(program.text, [f"{head} IF {test} THEN {conclusion} END"])]

            yield from self._guarded(write, "TRUE", settles=True)

    def _other_action(self, conclusion: logic.Do) -> Site:
        extent = self._program.place(conclusion)
        written = self._program.source(extent)
        for other in self._conclusions if "?" not in written else ():
            if other != written:
                yield from self._tried([edits.replacing(extent, other)])

    def _setting(self, setting: logic.Set) -> Site:
        """Further terms, fitted in the rows where this SET decides the action."""
        program, regret = self._program, self._objective.regret
        for at, control in enumerate(program.delta.controls):
            if control.name == setting.control and "?" not in program.source(program.place(setting)):
                base = np.zeros(self._rows) + self._scope.value(setting.value).numbers
                reach = 0.5 if control.integer else 1e-4 * (control.high - control.low)
                rows = np.abs(np.clip(base, control.low, control.high) - self._now.controls[at]) <= reach
                for constant, terms in linear_fits(control, regret.controls[at], base, rows, self._numeric):
                    yield from self._tried(with_terms(program, setting.value, constant, terms))

    def _strength(self, statement: Statement) -> Site:
        """Only where the rule is in a tie, and has one statement, which can carry its STRENGTH alone."""
        rule, tied = statement.rules[0], (self._now.probabilities > 0).sum(0) > 1
        if len(rule.body) <= len(statement.copies) and (tied & self._firing.fires(statement)).any():
            for factor in (2, 0.5):
                names = rewriting.unused_names(self._program, "Rule")
                made = rewriting.with_strength(self._program, statement, factor * rule.strength, names)
                yield from self._tried(made, settles=True)
