"""The `replay` learner's step: act, remember, and learn from a batch of old steps."""

import math
from typing import NamedTuple

from ratle.kernels.acting import FINE, bonus, choose, commit, draw, perceive
from ratle.kernels.adam import AVERAGE, GRADIENT, ONLINE, Strides, descend
from ratle.kernels.chance import uniform
from ratle.kernels.jit import Doubles, Integers, Record, inline, kernel, record
from ratle.kernels.memory import CUT, TERMINAL, Memory, fetch, oldest, remember, sweep
from ratle.kernels.network import Batch, Net, backpropagate, evaluate
from ratle.kernels.scales import note_observation, note_reward, rescale
from ratle.kernels.trials import LONGEST_BOUT, line_up, settle
from ratle.kernels.turns import CONTINUED, STARTED, TERMINATED, Scene, step


class Replay(NamedTuple):
    memory: Memory
    batch: Batch
    strides: Strides
    rows: Integers  # [sample]: the rows of the batch
    seen: Doubles  # what `scales` knows of each slot
    whims: Integers  # [player, (a random action, steps left to repeat it)]
    knobs: Record  # the settings
    tally: Record
    standings: Record
    greedy: Record


def tally() -> Record:
    return record(
        updates=0,
        owed=0.0,  # the part of an update that is due
        cursor=0,  # the row that the sweep has come down to
        rewards=0,
        reward_total=0.0,
        reward_most=0.0,
        unit=1.0,
        discount=0.0,
        lookahead=0.0,
    )


@kernel
def _step(learner: Replay, net: Net, scene: Scene, reward: float, event: int) -> int:
    view, standing = scene.sight, learner.standings[0]
    if event == STARTED:
        _close_episode(learner)
        line_up(learner.standings, net, learner.knobs)
    status = perceive(net, standing.playing, view, len(view.actions), event <= CONTINUED)
    if status != FINE:
        return status
    for player in range(len(view.actions)):
        action, explored = TERMINAL if event == TERMINATED else CUT, False
        if event <= CONTINUED:
            action = _whim(learner, scene, player) if standing.playing == ONLINE else -1
            explored = action >= 0
            action = action if explored else choose(net, view, player, learner.greedy)
        remember(learner.memory, view, player, action, reward, explored)
        note_observation(learner.seen, view.batch.slots[player], learner.memory.marks[0].written)
        if event <= CONTINUED:
            commit(net, view, player, action)
    if event != STARTED:
        note_reward(learner.tally, reward + bonus(view, 0))
        standing.score += reward + bonus(view, 0)
        standing.length += 1
        if event > CONTINUED or standing.length >= LONGEST_BOUT:
            settle(learner.standings, net, learner.knobs)
            if event == CONTINUED:
                line_up(learner.standings, net, learner.knobs)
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
def _learn(learner: Replay, net: Net, scene: Scene, event: int) -> None:
    memory, now, knob = learner.memory, learner.tally[0], learner.knobs[0]
    marks = memory.marks[0]
    if event > CONTINUED or marks.written - marks.swept > len(learner.rows) // 2:
        youth = math.exp(-scene.clock[0].steps / knob.anneal)
        horizon = max(10.0, knob.foresight * math.sqrt(marks.written) / learner.seen.shape[1])
        now.discount = min(knob.discount, 1 - 1 / horizon)
        now.lookahead = knob.lookahead + youth * knob.eagerness
        rescale(net, learner.seen, marks.written, learner.tally, learner.knobs)
        sweep(memory, net, AVERAGE, learner.batch, marks.written, learner.tally)
        marks.swept = marks.written - marks.players
    if scene.clock[0].steps < knob.warmup or marks.swept <= oldest(memory):
        return
    now.owed += knob.updates
    while now.owed >= 1:
        now.owed -= 1
        now.updates += 1
        end = now.cursor if now.cursor > oldest(memory) else marks.written
        now.cursor = sweep(memory, net, AVERAGE, learner.batch, end, learner.tally)
        _update(learner, net, scene)


@inline
def _update(learner: Replay, net: Net, scene: Scene) -> None:
    """One step of gradient descent on the Huber loss between Q values and their stored targets."""
    memory, batch, knob, count = learner.memory, learner.batch, learner.knobs[0], len(learner.rows)
    last, updates = memory.marks[0].swept - 1, learner.tally[0].updates
    span, limit = last + 1 - oldest(memory), knob.huber * (1 + updates / knob.settling)
    for sample in range(count):
        age = uniform(scene.sight.random)
        age *= 1 - knob.recency + knob.recency * age * age
        learner.rows[sample] = (last - int(age * span)) % len(memory.facts)
        fetch(memory, learner.rows[sample], batch, sample)
    evaluate(net, ONLINE, batch, count)
    for sample in range(count):
        fact, q = memory.facts[learner.rows[sample]], batch.q[sample]
        error = q[fact.action] - fact.target if fact.action >= 0 else 0.0
        for action in range(len(q)):
            q[action] = min(max(error, -limit), limit) / count if action == fact.action else 0.0
    backpropagate(net, ONLINE, GRADIENT, batch, count)
    calm = max(knob.least, 1 / math.sqrt(1 + updates / knob.settling))
    descend(net, learner.strides, knob.rate * calm, max(knob.averaging * calm, 1 / updates), updates)
