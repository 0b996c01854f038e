"""A verdict on each rule, from what the agent does where the rule fires as the teacher gave it."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from ratle.explain.activations import activations
from ratle.explain.episodes import sample_states
from ratle.explain.experience import Experience
from ratle.explain.network_policy import action_index, advice_only, network_of
from ratle.explain.parts import Parts, owners, rule_parts, title
from ratle.explain.policy import AdvisedPolicy
from ratle.kernels.jit import Doubles, Flags, Integers
from ratle_ir import Link, logic
from ratle_ir.verify_rules import parts_of

Outcome = Literal["kept", "changed", "overruled", "never fired"]

#: A rule is kept if the agent follows it this much, weighted by what is at stake.
KEPT = 0.9
#: No rule is called overruled on fewer states than this.
FEWEST = 10


@dataclass(frozen=True)
class Change:
    """A change in mean return, and its 95% interval."""

    change: float
    low: float
    high: float


@dataclass(frozen=True)
class Worth:
    """What happens to the return when the agent is made to obey a rule, and when the rule is removed."""

    obeyed: Change
    removed: Change | None  # None for a rule with a NEVER, which holds in every episode that is played
    episodes: int


@dataclass(frozen=True)
class Verdict:
    """What became of one rule.

    `fires` is a share of all states, and `followed` of those where the rule has a say. In
    `followed_weighted`, each of those counts by the value that the agent sees between following the
    rule and not. Both are None for a rule that never had a say. A rule that only defines terms is
    followed where the trained network still finds them true.
    """

    rule: str  # its id
    name: str  # its name, or else its file and line
    text: str
    verdict: Outcome
    fires: float
    followed: float | None
    followed_weighted: float | None
    strength_then: float
    strength_now: float
    worth: Worth | None = None

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "worth" or value}


@dataclass(frozen=True)
class _Following:
    plain: float
    weighted: float
    chance: float  # what `plain` would be for an agent that acts at random
    states: int

    @property
    def outcome(self) -> Outcome:
        """Any agent mostly follows a DO_NOT, so the bar for being overruled rises with `chance`."""
        if round(self.weighted, 2) >= KEPT:
            return "kept"
        return "overruled" if self.weighted < 0.2 + self.chance / 3 and self.states >= FEWEST else "changed"


def judge(
    policy: AdvisedPolicy, experience: Experience | None = None, states: int | None = None
) -> list[Verdict]:
    """The verdicts, in the order of the agent's rules. Training is left as it is."""
    if not policy.advice.rules:
        return []
    adherence = _Adherence(policy, sample_states(policy, states) if experience is None else experience)
    return [adherence.verdict(parts) for parts in adherence.parts]


class _Adherence:
    def __init__(self, policy: AdvisedPolicy, experience: Experience) -> None:
        self.parts = rule_parts(policy.advice)
        sources = [source for parts in self.parts for source in parts.sources]
        terms = [link.target for parts in self.parts for link in parts.terms]
        teacher, trained = advice_only(policy.environment, policy.advice), policy.trained_advice()
        self.teacher, self.agent = teacher.action_values(experience), policy.action_values(experience)
        self.given = activations(teacher.network, experience, sources).cells
        self.terms = (
            activations(network_of(policy.environment, trained), experience, terms).cells if terms else {}
        )
        self.index, self.rows = action_index(teacher.network), len(experience)
        #: Where the agent does what the advice as a whole says.
        self.obedient = (self.agent.probabilities * (self.teacher.probabilities > 0)).sum(0) > 0.5
        self.trained: dict[str, list[Link]] = defaultdict(list)
        for link, rules in owners(trained):
            for rule in rules:
                self.trained[rule].append(link)

    def _on(self, source: str) -> Flags:
        return self.given[source] > 0.5

    def _any(self, sources: list[str]) -> Flags:
        fired = np.zeros(self.rows, bool)
        for source in sources:
            fired |= self._on(source)
        return fired

    def verdict(self, parts: Parts) -> Verdict:
        rule, fired = parts.rule, self._any(parts.sources)
        then, now = self._strengths(parts)
        rows = np.flatnonzero(fired)
        following = self._of_actions(parts, rows) if parts.actions else self._of_terms(parts)
        outcome: Outcome = following.outcome if following else "kept" if len(rows) else "never fired"
        targets = {link.target.partition(":")[0] for link in parts.outputs}
        if _is_valued(parts) and now != then and not (then and following):
            outcome = "changed"  # It says nothing of its actions, or it fired only in training.
        elif (_is_valued(parts) and not then and len(rows)) or targets == {"reward"}:
            outcome = "kept"  # A reward may be due on an episode's last observation, where nothing is chosen.
        elif following is None and len(rows) and "forbid" in targets:
            following = _Following(1.0, 1.0, 0.0, len(rows))
        return Verdict(
            rule=rule.id,
            name=title(rule),
            text=rule.text,
            verdict=outcome,
            fires=len(rows) / max(1, self.rows),
            followed=following.plain if following else None,
            followed_weighted=following.weighted if following else None,
            strength_then=then,
            strength_now=now,
        )

    def _opinion(self, parts: Parts, rows: Integers) -> tuple[Doubles, Flags]:
        """The rule's weight on each action, and the actions that it weighs against each other."""
        opinion = np.zeros((len(self.index), len(rows)))
        firm = np.zeros(len(rows), bool)
        for link in parts.actions:
            on = self._on(link.source)[rows]
            opinion[self.index[link.target]] += (link.weight or 1.0) * on
            firm |= on & (not parts.is_preference(link))
        return opinion, self.agent.legal[:, rows] & (firm | (opinion != 0))

    def _of_actions(self, parts: Parts, rows: Integers) -> _Following | None:
        opinion, weighed = self._opinion(parts, rows)
        favoured = weighed & (opinion == np.where(weighed, opinion, -np.inf).max(0))
        spurned = weighed & ~favoured
        has_say = spurned.any(0)
        if not has_say.any():
            return None
        # Where the teacher's other rules outvote this one, going along with them is no verdict on it.
        backed = self.teacher.probabilities[:, rows] > 0
        outvoted = ~(backed & ~spurned).any(0) & self.obedient[rows]
        counted = has_say & ~outvoted if (has_say & ~outvoted).any() else has_say
        rows, favoured, spurned = rows[counted], favoured[:, counted], spurned[:, counted]
        values, odds = self.agent.values[:, rows], self.agent.probabilities[:, rows]
        margin = np.where(favoured, values, -np.inf).max(0) - np.where(spurned, values, -np.inf).max(0)
        followed = (odds * favoured).sum(0) + (odds * ~favoured * ~spurned).sum(0) * (margin > 0)
        stakes = np.abs(margin)
        return _Following(
            plain=float(followed.mean()),
            weighted=float(np.average(followed, weights=stakes if stakes.any() else None)),
            chance=float((favoured.sum(0) / (favoured | spurned).sum(0)).mean()),
            states=len(rows),
        )

    def _of_terms(self, parts: Parts) -> _Following | None:
        held = [self.terms[link.target][self._on(link.source)] > 0.5 for link in parts.terms]
        if not sum(map(len, held)):
            return None
        share = float(np.concatenate(held).mean())
        return _Following(share, share, 0.0, sum(map(len, held)))

    def _strengths(self, parts: Parts) -> tuple[float, float]:
        """Its STRENGTH, and the one that would set its actions as far apart as its links now do.

        For a Soar rule they are its value, then and now.
        """
        trained = self.trained[parts.rule.id]
        if _is_valued(parts):
            own = [link.weight for link in trained if not link.added]
            return float(np.mean([link.weight for link in parts.actions])), float(np.mean(own))
        sources = {source: at for at, source in enumerate(dict.fromkeys(x.source for x in parts.actions))}
        weights = np.zeros((2, len(sources), len(self.index)))
        for when, links in enumerate((parts.actions, trained)):
            for link in links:
                if link.source in sources:
                    weights[when, sources[link.source], self.index[link.target]] += link.weight
        then, now = weights - weights.mean(2, keepdims=True)
        ratio = (then * now).sum() / (then * then).sum() if then.any() else 1.0
        return parts.rule.strength, parts.rule.strength * float(ratio)


def _is_valued(parts: Parts) -> bool:
    return parts.rule.exact and any(isinstance(node, logic.Value) for node in parts_of(parts.rule.body))
