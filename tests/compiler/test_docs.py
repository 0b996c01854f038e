"""The examples in the compiler's pages of the manual work."""

import re
from pathlib import Path

import pytest
from pytest import approx

import ratle_ir
from ratlec import check_text, compile_text, limits, render_diagnostics, vocabulary_for
from tests.compiler.network import Network

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def blocks(name, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)
    assert found
    return found


@pytest.mark.parametrize("text", blocks("language", "rtl"), ids=lambda text: text[:20])
def test_advice_compiles_without_a_warning(text):
    assert render_diagnostics(check_text(text).diagnostics) == ""


@pytest.mark.parametrize("name", ["ir", "ratlec"])
def test_python_runs(name):
    for code in blocks(name, "python"):
        exec(code, {})


def test_the_hand_written_delta_is_the_rule_that_it_looks_like():
    written = ratle_ir.loads(blocks("ir", "json")[0])
    compiled = compile_text("USE cart_pole IF Angle > 0 THEN PushRight END")
    assert written.units[0].slope == approx(compiled.units[0].slope, rel=0.01)
    for angle, push in ((0.0, 0), (1e-9, 2)):
        first, second = (Network(delta).step({"Angle": angle}).scores for delta in (written, compiled))
        assert first == second == {"PushLeft": 0, "PushRight": push}


def test_the_diagnostic_shown_is_real():
    result = check_text("USE mountain_car\nRULE Swing: IF Velocty > 0 THEN PushRight ELSE PushLeft END")
    assert blocks("diagnostics", "text") == [render_diagnostics(result.diagnostics) + "\n"]


def test_the_limits_are_those_stated():
    stated = re.findall(r"\| ([\d,e]+)(?: \w+)? \|$", page("diagnostics"), re.MULTILINE)
    actual = [value for name, value in vars(limits).items() if re.match("MAX_(?!SOAR)", name)]
    assert sorted(float(number.replace(",", "")) for number in stated) == sorted(actual)


def test_the_vocabularies_are_those_listed():
    rows = re.findall(
        r"^\| \[(\w+)\]\(\.\./ratlec/vocabularies/\1\.rtl\) \| `(.+)` \|$", page("language"), re.MULTILINE
    )
    assert len(rows) >= 10
    assert [vocabulary_for(environment) for _, environment in rows] == [name for name, _ in rows]
