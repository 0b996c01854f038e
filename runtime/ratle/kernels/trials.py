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
#: The bouts that are imagined, and the weight of the latest real one in the form.
IMAGINED, FORMING = 1.5, 0.2
#: In standard errors: the lead that wins early, the lead needed over advice, and the lag that loses.
PROMOTE, PROOF, REJECT = 0.5, 1.5, 0.3
#: The share of the way from the advice's score down to the worst that is worth risking for a gain.
LEEWAY = 0.04
#: The policy plays again after turning down so many, in case its record was luck.
RECHECK = 3


def standings() -> Record:
    return record(
        playing=ONLINE,  # the copy of the weights that plays this bout
        score=0.0,  # its rewards so far, with what reward rules add
        length=0,
        exploring=True,  # whether it is ONLINE's or a wild card's, and so is not judged
        stale=0,  # the challengers' bouts in a row that scored exactly the policy's mean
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
        floor=0.0,  # the mean score of the latest advice, which every challenger must beat
        floor_bouts=0.0,
        luck=0.0,  # the variance of its scores
        worst=math.inf,  # the lowest score of any bout
        new=0,  # and in the challenger's, without the imagined ones
        new_sum=0.0,
        new_squares=0.0,
        expected=0.0,  # the form when the challenger started
        form=0.0,  # the running mean of scores in bouts that don't explore
        variance=0.0,  # and their running variance
        measured=0,
    )


@kernel
def line_up(table: Record, net: Net, exploring: float) -> bool:
    """Choose who plays the bout that is starting. Returns whether that is a wild card, to be jolted."""
    now = table[0]
    now.score, now.length, now.counts, now.exploring = 0.0, 0, True, False
    if now.probation:
        now.playing = CHALLENGER
    elif now.advised and now.held == 0:
        now.playing = POLICY
    elif now.explored <= exploring * (now.explored + now.tried):
        now.playing, now.exploring = ONLINE, True
    elif now.stale >= 2 and now.new == 0 and now.bouts % 3:
        now.playing, now.exploring = CHALLENGER, True
        duplicate(net, AVERAGE, CHALLENGER)
        return True
    elif 0 < now.held < 2 or now.rejected >= RECHECK or (now.advised and now.held < now.new):
        now.playing, now.rejected = POLICY, 0
    else:
        now.playing = CHALLENGER
        if now.new == 0:
            now.expected = now.form
            duplicate(net, AVERAGE, CHALLENGER)
    return False


@kernel
def settle(table: Record, net: Net) -> None:
    """Record the bout that has ended, and end the trial if the evidence allows."""
    now = table[0]
    now.bouts += 1
    now.worst = min(now.worst, now.score)
    if now.playing == ONLINE:
        now.explored += now.length
    else:
        now.tried += now.length
    if now.exploring or not now.counts:
        return
    if now.playing == CHALLENGER or now.measured < 2:
        now.measured += 1
        share, surprise = max(1 / now.measured, FORMING), now.score - now.form
        now.form += share * surprise
        now.variance = (1 - share) * (now.variance + share * surprise * surprise)
        now.expected = now.expected if now.measured > 1 else now.form
    if now.playing == POLICY:
        now.held += 1
        now.held_sum += now.score
        now.held_squares += now.score**2
    else:
        now.stale = (
            now.stale + 1 if abs(now.score * now.held - now.held_sum) <= 1e-9 * abs(now.held_sum) else 0
        )
        now.new += 1
        now.new_sum += now.score
        now.new_squares += now.score**2
        if _judge_advice(table, net) if now.probation else _judge_challenger(table, net):
            now.new, now.new_sum, now.new_squares, now.probation = 0, 0.0, 0.0, False


@inline
def _judge_challenger(table: Record, net: Net) -> bool:
    now = table[0]
    count, total = now.new + IMAGINED, now.new_sum + IMAGINED * now.expected
    held = now.held_sum / now.held if now.held else -math.inf
    error, over = math.sqrt(now.variance / count), now.new >= _longest_trial(table)
    if now.advised:
        now.floor, now.floor_bouts = held, now.held
        now.luck = max(now.held_squares - now.held * held * held, 0.0) / max(now.held - 1, 1)
    bar = held + (0.0 if over else PROMOTE * error)
    if now.floor_bouts:
        # Where luck plays a large part, one of many challengers would soon beat the advice by chance.
        doubt = PROOF * math.sqrt(now.luck / count + now.luck / now.floor_bouts)
        floor = now.floor + doubt - min(doubt, LEEWAY * (now.floor - now.worst))
        if floor > bar:
            bar, over = floor, now.new >= 2 * _longest_trial(table)
    if total / count > bar:
        duplicate(net, CHALLENGER, POLICY)
        now.held, now.held_sum, now.rejected, now.advised = count, total, 0, False
        return True
    if over or now.new_sum / now.new <= held - REJECT * error:
        now.rejected += 1
        return True
    return False


@inline
def _judge_advice(table: Record, net: Net) -> bool:
    """New advice stays in the policy unless it scores worse than the policy did."""
    now = table[0]
    lead, error = now.new_sum / now.new - now.held_sum / now.held, math.sqrt(now.variance / now.new)
    over = now.new >= _longest_trial(table)
    if lead < (0.0 if over else -error):
        duplicate(net, FALLBACK, POLICY)
        now.advised = False
        return True
    if over:
        now.held, now.held_sum, now.held_squares, now.rejected = now.new, now.new_sum, now.new_squares, 0
    return bool(over)


@inline
def _longest_trial(table: Record) -> float:
    """Trials lengthen as training goes on, because the gains left to find get smaller."""
    return float(min(4 + table[0].bouts / 50, 100))
