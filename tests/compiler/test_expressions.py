"""Named numbers, arrays, aggregates and numeric actions. Their meaning at large is in test_guarantees.py."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import ratle_ir
from ratle_ir import Control, Parameter
from ratle_ir.operators import OPERATORS
from ratlec import check_file, check_text, compile_text, decompile, rebuild
from tests.compiler.network import Network

SAMPLES = sorted(Path(__file__).with_name("samples").iterdir())


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
@pytest.mark.parametrize("declared", [True, False], ids=["as declared", "spelled out"])
def test_a_sample_passes_through_every_stage_and_back(path, declared):
    result = check_file(path)
    assert not result.diagnostics
    delta = ratle_ir.loads(ratle_ir.dumps(result.delta))
    assert rebuild(delta) == result.delta
    again = compile_text(decompile(delta if declared else delta.model_copy(update={"declarations": ()})))
    for part in ("inputs", "actions", "controls", "parameters"):
        assert getattr(again, part) == getattr(delta, part)
    assert [x.given for x in again.expectations] == [x.given for x in delta.expectations]
    assert [x.test for x in again.units] == [x.test for x in delta.units]
    assert [x.weight for x in again.links] == approx([x.weight for x in delta.links])


@pytest.mark.parametrize(
    "text",
    [
        "A - (B - C) - -3 > -(A * B)",
        "A / (B * C) * A MOD 2 + (A + B) <= (A + B) DIV 2",
        "-A * B IN [-1, C + 1]",
        "2 * (A > B OR NOT C < 0) >= MIN(A, (B IN [0, 1]), C)",
        "ALL(c.K IS NOT Up AND (c.X > 0 OR c.X < A) FOR c IN Cars WHERE c.X != 1)",
        "SUM(x * Cars[i].X FOR x IN Cars.X, i IN -1..1 WHERE i > 0) < MAX(Cars.X)",
        "NOT (Cars[ARGMIN(Cars.X)].K IS Down)",
    ],
)
def test_an_expression_is_printed_as_it_was_written(text):
    head = "INPUT A INPUT B INPUT C INPUT Cars[2] FIELDS (X, K ONE_OF (Up, Down)) ACTION Go"
    assert f"IF {text} THEN" in compile_text(f"{head} IF {text} THEN Go END").rules[0].text


def test_a_new_operator_needs_only_its_entry_in_the_table(monkeypatch):
    monkeypatch.setitem(OPERATORS, "HALF", replace(OPERATORS["SIN"], meaning=lambda np, x: x / 2))
    delta = compile_text("INPUT X  ACTION Go  IF Half(X) > 0.25 THEN Go END")
    assert "HALF(X) > 0.25" in decompile(delta)
    assert [Network(delta).step({"X": x}).advised for x in (0.5, 0.6)] == [{}, {"Go": 2}]


def test_fields_are_the_last_axis_and_each_part_counts_its_own_slots():
    delta = compile_text("""
        INPUT Speed  INPUT Cars[5] FIELDS (Present BOOLEAN, X IN [-2, 2])  INPUT Last
        INPUT View[7, 7] FROM "image" FIELDS (Kind ONE_OF (Unseen, Wall), Color INTEGER IN [0, 5])
        INPUT Way FROM "direction" INTEGER  INPUT More FROM "image"
    """)
    assert [(x.name, x.part, x.index, x.shape, x.stride, x.type) for x in delta.inputs] == [
        ("Speed", None, 0, (), 1, "real"),
        ("Cars.Present", None, 1, (5,), 2, "boolean"),
        ("Cars.X", None, 2, (5,), 2, "real"),
        ("Last", None, 11, (), 1, "real"),
        ("View.Kind", "image", 0, (7, 7), 2, "one_of"),
        ("View.Color", "image", 1, (7, 7), 2, "integer"),
        ("Way", "direction", 0, (), 1, "integer"),
        ("More", "image", 98, (), 1, "real"),
    ]


@pytest.mark.parametrize("text", ["INPUT A[4]  INPUT B AT 3", "INPUT B AT 3  INPUT A[4] AT 0"])
def test_an_array_takes_all_its_slots(text):
    assert [found.message for found in check_text(text).diagnostics] == ["two inputs take slot 3"]


def test_an_aggregate_is_one_unit_whatever_the_arrays_size():
    deltas = [
        compile_text(f"INPUT V[{size}] IN [0, 1]  ACTION Go  IF COUNT(v > 0.5 FOR v IN V) > 2 THEN Go END")
        for size in (10, 100_000)
    ]
    assert [(len(delta.units), len(delta.links)) for delta in deltas] == [(1, 1), (1, 1)]


def test_the_shortest_of_many_queues_is_one_statement():
    delta = compile_text("INPUT Queue[5000] INTEGER  ACTION Send[5000]  IF TRUE THEN Send[ARGMIN(Queue)] END")
    queues = np.ones(5000)
    queues[[1234, 1500]] = 0
    assert Network(delta).step({"Queue": queues}).advised == {"Send[1234]": 2}


@pytest.mark.parametrize(
    ("rows", "items"),
    [("0..2", "012"), ("Top - 1..Top", "23"), ("2..1", ""), ("{Top}", "3"), ("-1..0", ["-1", "0"])],
)
def test_foreach_counts_with_both_ends(rows, items):
    head = "CONST Top = 3  INPUT X INTEGER IN [-9, 9]  ACTION Go"
    delta = compile_text(f"{head}  FOREACH n IN {rows} IF X = ?(n) THEN Go END END")
    assert [x for x in range(-2, 5) if Network(delta).step({"X": x}).advised] == list(map(int, items))


def test_an_inner_foreach_may_count_up_to_the_outer():
    delta = compile_text("FOREACH i IN 0..2 FOREACH j IN 0..?(i) - 1 ACTION Swap?(j)?(i) END END")
    assert [action.name for action in delta.actions] == ["Swap01", "Swap02", "Swap12"]


def test_new_words_stay_usable_as_names():
    names = [
        "Count",
        "Min",
        "Sum",
        "Set",
        "Param",
        "Const",
        "From",
        "Fields",
        "For",
        "Where",
        "Expect",
        "Any",
    ]
    inputs = " ".join(f"INPUT {name} INTEGER IN [0, 9] OF {name} WITH Size [0, 1]" for name in names)
    tests = " AND ".join(f"{name} > 0 AND 0 < {name} AND Some {name} ARE Small" for name in names)
    text = f"""{inputs}  ACTION {", ".join(names)}  QUANTIFIER Some ::= > 0  PROPERTY Small ::= Size IN [0, 1]
        RULE Set: IF {tests} THEN {" ".join(names)} Set ELSEIF 3 < Set THEN Set ELSE Set END
        REPEAT Set UNTIL -Set < MIN(Min, Count) END"""
    delta = compile_text(text)
    assert Network(delta).step(dict.fromkeys(names, 1)).advised == dict.fromkeys(names, 2) | {"Set": 4}
    assert compile_text(decompile(delta)).units == delta.units


def test_an_action_called_set_may_be_set_or_come_before_an_element():
    named = compile_text("ACTION Set, Send[2]  IF TRUE THEN Set Send[1] END")
    assert Network(named).step({}).advised == {"Set": 2, "Send[1]": 2}
    numeric = compile_text("ACTION Set[2] IN [0, 1]  IF TRUE THEN SET Set[0] = 0.5 SET Set[1] = 7 END")
    assert Network(numeric).step({}).targets == {"Set[0]": 0.5, "Set[1]": 1}


def test_settings_are_averaged_by_strength_and_by_truth():
    delta = compile_text("""INPUT X IN [0, 10]  ACTION Torque IN [-2, 2], Order INTEGER IN [0, 4]
        RULE Firm STRENGTH 3: IF X > 1 THEN SET Torque = 9 SET Order = 2.6 END
        RULE Soft: IF X > 5 WITHIN 2 THEN SET Torque = -1 END""")
    assert delta.controls == (
        Control(name="Torque", low=-2, high=2),
        Control(name="Order", low=0, high=4, integer=True),
    )
    silent, firm, both = (Network(delta).step({"X": x}) for x in (0, 2, 6))
    assert (silent.targets, firm.targets) == ({}, {"Torque": 2, "Order": 3})
    assert both.targets["Torque"] == approx((3 * 2 - 0.9) / 3.9)
    assert sorted(firm.scores, key=firm.scores.get, reverse=True)[:3] == [
        ("Order", 3),
        ("Order", 2),
        ("Order", 4),
    ]


TUNED = """PARAM Level = 5 IN [0, 9]  INPUT X IN [0, 9]  INPUT Gap ::= X - Level
ACTION Order INTEGER IN [0, 9]
RULE Fill: IF X < Level THEN SET Order = Level END
RULE Stop: IF Gap > 0 THEN NEVER Order > Level END
"""


def test_a_tuned_param_moves_everything_but_never():
    delta = compile_text(TUNED)
    tuned = delta.model_copy(update={"parameters": (replace(delta.parameters[0], value=7.0),)})
    step = Network(tuned).step({"X": 6})
    assert (step.targets, step.forbidden) == ({"Order": 7}, {("Order", n) for n in range(6, 10)})
    assert decompile(tuned).startswith("PARAM Level = 7 IN [0, 9]\n")


def test_a_never_is_replaced_when_its_param_is_given_anew():
    first, second = compile_text(TUNED), compile_text(TUNED.replace("= 5", "= 6"))
    assert [a.digest == b.digest for a, b in zip(first.rules, second.rules, strict=True)] == [True, False]


def test_later_advice_reads_a_param_or_gives_it_anew():
    first = compile_text(TUNED)
    assert compile_text("IF Gap > Level THEN SET Order = 0 END", after=[first]).parameters == first.parameters
    assert compile_text("CONST level = 2", after=[first]).parameters == (Parameter(name="level", value=2),)


def test_a_descriptor_takes_an_element():
    delta = compile_text("""INPUT Cars[2] FIELDS (X IN [0, 99], K ONE_OF (Up, Down))  ACTION A, B
        DESCRIPTOR Big ::= ?(Object) > 50  DESCRIPTOR Far ::= ?(Object).X IS Big AND ?(Object).K IS Up
        IF Cars[0].X IS Big THEN A END  IF Cars[1] IS Far THEN B END""")
    step = Network(delta).step({"Cars.X": [50.5, 60], "Cars.K": [1, 0]})
    assert step.scores == approx({"A": 1.8, "B": 2}, abs=0.05)


def test_a_value_beside_a_descriptor_reads_back_the_same_where_its_input_may_be_undefined():
    delta = compile_text(SAMPLES[0].read_text().replace("NOT (Van OR Bus)", "NOT (Long OR Bus)"))
    assert [x.digest for x in compile_text(decompile(delta)).rules] == [x.digest for x in delta.rules]


def test_an_editor_is_offered_the_new_names():
    words = check_file(SAMPLES[0]).completions()
    assert {"ARGMIN", "CLIP", "EXPECT", "WHERE"} <= set(words["keyword"])
    assert (words["parameter"], words["action"]) == (["Lanes", "Last", "Gap"], ["Wait", "Send", "Look"])
    assert ("Cars" in words["input"], "Present" in words["field"]) == (True, True)
