"""Trials: the policy changes only for weights that have done better in play.

Q-learning's greedy policy swings, and its first guesses are worse than good advice. So training is
a series of bouts, each an episode or a stretch of a very long one. Some explore. In the others a
challenger plays, a frozen copy of the averaged weights, and its scores decide whether it becomes
the policy. Every bout counts as training and feeds the replay.

A few lucky bouts prove little, so a challenger's record starts with some imagined ones, at the
form that the challengers before it showed.
"""

import math

from ratle.kernels.adam import AVERAGE, CHALLENGER, FALLBACK, ONLINE
from ratle.kernels.jit import Record, inline, kernel, record
from ratle.kernels.network import POLICY, Net, duplicate

#: The most steps in a bout.
LONGEST_BOUT = 2_500


def standings() -> Record:
    return record(
        playing=ONLINE,  # the copy of the weights that plays this bout
        score=0.0,  # its rewards so far, with what reward rules add
        length=0,
        counts=True,  # false once advice has arrived in the middle of it
        bouts=0,
        explored=0,  # the steps that were spent exploring
        tried=0,  # and in other bouts
        advised=False,  # the policy has advice that no challenger has yet beaten
        probation=False,  # the policy has new advice, and FALLBACK is what it was before
        rejected=0,  # challengers turned down since the policy last played
        held=0.0,  # the number of bouts in the policy's record
        held_sum=0.0,
        held_squares=0.0,  # kept only while it is `advised`
        new=0,  # and in the challenger's, without the imagined ones
        new_sum=0.0,
        new_squares=0.0,
        expected=0.0,  # the form when the challenger started
        form=0.0,  # the running mean of scores in bouts that don't explore
        variance=0.0,  # and their running variance
        measured=0,
    )


@kernel
def line_up(table: Record, net: Net, knobs: Record) -> None:
    """Choose who plays the bout that is starting."""
    now, knob = table[0], knobs[0]
    now.score, now.length, now.counts = 0.0, 0, True
    if now.probation:
        now.playing = CHALLENGER
    elif now.advised and now.held == 0:
        now.playing = POLICY
    elif now.explored <= knob.exploring * (now.explored + now.tried):
        now.playing = ONLINE
    elif 0 < now.held < 2 or now.rejected >= knob.recheck or (now.advised and now.held < now.new):
        now.playing, now.rejected = POLICY, 0
    else:
        now.playing = CHALLENGER
        if now.new == 0:
            now.expected = now.form
            duplicate(net, AVERAGE, CHALLENGER)


@kernel
def settle(table: Record, net: Net, knobs: Record) -> None:
    """Record the bout that has ended, and end the trial if the evidence allows."""
    now = table[0]
    now.bouts += 1
    if now.playing == ONLINE:
        now.explored += now.length
        return
    now.tried += now.length
    if not now.counts:
        return
    if now.playing == CHALLENGER or now.measured < 2:
        now.measured += 1
        share, surprise = max(1 / now.measured, knobs[0].forming), now.score - now.form
        now.form += share * surprise
        now.variance = (1 - share) * (now.variance + share * surprise * surprise)
    if now.playing == POLICY:
        now.held += 1
        now.held_sum += now.score
        now.held_squares += now.score**2
    else:
        now.new += 1
        now.new_sum += now.score
        now.new_squares += now.score**2
        if _judge_advice(table, net, knobs) if now.probation else _judge_challenger(table, net, knobs):
            now.new, now.new_sum, now.new_squares, now.probation = 0, 0.0, 0.0, False


@inline
def _judge_challenger(table: Record, net: Net, knobs: Record) -> bool:
    now, knob = table[0], knobs[0]
    count, total = now.new + knob.imagined, now.new_sum + knob.imagined * now.expected
    held = now.held_sum / now.held if now.held else -math.inf
    error, over = math.sqrt(now.variance / count), now.new >= _longest_trial(table, knobs)
    lead = 0.0 if over else knob.promote * error
    if now.advised:
        # Where luck plays a large part, one of many challengers would soon beat the advice by chance.
        luck = max(now.held_squares - now.held * held * held, 0.0) / max(now.held - 1, 1)
        lead = max(lead, knob.proof * math.sqrt(luck / count + luck / now.held))
        over = now.new >= 2 * _longest_trial(table, knobs)
    if total / count > held + lead:
        duplicate(net, CHALLENGER, POLICY)
        now.held, now.held_sum, now.rejected, now.advised = count, total, 0, False
        return True
    if over or now.new_sum / now.new <= held - knob.reject * error:
        now.rejected += 1
        return True
    return False


@inline
def _judge_advice(table: Record, net: Net, knobs: Record) -> bool:
    """New advice stays in the policy unless it scores worse than the policy did."""
    now = table[0]
    lead, error = now.new_sum / now.new - now.held_sum / now.held, math.sqrt(now.variance / now.new)
    over = now.new >= _longest_trial(table, knobs)
    if lead < (0.0 if over else -error):
        duplicate(net, FALLBACK, POLICY)
        now.advised = False
        return True
    if over:
        now.held, now.held_sum, now.held_squares, now.rejected = now.new, now.new_sum, now.new_squares, 0
    return bool(over)


@inline
def _longest_trial(table: Record, knobs: Record) -> float:
    """Trials lengthen as training goes on, because the gains left to find get smaller."""
    return float(min(knobs[0].trial + table[0].bouts * knobs[0].trial_growth, 100))
