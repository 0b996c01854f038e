"""The check, at every step, that each discrete slot holds one of its values."""

from ratle.kernels.jit import Doubles, Integers, kernel


@kernel
def first_stray(slots: Doubles, columns: Integers, low: Doubles, high: Doubles) -> int:
    """The flat index of the first number in these columns that is not whole and in bounds, or else -1."""
    for row in range(len(slots)):
        for slot in columns:
            value = slots[row, slot]
            if not (low[slot] <= value <= high[slot] and value == int(value)):
                return int(row * slots.shape[1] + slot)
    return -1
