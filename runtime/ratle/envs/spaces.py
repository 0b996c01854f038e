"""Observations as a row of slots, and actions as indices."""

import bisect
import math
import reprlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from ratle.envs.ranges import first_stray
from ratle.errors import TaskError
from ratle.kernels.jit import Doubles, Flags, bind
from ratle_ir import Action, DeltaError

MOST_SLOTS = 200_000
_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
#: Spaces that hold numbers, but not a fixed row of them. To leave one out would hide part of the state.
_RAGGED = (spaces.Sequence, spaces.Graph, spaces.OneOf)
Path = tuple[str | int, ...]


class Misfit(ValueError):
    """An observation or a mask that doesn't fit its space."""


@dataclass(frozen=True)
class Part:
    """An array or a number within an observation, and the slots that it fills."""

    path: Path
    space: spaces.Space[Any]
    first: int
    size: int
    shape: tuple[int, ...]

    @property
    def name(self) -> str:
        return place(self.path)


def place(path: Path) -> str:
    return "observation" + "".join(f"[{key!r}]" for key in path)


class Slots:
    """An observation space, flattened in Gymnasium's order. A Discrete part is one slot.

    Parts that have no numbers, such as text, are `left_out`.
    """

    def __init__(self, space: spaces.Space[Any]) -> None:
        self.parts: list[Part] = []
        self.left_out: list[Path] = []
        self.size = 0
        self._tuples: list[tuple[Path, int]] = []  # and the length of each
        self._add(space, ())
        if not self.size:
            raise TaskError(
                f"the observation space {space} has no numbers, so there is nothing to learn from"
            )
        ends = [bounds(part.space) for part in self.parts]
        self.low, self.high = (np.concatenate([np.ravel(b[at]) for b in ends], dtype=float) for at in (0, 1))
        self.discrete = self._of_kind(spaces.Discrete, spaces.MultiDiscrete)
        self._counted = np.flatnonzero(self.discrete | self._of_kind(spaces.MultiBinary))

    def _of_kind(self, *kinds: type) -> Flags:
        return np.repeat([isinstance(x.space, kinds) for x in self.parts], [x.size for x in self.parts])

    def part_at(self, slot: int) -> Part:
        return self.parts[bisect.bisect(self.parts, slot, key=lambda part: part.first) - 1]

    def name_of(self, slot: int) -> str:
        """How Python would reach the number in this slot."""
        part = self.part_at(slot)
        index = np.unravel_index(slot - part.first, part.shape)
        return part.name + (str(list(map(int, index))) if index else "")

    def _add(self, space: spaces.Space[Any], path: Path) -> None:
        if isinstance(space, spaces.Dict | spaces.Tuple):
            self._tuples += [(path, len(space))] if isinstance(space, spaces.Tuple) else []
            for key, part in _members(space):
                self._add(part, (*path, key))
        elif isinstance(space, _ARRAYS):
            shape = space.shape or ()
            self.parts.append(Part(path, space, self.size, math.prod(shape), shape))
            self.size += self.parts[-1].size
            _check_size(self.size)
        elif path and not isinstance(space, _RAGGED):
            self.left_out.append(path)
        else:
            raise TaskError(
                f"{place(path)} is a {type(space).__name__} space, which has no fixed row of numbers. "
                "Turn it into a Box or a Discrete with gymnasium.wrappers.TransformObservation"
            )

    def stack(self, observation: Any) -> tuple[int, ...]:
        """The shape in which observations are stacked in this one: () if it is a single one."""
        found = None
        for part in self.parts:
            value = _member(observation, part.path) if part.path else observation
            shape: tuple[int, ...] = value.shape if type(value) is np.ndarray else np.shape(value)
            depth = len(shape) - len(part.shape)
            if shape[depth:] != part.shape and _squeezed(shape) == _squeezed(part.shape):
                depth = 0
            elif depth < 0 or shape[depth:] != part.shape:
                raise Misfit(f"{part.name} has shape {shape}, and its space has {part.shape}")
            if found not in (None, shape[:depth]):
                raise Misfit(f"{part.name} is a stack of {shape[:depth]}, and other parts of {found}")
            found = shape[:depth]
        return found or ()

    def writer(self, slots: Doubles, stack: tuple[int, ...] | None = None) -> Callable[[Any], None]:
        """A function that copies an observation, or a stack of them, into these rows, or raises Misfit.

        A Box's bounds are not held against it: many environments overstep theirs, and no harm follows.
        """
        rows = stack if stack is not None else (len(slots),) if len(slots) > 1 else ()
        targets = []
        for part in self.parts:
            target = slots[:, part.first : part.first + part.size].reshape((*rows, *part.shape))
            targets.append((part, target, target.shape, (int, float, bool) if target.size == 1 else ()))
        tuples, counted, low, high = self._tuples, self._counted, self.low, self.high
        check = bind(first_stray, slots, counted, low, high) if len(counted) else None

        def write(observation: Any) -> None:
            for part, target, shape, plain in targets:
                value = _member(observation, part.path) if part.path else observation
                if type(value) not in plain and getattr(value, "shape", None) != shape:
                    value = _reshaped(value, shape, part)
                target[...] = value
            for path, length in tuples:
                if (found := len(_member(observation, path) if path else observation)) != length:
                    raise Misfit(f"{place(path)} has {found} parts, and its space has {length}")
            if check and (stray := check(slots, counted, low, high)) >= 0:
                name, space = self.name_of(stray % self.size), self.part_at(stray % self.size).space
                raise Misfit(f"{name} is {slots.flat[stray]:.15g}, which is no value of {space}")

        return write


def _member(observation: Any, path: Path) -> Any:
    try:
        for key in path:
            observation = observation[key]
    except (LookupError, TypeError):
        raise Misfit(f"there is no {place(path)}") from None
    return observation


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _reshaped(value: Any, shape: tuple[int, ...], part: Part) -> Any:
    """Axes of length 1 may come and go. Any other change would move numbers, or spread them out."""
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        raise Misfit(f"{part.name} is {reprlib.repr(value)}, which doesn't fit {part.space}")
    if array.shape != shape and _squeezed(array.shape) != _squeezed(shape):
        raise Misfit(f"{part.name} has shape {array.shape}, and its space has {shape}")
    return array.reshape(shape)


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
    if not isinstance(space, _ARRAYS):
        return {"type": "LeftOut"}
    kind = next(kind for kind in _ARRAYS if isinstance(space, kind))
    low, high = (np.ravel(bound).astype(np.result_type(bound, np.uint8)) for bound in bounds(space))
    return {
        "type": kind.__name__,
        "shape": list(space.shape or ()),
        "dtype": space.dtype.name,
        "low": (low[:1] if (low == low[:1]).all() else low).astype(str).tolist(),
        "high": (high[:1] if (high == high[:1]).all() else high).astype(str).tolist(),
    }


def from_data(data: dict[str, Any]) -> spaces.Space[Any]:
    if data["type"] == "LeftOut":
        return spaces.Space()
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
    return space.shape if isinstance(space, _ARRAYS) else None


def _members(space: Any) -> Iterable[tuple[str | int, spaces.Space[Any]]]:
    return space.items() if isinstance(space, spaces.Dict) else enumerate(space)


def _check_size(slots: int) -> None:
    if slots > MOST_SLOTS:
        raise TaskError(
            f"the observation has {slots:,} numbers or more, and the limit is {MOST_SLOTS:,}. "
            "Shrink it with a wrapper, such as gymnasium.wrappers.ResizeObservation"
        )
