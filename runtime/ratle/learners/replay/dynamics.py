"""The arrays of the `replay` learner's model of one step."""

import numpy as np
from gymnasium import spaces

from ratle.envs.spaces import Slots
from ratle.learners.replay.adam import COPIES, SPARES, Strides
from ratle.learners.replay.effects import Effects, tally
from ratle.network import dense
from ratle.network.model import Architecture, Network

#: A task with more slots or actions than these, or with a discrete slot, gets no model.
MOST_SLOTS, MOST_ACTIONS = 31, 16
HIDDEN = (32, 32)
#: The model's first layer is so many times as steep as the Q-network's, whose features it shares.
STEEPNESS = 2.5


def foreseeable(slots: Slots, actions: int) -> bool:
    """Whether the task gets a model. For others, one would be slow or meaningless."""
    return slots.size <= MOST_SLOTS and 1 < actions <= MOST_ACTIONS and not slots.discrete.any()


def new_effects(network: Network, batch: int, random: np.random.Generator) -> Effects:
    """An untrained model; or one of no slots, which is never used."""
    slots, actions = network.slots, network.actions
    fits = foreseeable(slots, actions) and not network.named.any()
    size, options = (slots.size, actions) if fits else (0, 1)
    reads = spaces.Tuple((*[spaces.Box(-1, 1, ())] * size, spaces.Discrete(options)))
    architecture = Architecture(HIDDEN, (dense.ROUNDED,) * len(HIDDEN), copies=COPIES, spares=SPARES)
    model = Network(Slots(reads), size + 1, architecture)
    model.initialize_hidden(random, STEEPNESS)
    unused = np.zeros(len(model.layout.wiring.given))
    return Effects(
        net=model.net,
        batch=model.batch(batch, packed=True),
        strides=Strides(int(model.table[1, dense.PANEL]), STEEPNESS, 0.0, unused, unused, unused),
        changes=np.zeros((3, size)),
        worth=np.zeros((batch // actions if fits else 0, actions)),
        tally=tally(),
    )
