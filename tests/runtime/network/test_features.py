"""A ONE_OF input reaches the learner one-hot, whatever space it sits in."""

from copy import deepcopy

import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces

import ratlec
from ratle import Agent
from ratle.advice.linker import link
from ratle.explain.network_policy import AgentPolicy
from ratle.network.dense import UNIT
from ratle_ir import IR_VERSION, Delta, Input
from tests.runtime.own_environments import Sampler
from tests.runtime.support import differences

CELLS = spaces.Dict(grid=spaces.Box(0, 4, (2, 2), np.int64), turn=spaces.Discrete(3))
KINDS = Input(
    name="Cell.Kind",
    index=1,
    part="grid",
    shape=(2,),
    stride=2,
    type="one_of",
    values=("A", "B", "C"),
    low=0.0,
    high=2.0,
)
FIELD = Delta(ir_version=IR_VERSION, inputs=(KINDS,))
ROWS = np.random.default_rng(0).integers(0, [5, 5, 5, 5, 3], (20, 5)).astype(float)


def cells():
    return Sampler(deepcopy(CELLS))


def test_each_named_value_of_a_field_has_a_feature_beside_its_number():
    agent = Agent(cells)
    agent.advise(FIELD)
    network = agent.learn(200).network
    network.set_layer(0, np.eye(network.features + 1, 64))  # Each unit repeats a feature.
    units = network.evaluate(np.array([[0, 2, 0, 4, 1.0]]), copy=1).layers.values[0, network.table[0, UNIT] :]
    assert units[5 : network.features].tolist() == [0, 0, 1, 0, 0, 0, 0, 1, 0]
    assert units[3] > 0  # 4 has no name.


@pytest.mark.parametrize("learner", ["replay", "thesis"])
def test_a_vocabulary_in_mid_training_keeps_what_was_learned(learner, tmp_path):
    agent = Agent(cells, learner=learner, episode_limit=20).learn(210)
    copies = range(agent.network.architecture.copies)
    before = np.array([agent.network.evaluate(ROWS, copy=copy).q for copy in copies])
    agent.advise(FIELD)
    assert before.any()
    assert [agent.network.evaluate(ROWS, copy=copy).q for copy in copies] == pytest.approx(before, abs=1e-5)
    agent.save(tmp_path)
    assert differences(Agent.load(tmp_path, cells).learn(100), agent.learn(100)) == []
    assert agent.network.layer(0, min(copies[-1], 1))[5:11].any(1).all()


def test_variants_and_exports_read_the_same_features(tmp_path):
    agent = Agent(cells, learner="thesis")
    agent.advise(FIELD)
    q = agent.learn(300).network.evaluate(ROWS).q
    assert AgentPolicy(agent).variant(agent.advice).network.evaluate(ROWS).q.tolist() == q.tolist()
    agent.export(tmp_path / "agent.onnx")
    inputs = {
        "observation.grid": ROWS[:, :4].reshape(-1, 2, 2).astype(np.int64),
        "observation.turn": ROWS[:, 4].astype(np.int64),
        "state": np.zeros((20, 1)),
        "action_mask": np.ones((20, 2), bool),
    }
    (scores,) = onnxruntime.InferenceSession(tmp_path / "agent.onnx").run(["scores"], inputs)
    assert scores == pytest.approx(q, abs=1e-4)


def test_the_dynamics_model_goes_when_a_box_turns_out_to_hold_a_category():
    agent = Agent(lambda: Sampler(spaces.Box(0, 2, (2,), np.int64)), episode_limit=20).learn(210)
    assert agent.learner.state.model.returns.size
    agent.advise(ratlec.compile_text("INPUT Colour ONE_OF (Red, Green, Blue)"))
    assert (agent.network.features, agent.learner.state.model.returns.size) == (5, 0)
    assert differences(agent.copy().learn(100), agent.learn(100)) == []


def test_a_checkpoint_keeps_the_layers_that_it_has():
    """As format 1 has them: the vocabulary is there, and its features are not."""
    agent = Agent(cells).learn(100)
    agent.adopt(link(agent.advice, FIELD))
    assert differences(agent.copy(), agent) == [] and agent.copy().network.features == 8
