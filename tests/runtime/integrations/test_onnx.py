"""onnxruntime chooses as the agent does, over whole episodes."""

import functools
import itertools

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest
from gymnasium import spaces

from ratle.integrations.onnx import to_onnx
from tests.runtime.envs.test_task import Sampler
from tests.runtime.own_environments import BOAT, CORRIDOR, Boat, Corridor
from tests.runtime.support import EXAMPLES, STATEFUL, advised, by_weights


def session_of(agent):
    model, options = to_onnx(agent.learner, agent.choices, agent.steps, {}), onnxruntime.SessionOptions()
    onnx.checker.check_model(model, full_check=True)
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run(session, agent, observation, state=None, mask=None):
    """One observation, or a team's rows, through the model."""
    given = {}
    for part, port in zip(agent.task.slots.parts, session.get_inputs(), strict=False):
        value = functools.reduce(lambda whole, key: whole[key], part.path, observation)
        given[port.name] = np.asarray(value, part.space.dtype).reshape(-1, *part.shape)
    rows, ports = len(given[port.name]), {port.name: port.shape[1:] for port in session.get_inputs()}
    given["state"] = np.zeros((rows, *ports["state"])) if state is None else state
    given["action_mask"] = np.ones((rows, *ports["action_mask"]), bool) & (True if mask is None else mask > 0)
    return session.run(["action", "next_state", "scores", "legal"], given)


def example(name):
    return (EXAMPLES / name).read_text()


@pytest.mark.parametrize(
    ("env", "text", "keywords"),
    [
        ("MountainCar-v0", STATEFUL, {}),
        ("MountainCar-v0", STATEFUL, {"learner": "thesis"}),
        ("MountainCar-v0", STATEFUL, {"learner": "thesis", "strawman": True}),
        ("MountainCar-v0", STATEFUL, {"learner": "rules"}),
        ("Taxi-v4", example("taxi.rtl"), {}),
        ("Taxi-v4", example("taxi.rtl"), {"learner": "advice-only"}),
        ("Pendulum-v1", example("pendulum.rtl"), {}),
        ("MountainCar-v0", "USE mountain_car IF Velocity > 0.003 THEN DO_NOT Coast END", {"updates": 0}),
        ("Blackjack-v1", "ACTION Stick, Hit", {}),
        (Corridor, CORRIDOR, {}),
        (Boat, BOAT, {"learner": "thesis"}),
        ("ratle/Soccer-v0", example("soccer/basics.rtl"), {"learner": "thesis"}),
    ],
    ids=[
        "replay",
        "thesis",
        "strawman",
        "rules",
        "taxi",
        "advice-only",
        "atan2",
        "raw",
        "tuple",
        "dict",
        "points",
        "team",
    ],
)
def test_the_same_actions(env, text, keywords):
    cold = {"test_temperature": 0} if keywords.get("learner") == "thesis" else {}
    agent = advised(env, text, **keywords, **cold).learn(400)
    if agent.learner_name == "replay" and not keywords:  # Its policy may still be raw, with silent layers.
        network, last = by_weights(agent).network, len(agent.network.table) - 1
        network.net.standard[0] = network.net.standard[1]
        network.set_layer(last, weights := np.random.default_rng(0).normal(0, 0.1, network.layer(last).shape))
        seen = agent.learner.state.memory.slots[:400]
        weights[-1, :-1] -= network.evaluate(seen).q.mean(0)  # so that no action is best everywhere
        network.set_layer(last, weights)
    session, env, chosen = session_of(agent), agent.task.eval_env, set()
    for seed in range(20 if env.spec and env.spec.name == "Blackjack" else 2):
        (observation, info), ours, theirs = env.reset(seed=seed), None, None
        for _ in range(200):
            mask = info.get("action_mask")
            expected, ours = agent.predict(observation, ours, action_mask=mask)
            action, theirs, scores, _ = run(session, agent, observation, theirs, mask)
            view = agent._policy.view
            if len(view.actions) == 1 and np.count_nonzero(view.odds) > 1:  # a tie
                assert view.odds[int(theirs[0, 0]) - 1]
                theirs[:, 0] = view.batch.state[:, 0]
            else:
                assert np.array_equal(action.reshape(np.shape(expected)), expected)
            if agent.learner.learns:
                assert scores == pytest.approx(agent._policy.view.batch.q, abs=1e-4)
            assert ours is None or theirs == pytest.approx(ours, abs=1e-6)
            chosen.add(action.tobytes())
            observation, _, terminated, truncated, info = env.step(expected)
            if terminated or truncated:
                break
    assert len(chosen) > 1


def test_never_holds_and_no_legal_action_gives_none():
    agent = advised("MountainCar-v0", STATEFUL)
    session, seen = session_of(agent), [[-0.79, -0.03], [-0.81, -0.03]]
    action, _, _, legal = run(session, agent, seen)
    assert legal.tolist() == [[True] * 3, [False, True, True]]
    assert action[0] == 0 != action[1]
    assert run(session, agent, seen, mask=np.array([1, 0, 0]))[0].tolist() == [0, -1]


class Hallway(gymnasium.Env):
    """Pays 1 at the far end. A policy with a fixed choice for each cell must have all five right."""

    observation_space, action_space = spaces.Box(0, 5, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return np.float32([0]), {}

    def step(self, action):
        self.cell = max(0, self.cell + 2 * action - 1)
        return np.float32([self.cell]), float(self.cell == 5), self.cell == 5, False, {}


@pytest.mark.parametrize("learner", ["replay", "advice-only", "rules", "thesis"])
def test_where_advice_is_silent_evaluation_predict_and_the_model_all_get_through(learner):
    text = "INPUT Cell IN [0, 5] ACTION Back, On IF Cell > 3.5 THEN On END"
    agent = advised(
        Hallway, text, learner=learner, **({"initial_weight": 1e-3} if learner == "thesis" else {})
    )
    session, env = session_of(agent), Hallway()

    def gets_through(policy):
        seen, _ = env.reset()
        for _ in range(1_000):
            seen, _, done, _, _ = env.step(policy(seen)[0].item())
            if done:
                return True
        return False

    assert agent.evaluate(5).tolist() == [1] * 5
    assert gets_through(agent.predict)
    assert gets_through(functools.partial(run, session, agent))


@pytest.mark.parametrize("learner", ["replay", "advice-only", "rules", "thesis"])
def test_the_model_takes_each_action_as_often_as_predict_in_every_row_run_and_session(learner):
    agent = advised("MountainCar-v0", "USE mountain_car IF TRUE THEN DO_NOT Coast END", learner=learner)
    seen, session = np.zeros((10_000, 2)), session_of(agent)
    first, again, other = (run(x, agent, seen)[0] for x in (session, session, session_of(agent)))
    shares = np.bincount(agent.predict(seen)[0], minlength=3) / len(seen)
    assert min(shares[[0, 2]]) > 0.05
    assert np.bincount(first, minlength=3) / len(seen) == pytest.approx(shares, abs=0.04)
    assert [np.mean(first == x) for x in (again, other)] == pytest.approx([shares @ shares] * 2, abs=0.04)


@pytest.mark.parametrize(
    "formula", ["X DIV Y", "X MOD Y", "ATAN2(X, Y - 2)", "SQRT(ABS(-X * Y)) / (Y + 9) - X"]
)
def test_derived_inputs_agree_at_signs_and_zeros(formula):
    text = "INPUT X IN [-9, 9] INPUT Y IN [-9, 9] "
    text += f"INPUT Z IN [-9, 9] ::= {formula} ACTION A, B IF Z > 0 WITHIN 40 THEN A END"
    agent = advised(lambda: Sampler(spaces.Box(-9, 9, (2,), float)), text)
    seen = np.array(list(itertools.product([-7, -4, -0.0, 0, 1, 4.5], [-2, -0.1, 0.1, 2, 3])))
    expected = agent.network.evaluate(seen).q
    assert run(session_of(agent), agent, seen)[2] == pytest.approx(expected, abs=1e-6)
    assert np.ptp(expected) > 0.01
