"""Tests that split the states well. `gains` says what each row gains if the test holds there."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ratle.explain.refining.features import Feature
from ratle.kernels.jit import Doubles, Flags
from ratlec.expression_printer import number


class Split(NamedTuple):
    """A test, and the rows in which it holds. One that is `feature relation number` has that feature."""

    text: str
    holds: Flags
    feature: Feature | None = None


class Splitter:
    """An interval must gain `margin` more than a single threshold."""

    def __init__(self, features: Sequence[Feature], rows: int, margin: float) -> None:
        self.features, self._margin = features, margin
        self.always = Split("TRUE", np.ones(rows, bool))
        values = np.reshape([feature.values for feature in features], (-1, rows))
        self._order = np.argsort(values, axis=1)
        ordered = np.take_along_axis(values, self._order, 1)
        self._cuts = np.diff(ordered, axis=1, append=np.inf) > 0

    def best(self, gains: Doubles) -> Split:
        """The best threshold or interval on any one feature, or TRUE if none is better than that."""
        if not self.features:
            return self.always
        below = np.where(self._cuts, np.cumsum(gains[self._order], axis=1), 0.0)
        between = (below - np.minimum.accumulate(below, axis=1)).max(1) - self._margin
        scores = np.stack([below.max(1), gains.sum() - below.min(1), between])
        at, kind = np.unravel_index(scores.T.argmax(), scores.T.shape)
        feature = self.features[int(at)]
        if scores[kind, at] <= gains.sum() + 1e-9:
            return self.always
        if feature.negation:
            return Split(feature.text if kind else feature.negation, (feature.values > 0.5) == bool(kind))
        if kind == 2:
            return _interval(feature, gains) or self.always
        relation = ("<", ">")[kind] + "=" * feature.whole
        found = threshold(feature.values, relation, gains, whole=feature.whole)
        if found is None:
            return self.always
        return Split(f"{feature.text} {relation} {number(found[0])}", found[1], feature)

    def conjunctions(self, gains: Doubles, most: int) -> Iterator[Split]:
        """The best test, and good conjunctions of up to so many.

        Each test but the last is first chosen in hope of the next, as if losses weighed no more than gains.
        Then each is chosen again, given the others.
        """
        hopeful: list[Split] = []
        for _ in range(most):
            tests = [*hopeful, self.best(gains * self._all(hopeful).holds)]
            for at in range(len(tests)) if hopeful else ():
                tests[at] = self.best(gains * self._all([*tests[:at], *tests[at + 1 :]]).holds)
            if (found := self._all(tests)) is not self.always:
                yield found
            left = gains * self._all(hopeful).holds
            won, lost = np.maximum(left, 0), np.maximum(-left, 0)
            if not lost.any() or len(tests) == most:
                return
            hopeful.append(self.best(won - lost * min(1.0, won.sum() / lost.sum())))

    def _all(self, tests: Sequence[Split]) -> Split:
        """Their conjunction, without any test that the others imply."""
        tests = list(tests)
        for at in reversed(range(len(tests))):
            others = [*tests[:at], *tests[at + 1 :]]
            if tests[at].holds[np.all([self.always.holds, *(test.holds for test in others)], 0)].all():
                tests = others
        if len(tests) < 2:
            return tests[0] if tests else self.always
        return Split(" AND ".join(test.text for test in tests), np.all([test.holds for test in tests], 0))


def threshold(values: Doubles, relation: str, gains: Doubles, *, whole: bool) -> tuple[float, Flags] | None:
    """The best number for `values relation number`, which is an inequality, and where that holds."""
    levels, below = _levels(values, gains)
    if len(levels) < 2:
        return None
    scores = below[:-1] if relation[0] == "<" else -below[:-1]
    best = np.flatnonzero(scores == scores.max())
    at = int(best[-1] if best[0] == 0 else best[0])  # Of equal cuts, the nearest to the rows that matter.
    low, high = levels[at : at + 2]
    value = float(high if relation in ("<", ">=") else low) if whole else _between(low, high, values)
    holds = values < value if relation in ("<", ">=") else values <= value
    return value, holds if relation[0] == "<" else ~holds


def _interval(feature: Feature, gains: Doubles) -> Split | None:
    values = feature.values
    levels, below = _levels(values, gains)
    if len(levels) < 3:
        return None
    last = int((below - np.minimum.accumulate(below))[:-1].argmax())
    first = int(below[: last + 1].argmin()) + 1
    if first > last:
        return None
    low, high = levels[first], levels[last]
    if not feature.whole:
        low, high = _between(levels[first - 1], low, values), _between(high, levels[last + 1], values)
    test = f"= {number(low)}" if low == high else f"IN [{number(low)}, {number(high)}]"
    return (
        Split(f"{feature.text} {test}", (values >= low) & (values <= high))
        if feature.whole or low < high
        else None
    )


def _levels(values: Doubles, gains: Doubles) -> tuple[Doubles, Doubles]:
    """The distinct values in order, and the gains up to and with each.

    Rows that gain nothing count only beyond the others, so that a threshold falls midway between those.
    """
    rows = (gains != 0) & np.isfinite(values)
    inside = (values >= values[rows].min(initial=np.inf)) & (values <= values[rows].max(initial=-np.inf))
    rows |= ~inside & np.isfinite(values)
    levels, index = np.unique(values[rows], return_inverse=True)
    return levels, np.cumsum(np.bincount(index, gains[rows], len(levels)))


def _between(low: float, high: float, values: Doubles) -> float:
    """A round number that parts two values, or else one that comes within a fortieth of a deviation."""
    middle, slack = (low + high) / 2, max((high - low) / 2, float(values[np.isfinite(values)].std()) / 40)
    for digits in range(-math.ceil(math.log10(4 * slack)), 400):
        if abs(round(middle, digits) - middle) < slack:
            return float(round(middle, digits)) + 0.0
    return float(middle)
