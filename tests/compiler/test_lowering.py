"""Bands, weights, sharpening, optimization and exact rules."""

from dataclasses import replace

import pytest
from pytest import approx

from ratle_ir import RatleError, Rule
from ratle_ir.logic import And, Branch, Compare, Flag, If, Is, Never, Reward, Value
from ratlec import compile_text, rebuild
from tests.compiler.network import Network

HEAD = """
INPUT X IN [0, 100]  INPUT Y IN [0, 2]  INPUT N INTEGER IN [0, 3]  INPUT Color ONE_OF (Red, Green, Blue)
INPUT P BOOLEAN  INPUT Q BOOLEAN  INPUT R BOOLEAN  ACTION A, B
"""
ZERO = dict.fromkeys(["X", "Y", "N", "Color", "P", "Q", "R"], 0)


def steps(condition, name, values, conclusion="A"):
    """In a descriptor, a comparison is fuzzy."""
    delta = compile_text(f"{HEAD} DESCRIPTOR So ::= {condition} IF It IS So THEN {conclusion} END")
    return [Network(delta).step(ZERO | {name: value}) for value in values]


def truths(condition, name, values):
    return [step.scores["A"] for step in steps(condition, name, values)]


def kinds(text, **options):
    return [unit.kind for unit in compile_text(HEAD + text, **options).units]


@pytest.mark.parametrize(
    ("condition", "name", "low", "high"),
    [
        ("X > 50", "X", 49.5, 50.5),
        ("X >= 50", "X", 49, 50),
        ("X < 50", "X", 50.5, 49.5),
        ("50 >= X", "X", 51, 50),
        ("Y > 1", "Y", 0.9, 1.1),
        ("2 * (Y - 1) > -Y / 2", "Y", 0.7, 0.9),
        ("X > 50 WITHIN 10", "X", 45, 55),
        ("(NOT NOT X > 50) WITHIN 10", "X", 45, 55),
        ("N > 1 WITHIN 2", "N", 0, 2),
        ("N / 2 > 1", "N", 1.85, 2.15),
    ],
)
def test_a_band_runs_from_a_tenth_to_nine_tenths(condition, name, low, high):
    assert truths(condition, name, [low, high]) == approx([0.2, 1.8])


@pytest.mark.parametrize(
    ("condition", "true", "false"),
    [
        ("X IN [50, 50.01]", [50.005], [49.99, 50.02]),
        ("ABS(X - 50) < 0.01", [50], [49.98, 50.02]),
        ("ABS(X - 50) > 0.01", [49.98, 50.02], [50]),
        ("ABS(X - 50) > 0", [47, 53], [50]),
        ("1 - ABS(X - 50) / 10 > 0", [42, 58], [38, 62]),
        ("ABS(X - 50) < X - 20", [37, 90], [33]),
        ("ABS(X - 50) >= X - 20", [33], [37, 90]),
        ("X IN [0, 10], [90, 100]", [5, 95], [50]),
        ("X = 50", [50], [48, 52]),
        ("X != 50", [48, 52], [50]),
    ],
)
def test_intervals(condition, true, false):
    assert truths(condition, "X", true + false) == approx([2] * len(true) + [0] * len(false), abs=0.2)


@pytest.mark.parametrize(
    ("relation", "expected"), [("<", [1, 0, 0]), ("<=", [1, 1, 0]), (">", [0, 0, 1]), (">=", [0, 1, 1])]
)
def test_never_is_exact_at_its_threshold(relation, expected):
    assert [
        len(x.forbidden) for x in steps(f"X {relation} 50", "X", [49.999, 50, 50.001], "NEVER A")
    ] == expected


def test_never_reads_only_frozen_steps_that_nothing_else_reads():
    delta = compile_text(
        HEAD + "IF X > 5 WITHIN 1 THEN INFER Far REMEMBER Far END  IF Far AND P THEN B NEVER A END"
    )
    frozen = {unit.id for unit in delta.units if unit.frozen}
    assert frozen == {unit.id for unit in delta.units if unit.activation == "step"}
    for link in delta.links:
        if not link.source.startswith("input:"):
            is_exact = link.target[5:] in frozen or link.target == "forbid:A"
            assert (link.source.partition(":")[2] in frozen) == is_exact


def test_units_have_no_more_weight_than_they_need():
    delta = compile_text(HEAD + "IF P AND (Q OR NOT R) THEN A END")
    assert [(unit.kind, unit.bias) for unit in delta.units] == [("or", 4), ("and", -12)]
    assert {abs(link.weight) for link in delta.links} == {8, 2}


@pytest.mark.parametrize(("count", "sharpened"), [(60, 0), (80, 80)])
def test_comparisons_are_sharpened_only_where_very_many_add_up(count, sharpened):
    rules = "".join(f"IF X > {n} WITHIN 1 THEN A END " for n in range(count))
    assert kinds(rules + "IF X < 5 THEN B END").count("sharpen") == sharpened


@pytest.mark.parametrize(
    ("text", "plain", "optimized"),
    [
        ("IF P AND (Q AND R) THEN A END", 2, ["and"]),
        ("IF P AND NOT (Q OR NOT R) THEN A END", 4, ["and"]),
        ("IF X > 5 THEN A END  IF 5 < X THEN B END", 2, ["fuzzy"]),
        ("IF P AND Q THEN A END  IF Q AND P THEN B END", 2, ["and"]),
        ("IF P AND (TRUE OR X > 5) AND NOT FALSE THEN A END", 6, []),
        ("IF X > 5 AND P AND NOT P THEN A END", 3, ["constant"]),
        ("IF TRUE THEN INFER T END  IF T AND P THEN A END", 3, ["constant", "or", "and"]),
    ],
)
def test_optimization(text, plain, optimized):
    assert len(kinds(text, optimize=False)) == plain
    assert kinds(text) == optimized


def test_merging_stops_at_the_safe_fan_in():
    delta = compile_text(
        HEAD + "IF " + "".join(f"X > {n} AND (" for n in range(30)) + "P" + ")" * 30 + " THEN A END"
    )
    fan_ins = [
        sum(x.target == f"unit:{unit.id}" for x in delta.links) for unit in delta.units if unit.kind == "and"
    ]
    assert fan_ins == [12, 12, 9]


def test_strength_scales_only_links_to_actions():
    delta = compile_text(HEAD + "RULE Mild STRENGTH 0.25: IF P THEN PREFER A TO B A NEVER B END")
    outputs = {x.target: x.weight for x in delta.links if not x.target.startswith("unit:")}
    assert outputs == {"action:A": 0.75, "action:B": -0.25, "forbid:B": 1}


def exact(name, condition, conclusion):
    return Rule(
        id=name, digest="", text=f"sp {name}", exact=True, body=(If((Branch(condition, (conclusion,)),)),)
    )


def test_exact_rules():
    red_and_five = And((Is("Color", "Red"), Compare((("X", 1.0),), "=", 5.0)))
    rules = (
        exact("a*1", red_and_five, Value(("A",), 0.0)),
        exact("a*2", red_and_five, Value(("A",), -0.25)),
        exact("pay", Flag("P"), Reward(3.0)),
        exact("bar", Compare((("X", 1.0),), ">=", 5.0), Never(("B",))),
    )
    delta = rebuild(compile_text(HEAD).model_copy(update={"rules": rules}))
    assert all(unit.frozen and unit.activation == "step" for unit in delta.units)
    assert [rule.text for rule in delta.rules] == [rule.text for rule in rules]
    assert [(x.weight, x.rules) for x in delta.links if x.target == "action:A"] == [
        (0, ("a*1",)),
        (-0.25, ("a*2",)),
    ]
    found = [Network(delta).step(ZERO | {"X": x, "P": 1}) for x in (4.999, 5, 5.001)]
    assert [[step.scores["A"], step.reward, len(step.forbidden)] for step in found] == [
        [0, 3, 0],
        [-0.25, 3, 1],
        [0, 3, 1],
    ]


def test_rebuild_follows_an_edited_body_and_keeps_notes():
    delta, edited = (compile_text(f"{HEAD} IF X > {threshold} THEN A END") for threshold in (5, 7))
    rule = replace(delta.rules[0], body=edited.rules[0].body, notes=("moved",))
    rebuilt = rebuild(delta.model_copy(update={"rules": (rule,)}))
    assert (rebuilt.units, rebuilt.links) == (edited.units, edited.links)
    assert rebuilt.rules == (replace(edited.rules[0], notes=("moved",)),)


def test_a_term_whose_definition_is_taken_out_is_false():
    delta = compile_text(HEAD + "IF P THEN INFER T END  IF T THEN A ELSE B END")
    rebuilt = rebuild(delta.model_copy(update={"rules": delta.rules[1:]}))
    assert Network(rebuilt).step(ZERO | {"P": 1}).advised == {"B": 2}


def test_rebuild_refuses_what_it_cannot_lower():
    with pytest.raises(RatleError, match="no input `Z`"):
        rebuild(compile_text(HEAD).model_copy(update={"rules": (exact("r", Flag("Z"), Reward(1.0)),)}))
    halves = [
        compile_text(f"{HEAD} IF P THEN INFER {a} END IF {a} THEN INFER {b} END") for a, b in ("ST", "TS")
    ]
    with pytest.raises(RatleError, match="inferred from itself"):
        rebuild(halves[0].model_copy(update={"rules": halves[0].rules + halves[1].rules}))
