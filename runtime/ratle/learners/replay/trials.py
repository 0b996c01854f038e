"""Trials: the policy changes only for weights that have done better in play.

Q-learning's greedy policy swings, and its first guesses are worse than good advice. So training is
a series of bouts, each an episode or a stretch of a very long one. Some explore. In the others a
challenger plays: the steady weights as they then stand. Every bout counts as training.

One bout proves little, but a challenger is much like those before it. So it is rated by its own
score and by their form, and it becomes the policy if that matches the policy's record. Where a
`rehearsal` can tell which is better, that decides instead.
"""

import math

from ratle.kernels.jit import Record, apart, inline, record
from ratle.learners.replay.adam import CHALLENGER, FALLBACK
from ratle.network.forward import POLICY, Net, blend

#: The most steps in a bout.
LONGEST_BOUT = 2_500
#: The kinds of bout. DEFENDING is the policy's own, and RETRYING that of the advice that it replaced.
EXPLORING, WILD, CHALLENGING, DEFENDING, RETRYING = range(5)
#: What a rehearsal says of a challenger.
UNSURE, NO_BETTER, BETTER = range(3)
#: The form remembers this share of all steps so far, and keeps at least so much of itself at each trial.
SPAN, KEPT = 0.15, 0.8
#: The weight of a challenger's own score in its rating, and the most bouts that a rating counts as.
OWN, MOST_HELD = 0.75, 4.0
#: Against advice, only this share of a challenger's lead over the form counts.
WARY = 0.4
#: The lag that is forgiven a newer challenger, in standard errors.
SLACK = 0.5
#: The share of the way from the advice's score down to the worst that is worth risking for a gain.
LEEWAY = 0.1
#: The bouts that new advice plays early on, and the fewest trials in all before any is replaced.
FEWEST = 3
#: Fewer will do for a lead of so many times the way from the advice's score down to the worst.
ROUT = 2.0
#: The trials before there is any match, and the bouts in the first.
MATCH = 6
#: The policy plays again after turning down so many, in case its record was luck.
RECHECK = 2


def standings() -> Record:
    return record(
        bout=EXPLORING,
        score=0.0,  # the bout's rewards so far, with what reward rules add
        length=0,
        counts=True,  # false once advice has arrived in the middle of it
        bouts=0,
        explored=0,  # the steps in bouts that explored
        tried=0,  # and in those that were scored
        roamed=0,  # and in wild cards'
        worst=math.inf,  # the lowest score of any bout
        top=-math.inf,  # and the highest
        own_worst=math.inf,  # the lowest that the learning weights have made
        last=0.0,  # the last bout's
        stale=0,  # the bouts in a row that scored exactly what the one before did
        hint=-math.inf,  # the last bout's score, if it explored in a long haul
        hints=-math.inf,  # the lower of the last two such
        timed_out=False,  # the policy's last bout ran out of time
        rematches=0,  # the bouts that this challenger has played and won, in a match that goes on
        matches=0,  # that have ended
        winnings=0.0,  # their summed scores
        trials=0,
        tried_at=0,  # explored + tried, at the last of them
        latest=0.0,  # its score
        form=0.0,  # the fading mean of their scores
        weight=0.0,  # the number of trials that it amounts to
        variance=0.0,  # of a score, from the differences between neighbours, which a trend doesn't swell
        raw=True,  # the policy is only the advice as given, so where that is silent its Q values are noise
        advised=False,  # the policy has advice that no challenger has yet beaten
        probation=False,  # that advice is new, and FALLBACK is what the policy was before
        held=0.0,  # the number of bouts that the policy's record amounts to
        record=0.0,
        scatter=0.0,  # their summed squared distance from it
        error=0.0,  # the standard error of the rating that set it
        lowest=math.inf,  # the lowest score that the policy itself has made
        ties=0,  # the challengers that scored exactly that
        rejected=0,  # challengers turned down since the policy last played
        floor_raw=False,  # as `raw`, `advised`, `held`, `record` and `scatter`, for FALLBACK
        floor_advised=False,
        floor_held=0.0,
        floor=0.0,
        floor_scatter=0.0,
    )


@inline
def stalled(table: Record) -> bool:
    return bool(table[0].stale >= 2)


@inline
def hopeless(table: Record) -> bool:
    """Whether the policy is advice that runs out of time, and nothing has scored worse."""
    now = table[0]
    return bool(now.advised and now.timed_out and now.held > 0 and now.record <= now.worst)


@inline
def hinted(table: Record) -> bool:
    """Whether the last two bouts outscored the policy although they explored."""
    return bool(table[0].held > 0 and table[0].hints > table[0].record)


@inline
def note_hint(table: Record, telling: bool) -> None:
    """Take in the bout that has been settled. If `telling`, exploring says how a challenger would do."""
    now = table[0]
    hint = now.score if telling and now.bout == EXPLORING else -math.inf
    now.hint, now.hints = hint, min(hint, now.hint)


@apart
def line_up(table: Record, exploring: float, promising: bool) -> None:
    """Choose the kind of bout that is starting. A `promising` challenger plays at once."""
    now = table[0]
    now.score, now.length, now.counts = 0.0, 0, True
    # Advice plays once, and again after a bout has explored, so that the model learns of other actions.
    untried = now.advised and now.held < (FEWEST if now.explored else 1) and not hopeless(table)
    if promising or now.rematches or (hinted(table) and not (now.probation or untried)):
        now.bout = CHALLENGING
    elif now.probation or untried:
        now.bout = DEFENDING
    elif stalled(table) and now.bouts % 3 and now.roamed <= now.explored + now.tried:
        now.bout = WILD
    elif now.explored <= exploring * (now.explored + now.tried):
        now.bout = EXPLORING
    elif now.rejected >= RECHECK and not hopeless(table):
        close = (now.record - now.floor) ** 2 < 4 * now.variance
        now.bout = RETRYING if close and 0 < now.floor_held < math.sqrt(now.trials) else DEFENDING
    else:
        now.bout = CHALLENGING


@apart
def settle(table: Record, net: Net, timed_out: bool, verdict: int, rehearsed: float) -> None:
    """Record the bout that has ended, and change the policy if the evidence allows.

    For a challenger, `verdict` is what rehearsals say of it, and `rehearsed` how they rate it.
    """
    now = table[0]
    now.bouts += 1
    now.worst, now.top = min(now.worst, now.score), max(now.top, now.score)
    now.own_worst = min(now.own_worst, now.score if now.bout <= CHALLENGING else math.inf)
    same = now.bouts > 1 and abs(now.score - now.last) <= 1e-9 * abs(now.last)
    now.stale, now.last = now.stale + 1 if same else 0, now.score
    now.explored += now.length * (now.bout == EXPLORING)
    now.roamed += now.length * (now.bout == WILD)
    now.tried += now.length * (now.bout >= CHALLENGING and not now.probation)
    if now.counts and now.bout == CHALLENGING:
        second = now.trials >= MATCH and now.latest > now.record
        wins, rating = (False, 0.0) if now.rematches else _judge_challenger(table)
        if verdict != UNSURE:
            wins, rating = verdict == BETTER, rehearsed
        elif not wins:
            wins, rating = _play_on(table, second)
        if wins and not (now.probation and rating < now.floor):
            _crown(table, net, rating, verdict == BETTER)
        elif not now.rematches:
            now.rejected += 1
    elif now.counts and now.bout == DEFENDING:
        now.timed_out = timed_out
        _judge_policy(table, net)
    elif now.counts and now.bout == RETRYING:
        now.rejected = 0
        now.floor_held, now.floor, now.floor_scatter = _joined(
            now.floor_held, now.floor, now.floor_scatter, now.score
        )


@inline
def _joined(count: float, mean: float, scatter: float, score: float) -> tuple[float, float, float]:
    """A record with one more score in it."""
    moved = mean + (score - mean) / (count + 1)
    return count + 1, moved, scatter + (score - mean) * (score - moved)


@inline
def _note_form(table: Record) -> None:
    now = table[0]
    steps = now.explored + now.tried
    now.weight = 1 + now.weight * max(KEPT, 1 - (steps - now.tried_at) / (SPAN * steps))
    now.form += (now.score - now.form) / now.weight
    if now.trials:
        now.variance += ((now.score - now.latest) ** 2 / 2 - now.variance) / min(now.trials, now.weight)
    now.trials, now.tried_at, now.latest = now.trials + 1, steps, now.score


@inline
def _judge_challenger(table: Record) -> tuple[bool, float]:
    """Whether the challenger wins on its first bout and the form, and its rating."""
    now = table[0]
    twice = min(now.score, now.latest) if now.trials else now.score  # what the last two both reached
    _note_form(table)
    count = _trials_in_form(table)
    stride = OWN * min(1.0, MOST_HELD / now.weight) * (now.score - now.form)
    rating = now.form + stride
    wins = now.held == 0 or rating >= now.record - SLACK * now.error
    if now.score == now.lowest:
        # At a task's best score, newer weights are at first likelier to be better, and later only untested.
        now.ties += 1
        wins = wins and now.ties <= FEWEST
    wary = now.form + min(stride, WARY * stride)
    if now.advised:
        proven = _beats_advice(table, wary, count) or _beats_advice(table, twice, min(count, FEWEST))
        rout = now.bouts > 2 * FEWEST and wary - now.record > ROUT * (now.record - now.worst)
        wins = proven and (now.trials >= FEWEST or rout)
        wins |= hinted(table) and _beats_advice(table, min(now.score, now.hints), FEWEST)
    elif now.floor_held:
        wins = wins and wary >= now.floor
    return wins, rating


@inline
def _play_on(table: Record, second: bool) -> tuple[bool, float]:
    """Whether the challenger has won a match, and its mean score in it.

    Uneven challengers have too poor a form to replace advice, however good some are. So the `second`
    in a row to outscore the record plays on, and wins by doing so in every bout of a match. Each match
    is a bout longer than the last, so that lucky wins stay rare however many there are.
    """
    now = table[0]
    if now.score > now.record and (now.rematches or (second and now.advised)):
        now.rematches, now.winnings = now.rematches + 1, now.winnings + now.score
        if now.rematches < MATCH + now.matches:
            return False, 0.0
    won, mean = now.rematches >= MATCH + now.matches, now.winnings / max(now.rematches, 1)
    now.matches, now.rematches, now.winnings = now.matches + (now.rematches > 0), 0, 0.0
    return won, mean


@inline
def _trials_in_form(table: Record) -> float:
    """A fading mean is as steady as a plain one of so many."""
    return float(2 * table[0].weight - 1)


@apart
def shelve(table: Record, net: Net) -> None:
    """Make the policy, with its record, the fallback."""
    now = table[0]
    blend(net, POLICY, FALLBACK, 1.0)
    now.floor_held, now.floor, now.floor_scatter = now.held, now.record, now.scatter
    now.floor_raw, now.floor_advised = now.raw, now.advised


@inline
def _crown(table: Record, net: Net, rating: float, sure: bool) -> None:
    """Make the challenger the policy. Advice that it replaces becomes the fallback."""
    now, count = table[0], _trials_in_form(table)
    if now.advised and not (now.probation and now.record < now.floor):
        shelve(table, net)
    blend(net, CHALLENGER, POLICY, 1.0)
    if sure or now.held == 0 or rating >= now.record:  # so that forgiven lags can't add up
        now.record, now.error = rating, math.sqrt(now.variance / count)
    now.held = 1.0 if sure else min(count, MOST_HELD)  # a rehearsed rating owes nothing to the form
    now.rejected, now.raw, now.advised, now.probation = 0, False, False, False
    now.scatter, now.lowest = now.variance * (now.held - 1), now.score


@inline
def _beats_advice(table: Record, rating: float, count: float) -> bool:
    """Where luck plays a large part, one of many challengers would soon beat the advice by chance.

    Disasters that only the advice has met are no reason to doubt a challenger.
    """
    now = table[0]
    luck = min(now.scatter / max(now.held - 1, 1), ((now.top - now.own_worst) / 2) ** 2)
    doubt = math.sqrt((luck + now.variance) / 2 / count + luck / now.held)
    doubt += (rating - now.own_worst) / (count + 1)  # as if the next bout were as bad as the worst
    stake = now.record - now.worst
    return bool(rating - min(max(doubt - LEEWAY * stake, 0.0), stake) > now.record)


@inline
def _judge_policy(table: Record, net: Net) -> None:
    """Add to the policy's record. If that falls below what it replaced, it is taken back."""
    now = table[0]
    now.held, now.record, now.scatter = _joined(now.held, now.record, now.scatter, now.score)
    now.rejected, now.lowest = 0, min(now.lowest, now.score)
    over = now.probation and now.held >= FEWEST
    if now.floor_held and now.record < now.floor - (not over) * math.sqrt(now.variance / now.held):
        blend(net, FALLBACK, POLICY, 1.0)
        now.held, now.record, now.scatter = now.floor_held, now.floor, now.floor_scatter
        now.raw, now.advised = now.floor_raw, now.floor_advised
        now.probation, now.floor_held, now.error = False, 0.0, 0.0
    elif over:
        now.advised = now.floor_advised or now.record > now.floor + math.sqrt(now.variance / now.held)
        now.probation, now.floor_held = False, 0.0
