import pytest

from ratle.explain.refining.tuning import Dimension, coordinate_search


def search(loss, *dimensions):
    return coordinate_search(dimensions, lambda values, best: loss(*best) - loss(*values))


@pytest.mark.parametrize("best", range(10, 41, 3))
def test_a_whole_number_ends_at_its_best(best):
    assert search(lambda x: abs(x - best), Dimension(28, 3.75, 10, 40, whole=True)) == (best,)


def test_limits_hold_and_a_number_that_does_not_matter_stays():
    found = search(
        lambda x, y, _: (x - 0.37) ** 2 + y, Dimension(1, 0.25), Dimension(0, 1, -2.5), Dimension(7, 1)
    )
    assert found == (pytest.approx(0.37, abs=0.02), -2.5, 7)


def test_a_plateau_is_crossed():
    assert search(lambda x: min(abs(x - 4), 1.5), Dimension(0, 1)) == (4,)
