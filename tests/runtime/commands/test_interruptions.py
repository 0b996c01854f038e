"""Ctrl-C, kill -9 and a full disk, with real processes."""

import json
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import ratlec
from ratle import Agent
from tests.runtime.support import EXAMPLES, differences, invoke

CAR = EXAMPLES / "mountain_car.rtl"
#: Checkpoints follow one another without a pause, so that a kill is likely to land in one.
HASTY = "from ratle.training import loop; loop.SAVE_EVERY = loop.SAVE_SPACING = 0"


@contextmanager
def running(*flags, prelude="pass", **keywords):
    command = [
        sys.executable,
        "-c",
        f"{prelude}; from ratle.commands.run import main; main()",
        *map(str, flags),
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **keywords
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(process, words):
    lines = []
    for line in process.stderr:
        if words in line:
            return
        lines.append(line)
    raise AssertionError(f"it ended without saying {words!r}:\n{''.join(lines)}")


def unstopped(steps):
    agent = Agent("MountainCar-v0")
    agent.advise(ratlec.compile_file(CAR))
    return agent.learn(steps)


def test_kills_lose_only_the_last_moments(tmp_path):
    folder, steps = tmp_path / "run", [0]
    first = ("--apply", CAR, "--steps", 10**9, "--eval-every", 100, "--eval-episodes", 1, "--out", folder)
    for flags, pause in ((first, 0.0), (("--resume", folder), 0.013), (("--resume", folder), 0.031)):
        with running(*flags, prelude=HASTY) as process:
            for _ in range(3):
                wait_for(process, "return")
            time.sleep(pause)
        assert process.returncode == -signal.SIGKILL
        steps.append(Agent.load(folder).steps)
    assert steps == sorted(set(steps))
    assert differences(Agent.load(folder).learn(300), unstopped(steps[-1] + 300)) == []


def test_ctrl_c_saves_and_a_live_run_keeps_its_folder_and_takes_advice(tmp_path):
    folder, inbox = tmp_path / "run", tmp_path / "inbox"
    flags = (
        "--env",
        "MountainCar-v0",
        "--steps",
        10**9,
        "--eval-episodes",
        1,
        "--out",
        folder,
        "--inbox",
        inbox,
    )
    with running(*flags) as process:
        wait_for(process, "step     1,000")
        for rival in (("--resume", folder), ("--apply", CAR, "--out", folder)):
            assert "another run is using" in invoke(*rival, status=1).stderr
        (inbox / "swing.rtl").write_text(CAR.read_text())
        wait_for(process, "1 rule added")
        process.send_signal(signal.SIGINT)
        said, errors = process.communicate(timeout=120)
    agent = Agent.load(folder)
    assert process.returncode == 130, errors
    assert f"Stopped after {agent.steps:,} steps" in said and f"ratle-run --resume {folder}" in said
    plain = Agent("MountainCar-v0").learn(agent.history.arrivals[0].step)
    plain.advise(ratlec.compile_file(CAR))
    assert differences(agent, plain.learn(agent.steps - plain.steps)) == []


#: Sends its process Ctrl-C at the first step from a seed in the range.
STALLING = """
import signal, time, gymnasium

class Stalling(gymnasium.Wrapper):
    def __init__(self, seeds, render_mode=None):
        super().__init__(gymnasium.make("MountainCar-v0"))
        self.seeds = range(*seeds)

    def step(self, action):
        if self.np_random_seed in self.seeds:
            signal.raise_signal(signal.SIGINT)
            raise AssertionError("the step went on")
        return self.env.step(action)
"""


@pytest.mark.parametrize(
    ("seeds", "steps"),
    [((10**6, 10**6 + 1), 0), ((2**29 + 10**6, 2**29 + 10**6 + 1), 50), ((2**29, 2**29 + 10**6), 50)],
    ids=["periodic", "final", "review"],
)
def test_ctrl_c_ends_all_but_learning_within_the_step(seeds, steps, tmp_path):
    (tmp_path / "stalling.py").write_text(STALLING)
    env = ("--env", f"{tmp_path}/stalling.py:Stalling", "--env-arg", f"seeds={seeds}")
    result = invoke("--apply", CAR, *env, "--steps", 50, "--out", tmp_path / "run", "--json", status=130)
    found = json.loads(result.stdout)
    assert (found["stopped_by"], found["steps"], found["final_return"]) == ("stopped", steps, None)
    assert differences(Agent.load(tmp_path / "run"), unstopped(steps)) == []


def test_ctrl_c_while_a_resumed_episode_is_played_again_loses_nothing(tmp_path):
    (tmp_path / "stalling.py").write_text(STALLING)
    env = ("--env", f"{tmp_path}/stalling.py:Stalling", "--env-arg", f"seeds={2**30, 2**31}")
    unstopped(50).save(tmp_path / "run")
    invoke("--resume", tmp_path / "run", *env, "--steps", 100, status=130)
    assert differences(Agent.load(tmp_path / "run"), unstopped(50)) == []


def test_ctrl_c_does_not_wait_for_the_first_compile(tmp_path):
    stuck = "import numba, time; numba.core.dispatcher.Dispatcher.compile = "
    stuck += "lambda *_: (signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT]), "
    stuck += "print('compiling', flush=True), time.sleep(600))"
    with running("--apply", CAR, "--out", tmp_path / "run", prelude=f"import signal; {stuck}") as process:
        wait_for(process, "compiling")
        process.send_signal(signal.SIGINT)
        said, errors = process.communicate(timeout=120)
    assert (process.returncode, "Stopped after 0 steps" in said) == (130, True), errors
    assert differences(Agent.load(tmp_path / "run"), unstopped(0)) == []


def test_a_full_disk_leaves_the_checkpoint_that_fitted(tmp_path):
    unstopped(1).evaluate(1)  # The compiled kernels are on disk before it fills.
    unstopped(0).save(tmp_path / "empty")
    room = (tmp_path / "empty" / "checkpoint.npz").stat().st_size + 30_000
    flags = (
        "--apply",
        CAR,
        "--steps",
        50_000,
        "--eval-every",
        200,
        "--eval-episodes",
        1,
        "--out",
        tmp_path / "run",
    )
    with running(
        *flags, prelude=HASTY, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    ) as process:
        _, errors = process.communicate(timeout=120)
    agent = Agent.load(tmp_path / "run")
    assert (process.returncode, "Traceback" in errors) == (1, False)
    assert f"File too large\nThe last good checkpoint, from step {agent.steps:,}, is in" in errors
    assert agent.steps > 0 and not list((tmp_path / "run").glob(".*.tmp"))
    assert differences(agent.learn(100), unstopped(agent.steps)) == []
