import gymnasium
import numpy as np
import pytest

import ratle  # noqa: F401

GREEN, RED, BLUE, BROWN, YELLOW = range(5)


@pytest.mark.parametrize(("action", "place", "reward"), [(0, 1, -1), (1, 2, 1)])
@pytest.mark.parametrize("payoff", [0, 1])
def test_left_right_is_one_move(action, place, reward, payoff):
    env = gymnasium.make("ratle/LeftRight-v0", payoff=payoff)
    assert env.reset(seed=0)[0] == 0
    assert env.step(action)[:4] == (place, reward * payoff, True, False)


def test_each_junction_has_two_safe_ways_out():
    env, exits = gymnasium.make("ratle/Junction-v0"), {}
    for seed in range(20):
        for action in range(4):
            start = env.reset(seed=seed)[0]
            place, reward, ended, *_ = env.step(action)
            exits.setdefault(start, {})[action] = place
            assert (reward, ended) == (0, place == YELLOW)
    assert {start: list(ways.values()) for start, ways in exits.items()} == {
        GREEN: [YELLOW, BLUE, RED, YELLOW],
        RED: [YELLOW, BROWN, YELLOW, GREEN],
        BLUE: [GREEN, YELLOW, BROWN, YELLOW],
        BROWN: [RED, YELLOW, YELLOW, BLUE],
    }


def test_a_safe_walk_is_cut_short():
    env = gymnasium.make("ratle/Junction-v0", max_steps=2)
    place = env.reset(seed=0)[0]
    there, back = (1, 0) if place in (GREEN, RED) else (0, 1)
    assert [env.step(action)[2:4] for action in (there, back)] == [(False, False), (False, True)]


@pytest.mark.parametrize("name", ["ratle/LeftRight-v0", "ratle/Junction-v0"])
@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_rendering_follows_the_robot(name, mode):
    env = gymnasium.make(name, render_mode=mode)
    env.reset(seed=0)
    before = env.render()
    env.step(0)
    assert not np.array_equal(before, env.render())
