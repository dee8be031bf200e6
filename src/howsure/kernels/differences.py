"""The largest standardized difference between groups, in each resample."""

from howsure.arrays import Floats
from howsure.kernels.compiler import kernel

_TILE = 256  # Resamples whose values stay in the cache while every pair reads them.


@kernel
def largest_differences(values: Floats, weights: Floats, out: Floats) -> None:
    """Raise out[b] to the greatest weights[i, j] * (values[i, b] - values[j, b])."""
    for start in range(0, len(out), _TILE):
        largest = out[start : start + _TILE]
        for i in range(len(values)):
            first = values[i, start : start + _TILE]
            for j in range(i):
                second = values[j, start : start + _TILE]
                forward, backward = weights[i, j], -weights[j, i]
                for b in range(len(largest)):
                    gap = first[b] - second[b]
                    largest[b] = max(largest[b], forward * gap, backward * gap)
