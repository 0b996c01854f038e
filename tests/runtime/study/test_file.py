import pytest

from ratle.study import StudyError
from ratle.study.file import read_study

CLEAN = 'title = "Café"\nenv = "CartPole-v1"\nsteps = 100\n\n[[condition]]\nname = "A"\n'


def read(tmp_path, content):
    (tmp_path / "s.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_study(tmp_path / "s.toml")


def test_a_file_saved_on_windows_is_the_same_study(tmp_path):
    assert read(tmp_path, "\ufeff" + CLEAN.replace("\n", "\r\n")) == read(tmp_path, CLEAN)


def test_conditions_take_what_they_leave_unsaid(tmp_path):
    text = """
        env = "X"
        env_args = {size = 1}
        settings = {rate = 0.1, batch = 32}
        steps = 100
        seeds = 3
        condition = [
            {name = "A", settings = {rate = 0.2}, env_args = {wind = 2}},
            {name = "B", learner = "thesis", env = "Y", episodes = 5, seeds = [7], advice = "a.rtl@2"},
        ]"""
    a, b = read(tmp_path, text).conditions()
    assert (a.settings, a.env_args) == ({"rate": 0.2, "batch": 32}, {"size": 1, "wind": 2})
    assert (a.steps, a.seeds, a.baseline) == (100, [0, 1, 2], "A")
    assert (b.settings, b.env_args, b.steps, b.episodes) == ({}, {}, None, 5)
    assert (b.seeds, b.advice, b.baseline) == ([7], ["a.rtl@2"], "A")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "isn't UTF-8 text"),
        (CLEAN.encode("cp1252"), "isn't UTF-8 text"),
        (CLEAN + "advice = \u201ca.rtl\u201d", "(?s)line 7.*straight quotes"),
        (CLEAN + 'advice = "my\\advice.rtl"', "write paths with /"),
        (CLEAN + "steps = 20,000", "20_000"),
        (CLEAN + "sedes = 3", "condition `A`: there is no key `sedes`; did you mean `seeds`"),
        (CLEAN + "eval_episodes = 3", "`eval_episodes` belongs at the top"),
        (CLEAN + "seeds = 1_000_000_000_000", "from 1 to 100,000"),
        (CLEAN + 'seeds = "3"', "a count, or a list"),
        (CLEAN + "seeds = [1, 1]", "a seed twice"),
        (CLEAN + "steps = -1", "`steps` can't be -1"),
        (CLEAN + "steps = 5\nepisodes = 5", "either `steps` or `episodes`"),
        (CLEAN + "steps = 1_000_000\neval_every = 1", "more than 10,000 evaluations"),
        (CLEAN + 'baseline = "a"', "no condition `a`; did you mean `A`"),
        (CLEAN + '[[condition]]\nname = "A"', "two conditions are called `A`"),
        (CLEAN + "[[condition]]", "condition 2: `name` is missing"),
        (CLEAN + '[[comparison]]\ncondition = "A"\nagainst = "A"\nat = "end"', 'comparison 1: .*"final"'),
        (CLEAN.replace("[[condition]]", "[condition]"), r"under a line `\[\[condition\]\]`"),
        (CLEAN.replace("condition", "conditions"), "did you mean `condition`"),
        ("", "a study needs one"),
        ("a = " + "[" * 100_000, "nested too deeply|valid TOML"),
        ("#" * 1_000_001, "at most 1,000,000 characters"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "bytes",
)
def test_mistakes_are_explained(tmp_path, content, message):
    with pytest.raises(StudyError, match=message):
        read(tmp_path, content)
