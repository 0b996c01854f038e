"""Decides how far from 0 or 1 each gate may be, so that errors never add up to a wrong answer.

A gate's inputs share a fixed budget of error, as do the rules that name one action. Most gates can
be made as exact as they are asked to be. Those that can't are read through a sharpening gate.
"""

from collections import defaultdict

from ratlec.lower.circuit import Circuit, Gate

#: No unit is further than this from 0 or 1.
LOOSEST = 0.09
#: The error of every term and state unit. The linker relies on it.
TERM_ERROR = 0.01
#: The error of a fuzzy comparison that is one band's width clear of its band: 1 / (1 + 9³).
FUZZY_ERROR = 1 / 730
#: The total error of one gate's inputs, out of the ½ that would flip it.
INPUT_BUDGET = 0.25
#: What the false rules may add to one action, all together.
LEAK_BUDGET = 0.19


def fixed_error(gate: Gate) -> float | None:
    """The gate's error, where its readers have no say in it."""
    if gate.frozen or gate.kind == "given":
        return 0.0
    if gate.cut:
        return FUZZY_ERROR if gate.cut.fuzzy else 0.0 if gate.cut.band else None
    if gate.state and gate.state.frozen:
        return 0.0
    return TERM_ERROR if gate.kind in ("term", "earlier", "previous", "state") else None


class Margins:
    """Puts sharpening gates into the circuit. Then `gates` is its order, and `allowed` each gate's error."""

    def __init__(self, circuit: Circuit, gates: list[Gate]) -> None:
        self.allowed: dict[Gate, float] = {}
        self.gates: list[Gate] = []
        self._sharpened: dict[Gate, Gate] = {}
        for gate in gates:
            if gate.inputs and not gate.frozen and gate.kind != "earlier":
                error = min(LOOSEST, INPUT_BUDGET / len(gate.inputs))
                gate.inputs = [(self._within(source, error), positive) for source, positive in gate.inputs]
            self.gates.append(gate)
        loads: dict[str, float] = defaultdict(float)
        for output in circuit.outputs:
            loads[output.target] += 0 if output.gate.frozen else abs(output.weight)
        errors = {target: min(LOOSEST, LEAK_BUDGET / (load or 1)) for target, load in loads.items()}
        circuit.outputs = [
            output.moved(self._within(output.gate, errors[output.target])) for output in circuit.outputs
        ]

    def _within(self, gate: Gate, error: float) -> Gate:
        """The gate, or a sharper version of it, held to this error."""
        fixed = fixed_error(gate)
        if fixed is not None:
            if fixed <= error:
                return gate
            if gate not in self._sharpened:
                self._sharpened[gate] = Gate("sharpen", [(gate, True)])
                self.gates.append(self._sharpened[gate])
            gate = self._sharpened[gate]
        if error < self.allowed.get(gate, 1.0):
            self.allowed[gate] = error
        return gate
