"""What rules take from the declarations of their inputs: each comparison's band and threshold."""

from collections import defaultdict

from ratle_ir import fold
from ratlec.lower.circuit import Circuit, Cut, Gate, serving


def bands(circuit: Circuit) -> dict[int, str]:
    """By the rule's index, text that changes whenever a new range or type moves one of its own cuts."""
    roots: dict[int, list[Gate]] = defaultdict(list)
    for output in circuit.outputs:
        roots[output.rule].append(output.gate)
    for term in circuit.terms:
        for owner, (gate, _) in zip(term.owners or (), term.inputs, strict=True):
            roots[owner].append(gate)
    return {
        rule: " ".join(sorted({_text(gate.cut) for gate in serving(own) if gate.cut}))
        for rule, own in roots.items()
    }


def _text(cut: Cut) -> str:
    """Rounded, since the order of a sum may change its band's last digits."""
    weights = sorted([f"{fold(name)}*{weight + 0.0}" for name, weight in cut.weights])
    return f"{','.join(weights)}>{cut.threshold + 0.0:.10g}~{cut.band or 0:.10g}"
