"""What the dense layers read: a number for each slot, and then one-hot features for each category."""

import numpy as np

from ratle.envs.spaces import Slots
from ratle.kernels.jit import Integers

#: The most features that dense layers will take.
MOST_FEATURES = 200_000


def feature_count(slots: Slots, named: Integers) -> float:
    """`named` holds, for each slot, how many of its values a ONE_OF has named."""
    return float(slots.size + _sizes(slots, named).sum())


def classes_of(slots: Slots, named: Integers) -> Integers:
    """The table of `Net.classes`.

    A slot that only a ONE_OF makes a category keeps its number too. So nothing that was learned from that
    number is lost, and values that have no name stay apart.
    """
    sizes = _sizes(slots, named)
    first_values, first_features = (
        np.where(slots.discrete, slots.low, 0),
        slots.size + np.cumsum(sizes) - sizes,
    )
    columns = np.arange(slots.size), first_values, sizes, first_features, ~slots.discrete
    return np.stack(columns, 1)[sizes > 0].astype(np.int64)


def moved_features(slots: Slots, old: Integers, new: Integers) -> Integers:
    """Where each feature goes, when a table of classes gives way to one with more."""
    firsts = new[np.searchsorted(new[:, 0], old[:, 0]), 3]
    hot = np.repeat(firsts - old[:, 3], old[:, 2]) + slots.size + np.arange(old[:, 2].sum())
    return np.concatenate([np.arange(slots.size), hot])


def _sizes(slots: Slots, named: Integers) -> np.ndarray:
    return np.where(slots.discrete, slots.high - slots.low + 1, named)
