"""How much extra work a step is worth: more while steps are few, or the advice is new.

With a nearly exact model, rehearsals and revisions finish a task in a short sprint. With a rough
one, learning is a long haul, in which Q's errors are larger than the gaps between actions.
"""

import math

from ratle.kernels.jit import inline
from ratle.learners.replay.effects import exact, rough
from ratle.learners.replay.state import Replay
from ratle.learners.replay.trials import hopeless

#: The extra updates for each step of a sprint, and the steps over which they die away.
SPRINT_UPDATES, SPRINT = 5, 1_500
#: The same for a long haul.
HAUL_UPDATES, HAUL = 3, 15_000
#: At the start of a long haul, the advice's leads are greater by so many times their usual size.
ZEAL = 5.0


@inline
def age(learner: Replay) -> int:
    """The steps since advice last arrived, or else since the start."""
    return int(learner.tally[0].rewards - learner.tally[0].advised_step)


@inline
def sprint(learner: Replay) -> float:
    """From 1 down to 0: how much is left of it."""
    return learner.eager * math.exp(-age(learner) / SPRINT)


@inline
def haul(learner: Replay) -> float:
    return rough(learner.effects) * math.exp(-age(learner) / HAUL)


@inline
def sprint_updates(learner: Replay) -> float:
    return SPRINT_UPDATES * exact(learner.effects) * sprint(learner)


@inline
def haul_updates(learner: Replay) -> float:
    return HAUL_UPDATES * learner.eager * haul(learner)


@inline
def zeal(learner: Replay) -> float:
    """The factor on the advice's leads. Hopeless advice has earned none."""
    return 1 + ZEAL * haul(learner) * (not hopeless(learner.standings))
