"""The worked examples of chapter 6 of Maclin's thesis, Figures 26 to 35."""

import pytest
from pytest import approx

from ratlec import compile_text
from tests.compiler.network import Network

SIZES = "INPUT Small BOOLEAN  INPUT Medium BOOLEAN  INPUT AtGoal BOOLEAN  ACTION MoveForward, ApplyBrake\n"
FOREST = """
INPUT Bare IN [0, 20] OF Trees WITH Height [40, 60], Leaves [0, 1]
INPUT Lush IN [0, 20] OF Trees WITH Height [40, 60], Leaves [2, 4]
INPUT Thin IN [0, 20] OF Trees WITH Height [40, 60], Leaves [1, 3]
INPUT High IN [0, 20] OF Trees WITH Height [60, 80], Leaves [1, 5]
PROPERTY Tall ::= Height IN [50, 80]
PROPERTY Leafy ::= Leaves IN [2, 5]
ACTION Rest
IF Many Trees ARE (Tall AND Leafy) THEN Rest END
"""
SLOPE = 4.3944


def into(delta, target):
    return {link.source: link.weight for link in delta.links if link.target == target}


def sizes(small=0, medium=0, at_goal=0):
    return {"Small": small, "Medium": medium, "AtGoal": at_goal}


def test_figure_26_a_descriptor_is_one_unit_with_its_signs_put_right():
    delta = compile_text("""
        INPUT DistToTree1 IN [0, 100]  INPUT DistToTree2 IN [0, 100]  ACTION Go
        DESCRIPTOR CloserThan?(Other) ::= (DistTo?(Object) - DistTo?(Other)) < 0
        IF Tree1 IS CloserThanTree2 THEN Go END""")
    (unit,) = delta.units
    assert (unit.kind, unit.bias, unit.label) == ("fuzzy", 0, "Tree1 IS CloserThanTree2")
    assert into(delta, "unit:u1") == approx(
        {"input:DistToTree1": -4.39, "input:DistToTree2": 4.39}, abs=0.005
    )
    values = [
        Network(delta).step({"DistToTree1": d, "DistToTree2": 50}).units["u1"] for d in (49.5, 50, 50.5)
    ]
    assert values == approx([0.9, 0.5, 0.1])


def test_figure_27_a_sum_quantifier_weighs_each_input_by_its_match():
    delta = compile_text("QUANTIFIER Many ::= SUM > 10" + FOREST)
    (unit,) = delta.units
    assert unit.bias == approx(-10 * SLOPE, rel=1e-4)
    shares = {source: weight / SLOPE for source, weight in into(delta, "unit:u1").items()}
    assert shares == approx({"input:Lush": 0.5, "input:Thin": 0.25, "input:High": 0.75}, rel=1e-4)


def test_figure_28_another_quantifier_tests_each_input_and_ors_them():
    delta = compile_text("QUANTIFIER Many ::= > 10 WITHIN 1" + FOREST)
    assert [unit.kind for unit in delta.units] == ["fuzzy", "fuzzy", "fuzzy", "or"]
    assert [into(delta, f"unit:u{n}") for n in (1, 2, 3)] == [
        approx({f"input:{name}": share * SLOPE}, rel=1e-4)
        for name, share in [("Lush", 0.5), ("Thin", 0.25), ("High", 0.75)]
    ]
    assert Network(delta).step({"Bare": 20, "Lush": 15, "Thin": 20, "High": 10}).advised == {}
    assert Network(delta).step({"Bare": 0, "Lush": 0, "Thin": 0, "High": 16}).advised == {"Rest": 2}


def test_figure_29_infer_names_a_unit():
    delta = compile_text(SIZES + "IF (Small OR Medium) THEN INFER NotLarge END")
    (term,) = delta.terms
    assert (term.name, delta.units[0].bias) == ("NotLarge", -4)
    assert into(delta, "unit:u1") == {"input:Small": 8, "input:Medium": 8}
    values = [Network(delta).step(sizes(*pair)).units[term.unit] for pair in [(0, 0), (0, 1), (1, 0), (1, 1)]]
    assert values == approx([0, 1, 1, 1], abs=0.01)


def test_figure_30_remember_is_true_one_step_later():
    delta = compile_text(SIZES + "IF (Small OR Medium) THEN REMEMBER NotLarge END")
    (state,) = [unit for unit in delta.units if unit.kind == "state"]
    unit, network = delta.terms[0].unit, Network(delta)
    assert list(into(delta, f"unit:{unit}")) == [f"previous:{state.id}"]
    assert [network.step(sizes(s)).units[unit] for s in (1, 0, 0, 1, 1)] == approx([0, 1, 0, 0, 1], abs=0.01)


@pytest.mark.parametrize(("keyword", "expected"), [("INFER", [1, 1, 0, 0]), ("REMEMBER", [0, 1, 1, 0])])
def test_figure_31_a_new_definition_is_ored_into_a_term(keyword, expected):
    delta = compile_text(f"{SIZES} IF Small THEN {keyword} Light END  IF Medium THEN {keyword} Light END")
    unit, network = delta.terms[0].unit, Network(delta)
    assert len(into(delta, f"unit:{unit}")) == 2
    steps = [sizes(small=1), sizes(medium=1), sizes(), sizes()]
    assert [network.step(inputs).units[unit] for inputs in steps] == approx(expected, abs=0.01)


def test_figure_31_a_new_reason_for_an_action_is_only_a_link():
    delta = compile_text(SIZES + "IF Small THEN MoveForward END  IF Medium THEN MoveForward END")
    assert not delta.units
    assert into(delta, "action:MoveForward") == {"input:Small": 2, "input:Medium": 2}


@pytest.mark.parametrize(
    ("conclusion", "action", "weight"),
    [("MoveForward", "MoveForward", 2), ("DO_NOT ApplyBrake", "ApplyBrake", -2)],
    ids=["figure_32", "figure_34"],
)
def test_a_negated_condition_gets_a_unit_of_its_own(conclusion, action, weight):
    delta = compile_text(f"{SIZES} IF NOT AtGoal THEN {conclusion} END")
    assert [(unit.kind, unit.bias) for unit in delta.units] == [("not", 4)]
    assert into(delta, "unit:u1") == {"input:AtGoal": -8}
    assert into(delta, f"action:{action}") == {"unit:u1": weight}


def test_figure_33_alternatives_get_a_link_each():
    delta = compile_text("""
        INPUT GoalIsNorthAndEast BOOLEAN  ACTION MoveNorth, MoveEast, MoveWest
        IF GoalIsNorthAndEast THEN (MoveNorth OR MoveEast) END""")
    assert [(link.source, link.target, link.weight) for link in delta.links] == [
        ("input:GoalIsNorthAndEast", "action:MoveNorth", 2),
        ("input:GoalIsNorthAndEast", "action:MoveEast", 2),
    ]


@pytest.mark.parametrize(
    "episode",
    [
        # Surrounded, Open, the action just taken, and the one advised
        [(0, 0, None, None), (1, 0, "Wait", "Push"), (1, 0, "Push", "Move"), (0, 0, "Move", "Push")],
        [(1, 0, None, "Push"), (0, 1, "Push", "Move"), (1, 1, "Move", "Wait"), (1, 1, "Wait", None)],
        [(1, 0, None, "Push"), (0, 0, "Wait", None), (0, 0, "Push", None), (0, 1, "Move", None)],
    ],
    ids=["goes round again", "ends between passes", "is dropped when not followed"],
)
def test_figure_35_a_plan_in_a_loop(episode):
    delta = compile_text("""
        INPUT Surrounded BOOLEAN  INPUT Open BOOLEAN  ACTION Push, Move, Wait
        WHEN Surrounded REPEAT MULTIACTION Push Move END UNTIL Open THEN Wait END""")
    assert [unit.kind for unit in delta.units].count("state") == 2
    network = Network(delta)
    for surrounded, is_open, taken, advised in episode:
        step = network.step({"Surrounded": surrounded, "Open": is_open}, taken)
        assert step.advised == ({advised: 2} if advised else {})
