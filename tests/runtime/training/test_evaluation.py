import math

import numpy as np
import pytest
from scipy import stats

from ratle import Agent
from ratle.training.evaluation import Scores, Size, estimate

RANDOM = np.random.default_rng(0)


def test_an_estimate_is_students():
    values = RANDOM.normal(1, 2, 9)
    found, expected = estimate(values, 0.9), stats.ttest_1samp(values, 0)
    assert (found.low, found.high, found.p) == pytest.approx(
        (*expected.confidence_interval(0.9), expected.pvalue)
    )


def test_a_few_equal_values_prove_little_and_one_proves_nothing():
    assert [estimate(values).p for values in ([0.1] * 2, [0.1] * 6, [0] * 6)] == [0.5, 1 / 32, 1]
    assert math.isnan(estimate([5]).margin) and math.isnan(estimate([5]).p)


def needed(values, size, length=1):
    return next(count for count in range(len(values)) if size.is_reached(values[:count], count * length))


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_more_luck_the_more_episodes_in_any_unit(unit):
    coin, size = RANDOM.choice([-unit, unit], 20_000), Size(10**9)
    assert 9_500 <= needed(coin, size) <= 9_700  # (1.96 / 0.02) ** 2
    assert needed(coin + 100 * unit, size) == 100


def test_steps_bound_the_size_unless_episodes_are_given():
    values = RANDOM.normal(0, 1, 50)
    sizes = Size(1_000), Size(1), Size(1, fewest=2), Size(1_000, 30)
    assert [needed(values, size, 300) for size in sizes] == [4, 1, 2, 30]


def test_scores_go_on_where_they_stopped_and_say_when_they_are_cut():
    agent = Agent("CartPole-v1")
    scores = Scores(agent, 7).play(Size(0, 2)).play(Size(0, 5))
    assert (scores.returns, scores.cut_at) == (agent.evaluate(5, 7).tolist(), None)
    cut = Scores(agent, 7, horizon=4).play(Size(10))
    assert (cut.returns, cut.steps, cut.cut_at) == ([4, 4, 4], 12, 4)
