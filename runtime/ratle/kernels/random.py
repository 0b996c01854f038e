"""Random numbers whose whole state is one array element, so that a checkpoint can hold it.

The generator is Steele, Lea and Flood's SplitMix64.
"""

import numpy as np
from numpy.typing import NDArray

from ratle.kernels.jit import inline

#: One uint64. Assign a seed to element 0 to start a stream.
Stream = NDArray[np.uint64]


def stream(seed: int) -> Stream:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)


@inline
def scramble(bits: np.uint64) -> np.uint64:
    # The ufuncs wrap around silently when this runs uncompiled, where the operators would warn.
    bits = np.multiply(bits ^ (bits >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    bits = np.multiply(bits ^ (bits >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return np.uint64(bits ^ (bits >> np.uint64(31)))


@inline
def uniform(random: Stream) -> float:
    """A number in [0, 1)."""
    random[0] = np.add(random[0], np.uint64(0x9E3779B97F4A7C15))
    return float(np.int64(scramble(random[0]) >> np.uint64(11))) * 2.0**-53


@inline
def below(random: Stream, count: int) -> int:
    """A whole number in [0, count)."""
    return int(uniform(random) * count)
