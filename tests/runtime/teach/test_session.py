import json
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ratlec
from ratle import Agent, RatleError
from ratle.commands.teach import main
from ratle.teach import views
from ratle.teach.editing import changes

CAR = "MountainCar-v0"
SWING = "USE mountain_car\nRULE Swing: IF Velocity > 0 THEN PushRight ELSE PushLeft END\n"
COAST = "IF Position > 0.3 THEN Coast END\n"
ROOT = Path(__file__).parents[3]


def applied(session, text):
    review = session.apply(text)
    assert review.change is not None, review.diagnostics
    return tuple(changes(review.added, review.removed).values())


def weights(agent, rule):
    return [link.weight for link in agent.network.trained().links if rule in link.rules]


def enter(session, text):
    session.draft.write(text, session.draft.current.revision)


def finish(session):
    session.stop()
    session.run()
    return session.folder.path


def test_apply_links_just_what_changed(begin):
    session = begin(env=CAR)
    agent = session.agent
    assert applied(session, SWING + COAST) == (2, 0, 0)
    given = weights(agent, "Swing")
    agent.learn(300)
    agent.network.net.links[...] *= 1.01  # whether or not the policy has moved by now
    learned = weights(agent, "Swing")
    assert learned != given

    assert applied(session, "# Only a comment\n" + SWING.lower() + COAST) == (0, 0, 0)
    assert applied(session, SWING + COAST.replace("0.3", "0.4")) == (0, 1, 0)
    assert [rule.text for rule in agent.advice.rules][1:] == ["IF Position > 0.4 THEN Coast END"]
    assert applied(session, SWING) == (0, 0, 1)
    assert weights(agent, "Swing") == learned
    assert applied(session, SWING.replace("> 0", "> 0.01")) == (0, 1, 0)
    assert applied(session, "") == (0, 0, 1)
    assert not agent.advice.units


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SWING + "IF Fast THEN Coast END", "no input or term is called `Fast`"),
        ("USE cart_pole", "the advice is for CartPole-v1"),
        ('USE "../secret.rtl"', "outside the advice's folder"),
        ('USE "link.rtl"', "outside the advice's folder"),
    ],
)
def test_a_refused_text_changes_nothing(begin, text, message):
    Path("own").mkdir()
    Path("secret.rtl").write_text("a secret")
    Path("own/link.rtl").symlink_to("../secret.rtl")
    Path("own/a.rtl").write_text(SWING + "IF Velocity > 0.05 THEN INFER Fast END IF Fast THEN Coast END")
    session = begin(advice=Path("own/a.rtl"))
    before = session.agent.advice
    assert message in session.source.describe(session.apply(text))["diagnostics"][0]["message"]
    assert session.agent.advice is before and not session.past


def test_undo_and_restart(begin):
    session = begin(env=CAR)
    agent = session.agent.learn(300)
    twin = agent.copy()
    session.apply(SWING)
    agent.learn(200)
    session.restart()
    assert (agent.steps, [rule.id for rule in agent.advice.rules]) == (0, ["Swing"])
    session.undo()
    assert agent.steps == 500
    session.undo()
    assert (agent.steps, agent.advice.rules, agent.history.arrivals) == (300, (), [])
    assert np.array_equal(agent.learn(200).network.net.dense, twin.learn(200).network.net.dense)
    assert applied(session, SWING) == (1, 0, 0)


def test_redo_brings_back_what_had_been_learned(begin):
    session = begin(env=CAR, learner="advice-only")
    session.apply(SWING)
    session.agent.learn(50)
    session.restart()
    seen = []
    for move in (session.undo, session.undo, session.redo, session.redo, session.undo):
        move()
        seen.append((session.agent.steps, len(session.agent.advice.rules), session.applied.text == SWING))
    assert seen == [(50, 1, True), (0, 0, False), (50, 1, True), (0, 1, True), (50, 1, True)]
    session.apply(SWING + COAST)
    with pytest.raises(RatleError, match="nothing to redo"):
        session.redo()


@pytest.mark.parametrize("changed", [SWING + COAST, SWING.replace("> 0", "> 0.02"), "IF Oops"])
def test_restart_takes_nothing_from_a_used_file_that_was_not_applied(begin, changed):
    Path("words.rtl").write_text(SWING)
    Path("a.rtl").write_text('USE "words.rtl"')
    session = begin(advice=Path("a.rtl"), learner="advice-only")
    before = session.agent.advice.rules
    Path("words.rtl").write_text(changed)
    session.restart()
    assert session.agent.advice.rules == before


def test_restart_takes_the_actions_new_names(begin, plain):
    session = begin(env=plain, learner="advice-only")
    for names in ("Low, High", "Less, High"):
        applied(session, f"INPUT Sign IN [-1, 1] ACTION {names}" + " IF Sign > 0 THEN High END")
    session.restart()
    assert [action.name for action in session.agent.advice.actions] == ["Less", "High"]


def test_the_step_on_the_screen_follows_new_advice_at_once(begin):
    session = begin(env=CAR)
    views.frame(session, 0, 0)
    before = views.frame(session, 3, 0)
    session.apply(
        "IF Position < 0 THEN PushLeft END IF Position < 0 THEN NEVER Coast END "
        "IF Position > 0 THEN Coast END"
    )
    after = views.frame(session, 0, 0)
    assert (after["length"], after["inputs"], after["image"]) == (3, before["inputs"], before["image"])
    assert [[x["chosen"] for x in frame["actions"]] for frame in (before, after)] == [[0, 0, 1], [1, 0, 0]]
    assert [x["legal"] for x in after["actions"]] == [True, False, True]
    assert after["rules"] == [rule.id for rule in session.agent.advice.rules[:2]]
    assert {session.agent.advice.units[at].label for at in after["units"]} == {"Position < 0"}
    assert views.frame(session, 1000, 0)["over"] and views.frame(session, 1000, 0)["length"] == 0


def test_derived_inputs_and_named_values_show_before_any_rule(begin):
    session = begin(env="Taxi-v4")
    frame = views.frame(session, 0, 0)
    row, column, *_ = session.playback.env.unwrapped.decode(session.playback.env.unwrapped.s)
    words = {x["name"]: x["word"] for x in frame["inputs"]}
    assert (words["Row"], words["Column"]) == (str(row), str(column)) and words["Destination"].isalpha()
    mask = session.playback.env.unwrapped.action_mask(session.playback.env.unwrapped.s)
    assert [x["legal"] for x in frame["actions"]] == mask.tolist()


@pytest.mark.parametrize("options", [{"env": "Pendulum-v1"}, {"advice": ROOT / "examples/soccer/basics.rtl"}])
def test_points_of_a_box_and_teams(begin, options):
    session = begin(learner="advice-only", **options)
    for steps in (0, 2):
        frame = json.loads(json.dumps(views.frame(session, steps, 1), allow_nan=False))
    assert frame["length"] == 2 and frame["image"] and sum(x["chosen"] for x in frame["actions"]) == 1


def test_a_new_environment_gets_a_vocabulary_to_rename(begin, plain):
    session = begin(env=plain, advice=Path("new.rtl"))
    assert "INPUT" in session.draft.text and "rgb_array" in views.frame(session, 0, 0)["text"]
    enter(session, "INPUT Sign IN [-1, 1] ACTION Low, High IF Sign > 0 THEN High END")
    session.apply(session.draft.text)
    assert views.frame(session, 1, 0)["score"] == 6
    assert [action.name for action in session.agent.advice.actions] == ["Low", "High"]
    session.save(session.draft.text)
    assert Path("new.rtl").read_text() == session.draft.text


def test_paces_and_a_fault_that_undo_mends(begin):
    session = begin(env=CAR, pace="paused")
    trainer, agent = session.trainer, session.agent

    def work_until(done):
        deadline = time.monotonic() + 120
        while not done():
            assert time.monotonic() < deadline
            time.sleep(trainer.work())

    work_until(trainer.work)
    assert (agent.steps, views.status(session)["curve"]) == (0, [[0, -200]])
    assert views.status(session)["basis"] == {"margin": 0, "episodes": 5, "cut_at": None}
    trainer.resume("slow")
    start = time.monotonic()
    work_until(lambda: agent.steps >= 6)
    assert agent.steps <= 30 * (time.monotonic() - start) + 2
    trainer.resume("full")
    session.apply("IF TRUE THEN NEVER (PushLeft OR Coast OR PushRight) END")
    work_until(lambda: trainer.fault)
    assert "NEVER forbids every action" in views.status(session)["fault"]
    session.undo()
    work_until(lambda: agent.steps > 500 or trainer.fault)
    assert not trainer.fault


def test_stopping_keeps_the_agent_and_the_text_but_leaves_the_file(begin):
    Path("a.rtl").write_text(SWING)
    session = begin(advice=Path("a.rtl"))
    session.apply(SWING + COAST)
    session.agent.learn(100)
    enter(session, SWING + "IF Posi")
    session = begin(resume=finish(session))
    assert (session.agent.steps, session.draft.text) == (100, SWING + "IF Posi")
    assert applied(session, SWING) == (0, 0, 1)
    assert Path("a.rtl").read_text() == SWING


def test_a_run_that_has_no_text_gets_its_rules_written_out(begin):
    agent = Agent(CAR)
    agent.advise(ratlec.compile_text(SWING + COAST))
    agent.save("saved")
    session = begin(resume=Path("saved"))
    assert "RULE Swing" in session.draft.text
    assert applied(session, session.draft.text.replace("0.3", "0.2")) == (0, 1, 0)


def test_rules_that_cannot_be_written_out_stay(begin):
    agent, delta = Agent(CAR), ratlec.compile_text(SWING)
    agent.advise(delta.model_copy(update={"rules": (type(delta.rules[0])(id="Swing", digest="x"),)}))
    agent.save("saved")
    session = begin(resume=Path("saved"))
    assert applied(session, COAST) == (1, 0, 0)
    assert applied(session, "FORGET Swing") == (0, 0, 2)
    assert applied(session, "FORGET Swing\n" + COAST) == (1, 0, 0)


def test_a_file_with_errors_opens_and_save_never_overwrites_another_edit(begin):
    Path("a.rtl").write_bytes(("\ufeff" + SWING + "IF Oops").replace("\n", "\r\n").encode())
    session = begin(advice=Path("a.rtl"))
    assert (session.draft.text, session.agent.advice.rules) == (SWING + "IF Oops", ())
    enter(session, SWING)
    Path("a.rtl").write_text("# theirs")
    with pytest.raises(RatleError, match="changed by another program"):
        session.save(session.draft.text)
    assert Path("a.rtl").read_text() == "# theirs"
    assert (finish(session) / "typed.rtl").read_text() == SWING


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing.rtl"], 1, "there is no `missing.rtl`"),
        (["code.rtl"], 1, "runs its code"),
        (["--env", CAR, "--set", "rat=1"], 1, "did you mean `rate`"),
        (["--resume", "nowhere"], 1, "there is no `nowhere`"),
        (["delta.json"], 2, "the page edits advice text"),
    ],
)
def test_mistakes_on_the_command_line(begin, arguments, status, message):
    Path("code.rtl").write_text('ENVIRONMENT "plain.py:Plain"')
    result = CliRunner().invoke(main, [*arguments, "--no-browser"], catch_exceptions=False)
    assert result.exit_code == status and message in result.output
    assert not Path("runs").exists()
