"""Checks a delta's expectations on the reference evaluator. This imports numpy, which is slow."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle_ir import Control, Delta, Expectation
from ratle_ir.evaluator import Step, evaluate
from ratle_ir.operators import OPERATORS
from ratlec.expression_printer import number

#: How many values are computed at once, over all the expectations of a batch.
_BATCH = 2_000_000
#: Relative to an action's range, how near a real value must be to count as equal.
_TOLERANCE = 1e-6


class Failure(NamedTuple):
    """The expectation `at` this index is not met: what the advice `does`, and the rules that `fired`."""

    at: int
    does: str
    fired: list[str]


def failures(delta: Delta, work: int = 0) -> Iterator[Failure]:
    """`work` is how many values the delta's loops compute for one observation."""
    options = len(delta.actions) + sum(int(x.high - x.low) + 1 for x in delta.controls if x.integer)
    size = max(1, _BATCH // (1 + work + options + len(delta.units) + sum(x.size for x in delta.inputs)))
    for start in range(0, len(delta.expectations), size):
        batch = delta.expectations[start : start + size]
        step = evaluate(delta, _observations(delta, batch))
        for at, expected in enumerate(batch):
            row = min(at, len(step.votes) - 1)  # With no inputs, there is only one.
            judge = _named if expected.value is None else _numeric
            if does := judge(delta, step, row, expected):
                yield Failure(start + at, does, _fired(delta, step, row))


def _observations(delta: Delta, batch: Sequence[Expectation]) -> dict[str, NDArray[Any]]:
    observed = [found for found in delta.inputs if found.formula is None]
    rows = {x.name: np.full((len(batch), *x.shape), min(max(0.0, x.low), x.high), float) for x in observed}
    for row, expected in enumerate(batch):
        for name, position, value in expected.given:
            rows[name].reshape(len(batch), -1)[row, position] = value
    return rows


def _best(votes: NDArray[Any], legal: NDArray[Any]) -> NDArray[Any]:
    return np.flatnonzero(
        legal & np.isclose(votes, votes[legal].max(initial=-math.inf), rtol=1e-9, atol=1e-12)
    )


def _chooses(names: list[str]) -> str:
    if len(names) > 1:
        return f"leaves the choice open among {', '.join(names[:8])}{', ...' * (len(names) > 8)}"
    return f"chooses {names[0]}" if names else "forbids every action"


def _named(delta: Delta, step: Step, row: int, expected: Expectation) -> str | None:
    """What the advice does, if that is not what is expected."""
    names = [action.name for action in delta.actions]
    best = [f"`{names[at]}`" for at in _best(step.votes[row], step.legal[row])]
    if expected.never:
        allowed = step.legal[row, names.index(expected.action)]
        return f"allows `{expected.action}`, and {_chooses(best)}" if allowed else None
    return None if best == [f"`{expected.action}`"] else _chooses(best)


def _numeric(delta: Delta, step: Step, row: int, expected: Expectation) -> str | None:
    at, control = next(pair for pair in enumerate(delta.controls) if pair[1].name == expected.action)
    allowed, chosen = (_whole if control.integer else _real)(delta, step, row, at, expected)

    def meets(values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(OPERATORS[expected.relation].meaning(np, values, expected.value))

    if expected.never:
        met = allowed[meets(allowed)]
        return f"allows `{control.name} = {number(met[0])}`" if met.size else None
    if len(chosen) == 1 and (meets(chosen).all() or _close(chosen[0], control, expected)):
        return None
    if math.isnan(step.targets[control.name][row]):
        return f"does not set `{control.name}`"
    names = [f"`{control.name} = {value:.7g}`" for value in chosen]
    return None if len(chosen) and meets(chosen).all() else _chooses(names)


def _whole(delta: Delta, step: Step, row: int, at: int, _: Expectation) -> tuple[NDArray[Any], NDArray[Any]]:
    """The values that are allowed, and those that are best."""
    first = sum(int(x.high - x.low) + 1 for x in delta.controls[:at] if x.integer)
    values = np.arange(delta.controls[at].low, delta.controls[at].high + 1)
    votes, legal = (table[row, first : first + len(values)] for table in (step.votes, step.legal))
    return values[legal], values[_best(votes, legal)]


def _real(
    delta: Delta, step: Step, row: int, at: int, expected: Expectation
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Enough allowed values to tell whether any meets the expectation, and the value that is set."""
    name = delta.controls[at].name
    low, high = (end[row] for end in step.bounds[name])
    samples, target = np.array([low, high, expected.value]), step.targets[name][row : row + 1]
    return samples[(low <= samples) & (samples <= high)], np.clip(target[~np.isnan(target)], low, high)


def _close(value: float, control: Control, expected: Expectation) -> bool:
    near = abs(value - (expected.value or 0.0)) <= _TOLERANCE * (control.high - control.low)
    return near and not control.integer and expected.relation in ("=", "<=", ">=")


def _fired(delta: Delta, step: Step, row: int) -> list[str]:
    outputs = (link for link in delta.links if not link.target.startswith("unit:"))
    return list(dict.fromkeys(rule for x in outputs if step.values[x.source][row] > 0.5 for rule in x.rules))
