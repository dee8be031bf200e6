"""What is resampled: units within strata, and the rows that each unit holds."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from howsure.arrays import Array, Floats, Ints, at, distinct, narrow, spans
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
        """The copies of each unit. It cannot be written to."""
        return np.broadcast_to(1.0 if self.copies is None else self.copies * 1.0, len(self))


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
        return Design(len(rows), *(at(each, rows) for each in codes))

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


def _bounds(strata: Ints | None, length: int) -> Ints:
    if strata is None:
        return np.array([0, length])
    return np.concatenate([[0], np.flatnonzero(strata[1:] != strata[:-1]) + 1, [length]])


def arrange(design: Design, groups: list[Ints | None], merge: list[Array] | None = None) -> Layout:
    """Lay out groups that share their clusters, or one group of rows.

    Rows that agree in the `merge` columns may become copies of one unit, which is far quicker
    to draw from when the data is mostly zeros or has few distinct values.
    """
    if design.cluster is not None:
        return _of_clusters(design, design.cluster, groups)
    [rows] = groups
    strata, copies = at(design.strata, rows), at(design.counts, rows)
    length, home = design.length if rows is None else len(rows), None
    if merge is not None and copies is None and length >= 8 * HEAVY:
        keys = [c for c in (*merge, design.weights, design.strata) if c is not None]
        if merged := _merge(keys, rows):
            kept, copies, home = merged
            rows, strata = kept if rows is None else rows[kept], at(strata, kept)
    bounds = np.array([0, length if rows is None else len(rows)])
    if sorting := [key for key in (copies, strata) if key is not None]:
        order = narrow(np.lexsort(sorting))
        rows, copies = order if rows is None else rows[order], at(copies, order)
        bounds = _bounds(at(strata, order), len(order))
        place = np.empty_like(order)
        place[order] = np.arange(len(order), dtype=order.dtype)
        home = place if home is None else place[home]
    return Layout(Units(bounds, copies), (Rows(rows, weights=at(design.weights, rows)),), home)


def _hash(columns: list[Array]) -> Array:
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed ^= column.astype(np.float64).view(np.uint64)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return mixed


def _merge(columns: list[Array], rows: Ints | None) -> tuple[Ints, Ints, Ints] | None:
    """Keep one of each row that occurs very often. Give kept rows, copies, and each row's home."""

    def cells(places: Any) -> list[Array]:
        return [column[places if rows is None else rows[places]] for column in columns]

    length = len(columns[0] if rows is None else rows)
    step = max(1, min(length // 512, HEAVY // 4))
    probe = _hash(cells(slice(None, None, step)))
    hashes, first, seen = np.unique(probe, return_index=True, return_counts=True)
    often = seen * step >= HEAVY * 2
    if seen[often].sum() * step < length / 3:
        return None
    hashes, examples = hashes[often], first[often] * step
    common, home, alone = cells(examples), np.empty(length, np.int64), np.empty(length, bool)
    for span in spans(length):
        own = cells(span)
        home[span] = twin = np.searchsorted(hashes[:-1], _hash(own))
        alone[span] = np.logical_or.reduce([a != b[twin] for a, b in zip(own, common, strict=True)])
    alone[examples] = True
    kept = np.flatnonzero(alone)
    home = np.searchsorted(kept, examples)[home]
    home[kept] = np.arange(len(kept))
    return kept, np.bincount(home), home


def _of_clusters(design: Design, cluster: Ints, groups: list[Ints | None]) -> Layout:
    everyone = (
        groups[0] if len(groups) == 1 else np.concatenate([g for g in groups if g is not None])
    )
    key = cluster if everyone is None else cluster[everyone]
    kinds = int(key.max()) + 1
    if (own := at(design.strata, everyone)) is not None:
        key = key + own * kinds
    present, home = distinct(key)
    strata = None if own is None else present // kinds
    counts = None if design.counts is None else design.counts.astype(np.float64)
    units = np.split(
        home, np.cumsum([len(rows) for rows in groups[:-1] if rows is not None], dtype=int)
    )
    parts = [
        Rows(rows, unit, at(design.weights, rows), at(counts, rows))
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
