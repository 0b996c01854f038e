"""The Q-network: dense layers, and the units and links of all the advice given so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratle.advice.layout import lay_out
from ratle.advice.linker import Linked
from ratle.advice.numbers import with_numbers
from ratle.envs.making import note
from ratle.envs.spaces import Slots
from ratle.errors import TaskError
from ratle.kernels.jit import Doubles, Integers, Singles, bind
from ratle.kernels.random import stream
from ratle.kernels.simd import WIDTH, aligned
from ratle.network import dense
from ratle.network.acting import View
from ratle.network.dense import Layers
from ratle.network.features import MOST_FEATURES, classes_of, feature_count, moved_features
from ratle.network.forward import POLICY, Batch, Net, evaluate
from ratle.network.index import index_of
from ratle.network.matching import Matches
from ratle.network.units import Cells
from ratle_ir import IR_VERSION, Delta

#: Up to this many units, a view computes them all, so that anyone who watches sees each one's value.
FEW_UNITS = 100


def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def layer_table(features: int, sizes: Sequence[int], activations: Sequence[int]) -> tuple[Integers, int]:
    """The table of `dense.Layers`, whose last layer is linear, and how many rows of weights it needs."""
    table, source, sources, panel = [], 0, features, 0
    for index, size in enumerate(sizes):
        unit = source + padded(sources)
        table.append((source, sources, unit, size, panel, (*activations, dense.LINEAR)[index]))
        source, sources, panel = unit, size, panel + (sources + 1) * padded(size) // WIDTH
    return np.array(table, np.int64).reshape(-1, 6), panel


@dataclass(frozen=True)
class Architecture:
    """What a learner wants of its network."""

    hidden: tuple[int, ...] | None = None  # the hidden layers' sizes; None for no dense layers at all
    activations: tuple[int, ...] = ()  # and what each applies
    shared_output: bool = False  # one more output, added to every action's: a dueling head
    copies: int = 1  # copies of the weights, which all receive new advice
    spares: int = 0  # further arrays of the same shape, which start at zero: gradients, moments
    gain: float = 1.0  # the factor from the IR's links to Q values
    extra_links: int = 0  # the most near-zero links into, and out of, a unit
    inner_links: bool = False  # those to actions start at every unit, and not only at conclusions
    crisp: bool = False  # units never change, and a link to a total counts in full if it fires, else not


class Network:
    """Owns the arrays of a `Net`. Dense weights start at zero, for the learner to fill."""

    def __init__(self, slots: Slots, actions: int, architecture: Architecture) -> None:
        self.slots, self.actions, self.architecture = slots, actions, architecture
        self.advice = Delta(ir_version=IR_VERSION)
        self.layout = lay_out(self.advice, actions, slots)
        self._indexes: dict[bool, Matches] = {}
        self.named = np.zeros(slots.size, np.int64)  # the values of each slot that a ONE_OF makes one-hot
        sizes = (
            ()
            if architecture.hidden is None
            else (*architecture.hidden, actions + architecture.shared_output)
        )
        self.features = int(feature_count(slots, self.named)) if sizes else 0
        if self.features > MOST_FEATURES:
            raise TaskError(
                f"the observation makes {self.features:,} features, and the limit is {MOST_FEATURES:,}. "
                "Shrink it, or split a large Discrete into a MultiDiscrete, with a wrapper"
            )
        self.table, rows = layer_table(self.features, sizes, architecture.activations)
        depth = architecture.copies + architecture.spares
        standard = np.zeros((depth, 2, slots.size), np.float32)
        standard[:, 1] = ~slots.discrete
        self.net = Net(
            wiring=self.layout.wiring,
            links=np.zeros((depth, len(self.layout.wiring.given))),
            numbers=np.zeros((depth, 0)),
            dense=aligned(depth, rows, WIDTH),
            standard=standard,
            classes=classes_of(slots, self.named),
            gain=float(architecture.gain),
        )

    def relink(self, linked: Linked) -> NDArray[np.bool_]:
        """Take on joined advice. What stays keeps its weights. Returns which links are new."""
        old, layout = self.layout, lay_out(linked.advice, self.actions, self.slots)
        biases = {unit.id: at for unit, at in zip(self.advice.units, old.bias_at, strict=True)}
        origins = np.full(len(layout.wiring.given), -1)
        origins[layout.bias_at] = [biases.get(unit.id, -1) for unit in linked.advice.units]
        origins[layout.wiring.starts[layout.wiring.totals : -1]] = old.wiring.starts[old.wiring.totals : -1]
        origins[list(layout.implied.values())] = [old.implied.get(key, -1) for key in layout.implied]
        origins[layout.link_at] = np.append(old.link_at, -1)[list(linked.origins)]
        new: NDArray[np.bool_] = origins < 0
        links = np.ascontiguousarray(np.where(new, 0.0, self.net.links[:, origins]))
        links[: self.architecture.copies, new] = layout.wiring.given[new]
        tuned = {(x.name, x.value): now for x, now in zip(old.numbers, self.net.numbers.T, strict=True)}
        numbers = np.zeros((len(links), len(layout.numbers)))
        for at, number in enumerate(layout.numbers):
            numbers[:, at] = np.clip(
                tuned.get((number.name, number.value), number.value), number.low, number.high
            )
        self.advice, self.layout, self._indexes = linked.advice, layout, {}
        self.net = self.net._replace(wiring=layout.wiring, links=links, numbers=numbers)
        return new

    def copy(self, source: int, target: int, outputs: float = 1.0) -> None:
        """Give one copy another's weights, with the last layer's multiplied by `outputs`."""
        for array in (self.net.links, self.net.numbers, self.net.dense, self.net.standard):
            array[target] = array[source]
        self.net.dense[target, self.table[-1, dense.PANEL] :] *= outputs

    def encode(self, named: Integers) -> Integers | None:
        """Give so many values of each slot a one-hot feature, with weights of 0, so that no Q value changes.

        Returns where the old features now are, or None if nothing has changed. Batches must be made again.
        """
        named = np.maximum(self.named, named * ~self.slots.discrete)
        if not self.features or np.array_equal(named, self.named):
            return None
        if (features := int(feature_count(self.slots, named))) > MOST_FEATURES:
            note(f"ONE_OF inputs would make over {MOST_FEATURES:,} features, so they are read as numbers")
            return None
        old, classes = self.net.dense, classes_of(self.slots, named)
        moved, panels = (
            moved_features(self.slots, self.net.classes, classes),
            padded(self.table[0, dense.UNITS]) // WIDTH,
        )
        table, rows = layer_table(
            features, self.table[:, dense.UNITS].tolist(), self.architecture.activations
        )
        places = (np.arange(panels)[:, None] * (features + 1) + np.append(moved, features)).ravel()
        weights = aligned(len(old), rows, WIDTH)
        weights[:, places], weights[:, panels * (features + 1) :] = np.split(old, [len(places)], axis=1)
        self.named, self.features, self.table = named, features, table
        self.net = self.net._replace(dense=weights, classes=classes)
        return moved

    def set_layer(self, index: int, weights: NDArray[Any], copy: int | None = None) -> None:
        """Give one or every copy of a dense layer these weights: a row for each source, then the biases."""
        _, sources, _, size, panel, _ = self.table[index]
        wide = np.pad(weights, ((0, 0), (0, padded(size) - size)))
        rows = wide.reshape(sources + 1, -1, WIDTH).swapaxes(0, 1).reshape(-1, WIDTH)
        copies = slice(self.architecture.copies) if copy is None else copy
        self.net.dense[copies, panel : panel + len(rows)] = rows

    def initialize_hidden(self, random: np.random.Generator, first: float = 1.0) -> None:
        """Random hidden layers, the `first` so many times as steep. The output layer stays at zero."""
        for index, layer in enumerate(self.table[:-1]):
            sources, size = layer[dense.SOURCES], layer[dense.UNITS]
            active = self.slots.size if index == 0 else sources
            weights = random.uniform(-1, 1, (sources + 1, size)) / np.sqrt(active)
            if index == 0:
                weights[: self.slots.size] *= first
                weights[-1] = random.uniform(-1, 1, size) * 0.3
            self.set_layer(index, weights)

    def layer(self, index: int, copy: int = POLICY) -> Singles:
        """A dense layer's weights, in the shape that `set_layer` takes."""
        _, sources, _, size, panel, _ = self.table[index]
        rows = self.net.dense[copy, panel : panel + (sources + 1) * padded(size) // WIDTH]
        return rows.reshape(-1, sources + 1, WIDTH).swapaxes(0, 1).reshape(sources + 1, -1)[:, :size]

    def trained(self, copy: int = POLICY) -> Delta:
        """The advice, with its weights as they now are."""
        weights = self.net.links[copy]
        units = zip(self.advice.units, weights[self.layout.bias_at].tolist(), strict=True)
        links = zip(self.advice.links, weights[self.layout.link_at].tolist(), strict=True)
        advice = self.advice.model_copy(
            update={
                "units": tuple(replace(unit, bias=bias) for unit, bias in units),
                "links": tuple(replace(link, weight=weight) for link, weight in links),
                "forgets": (),
            }
        )
        return with_numbers(
            advice,
            dict(zip((x.name for x in self.layout.numbers), self.net.numbers[copy].tolist(), strict=True)),
        )

    def batch(self, size: int, *, packed: bool = False, skip: bool = False) -> Batch:
        """Room to evaluate samples, until the next `relink`: exactly, or `packed` in 16s of float32.

        With `skip`, a crisp network keeps only its totals, terms and concluding units up to date.
        """
        number, lanes = (np.float32, WIDTH) if packed else (np.float64, 1)
        values, sums, errors = (
            aligned(size // lanes, self.layout.size, lanes, dtype=number) for _ in range(3)
        )
        values[:, 0] = 1
        width = sum(map(padded, [self.features, *self.table[:, dense.UNITS]]))
        return Batch(
            slots=aligned(size, self.slots.size, dtype=number),
            state=np.zeros((size, 1 + len(self.layout.states)), number),
            q=np.zeros((size, self.actions)),
            layers=Layers(
                table=self.table,
                slots=self.slots.size,
                categories=len(self.net.classes),
                values=aligned(size, width),
                errors=aligned(size, width),
                scales=aligned(size, len(self.table)),
                turned=aligned(padded(self.table[:, dense.UNITS].max(initial=0)), WIDTH),
            ),
            cells=Cells(values, sums, errors, self.layout.registers.copy()),
            matches=self._matches(size, skip=skip),
        )

    def _matches(self, size: int, *, skip: bool) -> Matches | None:
        if not self.architecture.crisp:
            return None
        if skip not in self._indexes:
            self._indexes[skip] = index_of(self.advice, self.layout, skip=skip)
        index = self._indexes[skip]
        return index._replace(fired=np.zeros((size, 1 + len(index.links)), np.uint32))

    def view(self, players: int, seed: int = 0) -> View:
        """Room for some players to see and act, until the next `relink`."""
        allowed = np.ones((players, self.actions), bool)
        actions = np.zeros(players, np.int64)
        batch = self.batch(players, skip=len(self.advice.units) > FEW_UNITS)
        return View(batch, allowed, allowed.copy(), actions, np.zeros(self.actions), stream(seed))

    def evaluate(self, slots: Doubles, state: Doubles | None = None, copy: int = POLICY) -> Batch:
        """Evaluate rows of slots. A cell's values are `batch.cells.values[:, layout.cells[reference], 0]`."""
        batch = self.batch(len(slots))
        batch.slots[...] = slots
        batch.state[...] = 0 if state is None else state
        bind(evaluate, self.net, copy, batch, len(slots))(self.net, copy, batch, len(slots))
        return batch
