import re

import numpy as np
import pytest
from gymnasium import spaces

import ratlec
from ratle import Agent
from ratle.advice.slots import slots_of
from ratle.envs.task import Task
from ratle.sources import sampling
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


def declared(space, action_space=None):
    text = scaffold(Task(lambda: Sampler(space, action_space or spaces.Discrete(2))))
    return [line.partition("#")[0].strip() for line in text.splitlines() if line.partition("#")[0]][1:]


UNLIKE = spaces.Box(0, np.repeat([1, 9, 1, 5], [30, 1, 4, 30]).astype(np.float32))
ODD_KEYS = ["if", "2nd", "fuel left", "fuel_left", "höhe", "a\nACTION b", 'a"b', "x", "x.y", "", "?(x)", "#"]
ACTION_SPACES = [
    spaces.Box(-np.inf, np.inf, (2,)),
    spaces.Box(-0.4, 0.4, (2, 2)),
    spaces.Box(np.float32([-1, 0, 0]), np.float32([1, 0.3, 0.3])),
    spaces.Box(-np.inf, np.inf, (2,), np.int64),
    spaces.Box(0, 3, (), np.int64),
    spaces.Discrete(64, start=-3),
    spaces.MultiDiscrete([3, 3, 2], start=[-1, -1, 0]),
    spaces.MultiDiscrete([200, 200]),
    spaces.MultiBinary(8),
    spaces.MultiBinary(20),
]


@pytest.mark.parametrize(
    "env",
    [
        Corridor,
        Boat,
        "ratle/Soccer-v0",
        "ratle/Pengo-v0",
        "MountainCarContinuous-v0",
        "Blackjack-v1",
        *(
            lambda space=space: Sampler(space)
            for space in (
                *SPACES,
                UNLIKE,
                spaces.Box(3, 3),
                spaces.Box(1000, 1000.01),
                spaces.Box(0, np.arange(1.0, 99), dtype=np.float64),
                spaces.Box(0, 1, (3, 1, 4, 1)),
                spaces.Tuple([UNLIKE, spaces.Box(-np.inf, np.inf, (5, 5))]),
                spaces.Dict({key: spaces.Box(0, 2, (2,)) for key in ODD_KEYS}),
            )
        ),
        *(lambda space=space: Sampler(spaces.Discrete(2), space) for space in ACTION_SPACES),
    ],
)
def test_it_declares_every_slot_once_and_an_agent_that_learns_runs_with_it(env, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_STEPS", 50)
    agent = Agent(env, learner="rules")
    agent.advise(compiled(scaffold(agent.task)))
    read = np.concatenate([slots_of(item, agent.task.slots) for item in agent.advice.inputs])
    assert sorted(read) == list(range(agent.task.slots.size))
    assert len(agent.choices) > 1 and agent.learn(3).steps == 3


def test_parts_become_arrays_and_a_last_axis_of_channels_becomes_fields():
    image, board = spaces.Box(0, 255, (7, 7, 3), np.uint8), spaces.Box(-1, 1, (8, 8))
    space = spaces.Dict(board=board, direction=spaces.Discrete(4), image=image, mission=spaces.Text(9))
    assert declared(space)[:3] == [
        'INPUT Board[8, 8] FROM "board" IN [-1, 1]',
        'INPUT Direction FROM "direction" INTEGER IN [0, 3]',
        'INPUT Image[7, 7] FROM "image" FIELDS (',
    ]
    assert "['mission'] has no numbers" in scaffold(Task(lambda: Sampler(space)))


def test_a_long_vector_is_cut_where_its_bounds_change():
    assert declared(UNLIKE)[:4] == [
        "INPUT Array0[30] IN [0, 1]",
        "INPUT Input30 IN [0, 9]",
        "INPUT Array31[4] IN [0, 1]",
        "INPUT Array35[30] IN [0, 5]",
    ]


def test_keys_become_names():
    space = spaces.Dict([(key, spaces.Discrete(3)) for key in ODD_KEYS[:6]])
    names = [item.name for item in compiled(scaffold(Task(lambda: Sampler(space)))).inputs]
    assert names == ["If_1", "X2nd", "FuelLeft", "FuelLeft_1", "Höhe", "AACTIONB"]


def test_every_move_is_there_unless_it_says_otherwise():
    agent = Agent(lambda: Sampler(spaces.Discrete(2), spaces.MultiDiscrete([8, 8])), learner="rules")
    agent.advise(compiled(scaffold(agent.task)))
    assert len({tuple(move) for move in agent.choices}) == 64
    text = scaffold(Task(lambda: Sampler(spaces.Discrete(2), spaces.MultiDiscrete([200, 200]))))
    assert "these 5 points of the action space, and no others: its 40,000 are too many" in text


@pytest.mark.parametrize("space", [*ACTION_SPACES[:3], ACTION_SPACES[5]], ids=str)
def test_the_numeric_actions_that_it_offers_fit_in_place_of_the_others(space):
    agent = Agent(lambda: Sampler(spaces.Discrete(2), space), learner="advice-only")
    text = re.sub("^ACTION.*", "", scaffold(agent.task), flags=re.MULTILINE)
    agent.advise(ratlec.compile_text(text.replace("# ACTION", "ACTION")))
    assert len(agent.advice.controls) == np.prod(space.shape) and agent.learn(3).steps == 3
