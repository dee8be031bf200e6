"""The compiled loops of a refit, and of a wild test."""

import numpy as np

from howsure.arrays import Array, Bools, Floats, Ints
from howsure.kernels.compiler import kernel, summing_kernel

NARROW = 6  # Up to this many coefficients, `row_variances` beats matrix products.
LONE = 1e-9  # A unit whose leverage is this near 1 cannot be left out.
_TILE = 1024
_U = np.uint64


@kernel
def invert(grams: Floats, sound: Bools) -> None:
    """Invert each Gram matrix in place. One that is not `sound` is too near singular for that."""
    size = _U(grams.shape[1])
    row = np.empty(grams.shape[1])
    for b in range(_U(grams.shape[0])):
        trace, inverse_trace, positive = 0.0, 0.0, True
        for a in range(size):
            trace += grams[b, a, a]
        for a in range(size):
            positive &= grams[b, a, a] > 0
            scale, grams[b, a, a] = 1 / grams[b, a, a], 1.0
            for j in range(size):
                row[j] = grams[b, a, j] * scale
            for i in range(size):
                factor, grams[b, i, a] = grams[b, i, a], 0.0
                for j in range(size):
                    grams[b, i, j] = row[j] if i == a else grams[b, i, j] - factor * row[j]
        for a in range(size):
            inverse_trace += grams[b, a, a]
        sound[b] = positive and max(trace, 1.0) * inverse_trace < 1e8


@kernel
def t_statistics(terms: Floats, x: float, out: Floats) -> None:
    """See `Multipliers.terms`."""
    for i in range(_U(len(out))):
        variance = (terms[4, i] * x + terms[3, i]) * x + terms[2, i]
        out[i] = (terms[0, i] + terms[1, i] * x) / np.sqrt(1e-16 if variance < 1e-16 else variance)


@summing_kernel
def row_variances(
    places: tuple[int, ...],
    columns: Floats,
    bounds: Ints,
    counts: Array,
    sizes: Floats,
    moves: Floats,
    inverses: Floats,
    loadings: Floats,
    out: Floats,
) -> None:
    """Add each resample's jackknife (HC3) variances, within strata, to `out`.

    `places` has an item for each coefficient. A tuple's length is part of its type, so the
    loops over coefficients are unrolled, and those over rows vectorise.
    """
    size = len(places)
    steps, lead, totals = np.empty(_TILE), np.empty(size), np.empty(out.shape)
    for stratum in range(len(bounds) - 1):
        for b in range(_U(len(out))):
            for a in range(size):
                totals[b, a] = 0
        for start in range(bounds[stratum], bounds[stratum + 1], _TILE):
            base, length = _U(start), _U(min(_TILE, bounds[stratum + 1] - start))
            for b in range(_U(len(out))):
                for i in range(length):
                    residual, spare = columns[size, base + i], 1.0
                    for a in range(size):
                        along = 0.0
                        for c in range(size):
                            along += inverses[b, a, c] * columns[c, base + i]
                        spare -= along * columns[a, base + i]
                        residual -= moves[b, a] * columns[a, base + i]
                    steps[i] = residual / spare if spare > LONE else 0.0
                for a in range(size):
                    for c in range(size):
                        lead[c] = 0
                        for j in range(size):
                            lead[c] += loadings[a, j] * inverses[b, j, c]
                    total, square = 0.0, 0.0
                    for i in range(length):
                        along = 0.0
                        for c in range(size):
                            along += lead[c] * columns[c, base + i]
                        change = along * steps[i]
                        total += counts[b, base + i] * change
                        square += counts[b, base + i] * change * change
                    totals[b, a] += total
                    out[b, a] += square
        for b in range(_U(len(out))):
            drawn = max(sizes[np.int64(b) if len(sizes) > 1 else 0, stratum], 1.0)
            for a in range(size):
                out[b, a] -= totals[b, a] * totals[b, a] / drawn
