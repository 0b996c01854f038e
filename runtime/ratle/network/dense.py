"""The ordinary layers of the network, which learn whatever the advice doesn't say.

Weights are rows of one pack each. A layer has a panel of rows for every 16 of its units: a row for
each source, then one of biases. Activations are one row for each sample, with the features first
and each layer's units after them, every part padded to whole packs.
"""

from typing import NamedTuple

from ratle.kernels.jit import Integers, Singles, inline, kernel
from ratle.kernels.simd import WIDTH, Pack, above, at_least, at_most, load, pick, root, store, total, zero

#: A layer's activation. RECTIFIED is ReLU, and NORMALIZED is that, rescaled so that the layer's mean
#: square is 1. ROUNDED is ReLU with a parabola in place of its corner, from -1/2 to 1/2.
LINEAR, SIGMOID, NORMALIZED, RECTIFIED, ROUNDED = range(5)
#: The columns of the layer table.
SOURCE, SOURCES, UNIT, UNITS, PANEL, ACTIVATION = range(6)


class Layers(NamedTuple):
    """The layers' shape, and their working space for a batch."""

    table: Integers  # [layer, column]
    slots: int  # the features that are numbers
    categories: int  # each takes one place after those, which says which of its one-hot features is on
    values: Singles  # [sample, feature or unit]
    errors: Singles  # the loss's slope for each of `values`
    scales: Singles  # [sample, layer]: the factor that NORMALIZED applied
    turned: Singles  # one panel of transposed weights


@inline
def exponential(x: Pack) -> Pack:
    """exp(x) for x held within ±40, as a Taylor series of x/64, squared six times."""
    y = at_most(at_least(x, -40.0), 40.0) * (1 / 64)
    square = y * y  # Estrin's scheme: one unit's readers wait for it, so the chain must be short
    high = 1 / 24 + y * (1 / 120) + square * (1 / 720 + y * (1 / 5040))
    e = 1.0 + y + square * (1 / 2 + y * (1 / 6)) + square * square * high
    for _ in range(6):
        e = e * e
    return e


@inline
def sigmoid(x: Pack) -> Pack:
    return 1.0 / (1.0 + exponential(0.0 - x))


@inline
def squash(x: Pack) -> Pack:
    """The logistic function, stretched to (-1, 1)."""
    return 2.0 * sigmoid(x) - 1.0


@inline
def _accumulate(c: Singles, a: Singles, b: Singles, turned: bool) -> None:
    """c += a @ b, or a.T @ b if `turned`, where b and c are one pack wide.

    Each shape has the order that keeps the processor busy.
    """
    left = a.T if turned else a
    rows, depth = left.shape
    if depth == 1:
        p = load(b, 0, 0)
        for i in range(rows):
            store(c, i, 0, load(c, i, 0) + left[i, 0] * p)
        return
    for i in range(0, rows - 7, 8):
        _accumulate_eight(c, a, b, i, depth, turned)
    for i in range(rows - rows % 8, rows):
        store(c, i, 0, load(c, i, 0) + _combination(left[i], b))


@inline
def _combination(row: Singles, b: Singles) -> Pack:
    """row @ b, as four sums, since each addition must wait for the last one to its own sum."""
    s0 = s1 = s2 = s3 = zero(b)
    for four in range(len(row) >> 2):
        k = 4 * four
        s0, s1 = s0 + row[k] * load(b, k, 0), s1 + row[k + 1] * load(b, k + 1, 0)
        s2, s3 = s2 + row[k + 2] * load(b, k + 2, 0), s3 + row[k + 3] * load(b, k + 3, 0)
    for k in range(len(row) & ~3, len(row)):
        s0 = s0 + row[k] * load(b, k, 0)
    return s0 + s1 + (s2 + s3)


@inline
def _at(a: Singles, i: int, k: int, turned: bool) -> float:
    return pick(a, k, i) if turned else pick(a, i, k)


@inline
def _accumulate_eight(c: Singles, a: Singles, b: Singles, i: int, depth: int, turned: bool) -> None:
    """Eight rows at a time keep the sums in registers."""
    c0, c1, c2, c3 = load(c, i, 0), load(c, i + 1, 0), load(c, i + 2, 0), load(c, i + 3, 0)
    c4, c5, c6, c7 = load(c, i + 4, 0), load(c, i + 5, 0), load(c, i + 6, 0), load(c, i + 7, 0)
    for k in range(depth):
        p = load(b, k, 0)
        c0, c1 = c0 + _at(a, i, k, turned) * p, c1 + _at(a, i + 1, k, turned) * p
        c2, c3 = c2 + _at(a, i + 2, k, turned) * p, c3 + _at(a, i + 3, k, turned) * p
        c4, c5 = c4 + _at(a, i + 4, k, turned) * p, c5 + _at(a, i + 5, k, turned) * p
        c6, c7 = c6 + _at(a, i + 6, k, turned) * p, c7 + _at(a, i + 7, k, turned) * p
    for j, done in enumerate((c0, c1, c2, c3, c4, c5, c6, c7)):
        store(c, i + j, 0, done)


@inline
def _hot_row(layers: Layers, sample: int, category: int) -> int:
    """The row, in a panel of the first layer, of the category's feature that is on; or 0 if none is."""
    on = layers.values[sample, layers.slots + category]
    return layers.slots + int(on) - 1 if 0 < on <= layers.table[0, SOURCES] - layers.slots else 0


@kernel
def forward(layers: Layers, weights: Singles, count: int) -> None:
    """Compute every layer from the features, for the first `count` samples."""
    values = layers.values
    for index in range(len(layers.table)):
        layer = layers.table[index]
        numbers = layer[SOURCES] if index else layers.slots
        sources = values[:count, layer[SOURCE] : layer[SOURCE] + numbers]
        panel = layer[PANEL]
        for column in range(layer[UNIT], layer[UNIT] + layer[UNITS], WIDTH):
            biases = load(weights, panel + layer[SOURCES], 0)
            for sample in range(count):
                level = biases
                for category in range(0 if index else layers.categories):
                    row = _hot_row(layers, sample, category)
                    if row:
                        level = level + load(weights, panel + row, 0)
                store(values, sample, column, level)
            _accumulate(values[:count, column:], sources, weights[panel:, 0:], False)
            panel += layer[SOURCES] + 1
        _activate(layers, index, count)


@inline
def _activate(layers: Layers, index: int, count: int) -> None:
    values, layer = layers.values, layers.table[index]
    first, last, activation = layer[UNIT], layer[UNIT] + layer[UNITS], layer[ACTIVATION]
    for sample in range(count):
        if activation == SIGMOID:
            for column in range(first, last, WIDTH):
                store(values, sample, column, sigmoid(load(values, sample, column)))
        elif activation == RECTIFIED:
            for column in range(first, last, WIDTH):
                store(values, sample, column, at_least(load(values, sample, column), 0.0))
        elif activation == ROUNDED:
            for column in range(first, last, WIDTH):
                value = load(values, sample, column) + 0.5
                slope = at_most(at_least(value, 0.0), 1.0)
                store(values, sample, column, slope * (value - slope / 2))
        elif activation == NORMALIZED:
            squares = zero(values)
            for column in range(first, last, WIDTH):
                value = at_least(load(values, sample, column), 0.0)
                squares = squares + value * value
            scale = 1 / (total(squares) / (last - first) + 1e-3) ** 0.5
            layers.scales[sample, index] = scale
            for column in range(first, last, WIDTH):
                store(values, sample, column, at_least(load(values, sample, column), 0.0) * scale)


@kernel
def backward(layers: Layers, weights: Singles, into: Singles, count: int) -> None:
    """From the last layer's errors, add each weight's gradient to `into`, which may be `weights`."""
    for index in range(len(layers.table) - 1, -1, -1):
        layer = layers.table[index]
        if index > 0:
            _blame_sources(layers, index, weights, count)
            _through_activation(layers, index - 1, count)
        numbers = layer[SOURCES] if index else layers.slots
        sources = layers.values[:count, layer[SOURCE] : layer[SOURCE] + numbers]
        panel = layer[PANEL]
        for column in range(layer[UNIT], layer[UNIT] + layer[UNITS], WIDTH):
            _accumulate(into[panel:, 0:], sources, layers.errors[:count, column:], True)
            for sample in range(0 if index or not layers.categories else count):
                error = load(layers.errors, sample, column)
                for category in range(layers.categories):
                    row = _hot_row(layers, sample, category)
                    if row:
                        store(into, panel + row, 0, load(into, panel + row, 0) + error)
            panel += layer[SOURCES]
            biases = load(into, panel, 0)
            for sample in range(count):
                biases = biases + load(layers.errors, sample, column)
            store(into, panel, 0, biases)
            panel += 1


@inline
def _blame_sources(layers: Layers, index: int, weights: Singles, count: int) -> None:
    layer, errors, turned = layers.table[index], layers.errors, layers.turned
    first, units, sources = layer[SOURCE], layer[UNITS], layer[SOURCES]
    own = errors[:count, layer[UNIT] : layer[UNIT] + units]
    for source in range(0, sources, WIDTH):
        for unit in range(units):
            store(turned, unit, 0, zero(turned))
        for panel in range(0, units, WIDTH):
            block = weights[layer[PANEL] + panel // WIDTH * (sources + 1) + source :]
            for lane in range(min(WIDTH, sources - source)):
                for unit in range(WIDTH):
                    turned[panel + unit, lane] = block[lane, unit]
        for sample in range(count):
            store(errors, sample, first + source, zero(errors))
        _accumulate(errors[:count, first + source :], own, turned[0:, 0:], False)


@inline
def _through_activation(layers: Layers, index: int, count: int) -> None:
    values, errors, layer = layers.values, layers.errors, layers.table[index]
    first, last, activation = layer[UNIT], layer[UNIT] + layer[UNITS], layer[ACTIVATION]
    for sample in range(count):
        if activation == SIGMOID:
            for column in range(first, last, WIDTH):
                value = load(values, sample, column)
                store(errors, sample, column, load(errors, sample, column) * value * (1.0 - value))
        elif activation == RECTIFIED:
            for column in range(first, last, WIDTH):
                slope = above(load(values, sample, column), 0.0)
                store(errors, sample, column, load(errors, sample, column) * slope)
        elif activation == ROUNDED:
            for column in range(first, last, WIDTH):
                slope = at_most(root(2.0 * load(values, sample, column)), 1.0)
                store(errors, sample, column, load(errors, sample, column) * slope)
        elif activation == NORMALIZED:
            along = zero(values)
            for column in range(first, last, WIDTH):
                along = along + load(errors, sample, column) * load(values, sample, column)
            shared, scale = total(along) / (last - first), layers.scales[sample, index]
            for column in range(first, last, WIDTH):
                value = load(values, sample, column)
                error = (load(errors, sample, column) - value * shared) * scale
                store(errors, sample, column, error * above(value, 0.0))
