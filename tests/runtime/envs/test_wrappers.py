"""Wrappers that keep state across episodes."""

import json

import gymnasium
import numpy as np
import onnx
import pytest
from gymnasium import wrappers

from ratle import Agent, TaskError
from ratle.explain.network_policy import AgentPolicy
from ratle_ir import DeltaError
from tests.runtime.support import advised, differences

BALANCE = "USE cart_pole IF Spin > 0 THEN PushRight ELSE PushLeft END"


def normalized():
    return wrappers.NormalizeReward(wrappers.NormalizeObservation(gymnasium.make("CartPole-v1")))


def skipping():
    return wrappers.MaxAndSkipObservation(gymnasium.make("CartPole-v1", max_episode_steps=9), 4)


@pytest.mark.parametrize("make", [normalized, skipping])
def test_a_resumed_agent_scores_and_trains_as_if_never_stopped(make, tmp_path):
    agent = Agent(make).learn(301)
    agent.save(tmp_path)
    scores, loaded = agent.evaluate(5).tolist(), Agent.load(tmp_path, make)
    assert agent.evaluate(5).tolist() == loaded.evaluate(5).tolist() == scores
    whole = Agent(make).learn(500)
    assert differences(loaded.learn(199), whole) == differences(agent.learn(199), whole) == []


def test_copies_and_evaluations_in_one_instance_leave_the_statistics_alone():
    agent = Agent(normalized()).learn(101)
    agent.copy().learn(77)
    agent.evaluate(2)
    assert differences(agent.learn(100), Agent(normalized).learn(201)) == []


def test_the_units_of_observations_stop_moving_after_a_warm_up():
    agent = Agent(normalized, learner="advice-only").learn(101)
    young, count = agent.copy(), agent.learn(1200).task.env.env.obs_rms.count
    assert 1000 <= count == agent.learn(100).task.env.env.obs_rms.count < 1200
    assert differences(young.learn(1300), agent) == []


def test_everything_plays_in_the_units_that_training_left(tmp_path):
    agent = Agent(normalized, learner="thesis", test_temperature=0).learn(600)
    trained, env = agent.task.env.env.obs_rms, agent.synchronize(normalized())
    (seen, _), done, length = env.reset(seed=3), False, 0
    raw = gymnasium.make("CartPole-v1").reset(seed=3)[0]
    assert seen == pytest.approx((raw - trained.mean) / np.sqrt(trained.var), rel=1e-4)
    while not done:
        seen, _, ended, cut, _ = env.step(agent.predict(seen)[0])
        done, length = ended or cut, length + 1
    assert agent.evaluate(1, seed=3).tolist() == [length]  # CartPole pays 1 for a step.
    assert AgentPolicy(agent).play(agent.task.eval_env, 3).total_reward == length
    agent.export(tmp_path / "agent.onnx")
    facts = {x.key: json.loads(x.value) for x in onnx.load(tmp_path / "agent.onnx").metadata_props}
    assert facts["normalization"]["NormalizeObservation.0.obs_rms.var"] == trained.var.tolist()


def test_an_environment_in_other_units_is_refused(tmp_path):
    Agent(normalized).save(tmp_path)
    with pytest.raises(TaskError, match=r"learns with NormalizeObservation.* comes without"):
        Agent.load(tmp_path, "CartPole-v1")
    with pytest.raises(TaskError, match=r"learns without NormalizeObservation.* comes with"):
        Agent("CartPole-v1", eval_env=normalized)


def test_advice_in_units_that_a_wrapper_changes_is_refused():
    with pytest.raises(DeltaError, match=r"`Position` .*NormalizeObservation.*Remove the wrapper"):
        advised(normalized, BALANCE)

    def rescaled():
        return wrappers.RescaleObservation(gymnasium.make("MountainCar-v0"), np.float32(0), np.float32(1))

    with pytest.raises(DeltaError, match=r"`Velocity` .*RescaleObservation moves to \[0, 1\]"):
        advised(rescaled, "USE mountain_car")
    agent = advised(
        rescaled, "INPUT X IN [0, 1] INPUT V IN [0, 1] ACTION L, N, R IF V > 0.5 THEN R ELSE L END"
    )
    assert agent.evaluate(1)[0] > -130
