import math

import numpy as np
import pytest
from scipy import stats

from ratle.study.statistics import Estimate, difference, estimate, holm
from ratle.study.tables import show

RANDOM = np.random.default_rng(0)
A, B, C = RANDOM.normal(1, 1, 12), RANDOM.normal(0, 2, 12), RANDOM.normal(0, 3, 7)


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (estimate(dict(enumerate(A)), 0.9), stats.ttest_1samp(A, 0)),
        (difference(dict(enumerate(A)), dict(reversed([*enumerate(B)])), 0.9), stats.ttest_rel(A, B)),
        (difference(dict(enumerate(A)), dict(enumerate(C)), 0.9), stats.ttest_ind(A, C, equal_var=False)),
    ],
    ids=["one", "paired", "welch"],
)
def test_intervals_and_tests_agree_with_scipy(found, expected):
    assert (found.low, found.high, found.p) == pytest.approx(
        (*expected.confidence_interval(0.9), expected.pvalue)
    )


def test_samples_without_spread():
    same, more = dict.fromkeys(range(3), 0.1), dict.fromkeys(range(4), 2.1)
    assert difference(same, same, 0.95) == (0, 0, 1)
    assert difference(more, same, 0.95) == (2, 0, 0)


@pytest.mark.parametrize("other", [{0: 1.0}, {0: 1.0, 1: 2.0}, {}])
def test_one_seed_gives_no_interval_and_no_test(other):
    found = difference({0: 5.0}, other, 0.95)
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
