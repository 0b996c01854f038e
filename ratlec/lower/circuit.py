"""The circuit: a network as logic, before it has weights."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ratlec.limits import MAX_ERRORS

#: `given` is an input or the last action; `earlier` a term of earlier advice; `previous` a state gate's
#: value one step ago. These three become sources of links, and the others become units. A `copy` is
#: NEVER's own version of a term. An `and` of nothing is true, and an `or` of nothing is false.
Kind = Literal["given", "earlier", "previous", "cut", "and", "or", "not", "state", "sharpen", "term", "copy"]
SOURCES = ("given", "earlier", "previous")


class Cut(NamedTuple):
    """Σ weight * input > threshold. Its `band` is None for whole numbers and for exact gates."""

    weights: tuple[tuple[str, float], ...]
    threshold: float
    band: float | None


@dataclass(slots=True, eq=False, repr=False)
class Gate:
    """Each of its `inputs` is a gate, and whether it is read as it is (True) or negated.

    An `exact` gate is a frozen step unit. A gate with a `label` is never merged into its reader.
    A term has one input for each rule that defines it, and `owners` are those rules' indices.
    """

    kind: Kind
    inputs: list[tuple["Gate", bool]]
    exact: bool = False
    label: str = ""
    cut: Cut | None = None
    state: "Gate | None" = None
    owners: list[int] | None = None


Wire = tuple[Gate, bool]


class Output(NamedTuple):
    """A rule's own link to an action, a mask or the reward. `weight` is the one at STRENGTH 1."""

    rule: int
    gate: Gate
    target: str
    weight: float


@dataclass
class Circuit:
    outputs: list[Output] = field(default_factory=list)
    terms: list[Gate] = field(default_factory=list)

    def gates(self, cycles: list[list[Gate]] | None = None) -> list[Gate]:
        """The gates that terms and outputs depend on, each after its inputs. Any `cycles` are collected."""
        return ordered(
            [*self.terms, *(output.gate for output in self.outputs)], [] if cycles is None else cycles
        )


def ordered(roots: list[Gate], cycles: list[list[Gate]]) -> list[Gate]:
    """Sort without recursion, as chains of terms are long. States join the `roots` as they are found."""
    order: list[Gate] = []
    finished: dict[Gate, bool] = {}
    for root in roots:
        if root in finished:
            continue
        finished[root] = False
        path = [(root, iter(root.inputs))]
        while path:
            gate, rest = path[-1]
            for source, _ in rest:
                if source not in finished:
                    finished[source] = False
                    path.append((source, iter(source.inputs)))
                    break
                if not finished[source] and len(cycles) < MAX_ERRORS:
                    gates = [step for step, _ in path]
                    cycles.append(gates[gates.index(source) :])
            else:
                path.pop()
                finished[gate] = True
                order.append(gate)
                if gate.state:
                    roots.append(gate.state)
    return order


def serving(roots: Iterable[Gate]) -> Iterator[Gate]:
    """The gates that serve these, through time too, but not through terms, which serve their own rules."""
    pending, seen = list(roots), set()
    while pending:
        gate = pending.pop()
        if gate in seen or gate.kind in ("given", "term"):
            continue
        seen.add(gate)
        yield gate
        pending += [gate.state] if gate.state else [source for source, _ in gate.inputs]
