"""What is resampled: units within strata, and the rows that each unit holds."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from howsure.arrays import Array, Floats, Ints, distinct
from howsure.errors import HowsureError
from howsure.lazy import lazy

HEAVY = 100  # One binomial draw costs about as much as this many picks.
MAX_EXPANDED = 100_000_000

Dependence = Literal["rows", "clusters", "pairs", "series"]
UNIT_NAMES = {"rows": "row", "clusters": "cluster", "pairs": "pair", "series": "time point"}


@dataclass(frozen=True)
class Units:
    """Units, numbered stratum by stratum. Each may stand for several identical `copies`."""

    bounds: Ints
    copies: Ints | None = None

    def __len__(self) -> int:
        return int(self.bounds[-1])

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

    def repeats(self) -> Floats:
        return np.ones(len(self)) if self.copies is None else self.copies.astype(np.float64)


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
        return column if self.index is None else column[self.index]

    def by_unit(self, values: Floats, units: int) -> Floats:
        if self.unit is None:
            return values
        return np.asarray(np.bincount(self.unit, values, units), dtype=np.float64)


@dataclass(frozen=True)
class Design:
    """Codes for each row in use. `cluster` is whatever binds rows: a cluster, pair or time."""

    length: int
    cluster: Ints | None = None
    strata: Ints | None = None
    counts: Ints | None = None
    weights: Floats | None = None

    def size(self, rows: Ints | None) -> int:
        """The number of rows that these stand for."""
        if self.counts is None:
            return self.length if rows is None else len(rows)
        return int((self.counts if rows is None else self.counts[rows]).sum())

    def take(self, rows: Ints) -> "Design":
        codes = (self.cluster, self.strata, self.counts, self.weights)
        return Design(len(rows), *(_at(each, rows) for each in codes))

    def expanded(self) -> tuple["Design", Ints]:
        """Counts written out as rows, and the row that each came from."""
        if self.counts is None:
            return self, np.arange(self.length)
        check_expansion(self.size(None))
        rows = np.repeat(np.arange(self.length), self.counts)
        return replace(self, counts=None).take(rows), rows


@dataclass(frozen=True)
class Layout:
    """Units that are drawn together, and the groups that share them."""

    units: Units
    parts: tuple[Rows, ...]
    home: Ints | None = None  # The unit of each given row, where that is not its position.


def _at(column: Array | None, rows: Ints | None) -> Array | None:
    return column if column is None or rows is None else column[rows]


def _bounds(strata: Ints | None, length: int) -> Ints:
    if strata is None:
        return np.array([0, length])
    return np.concatenate([[0], np.flatnonzero(np.diff(strata)) + 1, [length]])


def arrange(design: Design, groups: list[Ints | None], merge: list[Array] | None = None) -> Layout:
    """Lay out groups that share their clusters, or one group of rows.

    Rows that agree in the `merge` columns may become copies of one unit, which is far quicker
    to draw from when the data is mostly zeros or has few distinct values.
    """
    if design.cluster is not None:
        return _of_clusters(design, design.cluster, groups)
    [rows] = groups
    strata, copies = _at(design.strata, rows), _at(design.counts, rows)
    length, home = design.length if rows is None else len(rows), None
    if merge is not None and copies is None and length >= 8 * HEAVY:
        keys = [c for c in (*merge, design.weights, design.strata) if c is not None]
        if merged := _merge([key if rows is None else key[rows] for key in keys]):
            kept, copies, home = merged
            rows, strata = kept if rows is None else rows[kept], _at(strata, kept)
    if sorting := [key for key in (copies, strata) if key is not None]:
        order = np.lexsort(sorting)
        rows = order if rows is None else rows[order]
        strata, copies = _at(strata, order), _at(copies, order)
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        home = place if home is None else place[home]
    units = Units(_bounds(strata, length if rows is None else len(rows)), copies)
    return Layout(units, (Rows(rows, weights=_at(design.weights, rows)),), home)


def _hash(columns: list[Array]) -> Array:
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed ^= column.astype(np.float64).view(np.uint64)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return mixed


def _merge(columns: list[Array]) -> tuple[Ints, Ints, Ints] | None:
    """Keep one of each row that occurs very often. Give kept rows, copies, and each row's home."""
    length = len(columns[0])
    step = max(1, min(length // 512, HEAVY // 4))
    probe = _hash([column[::step] for column in columns])
    hashes, first, seen = np.unique(probe, return_index=True, return_counts=True)
    often = seen * step >= HEAVY * 2
    if seen[often].sum() * step < length / 3:
        return None
    examples = first[often] * step
    twin = examples.take(np.searchsorted(hashes[often], _hash(columns)), mode="clip")
    alone = np.logical_or.reduce([column != column[twin] for column in columns])
    alone[examples] = True
    kept = np.flatnonzero(alone)
    twin[kept] = kept
    home = np.empty(length, np.int64)
    home[kept] = np.arange(len(kept))
    home = home[twin]
    return kept, np.bincount(home), home


def _of_clusters(design: Design, cluster: Ints, groups: list[Ints | None]) -> Layout:
    everyone = (
        groups[0] if len(groups) == 1 else np.concatenate([g for g in groups if g is not None])
    )
    key = cluster if everyone is None else cluster[everyone]
    kinds = int(key.max()) + 1
    if (own := _at(design.strata, everyone)) is not None:
        key = key + own * kinds
    present, home = distinct(key)
    strata = None if own is None else present // kinds
    counts = None if design.counts is None else design.counts.astype(np.float64)
    units = np.split(
        home, np.cumsum([len(rows) for rows in groups[:-1] if rows is not None], dtype=int)
    )
    parts = [
        Rows(rows, unit, _at(design.weights, rows), _at(counts, rows))
        for rows, unit in zip(groups, units, strict=True)
    ]
    return Layout(Units(_bounds(strata, len(present))), tuple(parts), home)


def check_expansion(rows: int) -> None:
    if rows > MAX_EXPANDED:
        raise HowsureError(
            f"This call must write out all {rows:,} rows that counts stands for, and the limit "
            f"is {MAX_EXPANDED:,}. Use a built-in statistic with bootstrap or compare."
        )


def split(codes: Ints, kinds: int, rows: Ints | None = None) -> list[Ints]:
    """The rows that have each code."""
    codes = codes if rows is None else codes[rows]
    order = np.argsort(codes.astype(np.uint16) if kinds < 2**16 else codes, kind="stable")
    ends = np.cumsum(np.bincount(codes, minlength=kinds))[:-1]
    return np.split(order if rows is None else rows[order], ends)
