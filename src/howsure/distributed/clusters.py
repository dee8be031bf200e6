"""Bring each cluster's totals together, so that clusters are drawn exactly as rows are."""

import functools
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Ints
from howsure.data.design import Units, split
from howsure.distributed.features import Recipe, Share
from howsure.distributed.graph import Partitions, active_client
from howsure.distributed.partition import Partition
from howsure.preparation.designs import check_nested

EACH_BLOCK = 200_000  # Fragments in a partition after the shuffle, where there are enough.
_KEYS = ("id", "cell", "stratum", "source")


def shuffled(recipe: Recipe, partitions: Partitions, width: int, fragments: int) -> Partitions:
    """A frame with a row for each fragment: the totals of one cluster, cell and partition."""
    columns = {key: np.empty(0, np.int64) for key in _KEYS}
    empty = pd.DataFrame(columns | {str(feature): np.empty(0) for feature in range(width)})
    frame = partitions.frame.map_partitions(
        _Fragments(recipe, empty), meta=empty, enforce_metadata=False, clear_divisions=True
    )
    blocks = min(len(partitions), -(-fragments // EACH_BLOCK))
    if blocks == 1:
        return Partitions(frame.repartition(npartitions=1), partitions.workers)
    method = "disk" if active_client() is None else "p2p"  # Neither holds all blocks in memory.
    frame = frame.shuffle("id", npartitions=blocks, shuffle_method=method)
    return Partitions(frame, partitions.workers)


class _Fragments:
    def __init__(self, recipe: Recipe, empty: Any) -> None:
        self.recipe, self.empty, self.token = recipe, empty, uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self.token

    def __call__(self, frame: Any, partition_info: Any = None) -> Any:
        part, found = Partition(self.recipe.question, frame), [self.empty]
        for cell, pool in self.recipe.pools(part):
            assert part.clusters is not None and pool.layout.home is not None
            ids = np.empty(len(pool.units), np.int64)
            ids[pool.layout.home] = pool.layout.parts[0].of(part.clusters)
            strata = np.zeros(len(ids), np.int64)
            if pool.problem.design.strata is not None:
                strata[pool.layout.home] = pool.layout.parts[0].of(pool.problem.design.strata)
            columns = (ids, cell, strata, partition_info["number"], *pool.features)
            found.append(pd.DataFrame(dict(zip(self.empty.columns, columns, strict=True))))
        return pd.concat(found, ignore_index=True)


def _rows_of(frame: Any, pools: list[list[int]]) -> Iterator[tuple[int, list[Ints]]]:
    """The fragments of each cell, for each pool that has any here."""
    rows = split(frame["cell"].to_numpy(), 1 + max(map(max, pools), default=0))
    for pool, cells in enumerate(pools):
        if any(len(rows[cell]) for cell in cells):
            yield pool, [rows[cell] for cell in cells]


def overlapping(blocks: Partitions, segments: list[list[int]]) -> set[int]:
    """The segments in which some cluster has rows in two of these cells."""
    return set(blocks.reduce(functools.partial(_overlapping, segments)))


def _overlapping(segments: list[list[int]], frame: Any, _: int) -> dict[int, int]:
    ids, found = frame["id"].to_numpy(), {}
    for segment, cells in _rows_of(frame, segments):
        held = np.concatenate([pd.unique(ids[rows]) for rows in cells])
        if len(pd.unique(held)) < len(held):
            found[segment] = 1
    return found


def cluster_shares(pools: list[list[int]], name: str, frame: Any) -> Iterator[tuple[int, Share]]:
    """A pool's features are those of each of its cells in turn."""
    ids, _, strata, sources = (frame[key].to_numpy() for key in _KEYS)
    features = [frame[column].to_numpy() for column in frame.columns[len(_KEYS) :]]
    if strata.any():
        check_nested(pd.factorize(ids)[0], strata, name)
    for pool, cells in _rows_of(frame, pools):
        rows = np.concatenate(cells)
        part = np.repeat(np.arange(len(cells)), [len(each) for each in cells])
        # A shuffle delivers fragments in any order, and sums depend on their order.
        order = np.lexsort([sources[rows], ids[rows], strata[rows]])
        rows, part = rows[order], part[order]
        fresh = np.concatenate([[True], ids[rows][1:] != ids[rows][:-1]])
        count, unit = int(fresh.sum()), np.cumsum(fresh) - 1
        totals = [np.bincount(part * count + unit, f[rows], len(cells) * count) for f in features]
        by_cell = np.reshape(totals, (len(features), len(cells), count)).transpose(1, 0, 2)
        own, starts = np.unique(strata[rows][fresh], return_index=True)
        units = Units(np.append(starts, count))
        yield pool, Share(units, np.ascontiguousarray(by_cell.reshape(-1, count)), own)
