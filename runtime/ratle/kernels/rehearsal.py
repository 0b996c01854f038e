"""Rehearsals: where the model is nearly exact, a challenger and the policy play whole bouts in it.

One real bout says little about the other places where a bout can start. In the model, both play
from the same recent starts, at no cost in steps. The challenger must still play for real, and a
rehearsal counts only if it agrees with what both have really scored. Otherwise, and in a
tie, `trials` decides.
"""

import math
from typing import NamedTuple

import numpy as np

from ratle.kernels.acting import finite
from ratle.kernels.adam import AVERAGE, CHALLENGER
from ratle.kernels.effects import USUAL, Effects, exact, favourite
from ratle.kernels.jit import Doubles, Flags, Record, Singles, apart, inline, record
from ratle.kernels.network import POLICY, Batch, Net, evaluate
from ratle.kernels.scales import USUAL_REWARD
from ratle.kernels.simd import WIDTH
from ratle.kernels.trials import BETTER, LONGEST_BOUT, NO_BETTER, UNSURE
from ratle.kernels.walls import INSIDE, LOST, locate, new_walls

FEWEST_STARTS = 8
#: The fewest steps between rehearsals. The pause is also a share of the steps since one last found a
#: winner: a tenth at first, and half after so many.
PAUSE, PATIENCE = 50, 4_000
#: As shares of the way from the worst score to the policy's: the least gain, and the error forgiven.
LEAST_GAIN, TOLERANCE = 0.005, 0.05


class Stage(NamedTuple):
    starts: Singles  # [lane, slot]: a ring of the observations that bouts began with
    walls: Record
    scores: Doubles  # [(the challenger, the policy), lane]
    playing: Flags  # [lane]
    allowed: Flags  # [action]: all of them
    tally: Record


def new_stage(slots: int, actions: int, players: int) -> Stage:
    return Stage(
        starts=np.zeros((WIDTH, slots), np.float32),
        walls=new_walls(slots),
        scores=np.zeros((2, WIDTH)),
        playing=np.zeros(WIDTH, bool),
        allowed=np.ones(actions, bool),
        tally=record(
            closed=players > 1,  # the model can't foretell teammates, or an environment's masks
            bouts=0,
            cut_at=LONGEST_BOUT,  # the length of the last episode that ran out of time
            held_at=0,  # the steps at the last rehearsal
            won_at=0,  # and at the first, or the last that found a winner
            fresh=False,  # the last rehearsal was for this bout
            believed=False,
            here=0.0,  # the challenger's score in it, from where this bout began
            expected=0.0,  # its mean score
            spread=0.0,
            rival=0.0,  # as `expected` and `spread`, for the policy
            rival_spread=0.0,
            gain=0.0,  # the challenger's lead
            margin=0.0,  # the lead that is too small to tell
            best=0.0,  # the challenger's highest score
        ),
    )


@inline
def call(stage: Stage, effects: Effects, standings: Record, slots: Doubles) -> bool:
    """Take in the start of a bout. Returns whether a rehearsal is due."""
    now = stage.tally[0]
    for slot in range(stage.starts.shape[1]):
        stage.starts[now.bouts % WIDTH, slot] = slots[slot]
    now.bouts += 1
    # Until the policy has outscored something, the model's noise would be all that a rehearsal showed.
    scoring = standings[0].held > 0 and standings[0].record > standings[0].worst
    ready = scoring and exact(effects) and not now.closed and now.bouts >= FEWEST_STARTS
    now.believed &= ready
    waited = now.held_at - now.won_at
    pause = max(PAUSE, waited * (0.1 + 0.4 * min(waited / PATIENCE, 1.0)))
    now.fresh = ready and not standings[0].rematches and effects.tally[0].steps - now.held_at >= pause
    return bool(now.fresh)


@apart
def rehearse(stage: Stage, effects: Effects, net: Net, batch: Batch, standings: Record, unit: float) -> bool:
    """Let the challenger and the policy play in the model. Returns whether the challenger did better."""
    now, real, count = stage.tally[0], standings[0], min(stage.tally[0].bouts, WIDTH)
    ours, theirs = stage.scores[0, :count], stage.scores[1, :count]
    _play(stage, effects, net, CHALLENGER, batch, ours, unit, real.worst)
    now.here, now.best = ours[(now.bouts - 1) % WIDTH], -math.inf
    now.expected, now.spread = _moments(ours)
    for lane in range(count):
        now.best = max(now.best, ours[lane])
    now.gain, now.margin = now.expected - now.rival, LEAST_GAIN * (real.record - real.worst)
    # The policy need not play again against one who can't beat its last showing, unless that is suspect.
    if now.gain > now.margin or not (now.believed and _agrees(stage, standings, now.margin)):
        _play(stage, effects, net, POLICY, batch, theirs, unit, real.worst)
        now.rival, now.rival_spread = _moments(theirs)
        for lane in range(count):
            ours[lane] -= theirs[lane]
        now.gain, luck = _moments(ours)
        now.margin += luck / math.sqrt(count)
    now.held_at = effects.tally[0].steps
    now.won_at = now.won_at or now.held_at
    return bool(now.gain > now.margin)


@inline
def _agrees(stage: Stage, standings: Record, forgiven: float) -> bool:
    """Whether the policy's last rehearsal is within the luck of its real record."""
    now, real = stage.tally[0], standings[0]
    luck = 2 * now.rival_spread / math.sqrt(max(real.held, 1))
    return bool(abs(now.rival - real.record) <= luck + forgiven)


@inline
def review(stage: Stage, standings: Record) -> int:
    """What rehearsals say of the challenger that has just played. One that had none must wait for one."""
    now, real = stage.tally[0], standings[0]
    forgiven = TOLERANCE * (max(real.score, real.record) - real.worst)
    if now.fresh:
        now.believed = abs(now.here - real.score) <= now.spread + forgiven
    else:
        now.believed &= real.score <= max(now.best, now.rival + 2 * now.rival_spread) + forgiven
    now.believed &= _agrees(stage, standings, forgiven)
    if not now.believed:
        return UNSURE
    if not now.fresh or now.gain < -now.margin:
        # The model may flatter the policy, so real challengers in good form can still have their way.
        return UNSURE if real.form > real.record + forgiven else NO_BETTER
    if now.gain <= now.margin + max(now.here - real.score, 0.0):
        return UNSURE
    now.won_at, now.rival, now.rival_spread = now.held_at, now.expected, now.spread
    return BETTER


@apart
def _moments(scores: Doubles) -> tuple[float, float]:
    """Their mean and standard deviation."""
    mean = square = 0.0
    for lane in range(len(scores)):
        mean += scores[lane] / len(scores)
    for lane in range(len(scores)):
        square += (scores[lane] - mean) ** 2 / (len(scores) - 1)
    return mean, math.sqrt(square)


@apart
def _play(
    stage: Stage,
    effects: Effects,
    net: Net,
    copy: int,
    batch: Batch,
    scores: Doubles,
    unit: float,
    worst: float,
) -> None:
    """Play a bout from each start. One that strays far from all experience gets the `worst` score."""
    slots, count, left = stage.starts.shape[1], len(scores), len(scores)
    cells, remembered, model = batch.cells.values[0], net.wiring.remembered, effects.batch
    for lane in range(count):
        scores[lane], stage.playing[lane] = 0.0, True
        for slot in range(slots):
            batch.slots[lane, slot] = stage.starts[lane, slot]
        for at in range(batch.state.shape[1]):
            batch.state[lane, at] = 0.0
    for step in range(stage.tally[0].cut_at):
        evaluate(net, copy, batch, count)
        for lane in range(count):
            action = favourite(net, batch, lane, stage.allowed)
            for slot in range(slots):
                model.slots[lane, slot] = batch.slots[lane, slot]
            model.slots[lane, slots], batch.state[lane, 0] = action, action + 1
            for at in range(len(remembered)):
                batch.state[lane, 1 + at] = cells[remembered[at], lane]
        evaluate(effects.net, AVERAGE, model, count)
        for lane in range(count):
            if stage.playing[lane]:
                for slot in range(slots):
                    batch.slots[lane, slot] += model.q[lane, slot] * effects.changes[USUAL, slot]
                reward = model.q[lane, slots] * USUAL_REWARD / unit
                place, reward = locate(stage.walls, batch.slots[lane], reward)
                scores[lane] += reward + cells[-1, lane] * (step > 0)
                if place == LOST or not finite(scores[lane]):
                    place, scores[lane] = LOST, worst
                stage.playing[lane] = place == INSIDE
                left -= place != INSIDE
        if not left:
            return
