"""What some of the advice's links conclude on their own, in recorded states."""

from collections.abc import Sequence

import numpy as np

from ratle.explain.activations import activations
from ratle.explain.experience import Experience
from ratle.kernels.jit import Doubles, Flags, Integers
from ratle.network.model import Network
from ratle_ir import Link


class Conclusions:
    """The network computes the `sources` once. Results are [action, row], for some of the states."""

    def __init__(self, network: Network, experience: Experience, sources: Sequence[str]) -> None:
        self._cells, self._size = activations(network, experience, sources).cells, len(experience)
        self._index = {action.name: at for at, action in enumerate(network.advice.actions)}

    def any_fires(self, sources: Sequence[str]) -> Flags:
        fired = np.zeros(self._size, bool)
        for source in sources:
            fired |= self._cells[source] > 0.5
        return fired

    def votes(self, links: Sequence[Link], rows: Integers) -> Doubles:
        """How much these links favour each action."""
        totals = np.zeros((len(self._index), len(rows)))
        for link in links:
            on = self._cells[link.source][rows] > 0.5
            totals[self._index[link.target.partition(":")[2]]] += link.weight * on
        return totals

    def forbidden(self, links: Sequence[Link], rows: Integers) -> Flags:
        return self.votes(links, rows) > 0.5
