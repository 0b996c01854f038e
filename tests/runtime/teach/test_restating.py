"""What the editor holds when a run is resumed after advice from elsewhere."""

from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import ratlec
from ratle import Agent
from ratle.commands.run import main as ratle_run

SWING = "RULE Swing: IF Velocity > 0 THEN PushRight # with the motion\n  ELSE PushLeft END"
MINE = f"# Mine\nUSE mountain_car\n{SWING} IF Position < -1 THEN PushRight END # the wall\n"
MORE = "# More\nIF Position > 0.3 THEN Coast END # near the top\n"
WORDS = "# Words\nUSE mountain_car\nIF Velocity > 0.05 THEN INFER Fast END\n"
FILE, RUN = Path("my.rtl"), Path("run")


def advise(**files):
    """Give the run, which may be a new one, a file NAME.rtl for each keyword."""
    agent = Agent.load(RUN) if RUN.exists() else Agent("MountainCar-v0", learner="advice-only")
    for name, text in files.items():
        Path(f"{name}.rtl").write_text(text)
        agent.advise(f"{name}.rtl")
    agent.save(RUN)


def taught(begin, text=MINE, typed=None):
    FILE.write_text(text)
    session = begin(advice=FILE, out=RUN, learner="advice-only")
    session.draft.write(typed or text, session.draft.current.revision)
    session.checkpoint()
    begin(env="MountainCar-v0", learner="advice-only")  # which lets go of the folder


def settled(begin, rules):
    """The resumed text. It must say just what the agent holds, and the same when it is resumed again."""
    text = begin(resume=RUN).draft.text
    session = begin(resume=RUN)
    review = session.review(text)
    assert (review.added, review.removed, len(review.change.rules)) == ((), (), rules)
    assert session.draft.text == text and len(session.review("").removed) == rules
    return text


def test_advice_from_ratle_run_follows_the_teachers_text(begin):
    taught(begin)
    Path("more.rtl").write_text(MORE)
    flags = ["--resume", str(RUN), "--apply", "more.rtl", "--steps", "0", "--eval-episodes", "1"]
    assert CliRunner().invoke(ratle_run, flags).exit_code == 0
    assert settled(begin, 3) == f"{MINE}\n# From more.rtl\n{MORE}"
    assert FILE.read_text() == MINE


@pytest.mark.parametrize(
    ("more", "rules"), [("# Gentler\nRULE Swing: IF Velocity > 0 THEN Coast END\n", 2), ("FORGET Swing", 1)]
)
def test_a_rule_that_was_replaced_or_forgotten_becomes_a_comment(begin, more, rules):
    taught(begin)
    advise(more=more)
    text = settled(begin, rules)
    assert "# RULE Swing: IF Velocity > 0 THEN PushRight # with the motion\n#   ELSE PushLeft END\n" in text
    assert "# Mine" in text and "# the wall" in text and ("# Gentler" in text) == (rules == 2)


def test_edits_that_were_never_applied_get_the_same_changes(begin):
    taught(begin, typed="# Later\n" + MINE + "IF Position > 0.4 THEN PushRight END\n")
    advise(more="FORGET Swing\n" + MORE)
    session = begin(resume=RUN)
    review = session.review(session.draft.text)
    assert session.draft.text.startswith("# Later\n# Mine") and session.draft.text.endswith(MORE)
    assert (len(review.added), review.removed) == (1, ())


def test_a_never_from_another_file_can_be_edited_in_the_text(begin):
    taught(begin)
    advise(more="RULE Safe: IF Position > 0.3 THEN NEVER Coast END")
    session = begin(resume=RUN)
    review = session.apply(session.draft.text.replace("0.3", "0.4"))
    assert review.added == review.removed == ("Safe",)


def test_the_teachers_own_file_may_be_applied_again(begin):
    taught(begin)
    advise(my=MINE + MORE)
    assert settled(begin, 3) == MINE + MORE


def test_a_run_of_ratle_run_opens_as_its_files_were_written(begin):
    advise(first=MINE.replace("\n", "\r\n"), more=MORE)
    assert settled(begin, 3) == f"{MINE}\n# From more.rtl\n{MORE}"


def test_used_files_that_the_page_cannot_read_are_written_in_once(begin):
    Path("words.rtl").write_text(WORDS)
    first, more = '# First\nUSE "words.rtl"\nIF Fast THEN Coast END\n', 'USE "words.rtl"\n' + MORE
    advise(first=first, more=more)
    text = settled(begin, 3)
    assert [text.count(part) for part in ("# First", WORDS, MORE, 'words.rtl"')] == [1, 1, 1, 0]


def test_a_file_that_cannot_join_the_text_is_quoted_and_its_rules_written_out(begin):
    declared = "INPUT X IN [-1.2, 0.6] INPUT V IN [-0.07, 0.07] ACTION Left, Idle, Right\n"
    first, more = f"{declared}IF V > 0 THEN Right END\n", f"{declared}# Why\nIF V < 0 THEN Left END\n"
    advise(first=first, more=more)
    text = settled(begin, 2)
    assert text.startswith(first) and "# Why" in text


@pytest.mark.parametrize("words", [WORDS.replace("0.05", "0.06"), "USE mountain_car", "IF Oops"])
def test_a_used_file_that_has_changed_leaves_the_text_alone(begin, words):
    Path("words.rtl").write_text(WORDS)
    taught(begin, text := '# Mine\nUSE "words.rtl"\n' + MORE)
    Path("words.rtl").write_text(words)
    session = begin(resume=RUN)
    assert session.draft.text == session.applied.text == text and len(session.agent.advice.rules) == 2
    Path("words.rtl").write_text("USE mountain_car")
    assert len(session.review(text).removed) == 1


def test_rules_whose_words_have_changed_meaning_are_not_written_twice(begin):
    """As in a folder of the first release: comparisons were fuzzy, and nothing names the text's file."""
    fuzzy = ratlec.compile_text(MINE.replace("< -1", "< -1 WITHIN 0.18"), name=FILE.name)
    rules = zip(fuzzy.rules, ratlec.compile_text(MINE).rules, strict=True)
    worded = tuple(replace(rule, text=exact.text) for rule, exact in rules)
    agent = Agent("MountainCar-v0", learner="advice-only")
    agent.advise(fuzzy.model_copy(update={"rules": worded, "sources": ()}))
    agent.save(RUN)
    (RUN / "applied.rtl").write_text(MINE)
    session = begin(resume=RUN)
    assert session.draft.text == MINE and len(session.review(MINE).removed) == 1


def test_rules_that_came_without_their_text_are_written_out_below(begin):
    taught(begin)
    agent = Agent.load(RUN)
    agent.advise(ratlec.compile_text("USE mountain_car\n" + MORE).model_copy(update={"sources": ()}))
    agent.save(RUN)
    assert settled(begin, 3) == MINE + "\nIF Position > 0.3 THEN Coast END\n"
