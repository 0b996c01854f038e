"""Observations as a row of slots, and actions as indices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from ratle.errors import TaskError
from ratle.kernels.jit import Doubles
from ratle_ir import Action, DeltaError


@dataclass(frozen=True)
class Part:
    """An array or a number within an observation, and the slots that it fills."""

    path: tuple[str | int, ...]
    space: spaces.Space[Any]
    first: int
    size: int


class Slots:
    """An observation space, flattened in Gymnasium's order. A Discrete part is one slot."""

    def __init__(self, space: spaces.Space[Any]) -> None:
        self.parts: list[Part] = []
        self.size = 0
        self._add(space, ())
        if not self.size:
            raise TaskError(f"the observation space {space} is empty, so there is nothing to learn from")
        bounds = [_bounds(part.space) for part in self.parts]
        self.low, self.high = (
            np.concatenate([np.ravel(b[at]) for b in bounds], dtype=float) for at in (0, 1)
        )
        self.discrete = np.repeat(
            [isinstance(part.space, spaces.Discrete | spaces.MultiDiscrete) for part in self.parts],
            [part.size for part in self.parts],
        )

    def _add(self, space: spaces.Space[Any], path: tuple[str | int, ...]) -> None:
        if isinstance(space, spaces.Dict | spaces.Tuple):
            for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
                self._add(part, (*path, key))
        elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
            self.parts.append(Part(path, space, self.size, int(np.prod(space.shape or ()))))
            self.size += self.parts[-1].size
        else:
            place = "".join(f"[{key!r}]" for key in path)
            raise TaskError(
                f"observation{place} is a {type(space).__name__} space, which has no fixed row of numbers. "
                "Turn it into a Box or a Discrete with gymnasium.wrappers.TransformObservation"
            )

    def count(self, observation: Any) -> int | None:
        """How many observations are stacked in this one, or None if it is a single one."""
        part = self.parts[0]
        for key in part.path:
            observation = observation[key]
        shape, wanted = np.shape(observation), part.space.shape or ()
        if shape == wanted:
            return None
        if shape[1:] != wanted:
            raise ValueError(f"it has shape {shape}, and the space has {wanted}")
        return shape[0]

    def writer(self, slots: Doubles) -> Callable[[Any], None]:
        """A function that copies an observation, or a stack of them, into these rows."""
        targets = [
            (part.path, slots[:, part.first : part.first + part.size].reshape(-1, *(part.space.shape or ())))
            for part in self.parts
        ]

        def write(observation: Any) -> None:
            for path, target in targets:
                value = observation
                for key in path:
                    value = value[key]
                target[...] = value

        return write


def _bounds(space: Any) -> tuple[Any, Any]:
    if isinstance(space, spaces.Box):
        return space.low, space.high
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    return space.start, space.start + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1


def choices(space: spaces.Space[Any], actions: Sequence[Action]) -> list[Any]:
    """What the environment is sent for each of the agent's actions: none, until points are named."""
    if not isinstance(space, spaces.Discrete | spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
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
