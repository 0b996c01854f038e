"""Learning from a batch of old steps: Q from its returns, and the advice from the soft policy."""

import math

from ratle.kernels.jit import apart, inline
from ratle.kernels.random import Stream
from ratle.learners.memory import TERMINAL, fetch, oldest
from ratle.learners.replay.dynamics import contrast, final_value, fit_model, imagine, trust
from ratle.learners.replay.returns import RUNNING, recall, sweep
from ratle.learners.replay.scales import rescale
from ratle.learners.replay.soft_policy import action_gap, soft_policy
from ratle.learners.replay.state import GRADIENT, ONLINE, SMOOTHED, TARGET, Replay
from ratle.network.adam import descend
from ratle.network.forward import (
    Net,
    backpropagate_advice,
    backpropagate_layers,
    blend,
    evaluate,
    has_advice,
    layer_output,
)

#: Unless a discount is set, 1 / (1 - discount) is HORIZON * √steps / inputs, within this range.
HORIZON, NEAREST_HORIZON, FARTHEST_HORIZON = 8.0, 10.0, 100.0
#: The smoothed weights move once in so many updates, which only saves time.
SMOOTHING_PERIOD = 8


@inline
def annealed(learner: Replay, count: int) -> float:
    """The share of a first rate that is left after so many steps or updates."""
    return 1 / math.sqrt(1 + count / learner.settings[0].annealing)


@inline
def _discount(learner: Replay) -> float:
    """A far horizon with many inputs and few steps fits only noise (Jiang et al., 2015)."""
    setting = learner.settings[0]
    if setting.discount >= 0:
        return float(setting.discount)
    horizon = HORIZON * math.sqrt(learner.memory.marks[0].written) / learner.seen.shape[1]
    return float(1 - 1 / min(max(horizon, NEAREST_HORIZON), FARTHEST_HORIZON))


@inline
def learn(learner: Replay, net: Net, ended: bool, random: Stream) -> None:
    """Renew the newest targets, and make the updates that this step has earned."""
    memory, now, setting, size = learner.memory, learner.fitted[0], learner.settings[0], len(learner.rows)
    marks = memory.marks[0]
    if ended or marks.written - marks.swept > size // 2:
        now.discount = _discount(learner)
        rescale(net, learner.seen, marks.written, learner.fitted)
        sweep(learner, net, marks.written, size)
        marks.swept = marks.written - marks.players
    if now.rewards < size or marks.swept <= oldest(memory):
        return
    now.owed += setting.updates + setting.early_updates * math.exp(-now.rewards / setting.annealing)
    fresh = True
    while now.owed >= 1:
        now.owed -= 1
        now.updates += 1
        left = annealed(learner, now.updates)
        if len(learner.model.returns):
            fit_model(learner, net, left, random, fresh)
        now.cursor = sweep(
            learner, net, now.cursor if now.cursor > oldest(memory) else marks.written, size // 2
        )
        _find_gradient(learner, net, setting.imagining * trust(learner), random)
        descend(net, learner.strides, setting.rate * left, setting.averaging * left, now.updates)
        if now.updates % SMOOTHING_PERIOD == 0:
            window = max(setting.smoothing * now.updates, SMOOTHING_PERIOD)
            blend(net, TARGET, SMOOTHED, SMOOTHING_PERIOD / window)
        cooled = math.sqrt(1 + now.rewards / setting.cooling)
        now.tau = setting.temperature * math.exp(now.log_gap) / cooled + 1e-6
        fresh = False


@apart
def _find_gradient(learner: Replay, net: Net, imagined: float, random: Stream) -> None:
    """Of Q's squared error, real and `imagined`, and of the prior's cross-entropy with the soft policy."""
    memory, batch, rows, now = learner.memory, learner.batch, learner.rows, learner.fitted[0]
    count, cases = len(rows), len(learner.model.returns) if imagined else 0
    for sample in range(count):
        rows[sample] = recall(memory, random)
    if cases:
        imagine(learner, net)
    for sample in range(count):
        fetch(memory, rows[sample], batch, sample)
    evaluate(net, ONLINE, batch, count)
    for sample in range(count):
        fact, slopes = memory.facts[rows[sample]], batch.q[sample]
        gap = action_gap(batch, sample, memory.legal[rows[sample]])
        if gap > 0:
            now.log_gap += RUNNING * (math.log(gap) - now.log_gap)
        if sample < cases:
            contrast(learner, sample)
        for action in range(len(slopes)):
            slopes[action] = (
                imagined / cases * learner.model.returns[sample, action] if sample < cases else 0.0
            )
            if fact.action == TERMINAL and cases:
                error = layer_output(batch, sample, action) - final_value(memory, rows[sample]) * now.unit
                slopes[action] += trust(learner) * error / (count * len(slopes))
        if fact.action >= 0:
            error = layer_output(batch, sample, fact.action) - fact.target
            slopes[fact.action] += error / count
            now.loss += RUNNING * (error * error - now.loss)
    backpropagate_layers(net, ONLINE, GRADIENT, batch, count)
    if has_advice(net) and learner.settings[0].condition_rate:
        _distill(learner, net)


@inline
def _distill(learner: Replay, net: Net) -> None:
    """Move the advice toward the soft policy, as Distral moves its prior (Teh et al., 2017).

    Where Q is silent the two agree, and nothing moves. Where Q keeps disagreeing, a rule's conditions
    shift or its strength fades.
    """
    batch, policy, prior = learner.batch, learner.odds[0], learner.odds[1]
    for sample in range(len(learner.rows)):
        row = learner.rows[sample]
        legal, acted = learner.memory.legal[row], learner.memory.facts[row].action >= 0
        soft_policy(net, batch, sample, legal, learner.fitted[0].tau, policy)
        soft_policy(net, batch, sample, legal, math.inf, prior)
        for action in range(len(prior)):
            batch.q[sample, action] = acted * (prior[action] - policy[action]) / len(learner.rows)
    backpropagate_advice(net, ONLINE, GRADIENT, batch, len(learner.rows))
