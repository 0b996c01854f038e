"""The teacher's text survives other tabs, other editors, a stopped server and a lost folder."""

import shlex
import shutil
from pathlib import Path

import pytest

from ratle import Agent, RatleError
from ratle.teach.draft import ConflictError
from ratle.teach.texts import encoded_like
from ratlec.limits import MAX_BYTES

SWING = "# Why it works\nUSE mountain_car\nRULE Swing: IF Velocity > 0 THEN PushRight ELSE PushLeft END\n"
COAST = "IF Position > 0.3 THEN Coast END\n"
FILE, RUN = Path("my advice.rtl"), Path("run")


@pytest.fixture
def session(begin):
    FILE.write_text(SWING)
    return begin(advice=FILE, out=RUN, learner="advice-only")


def enter(session, text):
    session.draft.write(text, session.draft.current.revision)
    session.draft.keep()
    return session.draft.text


def test_a_writer_must_have_seen_the_last_version(session):
    draft, first = session.draft, session.draft.current.revision
    second = draft.write(SWING + "# one tab", first)
    for refused in (lambda: draft.write(SWING + "# another", first), lambda: session.save(SWING)):
        with pytest.raises(ConflictError) as caught:
            refused()
        assert caught.value.theirs == draft.current == second
    assert draft.write(second.text, first) == second  # A request may be sent twice.
    assert draft.write("# mine after all", second.revision).text == "# mine after all"


def test_an_edit_of_the_folders_copy_is_a_version_too(session):
    seen = session.draft.current.revision
    (RUN / "typed.rtl").write_text("# from an editor")
    with pytest.raises(ConflictError):
        session.draft.write("# from the page", seen)
    session.draft.keep()
    assert session.draft.text == (RUN / "typed.rtl").read_text() == "# from an editor"


@pytest.mark.parametrize("theirs", [b"# theirs", "# theirs".encode("utf-16")])
def test_a_changed_file_is_overwritten_only_once_it_has_been_seen(session, theirs):
    mine = enter(session, SWING + COAST)
    for content in (b"# their first", theirs):
        FILE.write_bytes(content)
        with pytest.raises(ConflictError, match="changed by another program") as caught:
            session.save(mine)
        assert FILE.read_bytes() == content
        session.draft.acknowledge(caught.value.theirs.revision)
    session.save(mine)
    assert FILE.read_text() == mine and not session.draft.unsaved


@pytest.mark.parametrize("named", [FILE, None])
@pytest.mark.parametrize("apply", [True, False])
def test_resuming_keeps_unsaved_edits_and_another_editors_too(begin, session, named, apply):
    mine = enter(session, SWING + COAST)
    if apply:
        session.apply(mine)
    session.checkpoint()
    FILE.write_text(SWING + "# theirs")
    session = begin(resume=RUN, advice=named)
    assert (session.draft.text, session.draft.changed_file().text) == (mine, SWING + "# theirs")
    with pytest.raises(ConflictError):
        session.save(mine)
    assert FILE.read_text() == SWING + "# theirs"


def test_resuming_with_nothing_unsaved_opens_the_file_as_it_is(begin, session):
    session.apply(SWING + COAST)
    session.save(enter(session, SWING + COAST))
    FILE.write_text(SWING + "# theirs")
    session = begin(resume=RUN)
    assert (session.draft.text, session.draft.changed_file()) == (SWING + "# theirs", None)
    assert len(session.review(session.draft.text).removed) == 1


def test_text_is_kept_without_an_orderly_stop(begin, session):
    mine = enter(session, SWING + "IF Posi")
    assert begin(resume=RUN).draft.text == mine


def test_the_resume_command_names_the_file_and_code_that_must_be_trusted(begin, plain):
    Path("words.rtl").write_text("INPUT Sign IN [-1, 1] ACTION Low, High")
    FILE.write_text(text := '# Mine\nUSE "words.rtl"\nIF Sign > 0 THEN High END\n')
    command = begin(advice=FILE, env=plain, out=RUN, learner="advice-only").resume_command
    assert shlex.split(command) == ["ratle-teach", str(FILE), "--resume", "run", "--env", plain]
    session = begin(advice=FILE, resume=RUN, env=plain)
    assert (session.draft.text, session.resume_command) == (text, command)
    assert session.review(text).change is not None


def test_a_folder_finds_its_file_from_anywhere_but_names_only_advice(begin, session, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    begin(env="MountainCar-v0", learner="advice-only")
    assert begin(resume=".." / RUN).draft.file == ".." / FILE
    begin(env="MountainCar-v0", learner="advice-only")
    (".." / RUN / "teaching.json").write_text('{"file": "../notes.txt"}')
    assert begin(resume=".." / RUN).draft.file is None


def test_a_deleted_folder_is_made_again(begin, session):
    mine = enter(session, SWING + COAST)
    shutil.rmtree(RUN)
    session.save(mine)
    assert FILE.read_text() == mine
    with pytest.raises(RatleError, match="another run is using"):
        session.agent.save(RUN)
    assert begin(resume=RUN).draft.text == mine


def test_a_run_that_took_the_deleted_folders_name_is_left_alone(session):
    shutil.rmtree(RUN)
    Agent("CartPole-v1", learner="advice-only").save(RUN)
    session.save(enter(session, SWING + COAST))
    assert Agent.load(RUN).task.name == "CartPole-v1" and not (RUN / "typed.rtl").exists()
    assert "--resume run-1" in session.resume_command and Path("run-1/typed.rtl").read_text() == SWING + COAST


def test_save_writes_the_file_although_the_agent_cannot_be_saved(session):
    (RUN / "checkpoint.npz").unlink()
    (RUN / "checkpoint.npz").mkdir()
    with pytest.raises(RatleError, match=f"The text is saved in {FILE}, but can't write"):
        session.save(enter(session, SWING + COAST))
    assert FILE.read_text() == SWING + COAST


@pytest.mark.parametrize("name", ["typed.rtl", "applied.rtl"])
def test_the_folders_texts_never_replace_a_teachers_file(begin, name):
    Path(name).write_text(SWING)
    with pytest.raises(RatleError, match=f"already holds a run's {name}"):
        begin(env="MountainCar-v0", learner="advice-only", out=Path())
    assert Path(name).read_text() == SWING
    begin(env="MountainCar-v0", learner="advice-only", out=RUN)
    with pytest.raises(RatleError, match="is the page's own copy"):
        begin(advice=RUN / name, resume=RUN)


@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("", "\r\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_save_keeps_the_files_line_ends_and_byte_order_mark(begin, mark, end):
    FILE.write_bytes((mark + SWING).replace("\n", end).encode())
    session = begin(advice=FILE, learner="advice-only")
    assert session.draft.text == SWING
    session.save(enter(session, SWING + COAST))
    assert FILE.read_bytes() == (mark + SWING + COAST).replace("\n", end).encode()


def test_each_line_of_a_mixed_file_keeps_its_own_end():
    assert encoded_like("a\nnew\nb\nc\nd\ne", b"a\r\nb\nc\r\nd") == b"a\r\nnew\r\nb\nc\r\nd\r\ne"


def test_no_text_can_stop_a_resume(begin, session):
    assert enter(session, "\ufeff# a\0b\r\n") == "# ab\n"
    with pytest.raises(RatleError, match="at most 4,000,000 bytes"):
        enter(session, "#" * (MAX_BYTES + 1))
    session.save("# ab\n")
    assert begin(resume=RUN).draft.text == "# ab\n"


def test_a_folder_with_no_record_keeps_its_text_and_asks_about_the_file(begin, session):
    """As the first release left its folders, in which a pasted NUL could stand."""
    begin(env="MountainCar-v0", learner="advice-only")
    (RUN / "teaching.json").unlink()
    (RUN / "typed.rtl").write_text(SWING + "# half\0 done")
    draft = begin(resume=RUN, advice=FILE).draft
    assert (draft.text, draft.changed_file().text) == (SWING + "# half done", SWING)
