"""The agent's line-of-sight sensors: what share of each sector holds each kind of thing.

64 arcs leave the agent, and each ends at the first thing whose cell's inscribed circle it meets.
An arc is one bit of a word, so all are traced at once, and a wedge's eight arcs are one byte.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle.kernels.jit import Doubles, Integers, inline
from ratle.simulators.pengo_board import EMPTY, MARGIN, Board

KINDS = ("Food", "Enemy", "Obstacle", "Wall", "Empty", "Occluded")
#: Each ring's outer edge, in cells. A thing is in the ring that holds the centre of its cell.
RING_EDGES = (1.5, 2.9, 4.3, 5.7)
RINGS, WEDGES, ARCS = len(RING_EDGES), 8, 64
SHARES = len(KINDS) * RINGS * WEDGES


class Sensors(NamedTuple):
    offsets: Integers  # from the agent's place to each cell within reach, nearest first
    crossing: NDArray[np.uint64]  # the arcs that meet each of those cells
    ring_starts: NDArray[np.uint64]  # where each ring begins in those lists, and where the last one ends
    arcs: NDArray[np.uint64]  # scratch: for each kind and ring, a byte for each wedge that counts its arcs


def new_sensors(board: Board) -> Sensors:
    east, north = np.mgrid[-MARGIN : MARGIN + 1, -MARGIN : MARGIN + 1].reshape(2, -1)
    distances = np.hypot(east, north)
    order = np.argsort(distances, kind="stable")[1:]
    east, north = east[order, None], north[order, None]
    # Anticlockwise, from the southern edge of the wedge that is centred on East.
    angles = (np.arange(ARCS) + 0.5 - ARCS / WEDGES / 2) * 2 * np.pi / ARCS
    along = east * np.cos(angles) + north * np.sin(angles)
    across = north * np.cos(angles) - east * np.sin(angles)
    meets = (along > 0) & (np.abs(across) < 0.5)
    return Sensors(
        offsets=(east * board.strides[0] + north * board.strides[1]).ravel(),
        crossing=np.packbits(meets, axis=1, bitorder="little").view(np.uint64).ravel(),
        ring_starts=np.searchsorted(distances[order], (0, *RING_EDGES)).astype(np.uint64),
        arcs=np.zeros(len(KINDS) * RINGS, np.uint64),
    )


@inline
def scan(sensors: Sensors, board: Board, place: int, shares: Doubles) -> None:
    """Write the shares seen from a place: by kind, then ring, then wedge."""
    ended = np.uint64(0)
    for ring in range(RINGS):
        ended = _trace(sensors, board, place, ring, ended)
    counts = sensors.arcs.view(np.uint8)
    for sector in range(SHARES):
        shares[sector] = counts[sector] * (WEDGES / ARCS)


@inline
def _trace(sensors: Sensors, board: Board, place: int, ring: int, occluded: np.uint64) -> np.uint64:
    """Count what the arcs meet in one ring. Returns those that have ended by its outer edge."""
    going = ~occluded
    odd = high = np.uint64(0)  # the arcs that end here on a kind whose first or second bit is set
    if going:
        for cell in range(sensors.ring_starts[ring], sensors.ring_starts[ring + 1]):
            kind = np.uint64(board.cells[np.uint64(place + sensors.offsets[cell])])
            met = going & sensors.crossing[cell]
            odd |= met * (kind & np.uint64(1))
            high |= met * np.uint64(kind & np.uint64(2) != 0)
            going &= ~(sensors.crossing[cell] * np.uint64(kind != EMPTY))
    food = ~(occluded | going | odd | high)
    for index, arcs in enumerate((food, odd & ~high, high & ~odd, odd & high, going, occluded)):
        sensors.arcs[index * RINGS + ring] = _count_by_byte(arcs)
    return ~going


@inline
def _count_by_byte(bits: np.uint64) -> np.uint64:
    """Replace each byte with the number of its bits that are set."""
    pairs, nibbles = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
    bits = bits - ((bits >> np.uint64(1)) & pairs)
    bits = (bits & nibbles) + ((bits >> np.uint64(2)) & nibbles)
    return (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
