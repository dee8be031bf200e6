"""Totals of values that are capped."""

import numpy as np

from howsure.arrays import Array, Floats
from howsure.kernels.compiler import summing_kernel

_U = np.uint64


@summing_kernel
def totals_and_weights(counts: Array, totals: Floats, weights: Floats, out: Floats) -> None:
    """Each replicate's total and weight, from those of the units."""
    for b in range(len(counts)):
        total, weight = 0.0, 0.0
        for i in range(_U(len(totals))):
            total += counts[b, i] * totals[i]
            weight += counts[b, i] * weights[i]
        out[0, b], out[1, b] = total, weight
