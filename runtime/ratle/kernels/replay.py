"""The `replay` learner's step: act, remember, and learn from a batch of old steps."""

import math
from typing import NamedTuple

from ratle.kernels.acting import FINE, bonus, choose, commit, draw, perceive
from ratle.kernels.adam import AVERAGE, GRADIENT, ONLINE, Strides, descend
from ratle.kernels.chance import below, uniform
from ratle.kernels.jit import Doubles, Integers, Record, inline, kernel, record
from ratle.kernels.memory import CUT, TERMINAL, Memory, fetch, oldest, remember, sweep
from ratle.kernels.network import Batch, Net, backpropagate, evaluate
from ratle.kernels.trials import line_up, settle
from ratle.kernels.turns import CONTINUED, STARTED, TERMINATED, Scene, step


class Replay(NamedTuple):
    memory: Memory
    batch: Batch
    strides: Strides
    rows: Integers  # [sample]: the rows of the batch
    seen: Doubles  # [(mean, sum of squared deviations, largest deviation), slot]
    whims: Integers  # [player, (a random action, steps left to repeat it)]
    knobs: Record  # the settings
    tally: Record
    standings: Record
    greedy: Record


def tally() -> Record:
    return record(updates=0, owed=0.0, cursor=0, reward_total=0.0, reward_most=0.0, rewards=0, unit=1.0)


@kernel
def _step(learner: Replay, net: Net, scene: Scene, reward: float, event: int) -> int:
    view, clock, standing = scene.sight, scene.clock[0], learner.standings[0]
    if event == STARTED:
        _close_episode(learner)
        line_up(learner.standings, net, learner.knobs, learner.tally[0].updates > learner.knobs[0].patience)
    copy = standing.playing
    if copy == ONLINE and learner.knobs[0].smooth:
        copy = AVERAGE
    status = perceive(net, copy, view, len(view.actions), event <= CONTINUED)
    if status != FINE:
        return status
    for player in range(len(view.actions)):
        action, explored = TERMINAL if event == TERMINATED else CUT, False
        if event <= CONTINUED:
            action = _whim(learner, scene, player) if standing.playing == ONLINE else -1
            explored = action >= 0
            action = action if explored else choose(net, view, player, learner.greedy)
        remember(learner.memory, view, player, action, reward, explored)
        if event <= CONTINUED:
            commit(net, view, player, action)
    _measure(learner, scene, reward + bonus(view, 0), event)
    if event > CONTINUED:
        settle(learner.standings, net, learner.knobs, clock.score, clock.length, clock.episodes)
    if event != STARTED:
        _learn(learner, net, scene, event)
    return FINE


step.register(Replay, _step)


@inline
def _close_episode(learner: Replay) -> None:
    """Mark the end of an episode that was abandoned, so that no return runs on into the next."""
    memory = learner.memory
    for player in range(memory.marks[0].players):
        learner.whims[player, 1] = 0
        if memory.marks[0].written:
            fact = memory.facts[(memory.marks[0].written - 1 - player) % len(memory.facts)]
            fact.action = CUT if fact.action >= 0 else fact.action


@inline
def _whim(learner: Replay, scene: Scene, player: int) -> int:
    """An exploring action, or -1. Each is repeated for a while, as in Dabney et al.'s εz-greedy."""
    view, whim, knob = scene.sight, learner.whims[player], learner.knobs[0]
    if whim[1] <= 0 or not view.legal[player, whim[0]]:
        whim[1] = 0
        if uniform(view.random) >= knob.epsilon:
            return -1
        for action in range(len(view.odds)):
            view.odds[action] = view.legal[player, action]
        whim[0] = draw(view.odds, view.random)
        whim[1] = min(1 / (1 - uniform(view.random)), knob.longest_whim)
    whim[1] -= 1
    return int(whim[0])


@inline
def _measure(learner: Replay, scene: Scene, reward: float, event: int) -> None:
    """Keep up the statistics that free learning from the scale of the inputs and of the rewards."""
    seen, slots, now = learner.seen, scene.sight.batch.slots, learner.tally[0]
    count = learner.memory.marks[0].written - len(slots)
    for player in range(len(slots)):
        share = 1 / (count + player + 1)
        for slot in range(slots.shape[1]):
            before = slots[player, slot] - seen[0, slot]
            seen[0, slot] += before * share
            after = slots[player, slot] - seen[0, slot]
            seen[1, slot] += before * after
            seen[2, slot] = max(seen[2, slot], abs(after))
    if event != STARTED:
        now.rewards += 1
        now.reward_total += abs(reward)
        now.reward_most = max(now.reward_most, abs(reward))


@inline
def _rescale(learner: Replay, net: Net) -> None:
    seen, now, knob = learner.seen, learner.tally[0], learner.knobs[0]
    for slot in range(seen.shape[1]):
        size = max(math.sqrt(seen[1, slot] / learner.memory.marks[0].written), seen[2, slot] / knob.clip)
        for copy in (ONLINE, AVERAGE):
            net.standard[copy, 0, slot] = seen[0, slot]
            net.standard[copy, 1, slot] = knob.spread / size if size > 1e-30 else 0.0
    for at in range(len(net.classes)):
        net.standard[ONLINE, 1, net.classes[at, 0]] = net.standard[AVERAGE, 1, net.classes[at, 0]] = 0.0
    if now.reward_most > 0:
        now.unit = 1 / max(knob.usual * now.reward_total / now.rewards, knob.largest * now.reward_most)


@inline
def _learn(learner: Replay, net: Net, scene: Scene, event: int) -> None:
    memory, now, knob = learner.memory, learner.tally[0], learner.knobs[0]
    marks = memory.marks[0]
    if event > CONTINUED or marks.written - marks.swept > len(learner.rows) // 2:
        _rescale(learner, net)
        sweep(memory, net, AVERAGE, learner.batch, marks.written, learner.knobs, now.unit)
        marks.swept = marks.written - marks.players
    if scene.clock[0].steps < knob.warmup or marks.swept <= oldest(memory):
        return
    now.owed += knob.updates
    while now.owed >= 1:
        now.owed -= 1
        now.updates += 1
        if now.updates % knob.sweep_every == 0:
            end = now.cursor if now.cursor > oldest(memory) else marks.written
            now.cursor = sweep(memory, net, AVERAGE, learner.batch, end, learner.knobs, now.unit)
        _update(learner, net, scene)


@inline
def _update(learner: Replay, net: Net, scene: Scene) -> None:
    """One step of gradient descent on the Huber loss between Q values and their stored targets."""
    memory, batch, knob, count = learner.memory, learner.batch, learner.knobs[0], len(learner.rows)
    first, updates = oldest(memory), learner.tally[0].updates
    for sample in range(count):
        row = (first + below(scene.sight.random, memory.marks[0].swept - first)) % len(memory.facts)
        learner.rows[sample] = row
        fetch(memory, row, batch, sample)
    evaluate(net, ONLINE, batch, count)
    for sample in range(count):
        fact, q = memory.facts[learner.rows[sample]], batch.q[sample]
        error = q[fact.action] - fact.target if fact.action >= 0 else 0.0
        for action in range(len(q)):
            q[action] = min(max(error, -knob.huber), knob.huber) / count if action == fact.action else 0.0
    backpropagate(net, ONLINE, GRADIENT, batch, count)
    rate = knob.rate * max(knob.least, 1 / math.sqrt(1 + updates / knob.settling))
    descend(net, learner.strides, learner.knobs, rate, updates)
