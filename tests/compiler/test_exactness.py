"""A comparison means what it says."""

import numpy as np
import pytest
from pytest import approx

from ratle.advice.linker import link
from ratle_ir.evaluator import evaluate
from ratlec import compile_text
from tests.compiler.network import Network


def choices(text, **columns):
    """For each row, the actions that get a vote."""
    delta = compile_text(text)
    votes = evaluate(delta, columns).votes
    return [
        "".join(action.name for action, vote in zip(delta.actions, row, strict=True) if vote) for row in votes
    ]


def test_an_or_of_comparisons_at_their_thresholds_is_false():
    text = "INPUT Leak1 IN [0, 1] INPUT Leak2 IN [0, 1] ACTION Stop, Run IF Leak1 > 0 OR Leak2 > 0 THEN Stop"
    found = choices(f"{text} ELSE Run END", Leak1=[0, 1e-30, 0.0], Leak2=[0, 0, 0.5])
    assert found == ["Run", "Stop", "Stop"]


def test_a_narrow_interval_holds():
    text = "INPUT T IN [0, 40]  ACTION Idle  IF T > 21.8 AND T < 22.2 THEN Idle END"
    assert choices(text, T=[21.8, 21.81, 22, 22.19, 22.2]) == ["", "Idle", "Idle", "Idle", ""]


def test_a_small_threshold_in_a_wide_range_is_where_it_is_written():
    text = "INPUT X IN [0, 100]  ACTION A  IF X >= 0.3 THEN A END"
    assert choices(text, X=[0, np.nextafter(0.3, 0), 0.3]) == ["", "", "A"]


def test_a_ladder_of_small_steps_takes_the_right_branch_for_every_value():
    edges = [round(0.2 * n, 1) for n in range(1, 50)]
    ladder = " ELSEIF ".join(f"X < {edge} THEN Bin[{at}]" for at, edge in enumerate(edges))
    values = np.concatenate([np.linspace(0, 10, 1001), edges, np.nextafter(edges, 0)])
    found = choices(f"INPUT X IN [0, 10]  ACTION Bin[50]  IF {ladder} ELSE Bin[49] END", X=values)
    assert found == [f"Bin[{at}]" for at in np.searchsorted(edges, values, side="right")]


def test_a_latch_does_not_close_below_its_threshold():
    text = "INPUT X IN [0, 10]  ACTION A  IF X > 9 OR Seen THEN REMEMBER Seen END  IF Seen THEN A END"
    network = Network(compile_text(text))
    scores = [network.step({"X": x}).scores["A"] for x in [8.9] * 100 + [9.01, 0, 0]]
    assert scores == [0] * 101 + [2, 2]


@pytest.mark.parametrize("band", ["", "WITHIN 2"])
def test_one_branch_fires_close_to_the_threshold(band):
    text = f"INPUT X IN [0, 10]  ACTION A, B  IF X > 5 {band} THEN A ELSE B END"
    assert choices(text, X=[4.99, np.nextafter(5, 0), 5, 5 + 1e-12, 5.01]) == ["B", "B", "B", "A", "A"]


def test_one_branch_fires_after_later_advice_makes_its_terms_fuzzy():
    first = compile_text("""INPUT X IN [0, 9]  INPUT P BOOLEAN  ACTION A, B, C
        IF P THEN INFER S INFER T END  IF S THEN A ELSEIF T THEN B ELSE C END""")
    second = compile_text(
        "IF X > 5 WITHIN 2 THEN INFER S END  IF X > 4.9 WITHIN 2 THEN INFER T END", after=[first]
    )
    x = np.linspace(4, 6, 201)
    votes = evaluate(link(link(compile_text(""), first).advice, second).advice, {"X": x, "P": 0 * x}).votes
    assert (votes.sum(axis=1).tolist(), votes.any(axis=0).all()) == ([2] * len(x), True)


def test_fuzzy_branches_keep_their_degrees():
    delta = compile_text("INPUT X IN [0, 10]  ACTION A, B  IF X > 5 WITHIN 2 THEN A ELSE B END")
    scores = evaluate(delta, {"X": [4, 5, 6]}).scores
    assert scores == approx(np.array([[0.2, 1.92], [1, 1], [1.8, 0.08]]), abs=0.005)


@pytest.mark.parametrize(
    "condition", ["Level >= 0.9", "Level IS Full", "Level >= Top", "Level >= 0.9 WITHIN 0.2"]
)
def test_never_compares_in_the_observations_number_type(condition):
    head = "INPUT Level IN [0, 1]  PARAM Top = 0.9  DESCRIPTOR Full ::= ?(Object) >= 0.9  ACTION Fill, Wait"
    delta = compile_text(f"{head}  IF {condition} THEN NEVER Fill END")
    levels = np.array([0.9, np.nextafter(np.float32(0.9), 0)], np.float32)
    assert evaluate(delta, {"Level": levels}).legal[:, 0].tolist() == [False, True]


def test_arithmetic_is_not_rearranged():
    text = "INPUT X IN [0, 1]  ACTION A, B  IF X + 0.2 > 0.3 THEN A END  IF 0.3 - 0.2 < X - 0 THEN B END"
    x = np.array([0.1, 0.3 - 0.2, np.nextafter(0.3 - 0.2, 1)])
    expected = ["A" * int(a) + "B" * int(b) for a, b in zip(x + 0.2 > 0.3, x > 0.3 - 0.2, strict=True)]
    assert choices(text, X=x) == expected


@pytest.mark.parametrize(
    ("condition", "slope", "bias"),
    [("X > 1", 2 * np.log(9) / 0.2, 0), ("X >= Level", 2 * np.log(9) / 0.2, 0), ("V[0] >= V[1]", 8, 4)],
)
def test_an_exact_threshold_can_be_learned(condition, slope, bias):
    head = "INPUT X IN [0, 2]  INPUT V[2] INTEGER IN [0, 9]  PARAM Level = 1  ACTION A"
    (unit,) = compile_text(f"{head}  IF {condition} THEN A END").units
    assert (unit.activation, unit.frozen, unit.slope, unit.bias) == ("step", False, approx(slope), bias)


def test_a_fuzzy_comparison_that_is_not_linear_has_its_band():
    head = "INPUT V[2] IN [0, 9]  PARAM Level = 4  ACTION A, B, C"
    rules = "IF V[0] * V[1] > Level WITHIN 2 THEN A END  IF V[0] >= 3 WITHIN 2 THEN B END"
    delta = compile_text(f"{head} {rules}  IF V[0] != 3 WITHIN 2 THEN C END")
    scores = evaluate(delta, {"V": [[3.0, 1], [5, 1], [1, 1]]}).scores
    assert scores[:2, 0] == approx([0.2, 1.8])
    assert scores[[2, 0], 1] == approx([0.2, 1.8])
    assert (scores[:, 2] > 1).tolist() == [False, True, True]


@pytest.mark.parametrize("band", ["", "WITHIN 1"])
@pytest.mark.parametrize("relation", ["<", "<=", ">", ">=", "=", "!="])
def test_no_comparison_holds_of_what_is_undefined(relation, band):
    head = "INPUT N INTEGER  INPUT V[2] IN [0, 9]  INPUT Picked ::= V[N]  ACTION A, B"
    rules = f"IF V[N] {relation} 1 {band} THEN A END  IF Picked {relation} 1 {band} THEN B END"
    assert choices(f"{head} {rules}", N=[-1, 2], V=[[1.0, 0], [2, 1]]) == ["", ""]
