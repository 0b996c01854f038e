"""The tutorial, and the examples on the pages about running and Python, work as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import ratlec.cli
from ratle import Agent
from ratle.commands import run
from tests.runtime.support import EXAMPLES

COMMANDS = {"ratlec": ratlec.cli.main, "ratle-run": run.main}


def page(name):
    return (EXAMPLES.parent / "docs" / f"{name}.md").read_text(encoding="utf-8")


def follow(name, files=()):
    """Do what the page's blocks say, in order. Its advice goes into these files."""
    files, scope, printed = list(files), {}, ""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(block, scope)
        elif language == "rtl":
            Path(files.pop(0)).write_text(block)
        elif language == "text":
            assert set(block.splitlines()) <= set(printed.splitlines())
        else:
            for line in block.splitlines():
                command, *arguments = shlex.split(line.partition(" > ")[0])
                result = CliRunner().invoke(COMMANDS[command], arguments, catch_exceptions=False)
                assert result.exit_code == 0 and "warning" not in result.output, result.output
                printed = result.stdout


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_tutorial():
    shutil.copy(EXAMPLES / "greenhouse" / "greenhouse.py", ".")
    follow("tutorial", names := ("advice.rtl", "more.rtl"))
    for name in names:
        assert Path(name).read_text() == (EXAMPLES / "greenhouse" / name).read_text()
    scores = {row.step: row.mean_return for row in Agent.load("run").history.evaluations}
    assert scores[0] == pytest.approx(-30, abs=5) and scores[20_000] > 140
    assert "RULE Warm" in Path("run/refined.rtl").read_text()
    assert Path("agent.onnx").exists()


def test_running():
    shutil.copytree(EXAMPLES, "examples")
    follow("running")
    assert Agent.load("run").steps == 3000
    assert Path("episode.gif").read_bytes().startswith(b"GIF")


def test_python():
    follow("python")
    assert Agent.load("run").steps == 3000


def test_every_flag_is_listed():
    rows = "".join(re.findall(r"^\| (`--.*?) \|", page("running"), re.MULTILINE))
    flags = {flag for option in run.main.params for flag in option.opts}
    assert set(re.findall(r"--[\w-]+", rows)) == flags - {"--version"}
