"""The one evaluation routine, and its gradient.

Q(action) = the layers' output for the action + their shared output + gain * the advice's total.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from ratle.advice.wiring import Wiring
from ratle.kernels.jit import Doubles, Integers, Singles, apart, indices, inline, kernel
from ratle.kernels.simd import load, store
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
        units.present(net.wiring, batch.cells, batch.slots, batch.state, count)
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
        last = batch.layers.table[-1]
        for sample in range(count):
            outputs = batch.layers.values[sample, last[UNIT] :]
            shared = outputs[actions] if last[UNITS] > actions else 0.0
            for action in range(actions):
                batch.q[sample, action] += outputs[action] + shared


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
        for at in range(len(classes)):
            index = slots[sample, classes[at, 0]] - classes[at, 1]
            hot = features[sample, classes[at, 3] :]
            for value in range(classes[at, 2]):
                hot[value] = index == value


@kernel
def backpropagate(net: Net, copy: int, into: int, batch: Batch, count: int) -> None:
    """Add the gradient of Σ batch.q * Q to copy `into`, for samples that `copy` has just evaluated.

    So the caller overwrites `batch.q` with the loss's slopes; or, for plain gradient descent, with
    the slopes times minus the rate, and `into` equal to `copy`.
    """
    errors, first, actions = batch.cells.errors, action_cell(net), net.wiring.actions
    lanes, last = errors.shape[2], batch.layers.table[-1]
    for pack in range(count // lanes):
        for lane in range(lanes):
            slopes = batch.q[pack * lanes + lane]
            outputs, shared = batch.layers.errors[pack * lanes + lane, last[UNIT] :], 0.0
            for action in range(actions):
                errors[pack, first + action, lane] = net.gain * slopes[action]
                outputs[action] = slopes[action]
                shared += slopes[action]
            if last[UNITS] > actions:
                outputs[actions] = shared
    if has_advice(net):
        if len(net.wiring.controls):
            blame_controls(net.wiring, batch.cells.values, errors, count)
            blame_controls(net.wiring, batch.cells.values, batch.cells.sums, count)
        units.backward(net.wiring, batch.cells, net.links[copy], net.links[into], count)
    dense.backward(batch.layers, net.dense[copy], net.dense[into], count)


@apart
def blend(net: Net, source: int, target: int, share: float) -> None:
    """Move one copy of the weights a share of the way to another, and give it that one's features."""
    for link in range(net.links.shape[1]):
        # Written so that a frozen link stays exact, and so does a whole copy.
        net.links[target, link] -= net.links[source, link]
        net.links[target, link] = net.links[source, link] + net.links[target, link] * (1 - share)
    sources, targets = net.dense[source], net.dense[target]
    for row in range(len(targets)):
        store(targets, row, 0, load(targets, row, 0) * (1 - share) + load(sources, row, 0) * share)
    for slot in range(net.standard.shape[2]):
        net.standard[target, 0, slot] = net.standard[source, 0, slot]
        net.standard[target, 1, slot] = net.standard[source, 1, slot]
