"""The compiled network and ONNX against the reference evaluator, on random deltas."""

import itertools
import os
import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import ratlec
from ratle import Agent
from ratle.advice.slots import named_inputs
from ratle.advice.wiring import SILENT
from ratle.envs.controls import combinations
from ratle_ir import IR_VERSION, Action, Control, Delta, Input, Link, Parameter, Unit
from ratle_ir.evaluator import evaluate, remember
from ratle_ir.expressions import Aggregate, Call, Element, Loop
from ratle_ir.operators import INEQUALITIES, OPERATORS
from tests.compiler.programs import exact_programs, flattened, near_thresholds
from tests.runtime.recorder import session

NUMBERS = [0.0, 1.0, -1.0, 2.0, 3.0, 0.1, 0.2, 0.3, 0.9, -0.7, 0.5, 2.5]
SPACE = spaces.Dict(
    double=spaces.Box(-9, 9, (1,), np.float64),
    grid=spaces.Box(0, 9, (2, 3, 2), np.uint8),
    half=spaces.Box(-9, 9, (1,), np.float16),
    single=spaces.Box(-9, 9, (6,), np.float32),
)
INPUTS = (
    Input(name="D", index=0),
    Input(name="H", index=0, part="half"),
    Input(name="S", index=0, part="single"),
    Input(name="Row", index=1, part="single", shape=(5,)),
    Input(name="Grid.B", index=1, part="grid", shape=(2, 3), stride=2),
    Input(name="Sum", formula=Call("+", ("input:S", 0.1, "param:P"))),
)
NAMED = {"actions": (Action(name="A"), Action(name="B"))}
WHOLE = {
    "controls": (
        Control(name="A", low=-1, high=2, integer=True),
        Control(name="B", low=0, high=2, integer=True),
    )
}
REAL = {"controls": (Control(name="A", low=-1, high=2), Control(name="B", low=0, high=2))}
ACTIONS = {
    "named": (NAMED, spaces.Discrete(2)),
    "whole": (WHOLE, spaces.MultiDiscrete([4, 3], start=[-1, 0])),
    "real": (REAL, spaces.Box(-2, 2, (2,), np.float32)),
}
ROWS, STEPS = 24, 3
REDUCTIONS = ["ANY", "ALL", "COUNT", "SUM", "MIN", "MAX", "ARGMIN", "ARGMAX"]
#: Libraries differ in their last digit, which a later comparison could turn into a whole step.
TRANSCENDENTAL = ["SIN", "COS", "ATAN2"]


class Spaces(gymnasium.Env):
    def __init__(self, action_space, observation_space=SPACE):
        self.observation_space, self.action_space = observation_space, action_space


@st.composite
def expressions(draw, depth=3, loops=()):
    def inner(bound=loops):
        return draw(expressions(depth - 1, bound))

    kind = draw(st.sampled_from(["call", "call", "element", "aggregate", "leaf"])) if depth else "leaf"
    if kind == "call":
        name = draw(st.sampled_from([x for x in OPERATORS if x not in TRANSCENDENTAL]))
        count = OPERATORS[name].arity + (OPERATORS[name].chains and draw(st.booleans()))
        return Call(name, tuple(inner() for _ in range(count)))
    if kind == "element":
        name, count = draw(st.sampled_from([("Row", 1), ("Grid.B", 1), ("Grid.B", 2)]))
        return Element(name, tuple(loops[-1 - at] if at < len(loops) else inner() for at in range(count)))
    if kind == "aggregate":
        name = draw(st.sampled_from(REDUCTIONS))
        count = 1 if name.startswith("ARG") else draw(st.integers(1, 2))
        own = [
            Loop(f"i{len(loops) + at}", draw(st.integers(0, 1)), draw(st.integers(0, 4)))
            for at in range(count)
        ]
        bound = (*loops, *(f"index:{loop.name}" for loop in own))
        return Aggregate(name, inner(bound), tuple(own), inner(bound) if draw(st.booleans()) else None)
    return draw(
        st.sampled_from(["input:S", "input:D", "input:Sum", "input:H", "param:P", *loops * 3, *NUMBERS[:7]])
    )


@st.composite
def deltas(draw, kind):
    units, links = [], []
    for at in range(5):
        test = Call(
            draw(st.sampled_from([*INEQUALITIES, "=", "!="])), (draw(expressions()), draw(expressions(1)))
        )
        smooth = draw(st.integers(0, 3)) == 0
        activation, bias = ("sigmoid", 0.37) if smooth else ("step", 0.0)
        units.append(Unit(id=f"u{at}", kind="fuzzy", activation=activation, bias=bias, test=test, slope=3.0))
    units.append(Unit(id="u5", kind="or", activation="step", bias=-0.77))
    links += [Link(source=x, target="unit:u5", weight=1.0) for x in ("previous:u0", "taken:A", "taken:B")]
    for at, unit in enumerate(units):
        name, source, weight = "AB"[at % 2], f"unit:{unit.id}", draw(st.sampled_from([2.0, 0.6, -1.0]))
        weight *= 1.07**at  # Equal weights put means at halves, which a sigmoid's last digit would round.
        if kind == "named":
            links.append(Link(source=source, target=f"action:{name}", weight=weight))
        elif at != 3:
            links.append(Link(source=source, target=f"set:{name}", weight=weight, value=draw(expressions(2))))
        else:
            relation = draw(st.sampled_from([*INEQUALITIES, *["=", "!="] * (kind == "whole")]))
            value = Call("CLIP", (draw(expressions(1)), 0.5, 1.5 if kind == "real" else 1.0))
            value = Call("ROUND", (Call("MAX", (value, 1.0)),)) if relation == "!=" else value
            links.append(
                Link(source=source, target=f"limit:{name}", weight=1.0, value=value, relation=relation)
            )
    parts = {"parameters": (Parameter(name="P", value=0.2),), "units": tuple(units), "links": tuple(links)}
    return Delta(ir_version=IR_VERSION, inputs=INPUTS, **parts, **ACTIONS[kind][0])


def observations(chance):
    return {
        key: np.array(
            chance.choice(NUMBERS if space.dtype.kind == "f" else 4, (ROWS, *space.shape)), space.dtype
        )
        for key, space in SPACE.items()
    }


def by_action(delta, table, combine):
    """The reference's columns, which are for each value of each control, as those of their combinations."""
    if not delta.controls:
        return table
    starts = np.cumsum([0, *(x.high - x.low + 1 for x in delta.controls[:-1])])
    columns = combinations(delta.controls) - [x.low for x in delta.controls] + starts
    return combine(table[:, columns.astype(int)], axis=2)


def examples(count):
    """BACK_END_EXAMPLES=50 runs fifty times as many."""
    count *= int(os.environ.get("BACK_END_EXAMPLES", 1))
    options = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
    return settings(max_examples=count, derandomize=True, phases=[Phase.generate], **options)


def both_back_ends(delta, action_space):
    """For each step: the reference's result; then the network's and ONNX's scores, legality and actions."""
    agent, chance = Agent(Spaces(action_space), learner="advice-only"), np.random.default_rng(0)
    agent.advise(delta)
    network, memory = agent.network, {}
    model = session(agent)
    state = np.zeros((ROWS, 1 + len(network.layout.states)))
    for _ in range(STEPS):
        seen, slots = observations(chance), np.zeros((ROWS, network.slots.size))
        network.slots.writer(slots, (ROWS,))(seen)
        step = evaluate(delta, named_inputs(delta.inputs, network.slots, slots), memory)
        batch = network.evaluate(slots, state)
        for given_unit, unit in zip(delta.units, network.advice.units, strict=True):
            values = batch.cells.values[:, network.layout.cells[f"unit:{unit.id}"], 0]
            assert slots[abs(values - step.values[f"unit:{given_unit.id}"]) > 1e-6].tolist() == [], unit
        feed = {f"observation.{key}": value for key, value in seen.items()}
        feed |= {"state": state, "action_mask": np.ones((ROWS, network.actions), bool)}
        exported = dict(zip([x.name for x in model.get_outputs()], model.run(None, feed), strict=True))
        actions, after = agent.predict(seen, state)
        yield step, batch.q, batch.cells.values[:, -1 - network.actions : -1, 0] <= 0.5, actions, exported
        state, memory = state if after is None else after, remember(delta, step, actions)


@pytest.mark.parametrize("kind", ["named", "whole"])
@examples(12)
@given(data=st.data())
def test_scores_and_masks_are_the_references(kind, data):
    delta = data.draw(deltas(kind))
    for step, scores, legal, _, exported in both_back_ends(delta, ACTIONS[kind][1]):
        assert scores == pytest.approx(by_action(delta, step.scores, np.sum), abs=1e-6)
        assert exported["scores"] == pytest.approx(by_action(delta, step.votes, np.sum), abs=1e-6)
        assert legal.tolist() == exported["legal"].tolist() == by_action(delta, step.legal, np.all).tolist()


@examples(8)
@given(deltas("real"))
def test_real_controls_get_their_targets_within_their_bounds(delta):
    for step, _, _, actions, exported in both_back_ends(delta, ACTIONS["real"][1]):
        for sent in (actions.astype(float), exported["action"].astype(float)):
            for at, name in enumerate("AB"):
                (low, high), target = step.bounds[name], step.targets[name]
                assert ((low <= sent[:, at]) & (sent[:, at] <= high)).all()
                wanted = np.where(np.isnan(target), sent[:, at], np.clip(target, low, high))
                assert sent[:, at] == pytest.approx(wanted, abs=1e-6)


COMPILED = {
    "named": spaces.Discrete(6),
    "integer": spaces.MultiDiscrete([5, 3, 3]),
    "real": spaces.Box(-1, 1, (3,)),
}


@pytest.mark.parametrize("kind", COMPILED)
@examples(5)
@given(
    data=st.data(),
    dtype=st.sampled_from(["float32", "float64"]),
    learner=st.sampled_from(["advice-only", "rules"]),
)
def test_compiled_programs_mean_the_same_in_each_back_end(kind, data, dtype, learner):
    delta, chance = ratlec.compile_text(data.draw(exact_programs((kind,))).text), random.Random(0)
    env = Spaces(COMPILED[kind], spaces.Box(-np.inf, np.inf, (22,), dtype))
    agent = Agent(env, learner="advice-only" if kind == "real" else learner)
    agent.advise(delta)
    network, model, memory = agent.network, session(agent), {}
    cells, actions, states = network.layout.cells, network.actions, network.layout.states
    state = np.zeros((ROWS, 1 + len(states)))
    for _ in range(STEPS):
        seen = np.array([flattened(near_thresholds(chance, dtype)) for _ in range(ROWS)], dtype)
        step = evaluate(delta, named_inputs(delta.inputs, network.slots, seen.astype(float)), memory)
        batch = network.evaluate(seen, state)
        feed = {"observation": seen, "state": state, "action_mask": np.ones((ROWS, actions), bool)}
        scores, legal, after = model.run(["scores", "legal", "next_state"], feed)
        values = batch.cells.values[:, :, 0]
        for name, target in step.targets.items():
            expected = pytest.approx(np.nan_to_num(target, nan=SILENT), abs=1e-6)
            assert (
                values[:, cells[f"target:{name}"]] == expected == after[:, 1 + states.index(f"target:{name}")]
            )
        for name, ends in step.bounds.items():
            for side, end in zip(("least", "most"), ends, strict=True):
                assert values[:, cells[f"{side}:{name}"]] == pytest.approx(end, abs=1e-6)
                assert after[:, 1 + states.index(f"{side}:{name}")] == pytest.approx(end, abs=1e-6)
        if kind != "real":
            votes = by_action(delta, step.votes, np.sum)
            assert batch.q == pytest.approx(
                votes if learner == "rules" else by_action(delta, step.scores, np.sum)
            )
            assert scores == pytest.approx(votes)
            allowed = by_action(delta, step.legal, np.all).tolist()
            assert (values[:, -1 - actions : -1] <= 0.5).tolist() == legal.tolist() == allowed
        taken = batch.q.argmax(1)
        state = np.column_stack([taken + 1, values[:, network.net.wiring.remembered]])
        memory = remember(delta, step, network.net.wiring.grid[taken] if delta.controls else taken)


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_each_operator_has_its_value_in_each_back_end_at_zeros_infinities_and_nan(name, dtype):
    arity, quotients = (
        OPERATORS[name].arity,
        [(x, 1) for x in (0, 1, -1, 0.9, -2.5, 0.3, 7)] + [(1, 0), (-1, 0), (0, 0)],
    )
    seen = np.array(list(itertools.product(quotients, repeat=arity)), dtype).reshape(-1, 2 * arity)
    arguments = tuple(
        Call("/", (Element("X", (2.0 * at,)), Element("X", (2.0 * at + 1,)))) for at in range(arity)
    )
    delta = Delta(
        ir_version=IR_VERSION,
        inputs=(Input(name="X", index=0, shape=(2 * arity,)),),
        controls=(Control(name="A", low=-99, high=99),),
        units=(Unit(id="u", kind="constant", activation="step", bias=1.0),),
        links=(Link(source="unit:u", target="set:A", weight=1.0, value=Call(name, arguments)),),
    )
    env = Spaces(spaces.Box(-99, 99, (1,), np.float64), spaces.Box(-9, 9, (2 * arity,), dtype))
    agent = Agent(env, learner="advice-only")
    agent.advise(delta)
    expected = np.nan_to_num(evaluate(delta, {"X": seen}).targets["A"], nan=SILENT)
    computed = agent.network.evaluate(seen).cells.values[:, agent.network.layout.cells["target:A"], 0]
    feed = {
        "observation": seen,
        "state": np.zeros((len(seen), 5)),
        "action_mask": np.ones((len(seen), 1), bool),
    }
    exported = session(agent).run(["next_state"], feed)[0][:, 1]
    for found in (computed, exported):
        assert seen[~(abs(found - expected) <= 1e-12 * (name in TRANSCENDENTAL))].tolist() == []
