"""The manual's page on Soar is true."""

import re
from pathlib import Path

import ratlec
from ratle.learners.rules.learner import RulesSettings
from ratlec import limits

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "soar.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


def test_the_rules_compile_against_the_vocabulary():
    result = ratlec.check_text(block("soar"), name="rules.soar", after=[ratlec.compile_text(block("rtl"))])
    assert (result.diagnostics, len(result.delta.rules)) == ((), 17)


def test_the_python_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(block("python"), {})
    assert re.search(r"left-right\*rl\*right [45] 0\.(7599|8319)", capsys.readouterr().out)


def test_every_setting_code_and_limit_is_listed():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "ratlec" / "soar").glob("*.py"))
    assert set(re.findall(r'"([EW]6\d\d)"', source)) == set(re.findall(r"^\| ([EW]\d+)", PAGE, re.MULTILINE))
    assert all(f"`{name}`" in PAGE for name in RulesSettings.model_fields if name != "episode_limit")
    assert all(f"| {value:,} |" in PAGE for name, value in vars(limits).items() if "SOAR" in name)
