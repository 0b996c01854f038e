"""Why this action: each Q value, split among the rules and the rest of the network."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ratle.envs.masks import Masks
from ratle.envs.spaces import Misfit, choices
from ratle.errors import TaskError
from ratle.explain.network_policy import action_index
from ratle.explain.parts import owners, rule_parts, title
from ratle.kernels.jit import Doubles, bind
from ratle.learners.base import Learner
from ratle.network.acting import FINE, decide


@dataclass(frozen=True)
class Explanation:
    """Each array has an entry for each action, and `q` is `rest` plus every rule's share."""

    actions: tuple[str, ...]
    action: str | None  # the one that `predict` takes, if any is legal
    q: Doubles  # in the environment's rewards
    rules: dict[str, Doubles]  # by the rule's id
    rest: Doubles
    firing: tuple[str, ...]  # the ids of the rules that fire, with their conditions as now trained
    forbidden: dict[str, tuple[str, ...]]  # by action: the NEVER rules that mask it
    names: dict[str, str]  # by the rule's id: its name, or else its file and line

    def __str__(self) -> str:
        noticeable = 1e-3 * np.ptp(self.q)
        shown = [r for r, x in self.rules.items() if r in self.firing or np.abs(x).max() > noticeable]
        rows = [(self.names[rule], self.rules[rule]) for rule in shown]
        rows += [("the rest", self.rest), ("Q", self.q)]
        left, width = max(len(name) for name, _ in rows), max(10, *map(len, self.actions)) + 2
        lines = [" " * left + "".join(f"{action:>{width}}" for action in self.actions)]
        lines += [f"{name:<{left}}" + "".join(f"{x:>{width}.4g}" for x in row) for name, row in rows]
        for action, rules in self.forbidden.items():
            lines.append(f"{action} is forbidden by {', '.join(self.names[rule] for rule in rules)}")
        return "\n".join([*lines, f"Best: {self.action}" if self.action else "No action is legal"])


def why(
    learner: Learner, observation: Any, state: Doubles | None = None, action_mask: Any = None
) -> Explanation:
    """Explain one player's observation. `state` is what `predict` takes with that observation."""
    network, advice = learner.network, learner.network.trained()
    values, q, chosen = _evaluated(learner, observation, state, action_mask)
    cells, index = network.layout.cells, action_index(network)
    actions = tuple(x.name for x in advice.actions) or tuple(map(str, choices(learner.task.action_space, ())))
    shares = {rule.id: np.zeros(len(actions)) for rule in advice.rules}
    for link, rules in owners(advice):
        value = values[cells[link.source]]
        for rule in rules:
            shares[rule][index[link.target]] += network.net.gain * link.weight * value / len(rules)

    firing, forbidden = [], dict[str, tuple[str, ...]]()
    for parts in rule_parts(advice):
        firing += [parts.rule.id] * any(values[cells[source]] > 0.5 for source in parts.sources)
        for link in parts.outputs:
            if link.target.startswith("forbid:") and values[cells[link.source]] > 0.5:
                name = link.target.removeprefix("forbid:")
                forbidden[name] = tuple(dict.fromkeys((*forbidden.get(name, ()), parts.rule.id)))

    returns = learner.in_reward_units(q)
    # Where a learner squashes its totals, every share of a total shrinks alike.
    near_zero = np.where(np.abs(q) < 1e-9, 1e-9, q)
    scale = learner.in_reward_units(near_zero) / near_zero
    shares = {rule: share * scale for rule, share in shares.items()}
    return Explanation(
        actions=actions,
        action=None if chosen is None else actions[chosen],
        q=returns,
        rules=shares,
        rest=returns - sum(shares.values()),
        firing=tuple(firing),
        forbidden=forbidden,
        names={rule.id: title(rule) for rule in advice.rules},
    )


def _evaluated(learner: Learner, observation: Any, state: Any, action_mask: Any) -> tuple[Any, Any, Any]:
    """The cells' values, the Q values, and the action that is taken, if any can be."""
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
    masks = Masks(learner.task, choices(learner.task.action_space, network.advice.actions))
    try:
        given = None if action_mask is None else masks.flags(action_mask, (), "`action_mask`", "actions")
    except Misfit as error:
        raise TaskError(str(error)) from None
    batch = network.evaluate(slots, None if state is None else np.ravel(state))
    view = network.view(1)
    view.batch.slots[...], view.batch.state[...] = batch.slots, batch.state
    masks.fill(view.allowed, slots, given)
    arguments = network.net, view, 1, learner.greedy
    chosen = int(view.actions[0]) if bind(decide, *arguments)(*arguments) == FINE else None
    return batch.cells.values[0, :, 0], batch.q[0], chosen
