import csv

import gymnasium
import pytest

import ratlec
from ratle import Agent, DeltaError
from ratle.training import Lesson, Plan, RunFolder, Training, loop, pacing
from tests.runtime.own_environments import BOAT, Boat
from tests.runtime.support import STATEFUL, advised, curve, differences

SWING = "USE mountain_car RULE Swing: IF Velocity > 0 THEN PushRight ELSE PushLeft END"


def lesson(text, at=0):
    return Lesson(delta=ratlec.compile_text(text), at=at, name="late.rtl")


def test_evaluating_and_saving_leave_the_course_of_training_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY", 0)
    monkeypatch.setattr(loop, "SAVE_SPACING", 0)
    plain = Agent("MountainCar-v0").learn(650)
    plain.advise(ratlec.compile_text(STATEFUL))
    agent, plan = (
        Agent("MountainCar-v0"),
        Plan(steps=1500, eval_every=400, eval_episodes=2, lessons=(lesson(STATEFUL, 650),)),
    )
    with RunFolder.create(tmp_path) as folder:
        Training(agent, plan, folder).run(lambda _: agent.predict([0, 0], deterministic=False))
    assert differences(agent, plain.learn(850)) == []
    assert [(x.step, x.name, len(x.added)) for x in agent.history.arrivals] == [(650, "late.rtl", 4)]
    with (tmp_path / "metrics.csv").open() as file:
        rows = [
            (int(row["step"]), int(row["episode"]), float(row["mean_return"])) for row in csv.DictReader(file)
        ]
    assert rows == curve(agent)
    assert [row[0] for row in rows] == [0, 400, 650, 800, 1200, 1500]


@pytest.mark.parametrize("budget", [{"steps": 900, "eval_every": 300}, {"episodes": 30, "eval_every": 10}])
def test_a_run_that_is_stopped_again_and_again_ends_the_same(budget, tmp_path):
    plan = Plan(**budget, eval_episodes=3, lessons=(lesson(BOAT, 15),))
    whole = Training(Agent(Boat), plan)
    expected, training = whole.run(), Training(Agent(Boat), plan)
    while training.advance(0) and training.advance(0) and training.advance(0) and training.advance(1000, 107):
        training.agent.save(tmp_path)
        training = Training(Agent.load(tmp_path, Boat))
    assert training.finish().final_returns == expected.final_returns
    assert curve(training.agent) == curve(whole.agent)
    assert differences(training.agent, whole.agent) == []
    assert (expected.steps, expected.episodes) == (900, 30)


def test_scores_are_of_the_policy_as_it_stands_and_the_last_is_on_other_episodes():
    agent, seen = advised(Boat, BOAT, learner="thesis"), {}
    plan = Plan(steps=200, eval_every=100, eval_episodes=4)
    outcome = Training(agent, plan).run(
        lambda _: seen.update({agent.steps: agent.evaluate(4, plan.eval_seed)})
    )
    means = [row.mean_return for row in outcome.evaluations]
    assert means == [seen[step].mean() for step in (0, 100, 200)]
    assert len(set(means)) == 3
    assert len(outcome.final_returns) == 4
    assert not set(outcome.final_returns) & set(seen[200])


def test_it_stops_at_the_first_evaluation_that_reaches_the_target():
    plan = Plan(
        steps=5000, target_return=-190, eval_every=100, eval_episodes=2, lessons=(lesson(SWING, 250),)
    )
    outcome = Training(Agent("MountainCar-v0", learner="advice-only"), plan).run()
    assert (outcome.reason, outcome.steps) == ("target", 250)


def test_with_no_budget_it_solves_the_task_and_stops():
    outcome = Training(advised("MountainCar-v0", SWING)).run()
    assert outcome.evaluations[0].mean_return < -115
    assert (outcome.reason, outcome.evaluations[-1].mean_return >= -110) == ("solved", True)
    assert outcome.steps <= 70_000


class Lottery(gymnasium.Env):
    """Pays 1 on the evaluations' own seeds, and `elsewhere` on any other."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)
    spec = gymnasium.envs.registration.EnvSpec("Lottery-v0", reward_threshold=0.9)

    def __init__(self, elsewhere):
        self.elsewhere = elsewhere

    def reset(self, *, seed=None, options=None):
        self.prize = 1 if seed < 2 * Plan().eval_seed else self.elsewhere
        return 0, {}

    def step(self, action):
        return 0, self.prize, True, False, {}


@pytest.mark.parametrize(("elsewhere", "ending"), [(1, ("solved", 100)), (0, ("levelled", 300))])
def test_lucky_evaluations_are_not_a_solution(elsewhere, ending, monkeypatch):
    monkeypatch.setattr(pacing, "CLEAR", pacing.Patience(100, 0))
    monkeypatch.setattr(pacing, "SHORT", pacing.Patience(300, 0))
    outcome = Training(Agent(lambda: Lottery(elsewhere)), Plan(eval_every=50)).run()
    assert (outcome.reason, outcome.steps) == ending


def test_advice_that_could_not_be_linked_later_is_refused_now():
    with pytest.raises(DeltaError, match=r"late\.rtl: the advice is for CartPole-v1"):
        Training(Agent("MountainCar-v0"), Plan(lessons=(lesson("USE cart_pole", 10**6),)))


def test_a_schedule_of_ones_own():
    training = Training(
        Agent("CartPole-v1"), Plan(steps=50, eval_episodes=1), schedule=lambda step: 2 * step + 10
    )
    assert [row.step for row in training.run(final=False).evaluations] == [0, 10, 30, 50]
