"""How much of an input's box satisfies an expression of properties."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise, product

from ratle_ir import fold
from ratle_ir.logic import And, Condition, Holds, Not, Or
from ratlec.resolve.vocabulary import Box, Property, Ranges


def share(
    box: Box, quality: Condition, properties: Iterable[Property], spend: Callable[[int], None]
) -> float:
    """The share, from 0 to 1. In `quality`, Holds stands for one of the `properties`.

    A property of a dimension that the box lacks holds nowhere in it.
    """
    by_dimension = defaultdict(list)
    for found in properties:
        by_dimension[fold(found.dimension)].append(found)
    sides = [_pieces(box[name], found).items() for name, found in by_dimension.items() if name in box]
    spend(math.prod(map(len, sides)) * (1 + sum(map(len, by_dimension.values())) // 10))
    total = 0.0
    for cell in product(*sides):
        if _satisfied(quality, {name for true, _ in cell for name in true}):
            total += math.prod(size for _, size in cell)
    return float(f"{total:.12g}")


def _pieces(extent: Ranges, properties: list[Property]) -> dict[tuple[str, ...], float]:
    """For each set of properties that hold together on one side of a box, its share of that side."""
    edges = {edge for found in properties for bounds in found.ranges for edge in bounds}
    cuts = [sorted({low, high, *(edge for edge in edges if low < edge < high)}) for low, high in extent]
    samples = [((low + high) / 2, high - low) for points in cuts for low, high in pairwise(points)]
    samples = samples or [(point, 1.0) for point, _ in extent]
    length = sum(size for _, size in samples)
    pieces: dict[tuple[str, ...], float] = defaultdict(float)
    for point, size in samples:
        true = tuple(found.name for found in properties if any(a <= point <= b for a, b in found.ranges))
        pieces[true] += size / length
    return pieces


def _satisfied(quality: Condition, true: set[str]) -> bool:
    if isinstance(quality, Not):
        return not _satisfied(quality.part, true)
    if isinstance(quality, And | Or):
        return (all if isinstance(quality, And) else any)([_satisfied(part, true) for part in quality.parts])
    return isinstance(quality, Holds) and quality.term in true
