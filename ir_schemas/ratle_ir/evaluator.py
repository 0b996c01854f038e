"""What a delta means: the reference that every back end is tested against.

`arithmetic` does the same for its expressions.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ratle_ir.arithmetic import Scope, Value, apply
from ratle_ir.delta import Control, Delta, Link

Rows = NDArray[Any]


@dataclass(frozen=True)
class Step:
    """The advice at one step. An *option* is a named action, or a value of an INTEGER control, in order."""

    values: dict[str, Rows]  # [row], by reference: each unit, each source of a link, and `reward`
    scores: Rows  # [row, option]: the total of its links, which a learner adds to its Q value
    votes: Rows  # [row, option]: the same, with each source counted in full if it fires and else not at all
    legal: Rows  # [row, option]: whether NEVER allows it
    targets: dict[str, Rows]  # [row], by control: the value that it is set to, or NaN
    bounds: dict[str, tuple[Rows, Rows]]  # [row], by real control: the least and the most that NEVER allows


def evaluate(delta: Delta, inputs: Mapping[str, ArrayLike], memory: Mapping[str, ArrayLike] = {}) -> Step:
    """Evaluate rows of `inputs`, by name. `memory` is what `remember` gave; without it an episode starts."""
    scope, rows = Scope(delta, inputs), max((len(np.asarray(x)) for x in inputs.values()), default=1)
    as_given = Scope(delta, inputs, tuned=False)
    into, values, zeros = defaultdict(list), dict[str, Rows](), np.zeros(rows)
    for link in delta.links:
        into[link.target].append(link)
        if link.source.startswith("input:"):
            values[link.source] = zeros + scope.value(link.source).numbers
        elif not link.source.startswith("unit:"):
            values[link.source] = zeros + np.asarray(memory.get(link.source, 0.0))

    def total(target: str, *, firing: bool = False) -> Rows:
        return sum(
            (x.weight * (values[x.source] > 0.5 if firing else values[x.source]) for x in into[target]), zeros
        )

    for unit in delta.units:
        level = unit.bias + total(f"unit:{unit.id}")
        if unit.test is not None:
            level = level + unit.slope * (as_given if unit.frozen else scope).margin(unit.test)
        values[f"unit:{unit.id}"] = (
            (level > 0) * 1.0 if unit.activation == "step" else (1 + np.tanh(level / 2)) / 2
        )
    values["reward"] = total("reward")

    scores = [total(f"action:{action.name}") for action in delta.actions]
    votes = [total(f"action:{action.name}", firing=True) for action in delta.actions]
    legal = [total(f"forbid:{action.name}") <= 0.5 for action in delta.actions]
    targets, bounds = {}, {}
    for control in delta.controls:
        targets[control.name], weight = _setting(control, into[f"set:{control.name}"], values, scope, zeros)
        limits = [(x.relation, _value(x, values, as_given)) for x in into[f"limit:{control.name}"]]
        if control.integer:
            options = np.arange(control.low, control.high + 1)[:, None] + zeros
            favour = [*np.nan_to_num(weight / (1 + abs(options - targets[control.name])))]
            forbidden = sum(apply(str(relation), Value(options), Value(x)).numbers for relation, x in limits)
            scores, votes, legal = scores + favour, votes + favour, [*legal, *(forbidden + 0 * options == 0)]
        else:
            bounds[control.name] = _bounds(control, limits, zeros)
    tables = [np.reshape(x, (-1, rows)).T for x in (scores, votes, legal)]
    return Step(values, tables[0], tables[1], tables[2], targets, bounds)


def _value(link: Link, values: Mapping[str, Rows], scope: Scope) -> Rows:
    """The link's value where its source fires, and NaN elsewhere."""
    assert link.value is not None
    return np.where(values[link.source] > 0.5, scope.value(link.value).numbers, np.nan)


@np.errstate(all="ignore")
def _setting(
    control: Control, links: list[Link], values: Mapping[str, Rows], scope: Scope, zeros: Rows
) -> tuple[Rows, Rows]:
    """The mean of the values that are set, by strength and degree of truth, and the weight behind it."""
    mean, mass, weight = zeros, zeros, zeros
    for link in links:
        value = np.clip(_value(link, values, scope), control.low, control.high)
        share = np.where(np.isnan(value), 0.0, link.weight * values[link.source])
        mass, weight = mass + abs(share), weight + share
        mean = np.where(share != 0, mean + abs(share) / mass * (value - mean), mean)
    return np.where(mass > 0, np.rint(mean) if control.integer else mean, np.nan), weight


def _bounds(control: Control, limits: list[tuple[Any, Rows]], zeros: Rows) -> tuple[Rows, Rows]:
    low, high = zeros + control.low, zeros + control.high
    for relation, value in limits:
        if relation in ("<", "<="):
            low = np.fmax(low, value if relation == "<" else np.nextafter(value, np.inf))
        else:
            high = np.fmin(high, value if relation == ">" else np.nextafter(value, -np.inf))
    return low, high


def remember(delta: Delta, step: Step, action: ArrayLike) -> dict[str, Rows]:
    """The memory for the next step. `action` is [row] of indices of named actions, or else [row, control].

    An INTEGER control is `taken` if it got the value that was set, and a real one if any was set.
    """
    taken = np.asarray(action)
    memory = {f"previous:{unit.id}": step.values[f"unit:{unit.id}"] for unit in delta.units}
    memory |= {f"taken:{named.name}": taken == at for at, named in enumerate(delta.actions)}
    for at, control in enumerate(delta.controls):
        target = step.targets[control.name]
        memory[f"taken:{control.name}"] = taken[:, at] == target if control.integer else ~np.isnan(target)
    return memory
