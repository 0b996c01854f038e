"""The examples in docs/explaining.md work."""

import re
from pathlib import Path

import ratle
import ratlec

ROOT = Path(__file__).parents[3]


def examples(language):
    page = (ROOT / "docs" / "explaining.md").read_text(encoding="utf-8")
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE))


def test_the_python_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(examples("python"), {})
    printed = capsys.readouterr().out
    assert "the rest" in printed
    assert "USE mountain_car" in printed


def test_the_refined_rule_scores_what_its_header_says():
    agent = ratle.Agent("CartPole-v1", learner="advice-only")
    agent.advise(ratlec.compile_text(examples("rtl")))
    assert agent.evaluate(5).mean() == 500
