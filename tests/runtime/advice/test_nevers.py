"""A NEVER holds wherever an action is chosen, and until it is lifted on purpose."""

import dataclasses

import numpy as np
import pytest
from gymnasium import spaces

import ratle_ir
import ratlec
from ratle import Agent, DeltaError
from tests.runtime.recorder import LEARNERS, Recorder, exported
from tests.runtime.support import advised, invoke

BRAKE = "USE mountain_car  RULE Safety: IF Position < -1 THEN NEVER PushLeft END\n"
OTHER = "USE mountain_car  RULE Safety: IF Position > 0 THEN NEVER Coast END\n"
TANK = "INPUT Level IN [0, 1]  ACTION Wait, Fill  IF TRUE THEN Fill END\n"


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(ratle_ir.dumps(ratlec.compile_text(text)) if path.suffix == ".json" else text)
    return path


def following(*advice):
    agent = Agent("MountainCar-v0", learner="advice-only")
    for given in advice:
        agent.advise(given)
    return agent


def brakes(agent):
    return "PushLeft" in agent.explain([-1.1, 0.0]).forbidden


@pytest.mark.parametrize("name", ["safety.rtl", "safety.json"])
def test_a_file_of_the_same_name_in_another_folder_lifts_nothing(name, tmp_path):
    following(write(tmp_path / "a" / name, BRAKE)).save(tmp_path / "run")
    agent = Agent.load(tmp_path / "run")
    with pytest.raises(DeltaError, match=r"`Safety`.* holds a NEVER.*`FORGET Safety`"):
        agent.advise(write(tmp_path / "b" / name, OTHER))
    assert brakes(agent)
    agent.advise(write(tmp_path / "a" / name, OTHER))
    assert not brakes(agent)


def test_the_command_refuses_it_before_the_first_step_and_names_what_is_lifted(tmp_path):
    first, second = write(tmp_path / "a/safety.rtl", BRAKE), write(tmp_path / "b/safety.rtl", OTHER)
    flags = "--learner", "advice-only", "--steps", 0, "--eval-episodes", 1, "--out", tmp_path / "run"
    assert "holds a NEVER" in invoke("--apply", first, "--apply", f"{second}@50", *flags, status=1).stderr
    write(second, f"FORGET Safety {OTHER}")
    assert "the NEVER of `Safety`" in invoke("--apply", first, "--apply", second, *flags).stderr


@pytest.mark.parametrize("places", [True, False])
def test_a_delta_from_no_file_lifts_one_only_with_forget(places, caplog):
    first = ratlec.compile_text(BRAKE)
    if not places:
        first = first.model_copy(update={"rules": (dataclasses.replace(first.rules[0], places=()),)})
    agent = following(first)
    with pytest.raises(DeltaError, match="holds a NEVER"):
        agent.advise(ratlec.compile_text(OTHER))
    assert brakes(agent) and not caplog.text
    agent.advise(ratlec.compile_text(f"FORGET Safety {OTHER}", after=[agent.advice]))
    assert not brakes(agent) and "the NEVER of `Safety`" in caplog.text


def test_a_rule_that_keeps_its_never_may_come_from_anywhere(caplog):
    longer = BRAKE.replace("END", "PushRight NEVER Coast END")
    agent = following(ratlec.compile_text(BRAKE))
    assert agent.advise(ratlec.compile_text(longer)).removed == ("Safety",)
    assert brakes(agent) and not caplog.text


@pytest.mark.parametrize("name", ["RULE Safety:", ""])
def test_the_same_words_may_replace_a_never_that_was_compiled_another_way(name):
    new = ratlec.compile_text(f"USE mountain_car {name} IF Position < -1 THEN NEVER PushLeft END")
    parts = {
        "units": dataclasses.replace(new.units[0], slope=2.0),
        "rules": dataclasses.replace(new.rules[0], digest="0"),
    }
    agent = following(new.model_copy(update={key: (part,) for key, part in parts.items()}))
    assert agent.advise(new).removed == (new.rules[0].id,) and brakes(agent)


def test_the_same_words_may_not_bring_another_definition_of_a_term():
    text = (
        "USE mountain_car IF Position < {} THEN INFER Edge END RULE Safety: IF Edge THEN NEVER PushLeft END"
    )
    with pytest.raises(DeltaError, match="holds a NEVER"):
        following(*(ratlec.compile_text(text.format(edge)) for edge in (-1, -1.15)))


def test_a_never_that_two_files_give_is_lifted_by_neither(tmp_path):
    agent = following(write(tmp_path / "a.rtl", BRAKE), write(tmp_path / "b.rtl", BRAKE))
    for name in ("a.rtl", "b.rtl"):
        with pytest.raises(DeltaError, match="holds a NEVER"):
            agent.advise(write(tmp_path / name, OTHER))


def test_an_edit_to_a_used_file_arrives_through_any_file_that_uses_it(tmp_path):
    write(tmp_path / "shared.rtl", BRAKE)
    agent = following(write(tmp_path / "a/main.rtl", 'USE "../shared.rtl"'))
    write(tmp_path / "shared.rtl", OTHER)
    agent.advise(write(tmp_path / "other.rtl", 'USE "shared.rtl"'))
    assert not brakes(agent)


@pytest.mark.parametrize("words", ["CONST Edge = {}", "PARAM Edge = {}", "INPUT Edge ::= Velocity + {}"])
@pytest.mark.parametrize("name", ["RULE Safety:", ""])
def test_another_file_cannot_move_a_never_through_a_name_that_it_reads(words, name, tmp_path, caplog):
    text = f"USE mountain_car {words} {name} IF Position < Edge THEN NEVER PushLeft END"
    agent = following(write(tmp_path / "a.rtl", text.format(-1)))
    with pytest.raises(DeltaError, match="holds a NEVER"):
        agent.advise(write(tmp_path / "b.rtl", text.format(-1.15)))
    assert brakes(agent)
    agent.advise(write(tmp_path / "a.rtl", text.format(-1.15)))
    assert not brakes(agent) and "a.rtl lifts or changes the NEVER" in caplog.text


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_never_holds_as_numpy_compares_in_training_predict_and_onnx(learner, dtype):
    ends = np.array([0.9, 0.3], dtype)
    rows = np.concatenate([ends, np.nextafter(ends, dtype(0)), np.nextafter(ends, dtype(1))])[:, None]
    env = Recorder(rows, spaces.Discrete(2), lambda _, action: float(action))
    rule = "IF Level >= 0.9 OR Level <= 0.3 THEN NEVER Fill END"
    agent = advised(env, TANK + rule, learner=learner).learn(1_200)
    rows = np.repeat(rows, 50, axis=0)
    for seen, actions in (env.played(), (rows, agent.predict(rows)[0]), (rows, exported(agent, rows))):
        filled = set(seen[actions == 1, 0])
        assert filled == set(rows[(rows < 0.9) & (rows > 0.3)]) and len(filled) == 2


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_new_never_stops_the_action_that_was_already_chosen(learner):
    env = Recorder([[0.95]], spaces.Discrete(2))
    agent = advised(env, TANK + "RULE Must: IF TRUE THEN NEVER Wait END", learner=learner).learn(5)
    assert set(env.played()[1]) == {1}
    agent.advise(ratlec.compile_text("FORGET Must IF Level > 0.9 THEN NEVER Fill END", after=[agent.advice]))
    agent.learn(5)
    assert set(env.played()[1]) == {0}
