"""What every format offers, and the trimming of rows that text files and workbooks share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from howsure.errors import HowsureError, counted
from howsure.files.columns import Role
from howsure.files.layout import Layout, Row, count_footer, first_cell, is_value
from howsure.files.numbers import Convention
from howsure.files.options import ReadOptions
from howsure.files.totals import CHOICE, TOTAL, closing_totals
from howsure.files.wording import Weighty, quoted, row_list, setting


@dataclass
class Cells:
    """The cells of some columns, each row's number as a person counts, and what to say of them."""

    frame: pl.DataFrame
    rows: pl.Series
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    dropped: int = 0
    may_have_totals: bool = False  # Parquet and JSON come from programs, which add none.

    def remove(self, numbers: list[int]) -> None:
        if numbers:
            keep = ~self.rows.is_in(numbers)
            self.frame, self.rows = self.frame.filter(keep), self.rows.filter(keep)

    def leave_out_totals(self, numbers: list[int]) -> None:
        self.remove(numbers)
        self.assumptions.append(f"Left out the totals in {row_list(numbers)}.")


class Table(Protocol):
    """A file whose column names are known and whose cells can be fetched."""

    @property
    def names(self) -> list[str]: ...

    @property
    def convention(self) -> Convention: ...

    def fetch(self, roles: Mapping[str, Role], options: ReadOptions) -> Cells: ...


@dataclass(frozen=True)
class Body:
    """All rows below the header: lazily as text, and the first and last of them as lists."""

    text: pl.LazyFrame
    head: list[Row]
    tail: list[Row]
    uneven: Mapping[int, Row] = field(default_factory=dict)
    may_have_blanks: bool = True


def visible_names(layout: Layout, head: list[Row], complete: bool) -> dict[str, int]:
    """Names and positions, less the unnamed columns that spare separators leave empty."""
    used = {
        p for row in head[max(layout.start - 1, 0) :] for p, cell in enumerate(row) if cell.strip()
    }
    inside = range(0) if complete else range(min(used, default=0), max(used, default=0))
    return {
        name: position
        for position, name in enumerate(layout.names)
        if position in used or position in inside or not name.startswith("column_")
    }


def row_numbers(first: int, count: int) -> pl.Series:
    """Number rows from `first`."""
    return pl.int_range(first, first + count, dtype=pl.UInt32, eager=True)


def trim(frame: pl.DataFrame, body: Body, layout: Layout, options: ReadOptions, name: str) -> Cells:
    """Take the footnotes, blank rows, totals and overlong rows out of the rows below a header."""
    footer = count_footer(body.tail, layout.width)
    height = frame.height - footer
    end = layout.start + height
    rows = row_numbers(layout.start + 1, height)
    cells = Cells(frame.head(height), rows, list(layout.assumptions), list(layout.warnings))
    cells.may_have_totals = True
    numbered = enumerate(body.tail, end + footer - len(body.tail) + 1)
    tail = {number: list(map(str.strip, row)) for number, row in numbered if "".join(row).strip()}
    if notes := [number for number in tail if number > end]:
        text = quoted(" ".join(tail[notes[0]]).strip())
        cells.assumptions.append(Weighty(f"Skipped {row_list(notes)} below the table ({text})."))
    text_rows = body.text.head(height).with_row_index("row", layout.start + 1)
    # The other columns are looked at only if a row could be blank in those already held.
    if body.may_have_blanks and all(column.has_nulls() for column in cells.frame):
        _remove_blanks(cells, text_rows)
    if options.totals != "keep":
        last = {number: row for number, row in tail.items() if number <= end}
        _settle_totals(cells, text_rows, body.head[:height], last, options, name)
    uneven = {number: row for number, row in body.uneven.items() if number <= end}
    _settle_uneven(cells, uneven, layout.width, options, name)
    return cells


def _remove_blanks(cells: Cells, text_rows: pl.LazyFrame) -> None:
    if blanks := _rows_where(text_rows, pl.all_horizontal(pl.exclude("row").is_null())):
        cells.remove(blanks)
        cells.assumptions.append(f"Skipped {counted(len(blanks), 'blank row')}.")


def _rows_where(text_rows: pl.LazyFrame, test: pl.Expr) -> list[int]:
    return text_rows.filter(test).select("row").collect()["row"].to_list()


def _settle_totals(
    cells: Cells,
    text_rows: pl.LazyFrame,
    head: list[Row],
    tail: dict[int, Row],
    options: ReadOptions,
    name: str,
) -> None:
    closing = closing_totals(tail)
    totals = set(closing)
    seen = [row for row in (*head, *tail.values()) if re.match(TOTAL, first_cell(row))]
    if options.totals == "drop" or any(is_value(cell.strip()) for row in seen for cell in row):
        totals.update(_rows_where(text_rows, pl.coalesce(pl.exclude("row")).str.contains(TOTAL)))
    if totals and options.totals == "drop":
        cells.leave_out_totals(sorted(totals))
    elif closing:
        number, label = min(closing.items())
        raise HowsureError(f"Row {number} of {name} looks like totals ({quoted(label)}). {CHOICE}")
    elif totals:
        cells.warnings.append(f"Totals in {row_list(sorted(totals))} count as data. {CHOICE}")


def _settle_uneven(
    cells: Cells, uneven: Mapping[int, Row], width: int, options: ReadOptions, name: str
) -> None:
    long = [number for number, row in uneven.items() if "".join(row[width:]).strip()]
    if long and not options.drop_unreadable:
        row = uneven[long[0]]
        raise HowsureError(
            f"Row {long[0]} of {name} has {len(row)} cells where the table has {width}: "
            f"{quoted(' | '.join(row), 60)}. Put quotes around cells that hold the separator, "
            f"check {setting('separator')} and {setting('header_row')}, "
            f"or drop {counted(len(long), 'such row')} with {setting('drop_unreadable', True)}."
        )
    if long:
        cells.remove(long)
        cells.dropped += len(long)
        cells.assumptions.append(Weighty(f"Dropped {row_list(long)}, with too many cells."))
    if others := sorted(uneven.keys() - set(long)):
        cells.warnings.append(
            f"The table has {counted(width, 'column')}, but not in {row_list(others)}. Absent "
            "cells count as missing. Check that the file is whole and that no cell has shifted."
        )
