"""What every registered simulator owes to Gymnasium and to the compiled driver."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import ratle  # noqa: F401
import ratlec
from ratle_ir import RatleError

IDS = [name for name in gymnasium.registry if name.startswith("ratle/")]
each_simulator = pytest.mark.parametrize("name", IDS)
each_long_game = pytest.mark.parametrize("name", IDS[:4])


def play(env, seed, steps=150):
    """Everything that a fixed stream of random actions meets, over several episodes."""
    env.action_space.seed(0)
    seen = [np.ravel(env.reset(seed=seed)[0]).tolist()]
    for _ in range(steps):
        observation, *outcome = env.step(env.action_space.sample())
        assert observation in env.observation_space
        seen.append([np.ravel(observation).tolist(), *outcome])
        if outcome[1] or outcome[2]:
            env.reset()
    return seen


def test_the_simulators_are_registered_without_loading_numba():
    names = ["Pengo", "Soccer", "Inventory", "Dispatch", "LeftRight", "Junction"]
    assert [f"ratle/{name}-v0" for name in names] == IDS
    code = "import sys, ratle.simulators; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@each_simulator
def test_gymnasiums_checker_passes(name):
    check_env(gymnasium.make(name).unwrapped)


@each_long_game
def test_an_episode_depends_on_its_seed_alone(name):
    used = gymnasium.make(name)
    other = play(used, seed=1)
    assert play(used, seed=2) == play(gymnasium.make(name), seed=2) != other


@each_simulator
def test_uncompiled_kernels_play_the_same_game(name):
    code = (
        f"import gymnasium, runpy; play = runpy.run_path({__file__!r})['play'];"
        f"print(play(gymnasium.make({name!r}), seed=5))"
    )
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    printed = subprocess.check_output(command, env={**os.environ, "NUMBA_DISABLE_JIT": "1"}, text=True)
    assert printed.strip() == str(play(gymnasium.make(name), seed=5))


@each_long_game
def test_a_pickled_copy_carries_on_alike(name):
    env = gymnasium.make(name).unwrapped
    env.reset(seed=3)
    copy = pickle.loads(pickle.dumps(env))
    for _ in range(3):
        action = env.action_space.sample()
        assert np.array_equal(copy.step(action)[0], env.step(action)[0])


@each_long_game
def test_it_truncates_by_itself_and_reports_its_tally(name):
    env = gymnasium.make(name, max_steps=2)
    env.reset(seed=0)
    action = np.zeros_like(env.action_space.sample())
    assert env.spec.max_episode_steps is None
    assert env.step(action)[2:4] == (False, False)
    *_, terminated, truncated, info = env.step(action)
    assert (terminated, truncated) == (False, True)
    assert tuple(info) == env.unwrapped.world.tally.dtype.names


@each_simulator
@pytest.mark.parametrize("fill", [-1, "one too many", 0.5, np.nan])
def test_an_action_outside_the_space_is_refused(name, fill):
    env = gymnasium.make(name).unwrapped
    env.reset(seed=0)
    fill = len(env.action_names) if fill == "one too many" else fill
    with pytest.raises(RatleError, match="is not an action of"):
        env.step(np.full(env.action_space.shape, fill))


@each_simulator
@pytest.mark.parametrize("steps", [0, 2.5, "many"])
def test_a_bad_parameter_is_named(name, steps):
    with pytest.raises(RatleError, match="`max_steps` must be a whole number from 1"):
        gymnasium.make(name, max_steps=steps)


@each_long_game
@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_rendering_shows_the_state(name, mode):
    env = gymnasium.make(name, render_mode=mode)
    frames = []
    for seed in (0, 1, 0):
        play(env, seed, steps=3)
        frames.append(env.render())
    assert np.array_equal(frames[0], frames[2])
    assert not np.array_equal(frames[0], frames[1])


@pytest.mark.parametrize("name", IDS[:2])
def test_its_vocabulary_names_every_slot_and_action_in_order(name):
    env = gymnasium.make(name).unwrapped
    delta = ratlec.compile_text(f"USE {name.removeprefix('ratle/').removesuffix('-v0').lower()}")
    assert delta.environment == name
    assert tuple(action.name for action in delta.actions) == env.action_names
    lows, highs = (
        np.atleast_2d(bound)[0] for bound in (env.observation_space.low, env.observation_space.high)
    )
    assert [(x.index, x.low, x.high) for x in delta.inputs] == list(
        zip(range(len(lows)), lows, highs, strict=True)
    )


def test_the_manuals_examples_run(capsys):
    page = (Path(__file__).parents[3] / "docs" / "simulators.md").read_text("utf-8")
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language == "rtl":
            assert ratlec.compile_text(code).links
        else:
            exec(code, {})
    assert "step 1" in capsys.readouterr().out
