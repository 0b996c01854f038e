"""The `replay` learner's step: act, remember, and learn from a batch of old steps."""

import math
from typing import NamedTuple

from ratle.kernels.acting import FINE, bonus, choose, commit, perceive
from ratle.kernels.adam import AVERAGE, GRADIENT, ONLINE, Strides, descend
from ratle.kernels.chance import uniform
from ratle.kernels.dense import PANEL
from ratle.kernels.exploring import jolt, whim
from ratle.kernels.jit import Doubles, Flags, Integers, Record, inline, kernel, record
from ratle.kernels.memory import CUT, TERMINAL, Memory, fetch, oldest, remember, sweep
from ratle.kernels.network import Batch, Net, action_cell, backpropagate, evaluate
from ratle.kernels.scales import note_observation, note_reward, rescale
from ratle.kernels.simd import WIDTH
from ratle.kernels.trials import LONGEST_BOUT, line_up, settle
from ratle.kernels.turns import CONTINUED, STARTED, TERMINATED, Scene, step

#: The steps before the first update, and the time scale on which λ and the rates fall.
WARM_UP, YOUTH = 64, 10_000
NEAREST_HORIZON = 10.0
#: Errors are clipped at first, against wild early targets. Clipping undervalues rare large rewards,
#: so the limit grows by as much again every TRUSTING updates.
FIRST_CLIP, TRUSTING = 0.2, 30_000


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
    discount: float
    foresight: float  # the horizon, in steps, is at most this times √(steps seen) / inputs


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
        surprise=0.0,
        echo=0.0,
    )


@kernel
def _step(learner: Replay, net: Net, scene: Scene, reward: float, event: int) -> int:
    view, standing, epsilon = scene.sight, learner.standings[0], learner.knobs[0].epsilon
    if event == STARTED:
        _close_episode(learner)
        _start_bout(learner, net, scene)
    status = perceive(net, standing.playing, view, len(view.actions), event <= CONTINUED)
    if status != FINE:
        return status
    for player in range(len(view.actions)):
        action, explored = TERMINAL if event == TERMINATED else CUT, False
        if event <= CONTINUED:
            action = whim(view, player, learner.whims[player], epsilon) if standing.playing == ONLINE else -1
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
            settle(learner.standings, net)
            if event == CONTINUED:
                _start_bout(learner, net, scene)
        _learn(learner, net, scene, event)
    return FINE


step.register(Replay, _step)


@kernel
def _start_bout(learner: Replay, net: Net, scene: Scene) -> None:
    if line_up(learner.standings, net, learner.knobs[0].exploring):
        jolt(net, learner.batch.layers.table[-1, PANEL], scene.sight.random)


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
def _set_horizon(learner: Replay, steps: int) -> None:
    """Choose the discount and λ that the experience so far can support.

    A far horizon with many inputs and few steps fits only noise. And looking ahead pays while one
    step's error echoes in the next, which shows a bias that real rewards can cure; otherwise it
    only adds their noise.
    """
    now, knob, youth = learner.tally[0], learner.knobs[0], math.exp(-steps / YOUTH)
    horizon = learner.foresight * math.sqrt(learner.memory.marks[0].written) / learner.seen.shape[1]
    now.discount = min(learner.discount, 1 - 1 / max(horizon, NEAREST_HORIZON))
    echoing = min(max((now.echo / (now.surprise + 1e-30) + 0.1) / 0.3, 0.0), 1.0)
    now.lookahead = echoing * knob.lookahead * (1 - (1 - youth) / 3)


@inline
def _learn(learner: Replay, net: Net, scene: Scene, event: int) -> None:
    memory, now, knob = learner.memory, learner.tally[0], learner.knobs[0]
    marks = memory.marks[0]
    if event > CONTINUED or marks.written - marks.swept > len(learner.rows) // 2:
        _set_horizon(learner, scene.clock[0].steps)
        rescale(net, learner.seen, marks.written, learner.tally)
        sweep(memory, net, AVERAGE, learner.batch, marks.written, learner.tally)
        marks.swept = marks.written - marks.players
    if scene.clock[0].steps < WARM_UP or marks.swept <= oldest(memory):
        return
    now.owed += knob.updates
    while now.owed >= 1:
        now.owed -= 1
        now.updates += 1
        end = now.cursor if now.cursor > oldest(memory) else marks.written
        now.cursor = sweep(memory, net, AVERAGE, learner.batch, end, learner.tally)
        _update(learner, net, scene)


@inline
def _coach(net: Net, batch: Batch, sample: int, legal: Flags, weight: float, limit: float) -> None:
    """Urge each condition to hold where the actions that it favours are now thought best, and only there.

    The TD error alone would leave thresholds where they are, since the layers soon make up for them.
    """
    q, first, second = batch.q[sample], -math.inf, -math.inf
    for action in range(len(q)):
        if legal[action]:
            first, second = max(first, q[action]), max(second, min(first, q[action]))
    for action in range(len(q)):
        lead = min(max(q[action] - (second if q[action] == first else first), -limit), limit)
        urge = -weight * net.gain * lead if legal[action] and second > -math.inf else 0.0
        batch.cells.sums[sample // WIDTH, action_cell(net, batch) + action, sample % WIDTH] = urge


@inline
def _update(learner: Replay, net: Net, scene: Scene) -> None:
    """One step of gradient descent on the Huber loss between Q values and their stored targets."""
    memory, batch, knob, count = learner.memory, learner.batch, learner.knobs[0], len(learner.rows)
    last, updates = memory.marks[0].swept - 1, learner.tally[0].updates
    span, limit = last + 1 - oldest(memory), FIRST_CLIP * (1 + updates / TRUSTING)
    for sample in range(count):
        age = uniform(scene.sight.random)
        age *= (1 + age * age) / 2  # newer steps come up more often
        learner.rows[sample] = (last - int(age * span)) % len(memory.facts)
        fetch(memory, learner.rows[sample], batch, sample)
    evaluate(net, ONLINE, batch, count)
    for sample in range(count):
        fact, q = memory.facts[learner.rows[sample]], batch.q[sample]
        _coach(net, batch, sample, memory.legal[learner.rows[sample]], 1 / count, limit)
        error = q[fact.action] - fact.target if fact.action >= 0 else 0.0
        for action in range(len(q)):
            q[action] = min(max(error, -limit), limit) / count if action == fact.action else 0.0
    backpropagate(net, ONLINE, GRADIENT, batch, count)
    calm = max(0.1, 1 / math.sqrt(1 + updates / YOUTH))
    descend(net, learner.strides, knob.rate * calm, max(knob.averaging * calm, 1 / updates), updates)
