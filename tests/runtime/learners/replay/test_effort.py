"""Where the `replay` learner spends extra work and extra tries."""

import gymnasium
import numpy as np
import pytest

from ratle import Agent
from ratle.network import dense
from tests.runtime.learners.replay.commute import ADVICE, NAKOMA, Commute
from tests.runtime.support import advised


class Jittery(gymnasium.Env):
    """A point is pushed left or right. Its steps can be foretold, but for a share of `luck`."""

    observation_space = gymnasium.spaces.Box(-50, 50, (1,), float)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, luck):
        self.luck = luck

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.uniform(-5, 5, 1), 0
        return self.place, {}

    def step(self, action):
        self.place = self.place + 2 * action - 1 + self.luck * self.np_random.uniform(-1, 1)
        self.steps += 1
        return self.place, -1.0, False, self.steps == 10, {}


def updates_after_the_sprint(luck, **settings):
    agent = Agent(lambda: Jittery(luck), hidden=16, batch=16, **settings).learn(6_000)
    before = agent.learner.state.tally[0]["updates"]
    return (agent.learn(500).learner.state.tally[0]["updates"] - before) / 500


def test_only_a_rough_model_earns_a_long_haul():
    assert updates_after_the_sprint(0.6) == pytest.approx(3, abs=0.1)
    assert updates_after_the_sprint(0.0) == pytest.approx(1.1, abs=0.1)
    assert updates_after_the_sprint(4.0) == 1
    assert updates_after_the_sprint(0.6, updates=1) == 1


@pytest.mark.parametrize(
    ("env", "settings", "width"),
    [
        ("CartPole-v1", {}, 64),
        ("Acrobot-v1", {}, 96),
        ("Acrobot-v1", {"hidden": 32}, 32),
        ("ratle/Pengo-v0", {}, 64),
    ],
)
def test_layers_widen_with_the_inputs_where_there_is_a_model(env, settings, width):
    assert Agent(env, **settings).network.table[0, dense.UNITS] == width


def rewards_met(agent):
    return set(np.unique(agent.learn(60).learner.state.memory.facts["reward"]))


@pytest.mark.parametrize("seed", range(5))
def test_untried_actions_find_the_route_that_advice_hides_unless_it_is_forbidden(seed):
    assert rewards_met(advised(Commute, ADVICE, seed=seed, epsilon=1e-9)) == {0, 0.5, 1}
    barred = advised(Commute, f"{ADVICE} IF TRUE THEN NEVER Nakoma END", seed=seed, epsilon=1e-9)
    assert rewards_met(barred) == {0, 0.5}
    assert NAKOMA not in barred.learner.state.memory.facts["action"]


class Lottery(Jittery):
    """No observation ever comes back."""

    observation_space = gymnasium.spaces.MultiDiscrete([100] * 6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.integers(100, size=6), {}

    def step(self, action):
        _, reward, _, over, info = super().step(action)
        return self.np_random.integers(100, size=6), reward, False, over, info


@pytest.mark.parametrize(("env", "epsilon"), [(lambda: Lottery(0), 1e-9), (Commute, 0)])
def test_nothing_is_tried_for_a_new_observation_or_if_epsilon_is_zero(env, epsilon):
    agent = Agent(env, epsilon=epsilon, updates=0, hidden=16).learn(5_000)
    assert not agent.learner.state.memory.facts["explored"].any()
