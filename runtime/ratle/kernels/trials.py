"""Trials: the policy changes only for weights that have done better in episodes of their own.

Q-learning's greedy policy swings, and its first guesses are worse than good advice. So training
episodes are also played by a challenger, a frozen copy of the averaged weights, and their scores
decide whether it becomes the policy. Every such episode counts as training and feeds the replay.
"""

import math

from ratle.kernels.adam import AVERAGE, CHALLENGER, FALLBACK, ONLINE
from ratle.kernels.jit import Record, inline, kernel, record
from ratle.kernels.network import POLICY, Net, duplicate


def standings() -> Record:
    """Who is playing, and the count, sum and sum of squares of each side's scores."""
    return record(
        playing=ONLINE,  # the copy that plays this episode
        counts=True,  # whether this episode's score will be recorded
        explored=0,  # steps that were spent exploring
        tried=0,  # and in trials
        rejected=0,  # challengers turned down since the policy last played
        probation=False,  # the policy has new advice, and FALLBACK is what it was before
        held=0,
        held_sum=0.0,
        held_squares=0.0,
        new=0,
        new_sum=0.0,
        new_squares=0.0,
        spread=0.0,
    )


@kernel
def line_up(table: Record, net: Net, knobs: Record, learned: bool) -> None:
    """Choose who plays the episode that is starting."""
    now, knob = table[0], knobs[0]
    now.counts = True
    if now.probation:
        now.playing = CHALLENGER
    elif now.held < 2 or now.rejected >= knob.recheck:
        now.playing, now.rejected = POLICY, 0
    elif not learned or now.explored < knob.exploring * (now.explored + now.tried):
        now.playing = ONLINE
    else:
        now.playing = CHALLENGER
        if now.new == 0:
            duplicate(net, AVERAGE, CHALLENGER)


@kernel
def settle(table: Record, net: Net, knobs: Record, score: float, length: int, episodes: int) -> None:
    """Record an episode's score, and end the trial if the evidence allows."""
    now, knob = table[0], knobs[0]
    if now.playing == ONLINE:
        now.explored += length
        return
    now.tried += length
    if not now.counts:
        return
    if now.playing == POLICY:
        now.held += 1
        now.held_sum += score
        now.held_squares += score * score
        return
    now.new += 1
    now.new_sum += score
    now.new_squares += score * score
    lead = _lead(table)
    longest = min(knob.trial + episodes * knob.trial_growth, 100)
    if (now.new >= longest and lead > knob.benefit) or lead > knob.promote * (1 + knob.early / now.new):
        duplicate(net, CHALLENGER, POLICY)
        now.held, now.held_sum, now.held_squares = now.new, now.new_sum, now.new_squares
        now.rejected = 0
    elif now.new >= longest or lead < -knob.reject:
        now.rejected += 1
        if now.probation:
            duplicate(net, FALLBACK, POLICY)
    else:
        return
    now.new, now.new_sum, now.new_squares, now.probation = 0, 0.0, 0.0, False


@inline
def _lead(table: Record) -> float:
    """How many standard errors the challenger's mean score is above the policy's."""
    now = table[0]
    held, new = now.held_sum / now.held, now.new_sum / now.new
    scatter = now.held_squares - now.held * held * held + now.new_squares - now.new * new * new
    error = math.sqrt(max(scatter, 0.0) / (now.held + now.new - 2) * (1 / now.held + 1 / now.new))
    slack = 1e-7 * (abs(held) + abs(new))
    if error <= slack and abs(new - held) <= slack:
        return -1e9
    return float((new - held) / max(error, slack))
