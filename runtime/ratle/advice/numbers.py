"""The numbers in expressions that learning may tune: each PARAM, and each bare number in a SET.

A comparison's threshold is tuned through its unit's bias. NEVER reads every number as it was given.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import count

from ratle_ir import Delta, Link
from ratle_ir.expressions import Call, Expression


@dataclass(frozen=True)
class Number:
    """`name` is the reference that stands for it in a program."""

    name: str
    value: float
    low: float = -math.inf
    high: float = math.inf

    @property
    def spread(self) -> float:
        """About how far off a teacher's guess might be."""
        width = self.high - self.low
        return width / math.sqrt(12) if width < math.inf else abs(self.value) / 2 or 1.0

    def within(self, value: float) -> float:
        return min(max(value, self.low), self.high)


def replace_numbers(link: Link, function: Callable[[str, float], Expression]) -> Expression | None:
    """The link's value, with each bare number of a SET passed through a function of its name and value."""
    places = count()

    def walk(node: Expression) -> Expression:
        if isinstance(node, Call):
            return Call(node.operator, tuple(map(walk, node.arguments)))
        return (
            function(f"number:{link.source}:{link.target}:{next(places)}:{node}", node)
            if isinstance(node, float)
            else node
        )

    return walk(link.value) if link.value is not None and link.target.startswith("set:") else link.value


def numbers_of(advice: Delta, read: set[str]) -> tuple[Number, ...]:
    """`read` holds the references that the expressions which may be tuned depend on."""
    found = {}
    for x in (x for x in advice.parameters if x.tunable and f"param:{x.name}" in read):
        ends = -math.inf if x.low is None else x.low, math.inf if x.high is None else x.high
        found[f"param:{x.name}"] = Number(f"param:{x.name}", x.value if x.tuned is None else x.tuned, *ends)
    for link in advice.links:
        if link.value is not None:
            replace_numbers(link, lambda name, value: found.setdefault(name, Number(name, value)).value)
    return tuple(found.values())


def with_numbers(advice: Delta, values: Mapping[str, float]) -> Delta:
    """The advice with these values, by name, for its numbers."""
    if not values:
        return advice
    tuned = ((x, values.get(f"param:{x.name}", x.value)) for x in advice.parameters)
    parameters = (replace(x, tuned=None if value == x.value else value) for x, value in tuned)
    links = (x if x.value is None else replace(x, value=replace_numbers(x, values.get)) for x in advice.links)
    return advice.model_copy(update={"parameters": tuple(parameters), "links": tuple(links)})
