"""Take out of a text file or a sheet the rows below the header that are not data."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile

import polars as pl

from howsure.errors import HowsureError, counted
from howsure.files.cells import Cells
from howsure.files.content import Content
from howsure.files.layout import Layout
from howsure.files.options import ReadOptions
from howsure.files.rows import (
    CAPTION,
    NOTE,
    Row,
    count_filled,
    first_cell,
    is_blank,
    is_value,
    stripped,
)
from howsure.files.totals import CHOICE, TOTAL, closing_totals
from howsure.files.wording import RiskyAssumption, quoted, row_list, setting


@dataclass
class UnevenRows:
    """The numbers of the rows of another width. A `long` one has filled cells beyond the last.

    Between spaces an empty cell leaves no trace, and those after it shift. So in a `spaced` file
    a short row of data cannot be placed either, and counts with the long ones.
    """

    spaced: bool = False
    long: "array[int]" = field(default_factory=lambda: array("I"))
    others: "array[int]" = field(default_factory=lambda: array("I"))
    first_long: Row = field(default_factory=Row)

    def add(self, number: int, row: Row, width: int) -> None:
        shifted = self.spaced and any(map(is_value, row)) and not re.match(TOTAL, row[0])
        if is_blank(row[width:]) and not shifted:
            self.others.append(number)
        else:
            self.long.append(number)
            self.first_long = self.first_long or row


@dataclass(frozen=True)
class Body:
    """All rows below the header: the columns in use, the rows' numbers, and the rows at each end.

    `firsts` has each `row` and its `first` filled cell, to be read only if needed. It may lie in a
    temporary `file`. `may_have_blanks` is of the rows above `tail`.
    """

    frame: pl.DataFrame
    rows: pl.Series
    firsts: pl.LazyFrame
    head: list[Row]
    tail: Mapping[int, Row]
    uneven: UnevenRows = field(default_factory=UnevenRows)
    may_have_blanks: bool = True
    file: Content | None = None


def first_cells(text: pl.LazyFrame, start: int) -> pl.LazyFrame:
    """`Body.firsts`, from all the columns of the rows that follow `start` rows."""
    return text.select(first=pl.coalesce(pl.all())).with_row_index("row", start + 1)


def trim(body: Body, layout: Layout, options: ReadOptions, name: str) -> Cells:
    """The cells, less footnotes, blank rows, totals and overlong rows."""
    filled = {number: stripped(row) for number, row in body.tail.items() if not is_blank(row)}
    end = _first_footnote(filled, layout) or max(filled, default=layout.start) + 1
    tail = {number: row for number, row in filled.items() if number < end}
    last = max(tail, default=end - 1)
    height = body.rows.search_sorted(last, "right")
    said = list(layout.assumptions), list(layout.warnings)
    cells = Cells(body.frame.head(height), body.rows.head(height), *said, may_have_totals=True)
    firsts = body.firsts.head(height)
    _mention_footer(cells, {number: row for number, row in filled.items() if number >= end})
    cells.remove([number for number in body.tail if number not in filled and number < last])
    # The other columns are looked at only if a row could be blank in those already held.
    if body.may_have_blanks and all(column.has_nulls() for column in cells.frame):
        cells.remove(_rows_where(firsts, pl.col("first").is_null()))
    if blanks := last - layout.start - len(cells.rows):
        cells.assumptions.append(f"Skipped {counted(blanks, 'blank row')}.")
    if repeats := [number for number in layout.repeats if number > layout.start]:
        cells.remove(repeats)
        cells.assumptions.append(
            RiskyAssumption(f"Skipped the names again in {row_list(repeats)}.")
        )
    if options.totals != "keep":
        _settle_totals(cells, firsts, body.head[: last - layout.start], tail, options, name)
    _settle_uneven(cells, body.uneven, end, layout.width, options, name)
    return cells


def _mention_footer(cells: Cells, footer: Mapping[int, Row]) -> None:
    if notes := [number for number, row in footer.items() if any(row)]:
        text = quoted(" ".join(footer[notes[0]]).strip())
        cells.assumptions.append(
            RiskyAssumption(f"Skipped {row_list(notes)} below the table ({text}).")
        )


def _rows_where(firsts: pl.LazyFrame, test: pl.Expr) -> pl.Series:
    return firsts.filter(test).select("row").collect()["row"]


def _settle_totals(
    cells: Cells,
    firsts: pl.LazyFrame,
    head: list[Row],
    tail: dict[int, Row],
    options: ReadOptions,
    name: str,
) -> None:
    closing = closing_totals(tail)
    totals = set(closing)
    seen = [row for row in (*head, *tail.values()) if re.match(TOTAL, first_cell(row))]
    if options.totals == "drop" or any(is_value(cell.strip()) for row in seen for cell in row):
        totals.update(_rows_where(firsts, pl.col("first").str.contains(TOTAL)))
    if totals and options.totals == "drop":
        cells.leave_out_totals(sorted(totals))
    elif closing:
        number, label = min(closing.items())
        raise HowsureError(f"Row {number} of {name} looks like totals ({quoted(label)}). {CHOICE}")
    elif totals:
        cells.warnings.append(f"Totals in {row_list(sorted(totals))} count as data. {CHOICE}")


def _settle_uneven(
    cells: Cells, uneven: UnevenRows, end: int, width: int, options: ReadOptions, name: str
) -> None:
    long, others = (each[: bisect_left(each, end)] for each in (uneven.long, uneven.others))
    if long and not options.drop_unreadable:
        row = uneven.first_long
        is_short = len(row) < width
        remedy = (
            "Write NA in empty cells"
            if is_short
            else "Put quotes around cells that hold the separator"
        )
        raise HowsureError(
            f"Row {long[0]} of {name} has {len(row)} cells where the table has {width}: "
            f"{quoted(' | '.join(row), 60)}. {remedy}, "
            f"check {setting('separator')} and {setting('header_row')}, "
            f"or drop {counted(len(long), 'such row')} with {setting('drop_unreadable', True)}."
        )
    if long:
        cells.remove(long)
        cells.dropped += len(long)
        fault = "too few or too many" if uneven.spaced else "too many"
        cells.assumptions.append(RiskyAssumption(f"Dropped {row_list(long)}, with {fault} cells."))
    if others:
        cells.warnings.append(
            f"The table has {counted(width, 'column')}, but not in {row_list(others)}. Absent "
            "cells count as missing. Check that the file is whole and that no cell has shifted."
        )


def _first_footnote(filled: Mapping[int, Row], layout: Layout) -> int | None:
    """The number of the first of the last filled rows that is a footnote."""
    numbers, rows, width = list(filled), list(filled.values()), layout.width
    # Where most rows start like 'Source: web', that is a label.
    captions = 2 * sum(bool(CAPTION.match(first_cell(row))) for row in rows) <= len(rows)
    loose = takewhile(lambda row: _may_be_note(row, width, captions), reversed(rows))
    end = len(rows) - len(list(loose))
    longest = max((len(first_cell(row)) for row in rows[:end]), default=None)
    for number in numbers[end:]:
        after_gap = number != numbers[0] and number - 1 not in filled
        if _starts_footer(filled[number], after_gap, width, longest):
            return number
    return None


def _may_be_note(row: Row, width: int, captions: bool) -> bool:
    """A note has no values, unless a comma has split off the year in 'Source: survey, 2020'."""
    text = first_cell(row)
    marked = bool(NOTE.match(text))
    if any(map(is_value, row)):
        return (marked and len(row) != width) or (captions and bool(CAPTION.match(text)))
    return marked or len(text.split()) > 2 or not count_filled(row) == len(row) == width


def _starts_footer(row: Row, after_gap: bool, width: int, longest: int | None) -> bool:
    """`longest` is the length of the longest first cell in the last rows of data, if any."""
    text, full = first_cell(row), count_filled(row) == len(row) == width
    if CAPTION.match(text) or (NOTE.match(text) and (width == 1 or not full)):
        return True
    if not text or longest is None:
        return False
    prose = len(text.split()) > 2 and len(text) > 2 * longest
    if width == 1:
        return prose and after_gap
    if after_gap:
        return prose or count_filled(row) == 1 or len(row) != width
    return len(row) == 1 or (prose and (count_filled(row) == 1 or len(row) < width))
