import math

import numpy as np
import pytest
from scipy import stats

from ratle.study.statistics import Sample, difference, estimate, holm, luck_of
from ratle.study.tables import show
from ratle.training.evaluation import Estimate

RANDOM = np.random.default_rng(0)
A, B, C = RANDOM.normal(1, 1, 12), RANDOM.normal(0, 2, 12), RANDOM.normal(0, 3, 7)


def scored(rows, learns=True):
    """From each seed's return in each episode."""
    runs = {seed: (np.mean(row), luck_of(dict(enumerate(row)))) for seed, row in enumerate(rows)}
    return Sample.of(runs, learns)


def luckless(means):
    return scored([[mean] * 3 for mean in means])


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (estimate(luckless(A), 0.9), stats.ttest_1samp(A, 0)),
        (difference(luckless(A), luckless(B), 0.9), stats.ttest_rel(A, B)),
        (difference(luckless(A), luckless(C), 0.9), stats.ttest_ind(A, C, equal_var=False)),
        (estimate(scored([A, A], learns=False), 0.9), stats.ttest_1samp(A, 0)),
        (difference(scored([A], False), scored([B, B], False), 0.9), stats.ttest_rel(A, B)),
    ],
    ids=["one", "paired", "welch", "episodes", "paired episodes"],
)
def test_with_one_source_of_chance_intervals_and_tests_agree_with_scipy(found, expected):
    assert (found.low, found.high, found.p) == pytest.approx(
        (*expected.confidence_interval(0.9), expected.pvalue)
    )


@pytest.mark.parametrize(("seeds", "episodes", "both"), [(1, 1, 1), (0, 3, 1), (1, 0, 3), (0.2, 3, 0)])
@pytest.mark.parametrize("other_seeds", [8, 6], ids=["paired", "welch"])
def test_intervals_of_differences_cover_the_truth(seeds, episodes, both, other_seeds):
    random = np.random.default_rng(0)

    def draw(count, shared):
        rows = random.normal(0, seeds, (count, 1)) + random.normal(0, episodes, 20) + shared
        rows = rows + random.normal(0, both, rows.shape)
        return scored([row[: random.integers(15, 21)] for row in rows])

    pairs = ((draw(8, shared), draw(other_seeds, shared)) for shared in random.normal(0, 1, (150, 20)))
    assert 0.76 < np.mean([(x := difference(*pair, 0.8)).low < 0 < x.high for pair in pairs]) < 0.93


def test_many_episodes_are_kept_as_few_blocks_with_the_same_variance():
    luck = np.array([luck_of(dict(enumerate(row))) for row in RANDOM.normal(0, 2, (40, 1_000))])
    assert luck.shape == (40, 50)
    assert (luck**2).sum(1).mean() == pytest.approx(2**2 / 1_000, rel=0.1)


def test_seeds_that_agree_prove_no_more_than_a_sign_test_would():
    assert difference(luckless([0.1] * 3), luckless([0.1] * 3), 0.95) == (0, 0, 1)
    assert difference(luckless([0.3, 0.5]), luckless([0.1, 0.3]), 0.95).p == 0.5
    assert difference(luckless([2] * 10), luckless([0] * 10), 0.95) == (2, 0, 2**-9)
    found = difference(scored([A + 80] * 2), scored([B] * 2), 0.95)
    assert found.p == 0.5 and found.margin > 1


@pytest.mark.parametrize(("one", "other"), [([A], [B]), ([A], [A, B]), ([A], []), ([[1], [2]], [[3], [5]])])
def test_one_seed_or_one_episode_gives_no_interval_and_no_test(one, other):
    found = difference(scored(one), scored(other), 0.95)
    assert math.isnan(found.margin) and math.isnan(found.p)


def test_holm():
    found = holm([0.04, 0.01, math.nan, 0.03, 0.005, 0.6])
    assert found == pytest.approx([0.09, 0.04, math.nan, 0.09, 0.025, 0.6], nan_ok=True)


@pytest.mark.parametrize(
    ("mean", "margin", "text"),
    [
        (1.3249, 0.0812, "1.325 ± 0.081"),
        (-1234.5, 210, "-1,234 ± 210"),
        (-200, 0, "-200.0 ± 0.0"),
        (-0.0001, 0.5, "0.00 ± 0.50"),
        (3.14159, math.nan, "3.142"),
    ],
)
def test_figures_are_shown_to_the_precision_that_they_have(mean, margin, text):
    assert show(Estimate(mean, margin, 1)) == text
