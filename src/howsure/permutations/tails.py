"""Find which tails of a statistic show association, by trying extreme arrangements.

Sorting the shuffled column along another column, and then against it, gives two opposite
associations. A signed statistic, such as a correlation, goes to opposite ends of its null
distribution. A distance, such as chi-square, goes up both times, so only its upper tail counts.

The choice rests on the columns' values and not on how they are paired, so the test keeps its level.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Literal

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.statistics.ranks import centred_ranks

MOST_INTERACTING = 4  # With up to this many fixed columns, their products are tried as well.


def opposite_orders(
    shuffled: Sequence[Floats], fixed: Sequence[Floats], stratum: Ints
) -> Iterator[Ints]:
    """Pairs of orders that make association as strong as it can be, one way and the other.

    Distance from the middle rank stands in for a column too, for statistics of spread or curvature.
    """
    interacting = combinations(fixed, 2) if len(fixed) <= MOST_INTERACTING else ()
    products = [centred_ranks(a) * centred_ranks(b) for a, b in interacting]
    for moved, still in product(shuffled, [*fixed, *products]):
        u = centred_ranks(moved)
        v = centred_ranks(still)
        for source, target in ((u, v), (u, np.abs(v)), (np.abs(u), v)):
            orders = np.empty((2, len(u)), np.int64)
            places = np.lexsort((target, stratum))
            orders[0, places] = np.lexsort((source, stratum))
            orders[1, places] = np.lexsort((-source, stratum))
            yield orders


def only_tail(extremes: Floats, drawn: Floats) -> Literal["greater", "less"] | None:
    """The one tail that counts, or None for both. `extremes` has a row for each pair of orders."""
    drawn = drawn[np.isfinite(drawn)]
    extremes = extremes[~np.isnan(extremes).any(axis=1)]
    if not len(drawn) or not len(extremes):
        return None
    upper = _rises_both_ways(extremes, drawn)
    lower = _rises_both_ways(-extremes, -drawn)
    if upper and lower:  # Perfectly balanced orders put a distance at its floor, which is near.
        centre = np.median(drawn)
        rise = extremes.max() - centre
        fall = centre - extremes.min()
        upper, lower = rise > 2 * fall, fall > 2 * rise
    return "greater" if upper else "less" if lower else None


def _rises_both_ways(extremes: Floats, drawn: Floats) -> bool:
    """Whether opposite associations both raise the statistic, and no association lowers it."""
    least, low, centre, high, top = np.quantile(drawn, [0, 0.025, 0.5, 0.975, 0.995])
    lower = extremes.min(axis=1)
    higher = extremes.max(axis=1)
    rises = (higher >= top) & (lower > centre)
    straddles = (higher >= high) & (lower <= low) & (low < centre < high)
    falls_far = lower < least - (centre - least) / 2
    # A statistic that takes both signs about equally is a coefficient, however wild at extremes.
    symmetric = low < 0 < high and high - centre < 1.3 * (centre - low)
    return bool(rises.any() and not (straddles.any() or falls_far.any() or symmetric))
