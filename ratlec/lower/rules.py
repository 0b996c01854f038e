"""Lowers rules to a circuit, statement by statement, as chapter 6 of the thesis does."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from ratle_ir import ADVICE_WEIGHT, Input, Rule, fold, logic
from ratlec import printer
from ratlec.lower.circuit import Circuit, Gate, Output
from ratlec.lower.comparisons import lower_choice, lower_comparison


def lower_rules(
    rules: Sequence[Rule], inputs: Iterable[Input], earlier: Collection[str], undefined: Iterable[str]
) -> Circuit:
    """`earlier` are the folded names of the terms that earlier advice defines too.

    The terms named in `undefined` are this delta's own, though no rule defines them.
    """
    circuit, by_name = Circuit(), {found.name: found for found in inputs}
    conclusions = [list(conclusions_of(rule.body)) for rule in rules]
    defined = [
        c.term for listed in conclusions for c in listed if isinstance(c, logic.Infer | logic.Remember)
    ]
    defined += undefined
    soft = _Lowerer(circuit, by_name, defined, earlier, exact=False)
    hard = _Lowerer(circuit, by_name, defined, earlier, exact=True)
    circuit.terms = list(soft.terms.values())
    for index, rule in enumerate(rules):
        kinds = {conclusion.kind for conclusion in conclusions[index]}
        if not rule.exact or kinds & {"infer", "remember"}:
            soft.rule(index, rule)
        if rule.exact or "never" in kinds:
            hard.rule(index, rule)
    if hard.reads_terms:
        for index, rule in enumerate(rules):
            kinds = {conclusion.kind for conclusion in conclusions[index]}
            if not rule.exact and "never" not in kinds and kinds & {"infer", "remember"}:
                hard.rule(index, rule)
    return circuit


def conclusions_of(parts: Iterable[logic.Statement | logic.Conclusion]) -> Iterator[logic.Conclusion]:
    """The conclusions at every depth, but for the IFs themselves."""
    for part in parts:
        if isinstance(part, logic.If):
            for branch in part.branches:
                yield from conclusions_of(branch.conclusions)
            yield from conclusions_of(part.otherwise)
        elif isinstance(part, logic.Repeat | logic.While):
            yield from filter(None, (part.action, part.then))
        else:
            yield part


class _Lowerer:
    """Builds either the gates that learn, or the `exact` ones, which serve NEVER and exact rules."""

    def __init__(
        self,
        circuit: Circuit,
        inputs: dict[str, Input],
        defined: list[str],
        earlier: Collection[str],
        exact: bool,
    ) -> None:
        self.circuit, self.inputs, self.earlier, self.exact = circuit, inputs, earlier, exact
        self.terms = {
            fold(name): Gate("copy" if exact else "term", [], exact, name, owners=[])
            for name in dict.fromkeys(defined)
        }
        self.reads_terms = False
        self._sources: dict[str, Gate] = {}
        self._exact_tests: dict[tuple[logic.Condition, bool], Gate] = {}
        # These describe the rule and the statement at hand.
        self._index, self._strict, self._advises = 0, False, True
        self._definitions: dict[str, tuple[list[Gate], list[Gate]]] = {}
        self._busy: Gate | None = None

    def rule(self, index: int, rule: Rule) -> None:
        self._index, self._strict, self._advises = index, rule.exact, rule.exact == self.exact
        self._definitions = {}
        for statement in rule.body:
            plans = (c for c in conclusions_of([statement]) if isinstance(c, logic.Plan) and len(c.steps) > 1)
            self._busy = Gate("or", [], self.exact, "a plan is under way") if any(plans) else None
            if isinstance(statement, logic.If):
                self._if(statement, None)
            elif self._advises:
                self._loop(statement)
        for key, (now, later) in self._definitions.items():
            term = self.terms[key]
            remembered = [self._previous(self._any(later), term.label)] if later else []
            term.inputs.append((self._any(now + remembered), True))
            assert term.owners is not None
            term.owners.append(index)

    def _if(self, statement: logic.If, reached: Gate | None) -> None:
        for branch in statement.branches:
            test = self._condition(branch.condition)
            self._conclude(branch.conclusions, self._all(reached, test))
            if statement.otherwise or len(statement.branches) > 1:
                reached = self._all(reached, self._not(test))
        if statement.otherwise:
            self._conclude(statement.otherwise, self._all(reached))

    def _conclude(self, conclusions: Iterable[logic.Conclusion], gate: Gate) -> None:
        for conclusion in conclusions:
            if isinstance(conclusion, logic.If):
                self._if(conclusion, gate)
            elif isinstance(conclusion, logic.Infer | logic.Remember):
                now, later = self._definitions.setdefault(fold(conclusion.term), ([], []))
                (now if isinstance(conclusion, logic.Infer) else later).append(gate)
            elif isinstance(conclusion, logic.Never):
                if self.exact:
                    self._link(gate, "forbid", conclusion.actions, 1.0)
            elif not self._advises:
                continue
            elif isinstance(conclusion, logic.Value):
                self._link(gate, "action", conclusion.actions, conclusion.value)
            elif isinstance(conclusion, logic.Reward):
                self.circuit.outputs.append(Output(self._index, self._own(gate), "reward", conclusion.value))
            else:
                self._act(conclusion, self._unless_busy(gate))

    def _loop(self, loop: logic.Repeat | logic.While) -> None:
        done = Gate("and", [], self.exact, "a pass has just ended")
        if isinstance(loop, logic.While):
            go = self._condition(loop.condition)
            stop = self._not(go)
        else:
            stop = self._condition(loop.until)
            wanted = self._any([self._condition(loop.when), done]) if loop.when else None
            go = self._all(wanted, self._not(stop))
        done.inputs = self._followed(*self._act(loop.action, self._unless_busy(go))).inputs
        if loop.then:
            self._act(loop.then, self._all(done, stop))

    def _act(self, act: logic.Act, gate: Gate) -> tuple[logic.Step, Gate]:
        """Advise the act where the gate is on. Return its last step, and the gate that advises that."""
        steps = act.steps if isinstance(act, logic.Plan) else (act,)
        for at, step in enumerate(steps):
            if at and self._busy:
                gate = self._followed(steps[at - 1], gate)
                gate.label = f"step {at + 1} of the plan"
                self._busy.inputs.append((gate, True))
            if isinstance(step, logic.Prefer):
                self._link(gate, "action", step.better, ADVICE_WEIGHT / 2)
                self._link(gate, "action", step.worse, -ADVICE_WEIGHT / 2)
            else:
                self._link(
                    gate,
                    "action",
                    step.actions,
                    ADVICE_WEIGHT if isinstance(step, logic.Do) else -ADVICE_WEIGHT,
                )
        return steps[-1], gate

    def _followed(self, step: logic.Step, advised: Gate) -> Gate:
        """The step was advised one step ago, and taken."""
        names = step.better if isinstance(step, logic.Prefer) else step.actions
        taken = self._any([self._given(f"taken:{name}") for name in names])
        taken = self._not(taken) if isinstance(step, logic.DoNot) else taken
        return self._all(self._previous(advised, f"{printer.action(step)} advised"), taken)

    def _link(self, gate: Gate, kind: str, actions: Iterable[str], weight: float) -> None:
        gate = self._own(gate)
        self.circuit.outputs += [Output(self._index, gate, f"{kind}:{name}", weight) for name in actions]

    def _own(self, gate: Gate) -> Gate:
        """An exact link starts at a frozen unit, even where an input would do."""
        return Gate("and", [(gate, True)], True) if self.exact and not gate.exact else gate

    def _condition(self, condition: logic.Condition) -> Gate:
        if isinstance(condition, logic.Compare | logic.Is):
            if not self.exact:
                return self._test(condition)
            key = condition, self._strict
            return self._exact_tests.get(key) or self._exact_tests.setdefault(key, self._test(condition))
        if isinstance(condition, logic.And | logic.Or):
            return Gate(
                condition.kind, [(self._condition(part), True) for part in condition.parts], self.exact
            )
        if isinstance(condition, logic.Not):
            return self._not(self._condition(condition.part))
        if isinstance(condition, logic.Flag):
            return self._given(f"input:{condition.input}")
        if isinstance(condition, logic.Holds):
            return self._term(condition.term)
        if isinstance(condition, logic.Constant):
            return Gate("and" if condition.value else "or", [], self.exact)
        gate = self._condition(condition.meaning)
        if gate.kind in ("cut", "and", "or", "not"):
            gate.label = condition.text
        return gate

    def _test(self, test: logic.Compare | logic.Is) -> Gate:
        if isinstance(test, logic.Is):
            return lower_choice(self.inputs[test.input], test.value, self.exact)
        return lower_comparison(test, self.inputs, self.exact, self._strict)

    def _term(self, name: str) -> Gate:
        """A term of earlier advice has this delta's part of it as an input, so that cycles show."""
        self.reads_terms = True
        own = self.terms.get(fold(name))
        if own and fold(name) not in self.earlier:
            return own
        gate = Gate("earlier", [(own, True)] if own else [], label=f"term:{name}")
        return self._sources.setdefault(gate.label, gate)

    def _given(self, source: str) -> Gate:
        return self._sources.get(source) or self._sources.setdefault(source, Gate("given", [], label=source))

    def _previous(self, gate: Gate, label: str) -> Gate:
        return Gate("previous", [], state=Gate("state", [(gate, True)], self.exact, label))

    def _unless_busy(self, gate: Gate) -> Gate:
        return self._all(gate, self._not(self._busy)) if self._busy else gate

    def _not(self, gate: Gate) -> Gate:
        return Gate("not", [(gate, False)], self.exact)

    def _all(self, *gates: Gate | None) -> Gate:
        wires = [(gate, True) for gate in gates if gate]
        return wires[0][0] if len(wires) == 1 else Gate("and", wires, self.exact)

    def _any(self, gates: list[Gate]) -> Gate:
        return gates[0] if len(gates) == 1 else Gate("or", [(gate, True) for gate in gates], self.exact)
