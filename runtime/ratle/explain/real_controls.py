"""Adherence where actions are real numbers, and so have no values to rank them by."""

import functools
from collections import Counter
from dataclasses import replace

import numpy as np

from ratle.explain.adherence import Adherence, Observer
from ratle.explain.conclusions import Concluded
from ratle.explain.parts import Parts
from ratle.kernels.jit import Doubles, Flags

#: A policy takes the value that a rule sets if it comes within this share of the control's range.
TOLERANCE = 0.01


class RealObserver(Observer):
    """Every state counts alike. Arrays are [control, state]."""

    def of_bans(self, parts: Parts) -> Adherence:
        broken = _outside(self.policy.controls, self._concluded[parts.rule.id].bounds)
        return Adherence.plain(
            np.where(broken.any(0), 0.0, 1.0)[self.given.any_fires([x.source for x in parts.bans])]
        )

    def of_actions(self, parts: Parts) -> Adherence:
        wanted, advised, taken = (
            self._concluded[parts.rule.id].targets,
            self.advice.controls,
            self.policy.controls,
        )
        speaks, missed = ~np.isnan(wanted), self._differ(wanted, taken)
        lost = missed & self._differ(wanted, advised) & ~self._differ(advised, taken)
        outvoted = missed.any(0) & (lost == missed).all(0)
        opponents = Counter[str]()
        for rule, other in self._concluded.items() if outvoted.any() else ():
            against = self._differ(wanted, other.targets) | _outside(wanted, other.bounds)
            opponents[rule] = int((against & lost).any(0).sum())
        rows = speaks.any(0)
        return replace(
            Adherence.plain(np.where(missed.any(0), 0.0, 1.0)[rows]),
            outvoted=outvoted[rows],
            opponents=+opponents,
        )

    @functools.cached_property
    def _concluded(self) -> dict[str, Concluded]:
        return {x.rule.id: self.given.of([*x.actions, *x.bans]) for x in self.parts}

    def _differ(self, values: Doubles, others: Doubles) -> Flags:
        """Where both are numbers, and are apart."""
        ranges = np.array([[control.high - control.low] for control in self.controls])
        return np.asarray(np.abs(values - others) > TOLERANCE * ranges)


def _outside(values: Doubles, bounds: Doubles) -> Flags:
    return np.asarray((values < bounds[0]) | (values > bounds[1]))
