from pathlib import Path

import numpy as np
import pytest
from gymnasium import Env, spaces

import ratlec
from benchmarks.thesis.plain import PlainLearner
from ratle import Agent

PENGO = "ratle/Pengo-v0"
ADVICE = Path(__file__).parents[4] / "examples" / "pengo"


def pengo(advice=None, **settings):
    agent = Agent(PENGO, learner="thesis", **settings)
    if advice:
        agent.advise(ratlec.compile_file(ADVICE / f"{advice}.rtl"))
    return agent


def twin(agent):
    return PlainLearner(agent.network.layer(0), agent.network.layer(1), agent.settings)


def experience(agent, steps):
    """Train a step at a time. Yields the state, action and reward, the next state and whether it is final."""
    view, clock, game = agent.rollout.current, agent.rollout.clock[0], agent.task.env.unwrapped.world
    for _ in range(steps):
        fresh = not clock["playing"]
        if fresh:
            seed = int(clock["first_seed"] + clock["episodes"])
        before = agent.task.eval_env.reset(seed=seed)[0] if fresh else view.batch.slots[0].copy()
        score = 0 if fresh else clock["score"]
        agent.learn(1)
        action, after = game.state[0].last_action, view.batch.slots[0].copy()
        yield fresh, before, action, clock["score"] - score, after, game.state[0].captured


def assert_same_weights(agent, plain):
    assert agent.network.layer(0) == pytest.approx(plain.lower, abs=1e-5)
    assert agent.network.layer(1) == pytest.approx(plain.upper, abs=1e-5)


def test_online_learning_is_plain_backpropagation():
    agent = pengo()
    plain, start = twin(agent), agent.network.layer(1).copy()
    for fresh, before, action, reward, after, final in experience(agent, 500):
        if fresh:
            now = plain.evaluate(before)
        held, now = now, plain.evaluate(after)
        plain.correct(held, action, reward, None if final else now[2])
    assert np.abs(plain.upper - start).max() > 0.05
    assert_same_weights(agent, plain)


@pytest.mark.parametrize("replay", ["actions", "sequences"])
def test_replay_trains_backward_through_what_it_saved(replay):
    agent = pengo(replay=replay, replay_size=1)
    plain, saved = twin(agent), []
    for fresh, *step in experience(agent, 300):
        saved = [step] if fresh else [*saved, step]
        while saved and (replay == "actions" or step[2]):
            before, action, reward, after, final = saved.pop()
            plain.correct(plain.evaluate(before), action, reward, None if final else plain.evaluate(after)[2])
    assert_same_weights(agent, plain)


@pytest.mark.parametrize("replay", ["actions", "sequences"])
def test_replay_trains_once_on_each_saved_stretch(replay):
    """At a tiny rate updates just add up, whatever their order."""
    agent = pengo(replay=replay, replay_size=4, rate=1e-4)
    plain, start, saved, steps = twin(agent), agent.network.layer(1).copy(), [], []
    for fresh, *step in experience(agent, 200):
        steps = [step] if fresh else [*steps, step]
        if replay == "actions" or step[2]:
            saved, steps = [*saved[-3:], steps], []
            for before, action, reward, after, final in (step for stretch in saved for step in stretch):
                ahead = None if final else plain.evaluate(after)[2]
                plain.correct(plain.evaluate(before), action, reward, ahead)
    assert agent.network.layer(1) - start == pytest.approx(plain.upper - start, abs=1e-6)


def test_a_step_moves_the_advice_along_the_gradient_of_the_chosen_q():
    agent = pengo("non_local_moves", seed=1)
    links, slopes = agent.network.net.links[0], []
    given = links.copy()
    _, before, action, *_ = next(experience(agent, 1))
    change = links - given
    for nudge in np.eye(len(links)) * 1e-4:
        links[:] = given + nudge
        slopes.append(agent.network.evaluate(before[None]).q[0, action])
    links[:] = given
    slopes = (
        slopes - agent.network.evaluate(before[None]).q[0, action]
    ) * agent.network.net.wiring.rate_factor
    assert np.count_nonzero(change) > 50
    assert change == pytest.approx(slopes * (change @ slopes) / (slopes @ slopes), rel=0.01, abs=1e-9)


def test_it_learns_pengo():
    agent = pengo(temperature=0.1)
    assert agent.evaluate(100).mean() < 0
    assert agent.learn(episodes=4000).evaluate(100).mean() > 1.5


def test_advice_acts_at_once_and_bad_advice_is_unlearned():
    assert pengo("simple_moves").evaluate(100).mean() > 0.8
    agent = pengo("opposite_simple_moves")
    assert agent.evaluate(100).mean() < -0.5
    assert agent.learn(episodes=4000).evaluate(100).mean() > 0.8
    links = zip(agent.advice.links, agent.network.trained().links, strict=True)
    assert max(now.weight for given, now in links if given.weight == 2) < 1


def test_the_strawman_obeys_for_ever_and_learns_elsewhere():
    agent = pengo(strawman=True)
    agent.advise(ratlec.compile_text("USE pengo IF A Wall IS (NextTo AND East) THEN PushEast END"))
    start = agent.network.layer(1).copy()
    agent.learn(episodes=1000)
    assert agent.network.trained() == agent.advice
    assert np.abs(agent.network.layer(1) - start).max() > 0.1
    observations = np.array([agent.task.eval_env.reset(seed=seed)[0] for seed in range(100)])
    actions, advised = agent.predict(observations, deterministic=False)[0], observations[:, 96] > 0
    assert set(actions[advised]) == {4}
    assert len(set(actions[~advised])) > 3


def test_extra_hidden_units_play_no_part_until_they_are_due():
    agent = pengo(extra_hidden=20, extra_hidden_at=30)
    start = agent.network.layer(1).copy()
    assert np.array_equal(agent.learn(episodes=30).network.layer(1)[15:35], start[15:35])
    assert (agent.learn(episodes=1).network.layer(1) != start)[15:35].any(axis=1).all()


@pytest.mark.parametrize("replay", ["none", "sequences"])
def test_linking_in_mid_episode_loses_no_step(replay):
    once, twice = (pengo("surrounded", replay=replay, replay_size=5) for _ in range(2))
    once.learn(300)
    for _ in range(3):
        twice.learn(100).advise(ratlec.compile_file(ADVICE / "surrounded.rtl"))
    assert np.array_equal(once.network.net.links, twice.network.net.links)
    assert np.array_equal(once.network.net.dense, twice.network.net.dense)


@pytest.mark.parametrize("name", sorted(path.stem for path in ADVICE.glob("*.rtl")))
def test_each_piece_of_advice_can_follow_another(name):
    agent = pengo("non_local_moves")
    agent.advise(ratlec.compile_file(ADVICE / f"{name}.rtl"))
    assert [rule.id for rule in agent.advice.rules].count("Open") == 1


class Payday(Env):
    """Action 1 pays 100 and action 0 pays nothing, for ever."""

    observation_space, action_space = spaces.Box(0, 1000, (1,)), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        return np.float32([1000]), {}

    def step(self, action):
        return np.float32([1000]), 100.0 * action, False, False, {}


def test_large_rewards_and_inputs_are_scaled_to_fit():
    agent = Agent(Payday, learner="thesis", discount=0.5, temperature=0.05).learn(10_000)
    q = agent.learner.in_reward_units(agent.network.evaluate(np.array([[1000.0]])).q[0])
    assert q[1] == pytest.approx(200, rel=0.1)
    assert q[0] < 150


@pytest.mark.parametrize("replay", ["none", "sequences"])
def test_a_team_saved_in_mid_episode_trains_on_as_if_it_had_not_been(replay, tmp_path):
    agent = Agent("ratle/Soccer-v0", learner="thesis", replay=replay, replay_size=5)
    agent.advise(ratlec.compile_file(ADVICE.parent / "soccer" / "basics.rtl"))
    agent.learn(205).save(tmp_path / "agent")
    assert agent.rollout.clock[0]["playing"]
    loaded = Agent.load(tmp_path / "agent").learn(200)
    assert np.array_equal(loaded.network.net.dense, agent.learn(200).network.net.dense)
