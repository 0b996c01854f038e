"""Vocabularies that contradict the spaces, and those that only differ from them."""

import numpy as np
import pytest
from gymnasium import spaces

import ratlec
from ratle import Agent
from ratle_ir import IR_VERSION, Delta, DeltaError, Input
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
    environment = delta.environment or ratlec.compile_file(EXAMPLES / f"{name}.rtl").environment
    agent = Agent(environment, learner="advice-only")
    agent.advise(delta)
    assert agent.advice.inputs


ROAD = spaces.Dict(
    cars=spaces.Box(-1, 1, (4, 2)),
    lane=spaces.Tuple([spaces.Discrete(3), spaces.Discrete(3)]),
    mission=spaces.Text(5),
    view=spaces.Box(0, 9, (3, 3, 2), np.uint8),
)


def declare(space=ROAD, **fields):
    agent = Agent(lambda: Sampler(space), learner="advice-only")
    agent.advise(Delta(ir_version=IR_VERSION, inputs=(Input(**{"name": "X", "index": 0, **fields}),)))
    return agent.advice.inputs


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"part": "car"}, '`X` is FROM "car", which the observation lacks; did you mean "cars"'),
        ({"part": "zzz"}, 'it has "cars", "lane.0", "lane.1", "view"'),
        ({"part": "mission"}, "which has no numbers"),
        ({"part": "a", "space": spaces.Discrete(2)}, "no Dict or Tuple. Leave FROM out"),
        ({"part": "lane.0", "index": 1}, 'is slot 1, but the slots of "lane.0" run from 0 to 0'),
        ({"part": "cars", "shape": (9,)}, r"reaches slot 8, .* Declare X\[4, 2\]"),
        ({"part": "cars", "shape": (2, 4)}, r"observation\['cars'\] has shape \(4, 2\). Declare X\[4, 2\]"),
        ({"part": "cars", "shape": (2,), "stride": 3}, r"with 3 fields, .* Declare X\[4\] with 2 FIELDS"),
        ({"part": "view", "shape": (3, 3)}, r"has shape \(3, 3, 2\)"),
        (
            {"part": "view", "shape": (18,), "low": 10.0, "high": 20.0},
            r"observation\['view'\], which lies in \[0, 9\]",
        ),
        ({"shape": (12,)}, r"starts in observation\['cars'\] and ends in observation\['view'\]"),
        ({"name": "Cars", "shape": (8,), "index": 10}, 'Name the part that is meant: FROM "cars"'),
    ],
)
def test_arrays_and_parts_must_be_those_of_the_space(fields, message):
    with pytest.raises(DeltaError, match=message):
        declare(**fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"part": "cars", "shape": (4,), "stride": 2, "index": 1},
        {"part": "cars", "shape": (3, 2), "index": 2},
        {"part": "view", "shape": (9,), "stride": 2},
        {"part": "view", "shape": (3, 3, 2)},
        {"part": "lane", "shape": (2,)},
        {"part": "lane.1", "name": "Cars"},
        {"shape": (2,), "index": 8},
        {"space": spaces.Box(0, 1, (13,)), "shape": (2, 3), "stride": 2, "index": 1},
    ],
)
def test_an_array_may_join_or_split_axes_and_stop_short(fields):
    assert declare(**fields)
