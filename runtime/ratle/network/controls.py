"""Numeric actions: what SET and NEVER make of each control, and what that adds to the actions' totals.

`values` is one sample's cells throughout. `ratle_ir.evaluator` says what these must compute.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratle.advice.wiring import ABOVE, BELOW, EQUAL, SILENT, Wiring
from ratle.kernels.jit import Doubles, inline, kernel, strict
from ratle.kernels.random import Stream, uniform


@inline
def closeness(wiring: Wiring, values: NDArray[Any], index: int, action: int) -> float:
    """The share of a control's weight that goes to an action: 1 at its target, then 1/2, 1/3 and so on."""
    control = wiring.controls[index]
    speaks = control.integer and values[control.target] < SILENT / 2
    return float(speaks / (1 + abs(wiring.grid[action, index] - values[control.target])))


@inline
def favour(wiring: Wiring, values: NDArray[Any], action: int) -> float:
    """What SET adds to an action's total."""
    total = 0.0
    for index in range(len(wiring.controls)):
        total += values[wiring.first + wiring.controls[index].node] * closeness(wiring, values, index, action)
    return total


@inline
def note_taken(wiring: Wiring, values: NDArray[Any], action: int) -> None:
    """Fill each control's `taken` cell. `action` is the last one, or -1 at an episode's start."""
    for index in range(len(wiring.controls)):
        control, before = wiring.controls[index], values[wiring.controls[index].before]
        followed = wiring.grid[max(action, 0), index] == before if control.integer else before < SILENT / 2
        values[control.taken] = action >= 0 and followed


@kernel
def apply_controls(wiring: Wiring, cells: NDArray[Any], weights: Doubles, count: int) -> None:
    """Once the units are computed, for the first `count` samples of [pack, cell, lane]."""
    for sample in range(count):
        values = cells[sample // cells.shape[2], :, sample % cells.shape[2]]
        for index in range(len(wiring.controls)):
            _set(wiring, values, weights, index)
            _limit(wiring, values, index)
        for action in range(wiring.actions):
            values[wiring.first + wiring.totals + action] += favour(wiring, values, action)


@inline
def _operand(wiring: Wiring, values: NDArray[Any], link: int) -> tuple[float, int]:
    """A link's value where its source fires, and else NaN; and its relation."""
    row = link - wiring.starts[wiring.controls[0].node]
    fires = values[wiring.sources[link]] > 0.5
    return values[wiring.operands[row, 0]] if fires else math.nan, wiring.operands[row, 1]


@strict
def _set(wiring: Wiring, values: NDArray[Any], weights: Doubles, index: int) -> None:
    control, mean, mass, weight = wiring.controls[index], 0.0, 0.0, 0.0
    for link in range(wiring.starts[control.node] + 1, wiring.starts[control.node + 1]):
        value, share = _operand(wiring, values, link)[0], weights[link] * values[wiring.sources[link]]
        if share != 0 and not math.isnan(value):
            mass, weight = mass + abs(share), weight + share
            mean += abs(share) / mass * (min(max(value, control.low), control.high) - mean)
    values[wiring.first + control.node] = weight
    values[control.target] = SILENT if mass == 0 else np.rint(mean) if control.integer else mean


@strict
def _limit(wiring: Wiring, values: NDArray[Any], index: int) -> None:
    """Mask the actions that an INTEGER control's NEVERs rule out, or narrow a real one's range."""
    control, masks = wiring.controls[index], wiring.first + wiring.totals + wiring.actions
    least, most = control.low, control.high
    for link in range(wiring.starts[control.node + 1] + 1, wiring.starts[control.node + 2]):
        value, relation = _operand(wiring, values, link)
        if math.isnan(value):
            continue
        if control.integer:
            for action in range(wiring.actions):
                own = wiring.grid[action, index]
                values[masks + action] += (
                    relation & (BELOW if own < value else ABOVE if own > value else EQUAL) > 0
                )
        elif relation & BELOW:
            least = max(least, np.nextafter(value, math.inf) if relation & EQUAL else value)
        else:
            most = min(most, np.nextafter(value, -math.inf) if relation & EQUAL else value)
    values[control.least], values[control.most] = least, most
    values[masks] += least > most


@kernel
def blame_controls(wiring: Wiring, cells: NDArray[Any], errors: NDArray[Any], count: int) -> None:
    """Pass the errors of the actions' totals back to each control's weight. Targets count as fixed."""
    for sample in range(count):
        pack, lane = sample // cells.shape[2], sample % cells.shape[2]
        for index in range(len(wiring.controls)):
            error = 0.0
            for action in range(wiring.actions):
                share = closeness(wiring, cells[pack, :, lane], index, action)
                error += share * errors[pack, wiring.first + wiring.totals + action, lane]
            errors[pack, wiring.first + wiring.controls[index].node, lane] = error


@inline
def choose_reals(wiring: Wiring, values: NDArray[Any], random: Stream) -> None:
    """Give each real control its target, or any value where it has none, within what NEVER allows."""
    for index in range(len(wiring.controls)):
        control = wiring.controls[index]
        if not control.integer:
            least, most, target = values[control.least], values[control.most], values[control.target]
            wanted = target if target < SILENT / 2 else least + uniform(random) * (most - least)
            values[control.chosen] = min(max(wanted, least), most)
