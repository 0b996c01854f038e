"""Replay: raw episodes in order, and the return that each of their steps is now thought to have.

Rows are numbered from the start of training, and a player's next row is `players` further on. There
is no target network. A sweep runs backward through the rows, half a batch for each update, and stores
λ-returns under the averaged weights, so one late reward reaches a whole episode at once.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle.kernels.jit import Flags, Record, Singles, apart, inline, kernel, record
from ratle.kernels.random import Stream, uniform
from ratle.network.acting import View, bonus, commit, perceive
from ratle.network.forward import Batch, Net, evaluate

#: In place of an action, on an episode's last row.
TERMINAL, CUT = -1, -2
#: λ is halved at a step whose action now looks worse than the best by this, one usual reward.
REGRET = 0.1
FACTS = np.dtype(
    (
        np.record,
        [
            ("action", np.int32),
            ("reward", np.float32),  # the environment's, for arriving at this row
            ("bonus", np.float32),  # the reward rules'
            ("target", np.float32),  # for Q(this row, its action), in the network's units
            ("value", np.float32),  # the largest Q here
            ("tail", np.float32),  # what the row before bootstraps from
            ("surprise", np.float32),  # the one-step error of its Q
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
def recall(memory: Memory, random: Stream) -> int:
    """A random row among those with targets. Newer ones come up more often."""
    last, age = memory.marks[0].swept - 1, uniform(random)
    age *= (1 + age * age) / 2
    return int((last - int(age * (last + 1 - oldest(memory)))) % len(memory.facts))


@inline
def fetch(memory: Memory, row: int, batch: Batch, sample: int) -> None:
    for slot in range(memory.slots.shape[1]):
        batch.slots[sample, slot] = memory.slots[row, slot]
    for at in range(memory.state.shape[1]):
        batch.state[sample, at] = memory.state[row, at]


@apart
def sweep(memory: Memory, net: Net, copy: int, batch: Batch, end: int, count: int, tally: Record) -> int:
    """Renew the targets of up to `count` rows before `end`. Returns the first row's number.

    `tally` has the discount, λ as `lookahead`, and the `unit` that turns a reward into the network's.
    It gets the running means of a step's squared surprise, and of that times the next step's: `echo`.
    """
    size, marks, now = len(memory.facts), memory.marks[0], tally[0]
    start = max(oldest(memory), end - count)
    for number in range(start, end):
        fetch(memory, number % size, batch, number - start)
    evaluate(net, copy, batch, end - start)
    for number in range(end - 1, start - 1, -1):
        fact, q = memory.facts[number % size], batch.q[number - start]
        value = best(q, memory.legal[number % size])
        fact.value = fact.tail = 0.0 if fact.action == TERMINAL else value
        fact.surprise = 0.0
        if fact.action >= 0 and number + marks.players < marks.written:
            after = memory.facts[(number + marks.players) % size]
            reward = (after.reward + after.bonus) * now.unit
            fact.target = reward + now.discount * after.tail
            if not fact.explored:
                fact.tail += now.lookahead * (fact.target - value) / (1 + (value - q[fact.action]) / REGRET)
            fact.surprise = reward + now.discount * after.value - q[fact.action]
            if after.action >= 0:
                now.echo += 1e-3 * (fact.surprise * after.surprise - now.echo)
                now.surprise += 1e-3 * (fact.surprise**2 - now.surprise)
    return int(start)


@inline
def best(q: NDArray[Any], legal: Flags) -> float:
    """The largest Q of a legal action; or of any, where later advice has left none."""
    most, overall = -math.inf, -math.inf
    for action in range(len(q)):
        overall = max(overall, q[action])
        if legal[action]:
            most = max(most, q[action])
    return most if most > -math.inf else overall
