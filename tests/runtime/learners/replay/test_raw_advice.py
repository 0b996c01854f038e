"""Until something learned replaces it, the `replay` learner's policy is the advice as it was given."""

import copy

import numpy as np
import pytest

from ratle import Agent
from tests.runtime.learners.replay.test_replay import Gate
from tests.runtime.support import advised

CAR = "MountainCar-v0"
GAPS = {
    "no rule fires": ("IF Position > 0.55 AND Velocity > 0.06 THEN Coast END", [0, 1, 2]),
    "one is ruled out": ("IF Position < 0.55 THEN DO_NOT Coast END", [0, 2]),
    "two are advised": ("IF Position < 0.55 THEN PushLeft END IF Velocity < 0.06 THEN Coast END", [0, 1]),
}


@pytest.mark.parametrize(("rules", "tied"), GAPS.values(), ids=GAPS)
def test_actions_that_the_advice_leaves_open_are_taken_equally_often(rules, tied):
    agent = advised(CAR, f"USE mountain_car {rules}")
    seen = np.tile([-0.5, 0], (3_000, 1))
    shares = np.bincount(agent.predict(seen)[0], minlength=3) / len(seen)
    assert shares == pytest.approx(np.isin(range(3), tied) / len(tied), abs=0.04)


def test_an_untrained_agent_scores_what_the_advice_alone_does():
    text = "USE cart_pole IF Angle > 0.05 THEN PushRight ELSEIF Angle < -0.05 THEN PushLeft END"
    ours, alone = (advised("CartPole-v1", text, learner=name) for name in ("replay", "advice-only"))
    assert ours.evaluate(30).tolist() == alone.evaluate(30).tolist()


def test_exploring_takes_it_as_a_prior():
    agent = advised(CAR, f"USE mountain_car {GAPS['one is ruled out'][0]}", prior=1, epsilon=0, updates=0)
    odds, taken = np.exp([0, -1, 0]), agent.learn(200).learner.state.memory.facts["action"][:200]
    assert np.bincount(taken) == pytest.approx(200 * odds / odds.sum(), abs=15)


def test_what_has_been_learned_decides_once_it_is_the_policy_also_after_loading(tmp_path):
    def make():
        return Gate(0, 1)

    advised(make, "INPUT X IN [0, 1] ACTION Shut, Open IF X > 0.9 THEN Open END").learn(2_000).save(tmp_path)
    agent = Agent.load(tmp_path, make)
    assert not agent.predict(np.linspace(0.05, 0.5, 50)[:, None], deterministic=False)[0].any()


def test_a_deep_copy_of_a_new_agent_acts_on_what_it_learns():
    twin = copy.deepcopy(Agent("CartPole-v1")).learn(3_000)
    assert twin.evaluate(3).mean() == twin.copy().evaluate(3).mean() > 100
