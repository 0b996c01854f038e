"""Between the `replay` learner's bouts: who plays the next one, and what the last one proved."""

from ratle.kernels.jit import NO, YES, apart, inline
from ratle.learners.replay.adam import AVERAGE, STEADY
from ratle.learners.replay.effects import rough
from ratle.learners.replay.effort import sprint, zeal
from ratle.learners.replay.exploring import jolt
from ratle.learners.replay.loyalty import field
from ratle.learners.replay.rehearsal import calibrate, due, rehearse, review, usable
from ratle.learners.replay.revising import revise
from ratle.learners.replay.stage import note_start
from ratle.learners.replay.state import Replay
from ratle.learners.replay.trials import CHALLENGING, UNSURE, WILD, line_up, note_hint, settle
from ratle.learners.stepping import TERMINATED, Rollout
from ratle.network.forward import Net, has_advice

#: The steps on the stage that each real one earns a revision at first, and the most real ones that count.
EFFORT, SAVINGS = 120, 300
#: A revision needs room for so many whole plays, and no more than so many links to search among.
FEWEST_PLAYS, MOST_LINKS = 10, 300


@apart
def start_bout(learner: Replay, net: Net, rollout: Rollout) -> None:
    stage, table, effects, batch = learner.stage, learner.standings, learner.effects, learner.batch
    now, random, promising = stage.tally[0], rollout.current.random, False
    now.cut_at = min(now.cut_at, rollout.clock[0].limit)
    now.unit, now.lost, now.raw = learner.tally[0].unit, table[0].worst, table[0].raw
    note_start(stage, rollout.current.batch.slots[0])
    if due(stage, effects, table):
        field(net, STEADY, learner.leads, 1.0)
        effort = _effort(learner, net, effects.tally[0].steps - now.held_at)
        if calibrate(stage, effects, net, batch, table, random) and effort:
            revise(learner, net, effort, NO, random)
            calibrate(stage, effects, net, batch, table, random)
            promising = rehearse(stage, effects, net, batch, table)
        if not promising:
            field(net, STEADY, learner.leads, 1.0)
            promising = rehearse(stage, effects, net, batch, table)
    elif not table[0].rematches:
        field(net, STEADY, learner.leads, zeal(learner))
    line_up(table, learner.settings[0].exploring, promising)
    if table[0].bout == WILD:
        field(net, AVERAGE, learner.leads, 1.0)
        jolt(net, batch.layers.table, random)
        effort = _effort(learner, net, effects.tally[0].steps - now.dared_at)
        if effort and usable(stage, effects, table):
            now.dared_at = effects.tally[0].steps
            revise(learner, net, effort, YES, random)


@apart
def _effort(learner: Replay, net: Net, waited: int) -> float:
    """The steps on the stage that so many real ones have earned a revision; or 0, if it can't help."""
    now = learner.stage.tally[0]
    effort = EFFORT * min(waited, SAVINGS) * sprint(learner)
    fits = has_advice(net) and net.links.shape[1] <= MOST_LINKS and now.alike and learner.settings[0].rate > 0
    return float(effort if fits and effort >= FEWEST_PLAYS * now.cut_at else 0.0)


@inline
def end_bout(learner: Replay, net: Net, event: int) -> None:
    stage, now = learner.stage, learner.standings[0]
    debut = now.counts and now.bout == CHALLENGING and not now.rematches
    verdict = review(stage, learner.standings) if debut else UNSURE
    expected, surprise = stage.tally[0].expected, now.score - stage.tally[0].here
    rating = min(expected + surprise, max(expected, now.score))
    settle(learner.standings, net, event != TERMINATED, verdict, rating)
    note_hint(learner.standings, rough(learner.effects) > 0)
