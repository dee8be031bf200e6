"""A few values that stand for a column, and have the same quantiles in every resample.

A resample's quantile stays within a narrow band of ranks, so the values on either side are merged.
Independent rows keep every value in the band. Under clusters or weights each unit's values there
are binned, more finely near the estimate, which is exact.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np

from howsure.arrays import Array, Bools, Floats
from howsure.design.draws import CountDraw, Draw
from howsure.design.units import split
from howsure.sources.lazy.units import Parts, Totals
from howsure.statistics.base import Direct
from howsure.statistics.order import Sorted

_REACH = 9.2  # Standard deviations of the rank. A resample goes further once in 1e18 times.
_ROUNDS = 8
_BINS = 8  # For each unit, as the distance from the estimate grows by a factor of e.
_TINY = 1e-300


class Reweighted(Direct):
    """A `rule` of values that belong to a sample's units, whose counts `weigh` makes weights."""

    def __init__(self, rule: Sorted, weigh: Callable[[Array], Array] = np.asarray) -> None:
        self.domain, self.levels, self.ecdf = rule.domain, rule.levels, rule.ecdf
        self._rule, self._weigh = rule, weigh

    def values(self, draw: Draw) -> Floats:
        return self._rule.values(CountDraw(draw.units, self._weigh(draw.counts), draw.sizes))


@dataclass(frozen=True)
class Column:
    """A column `x` in the domain that these `rows` of the sample are in."""

    parts: Parts
    x: nw.Expr
    rows: Bools
    levels: Sequence[float]
    centres: Floats  # By cell: any value among the others.

    def of_rows(self) -> Totals:
        """By cell and stratum."""
        bins = self._located(lambda n, q: _REACH * np.sqrt(n * q * (1 - q)) + 50)
        return self._pieces(bins.ends, bins.ends, by="stratum")

    def of_units(self) -> Totals:
        """The width of the band comes from the units' weight on each side of the estimate."""
        bins = self._located(lambda n, q: 1)  # A trimmed mean's cut may be a row further out.
        error, mean = self._errors(self._pieces(bins.ends, bins.ends), bins.ends)
        near = bins.covering(error / 50)
        least = (near[:, 1::2] - near[:, ::2]).min(axis=1) / 2
        band = bins.covering(_REACH * error + 15 * mean[:, None] * np.ones_like(error))
        return self._pieces(bins.ends, band, bins.ends, _BINS, least)

    def _errors(self, found: Totals, ends: Floats) -> tuple[Floats, Floats]:
        """By cell: the standard error of the weight below each end, and a unit's mean weight."""
        mass, errors = found.values["mass"], []
        first, unit = np.unique(found.unit * len(ends) + found.cell, True, True)[1:]
        cell, masses = found.cell[first], np.bincount(unit, mass)
        totals = np.maximum(np.bincount(cell, masses), _TINY)
        for place, end in enumerate(ends.T):
            test = np.less_equal if place % 2 else np.less
            below = np.bincount(unit, mass * test(found.values["min_x"], end[found.cell]))
            scores = below - masses * (np.bincount(cell, below) / totals)[cell]
            errors.append(np.sqrt(np.bincount(cell, scores**2)))
        return np.transpose(errors), totals / np.maximum(np.bincount(cell, masses > 0), 1)

    def _located(self, margin: Callable[[Array, Array], Array | float]) -> "_Histogram":
        """Bins grow with the distance from a centre, which each round moves to the bin sought."""
        centres = self.centres[:, None]
        fineness = np.clip(2000 / len(centres), 4, 200)
        for _ in range(_ROUNDS):
            found = self._pieces(None, None, centres, fineness, by="cell")
            histogram = _Histogram(found, len(centres), self.levels, margin)
            if histogram.is_fine:
                break
            centres = histogram.middles
        return histogram

    def _pieces(
        self,
        exact: Floats | None,
        band: Floats | None,
        centres: Floats | None = None,
        fineness: float = 0,
        least: Floats | None = None,
        by: str = "unit",
    ) -> Totals:
        """Totals for runs of the sorted values. Arguments are by cell, and ranges are in pairs.

        Values in `exact` stay apart, the rest of `band` is binned, and each gap is one run.
        """
        parts, query = self.parts, self.parts.query()
        x = self.x
        inside = parts.constant(query, self.rows * 1.0)

        def each(by_cell: Floats) -> list[nw.Expr]:
            return [parts.constant(query, own[parts.cell]) for own in by_cell.T]

        def within(ranges: Floats) -> nw.Expr:
            tests = zip(each(ranges[:, ::2]), each(ranges[:, 1::2]), strict=True)
            return functools.reduce(lambda a, b: a | b, ((x >= a) & (x <= b) for a, b in tests))

        ranges = [own for own in (exact, band) if own is not None]
        passed = [x >= low for own in ranges for low in each(own[:, ::2])]
        passed += [x > high for own in ranges for high in each(own[:, 1::2])]
        keys = {} if exact is None else {"exact": nw.when(within(exact)).then(x).otherwise(0.0)}
        if centres is not None:
            centres = np.sort(centres)
            passed += [
                x > edge
                for edge in each(np.hstack([centres, centres[:, 1:] / 2 + centres[:, :-1] / 2]))
            ]
            distance = functools.reduce(nw.min_horizontal, ((x - c).abs() for c in each(centres)))
            floor = nw.lit(_TINY) if least is None else each(np.maximum(least, _TINY)[:, None])[0]
            bins = nw.max_horizontal(distance, floor).log() * float(fineness)
            if by == "unit":  # Each unit has other edges, or all replicates would lie on one grid.
                bins = bins + (parts.unit(query).abs() % 16).cast(nw.Float64) / 16
            keys["bin"] = (
                bins.floor()
                if band is None
                else nw.when(within(band)).then(bins.floor()).otherwise(0.0)
            )
        keys["run"] = functools.reduce(lambda a, b: a + b, (p.cast(nw.Int64) for p in passed))
        counts = parts.survey.times("counts", inside)
        sums = {"counts": counts, "mass": parts.survey.times("weights", counts)}
        if not self.rows.all():
            keys = {name: nw.when(inside > 0).then(key).otherwise(-1) for name, key in keys.items()}
        x = nw.when(inside > 0).then(x).otherwise(0.0) if not self.rows.all() else x
        return parts.totals(query, sums | {"total": x * sums["mass"]}, keys, {"x": x}, by)


def stand_ins(found: Totals) -> Floats:
    """The weighted mean of each run, which is exactly its value if it has only one."""
    means = found.values["total"] / np.maximum(found.values["mass"], _TINY)
    return np.clip(means, found.values["min_x"], found.values["max_x"])


class _Histogram:
    """Finds the bins that hold the ranks of each quantile, give or take a margin."""

    def __init__(
        self,
        found: Totals,
        cells: int,
        levels: Sequence[float],
        margin: Callable[[Array, Array], Array | float],
    ) -> None:
        values = found.values
        order = np.flatnonzero(values["counts"] > 0)
        order = order[np.argsort(values["min_x"][order])]
        self._bins = [order[own] for own in split(found.cell[order], cells)]
        self._values = values
        n, mass = (np.bincount(found.cell, values[name])[:, None] for name in ("counts", "mass"))
        q, sides = np.repeat(levels, 2), np.tile([-1, 1], len(levels))
        ranks = (n - 1) * q + 0.5 + sides * (0.51 + 1e-12 * n + margin(n, q))
        self._targets, self._sides = ranks * mass / np.maximum(n, 1), sides
        places = self._places(self._targets)
        low, high = values["min_x"][places], values["max_x"][places]
        self.ends, self.middles = np.where(sides < 0, low, high), low / 2 + high / 2
        few = values["rows"][places] <= np.maximum(4 * np.sqrt(n), 200)
        self.is_fine = bool((few | (low == high) | (n == 0)).all())

    def _places(self, targets: Floats) -> Array:
        return np.array(
            [
                own[np.searchsorted(np.cumsum(self._values["mass"][own])[:-1], wanted)]
                if len(own)
                else np.zeros(len(wanted), int)
                for own, wanted in zip(self._bins, targets, strict=True)
            ]
        )

    def covering(self, more: Floats) -> Floats:
        """`ends`, with this much more weight on each side."""
        places = self._places(self._targets + self._sides * more)
        return np.where(
            self._sides < 0, self._values["min_x"][places], self._values["max_x"][places]
        )
