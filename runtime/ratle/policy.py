"""`predict`: the agent's policy as a function of observations, apart from any environment."""

from typing import Any

import numpy as np

from ratle.drivers import cause
from ratle.errors import RunError, TaskError
from ratle.kernels.acting import decide
from ratle.kernels.jit import Doubles, bind
from ratle.learners.base import Learner


class Policy:
    """Decides for a fixed number of stacked observations, until the next advice is linked."""

    def __init__(self, learner: Learner, choices: list[Any], count: int | None, seed: int) -> None:
        network = self.network = learner.network
        self.count, self.net, self.learner = count, network.net, learner
        self.view = network.view(count or 1, seed)
        self.choices = np.array(choices)
        self._write = learner.task.slots.writer(self.view.batch.slots)
        self._decide = bind(decide, self.net, self.view, 1, learner.greedy)
        self._remembers = any(x.source.startswith(("previous:", "taken:")) for x in network.advice.links)
        self._masked = False

    def __call__(
        self,
        observation: Any,
        state: Doubles | None,
        episode_start: Any,
        deterministic: bool,
        action_mask: Any,
    ) -> tuple[Any, Doubles | None]:
        view = self.view
        self._write(observation)
        if self._remembers:
            self._recall(state, episode_start)
        if action_mask is not None or self._masked:
            self._mask(action_mask)
        how = self.learner.greedy if deterministic else self.learner.tested
        if status := self._decide(self.net, view, self.count or 1, how):
            raise RunError(cause(status, self.network, view))
        actions = self.choices[view.actions if self.count else view.actions.item(0)]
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
        if episode_start is not None:
            own[np.asarray(episode_start, bool).reshape(-1).nonzero()] = 0

    def _mask(self, action_mask: Any) -> None:
        try:
            self.view.allowed[...] = True if action_mask is None else action_mask
        except ValueError:
            shape = np.shape(action_mask)
            raise TaskError(
                f"`action_mask` has shape {shape}, but there are {len(self.choices)} actions"
            ) from None
        self._masked = action_mask is not None
