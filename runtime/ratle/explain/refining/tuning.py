"""Coordinate search (Hooke and Jeeves, 1961) over a few numbers, given only a way to compare two settings.

It moves one number at a time, and only for a gain, so a number that doesn't matter stays as it was.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Values = tuple[float, ...]
#: Above 0 if the first setting is shown to be the better, 0 if the two do just the same, and else below 0.
Compare = Callable[[Values, Values], float]

#: A step shrinks to this share of the first, and on a plateau it grows to this multiple.
FINEST, COARSEST = 1 / 16, 4


@dataclass(frozen=True)
class Dimension:
    """A number, the size of its first step, and its limits."""

    value: float
    step: float
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False

    def moved(self, value: float, step: float) -> float:
        """A round number about this far on, within the limits."""
        digits = 0 if self.whole else -math.floor(math.log10(abs(step) / 2))
        return min(max(round(value + step, digits) + 0.0, self.low), self.high)


def coordinate_search(
    dimensions: Sequence[Dimension], compare: Compare, is_spent: Callable[[], bool] = lambda: False
) -> Values:
    """A step doubles after a gain, and is halved when neither direction gains."""
    best = tuple(dimension.value for dimension in dimensions)
    steps = {at: max(1, round(x.step)) if x.whole else x.step for at, x in enumerate(dimensions)}
    tried, narrowing = {best}, set[int]()
    while steps and not is_spent():
        for at, step in list(steps.items()):
            dimension, gains = dimensions[at], list[float]()
            for move in (step, -step):
                values = (*best[:at], dimension.moved(best[at], move), *best[at + 1 :])
                if values not in tried and not is_spent():
                    tried.add(values)
                    gains.append(compare(values, best))
                    if gains[-1] > 0:
                        best, step = values, move
                        break
            if gains and gains[-1] > 0:
                steps[at] = step if at in narrowing else 2 * step
            elif gains and not any(gains) and at not in narrowing and abs(step) < COARSEST * dimension.step:
                steps[at] = 2 * step
            elif abs(step) <= (1 if dimension.whole else FINEST * dimension.step):
                del steps[at]
            else:
                steps[at] = round(step / 2) if dimension.whole else step / 2
                narrowing.add(at)
    return best
