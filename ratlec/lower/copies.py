"""What NEVER rules copy from the definitions of terms."""

from collections import defaultdict
from dataclasses import dataclass, field

from ratle_ir import fold
from ratlec.digest import hashed
from ratlec.limits import MAX_COPIES
from ratlec.lower.bands import cut_text
from ratlec.lower.circuit import Circuit, Gate, serving


@dataclass
class Copies:
    """By the rule's index: a hash of the definitions it copies, and a term it would but cannot copy.

    `excess` is the rule that takes the copies past their limit, if one does.
    """

    digests: dict[int, str] = field(default_factory=dict)
    earlier: dict[int, str] = field(default_factory=dict)
    excess: int | None = None


def find_copies(circuit: Circuit, gates: list[Gate]) -> Copies:
    """`gates` are the circuit's, in order."""
    copies = Copies(excess=circuit.excess)
    if not any(gate.kind in ("copy", "earlier") for gate in gates):
        return copies
    roots = defaultdict(list)
    for output in circuit.outputs:
        if output.gate.frozen:
            roots[output.rule].append(output.gate)
    hashes, total = _hashes(gates), 0
    for rule, own in roots.items():
        used = list(serving(own))
        if earlier := [gate.label.removeprefix("term:") for gate in used if gate.kind == "earlier"]:
            copies.earlier[rule] = earlier[0]
        if copied := sorted(hashes[gate] for gate in used if gate.kind in ("copy", "state")):
            copies.digests[rule] = hashed(" ".join(copied))
            total += len(used)
        if total > MAX_COPIES:
            copies.excess = rule
            break
    return copies


def _hashes(gates: list[Gate]) -> dict[Gate, str]:
    hashes: dict[Gate, str] = {}
    for gate in gates:
        if gate.frozen:
            inputs = sorted(f"{hashes.get(source) or _name(source)}{sign}" for source, sign in gate.inputs)
            cut = gate.cut and cut_text(gate.cut)
            name = _name(gate) if gate.kind in ("copy", "state") else ""
            hashes[gate] = hashed(f"{gate.kind} {name} {cut} {inputs}")
    return hashes


def _name(gate: Gate) -> str:
    return fold(f"previous {gate.state.label}" if gate.state else gate.label)
