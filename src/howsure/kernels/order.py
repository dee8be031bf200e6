"""Statistics of sorted values, given a row of weights for each replicate."""

import numpy as np

from howsure.arrays import Array, Bools, Floats, Ints
from howsure.kernels.compiler import kernel, summing_kernel

_STRIDE = 64
_U = np.uint64


@kernel
def gather(counts: Array, units: Ints, out: Floats) -> None:
    """Each row's count, from that of its unit."""
    for b in range(len(out)):
        for i in range(_U(len(units))):
            out[b, i] = counts[b, _U(units[i])]


@summing_kernel
def _window_mean(values: Floats, weights: Floats, low: float, high: float) -> float:
    """Average the values that lie between two points of the cumulative weight."""
    below, anchor, total, covered = 0.0, np.nan, 0.0, 0.0
    for start in range(0, len(values), _STRIDE):
        base, length = _U(start), _U(min(_STRIDE, len(values) - start))
        mass = 0.0
        for i in range(length):
            mass += weights[base + i]
        if covered > 0 and below + mass <= high:
            for i in range(length):
                total += weights[base + i] * (values[base + i] - anchor)
            covered += mass
        elif below + mass > low:
            edge = below
            for i in range(length):
                part = min(edge + weights[base + i], high) - max(edge, low)
                edge += weights[base + i]
                if part > 0:
                    # Measuring from the first value keeps a window of ties exact.
                    anchor = anchor if covered > 0 else values[base + i]
                    total += part * (values[base + i] - anchor)
                    covered += part
        below += mass
        if below >= high:
            break
    return anchor + total / covered


@kernel
def window_means(values: Floats, weights: Floats, low: Floats, high: Floats, out: Floats) -> None:
    """One window for each replicate. `values` or `weights` may be one row, shared by all."""
    for b in range(len(out)):
        out[b] = _window_mean(values[b % len(values)], weights[b % len(weights)], low[b], high[b])


@kernel
def deviation_means(
    values: Floats, weights: Floats, centres: Floats, low: Floats, high: Floats, out: Floats
) -> None:
    """The same, of distances from each replicate's centre, merged outwards from it."""
    n = len(values)
    distances, masses = np.empty(n), np.empty(n)
    for b in range(len(out)):
        right = 0
        while right < n and values[right] < centres[b]:
            right += 1
        left, taken, mass = right - 1, 0, 0.0
        while taken < n and mass < high[b]:
            down = centres[b] - values[left] if left >= 0 else np.inf
            up = values[right] - centres[b] if right < n else np.inf
            leftwards = down < up or right == n
            distances[taken] = min(down, up)
            masses[taken] = weights[b, left if leftwards else right]
            mass += masses[taken]
            left, right, taken = left - leftwards, right + 1 - leftwards, taken + 1
        out[b] = _window_mean(distances[:taken], masses[:taken], low[b], high[b])


@kernel
def ranking_scores(weights: Floats, positive: Floats, last: Bools, out: Floats) -> None:
    """AUC and average precision, of rows by falling score. `last` ends each run of ties."""
    for b in range(len(weights)):
        hits, misses, earlier_hits, earlier_misses, area, precision = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for i in range(_U(len(positive))):
            hit = weights[b, i] * positive[i]
            hits += hit
            misses += weights[b, i] - hit
            if last[i]:
                area += (misses - earlier_misses) * (hits + earlier_hits)
                precision += (hits - earlier_hits) * hits / (hits + misses + 1e-300)
                earlier_hits, earlier_misses = hits, misses
        out[0, b] = area / (2 * hits * misses)
        out[1, b] = precision / hits


@kernel
def _midranks(weights: Floats, levels: Ints, out: Floats) -> None:
    """The centred midrank of each distinct value."""
    for level in range(len(out)):
        out[level] = 0.0
    total = 0.0
    for i in range(_U(len(levels))):
        out[_U(levels[i])] += weights[i]
        total += weights[i]
    below = -total / 2
    for level in range(len(out)):
        mass = out[level]
        out[level] = below + mass / 2
        below += mass


@summing_kernel
def rank_correlations(weights: Floats, x: Ints, y: Ints, kinds: Ints, out: Floats) -> None:
    """Spearman's correlation. `x` and `y` number each column's `kinds` of value in order."""
    x_ranks, y_ranks = np.empty(kinds[0]), np.empty(kinds[1])
    for b in range(len(weights)):
        _midranks(weights[b], x, x_ranks)
        _midranks(weights[b], y, y_ranks)
        xx, yy, xy = 0.0, 0.0, 0.0
        for i in range(_U(len(x))):
            left, right = x_ranks[_U(x[i])], y_ranks[_U(y[i])]
            xx += weights[b, i] * left * left
            yy += weights[b, i] * right * right
            xy += weights[b, i] * left * right
        # The ranks of a constant column are 0, but for rounding in fractional weights.
        out[b] = xy / np.sqrt(xx * yy) if min(xx, yy) > 1e-20 * max(xx, yy) else np.nan


@kernel
def earlier_balance(x: Ints, y: Ints, weights: Floats, kinds: int, out: Floats) -> None:
    """For rows sorted by x: among rows of smaller x, the weight below in y less that above."""
    tree, added, total = np.zeros(kinds + 1), 0, 0.0  # A Fenwick tree over y.
    for i in range(len(x)):
        while x[added] < x[i]:
            node = y[added] + 1
            while node <= kinds:
                tree[node] += weights[added]
                node += node & -node
            total, added = total + weights[added], added + 1
        out[i] = -total
        for reach in range(y[i], y[i] + 2):
            node = reach
            while node > 0:
                out[i] += tree[node]
                node -= node & -node
