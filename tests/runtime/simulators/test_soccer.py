import numpy as np
import pytest

from ratle.simulators.soccer import ACTIONS, NOBODY
from ratle.simulators.soccer_env import SoccerEnv


def staged(places, ball, seed=0, opponent_pace=0.0, **rules):
    """Players at these places, learners first. `ball` is a place, or the player who holds it."""
    env = SoccerEnv(players=len(places) // 2, opponent_pace=opponent_pace, **rules)
    env.reset(seed=seed)
    env.world.places[:] = places
    state = env.world.state[0]
    state.holder, (state.x, state.y) = (ball, places[ball]) if isinstance(ball, int) else (NOBODY, ball)
    return env


def step(env, action):
    """The first learner acts, and any others rest."""
    return env.step([ACTIONS.index(name) for name in [action] + ["Rest"] * (env.players - 1)])


def ball(env):
    return env.world.state.item()[:3]


@pytest.mark.parametrize(
    ("place", "action", "after", "reward"),
    [
        ((2, 3), "MoveForward", (3, 3, 0), 0),
        ((2, 3), "MoveLeft", (2, 4, 0), 0),
        ((2, 0), "MoveRight", (2, 0, 0), 0),
        ((2, 3), "KickForward", (6, 3, NOBODY), 0),
        ((2, 4), "KickLeft", (2, 6, NOBODY), 0),
        ((2, 4), "Pass", (2, 4, 0), 0),
        ((3, 3), "Shoot", (7, 3, NOBODY), 0),
        ((2, 0), "KickForward", (5, 0, 1), 0),
        ((8, 6), "KickForward", (10, 6, NOBODY), 0),
        ((7, 2), "KickForward", (11, 2, NOBODY), 1),
        ((8, 6), "Shoot", (11, 3, NOBODY), 1),
        ((1, 3), "KickBack", (-1, 3, NOBODY), -1),
    ],
)
def test_dribbles_kicks_and_goals(place, action, after, reward):
    env = staged([place, (5, 0)], ball=0)
    _, got, terminated, _, info = step(env, action)
    assert (ball(env), got, terminated) == (after, reward, reward != 0)
    assert info == {"goals_for": reward == 1, "goals_against": reward == -1}


def test_a_pass_goes_to_the_nearest_teammate():
    env = staged([(2, 3), (2, 0), (4, 4), (9, 0), (9, 1), (9, 2)], ball=0)
    step(env, "Pass")
    assert ball(env) == (4, 4, 2)


def test_only_the_holder_kicks_and_a_loose_ball_is_picked_up():
    env = staged([(2, 3), (9, 0)], ball=(3, 3))
    step(env, "KickForward")
    assert ball(env) == (3, 3, NOBODY)
    step(env, "MoveForward")
    assert ball(env) == (3, 3, 0)


@pytest.mark.parametrize(("holder", "chance", "wins"), [(2, 1.0, True), (2, 0.0, False), (1, 1.0, False)])
def test_a_tackle_may_win_the_ball_from_an_opponent(holder, chance, wins):
    places = [(2, 3), (0, 0), (9, 0), (9, 6)]
    places[holder] = (3, 3)
    env = staged(places, ball=holder, tackle_chance=chance)
    step(env, "MoveForward")
    assert ball(env) == ((2, 3, 0) if wins else (3, 3, holder))


def test_each_player_sees_everything_from_its_own_place_nearest_first():
    env = staged([(2, 3), (5, 3), (5, 6), (2, 1)], ball=1)
    views = step(env, "Rest")[0]
    assert views[:, :3].tolist() == [[0, 1, 0], [1, 0, 0]]
    root = np.sqrt(0.5)
    things = [(3, 1, 0), (9, 1, 0), (3, -1, 0), (3, 1, 0), (2, 0, -1), (6 * root, root, root)]
    assert views[0, 3:] == pytest.approx(np.ravel(things))
    assert views[1, -6:-3].tolist() == [3, 0, 1]


def test_the_script_scores_against_a_team_that_rests():
    env = SoccerEnv()
    conceded = 0
    for seed in range(20):
        env.reset(seed=seed)
        while not any((outcome := step(env, "Rest"))[2:4]):
            assert len(np.unique(env.world.places, axis=0)) == 6
        conceded += outcome[4]["goals_against"]
    assert conceded >= 18
