import numpy as np
import pytest
from gymnasium import spaces

import ratlec
from ratle import Agent
from ratle.envs.task import Task
from ratle.sources.scaffold import scaffold
from tests.runtime.envs.test_task import SPACES, Sampler
from tests.runtime.own_environments import Boat, Corridor
from tests.runtime.support import invoke


def compiled(text):
    """With its example rule switched on, it must compile without a warning."""
    result = ratlec.check_text(text.replace("# RULE", "RULE"))
    assert result.diagnostics == ()
    return result.delta


def test_open_bounds_are_sampled_and_stated_ones_kept():
    delta = compiled(invoke("--env", "CartPole-v1", "--scaffold").stdout)
    position, speed = delta.inputs[:2]
    assert (delta.environment, position.low, position.high) == ("CartPole-v1", -4.8, 4.8)
    assert -4 < speed.low < -1 and 1 < speed.high < 4


@pytest.mark.parametrize(
    "env",
    [
        Corridor,
        Boat,
        "ratle/Soccer-v0",
        "MountainCarContinuous-v0",
        *(lambda space=space: Sampler(space) for space in (SPACES[1], SPACES[4], SPACES[6])),
        lambda: Sampler(spaces.Box(3, 3), spaces.Box(-np.inf, np.inf, (2,))),
        lambda: Sampler(spaces.Box(1000, 1000.01), spaces.MultiDiscrete([3, 2], start=[-1, 0])),
        lambda: Sampler(spaces.Discrete(2), spaces.MultiBinary(8)),
    ],
)
def test_it_fits_its_environment(env):
    agent = Agent(env, learner="advice-only")
    agent.advise(compiled(scaffold(agent.task)))
    assert len(agent.advice.inputs) == agent.task.slots.size
    assert len(agent.choices) > 1


def test_keys_become_names_and_a_large_array_is_passed_over():
    keys = ["if", "2nd", "fuel left", "fuel_left", "höhe", "a\nACTION b"]
    space = spaces.Dict(
        [("eye", spaces.Box(0, 255, (40, 40), np.uint8)), *((key, spaces.Discrete(3)) for key in keys)]
    )
    inputs = compiled(scaffold(Task(lambda: Sampler(space)))).inputs
    assert [item.name for item in inputs[4:]] == [
        "If_1",
        "X2nd",
        "FuelLeft",
        "FuelLeft_1",
        "Höhe",
        "AACTIONB",
    ]
    assert [item.index for item in inputs[3:6]] == [3, 1600, 1601]
