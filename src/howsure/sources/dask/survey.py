"""The first pass: count the rows of each cell, and keep a few of them as a reference.

The reference centres the features, names the classes and is what a plot shows.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Floats, Ints
from howsure.data.column_types import Column, Dates
from howsure.errors import HowsureError
from howsure.expressions.rows import evaluate
from howsure.schemes.keys import generator
from howsure.sources import designs
from howsure.sources.dask.graph import Partitions, add_up
from howsure.sources.dask.partition import Label, Partition, on_partition
from howsure.sources.dask.question import Question, built_ins
from howsure.sources.memory import encode
from howsure.sources.rows import placed
from howsure.statistics import encoding

MAX_LABELS = 10_000  # Of cells, and of strata.
MAX_CLASSES = 1000
EACH_CELL, ALL_CELLS = 1000, 100_000  # The most reference rows.


@dataclass(frozen=True)
class Cell:
    rows: int
    lines: int  # Its rows in the frame, each of which `counts` may make many.
    partitions: int
    fullest: tuple[int, int]  # The most rows that one partition has, and its number.

    def __add__(self, other: "Cell") -> "Cell":
        sums = self.rows + other.rows, self.lines + other.lines, self.partitions + other.partitions
        return Cell(*sums, max(self.fullest, other.fullest))


@dataclass(frozen=True)
class Survey:
    """`dropped` is by segment, under None for rows whose segment is itself missing."""

    length: int
    lacking: tuple[str, ...]
    dropped: dict[Label | None, int]
    lost_groups: frozenset[Any]  # Those that had a row dropped.
    kinds: frozenset[tuple[str, str]]  # Each column, with what it holds.
    cells: dict[Label, Cell] = field(default_factory=dict)
    strata: frozenset[Label] = frozenset()
    fragments: int = 0  # Clusters, counted once for each partition that has them.
    reference: Any = None
    lots: Floats = field(default_factory=lambda: np.empty(0))  # Rows with the lowest are kept.


def take_survey(question: Question, partitions: Partitions) -> Survey:
    work = functools.partial(on_partition, question, _survey)
    return partitions.reduce(work, functools.partial(_merge, question))


def _survey(part: Partition, number: int) -> Survey:
    lost = part.table.length, part.selection.lacking, _dropped(part), _lost_groups(part)
    if not len(part):
        labelled = (n for n in part.question.cell_columns if len(_of_dropped(part, n)))
        return Survey(*lost, _kinds(part, labelled))
    _check_values(part)
    strata = frozenset(part.strata[1] if part.strata else ())
    _check_labels(len(part.cells), len(strata))
    return Survey(
        *lost,
        _kinds(part, part.question.columns),
        {label: _cell(part, rows, number) for label, rows in part.cells.items()},
        strata,
        0 if part.clusters is None else len(pd.unique(part.clusters)),
        *_thinned(part, generator(number, "reference").random(len(part))),
    )


def _cell(part: Partition, rows: Ints | None, number: int) -> Cell:
    size = part.size(rows)
    return Cell(size, len(part if rows is None else rows), 1, (size, number))


def _merge(question: Question, parts: Sequence[Survey]) -> Survey:
    cells = add_up([part.cells for part in parts])
    strata = frozenset(label for part in parts for label in part.strata)
    kinds = frozenset(kind for part in parts for kind in part.kinds)
    lost = frozenset(label for part in parts for label in part.lost_groups)
    _check_labels(max(len(cells), len(lost)), len(strata))
    _check_kinds(kinds)
    reference, lots = None, np.concatenate([part.lots for part in parts])
    if cells:
        rows = pd.concat([part.reference for part in parts if part.cells], ignore_index=True)
        reference, lots = _thinned(Partition(question, rows), lots)
    return Survey(
        sum(part.length for part in parts),
        tuple(dict.fromkeys(name for part in parts for name in part.lacking)),
        add_up([part.dropped for part in parts]),
        lost,
        kinds,
        cells,
        strata,
        sum(part.fragments for part in parts),
        reference,
        lots,
    )


def _dropped(part: Partition) -> dict[Label | None, int]:
    by = [part.table[name] for name in part.question.options.get("by", ())]
    rows = placed(part.selection.dropped, by)
    found: dict[Label | None, int] = {None: len(part.selection.dropped) - len(rows)}
    if not by or not len(rows):
        return found | ({(): len(rows)} if len(rows) else {})
    codes, labels = designs.factor([column.take(rows) for column in by])
    _check_labels(len(labels), 0)
    return found | dict(zip(labels, np.bincount(codes).tolist(), strict=True))


def _of_dropped(part: Partition, name: str) -> Column:
    """A column's values in the dropped rows that have one."""
    return part.table[name].take(part.selection.dropped).present()


def _lost_groups(part: Partition) -> frozenset[Any]:
    columns = (_of_dropped(part, name) for name in part.question.options.get("group", ()))
    return frozenset(label for column in columns if len(column) for label in column.factor()[1])


def _check_values(part: Partition) -> None:
    """Bad values are refused here, where their count is a partition's and not the reference's."""
    calls = built_ins(part.question.terms)
    encode([u for u in calls if u.statistic.encode is encoding.numbers], part.column, len(part))
    _ = part.weights


def _kinds(part: Partition, names: Iterable[str]) -> frozenset[tuple[str, str]]:
    filled = (name for name in names if not part.table[name].is_blank)
    return frozenset((part.table.resolve(name), _kind(part.table[name])) for name in filled)


def _kind(column: Column) -> str:
    """What must agree between partitions, for their labels to sort and compare alike."""
    kind = column.type
    order = f" in the order {list(kind.order)}" if kind.order else ""
    zones = (
        f" in {', '.join(map(str, kind.zones))}" if isinstance(kind, Dates) and kind.zones else ""
    )
    return kind.holds + order + zones


def _check_kinds(kinds: frozenset[tuple[str, str]]) -> None:
    seen: dict[str, str] = {}
    for name, kind in sorted(kinds):
        if seen.setdefault(name, kind) != kind:
            raise HowsureError(
                f"Column {name!r} holds {seen[name]} in some partitions and {kind} in others. "
                "Give it one type when it is read."
            )


def _check_labels(cells: int, strata: int) -> None:
    for count, what in ((cells, "segments and groups"), (strata, "strata")):
        if count > MAX_LABELS:
            raise HowsureError(
                f"There are more than {MAX_LABELS:,} {what}, the limit for a Dask frame. "
                "Merge some, or choose some with where. For ids, use cluster."
            )


def _thinned(part: Partition, lots: Floats) -> tuple[Any, Floats]:
    kept = np.unique(np.concatenate([*_of_cells(part, lots), *class_examples(part)]))
    return part.frame.take(part.positions()[kept]).reset_index(drop=True), lots[kept]


def _of_cells(part: Partition, lots: Floats) -> Iterator[Ints]:
    """A random few rows of each cell, from two clusters if it has two."""
    most = min(EACH_CELL, ALL_CELLS // len(part.cells))
    for each in part.cells.values():
        rows = np.arange(len(part)) if each is None else each
        yield rows if len(rows) <= most else rows[np.argpartition(lots[rows], most)[:most]]
        if part.clusters is not None:
            yield rows[[part.clusters[rows].argmin(), part.clusters[rows].argmax()]]


def class_examples(part: Partition) -> Iterator[Ints]:
    """A row for each class that a metric will meet."""
    for call, node in part.question.classified:
        values = evaluate(node, part.column).values
        first = np.flatnonzero(~pd.Series(values).duplicated().to_numpy())
        if len(first) > MAX_CLASSES:
            part.inputs(part.question.terms)  # Scores in place of labels have a better refusal.
            raise HowsureError(
                f"{call.statistic.name} has more than {MAX_CLASSES:,} classes, the limit for a "
                "Dask frame. Check its columns, or merge rare classes."
            )
        yield first
