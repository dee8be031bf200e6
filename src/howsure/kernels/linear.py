"""The compiled loops of a refit, and of a wild test.

`places` has an item for each coefficient. A tuple's length is part of its type, so with one the
loops over coefficients are unrolled, at the cost of compiling for each length.
"""

import numpy as np

from howsure.arrays import Array, Bools, Floats, Ints
from howsure.kernels.compiler import kernel, summing_kernel

NARROW = 6  # Up to this many coefficients, `row_deletions` beats matrix products.
LONE = 1e-9  # A unit whose leverage is this near 1 cannot be left out.
_LEAST_PIVOT = 1e-10  # A smaller one may be rounding error, after which anything can follow.
_TILE = 1024
_U = np.uint64


@kernel
def solve(
    places: tuple[int, ...] | Ints, grams: Floats, inverses: Floats, moves: Floats, sound: Bools
) -> None:
    """Regress each Gram matrix's last variable on the others, unless they are not `sound`."""
    size = len(places)
    for b in range(_U(len(sound))):
        trace, inverse_trace, positive = 0.0, 0.0, True
        for a in range(size):
            trace += grams[a, a, b]
            for j in range(_U(size)):
                inverses[b, a, j] = grams[a, j, b]
        for a in range(size):  # Gauss-Jordan, which a positive definite matrix needs no pivots for.
            positive &= inverses[b, a, a] > _LEAST_PIVOT
            scale, inverses[b, a, a] = 1 / inverses[b, a, a], 1.0
            for j in range(_U(size)):
                inverses[b, a, j] *= scale
            for i in range(size):
                if i != a:
                    factor, inverses[b, i, a] = inverses[b, i, a], 0.0
                    for j in range(_U(size)):
                        inverses[b, i, j] -= factor * inverses[b, a, j]
        for a in range(size):
            inverse_trace += inverses[b, a, a]
            move = 0.0
            for j in range(_U(size)):
                move += inverses[b, a, j] * grams[size, j, b]
            moves[b, a] = move
        sound[b] = positive and max(trace, 1.0) * inverse_trace < 1e8


@kernel
def t_statistics(terms: Floats, x: float, out: Floats) -> None:
    """See `WildBootstrap`."""
    for i in range(_U(len(out))):
        variance = (terms[4, i] * x + terms[3, i]) * x + terms[2, i]
        out[i] = (terms[0, i] + terms[1, i] * x) / np.sqrt(1e-16 if variance < 1e-16 else variance)


@summing_kernel
def row_deletions(
    places: tuple[int, ...],
    columns: Floats,
    bounds: Ints,
    counts: Array,
    moves: Floats,
    inverses: Floats,
    loadings: Floats,
    totals: Floats,
    squares: Floats,
) -> None:
    """Add up how far each coefficient of each resample moves without each of its rows.

    `totals` is by stratum, coefficient and resample; `squares` by the last two.
    """
    size = len(places)
    steps, lead = np.empty(_TILE), np.empty(size)
    for stratum in range(len(bounds) - 1):
        for start in range(bounds[stratum], bounds[stratum + 1], _TILE):
            base, length = _U(start), _U(min(_TILE, bounds[stratum + 1] - start))
            for b in range(_U(len(moves))):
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
                    totals[stratum, a, b] += total
                    squares[a, b] += square
