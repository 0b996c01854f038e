"""Pictures of deltas built by hand, which can hold what no advice would compile to."""

import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pygraphviz
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from ratle_ir import Action, Delta, Input, Link, RatleError, Rule, Term, Unit, dumps
from ratlec.render import draw, export, page

MINUS = "\N{MINUS SIGN}"


def unit(id, kind="and", label="", bias=0.0, **more):
    return Unit(id=id, kind=kind, activation="sigmoid", bias=bias, label=label, **more)


def link(source, target, weight=8.0, rules=("R",), added=False):
    return Link(source=source, target=target, weight=weight, rules=() if added else rules, added=added)


def delta(units, links, rules=("R",), inputs=("A", "B", "C"), actions=("Left", "Right"), **more):
    return Delta(
        ir_version=1,
        inputs=tuple(Input(name=name, index=at, low=0, high=1) for at, name in enumerate(inputs)),
        actions=tuple(Action(name=name) for name in actions),
        units=tuple(units),
        links=tuple(links),
        rules=tuple(r if isinstance(r, Rule) else Rule(id=r, digest="0") for r in rules),
        **more,
    )


def gate(kind="and", extra=()):
    links = [link("input:A", "unit:u"), link("input:B", "unit:u", -8), link("unit:u", "action:Right", 2)]
    return delta([unit("u", kind, "A with no B", -4)], [*links, *extra])


def picture(advice, **options):
    return ElementTree.fromstring(draw(advice, "svg", **options))


def texts(element):
    return [text.text.replace("\xa0", " ").strip() for text in element.findall(".//{*}text")]


def hooked(element, kind):
    return element.findall(f".//*[@data-{kind}]")


def positions(element, kind):
    return sorted(int(group.get(f"data-{kind}")) for group in hooked(element, kind))


def height(group):
    return -float(group.find("{*}text").get("y"))


def links_in(root):
    """Each weight as printed, and whether its line is dashed."""
    arrows = [g for g in hooked(root, "rule")[0] if g.find("{*}title") is None and texts(g)]
    paths = [(texts(g)[0], g.find("{*}path")) for g in arrows]
    return {weight: "stroke-dasharray" in path.attrib for weight, path in paths if path is not None}


def test_activation_flows_upward():
    root = picture(gate())
    (action,), (middle,) = hooked(root, "action"), hooked(root, "unit")
    assert height(action) > height(middle) > max(map(height, hooked(root, "input")))
    assert texts(middle) == ["A with no B", f"AND · bias {MINUS}4"]


def test_negative_links_are_dashed_and_all_show_their_weights():
    assert links_in(picture(gate())) == {"+8": False, f"{MINUS}8": True, "+2": False}


@pytest.mark.parametrize(("kind", "arcs"), [("and", 1), ("or", 0)])
def test_only_a_conjunction_has_an_arc(kind, arcs):
    (panel,) = hooked(picture(gate(kind)), "rule")
    assert sum([child.tag.rpartition("}")[2] for child in group] == ["path"] for group in panel) == arcs


def test_a_recurrent_link_runs_from_a_unit_to_its_earlier_value():
    links = [link("input:A", "unit:s"), link("previous:s", "unit:s"), link("unit:s", "action:Left", 2)]
    advice = delta([unit("s", "state", "Going")], links)
    graph = pygraphviz.AGraph(string=draw(advice, "dot").decode())
    (edge,) = [edge for edge in graph.edges() if edge.attr["arrowhead"] == "empty"]
    assert edge.attr["style"] == "dashed"
    assert "state" in edge[0].attr["label"] and "one step ago" in edge[1].attr["label"]
    assert positions(picture(advice), "previous") == [0]
    assert texts(picture(advice)).count("+8") == 2


def test_hooks_are_positions_and_a_shared_unit_is_in_each_of_its_panels():
    links = [
        link("input:C", "unit:shared", rules=("R", "S")),
        link("unit:shared", "action:Right", 2),
        link("unit:shared", "forbid:Left", 1, rules=("S",)),
    ]
    root = picture(delta([unit("unused"), unit("shared", "fuzzy")], links, rules=("S", "R")))
    first, second = hooked(root, "rule")
    assert positions(root, "rule") == [0, 1]
    assert [positions(first, kind) for kind in ("unit", "input", "action", "forbid")] == [[1], [2], [], [0]]
    assert [positions(second, kind) for kind in ("unit", "action")] == [[1], [1]]
    for group in [first, *hooked(root, "unit"), *hooked(root, "action")]:
        assert len(group.findall("*[@class='ratle-shape']")) == 1


def test_nothing_in_an_svg_can_collide_with_another_in_the_same_page():
    svg = draw(gate(), "svg")
    assert svg.startswith(b"<svg ")
    for element in ElementTree.fromstring(svg).iter():
        assert "id" not in element.attrib and element.get("class", "ratle-").startswith("ratle-")


def test_added_links_are_drawn_once_they_matter():
    added = [link("input:C", "unit:u", 1.9, added=True), link("unit:u", "action:Left", -0.6, added=True)]
    root = picture(gate(extra=added))
    assert set(links_in(root)) == {"+8", f"{MINUS}8", "+2", f"{MINUS}0.6"}
    assert "found in training" in texts(root)
    assert draw(gate(extra=added[:1]), "svg") == draw(gate(), "svg")


def test_an_added_link_is_judged_by_the_range_of_its_input():
    advice = gate(extra=[link("input:C", "unit:u", 0.004, added=True)])
    wide = (*advice.inputs[:2], Input(name="C", index=2, low=0, high=1000))
    assert "+0.004" in links_in(picture(advice.model_copy(update={"inputs": wide})))


def test_a_trained_comparison_says_where_it_now_turns():
    links = [link("input:A", "unit:u", 200), link("unit:u", "action:Left", 2)]
    root = picture(delta([unit("u", "fuzzy", "A > 0.5", -60)], links))
    assert texts(hooked(root, "unit")[0]) == ["A > 0.5", f"bias {MINUS}60 · turns at 0.3"]


def test_units_of_no_rule_get_a_panel_of_their_own():
    links = [link("term:Old", "unit:u", rules=()), link("unit:u", "reward", 1, rules=())]
    root = picture(delta([unit("u", "or")], links, rules=(), terms=(Term(name="Wider", unit="u"),)))
    assert {"Outside any rule", "Wider", "Old", "reward"} <= set(texts(root))
    assert positions(root, "unit") == [0] and not hooked(root, "rule")


def test_an_empty_delta_says_so():
    assert texts(picture(Delta(ir_version=1, forgets=("Swing",)))) == ["No rules to draw.", "Forgets Swing"]


def named(text):
    links = [link(f"input:{text}", "unit:u", rules=(text,)), link("unit:u", f"action:{text}", rules=(text,))]
    rule = Rule(id=text, digest="0", text=text)
    return delta([unit("u", label=text)], links, rules=[rule], inputs=[text], actions=[text])


PIECES = [*"\\\"'<>&;]{}|Né速ש😀", "\\N", "\\G", "\\l", "\\n", "&amp;", "&#60;", "<B>", "]]>", "<!--"]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join))
@example("<script>a()</script>")
@example("ends in \\")
def test_users_text_stays_text(text):
    root = picture(named(text))
    for kind in ("input", "unit", "action"):
        (group,) = hooked(root, kind)
        assert texts(group)[0] == group.find("{*}title").text == text
    assert texts(root).count(text) == 5


@pytest.mark.parametrize(("text", "shown"), [("a\x00b\x1b", "a\ufffdb\ufffd"), ("a\n\tb", "a b")])
def test_control_characters_cannot_break_the_file(text, shown):
    assert texts(hooked(picture(named(text)), "unit")[0])[0] == shown


def test_long_text_is_cut_short():
    lines = texts(hooked(picture(named("word " * 20_000)), "unit")[0])
    assert len(lines) == 5 and lines[3].endswith("…")


def test_a_conjunction_of_5000_is_bundled():
    units = [unit(f"t{n}", "fuzzy", f"Term{n}") for n in range(5000)]
    links = [link("input:A", f"unit:{u.id}") for u in units] + [
        link(f"unit:{u.id}", "unit:all") for u in units
    ]
    root = picture(delta([*units, unit("all")], [*links, link("unit:all", "action:Left", 2)]))
    assert len(hooked(root, "unit")) == 1 + 8
    assert "and 4,989 more" in texts(root)


def test_a_long_chain_keeps_the_end_nearest_its_action():
    links = [link(f"unit:{n}", f"unit:{n + 1}") for n in range(2999)] + [link("unit:2999", "action:Left")]
    root = picture(delta([unit(str(n), "not") for n in range(3000)], links))
    assert positions(root, "unit") == list(range(2930, 3000))


def many_rules(how_many):
    links = [link("input:A", "action:Left", 2, rules=(f"R{n}",)) for n in range(how_many)]
    return delta([], links, rules=[f"R{n}" for n in range(how_many)])


def test_past_the_limit_the_picture_says_what_it_left_out():
    root = picture(many_rules(20_000))
    assert positions(root, "rule") == list(range(page.MAX_RULES))
    assert "Abridged: this shows the first 200 of 20,000 rules." in texts(root)


def test_any_rules_can_be_picked():
    assert positions(picture(many_rules(1000), rules=[999, 3]), "rule") == [3, 999]
    with pytest.raises(RatleError, match="position 5: there are 5"):
        draw(many_rules(5), "svg", rules=[5])


def test_an_unknown_format_is_refused():
    with pytest.raises(RatleError, match="`pdf`: the picture formats are svg, png, dot"):
        draw(gate(), "pdf")


def test_graphviz_paints_the_dot_as_we_do():
    painted = pygraphviz.AGraph(string=draw(gate(), "dot").decode()).draw(format="svg", prog="dot")
    ours, theirs = picture(gate()), ElementTree.fromstring(painted)
    assert (ours.get("viewBox"), sorted(texts(ours))) == (theirs.get("viewBox"), sorted(texts(theirs)))


def test_threads_draw_the_same_bytes():
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: draw(gate(), "svg"), range(8)))) == 1


def test_a_large_png_is_scaled_down(monkeypatch):
    monkeypatch.setattr(export, "MAX_PIXELS", 40_000)
    image = Image.open(io.BytesIO(draw(many_rules(4), "png")))
    assert image.width * image.height == pytest.approx(40_000, rel=0.02)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux finds its fonts through fontconfig alone")
def test_png_needs_neither_system_fonts_nor_a_dot_program(tmp_path):
    script = (
        "import sys, ratle_ir, ratlec.render as render;"
        "sys.stdout.buffer.write(render.draw(ratle_ir.loads(sys.stdin.read()), 'png'))"
    )
    bare = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "missing.conf"), "PATH": ""}

    def png(text):
        command, source = [sys.executable, "-c", script], dumps(named(text)).encode()
        run = subprocess.run(command, input=source, env=bare, capture_output=True, check=True)
        assert run.stderr == b""
        return Image.open(io.BytesIO(run.stdout))

    # Without a font, every letter would be a box of one width.
    assert png("W" * 26).width > 1.1 * png("i" * 26).width
