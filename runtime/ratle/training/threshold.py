"""The return that counts as solving a task. It holds only for the task as it was registered."""

import inspect
from itertools import takewhile

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec

from ratle.envs.making import layers
from ratle.envs.task import Env, stated_limit

#: Wrappers that take part in each step, and yet pass its action, reward and ending through.
_NEUTRAL = (
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.TimeLimit,  # The limit is checked apart.
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.HumanRendering,
    wrappers.FrameStackObservation,
    wrappers.TimeAwareObservation,
)


def registered_threshold(env: Env, episode_limit: int | None) -> float | None:
    """The environment's `reward_threshold`, unless its arguments, time limit or wrappers alter the task."""
    made = env.unwrapped.spec
    if made is None:
        return None
    registered = gymnasium.registry.get(made.id, made)
    limit = registered.max_episode_steps
    same = (
        stated_limit(env) == limit
        and (episode_limit is None or (limit is not None and episode_limit >= limit))
        and _has_arguments_of(registered, made, env)
        and all(map(_is_neutral, _added_wrappers(env, registered)))
    )
    return registered.reward_threshold if same else None


def _has_arguments_of(registered: EnvSpec, made: EnvSpec, env: Env) -> bool:
    """An argument that only repeats the environment's default changes nothing."""
    parameters = inspect.signature(type(env.unwrapped).__init__).parameters
    usual = {name: parameter.default for name, parameter in parameters.items()} | registered.kwargs
    return all(
        name == "render_mode" or (name in usual and _equal(value, usual[name]))
        for name, value in made.kwargs.items()
    )


def _equal(one: object, other: object) -> bool:
    try:
        np.testing.assert_equal(one, other)  # It looks inside arrays, lists and dicts.
    except (AssertionError, ValueError):
        return False
    return True


def _added_wrappers(env: Env, registered: EnvSpec) -> list[Env]:
    """Those that the registration doesn't bring. Its entry point's lie under `gymnasium.make`'s own."""
    added = list(layers(env))[-2::-1]  # from the inside out
    inner = list(takewhile(lambda layer: type(layer) is not wrappers.OrderEnforcing, added))
    if len(inner) < len(added):
        added = added[len(inner) :]
    for listed in registered.additional_wrappers:
        if own := [layer for layer in added if type(layer).__name__ == listed.name]:
            added.remove(own[0])
    return added


def _is_neutral(wrapper: Env) -> bool:
    """Whether it changes no more than what the agent sees."""
    kind = type(wrapper)
    plain = (gymnasium.Wrapper, gymnasium.ObservationWrapper)
    return kind in _NEUTRAL or any((kind.step, kind.reset) == (x.step, x.reset) for x in plain)
