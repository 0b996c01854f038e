"""Drafts on trial: what they advise on some cases, and the regret of following them alone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from ratle.explain.parts import ADVICE, PREFERENCE
from ratle.explain.refining.cases import Cases
from ratle.explain.refining.drafts import Draft, Fork, Gate, Pick, Slot, fork_of
from ratle.kernels.jit import Flags, Singles
from ratle_ir import fold, logic

#: Where some weight goes to one action.
Votes = list[tuple[int, float, Flags]]
Terms = Mapping[str, Flags]


class Trial:
    """Change a draft, and ask for `regret_with` it. Then undo the change, or `accept` it.

    Plans and loops are read as the IF that starts them. Where one is under way, and so advises
    something else, it keeps the advice that it gave as the teacher wrote it.
    """

    def __init__(self, cases: Cases, drafts: Sequence[Draft], term_order: Iterable[str]) -> None:
        self.cases, self.drafts = cases, list(drafts)
        #: Work done so far, in array operations.
        self.effort = 0
        #: A slot that is taken to hold in just these rows.
        self.forced: tuple[Slot, Flags] | None = None
        self._barred = np.where(cases.legal, np.float32(0), np.float32(-1e30))
        self._definers: dict[str, list[Fork]] = {term: [] for term in term_order if term not in cases.fixed}
        self._defining: set[Draft] = set()
        for draft in drafts:
            for fork in draft.forks:
                inferred = (x.now for x in fork.parts() if isinstance(x, Pick))
                for term in {fold(x.term) for x in inferred if isinstance(x, logic.Infer)}:
                    self._definers.get(term, []).append(fork)
                    self._defining.add(draft)
        self._under_way = {x: self._pinned(x) for x in drafts if x.rule and x.rule.id in cases.timed}
        self._tally()

    def defines_terms(self, draft: Draft) -> bool:
        return draft in self._defining

    def _pinned(self, draft: Draft) -> Flags:
        assert draft.rule is not None
        given = Draft(None, [fork_of(statement) for statement in draft.rule.body], draft.rule.strength)
        starts = self._summed(self._plain_votes(given, self.cases.terms))
        return np.asarray((np.abs(starts - self.cases.timed[draft.rule.id]) > 1e-3).any(0))

    def _tally(self) -> None:
        self.terms = self._terms()
        self._votes = {draft: self._votes_of(draft, self.terms) for draft in self.drafts}
        self.totals = self._barred + self._summed(vote for votes in self._votes.values() for vote in votes)
        self.regret = self.regret_of(self.totals)

    def accept(self, draft: Draft) -> None:
        if draft not in self._votes:
            self.drafts.append(draft)
        if draft in self._defining:
            self._tally()
        else:
            self.totals = self._totals_with(draft)
            self._votes[draft], self.regret = self._votes_of(draft, self.terms), self.regret_of(self.totals)

    def regret_with(self, draft: Draft) -> Singles:
        return self.regret_of(self._totals_with(draft))

    def regret_of(self, totals: Singles) -> Singles:
        """In each row, the mean regret of the actions that are advised most."""
        self.effort += 2 * len(totals) + 6
        top = (totals >= totals.max(0) - np.float32(1e-3)).astype(np.float32)
        return np.asarray(np.einsum("ar,ar->r", top, self.cases.regret) / top.sum(0))

    def speaks(self, draft: Draft) -> Flags:
        rows = np.zeros(self.cases.size, bool)
        for _, _, where in self._votes[draft]:
            rows |= where
        return rows

    def _totals_with(self, draft: Draft) -> Singles:
        if draft in self._defining:
            terms = self._terms()
            return self._barred + self._summed(v for x in self.drafts for v in self._votes_of(x, terms))
        undone = [(action, -weight, rows) for action, weight, rows in self._votes.get(draft, ())]
        return self.totals + self._summed([*undone, *self._votes_of(draft, self.terms)])

    def _summed(self, votes: Iterable[tuple[int, float, Flags]]) -> Singles:
        totals = np.zeros(self.cases.legal.shape, np.float32)
        for action, weight, rows in votes:
            totals[action] += np.float32(weight) * rows
            self.effort += 3
        return totals

    def _terms(self) -> Terms:
        terms = dict(self.cases.terms)
        for term, forks in self._definers.items():
            held = np.zeros(self.cases.size, bool)
            for fork in forks:
                for conclusion, rows in self._conclusions(fork, None, terms):
                    if isinstance(conclusion, logic.Infer) and fold(conclusion.term) == term:
                        held |= rows
            terms[term] = held
        return terms

    def _votes_of(self, draft: Draft, terms: Terms) -> Votes:
        votes = [] if draft.removed else self._plain_votes(draft, terms)
        if draft.removed or draft not in self._under_way or draft.rule is None:
            return votes
        pinned, given = self._under_way[draft], self.cases.timed[draft.rule.id]
        votes = [(action, weight, rows & ~pinned) for action, weight, rows in votes]
        for action, weights in enumerate(given):
            for weight in set(np.unique(weights[pinned]).tolist()) - {0.0}:
                votes.append((action, weight, pinned & (weights == weight)))
        return votes

    def _plain_votes(self, draft: Draft, terms: Terms) -> Votes:
        return [
            (self.cases.actions[action], weight * draft.strength, rows)
            for fork in draft.forks
            for conclusion, rows in self._conclusions(fork, None, terms)
            for action, weight in _weights(conclusion)
        ]

    def _conclusions(
        self, fork: Fork, left: Flags | None, terms: Terms
    ) -> Iterator[tuple[logic.Conclusion, Flags]]:
        """Each conclusion, and the rows that reach it. `left` are those that reach the fork; None is all."""
        for gate, body in (*fork.branches, (None, fork.otherwise)):
            holds = (
                self.cases.truth(logic.Constant(True), terms) if gate is None else self._truth(gate, terms)
            )
            rows = holds if left is None else left & holds
            left = ~holds if left is None else left & ~holds
            self.effort += 3
            for part in body:
                if isinstance(part, Fork):
                    yield from self._conclusions(part, rows, terms)
                elif part.now:
                    yield part.now, rows

    def _truth(self, gate: Gate | Slot, terms: Terms) -> Flags:
        self.effort += 1
        if isinstance(gate, Slot):
            if self.forced and self.forced[0] is gate:
                return self.forced[1]
            return self.cases.truth(gate.now, terms)
        if gate.kind == "not":
            return ~self._truth(gate.parts[0], terms)
        held = None
        for part in gate.parts:
            if not (
                isinstance(part, Slot) and part.spare and part.now is part.given and not self._is_forced(part)
            ):
                truth = self._truth(part, terms)
                held = truth if held is None else held & truth if gate.kind == "and" else held | truth
        return self.cases.truth(logic.Constant(gate.kind == "and"), terms) if held is None else held

    def _is_forced(self, slot: Slot) -> bool:
        return self.forced is not None and self.forced[0] is slot


def _weights(conclusion: logic.Conclusion) -> list[tuple[str, float]]:
    match conclusion:
        case logic.Do() | logic.DoNot():
            return [
                (str(action), ADVICE if conclusion.kind == "do" else -ADVICE) for action in conclusion.actions
            ]
        case logic.Prefer():
            return [(str(x), PREFERENCE) for x in conclusion.better] + [
                (str(x), -PREFERENCE) for x in conclusion.worse
            ]
        case logic.Plan():
            return _weights(conclusion.steps[0])
    return []
