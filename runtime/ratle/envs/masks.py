"""Action masks, from wherever an environment keeps them, as one flag for each of the agent's actions."""

import math
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from ratle.envs.making import Env, failure, layers, note
from ratle.envs.spaces import Misfit, bounds
from ratle.envs.task import Task
from ratle.errors import TaskError
from ratle.kernels.jit import Doubles, Flags, Integers

KEY = "action_mask"
#: What a mask has an entry for: each of the agent's actions, each value of each part (sb3-contrib's
#: form, and Gymnasium's tuple laid end to end), or each bit (Gymnasium's form for a MultiBinary).
Form = Literal["actions", "values", "bits"]
_FORMS: dict[Form, str] = {
    "actions": "one flag for each of the agent's actions",
    "values": "one flag for each value of each part, as in sb3-contrib",
    "bits": "0, 1 or 2 (either) for each bit, as in Gymnasium",
}


@dataclass(frozen=True)
class Reading:
    """An action is allowed unless one of its `columns` of a flat mask holds the `banned` number."""

    columns: Integers  # [action, part]
    banned: Integers  # [action, part]

    def __call__(self, flat: Any) -> Flags:
        return (flat[..., self.columns] != self.banned).all(-1)  # type: ignore[no-any-return]


class Masks:
    """Reads the masks of one task, for an agent with these choices. `observed` reads the slots' own."""

    def __init__(self, task: Task, choices: Sequence[Any]) -> None:
        self._space, self._players, self._count = task.action_space, task.players, len(choices)
        self._sizes: list[int] = []  # the number of values of each part
        self._readings: dict[Form, Reading] = {}
        self._shapes: dict[Form, list[tuple[int, ...]]] = {}
        self._known: dict[tuple[tuple[int, ...], Form | None], Form] = {}
        self._add("actions", np.arange(self._count)[:, None], 0, (self._count,))
        if isinstance(self._space, spaces.MultiDiscrete | spaces.MultiBinary):
            self._add_parts(choices)
        self.observed = self._in_observation(task)

    def _add(self, form: Form, columns: Integers, banned: Any, *shapes: tuple[int, ...]) -> None:
        self._readings[form] = Reading(columns, np.broadcast_to(banned, columns.shape))
        self._shapes[form] = list(shapes)

    def _add_parts(self, choices: Sequence[Any]) -> None:
        low, high = (np.ravel(bound).astype(np.int64) for bound in bounds(self._space))
        sizes, shape = high - low + 1, self._space.shape or ()
        values = np.array(choices, np.int64).reshape(len(choices), len(sizes)) - low
        self._sizes = sizes.tolist()
        table = [(*shape, self._sizes[0])] if len(set(self._sizes)) == 1 else []
        self._add("values", np.cumsum(sizes) - sizes + values, 0, (sum(self._sizes),), *table)
        if isinstance(self._space, spaces.MultiBinary):
            self._add("bits", np.broadcast_to(np.arange(len(sizes)), values.shape), 1 - values, shape)

    def _in_observation(self, task: Task) -> Reading | None:
        parts = [part for part in task.slots.parts if part.path[:1] == (KEY,)]
        if not parts:
            return None
        try:
            whole = parts[0].path == (KEY,)
            form = self._form(parts[0].shape, None) if whole else self._tuple_form([x.size for x in parts])
        except Misfit as error:
            raise TaskError(f"observation[{KEY!r}] {error}") from None
        return Reading(self._readings[form].columns + parts[0].first, self._readings[form].banned)

    def _tuple_form(self, sizes: list[int]) -> Form:
        if sizes != self._sizes:
            raise Misfit(f"has parts of {sizes} flags, and the action space is {self._space}")
        return "values"

    def _form(self, shape: tuple[int, ...], usual: Form | None) -> Form:
        """The form of one player's mask. Where its shape fits several, the `usual` one for its source."""
        if known := self._known.get((shape, usual)):
            return known
        fits = [form for form, own in self._shapes.items() if any(shape in (x, (1, *x)) for x in own)]
        if not fits:
            others = "".join(f", or {own[0]} for {_FORMS[form]}" for form, own in [*self._shapes.items()][1:])
            raise Misfit(f"has shape {shape}, for {self._count} actions{others}")
        first, last = self._readings[fits[0]], self._readings[fits[-1]]
        alike = np.array_equal(first.columns, last.columns) and np.array_equal(first.banned, last.banned)
        if not alike and usual not in fits:
            raise Misfit(
                f"has shape {shape}, which could be {_FORMS[fits[0]]}, or {_FORMS[fits[-1]]}. "
                "Give a mask of values from an action_masks() method, or for a MultiDiscrete as a tuple "
                "with an array for each part. For a mask of whole actions, make the action space a Discrete"
            )
        return self._known.setdefault((shape, usual), usual if usual and usual in fits else fits[0])

    def flags(self, mask: Any, stack: tuple[int, ...], name: str, usual: Form | None = None) -> Flags:
        """What a mask in any form allows, for a stack of players or for all alike. Raises Misfit."""
        try:
            flat, form = self._flattened(mask, stack, usual)
        except Misfit as error:
            raise Misfit(f"{name} {error}") from None
        except (ValueError, TypeError, LookupError):
            raise Misfit(f"{name} is {reprlib.repr(mask)}, which is no array of flags") from None
        return flat.astype(bool) if form == "actions" else self._readings[form](flat)

    def _flattened(self, mask: Any, stack: tuple[int, ...], usual: Form | None) -> tuple[Any, Form]:
        in_parts = isinstance(mask, tuple) or (isinstance(mask, list) and not stack)
        if in_parts and isinstance(self._space, spaces.MultiDiscrete) and not np.isscalar(mask[0]):
            arrays = list(_arrays(mask, len(self._space.shape)))
            flat = [np.broadcast_to(x, (*stack, x.shape[-1])) for x in arrays]
            return np.concatenate(flat, -1), self._tuple_form([x.shape[-1] for x in arrays])
        array = np.asarray(mask)
        if array.dtype.kind not in "biuf":
            raise TypeError
        if self._players > 1 and array.shape == (*stack[:-1], math.prod(stack[-1:]) * self._count):
            array = array.reshape(*stack, -1)  # sb3-contrib lays a team's masks end to end.
        if not stack or array.ndim == 1 or array.shape[: len(stack)] != stack:
            form = self._form(array.shape, usual)
            return array.ravel(), form
        return array.reshape(*stack, -1), self._form(array.shape[len(stack) :], usual)

    def reader(self, env: Env) -> Callable[[Mapping[str, Any], bool], Flags | None]:
        """A function from a step's info, and whether it was terminal, to what the environment allows."""
        method, stack = _method(env), (self._players,) if self._players > 1 else ()
        usual: Form | None = "values" if method else None

        def read(info: Mapping[str, Any], terminated: bool) -> Flags | None:
            mask = info.get(KEY)
            allowed = None if mask is None else self.flags(mask, stack, f"its {KEY}", usual)
            if method is None or terminated:  # Nobody else asks a finished game for its moves.
                return allowed
            try:
                mask = method()
            except Exception as error:
                raise Misfit(f"action_masks() failed with {failure(error)}") from error
            asked = self.flags(mask, stack, "what action_masks() returns", usual)
            return asked if allowed is None else asked & allowed

        return read

    def fill(self, allowed: Flags, slots: Doubles, given: Flags | None) -> None:
        """Allow each row the actions that both the given flags and its observation's own mask allow."""
        allowed[...] = True if given is None else given
        if self.observed:
            allowed &= self.observed(slots).reshape(allowed.shape)


def _arrays(mask: Any, depth: int) -> Iterator[Any]:
    for part in mask:
        yield from _arrays(part, depth - 1) if depth > 1 else [np.asarray(part, float)]


def _method(env: Env) -> Callable[[], Any] | None:
    """The outermost `action_masks`, unless a wrapper has changed the actions that it speaks of."""
    for layer in layers(env):
        if callable(method := getattr(layer, "action_masks", None)):
            if layer.action_space == env.action_space:
                return method  # type: ignore[no-any-return]
            note(
                f"{type(layer).__name__}.action_masks() is not used: it is for {layer.action_space}, and a "
                f"wrapper turns that into {env.action_space}. Give that wrapper an action_masks() of its own"
            )
            break
    return None
