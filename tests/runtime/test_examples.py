"""The examples that need the whole runtime do what their comments say, with no training."""

import importlib.util
import re

import gymnasium
import minigrid  # noqa: F401
import numpy as np
import pytest

import ratlec
from ratle import Agent, TaskError
from tests.runtime.support import EXAMPLES


def follower(name, environment=None):
    result = ratlec.check_file(EXAMPLES / f"{name}.rtl")
    assert not result.diagnostics
    agent = Agent(environment or result.delta.environment, learner="advice-only")
    assert ratlec.vocabulary_for(agent.task.name) == name
    agent.advise(result.delta)
    return agent


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("inventory", lambda seen: np.clip(28 - sum(seen), 0, 14)),
        ("dispatch", np.argmin),
        ("blackjack", lambda seen: seen[0] < 17),
        ("breakout", lambda seen: [0, 2, 1][np.sign(seen[..., 1].argmax() % 10 - seen[9, :, 0].argmax())]),
    ],
)
def test_one_statement_is_the_whole_heuristic(name, policy):
    agent = follower(name)
    env, over = agent.task.make(), True
    assert len(agent.advice.rules) == 1
    env.action_space.seed(0)
    for step in range(200):
        seen = env.reset(seed=step)[0] if over else seen  # noqa: F821
        assert agent.predict(seen)[0] == policy(seen)
        seen, _, *ends, _ = env.step(env.action_space.sample())
        over = any(ends)


def test_a_few_rules_solve_door_key_8x8():
    agent = follower("minigrid")
    assert agent.task.name == "MiniGrid-DoorKey-8x8-v0"
    assert len(agent.advice.rules) <= 10
    assert (agent.evaluate(100) > 0).all()


def test_every_family_of_minigrid_has_a_vocabulary_that_fits():
    ids = [x for x in gymnasium.registry if x.startswith("MiniGrid-") and "WFC" not in x]
    families = {re.match(r"MiniGrid-([A-Za-z]+)", x)[1]: x for x in ids}
    assert len(families) > 15
    for name in families.values():
        assert follower("minigrid_moves" if "Dynamic" in name else "minigrid", name).advice.rules


def test_the_driver_brakes_only_for_a_car_close_ahead_in_its_lane():
    agent, faster, slower = follower("highway"), 3, 4
    for x, y, action in ((0.1, 0, slower), (0.3, 0, faster), (-0.1, 0, faster), (0.1, 0.25, faster)):
        cars = np.zeros((5, 5), np.float32)
        cars[0], cars[2] = (1, 0.1, 0, 0.3, 0), (1, x, y, 0, 0)
        assert agent.predict(cars)[0] == action


@pytest.mark.parametrize(
    ("name", "package"), [("MinAtar/Breakout-v1", "minatar"), ("highway-v0", "highway-env")]
)
def test_a_missing_package_is_named(name, package, monkeypatch):
    monkeypatch.delitem(gymnasium.registry, name, raising=False)
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(TaskError, match=f"not installed: pip install {package}$"):
        Agent(name)
