"""The rows in use, in the order that they are used, split into segments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.arrays import Array, Ints, among, at
from howsure.data.columns import Column
from howsure.data.table import Table
from howsure.design.units import Design, split
from howsure.diagnostics.data import of_gaps
from howsure.diagnostics.notes import Note, note
from howsure.errors import HowsureError, listing
from howsure.estimators.plug_in.estimator import Study
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.options import Settings
from howsure.sources import designs
from howsure.sources.designs import Named
from howsure.sources.rows import KeptRows, placed, select

MAX_SEGMENTS = 100_000


@dataclass(frozen=True)
class Segment:
    """`rows` are positions among the rows in use, or None for all of them."""

    label: dict[str, Any]
    rows: Ints | None
    dropped: int
    notes: tuple[Note, ...]
    study: Callable[[ModelFrame, dict[Any, Ints | None], int], Study] = Study  # Starts its study.


@dataclass(frozen=True)
class Selection:
    """The rows in use, in the order that they are used, with their design and segments."""

    table: Table
    kept: Ints | None  # Their positions in the table, or None for all in order.
    named: Named
    design: Design
    times: Array | None
    segments: list[Segment]
    lost_groups: Column | None = None  # The group of each row that was dropped.

    def column(self, name: str) -> Column:
        return self.table[name].take(self.kept)


def selection_of(
    table: Table, in_use: Sequence[Column], named: Named, settings: Settings
) -> Selection:
    """`in_use` has the columns, besides the options', in which a missing value drops the row."""
    labels = [column for option in ("by", "group", "pair") for column in named.get(option, ())]
    selection = select(table, [*in_use, *labels], settings.where, settings.missing)
    kept, times = _arranged(named, selection.kept, settings)
    if times is None and named and designs.scheme_of(settings).is_serial:
        times = np.arange(table.length)  # Options may tie rows together, or leave gaps.
    taken = {option: [column.take(kept) for column in each] for option, each in named.items()}
    design = designs.design_of(taken, table.length if kept is None else len(kept), times)
    segments = _segments(named.get("by"), replace(selection, kept=kept), design, times)
    lost = named["group"][0].take(selection.dropped) if "group" in named else None
    return Selection(table, kept, taken, design, times, segments, lost)


def _arranged(named: Named, kept: Ints | None, settings: Settings) -> tuple[Ints | None, Any]:
    """Less the rows that stand for none, and for a series in order, with its times."""
    designs.check_complete(named, kept)
    if "counts" in named and not (counts := designs.counts_of(named["counts"][0].take(kept))).all():
        kept = among(kept, np.flatnonzero(counts))
    if "time" not in named:
        return kept, kept if designs.scheme_of(settings).is_serial else None
    times = designs.times_of(named["time"][0].take(kept))
    if (times[1:] >= times[:-1]).all():
        return kept, times
    order = np.argsort(times, kind="stable")
    return among(kept, order), times[order]


def _segments(
    by: list[Column] | None, selection: KeptRows, design: Design, times: Array | None
) -> list[Segment]:
    def segment(label: dict[str, Any], rows: Ints | None, dropped: int) -> Segment:
        notes = list(
            of_dropped(dropped, design.length if rows is None else len(rows), selection.lacking)
        )
        if times is not None:
            notes += of_gaps(at(times, rows))
        return Segment(label, rows, dropped, (*notes, *shared))

    shared: list[Note] = []
    if by is None:
        return [segment({}, None, len(selection.dropped))]
    dropped = placed(selection.dropped, by)
    unplaced = len(selection.dropped) - len(dropped)
    holed = [column.name for column in by if column.name in selection.lacking]
    shared += of_dropped(unplaced, design.length + len(dropped), holed)
    kept = np.arange(design.length) if selection.kept is None else selection.kept
    codes, labels = designs.factor([column.take(np.concatenate([kept, dropped])) for column in by])
    if len(labels) > MAX_SEGMENTS:
        raise HowsureError(
            f"by gives {len(labels):,} segments, over the limit of {MAX_SEGMENTS:,}."
        )
    lost, names = np.bincount(codes[len(kept) :], minlength=len(labels)), [c.name for c in by]
    parts = zip(labels, split(codes[: len(kept)], len(labels)), lost.tolist(), strict=True)
    return [segment(dict(zip(names, cells, strict=True)), rows, n) for cells, rows, n in parts]


def of_dropped(count: int, kept: int, columns: Sequence[str]) -> list[Note]:
    facts = {"count": count, "total": kept + count, "columns": listing(sorted(columns))}
    return [note("dropped-rows", count > 0.05 * (kept + count), **facts)] if count else []
