"""One turn of an episode: the bookkeeping around a learner's step, shared by both drivers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle.kernels.jit import Record, generic, inline, record
from ratle.network.acting import FINE, NOT_FINITE, View, decide, finite
from ratle.network.forward import Net

#: What has just happened.
STARTED, CONTINUED, TERMINATED, TRUNCATED = range(4)


class Rollout(NamedTuple):
    """An episode in progress."""

    current: View  # a row for each player. numba refuses a field called `view`
    clock: Record
    action_log: NDArray[np.int32]  # [step, player]: the episode's actions, from which it can be played again


def clock(first_seed: int, limit: int) -> Record:
    """Counts of whole steps and episodes, and the current episode's length and score.

    Episode n starts from seed `first_seed + n - seed_lag`, so a lag of 1 repeats the last one's. It is
    truncated after `limit` steps, or at the learner's `cut`.
    """
    return record(
        steps=0,
        episodes=0,
        length=0,
        score=0.0,
        total=0.0,  # of the scores of the episodes that have ended
        playing=False,
        first_seed=first_seed,
        seed_lag=0,
        limit=limit,
        cut=2**60,
    )


@generic
def step(learner: Any, net: Net, rollout: Rollout, reward: float, event: int) -> int:
    """Observe the rollout, learn, and unless the episode has ended, commit each player to an action.

    The clock already counts the step and its reward. Returns a status from `acting`.
    """
    raise NotImplementedError


@inline
def agent_step(learner: Any, net: Net, rollout: Rollout, reward: float, event: int) -> int:
    """Hand the learner the observation in the rollout, with the reward and event that came with it."""
    now, view = rollout.clock[0], rollout.current
    if event == STARTED:
        now.length, now.score = 0, 0.0
        for player in range(len(view.actions)):
            for memory in range(view.batch.state.shape[1]):
                view.batch.state[player, memory] = 0.0
    elif not finite(reward):
        return NOT_FINITE
    else:
        if now.length < len(rollout.action_log):
            for player in range(len(view.actions)):
                rollout.action_log[now.length, player] = view.actions[player]
        now.steps += 1
        now.length += 1
        now.score += reward
        if event == CONTINUED and now.length >= min(now.limit, now.cut):
            event = TRUNCATED
    now.playing = event <= CONTINUED
    if not now.playing:
        now.episodes += 1
        now.total += now.score
    return int(step(learner, net, rollout, reward, event))


class FixedPolicy(NamedTuple):
    """A learner that learns nothing: it plays the policy, in this manner."""

    how: Record


@inline
def _play(player: FixedPolicy, net: Net, rollout: Rollout, reward: float, event: int) -> int:
    return (
        decide(net, rollout.current, len(rollout.current.actions), player.how) if event <= CONTINUED else FINE
    )


step.register(FixedPolicy, _play)
