"""How far a policy does as each rule says, state by state, where the rule fires as it was given."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ratle.explain.activations import activations
from ratle.explain.conclusions import Conclusions
from ratle.explain.experience import Experience
from ratle.explain.network_policy import advice_only, network_of
from ratle.explain.parts import Parts
from ratle.explain.policy import ActionValues, AdvisedPolicy
from ratle.kernels.jit import Doubles, Flags, Integers
from ratle_ir import Delta

#: The rules that outvote one are looked for in about so many states, and at most so many of them are kept.
SAMPLE, OPPONENTS = 50, 12


@dataclass(frozen=True)
class Adherence:
    """Each array has an entry for each state in which a rule has a say."""

    followed: Doubles  # the chance that the policy does as the rule says
    stakes: Doubles  # the gap in value that the policy sees between doing so and not
    chance: Doubles  # what `followed` would be for random play
    outvoted: Flags  # whether the advice as a whole goes against the rule, and the policy with it
    opponents: Counter[str] = field(default_factory=Counter)  # in how many of those each rule opposes it

    @classmethod
    def plain(cls, followed: Doubles) -> "Adherence":
        """For what is neither weighed nor voted on: a NEVER, or a term."""
        return cls(followed, np.ones(len(followed)), np.zeros(len(followed)), np.zeros(len(followed), bool))

    @classmethod
    def pooled(cls, parts: Sequence["Adherence"]) -> "Adherence":
        return cls(
            np.concatenate([part.followed for part in parts]),
            np.concatenate([part.stakes for part in parts]),
            np.concatenate([part.chance for part in parts]),
            np.concatenate([part.outvoted for part in parts]),
            Counter(rule for part in parts for rule in part.opponents.elements()),
        )

    def __len__(self) -> int:
        return len(self.followed)

    @property
    def weights(self) -> Doubles:
        """The stakes, which add up to 1. Where one side is illegal, a state has the others' mean."""
        finite = np.isfinite(self.stakes)
        if not self.stakes[finite].any():
            return np.full(len(self), 1 / len(self))
        stakes = np.where(finite, self.stakes, self.stakes[finite].mean())
        return np.asarray(stakes / stakes.sum())


class Observer:
    """A policy and its advice, side by side in the same states."""

    def __init__(
        self, policy: AdvisedPolicy, trained: Delta, parts: Sequence[Parts], experience: Experience
    ) -> None:
        alone = advice_only(policy.environment, policy.advice)
        self.parts, self._allowed = parts, experience.allowed[experience.chosen].T
        self.advice, self.policy = alone.action_values(experience), policy.action_values(experience)
        self._obedient = (self.policy.probabilities * (self.advice.probabilities > 0)).sum(0) > 0.5
        self.controls, sources = trained.controls, [source for rule in parts for source in rule.sources]
        self.given = Conclusions(
            alone.network, experience.observations, activations(alone.network, experience, sources).cells
        )
        if terms := [link.target for rule in parts for link in rule.terms]:
            self._terms = activations(network_of(policy.environment, trained), experience, terms).cells

    def fires(self, parts: Parts) -> Flags:
        return self.given.any_fires(parts.sources)

    def of_terms(self, parts: Parts) -> Adherence:
        """A definition is followed where the trained network still finds its term true."""
        held = [self._terms[link.target][self.given.any_fires([link.source])] > 0.5 for link in parts.terms]
        return Adherence.plain(np.concatenate([np.zeros(0), *held]))

    def of_bans(self, parts: Parts) -> Adherence:
        """A NEVER is followed as far as the policy keeps off what it forbids."""
        rows = np.flatnonzero(self.given.any_fires([link.source for link in parts.bans]))
        if not len(rows):
            return Adherence.plain(np.zeros(0))
        forbidden = ~self.given.of(parts.bans, rows).legal
        return Adherence.plain(1 - (self.policy.probabilities[:, rows] * forbidden).sum(0))

    def of_actions(self, parts: Parts) -> Adherence:
        """A rule has a say where it sets the actions that it favours most against a legal one."""
        rows = np.flatnonzero(self.fires(parts))
        if not len(rows):
            return Adherence.plain(np.zeros(0))
        votes = self.given.of(parts.actions, rows).votes
        firm = self.given.any_fires([x.source for x in parts.actions if not parts.is_preference(x)])[rows]
        weighed = self._allowed[:, rows] & (firm | (votes != 0))
        favoured = weighed & (votes == np.where(weighed, votes, -np.inf).max(0, initial=-np.inf))
        opposed = weighed & ~favoured & self.advice.legal[:, rows]
        has_say = opposed.any(0)
        rows, favoured, opposed = rows[has_say], favoured[:, has_say], opposed[:, has_say]
        followed, margin = _following(self.policy, rows, favoured, opposed)
        by_advice, _ = _following(self.advice, rows, favoured, opposed)
        outvoted = self._obedient[rows] & (by_advice < 1 - 1e-9) & (followed >= by_advice - 1e-9)
        return Adherence(
            followed=followed,
            stakes=np.abs(margin),
            chance=favoured.sum(0) / (favoured | opposed).sum(0),
            outvoted=outvoted,
            opponents=self._opponents(rows[outvoted], favoured[:, outvoted]),
        )

    def _opponents(self, rows: Integers, favoured: Flags) -> Counter[str]:
        """The rules that object to the favoured action that the advice as a whole likes best."""
        if not len(rows):
            return Counter()
        stride = 1 + len(rows) // SAMPLE
        rows, favoured = rows[::stride], favoured[:, ::stride]
        actions = np.where(favoured, np.nan_to_num(self.advice.values[:, rows]), -np.inf).argmax(0)
        counts = (self._objections[:, actions // 8, rows] >> actions % 8 & 1).sum(1)
        most = np.argsort(-counts.astype(int), kind="stable")[:OPPONENTS].tolist()
        return Counter({self.parts[at].rule.id: int(counts[at]) for at in most if counts[at]})

    @functools.cached_property
    def _objections(self) -> NDArray[np.uint8]:
        """[rule, action in bits, state]: it forbids the action, or ranks the advice's choice above it."""
        chosen = self.advice.probabilities > 0
        found = np.zeros((len(self.parts), *np.packbits(chosen, 0).shape), np.uint8)
        for bits, parts in zip(found, self.parts, strict=True):
            if len(rows := np.flatnonzero(self.fires(parts))):
                own = self.given.of([*parts.actions, *parts.bans], rows)
                below = own.votes < np.where(chosen[:, rows], own.votes, -np.inf).max(0)
                bits[:, rows] = np.packbits(below | ~own.legal, 0, bitorder="little")
        return found


@np.errstate(invalid="ignore")
def _following(
    policy: ActionValues, rows: Integers, favoured: Flags, opposed: Flags
) -> tuple[Doubles, Doubles]:
    """The chance that a policy follows a rule, and how far it ranks the favoured actions above the opposed.

    When it takes an action of which the rule says nothing, as with PREFER, that ranking decides.
    """
    values, probabilities = policy.values[:, rows], policy.probabilities[:, rows]
    ahead, behind = (np.where(side, values, -np.inf).max(0, initial=-np.inf) for side in (favoured, opposed))
    elsewhere = (probabilities * ~favoured * ~opposed).sum(0)
    return (probabilities * favoured).sum(0) + elsewhere * (ahead > behind), ahead - behind
