"""Refined advice: the teacher's rules, fitted to the agent's choices and proved in real episodes.

Each round fits the rules to the states seen so far, plays the result, and adds the states that it
reaches to the next round's, as DAgger does (Ross, Gordon and Bagnell, 2011). Edits get cheaper each
round, so the plainest advice that does the job is found first.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ratle.errors import RunError
from ratle.explain.arena import Contender, Match, advantage, alone, can_play, itself, step_seconds
from ratle.explain.choices import best, choices_of, gather, greedy
from ratle.explain.experience import Experience, joined
from ratle.explain.refining.cases import Cases
from ratle.explain.refining.drafts import open_up
from ratle.explain.refining.search import Search
from ratle.explain.refining.writing import sharpened, written
from ratle.explain.verdicts import Verdict, judge
from ratle.kernels.jit import Doubles
from ratle.training.base_agent import BaseAgent
from ratle_ir import Delta, Rule, logic
from ratle_ir.verify_rules import parts_of

Rebuild = Callable[[Delta], Delta]

#: The price of an edit in each round, and the cases' ceiling. Long advice has time only for the first.
ROUNDS = ((0.02, 0.9), (0.01, 0.9), (0.01, 0.9), (0.005, 0.9), (0.005, 0.9), (0.003, 0.6))
#: All the rounds together may compile this many links.
LINKS = 6_000
#: The states that a round fits on, and the array operations that it may spend.
CASES, EFFORT = 2_000, 50_000
#: The steps that may be played: this many, or this share of the agent's own.
STEPS, SHARE_OF_STEPS = 30_000, 0.25
#: In a slow environment they are cut to what fits these seconds, or this share of the training time.
SECONDS, SHARE_OF_TIME = 1.0, 0.15
#: The most episodes in one match.
EPISODES = 100
#: The share of choices that default bands may change.
BLUR = 0.01
#: The share of the gain in return that may be given up for shorter advice.
CLOSE = 0.04


@dataclass(frozen=True)
class Refinement:
    """Refined advice, with its header in `advice.notes`.

    `agreement` is the share of states in which the advice alone chooses as the agent does, and in
    `weighted_agreement` each counts by what is at stake. The returns are means over `episodes` episodes
    of `advice-only`, and None if there was no time or no environment to play in.
    """

    advice: Delta
    changed: bool = False
    agreement: float | None = None
    weighted_agreement: float | None = None
    mean_return: float | None = None
    original_return: float | None = None
    episodes: int = 0

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "advice"}


@dataclass
class _Candidate:
    advice: Delta
    policy: Contender
    trials: Match  # the episodes by which it is chosen
    rules: Sequence[Rule]  # as drafted
    gone: Sequence[str]  # a note on each rule that was removed

    @property
    def size(self) -> int:
        parts = (part for rule in self.advice.rules for part in parts_of(rule.body))
        return sum(len(x.coefficients) if isinstance(x, logic.Compare) else 1 for x in parts)


def refine(
    agent: BaseAgent,
    rebuild: Rebuild,
    verdicts: Sequence[Verdict] | None = None,
    experience: Experience | None = None,
    *,
    care: float = 1.0,
) -> Refinement:
    """The best short advice found, which is the teacher's own if nothing scored better.

    `rebuild` is `ratlec.rebuild`. `care` multiplies the time that is spent.
    """
    given = agent.advice.model_copy(update={"forgets": (), "notes": ()})
    if not given.rules:
        return Refinement(given)
    experience = gather(agent) if experience is None else experience
    own = agent.learner.refined()
    editable = not own and all(rule.body and not rule.exact for rule in given.rules)
    original = rebuild(given) if editable else alone(agent, given).network.advice
    if not can_play(agent):
        return _headed(agent, Refinement(rebuild(own) if own else original, bool(own)), experience, [])
    try:
        contest = _Contest(agent, rebuild, original, care)
        if own:
            return contest.present(contest.enter(rebuild(own)), experience, insist=True)
        if editable and agent.learner.learns and agent.steps and original.links:
            overruled = {x.rule for x in verdicts or judge(agent, experience) if x.verdict == "overruled"}
            contest.fit(experience, overruled)
        return contest.present(contest.winner(), experience)
    except RunError as error:
        return _headed(agent, Refinement(original), experience, [f"It could not be played alone: {error}."])


class _Contest:
    def __init__(self, agent: BaseAgent, rebuild: Rebuild, original: Delta, care: float) -> None:
        self.agent, self.rebuild, self.care = agent, rebuild, care
        seconds = max(SECONDS, SHARE_OF_TIME * agent.history.train_seconds)
        self.left = int(care * min(max(STEPS, SHARE_OF_STEPS * agent.steps), seconds / step_seconds(agent)))
        self.turn = self.left // 12  # the steps of one match
        self.candidates: list[_Candidate] = []
        self.original = self.enter(original)

    def enter(self, advice: Delta, rules: Sequence[Rule] = (), gone: Sequence[str] = ()) -> _Candidate:
        policy = alone(self.agent, advice)
        self.candidates.append(_Candidate(advice, policy, Match(self.agent, policy, 3), rules, gone))
        return self.candidates[-1]

    def _play(self, match: Match, steps: int, episodes: int = EPISODES, *, logged: bool = False) -> Doubles:
        """Play about this many more steps, or up to this many episodes in all."""
        before = match.cost
        match.play(before + steps, episodes, limit=before + max(0, self.left), logged=logged)
        self.left -= match.cost - before
        return match.scores

    def fit(self, experience: Experience, overruled: set[str]) -> None:
        """Enter a candidate for each round that changes the rules, until one does as well as the agent."""
        agent, advice = self.agent, self.agent.advice
        aim, start = self._aim(), self._play(self.original.trials, self.turn // 2)
        seen: list[Experience] = []
        drafts, fixed = open_up(advice, overruled)
        for price, ceiling in ROUNDS[: max(1, int(self.care * LINKS / len(self.original.advice.links)))]:
            if self.left < 4 * self.turn:
                return
            visited = [joined(seen).thinned(CASES // 2)] if seen else []
            states = joined([experience.thinned(CASES - sum(map(len, visited))), *visited])
            search = Search(advice, Cases(agent, states, fixed, ceiling), drafts, price)
            made, drafts = search.run(int(EFFORT * self.care)), search.trial.drafts
            rules, gone = written(drafts)
            if made and not any(rules == entry.rules for entry in self.candidates):
                entry = self.enter(self._built(rules, search.trial.cases), rules, gone)
                scores = self._play(entry.trials, self.turn, logged=True)
                seen.append(entry.trials.log.experience().thinned(CASES // 2))
                if _matches(scores, aim, start):
                    return

    def _aim(self) -> float:
        """The agent's own mean return."""
        agent, evaluations = self.agent, self.agent.history.evaluations
        if evaluations and evaluations[-1].step == agent.steps:
            return evaluations[-1].mean_return
        scores = self._play(Match(agent, itself(agent), 3), self.turn // 2)
        return float(scores.mean()) if len(scores) else math.inf

    def _built(self, rules: list[Rule], cases: Cases) -> Delta:
        """The rules as a delta, with narrow bands if the default ones would blur their choices."""
        both = [
            self.rebuild(self.original.advice.model_copy(update={"rules": tuple(version)}))
            for version in (rules, (sharpened(rule, cases) for rule in rules))
        ]
        plain, sharp = (choices_of(alone(self.agent, advice), cases.experience).odds for advice in both)
        return both[bool((plain != sharp).any(0).mean() > BLUR)]

    def winner(self) -> _Candidate:
        """Of the candidates that come close to the best, the shortest. The best few play on to show which."""
        field = [x for x in self.candidates[1:] if len(x.trials.scores)]
        if not field or not len(self.original.trials.scores):
            return self.original
        for _ in range(2):
            field = sorted(field, key=lambda x: -x.trials.scores.mean())[: max(2, len(field) // 2)]
            spare = (self.left - 2 * self.turn) // 2
            for entry in field if len(field) > 1 else ():
                self._play(entry.trials, spare // len(field))
        top = max(field, key=lambda x: x.trials.scores.mean())
        aim, start = top.trials.scores.mean(), self.original.trials.scores
        close = (x for x in self.candidates[1:] if _matches(x.trials.scores, aim, start))
        return min([top, *close], key=lambda x: x.size)

    def present(self, entry: _Candidate, experience: Experience, *, insist: bool = False) -> Refinement:
        """Score it on episodes that had no part in choosing it. It must beat the original there."""
        original, share = self.original, min(self.left // 2, 2 * self.turn)
        self.left = max(self.left, self.turn)
        scores = self._play(Match(self.agent, entry.policy, 4), share)
        before = scores
        if entry is not original:
            self.left = max(self.left, self.turn)
            before = self._play(Match(self.agent, original.policy, 4), self.left, len(scores))
            scores = scores[: len(before)]
        if not (insist or entry is original or self._is_better(entry, scores, before)):
            entry, scores = original, before
        new, old = (float(x.mean()) if len(x) else None for x in (scores, before))
        found = Refinement(entry.advice, entry is not original, None, None, new, old, len(scores))
        return _headed(self.agent, found, experience, entry.gone)

    def _is_better(self, entry: _Candidate, scores: Doubles, before: Doubles) -> bool:
        """It must do no worse in the fresh episodes. If it is longer, it must be clearly ahead in all."""
        if not len(scores) or scores.mean() < before.mean():
            return False
        lead, error = advantage(
            np.append(scores, entry.trials.scores), np.append(before, self.original.trials.scores)
        )
        return lead >= 0 if entry.size <= self.original.size else lead > error


def _matches(scores: Doubles, aim: float, start: Doubles) -> bool:
    """Whether advice has surely come as far as `aim`, or within CLOSE of the way from `start`."""
    if len(scores) < 3 or not len(start):
        return False
    mean, error = advantage(scores, np.zeros(len(scores)))
    return bool(mean - error >= aim - CLOSE * abs(aim - start.mean()))


def _agreement(agent: BaseAgent, advice: Delta, experience: Experience) -> tuple[float, float]:
    """How often the advice takes one of the agent's best actions: plainly, and weighted by the stakes."""
    own, advised = (choices_of(x, experience) for x in (greedy(agent), alone(agent, advice)))
    legal, values = own.reading.legal, np.where(own.reading.legal, own.values, 0.0)
    right = (own.odds > 0) | best(values, legal)
    regret = np.where(legal & ~right, np.abs((values * own.odds).sum(0) - values), np.inf)
    nearest = np.where(np.isfinite(regret).any(0), regret.min(0), 0.0)
    stakes = advised.odds * np.where(np.isfinite(regret), regret, nearest)
    plain = float((advised.odds * right).sum(0).mean())
    return plain, float((stakes * right).sum() / stakes.sum()) if stakes.any() else plain


def _headed(agent: BaseAgent, found: Refinement, experience: Experience, notes: Sequence[str]) -> Refinement:
    """The refinement with its agreement measured, and its header written."""
    agreement, weighted = _agreement(agent, found.advice, experience)
    lines = [
        f"Refined from an agent after {agent.steps:,} steps."
        if found.changed
        else f"The advice as it was given: after {agent.steps:,} steps, no change was shown to score better.",
        f"It agrees with the agent in {agreement:.0%} of states, or {weighted:.0%} weighted by the stakes.",
    ]
    if found.mean_return is None:
        lines.append("It was not scored alone.")
    else:
        original = f", and the original {found.original_return:.4g}" if found.changed else ""
        lines.append(f"Alone it scores {found.mean_return:.4g}{original}, over {found.episodes} episodes.")
    advice = found.advice.model_copy(update={"notes": (*lines, *notes)})
    return replace(found, advice=advice, agreement=agreement, weighted_agreement=weighted)
