"""The `thesis` learner's step: connectionist Q-learning, one experience at a time (the thesis's Table 23).

The network's totals are squashed into Q values in (-1, 1), so advice adds to a total, not to a value.
"""

from typing import NamedTuple

from ratle.kernels.jit import Integers, Record, inline, kernel
from ratle.kernels.random import Stream, below
from ratle.kernels.simd import WIDTH, load, store
from ratle.learners.memory import CUT, TERMINAL, Memory, best, fetch, oldest, remember
from ratle.learners.stepping import CONTINUED, STARTED, TERMINATED, Rollout, step
from ratle.network.acting import FINE, View, bonus, choose, commit, perceive
from ratle.network.dense import PANEL, SOURCES, squash
from ratle.network.forward import POLICY, Batch, Net, backpropagate, evaluate

#: What is trained on after a step: that step, or the saved ones of the thesis's Table 28.
ONLINE, ACTIONS, SEQUENCES = range(3)
#: The bias that keeps a hidden unit at 0, and so out of learning, until it is due.
DORMANT = -40.0


class Thesis(NamedTuple):
    batch: Batch  # online, the network as it was when each player last chose; in replay, a row and the next
    taken: Integers  # [sample]: its action
    memory: Memory  # only replay uses this and the next two
    saved: Integers  # [stretch, (first row, end row)]: a ring of the steps or sequences to train on
    order: Integers  # working space: [stretch]
    method: int
    settings: Record  # the settings
    tally: Record  # stretches saved, where the open one starts, the sum of rewards and their `unit`
    exploring: Record


@inline
def _step(learner: Thesis, net: Net, rollout: Rollout, reward: float, event: int) -> int:
    view, clock = rollout.current, rollout.clock[0]
    if event == STARTED:
        _wake_extra_units(learner, net, clock.episodes)
    status = perceive(net, POLICY, view, len(view.actions), event <= CONTINUED)
    if status != FINE:
        return status
    if event != STARTED:
        _fit_rewards(learner, reward + bonus(view, 0), clock.steps)
        if learner.method == ONLINE:
            _learn_online(learner, net, view, reward, event)
    for player in range(len(view.actions)):
        action = TERMINAL if event == TERMINATED else CUT
        if event <= CONTINUED:
            action = choose(net, POLICY, view, player, learner.exploring)
        if learner.method == ONLINE:
            _retain(learner, view, player, action)
        else:
            remember(learner.memory, view, player, action, reward, False)
        if event <= CONTINUED:
            commit(net, view, player, action)
    if learner.method != ONLINE and _save_stretch(learner, reward + bonus(view, 0), event):
        _replay(learner, net, view.random)
    return FINE


step.register(Thesis, _step)


@inline
def _wake_extra_units(learner: Thesis, net: Net, episodes: int) -> None:
    setting, layer = learner.settings[0], learner.batch.layers.table[0]
    if episodes == setting.extra_hidden_at:
        for unit in range(setting.hidden, setting.hidden + setting.extra_hidden):
            biases = layer[PANEL] + (unit // WIDTH + 1) * (layer[SOURCES] + 1) - 1
            net.dense[POLICY, biases, unit % WIDTH] = 0.0


@inline
def _fit_rewards(learner: Thesis, reward: float, steps: int) -> None:
    """Rewards are shrunk only where the usual one, received for ever, would not fit in (-1, 1)."""
    now = learner.tally[0]
    now.rewards += reward
    room = (steps + 100) * max(1 - learner.settings[0].discount, 0.01)
    now.unit = 1.0 if abs(now.rewards) <= room else room / abs(now.rewards)


@inline
def _retain(learner: Thesis, view: View, player: int, action: int) -> None:
    """Keep a player's choice and the activations behind it, until its outcome is known."""
    held, seen = learner.batch, view.batch
    learner.taken[player] = action
    held.q[player, max(action, 0)] = seen.q[player, max(action, 0)]
    for column in range(0, seen.layers.values.shape[1], WIDTH):
        store(held.layers.values, player, column, load(seen.layers.values, player, column))
    for cell in range(seen.cells.values.shape[1]):
        held.cells.values[player, cell, 0] = seen.cells.values[player, cell, 0]
        held.cells.sums[player, cell, 0] = seen.cells.sums[player, cell, 0]


@inline
def _learn_online(learner: Thesis, net: Net, view: View, reward: float, event: int) -> None:
    for player in range(len(view.actions)):
        ahead = 0.0 if event == TERMINATED else best(view.batch.q[player], view.legal[player])
        _set_error(learner, player, reward + bonus(view, player), ahead)
    backpropagate(net, POLICY, POLICY, learner.batch, len(view.actions))


@inline
def _set_error(learner: Thesis, sample: int, reward: float, ahead: float) -> None:
    """Replace a sample's totals with their steps of descent, given the best total of the state after it."""
    setting, totals, taken = learner.settings[0], learner.batch.q[sample], learner.taken[sample]
    target = min(max(reward * learner.tally[0].unit + setting.discount * squash(ahead), -1.0), 1.0)
    value = squash(totals[taken])
    for action in range(len(totals)):
        totals[action] = 0.0
    totals[taken] = setting.rate * (target - value) * (1 - value * value) / 2


@inline
def _save_stretch(learner: Thesis, reward: float, event: int) -> bool:
    """Save the step just made, or the sequence that its reward ends. Returns whether there was one."""
    now, marks = learner.tally[0], learner.memory.marks[0]
    ended = event != STARTED and (learner.method == ACTIONS or reward != 0)
    if ended:
        stretch = learner.saved[now.stretches % len(learner.saved)]
        stretch[0], stretch[1] = now.start, marks.written - marks.players
        now.stretches += 1
    if ended or event == STARTED:
        now.start = marks.written - marks.players
    return bool(ended)


@kernel
def _replay(learner: Thesis, net: Net, random: Stream) -> None:
    """Train on every saved stretch, in a random order, and on each from its last step to its first."""
    order = learner.order
    count = min(learner.tally[0].stretches, len(order))
    for stretch in range(count):
        other = below(random, stretch + 1)
        order[stretch] = order[other]
        order[other] = stretch
    for at in range(count):
        first, end = learner.saved[order[at], 0], learner.saved[order[at], 1]
        for number in range(end - 1, max(first, oldest(learner.memory)) - 1, -1):
            _learn_again(learner, net, number)


@inline
def _learn_again(learner: Thesis, net: Net, number: int) -> None:
    memory, batch = learner.memory, learner.batch
    row, after = number % len(memory.facts), (number + memory.marks[0].players) % len(memory.facts)
    fetch(memory, row, batch, 0)
    fetch(memory, after, batch, 1)
    evaluate(net, POLICY, batch, 2)
    learner.taken[0], outcome = memory.facts[row].action, memory.facts[after]
    ahead = 0.0 if outcome.action == TERMINAL else best(batch.q[1], memory.legal[after])
    _set_error(learner, 0, outcome.reward + outcome.bonus, ahead)
    backpropagate(net, POLICY, POLICY, batch, 1)
