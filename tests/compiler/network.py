"""A slow and obvious evaluator of deltas, written from docs/ir.md alone."""

import math
from collections import defaultdict
from dataclasses import dataclass


@dataclass
class Step:
    units: dict
    totals: dict  # by target, with each source as it is
    fired: dict  # by target, with each source rounded to 0 or 1
    leaks: dict  # by target, the magnitude that sources below ½ add

    @property
    def forbidden(self):
        return {
            target[7:] for target, total in self.totals.items() if target[:7] == "forbid:" and total > 0.5
        }

    @property
    def advised(self):
        return {
            target[7:]: total for target, total in self.fired.items() if target[:7] == "action:" and total
        }


class Network:
    """One episode. A term unit that is missing counts as false."""

    def __init__(self, delta):
        self.delta = delta
        self.into = defaultdict(list)
        for link in delta.links:
            self.into[link.target].append((link.source, link.weight))
        self.outputs = [target for target in self.into if not target.startswith("unit:")]
        self.terms = {f"unit:{term.unit}": 0.0 for term in delta.terms}
        self.previous = {unit.id: 0.0 for unit in delta.units}

    def step(self, inputs, taken=None):
        values = self.terms | {f"input:{name}": value for name, value in inputs.items()}
        values |= {f"previous:{unit}": value for unit, value in self.previous.items()}
        values |= {f"taken:{action.name}": float(action.name == taken) for action in self.delta.actions}
        units = {}
        for unit in self.delta.units:
            total = unit.bias + sum(
                weight * values[source] for source, weight in self.into[f"unit:{unit.id}"]
            )
            value = float(total > 0) if unit.activation == "step" else (1 + math.tanh(total / 2)) / 2
            units[unit.id] = values[f"unit:{unit.id}"] = value
        self.previous = units
        links = {target: [(values[source], w) for source, w in self.into[target]] for target in self.outputs}
        return Step(
            units,
            {target: sum(value * w for value, w in pairs) for target, pairs in links.items()},
            {target: sum(w for value, w in pairs if value > 0.5) for target, pairs in links.items()},
            {
                target: sum(value * abs(w) for value, w in pairs if value < 0.5)
                for target, pairs in links.items()
            },
        )
