"""Where an observation's slots usually lie, for a space that doesn't say."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from ratle.envs.making import failure
from ratle.envs.masks import Masks
from ratle.envs.spaces import choices
from ratle.envs.task import Task
from ratle.errors import RunError
from ratle.kernels.jit import Doubles

#: Steps of random play.
SAMPLE_STEPS = 3_000


def ranges_seen(task: Task) -> tuple[Doubles, Doubles]:
    """The least and the greatest value of each slot under random actions."""
    env, row = task.env, np.zeros((task.players, task.slots.size))
    write, low, high = task.slots.writer(row), np.full(row.shape[1], np.inf), np.full(row.shape[1], -np.inf)
    env.action_space.seed(0)
    act = _random_actions(task, row)
    length = task.limit
    try:
        for step in range(SAMPLE_STEPS):
            if length >= task.limit:
                (observation, info), length = env.reset(seed=step), 0
            else:
                observation, _, terminated, truncated, info = env.step(act(info))
                length = task.limit if terminated or truncated else length + 1
            write(observation)
            finite = np.where(np.isfinite(row), row, np.nan)
            low, high = np.fmin(low, np.fmin.reduce(finite)), np.fmax(high, np.fmax.reduce(finite))
    except Exception as error:
        raise RunError(f"in random play, the environment failed with {failure(error)}") from error
    return np.where(np.isfinite(low), low, 0.0), np.where(np.isfinite(high), high, 0.0)


def _random_actions(task: Task, slots: Doubles) -> Callable[[dict[str, Any]], Any]:
    """A function from a step's info to a random action, which obeys the masks of a Discrete space."""
    space = task.env.action_space
    if not isinstance(space, spaces.Discrete):
        return lambda _: space.sample()
    masks, allowed = Masks(task, choices(space, ())), np.ones((1, space.n), bool)
    read = masks.reader(task.env)

    def act(info: dict[str, Any]) -> Any:
        masks.fill(allowed, slots, read(info, False))
        return space.sample(allowed[0].astype(np.int8))

    return act
