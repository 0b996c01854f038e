"""The `replay` learner's step sizes and its dynamics model, built to fit a network."""

import numpy as np
from gymnasium import spaces

from ratle.envs.spaces import Slots
from ratle.kernels.simd import WIDTH
from ratle.learners.replay.settings import ReplaySettings
from ratle.learners.replay.state import (
    COPIES,
    GRADIENT,
    MEAN,
    ONLINE,
    SPARES,
    SQUARE,
    TARGET,
    Model,
    model_errors,
)
from ratle.network import dense
from ratle.network.adam import Strides
from ratle.network.model import Architecture, Network

#: With more inputs than this, the first layer learns slower, by the root of their number, and decays faster.
FEW_INPUTS = 12
#: The dynamics model's width, and how many times as steep as the Q-network's its first layer is.
MODEL_WIDTH, STEEPNESS = 32, 2.5
_ADAM = (int(ONLINE), int(TARGET), int(GRADIENT), int(MEAN), int(SQUARE))


def strides_for(network: Network, settings: ReplaySettings) -> Strides:
    """Step sizes under which a threshold moves by a share of its input's range, whatever that is.

    The changes of many comparisons add up, so each is slower. The logic between them stays as written.
    """
    layout, wiring, units = network.layout, network.layout.wiring, network.advice.units
    to_action, compares = layout.nodes >= len(units), np.zeros(len(wiring.activations))
    compares[: len(units)] = [unit.kind == "fuzzy" for unit in units]
    crowding, sweep = max(1.0, network.slots.size / FEW_INPUTS), np.maximum(layout.sweep, 1.0)
    size = np.where(to_action, 0.5, (compares * sweep / max(1, compares.sum()) / crowding**0.5)[layout.nodes])
    wiring.reach[:] = compares * np.minimum(0.25, 10 / sweep)
    return Strides(
        copies=_ADAM,
        first_rows=int(network.table[1, dense.PANEL]),
        first_size=crowding**-0.5,
        first_decay=min(10.0, settings.weight_decay * crowding),
        later_decay=settings.weight_decay,
        size=settings.condition_rate * size / layout.span * wiring.rate_factor,
        centre=layout.centre * ~to_action,
        decay=settings.advice_decay * to_action * wiring.rate_factor,
    )


def model_for(network: Network, settings: ReplaySettings, random: np.random.Generator) -> Model:
    """It needs a unit for each slot, slots that aren't categories, and room in a batch for every action."""
    fits = network.features == network.slots.size < MODEL_WIDTH and 1 < network.actions <= WIDTH
    size, options = (network.slots.size, network.actions) if fits else (0, 1)
    reads = spaces.Tuple((*[spaces.Box(-1, 1, ())] * size, spaces.Discrete(options)))
    architecture = Architecture((MODEL_WIDTH,) * 2, (dense.ROUNDED,) * 2, copies=COPIES, spares=SPARES)
    model = Network(Slots(reads), size + 1, architecture)
    model.initialize_hidden(random, STEEPNESS)
    none = np.zeros(len(model.layout.wiring.given))
    return Model(
        net=model.net,
        batch=model.batch(settings.batch, packed=True),
        strides=Strides(_ADAM, int(model.table[1, dense.PANEL]), STEEPNESS, 0.0, 0.0, none, none, none),
        changes=np.zeros((3, size)),
        returns=np.zeros((settings.batch // options if fits and settings.imagining else 0, network.actions)),
        errors=model_errors(),
    )
