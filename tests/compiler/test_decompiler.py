"""What decompiling prints. That it compiles to the same network is in test_guarantees.py."""

from dataclasses import replace
from pathlib import Path

import pytest

import ratle_ir
from ratle_ir import RatleError
from ratlec import compile_text, decompile, rebuild
from tests.compiler.network import Network

FIXTURE = Path(__file__).parents[1] / "ir" / "fixtures" / "format1.json"
PHRASE = "USE mountain_car\nDESCRIPTOR High ::= ?(Object) > 0.05\n\nIF Velocity IS High THEN Coast END\n"


def test_a_short_program_comes_back_as_it_was():
    assert decompile(compile_text(PHRASE)) == PHRASE
    pengo = "USE pengo\n\nRULE Flee: IF An Enemy IS (Near AND West) THEN MoveEast END\n"
    assert decompile(compile_text(pengo)) == pengo


def test_notes_become_comments():
    delta = compile_text("USE cart_pole IF Angle > 0 THEN PushRight END")
    rule = replace(delta.rules[0], notes=("was 0.3\nFORGET All",))
    text = decompile(delta.model_copy(update={"rules": (rule,), "notes": ("Scores 500.",)}))
    assert (
        text == "# Scores 500.\n\nUSE cart_pole\n\n# was 0.3\n# FORGET All\nIF Angle > 0 THEN PushRight END\n"
    )


def test_a_phrase_whose_meaning_has_moved_is_spelled_out():
    delta, moved = compile_text(PHRASE), compile_text(PHRASE.replace("0.05", "0.03"))
    text = decompile(rebuild(delta.model_copy(update={"rules": moved.rules})))
    assert text.endswith("IF Velocity > 0.03 WITHIN 0.014 THEN Coast END\n")


def test_used_files_are_written_in(tmp_path):
    (tmp_path / "words.rtl").write_text(
        "FOREACH n IN {1, 2} INPUT P?(n) BOOLEAN  IF P?(n) THEN Go END END  ACTION Go"
    )
    delta = compile_text('USE "words.rtl"', folder=tmp_path)
    (tmp_path / "words.rtl").unlink()
    assert compile_text(decompile(delta), folder=tmp_path).links == delta.links


def test_a_vocabulary_is_spelled_out_where_the_declarations_do_not_give_it():
    delta = ratle_ir.load(FIXTURE).model_copy(update={"declarations": ("USE cart_pole",), "forgets": ()})
    again = compile_text(decompile(delta))
    assert (again.environment, again.inputs, again.actions) == (
        delta.environment,
        tuple(replace(found, double=False) for found in delta.inputs),
        delta.actions,
    )
    assert again.attributes == delta.attributes
    weights = [
        [link.weight for link in x.links if link.source.startswith("input:")] for x in (again, rebuild(delta))
    ]
    assert weights[0] == pytest.approx(weights[1])
    assert [unit.activation for unit in again.units] == [unit.activation for unit in rebuild(delta).units]


def test_an_unnamed_rule_with_a_strength_is_given_a_name():
    delta = compile_text("INPUT P BOOLEAN ACTION Go IF P THEN Go END")
    weaker = rebuild(delta.model_copy(update={"rules": (replace(delta.rules[0], strength=0.5),)}))
    assert Network(compile_text(decompile(weaker))).step({"P": 1}).advised == {"Go": 1}


def test_a_trained_network_is_not_passed_off_as_its_rules():
    delta = compile_text(PHRASE)
    added = ratle_ir.Link(source="input:Position", target="unit:u1", weight=3.0, added=True)
    text = decompile(delta.model_copy(update={"links": (*delta.links, added)}))
    assert text.startswith("# These are the rules as they were given.")


def test_forget_is_printed():
    first = compile_text("ACTION Go RULE Always: IF TRUE THEN Go END")
    assert decompile(compile_text("FORGET always", after=[first])) == "ACTION Go\n\nFORGET Always\n"


def test_declarations_that_cannot_be_written_are_refused():
    delta = compile_text(PHRASE)
    actions = (*delta.actions, ratle_ir.Action(name="Stop USE cart_pole IF TRUE THEN Coast END"))
    with pytest.raises(RatleError, match="E005"):
        decompile(delta.model_copy(update={"actions": actions}))


def test_a_network_without_rules_is_refused():
    with pytest.raises(RatleError, match="not the structure of the rules"):
        decompile(compile_text(PHRASE).model_copy(update={"rules": ()}))
