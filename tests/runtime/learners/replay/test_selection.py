"""When the policy changes, and what the search over the advice's numbers finds."""

import csv

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import ratlec
from ratle import Agent
from ratle.learners.replay.paired_test import add_pair, new_test, verdict
from tests.runtime.learners.replay.commute import ADVICE, Commute
from tests.runtime.learners.replay.test_replay import CAR, SWING, Gate
from tests.runtime.support import advised, run_json

BAD = "USE mountain_car\nRULE Bad STRENGTH 50: IF TRUE THEN Coast END"


def outcome(leads, evidence=2.5, penalty=0.0):
    test = new_test()[0]
    for lead in leads:
        add_pair(test, lead)
        if (found := verdict(test, evidence, penalty)) != "continue":
            return found, int(test["pairs"])
    return "continue", len(leads)


@pytest.mark.parametrize(
    ("leads", "penalty", "expected"),
    [
        ([1, 1, 1, 1], 0, ("accept", 3)),
        ([1e-9] * 4, 0, ("accept", 3)),
        ([1000, 1, 1, 1], 0, ("continue", 4)),
        ([0], 0, ("reject", 1)),
        ([1, 1, -2], 0, ("reject", 3)),
        ([1] * 60, 50, ("accept", 50)),
    ],
)
def test_a_lead_must_be_steady_and_cover_the_worst_penalty(leads, penalty, expected):
    assert outcome(leads, penalty=penalty) == expected


@pytest.mark.parametrize("luck", ["normal", "standard_cauchy"])
def test_a_worse_candidate_seldom_wins_even_if_seeds_are_ignored(luck):
    draw = getattr(np.random.default_rng(0), luck)
    wins = {
        lead: np.mean([outcome(lead + draw(size=50) - draw(size=50))[0] == "accept" for _ in range(500)])
        for lead in (-2, 4)
    }
    assert wins[-2] < 0.02
    assert wins[4] > 0.6


class Shortcut(gymnasium.Env):
    """The shortcut pays 1 more at each of 10 steps, but once in 100 it costs 500. Seeds are ignored."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def reset(self, *, seed=None, options=None):
        self.left = 10
        return 0, {}

    def step(self, action):
        self.left -= 1
        return 0, float(action * (1 - 500 * (self.random.random() < 0.01))), not self.left, False, {}


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_disaster_counts_in_full_once_it_is_seen(seed):
    agent = advised(lambda: Shortcut(seed), "ACTION Safe, Cut\nIF TRUE THEN Safe END", seed=seed).learn(3_000)
    assert agent.learner.state.fitted[0].penalty == 499
    assert [agent.learn(500).predict(0)[0] for _ in range(6)] == [0] * 6


def test_advice_waits_for_a_test_if_the_policy_has_won_its_place():
    agent = advised(CAR, SWING).learn(8_000)
    before = agent.evaluate().mean()
    agent.advise(ratlec.compile_text(BAD))
    assert agent.evaluate().mean() == before > -140
    assert [x.verdict for x in agent.explain() if x.name == "Bad"] == ["untested"]
    assert "Bad" not in [x.name for x in agent.copy().prune()]
    assert agent.learn(episodes=4).evaluate().mean() == before


def test_forgetting_the_last_rule_sets_no_test_of_random_play():
    agent = advised(lambda: Gate(0, 1), GATE + "RULE R: IF X > 0.9 THEN Open END", search=0).learn(2_000)
    agent.advise(ratlec.compile_text(GATE + "FORGET R", after=[agent.advice]))
    assert not agent.learner.selector.status[0]["untried"]
    assert agent.learn(20).evaluate(200).mean() > 0.9


def test_late_advice_takes_over_in_a_few_episodes_if_it_is_better():
    agent = Agent(CAR, noise=0).learn(1_000)
    assert agent.evaluate().max() == -200
    agent.advise(ratlec.compile_text(SWING))
    assert agent.learn(episodes=6).evaluate().mean() > -150


@pytest.mark.parametrize("seed", range(3))
def test_fair_advice_does_not_hide_a_better_route(seed):
    assert advised(Commute, ADVICE, seed=seed).learn(5_000).evaluate().mean() == 1


GATE = "INPUT X IN [0, 1]\nACTION Shut, Open\nPARAM Edge = 0.3 IN [0, 1]\n"


def searched(rules, **settings):
    """With Q learning nothing, only the search can help."""
    return advised(lambda: Gate(0, 1), GATE + rules, updates=0, **settings).learn(6_000)


def test_the_search_tunes_a_param():
    agent = searched("IF X > Edge THEN Open ELSE Shut END")
    assert agent.evaluate(400).mean() > 0.85
    assert searched("IF X > Edge THEN Open ELSE Shut END", search=0).evaluate(400).mean() < 0.76


def test_a_tuned_param_outlives_a_wider_range():
    rule = "IF X > Edge THEN Open ELSE Shut END"
    agent = advised(lambda: Gate(0, 1), GATE + rule)
    agent.network.net.numbers[:] = 0.6
    agent.advise(ratlec.compile_text(GATE.replace("0.3 IN [0, 1]", "0.3 IN [-1, 1]") + rule))
    assert agent.network.trained().parameters[0].tuned == 0.6


def test_a_waiting_rule_acts_once_the_rule_before_it_is_forgotten():
    agent = searched("RULE Old: IF X > Edge THEN Open ELSE Shut END")
    agent.advise(ratlec.compile_text(GATE + "RULE New: IF X > 0.6 THEN Open ELSE Shut END"))
    agent.advise(ratlec.compile_text(GATE + "FORGET Old", after=[agent.advice]))
    assert agent.evaluate(200).mean() > 0.98


class Invest(gymnasium.Env):
    """Investing costs a little at once, and pays after 1,500 steps."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps = self.invested = 0
        return [0.0], {}

    def step(self, action):
        self.steps, self.invested = self.steps + 1, self.invested + action
        ended = self.steps == 1_500
        return [self.steps / 1_500], self.invested * ended - 0.1 * action, ended, False, {}


@pytest.mark.parametrize("limit", [None, 1_500])
def test_a_long_task_is_judged_on_whole_episodes(limit):
    agent = advised(Invest, "ACTION Idle, Invest\nIF TRUE THEN Invest END", episode_limit=limit, updates=0.2)
    assert (agent.learn(15_000).episodes, agent.evaluate(1)[0]) == (10, pytest.approx(1_350))


def test_a_never_keeps_the_value_that_a_param_was_given():
    agent = searched("IF X > Edge THEN Open ELSE Shut END\nIF X < Edge THEN NEVER Open END")
    agent.network.net.numbers[:] = 0.1
    assert agent.predict(np.array([[0.2], [0.29]]))[0].tolist() == [0, 0]
    agent.network.net.numbers[:] = 0.9
    assert agent.explain([0.5]).forbidden == {}


def test_metrics_show_training_returns_the_loss_and_changes_of_policy(tmp_path):
    run_json("--env", "CartPole-v1", "--steps", 3_000, "--eval-every", 1_000, "--out", tmp_path / "run")
    first, *rows = csv.DictReader((tmp_path / "run/metrics.csv").read_text().splitlines())
    assert (first["train_return"], first["loss"], first["policy_changes"]) == ("", "", "0")
    episodes = np.diff([0, *(int(row["episode"]) for row in rows)])
    paid = episodes @ [float(row["train_return"]) for row in rows]
    assert 2_500 <= round(paid) <= 3_000  # Each step pays 1, and the last episode is unfinished.
    assert all(float(row["loss"]) > 0 for row in rows)
    assert int(rows[-1]["policy_changes"]) > 0
    assert 0 < int(rows[-1]["changed_at"]) <= 3_000
