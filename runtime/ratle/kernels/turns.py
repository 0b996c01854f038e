"""One turn of an episode: the bookkeeping around a learner's step, shared by both drivers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle.kernels.acting import FINE, NOT_FINITE, View, decide, finite
from ratle.kernels.jit import Record, generic, inline, record
from ratle.kernels.network import Net

#: What has just happened.
STARTED, CONTINUED, TERMINATED, TRUNCATED = range(4)


class Scene(NamedTuple):
    """An episode in progress."""

    sight: View  # a row for each player
    clock: Record
    trail: NDArray[np.int32]  # [step, player]: the episode's actions, from which it can be played again


def clock(first_seed: int, limit: int) -> Record:
    """Counts of whole steps and episodes, and the current episode's length and score.

    Episode n starts from seed `first_seed + n`, and is truncated after `limit` steps.
    """
    return record(steps=0, episodes=0, length=0, score=0.0, playing=False, first_seed=first_seed, limit=limit)


@generic
def step(learner: Any, net: Net, scene: Scene, reward: float, event: int) -> int:
    """Observe the scene, learn, and unless the episode has ended, commit each player to an action.

    The clock already counts the step and its reward. Returns a status from `acting`.
    """
    raise NotImplementedError


@inline
def turn(learner: Any, net: Net, scene: Scene, reward: float, event: int) -> int:
    """Hand the learner the observation in the scene, with the reward and event that came with it."""
    now, view = scene.clock[0], scene.sight
    if event == STARTED:
        now.length, now.score = 0, 0.0
        for player in range(len(view.actions)):
            for memory in range(view.batch.state.shape[1]):
                view.batch.state[player, memory] = 0.0
    elif not finite(reward):
        return NOT_FINITE
    else:
        if now.length < len(scene.trail):
            for player in range(len(view.actions)):
                scene.trail[now.length, player] = view.actions[player]
        now.steps += 1
        now.length += 1
        now.score += reward
        if event == CONTINUED and now.length >= now.limit:
            event = TRUNCATED
    now.playing = event <= CONTINUED
    now.episodes += not now.playing
    return int(step(learner, net, scene, reward, event))


class Player(NamedTuple):
    """A learner that learns nothing: it plays the policy, in this manner."""

    how: Record


@inline
def _play(player: Player, net: Net, scene: Scene, reward: float, event: int) -> int:
    return decide(net, scene.sight, len(scene.sight.actions), player.how) if event <= CONTINUED else FINE


step.register(Player, _play)
