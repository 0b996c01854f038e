import pytest

from ratle import Agent
from ratle.commands.running import inbox
from ratle.sources.reader import Reader
from ratle.training import Plan, Training


class Desk:
    def __init__(self, folder, agent):
        self.folder, self.said, self.training = folder, [], Training(agent, Plan(steps=10**9))
        self.inbox = inbox.Inbox(folder, Reader((), "MountainCar-v0", self.said.append), self.said.append)

    def drop(self, name, text):
        (self.folder / name).write_text(text)
        return self.look()

    def look(self):
        for _ in range(2):
            self.inbox.deliver(self.training)
        return [rule.id for rule in self.training.agent.advice.rules]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "POLL", 0)
    return Desk(tmp_path / "inbox", Agent("MountainCar-v0"))


def test_a_half_written_file_is_reported_once_and_taken_when_whole(desk):
    assert desk.drop("a.rtl", "RULE Go: IF Velocity > 0 THEN") == []
    assert desk.drop("b.json", '{"ir_version": 1, "inp') == desk.look() == []
    assert [text.count("training goes on") for text in desk.said] == [1, 1]
    assert desk.drop("a.rtl", "RULE Go: IF Velocity > 0 THEN PushRight END") == ["Go"]


def test_drafts_and_other_files_are_left_alone(desk):
    for name in (".a.rtl", "a.rtl.tmp", "a.rtl~", "notes.txt"):
        assert desk.drop(name, "RULE Go: IF TRUE THEN Coast END") == desk.said == []


def test_a_file_waits_for_the_term_that_it_needs(desk):
    assert desk.drop("user.rtl", "RULE Go: IF Rising THEN PushRight END") == []
    assert desk.drop("terms.rtl", "RULE Term: IF Velocity > 0 THEN INFER Rising END") == ["Term", "Go"]


def test_a_resumed_run_does_not_take_a_file_again(desk, tmp_path):
    desk.drop("1.rtl", "RULE Go: IF TRUE THEN Coast END RULE Stay: IF TRUE THEN PushLeft END")
    assert desk.drop("2.rtl", "FORGET Go") == ["Stay"]
    desk.training.agent.save(tmp_path / "run")
    again = Desk(desk.folder, Agent.load(tmp_path / "run"))
    assert again.look() == ["Stay"]
    assert len(again.training.agent.history.arrivals) == 2


def test_the_teacher_hears_of_rules_that_an_edit_leaves_behind(desk):
    text = "RULE Go: IF Velocity > 0 THEN PushRight END  IF Position > 0.1 THEN Coast END"
    desk.drop("other.rtl", "RULE Other: IF TRUE THEN PushLeft END")
    desk.drop("a.rtl", text)
    assert len(desk.drop("a.rtl", text.replace("PushRight", "Coast"))) == 3
    assert desk.said == []
    assert len(desk.drop("a.rtl", text.replace("0.1", "0.25"))) == 4
    (warning,) = desk.said
    assert warning.splitlines()[1:-1] == ["  IF Position > 0.1 THEN Coast END"]
