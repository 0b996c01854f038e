"""The stage, on which one copy of the weights plays whole bouts in the model, one in each lane."""

import math
from typing import NamedTuple

import numpy as np

from ratle.kernels.jit import Doubles, Flags, Record, Singles, apart, inline, record
from ratle.kernels.random import Stream, uniform
from ratle.kernels.simd import WIDTH
from ratle.learners.replay.adam import AVERAGE
from ratle.learners.replay.effects import USUAL, Effects, favourite
from ratle.learners.replay.scales import USUAL_REWARD
from ratle.learners.replay.trials import LONGEST_BOUT
from ratle.learners.replay.walls import locate, new_walls, width
from ratle.network.acting import advised, finite, hunch, imprint
from ratle.network.forward import POLICY, Batch, Net, evaluate

#: Starts are alike if, in the average slot, they span less than this share of the way between its walls.
ALIKE = 0.25
#: A slot whose own starts span more than this share is never made up.
WIDE = 0.5
#: Made-up starts span 1 + WIDER / (n - 1) times what n real ones do, since a few show little of the range.
WIDER = 5.0
#: A bout is lost once it reaches so many times as far out as any real one.
ASTRAY = 3.0


class Stage(NamedTuple):
    starts: Singles  # [place, slot]: a ring of the observations that real bouts began with
    openings: Singles  # [lane, slot]: where those on the stage begin
    walls: Record
    scores: Doubles  # [(the challenger, the policy), lane]
    playing: Flags  # [lane]
    allowed: Flags  # [action]: all of them
    tally: Record


def new_stage(slots: int, actions: int, players: int) -> Stage:
    return Stage(
        starts=np.zeros((WIDTH, slots), np.float32),
        openings=np.zeros((WIDTH, slots), np.float32),
        walls=new_walls(slots),
        scores=np.zeros((2, WIDTH)),
        playing=np.zeros(WIDTH, bool),
        allowed=np.ones(actions, bool),
        tally=record(
            closed=players > 1,  # the model can't foretell teammates, or an environment's masks
            bouts=0,
            alike=False,  # the starts are so close together that more can be made up among them
            genuine=0,  # the first lanes, whose openings are real
            lanes=0,
            cut_at=LONGEST_BOUT,  # the length of the last episode that ran out of time
            unit=1.0,  # of reward, in the model
            lost=0.0,  # the score of a bout that goes astray
            raw=False,  # as in the standings
            played=0,  # the steps on the stage so far
            strain=0.0,  # in the last play: how far outside the walls a bout's steps were, in all
            daring=0.0,  # and a measure that grows steeply with how far out they reached
            held_at=0,  # the real steps at the last rehearsal
            won_at=0,  # and at the first, or the last that found a winner
            dared_at=0,  # and at the last curious revision
            fresh=False,  # the last rehearsal was for this bout
            believed=False,
            here=0.0,  # the challenger's score in it, from where this bout began
            expected=0.0,  # its mean score from real starts
            spread=0.0,
            rival=0.0,  # as `expected` and `spread`, for the policy
            rival_spread=0.0,
            gain=0.0,  # the challenger's lead, from all the openings
            margin=0.0,  # the lead that is too small to tell
            best=0.0,  # the challenger's highest score
        ),
    )


@inline
def _extent(stage: Stage, slot: int) -> tuple[float, float]:
    """The lowest and the highest that a slot has started at."""
    low, high = math.inf, -math.inf
    for place in range(min(stage.tally[0].bouts, WIDTH)):
        low, high = min(low, stage.starts[place, slot]), max(high, stage.starts[place, slot])
    return low, high


@inline
def note_start(stage: Stage, slots: Doubles) -> None:
    now, spans, count = stage.tally[0], 0.0, stage.starts.shape[1]
    now.bouts += 1
    for slot in range(count):
        stage.starts[(now.bouts - 1) % WIDTH, slot] = slots[slot]
        low, high = _extent(stage, slot)
        spans += (high - low) / (width(stage.walls, slot) + 1e-30)
    now.alike = spans < ALIKE * count


@apart
def cast(stage: Stage, practice: bool, random: Stream) -> None:
    """Choose the openings: the last starts, newest first, and made-up ones. For `practice`, only those.

    Far apart, values such as flags, or a sine and its cosine, can't be mixed, so those stay real.
    """
    now, known = stage.tally[0], min(stage.tally[0].bouts, WIDTH)
    now.genuine = min(known, WIDTH // 2) * (not practice) if now.alike else known
    now.lanes = WIDTH if now.alike else known
    for slot in range(stage.starts.shape[1]):
        (low, high), share = _extent(stage, slot), uniform(random)
        span = (high - low) * (1 + WIDER / max(known - 1, 1))
        genuine = now.lanes if high - low > WIDE * width(stage.walls, slot) else now.genuine
        for lane in range(now.lanes):
            share = (share + math.sqrt(2.62 + 3 * slot)) % 1  # an irrational stride spreads them evenly
            start = stage.starts[(now.bouts - 1 - lane) % known, slot]
            stage.openings[lane, slot] = start if lane < genuine else (low + high) / 2 + (share - 0.5) * span


@apart
def play(stage: Stage, effects: Effects, net: Net, copy: int, batch: Batch, scores: Doubles) -> float:
    """Play a bout from each opening. Returns their mean score."""
    now, slots = stage.tally[0], stage.starts.shape[1]
    cells, remembered, model = batch.cells.values[0], net.wiring.remembered, effects.batch
    count, left, whole, now.daring, now.strain = now.lanes, now.lanes, 0.0, 0.0, 0.0
    for lane in range(count):
        scores[lane], stage.playing[lane] = 0.0, True
        for slot in range(slots):
            batch.slots[lane, slot] = stage.openings[lane, slot]
        for at in range(batch.state.shape[1]):
            batch.state[lane, at] = 0.0
    for step in range(now.cut_at):
        now.played += 1
        evaluate(net, copy, batch, count)
        for lane in range(count):
            for option in range(net.wiring.actions * (now.raw and copy == POLICY)):
                tiebreak = 1e-9 * hunch(imprint(batch.slots[lane]), option)
                batch.q[lane, option] = advised(net, copy, batch, lane, option) + tiebreak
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
                reward = model.q[lane, slots] * USUAL_REWARD / now.unit
                ended, reward, reach = locate(stage.walls, batch.slots[lane], reward)
                scores[lane] += reward + cells[-1, lane] * (step > 0)
                if not (reach <= ASTRAY and finite(scores[lane])):
                    ended, scores[lane], reach = True, now.lost, ASTRAY
                now.daring += reach**4 * (now.cut_at - step if reach == ASTRAY else 1) / count
                now.strain += max(reach - 1, 0.0) / count
                stage.playing[lane], left = not ended, left - ended
        if not left:
            break
    for lane in range(count):
        whole += scores[lane] / count
    return whole
