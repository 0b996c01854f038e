"""Joins a delta to an agent's advice, rule by rule. The agent's advice is itself one delta."""

import hashlib
from dataclasses import dataclass, replace

from ratle.advice import nevers
from ratle.advice.added_links import added_links, linkable
from ratle.advice.graph import Graph, with_previous
from ratle.advice.names import harmonize, with_latest_names
from ratle.advice.vocabulary import merge_declarations, merge_vocabulary, misreading, readings, redefined
from ratle_ir import Delta, DeltaError, Expectation, Rule, fold


@dataclass(frozen=True)
class Linked:
    """The joined advice, and what changed.

    Its links hold the weights that they arrived with, and `origins` gives each one's position in
    the old advice, or -1. A unit that stays keeps its id. A replaced rule is removed and added.
    `lifted` are the removed rules that held a NEVER which has gone or changed.
    """

    advice: Delta
    origins: tuple[int, ...]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    lifted: tuple[Rule, ...] = ()


def link(old: Delta, delta: Delta, extra_links: int = 0, *, inner: bool = False) -> Linked:
    """Join a verified delta to earlier advice, or raise DeltaError. Neither is changed."""
    old = with_latest_names(old, delta)
    delta = _attributed(harmonize(old, delta))
    known = {fold(rule.id): rule for rule in old.rules}
    given = {fold(rule.id): rule for rule in delta.rules}
    forgotten = _forgotten(old, delta, known)
    gone = set(forgotten)
    gone |= {known[key].id for key, rule in given.items() if known.get(key, rule).digest != rule.digest}
    gone |= {rule for rule in misreading(old, delta) if fold(rule) in given}
    lifted = _guard_nevers(old, delta, gone, forgotten)
    for key in given.keys() & map(fold, nevers.forbidding(old) - forgotten):
        given[key] = replace(given[key], origins=nevers.shared_origins(known[key], given[key]))
    kept = {key: rule for key, rule in known.items() if rule.id not in gone}
    added = tuple(rule.id for key, rule in given.items() if key not in kept)

    graph = Graph(old)
    graph.withdraw(gone)
    in_use = {reference for reference, _ in readings(graph.units.values(), graph.links.values())}
    (inputs, parameters), actions = merge_vocabulary(old, delta, in_use), old.actions or delta.actions
    graph.drop_added_links_from(linkable(old.inputs).keys() - linkable(inputs).keys())
    new = _import(graph, delta, set(added))
    graph.sort()
    for near_zero in added_links(graph, new, inputs, actions, extra_links, inner):
        graph.add_link(near_zero)
    graph.sort()

    rules = [replace(given[key], id=rule.id) if key in given else rule for key, rule in kept.items()]
    advice = old.model_copy(
        update={
            "environment": old.environment or delta.environment,
            "inputs": inputs,
            "actions": actions,
            "controls": old.controls or delta.controls,
            "parameters": parameters,
            "units": tuple(graph.units.values()),
            "links": tuple(graph.links.values()),
            "terms": graph.defined_terms(),
            "rules": (*rules, *(rule for key, rule in given.items() if key not in kept)),
            "forgets": tuple(dict.fromkeys((*old.forgets, *delta.forgets))),
            "declarations": merge_declarations(old, delta),
            "attributes": old.attributes or delta.attributes,
            "productions": tuple(dict.fromkeys((*old.productions, *delta.productions))),
            "learner": old.learner or delta.learner,
            "settings": old.settings | delta.settings,
            "sources": tuple({source.name: source for source in (*old.sources, *delta.sources)}.values()),
            "expectations": _expectations(old, delta, gone),
        }
    )
    origins = tuple(serial if serial < len(old.links) else -1 for serial in graph.links)
    removed = tuple(rule.id for rule in old.rules if rule.id in gone)
    return Linked(advice, origins, added, removed, tuple(lifted))


def _forgotten(old: Delta, delta: Delta, known: dict[str, Rule]) -> set[str]:
    earlier = set(map(fold, old.forgets))
    for name in delta.forgets:
        if fold(name) not in known and fold(name) not in earlier:
            raise DeltaError(f"can't forget `{name}`: the agent has no rule of that name")
    return {known[fold(name)].id for name in delta.forgets if fold(name) in known}


def _guard_nevers(old: Delta, delta: Delta, gone: set[str], forgotten: set[str]) -> list[Rule]:
    """The rules whose NEVERs are lifted, or DeltaError if the delta has no right to lift one."""
    if lifted := nevers.lifted(old, delta, gone):
        given, same_names = {fold(rule.id): rule for rule in delta.rules}, not redefined(old, delta)
        for rule in (rule for rule in lifted if rule.id not in forgotten):
            nevers.check_replacement(rule, given[fold(rule.id)], same_names=same_names)
    return lifted


def _expectations(old: Delta, delta: Delta, gone: set[str]) -> tuple[Expectation, ...]:
    """Those of a file go when it is given again, or when the rules that they were about change."""
    files = {source.name for source in delta.sources}
    files.update(place.file for rule in old.rules if rule.id in gone for place in rule.places)
    kept = (x for x in old.expectations if not (x.place and x.place.file in files))
    return tuple(dict.fromkeys((*kept, *delta.expectations)))


def _attributed(delta: Delta) -> Delta:
    """The delta, with whatever lists no rule (as in a hand-written one) made into one rule."""
    units = [unit for unit in delta.units if not unit.rules]
    links = [link for link in delta.links if not link.rules and not link.added]
    if not units and not links:
        return delta
    content = [(unit.id, unit.activation, unit.bias, unit.frozen) for unit in units]
    computed = [(x.test, x.slope) for x in units if x.test is not None] + [
        (x.value, x.relation) for x in links if x.value is not None
    ]
    digest = hashlib.sha256(
        repr([content, [(x.source, x.target, x.weight) for x in links], *computed]).encode()
    )
    rule = Rule(id=f"#{digest.hexdigest()[:16]}", digest=digest.hexdigest()[:16])
    return delta.model_copy(
        update={
            "units": tuple(replace(unit, rules=unit.rules or (rule.id,)) for unit in delta.units),
            "links": tuple(x if x.rules or x.added else replace(x, rules=(rule.id,)) for x in delta.links),
            "rules": (*delta.rules, rule),
        }
    )


def _import(graph: Graph, delta: Delta, rules: set[str]) -> set[str]:
    """Add what serves these rules, under new ids. Returns the new units."""
    names = {}
    for unit in delta.units:
        if served := tuple(rule for rule in unit.rules if rule in rules):
            names[f"unit:{unit.id}"] = graph.add_unit(replace(unit, rules=served))
    known = {f"unit:{term.unit}": graph.terms[term.name] for term in delta.terms if term.name in graph.terms}
    sources = with_previous(known | names)
    for link in delta.links:
        served = tuple(rule for rule in link.rules if rule in rules)
        source, target = sources.get(link.source, link.source), names.get(link.target, link.target)
        lost = [end for end, table in ((link.source, sources), (link.target, names)) if _lacks(table, end)]
        if served and lost:
            raise DeltaError(f"rule `{served[0]}` has a link at `{lost[0]}`, which doesn't list that rule")
        if served or (link.added and not lost and (link.source in names or link.target in names)):
            graph.add_link(replace(link, source=source, target=target, rules=served))
    graph.define(
        {term.name: names[f"unit:{term.unit}"] for term in delta.terms if f"unit:{term.unit}" in names}
    )
    graph.resolve_terms()
    return set(names.values())


def _lacks(table: dict[str, str], reference: str) -> bool:
    return reference.startswith(("unit:", "previous:")) and reference not in table
