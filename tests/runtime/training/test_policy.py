"""`predict`, called as Stable-Baselines3 calls it."""

import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from ratle import TaskError
from tests.runtime.own_environments import CORRIDOR, Corridor
from tests.runtime.support import STATEFUL, advised, by_weights

NO_TIES = "RULE Idle STRENGTH 0.1: IF TRUE THEN Coast END"


@pytest.mark.parametrize(
    ("make", "text"),
    [(lambda: gymnasium.make("MountainCar-v0"), STATEFUL + NO_TIES), (Corridor, CORRIDOR)],
    ids=["plans", "dict"],
)
def test_a_vector_of_environments_scores_as_single_ones_do(make, text):
    agent = by_weights(advised(make, text))
    envs = SyncVectorEnv([make] * 3, autoreset_mode=AutoresetMode.SAME_STEP)
    observations, _ = envs.reset(seed=10)
    # What an earlier episode left behind must be cleared by `episode_start`.
    state = agent.predict(observations)[1]
    state, starts = None if state is None else np.ones_like(state), np.ones(3, bool)
    returns, playing = np.zeros(3), np.ones(3, bool)
    while playing.any():
        actions, state = agent.predict(observations, state=state, episode_start=starts, deterministic=True)
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        returns += rewards * playing
        starts = terminated | truncated
        playing &= ~starts
    assert returns.tolist() == agent.evaluate(3, seed=10).tolist()


def test_each_row_has_its_own_plan_and_its_own_start():
    agent = advised(
        "MountainCar-v0", "USE mountain_car IF Velocity > 0 THEN MULTIACTION PushRight Coast END END"
    )
    seen = np.array([[0, 0.05], [0, 0.05]])
    first, state = agent.predict(seen)
    second, _ = agent.predict(seen, state, episode_start=np.array([False, True]))
    assert (first.tolist(), second.tolist()) == ([2, 2], [1, 2])


def test_a_team_is_a_stack_of_players_and_teams_stack_too():
    text = "USE soccer IF TRUE THEN MULTIACTION MoveLeft MoveRight END END"
    agent = advised("ratle/Soccer-v0", text, learner="advice-only")
    names = [action.name for action in agent.advice.actions]
    left, right, team = names.index("MoveLeft"), names.index("MoveRight"), agent.task.env.reset(seed=0)[0]
    first, state = agent.predict(team)
    assert first in agent.task.env.action_space
    assert set(agent.predict(team, state)[0]) == {right}
    assert set(agent.predict(team, state, episode_start=True)[0]) == {left}
    teams = np.stack([team, team])
    second, _ = agent.predict(teams, agent.predict(teams)[1], episode_start=[True, False])
    assert second.tolist() == [[left] * len(team), [right] * len(team)]


def test_a_mask_holds_for_its_own_call():
    agent, seen = advised("MountainCar-v0", STATEFUL), np.array([0, 0.05])
    assert agent.predict(seen, action_mask=[0, 1, 0])[0] == 1
    assert agent.predict(seen)[0] == 2
    assert agent.predict([seen, seen], action_mask=np.eye(3)[:2])[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"observation": [1, 2, 3]}, r"observation has shape \(3,\), and its space has \(2,\)"),
        ({"observation": 0.5}, r"has shape \(\)"),
        ({"observation": ([0, 0], {})}, "the observation doesn't fit"),
        ({"action_mask": [1]}, r"`action_mask` has shape \(1,\)"),
        ({"state": np.zeros(2)}, "`state` has shape"),
        ({"episode_start": [True, False]}, "`episode_start` has 2 flags"),
    ],
)
def test_wrong_arguments_are_explained(arguments, message):
    with pytest.raises(TaskError, match=message):
        advised("MountainCar-v0", STATEFUL).predict(**{"observation": [0, 0], **arguments})


def test_a_nan_is_noticed_when_predict_is_the_first_kernel_compiled(tmp_path):
    script = "import ratle; ratle.Agent('MountainCar-v0').predict([float('nan'), 0])"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert "slot 0 of the observation is nan" in done.stderr
