"""Verdicts, reasons, worth and pruning for SET, for NEVER on a number, and for aggregates."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from ratle.explain.network_policy import AgentPolicy
from ratle.explain.worth import with_worth
from tests.runtime.support import advised, by_weights


class Shelves(gymnasium.Env):
    """Four shelves hold 0 to 9 at random. The first part of an action pays as it brings the first to 10."""

    observation_space = spaces.MultiDiscrete([10] * 4)

    def __init__(self, action_space):
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shelves = self.np_random.integers(10, size=(11, 4))
        return self.shelves[0], {}

    def step(self, action):
        miss, self.shelves = self.shelves[0, 0] + np.ravel(action)[0] - 10, self.shelves[1:]
        return self.shelves[0], -abs(float(miss)), len(self.shelves) == 1, False, {}


KINDS = {
    "whole": (spaces.Discrete(15), "ACTION Order INTEGER IN [0, 14]"),
    "pair": (spaces.MultiDiscrete([15, 3]), "ACTION Order INTEGER IN [0, 14] ACTION Door INTEGER IN [1, 3]"),
    "real": (spaces.Box(0, 14, (1,)), "ACTION Order IN [0, 14]"),
    "named": (spaces.Discrete(4), "ACTION Send[4]"),
}
NUMERIC = ["whole", "pair", "real"]
UP_TO = "RULE UpTo: IF TRUE THEN SET Order = 10 - Shelf[0] END\n"
CAP = "RULE Cap: IF Shelf[1] >= 0 THEN NEVER Order > 7 END\n"


def keeper(kind, rules, learner="advice-only", **settings):
    space, actions = KINDS[kind]
    text = f"INPUT Shelf[4] INTEGER IN [0, 9]\n{actions}\n{rules}"
    return advised(lambda: Shelves(space), text, learner=learner, **settings)


@pytest.mark.parametrize("kind", NUMERIC)
def test_a_set_is_followed_where_the_agent_takes_its_value(kind):
    (alone,) = keeper(kind, UP_TO).explain()
    assert (alone.verdict, alone.fires, alone.followed) == ("untested", 1, pytest.approx(1))
    capped, cap = keeper(kind, UP_TO + CAP).explain()
    assert (capped.verdict, capped.outvoted_by) == ("outvoted", ("Cap",))
    assert capped.followed == pytest.approx(0.7, abs=0.03)
    assert (cap.verdict, cap.followed) == ("kept", 1)


@pytest.mark.parametrize("kind", NUMERIC)
def test_two_sets_that_are_averaged_outvote_each_other(kind):
    more = "RULE More: IF Shelf[1] >= 5 THEN SET Order = 14 - Shelf[0] END\n"
    door = "RULE Shut: IF TRUE THEN SET Door = 2 END" * (kind == "pair")
    verdicts = keeper(kind, UP_TO + more + door).explain()
    assert [x.outvoted_by for x in verdicts] == [("More",), ("UpTo",), ()][: len(verdicts)]
    assert [x.followed for x in verdicts] == pytest.approx([0.5, 0, 1][: len(verdicts)], abs=0.03)


def test_a_set_that_the_layers_cancel_is_overruled_at_full_strength():
    agent = keeper("whole", UP_TO, "replay")
    weights = np.zeros_like(agent.network.layer(-1))
    weights[-1, 14] = 50
    agent.network.set_layer(-1, weights)
    (verdict,) = by_weights(agent).explain()
    assert (verdict.verdict, verdict.followed, verdict.strength_now) == ("overruled", 0, 1)


@pytest.mark.parametrize("kind", NUMERIC)
def test_a_wrong_set_costs_when_obeyed_and_pays_when_removed(kind):
    agent = keeper(kind, UP_TO + "RULE Much: IF TRUE THEN SET Order = 14 - Shelf[0] END")
    right, wrong = (x.worth for x in with_worth(AgentPolicy(agent), agent.explain(), 3))
    changes = [x.change for x in (right.obeyed, right.removed, wrong.obeyed, wrong.removed)]
    assert changes == pytest.approx([20, -20, -20, 20], abs=1e-3)


def test_a_set_that_has_no_effect_is_pruned_and_a_limit_is_not():
    weak = "RULE Weak STRENGTH 0.01: IF TRUE THEN SET Order = 0 END\n"
    assert [x.name for x in keeper("whole", UP_TO + weak + CAP).prune(5)] == ["Weak"]


@pytest.mark.parametrize("learner", ["advice-only", "replay"])
def test_why_splits_the_favour_for_a_value_among_the_rules_that_set_it(learner):
    more = "RULE More STRENGTH 3: IF TRUE THEN SET Order = 14 - Shelf[0] END\n"
    found = keeper("whole", UP_TO + more + CAP, learner).explain([8, 0, 0, 0])
    assert (found.action, found.sets) == ("Order = 5", {"UpTo": {"Order": 2}, "More": {"Order": 6}})
    assert found.rules["More"] == pytest.approx(3 * found.rules["UpTo"])
    assert found.rest == pytest.approx(0, abs=1e-9)
    assert list(found.forbidden) == [f"Order = {n}" for n in range(8, 15)]
    assert "Order = 8 and 6 more are forbidden by Cap" in str(found)
    assert "the best 9 of 15 actions" in str(found)


def test_why_gives_a_real_value_and_its_limits():
    assert str(keeper("real", UP_TO + CAP).explain([1, 0, 0, 0])).splitlines() == [
        "UpTo sets Order = 9",
        "Cap keeps Order in [0, 7]",
        "Best: Order = 7",
    ]


def test_an_aggregate_and_a_foreach_have_one_row_each():
    rules = """
    RULE Least: IF ANY(Shelf[i] < 9 FOR i IN 0..3) THEN Send[ARGMIN(Shelf)] END
    FOREACH i IN 0..3 RULE Full?(i): IF Shelf[?(i)] = 9 THEN DO_NOT Send[?(i)] END END
    """
    agent = keeper("named", rules)
    assert [(x.name, x.followed) for x in agent.explain()] == [("Least", 1), ("Full0 … Full3", 1)]
    table = str(agent.explain([9, 3, 9, 5])).splitlines()
    assert [line.split("  ")[0] for line in table[1:]] == [
        "Least",
        "Full0 … Full2",
        "the rest",
        "Q",
        "Best: Send[1]",
    ]
