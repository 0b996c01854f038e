import math

import numpy as np
import pytest
from scipy import ndimage

import ratlec
from ratle.simulators.pengo import ACTIONS, AWAY, DESTROYED
from ratle.simulators.pengo_board import EMPTY, ENEMY, FOOD, OBSTACLE
from ratle.simulators.pengo_env import PengoEnv
from ratle.simulators.pengo_sensors import KINDS, RING_EDGES
from ratle_ir import RatleError

SIGNS = {".": EMPTY, "A": EMPTY, "o": FOOD, "E": ENEMY, "#": OBSTACLE}


def staged(*rows, seed=0, enemy_pace=0.0, **rules):
    """A game whose board starts with these rows. Its enemies stand still unless told otherwise."""
    signs = "".join(row.ljust(7, ".") for row in rows).ljust(49, ".")
    env = PengoEnv("ansi", enemies=signs.count("E"), enemy_pace=enemy_pace, **rules)
    env.reset(seed=seed)
    places = env.world.board.places
    env.world.board.cells[places] = [SIGNS[sign] for sign in signs]
    env.world.enemies[:] = places[[sign == "E" for sign in signs]]
    env.world.state[0].agent = places[signs.index("A")]
    return env


def rows(env):
    return env.render().replace(" ", "").splitlines()[: env.size]


def step(env, action):
    return env.step(ACTIONS.index(action))


@pytest.mark.parametrize(
    ("before", "action", "after", "reward"),
    [
        ("A......", "MoveEast", ".A.....", 0),
        ("A......", "MoveWest", "A......", 0),
        ("A#.....", "MoveEast", "A#.....", 0),
        ("Ao.....", "MoveEast", ".A.....", 0.7),
        ("AE.....", "MoveEast", ".X.....", -1),
        ("Ao.....", "PushEast", "Ao.....", 0),
        ("A#.....", "PushEast", "A.....#", 0),
        ("A#.o.#o", "PushEast", "A...##o", 0),
        ("A##....", "PushEast", "A.#....", 0),
        ("#A.....", "PushWest", ".A.....", 0),
        ("A#E.E#E", "PushEast", "A...##E", 1.8),
    ],
)
def test_moves_and_pushes(before, action, after, reward):
    env = staged(before)
    observation, got, terminated, _, info = step(env, action)
    assert (rows(env)[0], got, terminated) == (after, pytest.approx(reward), reward == -1)
    assert info == {"food": int(reward == 0.7), "enemies": 2 * (reward == 1.8)}
    assert observation[192:].tolist() == [name == action for name in ACTIONS]


def test_an_enemy_in_sight_gives_chase_and_eats_on_the_way():
    env = staged("A.o.E", enemy_pace=1.0)
    assert [step(env, "DoNothing")[1] for _ in range(4)] == [0, 0, 0, -1]
    assert rows(env)[0] == "X......"


def test_an_enemy_out_of_sight_wanders_and_may_leave():
    ends = set()
    for seed in range(40):
        env = staged("A#.E", seed=seed, enemy_pace=1.0)
        step(env, "DoNothing")
        ends.add("".join(rows(env)).find("E"))
    assert ends == {2, 4, 10, -1}


def test_an_enemy_that_left_comes_back_at_the_edge_and_a_crushed_one_never():
    env = staged("A#E", "E")
    env.world.board.cells[env.world.enemies[1]] = EMPTY
    env.world.enemies[1] = AWAY
    step(env, "PushEast")
    for _ in range(100):
        step(env, "DoNothing")
    assert env.world.enemies[0] == DESTROYED
    assert env.world.enemies[1] in env.world.board.rim
    assert "".join(rows(env)).count("E") == 1


@pytest.mark.parametrize("rules", [{}, {"size": 12, "obstacles": 126}, {"size": 5, "obstacles": 7}])
def test_every_maze_is_connected_and_stocked(rules):
    env = PengoEnv("ansi", enemy_distance=2, **rules)
    for seed in range(100):
        env.reset(seed=seed)
        board = np.array([list(row) for row in rows(env)])
        assert ndimage.label(board != "#")[1] == 1
        assert [(board == sign).sum() for sign in "AEo"] == [1, 3, 10]
        assert np.hypot(*(np.argwhere(board == "E") - np.argwhere(board == "A")).T).min() >= 2


def test_mazes_have_about_fifteen_obstacles():
    env = PengoEnv("ansi")
    counts = [(env.reset(seed=seed), env.render().count("#"))[1] for seed in range(200)]
    assert np.mean(counts) == pytest.approx(15, abs=1)


def test_an_overfull_board_is_refused():
    with pytest.raises(RatleError, match=r"size 4 holds 11 .* not 28"):
        PengoEnv(size=4)


def marched(board):
    """The shares, found by walking along each arc in small steps."""
    row, column = divmod("".join(board).index("A"), 7)
    shares = np.zeros((6, 4, 8))
    for arc in range(64):
        angle, kind, ring = math.radians((arc - 3.5) * 360 / 64), "Empty", 4
        for length in np.arange(0.5, 6.5, 0.02):
            x, y = column + length * math.cos(angle), row - length * math.sin(angle)
            i, j = round(y), round(x)
            sign = board[i][j] if 0 <= i < 7 and 0 <= j < 7 else "W"
            if sign not in ".A" and math.hypot(x - j, y - i) < 0.5:
                kind = {"o": "Food", "E": "Enemy", "#": "Obstacle", "W": "Wall"}[sign]
                ring = np.searchsorted(RING_EDGES, math.hypot(i - row, j - column))
                break
        for index, name in enumerate((["Empty"] * ring + [kind] + ["Occluded"] * 3)[:4]):
            shares[KINDS.index(name), index, arc // 8] += 1 / 8
    return shares.ravel()


@pytest.mark.parametrize("obstacles", [0, 15])
def test_sensors_agree_with_marching_along_each_arc(obstacles):
    env = PengoEnv("ansi", obstacles=obstacles, food=obstacles // 2)
    for seed in range(10):
        observation, _ = env.reset(seed=seed)
        assert observation.tolist() == [*marched(rows(env)), *[0] * 9]


def test_the_vocabulary_names_the_sectors_that_the_sensors_fill():
    observation = step(staged("...o", "..A.E", "..#"), "DoNothing")[0]
    seen = {x.name: observation[x.index] for x in ratlec.compile_text("USE pengo").inputs}
    names = ("FoodNorthEast1", "ObstacleSouth1", "EmptyEast1", "EnemyEast2", "OccludedSouth2", "DidNothing")
    assert [seen[name] for name in names] == [1, 1, 1, 0.75, 1, 1]
    assert seen["WallNorth2"] > 0.7
