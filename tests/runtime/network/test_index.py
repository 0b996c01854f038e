"""The index may skip units, but never changes which rules fire."""

import gymnasium
import numpy as np
import pytest

import ratlec
from ratle.advice.linker import link
from ratle.envs.spaces import Slots
from ratle.kernels.jit import bind
from ratle.network.forward import POLICY, evaluate
from ratle.network.model import Architecture, Network

VOCABULARY = """INPUT X INTEGER IN [0, 99] INPUT Y IN [0, 1] INPUT Lit BOOLEAN INPUT Hue ONE_OF (R, G, B)
INPUT Half INTEGER IN [0, 49] ::= X DIV 2 ACTION A, C\n"""
NUMBERS = ", ".join(map(str, range(12)))
ADVICE = f"""{VOCABULARY}
FOREACH n IN {{{NUMBERS}}}
  IF X = ?(n) AND Y > 0.25 THEN A ELSEIF Half >= ?(n) AND NOT Lit THEN C ELSE DO_NOT A END
  IF (X < ?(n) OR Hue IS G) AND NOT (Y IN [0.25, 0.5] OR Lit) THEN INFER T?(n) PREFER A TO C END
  IF T?(n) AND X + 10 * Y != ?(n) THEN MULTIACTION A C END END
  IF (X = ?(n) OR X = 3) AND Y <= 0.5 THEN NEVER C END
  IF Lit THEN C END
END"""
RULES = f"""gp {{r (state <s> ^operator <o> + ^x [{NUMBERS.replace(",", "")}] ^y {{>= [0.0 0.25] < [0.5 1.0]}}
  -^hue [r g b] ^lit [true false] ^half << 0 [1 2 4] >>) (<o> ^name a) --> (<s> ^operator <o> = 1)}}"""


def network_of(delta):
    network = Network(Slots(gymnasium.spaces.Box(0, 99, (4,))), 2, Architecture(crisp=True))
    network.relink(link(network.advice, delta))
    return network


def soar(text):
    return ratlec.compile_text(text, name="r.soar", after=[ratlec.compile_text(VOCABULARY)])


def firing(network, batch, slots, state):
    batch.slots[...], batch.state[...] = slots, state
    bind(evaluate, network.net, POLICY, batch, len(slots))(network.net, POLICY, batch, len(slots))
    return [sorted(row[1 : 1 + row[0]]) for row in batch.matches.fired]


@pytest.mark.parametrize(
    "make",
    [
        lambda: ratlec.compile_text(ADVICE),
        lambda: ratlec.compile_text(ADVICE, optimize=False),
        lambda: soar(RULES),
    ],
    ids=["advice", "unoptimized", "soar"],
)
def test_the_same_links_fire_with_and_without_the_index(make):
    network, random = network_of(make()), np.random.default_rng(0)
    whole, skipping = network.batch(200), network.batch(200, skip=True)
    sources = network.net.wiring.sources[whole.matches.links[:, 0]]
    for _ in range(3):  # Values left from one round must not reach the next.
        slots = random.integers([-2, -1, 0, 0], [26, 10, 2, 3], (200, 4)) / [1, 8, 1, 1]
        state = random.integers(2, size=whole.state.shape)
        expected = firing(network, whole, slots, state)
        assert firing(network, skipping, slots, state) == expected
        assert np.array_equal(*(x.cells.values[:, sources] > 0.5 for x in (whole, skipping)))
        assert len(set(map(tuple, expected))) > 10


def test_few_of_many_rules_are_computed():
    places = " ".join(map(str, range(100)))
    tests = f"^x [{places}] ^hue [r g b] ^lit [true false]"
    network = network_of(soar(f"gp {{r (state <s> ^operator <o> + {tests}) --> (<s> ^operator <o> = 1)}}"))
    batch = network.view(1).batch
    batch.cells.values[:, -len(network.net.wiring.activations) :] = np.nan
    firing(network, batch, [[57, 0, 1, 1]], 0)
    assert batch.q.tolist() == [[1, 1]]
    assert np.isfinite(batch.cells.values).sum() < 25 < len(network.advice.units) / 25


def test_few_of_many_exact_thresholds_are_computed():
    rules = "".join(f"IF Y >= {n} AND Y < {n + 0.5} THEN A END\n" for n in range(99))
    network = network_of(ratlec.compile_text(VOCABULARY + rules))
    batch = network.view(1).batch
    batch.cells.values[:, -len(network.net.wiring.activations) :] = np.nan
    firing(network, batch, [[0, 57, 0, 0]], 0)
    assert batch.q.tolist() == [[2, 0]]
    assert np.isfinite(batch.cells.values[:, network.net.wiring.first :]).sum() < 15
