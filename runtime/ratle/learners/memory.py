"""Replay: raw episodes in order, and the return that each of their steps is now thought to have.

Rows are numbered from the start of training, and a player's next row is `players` further on.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle.kernels.jit import Flags, Record, Singles, apart, inline, kernel, record
from ratle.network.acting import View, bonus, commit, perceive
from ratle.network.forward import Batch, Net

#: In place of an action, on an episode's last row.
TERMINAL, CUT = -1, -2

FACTS = np.dtype(
    (
        np.record,
        [
            ("action", np.int32),
            ("reward", np.float32),  # the environment's, for arriving at this row
            ("bonus", np.float32),  # the reward rules'
            ("target", np.float32),  # for Q(this row, its action), in the network's units
            ("tail", np.float32),  # what the row before bootstraps from
            ("explored", np.int32),  # whether the action was a random one
        ],
    )
)


class Memory(NamedTuple):
    """A ring of rows. `marks` has: players; written, the count of rows; swept, of those with targets."""

    slots: Singles
    state: Singles
    allowed: Flags
    legal: Flags
    facts: NDArray[Any]
    marks: Record


def new_memory(rows: int, slots: int, actions: int, players: int) -> Memory:
    """An empty ring, whose `rows` must be a multiple of `players`."""
    return Memory(
        slots=np.zeros((rows, slots), np.float32),
        state=np.zeros((rows, 1), np.float32),
        allowed=np.zeros((rows, actions), bool),
        legal=np.zeros((rows, actions), bool),
        facts=np.zeros(rows, FACTS),
        marks=record(players=players, written=0, swept=0),
    )


@inline
def oldest(memory: Memory) -> int:
    return int(max(0, memory.marks[0].written - len(memory.facts)))


@apart
def remember(memory: Memory, view: View, player: int, action: int, reward: float, explored: bool) -> None:
    """Add a row for a view that has been perceived, and not yet committed."""
    row = memory.marks[0].written % len(memory.facts)
    memory.marks[0].written += 1
    for slot in range(memory.slots.shape[1]):
        memory.slots[row, slot] = view.batch.slots[player, slot]
    for option in range(memory.allowed.shape[1]):
        memory.allowed[row, option] = view.allowed[player, option]
    fact = memory.facts[row]
    fact.action, fact.reward, fact.explored = action, reward, explored
    _note_advice(memory, view, player, row)


@inline
def _note_advice(memory: Memory, view: View, player: int, row: int) -> None:
    for at in range(memory.state.shape[1]):
        memory.state[row, at] = view.batch.state[player, at]
    for option in range(memory.legal.shape[1]):
        memory.legal[row, option] = view.legal[player, option]
    memory.facts[row].bonus = bonus(view, player)


@kernel
def reread(memory: Memory, net: Net, copy: int, view: View) -> None:
    """Work out the state, masks and bonuses that advice which has just arrived gives old episodes."""
    players = memory.marks[0].players
    for player in range(players):
        action = CUT
        for number in range(oldest(memory) + player, memory.marks[0].written, players):
            row = number % len(memory.facts)
            for at in range(memory.state.shape[1] if action < 0 else 0):
                view.batch.state[0, at] = 0.0
            for slot in range(memory.slots.shape[1]):
                view.batch.slots[0, slot] = memory.slots[row, slot]
            for option in range(memory.allowed.shape[1]):
                view.allowed[0, option] = memory.allowed[row, option]
            perceive(net, copy, view, 1, False)
            _note_advice(memory, view, 0, row)
            action = memory.facts[row].action
            commit(net, view, 0, action)


@inline
def fetch(memory: Memory, row: int, batch: Batch, sample: int) -> None:
    for slot in range(memory.slots.shape[1]):
        batch.slots[sample, slot] = memory.slots[row, slot]
    for at in range(memory.state.shape[1]):
        batch.state[sample, at] = memory.state[row, at]


@inline
def best(q: NDArray[Any], legal: Flags) -> float:
    """The largest Q of a legal action; or of any, where later advice has left none."""
    most, overall = -math.inf, -math.inf
    for action in range(len(q)):
        overall = max(overall, q[action])
        if legal[action]:
            most = max(most, q[action])
    return most if most > -math.inf else overall
