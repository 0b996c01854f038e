"""The `thesis` learner's step: connectionist Q-learning, one experience at a time (the thesis's Table 23).

The network's totals are squashed into Q values in (-1, 1), so advice adds to a total, not to a value.
"""

import math
from typing import NamedTuple

from ratle.kernels.acting import FINE, bonus, choose, commit, perceive
from ratle.kernels.chance import Stream, below
from ratle.kernels.dense import PANEL, SOURCES
from ratle.kernels.jit import Integers, Record, inline, kernel
from ratle.kernels.memory import CUT, TERMINAL, Memory, _best, fetch, oldest, remember
from ratle.kernels.network import POLICY, Batch, Net, backpropagate, evaluate
from ratle.kernels.simd import WIDTH
from ratle.kernels.turns import CONTINUED, STARTED, TERMINATED, Scene, step

#: What is trained on after a step: that step, or the saved ones of the thesis's Table 28.
ONLINE, ACTIONS, SEQUENCES = range(3)
#: The bias that keeps a hidden unit at 0, and so out of learning, until it is due.
DORMANT = -40.0


class Thesis(NamedTuple):
    memory: Memory
    batch: Batch  # a step's row, and the row after it
    saved: Integers  # [stretch, (first row, end row)]: a ring of the stretches that replay trains on
    order: Integers  # working space: [stretch]
    method: int
    knobs: Record  # the settings
    tally: Record  # stretches saved, where the open one starts, the sum of rewards and their `unit`
    exploring: Record


@inline
def squash(total: float) -> float:
    return 2 / (1 + math.exp(min(-total, 700.0))) - 1


@kernel
def _step(learner: Thesis, net: Net, scene: Scene, reward: float, event: int) -> int:
    view, memory, now = scene.sight, learner.memory, learner.tally[0]
    players = len(view.actions)
    if event == STARTED:
        now.start = memory.marks[0].written
        _wake_extra_units(learner, net, scene.clock[0].episodes)
    status = perceive(net, POLICY, view, players, event <= CONTINUED)
    if status != FINE:
        return status
    for player in range(players):
        action = TERMINAL if event == TERMINATED else CUT
        if event <= CONTINUED:
            action = choose(net, view, player, learner.exploring)
        remember(memory, view, player, action, reward, False)
        if event <= CONTINUED:
            commit(net, view, player, action)
    if event != STARTED:
        _learn(learner, net, scene, reward + bonus(view, 0))
    return FINE


step.register(Thesis, _step)


@inline
def _wake_extra_units(learner: Thesis, net: Net, episodes: int) -> None:
    knob, layer = learner.knobs[0], learner.batch.layers.table[0]
    if episodes == knob.extra_hidden_at:
        for unit in range(knob.hidden, knob.hidden + knob.extra_hidden):
            biases = layer[PANEL] + (unit // WIDTH + 1) * (layer[SOURCES] + 1) - 1
            net.dense[POLICY, biases, unit % WIDTH] = 0.0


@inline
def _learn(learner: Thesis, net: Net, scene: Scene, reward: float) -> None:
    now, knob, view = learner.tally[0], learner.knobs[0], scene.sight
    # Rewards are shrunk only where the usual one, received for ever, would not fit in (-1, 1).
    now.rewards += reward
    usual = abs(now.rewards) / (scene.clock[0].steps + 100)
    now.unit = 1 / max(1.0, usual / max(1 - knob.discount, 0.01))
    end = learner.memory.marks[0].written - len(view.actions)
    if learner.method == ONLINE:
        for player in range(len(view.actions)):
            row = (now.start + player) % len(learner.memory.facts)
            fetch(learner.memory, row, learner.batch, 0)
            evaluate(net, POLICY, learner.batch, 1)
            _correct(learner, net, row, _best(view.batch.q[player], view.legal[player]))
    elif learner.method == ACTIONS or reward != 0:
        stretch = learner.saved[now.stretches % len(learner.saved)]
        stretch[0], stretch[1] = now.start, end
        now.stretches += 1
        _replay(learner, net, view.random)
    else:
        return
    now.start = end


@kernel
def _replay(learner: Thesis, net: Net, random: Stream) -> None:
    """Train on every saved stretch, in a random order, and on each from its last step to its first."""
    memory, batch, order = learner.memory, learner.batch, learner.order
    count = min(learner.tally[0].stretches, len(order))
    for stretch in range(count):
        other = below(random, stretch + 1)
        order[stretch] = order[other]
        order[other] = stretch
    for at in range(count):
        first, end = learner.saved[order[at], 0], learner.saved[order[at], 1]
        for number in range(end - 1, max(first, oldest(memory)) - 1, -1):
            row, after = number % len(memory.facts), (number + memory.marks[0].players) % len(memory.facts)
            fetch(memory, row, batch, 0)
            fetch(memory, after, batch, 1)
            evaluate(net, POLICY, batch, 2)
            _correct(learner, net, row, _best(batch.q[1], memory.legal[after]))


@inline
def _correct(learner: Thesis, net: Net, row: int, next_total: float) -> None:
    """Backpropagate the error of a row's action, whose row is the batch's first and has been evaluated."""
    memory, knob, totals = learner.memory, learner.knobs[0], learner.batch.q[0]
    taken, after = memory.facts[row].action, memory.facts[(row + memory.marks[0].players) % len(memory.facts)]
    target = (after.reward + after.bonus) * learner.tally[0].unit
    if after.action != TERMINAL:
        target += knob.discount * squash(next_total)
    value = squash(totals[taken])
    for action in range(len(totals)):
        totals[action] = 0.0
    totals[taken] = knob.rate * (min(max(target, -1.0), 1.0) - value) * (1 - value * value) / 2
    backpropagate(net, POLICY, POLICY, learner.batch, 1)
