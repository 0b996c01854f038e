"""Student's intervals and tests over seeds, and Holm's correction."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

#: A number for each seed.
Sample = Mapping[int, float]


class Estimate(NamedTuple):
    """A mean, half the width of its confidence interval, and the two-sided p of its being zero.

    The last two are NaN when there are too few seeds to tell.
    """

    mean: float
    margin: float
    p: float

    @property
    def low(self) -> float:
        return self.mean - self.margin

    @property
    def high(self) -> float:
        return self.mean + self.margin


def estimate(sample: Sample, confidence: float) -> Estimate:
    mean, variance = _moments(sample)
    return _student(mean, variance, len(sample) - 1, confidence)


def paired(one: Sample, other: Sample) -> bool:
    """Runs of one seed start from the same weights and episodes, so equal sets of seeds pair up."""
    return one.keys() == other.keys()


def difference(one: Sample, other: Sample, confidence: float) -> Estimate:
    """`one` minus `other`, by the paired t-test if they are `paired`, and by Welch's if not."""
    if paired(one, other):
        return estimate({seed: one[seed] - other[seed] for seed in one}, confidence)
    (first, a), (second, b) = _moments(one), _moments(other)
    freedom = (a + b) ** 2 / (a**2 / (len(one) - 1) + b**2 / (len(other) - 1)) if a + b > 0 else 1
    return _student(first - second, a + b, freedom, confidence)


def holm(ps: Sequence[float]) -> list[float]:
    """Each p raised so that the chance of any false finding among them stays below the level."""
    order = sorted((at for at, p in enumerate(ps) if not math.isnan(p)), key=ps.__getitem__)
    adjusted, floor = list(ps), 0.0
    for rank, at in enumerate(order):
        adjusted[at] = floor = max(floor, min(1.0, (len(order) - rank) * ps[at]))
    return adjusted


def _moments(sample: Sample) -> tuple[float, float]:
    """The mean, and the variance of that mean."""
    values = np.array(list(sample.values()))
    if len(values) < 2:
        return float(values[0]) if len(values) else math.nan, math.nan
    if not np.ptp(values):
        return float(values[0]), 0.0
    return float(values.mean()), float(values.var(ddof=1)) / len(values)


def _student(mean: float, variance: float, freedom: float, confidence: float) -> Estimate:
    if not variance > 0:
        return Estimate(mean, variance, math.nan if math.isnan(variance) else float(mean == 0))
    error = math.sqrt(variance)
    margin = error * special.stdtrit(freedom, (1 + confidence) / 2)
    return Estimate(mean, float(margin), float(2 * special.stdtr(freedom, -abs(mean) / error)))
