"""All that the `replay` learner's kernels keep between steps, besides the network."""

from typing import NamedTuple

from ratle.kernels.jit import Doubles, Flags, Integers, Record, record
from ratle.learners.memory import Memory
from ratle.learners.replay.adam import Strides
from ratle.learners.replay.effects import Effects
from ratle.learners.replay.stage import Stage
from ratle.network.forward import Batch


class Replay(NamedTuple):
    memory: Memory
    batch: Batch
    strides: Strides
    leads: Doubles  # [link]: what loyalty adds to it in play
    effects: Effects
    stage: Stage
    rows: Integers  # [sample]: the rows of the batch
    seen: Doubles  # what `scales` knows of each slot
    whims: Integers  # [player, (a random action, steps left to repeat it)]
    tried: Flags  # [an observation's hash, action]; no rows unless every input is discrete
    owners: Doubles  # the imprint of each row's observation
    settings: Record  # the settings
    tally: Record
    standings: Record
    greedy: Record  # the manner in which weights play
    literal: Record  # and advice that is still raw
    updates: float  # for each step
    epsilon: float
    eager: bool  # whether to work harder at first, and when advice is new
    discount: float
    foresight: float  # the horizon, in steps, is at most this times √(steps seen) / inputs


def tally() -> Record:
    return record(
        updates=0,
        advised_at=0,  # the updates when advice last arrived
        advised_step=0,  # and the steps
        owed=0.0,  # the part of an update that is due
        cursor=0,  # the row that the sweep has come down to
        rewards=0,
        reward_total=0.0,
        reward_most=0.0,
        unit=1.0,
        discount=0.0,
        signal=0.0,  # from 0 to 1: how far errors are more than noise
        lookahead=0.0,
        surprise=0.0,
        echo=0.0,
    )
