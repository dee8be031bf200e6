"""Statistics of one sorted column: quantiles, trimmed means, extremes and the MAD."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from howsure.arrays import Array, Bools, Floats, Ints, narrow
from howsure.design.draws import Draw, Original
from howsure.kernels import order as kernels
from howsure.lazy import lazy
from howsure.statistics.base import (
    NON_NEGATIVE,
    Direct,
    Domain,
    Linearization,
    Parameter,
    Statistic,
)


class SortedColumn:
    """Sorted once, for all the statistics of one sample that read it."""

    def __init__(self, domain: Domain, x: Floats) -> None:
        # The domain caches this object, so copy it: a reference cycle would delay freeing both.
        self.domain = replace(domain)
        self.values = np.sort(x)
        # The unsorted column. To save memory, its argsort replaces it when first needed.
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

    def between(self, low: float, high: float) -> tuple[Floats, Floats]:
        """The values between two levels, and the share of the weight below each of their edges."""
        n = len(self.values)
        if self.domain.mass is None and self.domain.units.copies is None:
            first, last = int(low * n), min(int(high * n), n - 1)
            return self.values[first : last + 1], np.arange(first, last + 2) / n
        shares = np.zeros(n + 1)
        np.cumsum(self.weigh(Original(self.domain.units))[0], dtype=np.float64, out=shares[1:])
        shares /= shares[-1]
        first, last = np.searchsorted(shares[1:], [low, high])
        return self.values[first : last + 1], shares[first : last + 2].copy()

    @lazy
    def _whole(self) -> tuple[Floats, Floats]:
        return self.between(0, 1)

    def ecdf(self) -> tuple[Floats, Floats]:
        """`between` for all levels. It is found once, for all the column's quantiles."""
        return self._whole

    def place_of(self, ranks: Ints) -> Ints:
        return ranks if self._ends is None else np.searchsorted(self._ends, ranks, side="right")


class QuantileBand:
    """The sorted values around a quantile, from which a large resample's own is read.

    As in Woodruff's interval: if a resample has d more of its weight below the quantile than the
    sample has, its quantile is the sample's at level q - d. Shares are compared on the arcsine
    scale, on which their variance does not depend on the level.
    """

    def __init__(self, column: SortedColumn, q: float) -> None:
        self.q = q
        reach = min(q, 1 - q) / 2  # Over ten standard errors, wherever buckets="auto" uses it.
        self._values, self._shares = column.between(q - reach, q + reach)
        self.value = float(self._at(np.array(q)))
        # Ties give it two edges, and a resample is likelier to cross the nearer.
        edges = [np.searchsorted(self._values, self.value, side) for side in ("left", "right")]
        inside = [edge for edge in edges if 0 < edge < len(self._values)]
        edge = min(inside, key=lambda edge: abs(self._shares[edge] - q), default=None)
        self._above = np.nan if edge is None else self._values[edge]

    def in_tail(self, x: Floats) -> Bools:
        """The rows on its smaller side. None are, if ties fill the band."""
        return x < self._above if self.q <= 0.5 else x >= self._above

    def _level(self, tail: Floats, own: Floats) -> Floats:
        shift = np.arcsin(np.sqrt(tail.clip(0, 1))) - np.arcsin(np.sqrt(own))
        angle = np.arcsin(np.sqrt(self.q)) - (shift if self.q <= 0.5 else -shift)
        return np.asarray(np.square(np.sin(angle)))

    def _at(self, levels: Floats) -> Floats:
        return self._values.take(np.searchsorted(self._shares, levels) - 1, mode="clip")

    def quantiles(self, tail: Floats, own: Floats) -> Floats:
        """Of resamples with these shares `in_tail`, where the sample has its `own`."""
        return self._at(self._level(tail[0], own[0]))

    @lazy
    def _areas(self) -> Floats:
        return np.cumsum(np.append(0, (self._values - self.value) * np.diff(self._shares)))

    def area(self, tail: Floats, own: Floats) -> Floats:
        """The integral of the quantile function less `value`, from q to each resample's level."""
        areas = np.interp(np.append(self._level(tail, own), self.q), self._shares, self._areas)
        return np.asarray(areas[:-1] - areas[-1])


class Sorted(Direct):
    """A statistic for which a replicate is a row of weights on the sorted values."""

    cuts: tuple[float, ...] = ()  # Levels between which it reads only the values' totals.

    def __init__(self, domain: Domain, x: Floats) -> None:
        if id(x) not in domain.shared:  # Keeping x stops another array from taking its id.
            domain.shared[id(x)] = x, SortedColumn(domain, x)
        self.domain = domain
        self.column: SortedColumn = domain.shared[id(x)][1]

    def row_weight(self, weights: Array, rows: Floats) -> Floats | float:
        """The mean weight of a row. A rank times this is a point on the cumulative weight."""
        return 1.0 if self.domain.rows.weights is None else weights.sum(axis=1) / rows

    def window(self, weights: Array, low: Floats, high: Floats) -> Floats:
        """The weighted mean of the values whose cumulative weight lies from `low` to `high`."""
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
    """A quantile at rank (n - 1) q, as NumPy's default; or for two levels, their difference."""

    def __init__(self, domain: Domain, x: Floats, *levels: float) -> None:
        super().__init__(domain, x)
        self.levels = self.cuts = levels
        self.ecdf = self.column.ecdf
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
        if q in (0, 1):  # The extreme itself: a window would average rows of small weight.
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

    def linearization(self, *columns: Floats) -> Linearization | None:
        if not all(0 < q < 1 for q in self.levels):
            return None
        bands = [QuantileBand(self.column, q) for q in self.levels]
        parts = [Linearization([band.in_tail(columns[0])], band.quantiles) for band in bands]
        return Linearization.combined(parts, self._combine)

    def of_rows(self, *columns: Floats) -> Floats:
        ordered, found = np.sort(columns[0]), []  # Several times as quick as NumPy's quantile.
        for q in self.levels:
            below, share = divmod(q * (ordered.shape[1] - 1), 1)
            low, high = ordered[:, int(below)], ordered[:, int(below) + (share > 0)]
            found.append(low + share * (high - low))
        return self._combine(found)


_Q = Parameter(
    must="lie between 0 and 1, as in 0.95 for the 95th percentile", holds=lambda q: 0 <= q <= 1
)


@Statistic("quantile", kind="quantile", parameters={"q": _Q}, location=True, needs="quantiles")
def quantile(domain: Domain, x: Floats, q: float) -> Direct:
    return Quantiles(domain, x, q)


@Statistic(
    "median",
    kind="quantile",
    location=True,
    needs="quantiles",
    twins={np.median: "", np.nanmedian: ""},
)
def median(domain: Domain, x: Floats) -> Direct:
    return Quantiles(domain, x, 0.5)


@Statistic(
    "min",
    kind="extreme",
    location=True,
    needs="quantiles",
    twins=dict.fromkeys([np.min, np.amin, np.nanmin, min], ""),
)
def minimum(domain: Domain, x: Floats) -> Direct:
    return Quantiles(domain, x, 0)


@Statistic(
    "max",
    kind="extreme",
    location=True,
    needs="quantiles",
    twins=dict.fromkeys([np.max, np.amax, np.nanmax, max], ""),
)
def maximum(domain: Domain, x: Floats) -> Direct:
    return Quantiles(domain, x, 1)


@Statistic("iqr", kind="spread", limits=NON_NEGATIVE, needs="quantiles")
def interquartile_range(domain: Domain, x: Floats) -> Direct:
    return Quantiles(domain, x, 0.25, 0.75)


_CUT = Parameter(0.1, "be from 0 to under 0.5: the share cut from each end", lambda p: 0 <= p < 0.5)


@Statistic(
    "trimmed_mean", kind="ranked", parameters={"share": _CUT}, location=True, needs="quantiles"
)
class TrimmedMean(Sorted):
    """The mean without the floor(n p) lowest and highest values. Users call p `share`."""

    def __init__(self, domain: Domain, x: Floats, share: float) -> None:
        super().__init__(domain, x)
        self.proportion = share
        self.cuts = share, 1 - share

    def _cut(self, rows: Array | int) -> Array:
        return np.asarray(np.floor(rows * self.proportion + 1e-9))

    def values(self, draw: Draw) -> Floats:
        weights, rows = self.column.weigh(draw), self.domain.row_count(draw)
        cut, scale = self._cut(rows), self.row_weight(weights, rows)
        return self.window(weights, cut * scale, (rows - cut) * scale)

    def left_out(self) -> Floats | None:
        n = self.domain.units.total
        cut = int(self._cut(n - 1))
        if cut == 0:
            return None if n <= 1000 else self._from_window(n, 0)  # Refitting is exact.
        return self._from_window(n, cut)

    def _from_window(self, n: int, cut: int) -> Floats:
        """Without row i it is m + (m - w[i]) / (k - 1): m averages k rows, and w is winsorized."""
        weights = self.column.weigh(Original(self.domain.units))
        wide = self.window(weights, np.array([float(cut)]), np.array([float(n - cut)]))
        nearest = np.clip(self.column.unsorted(), *self.column.at(np.array([cut, n - cut - 1])))
        return np.asarray(wide + (wide - nearest) / (n - 2 * cut - 1))

    def linearization(self, *columns: Floats) -> Linearization | None:
        """By the winsorized mean, with a term for each cut in case it falls at a gap."""
        if not self.proportion:
            return None
        low, high = (QuantileBand(self.column, q) for q in (self.proportion, 1 - self.proportion))
        x = columns[0]
        estimate = self.estimate
        kept = 1 - 2 * self.proportion
        winsorized = x.clip(low.value, high.value)
        winsorized -= low.value

        def finish(means: Floats, own: Floats) -> Floats:
            cuts = high.area(means[2], own[2]) - low.area(means[1], own[1])
            return np.asarray(estimate + (means[0] - own[0] + cuts) / kept)

        return Linearization([winsorized, low.in_tail(x), high.in_tail(x)], finish)

    def of_rows(self, *columns: Floats) -> Floats:
        n, cut = columns[0].shape[1], int(self._cut(columns[0].shape[1]))
        return np.asarray(np.sort(columns[0])[:, cut : n - cut].mean(axis=1))


@Statistic("mad", kind="spread", limits=NON_NEGATIVE)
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

    def linearization(self, *columns: Floats) -> None:
        """Its influence values would need estimates of the density."""

    def of_rows(self, *columns: Floats) -> Floats:
        return super().of_rows(np.abs(columns[0] - super().of_rows(*columns)[:, None]))
