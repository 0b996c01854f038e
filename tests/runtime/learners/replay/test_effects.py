"""The `replay` learner's model of one step, and what it lets the learner find out."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import FlattenObservation

from benchmarks.known_rules import Sorter, size_decides
from ratle import Agent
from ratle.kernels.jit import bind
from ratle.learners.replay.adam import AVERAGE
from ratle.learners.replay.effects import credit
from tests.runtime.support import advised


class Tank(gymnasium.Env):
    """Drain, wait or fill. The reward is the new level, which stays between 0 and 10."""

    observation_space, action_space = spaces.Box(0, 10, (1,)), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level, self.steps = self.np_random.uniform(0, 10), 0
        return [self.level], {}

    def step(self, action):
        self.level, self.steps = min(max(self.level + (action - 1) / 2, 0), 10), self.steps + 1
        return [self.level], self.level, False, self.steps == 8, {}


def credit_of(agent):
    effects = agent.learner.state.effects
    return bind(credit, effects)(effects)


def test_imagined_steps_teach_the_true_differences_among_actions():
    """With a discount of 1/2, half a litre more is worth 1/2 + 1/4 + ... = 1."""
    agent = Agent(Tank, discount=0.5).learn(3_000)
    q = agent.learner.in_reward_units(agent.network.evaluate(np.array([[3.0], [5.0]]), copy=AVERAGE).q)
    assert np.diff(q) == pytest.approx(np.ones((2, 2)), abs=0.25)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ("CartPole-v1", 1),
        ("FrozenLake-v1", 0),
        (lambda: FlattenObservation(gymnasium.make("FrozenLake-v1")), 0),
        (lambda: Sorter(size_decides), 0),
    ],
    ids=["smooth", "discrete", "rare jumps", "drawn afresh"],
)
def test_the_model_is_believed_only_where_it_foretells_new_steps(env, expected):
    assert credit_of(Agent(env).learn(2_000)) == expected


def test_a_derived_input_with_no_value_in_an_imagined_state_does_no_harm():
    text = "INPUT Level IN [0, 10]\nINPUT Root IN [0, 4] ::= SQRT(Level)\nACTION Drain, Wait, Fill\n"
    agent = advised(Tank, text + "IF Root < 2 THEN Drain END").learn(3_000)
    assert credit_of(agent) == 1
    assert agent.predict([1.0])[0] == 2


@pytest.mark.parametrize("calm", range(8))
def test_one_calm_step_in_each_episode_earns_the_model_nothing(calm):
    class Leaky(Tank):
        def step(self, action):
            if self.steps != calm:
                self.level = self.np_random.uniform(0, 10)
            return super().step(action)

    assert credit_of(Agent(Leaky).learn(5_000)) < 0.3


def test_an_observation_that_ends_the_task_is_worth_what_the_ending_pays():
    class Brim(Tank):
        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.level = 6 + 0.3 * self.level
            return [self.level], {}

        def step(self, action):
            level, _, _, cut, info = super().step(action)
            return level, -float(self.level > 9), self.level > 9, cut, info

    agent = Agent(Brim, discount=0.5, epsilon=0.5).learn(4_000)
    q = agent.learner.in_reward_units(agent.network.evaluate(np.array([[8.5], [9.3]]), copy=AVERAGE).q)
    assert q.max(1) == pytest.approx([0, -1], abs=0.3)
