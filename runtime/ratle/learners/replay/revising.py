"""Revisions: where the model is nearly exact, the advice is improved by trial and error on the stage.

Advice has few links, so a climb over them alone finds in a hundred imagined plays what gradients
need a thousand real steps for. The result is only a challenger, and `rehearsal` judges it.
"""

import math

from ratle.advice.wiring import SUM
from ratle.kernels.jit import YES, Doubles, apart, inline
from ratle.kernels.random import Stream, uniform
from ratle.learners.replay.adam import CHALLENGER, GRADIENT, REVISION, Strides
from ratle.learners.replay.scales import USUAL_REWARD
from ratle.learners.replay.stage import cast, play
from ratle.learners.replay.state import Replay
from ratle.network.forward import POLICY, Net, blend

#: The largest and the smallest change, in the links' strides; and the share of it for a link to an action.
BOLDEST, FINEST, GENTLER = 3.0, 0.06, 0.2
#: A climb ends after so many changes in a row that didn't help.
PATIENCE = 60
#: The usual rewards that a step costs for each half of the walls' width that it is outside them.
FEAR = 2.0


@apart
def revise(learner: Replay, net: Net, effort: float, curious: bool, random: Stream) -> None:
    """Revise the challenger and the policy, each for `effort` steps. The better becomes the challenger.

    They climb toward a higher score where the model has had experience or, if `curious`, away from there.
    """
    stage, now, lead = learner.stage, learner.stage.tally[0], 0.0
    steps = net.links[GRADIENT]  # which is zero between updates, and must be left so
    cast(stage, YES, random)
    blend(net, POLICY, REVISION, 1.0)
    for copy in (CHALLENGER, REVISION):
        links, end, best, failures = net.links[copy], now.played + effort, -math.inf, 0
        while True:
            merit = play(stage, learner.effects, net, copy, learner.batch, stage.scores[0])
            merit = now.daring if curious else merit - FEAR * now.strain * USUAL_REWARD / now.unit
            best, failures = max(best, merit), 0 if merit > best else failures + 1
            over = now.played >= end or failures >= PATIENCE
            for link in range(len(links)):
                links[link] -= steps[link] * (failures > 0)
                steps[link] *= -(failures % 2) * (not over)  # what failed may help in reverse
            if over:
                break
            if failures % 2 == 0:
                _draw_steps(net, learner.strides, steps, random)
            for link in range(len(links)):
                links[link] += steps[link]
        lead = best - lead
    if lead > 0:
        blend(net, REVISION, CHALLENGER, 1.0)


@inline
def _draw_steps(net: Net, strides: Strides, steps: Doubles, random: Stream) -> None:
    """A change to about half the links that can learn. Its size is even on a scale of logarithms."""
    starts, size = net.wiring.starts, BOLDEST * (FINEST / BOLDEST) ** uniform(random)
    for node in range(len(starts) - 1):
        share = GENTLER if net.wiring.activations[node] == SUM else 1.0
        for link in range(starts[node], starts[node + 1]):
            draw = 4 * uniform(random) - 1
            steps[link] = share * size * strides.size[link] * draw * (draw < 1)
            steps[starts[node]] -= strides.centre[link] * steps[link]
