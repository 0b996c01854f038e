"""The `replay` learner's step: play a bout, remember, and have the updates made."""

import math

from ratle.kernels.jit import Record, apart, inline
from ratle.learners.memory import CUT, TERMINAL, remember
from ratle.learners.replay.adam import CHALLENGER, FALLBACK, ONLINE
from ratle.learners.replay.bouts import end_bout, start_bout
from ratle.learners.replay.effects import note_change
from ratle.learners.replay.effort import zeal
from ratle.learners.replay.exploring import vary, whim
from ratle.learners.replay.loyalty import field
from ratle.learners.replay.scales import note_observation, note_reward
from ratle.learners.replay.stage import Stage
from ratle.learners.replay.state import Replay
from ratle.learners.replay.trials import DEFENDING, EXPLORING, LONGEST_BOUT, RETRYING, hopeless
from ratle.learners.replay.updating import YOUTH, learn
from ratle.learners.replay.walls import note_ending, note_passage
from ratle.learners.stepping import CONTINUED, STARTED, TERMINATED, TRUNCATED, Rollout, step
from ratle.network.acting import FINE, View, bonus, choose, commit, perceive
from ratle.network.forward import POLICY, Net

__all__ = ["Replay"]  # importing it from here registers its step

#: Ever more seldom, hopeless advice loses so many times its leads, which is enough to turn it round.
DEFIANCE = 30.0


@apart
def _step(learner: Replay, net: Net, rollout: Rollout, reward: float, event: int) -> int:
    view, standing = rollout.current, learner.standings[0]
    if event == STARTED:
        _close_episode(learner)
    if event == STARTED or standing.length >= LONGEST_BOUT:
        start_bout(learner, net, rollout)
    epsilon = learner.epsilon * (0.5 + math.exp(-rollout.clock[0].steps / YOUTH))
    if standing.bout == EXPLORING:
        field(net, ONLINE, learner.leads, _obedience(learner.standings) * zeal(learner))
    playing = POLICY if standing.bout == DEFENDING else FALLBACK if standing.bout == RETRYING else CHALLENGER
    raw = standing.raw if playing == POLICY else playing == FALLBACK and standing.floor_raw
    how = learner.literal if raw else learner.greedy
    status = perceive(net, playing, view, len(view.actions), event <= CONTINUED)
    if status != FINE:
        return status
    for player in range(len(view.actions)):
        action, explored = TERMINAL if event == TERMINATED else CUT, False
        if event <= CONTINUED:
            action = whim(view, player, learner.whims[player], epsilon) if standing.bout == EXPLORING else -1
            explored = action >= 0
            action = action if explored else choose(net, playing, view, player, how)
            if len(learner.tried):
                meant, free = action, standing.bout == EXPLORING and not explored
                action = vary(view, player, learner.tried, learner.owners, meant, free)
                explored |= action != meant
        remember(learner.memory, view, player, action, reward, explored)
        note_observation(learner.seen, view.batch.slots[player], learner.memory.marks[0].written)
        _note_place(learner.stage, view, player, reward, event)
        if event != STARTED:
            note_change(learner.effects, learner.memory)
        if event <= CONTINUED:
            commit(net, view, player, action)
    if event != STARTED:
        note_reward(learner.tally, reward + bonus(view, 0))
        standing.score += reward + bonus(view, 0)
        standing.length += 1
        if event > CONTINUED or standing.length >= LONGEST_BOUT:
            if event == TRUNCATED:
                learner.stage.tally[0].cut_at = min(rollout.clock[0].length, LONGEST_BOUT)
            end_bout(learner, net, event)
        learn(learner, net, rollout, event)
    return FINE


step.register(Replay, _step)


@inline
def _obedience(table: Record) -> float:
    """The share of its leads that advice has in exploring. Hopeless advice is tried both ways round."""
    bouts = table[0].bouts
    if not hopeless(table) or bouts % 2 == 0:
        return 1.0
    return -DEFIANCE if bouts & (bouts + 1) == 0 else -1.0


@inline
def _note_place(stage: Stage, view: View, player: int, reward: float, event: int) -> None:
    if event == TERMINATED:
        note_ending(stage.walls, view.batch.slots[player], reward)
    else:
        note_passage(stage.walls, view.batch.slots[player])
    for action in range(view.allowed.shape[1] * (event <= CONTINUED)):
        stage.tally[0].closed |= not view.allowed[player, action]


@inline
def _close_episode(learner: Replay) -> None:
    """Mark the end of an episode that was abandoned, so that no return runs on into the next."""
    memory = learner.memory
    for player in range(memory.marks[0].players):
        learner.whims[player, 1] = 0
        if memory.marks[0].written:
            fact = memory.facts[(memory.marks[0].written - 1 - player) % len(memory.facts)]
            fact.action = CUT if fact.action >= 0 else fact.action
