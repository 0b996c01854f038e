"""People's own environments: their spaces, their wrappers and their faults."""

import json

import gymnasium
import numpy as np
import onnx
import pytest
from gymnasium import spaces, wrappers

import ratlec
from ratle import Agent, RunError, TaskError
from ratle.envs.making import note
from ratle.envs.spaces import Slots, from_data, to_data
from tests.runtime.own_environments import BOAT, CORRIDOR, IDLING, Boat, Corridor, Sampler
from tests.runtime.support import EXAMPLES, OWN, advised, differences

SPACES = [
    spaces.Box(-np.inf, np.inf, ()),
    spaces.Box(np.float32([-np.inf, 0.1]), np.float32([3.4e38, 0.7])),
    spaces.Box(0, 255, (4, 3, 2), np.uint8),
    spaces.Box(-np.inf, np.inf, (2,), np.int64),
    spaces.Box(0, 1, (3,), bool),
    spaces.Box(-1, 1, (2,), np.float16),
    spaces.Discrete(5, start=-2),
    spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 0], [0, -1]]),
    spaces.MultiBinary((2, 2)),
    spaces.Dict(
        [("z", spaces.Discrete(2)), ("a", spaces.Tuple([spaces.Box(0, 1, (2, 2)), spaces.Discrete(3)]))]
    ),
]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_every_kind_of_observation_is_learned_from_and_saved(space):
    assert from_data(json.loads(json.dumps(to_data(space), allow_nan=False))) == space
    agent = Agent(lambda: Sampler(space), episode_limit=20).learn(100)
    assert agent.evaluate(1).tolist() == [20]
    assert agent.predict(space.sample())[0] in (0, 1)


def test_slots_are_in_gymnasiums_order():
    slots, row = Slots(SPACES[-1]), np.zeros((1, 6))
    slots.writer(row)({"a": (np.array([[0.1, 0.2], [0.3, 0.4]]), 2), "z": 1})
    assert row.tolist() == [[1, 0.1, 0.2, 0.3, 0.4, 2]]


def test_named_points_of_a_multidiscrete_space():
    space = spaces.MultiDiscrete([3, 2], start=[-1, 0])
    text = "INPUT X IN [0, 1] ACTION Stay = [0, 0], Jump = [-1, 1] IF X > -5 THEN Jump END"
    agent = advised(lambda: Sampler(spaces.Box(0, 1), space), text)
    assert agent.predict([0.5])[0].tolist() == [-1, 1]
    assert agent.learn(50).steps == 50


def maze(module):
    """A class whose base comes from that module."""
    return type("Maze", (type("Env", (), {"__module__": module, "step": None}),), {})


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (
            lambda: Sampler(spaces.Dict(log=spaces.Sequence(spaces.Discrete(2)))),
            r"observation\['log'\] is a Sequence.*TransformObservation",
        ),
        (lambda: Sampler(spaces.Text(5)), "observation is a Text.*TransformObservation"),
        (lambda: Sampler(spaces.Dict(note=spaces.Text(5))), "has no numbers"),
        (maze("gym.core"), "gave a Maze.*written for the old `gym`. Port it"),
        (maze("gym.core")(), "not a Maze.*old `gym`"),
        (maze("pettingzoo.utils.env"), "is a PettingZoo environment.*Wrap it"),
        (maze("mine"), "Derive its class from gymnasium.Env"),
        (lambda: Sampler(spaces.Box(0, 1, (999, 999))), "the limit is 200,000"),
        (lambda: Sampler(spaces.Discrete(10**9)), "the limit is 200,000"),
        (
            lambda: Sampler(SPACES[0], spaces.Tuple([spaces.Discrete(2)])),
            "action space is a Tuple.*TransformAction",
        ),
        (lambda: Sampler(None), "must set `self.observation_space`"),
        (lambda: None, "gave a NoneType"),
        (gymnasium.make_vec("CartPole-v1"), "needs one gymnasium.Env, not a CartPoleVectorEnv"),
        ("CartPol-v1", "Did you mean: `CartPole`"),
        ("no_such_module:Thing-v0", "No module named 'no_such_module'"),
        ("missing.py:make_env", "there is no file `missing.py`"),
        (f"{OWN}:Bot", "no function or class `Bot`; it has Sampler, Corridor, Boat"),
        (str(OWN), "say which function or class"),
    ],
)
def test_what_cannot_be_used_is_refused_with_what_to_do(env, message):
    with pytest.raises(TaskError, match=message):
        Agent(env)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            "raise",
            r"step\(\) failed with ZeroDivisionError: division by zero \(own_environments.py, line \d+\)",
        ),
        ("nan", "slot 1 of the observation is nan"),
        ("reward", "the reward is inf"),
        ("none", "`reward` is None"),
        ("shape", r"observation has shape \(3,\), and its space has \(2, 2\)"),
        ("old", r"it must be \(observation, reward, terminated, truncated, info\)"),
        ("mask", r"action_mask has shape \(2,\), for 5 actions"),
        ("stuck", "action_mask allows no action"),
    ],
)
def test_a_fault_stops_the_run_with_its_step_and_cause(fault, message):
    with pytest.raises(RunError, match=rf"at step 10[01] \(step 1[01] of episode 3\), .*{message}"):
        advised(Boat, BOAT, env_args={"fault": fault, "after": 100}).learn(200)


class Emitter(Sampler):
    def __init__(self, space, value):
        super().__init__(space)
        self.value = value

    def step(self, action):
        return self.value, 0, False, False, {}


@pytest.mark.parametrize(
    ("space", "value", "message"),
    [
        (spaces.Box(0, 1, (5, 12)), np.zeros((12, 5)), r"has shape \(12, 5\), and its space has \(5, 12\)"),
        (spaces.Box(0, 1, (4, 2)), np.zeros((1, 2)), r"has shape \(1, 2\), and its space has \(4, 2\)"),
        (spaces.Box(0, 1, (3,)), 0.5, r"has shape \(\), and its space has \(3,\)"),
        (spaces.Box(0, 1, ()), "0.5", "is '0.5', which doesn't fit"),
        (spaces.Discrete(4), 5, r"is 5, which is no value of Discrete\(4\)"),
        (spaces.Discrete(4, start=1), np.int64(0), "is 0, which is no value"),
        (spaces.Discrete(4), 1.5, "is 1.5, which is no value"),
        (spaces.MultiDiscrete([2, 3]), np.array([1, 3]), r"observation\[1\] is 3"),
        (spaces.Dict(a=spaces.MultiBinary(2)), {"a": [2, 0]}, r"observation\['a'\]\[0\] is 2"),
        (spaces.Dict(a=spaces.Discrete(2)), {"b": 0}, r"there is no observation\['a'\]"),
        (spaces.Tuple([spaces.Discrete(2)]), (0, 1), "has 2 parts, and its space has 1"),
    ],
)
def test_an_observation_that_does_not_fit_is_refused_at_any_step_and_in_predict(space, value, message):
    agent = Agent(lambda: Emitter(space, value), learner="advice-only")
    with pytest.raises(RunError, match=rf"step\(\) gave a wrong result: .*{message}"):
        agent.learn(5)
    with pytest.raises(TaskError, match=message):
        agent.predict(value)


@pytest.mark.parametrize("value", [0.9, np.float32(0.9), [0.9], 7.0])
def test_a_box_of_one_takes_a_scalar_and_need_not_keep_to_its_bounds(value):
    text = "INPUT X IN [0, 1] ACTION A, B IF X > 0.5 THEN B ELSE A END"
    agent = advised(lambda: Emitter(spaces.Box(0, 1, (1,)), value), text).learn(5)
    assert (agent.predict(value)[0].tolist(), agent.explain(value).action) == (1, "B")


def test_minigrid_runs_as_installed_without_its_mission(tmp_path, caplog):
    note.cache_clear()
    agent = Agent("MiniGrid-Empty-5x5-v0").learn(120)
    assert "observation['mission'] has no numbers" in caplog.text and agent.task.slots.size == 1 + 7 * 7 * 3
    agent.save(tmp_path)
    loaded, (seen, _) = Agent.load(tmp_path), agent.task.eval_env.reset(seed=0)
    loaded.export(tmp_path / "agent.onnx")
    inputs = [x.name for x in onnx.load(tmp_path / "agent.onnx").graph.input]
    assert inputs == ["observation.direction", "observation.image", "state", "action_mask"]
    assert loaded.explain(seen).q.tolist() == agent.explain(seen).q.tolist()
    assert loaded.predict(seen)[0] in range(7)
    assert differences(loaded.learn(20), agent.learn(20)) == []


def test_advice_that_forbids_everything_is_named():
    agent = advised(
        "CartPole-v1", "USE cart_pole RULE Wall: IF Angle > 0.05 THEN NEVER PushLeft NEVER PushRight END"
    )
    with pytest.raises(RunError, match=r"at step \d+ .*NEVER forbids every action.*`Wall`"):
        agent.learn(1000)


def test_masks_starts_and_reused_arrays():
    """The corridor itself asserts that no action is masked or outside its space."""
    agent = advised(Corridor, CORRIDOR)
    assert -13 <= agent.evaluate(5).min() <= -9
    assert agent.learn(1500).episodes > 5
    assert len(np.unique(agent.snapshot().arrays["learner/slots"][:, 0])) == 2


def test_an_endless_episode_is_cut_unless_a_wrapper_states_a_limit():
    assert advised(Corridor, IDLING).evaluate(1).tolist() == [-1000]
    assert advised(lambda: wrappers.TimeLimit(Corridor(), 1500), IDLING).evaluate(1).tolist() == [-1500]


def test_wrappers_are_obeyed_on_our_own_simulators_too():
    def paid():
        return wrappers.TransformReward(
            wrappers.TimeLimit(gymnasium.make("ratle/Pengo-v0"), 2), lambda _: 7.0
        )

    assert Agent(paid, learner="advice-only").evaluate(2).tolist() == [14, 14]


def test_an_environment_can_be_shared_with_another_agent_and_with_its_owner():
    env = Boat()
    first, second = (advised(env, BOAT, seed=seed) for seed in (1, 2))
    for _ in range(5):
        first.learn(47)
        second.learn(13)
    env.reset()
    second.learn(10)
    env.step(np.float32([1, 1]))
    second.learn(10)
    assert differences(first, advised(Boat, BOAT, seed=1).learn(235)) == []
    assert differences(second, advised(Boat, BOAT, seed=2).learn(85)) == []


def test_an_environment_left_alone_takes_no_extra_steps():
    agent = advised(env := Boat(), BOAT)
    assert agent.learn(20).learn(25).steps == env.steps == 45


def test_an_environment_for_evaluation_must_have_the_same_spaces():
    env = gymnasium.make("CartPole-v1")
    with pytest.raises(TaskError, match="observation space is Box"):
        Agent(env, eval_env="MountainCar-v0")


def test_derived_inputs_mean_what_the_environments_say():
    taxi = advised("Taxi-v4", (EXAMPLES / "taxi.rtl").read_text(), learner="advice-only")
    assert taxi.evaluate(30).min() > 0  # Every fare is delivered, with no wrong pickup.
    lake = advised("FrozenLake-v1", "USE frozen_lake IF Row = 2 AND Column >= 1 THEN Up ELSE Down END")
    assert np.flatnonzero(lake.predict(np.arange(16))[0] == 3).tolist() == [9, 10, 11]
    pendulum = advised("Pendulum-v1", "USE pendulum IF Angle > 2 THEN TorquePositive ELSE NoTorque END")
    angles = np.array([-3, 0, 1.5, 2.5, 3])
    torques, _ = pendulum.predict(np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1))
    assert torques.tolist() == [[0], [0], [0], [2], [2]]


def test_a_deltas_learner_and_settings_count_where_none_are_given():
    delta = ratlec.compile_text("USE cart_pole").model_copy(
        update={"learner": "thesis", "settings": {"discount": 0.5, "rate": 0.25}}
    )
    follower, own = Agent("CartPole-v1", rate=0.125), Agent("CartPole-v1", learner="replay")
    follower.advise(delta)
    own.advise(delta)
    assert (follower.learner_name, follower.settings.discount, follower.settings.rate) == (
        "thesis",
        0.5,
        0.125,
    )
    assert (own.learner_name, own.settings) == ("replay", Agent("CartPole-v1").settings)
