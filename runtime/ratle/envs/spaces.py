"""Observations as a row of slots, and actions as indices."""

import functools
import math
import operator
import reprlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from ratle.errors import TaskError
from ratle.kernels.jit import Doubles
from ratle_ir import Action, DeltaError

MOST_SLOTS = 200_000
_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


@dataclass(frozen=True)
class Part:
    """An array or a number within an observation, and the slots that it fills."""

    path: tuple[str | int, ...]
    space: spaces.Space[Any]
    first: int
    size: int
    shape: tuple[int, ...]

    @property
    def name(self) -> str:
        return _place(self.path)


def _place(path: tuple[str | int, ...]) -> str:
    return "observation" + "".join(f"[{key!r}]" for key in path)


class Slots:
    """An observation space, flattened in Gymnasium's order. A Discrete part is one slot."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        self.parts: list[Part] = []
        self.size = 0
        self._add(space, ())
        if not self.size:
            raise TaskError(f"the observation space {space} is empty, so there is nothing to learn from")
        ends = [bounds(part.space) for part in self.parts]
        self.low, self.high = (np.concatenate([np.ravel(b[at]) for b in ends], dtype=float) for at in (0, 1))
        self.discrete = np.repeat(
            [isinstance(part.space, spaces.Discrete | spaces.MultiDiscrete) for part in self.parts],
            [part.size for part in self.parts],
        )

    def _add(self, space: spaces.Space[Any], path: tuple[str | int, ...]) -> None:
        if isinstance(space, spaces.Dict | spaces.Tuple):
            for key, part in _members(space):
                self._add(part, (*path, key))
        elif isinstance(space, _ARRAYS):
            shape = space.shape or ()
            self.parts.append(Part(path, space, self.size, math.prod(shape), shape))
            self.size += self.parts[-1].size
            _check_size(self.size)
        else:
            raise TaskError(
                f"{_place(path)} is a {type(space).__name__} space, which has no fixed row of numbers. "
                "Turn it into a Box or a Discrete with gymnasium.wrappers.TransformObservation"
            )

    def stack(self, observation: Any) -> tuple[int, ...]:
        """The shape in which observations are stacked in this one: () if it is a single one."""
        found = None
        for part in self.parts:
            value = observation
            for key in part.path:
                value = value[key]
            shape: tuple[int, ...] = value.shape if type(value) is np.ndarray else np.shape(value)
            depth = len(shape) - len(part.shape)
            if shape[depth:] != part.shape or found not in (None, shape[:depth]):
                raise ValueError(f"{part.name} has shape {shape}, and its space has {part.shape}")
            found = shape[:depth]
        return found or ()

    def check_sizes(self, observation: Any, count: int) -> None:
        """Raise ValueError unless this holds `count` observations. Copying would spread out a smaller one."""
        for part in self.parts:
            try:
                value = functools.reduce(operator.getitem, part.path, observation)
            except (LookupError, TypeError):
                raise ValueError(f"there is no {part.name}") from None
            if np.size(value) != count * part.size or np.asarray(value).dtype.kind not in "biuf":
                raise ValueError(f"{part.name} is {reprlib.repr(value)}, which doesn't fit {part.space}")

    def writer(self, slots: Doubles, stack: tuple[int, ...] | None = None) -> Callable[[Any], None]:
        """A function that copies an observation, or a stack of them, into these rows."""
        rows = (len(slots),) if stack is None else stack
        targets = [
            (part.path, slots[:, part.first : part.first + part.size].reshape((*rows, *part.shape)))
            for part in self.parts
        ]

        def write(observation: Any) -> None:
            for path, target in targets:
                value = observation
                for key in path:
                    value = value[key]
                target[...] = value

        return write


def bounds(space: Any) -> tuple[Any, Any]:
    if isinstance(space, spaces.Box):
        return space.low, space.high
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    return space.start, space.start + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1


def choices(space: spaces.Space[Any], actions: Sequence[Action]) -> list[Any]:
    """What the environment is sent for each of the agent's actions: none, until points are named."""
    if not isinstance(space, _ARRAYS):
        raise TaskError(
            f"the action space is a {type(space).__name__}. Turn it into a Discrete or a Box "
            "with gymnasium.wrappers.TransformAction"
        )
    if not isinstance(space, spaces.Discrete):
        return [_point(space, action) for action in actions]
    if named := next((action for action in actions if action.point is not None), None):
        raise DeltaError(f"action `{named.name}` names a point, but {space} takes its actions in order")
    if actions and len(actions) != space.n:
        raise DeltaError(f"the advice declares {len(actions)} actions, but the environment has {space.n}")
    return list(range(int(space.start), int(space.start + space.n)))


def _point(space: Any, action: Action) -> Any:
    if action.point is None:
        raise DeltaError(
            f"the action space is {space}, so say which point it is: ACTION {action.name} = [...]"
        )
    point = np.array(action.point)
    if point.size == np.prod(space.shape):
        sent = point.astype(space.dtype).reshape(space.shape)
        if space.contains(sent) and np.allclose(sent.ravel(), point, rtol=1e-3):
            return sent
    raise DeltaError(f"action `{action.name}` is {list(action.point)}, which is not a point of {space}")


def to_data(space: Any) -> dict[str, Any]:
    """A space as JSON values. Numbers are kept as text, so that infinity and 64 bits survive."""
    if isinstance(space, spaces.Dict):
        return {"type": "Dict", "keys": list(space.keys()), "parts": list(map(to_data, space.values()))}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "parts": list(map(to_data, space))}
    kind = next(kind for kind in _ARRAYS if isinstance(space, kind))
    low, high = (np.ravel(bound).astype(np.result_type(bound, np.uint8)) for bound in bounds(space))
    return {
        "type": kind.__name__,
        "shape": list(space.shape),
        "dtype": space.dtype.name,
        "low": (low[:1] if (low == low[:1]).all() else low).astype(str).tolist(),
        "high": (high[:1] if (high == high[:1]).all() else high).astype(str).tolist(),
    }


def from_data(data: dict[str, Any]) -> spaces.Space[Any]:
    if data["type"] in ("Dict", "Tuple"):
        parts = list(map(from_data, data["parts"]))
        return (
            spaces.Dict(list(zip(data["keys"], parts, strict=True)))
            if "keys" in data
            else spaces.Tuple(parts)
        )
    shape, dtype = tuple(data["shape"]), np.dtype(data["dtype"])
    if data["type"] == "MultiBinary":
        return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
    _check_size(math.prod(shape))
    low, high = (
        np.resize(np.array(data[key], np.result_type(dtype, np.uint8)), shape) for key in ("low", "high")
    )
    if data["type"] == "Box":
        return spaces.Box(low.astype(dtype), high.astype(dtype), dtype=dtype.type)
    if data["type"] == "Discrete":
        return spaces.Discrete(int(high) - int(low) + 1, start=int(low))
    return spaces.MultiDiscrete(high - low + 1, dtype=dtype.type, start=low)


def outline(space: Any) -> Any:
    """What two spaces must share for one agent to fit both: all but a Box's bounds and number type."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return [(key, outline(part)) for key, part in _members(space)]
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return [np.asarray(bound).tolist() for bound in bounds(space)]
    return space.shape


def _members(space: Any) -> Iterable[tuple[str | int, spaces.Space[Any]]]:
    return space.items() if isinstance(space, spaces.Dict) else enumerate(space)


def _check_size(slots: int) -> None:
    if slots > MOST_SLOTS:
        raise TaskError(
            f"the observation has {slots:,} numbers or more, and the limit is {MOST_SLOTS:,}. "
            "Shrink it with a wrapper, such as gymnasium.wrappers.ResizeObservation"
        )
