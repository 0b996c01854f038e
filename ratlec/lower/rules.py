"""Lowers rules to a circuit, statement by statement, as chapter 6 of the thesis does."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product

from ratle_ir import ADVICE_WEIGHT, Delta, Rule, fold, logic
from ratle_ir.expressions import Call, Expression
from ratlec import printer
from ratlec.analysis import Analysis
from ratlec.expression_printer import as_test
from ratlec.lower.branches import Ladder, decide_branches
from ratlec.lower.circuit import Circuit, Cut, Gate, Output
from ratlec.lower.comparisons import Comparisons

_PROHIBITIONS = {"never", "limit"}
_DEFINITIONS = {"infer", "remember"}
#: The name of each action that a conclusion may be about, and the gate that is on where it is.
Chosen = list[tuple[str, Gate]]


def lower_rules(
    rules: Sequence[Rule], header: Delta, earlier: Collection[str], undefined: Iterable[str]
) -> Circuit:
    """`earlier` are the folded names of the terms that earlier advice defines too.

    The terms named in `undefined` are this delta's own, though no rule defines them.
    """
    circuit, comparisons = Circuit(), Comparisons(Analysis([*header.parameters, *header.inputs]))
    conclusions = [list(conclusions_of(rule.body)) for rule in rules]
    defined = [
        c.term for listed in conclusions for c in listed if isinstance(c, logic.Infer | logic.Remember)
    ]
    defined += undefined
    learning = _Lowerer(circuit, comparisons, defined, earlier, frozen=False)
    frozen = _Lowerer(circuit, comparisons, defined, earlier, frozen=True)
    circuit.terms = list(learning.terms.values())
    for index, rule in enumerate(rules):
        kinds = {conclusion.kind for conclusion in conclusions[index]}
        if not rule.exact or kinds & _DEFINITIONS:
            learning.rule(index, rule)
        if rule.exact or kinds & _PROHIBITIONS:
            frozen.rule(index, rule)
    if frozen.reads_terms:
        for index, rule in enumerate(rules):
            kinds = {conclusion.kind for conclusion in conclusions[index]}
            if not rule.exact and not kinds & _PROHIBITIONS and kinds & _DEFINITIONS:
                frozen.rule(index, rule)
    if learning.ladders:
        decide_branches(learning.ladders, circuit.gates())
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
    """Builds either the gates that learn, or the `frozen` ones, which serve NEVER and exact rules."""

    def __init__(
        self,
        circuit: Circuit,
        comparisons: Comparisons,
        defined: list[str],
        earlier: Collection[str],
        frozen: bool,
    ) -> None:
        self.circuit, self.comparisons, self.earlier, self.frozen = circuit, comparisons, earlier, frozen
        self.terms = {
            fold(name): Gate("copy" if frozen else "term", [], frozen, name, owners=[])
            for name in dict.fromkeys(defined)
        }
        self.reads_terms = False
        self.ladders: list[Ladder] = []
        self._sources: dict[str, Gate] = {}
        self._frozen_tests: dict[tuple[logic.Condition, bool], Gate] = {}
        # These describe the rule and the statement at hand.
        self._index, self._strict, self._advises = 0, False, True
        self._definitions: dict[str, tuple[list[Gate], list[Gate]]] = {}
        self._busy: Gate | None = None
        self._states: list[Gate] = []

    def rule(self, index: int, rule: Rule) -> None:
        self._index, self._strict, self._advises = index, rule.exact, rule.exact == self.frozen
        self._definitions = {}
        for statement in rule.body:
            plans = (c for c in conclusions_of([statement]) if isinstance(c, logic.Plan) and len(c.steps) > 1)
            self._busy = Gate("or", [], self.frozen, "a plan is under way") if any(plans) else None
            self._states = []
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
        if self.comparisons.given.excess and self.circuit.excess is None:
            self.circuit.excess = index

    def _if(self, statement: logic.If, outer: Gate | None) -> None:
        ladder, reached = Ladder(outer, self._states), outer
        forks = bool(statement.otherwise) or len(statement.branches) > 1
        for branch in statement.branches:
            ladder.tests.append(test := self._condition(branch.condition))
            ladder.gates.append(gate := self._all(reached, test))
            self._conclude(branch.conclusions, gate)
            if forks:
                reached = self._all(reached, self._not(test))
        if statement.otherwise:
            ladder.gates.append(gate := self._all(reached))
            self._conclude(statement.otherwise, gate)
        if forks and not self.frozen:
            self.ladders.append(ladder)

    def _conclude(self, conclusions: Iterable[logic.Conclusion], gate: Gate) -> None:
        for conclusion in conclusions:
            if isinstance(conclusion, logic.If):
                self._if(conclusion, gate)
            elif isinstance(conclusion, logic.Infer | logic.Remember):
                now, later = self._definitions.setdefault(fold(conclusion.term), ([], []))
                (now if isinstance(conclusion, logic.Infer) else later).append(gate)
            elif isinstance(conclusion, logic.Never):
                if self.frozen:
                    self._link(self._chosen(conclusion.actions, gate), "forbid", 1.0)
            elif isinstance(conclusion, logic.Limit):
                if self.frozen:
                    value = self.comparisons.given.substitute(conclusion.value)
                    self._link(
                        self._chosen([conclusion.control], gate), "limit", 1.0, value, conclusion.relation
                    )
            elif not self._advises:
                continue
            elif isinstance(conclusion, logic.Value):
                self._link(self._chosen(conclusion.actions, gate), "action", conclusion.value)
            elif isinstance(conclusion, logic.Reward):
                self.circuit.outputs.append(Output(self._index, self._own(gate), "reward", conclusion.value))
            else:
                self._act(conclusion, self._unless_busy(gate))

    def _loop(self, loop: logic.Repeat | logic.While) -> None:
        done = Gate("and", [], self.frozen, "a pass has just ended")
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

    def _act(self, act: logic.Act, gate: Gate) -> tuple[logic.Step, Gate, Chosen]:
        """Advise the act where the gate is on. Return its last step, that step's gate, and what it names."""
        steps = act.steps if isinstance(act, logic.Plan) else (act,)
        chosen = self._step(steps[0], gate)
        for at, step in enumerate(steps[1:], 1):
            assert self._busy is not None
            gate = self._followed(steps[at - 1], gate, chosen)
            gate.label = f"step {at + 1} of the plan"
            self._busy.inputs.append((gate, True))
            chosen = self._step(step, gate)
        return steps[-1], gate, chosen

    def _step(self, step: logic.Step, gate: Gate) -> Chosen:
        if isinstance(step, logic.Set):
            return self._link(self._chosen([step.control], gate), "set", ADVICE_WEIGHT, step.value)
        if isinstance(step, logic.Prefer):
            better = self._link(self._chosen(step.better, gate), "action", ADVICE_WEIGHT / 2)
            self._link(self._chosen(step.worse, gate), "action", -ADVICE_WEIGHT / 2)
            return better
        weight = ADVICE_WEIGHT if isinstance(step, logic.Do) else -ADVICE_WEIGHT
        return self._link(self._chosen(step.actions, gate), "action", weight)

    def _chosen(self, targets: Iterable[logic.Target], gate: Gate) -> Chosen:
        ways: dict[str, list[Gate]] = defaultdict(list)
        for target in targets:
            if isinstance(target, str):
                ways[target].append(gate)
                continue
            axes = [self._index_tests(*axis) for axis in zip(target.indices, target.shape, strict=True)]
            for name, tests in zip(target.names(), product(*axes), strict=True):
                ways[name].append(self._all(gate, *tests))
        return [(name, self._any(gates)) for name, gates in ways.items()]

    def _index_tests(self, index: Expression, size: int) -> list[Gate]:
        text, index = as_test(index), self.comparisons.given.substitute(index) if self.frozen else index
        return [
            Gate("cut", [], True, f"{text} = {at}", Cut(test=Call("=", (index, float(at)))))
            for at in range(size)
        ]

    def _followed(self, step: logic.Step, advised: Gate, chosen: Chosen) -> Gate:
        """The step was advised one step ago, and taken. An index counts as it was then."""
        ways = [
            self._given(f"taken:{name}")
            if gate is advised
            else self._all(self._advised(gate, name), self._given(f"taken:{name}"))
            for name, gate in chosen
        ]
        taken = self._not(self._any(ways)) if isinstance(step, logic.DoNot) else self._any(ways)
        return self._all(self._advised(advised, printer.action(step)), taken)

    def _advised(self, gate: Gate, what: str) -> Gate:
        previous = self._previous(gate, f"{what} advised")
        assert previous.state is not None
        self._states.append(previous.state)
        return previous

    def _link(
        self,
        chosen: Chosen,
        kind: str,
        weight: float,
        value: Expression | None = None,
        relation: logic.Comparator | None = None,
    ) -> Chosen:
        sources = {gate: self._own(gate) for _, gate in chosen}
        for name, gate in chosen:
            self.circuit.outputs.append(
                Output(self._index, sources[gate], f"{kind}:{name}", weight, value, relation)
            )
        return chosen

    def _own(self, gate: Gate) -> Gate:
        """A frozen link starts at a frozen unit, even where an input would do."""
        return Gate("and", [(gate, True)], True) if self.frozen and not gate.frozen else gate

    def _condition(self, condition: logic.Condition) -> Gate:
        if isinstance(condition, logic.Test | logic.Compare | logic.Is):
            if not self.frozen:
                return self._test(condition)
            key = condition, self._strict
            return self._frozen_tests.get(key) or self._frozen_tests.setdefault(key, self._test(condition))
        if isinstance(condition, logic.And | logic.Or):
            return Gate(
                condition.kind, [(self._condition(part), True) for part in condition.parts], self.frozen
            )
        if isinstance(condition, logic.Not):
            return self._not(self._condition(condition.part))
        if isinstance(condition, logic.Flag):
            linkable = self._strict or self.comparisons.linkable(condition.input)
            return self._given(f"input:{condition.input}") if linkable else self._test(condition)
        if isinstance(condition, logic.Holds):
            return self._term(condition.term)
        if isinstance(condition, logic.Constant):
            return Gate("and" if condition.value else "or", [], self.frozen)
        gate = self._condition(condition.meaning)
        if gate.kind in ("cut", "and", "or", "not"):
            gate.label = condition.text
        return gate

    def _test(self, test: logic.Test | logic.Compare | logic.Is | logic.Flag) -> Gate:
        if self.frozen:
            return self.comparisons.soar(test) if self._strict else self.comparisons.frozen(test)
        lowered = self.comparisons.learning(test)
        if isinstance(lowered, Gate):
            return lowered
        gate = self._condition(lowered)
        if isinstance(test, logic.Test) and not isinstance(lowered, logic.Constant):
            gate.label = as_test(test.expression)
        return gate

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
        return Gate("previous", [], state=Gate("state", [(gate, True)], self.frozen, label))

    def _unless_busy(self, gate: Gate) -> Gate:
        return self._all(gate, self._not(self._busy)) if self._busy else gate

    def _not(self, gate: Gate) -> Gate:
        return Gate("not", [(gate, False)], self.frozen)

    def _all(self, *gates: Gate | None) -> Gate:
        wires = [(gate, True) for gate in gates if gate]
        return wires[0][0] if len(wires) == 1 else Gate("and", wires, self.frozen)

    def _any(self, gates: list[Gate]) -> Gate:
        return gates[0] if len(gates) == 1 else Gate("or", [(gate, True) for gate in gates], self.frozen)
