"""Steps a delta through an episode on the reference evaluator, one observation at a time."""

from collections import defaultdict

import numpy as np

from ratle_ir.evaluator import evaluate, remember


class Step:
    """One row of the evaluator's result, by name. An option of a control is a pair: its name and value."""

    def __init__(self, delta, result):
        self.result = result
        options = [action.name for action in delta.actions]
        options += [
            (x.name, n) for x in delta.controls if x.integer for n in range(int(x.low), int(x.high) + 1)
        ]
        self.units = {unit.id: result.values[f"unit:{unit.id}"].item() for unit in delta.units}
        self.advised = {x: vote for x, vote in zip(options, result.votes[0].tolist(), strict=True) if vote}
        self.scores = dict(zip(options, result.scores[0].tolist(), strict=True))
        self.forbidden = {x for x, legal in zip(options, result.legal[0], strict=True) if not legal}
        self.targets = {name: x.item() for name, x in result.targets.items() if not np.isnan(x).any()}
        self.bounds = {name: (low.item(), high.item()) for name, (low, high) in result.bounds.items()}
        self.reward = result.values["reward"].item()
        #: For each action, the magnitude that sources below ½ add.
        self.leaks = defaultdict(float)
        for link in delta.links:
            if link.target.startswith("action:") and (value := result.values[link.source].item()) < 0.5:
                self.leaks[link.target] += value * abs(link.weight)


class Network:
    """One episode."""

    def __init__(self, delta):
        self.delta, self.last = delta, None

    def step(self, inputs, taken=None):
        """`taken` is the last action's name, or else the value that it gave each control."""
        names = [action.name for action in self.delta.actions]
        action = names.index(taken) if taken in names else -1
        if self.delta.controls:
            action = [(taken or {}).get(control.name, np.nan) for control in self.delta.controls]
        memory = remember(self.delta, self.last, [action]) if self.last else {}
        self.last = evaluate(self.delta, {name: np.asarray(x)[None] for name, x in inputs.items()}, memory)
        return Step(self.delta, self.last)
