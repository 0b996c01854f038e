"""Environments that can exist only once."""

import threading
from contextlib import ExitStack

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner
from gymnasium import spaces

from ratle.commands import study
from ratle.commands.teaching import open_session
from ratle.envs import task
from ratle.teach import playback_env
from ratle.teach.options import Options
from ratle.teach.playback import Playback
from ratle.training import Plan, Training
from tests.runtime.own_environments import BOAT, Boat
from tests.runtime.support import advised, curve, differences, run_json

DEVICE = """
from tests.runtime.own_environments import Boat

class Device(Boat):
    taken = False

    def __init__(self):
        if Device.taken:
            raise OSError("the port is busy")
        Device.taken = True
        super().__init__(length=10)
"""


def failing():
    boats = [Boat()]
    return lambda: boats.pop()


def cached():
    boat = Boat()
    return lambda: gymnasium.Wrapper(boat)


def blocking():
    lock = threading.Lock()
    return lambda: lock.acquire() and Boat()


def declared():
    boats = [Boat()]
    boats[0].metadata = {**Boat.metadata, "single_instance": True}
    return lambda: boats.pop() if boats else pytest.fail("it was asked for a second")


@pytest.mark.parametrize("source", [Boat, failing, cached, blocking, declared])
def test_one_instance_gives_the_same_run_as_two(source, monkeypatch, tmp_path):
    monkeypatch.setattr(task, "PATIENCE", 0.05)
    one, two = advised(source(), BOAT), advised(Boat, BOAT)
    for agent in (one, two):
        Training(agent, Plan(steps=100, eval_every=47, eval_episodes=2)).run()
        agent.record(tmp_path / "film.gif")
        agent.learn(25)
    assert (one.task.single, two.task.single) == (True, False)
    assert (curve(one), differences(one, two)) == (curve(two), [])


class Weather(gymnasium.Env):
    """It ignores its seed, and no action may equal the observation."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(3)

    def __init__(self):
        self.random = np.random.default_rng(0)

    def reset(self, *, seed=None, options=None):
        self.now, self.time = 0, 0
        return self.now, {}

    def step(self, action):
        assert action != self.now
        self.now, self.time = int(self.random.integers(3)), self.time + 1
        return self.now, 1, self.time == 50, False, {}


def test_an_episode_that_does_not_repeat_keeps_never_and_is_not_cut_again():
    rules = "".join(f" IF Now = {at} THEN NEVER {name} END" for at, name in enumerate("ABC"))
    agent = advised(Weather(), f"INPUT Now INTEGER IN [0, 2] ACTION A, B, C {rules}")
    agent.learn(20).evaluate(1)
    Training(agent, Plan(steps=220, eval_every=20, eval_episodes=1)).run()
    assert [row[:2] for row in curve(agent)] == [(20, 0), (70, 1), (120, 2), (170, 3), (220, 4)]
    actions = agent.snapshot().arrays["learner/facts.action"]
    assert np.flatnonzero(actions < 0)[:2].tolist() == [20, 71]  # No return runs across the cut.


def test_real_actions_are_never_sent_again_in_other_states():
    class Rising(gymnasium.Env):
        observation_space, action_space = spaces.Box(0, 9, (1,)), spaces.Box(0, 9, (1,))

        def reset(self, *, seed=None, options=None):
            self.level = 0
            return [0], {}

        def step(self, action):
            assert action == self.level
            self.level += 1
            return [self.level], 0, self.level == 9, False, {}

    text = "INPUT Level IN [0, 9] ACTION Flow IN [0, 9] IF TRUE THEN SET Flow = Level END"
    agent = advised(Rising(), text, learner="advice-only").learn(4)
    agent.evaluate(1)
    assert agent.learn(9).episodes == 1


@pytest.fixture
def device(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "device.py").write_text(DEVICE)
    (tmp_path / "boat.rtl").write_text(BOAT)
    return "device.py:Device"


def test_a_run_has_verdicts_refined_advice_and_a_film(device, tmp_path, caplog):
    result = run_json("--env", device, "--apply", "boat.rtl", "--steps", 60, "--record", "boat.gif")
    assert len(result["rules"]) == 2 and result["refined"] and (tmp_path / "boat.gif").exists()
    assert "take turns in one environment" in caplog.text and "the port is busy" in caplog.text


def test_a_study_makes_its_runs_one_after_another(device, tmp_path):
    head = f'env = "{device}"\nseeds = 2\nsteps = 20\neval_episodes = 1\n'
    (tmp_path / "study.toml").write_text(head + '[[condition]]\nname = "advised"\nadvice = ["boat.rtl"]\n')
    result = CliRunner().invoke(study.main, ["study.toml", "--workers", "2"], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_the_screen_and_training_take_turns(device, tmp_path, monkeypatch):
    with ExitStack() as stack:
        session = open_session(Options(advice=tmp_path / "boat.rtl", env=device), stack)
        screen, agent = session.playback, session.agent
        screen.advance(0)
        screen.advance(4)
        assert "image" in screen.show(session.applied.delta) and screen.env.busy
        monkeypatch.setattr(playback_env, "PAUSE", 0)
        assert not screen.env.busy
        agent.evaluate(1)
        assert "image" in screen.show(session.applied.delta)
        screen.advance(20)
        undisturbed = Playback(advised(lambda: Boat(length=10), BOAT))
        undisturbed.advance(0)
        undisturbed.advance(20)
        assert (screen.length, screen.last_score) == (10, undisturbed.last_score)
        agent.learn(5)
        screen.advance(1)
        assert differences(agent.learn(10), advised(lambda: Boat(length=10), BOAT).learn(15)) == []
