"""The search: of all single edits, make the one that lowers regret most for its price, and repeat."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ratle.explain.parts import ADVICE
from ratle.explain.refining.cases import Cases
from ratle.explain.refining.drafts import FALSE, TRUE, Draft, Gate, Pick, Slot, new_draft
from ratle.explain.refining.splits import Splitter
from ratle.explain.refining.trial import Trial
from ratle.kernels.jit import Singles
from ratle_ir import Delta, fold, logic
from ratle_ir.logic import Compare, Condition
from ratle_ir.verify_rules import parts_of

#: What departing from the teacher costs. A new antecedent, or one more input in a comparison, is 1.
MOVE, TILT, DROP, OTHER_ACTION, ELSE, STRENGTH, REMOVE, NEW_RULE = 0.25, 0.5, 0.6, 1.5, 0.5, 0.5, 1.0, 1.5
#: How many rules may be added to the teacher's.
MOST_NEW_RULES = 4
#: A phrase that compares more inputs than this stays in the teacher's words.
MOST_SPELLED_OUT = 2
#: How many of the teacher's terms and phrases are tried as new antecedents.
MOST_WORDS = 200


@dataclass(frozen=True)
class Edit:
    """Set one attribute of a draft, or of a slot in it. `gain` is the fall in regret, less the price."""

    gain: float
    draft: Draft
    holder: object
    attribute: str
    value: Any


Site = Callable[[], Iterator[Edit]]


class Search:
    """An edit of cost 1 must save `price`, as a share of the regret of choosing at random."""

    def __init__(self, advice: Delta, cases: Cases, drafts: Sequence[Draft], price: float) -> None:
        order = {unit.id: at for at, unit in enumerate(advice.units)}
        terms = [fold(term.name) for term in sorted(advice.terms, key=lambda term: order[term.unit])]
        parts = (part for rule in advice.rules for part in parts_of(rule.body))
        words = dict.fromkeys(part for part in parts if isinstance(part, logic.Phrase | logic.Holds))
        self.trial, self.splitter = Trial(cases, drafts, terms), Splitter(cases, [*words][:MOST_WORDS])
        self.price = price * cases.stake

    def run(self, effort: int) -> int:
        """Make edits until none pays, or the effort is spent. Returns how many were made."""
        made, last = 0, self._effort + effort
        while self._effort < last:
            before = made
            queue: list[tuple[float, int, int, Site, Edit]] = []
            for order, site in enumerate(self._sites()):
                if (self._effort > last - effort // 4 and queue) or self._effort > last:
                    break
                self._offer(queue, site, order, made)
            # An edit changes what others gain, so one that was found before it is found again.
            while queue:
                _, order, found_at, site, edit = heapq.heappop(queue)
                if found_at == made:
                    setattr(edit.holder, edit.attribute, edit.value)
                    self.trial.accept(edit.draft)
                    made += 1
                elif self._effort < last:
                    self._offer(queue, site, order, made)
            if made == before:
                break
        return made

    @property
    def _effort(self) -> int:
        return self.trial.effort + self.splitter.effort

    def _offer(
        self, queue: list[tuple[float, int, int, Site, Edit]], site: Site, order: int, made: int
    ) -> None:
        edit = max(site(), key=lambda edit: edit.gain, default=None)
        if edit and edit.gain > 0.02 * self.price:
            heapq.heappush(queue, (-edit.gain, order, made, site, edit))

    def _sites(self) -> Iterator[Site]:
        """Everything that can be edited, starting with the rules that speak where regret is greatest."""
        trial = self.trial
        drafts = sorted(trial.drafts, key=lambda x: (not x.overruled, -float(trial.regret @ trial.speaks(x))))
        for draft in drafts:
            if not draft.locked and not trial.defines_terms(draft):
                yield partial(self._whole_rule, draft)
            for fork in () if draft.removed else (x for x in draft.forks if x not in draft.locked):
                for part in fork.parts():
                    if isinstance(part, Gate):
                        yield from (partial(self._antecedent, draft, slot) for slot in _open_slots(part))
                    elif not draft.overruled and not fork.loop:
                        yield partial(self._conclusion, draft, part)
        yield from (partial(self._new_rule, action) for action in trial.cases.actions)

    def _tried(self, draft: Draft, holder: object, attribute: str, value: Any) -> Edit:
        """An edit, with its gain found by making it and taking it back."""
        old, cost = getattr(holder, attribute), _cost(draft)
        setattr(holder, attribute, value)
        gain = self._gain(self.trial.regret - self.trial.regret_with(draft), _cost(draft) - cost)
        setattr(holder, attribute, old)
        return Edit(gain, draft, holder, attribute, value)

    def _gain(self, saved: Singles, cost: float) -> float:
        """What is saved, less the price; and an edit that costs more must also beat the sample's noise."""
        noise = math.sqrt(float(saved @ saved)) if cost > 0 else 0.0
        return float(saved.sum()) - self.price * cost - noise

    def _whole_rule(self, draft: Draft) -> Iterator[Edit]:
        yield self._tried(draft, draft, "removed", not draft.removed)
        timed = draft.rule is not None and draft.rule.id in self.trial.cases.timed
        if not (draft.removed or draft.overruled or timed):
            for factor in (0.25, 0.5, 2, 4):
                yield self._tried(draft, draft, "strength", draft.strength * factor)

    def _conclusion(self, draft: Draft, pick: Pick) -> Iterator[Edit]:
        if draft.removed or self.trial.defines_terms(draft):
            return
        if pick.given is None or (isinstance(pick.given, logic.Do) and len(pick.given.actions) == 1):
            for conclusion in dict.fromkeys(
                [pick.given, *(logic.Do((x,)) for x in self.trial.cases.actions)]
            ):
                if conclusion != pick.now:
                    yield self._tried(draft, pick, "now", conclusion)

    def _antecedent(self, draft: Draft, slot: Slot) -> Iterator[Edit]:
        if draft.removed:
            return
        trial, cases, regrets = self.trial, self.trial.cases, []
        for constant in (FALSE, TRUE):
            trial.forced = slot, cases.truth(constant, trial.terms)
            regrets.append(trial.regret_with(draft))
        trial.forced = None
        gains, held = regrets[0] - regrets[1], cases.truth(slot.now, trial.terms)
        scale, cost = _dearness(draft), _slot_cost(slot, slot.now)
        if np.maximum(gains, 0).sum() - gains @ held <= self.price * scale * (MOVE - cost):
            return
        for test in self._tests(draft, slot, gains):
            saved = gains * cases.truth(test, trial.terms) - gains * held
            yield Edit(self._gain(saved, scale * (_slot_cost(slot, test) - cost)), draft, slot, "now", test)

    def _tests(self, draft: Draft, slot: Slot, gains: Singles) -> Iterator[Condition]:
        splitter = self.splitter
        yield slot.given
        if slot.spare:
            yield from splitter.best_word(
                gains, self.trial.terms, use_terms=not self.trial.defines_terms(draft)
            )
            for test in splitter.best_input(gains):
                yield test
                yield from splitter.tilted(test, gains)
        elif gains.any():
            yield from (TRUE, FALSE)
            if given := comparison_in(slot.given):
                yield from splitter.moved(given, gains)
                # A comparison that is turned round would no longer be the teacher's.
                yield from (x for x in splitter.tilted(given, gains) if x.relation[0] == given.relation[0])
        if isinstance(slot.now, Compare) and slot.now != slot.given:
            yield from splitter.moved(slot.now, gains)

    def _new_rule(self, action: str) -> Iterator[Edit]:
        """A weak rule that fills in where the others are silent or tied, or a strong one for an exception."""
        trial, cases = self.trial, self.trial.cases
        if sum(draft.rule is None and not draft.removed for draft in trial.drafts) >= MOST_NEW_RULES:
            return
        lead = np.where(
            cases.legal[cases.actions[action]], trial.totals.max(0) - trial.totals[cases.actions[action]], 0
        )
        weakest = min((abs(x.strength) for x in trial.drafts if not x.removed and x.strength), default=2.0)
        for strength in (weakest / 2, math.floor(float(np.quantile(lead, 0.95)) / ADVICE + 1e-3) + 1.0):
            gains = trial.regret - trial.regret_with(new_draft([], action, strength))
            if np.maximum(gains, 0).sum() > self.price * NEW_RULE:
                for tests in self._conjunctions(gains):
                    draft = new_draft(tests, action, strength)
                    draft.removed = True
                    yield self._tried(draft, draft, "removed", False)

    def _conjunctions(self, gains: Singles) -> Iterator[list[Condition]]:
        """No test, the best one, and a good pair. The pair's first is chosen in hope of its second."""
        cases, terms = self.trial.cases, self.trial.terms

        def best(gains: Singles) -> Condition:
            words = self.splitter.best_word(gains, terms, use_terms=True)
            found = itertools.chain([TRUE], words, self.splitter.best_input(gains))
            return max(found, key=lambda test: float(gains @ cases.truth(test, terms)))

        yield []
        yield [best(gains)]
        won, lost = np.maximum(gains, 0), np.maximum(-gains, 0)
        first = best(np.asarray(won - lost * min(1.0, float(won.sum() / (lost.sum() or 1)))))
        second = best(gains * cases.truth(first, terms))
        yield [best(gains * cases.truth(second, terms)), second]


def _open_slots(gate: Gate) -> Iterator[Slot]:
    """The slots of a condition, with only one of the spare ones that are still empty in each place."""
    offered = False
    for part in gate.parts:
        if isinstance(part, Gate):
            yield from _open_slots(part)
        elif not (empty := part.spare and part.now == part.given) or not offered:
            offered = offered or bool(empty)
            yield part


def comparison_in(condition: Condition) -> Compare | None:
    """The comparison that an antecedent is, or that a phrase stands for, if that is short."""
    if isinstance(condition, logic.Phrase):
        inner = comparison_in(condition.meaning)
        return inner if inner and len(inner.coefficients) <= MOST_SPELLED_OUT else None
    return condition if isinstance(condition, Compare) else None


def _slot_cost(slot: Slot, test: Condition) -> float:
    if test == slot.given:
        return 0.0
    if slot.spare:
        return len(test.coefficients) if isinstance(test, Compare) else 1.0
    given = comparison_in(slot.given)
    if not isinstance(test, Compare) or given is None:
        return DROP
    if test.coefficients == given.coefficients:
        return MOVE
    return max(TILT, len(test.coefficients) - len(given.coefficients))


def _dearness(draft: Draft) -> float:
    """Mending a rule that the agent overruled must pay twice as well."""
    return 2.0 if draft.overruled else 1.0


def _cost(draft: Draft) -> float:
    """How far a draft has departed from the teacher. Keeping an overruled rule is a departure too."""
    if draft.removed:
        return 0.0 if draft.rule is None or draft.overruled else REMOVE
    if draft.rule is None:
        cost = NEW_RULE
    else:
        cost = STRENGTH * (draft.strength != draft.rule.strength) + REMOVE * draft.overruled
    for part in (part for fork in draft.forks for part in fork.parts()):
        if isinstance(part, Gate):
            cost += _dearness(draft) * sum(_slot_cost(slot, slot.now) for slot in part.slots())
        elif part.now != part.given:
            cost += ELSE if part.given is None else OTHER_ACTION
    return cost
