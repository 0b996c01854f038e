"""ratle-run's flags, in this process."""

import json
import shutil
from pathlib import Path

import onnxruntime
import pytest
from click.testing import CliRunner
from PIL import Image

import ratle_ir
import ratlec
from ratle import Agent
from ratle.commands.run import main
from ratle.commands.running import explaining
from tests.runtime.own_environments import BOAT, CORRIDOR, IDLING
from tests.runtime.support import EXAMPLES, OWN, differences, invoke, run_json

CAR = EXAMPLES / "mountain_car.rtl"
LOOK_BACK, TELL = explaining.look_back, explaining.tell


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """A folder to work in. Reviewing the advice takes a second a run, and has tests of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(explaining, "look_back", lambda training, outcome, options: (None, outcome))
    monkeypatch.setattr(explaining, "tell", lambda *_: None)
    Path("boat.rtl").write_text(BOAT)


def write(name, text):
    Path(name).write_text(text)
    return name


def test_a_delta_is_enough(monkeypatch):
    monkeypatch.setattr(explaining, "look_back", LOOK_BACK)
    monkeypatch.setattr(explaining, "tell", TELL)
    delta = write("delta.json", ratle_ir.dumps(ratlec.compile_file(CAR)))
    result = invoke("--apply", delta, "--steps", "1k", "--eval-every", 500, "--eval-episodes", 3, "--json")
    found = json.loads(result.stdout)
    assert (found["steps"], found["out"]) == (1000, "runs/MountainCar-v0-1")
    assert [row["step"] for row in found["evaluations"]] == [0, 500, 1000]
    assert found["evaluations"][0]["mean_return"] == pytest.approx(-(160 + 158 + 160) / 3)  # as in numpy
    agent = Agent.load(found["out"])
    assert (found["episodes"], found["train_seconds"]) == (agent.episodes, agent.history.train_seconds)
    assert found["final_return"] == agent.evaluate(3, 1_000_000 + 2**29).mean()
    files = {path.name for path in Path(found["out"]).glob("[!.]*")}
    assert files == {
        "checkpoint.npz",
        "metrics.csv",
        "report.html",
        "trained.json",
        "refined.json",
        "refined.rtl",
    }
    assert "episodes, with the advice" in result.stderr


def test_the_seed_decides_the_run_and_resuming_changes_nothing():
    for out, seed, steps in (("a", 5, 900), ("b", 5, 333), ("c", 6, 900)):
        run_json("--apply", CAR, "--seed", seed, "--steps", steps, "--out", out)
    assert run_json("--resume", "b", "--steps", "+267")["steps"] == 600
    assert run_json("--resume", "b", "--steps", 900, "--out", "fork")["steps"] == 900
    assert differences(Agent.load("a"), Agent.load("fork")) == []
    assert differences(Agent.load("a"), Agent.load("c")) != []
    assert "say --steps +100" in invoke("--resume", "b", "--steps", 100).stderr
    assert Agent.load("b").steps == 600


def test_later_advice_sees_earlier_terms_and_waits_across_a_resume():
    first = write("first.rtl", "IF Velocity > 0 THEN INFER Rising END IF Rising THEN PushRight END")
    second = write("second.rtl", "IF NOT Rising THEN PushLeft END IF Position > 9 THEN Coast END")
    flags = (
        "--env",
        "MountainCar-v0",
        "--apply",
        f"{second}@3",
        "--apply",
        first,
        "--learner",
        "advice-only",
    )
    result = invoke(*flags, "--episodes", 2, "--eval-episodes", 2, "--out", "run")
    assert "warning[" in result.stderr and "second.rtl:1:" in result.stderr
    assert "Not given yet: second.rtl, due after 3 episodes" in result.stdout
    assert "timed in episodes" in invoke("--resume", "run", "--steps", 999, status=1).stderr
    found = run_json("--resume", "run", "--episodes", 4)
    assert [(x.episode, x.name) for x in Agent.load("run").history.arrivals] == [(0, first), (3, second)]
    assert found["final_return"] > -190


def test_advice_for_a_finished_run_starts_it_again_and_zero_only_evaluates():
    run_json("--env", "MountainCar-v0", "--steps", 200, "--out", "run", "--learner", "advice-only")
    assert run_json("--resume", "run", "--steps", 0)["final_return"] == -200
    assert Agent.load("run").history.plan.steps == 200
    found = run_json("--resume", "run", "--apply", f"{CAR}@300", "--target-return", -190)
    assert (found["stopped_by"], found["steps"]) == ("target", 300)


def test_settings_and_arguments():
    flags = ("--env-arg", "is_slippery=false", "--env-arg", "map_name=8x8", "--set", "discount=0.5")
    run_json("--env", "FrozenLake-v1", *flags, "--steps", 0, "--out", "run")
    run_json("--resume", "run", "--set", "rate=1e-4", "--steps", 10)
    agent = Agent.load("run")
    assert agent.task.arguments == {"is_slippery": False, "map_name": "8x8"}
    assert (agent.settings.discount, agent.settings.rate) == (0.5, 1e-4)


def test_an_environment_alone_takes_its_actions_from_the_shipped_vocabulary():
    assert run_json("--env", "Pendulum-v1", "--steps", 200)["episodes"] == 1


def test_points_are_known_before_the_advice_that_names_them_and_prints_stay_off_the_json():
    found = run_json(
        "--env", f"{OWN}:Boat", "--env-arg", "fault=print", "--apply", "boat.rtl@60", "--steps", 60
    )
    before, after = (row["mean_return"] for row in found["evaluations"])
    assert after > before


def test_only_env_imports_a_module():
    shutil.copy(OWN, "boats.py")
    write(
        "harbour.py",
        "import gymnasium\nopen('imported', 'w').close()\ngymnasium.register('Own-v0', 'boats:Boat')",
    )
    for name in ("harbour:Own-v0", "harbour.py:make_env"):
        delta = write("delta.json", ratle_ir.dumps(ratlec.compile_text(f'ENVIRONMENT "{name}" {BOAT}')))
        assert f"If you trust it, pass --env {name}" in invoke("--apply", delta, status=1).stderr
    assert not Path("imported").exists() and not Path("runs").exists()
    run_json("--apply", delta, "--env", "harbour:Own-v0", "--steps", 0, "--out", "run")
    assert Path("imported").exists()
    assert "pass --env harbour:Own-v0" in invoke("--resume", "run", status=1).stderr


def test_a_failure_leaves_the_last_good_checkpoint():
    flags = ("--env", f"{OWN}:Boat", "--eval-episodes", 1, "--steps", 500)
    fault = ("--env-arg", "fault=nan", "--env-arg", "after=200")
    error = invoke(*flags, *fault, "--apply", "boat.rtl", "--out", "run", status=1).stderr
    assert "at step 201 " in error and "slot 1 of the observation is nan" in error
    assert f"The last good checkpoint, from step {Agent.load('run').steps}, is in run" in error
    assert run_json(*flags, "--resume", "run", "--env-arg", "fault=None")["steps"] == 500


def test_out_never_overwrites_a_run():
    run_json("--apply", CAR, "--steps", 0, "--out", "run")
    saved = Path("run/checkpoint.npz").read_bytes()
    assert "Continue it with --resume run" in invoke("--apply", CAR, "--out", "run", status=1).stderr
    assert Path("run/checkpoint.npz").read_bytes() == saved


def test_exporting_a_saved_agent_needs_no_environment_and_changes_nothing():
    run_json(
        "--env", f"{OWN}:Boat", "--apply", "boat.rtl", "--steps", 30, "--out", "run", "--record", "run/a.gif"
    )
    saved = Path("run/checkpoint.npz").read_bytes()
    assert invoke("--resume", "run", "--export", "agent.onnx").stdout == "Wrote agent.onnx\n"
    names = [port.name for port in onnxruntime.InferenceSession("agent.onnx").get_inputs()]
    assert names == ["observation", "state", "action_mask"]
    assert Path("run/checkpoint.npz").read_bytes() == saved
    with Image.open("run/a.gif") as film:
        assert (film.size, film.n_frames > 5) == ((64, 64), True)


def test_a_cut_episode_is_mentioned():
    idling = write("idling.rtl", IDLING)
    result = invoke("--env", f"{OWN}:Corridor", "--steps", 0, "--apply", idling, "--eval-episodes", 1)
    assert "episodes were cut after 1,000 steps" in result.stdout
    advice = write("corridor.rtl", CORRIDOR)
    assert "were cut" not in invoke("--env", f"{OWN}:Corridor", "--steps", 0, "--apply", advice).stdout


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--seed 1", 2, "say what to run"),
        ("--env CartPole-v1 --steps 5 --episodes 5", 2, "not both"),
        ("--env CartPole-v1 --steps -5", 2, "not a count"),
        ("--env CartPole-v1 --steps 1.5", 2, "not a count"),
        ("--apply boat.rtl@soon", 2, "'soon' is not a count"),
        ("--env CartPole-v1 --set discount", 2, "not KEY=VALUE"),
        ("--env CartPole-v1 --record film.mp4", 2, "writes a .gif"),
        ("--env CartPole-v1 --inbox run --out run", 2, "a folder of its own"),
        ("--env CartPole-v1 --set discont=0.9", 1, "did you mean `discount`"),
        ("--env CartPole-v1 --set seed=1", 1, "no setting `seed`"),
        ("--env CartPole-v1 --set discount=2", 1, "`discount` can't be '2'"),
        ("--env CartPole-v1 --learner dqn", 1, "no learner called `dqn`"),
        ("--env CartPole-v1 --env-arg wind=1", 1, "unexpected keyword argument 'wind'"),
        ("--env CartPole-v1 --apply boat.rtl@100", 1, "boat.rtl: action `Drift` names a point"),
        ("--env CartPole-v1 --export nowhere/a.onnx", 1, "there is no folder `nowhere`"),
        ("--env CartPole-v1 --out boat.rtl", 1, "is a file"),
        ("--env MountainCarContinuous-v0", 1, "Get some with --scaffold"),
        ("--env OWN:Corridor --record a.gif", 1, "can't be filmed"),
        ("--apply boat.rtl", 1, "names no ENVIRONMENT"),
        ("--apply missing.rtl", 1, "cannot read `missing.rtl`"),
        ("--apply missing.json@5", 1, "cannot read `missing.json`"),
        ("--resume .", 1, "there is no checkpoint in"),
    ],
)
def test_mistakes_are_explained_before_any_folder_is_made(flags, status, message):
    result = invoke(*(flag.replace("OWN", str(OWN)) for flag in flags.split()), status=status)
    assert message in result.stderr
    assert not result.stdout and not Path("runs").exists()


def test_the_summary_survives_an_output_that_is_not_utf8():
    flags = ["--apply", str(CAR), "--steps", "10", "--eval-episodes", "2"]
    result = CliRunner(charset="ascii").invoke(main, flags, catch_exceptions=False)
    assert result.exit_code == 0
    assert "? " in result.stdout and "Saved in" in result.stdout
