import json
import re
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

import ratle
import ratle_ir
import ratlec
from benchmarks import known_rules
from ratle.commands.run import main
from ratle.report import curve, listing
from ratle.training.history import Arrival, Evaluation

ENV = """
from benchmarks import known_rules

def make_env():
    return known_rules.Sorter(known_rules.three_ways)
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for key, value in attributes if key.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


def run(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout), result.stderr


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    home = tmp_path_factory.mktemp("report")
    (home / "env.py").write_text(ENV)
    (home / "first.rtl").write_text(known_rules.VOCABULARY + known_rules.MIXED_ADVICE)
    (home / "<b onclick=x>.rtl").write_text("IF Size < 0.1 # <script>alert(1)</script>\nTHEN Scrap END")
    data, said = run(
        *("--env", f"{home}/env.py:make_env", "--apply", home / "first.rtl", "--out", home / "run"),
        *("--apply", f"{home}/<b onclick=x>.rtl@1000", "--steps", 5000, "--set", "discount=0.5"),
        *("--explain", "--prune"),
    )
    return home / "run", data, said


def test_the_summary_and_json_give_verdicts_worth_and_what_was_pruned(finished):
    _, data, said = finished
    harmful = next(rule for rule in data["rules"] if rule["rule"] == "Harmful")
    assert harmful["verdict"] == "overruled"
    assert harmful["worth"]["obeyed"]["high"] < 0
    assert data["pruned"] == ["Harmful"]
    assert data["refined"]["mean_return"] > data["refined"]["original_return"]
    assert re.search(r"Harmful +overruled", said)
    assert "Pruned 1 rule: Harmful" in said


def test_the_folder_holds_the_pruned_agent_and_its_advice(finished):
    folder, data, _ = finished
    agent = ratle.Agent.load(folder)
    assert "Harmful" not in [rule.id for rule in agent.advice.rules]
    assert ratle_ir.load(folder / "trained.json") == agent.network.trained()
    refined = ratlec.compile_text(ratlec.decompile(ratle_ir.load(folder / "refined.json")))
    assert {"Small", "Dull", "Shiny"} <= {rule.id for rule in refined.rules}
    assert data["final_return"] > 17


def test_the_report_stands_alone_and_keeps_text_as_text(finished):
    page = Page(finished[0] / "report.html")
    assert page.addresses == ["data:,"]
    assert "script" not in page.tags
    assert "<b onclick=x>.rtl at step 1,000" in page.text
    assert "RULE Harmful: IF Weight > 240 AND Size > 0.5 THEN Scrap END" in page.text
    assert all(word in page.text for word in ("overruled", "and pruned", "If obeyed", "Removed."))
    assert page.tags.count("svg") == 3


def test_a_run_with_no_advice_has_a_report_with_a_film(tmp_path):
    data, _ = run("--env", "CartPole-v1", "--steps", 0, "--eval-episodes", 2, "--out", tmp_path / "run")
    page = Page(tmp_path / "run" / "report.html")
    assert data["rules"] == []
    assert any(address.startswith("data:image/gif") for address in page.addresses)
    assert "no advice" in page.text


def evaluations(*means):
    facts = {"episode": 0, "std_return": 0, "train_seconds": 0, "cpu_seconds": 0, "arrivals": 0}
    return [Evaluation(step=1000 * at, mean_return=mean, **facts) for at, mean in enumerate(means)]


@pytest.mark.parametrize("means", [(0,), (5, 5), (-1e-9, 1e-9), (-3e12, 7), tuple(range(2000))])
def test_the_curve_stays_in_its_frame(means):
    drawn = curve.curve(evaluations(*means), [], None)
    assert 0 < len(drawn.points) <= curve.MOST_POINTS
    assert all(curve.LEFT <= x <= curve.RIGHT and curve.TOP < y < curve.BOTTOM for x, y, _ in drawn.points)
    assert len({mark.label for mark in drawn.up}) == len(drawn.up) >= 3


def test_advice_is_marked_where_it_arrived_and_crowded_labels_give_way():
    arrivals = [Arrival(step=step, episode=0, name="a.rtl", added=(), removed=()) for step in (1000, 1010)]
    drawn = curve.curve(evaluations(1, 2, 3), arrivals, None)
    assert drawn.arrivals[0].at == drawn.points[1][0]
    assert [mark.label for mark in drawn.arrivals] == ["a.rtl", ""]


def test_only_the_words_that_differ_are_marked():
    words = listing.words("IF A > 0.6 AND B THEN Go END", "IF A > 0.3\nTHEN Go END")
    assert "".join(word.text for word in words if word.differs) == "0.6 AND B"
