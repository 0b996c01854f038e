"""Jobs that arrive one at a time, and servers of unequal speed, each with a queue of its own."""

from typing import NamedTuple

import numpy as np

from ratle.kernels.jit import Doubles, Integers, Record, inline, record
from ratle.kernels.random import Stream, below, uniform
from ratle.simulators.world import advance, reset, sense

#: A queue starts with fewer jobs than this.
_START = 3


class Dispatch(NamedTuple):
    queues: Integers  # [server]: its jobs, with the one in service
    speeds: Doubles  # [server]: the chance that it finishes a job in a step
    rules: Record
    tally: Record
    random: Stream


def new_dispatch(servers: int, load: float, capacity: int, max_steps: int) -> Dispatch:
    shares = np.arange(1, servers + 1)
    speeds = np.minimum(1, shares / shares.sum() / load)
    rules, tally = record(capacity=capacity, max_steps=max_steps), record(arrived=0, served=0, lost=0)
    return Dispatch(np.zeros(servers, np.int64), speeds, rules, tally, np.zeros(1, np.uint64))


@inline
def _reset(world: Dispatch, seed: int) -> None:
    tally = world.tally[0]
    world.random[0] = seed
    for server in range(len(world.queues)):
        world.queues[server] = min(below(world.random, _START), world.rules[0].capacity)
    tally.arrived, tally.served, tally.lost = 0, 0, 0


@inline
def _advance(world: Dispatch, actions: Integers) -> tuple[float, bool, bool]:
    rules, tally, queues, cost = world.rules[0], world.tally[0], world.queues, 0.0
    tally.arrived += 1
    if queues[actions[0]] < rules.capacity:
        queues[actions[0]] += 1
    else:
        tally.lost += 1
        cost += rules.capacity
    for server in range(len(queues)):
        # An idle server draws too, so that a seed gives every policy the same luck.
        if uniform(world.random) < world.speeds[server] and queues[server] > 0:
            queues[server] -= 1
            tally.served += 1
        cost += queues[server]
    return -cost, False, tally.arrived >= rules.max_steps


@inline
def _sense(world: Dispatch, slots: Doubles) -> None:
    for server in range(len(world.queues)):
        slots[0, server] = world.queues[server]


reset.register(Dispatch, _reset)
advance.register(Dispatch, _advance)
sense.register(Dispatch, _sense)
