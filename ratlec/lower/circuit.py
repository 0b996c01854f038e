"""The circuit: a network as logic, before it has weights."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ratle_ir.expressions import Expression
from ratle_ir.logic import Comparator
from ratlec.limits import MAX_ERRORS

#: `given` is an input or the last action; `earlier` a term of earlier advice; `previous` a state gate's
#: value one step ago. These three become sources of links, and the others become units. A `copy` is
#: NEVER's own version of a term. An `and` of nothing is true, and an `or` of nothing is false.
#: A `branch` is an AND whose last input has a tiny weight, and breaks ties.
Kind = Literal[
    "given", "earlier", "previous", "cut", "and", "or", "not", "state", "sharpen", "term", "copy", "branch"
]
SOURCES = ("given", "earlier", "previous")


class Cut(NamedTuple):
    """Σ weight * input + the margin of `test` > threshold.

    `band` gives it its slope, and is None for whole numbers and in frozen gates. Unless it is `fuzzy`, only
    gradients see that slope. `span` is the width of the margin's usual range.
    """

    weights: tuple[tuple[str, float], ...] = ()
    threshold: float = 0.0
    band: float | None = None
    test: Expression | None = None
    span: float = 1.0
    fuzzy: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Gate:
    """Each of its `inputs` is a gate, and whether it is read as it is (True) or negated.

    A `frozen` gate is a step unit that is never trained. A `hard` one is a step although an input is fuzzy.
    A gate with a `label` is never merged into its reader.
    A term has one input for each rule that defines it, and `owners` are those rules' indices.
    """

    kind: Kind
    inputs: list[tuple["Gate", bool]]
    frozen: bool = False
    label: str = ""
    cut: Cut | None = None
    state: "Gate | None" = None
    owners: list[int] | None = None
    hard: bool = False


Wire = tuple[Gate, bool]


def join(kind: Literal["and", "or"], *gates: Gate) -> Gate:
    return Gate(kind, [(gate, True) for gate in gates], gates[0].frozen)


class Output(NamedTuple):
    """A rule's own link to an action, a control, a mask or the reward. `weight` is the one at STRENGTH 1."""

    rule: int
    gate: Gate
    target: str
    weight: float
    value: Expression | None = None
    relation: Comparator | None = None

    def moved(self, gate: Gate) -> "Output":
        return self if gate is self.gate else self._replace(gate=gate)


@dataclass
class Circuit:
    """`excess` is the rule whose NEVER writes out more derived inputs than the limit allows, if one does."""

    outputs: list[Output] = field(default_factory=list)
    terms: list[Gate] = field(default_factory=list)
    excess: int | None = None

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


def fuzzy_gates(gates: list[Gate], kinds: tuple[Kind, ...] = ("earlier",)) -> set[Gate]:
    """Those that may lie between 0 and 1, since a fuzzy cut or a gate of these `kinds` reaches them."""
    pending = [gate for gate in gates if gate.kind in kinds or (gate.cut and gate.cut.fuzzy)]
    readers, fuzzy = defaultdict(list), set(pending)
    for gate in gates if pending else ():
        if gate.state:
            readers[gate.state].append(gate)
        elif not (gate.hard or gate.frozen):
            for source, _ in gate.inputs:
                readers[source].append(gate)
    while pending:
        for reader in readers.get(pending.pop(), ()):
            if reader not in fuzzy:
                fuzzy.add(reader)
                pending.append(reader)
    return fuzzy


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
