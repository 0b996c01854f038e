"""Makes a smaller circuit with the same logic, in one sweep from the inputs up.

NOTs become signs, constants are folded, nested ANDs and ORs are merged, and equal gates are shared.
Gates that nothing reads any more drop out. Terms and states stay as they are, as do rules' outputs.
"""

from collections.abc import Hashable

from ratlec.lower.circuit import Circuit, Gate, Kind, Output, Wire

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
        Output(rule, optimizer.as_gate(optimizer.new[gate], gate.exact), target, weight)
        for rule, gate, target, weight in circuit.outputs
    ]
    return Circuit(outputs, [optimizer.new[term][0] for term in circuit.terms])


class _Optimizer:
    def __init__(self) -> None:
        self.new: dict[Gate, Wire] = {}
        self._shared: dict[Hashable, Gate] = {}

    def rewrite(self, gate: Gate) -> None:
        new, kind = self.new, gate.kind
        if gate.cut:
            key = (tuple(sorted(gate.cut.weights)), gate.cut.threshold, gate.cut.band, gate.exact)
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
            new[gate] = Gate(kind, wires, gate.exact, gate.label, owners=gate.owners), True

    def as_gate(self, wire: Wire, exact: bool) -> Gate:
        """A gate that is on where the wire is true, and a frozen one if `exact`."""
        gate, positive = wire
        if positive and (gate.exact or not exact):
            return gate
        return self._share("and" if positive else "not", [wire], exact, "")

    def _junction(self, gate: Gate, wires: list[Wire]) -> Wire:
        kept: dict[Gate, bool] = {}
        room = SAFE_FAN_IN - len(wires)
        for wire in wires:
            source, positive = wire
            parts = [wire]
            if source.kind in ("and", "or"):
                alike = (source.kind == gate.kind) == positive
                if not source.inputs and not alike:
                    return self._constant(gate.kind == "or", gate.exact)
                if alike and (not source.inputs or (not source.label and len(source.inputs) - 1 <= room)):
                    room -= len(source.inputs) - 1
                    parts = [(inner, sign == positive) for inner, sign in source.inputs]
            for part, sign in parts:
                if kept.setdefault(part, sign) != sign:
                    return self._constant(gate.kind == "or", gate.exact)
        wires = list(kept.items())
        if len(wires) == 1:
            return wires[0]
        return self._share(gate.kind, wires, gate.exact, gate.label if wires else ""), True

    def _settled(self, wire: Wire) -> Wire:
        """A negated constant is the other constant."""
        gate, positive = wire
        if gate.kind in ("and", "or") and not gate.inputs:
            return self._constant((gate.kind == "and") == positive, gate.exact)
        return wire

    def _constant(self, value: bool, exact: bool) -> Wire:
        return self._share("and" if value else "or", [], exact, ""), True

    def _share(self, kind: Kind, wires: list[Wire], exact: bool, label: str) -> Gate:
        return self._shared.setdefault((kind, frozenset(wires), exact), Gate(kind, wires, exact, label))
