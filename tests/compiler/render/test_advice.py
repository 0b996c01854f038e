"""Pictures of compiled advice."""

import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, Phase, given, settings

import ratlec
from ratlec.render import draw
from tests.compiler.programs import exact_programs

ROOT = Path(__file__).parents[3]


def picture(delta):
    return ElementTree.fromstring(draw(delta, "svg"))


def texts(element):
    return [text.text for text in element.findall(".//{*}text")]


def positions(element, kind):
    return [int(group.get(f"data-{kind}")) for group in element.findall(f".//*[@data-{kind}]")]


def box(group):
    """Left, top, right and bottom of a group's outline."""
    shape = group.find("*[@class='ratle-shape']")
    pairs = (shape.get("d") or shape.get("points")).replace("M", "").replace("C", " ").split()
    xs, ys = zip(*(map(float, pair.split(",")) for pair in pairs), strict=True)
    return min(xs), min(ys), max(xs), max(ys)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/**/*.rtl")), ids=lambda path: path.stem)
def test_an_example_is_drawn_whole_and_each_unit_is_inside_its_rules_frame(path):
    after = [ratlec.compile_file(path.with_name("advice.rtl"))] if path.stem == "more" else []
    delta = ratlec.compile_file(path, after=after)
    root = picture(delta)
    assert positions(root, "rule") == list(range(len(delta.rules)))
    indexed = {at for at, unit in enumerate(delta.units) if re.search(r"ARGM.*\) = \d+$", unit.label)}
    assert set(positions(root, "unit")) >= set(range(len(delta.units))) - indexed
    for panel in root.findall(".//*[@data-rule]"):
        left, top, right, bottom = box(panel)
        for x0, y0, x1, y1 in map(box, panel.findall("*[@data-unit]")):
            assert left < x0 < x1 < right and top < y0 < y1 < bottom


def test_the_manuals_picture_is_current():
    stored = ElementTree.parse(ROOT / "docs/images/mountain_car.svg").getroot()
    assert texts(stored) == texts(picture(ratlec.compile_file(ROOT / "examples/mountain_car.rtl")))


def test_fifty_rules_over_pengos_inputs_fit_the_width_of_a_screen():
    rules = (
        f"IF A Food IS (Near AND {way}ward) AND No Enemy IS (Far AND {way}) THEN Move{way} END # {n}\n"
        for n, way in enumerate(["East", "North", "West", "South", "East"] * 10)
    )
    delta = ratlec.compile_text("USE pengo\n" + "".join(f"RULE R{n}: {r}" for n, r in enumerate(rules)))
    root = picture(delta)
    assert len(delta.inputs) > 200 and len(positions(root, "rule")) == 50
    assert float(root.get("viewBox").split()[2]) < 1850
    assert "and 3 more" in texts(root)


def test_a_plan_is_drawn_once_though_its_rule_is_split():
    delta = ratlec.compile_file(ROOT / "examples/pengo/elim_enemies.rtl")
    drawn = positions(picture(delta), "unit")
    steps = [at for at, unit in enumerate(delta.units) if unit.label.startswith("step ")]
    assert steps and all(drawn.count(at) == 1 for at in steps)


STOCK = """INPUT Heat IN [0, 100]  INPUT Due[2, 3] INTEGER IN [0, 9]  PARAM Level = 30  CONST Cap = 14
ACTION Order INTEGER IN [0, 14], Lane[9] INTEGER IN [0, 1]
"""


def test_expressions_are_one_node_over_what_they_read():
    rule = "IF COUNT(x > 2 FOR x IN Due) > Level THEN SET Order = Cap - Heat NEVER Order > 3 END"
    root = picture(ratlec.compile_text(STOCK + rule))
    shown = set(texts(root))
    assert {"Due", "array of 2 \N{MULTIPLICATION SIGN} 3", "PARAM 30", "CONST 14", "Heat"} <= shown
    assert {"SET Order = Cap - Heat", "NEVER Order > 3", "read by an expression"} <= shown
    assert positions(root, "set") == positions(root, "limit") == [0]
    assert len(positions(root, "unit")) == 2  # The second is NEVER's frozen copy.


def test_a_computed_index_is_one_node_and_a_test_of_one_of_its_values_is_another():
    rules = """INPUT Queue[40] IN [0, 9]  ACTION Send[40]
        RULE Any: IF Queue[0] > 1 THEN Send[ARGMIN(Queue)] END
        RULE One: IF ARGMIN(Queue) = 0 THEN NEVER Send[3] END"""
    first, second = picture(ratlec.compile_text(rules)).findall(".//*[@data-rule]")
    assert {"Send[ARGMIN(Queue)]", "one of 40", "ARGMIN(Queue)"} <= set(texts(first)) and len(first) < 20
    assert "ARGMIN(Queue) = 0" in texts(second)


@pytest.mark.parametrize(
    ("test", "note"),
    [("Heat > 80", "turns at 78"), ("Heat <= 80", "turns at 82"), ("Heat < Level", "right side +2")],
)
def test_a_threshold_that_training_has_moved_says_where_it_is(test, note):
    delta = ratlec.compile_text(f"{STOCK} IF {test} THEN SET Order = 1 END")
    moved = delta.model_copy(update={"units": (replace(delta.units[0], bias=2 * delta.units[0].slope),)})
    assert any(text.endswith(note) for text in texts(picture(moved)))


@settings(
    max_examples=3,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(exact_programs())
def test_any_program_gets_a_panel_for_each_rule(case):
    delta = ratlec.compile_text(case.text)
    assert positions(picture(delta), "rule") == list(range(len(delta.rules)))
