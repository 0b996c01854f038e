import csv
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import time
import tomllib
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

import ratlec
from ratle import Agent
from ratle.commands.study import main, run_study
from ratle.study import StudyError, execute, runs
from ratle.study.file import parse_study
from ratle.study.tables import legend

ROOT = Path(__file__).parents[3]

#: Each step pays `prize` for the action that matches the sign of the observation.
SIGNS = """
import time
import gymnasium, numpy as np

class Signs(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, prize=1.0, delay=0.0):
        self.prize, self.delay = prize, delay

    def look(self):
        self.sign = self.np_random.choice([-1, 1])
        return np.array([self.sign], np.float32)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        time.sleep(self.delay)
        self.steps = self.misses = 0
        return self.look(), {}

    def step(self, action):
        hit = action == (self.sign > 0)
        self.steps, self.misses = self.steps + 1, self.misses + (not hit)
        return self.look(), self.prize * hit, self.steps == 5, False, {"misses": self.misses, "note": "text"}
"""
ADVICE = "INPUT X IN [-1, 1] ACTION Down, Up\nIF X > 0 THEN Up ELSE Down END\n"
STUDY = """
env = "signs.py:Signs"
learner = "thesis"
settings = {rate = 0.01}
seeds = 3
steps = 12
eval_every = 6
eval_episodes = 4
[[condition]]
name = "None"
[[condition]]
name = "=[b]Advised|$_"
advice = "good.rtl@6"
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in {"signs.py": SIGNS, "good.rtl": ADVICE, "s.toml": STUDY}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def no_files(monkeypatch):
    monkeypatch.setattr("ratle.study.output.write_files", lambda *_: None)


def study(*arguments):
    return CliRunner().invoke(main, [*arguments, "--workers", "1"], catch_exceptions=False)


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def stored(out):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{out}/runs.sqlite?mode=ro", uri=True)) as db:
        return sorted(db.execute("SELECT * FROM runs"))
    return []


def test_a_study_gives_tables_curves_and_the_numbers_of_a_plain_agent(folder):
    result = study("s.toml")
    assert re.search(r"=\[b\]Advised\|\$_ +3 +5.000 ± 0.000", result.stdout)
    out = folder / "runs/s-study"
    rows = list(csv.DictReader((out / "runs.csv").read_text().splitlines()))
    rows = [row for row in rows if row["seed"] == "2"]
    assert [(x["at"], x["advised"]) for x in rows[3:]] == [("0", "0"), ("6", "0"), ("6", "1"), ("12", "1")]
    assert rows[-1]["condition"] == "'=[b]Advised|$_"
    plain = Agent("signs.py:Signs", learner="thesis", seed=2, rate=0.01).learn(12).evaluate(4).mean()
    assert [float(rows[2][key]) for key in ("return", "length", "misses")] == [plain, 5, 5 - plain]
    assert r"| =\[b\]Advised\|\$\_ | 3 |" in (out / "report.md").read_text()
    assert (out / "curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("file", "old", "new", "again"),
    [
        ("good.rtl", "IF", "# A comment\nIF", 0),
        ("s.toml", '"None"', '"Nothing"', 0),
        ("s.toml", "seeds = 3", "seeds = 4", 2),
        ("good.rtl", "X > 0", "X < 0", 3),
        ("s.toml", "@6", "@7", 3),
        ("s.toml", '"None"', '"None"\nsettings = {rate = 0.5}', 3),
        ("s.toml", '"None"', '"None"\nenv_args = {prize = 2.0}', 3),
        ("s.toml", "eval_episodes = 4", "eval_episodes = 5", 6),
        ("signs.py", "== 5", "== 6", 6),
    ],
)
def test_an_edit_reruns_just_what_it_changes(folder, no_files, file, old, new, again):
    study("s.toml", "--out", "out")
    edit(file, old, new)
    runs._file_digest.cache_clear()
    resumed = study("s.toml", "--out", "out", "--json").stdout
    assert len(stored("out")) == 6 + again
    assert resumed == study("s.toml", "--out", "fresh", "--json").stdout


def test_moments_and_pairs(folder, no_files):
    edit("s.toml", 'advice = "good.rtl@6"', 'advice = "good.rtl@6"\nseeds = 4')
    edit("s.toml", '"=[b]Advised|$_"', '"B"')
    with Path("s.toml").open("a") as file:
        file.write('[[comparison]]\ncondition = "B"\nagainst = "B"\nstatistic = "misses"\nagainst_at = 0')
    results = run_study(Path("s.toml"), Path("out"), workers=1)
    start, before, after, end = (score.means["return"] for score in results.scores["B"][1])
    assert results.sample("B", at="mean")[1] == pytest.approx((start + before + after + end) / 4)
    assert (results.best("B"), results.sample("B", at=6)[1]) == (6, 5)
    (pair,), (against_baseline,) = results.findings["comparisons"], results.findings["return"]
    assert pair.difference.mean == pytest.approx(results.estimate("B", at=0).mean - 5)
    assert (pair.test, against_baseline.test) == ("paired t", "Welch t")


def test_compare_answers_in_words(folder, no_files):
    options = ["--env", "signs.py:Signs", "--env-arg", "prize=2", "--learner", "thesis", "--set", "rate=0"]
    text = study(
        "--compare", "good.rtl", *options, "--steps", "10", "--seeds", "4", "--eval-episodes", "20"
    ).stdout
    assert re.search(r"Advice alone +4 +10.00 ± 0.00", text)
    assert "After training, the advice helps" in text
    assert "Learning makes no clear difference" in text


def test_advice_alone_has_an_interval_that_holds_its_worth(folder, no_files):
    edit("good.rtl", " ELSE Down", "")  # Half of the steps pay 1, and the others do by the toss of a coin.
    options = ["--env", "signs.py:Signs", "--learner", "thesis", "--steps", "0", "--seeds", "1", "--json"]
    alone = json.loads(study("--compare", "good.rtl", *options).stdout)["conditions"][1]["final"]["return"]
    assert alone["mean"] == pytest.approx(3.75, abs=0.1)
    assert alone["high"] - alone["mean"] == pytest.approx(2 * (5 * 3 / 16 / 2_000) ** 0.5, rel=0.3)


def test_episodes_that_never_end_are_cut_alike_and_the_legend_says_so(folder, no_files):
    edit("signs.py", "self.steps == 5", "False")
    edit("s.toml", "eval_episodes = 4", "")
    edit("s.toml", "seeds = 3", "seeds = 1")
    results = run_study(Path("s.toml"), Path("out"), workers=1)
    assert [(x.eval_episodes, x.means["length"]) for x in results.scores["None"][0]] == [(2, 1_000)] * 3
    assert "Only an episode's first 1,000 steps count" in legend(results)


def test_without_advice_an_agent_still_has_the_points_of_a_box(folder, no_files):
    options = ["--learner", "thesis", "--steps", "2", "--seeds", "1", "--eval-episodes", "1"]
    result = study("--compare", str(ROOT / "examples/pendulum.rtl"), *options, "--json")
    none, alone, _ = (x["final"]["return"]["mean"] for x in json.loads(result.stdout)["conditions"])
    assert none < alone


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("s.toml", "@6", "@13", "past the budget of 12"),
        ("s.toml", "good.rtl", "god.rtl", "god.rtl"),
        ("s.toml", 'env = "signs.py:Signs"', "", "condition `None`: give it an `env`"),
        ("s.toml", "rate =", "rat =", "did you mean `rate`"),
        ("s.toml", "seeds = 3", 'comparison = [{condition = "None", against = "None", at = 5}]', "`eval_at`"),
        ("good.rtl", "X > 0", "Y > 0", "good.rtl:2:4"),
        ("good.rtl", "INPUT X", "INPUT X AT 3", "slot 3"),
        ("signs.py", "self.prize * hit", "1.0 if self.np_random_seed != 3 else np.nan", "seed 0: at step"),
    ],
)
def test_faults_name_their_place(folder, file, old, new, message):
    edit(file, old, new)
    result = study("s.toml")
    assert result.exit_code == 1 and message in result.stderr


def test_advice_cannot_name_code_to_run(folder):
    edit("s.toml", 'env = "signs.py:Signs"', "")
    edit("good.rtl", "INPUT", 'ENVIRONMENT "signs.py:Signs" INPUT')
    assert "would run code" in study("s.toml").stderr


def test_a_folder_of_other_things_is_left_alone(folder):
    assert "something other than a study" in study("s.toml", "--out", ".").stderr


@pytest.mark.parametrize("arguments", [[], ["good.rtl"], ["s.toml", "--seeds", "2"]])
def test_wrong_usage(folder, arguments):
    assert study(*arguments).exit_code == 2


def test_kill_9_loses_no_finished_run_and_leaves_no_worker(folder, no_files):
    edit("s.toml", "seeds = 3", "seeds = 5\nenv_args = {delay = 0.005}")
    command = [sys.executable, "-c", "from ratle.commands.study import main; main()", "s.toml"]
    with subprocess.Popen([*command, "--out", "out", "--workers", "2"], stderr=subprocess.DEVNULL) as process:
        while not stored("out") and process.poll() is None:
            time.sleep(0.02)
        workers = psutil.Process(process.pid).children()
        process.kill()
    kept = stored("out")
    assert workers and 0 < len(kept) < 10
    resumed = study("s.toml", "--out", "out", "--json")
    assert f"{len(kept)} of 10 runs" in resumed.stderr
    assert resumed.stdout == study("s.toml", "--out", "whole", "--json").stdout
    assert all(not x.is_running() or x.status() == psutil.STATUS_ZOMBIE for x in workers)


def test_a_dask_cluster_gives_the_same_numbers(folder, no_files):
    from distributed import LocalCluster

    private = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, local_directory=folder, **private) as cluster:
        arguments = ["s.toml", "--json", "--out", "far", "--scheduler", cluster.scheduler_address]
        far = CliRunner().invoke(main, arguments, catch_exceptions=False)
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [x for process in family if process.status() != "zombie" for x in process.net_connections()]
        assert {x.laddr.ip for x in sockets if x.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert json.loads(far.stdout) == json.loads(study("s.toml", "--json", "--out", "near").stdout)
    assert stored("far") == stored("near")


def test_a_worker_with_other_code_refuses(folder, no_files):
    plan = run_study(Path("s.toml"), Path("out"), workers=1).plans["None"]
    (job,) = execute.jobs_for([(replace(plan, setup=replace(plan.setup, code="other")), 0)], 1)
    with pytest.raises(StudyError, match="differs from the one"):
        runs.work(job)


@pytest.mark.parametrize("unit", ["episodes", "steps"])
def test_the_documented_study_shares_its_beginnings_without_changing_a_number(folder, no_files, unit):
    shutil.copytree(ROOT / "examples/pengo", "pengo")
    text = re.search(r"```toml\n(.*?)```", (ROOT / "docs/studies.md").read_text(), re.DOTALL)[1]
    text = re.sub(r"(\d)000\b", r"\g<1>0", text).replace("= 250", "= 10").replace("episodes", unit)
    small = parse_study(tomllib.loads(text) | {"seeds": [5], "eval_episodes": 3})
    results = run_study(small, Path("out"), workers=1)
    missing = [(plan, 5) for plan in results.plans.values()]
    assert [len(job.branches) for job in execute.jobs_for(missing, 1)] == [3, 1]
    alone = {key: scores for job in execute.jobs_for(missing, 9) for key, _, scores in runs.work(job)}
    assert all(results.scores[name][5] == alone[plan.branch.key] for name, plan in results.plans.items())

    agent = Agent("ratle/Pengo-v0", learner="thesis", seed=5).learn(**{unit: 10})
    agent.advise(ratlec.compile_file("pengo/simple_moves.rtl"))
    assert results.sample("Late")[5] == pytest.approx(agent.learn(**{unit: 20}).evaluate(3).mean())
    assert results.statistics == ["return", "length", "enemies", "food"]
