"""Lays linked advice out as the arrays that every back end reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ratle.advice.numbers import Number, numbers_of, replace_numbers
from ratle.advice.program import ProgramBuilder
from ratle.advice.slots import slots_of
from ratle.advice.thresholds import thresholds
from ratle.advice.wiring import ABOVE, BELOW, CONTROL, EQUAL, HARD, ONE, SMOOTH, STEP, SUM, THRESHOLD, Wiring
from ratle.envs.controls import combinations
from ratle.envs.spaces import Slots
from ratle.kernels.jit import Doubles, Integers
from ratle_ir import Delta, Input, Unit
from ratle_ir.expressions import Expression, references

_RELATIONS = {
    None: 0,
    "<": BELOW,
    "<=": BELOW | EQUAL,
    ">": ABOVE,
    ">=": ABOVE | EQUAL,
    "=": EQUAL,
    "!=": BELOW | ABOVE,
}


@dataclass(frozen=True)
class Layout:
    """Where each part of the advice sits. "Link" here counts biases and slopes too, as `Wiring` does."""

    wiring: Wiring
    registers: Doubles  # the program's, with its constants in place
    numbers: tuple[Number, ...]  # those that learning may tune, which take the first registers
    actions: tuple[str, ...]  # their names. A combination of controls is `Order = 3`, or `A = 1, B = 0`
    cells: dict[str, int]  # by reference: `input:NAME`, `unit:ID`, `action:NAME`, `target:CONTROL` and so on
    states: tuple[str, ...]  # the ids of the units that are remembered, then the controls' cells that are
    link_at: Integers  # [position in advice.links]: the link
    bias_at: Integers  # [position in advice.units]: the link
    implied: dict[str, int]  # the other links that advice brings: `margin:ID`'s slope, and `set:NAME`'s bias
    nodes: Integers  # [link]: the node that it feeds
    span: Doubles  # [link]: the width of its source's usual range
    centre: Doubles  # [link]: the middle of that range, if that leaves out 0
    sweep: Doubles  # [node]: how far its strongest source usually moves its sum

    @property
    def size(self) -> int:
        return len(self.cells)


def inputs_behind(inputs: Sequence[Input], read: Iterable[str]) -> list[Input]:
    """The inputs among these references, and all that those are derived from, in order."""
    needed = set(read)
    for item in reversed(inputs):
        if f"input:{item.name}" in needed and item.formula is not None:
            needed.update(references(item.formula))
    return [item for item in inputs if f"input:{item.name}" in needed]


class _Cells:
    """Numbers the cells, in the order that `wiring` gives."""

    def __init__(self, advice: Delta, actions: int, slots: Slots) -> None:
        read, controls = {link.source for link in advice.links}, [control.name for control in advice.controls]
        self.grid = combinations(advice.controls) if controls else np.zeros((actions, 0))
        self.actions = _action_names(advice, self.grid)
        self.inputs = [item for item in inputs_behind(advice.inputs, read) if not item.shape]
        self.tested = [unit for unit in advice.units if unit.test is not None]
        self.thresholds = thresholds(advice, slots)
        self.slots = sorted({threshold.slot for threshold in self.thresholds.values()})
        self.valued = {at: link.value for at, link in enumerate(advice.links) if link.value is not None}
        self.states = {unit.id: f"unit:{unit.id}" for unit in advice.units if f"previous:{unit.id}" in read}
        kept = [f"target:{name}" for name in controls]
        kept += [
            f"{kind}:{x.name}"
            for kind in ("chosen", "least", "most")
            for x in advice.controls
            if not x.integer
        ]
        self.states |= dict(zip(kept, kept, strict=True))
        order = [
            "1",
            *(f"taken:{name}" for name in self.actions),
            *(f"previous:{state}" for state in self.states),
        ]
        order += [f"input:{item.name}" for item in self.inputs]
        self.checked = len(order)
        order += [f"slot:{slot}" for slot in self.slots]
        order += [*(f"margin:{unit.id}" for unit in self.tested), *(f"value:{at}" for at in self.valued)]
        order += [
            f"{kind}:{name}" for name in controls for kind in ("taken", "target", "least", "most", "chosen")
        ]
        self.first = len(order)
        order += [f"unit:{unit.id}" for unit in advice.units]
        order += [f"{kind}:{name}" for name in controls for kind in ("set", "limit")]
        self.totals = len(order) - self.first
        order += [*(f"{kind}:{name}" for kind in ("action", "forbid") for name in self.actions), "reward"]
        self.at = {reference: cell for cell, reference in enumerate(order)}


def _action_names(advice: Delta, grid: Doubles) -> tuple[str, ...]:
    if not advice.controls:
        return tuple(action.name for action in advice.actions) or tuple(map(str, range(len(grid))))
    if not advice.controls[0].integer:
        return ("the values set",)
    return tuple(
        ", ".join(f"{x.name} = {value:.0f}" for x, value in zip(advice.controls, row, strict=True))
        for row in grid
    )


def lay_out(advice: Delta, actions: int, slots: Slots) -> Layout:
    """Number the cells, and group the links by the node that they feed."""
    cells, units = _Cells(advice, actions, slots), len(advice.units)
    at, count = cells.at, len(cells.at) - cells.first
    links = [(ONE, cells.first + node, unit.bias) for node, unit in enumerate(advice.units)]
    links += [(ONE, cells.first + node, 0.0) for node in range(units, count)]
    links += [(at[link.source], at[link.target], link.weight) for link in advice.links]
    links += [(at[f"margin:{unit.id}"], at[f"unit:{unit.id}"], unit.slope) for unit in cells.tested]
    table = np.array(links, float)
    order = np.argsort(table[:, 1], kind="stable")
    place = np.argsort(order)
    sources, nodes, given = (
        table[order, 0].astype(np.int64),
        table[order, 1].astype(np.int64) - cells.first,
        table[order, 2],
    )
    starts, link_at = np.searchsorted(nodes, np.arange(count + 1)), place[count : count + len(advice.links)]

    learns = [not unit.frozen for unit in advice.units] + [True, False] * len(advice.controls)
    learns += [node < actions for node in range(count - cells.totals)]
    rate_factor = (np.array(learns)[nodes] & ~((sources == ONE) & (nodes >= units))).astype(float)
    rate_factor[place[count + len(advice.links) :]] = 0
    operands = np.zeros((starts[cells.totals] - starts[units], 2), np.int64)
    for position in cells.valued:
        operands[link_at[position] - starts[units]] = (
            at[f"value:{position}"],
            _RELATIONS[advice.links[position].relation],
        )

    program, registers, results, numbers = _program(advice, cells, slots)
    reads = [
        (at[f"input:{item.name}"], slots_of(item, slots)[0]) for item in cells.inputs if item.formula is None
    ]
    reads += [(at[f"slot:{slot}"], slot) for slot in cells.slots]
    wiring = Wiring(
        actions=actions,
        checked=cells.checked,
        first=cells.first,
        totals=cells.totals,
        starts=starts.astype(np.uint32),
        sources=sources.astype(np.uint32),
        activations=np.array([*map(_activation, advice.units), *[SUM] * (count - units)]),
        given=given,
        reach=np.zeros(count),
        rate_factor=rate_factor,
        remembered=np.array([at[reference] for reference in cells.states.values()], np.int64),
        reads=np.array(reads, np.int64).reshape(-1, 2),
        thresholds=_thresholds(cells),
        program=program,
        results=results,
        controls=_controls(advice, cells),
        grid=cells.grid,
        operands=operands,
    )
    span, centre = (ranges[sources] for ranges in _ranges(cells))
    sweep = np.maximum.reduceat(np.abs(given) * span * (sources != ONE), starts[:-1])
    states, bias_at = tuple(cells.states), place[:units]
    own = [f"{kind}:{x.name}" for x in advice.controls for kind in ("set", "limit")]
    own += [f"margin:{unit.id}" for unit in cells.tested]
    places = [*place[units : cells.totals], *place[count + len(advice.links) :]]
    implied = dict(zip(own, map(int, places), strict=True))
    return Layout(
        wiring,
        registers,
        numbers,
        cells.actions,
        at,
        states,
        link_at,
        bias_at,
        implied,
        nodes,
        span,
        centre,
        sweep,
    )


def _activation(unit: Unit) -> int:
    return SMOOTH if unit.activation == "sigmoid" else STEP if unit.frozen else HARD


def _ranges(cells: _Cells) -> tuple[Doubles, Doubles]:
    span, centre = np.ones(len(cells.at)), np.zeros(len(cells.at))
    for item in cells.inputs:
        cell = cells.at[f"input:{item.name}"]
        span[cell] = item.high - item.low or 1.0
        centre[cell] = 0 if item.low <= 0 <= item.high else (item.low + item.high) / 2
    for unit in cells.tested:
        span[cells.at[f"margin:{unit.id}"]] = unit.span
    return span, centre


def _program(
    advice: Delta, cells: _Cells, slots: Slots
) -> tuple[np.ndarray, Doubles, Integers, tuple[Number, ...]]:
    """The instructions, their registers, the cell to which each result goes, and the tunable numbers."""
    wanted: dict[bool, list[tuple[str, Expression]]] = {True: [], False: []}  # by whether it may be tuned
    for unit in cells.tested:
        if unit.test is not None and unit.id not in cells.thresholds:
            wanted[not unit.frozen].append((f"margin:{unit.id}", unit.test))
    for position in cells.valued:
        link = advice.links[position]
        if (value := replace_numbers(link, lambda name, _: name)) is not None:
            wanted[link.target.startswith("set:")].append((f"value:{position}", value))
    wanted[True] += [(f"input:{x.name}", f"input:{x.name}") for x in cells.inputs if x.formula is not None]
    read = {
        tuned: {x for _, expression in some for x in references(expression)} for tuned, some in wanted.items()
    }
    inputs = {tuned: inputs_behind(advice.inputs, some) for tuned, some in read.items()}
    formulas = (references(x.formula) for x in inputs[True] if x.formula is not None)
    numbers = numbers_of(advice, read[True].union(*formulas))
    builder, results = ProgramBuilder(advice, slots, [number.name for number in numbers]), []
    for tuned, some in wanted.items():
        builder.read_numbers(tuned=tuned)
        for item in inputs[tuned]:  # In this order, a long chain of formulas doesn't recurse.
            if not item.shape:
                builder.value(f"input:{item.name}")
        for cell, expression in some:
            results.append(
                (
                    cells.at[cell],
                    (builder.margin if cell.startswith("margin:") else builder.value)(expression),
                )
            )
    return *builder.finish(), np.array(results, np.int64).reshape(-1, 2), numbers


def _thresholds(cells: _Cells) -> np.ndarray:
    at, table = cells.at, np.zeros(len(cells.at) - cells.first, THRESHOLD)
    for unit, (slot, *numbers) in cells.thresholds.items():
        table[at[f"unit:{unit}"] - cells.first] = (*numbers, at[f"slot:{slot}"], at[f"margin:{unit}"])
    return table


def _controls(advice: Delta, cells: _Cells) -> np.ndarray:
    kinds = ("taken", "previous:target", "target", "least", "most", "chosen")
    rows = [
        (
            x.low,
            x.high,
            x.integer,
            cells.at[f"set:{x.name}"] - cells.first,
            *(cells.at[f"{kind}:{x.name}"] for kind in kinds),
        )
        for x in advice.controls
    ]
    return np.array(rows, CONTROL)
