"""KBANN's near-zero links, through which learning can find what the teacher left out."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from ratle.advice.graph import Graph
from ratle_ir import Action, Input, Link
from ratle_ir.expressions import is_partial, references

#: The most that one such link adds to its target, at the start.
NEAR_ZERO = 1e-4


def linkable(inputs: Sequence[Input]) -> dict[str, float]:
    """The inputs that are always one finite number, by reference, with the size of each."""
    partial: set[str] = set()
    for item in inputs:
        if item.formula is not None and (
            is_partial(item.formula) or not partial.isdisjoint(references(item.formula))
        ):
            partial.add(f"input:{item.name}")
    sizes = {f"input:{x.name}": max(abs(x.low), abs(x.high)) or 1.0 for x in inputs if not x.shape}
    return {reference: size for reference, size in sizes.items() if reference not in partial}


def added_links(
    graph: Graph,
    new: Collection[str],
    inputs: Sequence[Input],
    actions: Sequence[Action],
    most: int,
    inner: bool,
) -> Iterator[Link]:
    """Links into each new unit from the level below it, and from each new conclusion to actions.

    With `inner`, the other new units are linked to actions too, and all links to actions start at zero,
    so that they break no ties. So do links into a step, so that it stays exact. A unit with a test is also
    linked from the inputs that it reads, so that learning can change their coefficients. Beyond those, a unit
    gets at most `most` of each kind, drawn evenly where there are more to choose from,
    so that links grow only as the advice does.
    """
    sources: dict[str, set[str]] = defaultdict(set)
    for link in graph.links.values():
        sources[link.target].add(link.source)
    size = linkable(inputs)
    depth: dict[str, int] = {}
    levels: dict[int, list[str]] = defaultdict(list, {0: list(size)})
    for reference, unit in graph.units.items():
        depth[reference] = 1 + max((depth.get(source, 0) for source in sources[reference]), default=0)
        if not unit.frozen:
            levels[depth[reference]].append(reference)
    targets = [f"action:{action.name}" for action in actions]
    conclusions = {*graph.terms.values()}.union(*(sources[target] for target in targets))
    chance = random.Random(len(graph.links))

    def some(candidates: Sequence[str]) -> list[str]:
        return chance.sample(candidates, min(most, len(candidates)))

    for reference, unit in graph.units.items():
        if reference in new and not unit.frozen:
            tested = [x for x in references(unit.test) if x in size][:most] if unit.test is not None else []
            pairs = [
                (source, reference)
                for source in dict.fromkeys([*tested, *some(levels[depth[reference] - 1])])
            ]
            if inner or reference in conclusions:
                pairs += [(reference, target) for target in some(targets)]
            for source, target in pairs:
                if source not in sources[target]:
                    weight = chance.uniform(-NEAR_ZERO, NEAR_ZERO) / size.get(source, 1.0)
                    silent = unit.activation == "step" if target == reference else inner
                    yield Link(source=source, target=target, weight=0.0 if silent else weight, added=True)
