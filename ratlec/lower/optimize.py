"""Makes a smaller circuit with the same logic, in one sweep from the inputs up.

NOTs become signs, constants are folded, nested ANDs and ORs are merged, and equal gates are shared.
Gates that nothing reads any more drop out. Terms and states stay as they are, as do rules' outputs.
"""

from collections.abc import Hashable

from ratlec.linear import upright
from ratlec.lower.circuit import Circuit, Gate, Kind, Wire

#: Up to this many inputs, each can be a unit of the smallest weight. Merging stops there.
SAFE_FAN_IN = 12


def simplify(circuit: Circuit, gates: list[Gate]) -> Circuit:
    """`gates` are the circuit's, in order."""
    optimizer = _Optimizer()
    for gate in gates:
        optimizer.rewrite(gate)
    for gate in gates:
        if gate.state:
            optimizer.new[gate][0].state = optimizer.new[gate.state][0]
    outputs = [
        output.moved(optimizer.as_gate(optimizer.new[output.gate], output.gate.frozen))
        for output in circuit.outputs
    ]
    return Circuit(outputs, [optimizer.new[term][0] for term in circuit.terms])


class _Optimizer:
    def __init__(self) -> None:
        self.new: dict[Gate, Wire] = {}
        self._shared: dict[Hashable, Gate] = {}

    def rewrite(self, gate: Gate) -> None:
        new, kind = self.new, gate.kind
        if gate.cut:
            weights, threshold, band, test, _, fuzzy = gate.cut
            key = (*sorted(weights), threshold, band, test and upright(test), fuzzy, gate.frozen)
            new[gate] = self._shared.setdefault(key, gate), True
            return
        wires = [(new[source][0], new[source][1] == positive) for source, positive in gate.inputs]
        if kind == "not":
            new[gate] = self._settled(wires[0])
        elif kind in ("and", "or"):
            new[gate] = self._junction(gate, wires)
        else:
            if kind == "term":
                wires = [(self.as_gate(wire, False), True) for wire in wires]
            new[gate] = Gate(kind, wires, gate.frozen, gate.label, owners=gate.owners, hard=gate.hard), True

    def as_gate(self, wire: Wire, frozen: bool) -> Gate:
        """A gate that is on where the wire is true, and a frozen one if `frozen`."""
        gate, positive = wire
        if positive and (gate.frozen or not frozen):
            return gate
        return self._share("and" if positive else "not", [wire], frozen, "")

    def _junction(self, gate: Gate, wires: list[Wire]) -> Wire:
        kept: dict[Gate, bool] = {}
        room = SAFE_FAN_IN - len(wires)
        for wire in wires:
            source, positive = wire
            parts = [wire]
            if source.kind in ("and", "or"):
                alike = (source.kind == gate.kind) == positive
                if not source.inputs and not alike:
                    return self._constant(gate.kind == "or", gate.frozen)
                if alike and (not source.inputs or (not source.label and len(source.inputs) - 1 <= room)):
                    room -= len(source.inputs) - 1
                    parts = [(inner, sign == positive) for inner, sign in source.inputs]
            for part, sign in parts:
                if kept.setdefault(part, sign) != sign:
                    return self._constant(gate.kind == "or", gate.frozen)
        wires = list(kept.items())
        if len(wires) == 1:
            return wires[0]
        return self._share(gate.kind, wires, gate.frozen, gate.label if wires else ""), True

    def _settled(self, wire: Wire) -> Wire:
        """A negated constant is the other constant."""
        gate, positive = wire
        if gate.kind in ("and", "or") and not gate.inputs:
            return self._constant((gate.kind == "and") == positive, gate.frozen)
        return wire

    def _constant(self, value: bool, frozen: bool) -> Wire:
        return self._share("and" if value else "or", [], frozen, ""), True

    def _share(self, kind: Kind, wires: list[Wire], frozen: bool, label: str) -> Gate:
        return self._shared.setdefault((kind, frozenset(wires), frozen), Gate(kind, wires, frozen, label))
