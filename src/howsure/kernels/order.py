"""Statistics of values in some order, given a row of weights or places for each replicate."""

import numpy as np

from howsure.arrays import Array, Bools, Floats, Ints
from howsure.kernels.compiler import kernel, summing_kernel

_STRIDE = 64
_U = np.uint64


@kernel
def gather(counts: Array, units: Array, out: Array) -> None:
    """Each row's count, from that of its unit."""
    for b in range(len(out)):
        for i in range(_U(len(units))):
            out[b, i] = counts[b, _U(units[i])]


@summing_kernel
def paired_products(orders: Array, u: Floats, v: Floats, out: Floats) -> None:
    """With `u` in each order: the total of its products with `v`, and of their squares."""
    for b in range(len(orders)):
        total, squares = 0.0, 0.0
        for i in range(_U(len(v))):
            product = u[_U(orders[b, i])] * v[i]
            total, squares = total + product, squares + product * product
        out[0, b], out[1, b] = total, squares


@summing_kernel
def _window_mean(values: Floats, weights: Array, low: float, high: float) -> float:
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
def window_means(values: Floats, weights: Array, low: Floats, high: Floats, out: Floats) -> None:
    """One window for each replicate. `values` or `weights` may be one row, shared by all."""
    for b in range(len(out)):
        out[b] = _window_mean(values[b % len(values)], weights[b % len(weights)], low[b], high[b])


@kernel
def deviation_means(
    values: Floats, weights: Array, centres: Floats, low: Floats, high: Floats, out: Floats
) -> None:
    """The same, of distances from each replicate's centre, merged outwards from it."""
    n = len(values)
    for b in range(len(out)):
        right = np.searchsorted(values, centres[b])
        left, below, anchor, total, covered = right - 1, 0.0, np.nan, 0.0, 0.0
        while (left >= 0 or right < n) and below < high[b]:
            down = centres[b] - values[left] if left >= 0 else np.inf
            up = values[right] - centres[b] if right < n else np.inf
            leftwards = down < up or right == n
            mass = weights[b, left if leftwards else right]
            part = min(below + mass, high[b]) - max(below, low[b])
            if part > 0:
                anchor = anchor if covered > 0 else min(down, up)
                total, covered = total + part * (min(down, up) - anchor), covered + part
            left, right, below = left - leftwards, right + 1 - leftwards, below + mass
        out[b] = anchor + total / covered


@kernel
def ranking_scores(weights: Array, positive: Bools, last: Bools, out: Floats) -> None:
    """AUC and average precision, of rows by falling score. `last` ends each run of ties."""
    for b in range(len(weights)):
        hits, misses, earlier_hits, earlier_misses, area, precision = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for i in range(_U(len(positive))):
            weight = np.float64(weights[b, i])
            hits += weight * positive[i]
            misses += weight - weight * positive[i]
            if last[i]:
                area += (misses - earlier_misses) * (hits + earlier_hits)
                precision += (hits - earlier_hits) * hits / (hits + misses + 1e-300)
                earlier_hits, earlier_misses = hits, misses
        out[0, b] = area / (2 * hits * misses)
        out[1, b] = precision / hits


@kernel
def _midranks(weights: Array, levels: Ints, out: Floats) -> None:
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
def rank_correlations(weights: Array, x: Ints, y: Ints, kinds: Ints, out: Floats) -> None:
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
def earlier_balance(x: Ints, y: Ints, weights: Array, kinds: int, out: Floats) -> None:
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


@kernel
def rank_influence(weights: Array, x: Ints, y: Ints, kinds: Ints, out: Array) -> None:
    """The derivative of Spearman's correlation by each row's weight, times the total weight.

    A row adds its own products, and moves every other rank half a step away from its own.
    """
    r, s = np.empty(kinds[0]), np.empty(kinds[1])
    _midranks(weights, x, r)
    _midranks(weights, y, s)
    total, rr, ss, rs = 0.0, 0.0, 0.0, 0.0
    for i in range(len(x)):
        total += weights[i]
        rr += weights[i] * r[x[i]] ** 2
        ss += weights[i] * s[y[i]] ** 2
        rs += weights[i] * r[x[i]] * s[y[i]]
    out[:] = 0
    scale, pulls, moves = total / np.sqrt(rr * ss), np.empty(len(x)), np.empty(kinds.max())
    for own, levels, other, others, slope in ((r, x, s, y, rs / rr), (s, y, r, x, rs / ss)):
        for i in range(len(x)):
            pulls[i] = weights[i] * (other[others[i]] - slope * own[levels[i]])
        _midranks(pulls, levels, moves)
        for i in range(len(x)):
            rank = own[levels[i]]
            out[i] += scale * (rank * (other[others[i]] - slope * rank) / 2 - moves[levels[i]])


@kernel
def _tie(weights: Array, positive: Bools, last: Bools, start: int) -> tuple[int, float, float]:
    """The end of the run of equal scores from `start`, and its positive and negative weight."""
    hits, misses, stop = 0.0, 0.0, start
    while stop == start or not last[stop - 1]:
        hits += weights[stop] * positive[stop]
        misses += weights[stop] * (not positive[stop])
        stop += 1
    return stop, hits, misses


@kernel
def placements(
    weights: Array, positive: Bools, last: Bools, order: Ints, wrongly: bool, out: Array
) -> None:
    """Into `out` (truth, row): the share of each row's pairs in the right order, or `wrongly`."""
    all_hits, all_misses = 0.0, 0.0
    for i in range(len(order)):
        all_hits += weights[i] * positive[i]
        all_misses += weights[i] * (not positive[i])
    start, hits_above, misses_above = 0, 0.0, 0.0
    while start < len(order):
        stop, hits, misses = _tie(weights, positive, last, start)
        of_hit = (misses_above + misses / 2) / all_misses
        of_miss = 1 - (hits_above + hits / 2) / all_hits
        for i in range(start, stop):
            wrong = of_hit if positive[i] else of_miss
            out[int(positive[i]), order[i]] = wrong if wrongly else 1 - wrong
        start, hits_above, misses_above = stop, hits_above + hits, misses_above + misses
