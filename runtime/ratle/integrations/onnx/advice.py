"""The advice's cells in ONNX, in float64 as when the agent acts. `ratle_ir.evaluator` defines them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ratle.advice.wiring import ABOVE, BELOW, EQUAL, ONE, SILENT, SMOOTH, TAKEN
from ratle.integrations.onnx.graph import Graph, Value
from ratle.integrations.onnx.program import Program, margin, undefined
from ratle.network.forward import POLICY
from ratle.network.model import Network


class Cells:
    """All the cells computed so far as one [batch, column] tensor, and the column of each.

    `favour` is what SET adds to each action, and `limited` how many of a control's NEVERs rule it out.
    """

    def __init__(self, graph: Graph, network: Network, slots: Value, state: Value) -> None:
        self.graph, self.wiring, self.weights = graph, network.net.wiring, network.net.links[POLICY]
        wiring, last_action = self.wiring, state.columns([0])
        self.values = self._ones = last_action * 0.0 + 1.0
        self.column, self._width = np.full(network.layout.size, ONE), 1
        taken, memory = (
            last_action.equals(np.arange(1.0, wiring.actions + 1)).cast(float),
            len(wiring.remembered),
        )
        program = Program(graph, network.layout, network.net.numbers[POLICY], slots, self._ones)
        self._add(
            (range(TAKEN, TAKEN + wiring.actions), taken),
            (
                range(TAKEN + wiring.actions, TAKEN + wiring.actions + memory),
                state.columns(range(1, 1 + memory)),
            ),
            (wiring.reads[:, 0], slots.columns(wiring.reads[:, 1])),
            *(([cell], program.result(register)) for cell, register in wiring.results),
        )
        self._compare(wiring.thresholds[wiring.thresholds["cell"] != ONE])
        for index, control in enumerate(wiring.controls):
            before = self[[control["before"]]]
            followed = before.equals(wiring.grid[:, index]) if control["integer"] else before < SILENT / 2
            self._add(([control["taken"]], (taken * followed.cast(float)).reduce("Sum")))
        for level in self._levels(len(network.advice.units)):
            self._compute(level)
        self.favour = self.limited = self._ones * np.zeros(wiring.actions)
        for index, control in enumerate(wiring.controls):
            self._set(control, wiring.grid[:, index])
            self._limit(control, wiring.grid[:, index])

    def __getitem__(self, cells: Sequence[int]) -> Value:
        return self.values.columns(self.column[list(cells)])

    def total(self, first: int, count: int, *, firing: bool) -> Value:
        """The links' part of some totals. With `firing`, a source counts as 1 above 0.5, and else as 0."""
        values = (self.values > 0.5).cast(float) if firing else self.values
        groups = self._groups(range(self.wiring.totals + first, self.wiring.totals + first + count))
        sums = self.graph.join(*(self._sums(values, nodes) for nodes in groups))
        return sums.columns(np.argsort(np.concatenate(groups)))

    def _add(self, *parts: tuple[Any, Value]) -> None:
        """Give these cells these values."""
        cells = [cell for some, _ in parts for cell in some]
        self.column[cells] = self._width + np.arange(len(cells))
        self._width += len(cells)
        self.values = self.graph.join(self.values, *(value for some, value in parts if len(some)))

    def _compare(self, tests: np.ndarray) -> None:
        if len(tests):
            gap = (self[tests["cell"].tolist()] - tests["level"]) * tests["sign"].astype(float)
            holds = (gap > 0.0) | (gap.equals(0.0) & (tests["inclusive"] > 0))
            self._add((tests["margin"], margin(gap, holds.cast(float))))

    def _links(self, node: int) -> slice:
        return slice(self.wiring.starts[node], self.wiring.starts[node + 1])

    def _levels(self, units: int) -> list[list[int]]:
        """The units, in groups that read only earlier groups."""
        depth, levels, first = np.zeros(len(self.column), np.int64), defaultdict(list), self.wiring.first
        for node in range(units):
            depth[first + node] = 1 + depth[self.wiring.sources[self._links(node)]].max()
            levels[depth[first + node]].append(node)
        return [levels[key] for key in sorted(levels)]

    def _groups(self, nodes: Sequence[int]) -> list[list[int]]:
        """Nodes of one kind and like fan-in go together, so that padding at most doubles the model's size."""
        groups = defaultdict(list)
        for node in nodes:
            groups[self.wiring.activations[node], len(self.weights[self._links(node)]).bit_length()].append(
                node
            )
        return list(groups.values())

    def _compute(self, level: list[int]) -> None:
        parts = []
        for nodes in self._groups(level):
            sums, smooth = self._sums(self.values, nodes), self.wiring.activations[nodes[0]] == SMOOTH
            value = self.graph.op("Sigmoid", sums) if smooth else (sums > 0.0).cast(float)
            parts.append((self.wiring.first + np.array(nodes), value))
        self._add(*parts)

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

    def _operands(self, node: int) -> list[tuple[int, Value, int]]:
        """Each link into a control's node, its value (NaN unless its source fires), and its relation."""
        wiring, found = self.wiring, []
        for link in range(wiring.starts[node] + 1, wiring.starts[node + 1]):
            cell, relation = wiring.operands[link - wiring.starts[wiring.controls[0]["node"]]]
            found.append((link, (self[[wiring.sources[link]]] > 0.5).choose(self[[cell]], np.nan), relation))
        return found

    def _set(self, control: Any, options: np.ndarray) -> None:
        graph = self.graph
        mean = mass = weight = self._ones * 0.0
        for link, value, _ in self._operands(control["node"]):
            share = undefined(value).choose(0.0, self[[self.wiring.sources[link]]] * self.weights[link])
            mass, weight = mass + graph.op("Abs", share), weight + share
            clipped = graph.op("Clip", value, control["low"], control["high"])
            mean = share.equals(0.0).choose(mean, mean + graph.op("Abs", share) / mass * (clipped - mean))
        target = mass.equals(0.0).choose(SILENT, graph.op("Round", mean) if control["integer"] else mean)
        self._add(([control["target"]], target))
        if control["integer"]:
            self.favour = self.favour + weight / (graph.op("Abs", target - options) + 1.0)

    def _limit(self, control: Any, options: np.ndarray) -> None:
        least, most = self._ones * control["low"], self._ones * control["high"]
        for _, value, relation in self._operands(control["node"] + 1):
            if control["integer"]:
                tests = {BELOW: value > options, EQUAL: value.equals(options), ABOVE: value < options}
                self.limited = sum(
                    (x.cast(float) for bit, x in tests.items() if relation & bit), self.limited
                )
            elif relation & BELOW:
                value = value + spacing(value, float) if relation & EQUAL else value
                least = (value > least).choose(value, least)
            else:
                value = value - spacing(value, float) if relation & EQUAL else value
                most = (value < most).choose(value, most)
        self.limited = self.limited + (least > most).cast(float)
        self._add(([control["least"]], least), ([control["most"]], most))

    def choose_reals(self, dtype: np.dtype[Any]) -> Value:
        """Each real control's target, or any value where it has none, within what NEVER allows."""
        least, most, target = (
            self[self.wiring.controls[kind].tolist()] for kind in ("least", "most", "target")
        )
        draws = self.graph.uniform(least, len(self.wiring.controls))
        wanted = (target < SILENT / 2).choose(target, least + draws * (most - least))
        chosen = self.graph.op("Min", self.graph.op("Max", wanted, least), most)
        self._add((self.wiring.controls["chosen"], chosen))
        bottom, top = _inward(least, dtype, 1.0), _inward(most, dtype, -1.0)
        sent = chosen.cast(dtype).cast(float)
        return (bottom > top).choose(sent, self.graph.op("Min", self.graph.op("Max", sent, bottom), top))


def _inward(end: Value, dtype: np.dtype[Any], way: float) -> Value:
    """`envs.controls.real_actions` is the original."""
    rounded = end.cast(dtype).cast(float)
    return rounded.equals(end).choose(rounded, rounded + spacing(rounded, dtype) * way)


def spacing(x: Value, dtype: Any) -> Value:
    """A step that reaches the next number of this type, or the one after. ONNX has no nextafter.

    onnxruntime drops the addition of any constant that is 0 in float32.
    """
    limits = np.finfo(dtype)
    return x.graph.op("Abs", x) * float(limits.eps) + max(float(limits.tiny), 1e-37)
