"""What commit 7deb4f4 saved must open whole, choose as it chose, and train on.

The fixtures stand for the files that users hold, so they are never made again. If one of these tests
fails after a change to what is saved, add the change to `migrations.py`.
"""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from ratle import Agent
from ratle.commands.teaching import open_session
from ratle.teach.options import Options
from tests.ir.released import DELTAS, advice_facts, cases, unpacked
from tests.runtime.own_environments import Boat, Corridor
from tests.runtime.support import run_json

RUNS = Path(__file__).with_name("fixtures") / "format1.tar.xz"
OWN = {"Corridor": Corridor, "Boat": Boat}
#: Where a snapshot keeps each part of the replay that the fixtures' facts record.
REPLAY = {
    "slots": "learner/slots",
    "allowed": "learner/allowed",
    "facts.action": "learner/facts.action",
    "facts.reward": "learner/facts.reward",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return unpacked(RUNS, tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="module")
def deltas(tmp_path_factory):
    return unpacked(DELTAS, tmp_path_factory.mktemp("deltas"))


@pytest.fixture(params=cases(RUNS))
def saved(request, runs):
    facts = json.loads((runs / f"{request.param}.facts.json").read_text())
    return Agent.load(runs / request.param, OWN.get(facts["environment"])), facts


def assert_chooses_as_recorded(agent, choices, *, values):
    for choice in choices:
        (observation,) = agent.task.observation_space.from_jsonable(choice["observation"])
        state, mask = (None if choice[key] is None else np.array(choice[key]) for key in ("state", "mask"))
        action, after = agent.predict(observation, state, action_mask=mask)
        assert np.asarray(action).tolist() in choice["best"]
        if choice["next_state"] and np.asarray(action).tolist() == choice["action"]:
            assert after == pytest.approx(np.array(choice["next_state"]), abs=1e-6)
        if values:
            assert agent.explain(observation, state, mask).q == pytest.approx(choice["q"], rel=1e-3, abs=1e-3)


def test_it_has_its_advice_weights_replay_and_history(saved):
    agent, facts = saved
    assert (agent.learner_name, agent.seed, agent.steps, agent.episodes) == tuple(
        facts[key] for key in ("learner", "seed", "steps", "episodes")
    )
    assert agent.settings.model_dump(mode="json", exclude_unset=True) == facts["settings"]
    assert advice_facts(agent.advice) == facts["advice"]
    assert advice_facts(agent.network.trained()) == facts["trained"]
    arrays = agent.snapshot().arrays
    for part, rows in facts["replay"].items():
        assert arrays[REPLAY[part]].tolist() == rows, part
    history = agent.history.model_dump(mode="json")
    for kind in ("evaluations", "arrivals"):
        pairs = zip(history[kind], facts["history"][kind], strict=True)
        assert all(now.items() >= then.items() for now, then in pairs)
    assert all(history[key] == facts["history"][key] for key in ("inbox", "train_seconds", "cpu_seconds"))


def test_it_chooses_as_it_chose(saved):
    agent, facts = saved
    if agent.learner_name == "thesis":  # What was recorded is its best action.
        agent = agent.copy(test_temperature=0)
    assert_chooses_as_recorded(agent, facts["choices"], values=True)


def test_it_trains_on_and_is_saved_again(saved, tmp_path):
    agent, facts = saved
    before = agent.snapshot().arrays
    agent.learn(300).save(tmp_path)
    after = Agent.load(tmp_path).snapshot().arrays
    changed = any(
        not np.array_equal(before[name], after[name]) for name in ("network/links", "network/dense")
    )
    assert (agent.steps, changed) == (facts["steps"] + 300, agent.learner.learns)


@pytest.mark.parametrize("name", cases(DELTAS))
def test_a_delta_advises_what_it_advised(name, deltas):
    facts = json.loads((deltas / f"{name}.facts.json").read_text())
    agent = Agent(OWN.get(facts["environment"], facts["environment"]), learner="advice-only")
    agent.advise(deltas / f"{name}.json")
    assert_chooses_as_recorded(agent, facts["choices"], values=False)


def test_a_stopped_run_takes_the_advice_that_was_still_to_come(runs, tmp_path):
    folder = shutil.copytree(runs / "pending-plan", tmp_path / "run")
    plan = Agent.load(folder).history.plan
    assert (plan.steps, plan.eval_every, plan.eval_episodes) == (800, 300, 2)
    assert run_json("--resume", folder)["steps"] == 800
    agent = Agent.load(folder)
    assert [(x.step, x.name) for x in agent.history.arrivals] == [(0, "swing.rtl"), (700, "brake.rtl")]
    assert agent.predict([-1.1, -0.05])[0] != 0


def test_the_teaching_page_writes_out_the_rules_of_a_run_once(runs, tmp_path):
    folder, texts = shutil.copytree(runs / "command", tmp_path / "run"), []
    for _ in range(2):
        with ExitStack() as stack:
            session = open_session(Options(resume=folder), stack)
            texts.append(session.draft.text)
            assert len(session.review(texts[-1]).change.rules) == len(session.review("").removed) == 4
    assert texts[0] == texts[1]


def test_a_teaching_run_has_its_applied_and_its_typed_text(runs, tmp_path):
    folder = shutil.copytree(runs / "teaching", tmp_path / "run")
    applied, typed = ((folder / name).read_text() for name in ("applied.rtl", "typed.rtl"))
    assert "# With the motion." in applied and typed == applied + "IF Posi"
    with ExitStack() as stack:
        session = open_session(Options(resume=folder), stack)
        assert (session.applied.text, session.draft.text) == (applied, typed)
        assert session.agent.advice == Agent.load(runs / "teaching").advice
        review = session.apply(applied)  # Its comparisons were fuzzy, and the same words are exact.
        assert review.added == review.removed == ("Swing", "Brake") and session.agent.steps == 666
