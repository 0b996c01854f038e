"""All that the `replay` learner's kernels keep between steps, besides the network."""

from typing import NamedTuple

from ratle.kernels.jit import Doubles, Integers, Record, indices, record
from ratle.learners.memory import Memory
from ratle.network.adam import Strides
from ratle.network.forward import Batch, Net

#: The copies of the weights after the policy. ONLINE learns, TARGET follows it closely and SMOOTHED slowly.
#: CANDIDATE is being tested, and ADVICE is the advice alone with the best numbers that were found for it.
ONLINE, TARGET, SMOOTHED, CANDIDATE, ADVICE, GRADIENT, MEAN, SQUARE = indices(1, 8)
COPIES, SPARES = GRADIENT, SQUARE + 1 - GRADIENT


class Model(NamedTuple):
    """A network from the slots and the action to each slot's change, and then the reward."""

    net: Net
    batch: Batch
    strides: Strides
    changes: Doubles  # what `scales` knows of each slot's change in one step
    returns: Doubles  # [sample, action]: those of imagined steps; no rows if there is no model
    errors: Record


class Replay(NamedTuple):
    memory: Memory
    batch: Batch
    strides: Strides
    model: Model
    rows: Integers  # working space: [sample], the batch's rows of memory
    odds: Doubles  # working space: [(the soft policy, the prior), action]
    seen: Doubles  # what `scales` knows of each slot
    repeats: Integers  # [player, (a random action, the steps left to repeat it)]
    settings: Record
    fitted: Record
    episode: Record  # who plays this one, and how
    how: Record  # the `acting.selection` of whoever plays without exploring


def fitted() -> Record:
    """Counts and running statistics, and what is fitted to the task from them."""
    return record(
        updates=0,
        owed=0.0,  # the part of an update that is due
        cursor=0,  # the row that the sweep has come down to
        rewards=0,
        reward_total=0.0,  # of their sizes
        reward_most=0.0,
        last_reward=0.0,
        penalty=0.0,  # the furthest that one has fallen below both 0 and the one before
        unit=1.0,  # the factor from rewards to Q values
        discount=0.0,
        log_gap=0.0,  # the mean log of how far a state's best Q value is above the mean of its others
        tau=1.0,  # the soft policy's temperature
        loss=0.0,
    )


def episode() -> Record:
    return record(weights=int(ONLINE), score=0.0)


def model_errors() -> Record:
    """Running means on new steps: the model's errors, and those of saying that nothing changes or is paid."""
    return record(steps=0, updates=0, slots=0.0, slots_naive=0.0, reward=0.0, reward_naive=0.0)
