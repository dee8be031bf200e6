"""What is resampled: units within strata, and the rows that each unit holds."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from howsure.arrays import Array, Floats, Ints, among, at, narrow, ones, order_of
from howsure.errors import HowsureError
from howsure.lazy import lazy

MAX_EXPANDED = 100_000_000
_FEW_KINDS = 8  # Up to here, a pass for each kind is quicker than a sort.

Dependence = Literal["rows", "clusters", "pairs", "series"]
UNIT_NAMES = {"rows": "row", "clusters": "cluster", "pairs": "pair", "series": "time point"}


@dataclass(frozen=True)
class Units:
    """Units, numbered stratum by stratum. Each may stand for several identical `copies`."""

    bounds: Ints
    copies: Ints | None = None
    factors: tuple[Ints, ...] = ()  # Where clusters cross, each unit's cluster of each kind.

    def __len__(self) -> int:
        length: int = self.bounds.item(-1)
        return length

    @lazy
    def sizes(self) -> Ints:
        """Units in each stratum, counting copies."""
        if self.copies is None:
            return self.bounds[1:] - self.bounds[:-1]
        return np.add.reduceat(self.copies, self.bounds[:-1])

    @lazy
    def total(self) -> int:
        return int(self.sizes.sum())

    @lazy
    def stratum(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), np.diff(self.bounds))

    def check_varied(self, dependence: Dependence) -> None:
        if self.sizes.max() < 2:
            raise HowsureError(
                f"Every stratum has one {UNIT_NAMES[dependence]}, so no resample could differ from "
                "the data. Merge the strata into larger ones."
            )

    def take(self, positions: Ints) -> "Units":
        """Those at some rising positions, in the strata that still have any."""
        copies = at(self.copies, positions)
        copies = None if copies is None or (copies == 1).all() else copies
        return Units(np.unique(np.searchsorted(positions, self.bounds)), copies)

    @property
    def count_type(self) -> type[np.generic]:
        """The least that holds how often a unit is drawn."""
        return np.uint16 if self.copies is None else np.float64

    def repeats(self) -> Floats:
        """The copies of each unit. Do not write to it."""
        if self.copies is None:
            return ones(len(self))
        return self.copies.astype(np.float64)


@dataclass(frozen=True)
class Rows:
    """The rows of one group. Without `unit`, the i-th row is the i-th unit."""

    index: Ints | None  # Positions among the rows in use; None for all of them, in order.
    unit: Ints | None = None
    weights: Floats | None = None
    counts: Floats | None = None  # Only within clusters: elsewhere counts are a unit's copies.

    @property
    def plain(self) -> bool:
        return self.unit is None and self.weights is None and self.counts is None

    def of(self, column: Array) -> Array:
        return np.asarray(at(column, self.index))

    def take(self, positions: Ints) -> "Rows":
        others = (at(each, positions) for each in (self.unit, self.weights, self.counts))
        return Rows(among(self.index, positions), *others)

    def by_unit(self, values: Floats, units: int) -> Floats:
        if self.unit is None:
            return values
        return np.asarray(np.bincount(self.unit, values, units), dtype=np.float64)


@dataclass(frozen=True)
class Design:
    """Codes for each row in use. `cluster` is whatever binds rows: a cluster, pair or time.

    Where clusters cross, `factors` has each kind, and `cluster` their combinations. Where the rows
    are a domain, `stratum_sizes` has the units that each row's stratum has in the whole design;
    or for a series, `time_points` has each row's place among those of the whole table.
    """

    length: int
    cluster: Ints | None = None
    strata: Ints | None = None
    counts: Ints | None = None
    weights: Floats | None = None
    stratum_sizes: Ints | None = None
    factors: tuple[Ints, ...] = ()
    groups_are_domains: bool = False  # Otherwise each group's size was fixed.
    time_points: Ints | None = None

    def size(self, rows: Ints | None) -> int:
        """The number of rows that these stand for."""
        if self.counts is None:
            return self.length if rows is None else len(rows)
        return int(at(self.counts, rows).sum())

    def take(self, rows: Ints) -> "Design":
        codes = (self.cluster, self.strata, self.counts, self.weights, self.stratum_sizes)
        cluster, strata, counts, weights, sizes = (at(each, rows) for each in codes)
        factors, joint = tuple(each[rows] for each in self.factors), self.groups_are_domains
        times = at(self.time_points, rows)
        return Design(len(rows), cluster, strata, counts, weights, sizes, factors, joint, times)

    def expanded(self) -> tuple["Design", Ints | None]:
        """Counts written out as rows, and if there were any, the row that each came from."""
        if self.counts is None:
            return self, None
        check_expansion(self.size(None))
        rows = np.repeat(np.arange(self.length), self.counts)
        return replace(self, counts=None).take(rows), rows


def check_expansion(rows: int) -> None:
    if rows > MAX_EXPANDED:
        raise HowsureError(
            f"This call must write out all {rows:,} rows that counts stands for, and the limit "
            f"is {MAX_EXPANDED:,}. Use a built-in statistic with bootstrap or compare."
        )


def split(codes: Ints, kinds: int, rows: Ints | None = None) -> list[Ints]:
    """The rows that have each code."""
    codes = at(codes, rows)
    if kinds <= _FEW_KINDS:
        parts = (among(rows, np.flatnonzero(codes == code)) for code in range(kinds))
        return [narrow(part, len(codes)) for part in parts]
    ends = np.cumsum(np.bincount(codes, minlength=kinds))[:-1]
    return np.split(narrow(among(rows, order_of(codes, kinds))), ends)
