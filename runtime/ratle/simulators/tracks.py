"""A robot on tracks between a few places: the world of both of the Soar tutorial's demos."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ratle.kernels.jit import Doubles, Integers, Record, inline, record
from ratle.kernels.random import Stream, below
from ratle.simulators.world import advance, reset, sense


class Tracks(NamedTuple):
    """Episodes start at a place that has exits, and end at one that has none."""

    exits: Integers  # [place, action]: where it leads. Places with no exits come after the last row
    rewards: Doubles  # [place]: for arriving there
    state: Record
    tally: Record
    random: Stream


def new_tracks(exits: Sequence[Sequence[int]], rewards: Sequence[float], max_steps: int) -> Tracks:
    state = record(place=0, left=0, action=0, max_steps=max_steps)
    return Tracks(np.array(exits), np.array(rewards, float), state, record(moves=0), np.zeros(1, np.uint64))


@inline
def _reset(world: Tracks, seed: int) -> None:
    world.random[0] = seed
    world.state[0].place = below(world.random, len(world.exits))
    world.tally[0].moves = 0


@inline
def _advance(world: Tracks, actions: Integers) -> tuple[float, bool, bool]:
    now, tally = world.state[0], world.tally[0]
    now.left, now.action = now.place, actions[0]
    now.place = world.exits[now.left, now.action]
    tally.moves += 1
    ended = now.place >= len(world.exits)
    return world.rewards[now.place], ended, not ended and tally.moves >= now.max_steps


@inline
def _sense(world: Tracks, slots: Doubles) -> None:
    slots[0, 0] = world.state[0].place


reset.register(Tracks, _reset)
advance.register(Tracks, _advance)
sense.register(Tracks, _sense)
