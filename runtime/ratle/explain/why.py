"""Why this action: each Q value, split among the rules and the rest of the network."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ratle.envs.controls import choices_for, real_actions
from ratle.envs.masks import Masks
from ratle.envs.spaces import Misfit
from ratle.errors import TaskError
from ratle.explain.conclusions import Concluded, Conclusions
from ratle.explain.explanation import Explanation, assignments
from ratle.explain.parts import by_statement, owners, rule_parts, title
from ratle.kernels.jit import Doubles, bind
from ratle.learners.base import Learner
from ratle.network.acting import FINE, decide
from ratle.network.forward import Batch
from ratle.training.history import Arrival
from ratle_ir import Delta


def why(
    learner: Learner,
    observation: Any,
    state: Doubles | None = None,
    action_mask: Any = None,
    arrivals: Sequence[Arrival] = (),
) -> Explanation:
    """Explain one player's observation. `state` is what `predict` takes with that observation."""
    network, advice = learner.network, learner.network.trained()
    batch, action = _evaluated(learner, observation, state, action_mask)
    cells = {x.source: batch.cells.values[:, network.layout.cells[x.source], 0] for x in advice.links}
    conclusions, parts = Conclusions(network, batch.slots, cells), rule_parts(advice)
    firing = [own for own in parts if any(cells[source][0] > 0.5 for source in own.sources)]
    alone = {x.rule.id: conclusions.of([*x.actions, *x.bans]) for x in firing if x.bans or advice.controls}

    q, actions = batch.q[0], network.layout.actions
    returns = learner.in_reward_units(q)
    # Where a learner squashes its totals, every share of a total shrinks alike.
    near_zero = np.where(np.abs(q) < 1e-9, 1e-9, q)
    scale = network.net.gain * learner.in_reward_units(near_zero) / near_zero
    shares = {rule: share * scale for rule, share in _shares(advice, actions, cells, conclusions).items()}
    bans = {at: tuple(rule for rule, x in alone.items() if not x.legal[at, 0]) for at in range(len(actions))}
    return Explanation(
        actions=actions,
        action=action,
        q=returns,
        rules=shares,
        rest=returns - sum(shares.values()),
        firing=tuple(own.rule.id for own in firing),
        forbidden={actions[at]: rules for at, rules in bans.items() if rules},
        names={rule.id: title(rule) for rule in advice.rules},
        sets={rule: found for rule, x in alone.items() if (found := _targets(advice, x))},
        limits={rule: ranges for rule, x in alone.items() if (ranges := _limits(advice, x))},
        statements=tuple(tuple(x.rule.id for x in group) for group in by_statement(parts, arrivals)),
    )


def _targets(advice: Delta, found: Concluded) -> dict[str, float]:
    pairs = zip(advice.controls, found.targets[:, 0].tolist(), strict=True)
    return {control.name: value for control, value in pairs if not math.isnan(value)}


def _limits(advice: Delta, found: Concluded) -> dict[str, tuple[float, float]]:
    pairs = zip(advice.controls, found.bounds[..., 0].T.tolist(), strict=False)
    return {x.name: (low, high) for x, (low, high) in pairs if (low, high) != (x.low, x.high)}


def _shares(
    advice: Delta, actions: Sequence[str], cells: Mapping[str, Doubles], conclusions: Conclusions
) -> dict[str, Doubles]:
    """Each rule's part of the advice's totals. A SET's weight goes to the value on which all SETs settle."""
    shares, links = {rule.id: np.zeros(len(actions)) for rule in advice.rules}, owners(advice)
    index = {f"action:{name}": at for at, name in enumerate(actions)}
    settled = _targets(advice, conclusions.of([link for link, _ in links])) if advice.controls else {}
    for link, rules in links:
        for rule in rules:
            if link.value is None:
                shares[rule][index[link.target]] += link.weight * cells[link.source][0] / len(rules)
            elif cells[link.source][0] > 0.5 and _targets(advice, conclusions.of([link])):
                moved = replace(link, value=settled[link.target.removeprefix("set:")])
                shares[rule] += conclusions.of([moved]).scores[:, 0] / len(rules)
    return shares


def _evaluated(learner: Learner, observation: Any, state: Any, action_mask: Any) -> tuple[Batch, str | None]:
    """The evaluated batch, and the name of the action that is taken, if any can be."""
    network, space = learner.network, learner.task.observation_space
    slots = np.zeros((1, network.slots.size))
    try:
        if network.slots.stack(observation) not in ((), (1,)):
            raise ValueError("it is a stack of several, and `explain` takes one")
        network.slots.writer(slots)(observation)
        if not np.isfinite(slots).all():
            raise ValueError("it holds a number that is not finite")
    except (ValueError, LookupError, TypeError) as error:
        raise TaskError(f"the observation doesn't fit {space}: {error}") from error
    size = 1 + len(network.layout.states)
    if state is not None and np.size(state) != size:
        raise TaskError(
            f"`state` has {np.size(state)} numbers, and {size} are needed: one row of `predict`'s"
        )
    masks = Masks(learner.task, choices_for(learner.task.action_space, network.advice))
    try:
        given = None if action_mask is None else masks.flags(action_mask, (), "`action_mask`", "actions")
    except Misfit as error:
        raise TaskError(str(error)) from None
    batch = network.evaluate(slots, None if state is None else np.ravel(state))
    view = network.view(1)
    view.batch.slots[...], view.batch.state[...] = batch.slots, batch.state
    masks.fill(view.allowed, slots, given)
    arguments = network.net, view, 1, learner.greedy
    if bind(decide, *arguments)(*arguments) != FINE:
        return batch, None
    if not network.advice.is_continuous:
        return batch, network.layout.actions[view.actions[0]]
    values = real_actions(view.batch.state, np.zeros(len(network.advice.controls)))[0]
    return batch, assignments(
        {x.name: value for x, value in zip(network.advice.controls, values, strict=True)}
    )
