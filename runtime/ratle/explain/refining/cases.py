"""The states that rules are fitted on: their inputs, and what the agent thinks each action loses."""

import operator
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ratle.explain.activations import activations
from ratle.explain.experience import Experience
from ratle.explain.network_policy import advice_only, advised
from ratle.explain.parts import rule_parts
from ratle.explain.policy import AdvisedPolicy
from ratle.kernels.jit import Doubles, Flags, Singles
from ratle_ir import IR_VERSION, Delta, Link, fold, logic
from ratle_ir.logic import Compare, Condition
from ratle_ir.verify_rules import parts_of
from ratlec.linear import linear_form

RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


class Cases:
    """Arrays are [row], [input, row] or [action, row].

    No state counts for more than those at the quantile `ceiling`: extreme Q values are the least sure.
    """

    def __init__(
        self, policy: AdvisedPolicy, experience: Experience, fixed: Collection[str], ceiling: float
    ) -> None:
        advice = policy.advice
        self.inputs = {item.name: item for item in advice.inputs}
        self.actions = {action.name: at for at, action in enumerate(advice.actions)}
        self.experience, self.size = experience, len(experience)
        self.values = _inputs(policy, experience)
        self.columns = dict(zip(self.inputs, self.values, strict=True))

        choices = policy.action_values(experience)
        self.legal = choices.legal
        self.regret = _regret(choices.values, self.legal, ceiling)
        #: The regret of choosing at random, in all.
        self.stake = float((self.regret.sum(0) / np.maximum(self.legal.sum(0), 1)).sum())

        timed = [parts for parts in rule_parts(advice) if _looks_back(parts.rule.body)]
        terms = {fold(term.name): f"unit:{term.unit}" for term in advice.terms}
        teacher = advice_only(policy.environment, advice).network
        sources = [link.source for parts in timed for link in parts.actions]
        found = activations(teacher, experience, [*terms.values(), *sources])
        #: Each term as the teacher defined it, and the names of those that stay so.
        self.terms, self.fixed = {name: found.cells[unit] > 0.5 for name, unit in terms.items()}, fixed
        #: What each rule with a plan or a loop advises, as the teacher gave it.
        self.timed = {parts.rule.id: advised(teacher, found, parts.actions) for parts in timed}
        self._truths: dict[Condition, Flags] = {}

    def total(self, coefficients: tuple[tuple[str, float], ...]) -> Doubles:
        return sum((weight * self.columns[name] for name, weight in coefficients), np.zeros(self.size))

    def truth(self, condition: Condition, terms: Mapping[str, Flags]) -> Flags:
        """Where a condition holds, taken crisply."""
        match condition:
            case logic.Holds():
                name = fold(condition.term)
                return terms[name] if name in terms else self.truth(logic.Constant(False), terms)
            case logic.Phrase():
                return self.truth(condition.meaning, terms)
            case logic.Test():
                return self.truth(linear_form(condition) or logic.Constant(False), terms)
            case logic.Not():
                return ~self.truth(condition.part, terms)
            case logic.And() | logic.Or():
                join = np.logical_and if condition.kind == "and" else np.logical_or
                parts = np.array([self.truth(part, terms) for part in condition.parts], bool)
                return np.asarray(join.reduce(parts.reshape(-1, self.size)))
        known = self._truths.get(condition)
        if known is None:
            known = self._truths[condition] = self._test(condition)
        return known

    def _test(self, test: logic.Constant | logic.Flag | logic.Is | Compare) -> Flags:
        if isinstance(test, logic.Constant):
            return np.full(self.size, test.value)
        if isinstance(test, logic.Flag):
            return np.asarray(self.columns[test.input] > 0.5)
        if isinstance(test, logic.Is):
            return np.asarray(
                np.rint(self.columns[test.input]) == self.inputs[test.input].values.index(test.value)
            )
        total = self.total(test.coefficients)
        total = total if test.around is None else np.abs(total - test.around)
        if test.upper is not None:
            return (total >= test.value) & (total <= test.upper)
        return np.asarray(RELATIONS[test.relation](total, test.value))


def is_linear(advice: Delta) -> bool:
    """Whether its rules compare only sums of plain inputs, and name only plain actions."""
    tests = (part for rule in advice.rules for part in parts_of(rule.body) if isinstance(part, logic.Test))
    plain = not advice.controls and not any(item.shape for item in advice.inputs)
    return plain and all(x.name.isidentifier() for x in advice.actions) and all(map(linear_form, tests))


def _looks_back(body: tuple[logic.Statement, ...]) -> bool:
    return any(part.kind in ("plan", "repeat", "while") for part in parts_of(body))


def _inputs(policy: AdvisedPolicy, experience: Experience) -> Doubles:
    """Every declared input. The network computes the derived ones, once something reads them."""
    inputs, slots = policy.advice.inputs, experience.slots[experience.chosen]
    links = tuple(
        Link(source=f"input:{x.name}", target="reward", weight=0.0) for x in inputs if x.formula is not None
    )
    reader = advice_only(policy.environment, Delta(ir_version=IR_VERSION, inputs=inputs, links=links)).network
    derived = activations(reader, experience, [link.source for link in links]).cells if links else {}
    rows = [derived[f"input:{x.name}"] if x.index is None else slots[:, x.index] for x in inputs]
    values = np.array(rows, float).reshape(len(inputs), len(slots))
    return np.where(np.isfinite(values), values, 0.0)


def _regret(values: Doubles, legal: Flags, quantile: float) -> Singles:
    """How far each action's value is below the best one's, scaled so that the largest is 1."""
    values = np.where(legal, values, 0.0)
    regret = np.where(legal, values.max(0, where=legal, initial=values.min(initial=0)) - values, 0.0)
    widest = regret.max(0)
    ceiling = np.quantile(widest[widest > 0], quantile) if widest.any() else 1.0
    return np.asarray(regret / np.maximum(widest, ceiling), np.float32)
