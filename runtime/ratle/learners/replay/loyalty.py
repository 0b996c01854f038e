"""Loyalty: where Q values are too close to call, the advice decides.

The layers soon make up for whatever the advice's links add, so after a thousand updates the links
alone would sway nothing. So each link to an action plays a little stronger than it was learned.
That lead is no part of any target, and a link loses it while Q finds its action worse than average.
"""

from ratle.kernels.jit import Doubles, Flags, apart, inline
from ratle.kernels.simd import at_least, at_most, load, total
from ratle.learners.replay.adam import CHALLENGER, DOUBT, WORN
from ratle.network.forward import Batch, Net, action_cell, blend

#: How fast a link's doubt follows the share of its firings that Q disagrees with, for each firing.
DOUBTING = 4e-4
#: The doubts at which a link starts to lose its lead, and has lost it.
WAVERING, LOST = 0.4, 0.6
#: After n updates, a lead is 1 / √(1 + n / FADING) of what it was.
FADING = 50_000


@apart
def field(net: Net, copy: int, leads: Doubles, share: float) -> None:
    """Make the challenger one copy of the weights, with this share of what is left of each link's lead.

    A share below 0 goes against the advice, however much it is doubted.
    """
    blend(net, copy, CHALLENGER, 1.0)
    for link in range(len(leads)):
        faith = min(max((LOST - net.links[DOUBT, link]) / (LOST - WAVERING), 0.0), 1.0) if share > 0 else 1.0
        net.links[CHALLENGER, link] += share * faith * (1 - net.links[WORN, link]) * leads[link]


@inline
def poll(net: Net, batch: Batch, sample: int, legal: Flags) -> None:
    """Note which actions are worse than average, for a sample in the first pack, in their cells' errors."""
    q, whole, count = batch.q[sample], 0.0, 0
    for action in range(len(q)):
        whole, count = whole + legal[action] * q[action], count + legal[action]
    for action in range(len(q)):
        lag = (whole - count * q[action]) * legal[action]
        batch.cells.errors[0, action_cell(net) + action, sample] = 0.5 if lag == 0 else lag > 0


@apart
def doubt(net: Net, batch: Batch, leads: Doubles, decay: float) -> None:
    """Move each link's doubt by the poll of the samples in which it fired, and wear its lead away."""
    wiring, first = net.wiring, action_cell(net)
    for action in range(wiring.actions):
        node = wiring.totals + action
        worse = load(batch.cells.errors[0], first + action, 0)
        for link in range(wiring.starts[node], wiring.starts[node + 1]):
            if leads[link]:
                left = 1 - net.links[WORN, link]
                net.links[WORN, link] = 1 - left * (1 - decay) * (1 - left * left / (2 * FADING))
                fired = at_most(at_least(load(batch.cells.values[0], wiring.sources[link], 0), 0.0), 1.0)
                against = worse if leads[link] > 0 else 1.0 - worse
                net.links[DOUBT, link] += DOUBTING * total(fired * (against - net.links[DOUBT, link]))
