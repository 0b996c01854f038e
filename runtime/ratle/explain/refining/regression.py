"""Linear fits that take in one more feature at a time, for comparisons and for SET."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ratle.explain.refining.features import Feature
from ratle.kernels.jit import Doubles
from ratlec.expression_printer import number

#: How many features one edit may add to a sum.
MOST_ADDED = 3


class Fit(NamedTuple):
    """The `slopes` of the columns that were given, and then of the features that were `added`."""

    slopes: Doubles
    added: list[Feature]


def forward_selection(
    given: Sequence[Doubles],
    features: Sequence[Feature],
    wanted: Doubles,
    weights: Doubles,
    *,
    logistic: bool,
) -> Iterator[Fit]:
    """Weighted regression on the given columns, then with the feature that helps most, and so on."""
    rows = np.flatnonzero(weights)
    columns = np.reshape([*given, *(x.values for x in features)], (-1, len(weights)))[:, rows]
    if len(rows) < 2 or not np.isfinite(columns).all() or not np.ptp(wanted[rows]):
        return
    spread = np.where(columns.std(1) > 0, columns.std(1), np.inf)
    columns = (columns - columns.mean(1, keepdims=True)) / spread[:, None]
    wanted, weights = wanted[rows], weights[rows] / weights.sum()
    chosen, fit = list(range(len(given))), np.zeros(1 + len(given))
    for count in range(MOST_ADDED + 1):
        design = np.vstack([np.ones(len(rows)), columns[chosen]])
        fit, errors, curvature = _newton(design, wanted, weights, fit, logistic)
        yield Fit(fit[1:] / spread[chosen], [features[at - len(given)] for at in chosen[len(given) :]])
        if count == MOST_ADDED or not len(columns):
            return
        scores = _score_test(columns, design, weights * errors, curvature)
        if not scores.any():
            return
        chosen, fit = [*chosen, int(scores.argmax())], np.append(fit, 0.0)


def _newton(
    design: Doubles, wanted: Doubles, weights: Doubles, fit: Doubles, logistic: bool
) -> tuple[Doubles, Doubles, Doubles]:
    """A few steps of Newton's method. Returns the fit, and each row's error and curvature there."""
    ridge = 1e-4 * np.eye(len(design))
    for left in range(3 if logistic else 1, -1, -1):
        found = 0.5 + 0.5 * np.tanh(fit @ design / 2) if logistic else fit @ design
        errors, curvature = wanted - found, weights * (found * (1 - found) + 1e-3 if logistic else 1.0)
        if left:
            slope = design @ (weights * errors) - ridge @ fit
            fit = fit + np.linalg.solve((design * curvature) @ design.T + ridge, slope)
    return fit, errors, curvature


def _score_test(columns: Doubles, design: Doubles, errors: Doubles, curvature: Doubles) -> Doubles:
    """How much each column would improve the fit, by Rao's score test; 0 if the design has it already."""
    shared = (design * curvature) @ columns.T
    explained = np.linalg.solve((design * curvature) @ design.T + 1e-4 * np.eye(len(design)), shared)
    novel = (columns * columns) @ curvature - (shared * explained).sum(0)
    is_new = np.abs(columns @ design.T).max(1) < 0.9999 * design.shape[1]
    return np.asarray(is_new * (columns @ errors) ** 2 / (np.abs(novel) + 1e-4))


def rounded(value: float, digits: int = 2) -> float:
    """To so many significant digits."""
    return float(f"{value:.{digits}g}") + 0.0


def coefficient(weight: float) -> str:
    """What stands before a term of a sum, other than the first: `+ `, or `- 0.5 * `."""
    return f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{number(abs(weight))} * '}"


def terms(weights: Sequence[float], features: Sequence[Feature]) -> str:
    pairs = zip(weights, features, strict=True)
    return "".join(f" {coefficient(weight)}{feature.text}" for weight, feature in pairs if weight)


def offset(value: float) -> str:
    return f" {'-' if value < 0 else '+'} {number(abs(value))}" if value else ""
