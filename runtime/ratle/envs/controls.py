"""Numeric actions: which points of an action space their values stand for."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ratle.envs.spaces import bounds, choices
from ratle.kernels.jit import Doubles
from ratle_ir import Control, Delta, DeltaError

#: The most combinations of INTEGER controls. Each is an action, with a Q value of its own.
MOST_COMBINATIONS = 10_000


def combinations(controls: Sequence[Control]) -> Doubles:
    """[action, control]: the values, with the last varying fastest. Real controls are all one action."""
    sizes = [int(x.high - x.low) + 1 if x.integer else 1 for x in controls]
    if math.prod(sizes) > MOST_COMBINATIONS:
        raise DeltaError(
            f"the numeric actions have {math.prod(sizes):,} combinations, and the limit is "
            f"{MOST_COMBINATIONS:,}. Narrow their ranges, or name the points to choose among"
        )
    numbers = np.arange(math.prod(sizes))
    columns = [x.low + numbers // math.prod(sizes[at + 1 :]) % sizes[at] for at, x in enumerate(controls)]
    return np.stack(columns, axis=1).astype(float)


def choices_for(space: spaces.Space[Any], advice: Delta) -> list[Any]:
    """What the environment is sent for each action. Real controls have one array, as a pattern."""
    if not (controls := advice.controls):
        return choices(space, advice.actions)
    low, high = (np.ravel(end).astype(float) for end in bounds(space))
    if len(controls) != len(low):
        raise DeltaError(f"the advice declares {len(controls)} numeric actions, but {space} has {len(low)}")
    whole = space.dtype is not None and space.dtype.kind != "f"
    if real := next((x for x in controls if not x.integer and (whole or controls[0].integer)), None):
        raise DeltaError(
            f"action `{real.name}` must be INTEGER, as {space if whole else controls[0].name} is"
        )
    if lone := next((x for x in controls if x.integer != controls[0].integer), None):
        raise DeltaError(f"action `{lone.name}` can't be INTEGER, since `{controls[0].name}` is not")
    offsets = [_offset(*each, space) for each in zip(controls, low, high, strict=True)]
    if isinstance(space, spaces.Discrete):
        if controls[0].high - controls[0].low + 1 != space.n:
            raise DeltaError(f"action `{controls[0].name}` must have {space.n} values, as {space} has")
        return choices(space, ())
    return list((combinations(controls) + offsets).astype(space.dtype).reshape(-1, *space.shape or ()))


def _offset(control: Control, low: float, high: float, space: spaces.Space[Any]) -> float:
    """What is added to a control's value. One with as many values as its part takes them in order."""
    if control.integer and not isinstance(space, spaces.Box) and control.high - control.low == high - low:
        return low - control.low
    own = np.array([control.low, control.high]).astype(float if control.integer else space.dtype)
    if own[0] < low or own[1] > high:
        raise DeltaError(
            f"action `{control.name}` runs from {control.low:g} to {control.high:g}, "
            f"but its part of {space} runs from {low:g} to {high:g}"
        )
    return 0.0


def real_actions(state: Doubles, like: NDArray[Any]) -> NDArray[Any]:
    """The actions of real controls, from states that end with each one's value, and its least and its most.

    They are in the shape and number type of `like`. An end that this type can't hold moves inward by
    one of its numbers, so that no NEVER is passed whether it is compared in this type or in float64.
    """
    values, least, most = np.split(state[:, -3 * like.size :], 3, axis=1)
    sent, bottom, top = values.astype(like.dtype), _inward(least, like, np.inf), _inward(most, like, -np.inf)
    return np.where(bottom > top, sent, np.minimum(np.maximum(sent, bottom), top)).reshape(-1, *like.shape)


def _inward(end: Doubles, like: NDArray[Any], way: float) -> NDArray[Any]:
    rounded = end.astype(like.dtype)
    return np.where(rounded == end, rounded, np.nextafter(rounded, like.dtype.type(way)))
