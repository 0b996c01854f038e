"""SET, and NEVER on a number, from source text to what the environment is sent."""

import json

import numpy as np
import pytest
from gymnasium import spaces

import ratlec
from ratle import Agent, DeltaError
from ratle.commands import study
from tests.runtime.recorder import LEARNERS, Recorder, exported
from tests.runtime.support import advised, differences, invoke

STOCKS = np.arange(8, dtype=np.float32)[:, None]
STOCK = "INPUT Stock IN [0, 7]  PARAM Level = 5 IN [0, 9]\n"
UP_TO = "RULE UpTo: IF TRUE THEN SET Order = Level - Stock END\n"
ORDER = f"{STOCK} ACTION Order INTEGER IN [0, 4]\n"
BOTH = (
    f"{STOCK} ACTION Order INTEGER IN [0, 4], Price INTEGER IN [-1, 1]\n{UP_TO}"
    "RULE Sale: IF Stock > 3.5 THEN SET Price = -1 ELSE SET Price = 1 END\n"
)
SPACES = {"Discrete": spaces.Discrete(5), "MultiDiscrete": spaces.MultiDiscrete([5, 3], start=[0, -1])}
TEXTS = {"Discrete": ORDER + UP_TO, "MultiDiscrete": BOTH}
ORDERS = [4, 4, 3, 2, 1, 0, 0, 0]
BEST = {"Discrete": ORDERS, "MultiDiscrete": [[x, 1 if at < 4 else -1] for at, x in enumerate(ORDERS)]}
#: No action affects a later reward here.
SETTINGS = {"thesis": {"test_temperature": 0}, "rules": {"discount": 0}}
STRONG = UP_TO.replace(":", " STRENGTH 5:")  # enough to outweigh what a network starts with, or has learned

every_learner = pytest.mark.parametrize("learner", LEARNERS)


def shop(kind="Discrete", **keywords):
    def reward(seen, action):
        return 0.1 * np.array_equal(action, BEST[kind][int(seen[0])])

    return Recorder(STOCKS, SPACES[kind], reward, **keywords)


def agent_for(text, learner, kind="Discrete", **keywords):
    return advised(shop(kind, **keywords), text, learner=learner, **SETTINGS.get(learner, {}))


def policy(agent):
    return agent.predict(STOCKS)[0].tolist()


def tell(agent, text):
    return agent.advise(ratlec.compile_text(text, after=[agent.advice]))


@every_learner
@pytest.mark.parametrize("kind", SPACES)
def test_it_is_followed_from_the_first_step_and_after_training_loading_and_export(learner, kind, tmp_path):
    agent = agent_for(TEXTS[kind], learner, kind)
    assert policy(agent) == BEST[kind]
    agent.learn(1_500).save(tmp_path)
    assert policy(agent) == policy(Agent.load(tmp_path)) == exported(agent, STOCKS).tolist() == BEST[kind]


@every_learner
def test_a_run_resumes_exactly(learner, tmp_path):
    text = BOTH + "WHILE Stock < 3 DO MULTIACTION SET Price = 0 SET Order = 1 END END"
    agent = agent_for(text, learner, "MultiDiscrete").learn(333)
    agent.save(tmp_path)
    assert differences(Agent.load(tmp_path, shop("MultiDiscrete")).learn(300), agent.learn(300)) == []


@every_learner
def test_it_may_arrive_in_mid_training_and_be_replaced_and_forgotten(learner):
    agent = agent_for(STOCK + "ACTION Order INTEGER IN [0, 4]", learner).learn(110)
    tell(agent, STRONG)
    assert policy(agent) == ORDERS
    assert tell(agent.learn(50), STRONG.replace("Level - Stock", "2")).removed == ("UpTo",)
    assert policy(agent) == [2] * 8
    tell(agent, "FORGET UpTo")
    assert not agent.advice.links and agent.learn(50).steps == 210


@every_learner
def test_the_first_advice_may_make_the_actions_numeric_in_mid_training(learner):
    agent = Agent(shop(), learner=learner, **SETTINGS.get(learner, {}))
    agent.learn(110).advise(ratlec.compile_text(ORDER + STRONG))
    assert policy(agent) == ORDERS and agent.learn(50).steps == 160


@every_learner
def test_a_changed_parameter_replaces_the_rules_that_come_with_it_and_no_others(learner):
    agent = agent_for(ORDER + UP_TO, learner)
    lower = ORDER.replace("Level = 5", "Level = 3")
    with pytest.raises(DeltaError, match="`Level` is 3 here, but the agent has rules that read it as 5"):
        agent.advise(ratlec.compile_text(lower))
    assert agent.advise(ratlec.compile_text(lower + UP_TO)).removed == ("UpTo",)
    assert policy(agent) == [3, 2, 1, 0, 0, 0, 0, 0]


@every_learner
def test_two_files_that_set_one_action_get_their_mean_by_strength(learner):
    agent = agent_for(ORDER + "IF TRUE THEN SET Order = 0 END", learner)
    tell(agent, "RULE More STRENGTH 3: IF Stock < 2 THEN SET Order = 4 END")
    assert policy(agent) == [3, 3, 0, 0, 0, 0, 0, 0]


@every_learner
def test_it_is_a_step_of_plans_and_loops(learner):
    plan = "MULTIACTION SET Order = 1 SET Order = Stock + 2 END"
    agent = agent_for(f"{ORDER} WHEN Stock = 0 REPEAT {plan} UNTIL Stock > 4 THEN SET Order = 4 END", learner)
    state, orders = None, []
    for stock in (0, 1, 2, 0, 6):
        order, state = agent.predict([stock], state)
        orders.append(order)
    assert orders == [1, 3, 1, 2, 4]


@every_learner
def test_masks_and_never_leave_the_nearest_value(learner):
    text = f"{ORDER}{STRONG} IF Stock < 3 THEN NEVER Order > Stock + 1 END"
    agent = agent_for(text, learner, mask=lambda _: np.int8([0, 1, 1, 1, 1]))
    mask = np.tile([0, 1, 1, 1, 1], (8, 1))
    assert agent.predict(STOCKS, action_mask=mask)[0].tolist() == [1, 2, 3, 2, 1, 1, 1, 1]
    seen, orders = agent.learn(600).task.env.played()
    assert ((orders > 0) & (orders <= seen[:, 0] + 1)).all()


REALS = "INPUT Stock IN [0, 7]  ACTION Flow IN [-1, 1], Free IN [0, 1]\n"
PENDULUM = """ENVIRONMENT "Pendulum-v1"
INPUT Up  INPUT Side  INPUT Spin IN [-8, 8]  ACTION Torque IN [-2, 2]
RULE Hold: IF Up > 0.85 THEN SET Torque = -10 * Side - 2 * Spin END
RULE Pump: IF Up <= 0.85 THEN SET Torque = Spin * (15 * (1 - Up) - Spin * Spin / 2) END
"""


def valve(text, dtype=np.float32):
    return advised(Recorder(STOCKS, spaces.Box(-1, 1, (2,), dtype)), REALS + text, learner="advice-only")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("edge", [0.3, 0.9, 0.5, 0])
@pytest.mark.parametrize("strict", ["", "="])
def test_a_real_action_stops_short_of_never_in_its_own_type_and_in_float64(dtype, edge, strict):
    agent = valve(
        f"IF Stock > 3 THEN SET Flow = 9 NEVER Flow >{strict} {edge} "
        f"ELSE SET Flow = -9 NEVER Flow <{strict} -{edge} END",
        dtype,
    )
    played = agent.learn(20).task.env.played()
    for seen, actions in (played, (STOCKS, agent.predict(STOCKS)[0]), (STOCKS, exported(agent, STOCKS))):
        flow = np.where(seen[:, 0] > 3, actions[:, 0], -actions[:, 0])
        assert flow.dtype == dtype and flow == pytest.approx(edge, abs=3 * float(np.finfo(dtype).eps))
        for number in (flow, flow.astype(float)):
            assert not (number >= edge if strict else number > edge).any()


def test_a_real_action_that_no_rule_sets_is_drawn_afresh_within_never():
    agent, rows = valve("IF TRUE THEN SET Flow = 0.25 NEVER Free < 0.5 END"), np.zeros((400, 1), np.float32)
    draws = [exported(agent, rows), exported(agent, rows), agent.predict(rows)[0], agent.predict(rows)[0]]
    for actions in draws:
        assert set(actions[:, 0]) == {0.25} and actions[:, 1].min() >= 0.5
        assert np.histogram(actions[:, 1], 4, (0.5, 1))[0].min() > 50
    assert len({actions.tobytes() for actions in draws}) == 4


def test_a_run_of_real_actions_resumes_exactly_and_plays_its_episode_again_as_it_was(tmp_path):
    agent = valve("IF TRUE THEN SET Flow = Stock / 8 END").learn(33)
    agent.save(tmp_path)
    resumed = Agent.load(tmp_path, Recorder(STOCKS, agent.task.action_space)).learn(20)
    assert differences(resumed, agent.learn(20)) == []
    assert np.array_equal(resumed.task.env.played()[1], agent.task.env.played()[1][20:])


def test_a_new_never_stops_the_real_action_that_was_already_chosen():
    agent = valve("IF TRUE THEN SET Flow = 1 END").learn(5)
    agent.task.env.played()
    tell(agent, "IF TRUE THEN NEVER Flow > 0.5 END")
    assert set(agent.learn(5).task.env.played()[1][:, 0]) == {0.5}


def test_the_commands_follow_real_actions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "swing.rtl").write_text(PENDULUM)
    assert "advice-only" in invoke("--apply", "swing.rtl", "--steps", 0, status=1).stderr
    flags = "--learner", "advice-only", "--eval-episodes", 3
    first = json.loads(invoke("--apply", "swing.rtl", *flags, "--steps", 50, "--out", "run", "--json").stdout)
    again = json.loads(invoke("--resume", "run", "--steps", "+50", "--export", "a.onnx", "--json").stdout)
    assert first["final_return"] == again["final_return"] > -400 and again["steps"] == 100
    assert (tmp_path / "a.onnx").exists()


def test_a_study_follows_real_actions(tmp_path):
    (tmp_path / "swing.rtl").write_text(PENDULUM)
    (tmp_path / "study.toml").write_text(
        'seeds = 2\nsteps = 0\neval_episodes = 3\nlearner = "advice-only"\n'
        '[[condition]]\nname = "random"\n[[condition]]\nname = "advised"\nadvice = ["swing.rtl"]\n'
    )
    results = study.run_study(tmp_path / "study.toml", tmp_path / "out", workers=1)
    assert max(results.sample("random").values()) < -800 < -400 < min(results.sample("advised").values())
