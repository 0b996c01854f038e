"""Rehearsals: where the model is nearly exact, a challenger and the policy play whole bouts in it.

One real bout says little about the other places where a bout can start. In the model, both play
from the same openings, at no cost in steps. The challenger must still play for real, and its lead
counts only beyond what the model got wrong about either's real scores. Otherwise, and in a tie,
`trials` decides.
"""

import math

from ratle.kernels.jit import NO, Doubles, Record, apart, inline
from ratle.kernels.random import Stream
from ratle.learners.replay.adam import CHALLENGER
from ratle.learners.replay.effects import Effects, exact
from ratle.learners.replay.stage import Stage, cast, play
from ratle.learners.replay.trials import BETTER, NO_BETTER, UNSURE
from ratle.network.forward import POLICY, Batch, Net

#: The real starts that a rehearsal needs, and half as many if they are alike.
FEWEST_STARTS = 8
#: The fewest steps between rehearsals. The pause is also a share of the steps since one last found a
#: winner: a tenth at first, and half after so many.
PAUSE, PATIENCE = 50, 4_000
#: As shares of the way from the worst score to the policy's: the least gain, and the error forgiven.
LEAST_GAIN, TOLERANCE = 0.005, 0.05
#: The share of the model's error about the policy that a challenger's lead over it must also cover.
WARINESS = 0.5
#: A model that misses the policy's record by this share of it, beyond luck, is not worth practising in.
WAY_OFF = 0.15


@inline
def usable(stage: Stage, effects: Effects, standings: Record) -> bool:
    """Until some bout has explored, the model can't tell what an action does from where it is taken."""
    now = stage.tally[0]
    known = now.bouts * (1 + now.alike) >= FEWEST_STARTS and standings[0].explored > 0
    return bool(known and exact(effects) and not now.closed)


@inline
def due(stage: Stage, effects: Effects, standings: Record) -> bool:
    """Whether to rehearse for the bout that is starting."""
    now = stage.tally[0]
    # Until some bout has outscored another, the model's noise would be all that a rehearsal showed.
    scoring = standings[0].held > 0 and standings[0].top > standings[0].worst
    ready = scoring and usable(stage, effects, standings)
    now.believed &= ready
    waited = now.held_at - now.won_at
    pause = max(PAUSE, waited * (0.1 + 0.4 * min(waited / PATIENCE, 1.0)))
    now.fresh = ready and not standings[0].rematches and effects.tally[0].steps - now.held_at >= pause
    return bool(now.fresh)


@apart
def calibrate(
    stage: Stage, effects: Effects, net: Net, batch: Batch, standings: Record, random: Stream
) -> bool:
    """Let the policy play from new openings. Returns whether it scored about what it really does."""
    now, real = stage.tally[0], standings[0]
    cast(stage, NO, random)
    play(stage, effects, net, POLICY, batch, stage.scores[1])
    now.rival, now.rival_spread = _moments(stage.scores[1, : now.genuine])
    now.held_at = effects.tally[0].steps
    now.won_at = now.won_at or now.held_at
    return bool(_misjudged(stage, standings) <= WAY_OFF * max(abs(real.record), real.record - real.worst))


@apart
def rehearse(stage: Stage, effects: Effects, net: Net, batch: Batch, standings: Record) -> bool:
    """Let the challenger play from where the policy just did. Returns whether it did clearly better."""
    now, real, ours = stage.tally[0], standings[0], stage.scores[0, : stage.tally[0].lanes]
    play(stage, effects, net, CHALLENGER, batch, ours)
    now.here, now.best = ours[0], -math.inf
    now.expected, now.spread = _moments(ours[: now.genuine])
    for lane in range(len(ours)):
        now.best = max(now.best, ours[lane])
        ours[lane] -= stage.scores[1, lane]
    now.gain, luck = _moments(ours)
    now.margin = LEAST_GAIN * (real.record - real.worst) + luck / math.sqrt(len(ours))
    return bool(now.gain > now.margin + WARINESS * _misjudged(stage, standings))


@inline
def _misjudged(stage: Stage, standings: Record) -> float:
    """How far the policy's last rehearsal is from its real record, beyond luck."""
    now, real = stage.tally[0], standings[0]
    luck = 2 * now.rival_spread / math.sqrt(max(real.held, 1))
    return float(max(abs(now.rival - real.record) - luck, 0.0))


@inline
def review(stage: Stage, standings: Record) -> int:
    """What rehearsals say of the challenger that has just played. One that had none must wait for one."""
    now, real = stage.tally[0], standings[0]
    forgiven = TOLERANCE * (max(real.score, real.record) - real.worst)
    misjudged, surprise = _misjudged(stage, standings), real.score - now.here
    if now.fresh:
        now.believed = abs(surprise) <= now.spread + forgiven
    else:
        now.believed &= real.score <= max(now.best, now.rival + 2 * now.rival_spread) + forgiven
    now.believed &= misjudged <= forgiven
    ahead = real.score > real.record
    doubt = max(-surprise, surprise * (not ahead)) + (real.advised or not ahead) * WARINESS * misjudged
    if now.fresh and now.gain > now.margin + doubt and (ahead or not real.advised):
        now.won_at, now.rival, now.rival_spread = now.held_at, now.expected, now.spread
        return BETTER
    # The model may flatter the policy, so real challengers in good form can still have their way.
    behind = not now.fresh or now.gain < -now.margin
    return NO_BETTER if now.believed and behind and real.form <= real.record + forgiven else UNSURE


@apart
def _moments(scores: Doubles) -> tuple[float, float]:
    """Their mean and standard deviation."""
    mean = square = 0.0
    for lane in range(len(scores)):
        mean += scores[lane] / len(scores)
    for lane in range(len(scores)):
        square += (scores[lane] - mean) ** 2 / (len(scores) - 1)
    return mean, math.sqrt(square)
