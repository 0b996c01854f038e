"""Each diagnostic, with the source that brings it about. UPDATE_SNAPSHOTS=1 writes the snapshots anew."""

import os
import pickle
import re
from pathlib import Path

import pytest

import ratlec
from ratlec import CompileError, check_text, compile_text, render_diagnostics

ROOT = Path(__file__).parents[2]
SNAPSHOTS = Path(__file__).with_name("snapshots")
CAR = "USE mountain_car\n"
FOREST = """INPUT Pines IN [0, 20] OF Trees WITH Height [10, 20]
PROPERTY Tall ::= Height IN [50, 80]  PROPERTY Old ::= Age IN [50, 80]
QUANTIFIER Many ::= SUM > 10
ACTION Walk
"""
ROAD = """INPUT Speed IN [0, 9]  INPUT Queue[8] INTEGER IN [0, 20]  ACTION Send[8]
INPUT Cars[5] FIELDS (Present BOOLEAN, X IN [-1, 1], Kind ONE_OF (Car, Van))
"""
EARLIER = CAR + "RULE Fast: IF Velocity > 0.05 THEN INFER Fast END"
FILES = {
    "a.rtl": b'USE "b.rtl"',
    "b.rtl": b'USE "a.rtl"',
    "latin.rtl": "# Über\nINPUT Größe".encode("latin-1"),
    "wide.rtl": "INPUT Size".encode("utf-16"),
    "typo.rtl": b"INPUT Size IN [0, 1]\nINPUT Half ::= Sise / 2",
}
CASES = {
    "missing_end": CAR + "RULE A: IF Velocity > 0 THEN PushRight\nRULE B: IF Velocty < 0 THEN PushLeft END",
    "missing_ends": CAR + "IF Velocity > 0 THEN PushRight\nIF Velocity < 0 THEN PushLeft",
    "else_if": CAR + "IF Velocity > 0 THEN PushRight ELSE IF Position > 0 THEN Coast END",
    "missing_words": CAR + "IF Velocity > 0 PushRight END\nRULE Swing IF (Velocity < 0 THEN PushLeft END",
    "misspelt_keywords": CAR
    + "IF Velocity < 0 THN PushLeft END\nIFF Position > 0 THEN Coast EDN\n"
    + "IF Position > 0.1 THEN Coast ELS PushLeft END\nINPT Fuel IN [0, 1]\n"
    + "IF Fuel > 0.5 THEN Coast ELIF Fuel > 0.1 THEN PushLeft ENDIF",
    "misspelt_names": CAR + "RULE Swing: IF Velocty > Positon THEN PushRihgt ELSE Jump END",
    "other_languages": CAR + "IF Velocity => 0 && !(Position == 0 WITHIN 0.1) THEN DO NOT Coast END // stop",
    "quotes": "ENVIRONMENT \u201cMountainCar-v0\u201d\nATTRIBUTE name = 'car'\nATTRIBUTE colour = \"red",
    "stray_characters": CAR + "IF Velocity ^ 2 > 0 THEN Coast END\nIF Position > 0 THEN Coast\x1b END",
    "spare_words": CAR + "IF Velocity > 0 THEN Coast, PushLeft END END\nIF TRUE THEN Coast END IF",
    "unexpected": CAR
    + "IF 0 < Position < 1 THEN Coast END\nIF Velocity > 0 THEN Coast OR PushLeft END\n"
    + "IF Velocity > 0 THEN END\nINPUT Fuel IN (0, 1)\nIF Fuel > 0 THEN Coast END\nREPEAT Coast END",
    "misplaced": CAR + "RULE Fuel: INPUT Fuel\nIF TRUE THEN WHILE TRUE DO Coast END",
    "nested_loop": CAR + "IF Position > 0 THEN WHILE Velocity > 0 DO Coast END END",
    "wrong_kinds": CAR
    + "INPUT Gear ONE_OF (Low, High)\nIF PushLeft OR Low OR Velocity OR Position + 1 THEN INFER Odd END\n"
    + "IF Odd > 0 OR Gear IS Hihg OR Geer IS Low THEN Odd END",
    "arrays": ROAD
    + "IF Queue > 0 OR Queue[8] > 0 OR Queue[1, 2] > 0 OR Queue[Speed] > 0 OR Speed[0] > 0 THEN Send[0] END\n"
    + "IF Cars[0] > 0 OR Cars[0].Presnt OR Present OR Cars[1].Kind IS Vann OR Cars[1].X THEN Send END",
    "aggregates": ROAD
    + "IF ANY(Queue) OR SUM(Speed) > 0 OR SUM(Queue, Queue) > 0 OR CONT(Cars.Present) > 0 THEN Send[0] END\n"
    + "IF ARGMIN(i + j FOR i IN 0..1, j IN 0..1) = 0 OR ANY(i > 0 FOR i IN 0..Speed) THEN Send[0] END\n"
    + "IF ANY(c.X > 0 WITHIN 1 FOR c IN Cars) OR ANY(speed > Speed FOR speed IN Queue) THEN Send[0] END",
    "loop_past_the_end": ROAD + "IF SUM(Queue[i] FOR i IN 0..8) > 3 THEN Send[0] END",
    "comprehension_syntax": ROAD
    + "IF ANY(c.X > 0 FOR c IN Cars IF c.Present) THEN Send[0] END\n"
    + "IF SUM(Queue[i] FOR i IN 0 TO 3) > 0 THEN Send[ARGMIN(Queue) END\nUSE robot.rtl",
    "parameters": "PARAM Level = 50 IN [10, 40]\nPARAM Size = 3\nCONST Top = 2 IN [0, 3]\nINPUT Row[Size]\n"
    + "INPUT Bins[4]\nINPUT size\nACTION Go\nIF Bins[ROUND(Size)] > 0 THEN Go END",
    "numeric_actions": "INPUT Heat IN [0, 99]\nACTION Torque IN [-2, 2]\nACTION Idle\nACTION Gear INTEGER\n"
    + "IF Heat > 1 THEN Torque NEVER Torque = 1 SET Torqe = 1 END\nIF Heat > 2 THEN Torque = 1 END\n"
    + "IF Heat > 3 THEN SET Torque 1 END",
    "named_actions": CAR + "IF Velocity > 0 THEN SET Coast = 1 NEVER Coast > 1 Coast[0] END",
    "malformed_expectations": CAR
    + "INPUT Twice ::= 2 * Position\nEXPECT Twice = 1 THEN Coast\nEXPECT Position > 0 THEN Coast\n"
    + "EXPECT Position = 0, Position = 1 THEN Coast\nEXPECT THEN Coast OR PushLeft",
    "unmet_expectations": CAR
    + "RULE Swing: IF Velocity > 0 THEN PushRight END\nEXPECT Velocity = 0.01 THEN PushLeft\n"
    + "EXPECT Velocity = 0 THEN PushRight\nEXPECT Velocity = 0.01 THEN NEVER Coast",
    "arithmetic": CAR
    + "INPUT Ratio ::= Position DIV 0\nINPUT Angle ::= ATAN2(Position)\nINPUT Early ::= Late\nINPUT Late\n"
    + "IF Position / (2 - 2) > 1e999 THEN Coast END",
    "cycle_of_terms": CAR + "IF Second THEN INFER First END\nIF First OR Velocity > 0 THEN INFER Second END",
    "cycle_of_descriptors": CAR + "DESCRIPTOR Odd ::= ?(Object) IS Odd\nIF Position IS Odd THEN Coast END",
    "cycle_of_files": 'USE "a.rtl"',
    "missing_files": 'USE "nowhere.rtl"\nUSE MountinCar\nUSE "../outside.rtl"\nIF TRUE THEN Coast END',
    "not_utf8": 'USE "latin.rtl"\nUSE "wide.rtl"',
    "in_another_file": 'USE "typo.rtl"',
    "duplicates": CAR
    + 'ENVIRONMENT "Acrobot-v1"\nINPUT position\nINPUT Fuel AT 0\nINPUT Gear ONE_OF (Low, LOW)\n'
    + "ACTION Coast\nIF TRUE THEN INFER Velocity END",
    "declarations": "INPUT A IN [1, 0]\nINPUT B BOOLEAN IN [0, 1]\nINPUT C AT 1.5\nINPUT True\n"
    + "ACTION Up = [1], Down\nRULE R STRENGTH 2: IF TRUE THEN Up END\nRULE R STRENGTH 3: IF TRUE THEN Up END",
    "in_foreach": CAR
    + "FOREACH way IN {Left, Up, Down}\n  IF Position > 0 THEN Push?(way) END\nEND\n"
    + "FOREACH n IN {0.1} IF Position > n THEN INFER Past?(n) Push?(way) END END",
    "foreach_rows": CAR + "FOREACH (a, b) IN {(0, 0.2), 0.3} IF Position IN [?(a), ?(b)] THEN Coast END END",
    "in_descriptor": "INPUT DistToOak IN [0, 9]\nACTION Walk\n"
    + "DESCRIPTOR CloserThan?(Other) ::= DistTo?(Object) - DistTo?(Other) < 0\n"
    + "IF Oak IS CloserThanElm OR Oak IS FartherThanElm THEN Walk END",
    "phrases": FOREST
    + "IF Many Trees ARE Tall OR Many Trees ARE Old THEN Walk END\n"
    + "IF Some Trees ARE Tall OR Many Tress ARE Tall OR Pines IS Tall THEN Walk END\n"
    + "IF Many Trees ARE (Height > 5) THEN Walk END",
    "after_earlier": "FORGET Fats\nIF Fast THEN NEVER Coast END\nIF Fast OR Position > 0 THEN INFER Fast END",
    "out_of_range": CAR + "IF Velocity > 0.7 OR ABS(Position) < -1 THEN Coast END",
    "bands": "INPUT Speed\nINPUT Fuel IN [0, 1]\nACTION Go\n"
    + "DESCRIPTOR Fast ::= ?(Object) > 3\nIF Speed IS Fast AND Fuel = 0.5 THEN Go END",
    "never_fires": CAR
    + "IF Position > 0.2 AND Position < 0.1 THEN Coast END\n"
    + "IF Velocity > 0 THEN Coast ELSEIF Velocity > 0.01 THEN PushLeft END\n"
    + "IF TRUE THEN Coast ELSE PushLeft END\nREPEAT Coast UNTIL TRUE END",
    "unused_term": CAR + "IF Velocity > 0 THEN INFER Moving END",
    "advised_and_discouraged": CAR + "IF Velocity > 0 THEN Coast END\nIF 0 < velocity THEN DO_NOT Coast END",
    "repeated_rule": CAR + "IF Velocity > 0 THEN Coast END\nif velocity > 0.0 then coast end",
    "forgotten_at_once": CAR + "RULE Idle: IF TRUE THEN Coast END\nFORGET Idle",
    "wide_letters": "INPUT 速度 IN [0, 1]\nACTION 進む\nIF\t速度 > 0.5 AND 位置 > 0 THEN 進む END",
}


@pytest.mark.parametrize("case", CASES)
def test_snapshot(case, tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    after = [compile_text(EARLIER)] if case == "after_earlier" else []
    result = check_text(CASES[case], folder=tmp_path, confine=tmp_path, after=after)
    shown = render_diagnostics(result.diagnostics) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (SNAPSHOTS / f"{case}.txt").write_text(shown, encoding="utf-8")
    assert result.diagnostics
    assert shown == (SNAPSHOTS / f"{case}.txt").read_text(encoding="utf-8")
    assert (result.delta is None) == ("error[" in shown)


def test_every_code_is_documented_and_tested():
    def codes(paths):
        return {code for path in paths for code in re.findall(r"\b[EW][0-5]\d\d\b", path.read_text("utf-8"))}

    package = Path(ratlec.__file__).parent
    raised = codes([*package.glob("*.py"), *package.glob("syntax/*.py"), *package.glob("resolve/*.py")])
    assert raised <= codes([ROOT / "docs" / "diagnostics.md"])
    assert raised <= codes([*SNAPSHOTS.iterdir(), *Path(__file__).parent.glob("test_*.py")])


def test_an_error_is_data_too():
    with pytest.raises(CompileError) as caught:
        compile_text(CAR + "IF Velocty > 0 THEN Coast END", name="car.rtl")
    (found,) = caught.value.diagnostics
    assert (found.severity, found.code, found.hint) == ("error", "E201", "did you mean `Velocity`?")
    assert (found.span.file, found.span.line, found.span.column, found.span.end_column) == (
        "car.rtl",
        2,
        4,
        11,
    )
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value) == str(found)


def test_a_long_line_is_cut_around_the_place():
    (found,) = check_text(
        CAR + "IF " + "TRUE AND " * 500 + "Oops" + " AND TRUE" * 500 + " THEN Coast END"
    ).diagnostics
    _, _, line, pointer = str(found).splitlines()
    assert len(line) < 300
    assert line[pointer.index("^") :].startswith("Oops")


def test_an_editor_gets_names_from_text_with_errors():
    words = check_text(FOREST + "RULE Look: IF Pines > 3 THEN INFER Wooded END\nIF Woo").completions()
    assert "MULTIACTION" in words["keyword"]
    assert "mountain_car" in words["vocabulary"]
    assert [words[kind] for kind in ("input", "action", "term", "group", "quantifier", "rule")] == [
        ["Pines"],
        ["Walk"],
        ["Wooded"],
        ["Trees"],
        ["Many"],
        ["Look"],
    ]
