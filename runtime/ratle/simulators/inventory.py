"""One product's stock, with Poisson demand, a lead time and backorders."""

import math
from typing import NamedTuple

import numpy as np

from ratle.kernels.jit import Doubles, Integers, Record, inline, record
from ratle.kernels.random import Stream, uniform
from ratle.simulators.world import advance, reset, sense


class Inventory(NamedTuple):
    due: Integers  # [day]: the orders under way, of which the first arrives next
    state: Record  # `on_hand` is negative while customers wait
    rules: Record
    tally: Record
    random: Stream


def new_inventory(lead_time: int, **rules: float) -> Inventory:
    state, tally = record(on_hand=0, steps=0), record(ordered=0, demanded=0, late=0)
    return Inventory(np.zeros(lead_time, np.int64), state, record(**rules), tally, np.zeros(1, np.uint64))


@inline
def _poisson(random: Stream, mean: float) -> int:
    """By inversion, which takes one random number whatever the result."""
    left, count, chance = uniform(random), 0, math.exp(-mean)
    while left >= chance > 0:
        left -= chance
        count += 1
        chance *= mean / count
    return count


@inline
def _reset(world: Inventory, seed: int) -> None:
    now, rules, tally = world.state[0], world.rules[0], world.tally[0]
    world.random[0] = seed
    usual = int(rules.demand)
    now.on_hand, now.steps = min(usual, rules.capacity), 0
    for day in range(len(world.due)):
        world.due[day] = min(usual, rules.max_order)
    tally.ordered, tally.demanded, tally.late = 0, 0, 0


@inline
def _advance(world: Inventory, actions: Integers) -> tuple[float, bool, bool]:
    now, rules, tally, due = world.state[0], world.rules[0], world.tally[0], world.due
    stock, demand = now.on_hand + due[0], _poisson(world.random, rules.demand)
    for day in range(1, len(due)):
        due[day - 1] = due[day]
    due[len(due) - 1] = actions[0]
    left = stock - demand
    now.on_hand = max(-rules.capacity, min(left, rules.capacity))
    now.steps += 1
    tally.ordered += actions[0]
    tally.demanded += demand
    tally.late += max(0, demand - max(0, stock))
    cost = rules.holding_cost * max(0, left) + rules.backorder_cost * max(0, -left)
    return -cost, False, now.steps >= rules.max_steps


@inline
def _sense(world: Inventory, slots: Doubles) -> None:
    slots[0, 0] = world.state[0].on_hand
    for day in range(len(world.due)):
        slots[0, 1 + day] = world.due[day]


reset.register(Inventory, _reset)
advance.register(Inventory, _advance)
sense.register(Inventory, _sense)
