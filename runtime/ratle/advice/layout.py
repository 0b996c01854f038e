"""Lays linked advice out as the arrays that the kernels read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ratle.advice import wiring as codes
from ratle.advice.wiring import Wiring
from ratle.kernels.jit import Doubles, Integers
from ratle_ir import Delta, Input

_CODES = {
    "SQRT": codes.SQRT,
    "ABS": codes.ABS,
    "NEG": codes.NEG,
    "+": codes.ADD,
    "-": codes.SUBTRACT,
    "*": codes.MULTIPLY,
    "/": codes.DIVIDE,
    "DIV": codes.DIV,
    "MOD": codes.MOD,
    "ATAN2": codes.ATAN2,
}


@dataclass(frozen=True)
class Layout:
    """Where each part of the advice sits. "Link" here counts biases too, as `Wiring` does."""

    wiring: Wiring
    cells: dict[str, int]  # by reference: `input:NAME`, `unit:ID`, `action:NAME` and so on
    size: int  # the number of cells
    states: tuple[str, ...]  # the ids of the units that are remembered, in the state's order
    link_at: Integers  # [position in advice.links]: the link
    bias_at: Integers  # [position in advice.units]: the link
    nodes: Integers  # [link]: the node that it feeds
    span: Doubles  # [link]: the width of its source's usual range
    centre: Doubles  # [link]: the middle of that range, if that leaves out 0
    sweep: Doubles  # [node]: how far its strongest source usually moves its sum


def lay_out(advice: Delta, actions: int) -> Layout:
    """Number the cells, and group the links by the node that they feed."""
    names = [action.name for action in advice.actions] or [str(index) for index in range(actions)]
    read = {link.source for link in advice.links}
    states = tuple(unit.id for unit in advice.units if f"previous:{unit.id}" in read)
    inputs = _needed(advice.inputs, read)
    leaves = ["1", *(f"taken:{name}" for name in names), *(f"previous:{state}" for state in states)]
    leaves += [f"input:{item.name}" for item in inputs]
    references = [*leaves, *(f"unit:{unit.id}" for unit in advice.units)]
    references += [*(f"{kind}:{name}" for kind in ("action", "forbid") for name in names), "reward"]
    cells = {reference: cell for cell, reference in enumerate(references)}
    count = len(references) - len(leaves)
    totals = count - len(advice.units)

    nodes = np.array([*range(count), *(cells[link.target] - len(leaves) for link in advice.links)])
    order = np.argsort(nodes, kind="stable")
    place, nodes = np.argsort(order), nodes[order]
    sources = np.array([codes.ONE] * count + [cells[link.source] for link in advice.links])[order]
    weights = [*(unit.bias for unit in advice.units), *[0.0] * totals, *(x.weight for x in advice.links)]
    given, starts = np.array(weights, float)[order], np.searchsorted(nodes, np.arange(count + 1))
    span, centre = np.ones(len(cells)), np.zeros(len(cells))
    for item in inputs:
        span[cells[f"input:{item.name}"]] = item.high - item.low or 1.0
        centre[cells[f"input:{item.name}"]] = 0 if item.low <= 0 <= item.high else (item.low + item.high) / 2
    learns = [not unit.frozen for unit in advice.units] + [True] * actions + [False] * (actions + 1)
    is_bias = sources == codes.ONE
    kinds = [codes.SMOOTH if unit.activation == "sigmoid" else codes.STEP for unit in advice.units]
    wiring = Wiring(
        actions=actions,
        units=len(advice.units),
        first=len(leaves),
        starts=starts.astype(np.uint32),
        sources=sources.astype(np.uint32),
        activations=np.array(kinds + [codes.SUM] * totals),
        given=given,
        reach=np.zeros(count),
        rate_factor=(np.array(learns)[nodes] & ~(is_bias & (nodes >= len(advice.units)))).astype(float),
        remembered=np.array([cells[f"unit:{state}"] for state in states], np.int64),
        reads=np.array(
            [(cells[f"input:{item.name}"], item.index) for item in inputs if item.index is not None], np.int64
        ).reshape(-1, 2),
        program=_program(inputs, cells),
    )
    sweep = np.maximum.reduceat(np.abs(given) * span[sources] * ~is_bias, starts[:-1])
    link_at, bias_at = place[count:], place[: len(advice.units)]
    return Layout(
        wiring,
        cells,
        len(cells),
        states,
        link_at,
        bias_at,
        nodes,
        span[sources],
        centre[sources],
        sweep,
    )


def _needed(inputs: Sequence[Input], read: set[str]) -> list[Input]:
    read = set(read)
    for item in reversed(inputs):
        if f"input:{item.name}" in read:
            read.update(map(str, item.formula))
    return [item for item in inputs if f"input:{item.name}" in read]


def _program(inputs: Sequence[Input], cells: dict[str, int]) -> Doubles:
    program: list[tuple[int, float]] = []
    for item in inputs:
        for token in item.formula:
            if not isinstance(token, str):
                program.append((codes.NUMBER, token))
            else:
                program.append((_CODES[token], 0) if token in _CODES else (codes.CELL, cells[token]))
        if item.formula:
            program.append((codes.KEEP, cells[f"input:{item.name}"]))
    return np.array(program, float).reshape(-1, 2)
