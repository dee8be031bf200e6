"""Bring each cluster's totals together, so that clusters are drawn exactly as rows are."""

import functools
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from howsure.arrays import Ints
from howsure.design.units import Units, split
from howsure.estimators.plug_in.samples import Sample
from howsure.sources.dask.features import Recipe, Share
from howsure.sources.dask.graph import Partitions, active_client
from howsure.sources.dask.partition import Partition
from howsure.sources.designs import check_nested

EACH_BLOCK = 200_000  # Fragments in each partition that the shuffle takes or gives, at best.
MOST_CUTS = 2  # Blocks for each partition of rows: a shuffle's cost grows with their square.
# Narrow types make the shuffle lighter. The survey's MAX_LABELS keeps cells and strata within them.
_KEYS = {"id": np.int64, "cell": np.int16, "stratum": np.int16, "source": np.int32}


def shuffled(recipe: Recipe, partitions: Partitions, width: int, fragments: int) -> Partitions:
    """A frame with a row for each fragment: the totals of one cluster, cell and partition."""
    types = _KEYS | {str(feature): np.float64 for feature in range(width)}
    empty = pd.DataFrame({name: np.empty(0, dtype) for name, dtype in types.items()})
    frame = partitions.frame.map_partitions(
        _Fragments(recipe, empty), meta=empty, enforce_metadata=False, clear_divisions=True
    )
    blocks = min(MOST_CUTS * len(partitions), -(-fragments // EACH_BLOCK))
    # A shuffle holds several copies of each partition at once, so it is given small ones.
    frame = frame.repartition(npartitions=blocks)
    if blocks > 1:
        method = "disk" if active_client() is None else "p2p"  # The others hold every block.
        frame = frame.shuffle("id", shuffle_method=method)
    return Partitions(frame, partitions.workers)


class _Fragments:
    """Turns a partition's rows into fragments. Its token spares Dask from hashing the recipe."""

    def __init__(self, recipe: Recipe, empty: Any) -> None:
        self.recipe, self.empty, self.token = recipe, empty, uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self.token

    def __call__(self, frame: Any, partition_info: Any = None) -> Any:
        _free_spare_memory()
        part, found = Partition(self.recipe.question, frame), []
        for cell, sample in self.recipe.samples(part):
            ids, strata = (_by_unit(sample, x) for x in (part.clusters, sample.model.design.strata))
            values = (ids, cell, strata, partition_info["number"], *sample.features)
            columns = dict(zip(self.empty.columns, values, strict=True))
            found.append(pd.DataFrame(columns, copy=False).astype(_KEYS))
        return pd.concat(found, ignore_index=True) if found else self.empty


def _free_spare_memory() -> None:
    """Arrow keeps what the shuffle has freed, and Dask counts that against a worker's limit."""
    pa.default_memory_pool().release_unused()


def _by_unit(sample: Sample, values: Ints | None) -> Ints:
    """The value that all the rows of each cluster share, or 0 without `values`."""
    found = np.zeros(len(sample.units), np.int64)
    if values is not None:
        found[sample.layout.home] = sample.layout.parts[0].of(values)
    return found


def _rows_of(frame: Any, samples: list[list[int]]) -> Iterator[tuple[int, list[Ints]]]:
    """The fragments of each cell, for each pool that has any here."""
    rows = split(frame["cell"].to_numpy(np.int64), 1 + max(map(max, samples), default=0))
    for sample, cells in enumerate(samples):
        if any(len(rows[cell]) for cell in cells):
            yield sample, [rows[cell] for cell in cells]


def overlapping(blocks: Partitions, segments: list[list[int]]) -> list[list[int]]:
    """Those of the segments, each given as its cells, in which a cluster has rows in two cells."""
    found: Any = blocks.reduce(functools.partial(_overlapping, segments)) if segments else {}
    return [cells for segment, cells in enumerate(segments) if segment in found]


def _overlapping(segments: list[list[int]], frame: Any, _: int) -> dict[int, int]:
    ids, found = frame["id"].to_numpy(), {}
    for segment, cells in _rows_of(frame, segments):
        held = np.concatenate([pd.unique(ids[rows]) for rows in cells])
        if len(pd.unique(held)) < len(held):
            found[segment] = 1
    return found


def cluster_shares(samples: list[list[int]], name: str, frame: Any) -> Iterator[tuple[int, Share]]:
    """A pool's features are those of each of its cells in turn."""
    _free_spare_memory()
    ids, _, strata, sources = (frame[key].to_numpy(np.int64) for key in _KEYS)
    features = [frame[column].to_numpy() for column in frame.columns[len(_KEYS) :]]
    if strata.any():
        check_nested(pd.factorize(ids)[0], strata, name)
    for sample, cells in _rows_of(frame, samples):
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
        yield sample, Share(units, np.ascontiguousarray(by_cell.reshape(-1, count)), own)
