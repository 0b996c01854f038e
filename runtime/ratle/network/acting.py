"""From Q values to actions: masks, the choice, and the state that carries to the next step."""

import math
from typing import NamedTuple

from ratle.kernels.jit import Doubles, Flags, Integers, Record, inline, kernel, record
from ratle.kernels.random import Stream, uniform
from ratle.network.controls import choose_reals, favour
from ratle.network.dense import exponential, squash
from ratle.network.forward import POLICY, Batch, Net, action_cell, evaluate

#: What a step returns. All but FINE stop the run.
FINE, NOT_FINITE, NO_ACTION = range(3)


class View(NamedTuple):
    """What some players see at one moment, and what they do about it. Each has a row."""

    batch: Batch  # float64, so that frozen units are exact
    allowed: Flags  # in: [player, action], the environment's mask
    legal: Flags  # out: that, less what NEVER forbids
    actions: Integers  # out: [player]
    odds: Doubles  # working space: [action]
    random: Stream


def selection(
    *,
    temperature: float = 0.0,
    epsilon: float = 0.0,
    obey: bool = False,
    squashed: bool = False,
) -> Record:
    """How to choose among the legal actions.

    With `obey`, only among those that the firing rules favour most. Then one at random with
    probability `epsilon`; else by Boltzmann's rule at a `temperature` above 0; else the best. Ties
    are broken at random: a fixed choice would go round in circles. Boltzmann's rule reads the network's
    totals or, with `squashed`, the values in (-1, 1) that they stand for.
    """
    return record(temperature=float(temperature), epsilon=float(epsilon), obey=obey, squashed=squashed)


@inline
def finite(number: float) -> bool:
    """numba's own isfinite tests x - x, which the optimizer is free to turn into 0."""
    return abs(number) < math.inf


@kernel
def perceive(net: Net, copy: int, view: View, count: int, choosing: bool) -> int:
    """Evaluate the view and mask its actions. Only a player who is `choosing` needs a legal one."""
    evaluate(net, copy, view.batch, count)
    values, actions = view.batch.cells.values, net.wiring.actions
    masks = action_cell(net) + actions
    for player in range(count):
        check, options = values[player, -1, 0], 0
        for action in range(actions):
            legal = view.allowed[player, action] and values[player, masks + action, 0] <= 0.5
            view.legal[player, action] = legal
            options += legal
            check += view.batch.q[player, action]
        if not finite(check) or not _sound(net, view, player):
            return NOT_FINITE
        if choosing and options == 0:
            return NO_ACTION
    return FINE


@inline
def _sound(net: Net, view: View, player: int) -> bool:
    """Whether the observation and the derived inputs are finite: a step unit would hide a NaN."""
    slots, values, check = view.batch.slots, view.batch.cells.values, 0.0
    for slot in range(slots.shape[1]):
        check += slots[player, slot]
    if len(net.wiring.program):
        for cell in range(net.wiring.checked):
            check += values[player, cell, 0]
    return finite(check)


@inline
def bonus(view: View, player: int) -> float:
    """What reward rules add for arriving at the view that was just perceived."""
    return float(view.batch.cells.values[player, -1, 0])


@inline
def advised(net: Net, copy: int, batch: Batch, sample: int, action: int) -> float:
    """The total of an action's links from units that fire, and what SET adds to it."""
    wiring, weight, lanes = net.wiring, 0.0, batch.cells.values.shape[2]
    values = batch.cells.values[sample // lanes, :, sample % lanes]
    node = wiring.totals + action
    for link in range(wiring.starts[node], wiring.starts[node + 1]):
        if values[wiring.sources[link]] > 0.5:
            weight += net.links[copy, link]
    return weight + favour(wiring, values, action)


@kernel
def choose(net: Net, copy: int, view: View, player: int, how: Record) -> int:
    """One legal action, for a player whose view that copy of the weights has just perceived."""
    odds, q, actions, way = view.odds, view.batch.q[player], net.wiring.actions, how[0]
    for action in range(actions):
        odds[action] = view.legal[player, action]
    if way.obey:
        _keep_advised(net, copy, view, player)
    if way.epsilon == 0 or uniform(view.random) >= way.epsilon:
        best, top = -1, -math.inf
        for action in range(actions):
            if odds[action] and q[action] > top:
                best, top = action, q[action]
        _weigh(odds, q, q[best], way.temperature, way.squashed)
    return draw(odds, view.random)


@inline
def _weigh(odds: Doubles, q: Doubles, best: float, temperature: float, squashed: bool) -> None:
    """Scale each action's odds by Boltzmann's rule, under which the best action's stay as they are."""
    top = squash(best) if squashed else best
    for action in range(len(odds)):
        if temperature == 0:
            odds[action] *= q[action] == best
        else:
            value = squash(q[action]) if squashed else q[action]
            odds[action] *= exponential((value - top) / temperature)


@kernel
def _keep_advised(net: Net, copy: int, view: View, player: int) -> None:
    odds, most = view.odds, -math.inf
    for action in range(len(odds)):
        odds[action] = advised(net, copy, view.batch, player, action) if odds[action] else -math.inf
        most = max(most, odds[action])
    for action in range(len(odds)):
        odds[action] = odds[action] >= most - 1e-12 * abs(most)


@inline
def draw(odds: Doubles, random: Stream) -> int:
    """An index, with probability in proportion to its odds."""
    whole, chosen = 0.0, 0
    for index in range(len(odds)):
        whole += odds[index]
    left = uniform(random) * whole
    for index in range(len(odds)):
        if odds[index] > 0 and left >= 0:
            chosen = index
            left -= odds[index]
    return chosen


@inline
def commit(net: Net, view: View, player: int, action: int) -> None:
    """Take an action, and make the player's state what the next step must see."""
    view.actions[player] = action
    state, remembered = view.batch.state[player], net.wiring.remembered
    state[0] = action + 1
    for memory in range(len(remembered)):
        state[1 + memory] = view.batch.cells.values[player, remembered[memory], 0]


@kernel
def decide(net: Net, view: View, count: int, how: Record) -> int:
    """Perceive, choose and commit with the policy's weights, learning nothing."""
    status = perceive(net, POLICY, view, count, True)
    if status == FINE:
        for player in range(count):
            choose_reals(net.wiring, view.batch.cells.values[player, :, 0], view.random)
            commit(net, view, player, choose(net, POLICY, view, player, how))
    return status
