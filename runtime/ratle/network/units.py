"""The advice's units: a sparse network, evaluated node by node on packs of samples."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle.advice.wiring import (
    ABS,
    ADD,
    ATAN2,
    CELL,
    DIV,
    DIVIDE,
    KEEP,
    MULTIPLY,
    NEG,
    NUMBER,
    SMOOTH,
    SQRT,
    STEP,
    SUBTRACT,
    SUM,
    TAKEN,
    Wiring,
)
from ratle.kernels.jit import Doubles, inline, kernel
from ratle.kernels.simd import above, load, store, total, zero
from ratle.network.dense import sigmoid


class Cells(NamedTuple):
    """Working space, each [pack, cell, lane]: float64 with one lane, or float32 with 16."""

    values: NDArray[Any]
    sums: NDArray[Any]
    errors: NDArray[Any]
    stack: Doubles


@kernel
def present(wiring: Wiring, cells: Cells, slots: NDArray[Any], state: NDArray[Any], count: int) -> None:
    """Fill the cells that units read. A sample's state is its last action plus 1, then its memory."""
    lanes, actions = cells.values.shape[2], wiring.actions
    for pack in range((count + lanes - 1) // lanes):
        for lane in range(min(lanes, count - pack * lanes)):
            sample, values = pack * lanes + lane, cells.values[pack, :, lane]
            for action in range(actions):
                values[TAKEN + action] = state[sample, 0] == action + 1
            for memory in range(len(wiring.remembered)):
                values[TAKEN + actions + memory] = state[sample, 1 + memory]
            for read in range(len(wiring.reads)):
                values[wiring.reads[read, 0]] = slots[sample, wiring.reads[read, 1]]
            if len(wiring.program):
                _derive(wiring.program, cells.stack, values)


@kernel
def _derive(program: Doubles, stack: Doubles, values: NDArray[Any]) -> None:
    top = -1
    for at in range(len(program)):
        code, operand = int(program[at, 0]), program[at, 1]
        if code <= CELL:
            top += 1
            stack[top] = operand if code == NUMBER else values[int(operand)]
        elif code == KEEP:
            values[int(operand)] = stack[top]
            top -= 1
        elif code <= NEG:
            x = stack[top]
            stack[top] = np.sqrt(x) if code == SQRT else abs(x) if code == ABS else -x
        else:
            top -= 1
            stack[top] = _combine(code, stack[top], stack[top + 1])


@inline
def _combine(code: int, x: float, y: float) -> float:
    if code == ADD:
        return x + y
    if code == SUBTRACT:
        return x - y
    if code == MULTIPLY:
        return x * y
    if code == DIVIDE:
        return x / y
    if code == ATAN2:
        return math.atan2(x, y)
    return x // y if code == DIV else x % y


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
    value = zero(values)
    for link in range(wiring.starts[node], wiring.starts[node + 1]):
        value = value + weights[link] * load(values, wiring.sources[link], 0)
    if wiring.activations[node] == SMOOTH:
        store(sums, first + node, 0, value)
        value = sigmoid(value)
    elif wiring.activations[node] == STEP:
        value = above(value, 0.0)
    store(values, first + node, 0, value)


@kernel
def backward(wiring: Wiring, cells: Cells, weights: Doubles, into: Doubles, count: int) -> None:
    """From the totals' errors, add each link's gradient to `into`, which may be `weights`.

    `count` must fill whole packs. Each node's error is cleared as it is used. Whatever a learner has
    put in a total's `sums` is a further error, for the units that feed it but not for its own links.
    That goes back by the links' given weights: it is about what a rule advises, whatever it now adds.
    """
    starts, sources = wiring.starts, wiring.sources
    first, lanes = wiring.first, cells.values.shape[2]
    for pack in range(count // lanes):
        values, errors = cells.values[pack], cells.errors[pack]
        for node in range(len(wiring.activations) - 1, -1, -1):
            error = load(errors, first + node, 0)
            store(errors, first + node, 0, zero(errors))
            if wiring.activations[node] == SMOOTH:
                value, reach = load(values, first + node, 0), wiring.reach[node]
                distance = load(cells.sums[pack], first + node, 0) * reach
                bell = 1.0 + distance * distance
                error = error * (value * (1.0 - value) + reach / 4 / (bell * bell))
            urge = (
                load(cells.sums[pack], first + node, 0) if wiring.activations[node] == SUM else zero(errors)
            )
            if wiring.activations[node] == STEP or total(error * error + urge * urge) < 1e-20:
                continue
            for link in range(starts[node], starts[node + 1]):
                source = sources[link]
                if source >= first:
                    blame = weights[link] * error + wiring.given[link] * urge
                    store(errors, source, 0, load(errors, source, 0) + blame)
                into[link] += wiring.rate_factor[link] * total(error * load(values, source, 0))
