"""How the `replay` learner learns from a batch of old steps, and how far and how fast."""

import math

from ratle.kernels.jit import Flags, inline
from ratle.kernels.random import Stream, uniform
from ratle.kernels.simd import WIDTH
from ratle.learners.memory import TERMINAL, best, fetch, oldest, recall, sweep
from ratle.learners.replay.adam import AVERAGE, GRADIENT, ONLINE, STEADY, cooling, descend
from ratle.learners.replay.effects import contrast, credit, hopeful, imagine, parting_gift, rough, study
from ratle.learners.replay.effort import age, haul, haul_updates, sprint_updates
from ratle.learners.replay.loyalty import doubt, poll
from ratle.learners.replay.scales import clipped, rescale
from ratle.learners.replay.state import Replay
from ratle.learners.replay.trials import stalled
from ratle.learners.stepping import CONTINUED, Rollout
from ratle.network.forward import Batch, Net, action_cell, backpropagate, blend, evaluate, has_advice

#: The steps before the first update, and the time scale on which ε and the rates fall.
WARM_UP, YOUTH = 64, 10_000
NEAREST_HORIZON = 10.0
#: The model learns at every step while advice, or training, is younger than this. Then it falls to an
#: eighth of them, at once or over a long haul.
ATTENTIVE = 2_000
#: The model's extra updates for each step, and the steps over which they die away. After its first steps
#: it crams only if it looks like becoming exact.
EXTRA_STUDIES, CRAMMING, FIRST_STEPS = 50, 250, 128
#: The share of the rate that is left where errors are only noise.
CAUTION = 0.25
#: Conditions learn at their full rate from this update on.
RIPE = 3_000
#: The steady weights are an average over this share of the updates since advice last arrived.
STEADINESS = 0.1
#: The updates over which imagined steps come to count for less.
FADING = 50_000
#: Errors are clipped at first, against wild early targets. Clipping undervalues rare large rewards,
#: so the limit grows by as much again every TRUSTING updates.
FIRST_CLIP, TRUSTING = 0.2, 30_000
#: Where steps can't be foretold, large rewards come by luck, and the limit is this share of the largest.
LUCK = 0.6
#: Weight decay, as a multiple of the rate, where the model is rough and its noise could be memorized.
DECAY = 0.3


@inline
def _set_horizon(learner: Replay) -> None:
    """Choose the discount and λ that the experience so far can support.

    A far horizon with many inputs and few steps fits only noise. And looking ahead pays while one
    step's error echoes in the next, which shows a bias that real rewards can cure, or where the
    next step can be foretold; otherwise it only adds the rewards' noise.
    """
    now, setting = learner.tally[0], learner.settings[0]
    horizon = learner.foresight * math.sqrt(learner.memory.marks[0].written) / learner.seen.shape[1]
    now.discount = min(learner.discount, 1 - 1 / max(horizon, NEAREST_HORIZON))
    echoing = min(max((now.echo / (now.surprise + 1e-30) + 0.1) / 0.3, 0.0), 1.0)
    echoing *= (2 + math.exp(-now.updates / YOUTH)) / 3
    now.signal = max(echoing, credit(learner.effects))
    now.lookahead = now.signal * setting.lookahead


@inline
def _train_model(learner: Replay, net: Net, extra: float, random: Stream) -> None:
    steps, effects = age(learner), learner.effects
    # By chance, since a fixed beat would judge the model at the same steps of every episode.
    if uniform(random) < (1 if steps < ATTENTIVE else max(haul(learner), 1 / 8)):
        if learner.eager and (steps < FIRST_STEPS or hopeful(effects)):
            extra += EXTRA_STUDIES * math.exp(-steps / CRAMMING)
        for turn in range(1 + int(extra)):
            study(effects, learner.memory, net, learner.rows, learner.tally[0].unit, random, turn == 0)


@inline
def learn(learner: Replay, net: Net, rollout: Rollout, event: int) -> None:
    """Renew the newest targets, and make the updates that this step has earned."""
    memory, now = learner.memory, learner.tally[0]
    marks = memory.marks[0]
    if event > CONTINUED or marks.written - marks.swept > len(learner.rows) // 2:
        _set_horizon(learner)
        rescale(net, learner.seen, marks.written, learner.tally)
        sweep(memory, net, AVERAGE, learner.batch, marks.written, len(learner.rows), learner.tally)
        marks.swept = marks.written - marks.players
    if rollout.clock[0].steps < WARM_UP or marks.swept <= oldest(memory):
        return
    extra = sprint_updates(learner)
    now.owed += learner.updates + extra + haul_updates(learner)
    if len(learner.effects.worth):
        _train_model(learner, net, extra, rollout.current.random)
    while now.owed >= 1:
        now.owed -= 1
        now.updates += 1
        end = now.cursor if now.cursor > oldest(memory) else marks.written
        now.cursor = sweep(memory, net, AVERAGE, learner.batch, end, len(learner.rows) // 2, learner.tally)
        _update(learner, net, rollout)
        if now.updates % 8 == 0:
            blend(net, AVERAGE, STEADY, min(1.0, 8 / (STEADINESS * (now.updates - now.advised_at))))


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
        lead = clipped(q[action] - (second if q[action] == first else first), limit)
        urge = -weight * net.gain * lead if legal[action] and second > -math.inf else 0.0
        batch.cells.sums[sample // WIDTH, action_cell(net) + action, sample % WIDTH] = urge


@inline
def _update(learner: Replay, net: Net, rollout: Rollout) -> None:
    """One step of gradient descent on the Huber loss between Q values and their stored targets."""
    memory, batch, setting, count = (
        learner.memory,
        learner.batch,
        learner.settings[0],
        len(learner.rows),
    )
    effects, updates, rows = learner.effects, learner.tally[0].updates, learner.rows
    largest = learner.tally[0].reward_most * learner.tally[0].unit
    limit = max(FIRST_CLIP * (1 + updates / TRUSTING), LUCK * largest * (1 - credit(effects)))
    imagined = setting.imagining * credit(effects) / math.sqrt(1 + updates / FADING)
    for sample in range(count):
        rows[sample] = recall(memory, rollout.current.random)
    cases = len(effects.worth) if imagined else 0
    if cases:
        imagine(effects, memory, net, batch, rows, learner.tally)
    for sample in range(count):
        fetch(memory, rows[sample], batch, sample)
    evaluate(net, ONLINE, batch, count)
    for sample in range(count):
        fact, q, legal = memory.facts[rows[sample]], batch.q[sample], memory.legal[rows[sample]]
        if has_advice(net):
            _coach(net, batch, sample, legal, 1 / count, limit)
            if sample < WIDTH:
                poll(net, batch, sample, legal)
        if sample < cases:
            contrast(effects.worth[sample], q, memory, rows[sample], limit)
        error = clipped(q[fact.action] - fact.target, limit) if fact.action >= 0 else 0.0
        level = 0.0
        if fact.action == TERMINAL and cases:
            gift = parting_gift(memory, rows[sample]) * learner.tally[0].unit
            level = credit(effects) * clipped(best(q, legal) - gift, limit) / len(q)
        for action in range(len(q)):
            q[action] = (error if action == fact.action else level) / count
            if sample < cases:
                q[action] += imagined / cases * effects.worth[sample, action]
    doubt(net, batch, learner.leads, setting.advice_decay)
    backpropagate(net, ONLINE, GRADIENT, batch, count)
    calm = cooling(updates, YOUTH)
    share = max(setting.averaging * calm, 1 / updates)
    # At first, and while no score differs from another, Q is only noise, and conditions would drift off.
    conditions = 0.0 if stalled(learner.standings) else min(1.0, (updates / RIPE) ** 2)
    rate = setting.rate * calm * (CAUTION + (1 - CAUTION) * learner.tally[0].signal ** 2)
    descend(net, learner.strides, rate, share, updates, conditions, DECAY * rough(effects))
