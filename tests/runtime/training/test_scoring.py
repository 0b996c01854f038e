"""Evaluations of the default size."""

import gymnasium
import pytest

from ratle import Agent
from ratle.training import Plan, Training, evaluation
from tests.runtime.support import advised, differences


class Coins(gymnasium.Env):
    """Each step pays 1 or -1 by luck. An episode has `length` steps, and with 0 never ends."""

    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (1,)), gymnasium.spaces.Discrete(2)
    taken = 0  # by all instances

    def __init__(self, length):
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return [0.0], {}

    def step(self, action):
        Coins.taken, self.steps = Coins.taken + 1, self.steps + 1
        return [0.0], 1 - 2 * (self.np_random.random() < 0.5), self.steps == self.length, False, {}


def cost(length, plan):
    """A run's outcome, and its steps of evaluation. The `thesis` learner's policy changes at every step."""
    before = Coins.taken
    outcome = Training(Agent(lambda: Coins(length), learner="thesis"), plan).run()
    return outcome, Coins.taken - before - outcome.steps


def test_blackjacks_final_score_is_within_three_hundredths_even_with_no_training():
    text = "INPUT Sum IN [0, 31] AT 0 ACTION Stick, Hit IF Sum > 16.5 THEN Stick ELSE Hit END"
    outcome = Training(advised("Blackjack-v1", text, learner="advice-only")).run()
    assert outcome.final_margin < 0.03
    assert outcome.final_return == pytest.approx(-0.074, abs=0.04)  # the mean of 60,000 other episodes


@pytest.mark.parametrize("length", [0, 3, 200, 3_000])
def test_evaluation_costs_about_what_training_does(length):
    assert cost(length, Plan(steps=20_000))[1] <= 1.4 * 20_000


def test_where_there_is_no_room_for_an_episode_its_part_is_called_a_part():
    outcome, steps = cost(0, Plan(steps=1_000))
    assert [row.cut_at for row in outcome.evaluations] == [1_000] * 2
    assert (steps, outcome.final_cut_at, outcome.final_margin) == (3_000, 1_000, None)


def test_a_curve_leaves_out_parts_of_other_lengths():
    agent = Agent(lambda: Coins(1_500), learner="thesis")
    Training(agent, Plan(steps=6_000)).run(final=False)
    assert [row.step for row in agent.history.evaluations] == [0, 2_000, 4_000, 6_000]
    assert [row.step for row in agent.history.curve] == [6_000]


def test_slow_steps_get_no_more_than_training_paid_for(monkeypatch):
    monkeypatch.setattr(evaluation, "QUICK", 0)
    assert len(cost(5, Plan(steps=10))[0].final_returns) == 200


def test_episodes_that_are_asked_for_are_played_whole():
    outcome, steps = cost(1_500, Plan(steps=10, eval_episodes=2))
    assert (steps, outcome.final_cut_at, len(outcome.final_returns)) == (3 * 2 * 1_500, None, 2)


def test_a_policy_that_stays_gains_episodes_and_a_resumed_run_counts_the_same(tmp_path):
    def start():
        return Training(Agent(lambda: Coins(50), learner="advice-only"), Plan(steps=3_000))

    def rows(agent):
        return [row.model_dump(exclude={"train_seconds", "cpu_seconds"}) for row in agent.history.evaluations]

    whole, training = start(), start()
    assert [row.eval_episodes for row in whole.run(final=False).evaluations] == [20, 30, 40, 50]
    while training.advance(1_000, 700):
        training.agent.save(tmp_path)
        training = Training(Agent.load(tmp_path, lambda: Coins(50)))
    assert rows(training.agent) == rows(whole.agent)
    assert differences(training.agent, whole.agent) == []


def test_a_target_that_a_few_lucky_episodes_reach_is_not_reached():
    class Lucky(Coins):
        def step(self, action):
            seen, _, *rest = super().step(action)
            return seen, self.np_random_seed < 2 * Plan().eval_seed, *rest

    outcome = Training(
        Agent(lambda: Lucky(500), learner="thesis"), Plan(steps=2_000, target_return=400)
    ).run()
    assert (outcome.evaluations[0].mean_return, outcome.reason) == (500, "budget")
