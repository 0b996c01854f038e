import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformReward

import ratlec
from benchmarks.known_rules import Sorter, size_decides
from ratle import Agent
from ratle.learners.replay.selection import FIRST_CUT
from ratle.learners.replay.state import TARGET
from tests.runtime.support import EXAMPLES, STATEFUL, advised, differences

CAR = "MountainCar-v0"
SWING = (EXAMPLES / "mountain_car.rtl").read_text()
BACKWARD = "USE mountain_car\nIF Velocity > 0 THEN PushLeft ELSE PushRight END"


class Lever(gymnasium.Env):
    """One state, in which action 0 pays 1 and action 1 pays 5. An episode ends after a step."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, terminates=False, mask=(1, 1)):
        self.terminates, self.info, self.pulled = terminates, {"action_mask": np.array(mask)}, set()

    def reset(self, *, seed=None, options=None):
        return 0, self.info

    def step(self, action):
        self.pulled.add(action)
        return 0, (1, 5)[action], self.terminates, not self.terminates, self.info


class Gate(gymnasium.Env):
    """Open pays if the input is past 60% of its range, and Shut pays otherwise."""

    action_space = spaces.Discrete(2)

    def __init__(self, low, high):
        self.low, self.high, self.observation_space = low, high, spaces.Box(low, high, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.share = self.np_random.random()
        return [self.low + self.share * (self.high - self.low)], {}

    def step(self, action):
        return [self.low], float(action == (self.share > 0.6)), True, False, {}


def learned_q(agent):
    return agent.network.evaluate(np.zeros((1, 1)), copy=TARGET).q[0] / agent.learner.state.fitted[0].unit


@pytest.mark.parametrize(("terminates", "values"), [(True, [1, 5]), (False, [6, 10])])
def test_truncation_bootstraps_and_termination_does_not(terminates, values):
    agent = Agent(Lever(terminates), discount=0.5).learn(3_000)
    assert learned_q(agent) == pytest.approx(values, rel=0.05)


@pytest.mark.parametrize("by", ["NEVER", "mask"])
def test_a_forbidden_action_is_neither_tried_nor_bootstrapped_from(by):
    env = Lever()
    agent = Agent(env, discount=0.5).learn(1_000)
    assert learned_q(agent)[1] > 8
    if by == "NEVER":
        agent.advise(ratlec.compile_text("ACTION Small, Large\nIF TRUE THEN NEVER Large END"))
    else:
        env.info["action_mask"][1] = 0
        agent = Agent(env, discount=0.5)
        agent.network.net.dense[: agent.network.architecture.copies, -1, 1] = (
            50  # the bias of the masked action
        )
    env.pulled.clear()
    agent.learn(3_000)
    assert env.pulled == {0}
    assert learned_q(agent)[0] == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(("low", "high", "least"), [(0, 1, 0.53), (5_000, 6_000, 0.33)])
def test_learning_moves_a_wrong_threshold_toward_the_truth(low, high, least):
    """It is slower on the wide range, where the band is a thousandth of it."""
    rule = f"IF X > {low + 0.3 * (high - low)} THEN Open ELSE Shut END"
    text = f"INPUT X IN [{low}, {high}]\nACTION Shut, Open\n{rule}"
    agent = advised(lambda: Gate(low, high), text).learn(4_000)
    (cell,) = (agent.network.layout.cells[f"unit:{x.id}"] for x in agent.advice.units if x.kind == "fuzzy")
    holds = agent.network.evaluate(np.linspace(low, high, 200)[:, None], copy=TARGET).cells.values[:, cell, 0]
    assert least < np.mean(holds < 0.5) < 0.67
    assert agent.evaluate(200).mean() > 0.95


def test_advice_acts_at_once_is_kept_and_is_surpassed():
    agent, alone = advised(CAR, SWING), advised(CAR, SWING, learner="advice-only").evaluate().mean()
    scores = [agent.evaluate().mean()] + [agent.learn(1_000).evaluate().mean() for _ in range(20)]
    assert scores[0] == pytest.approx(alone, abs=3)
    assert min(scores) >= alone - 9
    assert scores[-1] >= -110


def test_reversed_advice_is_overcome_even_where_every_episode_scores_the_same():
    agent = advised(CAR, BACKWARD)
    assert agent.evaluate().max() == -200
    assert agent.learn(30_000).evaluate().mean() >= -115


def test_the_scale_of_rewards_changes_nothing():
    plain = advised(CAR, SWING).learn(1_500)
    scaled = advised(lambda: TransformReward(gymnasium.make(CAR), lambda reward: reward * 1024), SWING).learn(
        1_500
    )
    assert np.array_equal(plain.network.net.dense, scaled.network.net.dense)


def test_training_in_pieces_equals_training_at_once():
    pieces = advised(CAR, STATEFUL)
    for _ in range(7):
        pieces.learn(90).evaluate(1)
    assert differences(pieces, advised(CAR, STATEFUL).learn(630)) == []


def test_memory_that_arrives_late_is_worked_out_for_old_episodes():
    agent = Agent(CAR).learn(700)
    agent.advise(
        ratlec.compile_text(
            "USE mountain_car\nIF Velocity > 0 WITHIN 1e-9 THEN REMEMBER Rose END IF Rose THEN Coast END"
        )
    )
    memory = agent.learner.state.memory
    rose = np.append(False, memory.slots[:699, 1] > 0) & np.append(False, memory.facts["action"][:699] >= 0)
    assert 50 < rose.sum() < 650
    assert np.array_equal(memory.state[:700, 1] > 0.9, rose)


def test_the_policy_improves_within_one_endless_episode():
    class Endless(Lever):
        def step(self, action):
            return (*super().step(action)[:2], False, False, {})

    agent = advised(Endless, "ACTION Small, Large\nIF TRUE THEN Small END", episode_limit=10**9)
    agent.learn(14 * FIRST_CUT)
    assert agent.predict(0)[0] == 1


def test_decay_wears_away_a_rule_that_never_fires():
    text = "USE mountain_car\nRULE Idle: IF Position > 0.59 AND Velocity < -0.069 THEN Coast END"
    agent = advised(CAR, text, advice_decay=0.01, rate=0).learn(600)
    (link,) = (x for x in agent.network.trained(TARGET).links if x.rules and x.target == "action:Coast")
    assert 0 < link.weight < 0.05


def test_good_advice_given_to_a_young_agent_is_not_taken_back():
    for seed in range(3):
        agent = Agent(CAR, seed=seed).learn(1_800)
        agent.advise(ratlec.compile_text(SWING))
        assert min(agent.learn(1_000).evaluate().mean() for _ in range(3)) > -160


def test_it_learns_where_later_rewards_are_only_noise():
    agent = Agent(lambda: Sorter(size_decides)).learn(10_000)
    assert agent.evaluate(50).mean() > 18


@pytest.mark.parametrize(("updates", "least", "most"), [(None, 4_500, 6_000), (1, 1_400, 1_500)])
def test_early_updates_are_more_only_if_their_number_is_unset(updates, least, most):
    assert least < Agent("CartPole-v1", updates=updates).learn(1_500).learner.state.fitted[0].updates < most
