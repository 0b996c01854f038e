"""`predict` as an ONNX model: from observations and state to actions and state."""

import json
from typing import Any

import numpy as np
import onnx

from ratle.envs.masks import Masks
from ratle.envs.spaces import Slots
from ratle.envs.wrappers import Statistics
from ratle.integrations.onnx.advice import Cells
from ratle.integrations.onnx.graph import Graph, Value
from ratle.learners.base import Learner
from ratle.network import dense
from ratle.network.forward import POLICY
from ratle.network.model import Network

BATCH = "batch"


def to_onnx(learner: Learner, choices: list[Any], steps: int, statistics: Statistics) -> onnx.ModelProto:
    """`choices` is what each action sends to the environment, and `steps` how long the policy trained."""
    graph, network, actions = Graph(), learner.network, learner.network.actions
    slots = _slots(graph, learner.task.slots)
    state_shape = (BATCH, 1 + len(network.layout.states))
    cells = Cells(graph, network, slots, graph.input("state", float, state_shape))
    crisp = not len(network.table)  # Learners with nothing but rules go by those that fire.
    q = (cells.total(0, actions, firing=crisp) + cells.favour) * network.net.gain
    if len(network.table):
        q = q + _layers(graph, network, slots)
    forbidden = cells.total(actions, actions, firing=crisp) + cells.limited > 0.5
    legal = graph.input("action_mask", bool, (BATCH, actions)) & ~forbidden
    if observed := Masks(learner.task, choices).observed:
        banned = slots.columns(observed.columns).equals(observed.banned.astype(float))
        legal = legal & banned.cast(float).reduce("Max", keep=False).equals(0.0)

    index = _choose(graph, learner, cells, q, legal)
    table = _choices(choices)
    stuck = legal.cast(float).reduce("Max").equals(0.0)
    action = graph.op("Gather", table, stuck.choose(np.int64(actions), index).reshape(-1))
    if network.advice.is_continuous:
        action = stuck.choose(np.nan, cells.choose_reals(table.dtype)).reshape(-1, *table.shape[1:])
    memory = [cells[network.net.wiring.remembered.tolist()]] if network.layout.states else []
    graph.output("action", action, table.dtype, (BATCH, *table.shape[1:]))
    graph.output("next_state", graph.join(index.cast(float) + 1.0, *memory), float, state_shape)
    graph.output("scores", q, float, (BATCH, actions))
    graph.output("legal", legal, bool, (BATCH, actions))
    model = graph.model(f"The policy of a RATLE agent for {learner.task.name}, after {steps} steps.")
    units = {name: x.tolist() for name, x in statistics.items() if name.startswith("NormalizeObservation")}
    facts = {"actions": network.layout.actions, "normalization": units}
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
    return model


def _slots(graph: Graph, slots: Slots) -> Value:
    """An input for each part of the observation: `observation`, or `observation.key` in a Dict or Tuple."""
    parts = []
    for part in slots.parts:
        name = ".".join(["observation", *map(str, part.path)])
        given = graph.input(name, part.space.dtype or float, (BATCH, *part.shape))
        parts.append(given.cast(float).reshape(-1, part.size))
    return graph.join(*parts)


def _layers(graph: Graph, network: Network, slots: Value) -> Value:
    """The dense layers' part of each Q value. `kernels.network` and `kernels.dense` are the originals."""
    net, actions = network.net, network.actions
    offset, factor = net.standard[POLICY].astype(float)
    values: Value = (slots - offset) * factor
    if len(net.classes):
        origins = np.repeat(net.classes[:, 0], net.classes[:, 2])
        meanings = np.concatenate([first + np.arange(count) for _, first, count, *_ in net.classes])
        values = graph.join(values, slots.columns(origins).equals(meanings.astype(float)).cast(float))
    values = values.cast(np.float32)
    for index, activation in enumerate(network.table[:, dense.ACTIVATION]):
        weights = network.layer(index)
        values = graph.op("Add", values @ weights[:-1], weights[-1])
        if activation == dense.SIGMOID:
            values = graph.op("Sigmoid", values)
        elif activation in (dense.RECTIFIED, dense.NORMALIZED):
            values = graph.op("Relu", values)
        if activation == dense.NORMALIZED:
            values = values / graph.op("Sqrt", (values * values).reduce("Mean") + np.float32(1e-3))
    if network.table[-1, dense.UNITS] > actions:  # a shared output
        values = values.columns(range(actions)) + values.columns([actions])
    return values.cast(float)


def _choose(graph: Graph, learner: Learner, cells: Cells, q: Value, legal: Value) -> Value:
    """The action's index. `network.acting.choose` is the original."""
    how = learner.tested[0]
    if how["obey"]:
        favour = legal.choose(cells.total(0, learner.network.actions, firing=True) + cells.favour, -np.inf)
        most = favour.reduce("Max")
        legal = legal & ~(favour < most - graph.op("Abs", most) * 1e-12)
    rank = graph.uniform(q, learner.network.actions)
    if how["temperature"]:  # Boltzmann's rule is the best of the values with Gumbel's noise added.
        values = graph.op("Tanh", q * 0.5) if how["squashed"] else q
        rank = values / float(how["temperature"]) - graph.op("Log", graph.op("Log", rank + 1e-300) * -1.0)
    elif how["epsilon"] < 1:
        legal = legal & ~(q < legal.choose(q, -np.inf).reduce("Max"))
    return graph.op("ArgMax", legal.choose(rank, -np.inf), axis=1)


def _choices(choices: list[Any]) -> np.ndarray:
    """What each action sends, and then what stands for "no action is legal": something outside the space."""
    table = np.array(choices)
    if table.dtype.kind == "f":
        return np.concatenate([table, np.full_like(table[:1], np.nan)])
    table = table.astype(np.int64)
    return np.concatenate([table, np.full_like(table[:1], min(-1, table.min() - 1))])
