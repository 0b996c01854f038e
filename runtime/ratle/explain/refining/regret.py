"""What advice loses by being followed alone, in some states."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ratle.envs.controls import combinations
from ratle.explain.experience import Experience
from ratle.explain.network_policy import advice_only
from ratle.explain.policy import ActionValues, Environment, Policy
from ratle.explain.refining.program import Program
from ratle.kernels.jit import Doubles, Flags
from ratle_ir import Delta


class Evaluated(NamedTuple):
    """What a program does in each row."""

    program: Program
    regret: Doubles
    probabilities: Doubles
    controls: Doubles

    def overturns(self, other: "Evaluated") -> Flags:
        """Where it may take an action that the other rules out, rather than settle what that leaves open."""
        return np.asarray(((self.probabilities > 0) & (other.probabilities == 0)).any(0))


class Regret:
    """Arrays are [row], [action, row] or [control, row].

    An action's regret is how far its value is below the best legal one's. Real actions have no values, so
    there it is the squared distance from the `controls` that are wanted.
    """

    def __init__(
        self, environment: Environment, vocabulary: Delta, experience: Experience, wanted: ActionValues
    ) -> None:
        self.environment, self.experience = environment, experience
        self.by_action = _gaps(wanted)
        self.best = np.where(wanted.legal, self.by_action, np.inf).argmin(0)
        controls = vocabulary.controls
        self._ranges = np.array([[x.high - x.low or 1.0] for x in controls if not x.integer])
        self._grid = combinations(controls).T if controls else np.zeros((0, len(wanted.legal)))
        self.controls = wanted.controls if vocabulary.is_continuous else self._grid[:, self.best]
        #: The regret of choosing at random, or of a real action's mean, over all the rows.
        self.total = float((self.by_action.sum(0) / np.maximum(wanted.legal.sum(0), 1)).sum())
        if vocabulary.is_continuous:
            self.total = float(self._distance(wanted.controls.mean(1, keepdims=True)).sum())

    @classmethod
    def against(cls, policy: Policy, vocabulary: Delta, experience: Experience, ceiling: float = 1.0) -> Self:
        """By a policy's own values, scaled so that no regret is above 1.

        No state counts for more than those at the quantile `ceiling`: extreme Q values are the least sure.
        """
        own = policy.action_values(experience)
        widest = (gaps := _gaps(own)).max(0)
        scale = np.maximum(widest, np.quantile(widest[widest > 0], ceiling) if widest.any() else 1.0)
        return cls(policy.environment, vocabulary, experience, replace(own, values=-gaps / scale))

    def of(self, program: Program) -> Evaluated:
        found = advice_only(self.environment, program.delta).action_values(self.experience)
        chances = found.probabilities
        if len(self._ranges):
            return Evaluated(program, self._distance(found.controls), chances, found.controls)
        regret = np.einsum("ar,ar->r", chances, self.by_action)
        return Evaluated(program, regret, chances, self._grid[:, chances.argmax(0)])

    def work(self, program: Program) -> float:
        """About how many milliseconds it takes to compile a program of this size and to find its regret."""
        width = len(program.delta.links) + len(self.by_action) + self.experience.slots.shape[1] / 10
        return float(program.work + len(self.experience.slots) * width / 20_000)

    def _distance(self, controls: Doubles) -> Doubles:
        return np.asarray((((controls - self.controls) / self._ranges) ** 2).mean(0))


def _gaps(found: ActionValues) -> Doubles:
    legal, values = found.legal, np.where(found.legal, found.values, 0.0)
    return np.where(legal, values.max(0, where=legal, initial=values.min(initial=0)) - values, 0.0)
