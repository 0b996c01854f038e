"""The rules of Soccer: a learning team against a scripted one, on a grid, until the first goal.

A place is (x, y). x grows toward the goal that the learners attack, and y toward their left.
Players are numbered with the learners first. Each faces the other team's goal.
"""

import math
from typing import NamedTuple

import numpy as np

from ratle.kernels.jit import Doubles, Integers, Record, inline, kernel, record
from ratle.kernels.random import Stream, below, scramble, stream, uniform
from ratle.simulators import world

LENGTH, WIDTH = 11, 7
MIDDLE = WIDTH // 2
GOAL_REACH = 1  # the goal's mouth is the middle row and this many on each side
KICK_RANGE = 4

MOVES = ("MoveForward", "MoveBack", "MoveLeft", "MoveRight")
KICKS = ("KickForward", "KickBack", "KickLeft", "KickRight", "Shoot", "Pass")
ACTIONS = (*MOVES, *KICKS, "Rest")
FORWARD, BACK, LEFT, RIGHT = range(4)
FIRST_KICK, SHOOT, PASS, REST = (ACTIONS.index(name) for name in ("KickForward", "Shoot", "Pass", "Rest"))
#: For each direction, how far it heads forward and to the left.
HEADINGS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
NOBODY = -1
#: A view starts with who has the ball: this player, a teammate, an opponent.
FLAGS = 3


class Soccer(NamedTuple):
    rules: Record  # the keyword arguments of SoccerEnv
    state: Record  # the ball's place, who holds it, and the clock
    tally: Record
    places: Integers  # a row for each player
    random: Stream


def new_soccer(players: int, **rules: float) -> Soccer:
    return Soccer(
        rules=record(players=players, **rules),
        state=record(x=0, y=0, holder=NOBODY, steps=0),
        tally=record(goals_for=0, goals_against=0),
        places=np.zeros((2 * players, 2), np.int64),
        random=stream(0),
    )


@kernel
def _reset(game: Soccer, seed: int) -> None:
    """Play starts in mid-game: the players are scattered, and any one of them has the ball."""
    game.random[0] = scramble(np.uint64(seed))
    game.tally[0].goals_for = game.tally[0].goals_against = 0
    game.state[0].steps = 0
    for player in range(len(game.places)):
        game.places[player, 0] = -1
    for player in range(len(game.places)):
        while game.places[player, 0] < 0:
            depth, y = below(game.random, LENGTH + 1 - KICK_RANGE), below(game.random, WIDTH)
            x = depth if _facing(game, player) > 0 else LENGTH - 1 - depth
            if _player_at(game, x, y) == NOBODY:
                game.places[player, 0], game.places[player, 1] = x, y
    _give_ball(game, below(game.random, len(game.places)))


@kernel
def _advance(game: Soccer, actions: Integers) -> tuple[float, bool, bool]:
    """Everyone acts in turn, starting from a random player."""
    rules, state, tally = game.rules[0], game.state[0], game.tally[0]
    state.steps += 1
    first = below(game.random, len(game.places))
    for turn in range(len(game.places)):
        player = (first + turn) % len(game.places)
        action = actions[player] if player < rules.players else _scripted(game, player)
        if action < FIRST_KICK:
            _move(game, player, action)
        elif action < REST and state.holder == player:
            _kick(game, player, action)
        if not 0 <= state.x < LENGTH:
            tally.goals_for, tally.goals_against = state.x > 0, state.x < 0
            return float(tally.goals_for - tally.goals_against), True, False
    return 0.0, False, state.steps >= rules.max_steps


@inline
def _facing(game: Soccer, player: int) -> int:
    return 1 if player < game.rules[0].players else -1


@inline
def _player_at(game: Soccer, x: int, y: int) -> int:
    found = NOBODY
    for player in range(len(game.places)):
        if (game.places[player, 0] == x) & (game.places[player, 1] == y):
            found = player
    return found


@inline
def _on_field(x: int, y: int) -> bool:
    return 0 <= x < LENGTH and 0 <= y < WIDTH


@kernel
def _move(game: Soccer, player: int, action: int) -> None:
    """Step to a free cell, with the ball or onto it. A step into an opponent who holds it is a tackle."""
    state, facing = game.state[0], _facing(game, player)
    x = game.places[player, 0] + facing * HEADINGS[action, 0]
    y = game.places[player, 1] + facing * HEADINGS[action, 1]
    other = _player_at(game, x, y)
    if other == NOBODY and _on_field(x, y):
        game.places[player, 0], game.places[player, 1] = x, y
        if state.holder == player or (state.x == x and state.y == y):
            _give_ball(game, player)
    elif other != NOBODY and other == state.holder and _facing(game, other) != facing:
        _give_ball(game, player if uniform(game.random) < game.rules[0].tackle_chance else other)


@inline
def _give_ball(game: Soccer, player: int) -> None:
    state = game.state[0]
    state.holder, state.x, state.y = player, game.places[player, 0], game.places[player, 1]


@kernel
def _kick(game: Soccer, player: int, action: int) -> None:
    """The ball rolls until a player traps it, it meets the fence, it enters a goal or it runs out."""
    state = game.state[0]
    start_x, start_y = state.x, state.y
    along, across = _aim(game, player, action)
    length = max(abs(along), abs(across), 1)
    for rolled in range(1, KICK_RANGE + 1):
        x, y = start_x + round(rolled * along / length), start_y + round(rolled * across / length)
        if not _on_field(x, y) and abs(y - MIDDLE) > GOAL_REACH:
            return
        state.holder, state.x, state.y = _player_at(game, x, y), x, y
        if state.holder != NOBODY or not _on_field(x, y):
            return


@inline
def _aim(game: Soccer, player: int, action: int) -> tuple[int, int]:
    """The way that a kick goes, in x and y."""
    x, y, facing = game.places[player, 0], game.places[player, 1], _facing(game, player)
    if action == SHOOT:
        return (LENGTH if facing > 0 else -1) - x, MIDDLE - y
    if action == PASS:  # only learners pass
        for other in range(game.rules[0].players):
            if _rank(game, player, other) == 1:
                return game.places[other, 0] - x, game.places[other, 1] - y
        return 0, 0
    return facing * HEADINGS[action - FIRST_KICK, 0], facing * HEADINGS[action - FIRST_KICK, 1]


@kernel
def _scripted(game: Soccer, player: int) -> int:
    """The holder attacks, the player nearest the ball goes for it, and the others drop behind it."""
    state = game.state[0]
    if uniform(game.random) >= game.rules[0].opponent_pace:
        return REST
    if state.holder == player:
        return _attack(game, player)
    if _nearest_of_team(game, player):
        return _toward(game, player, state.x, state.y)
    players = game.rules[0].players
    lane = (2 * (player - players) + 1) * WIDTH // (2 * players)
    return _toward(game, player, min(state.x + 3, LENGTH - 1), lane)


@inline
def _attack(game: Soccer, player: int) -> int:
    x, y = game.places[player, 0], game.places[player, 1]
    if _player_at(game, x - 1, y) != NOBODY:
        return LEFT + below(game.random, 2)
    if x < KICK_RANGE - 1:
        return SHOOT
    return _toward(game, player, 0, MIDDLE)


@inline
def _nearest_of_team(game: Soccer, player: int) -> bool:
    state = game.state[0]
    nearest, least = NOBODY, LENGTH + WIDTH
    for other in range(game.rules[0].players, len(game.places)):
        steps = abs(game.places[other, 0] - state.x) + abs(game.places[other, 1] - state.y)
        if steps < least:
            nearest, least = other, steps
    return nearest == player


@inline
def _toward(game: Soccer, player: int, x: int, y: int) -> int:
    """A scripted player's step toward a place, more often along the longer way."""
    ahead, left = game.places[player, 0] - x, game.places[player, 1] - y
    if ahead == 0 and left == 0:
        return REST
    if below(game.random, abs(ahead) + abs(left)) < abs(ahead):
        return FORWARD if ahead > 0 else BACK
    return LEFT if left > 0 else RIGHT


@kernel
def _sense(game: Soccer, slots: Doubles) -> None:
    """The flags, then the ball, their goal, our goal, teammates and opponents, each group nearest first."""
    state, players = game.state[0], game.rules[0].players
    for player in range(players):
        view, x, y = slots[player], game.places[player, 0], game.places[player, 1]
        view[0] = state.holder == player
        view[1] = state.holder != player and 0 <= state.holder < players
        view[2] = state.holder >= players
        _locate(view, 0, state.x - x, state.y - y)
        _locate(view, 1, LENGTH - x, MIDDLE - y)
        _locate(view, 2, -1 - x, MIDDLE - y)
        for other in range(2 * players):
            if other != player:
                thing = 2 + _rank(game, player, other) + (0 if other < players else players)
                _locate(view, thing, game.places[other, 0] - x, game.places[other, 1] - y)


@inline
def _rank(game: Soccer, player: int, other: int) -> int:
    """How many of the other's team are nearer to the player, who counts if it is of that team."""
    players = game.rules[0].players
    first = 0 if other < players else players
    gap = _squared_gap(game, player, other)
    rank = 0
    for rival in range(first, first + players):
        rank += int(_squared_gap(game, player, rival) < gap + int(rival < other))
    return rank


@inline
def _squared_gap(game: Soccer, one: int, other: int) -> int:
    places = game.places
    return int((places[one, 0] - places[other, 0]) ** 2 + (places[one, 1] - places[other, 1]) ** 2)


@inline
def _locate(view: Doubles, thing: int, ahead: int, left: int) -> None:
    """Write a thing's distance in cells, and its direction as a cosine and a sine."""
    distance = math.sqrt(ahead * ahead + left * left)
    slot = FLAGS + 3 * thing
    view[slot] = np.float32(distance)
    view[slot + 1] = np.float32(ahead / max(distance, 1.0))
    view[slot + 2] = np.float32(left / max(distance, 1.0))


world.reset.register(Soccer, _reset)
world.advance.register(Soccer, _advance)
world.sense.register(Soccer, _sense)
