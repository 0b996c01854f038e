"""Adam (Kingma and Ba, 2015), and the running average of the weights that it moves."""

import math
from typing import NamedTuple

from ratle.advice.wiring import SUM
from ratle.kernels.jit import Doubles, apart, indices, inline
from ratle.kernels.simd import Pack, load, root, store, zero
from ratle.network.forward import Net

#: The `replay` learner's copies of the weights after the policy, and then its spare arrays.
ONLINE, AVERAGE, STEADY, CHALLENGER, FALLBACK, REVISION, GRADIENT, MEAN, SQUARE, DOUBT, WORN = indices(1, 11)
COPIES, SPARES = GRADIENT, WORN + 1 - GRADIENT
_FIRST, _SECOND, _FLOOR = 0.9, 0.99, 1e-8


class Strides(NamedTuple):
    """How the weights move. The advice's links are in the environment's own units, so each has its own."""

    first_rows: int  # the rows of dense weights that read the features
    first_size: float  # a factor on their rate
    first_decay: float  # their weight decay, as a multiple of the rate
    size: Doubles  # [link]: a factor on the rate
    centre: Doubles  # [link]: the value of its source about which it turns, moving the bias to match
    decay: Doubles  # [link]: the share of its weight that each update takes away


@inline
def cooling(updates: int, youth: int) -> float:
    """The share of a first rate that is left: it falls on the time scale `youth`, to a tenth."""
    return max(0.1, 1 / math.sqrt(1 + updates / youth))


@inline
def _moments(gradient: Pack, mean: Pack, square: Pack) -> tuple[Pack, Pack]:
    # The constants keep the moments of a weight that gets no gradient from becoming denormal.
    mean = _FIRST * mean + (1 - _FIRST) * gradient + 1e-30
    return mean, _SECOND * square + (1 - _SECOND) * gradient * gradient + 1e-30


@apart
def descend(
    net: Net, strides: Strides, rate: float, share: float, updates: int, conditions: float, decay: float
) -> None:
    """Apply and clear the gradient, for the `updates`th time, and move the average by `share`.

    `conditions` is a factor on the rate of the links into the advice's units. `decay` is that of all
    dense weights, as a multiple of the rate.
    """
    rate *= math.sqrt(1 - math.pow(_SECOND, updates)) / (1 - math.pow(_FIRST, updates))
    online, average, gradients = net.dense[ONLINE], net.dense[AVERAGE], net.dense[GRADIENT]
    means, squares = net.dense[MEAN], net.dense[SQUARE]
    for row in range(len(online)):
        mean, square = _moments(load(gradients, row, 0), load(means, row, 0), load(squares, row, 0))
        stride, keep = (
            (rate * strides.first_size, 1 - rate * max(strides.first_decay, decay))
            if row < strides.first_rows
            else (rate, 1 - rate * decay)
        )
        weight = load(online, row, 0) * keep - stride * mean / (root(square) + _FLOOR)
        store(means, row, 0, mean)
        store(squares, row, 0, square)
        store(gradients, row, 0, zero(gradients))
        store(online, row, 0, weight)
        store(average, row, 0, load(average, row, 0) * (1 - share) + weight * share)
    _descend_links(net, strides, rate, conditions)
    for link in range(net.links.shape[1]):
        net.links[AVERAGE, link] += share * (net.links[ONLINE, link] - net.links[AVERAGE, link])


@inline
def _descend_links(net: Net, strides: Strides, rate: float, conditions: float) -> None:
    links, starts = net.links, net.wiring.starts
    for node in range(len(starts) - 1):
        bias = starts[node]
        level = links[GRADIENT, bias]
        pace = rate if net.wiring.activations[node] == SUM else rate * conditions
        for link in range(starts[node], starts[node + 1]):
            size, centre = strides.size[link], strides.centre[link]
            gradient = (links[GRADIENT, link] - centre * level) * size
            mean, square = _moments(gradient, links[MEAN, link], links[SQUARE, link])
            change = pace * size * mean / (math.sqrt(square) + _FLOOR)
            links[MEAN, link], links[SQUARE, link], links[GRADIENT, link] = mean, square, 0.0
            links[ONLINE, link] -= change + strides.decay[link] * links[ONLINE, link]
            links[ONLINE, bias] += centre * change
