"""How the `replay` learner tries something else: whims and untried actions, and wild cards."""

from ratle.kernels.jit import Doubles, Flags, Integers, apart, inline
from ratle.kernels.random import Stream, uniform
from ratle.learners.replay.adam import CHALLENGER
from ratle.network.acting import View, draw, hunch, imprint
from ratle.network.dense import PANEL, SOURCES
from ratle.network.forward import Net

#: The most steps that one random action is repeated for.
LONGEST_WHIM = 4
#: A wild card's links move so many times as far as its other weights, which are many and add up.
LINK_JOLT = 24.0


@inline
def whim(view: View, player: int, current: Integers, epsilon: float) -> int:
    """A random action, or -1. Each is repeated for a while, as in Dabney et al.'s εz-greedy.

    `current` holds the action, and the steps that it has left.
    """
    if current[1] <= 0 or not view.legal[player, current[0]]:
        current[1] = 0
        if uniform(view.random) >= epsilon:
            return -1
        for action in range(len(view.odds)):
            view.odds[action] = view.legal[player, action]
        current[0] = draw(view.odds, view.random)
        current[1] = min(1 / (1 - uniform(view.random)), LONGEST_WHIM)
    current[1] -= 1
    return int(current[0])


@apart
def vary(view: View, player: int, tried: Flags, owners: Doubles, action: int, free: bool) -> int:
    """The action to take, marked as tried. If `free`, one not yet tried here replaces one that has been.

    A row of `tried` belongs to the first observation that hashes to it, whose imprint `owners` keeps.
    """
    seen = imprint(view.batch.slots[player])
    row = int(hunch(seen, 0) * len(tried))
    taken, known, left = tried[row], False, False
    for option in range(len(taken)):
        view.odds[option] = view.legal[player, option] and not taken[option]
        known, left = known or taken[option], left or view.odds[option] > 0
    if known and owners[row] != seen:
        return action
    if free and left and taken[action]:
        action = draw(view.odds, view.random)
    taken[action], owners[row] = True, seen
    return action


@apart
def jolt(net: Net, layers: Integers, random: Stream) -> None:
    """Make the challenger a wild card, by shaking its weights and its links to the actions.

    Where every episode scores the same, Q values say nothing and whims cancel out. A wild card acts
    consistently for a whole episode, and even wrong advice lends it conditions that matter. Biases
    only shrink, so that what it does depends on what it sees.
    """
    wiring, size = net.wiring, uniform(random)
    for index in range(len(layers)):
        sources, first = layers[index, SOURCES], layers[index, PANEL]
        last = layers[index + 1, PANEL] if index + 1 < len(layers) else net.dense.shape[1]
        for row in range(first, last):
            noise = size if (row - first) % (sources + 1) < sources else 0.0
            for lane in range(net.dense.shape[2]):
                net.dense[CHALLENGER, row, lane] *= 1 - size
                net.dense[CHALLENGER, row, lane] += noise * (uniform(random) - 0.5)
    for link in range(wiring.starts[wiring.totals], wiring.starts[wiring.totals + wiring.actions]):
        net.links[CHALLENGER, link] += (
            wiring.rate_factor[link] * LINK_JOLT * size / net.gain * (uniform(random) - 0.5)
        )
