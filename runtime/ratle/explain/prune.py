"""Forgets the rules that have died, as long as the agent does as well without them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ratle.explain.arena import Match, advantage, can_play, itself, variant
from ratle.explain.parts import rule_parts
from ratle.explain.verdicts import Verdict, judge
from ratle.explain.worth import forgetting, without
from ratle.training.base_agent import BaseAgent
from ratle_ir import Delta, fold, logic
from ratle_ir.verify_rules import parts_of

#: A rule has faded once this share of its strength is all that is left.
FADED = 0.05
#: How many episodes show whether the agent can spare some rules, and how many such trials are held.
EPISODES, TRIALS = 30, 24


def prune(agent: BaseAgent) -> list[Verdict]:
    """Forget each rule that is overruled or has faded, and return the verdicts on those that went.

    The rest of the network has grown around a rule, so some can't be spared: those stay. So does
    every rule that holds a NEVER or a reward, or that defines a term which another rule still reads.
    """
    verdicts = judge(agent)
    advice = agent.network.trained()
    acting = {x.rule.id for x in rule_parts(advice) if x.actions and not x.outputs and not x.terms}
    dead = [x.rule for x in verdicts if x.rule in acting and _has_died(x)]
    gone = _spared(agent, advice, dead) if dead and can_play(agent) else dead
    while orphans := _orphans(advice, gone):
        gone += orphans
    if gone:
        agent.advise(forgetting(gone), name="pruning")
    return [verdict for verdict in verdicts if verdict.rule in gone]


def _has_died(verdict: Verdict) -> bool:
    faded = abs(verdict.strength_now) <= FADED * abs(verdict.strength_then)
    return bool(verdict.strength_then) and (faded or verdict.verdict == "overruled")


def _spared(agent: BaseAgent, advice: Delta, dead: list[str]) -> list[str]:
    """As many of these rules as can go without a clear loss of return: all, or else half, and so on."""
    usual = Match(agent, itself(agent), 2).play(episodes=EPISODES).scores
    gone: list[str] = []
    groups = [dead]
    for _ in range(TRIALS):
        if not groups:
            break
        group = groups.pop(0)
        lighter = variant(agent, without(advice, [*gone, *group]))
        lead, error = advantage(Match(agent, lighter, 2).play(episodes=EPISODES).scores, usual)
        if lead >= -max(error, 0.01 * float(np.abs(usual).mean())):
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
