"""Wrappers that make a new task of a known one."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


def noisy(env: gymnasium.Env, deviations: Sequence[float]) -> gymnasium.Env:
    """Sensors with Gaussian noise."""
    space, scale = spaces.Box(-np.inf, np.inf, (len(deviations),)), np.array(deviations, np.float32)
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: seen + scale * env.np_random.standard_normal(len(scale), np.float32), space
    )


def cluttered(env: gymnasium.Env, count: int) -> gymnasium.Env:
    """More inputs, which are uniform noise."""
    inner = env.observation_space
    space = spaces.Box(np.pad(inner.low, (0, count)), np.pad(inner.high, (0, count), constant_values=1))
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: np.concatenate([seen, env.np_random.random(count, np.float32)]), space
    )


def altered(env: gymnasium.Env, **constants: float) -> gymnasium.Env:
    """Other physics."""
    for name, value in constants.items():
        env.set_wrapper_attr(name, value)
    return env


class Unmasked(gymnasium.Wrapper):
    """Without the `action_mask` in its info, which the peers can't use."""

    def reset(self, **arguments: Any) -> Any:
        return self.env.reset(**arguments)[0], {}

    def step(self, action: Any) -> Any:
        return *self.env.step(action)[:4], {}
