"""Advice that follows earlier advice."""

import pytest

from ratlec import CompileError, check_text, compile_text

FIRST = """USE mountain_car
DESCRIPTOR High ::= ?(Object) > 0.05
RULE Fast: IF Velocity IS High THEN INFER Fast END
RULE Rest: IF Fast THEN Coast END
"""


@pytest.fixture(scope="module")
def first():
    return compile_text(FIRST)


def sources(delta, target):
    return [link.source for link in delta.links if link.target == target]


def test_the_vocabulary_and_terms_of_earlier_advice_are_in_scope(first):
    delta = compile_text(
        "INPUT Twice ::= 2 * Position  IF fast THEN PushLeft END IF Twice IS High THEN Coast END",
        after=[first],
    )
    assert (delta.environment, delta.actions, delta.inputs[:2]) == (
        first.environment,
        first.actions,
        first.inputs,
    )
    assert sources(delta, "action:PushLeft") == ["term:Fast"]
    assert not delta.terms


def test_a_term_that_is_extended_is_read_whole(first):
    result = check_text("IF Position > 0 THEN INFER FAST END  IF Fast THEN PushLeft END", after=[first])
    assert not result.diagnostics
    assert [term.name for term in result.delta.terms] == ["Fast"]
    assert sources(result.delta, "action:PushLeft") == ["term:Fast"]


@pytest.mark.parametrize("vocabulary", ["USE mountain_car", ""])
def test_an_edited_file_does_not_count_the_rules_that_it_replaces_as_earlier(first, vocabulary):
    edited = FIRST.replace("USE mountain_car", vocabulary) + "IF Fast THEN NEVER PushLeft END"
    delta = compile_text(edited, after=[first])
    assert sources(delta, "action:Coast") == [f"unit:{delta.terms[0].unit}"]


def test_forget_takes_a_rule_and_its_terms_out_of_scope(first):
    second = compile_text("FORGET fast", after=[first])
    assert (second.forgets, second.rules, second.links) == (("Fast",), (), ())
    codes = [
        d.code for d in check_text("FORGET Fast  IF Fast THEN Coast END", after=[first, second]).diagnostics
    ]
    assert codes == ["E201"]


def test_a_file_that_forgets_can_be_applied_again(first):
    second = compile_text("FORGET Rest", after=[first])
    assert compile_text("FORGET Rest", after=[first, second]) == second


def test_a_definition_replaces_the_inherited_one_of_its_name(first):
    text = """DESCRIPTOR High ::= ?(Object) > {0}  QUANTIFIER Many ::= SUM > {0}
        INPUT More ::= Position + {0}  RULE Go: IF More IS High THEN Coast END"""
    second = compile_text(text.format(0.1), after=[first])
    edited = compile_text(text.format(0.2), after=[first, second])
    assert edited == compile_text(text.format(0.2), after=[first])
    assert [link.source for link in edited.links].count("input:More") == 1


def test_a_rule_may_be_forgotten_and_given_anew(first):
    delta = compile_text("FORGET Rest  RULE Rest: IF Position > 0 THEN Coast END", after=[first])
    assert (delta.forgets, [rule.id for rule in delta.rules]) == (("Rest",), ["Rest"])


def test_a_delta_cannot_make_the_compiler_read_a_file(first, tmp_path):
    (tmp_path / "words.rtl").write_text("USE mountain_car  DESCRIPTOR Private ::= TRUE")
    edited = first.model_copy(update={"declarations": (f'USE "{tmp_path / "words.rtl"}"',)})
    assert compile_text("IF Velocity > 0 THEN Coast END", after=[edited]).inputs == first.inputs
    with pytest.raises(CompileError, match="no descriptor matches `Private`"):
        compile_text("IF Velocity IS Private THEN Coast END", after=[edited])
