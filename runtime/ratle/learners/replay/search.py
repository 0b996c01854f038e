"""Coordinate search over the advice's own numbers (Hooke and Jeeves, 1961), in real episodes.

A mutation changes one thing that a teacher would: a PARAM or a number in a SET, or a comparison's
threshold, or the coefficient of one input in it. NEVER has none of these.
"""

import numpy as np

from ratle.advice.wiring import ONE
from ratle.kernels.jit import Doubles, Integers
from ratle.learners.memory import Memory
from ratle.learners.replay.state import ADVICE
from ratle.network.model import Network


def coordinates(network: Network, random: np.random.Generator) -> Integers:
    """What may change, as places in the links and then the numbers. The numbers are tried first."""
    layout, wiring = network.layout, network.net.wiring
    compares = [node for node, unit in enumerate(network.advice.units) if unit.kind == "fuzzy"]
    links = np.flatnonzero(np.isin(layout.nodes, compares) & (wiring.rate_factor > 0))
    return np.concatenate([len(wiring.given) + np.arange(len(layout.numbers)), random.permutation(links)])


def sample(memory: Memory, count: int, random: np.random.Generator) -> tuple[Doubles, Doubles]:
    """The slots and the state of some old steps."""
    rows = random.integers(min(memory.marks[0].written, len(memory.facts)), size=count)
    return memory.slots[rows].astype(float), memory.state[rows].astype(float)


def mutation(network: Network, place: int, size: float, slots: Doubles, state: Doubles) -> Doubles:
    """A change to the links and numbers that moves this one by `size` of its spread.

    A link's is what moves its comparison by the standard deviation that it has in these states.
    """
    layout, wiring, links = network.layout, network.net.wiring, len(network.net.wiring.given)
    change = np.zeros(links + len(layout.numbers))
    if place >= links:
        change[place] = size * layout.numbers[place - links].spread
        return change
    bias = wiring.starts[layout.nodes[place]]
    cells = network.evaluate(slots, state, ADVICE).cells
    sums, values = (
        cells.sums[:, wiring.first + layout.nodes[place], 0],
        cells.values[:, wiring.sources[place], 0],
    )
    spread = (
        np.subtract(*np.quantile(sums, (0.84, 0.16))) / 2
    )  # A margin is huge where its test is undefined.
    if wiring.sources[place] == ONE:
        change[place] = size * spread
    elif values.std() > 0:
        change[place] = size * spread / values.std()
        change[bias] = -change[place] * values.mean()
    return change
