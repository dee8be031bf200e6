"""Totals of units that are hashed into buckets."""

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.kernels.compiler import kernel
from howsure.kernels.draws import _below


@kernel
def hashed(key: int, first: int, buckets: int, out: Ints) -> None:
    """The bucket of each position from `first`."""
    for i in range(len(out)):
        out[i] = _below(key, first + i, buckets)


@kernel
def add_units(homes: Ints, values: Floats, totals: Floats) -> None:
    """Add each unit's `values` (feature, unit) to its bucket. The last row counts the units."""
    for a in range(len(values)):
        for i in range(np.uint64(len(homes))):
            totals[a, np.uint64(homes[i])] += values[a, i]
    for i in range(np.uint64(len(homes))):
        totals[len(values), np.uint64(homes[i])] += 1.0


@kernel
def add_copies(key: int, first: int, copies: Ints, values: Floats, totals: Floats) -> None:
    """The same, with each copy of a unit hashed on its own, by its position from `first`."""
    for i in range(len(copies)):
        for position in range(first, first + copies[i]):
            home = _below(key, position, totals.shape[1])
            for a in range(len(values)):
                totals[a, home] += values[a, i]
            totals[len(values), home] += 1.0
        first += copies[i]
