"""The advice's cells in ONNX, in float64 as when the agent acts. `kernels.units` is the original."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ratle.advice import wiring as units
from ratle.integrations.onnx.graph import Graph, Value
from ratle.network.forward import POLICY
from ratle.network.model import Network


class Cells:
    """All the cells computed so far as one [batch, column] tensor, and the column of each."""

    def __init__(self, graph: Graph, network: Network, slots: Value, state: Value) -> None:
        self.graph, self.wiring, self.weights = graph, network.net.wiring, network.net.links[POLICY]
        self.first = self.wiring.first
        self.totals = self.wiring.units
        last_action, actions = state.columns([0]), np.arange(1.0, network.actions + 1)
        one = last_action * 0.0 + 1.0
        memory = [state.columns(range(1, 1 + count))] if (count := len(self.wiring.remembered)) else []
        inputs = _inputs(graph, self.wiring, slots, one)
        self.values = graph.join(one, last_action.equals(actions).cast(float), *memory, *inputs.values())
        self.column = np.zeros(network.layout.size, np.int64)
        self.column[[*range(self.first - len(inputs)), *inputs]] = np.arange(self.first)
        self._width = self.first
        for level in self._levels():
            self._compute(level)

    def __getitem__(self, cells: Sequence[int]) -> Value:
        return self.values.columns(self.column[list(cells)])

    def total(self, first: int, count: int, *, firing: bool) -> Value:
        """Some of the totals. With `firing`, a source counts as 1 above 0.5, and else as 0."""
        values = (self.values > 0.5).cast(float) if firing else self.values
        return self.graph.join(*(self._sums(values, [self.totals + first + at]) for at in range(count)))

    def _links(self, node: int) -> slice:
        return slice(self.wiring.starts[node], self.wiring.starts[node + 1])

    def _levels(self) -> list[list[int]]:
        """The units, in groups that read only earlier groups."""
        depth, levels = np.zeros(len(self.column), np.int64), defaultdict(list)
        for node in range(self.totals):
            depth[self.first + node] = 1 + depth[self.wiring.sources[self._links(node)]].max()
            levels[depth[self.first + node]].append(node)
        return [levels[key] for key in sorted(levels)]

    def _compute(self, level: list[int]) -> None:
        """Units of like fan-in go together, so that padding at most doubles the model's size."""
        groups, parts = defaultdict(list), []
        for node in level:
            groups[self.wiring.activations[node], len(self.weights[self._links(node)]).bit_length()].append(
                node
            )
        for (activation, _), nodes in groups.items():
            sums = self._sums(self.values, nodes)
            parts.append(
                self.graph.op("Sigmoid", sums) if activation == units.SMOOTH else (sums > 0.0).cast(float)
            )
            self.column[self.first + np.array(nodes)] = self._width + np.arange(len(nodes))
            self._width += len(nodes)
        self.values = self.graph.join(self.values, *parts)

    def _sums(self, values: Value, nodes: list[int]) -> Value:
        shape = len(nodes), max(len(self.weights[self._links(node)]) for node in nodes)
        columns, weights = np.zeros(shape, np.int64), np.zeros(shape)
        for row, links in enumerate(map(self._links, nodes)):
            sources = self.wiring.sources[links]
            columns[row, : len(sources)], weights[row, : len(sources)] = (
                self.column[sources],
                self.weights[links],
            )
        return (values.columns(columns) * weights).reduce("Sum", keep=False)


def _inputs(graph: Graph, wiring: units.Wiring, slots: Value, one: Value) -> dict[int, Value]:
    """The inputs that advice reads, derived ones too, by cell."""
    cells = {int(cell): slots.columns([slot]) for cell, slot in wiring.reads}
    unary = {units.SQRT: "Sqrt", units.ABS: "Abs", units.NEG: "Neg"}
    stack: list[Value] = []
    for code, operand in wiring.program:
        if code == units.NUMBER:
            stack.append(one * operand)
        elif code == units.CELL:
            stack.append(cells[int(operand)])
        elif code == units.KEEP:
            cells[int(operand)] = stack.pop()
        elif code in unary:
            stack.append(graph.op(unary[code], stack.pop()))
        else:
            stack[-2:] = [_combine(graph, int(code), *stack[-2:])]
    return cells


def _combine(graph: Graph, code: int, x: Value, y: Value) -> Value:
    plain = {units.ADD: "Add", units.SUBTRACT: "Sub", units.MULTIPLY: "Mul", units.DIVIDE: "Div"}
    if code in plain:
        return graph.op(plain[code], x, y)
    if code == units.ATAN2:
        return _atan2(graph, x, y)
    rest = graph.op("Mod", x, y, fmod=1)
    rest = (rest * graph.op("Sign", y) < 0.0).choose(rest + y, rest)  # It takes the divisor's sign.
    return rest if code == units.MOD else graph.op("Round", (x - rest) / y)


def _atan2(graph: Graph, rise: Value, run: Value) -> Value:
    """ONNX runtimes have only a float32 arctangent. A reciprocal has the sign of a zero too."""
    slope = rise.equals(0.0).choose(rise, rise / run)
    angle = graph.op("Atan", slope.cast(np.float32)).cast(float)
    down, back = (graph.op("Reciprocal", side) < 0.0 for side in (rise, run))
    return back.choose(angle + down.choose(-math.pi, math.pi), angle)
