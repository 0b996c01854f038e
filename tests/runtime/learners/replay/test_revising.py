"""Advice that is improved by trial and error in the model."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import ratlec
from ratle import Agent
from ratle.kernels.jit import bind
from ratle.kernels.random import stream
from ratle.learners.replay.adam import CHALLENGER, GRADIENT
from ratle.learners.replay.bouts import EFFORT
from ratle.learners.replay.revising import revise
from ratle.learners.replay.stage import cast
from ratle.network.forward import POLICY
from tests.runtime.support import advised, differences

NAMES = "INPUT Place IN [100, 120]\nACTION Down, Up\n"
#: It holds the lift at 106, and the best floor is at 110.
TOO_LOW = NAMES + "RULE Hold: IF Place < 106 THEN Up ELSE Down END\n"
LEAN = "USE cart_pole\nIF Angle > 0 THEN PushRight ELSE PushLeft END"


class Lift(gymnasium.Env):
    """Each of 40 steps moves half a metre, and costs a tenth of the distance from 110."""

    observation_space, action_space = spaces.Box(100, 120, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = 112 + self.np_random.random(), 0
        return [self.place], {}

    def step(self, action):
        self.place, self.steps = np.clip(self.place + action - 0.5, 100, 120), self.steps + 1
        return [self.place], -abs(self.place - 110) / 10, False, self.steps == 40, {}


def revised(text, curious=False):
    """An agent with a good model, whose policy is the advice as given, revised."""
    agent = advised(Lift, text, epsilon=0.5).learn(1_500)
    state, net = agent.learner.state, agent.network.net
    net.dense[[POLICY, CHALLENGER]], net.links[[POLICY, CHALLENGER]] = 0, net.wiring.given
    before = agent.evaluate(10).mean()
    arguments = state, net, 20_000.0, curious, stream(0)
    bind(revise, *arguments)(*arguments)
    assert (net.links[POLICY] == net.wiring.given).all()
    assert not net.links[GRADIENT].any()
    net.links[POLICY] = net.links[CHALLENGER]
    return agent, before


def test_a_revision_moves_a_wrong_threshold_to_the_best_one():
    agent, before = revised(TOO_LOW)
    assert before < -12
    assert agent.evaluate(10).mean() > -2.5


def test_a_curious_one_goes_as_far_out_as_it_can_whatever_that_costs():
    agent, _ = revised(TOO_LOW, curious=True)
    lift = Lift()
    observation = lift.reset(seed=0)[0]
    for _ in range(40):
        observation = lift.step(agent.predict(np.float32(observation))[0])[0]
    assert abs(lift.place - 110) >= 9


def test_never_is_not_revised():
    agent, _ = revised(TOO_LOW + "IF Place > 108 THEN NEVER Up END")
    net = agent.network.net
    frozen = net.wiring.rate_factor == 0
    assert (net.links[POLICY, frozen] == net.wiring.given[frozen]).all()
    assert (net.links[POLICY, ~frozen] != net.wiring.given[~frozen]).any()
    assert agent.explain(np.float32([108.5])).action == "Down"


def test_weak_advice_on_cart_pole_is_soon_many_times_better():
    scores = [advised("CartPole-v1", LEAN, seed=seed).learn(1_000).evaluate(5).mean() for seed in range(5)]
    assert np.median(scores) > 300  # it scores 45 as given


@pytest.mark.parametrize(("settings", "revises"), [({}, True), ({"updates": 1}, False), ({"rate": 0}, False)])
def test_there_is_none_if_the_work_for_a_step_is_set_or_nothing_may_learn(settings, revises):
    played = advised(Lift, TOO_LOW, **settings).learn(600).learner.state.stage.tally[0].played
    assert (played > 5_000) == revises  # rehearsals alone take 80 steps each


def test_a_copy_made_between_revisions_goes_on_as_the_original_does():
    agent = advised(Lift, TOO_LOW).learn(300)
    assert differences(agent.copy().learn(500), agent.learn(500)) == []


class AnyFloor(Lift):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(100, 120)
        return [self.place], {}


@pytest.mark.parametrize(("env", "made_up"), [("CartPole-v1", 8), (Lift, 8), (AnyFloor, 0)])
def test_starts_are_made_up_only_where_the_real_ones_are_close_together(env, made_up):
    stage = Agent(env, episode_limit=40).learn(800).learner.state.stage
    bind(cast, stage, False, stream(0))(stage, False, stream(0))
    real = [any((opening == start).all() for start in stage.starts) for opening in stage.openings]
    assert real == [True] * (16 - made_up) + [False] * made_up


class Flagged(Lift):
    """With a flag that is drawn at each start, and four slots that start at 0 and then follow the place."""

    observation_space = spaces.Box(-20, 20, (5,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.flag = self.np_random.integers(2)
        return [self.flag, 0, 0, 0, 0], {}

    def step(self, action):
        (place,), *rest = super().step(action)
        return [self.flag, *[place - 112] * 4], *rest


def test_a_slot_whose_starts_are_far_apart_keeps_real_values():
    stage = Agent(Flagged).learn(400).learner.state.stage
    bind(cast, stage, True, stream(0))(stage, True, stream(0))
    assert stage.tally[0].alike
    assert set(stage.openings[:, 0]) == {0, 1}


def test_late_advice_is_revised_however_long_rehearsals_had_found_nothing():
    agent = Agent(Lift)
    agent.advise(ratlec.compile_text(NAMES))
    tally = agent.learn(8_000).learner.state.stage.tally[0]
    tally.held_at, tally.won_at, before = 8_000, 1, tally.played
    agent.advise(ratlec.compile_text(TOO_LOW))
    agent.learn(400)
    assert tally.played > before + 2_000


class Idle(Lift):
    """Episodes end after five steps, at no wall, and all score the same."""

    def step(self, action):
        return super().step(action)[0], -1, self.steps == 5, False, {}


def test_revisions_cost_no_more_for_short_episodes():
    tally = advised(Idle, TOO_LOW, episode_limit=200).learn(1_000).learner.state.stage.tally[0]
    assert tally.dared_at > 0
    assert tally.played < 1_000 * 2 * EFFORT
