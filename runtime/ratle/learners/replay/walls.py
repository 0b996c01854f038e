"""Where episodes end, as far as single slots can tell. The model of one step knows nothing of it.

Each slot has a wall on each side: as far as any episode has gone and carried on. A wall that real
episodes have ended beyond is an exit, until one carries on from further out than they ended.
"""

import math

import numpy as np

from ratle.kernels.jit import Doubles, Record, Singles, inline, record
from ratle.network.acting import finite


def new_walls(slots: int) -> Record:
    """Two for each slot: of minus its value, and of its value."""
    return np.repeat(
        record(
            reached=-math.inf,
            endings=0,  # the episodes that it accounts for
            nearest=0.0,  # of those endings
            reward=0.0,  # for the last step of the last of them
        ),
        2 * slots,
    )


@inline
def _outward(slots: Doubles | Singles, wall: int) -> float:
    return float((2 * (wall % 2) - 1) * slots[wall // 2])


@inline
def note_passage(walls: Record, slots: Doubles) -> None:
    """Take in an observation that did not end its episode."""
    for index in range(len(walls)):
        wall, far = walls[index], _outward(slots, index)
        wall.reached = max(wall.reached, far)
        wall.endings *= far < wall.nearest


@inline
def note_ending(walls: Record, slots: Doubles, reward: float) -> None:
    """Take in one that did. Of the walls that it passed, the most used account for it."""
    most = 0
    for index in range(len(walls)):
        most = max(most, walls[index].endings * (_outward(slots, index) > walls[index].reached))
    for index in range(len(walls)):
        wall, far = walls[index], _outward(slots, index)
        if far > wall.reached and wall.endings == most:
            wall.nearest = min(far, wall.nearest) if wall.endings else far
            wall.endings, wall.reward = wall.endings + 1, reward


@inline
def width(walls: Record, slot: int) -> float:
    return float(walls[2 * slot].reached + walls[2 * slot + 1].reached)


@inline
def locate(walls: Record, slots: Singles, reward: float) -> tuple[bool, float, float]:
    """Whether an imagined step has gone through an exit; its reward, this one unless it has; and its reach.

    That is how far out the furthest slot is: 0 midway between its walls, and 1 at either.
    """
    reach = 0.0
    for index in range(len(walls)):
        wall, far = walls[index], _outward(slots, index)
        if wall.endings and far > (wall.reached + wall.nearest) / 2:
            return True, wall.reward, 1.0
        out = 1 + 2 * (far - wall.reached) / (width(walls, index // 2) + 1e-6 * abs(far) + 1e-30)
        reach = max(reach, out) if finite(out) else math.inf
    return False, reward, reach
