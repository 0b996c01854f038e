"""An agent that comes back from a checkpoint or a snapshot carries on as if nothing had happened."""

import gymnasium
import numpy as np
import pytest

import ratlec
from ratle import Agent, SettingError, TaskError
from ratle.training.checkpoints import archive
from tests.runtime.own_environments import BOAT, CORRIDOR, Boat, Corridor
from tests.runtime.support import OWN, STATEFUL, advised, differences


@pytest.mark.parametrize(
    ("env", "text", "keywords"),
    [
        ("MountainCar-v0", STATEFUL, {}),
        ("MountainCar-v0", STATEFUL, {"capacity": 1000}),
        ("MountainCar-v0", STATEFUL, {"learner": "thesis", "replay": "actions", "replay_size": 5}),
        ("MountainCar-v0", STATEFUL, {"learner": "rules", "trace_decay": 0.5}),
        ("MountainCar-v0", STATEFUL, {"learner": "advice-only"}),
        (Corridor, CORRIDOR, {}),
        (Boat, BOAT, {}),
        ("ratle/Soccer-v0", "USE soccer", {"learner": "thesis"}),
    ],
    ids=["replay", "wrapped", "thesis", "rules", "advice-only", "masks", "points", "team"],
)
def test_a_resumed_agent_equals_one_that_never_stopped(env, text, keywords, tmp_path):
    agent = advised(env, text, seed=3, **keywords).learn(1111)
    while not agent.rollout.clock[0]["playing"]:
        agent.learn(1)
    agent.save(tmp_path / "agent")
    loaded = Agent.load(tmp_path / "agent", None if isinstance(env, str) else env)
    assert differences(agent.learn(500), loaded.learn(500)) == []
    assert loaded.advice == agent.advice


def test_restoring_undoes_advice_and_learning():
    agent, untouched = (Agent("MountainCar-v0").learn(250) for _ in range(2))
    before = agent.snapshot()
    for _ in range(2):
        agent.advise(ratlec.compile_text(STATEFUL))
        assert differences(agent.learn(300), agent.copy()) == []
        agent.restore(before)
        assert (agent.steps, agent.advice.rules, agent.history.arrivals) == (250, (), [])
    assert differences(agent.learn(300), untouched.learn(300)) == []


def test_a_loaded_agent_predicts_without_its_environment(tmp_path):
    agent = advised(Corridor, CORRIDOR).learn(200)
    agent.save(tmp_path)
    loaded = Agent.load(tmp_path)
    assert loaded.task.observation_space == Corridor().observation_space
    assert loaded.predict({"where": {"cell": 5}, "bag": ([1], [6, 0])}) == (1, None)
    with pytest.raises(TaskError, match="Corridor, was made in Python"):
        loaded.learn(1)


def test_a_checkpoint_imports_nothing_that_it_names(tmp_path):
    file, sign = tmp_path / "theirs.py", tmp_path / "imported"
    file.write_text(f"open({str(sign)!r}, 'w').close()")
    snapshot = advised(f"{OWN}:Boat", BOAT).snapshot()
    for source in (f"{file}:Boat", "theirs:Boat-v0"):
        snapshot.header.task.source = source
        archive.write(snapshot, tmp_path / "agent.npz")
        loaded = Agent.load(tmp_path / "agent.npz")
        assert loaded.predict(np.array([[2.0, 0], [0, 0]]))[0].tolist() == [-1, 0]
        with pytest.raises(TaskError, match="If you trust it, pass --env"):
            loaded.evaluate(1)
    assert not sign.exists()


def test_the_environment_keeps_its_arguments_and_must_keep_its_shape(tmp_path):
    Agent("FrozenLake-v1", env_args={"map_name": "8x8"}).save(tmp_path)
    for loaded in (Agent.load(tmp_path), Agent.load(tmp_path, "FrozenLake-v1")):
        assert loaded.task.env.observation_space.n == 64
    with pytest.raises(TaskError, match=r"observation space is Discrete\(64\), but .* Discrete\(16\)"):
        Agent.load(tmp_path, gymnasium.make("FrozenLake-v1"))


def test_settings_change_where_what_was_learned_still_fits(tmp_path):
    agent = Agent("CartPole-v1", capacity=1000, discount=0.9).learn(300)
    agent.save(tmp_path)
    changed = Agent.load(tmp_path, rate=0.0, capacity=5000, batch=32, episode_limit=7)
    assert (changed.settings.discount, changed.settings.rate, changed.episode_limit) == (0.9, 0.0, 7)
    assert changed.learn(70).episodes >= agent.episodes + 10
    with pytest.raises(SettingError, match="`hidden` can't be changed"):
        Agent.load(tmp_path, hidden=60)
    agent.learn(900).save(tmp_path)
    with pytest.raises(SettingError, match="`capacity` can't be changed"):
        Agent.load(tmp_path, capacity=5000)
