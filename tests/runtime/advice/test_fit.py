"""Vocabularies that contradict the spaces, and those that only differ from them."""

import pytest
from gymnasium import spaces

import ratlec
from ratle import Agent
from ratle_ir import DeltaError
from tests.runtime.own_environments import Sampler
from tests.runtime.support import EXAMPLES, advised

ROOM = spaces.Dict({"temp": spaces.Box(10, 34, (1,)), "heater_on": spaces.Discrete(2)})
TANKS = spaces.Dict({"upper": spaces.Box(0, 1, (1,)), "lower": spaces.Box(0, 1, (1,))})
THREE = spaces.Tuple([spaces.Box(0, high, ()) for high in (1, 10, 100)])


def fitted(env, text):
    return advised(env if isinstance(env, str) else lambda: Sampler(env), text, learner="advice-only")


@pytest.mark.parametrize(
    ("env", "text", "message"),
    [
        (
            ROOM,
            "INPUT Temp IN [10, 34] INPUT HeaterOn BOOLEAN",
            r"`Temp` reads observation\['heater_on'\], and not observation\['temp'\].*sorts",
        ),
        (ROOM, "INPUT T IN [15, 25]", r"`T` reads observation\['heater_on'\], which lies in \[0, 1\]"),
        (TANKS, "INPUT Upper IN [0, 1] INPUT Lower IN [0, 1]", r"`Upper` reads observation\['lower'\]"),
        (
            "MountainCar-v0",
            "INPUT Velocity IN [-0.07, 0.07] INPUT Position IN [-1.2, 0.6]",
            r"`Velocity` reads observation\[0\].*is that of observation\[1\], and `Position` would fit",
        ),
        ("MountainCar-v0", "INPUT V IN [-0.1, 0.1] INPUT X IN [-1.2, 0.6]", r"`X` reads observation\[1\]"),
        (THREE, "INPUT A IN [0, 10] INPUT B IN [0, 100] INPUT C IN [0, 1]", "`A` .* `C` would fit"),
        ("FrozenLake8x8-v1", "USE frozen_lake", r"`Cell` reads observation, which lies in \[0, 63\]"),
    ],
)
def test_a_contradiction_is_refused_with_the_input_and_the_part(env, text, message):
    with pytest.raises(DeltaError, match=message):
        fitted(env, text)


def test_an_argument_can_change_the_size_too():
    with pytest.raises(DeltaError, match="for another size"):
        advised("FrozenLake-v1", "USE frozen_lake", env_args={"map_name": "8x8"})


@pytest.mark.parametrize(
    ("env", "text"),
    [
        (ROOM, "INPUT HeaterOn BOOLEAN INPUT Temp IN [18, 22]"),
        (ROOM, "INPUT HeaterOn INTEGER IN [0, 5] INPUT Temp IN [-50, 50]"),
        (ROOM, "INPUT Temp AT 1"),
        ("MountainCar-v0", "INPUT X IN [-0.6, -0.4] INPUT V IN [-2, 2]"),
        ("CartPole-v1", "INPUT X IN [-0.5, 0.5] INPUT Angle AT 2 IN [-3.14, 3.14]"),
        ("FrozenLake8x8-v1", "INPUT Cell INTEGER IN [0, 15]"),
    ],
)
def test_wider_and_narrower_ranges_are_legal(env, text):
    assert fitted(env, text).advice.inputs


@pytest.mark.parametrize(
    "name", sorted(x.stem for x in (EXAMPLES.parent / "ratlec/vocabularies").glob("*.rtl"))
)
def test_the_shipped_vocabularies_fit(name):
    delta = ratlec.compile_text(f"USE {name}")
    agent = Agent(delta.environment, learner="advice-only")
    agent.advise(delta)
    assert agent.advice.inputs
