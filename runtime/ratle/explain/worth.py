"""What each rule is worth, in real episodes: the agent made to obey it, and the agent without it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ratle.advice.linker import link
from ratle.explain.activations import activations
from ratle.explain.episodes import Episodes, paired_difference
from ratle.explain.network_policy import advice_only, network_of
from ratle.explain.parts import Parts, owners, rule_parts
from ratle.explain.policy import AdvisedPolicy, Policy
from ratle.explain.verdicts import Change, Verdict, Worth
from ratle.kernels.jit import Doubles
from ratle_ir import IR_VERSION, Delta, Link, Unit

#: How many episodes each policy plays, unless told otherwise.
EPISODES = 50
#: A weight that no learned value can outweigh.
COMMAND = 1e9


def with_worth(
    policy: AdvisedPolicy, verdicts: Sequence[Verdict], episodes: int = EPISODES
) -> Iterator[Verdict]:
    """Each verdict with its rule's worth. Every policy plays the same episodes, so luck largely cancels."""
    if not verdicts:
        return
    usual = Episodes(policy, 1).play(episodes=episodes, logged=True)
    parts, trained = {x.rule.id: x for x in rule_parts(policy.advice)}, policy.trained_advice()
    sources = [source for x in parts.values() for source in x.sources]
    seen = [
        activations(network, usual.log.experience(), sources).cells
        for network in (
            advice_only(policy.environment, policy.advice).network,
            network_of(policy.environment, trained),
        )
    ]

    inner = {wire.source for wire, rules in owners(trained) if not rules and abs(wire.weight) > 0.01}
    borrowed = {
        unit.rules[0] for unit in trained.units if f"unit:{unit.id}" in inner and len(unit.rules) == 1
    }

    def change(variant: Policy) -> Change:
        return _interval(Episodes(variant, 1).play(episodes=episodes).returns, usual.returns)

    for verdict in verdicts:
        own, same = parts[verdict.rule], Change(0.0, 0.0, 0.0)
        # A rule that is silent all through those episodes would leave them as they were,
        # unless learning has linked a part of its condition to the actions.
        taught, heard = (any(cells[x].max(initial=0) > 0.01 for x in own.sources) for cells in seen)
        heard |= verdict.rule in borrowed
        obeyed = (
            change(policy.variant(_obeying(policy.advice, trained, own))) if taught and own.actions else same
        )
        removed = None
        if not any(wire.target.startswith("forbid:") for wire in own.outputs):
            removed = change(policy.variant(without(trained, [verdict.rule]))) if heard else same
        yield replace(verdict, worth=Worth(obeyed, removed, episodes))


def _interval(returns: Doubles, usual: Doubles) -> Change:
    from scipy.special import stdtrit

    difference, error = paired_difference(returns, usual)
    half = float(stdtrit(len(returns) - 1, 0.975)) * error
    return Change(difference, difference - half, difference + half)


def forgetting(rules: Iterable[str]) -> Delta:
    return Delta(ir_version=IR_VERSION, forgets=tuple(rules))


def without(advice: Delta, rules: Iterable[str]) -> Delta:
    return link(advice, forgetting(rules)).advice


def _obeying(given: Delta, trained: Delta, parts: Parts) -> Delta:
    """The trained advice, and beside it a copy of the rule as it was given, which outweighs all."""
    into: dict[str, list[Link]] = defaultdict(list)
    for wire in given.links:
        if not wire.added:
            into[wire.target].append(wire)
    needed, pending = set(), [wire.source for wire in parts.actions]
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
    for at, wire in enumerate(parts.actions):
        if not (parts.is_preference(wire) and wire.weight > 0):  # Obeying PREFER only rules out the worse.
            switch = Unit(id=f"obey{at}", kind="sharpen", activation="step", bias=-0.5)
            units.append(switch)
            links.append(Link(source=copy(wire.source), target=f"unit:{switch.id}", weight=1.0))
            command = COMMAND * float(np.sign(wire.weight or 1.0))
            links.append(Link(source=f"unit:{switch.id}", target=wire.target, weight=command))
    return trained.model_copy(update={"units": (*trained.units, *units), "links": (*trained.links, *links)})
