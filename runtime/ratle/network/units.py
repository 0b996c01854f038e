"""The advice's units: a sparse network, evaluated node by node on packs of samples."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from ratle.advice.wiring import (
    HARD,
    ONE,
    SMOOTH,
    STEP,
    SUM,
    TAKEN,
    Wiring,
)
from ratle.kernels.jit import Doubles, inline, kernel
from ratle.kernels.simd import above, at_least, at_most, load, store, total, zero
from ratle.network.controls import note_taken
from ratle.network.dense import sigmoid
from ratle.network.expressions import run
from ratle_ir.arithmetic import FARTHEST, NEAREST


class Cells(NamedTuple):
    """Working space, each [pack, cell, lane]: float64 with one lane, or float32 with 16."""

    values: NDArray[Any]
    sums: NDArray[Any]
    errors: NDArray[Any]
    registers: Doubles  # the program's


@kernel
def present(
    wiring: Wiring, numbers: Doubles, cells: Cells, slots: NDArray[Any], state: NDArray[Any], count: int
) -> None:
    """Fill the cells that units read. A sample's state is its last action plus 1, then its memory."""
    lanes, actions = cells.values.shape[2], wiring.actions
    for number in range(len(numbers)):
        cells.registers[number] = numbers[number]
    for pack in range((count + lanes - 1) // lanes):
        for lane in range(min(lanes, count - pack * lanes)):
            sample, values = pack * lanes + lane, cells.values[pack, :, lane]
            for action in range(actions):
                values[TAKEN + action] = state[sample, 0] == action + 1
            for memory in range(len(wiring.remembered)):
                values[TAKEN + actions + memory] = state[sample, 1 + memory]
            note_taken(wiring, values, min(int(state[sample, 0]), actions) - 1)
            for read in range(len(wiring.reads)):
                values[wiring.reads[read, 0]] = slots[sample, wiring.reads[read, 1]]
            if len(wiring.program):
                run(wiring.program, cells.registers, slots[sample])
            for result in range(len(wiring.results)):
                values[wiring.results[result, 0]] = cells.registers[wiring.results[result, 1]]


@kernel
def forward(wiring: Wiring, cells: Cells, weights: Doubles, count: int) -> None:
    """Compute every node, in order."""
    first, lanes = wiring.first, cells.values.shape[2]
    for pack in range((count + lanes - 1) // lanes):
        values, sums = cells.values[pack], cells.sums[pack]
        for node in range(len(wiring.activations)):
            compute(wiring, values, sums, weights, first, node)


@inline
def compute(
    wiring: Wiring, values: NDArray[Any], sums: NDArray[Any], weights: Doubles, first: int, node: int
) -> None:
    """Compute one node of a pack. `first` is the first node's cell."""
    if wiring.thresholds[node].cell != ONE:
        _compare(wiring.thresholds[node], values)
    value = zero(values)
    for link in range(wiring.starts[node], wiring.starts[node + 1]):
        value = value + weights[link] * load(values, wiring.sources[link], 0)
    if wiring.activations[node] != SUM:
        store(sums, first + node, 0, value)
        value = sigmoid(value) if wiring.activations[node] == SMOOTH else above(value, 0.0)
    store(values, first + node, 0, value)


@inline
def _compare(test: Any, values: NDArray[Any]) -> None:
    """Fill a threshold's margin."""
    gap = (load(values, test.cell, 0) - test.level) * test.sign
    over, under = above(gap, 0.0), above(zero(values) - gap, 0.0)
    holds = over + (1.0 - over - under) * test.inclusive
    store(
        values,
        test.margin,
        0,
        at_most(at_least(gap * (over - under), NEAREST), FARTHEST) * (holds * 2.0 - 1.0),
    )


@kernel
def backward(wiring: Wiring, cells: Cells, weights: Doubles, into: Doubles, count: int) -> None:
    """From the totals' errors, add each link's gradient to `into`, which may be `weights`.

    `count` must fill whole packs. Each node's error is cleared as it is used.
    """
    starts, sources = wiring.starts, wiring.sources
    first, lanes = wiring.first, cells.values.shape[2]
    for pack in range(count // lanes):
        values, errors = cells.values[pack], cells.errors[pack]
        for node in range(len(wiring.activations) - 1, -1, -1):
            error = load(errors, first + node, 0)
            store(errors, first + node, 0, zero(errors))
            if wiring.activations[node] in (SMOOTH, HARD):
                level, reach = load(cells.sums[pack], first + node, 0), wiring.reach[node]
                value = sigmoid(level) if wiring.activations[node] == HARD else load(values, first + node, 0)
                distance = level * reach
                bell = 1.0 + distance * distance
                error = error * (value * (1.0 - value) + reach / 4 / (bell * bell))
            if wiring.activations[node] == STEP or total(error * error) < 1e-20:
                continue
            for link in range(starts[node], starts[node + 1]):
                source = sources[link]
                if source >= first:
                    store(errors, source, 0, load(errors, source, 0) + weights[link] * error)
                into[link] += wiring.rate_factor[link] * total(error * load(values, source, 0))
