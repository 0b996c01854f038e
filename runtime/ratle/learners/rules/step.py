"""The `rules` learner's step: Soar's temporal-difference update, which moves only the rules' values.

An action's Q is the sum of its links that fire. Each link is its rule's value times a fixed share:
1 for a Soar rule, and for advice the link's weight at STRENGTH 1.
"""

import math
from typing import Any, NamedTuple

from ratle.kernels.jit import Record, inline, kernel, record_type
from ratle.learners.stepping import CONTINUED, STARTED, TERMINATED, Rollout, step
from ratle.network.acting import FINE, View, bonus, choose, commit, draw, perceive
from ratle.network.controls import closeness
from ratle.network.forward import POLICY, Net

NORMAL, EXPONENTIAL, LOGARITHMIC = range(3)
EPSILON_GREEDY, BOLTZMANN, SOFTMAX = range(3)

#: A rule: one of its links, and how often its value has moved.
RULE = record_type(link="i8", updates="i8")
#: A link: its rule (or -1), its action or else its control (or -1), its share, and the next link
#: of a ring of that rule's links.
SHARE = record_type(rule="i8", action="i8", control="i8", share="f8", next="i8")
#: A rule, for one player: its eligibility trace, and its shares in the choice that awaits its update.
#: The first `Wait.count` records also hold, as `member`, the rules that are `listed` as having either.
CREDIT = record_type(eligibility="f8", shares="f8", member="i8", listed="?")
#: A player: whether a choice awaits its update, the discounted reward since, and the decisions since
#: that matched no rule.
WAIT = record_type(reward="f8", gap="i8", count="i8", waiting="?")


class Rules(NamedTuple):
    rules: Record  # [rule]
    shares: Record  # [link]
    credits: Record  # [player, rule]
    waits: Record  # [player]
    settings: Record  # the settings
    exploring: Record


@kernel
def _step(learner: Rules, net: Net, rollout: Rollout, reward: float, event: int) -> int:
    view = rollout.current
    status = perceive(net, POLICY, view, len(view.actions), event <= CONTINUED)
    if status != FINE:
        return status
    _cool(learner, rollout.clock[0].steps)
    for player in range(len(view.actions)):
        action = -1 if event == TERMINATED else _choose(learner, net, view, player)
        if learner.settings[0].learning:
            _learn(learner, net, view, player, action, reward + bonus(view, player), event)
        if event <= CONTINUED:
            commit(net, view, player, action)
    return FINE


step.register(Rules, _step)


@inline
def _cool(learner: Rules, steps: int) -> None:
    setting, way = learner.settings[0], learner.exploring[0]
    if setting.exploration == BOLTZMANN:
        way.temperature = _reduced(
            setting.temperature, setting.temperature_factor, setting.temperature_drop, steps
        )
    else:
        way.epsilon = _reduced(setting.epsilon, setting.epsilon_factor, setting.epsilon_drop, steps)


@inline
def _reduced(start: float, factor: float, drop: float, steps: int) -> float:
    return max(start * (1.0 if factor == 1 else math.pow(factor, steps)) - drop * steps, 0.0)


@inline
def _choose(learner: Rules, net: Net, view: View, player: int) -> int:
    """An action, or -1 if none is legal, as may be where an episode is cut."""
    q, legal, options, positive = view.batch.q[player], view.legal[player], 0, False
    for action in range(len(q)):
        options += legal[action]
        positive |= legal[action] and q[action] > 0
    if options == 0:
        return -1
    if learner.settings[0].exploration != SOFTMAX:
        return choose(net, POLICY, view, player, learner.exploring)
    for action in range(len(q)):
        view.odds[action] = legal[action] * (max(q[action], 0.0) if positive else 1.0)
    return draw(view.odds, view.random)


@inline
def _learn(learner: Rules, net: Net, view: View, player: int, action: int, reward: float, event: int) -> None:
    """Update the choice that waits, now that `action` has been chosen after it; then let `action` wait."""
    setting, wait, credits = learner.settings[0], learner.waits[player], learner.credits[player]
    q = view.batch.q[player]
    if event == STARTED:
        _clear_traces(credits, wait)
        _release(credits, wait)
        wait.reward, wait.gap = 0.0, 0
    elif wait.waiting:
        wait.reward += reward * _discount(setting, wait)
    target = action
    if setting.off_policy and action >= 0:
        for other in range(len(q)):
            if view.legal[player, other] and q[other] > q[target]:
                target = other
    if event >= TERMINATED or not setting.temporal_extension or _matched(learner, net, view, player, target):
        if wait.waiting:
            _update(learner, net, player, q[target] if target >= 0 else 0.0)
        wait.reward, wait.gap = 0.0, 0
    if target != action:
        _clear_traces(credits, wait)
    if event <= CONTINUED:
        _await(learner, net, view, player, action)


@inline
def _discount(setting: Any, wait: Any) -> float:
    """The discount across the gap so far."""
    return math.pow(setting.discount, wait.gap) if wait.gap and setting.temporal_discount else 1.0


@inline
def _share(learner: Rules, net: Net, view: View, player: int, link: int, action: int) -> float:
    """What a link that fired adds to an action's Q, for each unit of its rule's value."""
    part, values = learner.shares[link], view.batch.cells.values[player, :, 0]
    if part.control >= 0 and action >= 0:
        return float(part.share * closeness(net.wiring, values, part.control, action))
    return float(part.share * (part.action == action))


@inline
def _matched(learner: Rules, net: Net, view: View, player: int, action: int) -> bool:
    found, fired = False, view.batch.matches.fired[player]  # type: ignore[union-attr]
    for link in fired[1 : 1 + fired[0]]:
        found |= _share(learner, net, view, player, link, action) != 0
    return found


@inline
def _await(learner: Rules, net: Net, view: View, player: int, action: int) -> None:
    """Note the rules behind a choice. One that has none is a gap, across which the last one waits on."""
    wait, credits = learner.waits[player], learner.credits[player]
    if learner.settings[0].temporal_extension and not _matched(learner, net, view, player, action):
        wait.gap += wait.waiting
        return
    _release(credits, wait)
    fired = view.batch.matches.fired[player]  # type: ignore[union-attr]
    for link in fired[1 : 1 + fired[0]]:
        part, share = learner.shares[link], _share(learner, net, view, player, link, action)
        if share:
            credit = credits[part.rule]
            credit.shares += share
            wait.waiting = True
            if not credit.listed and wait.count < len(credits):
                credit.listed, credits[wait.count].member = True, part.rule
                wait.count += 1


@inline
def _release(credits: Record, wait: Any) -> None:
    """End the wait, and list only the rules that still have a trace."""
    kept = 0
    for at in range(wait.count):
        rule = credits[at].member
        credit = credits[rule]
        credit.shares, credit.listed = 0.0, credit.eligibility != 0
        credits[kept].member = rule
        kept += credit.listed
    wait.count, wait.waiting = kept, False


@inline
def _clear_traces(credits: Record, wait: Any) -> None:
    for at in range(wait.count):
        credits[credits[at].member].eligibility = 0.0


@inline
def _update(learner: Rules, net: Net, player: int, after: float) -> None:
    """Share the error out so that the choice's Q moves by `rate` times it: 1/n each, among n Soar rules."""
    setting, wait, credits = learner.settings[0], learner.waits[player], learner.credits[player]
    discount, before, norm = setting.discount * _discount(setting, wait), 0.0, 0.0
    for at in range(wait.count):
        rule = credits[at].member
        link, shares = learner.rules[rule].link, credits[rule].shares
        before += shares * net.links[POLICY, link] / learner.shares[link].share
        norm += shares * shares
    error = wait.reward + discount * after - before
    for at in range(wait.count):
        rule, credit = learner.rules[credits[at].member], credits[credits[at].member]
        credit.eligibility *= setting.trace_decay * discount
        if abs(credit.eligibility) < setting.trace_tolerance:
            credit.eligibility = 0.0
        if credit.shares:
            credit.eligibility += credit.shares / norm
        if credit.eligibility:
            _move(learner, net, rule.link, _rate(setting, rule.updates) * credit.eligibility * error)
            rule.updates += 1


@inline
def _rate(setting: Any, updates: int) -> float:
    if setting.decay_mode == NORMAL:
        return float(setting.rate)
    return 1 / (updates + 1) if setting.decay_mode == EXPONENTIAL else 1 / (math.log(updates + 1) + 1)


@inline
def _move(learner: Rules, net: Net, first: int, change: float) -> None:
    """Change a rule's value, in all its links."""
    link = first
    while True:
        net.links[POLICY, link] += learner.shares[link].share * change
        link = learner.shares[link].next
        if link == first:
            return
