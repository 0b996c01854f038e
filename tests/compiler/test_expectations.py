"""EXPECT."""

import pytest

from ratlec import check_text, compile_text, rebuild

NAMED = """INPUT Level IN [0.5, 1]  INPUT Cars[2, 2] FIELDS (Lit BOOLEAN, Kind ONE_OF (Car, Van))
ACTION Fill, Wait
IF Level >= 0.9 THEN NEVER Fill ELSEIF Cars[1, 0].Lit OR Cars[0, 1].Kind IS Van THEN Wait END
IF Level = 0.5 WITHIN 0.01 THEN PREFER Fill TO Wait END
"""
NUMERIC = """INPUT X IN [-9, 9]  ACTION Torque IN [-2, 2], Order INTEGER IN [0, 14]
IF X > 0 THEN SET Order = 3 * X SET Torque = X / 3 END
IF X > 3 THEN NEVER Torque > 0.5 NEVER Order >= 12 END
"""


@pytest.mark.parametrize(
    ("head", "expectation", "hint"),
    [
        (NAMED, "THEN Fill", None),
        (NAMED, "Level = 0.9 THEN NEVER Fill, Wait", None),
        (NAMED, "Level = 0.6, Cars[1, 0].Lit THEN Wait", None),
        (NAMED, "Level = 0.6 AND Cars[0, 1].Kind = Van THEN Wait", None),
        (
            NAMED,
            "Level = 0.6, Cars[0, 1].Lit = TRUE THEN Wait",
            "leaves the choice open among `Fill`, `Wait`",
        ),
        (NAMED, "THEN NEVER Fill", "allows `Fill`, and chooses `Fill`"),
        (NUMERIC, "X = 1 THEN Order = 3, Torque = 0.333333, Torque > 0", None),
        (NUMERIC, "X = 9 THEN Order = 11, Torque = 0.5, NEVER Torque > 0.5, NEVER Order = 13", None),
        (NUMERIC, "X = 1 THEN Order = 4", "chooses `Order = 3`"),
        (NUMERIC, "X = 1 THEN Torque = 0.33", "chooses `Torque = 0.3333333`"),
        (NUMERIC, "X = 0 THEN Order = 0", "does not set `Order`"),
        (NUMERIC, "X = 0 THEN Torque = 0", "does not set `Torque`"),
        (NUMERIC, "X = 9 THEN NEVER Torque >= 0.5", "allows `Torque = 0.5`"),
        (NUMERIC, "X = 9 THEN NEVER Order > 10", "allows `Order = 11`"),
    ],
    ids=lambda value: "" if value in (NAMED, NUMERIC) else None,
)
def test_an_expectation_is_met_or_says_what_the_advice_does(head, expectation, hint):
    result = check_text(f"{head}EXPECT {expectation}")
    found = [(x.code, x.hint.partition(";")[0]) for x in result.diagnostics]
    assert found == ([("E404", f"the advice {hint}")] if hint else [])
    assert (result.delta is None) == bool(hint)


def test_foreach_writes_expectations_out_and_rebuilding_keeps_them():
    delta = compile_text(f"{NUMERIC}FOREACH x IN 1..3 EXPECT X = ?(x) # why\n THEN Order = 3 * ?(x) END")
    assert [(x.given, x.value) for x in rebuild(delta).expectations] == [
        ((("X", 0, x),), 3 * x) for x in (1, 2, 3)
    ]
    assert delta.expectations[1].text == "EXPECT X = 2 THEN Order = 3 * 2"


def test_an_expectation_is_checked_with_the_terms_of_earlier_advice_but_not_its_choices():
    first = compile_text("USE mountain_car  RULE Fast: IF Velocity > 0.05 THEN INFER Fast PushLeft END")
    text = "RULE Rest STRENGTH 0.5: IF Fast THEN Coast END  EXPECT Velocity = {} THEN Coast"
    codes = [
        [x.code for x in check_text(text.format(speed), after=[first]).diagnostics] for speed in (0.06, 0)
    ]
    assert codes == [[], ["E404"]]
