"""Pictures of compiled advice."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

import ratlec
from ratlec.render import draw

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
    assert set(positions(root, "unit")) == set(range(len(delta.units)))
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
