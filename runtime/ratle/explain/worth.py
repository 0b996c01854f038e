"""What each rule is worth, in real episodes: the agent made to obey it, and the agent without it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ratle.advice.linker import link
from ratle.explain.activations import activations
from ratle.explain.comparison import differences, size_for
from ratle.explain.episodes import Episodes
from ratle.explain.network_policy import network_of
from ratle.explain.parts import Parts, owners, rule_parts
from ratle.explain.policy import AdvisedPolicy
from ratle.explain.verdicts import Change, Verdict, Worth
from ratle.kernels.jit import Doubles
from ratle.training.evaluation import Size, estimate
from ratle_ir import IR_VERSION, Delta, Link, Unit

#: A weight that no learned value can outweigh.
COMMAND = 1e9


def with_worth(
    policy: AdvisedPolicy, verdicts: Sequence[Verdict], episodes: int | None = None
) -> Iterator[Verdict]:
    """Each verdict with the worth of its rules, over so many episodes or else as many as it takes."""
    if not verdicts:
        return
    size, usual, trained = size_for(policy, episodes), Episodes(policy, 1), policy.trained_advice()
    parts = {x.rule.id: x for x in rule_parts(policy.advice)}
    silent = _silent(policy, trained, usual, size)
    nothing = np.zeros(len(usual.returns))

    def change(advice: Delta) -> Doubles:
        return differences(Episodes(policy.variant(advice), 1), usual, size)

    for verdict in verdicts:
        group, idle = [parts[rule] for rule in verdict.rules], silent.issuperset(verdict.rules)
        advises = not idle and any(own.actions for own in group)
        obeyed = change(_obeying(policy.advice, trained, group)) if advises else nothing
        if any(own.bans for own in group):
            yield replace(verdict, worth=Worth(_interval(obeyed), None, len(obeyed)))
        else:
            removed = nothing if idle else change(without(trained, verdict.rules))
            worth = Worth(_interval(obeyed), _interval(removed), min(len(obeyed), len(removed)))
            yield replace(verdict, worth=worth)


def _silent(policy: AdvisedPolicy, trained: Delta, usual: Episodes, size: Size) -> set[str]:
    """The rules that play no part in the policy's episodes, which would be the same without them.

    Neither as given nor as trained does one fire, and learning has linked no part of it to the actions.
    """
    returns, steps = list[float](), 0
    while not size.is_reached(returns, steps):
        episode = usual.episode(len(returns), logged=True)
        returns.append(episode.total_reward)
        steps += episode.steps
    if usual.log.full:
        return set()
    parts, experience = rule_parts(policy.advice), usual.log.experience()
    sources, heard = [source for own in parts for source in own.sources], set[str]()
    for advice in (policy.advice, trained):
        cells = activations(network_of(policy.environment, advice), experience, sources).cells
        heard.update(own.rule.id for own in parts if any(cells[x].max(initial=0) > 0.01 for x in own.sources))
    inner = {wire.source for wire, rules in owners(trained) if not rules and abs(wire.weight) > 0.01}
    heard.update(x.rules[0] for x in trained.units if f"unit:{x.id}" in inner and len(x.rules) == 1)
    return {own.rule.id for own in parts} - heard


def _interval(changes: Doubles) -> Change:
    found = estimate(changes)
    return Change(found.mean, found.low, found.high) if len(changes) > 1 else Change(found.mean, None, None)


def forgetting(rules: Iterable[str]) -> Delta:
    return Delta(ir_version=IR_VERSION, forgets=tuple(rules))


def without(advice: Delta, rules: Iterable[str]) -> Delta:
    return link(advice, forgetting(rules)).advice


def _obeying(given: Delta, trained: Delta, group: Sequence[Parts]) -> Delta:
    """The trained advice, and beside it a copy of the rules as they were given, which outweighs all."""
    # Obeying PREFER only rules out the worse.
    commands = [x for own in group for x in own.actions if not (own.is_preference(x) and x.weight > 0)]
    into: dict[str, list[Link]] = defaultdict(list)
    for wire in given.links:
        if not wire.added:
            into[wire.target].append(wire)
    needed, pending = set(), [wire.source for wire in commands]
    while pending:
        reference = pending.pop().replace("previous:", "unit:", 1)
        if reference.startswith("unit:") and reference not in needed:
            needed.add(reference)
            pending += [wire.source for wire in into[reference]]

    def copy(reference: str) -> str:
        return f"{reference}'" if reference.startswith(("unit:", "previous:")) else reference

    units = [replace(unit, id=f"{unit.id}'") for unit in given.units if f"unit:{unit.id}" in needed]
    links = [
        replace(wire, source=copy(wire.source), target=copy(wire.target))
        for reference in sorted(needed)
        for wire in into[reference]
    ]
    for at, wire in enumerate(commands):
        switch = Unit(id=f"obey{at}", kind="sharpen", activation="step", bias=-0.5)
        units.append(switch)
        links.append(Link(source=copy(wire.source), target=f"unit:{switch.id}", weight=1.0))
        links.append(replace(wire, source=f"unit:{switch.id}", weight=math.copysign(COMMAND, wire.weight)))
    return trained.model_copy(update={"units": (*trained.units, *units), "links": (*trained.links, *links)})
