"""However an agent came by its advice, it gets one text that says just that, in the teacher's words."""

import pytest

import ratlec
from ratle.advice.linker import link
from ratle.explain.refining.header import with_header
from ratle.explain.refining.source import source_of
from ratle.explain.worth import forgetting
from ratle_ir import IR_VERSION, Delta

WORDS = "INPUT X IN [0, 1]  # along\nACTION A, B\n"


@pytest.fixture
def given(tmp_path):
    """Links these files in order, and returns the joined advice."""

    def apply(*files, used=(), **options):
        advice = Delta(ir_version=IR_VERSION)
        for name, text in (*used, *files):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
            if (name, text) in files:
                advice = link(advice, ratlec.compile_file(tmp_path / name, after=[advice], **options)).advice
        return advice

    return apply


def text_of(advice):
    text = source_of(advice).text
    assert sorted(x.text for x in ratlec.compile_text(text).rules) == sorted(x.text for x in advice.rules)
    return text


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_one_file_comes_back_byte_for_byte_without_an_earlier_header(given, bom, ending):
    text = bom + f"# Mine.\n{WORDS}\n\tif x>0.5 then a end;  RULE R: IF X < 0.1 THEN B END FORGET R".replace(
        "\n", ending
    )
    headed = with_header(text, ["Refined from an agent after 1,000 steps.", "Alone it scores 3."])
    assert headed.startswith(f"{bom}# Refined") and headed.count("\n") == headed.count(ending)
    assert text_of(given(("a.rtl", text))) == text_of(given(("a.rtl", headed))) == text


def test_files_that_are_used_stand_in_place_once(given):
    used = [("lib/words.rtl", WORDS), ("lib/terms.rtl", 'USE "words.rtl"\nIF X > 0.5 THEN INFER Far END # t')]
    text = text_of(
        given(("a.rtl", 'USE "lib/terms.rtl" USE "lib/words.rtl"\nIF Far THEN A END\n'), used=used)
    )
    assert text.count("# along") == text.count("# t") == 1
    assert "USE" not in text


def test_a_vocabulary_from_use_or_from_earlier_advice_is_declared(given, tmp_path):
    rule = "IF Angle > 0 THEN PushRight END  # lean\n"
    assert text_of(given(("a.rtl", rule), use="cart_pole")) == f"USE cart_pole\n\n{rule}"
    inherited = ratlec.compile_text(rule, after=[ratlec.compile_text("USE cart_pole")])
    assert text_of(inherited) == f"USE cart_pole\n\n{rule}"
    advice = given(("a.rtl", "IF X > 0 THEN A END\n"), used=[("w.rtl", WORDS)], use=tmp_path / "w.rtl")
    assert text_of(advice) == f"{WORDS}\nIF X > 0 THEN A END\n"


def test_replaced_and_forgotten_rules_go_and_repeated_declarations_stand_once(given):
    gone = "RULE R: IF X > 0.1 THEN A END\nRULE S: IF X > 0.2 THEN B END\n"
    first = f"{WORDS}# One.\n{gone}IF X > 0.3 THEN A END\n"
    second = "INPUT X IN [0, 1]\nACTION A, B\nFORGET S\nRULE R: IF X > 0.9 THEN A END  # two\n"
    assert text_of(given(("a.rtl", first), ("b.rtl", second))) == (
        f"{WORDS}# One.\nIF X > 0.3 THEN A END\n\nRULE R: IF X > 0.9 THEN A END  # two\n"
    )


def test_a_rule_whose_file_no_longer_has_it_is_decompiled(given):
    advice = given(("a.rtl", f"{WORDS}if X > 0.1 then A end\n"), ("a.rtl", f"{WORDS}if X > 0.2 then B end\n"))
    assert text_of(advice) == f"{WORDS}if X > 0.2 then B end\n\nIF X > 0.1 THEN A END\n"


def test_a_rule_that_is_pruned_from_a_foreach_is_forgotten_after_it(given):
    text = f"{WORDS}FOREACH w IN {{A, B}} RULE Go?(w): IF X > 0.5 THEN ?(w) END END\n"
    advice = given(("a.rtl", text))
    assert text_of(link(advice, forgetting(["GoA"])).advice) == f"{text}\nFORGET GoA\n"
    assert text_of(link(advice, forgetting(["GoA", "GoB"])).advice) == WORDS


def test_a_term_whose_definition_was_forgotten_is_false(given):
    advice = given(
        ("a.rtl", f"{WORDS}RULE T: IF X > 0.5 THEN INFER Far END\nif Far then A end\n"), ("b.rtl", "FORGET T")
    )
    text = source_of(advice).text
    assert "if Far then A end" in text and "IF FALSE THEN INFER Far END" in text and "RULE T" not in text


def test_an_expectation_that_a_later_file_overturns_goes(given):
    first = f"{WORDS}IF X > 0.5 THEN A END\nEXPECT X = 0.6 THEN A\nEXPECT X = 1 THEN A\n"
    text = text_of(given(("a.rtl", first), ("b.rtl", "RULE R STRENGTH 3: IF X > 0.9 THEN B END\n")))
    assert "EXPECT X = 0.6" in text and "EXPECT X = 1" not in text


def test_advice_with_no_sources_is_decompiled(given):
    advice = given(("a.rtl", f"{WORDS}if X > 0.1 then A end\n")).model_copy(update={"sources": ()})
    assert text_of(advice) == ratlec.decompile(advice)
