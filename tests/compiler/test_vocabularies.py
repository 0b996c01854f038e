"""The Gymnasium vocabularies fit their environments, and their examples are sound advice."""

import math
import random
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from ratle_ir.arithmetic import Scope
from ratlec import check_file, compile_text, vocabulary_for
from tests.compiler.network import Network

EXAMPLES = Path(__file__).parents[2] / "examples"
#: For each vocabulary: its environment, and bounds on what the example scores when it is simply followed.
TASKS = {
    "cart_pole": ("CartPole-v1", 30, 60),
    "mountain_car": ("MountainCar-v0", -130, -110),
    "acrobot": ("Acrobot-v1", -100, -65),
    "lunar_lander": ("LunarLander-v3", -150, 50),
    "cliff_walking": ("CliffWalking-v1", -13, -13),
    "frozen_lake": ("FrozenLake-v1", 0.5, 1),
    "taxi": ("Taxi-v4", 4, 12),
    "pendulum": ("Pendulum-v1", -300, 0),
}


def read(delta, observation):
    scope = Scope(
        delta, {x.name: np.ravel(observation)[[x.index]] for x in delta.inputs if x.formula is None}
    )
    return {x.name: scope.value(f"input:{x.name}").numbers.item() for x in delta.inputs}


def episode_return(delta, environment, seed):
    chance, network, total = random.Random(seed), Network(delta), 0.0
    observation, _ = environment.reset(seed=seed)
    for _ in range(1000):
        advised = network.step(read(delta, observation)).advised
        at, action = max(
            enumerate(delta.actions), key=lambda pair: (advised.get(pair[1].name, 0), chance.random())
        )
        observation, reward, ended, cut, _ = environment.step(np.array(action.point) if action.point else at)
        total += reward
        if ended or cut:
            break
    return total


@pytest.mark.parametrize("name", TASKS)
def test_an_example_scores_as_expected(name):
    environment_id, low, high = TASKS[name]
    result = check_file(EXAMPLES / f"{name}.rtl")
    delta, environment = result.delta, gymnasium.make(environment_id)
    assert not result.diagnostics
    assert (delta.environment, vocabulary_for(environment_id)) == (environment_id, name)
    assert [i.index for i in delta.inputs if not i.formula] == list(
        range(math.prod(environment.observation_space.shape))
    )
    assert len(delta.actions) == getattr(environment.action_space, "n", 3)
    assert low <= np.mean([episode_return(delta, environment, seed) for seed in range(20)]) <= high


def test_taxi_decodes_every_state():
    delta, taxi = compile_text("USE taxi"), gymnasium.make("Taxi-v4").unwrapped
    for state in range(500):
        assert list(read(delta, state).values()) == [state, *taxi.decode(state)]


def test_an_unknown_environment_has_no_vocabulary():
    assert vocabulary_for("CartPole") is None
