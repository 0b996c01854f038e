"""Checks that an input's part exists, and that its slots, or an array's axes, are those of the space."""

import difflib
import math

from ratle.advice.slots import slots_of
from ratle.envs.spaces import Part, Path, Slots
from ratle.kernels.jit import Integers
from ratle_ir import DeltaError, Input


def checked_slots(item: Input, slots: Slots) -> Integers:
    """The slots of an input that is not derived, or DeltaError if it doesn't lie where it says."""
    parts = slots.parts if item.part is None else _parts_under(item, slots)
    own, first, end = slots_of(item, slots), parts[0].first, parts[-1].first + parts[-1].size
    if item.shape and own[0] < end:
        _check_axes(item, own, slots.part_at(own[0]), fills=len(parts) == 1 and item.part is not None)
    if own[-1] >= end:
        taken = f"reaches slot {own[-1] - first}" if item.shape else f"is slot {own[0] - first}"
        whose = "the observation's slots" if item.part is None else f'the slots of "{item.part}"'
        advice = f". {_suggestion(item, parts[0])}" if item.shape and len(parts) == 1 else ""
        raise DeltaError(f"input `{item.name}` {taken}, but {whose} run from 0 to {end - first - 1}{advice}")
    if item.shape:
        _check_ends(item, own, slots)
    return own


def dotted(path: Path) -> str:
    """A part as FROM names it."""
    return ".".join(map(str, path))


def _parts_under(item: Input, slots: Slots) -> list[Part]:
    if found := [part for part in slots.parts if f"{dotted(part.path)}.".startswith(f"{item.part}.")]:
        return found
    names = [dotted(part.path) for part in slots.parts if part.path]
    if any(f"{dotted(path)}.".startswith(f"{item.part}.") for path in slots.left_out):
        why = "which has no numbers, so the agent doesn't see it"
    elif not names:
        why = "but the observation is no Dict or Tuple. Leave FROM out"
    elif near := difflib.get_close_matches(item.part or "", names, 1):
        why = f'which the observation lacks; did you mean "{near[0]}"?'
    else:
        why = "which the observation lacks; it has " + ", ".join(f'"{name}"' for name in names[:12])
    raise DeltaError(f'input `{item.name}` is FROM "{item.part}", {why}')


def _check_axes(item: Input, own: Integers, part: Part, *, fills: bool) -> None:
    """An array may join the part's axes, split them, or stop short. Any other shape scrambles it."""
    shape = (*item.shape, item.stride)
    declared = _strides(shape)
    actual = {stride for stride in _strides(part.shape) if stride < math.prod(shape)}
    inside = fills or own[-1] < part.first + part.size
    if inside and not (declared <= actual or actual <= declared):
        fields = f" with {item.stride} fields" if item.stride > 1 else ""
        raise DeltaError(
            f"input `{item.name}` is an array of {list(item.shape)}{fields}, but {part.name} has shape "
            f"{part.shape}. {_suggestion(item, part)}"
        )


def _strides(shape: tuple[int, ...]) -> set[int]:
    """How far apart neighbours are along each axis, but for those that are next to each other."""
    return {math.prod(shape[axis:]) for axis in range(1, len(shape))} - {1, math.prod(shape)}


def _check_ends(item: Input, own: Integers, slots: Slots) -> None:
    """An array may cover several parts, but only whole ones."""
    first, last = slots.part_at(own[0]), slots.part_at(own[-1])
    if first is not last and max(own[0] - first.first, last.first + last.size - 1 - own[-1]) >= item.stride:
        raise DeltaError(
            f"input `{item.name}` starts in {first.name} and ends in {last.name}, without covering both. "
            f'Give it the size of one part, and name that with FROM, as in FROM "{dotted(last.path)}"'
        )


def _suggestion(item: Input, part: Part) -> str:
    name = item.name.partition(".")[0]
    if item.stride > 1 and len(part.shape) > 1:
        return f"Declare {name}{list(part.shape[:-1])} with {part.shape[-1]} FIELDS"
    return f"Declare {name}{list(part.shape) if part.shape else ' without a size'}"
