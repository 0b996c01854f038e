"""Gives a circuit its weights, and so turns it into units and links."""

import math
from collections import defaultdict
from collections.abc import Sequence

from ratle_ir import Link, Rule, Term, Unit
from ratle_ir.delta import UnitKind
from ratle_ir.expressions import Expression
from ratle_ir.logic import Comparator
from ratlec.lower.circuit import SOURCES, Circuit, Cut, Gate, Wire, fuzzy_gates, serving
from ratlec.lower.margins import LOOSEST, Margins, fixed_error

#: The least weight of a link into a logical unit.
LEAST_WEIGHT = 8.0
#: How much a fuzzy unit's total changes across its band, from 0.1 to 0.9.
BAND_RISE = 2 * math.log(9)
#: The weight of the link that decides whether a branch fires where its condition is half true.
TIE_BREAK = 0.002
_LABEL_WIDTH = 60
_NO_CUT = Cut()
_KINDS: dict[str, UnitKind] = {
    **{"cut": "fuzzy", "and": "and", "or": "or", "not": "not", "branch": "and"},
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
        self._fuzzy = fuzzy_gates(margins.gates)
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
        cut, slope = gate.cut or _NO_CUT, 1.0
        if gate.cut:
            # Whole numbers are at least ½ from their threshold, as the inputs of logic are.
            slope, error = (BAND_RISE / cut.band, allowed) if cut.band else _weight(allowed, 0.0)
            bias = self._link_cut(gate, cut, slope, rules)
        else:
            bias, error = self._link_logic(gate, allowed, rules)
        self._errors[gate] = error if fixed is None else fixed
        self._labels[gate] = label = _shortened(gate.label or self._describe(gate))
        self.units.append(
            Unit(
                id=self._names[gate][5:],
                kind=_KINDS[gate.kind] if gate.inputs or gate.cut else "constant",
                activation="sigmoid" if gate in self._fuzzy else "step",
                bias=bias + 0.0,
                frozen=gate.frozen,
                label=label,
                rules=rules,
                test=cut.test,
                slope=1.0 if cut.test is None else slope,
                span=cut.span,
            )
        )

    def _link_cut(self, gate: Gate, cut: Cut, slope: float, rules: tuple[str, ...]) -> float:
        target = self._names[gate]
        for name, weight in cut.weights:
            self.links.append(Link(source=f"input:{name}", target=target, weight=slope * weight, rules=rules))
        return -slope * cut.threshold

    def _link_logic(self, gate: Gate, allowed: float, rules: tuple[str, ...]) -> tuple[float, float]:
        weight, error = _weight(allowed, sum([self._errors[source] for source, _ in gate.inputs]))
        if gate.hard and gate.kind == "sharpen":  # A power of two, so that its total is not rounded.
            weight, error = LEAST_WEIGHT, 0.0
        target, positives, wires = self._names[gate], 0, _main_inputs(gate)
        for at, (source, positive) in enumerate(wires):
            positives += positive
            owners = (rules[at],) if gate.kind == "term" else rules
            signed = weight if positive else -weight
            self.links.append(Link(source=self._names[source], target=target, weight=signed, rules=owners))
        if _KINDS[gate.kind] == "or":
            return (len(gate.inputs) - positives - 0.5) * weight, error
        bias = (0.5 - positives) * weight
        for source, positive in gate.inputs[len(wires) :]:
            signed = TIE_BREAK if positive else -TIE_BREAK
            self.links.append(Link(source=self._names[source], target=target, weight=signed, rules=rules))
            bias -= signed / 2
        return bias, error

    def _add_outputs(self, circuit: Circuit) -> None:
        totals: dict[tuple[int, Gate, str, Expression | None, Comparator | None], float] = defaultdict(float)
        for index, gate, target, weight, value, relation in circuit.outputs:
            totals[index, gate, target, value, relation] += weight
        for (index, gate, target, value, relation), weight in totals.items():
            rule, source = self._rules[index], self._names[gate]
            weight *= rule.strength if target.startswith(("action:", "set:")) else 1.0
            self.links.append(
                Link(
                    source=source,
                    target=target,
                    weight=weight,
                    rules=(rule.id,),
                    value=value,
                    relation=relation,
                )
            )

    def _describe(self, gate: Gate) -> str:
        """Words for a gate that the teacher gave none of its own."""
        if not gate.inputs:
            return "TRUE" if gate.kind == "and" else "FALSE"
        words = []
        for source, positive in _main_inputs(gate)[:_LABEL_WIDTH]:
            text = self._labels[source]
            compound = len(source.inputs) > 1 and not source.label and (len(gate.inputs) > 1 or not positive)
            words.append(("" if positive else "NOT ") + (f"({text})" if compound else text))
        return (" OR " if gate.kind == "or" else " AND ").join(words)


def _main_inputs(gate: Gate) -> list[Wire]:
    return gate.inputs[:-1] if gate.kind == "branch" else gate.inputs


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
