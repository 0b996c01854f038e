"""What the fit lowers: regret, plus a price for each departure from the teacher's text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ratle.explain.refining.edits import Edit
from ratle.explain.refining.program import Program
from ratle.explain.refining.regret import Evaluated, Regret
from ratle.kernels.jit import Doubles


class Proposal(NamedTuple):
    """Edits, and the regret that they are expected to save in each row.

    One that adds a rule or changes a STRENGTH must only `settle` what the advice leaves open, so that no
    rule is left standing and outvoted.
    """

    edits: Sequence[Edit]
    saved: Doubles
    rebate: float = 0.0
    settles: bool = False


@dataclass
class Effort:
    """The computing that is left, in nominal milliseconds, which are the same on any machine."""

    left: float


class Objective:
    """An edit of cost 1 must save regret of `price`, and so many standard `errors` besides."""

    def __init__(self, regret: Regret, price: float, effort: Effort, errors: float = 1.0) -> None:
        self.regret, self.price, self.effort, self._errors = regret, price, effort, errors

    def evaluate(self, program: Program, made: Sequence[Edit], rebate: float = 0.0) -> Evaluated | None:
        """None if the edited text doesn't compile, or if the effort is spent."""
        if self.effort.left <= 0:
            return None
        self.effort.left -= self.regret.work(program)
        edited = program.edited(made, rebate)
        return self.regret.of(edited) if edited else None

    def value(self, found: Evaluated) -> float:
        return float(found.regret.sum()) + self.price * found.program.cost

    def gain(self, saved: Doubles, cost: float) -> float:
        """What is saved, less the price. An edit that adds to the cost must also beat the sample's noise."""
        noise = self._errors * math.sqrt(float(saved @ saved)) if cost > 1e-9 else 0.0
        return float(saved.sum()) - self.price * cost - noise

    def expected_gain(self, program: Program, proposal: Proposal) -> float:
        return self.gain(proposal.saved, program.cost_of(proposal.edits) - proposal.rebate)
