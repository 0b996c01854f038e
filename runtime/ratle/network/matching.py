"""Evaluates only the rules that can fire, and counts each one in full or not at all.

An index of necessary conditions, which `index` builds, says which units are worth computing.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle.advice.wiring import Wiring
from ratle.kernels.jit import Doubles, Record, inline, kernel, record_type
from ratle.network.units import Cells, compute

#: An entry of the index. If its cell lies in [low, high], compute the nodes and check the links that
#: run from its own to the next entry's, and go on to that entry. If not, go to entry `otherwise`.
ENTRY = record_type(low="f8", high="f8", cell="u4", otherwise="u4", nodes="u4", links="u4")


class Matches(NamedTuple):
    """The index, and what was found with it."""

    entries: Record  # [entry], a tree in preorder; one more ends the last
    nodes: NDArray[np.uint32]
    links: NDArray[np.uint32]  # [link into a total, (link, the total's cell)]
    fired: NDArray[np.uint32]  # out: [sample, how many of those links fired, then each]


@kernel
def match(matches: Matches, wiring: Wiring, cells: Cells, weights: Doubles, count: int) -> None:
    """Make each total the sum of its links whose source fires.

    A unit that links to a total is above 0.5 only if it fires. Other units may keep older values.
    """
    first, entries = wiring.first, matches.entries
    for sample in range(count):
        values, fired = cells.values[sample], matches.fired[sample]
        _clear(wiring, values, fired, first)
        at = 0
        while at < len(entries) - 1:
            entry = entries[at]
            if not entry.low <= values[entry.cell, 0] <= entry.high:
                at = int(entry.otherwise)
                continue
            at += 1
            for due in range(entry.nodes, entries[at].nodes):
                compute(wiring, values, cells.sums[sample], weights, first, int(matches.nodes[due]))
            for due in range(entry.links, entries[at].links):
                link = matches.links[due, 0]
                if values[wiring.sources[link], 0] > 0.5:
                    values[matches.links[due, 1], 0] += weights[link]
                    fired[0] += 1
                    fired[fired[0]] = link


@inline
def _clear(wiring: Wiring, values: NDArray[Any], fired: NDArray[np.uint32], first: int) -> None:
    for at in range(1, 1 + fired[0]):
        if wiring.sources[fired[at]] >= first:
            values[wiring.sources[fired[at]], 0] = 0.0
    fired[0] = 0
    for total in range(first + wiring.totals, len(values)):
        values[total, 0] = 0.0
