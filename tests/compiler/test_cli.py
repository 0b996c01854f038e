"""The `ratlec` command."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import ratle_ir
from ratlec.cli import main

FIXTURE = Path(__file__).parents[1] / "ir" / "fixtures" / "format1.rtl"
SWING = "RULE Swing: IF Velocity > 0 THEN PushRight ELSE PushLeft END\n"


@pytest.fixture
def ratlec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("advice.rtl").write_text(f"USE mountain_car\n\n{SWING}")
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_it_converts_by_suffix(ratlec):
    assert ratlec("advice.rtl -o delta.json").output == ""
    assert ratlec("advice.rtl").stdout == Path("delta.json").read_text()
    ratlec("delta.json -o again.rtl")
    assert Path("again.rtl").read_text() == Path("advice.rtl").read_text()
    ratlec("delta.json -o picture.DOT")
    assert "PushRight" in Path("picture.DOT").read_text()


def test_use_and_after(ratlec):
    Path("bare.rtl").write_text(SWING)
    Path("forget.rtl").write_text("FORGET Swing")
    Path("words.rtl").write_text("USE mountain_car")
    for vocabulary in ("MountainCar", "words.rtl"):
        assert ratlec(f"bare.rtl --use {vocabulary} -o delta.json").exit_code == 0
    for earlier in ("delta.json", "advice.rtl"):
        assert ratle_ir.loads(ratlec(f"forget.rtl --after {earlier}").stdout).forgets == ("Swing",)


def test_emit_prints_each_stage(ratlec):
    Path("a.rtl").write_text(
        "USE cart_pole DESCRIPTOR Up ::= ?(Object) > 0 IF NOT NOT Spin IS Up THEN PushLeft END"
    )
    assert "\n  branches: Prefix\n    operator: NOT\n" in ratlec("a.rtl --emit parse").stdout
    assert "IF NOT NOT Spin IS Up THEN" in ratlec("a.rtl --emit resolve").stdout
    assert "IF NOT NOT Spin > 0 WITHIN 0.6 THEN" in ratlec("a.rtl --emit operationalize").stdout
    assert len(ratle_ir.loads(ratlec("a.rtl --emit lower").stdout).units) == 3
    assert len(ratle_ir.loads(ratlec("a.rtl --emit optimize").stdout).units) == 1
    assert ratlec("a.rtl -O0").stdout == ratlec("a.rtl --emit lower").stdout


def test_emit_shows_a_stage_and_not_the_final_delta(ratlec):
    Path("a.rtl").write_text("USE pengo FOREACH n IN {1, 2} IF an enemy is near THEN MoveEast END END")
    assert ratlec("a.rtl --emit resolve").stdout.count("IF an enemy is near THEN MoveEast END") == 2
    assert ratlec("a.rtl --emit operationalize").stdout.count("MoveEast") == 1
    ratlec("a.rtl -o a.json")
    assert "a delta is past the stage `resolve`" in ratlec("a.json --emit resolve").stderr


@pytest.mark.parametrize(
    "line",
    [
        "top.rtl -o middle.rtl",
        "top.rtl -o advice.rtl",
        "top.rtl -o hard.rtl",
        "top.rtl -o soft.rtl",
        "empty.rtl --after top.rtl -o advice.rtl",
        "empty.rtl --use middle.rtl -o advice.rtl",
        "advice.soar -o advice.rtl",
        "advice.soar -o part.soar",
    ],
)
def test_the_output_never_replaces_a_file_that_is_read_on_the_way(ratlec, line):
    texts = {"top.rtl": 'USE "middle.rtl"', "middle.rtl": 'USE "advice.rtl"', "empty.rtl": ""}
    for name, text in (texts | {"advice.soar": "source part.soar", "part.soar": "# mine"}).items():
        Path(name).write_text(text)
    Path("hard.rtl").hardlink_to("advice.rtl")
    Path("soft.rtl").symlink_to("advice.rtl")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = ratlec(line)
    assert (result.exit_code, "would overwrite" in result.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_warnings_go_to_standard_error_and_are_no_failure(ratlec):
    Path("odd.rtl").write_text("USE mountain_car IF Velocity > 1 THEN Coast END")
    result = ratlec("odd.rtl --check")
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr.startswith("warning[W101]")
    assert ratle_ir.loads(ratlec("odd.rtl").stdout).rules


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("wrong.rtl -o old.json", "wrong.rtl:1:4"),
        ("missing.rtl -o old.json", "cannot read `missing.rtl`"),
        ("cut.json -o old.json", "cut.json: not a delta, or one that was cut short"),
        ("advice.rtl --after cut.json -o old.json", "cut.json"),
        ("advice.rtl -o nowhere/delta.json", "cannot write `nowhere/delta.json`"),
        (". -o old.json", "cannot read `.`"),
    ],
)
def test_a_failure_is_explained_and_leaves_the_old_output(ratlec, line, message):
    files = {"wrong.rtl": "IF Oops THEN Go END", "cut.json": '{"ir_version": 1, "uni', "old.json": "old"}
    for name, text in files.items():
        Path(name).write_text(text)
    result = ratlec(line)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert Path("old.json").read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {*files, "advice.rtl"}


@pytest.mark.parametrize(
    "line", ["", "advice.rtl -o a.txt", "advice.rtl -o ./advice.rtl", "advice.rtl --check -o a.json"]
)
def test_wrong_usage(ratlec, line):
    assert ratlec(line).exit_code == 2


def test_two_processes_write_the_same_bytes_without_slow_imports():
    code = (
        "import sys; from ratlec.cli import main; main(standalone_mode=False);"
        "assert not {'numpy', 'ratle', 'graphviz', 'rich'} & set(sys.modules)"
    )
    outputs = [
        subprocess.run(
            [sys.executable, "-c", code, FIXTURE],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            check=True,
        ).stdout
        for seed in "12"
    ]
    assert outputs[0] == outputs[1]
    assert ratle_ir.loads(outputs[0]).rules


@pytest.mark.parametrize("flag", ["--after", "--use"])
def test_the_output_never_replaces_an_input(ratlec, flag):
    Path("more.rtl").write_text("IF Position > 0 THEN Coast END")
    assert ratlec(f"more.rtl {flag} advice.rtl -o ./advice.rtl").exit_code == 2
    assert SWING in Path("advice.rtl").read_text()
