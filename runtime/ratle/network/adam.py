"""Adam (Kingma and Ba, 2015) with decoupled weight decay, and a running average of the weights it moves."""

import math
from typing import NamedTuple

from ratle.kernels.jit import Doubles, apart, inline
from ratle.kernels.simd import Pack, load, root, store, zero
from ratle.network.forward import Net

_FIRST, _SECOND, _FLOOR = 0.9, 0.99, 1e-8


class Strides(NamedTuple):
    """How the weights move. The advice's links are in the environment's own units, so each has its own."""

    copies: tuple[int, int, int, int, int]  # the weights, their average, their gradient and its two moments
    first_rows: int  # the rows of dense weights that read the features
    first_size: float  # a factor on their rate
    first_decay: float  # their weight decay, as a multiple of the rate
    later_decay: float  # and that of the other rows
    size: Doubles  # [link]: a factor on the rate
    centre: Doubles  # [link]: the value of its source about which it turns, moving the bias to match
    decay: Doubles  # [link]: the share of its weight that each update takes away


@inline
def _moments(gradient: Pack, mean: Pack, square: Pack) -> tuple[Pack, Pack]:
    # The constants keep the moments of a weight that gets no gradient from becoming denormal.
    mean = _FIRST * mean + (1 - _FIRST) * gradient + 1e-30
    return mean, _SECOND * square + (1 - _SECOND) * gradient * gradient + 1e-30


@apart
def descend(net: Net, strides: Strides, rate: float, share: float, updates: int) -> None:
    """Apply and clear the gradient, for the `updates`th time, and move the average by at least `share`."""
    share = max(share, 1 / updates)
    rate *= math.sqrt(1 - math.pow(_SECOND, updates)) / (1 - math.pow(_FIRST, updates))
    own, averaged, gradient, first, second = strides.copies
    online, average, gradients = net.dense[own], net.dense[averaged], net.dense[gradient]
    means, squares = net.dense[first], net.dense[second]
    for row in range(len(online)):
        mean, square = _moments(load(gradients, row, 0), load(means, row, 0), load(squares, row, 0))
        stride, keep = (
            (rate * strides.first_size, 1 - rate * strides.first_decay)
            if row < strides.first_rows
            else (rate, 1 - rate * strides.later_decay)
        )
        weight = load(online, row, 0) * keep - stride * mean / (root(square) + _FLOOR)
        store(means, row, 0, mean)
        store(squares, row, 0, square)
        store(gradients, row, 0, zero(gradients))
        store(online, row, 0, weight)
        store(average, row, 0, load(average, row, 0) * (1 - share) + weight * share)
    _descend_links(net, strides, rate)
    for link in range(net.links.shape[1]):
        net.links[averaged, link] += share * (net.links[own, link] - net.links[averaged, link])


@inline
def _descend_links(net: Net, strides: Strides, rate: float) -> None:
    links, starts = net.links, net.wiring.starts
    own, _, gradients, first, second = strides.copies
    for node in range(len(starts) - 1):
        bias = starts[node]
        level = links[gradients, bias]
        for link in range(starts[node], starts[node + 1]):
            size, centre = strides.size[link], strides.centre[link]
            gradient = (links[gradients, link] - centre * level) * size
            mean, square = _moments(gradient, links[first, link], links[second, link])
            change = rate * size * mean / (math.sqrt(square) + _FLOOR) if square > 1e-20 else 0.0
            links[first, link], links[second, link], links[gradients, link] = mean, square, 0.0
            links[own, link] -= change + strides.decay[link] * links[own, link]
            links[own, bias] += centre * change
