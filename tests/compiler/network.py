"""Steps a delta through an episode on the reference evaluator, one observation at a time."""

from collections import defaultdict

import numpy as np

from ratle_ir.evaluator import evaluate, remember


class Step:
    """One row of the evaluator's result, by name. An option of a control is a pair: its name and value."""

    def __init__(self, delta, result, row):
        options = [action.name for action in delta.actions]
        options += [
            (x.name, n) for x in delta.controls if x.integer for n in range(int(x.low), int(x.high) + 1)
        ]
        self.units = {unit.id: result.values[f"unit:{unit.id}"].item(row) for unit in delta.units}
        self.advised = {x: vote for x, vote in zip(options, result.votes[row].tolist(), strict=True) if vote}
        self.scores = dict(zip(options, result.scores[row].tolist(), strict=True))
        self.forbidden = {x for x, legal in zip(options, result.legal[row], strict=True) if not legal}
        self.targets = {name: x.item(row) for name, x in result.targets.items() if not np.isnan(x[row])}
        self.bounds = {name: (low.item(row), high.item(row)) for name, (low, high) in result.bounds.items()}
        self.reward = result.values["reward"].item(row)
        #: For each action, the magnitude that sources below ½ add.
        self.leaks = defaultdict(float)
        for link in delta.links:
            if link.target.startswith("action:") and (value := result.values[link.source].item(row)) < 0.5:
                self.leaks[link.target] += value * abs(link.weight)


class Network:
    """One episode, or several side by side."""

    def __init__(self, delta):
        self.delta, self.last = delta, None

    def step(self, inputs, taken=None):
        """`taken` is the last action's name, or else the value that it gave each control."""
        return self.steps([inputs], [taken])[0]

    def steps(self, observations, taken):
        memory = remember(self.delta, self.last, list(map(self._action, taken))) if self.last else {}
        inputs = {name: np.array([row[name] for row in observations]) for name in observations[0]}
        self.last = evaluate(self.delta, inputs, memory)
        return [Step(self.delta, self.last, row) for row in range(len(observations))]

    def _action(self, taken):
        if self.delta.controls:
            return [(taken or {}).get(control.name, np.nan) for control in self.delta.controls]
        names = [action.name for action in self.delta.actions]
        return names.index(taken) if taken in names else -1
