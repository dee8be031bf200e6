"""Read each replicate's cumulative weight at many points, in one pass over the sorted rows."""

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.kernels.compiler import kernel, summing_kernel

_U = np.uint64
_STRIDE = 32  # Rows that are added at once, while the target is beyond them.


@summing_kernel
def _total(weights: Array, b: int, start: int, stop: int) -> float:
    total = 0.0
    for i in range(_U(stop - start)):
        total += weights[b, _U(start) + i]
    return total


@kernel
def totals_before(weights: Array, places: Ints, out: Floats) -> None:
    """The weight of the rows before each place. `places` may be one row, shared by all."""
    for b in range(len(out)):
        row, total, own = 0, 0.0, b % len(places)
        for k in range(out.shape[1]):
            if places[own, k] < row:
                row, total = 0, 0.0
            total += _total(weights, b, row, places[own, k])
            row = places[own, k]
            out[b, k] = total


@kernel
def places_beyond(weights: Array, targets: Floats, places: Ints, before: Floats) -> None:
    """The row that takes the weight past each target, or else n; and the weight before it."""
    n = weights.shape[1]
    for b in range(len(weights)):
        row, total = 0, 0.0
        for k in range(targets.shape[1]):
            target = targets[b, k]
            if target < total:
                row, total = 0, 0.0
            while row + _STRIDE <= n:
                further = total + _total(weights, b, row, row + _STRIDE)
                if further > target:
                    break
                row, total = row + _STRIDE, further
            while row < n and total + weights[b, row] <= target:
                row, total = row + 1, total + weights[b, row]
            places[b, k], before[b, k] = row, total


@kernel
def means_from(
    values: Floats, weights: Array, places: Ints, skipped: Floats, widths: Floats, out: Floats
) -> None:
    """The mean of the values in a width of weight that starts `skipped` into each place's row."""
    for b in range(len(out)):
        for k in range(out.shape[1]):
            first, skip, total, covered = places[b, k], skipped[b, k], 0.0, 0.0
            for row in range(first, len(values)):
                part = min(weights[b, row] - skip, widths[b] - covered)
                total += part * (values[row] - values[first])
                covered, skip = covered + part, 0.0
                if covered >= widths[b] * (1 - 1e-9):
                    break
            out[b, k] = values[first] + total / covered if covered > 0 else np.nan
