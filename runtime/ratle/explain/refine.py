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

import ratlec
from ratle.errors import RunError
from ratle.explain.episodes import Episodes, paired_difference, sample_states, step_seconds
from ratle.explain.experience import Experience, joined
from ratle.explain.network_policy import AgentPolicy, advice_only
from ratle.explain.policy import AdvisedPolicy, Policy, best
from ratle.explain.refining.cases import Cases, is_linear
from ratle.explain.refining.drafts import open_up
from ratle.explain.refining.search import Search
from ratle.explain.refining.writing import sharpened, written
from ratle.explain.verdicts import Verdict, judge
from ratle.kernels.jit import Doubles
from ratle.training.base_agent import BaseAgent
from ratle_ir import Delta, Rule, logic
from ratle_ir.verify_rules import parts_of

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
#: The most episodes in one evaluation.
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
    policy: Policy
    trials: Episodes  # the episodes by which it is chosen
    rules: Sequence[Rule]  # as drafted
    gone: Sequence[str]  # a note on each rule that was removed

    @property
    def size(self) -> int:
        parts = (part for rule in self.advice.rules for part in parts_of(rule.body))
        return sum(len(x.coefficients) if isinstance(x, logic.Compare) else 1 for x in parts)


def refine(
    agent: BaseAgent | AdvisedPolicy,
    rebuild: Callable[[Delta], Delta] = ratlec.rebuild,
    verdicts: Sequence[Verdict] | None = None,
    experience: Experience | None = None,
    *,
    care: float = 1.0,
) -> Refinement:
    """The best short advice found, which is the teacher's own if nothing scored better.

    `rebuild` compiles edited rules. `care` multiplies the time that is spent.
    """
    policy = AgentPolicy(agent) if isinstance(agent, BaseAgent) else agent
    given = policy.advice.model_copy(update={"forgets": (), "notes": ()})
    if not given.rules:
        return Refinement(given)
    experience = sample_states(policy) if experience is None else experience
    own = policy.learned_rules()
    editable = not own and all(rule.body and not rule.exact for rule in given.rules)
    original = rebuild(given) if editable else advice_only(policy.environment, given).network.advice
    if not policy.environment.playable:
        return _headed(policy, Refinement(rebuild(own) if own else original, bool(own)), experience, [])
    try:
        selection = _Selection(policy, rebuild, original, care)
        if own:
            return selection.present(selection.enter(rebuild(own)), experience, insist=True)
        if editable and is_linear(given) and policy.learns and policy.steps and original.links:
            overruled = {x.rule for x in verdicts or judge(policy, experience) if x.verdict == "overruled"}
            selection.fit(experience, overruled)
        return selection.present(selection.winner(), experience)
    except RunError as error:
        return _headed(policy, Refinement(original), experience, [f"It could not be played alone: {error}."])


class _Selection:
    def __init__(
        self, policy: AdvisedPolicy, rebuild: Callable[[Delta], Delta], original: Delta, care: float
    ) -> None:
        self.policy, self.rebuild, self.care = policy, rebuild, care
        seconds = max(SECONDS, SHARE_OF_TIME * policy.history.train_seconds)
        self.left = int(care * min(max(STEPS, SHARE_OF_STEPS * policy.steps), seconds / step_seconds(policy)))
        self.turn = self.left // 12  # the steps of one evaluation
        self.candidates: list[_Candidate] = []
        self.original = self.enter(original)

    def enter(self, advice: Delta, rules: Sequence[Rule] = (), gone: Sequence[str] = ()) -> _Candidate:
        alone = advice_only(self.policy.environment, advice)
        self.candidates.append(_Candidate(advice, alone, Episodes(alone, 3), rules, gone))
        return self.candidates[-1]

    def _play(
        self, played: Episodes, steps: int, episodes: int = EPISODES, *, logged: bool = False
    ) -> Doubles:
        """Play about this many more steps, or up to this many episodes in all."""
        before = played.cost
        played.play(before + steps, episodes, limit=before + max(0, self.left), logged=logged)
        self.left -= played.cost - before
        return played.returns

    def fit(self, experience: Experience, overruled: set[str]) -> None:
        """Enter a candidate for each round that changes the rules, until one does as well as the agent."""
        policy, advice = self.policy, self.policy.advice
        aim, start = self._aim(), self._play(self.original.trials, self.turn // 2)
        seen: list[Experience] = []
        drafts, fixed = open_up(advice, overruled)
        for price, ceiling in ROUNDS[: max(1, int(self.care * LINKS / len(self.original.advice.links)))]:
            if self.left < 4 * self.turn:
                return
            visited = [joined(seen).thinned(CASES // 2)] if seen else []
            states = joined([experience.thinned(CASES - sum(map(len, visited))), *visited])
            search = Search(advice, Cases(policy, states, fixed, ceiling), drafts, price)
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
        policy, evaluations = self.policy, self.policy.history.evaluations
        if evaluations and evaluations[-1].step == policy.steps:
            return evaluations[-1].mean_return
        scores = self._play(Episodes(policy, 3), self.turn // 2)
        return float(scores.mean()) if len(scores) else math.inf

    def _built(self, rules: list[Rule], cases: Cases) -> Delta:
        """The rules as a delta, with narrow bands if the default ones would blur their choices."""
        both = [
            self.rebuild(self.original.advice.model_copy(update={"rules": tuple(version)}))
            for version in (rules, (sharpened(rule, cases) for rule in rules))
        ]
        plain, sharp = (
            advice_only(self.policy.environment, advice).action_values(cases.experience).probabilities
            for advice in both
        )
        return both[bool((plain != sharp).any(0).mean() > BLUR)]

    def winner(self) -> _Candidate:
        """Of the candidates that come close to the best, the shortest. The best few play on to show which."""
        field = [x for x in self.candidates[1:] if len(x.trials.returns)]
        if not field or not len(self.original.trials.returns):
            return self.original
        for _ in range(2):
            field = sorted(field, key=lambda x: -x.trials.returns.mean())[: max(2, len(field) // 2)]
            spare = (self.left - 2 * self.turn) // 2
            for entry in field if len(field) > 1 else ():
                self._play(entry.trials, spare // len(field))
        top = max(field, key=lambda x: x.trials.returns.mean())
        aim, start = top.trials.returns.mean(), self.original.trials.returns
        close = (x for x in self.candidates[1:] if _matches(x.trials.returns, aim, start))
        return min([top, *close], key=lambda x: x.size)

    def present(self, entry: _Candidate, experience: Experience, *, insist: bool = False) -> Refinement:
        """Score it on episodes that had no part in choosing it. It must beat the original there."""
        original, share = self.original, min(self.left // 2, 2 * self.turn)
        self.left = max(self.left, self.turn)
        scores = self._play(Episodes(entry.policy, 4), share)
        before = scores
        if entry is not original:
            self.left = max(self.left, self.turn)
            before = self._play(Episodes(original.policy, 4), self.left, len(scores))
            scores = scores[: len(before)]
        if not (insist or entry is original or self._is_better(entry, scores, before)):
            entry, scores = original, before
        new, old = (float(x.mean()) if len(x) else None for x in (scores, before))
        found = Refinement(entry.advice, entry is not original, None, None, new, old, len(scores))
        return _headed(self.policy, found, experience, entry.gone)

    def _is_better(self, entry: _Candidate, scores: Doubles, before: Doubles) -> bool:
        """It must do no worse in the fresh episodes. If it is longer, it must be clearly ahead in all."""
        if not len(scores) or scores.mean() < before.mean():
            return False
        lead, error = paired_difference(
            np.append(scores, entry.trials.returns), np.append(before, self.original.trials.returns)
        )
        return lead >= 0 if entry.size <= self.original.size else lead > error


def _matches(scores: Doubles, aim: float, start: Doubles) -> bool:
    """Whether advice has surely come as far as `aim`, or within CLOSE of the way from `start`."""
    if len(scores) < 3 or not len(start):
        return False
    mean, error = paired_difference(scores, np.zeros(len(scores)))
    return bool(mean - error >= aim - CLOSE * abs(aim - start.mean()))


def _agreement(policy: AdvisedPolicy, advice: Delta, experience: Experience) -> tuple[float, float]:
    """How often the advice takes one of the agent's best actions: plainly, and weighted by the stakes."""
    own, advised = (x.action_values(experience) for x in (policy, advice_only(policy.environment, advice)))
    legal, values = own.legal, np.where(own.legal, own.values, 0.0)
    right = (own.probabilities > 0) | best(values, legal)
    regret = np.where(legal & ~right, np.abs((values * own.probabilities).sum(0) - values), np.inf)
    nearest = np.where(np.isfinite(regret).any(0), regret.min(0), 0.0)
    stakes = advised.probabilities * np.where(np.isfinite(regret), regret, nearest)
    plain = float((advised.probabilities * right).sum(0).mean())
    return plain, float((stakes * right).sum() / stakes.sum()) if stakes.any() else plain


def _headed(
    policy: AdvisedPolicy, found: Refinement, experience: Experience, notes: Sequence[str]
) -> Refinement:
    """The refinement with its agreement measured, and its header written."""
    agreement, weighted = _agreement(policy, found.advice, experience)
    lines = [
        f"Refined from an agent after {policy.steps:,} steps."
        if found.changed
        else f"The advice as it was given: after {policy.steps:,} steps, "
        "no change was shown to score better.",
        f"It agrees with the agent in {agreement:.0%} of states, or {weighted:.0%} weighted by the stakes.",
    ]
    if found.mean_return is None:
        lines.append("It was not scored alone.")
    else:
        original = f", and the original {found.original_return:.4g}" if found.changed else ""
        lines.append(f"Alone it scores {found.mean_return:.4g}{original}, over {found.episodes} episodes.")
    advice = found.advice.model_copy(update={"notes": (*lines, *notes)})
    return replace(found, advice=advice, agreement=agreement, weighted_agreement=weighted)
