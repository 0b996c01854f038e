"""The rules of the inventory and dispatch tasks."""

import gymnasium
import numpy as np
import pytest

import ratle  # noqa: F401


def episodes(env, policy, count):
    """Each episode's return and tally."""
    for seed in range(count):
        seen, total, over = env.reset(seed=seed)[0], 0.0, False
        while not over:
            seen, reward, _, over, tally = env.step(policy(seen))
            total += reward
        yield total, tally


def mean_return(env, policy, count):
    return np.mean([total for total, _ in episodes(env, policy, count)])


def test_an_order_arrives_after_the_lead_time_and_is_paid_for_while_it_is_held():
    env = gymnasium.make("ratle/Inventory-v0", lead_time=3, demand=0, holding_cost=2)
    env.reset(seed=0)
    steps = [env.step(order)[:2] for order in (7, 0, 0, 0)]
    assert [(seen.tolist(), reward) for seen, reward in steps] == [
        ([0, 0, 0, 7], 0),
        ([0, 0, 7, 0], 0),
        ([0, 7, 0, 0], 0),
        ([7, 0, 0, 0], -14),
    ]


def test_customers_wait_for_stock_up_to_the_capacity():
    env = gymnasium.make("ratle/Inventory-v0", capacity=20)
    env.reset(seed=0)
    for _ in range(20):
        before = env.unwrapped.world.tally[0].demanded
        seen, reward, _, _, tally = env.step(0)
    assert seen[0] == -20
    assert reward == -6 * (20 + tally["demanded"] - before)
    assert tally["late"] == tally["demanded"] - 15


def test_demand_is_poisson_and_the_same_for_every_policy():
    env = gymnasium.make("ratle/Inventory-v0", max_steps=3)
    few, many = ([t["demanded"] for _, t in episodes(env, lambda _, n=n: n, 1000)] for n in (0, 14))
    assert few == many
    assert (np.mean(few), np.var(few)) == (pytest.approx(15, abs=0.4), pytest.approx(15, abs=2))


def test_the_best_level_to_order_up_to_is_19():
    env = gymnasium.make("ratle/Inventory-v0")
    scores = {
        level: mean_return(env, lambda seen, level=level: min(14, max(0, int(level - sum(seen)))), 150)
        for level in (18, 19, 20)
    }
    assert max(scores, key=scores.get) == 19


def test_a_full_queue_loses_its_jobs_and_each_server_has_its_speed():
    env = gymnasium.make("ratle/Dispatch-v0", servers=3, load=1, capacity=5, max_steps=3000)
    for server in range(3):
        ((_, tally),) = episodes(env, lambda _, server=server: server, 1)
        assert tally["served"] / 3000 == pytest.approx((server + 1) / 6, abs=0.03)
        assert tally["served"] + tally["lost"] == pytest.approx(3000, abs=6)


def test_the_reward_counts_waiting_jobs_and_lost_ones():
    env = gymnasium.make("ratle/Dispatch-v0", capacity=4)
    env.reset(seed=0)
    lost = 0
    for _ in range(20):
        seen, reward, _, _, tally = env.step(0)
        assert reward == -sum(seen) - 4 * (tally["lost"] - lost)
        lost = tally["lost"]
    assert lost > 0


def test_the_shortest_wait_beats_the_shortest_queue():
    env = gymnasium.make("ratle/Dispatch-v0")
    assert mean_return(env, lambda seen: np.argmin((seen + 1) / np.arange(1, 9)), 20) > mean_return(
        env, np.argmin, 20
    )
