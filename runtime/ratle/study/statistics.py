"""Student's intervals and tests over seeds and test episodes together, and Holm's correction.

Runs are scored on the same episodes, so seeds and episodes are crossed random effects: more seeds never
average the episodes' luck away. A mean's variance is the sum of a part for each.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ratle.kernels.jit import Doubles
from ratle.training.evaluation import Estimate, all_equal, sign_test, student

#: Episode n falls in block n mod this. Only the blocks' totals are kept, however many episodes there are.
BLOCKS = 50


def luck_of(values: Mapping[int, float]) -> list[float]:
    """What each block adds to the mean of these values by episode. The squares sum to the mean's variance."""
    episodes, numbers = np.array(list(values)) % BLOCKS, np.array(list(values.values()))
    blocks = len(set(episodes))
    if blocks < 2:
        return []
    deviations = (numbers - numbers.mean()) * (not all_equal(numbers))
    totals = np.bincount(episodes, deviations) / len(numbers)
    return [float(total) for total in totals * math.sqrt(blocks / (blocks - 1))]


@dataclass(frozen=True)
class Sample:
    """A condition's runs at one moment."""

    seeds: tuple[int, ...]
    means: Doubles  # [seed]
    luck: Doubles  # [seed, block]
    blocks: int  # those that hold episodes
    fixed: bool  # nothing is learned, so the seed plays no part

    @classmethod
    def of(cls, runs: Mapping[int, tuple[float, Sequence[float]]], learns: bool = True) -> "Sample":
        """From each seed's mean and its `luck_of`."""
        seeds = tuple(sorted(runs))
        means, luck = np.array([runs[seed][0] for seed in seeds]), np.zeros((len(seeds), BLOCKS))
        for row, seed in zip(luck, seeds, strict=True):
            row[: len(runs[seed][1])] = runs[seed][1]
        blocks = max((len(own) for _, own in runs.values()), default=0)
        return cls(seeds, means, luck, blocks, not learns and bool(seeds) and all_equal(means))


def combine(samples: Sequence[Sample], weights: Sequence[float]) -> Sample:
    """Their weighted sum, in each seed that they all have."""
    seeds = tuple(sorted(set.intersection(*(set(x.seeds) for x in samples))))
    terms = [(weight, x, np.isin(x.seeds, seeds)) for weight, x in zip(weights, samples, strict=True)]
    return Sample(
        seeds,
        np.sum([weight * x.means[rows] for weight, x, rows in terms], 0),
        np.sum([weight * x.luck[rows] for weight, x, rows in terms], 0),
        min(x.blocks for x in samples),
        all(x.fixed for x in samples),
    )


def estimate(sample: Sample, confidence: float) -> Estimate:
    return _contrast([(1, sample)], confidence)


def paired(one: Sample, other: Sample) -> bool:
    """Runs of one seed start from the same weights and episodes, so equal sets of seeds pair up."""
    return one.seeds == other.seeds


def difference(one: Sample, other: Sample, confidence: float) -> Estimate:
    """`one` minus `other`: seed by seed if they are `paired`, and in Welch's way if not."""
    if paired(one, other):
        return estimate(combine([one, other], [1, -1]), confidence)
    return _contrast([(1, one), (-1, other)], confidence)


def holm(ps: Sequence[float]) -> list[float]:
    """Each p raised so that the chance of any false finding among them stays below the level."""
    order = sorted((at for at, p in enumerate(ps) if not math.isnan(p)), key=ps.__getitem__)
    adjusted, floor = list(ps), 0.0
    for rank, at in enumerate(order):
        adjusted[at] = floor = max(floor, min(1.0, (len(order) - rank) * ps[at]))
    return adjusted


class _Variance(NamedTuple):
    value: float
    freedom: float


def _contrast(terms: Sequence[tuple[int, Sample]], confidence: float) -> Estimate:
    """The signed sum of the means of samples that share their episodes, and no seeds."""
    if not all(x.seeds for _, x in terms):
        return Estimate(math.nan, math.nan, math.nan)
    mean = sum(sign * float(x.means.mean()) for sign, x in terms)
    learning, blocks = [x for _, x in terms if not x.fixed], min(x.blocks for _, x in terms)
    count = min((len(x.seeds) for x in learning), default=blocks)
    if min(count, blocks) < 2:
        return Estimate(mean, math.nan, math.nan)
    common = np.sum([sign * x.luck.mean(0) for sign, x in terms], 0)
    episodes = _Variance(max(0, float(common @ common) - sum(map(_interaction, learning))), blocks - 1)
    seeds = _sum([_over_seeds(x) for x in learning], count - 1)
    whole = _sum([seeds, episodes], count - 1)
    if not whole.value:
        return Estimate(mean, 0.0, sign_test(mean, count))
    # A few seeds that happen to agree don't show that seeds play no part, so their number limits the test.
    found = student(mean, whole.value, min(whole.freedom, seeds.freedom), confidence)
    agree = learning and all(all_equal(x.means) for x in learning)
    return found._replace(p=max(found.p, sign_test(mean, count))) if agree else found


def _interaction(sample: Sample) -> float:
    """The variance of the mean from luck that differs between seeds. Both other parts include it."""
    count = len(sample.seeds)
    return 0.0 if not np.ptp(sample.luck, 0).any() else float(sample.luck.var(0, ddof=1).sum()) / count


def _over_seeds(sample: Sample) -> _Variance:
    count = len(sample.seeds)
    seen = 0.0 if all_equal(sample.means) else float(sample.means.var(ddof=1)) / count
    return _Variance(max(seen, _interaction(sample)), count - 1)


def _sum(parts: Sequence[_Variance], freedom_of_zero: float) -> _Variance:
    """With Satterthwaite's degrees of freedom."""
    whole = sum(part.value for part in parts)
    if not whole:
        return _Variance(0.0, freedom_of_zero)
    return _Variance(whole, 1 / sum((part.value / whole) ** 2 / part.freedom for part in parts))
