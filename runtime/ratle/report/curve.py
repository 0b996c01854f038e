"""The learning curve, as coordinates for the page to draw: matplotlib is too slow to import."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ratle.training.history import Arrival, Evaluation

WIDTH, HEIGHT = 720, 340
LEFT, RIGHT, TOP, BOTTOM = 56, 704, 24, 296
#: A longer history is thinned to this many points.
MOST_POINTS = 600
#: The room that an arrival's label needs, so that it doesn't run into the next.
LABEL_WIDTH, LABEL_LETTERS = 130, 22


@dataclass(frozen=True)
class Mark:
    """A place along one axis, with its label, if there is room for one, and its tooltip."""

    at: float
    label: str
    detail: str = ""


@dataclass(frozen=True)
class Curve:
    points: list[tuple[float, float, str]]  # x, y and a tooltip
    line: str
    band: str  # a standard deviation of the episodes on either side
    across: list[Mark]
    up: list[Mark]
    arrivals: list[Mark]
    threshold: float | None


def curve(evaluations: Sequence[Evaluation], arrivals: Sequence[Arrival], threshold: float | None) -> Curve:
    rows = [
        evaluations[at] for at in np.unique(np.linspace(0, len(evaluations) - 1, MOST_POINTS).astype(int))
    ]
    means, spreads = np.array([(row.mean_return, row.std_return) for row in rows]).T
    heights = _ticks(*_extent([*means, *([] if threshold is None else [threshold])]))
    last = max(1, rows[-1].step, *(arrival.step for arrival in arrivals))

    def x(step: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * step / last, 1)

    def y(value: float) -> float:
        return round(float(np.interp(value, (heights[0], heights[-1]), (BOTTOM, TOP))), 1)

    def path(values: Sequence[float]) -> list[str]:
        return [f"{x(row.step)},{y(value)}" for row, value in zip(rows, values, strict=True)]

    return Curve(
        points=[(x(r.step), y(r.mean_return), f"{r.mean_return:,.4g} at step {r.step:,}") for r in rows],
        line=" ".join(path([*means])),
        band=" ".join(path([*(means + spreads)]) + path([*(means - spreads)])[::-1]),
        across=[Mark(x(step), _short(step)) for step in _ticks(0, last) if step <= last and step % 1 == 0],
        up=[Mark(y(value), _short(value)) for value in heights],
        arrivals=_labelled(
            [Mark(x(arrival.step), arrival.name or "advice", _news(arrival)) for arrival in arrivals]
        ),
        threshold=None if threshold is None else y(threshold),
    )


def _extent(values: Sequence[float]) -> tuple[float, float]:
    low, high = min(values), max(values)
    margin = 0.04 * (high - low) or 0.1 * abs(high) or 1.0
    return low - margin, high + margin


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers, about six steps apart, that cover this range."""
    rough = (high - low) / 7
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [count * step for count in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _short(value: float) -> str:
    size, suffix = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e3 else (1, "")
    return f"{value / size + 0.0:.6g}{suffix}"


def _news(arrival: Arrival) -> str:
    counts = f"{len(arrival.added):,} added, {len(arrival.removed):,} removed"
    return f"{arrival.name or 'Advice'} at step {arrival.step:,}: {counts}"


def _labelled(marks: list[Mark]) -> list[Mark]:
    shown, free = [], -math.inf
    for mark in marks:
        label = mark.label if len(mark.label) <= LABEL_LETTERS else f"…{mark.label[1 - LABEL_LETTERS :]}"
        shown.append(Mark(mark.at, label if mark.at >= free else "", mark.detail))
        free = mark.at + LABEL_WIDTH if shown[-1].label else free
    return shown
