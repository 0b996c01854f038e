"""A policy that is no RATLE agent gets verdicts and refined advice through `AdvisedPolicy`."""

import numpy as np
import pytest

import ratlec
from benchmarks import known_rules
from ratle.envs.task import Task
from ratle.explain.policy import ActionValues, Environment, Episode, Step
from ratle.explain.review import review
from ratle.explain.verdicts import judge
from ratle.training.history import History

ADVICE = """
RULE Big: IF Size > 0.3 THEN Keep ELSE Scrap END
RULE Harmful: IF Shine > 0.8 THEN Polish END
"""


class FunctionPolicy:
    """A function from an observation to an action, which reads no advice and remembers nothing."""

    steps, learns, obeys_advice, history = 1, True, False, History()

    def __init__(self, act, make_env, advice):
        self.act, self.advice = act, advice
        self.environment = Environment(Task(make_env), [0, 1, 2], episode_limit=20)

    def action_values(self, experience):
        chosen = np.eye(3)[[self.act(row) for row in experience.slots[experience.chosen]]].T
        return ActionValues(chosen, chosen, np.ones(chosen.shape, bool))

    def play(self, env, seed, *, steps=20, epsilon=0.0, watch=None):
        random, (observation, _) = np.random.default_rng(seed), env.reset(seed=seed)
        total, watch = 0.0, watch or (lambda step: None)
        for taken in range(1, steps + 1):
            action = random.integers(3) if random.random() < epsilon else self.act(observation)
            watch(Step(observation[None].astype(float), np.ones((1, 3), bool), np.array([action])))
            observation, reward, ended, _, _ = env.step(action)
            total += reward
            if ended:
                watch(None)
                return Episode(taken, total)
        return Episode(steps, total, ended=False)

    def trained_advice(self):
        return self.advice

    def learned_rules(self):
        return None

    def remembered(self, most):
        return None

    def variant(self, advice):
        return self


def test_a_plain_function_gets_verdicts_and_refined_advice():
    policy = FunctionPolicy(
        lambda part: known_rules.KEEP if part[0] > 0.6 else known_rules.SCRAP,
        lambda: known_rules.Sorter(known_rules.size_decides),
        ratlec.compile_text(known_rules.VOCABULARY + ADVICE),
    )
    found = review(policy, care=0.3)
    big, harmful = found.verdicts
    assert (big.verdict, harmful.verdict, harmful.followed) == ("changed", "overruled", 0)
    assert big.followed == pytest.approx(0.7, abs=0.04)
    assert "IF Size > 0.6 THEN Keep ELSE Scrap END" in found.refinement.text
    assert [rule.id for rule in found.refinement.advice.rules] == ["Big"]
    assert found.refinement.mean_return == pytest.approx(20, abs=0.5)


def test_a_never_that_a_policy_breaks_however_seldom_is_overruled():
    policy = FunctionPolicy(
        lambda part: known_rules.KEEP if part[0] > 0.95 else known_rules.SCRAP,
        lambda: known_rules.Sorter(known_rules.size_decides),
        ratlec.compile_text(known_rules.VOCABULARY + "IF NOT Dry THEN NEVER Keep END"),
    )
    (verdict,) = judge(policy)
    assert (verdict.verdict, verdict.followed) == ("overruled", pytest.approx(0.95, abs=0.02))
