"""The rules of Pengo, after section 7.1 of Maclin's thesis."""

from typing import NamedTuple

import numpy as np

from ratle.kernels.jit import Doubles, Integers, Record, inline, kernel, record
from ratle.kernels.random import Stream, below, scramble, stream, uniform
from ratle.simulators import world
from ratle.simulators.pengo_board import (
    EMPTY,
    ENEMY,
    FOOD,
    OBSTACLE,
    WALL,
    Board,
    build_maze,
    empty_place,
    new_board,
    offset,
)
from ratle.simulators.pengo_sensors import SHARES, Sensors, new_sensors, scan

DIRECTIONS = ("East", "North", "West", "South")
ACTIONS = (*(verb + direction for verb in ("Move", "Push") for direction in DIRECTIONS), "DoNothing")
EAST, NORTH, WEST, SOUTH = range(4)
FIRST_PUSH, DO_NOTHING = ACTIONS.index("PushEast"), ACTIONS.index("DoNothing")
CAPTURE_REWARD, FOOD_REWARD, ENEMY_REWARD = -1.0, 0.7, 0.9
#: In place of an enemy's place.
AWAY, DESTROYED = -1, -2


class Pengo(NamedTuple):
    rules: Record  # the keyword arguments of PengoEnv
    state: Record
    tally: Record
    board: Board
    enemies: Integers  # their places
    sensors: Sensors
    random: Stream


def new_pengo(size: int, enemies: int, **rules: float) -> Pengo:
    board = new_board(size)
    return Pengo(
        rules=record(**rules),
        state=record(agent=int(board.places[0]), last_action=-1, steps=0, captured=False),
        tally=record(enemies=0, food=0),
        board=board,
        enemies=np.full(enemies, AWAY),
        sensors=new_sensors(board),
        random=stream(0),
    )


@kernel
def _reset(game: Pengo, seed: int) -> None:
    rules, state, board = game.rules[0], game.state[0], game.board
    game.random[0] = scramble(np.uint64(seed))
    build_maze(board, rules.obstacles, game.random)
    state.agent = empty_place(board, game.random)
    state.last_action, state.steps, state.captured = -1, 0, False
    game.tally[0].enemies = game.tally[0].food = 0
    for enemy in range(len(game.enemies)):
        _start_enemy(game, enemy)
    board.cells[state.agent] = WALL  # keeps the food off it
    for _ in range(rules.food):
        board.cells[empty_place(board, game.random)] = FOOD
    board.cells[state.agent] = EMPTY


@inline
def _start_enemy(game: Pengo, enemy: int) -> None:
    """Put an enemy far enough from the agent. If there seems to be no such cell, it starts away."""
    game.enemies[enemy] = AWAY
    for _ in range(100):
        place = empty_place(game.board, game.random)
        east, south = offset(game.board, game.state[0].agent, place)
        if east * east + south * south >= game.rules[0].enemy_distance ** 2:
            _put_enemy(game, enemy, place)
            return


@kernel
def _advance(game: Pengo, actions: Integers) -> tuple[float, bool, bool]:
    state, action = game.state[0], actions[0]
    reward = 0.0
    if action < FIRST_PUSH:
        reward = _move(game, game.board.strides[action])
    elif action < DO_NOTHING:
        reward = _push(game, game.board.strides[action - FIRST_PUSH])
    for enemy in range(len(game.enemies)):
        if not state.captured:
            _play_enemy(game, enemy)
    state.last_action = action
    state.steps += 1
    if state.captured:
        return reward + CAPTURE_REWARD, True, False
    return reward, False, state.steps >= game.rules[0].max_steps


@inline
def _move(game: Pengo, stride: int) -> float:
    state, cells = game.state[0], game.board.cells
    found = cells[state.agent + stride]
    if found in (OBSTACLE, WALL):
        return 0.0
    state.agent += stride
    state.captured = found == ENEMY
    if found != FOOD:
        return 0.0
    cells[state.agent] = EMPTY
    game.tally[0].food += 1
    return FOOD_REWARD


@inline
def _push(game: Pengo, stride: int) -> float:
    """An obstacle slides as far as it can, over food and enemies. If it can't move, it crumbles."""
    cells = game.board.cells
    start = place = game.state[0].agent + stride
    if cells[start] != OBSTACLE:
        return 0.0
    crushed = 0
    while cells[place + stride] not in (OBSTACLE, WALL):
        place += stride
        cells[place] = EMPTY
        for enemy in range(len(game.enemies)):
            if game.enemies[enemy] == place:
                game.enemies[enemy] = DESTROYED
                crushed += 1
    cells[place] = OBSTACLE
    cells[start] = EMPTY
    game.tally[0].enemies += crushed
    return crushed * ENEMY_REWARD


@inline
def _play_enemy(game: Pengo, enemy: int) -> None:
    rules, board, place = game.rules[0], game.board, game.enemies[enemy]
    if place == AWAY and uniform(game.random) * rules.enemy_absence < 1:
        entrance = board.rim[below(game.random, len(board.rim))]
        if board.cells[entrance] == EMPTY and entrance != game.state[0].agent:
            _put_enemy(game, enemy, entrance)
    elif place >= 0 and uniform(game.random) < rules.enemy_pace:
        target = place + board.strides[_enemy_direction(game, place)]
        if board.cells[target] == WALL:
            board.cells[place] = EMPTY
            game.enemies[enemy] = AWAY
        elif board.cells[target] in (EMPTY, FOOD):
            board.cells[place] = EMPTY
            _put_enemy(game, enemy, target)
            game.state[0].captured = target == game.state[0].agent


@inline
def _put_enemy(game: Pengo, enemy: int, place: int) -> None:
    game.enemies[enemy] = place
    game.board.cells[place] = ENEMY


@inline
def _enemy_direction(game: Pengo, place: int) -> int:
    """Toward the agent if it is in sight, more often along the longer way; otherwise at random."""
    east, south = offset(game.board, place, game.state[0].agent)
    if not _in_sight(game.board, place, east, south):
        return below(game.random, 4)
    if below(game.random, abs(east) + abs(south)) < abs(east):
        return EAST if east > 0 else WEST
    return SOUTH if south > 0 else NORTH


@inline
def _in_sight(board: Board, place: int, east: int, south: int) -> bool:
    """Whether no obstacle lies on the straight line of cells from a place to that offset."""
    length = max(abs(east), abs(south))
    across = down = length  # Bresenham's errors, in units of 1 / (2 * length)
    for _ in range(length - 1):
        across += 2 * abs(east)
        down += 2 * abs(south)
        if across >= 2 * length:
            across -= 2 * length
            place += board.strides[EAST if east > 0 else WEST]
        if down >= 2 * length:
            down -= 2 * length
            place += board.strides[SOUTH if south > 0 else NORTH]
        if board.cells[place] == OBSTACLE:
            return False
    return True


@kernel
def _sense(game: Pengo, slots: Doubles) -> None:
    scan(game.sensors, game.board, game.state[0].agent, slots[0])
    for action in range(len(ACTIONS)):
        slots[0, SHARES + action] = action == game.state[0].last_action


world.reset.register(Pengo, _reset)
world.advance.register(Pengo, _advance)
world.sense.register(Pengo, _sense)
