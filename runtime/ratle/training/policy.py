"""`predict`: the agent's policy as a function of observations, apart from any environment."""

from typing import Any

import numpy as np

from ratle.envs.controls import real_actions
from ratle.envs.masks import Masks
from ratle.envs.spaces import Misfit
from ratle.errors import RunError, TaskError
from ratle.kernels.jit import Doubles, bind
from ratle.kernels.random import Stream
from ratle.learners.base import Learner
from ratle.network.acting import View, decide
from ratle.network.model import Network
from ratle.training.drivers import cause


class Policy:
    """Decides for stacks of observations of one shape, until the next advice is linked."""

    def __init__(self, learner: Learner, choices: list[Any], stack: tuple[int, ...], random: Stream) -> None:
        network = self.network = learner.network
        self.stack, self.count, self.learner = stack, int(np.prod(stack)), learner
        self.view = network.view(self.count)._replace(random=random)
        self.choices, self._continuous = np.array(choices), network.advice.is_continuous
        self._write = learner.task.slots.writer(self.view.batch.slots, stack)
        self._chosen, self._allowed = (
            self.view.actions.reshape(stack),
            self.view.allowed.reshape(*stack, len(choices)),
        )
        self._decide = bind(decide, network.net, self.view, 1, learner.tested)
        self._remembers = any(x.source.startswith(("previous:", "taken:")) for x in network.advice.links)
        self._masks, self._masked = Masks(learner.task, choices), True

    def __call__(
        self,
        observation: Any,
        state: Doubles | None,
        episode_start: Any,
        action_mask: Any,
        action_masks: Any,
    ) -> tuple[Any, Doubles | None]:
        view = self.view
        self._write(observation)
        if self._remembers:
            self._recall(state, episode_start)
        if action_mask is not None or action_masks is not None or self._masked:
            self._mask(action_mask, action_masks)
        if status := self._decide(self.network.net, view, self.count, self.learner.tested):
            raise RunError(cause(status, self.network, view))
        if self._continuous:
            actions = real_actions(view.batch.state, self.choices[0]).reshape(
                *self.stack, *self.choices.shape[1:]
            )
        else:
            actions = self.choices[self._chosen if self.stack else view.actions.item(0)]
        return (
            actions.copy() if self.choices.ndim > 1 else actions,
            view.batch.state.copy() if self._remembers else None,
        )

    def _recall(self, state: Doubles | None, episode_start: Any) -> None:
        own = self.view.batch.state
        if state is not None and np.shape(state) != own.shape:
            raise TaskError(
                f"`state` has shape {np.shape(state)}, and {own.shape} is needed. Pass what the last "
                "`predict` returned, or None after new advice"
            )
        own[...] = 0 if state is None else state
        if episode_start is not None and episode_start is not False:
            starts = np.asarray(episode_start, bool).reshape(-1)
            if len(starts) not in (1, self.count, *self.stack[:1]):
                raise TaskError(f"`episode_start` has {len(starts)} flags, for {self.count} observations")
            own.reshape(len(starts), -1)[starts] = 0  # A team's players share a flag.

    def _mask(self, action_mask: Any, action_masks: Any) -> None:
        masks, given = self._masks, None
        try:
            if action_mask is not None:
                given = masks.flags(action_mask, self.stack, "`action_mask`", "actions")
            if action_masks is not None:
                also = masks.flags(action_masks, self.stack, "`action_masks`", "values")
                given = also if given is None else given & also
        except Misfit as error:
            raise TaskError(str(error)) from None
        masks.fill(self._allowed, self.view.batch.slots, given)
        self._masked = given is not None or masks.observed is not None


def forbids(network: Network, view: View) -> bool:
    """Whether NEVER rules out what any of a view's players has committed to."""
    state, cells = view.batch.state, network.layout.cells
    values = network.evaluate(view.batch.slots, state).cells.values[:, :, 0]
    for name in (control.name for control in network.advice.controls if not control.integer):
        chosen = state[:, 1 + network.layout.states.index(f"chosen:{name}")]
        if ((chosen < values[:, cells[f"least:{name}"]]) | (chosen > values[:, cells[f"most:{name}"]])).any():
            return True
    masks = [cells[f"forbid:{network.layout.actions[action]}"] for action in view.actions]
    return bool((values[np.arange(len(masks)), masks] > 0.5).any())
