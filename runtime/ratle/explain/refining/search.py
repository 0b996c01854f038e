"""Finds the best short edit of a program, by fitting it to a policy and by playing it.

Each round fits the text to the states seen so far, plays the result, and adds the states that it reaches
to the next round's, as DAgger does (Ross, Gordon and Bagnell, 2011). Edits get cheaper each round, so
the plainest advice that does the job is found first. What comes of that is then improved in real episodes
alone: by rollouts where episodes are short, and else by search over its numbers.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ratle.errors import RunError
from ratle.explain.episodes import RESET_STEPS, Log
from ratle.explain.experience import Experience, joined, most_rows
from ratle.explain.network_policy import advice_only
from ratle.explain.policy import AdvisedPolicy
from ratle.explain.refining import rollouts
from ratle.explain.refining.comparing import Comparisons
from ratle.explain.refining.conclusions import picks
from ratle.explain.refining.edits import appending
from ratle.explain.refining.fitting import Edits, fit, without_silenced
from ratle.explain.refining.numbers import numbers_of
from ratle.explain.refining.objective import Effort, Objective
from ratle.explain.refining.program import Program
from ratle.explain.refining.proposals import NEW_RULE
from ratle.explain.refining.regret import Evaluated, Regret
from ratle.explain.refining.selection import Candidate, Selection


class Round(NamedTuple):
    price: float  # of an edit of cost 1, as a share of the regret that there is
    ceiling: float = 0.9  # the quantile of the states' stakes that none counts for more than
    restarts: bool = False  # an early edit can stand in the way of better ones


ROUNDS = (
    *(Round(0.05), Round(0.03), Round(0.02, restarts=True), Round(0.02)),
    *(Round(0.015), Round(0.01), Round(0.01, 0.6)),
)
#: The least regret that a price is a share of, as a share of the regret of choosing at random.
LEAST_REGRET = 0.05
#: With rollouts, the price as a share of the sample's noise, and the standard errors that an edit needs.
ROLLOUT_PRICE, ROLLOUT_ERRORS = 0.0125, 2.0
#: The fewest and the most states that a round fits on, and how many for each step of training.
FEWEST_STATES, MOST_STATES, STATES_PER_STEP = 2_000, 8_000, 0.04
#: The computing that fits may take, in nominal milliseconds: so much, and so much for each step of training.
EFFORT, EFFORT_PER_STEP = 500, 0.35
#: Compiling the candidates that are played may take half as much, and this much more.
TUNING_EFFORT = 500
#: The share of the effort left that one fit may take.
FIT = {Edits.NUMBERS: 0.05, Edits.AXES: 0.15, Edits.ALL: 0.22}
#: The shares of the steps for rollouts, for choosing among the candidates, and for the final score.
ROLLOUTS, SELECTION, FINAL = 0.55, 0.15, 0.2


class Search:
    """`overruled` are the ids of the rules that the policy doesn't follow."""

    def __init__(
        self,
        policy: AdvisedPolicy,
        original: Program,
        comparisons: Comparisons,
        care: float = 1.0,
        overruled: Collection[str] = (),
    ) -> None:
        self._policy, self._original, self._overruled = policy, original, overruled
        self._effort = Effort(care * (EFFORT + EFFORT_PER_STEP * policy.steps))
        self._comparisons = comparisons
        self._selection = Selection(
            policy, original, comparisons, Effort(care * TUNING_EFFORT + self._effort.left / 2)
        )
        self._states = int(np.clip(STATES_PER_STEP * policy.steps, FEWEST_STATES, MOST_STATES))

    def best(self, experience: Experience) -> Program:
        """It is the original itself if nothing did better."""
        short = self._affords_rollouts(self._selection.original)
        program = self._by_rollouts(experience) if short else self._by_tuning(experience)
        if program.text == self._original.text:
            return self._original
        return without_silenced(program, Regret.against(self._policy, program.delta, experience))

    def _affords_rollouts(self, candidate: Candidate) -> bool:
        length = candidate.episodes.cost / len(candidate.episodes.returns) - RESET_STEPS
        alone = advice_only(self._policy.environment, candidate.program.delta)
        return rollouts.is_affordable(alone, self._comparisons.share(ROLLOUTS), length)

    def _by_rollouts(self, experience: Experience) -> Program:
        comparisons, selection, environment = self._comparisons, self._selection, self._policy.environment
        steps, final = comparisons.share(ROLLOUTS), comparisons.share(FINAL)
        chosen = selection.best([*reversed(self._rounds(experience, steps + final // 2)), selection.original])
        if not self._affords_rollouts(chosen):  # Better advice may make episodes longer.
            return selection.tuned(selection.simplified(chosen, final), final).program
        baseline = chosen.program
        regret = rollouts.sampled_regret(advice_only(environment, baseline.delta), steps, comparisons.horizon)
        # What was counted for resets is no real step, so the final score can have more than is left.
        comparisons.left = 2 * final
        if regret is None:
            return baseline
        price = ROLLOUT_PRICE * float(np.linalg.norm(regret.by_action))
        objective = Objective(regret, price, Effort(0.0), ROLLOUT_ERRORS)
        starts = dict.fromkeys([baseline, self._original])
        return min(
            (self._fitted(regret.of(x), objective, Edits.AXES) for x in starts), key=objective.value
        ).program

    def _by_tuning(self, experience: Experience) -> Program:
        comparisons, selection = self._comparisons, self._selection
        final, start = comparisons.share(FINAL), self._with_fitted_numbers(experience)
        rounds = self._rounds(experience, final + comparisons.share(SELECTION))
        # The teacher's own numbers get the steps that are left, and selection's too unless fitting has paid.
        paid = bool(rounds) and selection.difference(rounds[-1].episodes, start.episodes).low > 0
        tuned = selection.tuned(start, final + comparisons.share(SELECTION) * paid)
        # Where episodes can't tell candidates apart, the closest fit wins, unless the policy is a poor guide.
        misleads = bool(rounds) and selection.difference(tuned.episodes, selection.own).low > 0
        ranked = [tuned, *rounds] if misleads else [*reversed(rounds), tuned]
        chosen = selection.best([*dict.fromkeys([*ranked, *self._picks(), selection.original])])
        return selection.tuned(selection.simplified(chosen, final), final).program

    def _picks(self) -> list[Candidate]:
        """For advice with no rules, such rules as "join the shortest queue", which need no fitting."""
        program = self._original
        rules = (
            []
            if program.delta.rules
            else [f"RULE {NEW_RULE}1: IF TRUE THEN {x} END" for x in picks(program.delta)]
        )
        edited = (program.edited([appending(program.text, [rule])]) for rule in rules)
        return [self._selection.candidate(found) for found in edited if found]

    def _with_fitted_numbers(self, experience: Experience) -> Candidate:
        """The original, unless the policy suggests numbers that do better."""
        selection = self._selection
        if self._policy.learns and numbers_of(self._original):
            objective, now = self._objective(self._original, experience.thinned(self._states), ROUNDS[0])
            fitted = self._fitted(now, objective, Edits.NUMBERS)
            if (
                fitted is not now
                and selection.gain(found := selection.candidate(fitted.program), selection.original) > 0
            ):
                return found
        return selection.original

    def _rounds(self, experience: Experience, reserve: int) -> list[Candidate]:
        """A candidate for each round that changes the text, until one does as well as the policy.

        A policy that doesn't learn is its advice, so there is nothing to fit that to.
        """
        selection, candidates, visited = self._selection, list[Candidate](), list[Experience]()
        logged = most_rows(experience.slots.shape[1]) >= 2 * self._states  # Large observations leave no room.
        for setting in ROUNDS if self._policy.learns else ():
            if self._effort.left <= 0 or self._comparisons.left < reserve:
                break
            before = candidates[-1].program if candidates else self._original
            program = self._refitted(before, _mixed(experience, visited, self._states), setting)
            if program.text == before.text:
                continue
            candidate = selection.candidate(program)
            try:
                self._comparisons.play(candidate.episodes, selection.steps, logged=logged)
            except RunError:
                continue
            candidates.append(candidate)
            visited += [_first_rows(candidate.episodes.log.experience(), self._states // 2)] * logged
            candidate.episodes.log = Log(self._policy.environment)
            if selection.is_close(candidate.episodes, selection.own, errors=2, scale=1):
                break
        return candidates

    def _refitted(self, program: Program, states: Experience, setting: Round) -> Program:
        objective, now = self._objective(program, states, setting)
        found = [self._fitted(now, objective, Edits.ALL)]
        if setting.restarts and found[0].program is not self._original:
            found.append(self._fitted(objective.regret.of(self._original), objective, Edits.AXES))
        return min(found, key=objective.value).program

    def _objective(self, program: Program, states: Experience, setting: Round) -> tuple[Objective, Evaluated]:
        """The price is a share of the program's own regret, so the better it is, the finer the edits."""
        regret = Regret.against(self._policy, program.delta, states, setting.ceiling)
        now = regret.of(program)
        price = setting.price * max(float(now.regret.sum()), LEAST_REGRET * regret.total)
        return Objective(regret, price, Effort(0.0)), now

    def _fitted(self, start: Evaluated, objective: Objective, allowed: Edits) -> Evaluated:
        """With a share of the effort that is left, or enough to try a few edits of a large program."""
        left, effort = self._effort.left, objective.effort
        effort.left = given = max(FIT[allowed] * left, min(left, 30 * objective.regret.work(start.program)))
        fitted = fit(start, objective, allowed, self._overruled)
        self._effort.left -= given - effort.left
        return fitted


def _mixed(own: Experience, visited: list[Experience], most: int) -> Experience:
    """Up to half of the states are those that candidates have reached."""
    if not visited:
        return own.thinned(most)
    seen = joined(visited).thinned(most // 2)
    return joined([own.thinned(most - len(seen)), seen])


def _first_rows(experience: Experience, most: int) -> Experience:
    """A copy of the beginning, whose runs are as whole as the advice's memory needs them."""
    slots, allowed, rows = experience.slots, experience.allowed, np.arange(min(most, len(experience.slots)))
    return Experience(slots[rows], allowed[rows], experience.actions[rows], experience.starts[rows], rows)
