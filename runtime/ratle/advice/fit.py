"""Checks a delta's inputs and actions against the environment's spaces.

A range says where an input usually lies, so one that is only wider or narrower than the space's passes.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import gymnasium
from gymnasium.wrappers import RescaleObservation

from ratle.advice.placement import checked_slots, dotted
from ratle.envs.controls import choices_for
from ratle.envs.spaces import Part, Slots
from ratle.envs.task import Task
from ratle.kernels.jit import Integers
from ratle_ir import Delta, DeltaError, Input, fold
from ratle_ir.expressions import Call, nodes, references

Range = tuple[float, float]
#: Two ranges are alike if they share this much of all that they cover.
ALIKE = 0.5
#: The most inputs that are followed, each to the slot that it would fit.
LONGEST_CYCLE = 16


@dataclass(frozen=True)
class Placed:
    """An input, the slots that it reads, and the bounds that the space gives those."""

    input: Input
    slots: Integers
    bounds: Range
    part: Part  # that of its first slot
    place: str  # in words

    @property
    def range(self) -> Range | None:
        """The declared range. [-1, 1] is what an input without one gets, and so says nothing."""
        ends = self.input.low, self.input.high
        return None if ends == (-1, 1) and self.input.type == "real" else ends

    def __str__(self) -> str:
        return f"input `{self.input.name}` reads {self.place}"


def check_fit(delta: Delta, task: Task) -> None:
    """Raise DeltaError unless the delta could be meant for this environment."""
    _check_name(delta, task)
    placed = check_readable(delta, task)
    _check_units(delta, placed, task)
    _check_keys(placed, task.slots)
    _check_order(placed)
    for one in placed:
        _check_range(one)
    _check_codes(delta, placed, task.slots)


def check_readable(delta: Delta, task: Task) -> list[Placed]:
    """Raise DeltaError unless the delta's slots and actions exist. A saved agent's advice needs no more."""
    choices_for(task.action_space, delta)
    return [_place(declared, task.slots) for declared in delta.inputs if declared.index is not None]


def _place(declared: Input, slots: Slots) -> Placed:
    own = checked_slots(declared, slots)
    part, bounds = slots.part_at(own[0]), (float(slots.low[own].min()), float(slots.high[own].max()))
    return Placed(declared, own, bounds, part, part.name if declared.shape else slots.name_of(own[0]))


def _check_name(delta: Delta, task: Task) -> None:
    meant, actual = gymnasium.registry.get(delta.environment or ""), task.spec
    # A user's own environment may well be a variant of the one that the advice names.
    stock = actual is not None and str(actual.entry_point).startswith(("gymnasium.", "ratle."))
    if meant and actual and stock and meant.entry_point != actual.entry_point:
        raise DeltaError(f"the advice is for {meant.id}, but the agent's environment is {actual.id}")


def _check_units(delta: Delta, placed: list[Placed], task: Task) -> None:
    """Refuse advice that a wrapper's rescaling would make mean something else."""
    remedy = "Remove the wrapper: the agent scales its inputs itself"
    if task.normalized and placed and delta.rules:
        raise DeltaError(
            f"{placed[0]}, which NormalizeObservation gives in units that depend on how the agent plays, so "
            f"no threshold would keep its meaning. {remedy}"
        )
    for wrapper in task.wrappers(RescaleObservation):
        raw = Slots(wrapper.env.observation_space)
        if raw.size != task.slots.size:
            continue
        leads = [
            (
                _overlap(x.range, (raw.low[x.slots].min(), raw.high[x.slots].max()))
                - _overlap(x.range, x.bounds),
                x,
            )
            for x in placed
            if x.range
        ]
        if leads and min(lead for lead, _ in leads) >= 0 and (worst := max(leads, key=lambda x: x[0]))[0] > 0:
            raise DeltaError(
                f"{worst[1]}, which RescaleObservation moves to {_words(worst[1].bounds)}, but its range is "
                f"in the units from before. {remedy}. Or give ranges and thresholds in the new units"
            )


def _check_keys(placed: list[Placed], slots: Slots) -> None:
    """Refuse an input that is named for one key of a Dict, and reads another."""
    named = defaultdict(list)
    for part in slots.parts:
        if part.path and isinstance(part.path[-1], str):
            named[_bare(part.path[-1])].append(part)
    for one in (x for x in placed if x.input.part is None):
        parts, size = (
            named.get(_bare(one.input.name.partition(".")[0]), []),
            len(one.slots) * one.input.stride,
        )
        if len(parts) == 1 and parts[0] is not one.part and parts[0].size == size:
            raise DeltaError(
                f"{one}, and not {parts[0].name}. Inputs take slots in the space's order, and Gymnasium "
                f'sorts a Dict\'s keys. Name the part that is meant: FROM "{dotted(parts[0].path)}"'
            )


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, fold(name)))


def _check_order(placed: list[Placed]) -> None:
    """Refuse inputs that are unlike their own slots, where one has another's bounds and they can all move."""
    unlike = [x for x in placed if x.range and _overlap(x.range, x.bounds) < ALIKE]
    by_bounds = {_rounded(x.bounds): x for x in reversed(unlike)}
    for start in unlike:
        last = start
        for _ in range(LONGEST_CYCLE):
            if not last.range or (last := by_bounds.get(_rounded(last.range), start)) is start:
                break
            if last.range and start.range and _overlap(last.range, start.bounds) >= ALIKE:
                raise DeltaError(
                    f"{start}, which lies in {_words(start.bounds)}, but its range {_words(start.range)} is "
                    f"that of {by_bounds[_rounded(start.range)].place}, and `{last.input.name}` would fit "
                    "in its place. Declare the inputs in the observation's order, or give their slots with AT"
                )


def _check_range(one: Placed) -> None:
    if not one.range:
        return
    low, high = max(one.range[0], one.bounds[0]), min(one.range[1], one.bounds[1])
    if low > high and not math.isclose(low, high, rel_tol=1e-6):  # A float32 bound is rounded.
        raise DeltaError(
            f"{one}, which lies in {_words(one.bounds)} and so never in its range {_words(one.range)}. "
            "Check the inputs' order against `ratle-run --scaffold` (Gymnasium sorts a Dict's keys), "
            "or mend the range or the space"
        )


def _check_codes(delta: Delta, placed: list[Placed], slots: Slots) -> None:
    """Refuse a number that DIV and MOD take apart, such as a grid's cell, if it has other values here."""
    decoded = _decoded(delta)
    for one in (x for x in placed if f"input:{x.input.name}" in decoded and x.input.type == "integer"):
        if one.range and one.range != one.bounds and slots.discrete[one.slots].all():
            raise DeltaError(
                f"{one}, which lies in {_words(one.bounds)}, but DIV and MOD take it apart as if it lay in "
                f"{_words(one.range)}. The vocabulary is for another size: change the range and the divisors"
            )


def _decoded(delta: Delta) -> set[str]:
    """The inputs that derived inputs read under both DIV and MOD."""
    read: dict[str, set[str]] = {"DIV": set(), "MOD": set()}
    for node in (node for x in delta.inputs if x.formula is not None for node in nodes(x.formula)):
        if isinstance(node, Call) and node.operator in read:
            read[node.operator].update(references(node.arguments[0]))
    return read["DIV"] & read["MOD"]


def _overlap(one: Range, other: Range) -> float:
    """The share of what two ranges cover that both do."""
    whole = max(one[1], other[1]) - min(one[0], other[0])
    shared = min(one[1], other[1]) - max(one[0], other[0])
    return max(shared, 0) / whole if 0 < whole < math.inf else float(one == other)


def _rounded(ends: Range) -> Range:
    return float(f"{ends[0]:.2g}"), float(f"{ends[1]:.2g}")


def _words(ends: Range) -> str:
    return f"[{ends[0]:g}, {ends[1]:g}]"
