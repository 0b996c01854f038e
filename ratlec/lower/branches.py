"""Makes exactly one branch of an IF with an ELSE fire where its conditions are fuzzy.

Sigmoid ANDs and NOTs alone leave gaps: at a truth of 0.5 neither it nor its negation is above 0.5, and an
AND of two truths of 0.6 is below that. So whether a branch is reached is decided by steps, and only its own
condition gives it a degree.
"""

from dataclasses import dataclass, field

from ratlec.lower.circuit import Gate, Wire, fuzzy_gates


@dataclass
class Ladder:
    """An IF that has an ELSEIF or an ELSE: the gate around it, its conditions, and each branch's gate.

    `states` are those of the plans in its statement.
    """

    outer: Gate | None
    states: list[Gate]
    tests: list[Gate] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)


def decide_branches(ladders: list[Ladder], gates: list[Gate]) -> None:
    """Rewire the branches that need it, in place. `gates` are the circuit's."""
    fuzzy = fuzzy_gates(gates, ("earlier", "term"))  # Later advice may give a term a fuzzy definition.
    rewired = [x for x in ladders if x.outer in fuzzy or not fuzzy.isdisjoint(x.tests)]
    for ladder in rewired:
        _rewire(ladder, fuzzy)
        for state in ladder.states:  # A plan that is half under way would hold every branch half back.
            state.hard = True


def _rewire(ladder: Ladder, fuzzy: set[Gate]) -> None:
    def fires(gate: Gate) -> Gate:
        return Gate("sharpen", [(gate, True)], hard=True) if gate in fuzzy else gate

    outer, decisions = ladder.outer, [fires(test) for test in ladder.tests]
    entered = fires(outer) if outer else None
    reached: list[Wire] = [(entered, True)] if entered else []
    for at, gate in enumerate(ladder.gates):
        own = min(at, len(ladder.tests) - 1)
        if at and own == at:
            reached = [(Gate("and", [*reached, (decisions[at - 1], False)]), True)]
        test, decision, wanted = ladder.tests[own], decisions[own], own == at
        if gate is test:
            continue
        gate.kind, gate.inputs = "and", [*reached, (test, wanted)]
        if test in fuzzy:
            gate.kind, gate.inputs = "branch", [*gate.inputs, (decision, wanted)]
        elif outer and entered and outer in fuzzy:
            gate.kind, gate.inputs = "branch", [*gate.inputs, (outer, True), (entered, True)]
