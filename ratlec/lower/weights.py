"""Gives a circuit its weights, and so turns it into units and links."""

import math
from collections import defaultdict
from collections.abc import Sequence

from ratle_ir import Link, Rule, Term, Unit
from ratle_ir.delta import UnitKind
from ratlec.lower.circuit import SOURCES, Circuit, Cut, Gate, serving
from ratlec.lower.margins import LOOSEST, Margins, fixed_error

#: The least weight of a link into a logical unit.
LEAST_WEIGHT = 8.0
#: How much a fuzzy unit's total changes across its band, from 0.1 to 0.9.
BAND_RISE = 2 * math.log(9)
_LABEL_WIDTH = 60
_KINDS: dict[str, UnitKind] = {
    **{"cut": "fuzzy", "and": "and", "or": "or", "not": "not"},
    **{"state": "state", "sharpen": "sharpen", "term": "or", "copy": "or"},
}


class Network:
    """The units, links and terms of a circuit whose `gates` are given in order."""

    def __init__(self, circuit: Circuit, gates: list[Gate], rules: Sequence[Rule]) -> None:
        margins = Margins(circuit, gates)
        self.units: list[Unit] = []
        self.links: list[Link] = []
        self._rules, self._allowed = rules, margins.allowed
        self._served = _provenance(circuit, rules)
        self._errors: dict[Gate, float] = {}
        self._labels: dict[Gate, str] = {}
        units = [gate for gate in margins.gates if gate.kind not in SOURCES]
        self._names = {gate: f"unit:u{at}" for at, gate in enumerate(units, 1)}
        for gate in margins.gates:
            if gate.kind in SOURCES:
                self._add_source(gate)
            else:
                self._add_unit(gate)
        self._add_outputs(circuit)
        self.terms = [Term(name=term.label, unit=self._names[term][5:]) for term in circuit.terms]

    def _add_source(self, gate: Gate) -> None:
        self._errors[gate] = fixed_error(gate) or 0.0
        if gate.state:
            self._names[gate] = f"previous:{self._names[gate.state][5:]}"
            self._labels[gate] = f"{gate.state.label} before"
        else:
            kind, _, name = gate.label.partition(":")
            self._names[gate], self._labels[gate] = gate.label, f"{name} taken" if kind == "taken" else name

    def _add_unit(self, gate: Gate) -> None:
        fixed, rules = fixed_error(gate), self._served.get(gate, ())
        allowed = self._allowed.get(gate, LOOSEST) if fixed is None else fixed
        if gate.cut:
            bias, error = self._link_cut(gate, gate.cut, allowed, rules)
        else:
            bias, error = self._link_logic(gate, allowed, rules)
        self._errors[gate] = error if fixed is None else fixed
        self._labels[gate] = label = _shortened(gate.label or self._describe(gate))
        self.units.append(
            Unit(
                id=self._names[gate][5:],
                kind=_KINDS[gate.kind] if gate.inputs or gate.cut else "constant",
                activation="step" if gate.exact else "sigmoid",
                bias=bias + 0.0,
                frozen=gate.exact,
                label=label,
                rules=rules,
            )
        )

    def _link_cut(self, gate: Gate, cut: Cut, allowed: float, rules: tuple[str, ...]) -> tuple[float, float]:
        """Whole numbers are at least ½ from their threshold, as the inputs of logic are."""
        slope, error = (BAND_RISE / cut.band, allowed) if cut.band else _weight(allowed, 0.0)
        target = self._names[gate]
        for name, weight in cut.weights:
            self.links.append(Link(source=f"input:{name}", target=target, weight=slope * weight, rules=rules))
        return -slope * cut.threshold, error

    def _link_logic(self, gate: Gate, allowed: float, rules: tuple[str, ...]) -> tuple[float, float]:
        weight, error = _weight(allowed, sum([self._errors[source] for source, _ in gate.inputs]))
        target, positives = self._names[gate], 0
        for at, (source, positive) in enumerate(gate.inputs):
            positives += positive
            owners = (rules[at],) if gate.kind == "term" else rules
            signed = weight if positive else -weight
            self.links.append(Link(source=self._names[source], target=target, weight=signed, rules=owners))
        if _KINDS[gate.kind] == "or":
            return (len(gate.inputs) - positives - 0.5) * weight, error
        return (0.5 - positives) * weight, error

    def _add_outputs(self, circuit: Circuit) -> None:
        totals: dict[tuple[int, Gate, str], float] = defaultdict(float)
        for index, gate, target, weight in circuit.outputs:
            totals[index, gate, target] += weight
        for (index, gate, target), weight in totals.items():
            rule = self._rules[index]
            scaled = weight * rule.strength if target.startswith("action:") else weight
            self.links.append(Link(source=self._names[gate], target=target, weight=scaled, rules=(rule.id,)))

    def _describe(self, gate: Gate) -> str:
        """Words for a gate that the teacher gave none of its own."""
        if not gate.inputs:
            return "TRUE" if gate.kind == "and" else "FALSE"
        words = []
        for source, positive in gate.inputs[:_LABEL_WIDTH]:
            text = self._labels[source]
            compound = len(source.inputs) > 1 and not source.label and (len(gate.inputs) > 1 or not positive)
            words.append(("" if positive else "NOT ") + (f"({text})" if compound else text))
        return (" OR " if gate.kind == "or" else " AND ").join(words)


def _weight(allowed: float, input_errors: float) -> tuple[float, float]:
    """The least weight that keeps a unit within the error allowed, and the error that it then has."""
    if allowed == 0:
        return 1.0, 0.0
    margin = 0.5 - input_errors
    weight = max(LEAST_WEIGHT, math.ceil(100 * math.log(1 / allowed - 1) / margin) / 100)
    return weight, 1 / (1 + math.exp(weight * margin))


def _provenance(circuit: Circuit, rules: Sequence[Rule]) -> dict[Gate, tuple[str, ...]]:
    """The ids of the rules that each gate serves. A term's are in the order of its inputs."""
    roots: list[list[Gate]] = [[] for _ in rules]
    for output in circuit.outputs:
        roots[output.rule].append(output.gate)
    served: dict[Gate, list[str]] = defaultdict(list)
    for term in circuit.terms:
        for owner, (gate, _) in zip(term.owners or (), term.inputs, strict=True):
            roots[owner].append(gate)
            served[term].append(rules[owner].id)
    for rule, gates in zip(rules, roots, strict=True):
        for gate in serving(gates):
            served[gate].append(rule.id)
    return {gate: tuple(ids) for gate, ids in served.items()}


def _shortened(label: str) -> str:
    return label if len(label) <= _LABEL_WIDTH else label[: _LABEL_WIDTH - 1].rstrip() + "…"
