"""Statistics of one sorted column: quantiles, trimmed means, extremes and the MAD."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from howsure.arrays import Array, Floats, Ints, narrow
from howsure.design.draws import Draw, Original
from howsure.kernels import order as kernels
from howsure.lazy import lazy
from howsure.statistics.base import Direct, Domain


class SortedColumn:
    """Sorted once, for all the statistics of one sample that read it."""

    def __init__(self, domain: Domain, x: Floats) -> None:
        # A copy, as the sample keeps this: a cycle would hold its memory until a collection.
        self.domain, self.values = replace(domain), np.sort(x)
        # A column of its own, until the order, which is slow to find, takes its place.
        self._held: Array = x.copy() if domain.rows.index is None else x

    @property
    def order(self) -> Array:
        if (held := self._held).dtype.kind == "f":
            held = self._held = narrow(np.argsort(held))
        return held

    def unsorted(self) -> Floats:
        if (held := self._held).dtype.kind == "f":
            return held
        x = np.empty(len(held))
        x[held] = self.values
        return x

    @lazy
    def weigh(self) -> Callable[[Draw], Array]:
        """Each replicate's weight on each sorted value."""
        return self.domain.weigher(self.order)

    @lazy
    def _ends(self) -> Ints | None:
        copies = self.domain.units.copies
        return None if copies is None else np.cumsum(copies[self.order])

    def at(self, ranks: Ints) -> Floats:
        """The sample's order statistics, from 0, counting copies."""
        return self.values[self.place_of(ranks)]

    def place_of(self, ranks: Ints) -> Ints:
        return ranks if self._ends is None else np.searchsorted(self._ends, ranks, side="right")


class Sorted(Direct):
    """A statistic for which a replicate is a row of weights on the sorted values."""

    def __init__(self, domain: Domain, x: Floats) -> None:
        if id(x) not in domain.shared:  # Keeping x stops another array from taking its id.
            domain.shared[id(x)] = x, SortedColumn(domain, x)
        self.domain = domain
        self.column: SortedColumn = domain.shared[id(x)][1]

    def row_weight(self, weights: Array, rows: Floats) -> Floats | float:
        """The mean weight of a row, which turns a rank into a point of the cumulative weight."""
        return 1.0 if self.domain.rows.weights is None else weights.sum(axis=1) / rows

    def window(self, weights: Array, low: Floats, high: Floats) -> Floats:
        out = np.empty(len(weights))
        kernels.window_means(self.column.values[None], weights, low, high, out)
        return out


def _position(n: int, q: float) -> tuple[int, float]:
    place = (n - 1) * q
    whole = min(int(place + 1e-9), n - 1)
    return whole, 0.0 if place - whole < 1e-9 else place - whole


def _between(pairs: Array, part: float) -> Floats:
    return np.asarray(pairs[..., 0] + part * (pairs[..., -1] - pairs[..., 0]))


class Quantiles(Sorted):
    """A quantile by NumPy's default rule, or the second of two less the first."""

    def __init__(self, domain: Domain, x: Floats, *levels: float) -> None:
        super().__init__(domain, x)
        self.levels = levels
        if domain.rows.plain:
            self.ranks = np.concatenate([self._span(domain.units.total, q)[0] for q in levels])

    @staticmethod
    def _span(n: int, q: float) -> tuple[Ints, float]:
        """The ranks that a quantile lies between, and how far along."""
        whole, part = _position(n, q)
        return np.arange(whole, whole + 1 + (part > 0)), part

    @staticmethod
    def _combine(quantiles: list[Floats]) -> Floats:
        return quantiles[0] if len(quantiles) == 1 else quantiles[1] - quantiles[0]

    def values(self, draw: Draw) -> Floats:
        if self.ranks is not None and draw.ranked(self.ranks) is not None:
            spans = [self._span(self.domain.units.total, q) for q in self.levels]
            places = [(draw.ranked(ranks), part) for ranks, part in spans]
            return self._combine(
                [_between(self.column.at(np.asarray(at)), part) for at, part in places]
            )
        weights, rows = self.column.weigh(draw), self.domain.row_count(draw)
        return self._combine([self.weighted(weights, rows, q) for q in self.levels])

    def weighted(self, weights: Array, rows: Floats, q: float) -> Floats:
        if q in (0, 1):  # A window would average over the light rows at the end.
            held = weights[:, :: -1 if q else 1] > 0
            return np.where(
                rows > 0, self.column.values[:: -1 if q else 1][held.argmax(axis=1)], np.nan
            )
        place, scale = (rows - 1) * q, self.row_weight(weights, rows)
        place = np.where(np.abs(place - np.rint(place)) < 1e-9, np.rint(place), place)
        return self.window(weights, place * scale, (place + 1) * scale)

    def left_out(self) -> Floats:
        quantiles, x = [], self.column.unsorted()
        for q in self.levels:
            ranks, part = self._span(self.domain.units.total - 1, q)
            here, above = self.column.at(ranks), self.column.at(ranks + 1)
            quantiles.append(_between(np.where(x[:, None] <= here, above, here), part))
        return self._combine(quantiles)

    def of_rows(self, *columns: Floats) -> Floats:
        return self._combine(list(np.quantile(columns[0], self.levels, axis=1)))


class TrimmedMean(Sorted):
    """The mean without `share` of the rows, rounded down, at each end."""

    def __init__(self, domain: Domain, x: Floats, share: float) -> None:
        super().__init__(domain, x)
        self.share = share

    def _cut(self, rows: Array | int) -> Array:
        return np.asarray(np.floor(rows * self.share + 1e-9))

    def values(self, draw: Draw) -> Floats:
        weights, rows = self.column.weigh(draw), self.domain.row_count(draw)
        cut, scale = self._cut(rows), self.row_weight(weights, rows)
        return self.window(weights, cut * scale, (rows - cut) * scale)

    def left_out(self) -> Floats | None:
        n = self.domain.units.total
        cut = int(self._cut(n - 1))
        if cut == 0:
            return None if n <= 1000 else self._from_window(n, 0)  # An outlier would not cancel.
        return self._from_window(n, cut)

    def _from_window(self, n: int, cut: int) -> Floats:
        """The rows kept are those of a window one wider, less the one nearest the deleted row."""
        weights = self.column.weigh(Original(self.domain.units))
        wide = self.window(weights, np.array([float(cut)]), np.array([float(n - cut)]))
        nearest = np.clip(self.column.unsorted(), *self.column.at(np.array([cut, n - cut - 1])))
        return np.asarray(wide + (wide - nearest) / (n - 2 * cut - 1))

    def of_rows(self, *columns: Floats) -> Floats:
        n, cut = columns[0].shape[1], int(self._cut(columns[0].shape[1]))
        return np.asarray(np.sort(columns[0])[:, cut : n - cut].mean(axis=1))


class MedianDeviation(Quantiles):
    """The median distance from the median, unscaled."""

    def __init__(self, domain: Domain, x: Floats) -> None:
        super().__init__(domain, x, 0.5)
        self.ranks = None

    def values(self, draw: Draw) -> Floats:
        weights, rows = self.column.weigh(draw), self.domain.row_count(draw)
        centres, scale = self.weighted(weights, rows, 0.5), self.row_weight(weights, rows)
        out, place = np.empty(draw.length), (rows - 1) / 2
        kernels.deviation_means(
            self.column.values, weights, centres, place * scale, (place + 1) * scale, out
        )
        return out

    def left_out(self) -> Floats:
        centres, x = super().left_out(), self.column.unsorted()
        out = np.empty(len(x))
        for centre in np.unique(centres):  # There are at most three.
            distances = Quantiles(replace(self.domain), np.abs(x - centre), 0.5)
            np.copyto(out, distances.left_out(), where=centres == centre)
        return out

    def of_rows(self, *columns: Floats) -> Floats:
        return super().of_rows(np.abs(columns[0] - super().of_rows(*columns)[:, None]))
