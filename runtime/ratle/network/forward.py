"""The one evaluation routine, and its gradient.

Q(action) = the layers' output for the action + their shared output + gain * the advice's total.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from ratle.advice.wiring import Wiring
from ratle.kernels.jit import Doubles, Integers, Singles, apart, indices, inline, kernel
from ratle.kernels.simd import WIDTH, load, store
from ratle.network import dense, units
from ratle.network.controls import apply_controls, blame_controls
from ratle.network.dense import UNIT, UNITS, Layers
from ratle.network.matching import Matches, match
from ratle.network.units import Cells

#: The copy of the weights that predicts and is evaluated. A learner may keep others.
(POLICY,) = indices(0, 1)


class Net(NamedTuple):
    """A network, with every copy of its weights."""

    wiring: Wiring
    links: Doubles  # [copy, link], in the IR's units
    numbers: Doubles  # [copy, number]: the PARAMs, and the numbers in SETs
    dense: Singles  # [copy, row, lane]
    standard: Singles  # [copy, (offset, factor), slot]: how a slot becomes a feature
    classes: Integers  # [one-hot slot, (slot, first value, values, first feature, keeps its number)]
    gain: float


class Batch(NamedTuple):
    """Samples to evaluate, their results, and working space."""

    slots: NDArray[Any]  # in: [sample, slot]
    state: NDArray[Any]  # in: [sample, the last action plus 1, then each remembered value]
    q: Doubles  # out: [sample, action]
    layers: Layers
    cells: Cells
    matches: Matches | None  # only where rules count in full or not at all


@inline
def action_cell(net: Net) -> int:
    """The cell of the first action's total. Those of the masks and of the reward follow."""
    return net.wiring.first + net.wiring.totals


@inline
def has_advice(net: Net) -> bool:
    """Whether there is any unit or link, besides the biases of the totals, which stay at 0."""
    return len(net.wiring.sources) > len(net.wiring.activations) - net.wiring.totals


@kernel
def evaluate(net: Net, copy: int, batch: Batch, count: int) -> None:
    """Compute the units and Q values of the first `count` samples, with one copy of the weights."""
    if has_advice(net):
        units.present(net.wiring, net.numbers[copy], batch.cells, batch.slots, batch.state, count)
        _forward(batch.matches, net.wiring, batch.cells, net.links[copy], count)
        if len(net.wiring.controls):
            apply_controls(net.wiring, batch.cells.values, net.links[copy], count)
    cells, first, actions = batch.cells.values, action_cell(net), net.wiring.actions
    lanes = cells.shape[2]
    for pack in range((count + lanes - 1) // lanes):
        for lane in range(min(lanes, count - pack * lanes)):
            for action in range(actions):
                batch.q[pack * lanes + lane, action] = net.gain * cells[pack, first + action, lane]
    if len(batch.layers.table):
        _encode(net.standard[copy], net.classes, batch.slots, batch.layers.values, count)
        dense.forward(batch.layers, net.dense[copy], count)
        for sample in range(count):
            for action in range(actions):
                batch.q[sample, action] += layer_output(batch, sample, action)


@inline
def layer_output(batch: Batch, sample: int, action: int) -> float:
    """The dense layers' part of an evaluated Q value: the action's own output, and the shared one."""
    layers, actions = batch.layers, batch.q.shape[1]
    first, shared = layers.table[-1, UNIT], layers.table[-1, UNITS] > actions
    return float(
        layers.values[sample, first + action] + (layers.values[sample, first + actions] if shared else 0.0)
    )


@inline
def advice_total(net: Net, batch: Batch, sample: int, action: int) -> float:
    """The advice's part of it."""
    values = batch.cells.values
    lanes = 1 if values.itemsize == 8 else WIDTH
    return float(net.gain * values[sample // lanes, action_cell(net) + action, sample % lanes])


@inline
def _forward(matches: Matches | None, wiring: Wiring, cells: Cells, weights: Doubles, count: int) -> None:
    # The compiler keeps only one branch. It can tell which only by a test of None against an argument.
    if matches is not None:
        match(matches, wiring, cells, weights, count)
    if matches is None:
        units.forward(wiring, cells, weights, count)


@inline
def _encode(standard: Singles, classes: Integers, slots: NDArray[Any], features: Singles, count: int) -> None:
    for sample in range(count):
        for slot in range(slots.shape[1]):
            features[sample, slot] = (slots[sample, slot] - standard[0, slot]) * standard[1, slot]
        for at in range(len(classes)):  # In place of the one-hot features: which of them is on, from 1, or 0.
            index = slots[sample, classes[at, 0]] - classes[at, 1]
            on = 0 <= index < classes[at, 2] and index == int(index)
            features[sample, slots.shape[1] + at] = classes[at, 3] - slots.shape[1] + index + 1 if on else 0


@kernel
def backpropagate(net: Net, copy: int, into: int, batch: Batch, count: int) -> None:
    """Add the gradient of Σ batch.q * Q to copy `into`, for samples that `copy` has just evaluated.

    So the caller overwrites `batch.q` with the loss's slopes; or, for plain gradient descent, with
    the slopes times minus the rate, and `into` equal to `copy`. `count` must fill whole packs.
    """
    if has_advice(net):
        backpropagate_advice(net, copy, into, batch, count)
    backpropagate_layers(net, copy, into, batch, count)


@kernel
def backpropagate_advice(net: Net, copy: int, into: int, batch: Batch, count: int) -> None:
    """The part of `backpropagate` that goes to the advice's links."""
    errors, first, lanes = batch.cells.errors, action_cell(net), batch.cells.errors.shape[2]
    for pack in range(count // lanes):
        for lane in range(lanes):
            for action in range(net.wiring.actions):
                errors[pack, first + action, lane] = net.gain * batch.q[pack * lanes + lane, action]
    if len(net.wiring.controls):
        blame_controls(net.wiring, batch.cells.values, errors, count)
    units.backward(net.wiring, batch.cells, net.links[copy], net.links[into], count)


@kernel
def backpropagate_layers(net: Net, copy: int, into: int, batch: Batch, count: int) -> None:
    """The part that goes to the dense layers."""
    last, actions = batch.layers.table[-1], net.wiring.actions
    for sample in range(count):
        outputs, shared = batch.layers.errors[sample, last[UNIT] :], 0.0
        for action in range(actions):
            outputs[action] = batch.q[sample, action]
            shared += batch.q[sample, action]
        if last[UNITS] > actions:
            outputs[actions] = shared
    dense.backward(batch.layers, net.dense[copy], net.dense[into], count)


@apart
def blend(net: Net, source: int, target: int, share: float) -> None:
    """Move one copy of the weights a share of the way to another, whose numbers and features it takes."""
    for link in range(net.links.shape[1]):
        # Written so that a frozen link stays exact, and so does a whole copy.
        net.links[target, link] -= net.links[source, link]
        net.links[target, link] = net.links[source, link] + net.links[target, link] * (1 - share)
    for number in range(net.numbers.shape[1]):
        net.numbers[target, number] = net.numbers[source, number]
    sources, targets = net.dense[source], net.dense[target]
    for row in range(len(targets)):
        store(targets, row, 0, load(targets, row, 0) * (1 - share) + load(sources, row, 0) * share)
    for slot in range(net.standard.shape[2]):
        net.standard[target, 0, slot] = net.standard[source, 0, slot]
        net.standard[target, 1, slot] = net.standard[source, 1, slot]
