"""Masks in every place and form. The environments themselves assert that each action is allowed."""

import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces, wrappers

from ratle import Agent, RunError, TaskError
from tests.runtime.support import advised

GRID, BITS = spaces.MultiDiscrete([2, 3], start=[1, -1]), spaces.MultiBinary(2)
POINTS = "ACTION " + ", ".join(f"A{a}{b + 1} = [{a}, {b}]" for a in (1, 2) for b in (-1, 0, 1))
PAIRS = "ACTION A = [0, 0], B = [0, 1], C = [1, 0]"
#: Each has an action space, advice that names its actions, a mask, and the one action that it allows.
FORMS = {
    "discrete": (spaces.Discrete(3, start=5), "", np.int8([0, 0, 1]), 7),
    "list": (spaces.Discrete(3), "", [False, True, False], 1),
    "gymnasium": (GRID, POINTS, (np.int8([0, 1]), np.int8([0, 1, 0])), [2, 0]),
    "sb3": (GRID, POINTS, np.int8([0, 1, 0, 1, 0]), [2, 0]),
    "points": (GRID, POINTS, np.int8([0, 0, 1, 0, 0, 0]), [1, 1]),
    "gymnasium bits": (BITS, PAIRS, np.int8([2, 1]), [0, 1]),
    "sb3 bits": (BITS, PAIRS, np.int8([0, 1, 1, 1]), [1, 0]),
}


def space_of(mask):
    if isinstance(mask, tuple):
        return spaces.Tuple(map(space_of, mask))
    return spaces.Box(0, 2, np.shape(mask), np.int8)


class Game(gymnasium.Env):
    def __init__(self, source, action_space, mask, only):
        self.source, self.action_space, self.mask, self.only = source, action_space, mask, only
        parts = {"a": spaces.Box(0, 1, (2,))} | ({"action_mask": space_of(mask)} if source == "key" else {})
        self.observation_space = spaces.Dict(parts)
        if source == "method":
            self.action_masks = lambda: mask

    def reset(self, *, seed=None, options=None):
        seen = {"a": np.float32([0, 1])} | ({"action_mask": self.mask} if self.source == "key" else {})
        return seen, {"action_mask": self.mask} if self.source == "info" else {}

    def step(self, action):
        assert np.array_equal(action, self.only)
        seen, info = self.reset()
        return seen, 1, False, False, info


def player(source, space, text, mask, only):
    return advised(lambda: wrappers.TimeLimit(Game(source, space, mask, only), 5), text)


@pytest.mark.parametrize("source", ["info", "method", "key"])
@pytest.mark.parametrize("form", FORMS)
def test_a_mask_holds_in_training_evaluation_and_predict(source, form):
    _, _, mask, only = FORMS[form]
    agent = player(source, *FORMS[form]).learn(30)
    assert agent.evaluate(2).tolist() == [5, 5]
    assert (agent.snapshot().arrays["learner/allowed"].sum(1) == 1).all()
    seen = agent.task.env.reset()[0]
    given = {"info": {"action_mask": mask}, "method": {"action_masks": mask}, "key": {}}[source]
    assert np.array_equal(agent.predict(seen, **given)[0], only)
    why = agent.explain(seen, None, None if source == "key" else mask)
    assert np.array_equal(agent.choices[why.actions.index(why.action)], only)


def test_each_observation_of_a_stack_has_its_own_mask():
    agent, seen = player("info", *FORMS["sb3"]), {"a": np.zeros((2, 2))}
    flat = np.array([[0, 1, 0, 1, 0], [1, 0, 0, 0, 1]], bool)
    for mask in (flat, list(flat), (flat[:, :2], flat[:, 2:])):
        assert agent.predict(seen, action_masks=mask)[0].tolist() == [[2, 0], [1, 1]]
    assert agent.predict(seen, action_masks=flat[0])[0].tolist() == [[2, 0], [2, 0]]
    with pytest.raises(TaskError, match=r"`action_masks` has shape \(4,\), for 6 actions, or \(5,\) for one"):
        agent.predict(seen, action_masks=flat[:, 1:])


@pytest.mark.parametrize("form", ["discrete", "gymnasium", "gymnasium bits"])
def test_an_export_obeys_the_observations_mask(form, tmp_path):
    agent, (_, _, mask, only) = player("key", *FORMS[form]), FORMS[form]
    agent.export(tmp_path / "agent.onnx")
    named = {f".{at}": x for at, x in enumerate(mask)} if isinstance(mask, tuple) else {"": mask}
    inputs = {f"observation.action_mask{key}": x[None] for key, x in named.items()} | {
        "observation.a": np.float32([[0, 1]]),
        "state": np.zeros((1, 1)),
        "action_mask": np.ones((1, len(agent.choices)), bool),
    }
    action, legal = onnxruntime.InferenceSession(tmp_path / "agent.onnx").run(["action", "legal"], inputs)
    assert (action.tolist(), legal.sum()) == ([only], 1)


def test_a_mask_that_could_be_read_in_two_ways_is_refused_unless_its_source_says_which():
    game = spaces.MultiDiscrete([2, 2]), f"{PAIRS}, D = [1, 1]", np.int8([0, 1, 1, 0]), [1, 0]
    for source in ("info", "key"):
        with pytest.raises((RunError, TaskError), match=r"could be one flag for each of .* or .*sb3-contrib"):
            player(source, *game).learn(1)
    assert player("method", *game).evaluate(1).tolist() == [5]


@pytest.mark.parametrize("form", [np.array, tuple, np.ravel])
def test_a_team_has_a_mask_for_each_player(form):
    class Team(gymnasium.Env):
        metadata = {"players": 2}  # noqa: RUF012
        observation_space, action_space = spaces.Box(0, 1, (2, 1)), spaces.MultiDiscrete([3, 3])

        def action_masks(self):
            return form(np.int8([[0, 0, 1], [0, 1, 0]]))

        def reset(self, *, seed=None, options=None):
            return np.zeros((2, 1)), {}

        def step(self, action):
            assert action.tolist() == [2, 1]
            return np.zeros((2, 1)), 1, False, False, {}

    agent = Agent(Team).learn(20)
    assert agent.predict(np.zeros((2, 1)), action_masks=Team().action_masks())[0].tolist() == [2, 1]


def test_a_method_for_actions_that_a_wrapper_has_changed_is_left_aside(caplog):
    def make():
        return wrappers.TransformAction(Game("method", spaces.Discrete(3), [0, 0, 1], 2), lambda _: 2, GRID)

    assert advised(make, POINTS).learn(5).steps == 5
    assert "Game.action_masks() is not used" in caplog.text
