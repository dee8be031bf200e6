"""The rows in use, in the order that they are used, split into segments."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from howsure.arrays import Array, Bools, Ints, among, at
from howsure.data.columns import Column
from howsure.data.table import Table
from howsure.design.units import Design, split
from howsure.diagnostics.data import DominantUnit, of_gaps
from howsure.diagnostics.notes import Note, note
from howsure.errors import HowsureError, listing
from howsure.expressions.labels import absent_labels
from howsure.expressions.syntax import Node, parse
from howsure.options import Settings
from howsure.sources import designs
from howsure.sources.designs import Named
from howsure.sources.naming import UnitNames
from howsure.sources.rows import placed, select

MAX_SEGMENTS = 100_000


@dataclass(frozen=True)
class Segment:
    """`rows` are positions among the rows in use, or None for all of them."""

    label: dict[str, Any]
    rows: Ints | None
    incomplete: int  # Rows that no term could use.
    of_incomplete: tuple[Note, ...] = ()
    other_notes: tuple[Note, ...] = ()
    unmatched: int = 0  # Rows of a pair that lack their partner.
    names: UnitNames | None = None  # Unless the rows in use only stand for others.
    has_order: bool = False  # The first `by` column holds numbers, dates or ordered categories.

    @property
    def dropped(self) -> int:
        return self.incomplete + self.unmatched

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.of_incomplete, *self.other_notes)

    def named(self, found: Note, columns: Sequence[str]) -> Note:
        """The note as users get it. One about a unit names it, with its values in some columns."""
        if not isinstance(found, DominantUnit):
            return found
        rows = np.array(found.rows, np.int64)
        if found.in_segment and self.rows is not None:
            rows = self.rows[rows[rows < len(self.rows)]]
        if self.names is None or not len(rows):
            return Note(found.code, found.message, found.remedy, found.doubt)
        unit = self.names(rows, found.columns or columns)
        return note(found.code, found.doubt, unit=unit, share=found.share)


@dataclass(frozen=True)
class Selection:
    """The rows in use, in the order that they are used, with their design and segments."""

    table: Table
    kept: Ints | None  # Their positions in the table, or None for all in order.
    named: Named
    design: Design
    times: Array | None
    segments: list[Segment]
    lost: Named = field(default_factory=dict)  # The options' columns, for rows that were dropped.
    lacking: tuple[str, ...] = ()  # The columns whose missing values dropped rows.

    def column(self, name: str) -> Column:
        return self.table[name].take(self.kept)

    def count(self, rows: Ints | None, mask: Bools | None = None) -> int:
        """How many of the table's rows these rows in use stand for, where any `mask` holds."""
        if self.table.repeats is not None:
            repeats = at(self.table.repeats, self.kept)
            return int(at(repeats if mask is None else repeats * mask, rows).sum())
        if mask is not None:
            return int(np.count_nonzero(at(mask, rows)))
        return self.design.length if rows is None else len(rows)


def selection_of(
    table: Table, in_use: Sequence[Column], named: Named, settings: Settings
) -> Selection:
    """`in_use` has the columns, besides the options', in which a missing value drops the row."""
    labels = [column for option in ("by", "group", "pair") for column in named.get(option, ())]
    written = of_labels([parse(settings.where)], table) if isinstance(settings.where, str) else ()
    selection = select(table, [*in_use, *labels], settings.where, settings.missing)
    kept, times = _arranged(named, selection.kept, settings)
    if times is None and named and designs.scheme_of(settings).is_serial:
        times = np.arange(table.length)  # Options may tie rows together, or leave gaps.
    taken = {option: [column.take(kept) for column in each] for option, each in named.items()}
    design = designs.design_of(taken, table.length if kept is None else len(kept), times)
    lost = {option: [c.take(selection.dropped) for c in each] for option, each in named.items()}
    if design.factors:
        crossed = [column.name for column in named["cluster"]]
        written += (note("multiway", False, columns=listing(crossed), joined=":".join(crossed)),)
    whole = Selection(table, kept, taken, design, times, [], lost, selection.lacking)
    names = UnitNames(table, kept, named) if table.repeats is None else None
    segments = _segments(named.get("by"), whole, selection.dropped, written, names)
    return replace(whole, segments=segments)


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
    by: list[Column] | None,
    selection: Selection,
    incomplete: Ints,
    written: Sequence[Note],
    unit_names: UnitNames | None,
) -> list[Segment]:
    def segment(label: dict[str, Any], rows: Ints | None, dropped: int) -> Segment:
        gaps = () if times is None else of_gaps(at(times, rows))
        lost = tuple(of_dropped(dropped, selection.count(rows), selection.lacking))
        return Segment(label, rows, dropped, lost, (*gaps, *shared), 0, unit_names, has_order)

    table, design, times = selection.table, selection.design, selection.times
    shared, has_order = list(written), False
    if by is None:
        return [segment({}, None, table.count(incomplete))]
    dropped = placed(incomplete, by)
    unplaced = table.count(incomplete) - table.count(dropped)
    holed = [column.name for column in by if column.name in selection.lacking]
    shared += of_dropped(unplaced, selection.count(None) + table.count(dropped), holed)
    kept = np.arange(design.length) if selection.kept is None else selection.kept
    codes, labels = designs.factor([column.take(np.concatenate([kept, dropped])) for column in by])
    if len(labels) > MAX_SEGMENTS:
        raise HowsureError(
            f"by gives {len(labels):,} segments, over the limit of {MAX_SEGMENTS:,}."
        )
    lost = np.bincount(codes[len(kept) :], at(table.repeats, dropped), len(labels)).astype(np.int64)
    names = [column.name for column in by]
    has_order = bool(by[0].type.order) or all(_sorts_by_value(cells[0]) for cells in labels)
    parts = zip(labels, split(codes[: len(kept)], len(labels)), lost.tolist(), strict=True)
    return [segment(dict(zip(names, cells, strict=True)), rows, n) for cells, rows, n in parts]


def _sorts_by_value(label: Any) -> bool:
    """Text does only if it starts with a year, as in 2024-01."""
    return not isinstance(label, str) or label[:4].isdigit()


def of_dropped(count: int, kept: int, columns: Sequence[str]) -> list[Note]:
    facts = {"count": count, "total": kept + count, "columns": listing(sorted(columns))}
    return [note("dropped-rows", count > 0.05 * (kept + count), **facts)] if count else []


def of_labels(nodes: Iterable[Node], table: Table) -> tuple[Note, ...]:
    """Refuse a misspelt label in these expressions, and note any that just never occurs."""
    absent = dict.fromkeys(
        each for node in nodes for each in absent_labels(node, table.__getitem__)
    )
    return tuple(note("absent-label", False, column=name, label=label) for name, label in absent)
