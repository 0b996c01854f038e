"""Indexes rules by the ranges in which they can fire, so that a decision's cost doesn't grow with them.

The index only says what may be skipped. Whether a rule fires is always up to its units.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from ratle.advice.layout import Layout
from ratle.advice.wiring import ONE, STEP
from ratle.network.matching import ENTRY, Matches
from ratle_ir import Delta

Interval = tuple[float, float]
#: The interval in which each of some cells must lie.
Box = dict[int, Interval]
#: A cell that links to totals, and the tests on the way to it.
Path = tuple[int, list[tuple[int, Interval]]]

ANYWHERE = (-math.inf, math.inf)
#: The most cells that one box bounds, and the most branches of one entry.
MOST_TESTS, FAN_OUT = 16, 4
#: A unit that depends on more units than this is computed once a step, whoever needs it.
LARGEST_CONE = 256
#: Boxes are wider by this share, so that rounding can't hide a rule.
SLACK = 1e-6


def index_of(advice: Delta, layout: Layout, *, skip: bool) -> Matches:
    """An index with no room yet for samples. Without `skip`, it has every unit computed."""
    graph = _Graph(advice, layout)
    if skip:
        boxes = graph.boxes()
        uses = Counter(cell for source in graph.outputs for cell in boxes[source][True])
        ranks = {cell: rank for rank, (cell, _) in enumerate(uses.most_common())}
        paths = [(x, sorted(boxes[x][True].items(), key=lambda test: ranks[test[0]])) for x in graph.outputs]
        tree = _Tree(graph, *graph.cones())
    else:
        paths = [(source, []) for source in graph.outputs]
        tree = _Tree(graph, set(graph.units), defaultdict(frozenset))
    return tree.grow(paths)


class _Graph:
    """The network by cell: each unit's bias and sources, and each cell's links into totals."""

    def __init__(self, advice: Delta, layout: Layout) -> None:
        wiring, cells = layout.wiring, layout.cells
        self.first = first = wiring.first
        starts, sources, weights = (
            wiring.starts.tolist(),
            wiring.sources.tolist(),
            layout.wiring.given.tolist(),
        )
        self.units: dict[int, tuple[float, list[tuple[int, float]]]] = {}
        self.outputs: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for node in range(len(wiring.activations)):
            bias, *links = range(starts[node], starts[node + 1])
            if node < len(advice.units):
                self.units[first + node] = weights[bias], [(sources[x], weights[x]) for x in links]
            else:
                for link in [bias, *links] if 0 <= node - wiring.totals < wiring.actions else links:
                    self.outputs[sources[link]].append((link, first + node))
        self.steps = set((first + np.flatnonzero(wiring.activations >= STEP)).tolist())
        self.numbers = {cells.get(f"input:{item.name}") for item in advice.inputs if item.type != "boolean"}
        self.numbers |= {cells.get(f"margin:{unit.id}") for unit in advice.units}
        tests = wiring.thresholds[wiring.thresholds["cell"] != ONE]
        self.thresholds = {margin: (cell, level, sign) for level, sign, _, cell, margin in tests.tolist()}
        self.watched = {*wiring.remembered.tolist(), *(cells[f"unit:{term.unit}"] for term in advice.terms)}

    def boxes(self) -> list[tuple[Box, Box]]:
        """For each cell, what must hold for it to be at most 0.5, and for it to be at least that."""
        boxes = [(_side(cell, 0.5, False), _side(cell, 0.5, True)) for cell in range(self.first)]
        boxes[ONE] = {}, {}
        for bias, links in self.units.values():
            if len(links) == 1 and links[0][0] < self.first and links[0][1]:
                cell, weight = links[0]
                cell, level, sign = self.thresholds.get(cell, (cell, 0.0, 1.0))
                cut, rising = level - sign * bias / weight, sign * weight > 0
                boxes.append((_side(cell, cut, not rising), _side(cell, cut, rising)))
            elif any(source in self.numbers for source, _ in links):
                boxes.append(({}, {}))
            else:
                opposite = [(source, -weight) for source, weight in links]
                boxes.append((self._needs(-bias, opposite, boxes), self._needs(bias, links, boxes)))
        return boxes

    def _needs(self, bias: float, links: list[tuple[int, float]], boxes: list[tuple[Box, Box]]) -> Box:
        """What must hold for a sum of truth values to reach zero."""
        most = bias + sum(weight for _, weight in links if weight > 0)
        needed = [boxes[x][weight > 0] for x, weight in links if 0 < 2 * most <= abs(weight) * (1 + 1e-12)]
        if needed:
            return _intersection(needed)
        least = bias + sum(weight for _, weight in links if weight < 0)
        if links and least < 0 and all(source in self.steps for source, _ in links):
            return _hull([boxes[source][weight > 0] for source, weight in links])
        return {}

    def cones(self) -> tuple[set[int], dict[int, frozenset[int]]]:
        """The units to compute at every step, and the others that each cell depends on."""
        always: set[int] = set()
        cones: dict[int, frozenset[int]] = defaultdict(frozenset)
        for cell, (_, links) in self.units.items():
            cone = frozenset([cell]).union(*(cones[source] for source, _ in links))
            if cell in self.watched or len(cone) > LARGEST_CONE:
                always |= cone
            else:
                cones[cell] = cone
        return always, cones


def _side(cell: int, cut: float, above: bool) -> Box:
    slack = SLACK * abs(cut) + SLACK**2
    return (
        {cell: (cut - slack, math.inf) if above else (-math.inf, cut + slack)} if math.isfinite(cut) else {}
    )


def _intersection(boxes: Iterable[Box]) -> Box:
    common: Box = {}
    for box in boxes:
        for cell, (low, high) in box.items():
            known = common.get(cell, ANYWHERE)
            common[cell] = max(low, known[0]), min(high, known[1])
    return common if len(common) <= MOST_TESTS else dict(islice(common.items(), MOST_TESTS))


def _hull(boxes: Sequence[Box]) -> Box:
    cells = [cell for cell in boxes[0] if all(cell in box for box in boxes)]
    return {cell: _span([box[cell] for box in boxes]) for cell in cells}


def _span(intervals: Sequence[Interval]) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


class _Tree:
    """Rules that begin with the same tests share entries, and one cell's intervals form a search tree."""

    def __init__(self, graph: _Graph, always: set[int], cones: dict[int, frozenset[int]]) -> None:
        self.graph, self.always, self.cones = graph, always, cones
        self.entries: list[list[float]] = []
        self.nodes: list[int] = []
        self.links: list[tuple[int, int]] = []

    def grow(self, paths: list[Path]) -> Matches:
        root = self._open(ONE, ANYWHERE)
        self.nodes += sorted(self.always)
        self._fill(paths, 0)
        root[3] = len(self.entries)
        self._open(ONE, ANYWHERE)
        return Matches(
            entries=np.array(list(map(tuple, self.entries)), ENTRY),
            nodes=np.array([cell - self.graph.first for cell in self.nodes], np.uint32),
            links=np.array(self.links, np.uint32).reshape(-1, 2),
            fired=np.zeros((0, 0), np.uint32),
        )

    def _open(self, cell: int, interval: Interval) -> list[float]:
        self.entries.append([*interval, cell, 0, len(self.nodes), len(self.links)])
        return self.entries[-1]

    def _fill(self, paths: list[Path], depth: int) -> None:
        """Give the open entry the paths that end at it, and add entries for those that go on."""
        onward: dict[int, dict[Interval, list[Path]]] = defaultdict(lambda: defaultdict(list))
        due: set[int] = set()
        for path in paths:
            source, tests = path
            if depth < len(tests):
                onward[tests[depth][0]][tests[depth][1]].append(path)
            else:
                due |= self.cones[source]
                self.links += self.graph.outputs[source]
        self.nodes += sorted(due - self.always)
        for cell, branches in onward.items():
            self._branch(cell, sorted(branches), branches, depth)

    def _branch(
        self, cell: int, intervals: list[Interval], branches: dict[Interval, list[Path]], depth: int
    ) -> None:
        size = -(-len(intervals) // FAN_OUT)
        for start in range(0, len(intervals), size):
            some = intervals[start : start + size]
            entry = self._open(cell, _span(some))
            if len(some) > 1:
                self._branch(cell, some, branches, depth)
            else:
                self._fill(branches[some[0]], depth + 1)
            entry[3] = len(self.entries)
