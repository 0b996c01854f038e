"""Where each statement's rules fire, and whether the advice as a whole then does as they say."""

import numpy as np

from ratle.explain.activations import activations
from ratle.explain.conclusions import Conclusions
from ratle.explain.network_policy import advice_only
from ratle.explain.parts import rule_parts
from ratle.explain.refining.program import Statement
from ratle.explain.refining.regret import Evaluated, Regret
from ratle.kernels.jit import Flags
from ratle_ir import Link

#: A rule is outvoted if the advice follows it in less than this share of the states where it fires.
OUTVOTED = 0.25


class Firing:
    def __init__(self, now: Evaluated, regret: Regret) -> None:
        delta, self._probabilities = now.program.delta, now.probabilities
        self._parts = {parts.rule.id: parts for parts in rule_parts(delta)}
        network, experience = advice_only(regret.environment, delta).network, regret.experience
        cells = activations(
            network, experience, [x for own in self._parts.values() for x in own.sources]
        ).cells
        self._conclusions = Conclusions(network, experience.observations, cells)
        self.set_controls = {
            x.target.removeprefix("set:") for x in delta.links if x.target.startswith("set:")
        }

    def fires(self, statement: Statement) -> Flags:
        return self._conclusions.any_fires(
            [x for rule in statement.rules for x in self._parts[rule.id].sources]
        )

    def advises(self, statement: Statement) -> bool:
        return bool(self._links(statement))

    def is_outvoted(self, statement: Statement) -> bool:
        links = self._links(statement)
        rows = np.flatnonzero(self._conclusions.any_fires([link.source for link in links]))
        if not len(rows) or not (votes := self._conclusions.of(links, rows).votes).size:
            return False
        return bool((self._probabilities[:, rows] * (votes == votes.max(0))).sum(0).mean() < OUTVOTED)

    def _links(self, statement: Statement) -> list[Link]:
        return [link for rule in statement.rules for link in self._parts[rule.id].actions]
