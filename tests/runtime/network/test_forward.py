"""The evaluation routine against plain numpy, and its gradient against finite differences."""

import numpy as np
import pytest

import ratlec
from ratle.advice.linker import link
from ratle.envs.task import Task
from ratle.kernels.jit import bind
from ratle.network import dense
from ratle.network.forward import backpropagate, evaluate
from ratle.network.model import Architecture, Network

ADVICE = """
USE mountain_car
IF Velocity > 0 WITHIN 0.1 AND NOT Position IN [-0.8, 0.2] WITHIN 0.18
  THEN MULTIACTION PushRight Coast END END
IF Position + 9 * Velocity < -0.3 WITHIN 1 THEN DO_NOT Coast END
IF NOT Position + 9 * Velocity < -0.3 WITHIN 1 THEN PushLeft END
IF Position > 0 THEN NEVER Coast END
"""
SAMPLES = 16


@pytest.fixture(
    params=[(dense.SIGMOID, dense.NORMALIZED), (dense.RECTIFIED, dense.NORMALIZED), (dense.ROUNDED,) * 2]
)
def network(request):
    architecture = Architecture((18, 9), request.param, shared_output=True, spares=1, gain=0.7)
    network, random = Network(Task("MountainCar-v0").slots, 3, architecture), np.random.default_rng(0)
    network.relink(link(network.advice, ratlec.compile_text(ADVICE), extra_links=3))
    for index in range(3):
        network.set_layer(index, random.normal(0, 0.5, network.layer(index).shape))
    return network


def filled(batch):
    random = np.random.default_rng(1)
    batch.slots[...] = random.uniform((-1.2, -0.07), (0.6, 0.07), (SAMPLES, 2)).astype(np.float32)
    batch.state[...] = random.uniform(0, 1, batch.state.shape).astype(np.float32)
    batch.state[:, 0] = random.integers(0, 4, SAMPLES)
    return batch


def plain_q(network, batch, layers, links):
    values = batch.slots.astype(float)
    for weights, activation in zip(layers[:-1], network.architecture.activations, strict=True):
        values = values @ weights[:-1] + weights[-1]
        if activation == dense.SIGMOID:
            values = 1 / (1 + np.exp(-values))
        elif activation == dense.ROUNDED:
            values = np.where(abs(values) < 0.5, (values + 0.5) ** 2 / 2, np.maximum(values, 0))
        else:
            values = np.maximum(values, 0)
        if activation == dense.NORMALIZED:
            values = values / np.sqrt((values**2).mean(1, keepdims=True) + 1e-3)
    outputs = values @ layers[-1][:-1] + layers[-1][-1]
    advice, layout = network.advice, network.layout
    cells = {f"input:{item.name}": batch.slots[:, item.index].astype(float) for item in advice.inputs}
    cells |= {f"taken:{action.name}": batch.state[:, 0] == at for at, action in enumerate(advice.actions, 1)}
    cells |= {
        f"previous:{state}": batch.state[:, at].astype(float) for at, state in enumerate(layout.states, 1)
    }

    def total(target):
        pairs = zip(advice.links, links[layout.link_at], strict=True)
        return sum((weight * cells[x.source] for x, weight in pairs if x.target == target), np.zeros(SAMPLES))

    for unit, bias in zip(advice.units, links[layout.bias_at], strict=True):
        z = bias + total(f"unit:{unit.id}")
        cells[f"unit:{unit.id}"] = 1 / (1 + np.exp(-z)) if unit.activation == "sigmoid" else z > 0
    advised = np.stack([total(f"action:{action.name}") for action in advice.actions], 1)
    return outputs[:, :3] + outputs[:, 3:] + 0.7 * advised


@pytest.mark.parametrize("packed", [False, True])
def test_values_and_gradients(network, packed):
    batch, net = filled(network.batch(SAMPLES, packed=packed)), network.net
    layers, links = [network.layer(index).astype(float) for index in range(3)], net.links[0].copy()
    bind(evaluate, net, 0, batch, SAMPLES)(net, 0, batch, SAMPLES)
    assert batch.q == pytest.approx(plain_q(network, batch, layers, links), abs=1e-4)

    slopes = batch.q[...] = np.random.default_rng(2).normal(size=batch.q.shape)
    bind(backpropagate, net, 0, 1, batch, SAMPLES)(net, 0, 1, batch, SAMPLES)

    def differences(weights):
        result = np.zeros(weights.shape)
        for at in np.ndindex(weights.shape):
            for step in (1e-6, -1e-6):
                weights[at] += step
                result[at] += (slopes * plain_q(network, batch, layers, links)).sum() / (2 * step)
                weights[at] -= step
        return result

    for index, weights in enumerate(layers):
        assert network.layer(index, 1) == pytest.approx(differences(weights), rel=2e-3, abs=2e-3)
    assert net.links[1] == pytest.approx(differences(links) * net.wiring.rate_factor, rel=2e-3, abs=1e-4)
    assert np.count_nonzero(net.links[1]) > 20
    assert not net.links[1][net.wiring.rate_factor == 0].any()


EXACT = """INPUT X IN [-1.2, 0.6]  INPUT V IN [-0.07, 0.07]  ACTION Push INTEGER IN [0, 2]
RULE Up STRENGTH 1.5: IF X >= -0.3 THEN SET Push = 2 END
RULE Down: IF X * V < -0.002 THEN SET Push = 2 END
IF X > 0 THEN NEVER Push = 1 END"""


@pytest.mark.parametrize("packed", [False, True])
def test_the_gradient_reaches_sets_weights_and_passes_an_exact_comparison_as_through_its_band(packed):
    network = Network(
        Task("MountainCar-v0").slots, 3, Architecture((4,), (dense.SIGMOID,), spares=1, gain=0.7)
    )
    network.relink(link(network.advice, ratlec.compile_text(EXACT)))
    advice, layout, net = network.advice, network.layout, network.net
    batch = filled(network.batch(SAMPLES, packed=packed))
    bind(evaluate, net, 0, batch, SAMPLES)(net, 0, batch, SAMPLES)
    slopes = batch.q[...] = np.random.default_rng(2).normal(size=batch.q.shape)
    bind(backpropagate, net, 0, 1, batch, SAMPLES)(net, 0, 1, batch, SAMPLES)

    x, v = batch.slots.astype(float).T
    margins = {"Up": x + 0.3, "Down": -0.002 - x * v}
    error = 0.7 * slopes @ [1 / 3, 1 / 2, 1] * ((margins["Up"] > 0) | (margins["Down"] > 0))
    moved = []
    for rule, margin in margins.items():
        ((at, setting),) = [pair for pair in enumerate(advice.links) if pair[1].rules == (rule,)]
        ((place, unit),) = [pair for pair in enumerate(advice.units) if pair[1].rules == (rule,)]
        degree = 1 / (1 + np.exp(-unit.slope * margin))
        moved += [layout.link_at[at], layout.bias_at[place]]
        expected = [error @ (margin > 0), setting.weight * error @ (degree * (1 - degree))]
        assert net.links[1, moved[-2:]] == pytest.approx(expected, rel=2e-3, abs=1e-4)
    assert np.flatnonzero(net.links[1]).tolist() == sorted(moved)
