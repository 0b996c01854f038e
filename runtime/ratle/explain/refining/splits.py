"""Tests that split the cases well. `gains` says what each row gains if the test holds there."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from ratle.explain.refining.cases import Cases
from ratle.kernels.jit import Doubles, Flags, Singles
from ratle_ir import logic
from ratle_ir.logic import Compare, Condition, Relation

#: How many inputs one comparison may gain.
MORE_INPUTS = 3
#: An INTEGER input with at most this many values may be tested for each.
FEW_VALUES = 12


class Splitter:
    """`words` are conditions from the advice, such as its terms and phrases, which may be used again."""

    def __init__(self, cases: Cases, words: Iterable[Condition]) -> None:
        self.cases = cases
        #: Work done so far, in array operations.
        self.effort = 0
        self.words = list(dict.fromkeys([*words, *_plain_tests(cases)]))
        kinds = np.array([item.type in ("real", "integer") for item in cases.inputs.values()], bool)
        numeric = kinds & (np.ptp(cases.values, axis=1) > 0)
        self._names = [name for name, wanted in zip(cases.inputs, numeric, strict=True) if wanted]
        values = cases.values[numeric]
        self._order = np.argsort(values, axis=1)
        self._steps = np.diff(np.take_along_axis(values, self._order, 1), axis=1) > 0
        self._mean, self._spread = values.mean(1), values.std(1)
        self._standard = ((values - self._mean[:, None]) / self._spread[:, None]).astype(np.float32)
        self._table: tuple[Mapping[str, Flags], Singles] | None = None

    def best_word(
        self, gains: Singles, terms: Mapping[str, Flags], *, use_terms: bool
    ) -> Iterator[Condition]:
        """The best of the Boolean inputs, values and the teacher's own words, or of their negations."""
        if not self.words:
            return
        if self._table is None or self._table[0] is not terms:
            self._table = terms, np.array([self.cases.truth(word, terms) for word in self.words], np.float32)
        self.effort += 2 + len(self.words) // 4
        held = self._table[1] @ gains
        scores = np.stack([held, gains.sum() - held])
        if not use_terms:
            scores[:, [_reads_terms(word) for word in self.words]] = -np.inf
        negated, at = np.unravel_index(scores.argmax(), scores.shape)
        if np.isfinite(scores[negated, at]):
            yield logic.Not(self.words[at]) if negated else self.words[at]

    def best_input(self, gains: Singles) -> Iterator[Compare]:
        """The best threshold on any one input."""
        if not self._names:
            return
        self.effort += 6 * len(self._names)
        below = np.cumsum(gains[self._order], axis=1)[:, :-1]
        scores = np.stack([(x * self._steps).max(1) for x in (below, gains.sum() - below)])
        above, at = np.unravel_index(scores.argmax(), scores.shape)
        name = self._names[at]
        whole = self.cases.inputs[name].type == "integer"
        relation: Relation = (">=" if whole else ">") if above else ("<=" if whole else "<")
        yield from self.moved(Compare(((name, 1.0),), relation, 0.0), gains)

    def moved(self, test: Compare, gains: Singles) -> Iterator[Compare]:
        """The same test with its best threshold, or its best interval."""
        self.effort += 25
        total = self.cases.total(test.coefficients)
        total = total if test.around is None else np.abs(total - test.around)
        rows = np.flatnonzero(gains)
        rows = rows[np.argsort(total[rows])]
        values, below = total[rows], np.cumsum(gains[rows], dtype=float)
        ends = np.flatnonzero(np.diff(values) > 0)  # A threshold can fall after each of these.
        if not len(ends):
            return
        whole, grain = self._is_whole(test), float(total.std()) / 10

        def threshold(end: int, upper: bool) -> float:
            """Of whole numbers, it is the `upper` one of the two that it parts, or else the lower."""
            low, high = values[end], values[end + 1]
            return float(high if upper else low) if whole else _between(low, high, grain)

        if test.relation in ("=", "!="):
            if whole:
                lasts = np.append(ends, len(values) - 1)
                each = np.diff(below[lasts], prepend=0.0) * (1 if test.relation == "=" else -1)
                yield replace(test, value=float(values[lasts[each.argmax()]]))
        elif test.upper is not None:
            sums = np.concatenate([[0.0], below[ends], below[-1:]])
            last = int((sums - np.minimum.accumulate(sums)).argmax())
            first = int(sums[: last + 1].argmin())
            if first < last:
                low = threshold(ends[first - 1], True) if first else min(test.value, math.floor(values[0]))
                high = (
                    threshold(ends[last - 1], False)
                    if last <= len(ends)
                    else max(test.upper, math.ceil(values[-1]))
                )
                yield replace(test, value=min(low, high), upper=high)
        else:
            end = ends[below[ends].argmax() if test.relation[0] == "<" else below[ends].argmin()]
            # The compiler widens `<=` and `>=` on real numbers by half their band.
            relation = test.relation if whole else _STRICT[test.relation[0]]
            yield replace(test, relation=relation, value=threshold(end, relation in ("<", ">=")))

    def _is_whole(self, test: Compare) -> bool:
        inputs = self.cases.inputs
        whole = all(inputs[name].type != "real" and weight % 1 == 0 for name, weight in test.coefficients)
        return whole and test.within is None

    def tilted(self, test: Compare, gains: Singles) -> Iterator[Compare]:
        """The test with its coefficients fitted, and then with one more input, and another.

        Directions come from logistic regression, in which each row counts by what is at stake in it.
        """
        if test.relation not in ("<", "<=", ">", ">=") or not test.coefficients:
            return
        if any(name not in self._names for name, _ in test.coefficients):
            return
        rows = np.flatnonzero(gains)
        features, wanted = self._standard[:, rows], gains[rows] > 0
        if wanted.all() or not wanted.any():
            return
        weights, constants = (
            np.abs(gains[rows]) / np.abs(gains[rows]).sum(),
            np.ones((1, len(rows)), np.float32),
        )
        if test.around is not None:  # ABS(x) is x times its sign, which small changes leave as it is.
            signs = np.sign(self.cases.total(test.coefficients)[rows] - test.around).astype(np.float32)
            features = (features + (self._mean / self._spread).astype(np.float32)[:, None]) * signs
            constants = np.vstack([constants, signs]) if test.around else constants
        chosen = [self._names.index(name) for name, _ in test.coefficients]
        fit = np.zeros(len(constants) + len(chosen), np.float32)
        for _ in range(MORE_INPUTS + 1):
            design = np.vstack([constants, features[chosen]])
            fit, odds = _logistic(design, wanted, weights, fit)
            self.effort += 60 + len(self._names)
            if len(chosen) > 1:
                slopes = fit[len(constants) :] / self._spread[chosen]
                around = -float(fit[1]) if test.around else 0.0
                yield from self._normalized(test, [self._names[at] for at in chosen], slopes, around, gains)
            if len(chosen) == len(self._names):
                return
            chosen.append(_most_useful(features, design, wanted - odds, odds * (1 - odds), weights, chosen))
            fit = np.append(fit, np.float32(0))

    def _normalized(
        self, test: Compare, names: list[str], slopes: Doubles, around: float, gains: Singles
    ) -> Iterator[Compare]:
        """Scale the slopes so that the test's first input keeps its coefficient."""
        if not slopes[0] or not np.isfinite(slopes).all():
            return
        scale = test.coefficients[0][1] / slopes[0]
        others = (rounded(float(slope * scale), 2) for slope in slopes[1:])
        coefficients = (test.coefficients[0], *zip(names[1:], others, strict=True))
        centre = None if test.around is None else rounded(float(around * scale), 2)
        relation = _STRICT[">" if scale > 0 else "<"]
        yield from self.moved(Compare(coefficients, relation, 0.0, around=centre, within=test.within), gains)


_STRICT: dict[str, Relation] = {"<": "<", ">": ">"}


def _logistic(design: Singles, wanted: Flags, weights: Singles, fit: Singles) -> tuple[Singles, Singles]:
    """A few Newton steps of weighted logistic regression. Returns the fit, and its odds in each row."""
    ridge = 1e-4 * np.eye(len(design), dtype=np.float32)
    for _ in range(3):
        odds = _odds(fit @ design)
        curvature = (design * (weights * (odds * (1 - odds) + np.float32(1e-3)))) @ design.T + ridge
        fit = fit + np.linalg.solve(curvature, design @ (weights * (wanted - odds)) - ridge @ fit)
    return fit, _odds(fit @ design)


def _odds(totals: Singles) -> Singles:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * totals))


def _most_useful(
    features: Singles, design: Singles, errors: Singles, slopes: Singles, weights: Singles, chosen: list[int]
) -> int:
    """The feature that would improve a logistic fit most, by Rao's score test."""
    curvature = weights * (slopes + np.float32(1e-3))
    weighted = design * curvature
    shared = weighted @ features.T
    explained = np.linalg.solve(weighted @ design.T + 1e-4 * np.eye(len(design)), shared)
    novel = (features * features) @ curvature - (shared * explained).sum(0)
    scores = (features @ (weights * errors)) ** 2 / (np.abs(novel) + 1e-4)
    scores[chosen] = -1
    return int(scores.argmax())


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}") + 0.0


def _between(low: float, high: float, grain: float) -> float:
    """A round number that parts two values, or else one within a `grain` of doing so."""
    middle, slack = (low + high) / 2, max((high - low) / 2, grain / 4)
    for digits in range(-math.ceil(math.log10(4 * slack)), 400):
        if abs(round(middle, digits) - middle) < slack:
            return float(round(middle, digits)) + 0.0
    return float(middle)


def _plain_tests(cases: Cases) -> Iterator[Condition]:
    for name, item in cases.inputs.items():
        if item.type == "boolean":
            yield logic.Flag(name)
        elif item.type == "one_of":
            yield from (logic.Is(name, value) for value in item.values[:100])
        elif item.type == "integer" and item.high - item.low < FEW_VALUES:
            inner = range(int(item.low) + 1, int(item.high))
            yield from (Compare(((name, 1.0),), "=", float(value)) for value in inner)


def _reads_terms(condition: Condition) -> bool:
    match condition:
        case logic.Phrase(_, inner) | logic.Not(inner):
            return _reads_terms(inner)
        case logic.And(parts) | logic.Or(parts):
            return any(map(_reads_terms, parts))
    return isinstance(condition, logic.Holds)
