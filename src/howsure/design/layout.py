"""Lay a design's rows out as units: by stratum, by cluster, or with equal rows merged."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Array, Ints, among, at, distinct, narrow, spans
from howsure.design.units import Design, Rows, Units

HEAVY = 100  # One binomial draw costs about as much as this many picks.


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
            rows, strata = among(rows, kept), at(strata, kept)
    bounds = np.array([0, length if rows is None else len(rows)])
    if sorting := [key for key in (copies, strata) if key is not None]:
        order = narrow(np.lexsort(sorting))
        rows, copies = among(rows, order), at(copies, order)
        bounds = _bounds(at(strata, order), len(order))
        place = np.empty_like(order)
        place[order] = np.arange(len(order), dtype=order.dtype)
        home = at(place, home)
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
        return [column[among(rows, places)] for column in columns]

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
    key = at(cluster, everyone)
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
