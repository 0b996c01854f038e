"""Declarations, phrases, files, and text as people really type it."""

import json
import math
import unicodedata

import pytest
from pytest import approx

from ratle_ir import Action, dumps, loads
from ratlec import check_file, check_text, compile_file, compile_text
from tests.compiler.network import Network

CLEAN = """INPUT Größe IN [-1, 1]
INPUT गति BOOLEAN
ACTION Zurück, Vor
RULE Führung: IF Größe > -0.5 AND NOT गति THEN Zurück ELSE Vor END # why
"""


def weights(delta):
    return {link.source[6:]: link.weight for link in delta.links if link.source.startswith("input:")}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ";\n").replace(" ", "\t"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("-", "\u2212"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace("IF Größe", "if GRÖSSE")
        .replace("THEN Zurück", "then ZURÜCK")
        .replace("INPUT", "Input"),
        CLEAN.replace("-0.5", "- .5e0").replace("[-1, 1]", "[-1.,+1_0e-1]").rstrip(),
    ],
    ids=["bom", "crlf", "cr", "tabs", "nbsp", "minus", "decomposed", "case", "numbers"],
)
def test_text_as_people_save_it_gives_the_same_network(text, tmp_path):
    (tmp_path / "advice.rtl").write_bytes(text.encode())
    clean = compile_text(CLEAN)
    for delta in (compile_file(tmp_path / "advice.rtl"), compile_text(text)):
        assert (delta.inputs, delta.actions, delta.units, delta.links) == (
            clean.inputs,
            clean.actions,
            clean.units,
            clean.links,
        )
        assert delta.rules[0].digest == clean.rules[0].digest


def test_a_keyword_is_a_name_where_it_cannot_be_a_keyword():
    delta = compile_text("""
        INPUT Sum INTEGER IN [0, 31]  INPUT Abs BOOLEAN  INPUT In ONE_OF (True, Or)  ACTION Repeat, Sum, End
        RULE Rule: IF Sum > 17 AND Abs AND In IS Or THEN Repeat Sum (End) END""")
    assert Network(delta).step({"Sum": 18, "Abs": 1, "In": 1}).advised == {"Repeat": 2, "Sum": 2, "End": 2}


def test_inputs_take_the_slot_after_the_last():
    delta = compile_text("INPUT A  INPUT B AT 7 INTEGER IN [0, 3]  INPUT C ::= A + B  INPUT D BOOLEAN")
    assert [(i.index, i.low, i.high) for i in delta.inputs] == [
        (0, -1, 1),
        (7, 0, 3),
        (None, -1, 4),
        (8, 0, 1),
    ]


@pytest.mark.parametrize(
    ("formula", "postfix", "bounds"),
    [
        ("X DIV 4 MOD 2", ["input:X", 4, "DIV", 2, "MOD"], (0, 2)),
        ("1 - X * -X", [1, "input:X", "input:X", "NEG", "*", "-"], (1, 82)),
        ("sqrt(X) / (X + 1)", ["input:X", "SQRT", "input:X", 1, "+", "/"], (0, 3)),
        ("ATAN2(X, ABS(X - 4))", ["input:X", "input:X", 4, "-", "ABS", "ATAN2"], (-math.pi, math.pi)),
        ("1 / X", [1, "input:X", "/"], (-1, 1)),
    ],
)
def test_a_derived_input_is_the_formula_that_format_1_held_in_postfix_order(formula, postfix, bounds):
    derived = compile_text(f"INPUT X IN [0, 9]  INPUT Y ::= {formula}").inputs[1]
    inputs = [{"name": "X", "index": 0}, {"name": "Y", "formula": postfix}]
    stored = loads(json.dumps({"ir_version": 1, "inputs": inputs})).inputs[1]
    assert (derived.formula, (derived.low, derived.high)) == (stored.formula, bounds)


def test_soar_attributes_and_operators():
    delta = compile_text("""
        ATTRIBUTE name = "line-follower"  ATTRIBUTE "top-speed" = 3, 0.5
        FOREACH d IN {North} ACTION Go?(d) WITH name = "select-direction", direction = ?(d) END""")
    assert delta.attributes == (("name", "line-follower"), ("top-speed", 3), ("top-speed", 0.5))
    assert delta.actions == (
        Action(name="GoNorth", operator=(("name", "select-direction"), ("direction", "North"))),
    )


@pytest.mark.parametrize(
    ("quality", "shares"),
    [
        ("Near", {"Ring": 0.5, "Dot": 1}),
        ("NOT Near", {"Ring": 0.5, "Bare": 1}),
        ("(Near AND Middling)", {"Ring": 0.25, "Dot": 1}),
        ("(Near OR Middling)", {"Ring": 0.75, "Dot": 1}),
        ("(Near AND Ahead)", {"Ring": 0.125}),
        ("(Near OR Ahead)", {"Ring": 0.625, "Dot": 1}),
    ],
)
def test_an_input_matches_by_the_share_of_its_box(quality, shares):
    delta = compile_text(f"""
        INPUT Ring IN [0, 9] OF Enemy WITH Distance [0, 4], Angle [0, 360]
        INPUT Dot IN [0, 9] OF Enemy WITH Distance [1.5, 1.5], Angle [90, 100], [200, 210]
        INPUT Bare IN [0, 9] OF Enemy
        PROPERTY Near ::= Distance IN [0, 2]  PROPERTY Middling ::= Distance IN [1, 3]
        PROPERTY Ahead ::= Angle IN [0, 45], [315, 360]
        QUANTIFIER Many ::= SUM > 2 WITHIN {2 * math.log(9)}  ACTION Run
        IF Many Enemies ARE {quality} THEN Run END""")
    assert weights(delta) == approx(shares)


def test_descriptors_that_match_are_ored_and_those_for_other_subjects_are_passed_over():
    delta = compile_text("""
        INPUT OakHeight IN [0, 99]  INPUT OakWidth IN [0, 99]  INPUT LakeDepth IN [0, 99]  ACTION Look
        FOREACH size IN {Height, Width, Depth} DESCRIPTOR Over?(n) ::= ?(Object)?(size) > ?(n) END
        IF Oak IS Over50 THEN Look END""")
    assert list(weights(delta)) == ["OakHeight", "OakWidth"]
    assert Network(delta).step({"OakHeight": 0, "OakWidth": 52}).advised == {"Look": 2}


def test_statements_with_one_name_form_one_rule():
    delta = compile_text("""USE mountain_car
        RULE Swing: FOREACH (s, to) IN {(1, Right), (-1, Left)} IF ?(s) * Velocity > 0 THEN Push?(to) END END
        RULE swing STRENGTH 2: IF Position > 0.4 THEN PushRight END""")
    (rule,) = delta.rules
    assert (rule.id, rule.strength, len(rule.body), [p.line for p in rule.places]) == ("Swing", 2, 3, [2, 3])


def test_a_digest_follows_meaning():
    def digest(rule, near="X < 5"):
        head = f"INPUT X IN [0, 9]  INPUT P BOOLEAN  ACTION A, B  IF {near} THEN INFER Near END\n"
        return compile_text(head + rule).rules[-1].id

    rule = "IF X > 1 AND Near THEN A END"
    assert (
        digest(rule) == digest("\n\nif near # first\n and 1.0 < x then a end") == digest(rule, near="X < 6")
    )
    changes = [
        (">", ">="),
        ("1", "2"),
        ("AND", "OR"),
        ("A END", "B END"),
        ("A END", "NEVER A END"),
        ("1", "1 WITHIN 2"),
    ]
    assert len({digest(rule), *(digest(rule.replace(*change)) for change in changes)}) == 1 + len(changes)
    never = "IF Near THEN NEVER A END"
    assert digest(never) == digest(never, near="5 > x") != digest(never, near="X < 6")


def test_the_same_source_gives_the_same_bytes_in_any_folder(tmp_path):
    texts = []
    for folder in (tmp_path / "one", tmp_path / "two" / "deeper"):
        (folder / "parts").mkdir(parents=True)
        (folder / "advice.rtl").write_text('USE "parts/rules.rtl"  USE "parts/words.rtl"')
        (folder / "parts" / "rules.rtl").write_text('USE "words.rtl"  IF Velocity > 0 THEN Coast END')
        (folder / "parts" / "words.rtl").write_text("USE MountainCar")
        delta = compile_file(folder / "advice.rtl")
        texts.append(dumps(delta))
    assert texts[0] == texts[1]
    assert (delta.declarations, delta.rules[0].places[0].file) == (("USE mountain_car",), "parts/rules.rtl")


def test_confine_keeps_use_inside_a_folder(tmp_path):
    inside = tmp_path / "inside"
    inside.mkdir()
    (tmp_path / "private.rtl").write_text("INPUT Private")
    (inside / "link.rtl").symlink_to(tmp_path / "private.rtl")
    (inside / "own.rtl").write_text("INPUT Own")
    for target in ("../private.rtl", "link.rtl", tmp_path / "private.rtl", "../missing.rtl"):
        assert [d.code for d in check_text(f'USE "{target}"', folder=inside, confine=inside).diagnostics] == [
            "E003"
        ]
    assert compile_text('USE "own.rtl" USE cart_pole', confine=inside).inputs[0].name == "Own"
    assert compile_text('USE "link.rtl"', folder=inside).inputs[0].name == "Private"


def test_a_missing_file_is_a_diagnostic(tmp_path):
    assert [found.code for found in check_file(tmp_path / "missing.rtl").diagnostics] == ["E002"]
