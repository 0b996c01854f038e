"""Real Soar plays generated rule sets. We replay its choices, and every value must agree at every step."""

import functools
import itertools
import random

import gymnasium
import numpy as np
import pytest

import ratle
import ratlec
from benchmarks.peers.soar import Soar
from ratle.kernels.jit import bind
from ratle.kernels.random import uniform

#: Soar prints six decimals, so values are scaled up until those hold every bit.
SCALE = 2.0**60
COLOURS, MOVES = ["red", "green", "blue"], ["north", "east", "south"]
VOCABULARY = """
INPUT X INTEGER IN [0, 5]
INPUT Y INTEGER IN [0, 5]
INPUT Colour ONE_OF (Red, Green, Blue)
INPUT Lit BOOLEAN
INPUT Heat IN [0, 1]
ACTION North WITH name = "north", axis = "up"
ACTION East WITH name = "east", axis = "across"
ACTION South WITH name = "south", axis = "up"
"""
PROPOSALS = """
sp {offer*north (state <s> ^io.input-link.x <x>) --> (<s> ^operator <o> + =) (<o> ^name north ^axis up)}
sp {offer*east (state <s> ^io.input-link.x < 5) --> (<s> ^operator <o> +, =) (<o> ^name east ^axis across)}
sp {offer*south (state <s> ^io.input-link <in>) (<in> ^x <x> -^colour red)
    --> (<s> ^operator <o> + =) (<o> ^name south ^axis up)}
sp {veto (state <s> ^operator <o> + ^io.input-link.y 5) (<o> ^name south) --> (<s> ^operator <o> -)}
"""


def offered(seen):
    return [True, seen["x"] < 5, seen["colour"] != "red" and seen["y"] != 5]


def some_tests(chance):
    def number():
        return chance.randrange(6)

    def relation():
        return chance.choice(["<", "<=", ">", ">=", "<>", ""])

    tests = [
        f"(<in> ^x {relation()} {number()})",
        f"(<in> ^y {{> {chance.randrange(2)} <= {chance.randrange(2, 6)}}})",
        f"(<in> ^y << {number()} {number()} 7 >>)",
        f"(<in> ^colour {chance.choice(['', '<>'])} {chance.choice(COLOURS)})",
        f"(<in> -^colour << {' '.join(chance.sample(COLOURS, 2))} >>)",
        f"(<s> ^io.input-link.lit {chance.choice(['true', 'false'])} -^asleep)",
        f"(<in> ^heat {chance.choice(['<', '<=', '>', '>='])} {chance.choice([0.25, 0.5, 0.75])})",
        f"(<in> ^x <x> ^y {relation()} <x>)",
        f"-(<in> ^x > {number()} ^lit true)",
        f"-{{(<in> ^y < {number()}) -(<in> ^colour blue)}}",
    ]
    return " ".join(chance.sample(tests, chance.randint(1, 2)))


def rule_set(chance, rules, settings):
    def value():
        return f"{chance.uniform(-1, 1) * SCALE:.17e}"

    lines = ["rl --set learning on", "decide indifferent-selection -g", "decide indifferent-selection -e 0.4"]
    lines += [f"rl --set {name} {setting}" for name, setting in settings.items()]
    operators = ["^name north", "^name east", "^name south", "^axis up", "^name <> north", "^name <any>"]
    for number in range(rules):
        lines.append(
            f"sp {{rule*{number} (state <s> ^operator <o> + ^io.input-link <in>) {some_tests(chance)} "
            f"(<o> {chance.choice(operators)}) --> (<s> ^operator <o> = {value()})}}"
        )
    lines.append(
        "gp {grid (state <s> ^operator <o> + ^io.input-link <in>) (<in> ^x [0 1] ^y [0 1 2]) "
        f"(<o> ^name [north east]) --> (<s> ^operator <o> = {value()})}}"
    )
    for number in range(3):
        lines.append(
            f"sp {{bonus*{number} (state <s> ^reward-link <r> ^io.input-link <in>) {some_tests(chance)} "
            f"--> (<r> ^reward.value {value()})}}"
        )
    return "\n".join(lines) + PROPOSALS


def soars_turns(path, chance, episodes=6):
    """What Soar saw at each decision, what it chose, and its rules' values afterwards."""
    turns = []
    with Soar(path) as soar:
        soar.command(f"srand {chance.randrange(10**6)}")
        for _ in range(episodes):
            length = chance.randint(1, 30)
            for step in range(length + 1):
                seen = {
                    **{name: chance.randrange(6) for name in "xy"},
                    "colour": chance.choice(COLOURS),
                    "lit": chance.choice(["true", "false"]),
                    "heat": chance.randrange(5) / 4,
                    "reward": chance.randint(-4, 4) * SCALE / 4,
                    "done": "true" if step == length else "false",
                }
                turns.append((seen, soar.decide(seen), soar.values()))
            soar.restart()
    return turns


@functools.cache
def stream_that_picks(index, options):
    """A state of the random stream from which an exploratory choice falls on this option."""
    for state in itertools.count():
        stream = np.array([state], np.uint64)
        draw = bind(uniform, stream)
        draw(stream)  # This one decides to explore.
        if int(draw(stream) * options) == index:
            return state


class Replay(gymnasium.Env):
    """Shows the agent what Soar saw, and loads its dice so that it explores into Soar's choice."""

    observation_space = gymnasium.spaces.Box(0, 5, (5,), np.float64)
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self, turns):
        self.turns, self.agent = iter(turns), None

    def reset(self, *, seed=None, options=None):
        return self.show(), {}

    def step(self, action):
        assert MOVES[action] == self.chosen
        return self.show(), self.seen["reward"], self.seen["done"] == "true", False, {}

    def show(self):
        self.seen, self.chosen, self.values = next(self.turns)
        x, y, colour, lit, heat, _, done = self.seen.values()
        if done == "false":
            legal = list(itertools.compress(MOVES, offered(self.seen)))
            self.agent.rollout.current.random[0] = stream_that_picks(legal.index(self.chosen), len(legal))
        return np.array([x, y, COLOURS.index(colour), lit == "true", heat])


def check_agreement(folder, seed, rules, settings):
    chance, path = random.Random(seed), folder / "rules.soar"
    path.write_text(rule_set(chance, rules, settings))
    path.with_suffix(".rtl").write_text(VOCABULARY)
    turns = soars_turns(path, chance)
    env = Replay(turns)
    agent = env.agent = ratle.Agent(env, epsilon=1.0)
    agent.advise(ratlec.compile_file(path))
    compared = []

    def compare():
        ours = {rule: (updates, value) for rule, updates, value in agent.learner.values()}
        # A rule that can never match has no value here, and Soar never updates it.
        assert all(updates == 0 for rule, (updates, _) in env.values.items() if rule not in ours)
        for rule, (updates, value) in ours.items():
            assert updates == env.values[rule][0], (rule, len(compared))
            assert abs(value - env.values[rule][1]) / SCALE < 1e-9, (rule, len(compared))
        compared.append(sum(updates for updates, _ in ours.values()))

    agent.driver.run(episodes=sum(seen["done"] == "true" for seen, *_ in turns), watch=compare)
    assert len(compared) == len(turns)
    assert compared[-1] > 0


@pytest.mark.parametrize("rules", [4, 25, 120], ids=["with gaps", "overlapping", "indexed"])
@pytest.mark.parametrize("traces", [0, 0.8])
@pytest.mark.parametrize("policy", ["sarsa", "q-learning"])
@pytest.mark.parametrize("seed", range(2))
def test_values_agree_after_every_decision(tmp_path, seed, policy, traces, rules):
    settings = {"learning-policy": policy, "eligibility-trace-decay-rate": traces}
    check_agreement(tmp_path, f"{seed} {policy} {traces} {rules}", rules, settings)


@pytest.mark.parametrize("policy", ["sarsa", "q-learning"])
@pytest.mark.parametrize(
    "settings",
    [
        {"decay-mode": "exp"},
        {"decay-mode": "log"},
        {"temporal-extension": "off"},
        {"temporal-discount": "off"},
        {"eligibility-trace-tolerance": 0.2},
        {"learning-rate": 0.9, "discount-rate": 0.5},
    ],
    ids=str,
)
def test_values_agree_under_each_setting(tmp_path, settings, policy):
    common = {"learning-policy": policy, "eligibility-trace-decay-rate": 0.7}
    check_agreement(tmp_path, f"{settings} {policy}", 6, common | settings)


def test_the_same_rules_are_dropped_as_duplicates(tmp_path):
    tests = [
        "(<in> ^x 1)",
        "(<in> ^y > 2)",
        "(<in> -^x 3)",
        "(<in> -^y 3)",
        "-(<in> ^x 2 ^y 2)",
        "(<s> -^asleep)",
    ]
    tests += ["(<o> -^axis up)", "(<in> ^y << 1 2 >>)", "(<in> ^y << 2 1 >>)", "(<in> ^x +1)", "(<in> ^y 4)"]
    path = tmp_path / "rules.soar"
    path.with_suffix(".rtl").write_text(VOCABULARY)
    path.write_text(
        "".join(
            f"sp {{rule*{at} (state <s> ^operator <o> + ^io.input-link <in>) {one} {other} "
            "--> (<s> ^operator <o> = 0)}\n"
            for at, (one, other) in enumerate(itertools.permutations(tests, 2))
        )
    )
    with Soar(path) as soar:
        assert {rule.id for rule in ratlec.compile_file(path).rules} == soar.values().keys()
        assert 30 < len(soar.values()) < 70
