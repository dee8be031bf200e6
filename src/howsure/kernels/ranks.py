"""Ranks: the values at given ones, and how alike those of neighbouring rows are."""

import math

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.kernels.compiler import kernel


@kernel
def quantiles(ordered: Floats, table: Floats) -> None:
    """Fill the last row of `table`, from its rows of probabilities and of shifts."""
    count = len(ordered)
    for i in range(table.shape[1]):
        p, shift = table[0, i], table[1, i]
        place = (count + 1) * p - 1
        if shift != 0:
            place += shift * math.sqrt(count * p * (1 - p))
        if math.isnan(place) or count == 0:
            table[2, i] = np.nan
            continue
        place = min(max(place, 0.0), count - 1.0)
        whole = int(place + 1e-9)
        part, low, high = place - whole, ordered[whole], ordered[min(whole + 1, count - 1)]
        table[2, i] = low if part < 1e-9 else low + part * (high - low)


@kernel
def neighbour_correlation(values: Floats, order: Ints, bounds: Ints, ranks: Floats) -> float:
    """The lag-1 correlation of the ranks, centred within strata. NaN if each stratum is sorted.

    `order` sorts the values, `bounds` parts them into strata, and `ranks` is room to work in.
    """
    first = 0
    for last in range(len(order)):
        if last + 1 == len(order) or values[order[last + 1]] != values[order[last]]:
            for place in range(first, last + 1):
                ranks[order[place]] = (first + last) / 2
            first = last + 1
    rises, falls = False, False
    products, squares, previous = 0.0, 0.0, 0.0
    for stratum in range(len(bounds) - 1):
        start, stop = bounds[stratum], bounds[stratum + 1]
        total = 0.0
        for row in range(start, stop):
            total += ranks[row]
            rises |= row > start and ranks[row] > ranks[row - 1]
            falls |= row > start and ranks[row] < ranks[row - 1]
        for row in range(start, stop):
            centred = ranks[row] - total / (stop - start)
            products += centred * previous
            squares += centred * centred
            previous = centred
    return products / squares if rises and falls else np.nan
