"""Pengo's board, and the random mazes that episodes start from.

A place is an index into the flattened grid, which has a margin of wall as deep as the sensors reach.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle.kernels.jit import Flags, Integers, inline, kernel
from ratle.kernels.random import Stream, below

#: What a cell holds. The agent is not in the grid: its cell is EMPTY.
FOOD, ENEMY, OBSTACLE, WALL, EMPTY = range(5)
MARGIN = 6


class Board(NamedTuple):
    cells: NDArray[np.uint8]
    places: Integers  # those on the board, row by row from the north-west corner
    rim: Integers  # those next to the wall
    strides: Integers  # what a step East, North, West or South adds to a place
    reached: Flags  # the room in which the maze's builder stands
    pending: Integers  # scratch: a list of places


def new_board(size: int) -> Board:
    width = size + 2 * MARGIN
    square = np.arange(width * width).reshape(width, width)[MARGIN:-MARGIN, MARGIN:-MARGIN]
    return Board(
        cells=np.full(width * width, WALL, np.uint8),
        places=square.flatten(),
        rim=np.setdiff1d(square, square[1:-1, 1:-1]),
        strides=np.array([1, -width, -1, width]),
        reached=np.zeros(width * width, np.bool_),
        pending=np.zeros(size * size, np.int64),
    )


@inline
def offset(board: Board, start: int, end: int) -> tuple[int, int]:
    """How many cells `end` lies to the east and to the south of `start`."""
    width = board.strides[3]
    return end % width - start % width, end // width - start // width


@kernel
def build_maze(board: Board, obstacles: int, random: Stream) -> None:
    """Lay about that many obstacles in lines, then open doors until all rooms are joined."""
    for place in board.places:
        board.cells[place] = EMPTY
        board.reached[place] = False
    laid = 0
    for _ in range(10 * obstacles):  # a crowded board may have no place for another line
        laid += _lay_line(board, random)
        if laid >= obstacles:
            break
    _flood(board, empty_place(board, random))
    goal = _unreached_place(board, random)
    while goal >= 0:
        door = _door_toward(board, goal)
        board.cells[door] = EMPTY
        _flood(board, door)
        goal = _unreached_place(board, random)


@kernel
def empty_place(board: Board, random: Stream) -> int:
    while True:
        place: int = board.places[below(random, len(board.places))]
        if board.cells[place] == EMPTY:
            return place


@inline
def _lay_line(board: Board, random: Stream) -> int:
    """Lay up to five obstacles in a row, one cell thick. Returns how many are new."""
    place = board.places[below(random, len(board.places))]
    stride = board.strides[below(random, 4)]
    laid = 0
    for _ in range(2 + below(random, 4)):
        if board.cells[place] == WALL or _completes_square(board, place):
            break
        laid += int(board.cells[place] == EMPTY)
        board.cells[place] = OBSTACLE
        place += stride
    return laid


@inline
def _completes_square(board: Board, place: int) -> bool:
    cells, found = board.cells, False
    for side in range(4):
        one, other = board.strides[side], board.strides[(side + 1) % 4]
        beside = (cells[place + one] == OBSTACLE) & (cells[place + other] == OBSTACLE)
        found |= beside & (cells[place + one + other] == OBSTACLE)
    return found


@kernel
def _flood(board: Board, start: int) -> None:
    """Mark as reached all that can be walked to from the start."""
    board.reached[start] = True
    board.pending[0] = start
    count = 1
    while count:
        count -= 1
        place = board.pending[count]
        for stride in board.strides:
            if board.cells[place + stride] == EMPTY and not board.reached[place + stride]:
                board.reached[place + stride] = True
                board.pending[count] = place + stride
                count += 1


@inline
def _unreached_place(board: Board, random: Stream) -> int:
    """An empty place in a room that is not yet joined to the first, or -1."""
    count = 0
    for place in board.places:
        board.pending[count] = place
        count += int((board.cells[place] == EMPTY) & (not board.reached[place]))
    return int(board.pending[below(random, count)]) if count else -1


@inline
def _door_toward(board: Board, goal: int) -> int:
    """Of the obstacles that border the joined rooms, the one nearest a place outside them."""
    door, nearest = -1, len(board.cells)
    for place in board.places:
        borders = False
        for stride in board.strides:
            borders |= board.reached[place + stride]
        if borders & (board.cells[place] == OBSTACLE):
            east, south = offset(board, place, goal)
            if abs(east) + abs(south) < nearest:
                door, nearest = place, abs(east) + abs(south)
    return door
