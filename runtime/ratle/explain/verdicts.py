"""A verdict on each rule, from what the policy does where the rule fires as the teacher gave it."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from ratle.explain.adherence import Adherence, Observer
from ratle.explain.comparison import beats_random_play
from ratle.explain.episodes import sample_states
from ratle.explain.experience import Experience
from ratle.explain.parts import Parts, by_statement, joint_title, rule_parts
from ratle.explain.policy import AdvisedPolicy
from ratle.explain.real_controls import RealObserver
from ratle.explain.strengths import Strengths

Outcome = Literal["kept", "untested", "unproven", "changed", "outvoted", "overruled", "never fired"]

#: A rule is kept if the policy follows it this much, weighted by what is at stake.
KEPT = 0.9
#: No rule is called overruled on fewer states than this.
FEWEST = 10
#: A verdict names at most so many rules that outvote one.
MOST_OPPONENTS = 3


@dataclass(frozen=True)
class Change:
    """A change in mean return, and its 95% interval, which takes at least two episodes."""

    change: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Worth:
    """What happens to the return when the policy is made to obey a rule, and when the rule is removed."""

    obeyed: Change
    removed: Change | None  # None for a rule with a NEVER, which holds in every episode that is played
    episodes: int  # behind the one of them that has fewer


@dataclass(frozen=True)
class Verdict:
    """What became of one rule, or of all the `members` that a FOREACH made of one statement.

    `fires` is a share of all states, and `followed` of those where the rule has a say. In
    `followed_weighted`, each of those counts by the value that the policy sees between following the
    rule and not. Both are None for a rule that never had a say.
    """

    rule: str  # its id, or its first member's
    name: str  # its name, or else its file and line
    text: str
    verdict: Outcome
    fires: float
    followed: float | None
    followed_weighted: float | None
    strength_then: float
    strength_now: float
    advises: bool = True  # False if it only defines terms
    outvoted_by: tuple[str, ...] = ()  # names, from the rule that does so most often
    members: tuple["Verdict", ...] = ()
    worth: Worth | None = None

    @property
    def rules(self) -> list[str]:
        """The ids of all the rules that it is about."""
        return [verdict.rule for verdict in self.members or (self,)]

    def as_json(self) -> dict[str, Any]:
        optional = {
            "outvoted_by": list(self.outvoted_by),
            "members": [member.as_json() for member in self.members],
            "worth": self.worth and asdict(self.worth),
        }
        return {key: x for key, x in (vars(self) | optional).items() if x or key not in optional}


def verdict_rows(
    policy: AdvisedPolicy, experience: Experience | None = None, states: int | None = None
) -> list[Verdict]:
    """A verdict on each statement, starting with those that advise. Training is left as it is."""
    if not policy.advice.rules:
        return []
    found = _Verdicts(policy, sample_states(policy, states) if experience is None else experience)
    return sorted(map(found.row, found.statements), key=lambda verdict: not verdict.advises)


def each_rule(rows: Iterable[Verdict]) -> list[Verdict]:
    return [verdict for row in rows for verdict in row.members or (row,)]


def judge(
    policy: AdvisedPolicy, experience: Experience | None = None, states: int | None = None
) -> list[Verdict]:
    """The same, with a verdict of its own on each rule that a FOREACH made."""
    return each_rule(verdict_rows(policy, experience, states))


class _Verdicts:
    def __init__(self, policy: AdvisedPolicy, experience: Experience) -> None:
        parts, trained, arrivals = rule_parts(policy.advice), policy.trained_advice(), policy.history.arrivals
        self._policy, self._strengths = policy, Strengths(trained, len(policy.environment.actions))
        observer = RealObserver if trained.is_continuous else Observer
        self._observer = observer(policy, trained, parts, experience)
        self._arrived = defaultdict(int, {rule: x.step for x in arrivals for rule in x.added})
        self.statements = by_statement(parts, arrivals)
        self._groups = {x.rule.id: (x, group) for group in self.statements for x in group}

    @functools.cached_property
    def _beats_random_play(self) -> bool:
        return beats_random_play(self._policy)

    def row(self, group: Sequence[Parts]) -> Verdict:
        measured = [self._measure(parts) for parts in group]
        members = [self._verdict([parts], *found) for parts, found in zip(group, measured, strict=True)]
        if len(group) == 1:
            return members[0]
        adherence, bans = map(Adherence.pooled, zip(*measured, strict=True))
        return self._verdict(group, adherence, bans, tuple(members))

    def _measure(self, parts: Parts) -> tuple[Adherence, Adherence]:
        """How far it is followed, and how far its NEVERs are."""
        observer, bans = self._observer, self._observer.of_bans(parts)
        return (observer.of_actions(parts) if parts.actions else None) or bans or observer.of_terms(
            parts
        ), bans

    def _verdict(
        self, group: Sequence[Parts], found: Adherence, bans: Adherence, members: tuple[Verdict, ...] = ()
    ) -> Verdict:
        first, fires = group[0], float(np.any([self._observer.fires(parts) for parts in group], 0).mean())
        then, now = np.mean([self._strengths.of(parts) for parts in group], 0).tolist()
        outcome = _by_adherence(found) if found else "untested" if fires else "never fired"
        if (bans.followed < 1 - 1e-9).any():
            outcome = "overruled"
        elif first.is_valued and not (then and found) and (fires or now != then):
            outcome = "untested" if now == then else "changed"  # It ranks no action above another.
        elif not first.actions and any(link.target == "reward" for link in first.outputs):
            outcome = "kept"  # A reward may be due on an episode's last observation, where nothing is chosen.
        elif then and now == 0 and not first.is_valued:
            outcome = "untested"  # The policy has yet to give it a say.
        elif outcome == "kept" and (first.actions or not first.bans):
            outcome = self._if_followed(first)
        return Verdict(
            rule=first.rule.id,
            name=joint_title(group),
            text=first.rule.text,
            verdict=outcome,
            fires=fires,
            followed=float(found.followed.mean()) if found else None,
            followed_weighted=float(np.average(found.followed, weights=found.weights)) if found else None,
            strength_then=then,
            strength_now=now,
            advises=bool(first.actions or first.outputs),
            outvoted_by=self._opponents(first, found) if outcome == "outvoted" else (),
            members=members,
        )

    def _opponents(self, parts: Parts, found: Adherence) -> tuple[str, ...]:
        """Each by the name of its row, or by its own if it is of the same FOREACH."""
        _, own = self._groups[parts.rule.id]
        others = (self._groups[rule] for rule, _ in found.opponents.most_common())
        names = (joint_title([other] if group is own else group) for other, group in others)
        return tuple(dict.fromkeys(names))[:MOST_OPPONENTS]

    def _if_followed(self, parts: Parts) -> Outcome:
        """Being followed speaks for a rule only if learning could have dropped it, and achieved something."""
        policy = self._policy
        if policy.steps <= self._arrived[parts.rule.id] or not policy.learns:
            return "untested"
        return "unproven" if not self._beats_random_play else "untested" if policy.obeys_advice else "kept"


def _by_adherence(found: Adherence) -> Outcome:
    """Any policy mostly follows a DO_NOT, so the bar for being overruled rises with chance."""
    lost = found.weights * (1 - found.followed)
    weighted = 1 - float(lost.sum())
    if round(weighted, 2) >= KEPT:
        return "kept"
    if lost[found.outvoted].sum() > lost.sum() / 2:
        return "outvoted"
    return "overruled" if weighted < 0.2 + found.chance.mean() / 3 and len(found) >= FEWEST else "changed"
