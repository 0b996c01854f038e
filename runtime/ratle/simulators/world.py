"""What a simulator provides, to its Gymnasium wrapper and to the compiled driver alike.

A world is a NamedTuple of arrays. A simulator registers a kernel for each function here. Its
Gymnasium environment has the world as `world`, and `reset(seed=s)` there equals `reset(world, s)`.
A world's `tally` is a Record of the current episode's statistics, which the wrapper returns as `info`.

A team game says `metadata["players"] = P`. Its observation is then a Box of P rows, one view for
each player, and its action a MultiDiscrete of P equal parts.
"""

from typing import Any

from ratle.kernels.jit import Doubles, Integers, generic


@generic
def reset(world: Any, seed: int) -> None:
    """Start an episode that depends on the seed alone."""
    raise NotImplementedError


@generic
def advance(world: Any, actions: Integers) -> tuple[float, bool, bool]:
    """Take one action for each player. Returns the reward, terminated and truncated."""
    raise NotImplementedError


@generic
def sense(world: Any, slots: Doubles) -> None:
    """Write each player's flattened observation into its row, exactly as the wrapper gives it."""
    raise NotImplementedError
