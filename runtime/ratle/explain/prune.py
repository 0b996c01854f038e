"""Finds the rules that a policy no longer follows, and does as well without."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ratle.explain.comparison import beats_random_play, differences, size_for
from ratle.explain.episodes import Episodes
from ratle.explain.parts import rule_parts
from ratle.explain.policy import AdvisedPolicy
from ratle.explain.verdicts import Verdict, judge
from ratle.explain.worth import without
from ratle_ir import Delta, fold, logic
from ratle_ir.verify_rules import parts_of

#: A rule has faded once this share of its strength is all that is left, or of its say if it is outvoted.
FADED = 0.05
#: The most comparisons that are played to find which rules can be spared.
COMPARISONS = 24


def dispensable(policy: AdvisedPolicy, episodes: int | None = None) -> list[Verdict]:
    """The verdicts on the rules that are overruled, outvoted or have faded, and that can be forgotten.

    The rest of the network has grown around a rule, so some can't be spared: those stay. So does
    every rule that holds a NEVER or a reward, or that defines a term which another rule still reads.
    Each comparison plays `episodes`, or else as many as it takes.
    """
    verdicts = judge(policy)
    advice = policy.trained_advice()
    acting = {x.rule.id for x in rule_parts(advice) if x.actions and not x.outputs and not x.terms}
    unused = [x.rule for x in verdicts if x.rule in acting and _is_unused(x)]
    gone = _spared(policy, advice, unused, episodes) if unused and policy.environment.playable else unused
    while orphans := _orphans(advice, gone):
        gone += orphans
    return [verdict for verdict in verdicts if verdict.rule in gone]


def _is_unused(verdict: Verdict) -> bool:
    faded = verdict.verdict != "untested" and abs(verdict.strength_now) <= FADED * abs(verdict.strength_then)
    unheard = verdict.verdict == "outvoted" and (verdict.followed or 0) <= FADED
    return bool(verdict.strength_then) and (faded or unheard or verdict.verdict == "overruled")


def _spared(policy: AdvisedPolicy, advice: Delta, unused: list[str], episodes: int | None) -> list[str]:
    """As many of these rules as can go without a clear loss of return: all, or else half, and so on.

    A policy that is no better than random play loses nothing without any rule, so it can spare none.
    """
    if not beats_random_play(policy):
        return []
    usual, size = Episodes(policy, 2), size_for(policy, episodes)
    gone: list[str] = []
    groups = [unused]
    for _ in range(COMPARISONS):
        if not groups:
            break
        group = groups.pop(0)
        lighter = policy.variant(without(advice, [*gone, *group]))
        changes = differences(Episodes(lighter, 2), usual, size)
        error = changes.std() / math.sqrt(max(1, len(changes) - 1))
        if changes.mean() >= -max(error, 0.01 * float(np.abs(usual.returns).mean())):
            gone += group
        elif len(group) > 1:
            groups += [group[: len(group) // 2], group[len(group) // 2 :]]
    return gone


def _orphans(advice: Delta, gone: Sequence[str]) -> list[str]:
    """The rules that only define terms, and whose last readers are among those that go."""
    readers: dict[str, set[str]] = defaultdict(set)
    for rule in advice.rules:
        for node in parts_of(rule.body):
            if isinstance(node, logic.Holds):
                readers[fold(node.term)].add(rule.id)
    orphans = []
    for parts in rule_parts(advice):
        if not parts.actions and not parts.outputs and parts.rule.id not in gone:
            terms = (x.term for x in parts_of(parts.rule.body) if isinstance(x, logic.Infer | logic.Remember))
            read_by = set[str]().union(*(readers[fold(term)] for term in terms)) - {parts.rule.id}
            if read_by and read_by.issubset(gone):
                orphans.append(parts.rule.id)
    return orphans
