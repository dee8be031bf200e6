"""Rows sorted once, on which each resample is a row of weights; and a score's thresholds."""

import numpy as np

from howsure.arrays import Array, Floats, Ints, narrow
from howsure.design.draws import Draw, Original
from howsure.kernels import cumulative as kernels
from howsure.statistics.base import Domain

SLACK = 1e-12  # So that 0.29 of 100 rows is 29 of them, in spite of rounding.


class SortedRows:
    """Some of a domain's rows, by rising `values`."""

    def __init__(self, domain: Domain, column: Floats, rows: Ints | None = None) -> None:
        order = np.argsort(column) if rows is None else rows[np.argsort(column[rows])]
        self.domain, self.order, self.values = domain, narrow(order), column[order]
        self.weigh = domain.weigher(self.order)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def own_weights(self) -> Array:
        return self.weigh(Original(self.domain.units))

    def trials(self, starts: Ints | None = None) -> Floats:
        """Kish's effective number of rows: in all, or from each start to the next."""
        weights, each = self.own_weights.astype(np.float64), self.domain.rows.weights
        squares = weights if each is None else weights * each[self.order]
        edges = np.array([0, len(self)]) if starts is None else starts
        first, second = (np.diff(totals_before(w, edges)[0]) for w in (weights, squares))
        return np.asarray(first**2 / np.where(second > 0, second, 1))


def totals_before(weights: Array, places: Ints) -> Floats:
    """By replicate and place. One row of places serves every replicate."""
    places = np.ascontiguousarray(np.atleast_2d(places), np.int64)
    out = np.empty((len(weights), places.shape[1]))
    kernels.totals_before(weights, places, out)
    return out


def total_of(weights: Array) -> Floats:
    return totals_before(weights, np.array([weights.shape[1]]))


def places_beyond(weights: Array, targets: Floats) -> tuple[Ints, Floats]:
    """The row that takes each replicate's weight past each target, and the weight before it."""
    places, before = np.empty(targets.shape, np.int64), np.empty(targets.shape)
    kernels.places_beyond(weights, targets, places, before)
    return places, before


class Thresholds:
    """Lower a threshold until it passes a share of the `fixed` class, and count the `other`.

    Across tied scores, both counts are interpolated, as if the ties were broken at random.
    """

    def __init__(self, domain: Domain, truth: Floats, score: Floats, fix_positives: bool) -> None:
        is_fixed, falling = (truth > 0) == fix_positives, -score
        self.fixed = fixed = SortedRows(domain, falling, np.flatnonzero(is_fixed))
        self.other = other = SortedRows(domain, falling, np.flatnonzero(~is_fixed))
        # For each row of `fixed`, and for none: where its ties start and end, in either class.
        self.own_ties, self.other_ties = (
            [
                np.append(np.searchsorted(each.values, fixed.values, side), len(each))
                for side in ("left", "right")
            ]
            for each in (fixed, other)
        )
        self._has_ties = not np.array_equal(self.other_ties[0], self.other_ties[1])

    def passed(self, draw: Draw, shares: Floats, last: bool) -> tuple[Floats, Floats, Floats]:
        """The weight of `fixed` that is passed, that of `other`, and all the weight of `other`.

        Of the thresholds that pass a share, this takes the `last` or else the first.
        """
        own, other = self.fixed.weigh(draw), self.other.weigh(draw)
        total = total_of(own)
        targets = np.where(total > 0, total, np.nan) * shares
        places, _ = places_beyond(own, total * shares * (1 + SLACK if last else 1 - SLACK))
        count = totals_before(other, self.other_ties[0][places])
        if self._has_ties:
            start, end = (totals_before(own, each[places]) for each in self.own_ties)
            part = np.divide(targets - start, end - start, np.zeros(start.shape), where=end > start)
            count += part.clip(0, 1) * (totals_before(other, self.other_ties[1][places]) - count)
        return targets, np.where(total > 0, count, np.nan), total_of(other)
