"""What rules take from the declarations of their inputs: each comparison's band and threshold."""

from collections import defaultdict

from ratle_ir import fold
from ratlec.digest import canonical_expression
from ratlec.lower.circuit import Circuit, Cut, Gate, serving


def bands(circuit: Circuit) -> dict[int, str]:
    """By the rule's index, text that changes whenever a new range or type moves one of its own cuts."""
    roots: dict[int, list[Gate]] = defaultdict(list)
    for output in circuit.outputs:
        roots[output.rule].append(output.gate)
    for term in circuit.terms:
        for owner, (gate, _) in zip(term.owners or (), term.inputs, strict=True):
            roots[owner].append(gate)
    texts = {rule: {cut_text(gate.cut) for gate in serving(own) if gate.cut} for rule, own in roots.items()}
    for output in circuit.outputs:
        if output.relation and output.value is not None:  # It holds the values that its PARAMs were given.
            texts[output.rule].add(canonical_expression(output.value))
    return {rule: " ".join(sorted(own)) for rule, own in texts.items()}


def cut_text(cut: Cut) -> str:
    """Rounded, since the order of a sum may change its band's last digits."""
    if cut.test is not None:
        return f"{canonical_expression(cut.test)}>{cut.threshold:.10g}~{cut.band or 0:.10g}{'~' * cut.fuzzy}"
    weights = sorted([f"{fold(name)}*{weight + 0.0}" for name, weight in cut.weights])
    return f"{','.join(weights)}>{cut.threshold + 0.0:.10g}~{cut.band or 0:.10g}"
