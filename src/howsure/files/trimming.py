"""Take out of a text file or a sheet the rows below the header that are not data."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile

import polars as pl

from howsure.errors import HowsureError, counted
from howsure.files.cells import Cells, row_numbers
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


@dataclass(frozen=True)
class Body:
    """All rows below the header: the columns in use, all columns as text, and the rows at each end.

    `uneven` has the rows of another width, by number. `may_have_blanks` is of those above `tail`.
    """

    frame: pl.DataFrame
    text: pl.LazyFrame
    head: list[Row]
    tail: list[Row]
    uneven: Mapping[int, Row] = field(default_factory=dict)
    may_have_blanks: bool = True


def trim(body: Body, layout: Layout, options: ReadOptions, name: str) -> Cells:
    """The cells, less footnotes, blank rows, totals and overlong rows."""
    first, height = layout.start + 1, body.frame.height - count_footer(body.tail, layout.width)
    said = list(layout.assumptions), list(layout.warnings)
    cells = Cells(body.frame.head(height), row_numbers(first, height), *said, may_have_totals=True)
    numbered = enumerate(map(stripped, body.tail), first + body.frame.height - len(body.tail))
    tail, footer = _parted(dict(numbered), first + height)
    text = body.text.head(height).with_row_index("row", first)
    _mention_footer(cells, footer)
    _remove_blanks(cells, tail, text if body.may_have_blanks else None)
    if options.totals != "keep":
        filled = {number: row for number, row in tail.items() if any(row)}
        _settle_totals(cells, text, body.head[:height], filled, options, name)
    _settle_uneven(cells, _parted(body.uneven, first + height)[0], layout.width, options, name)
    return cells


def _parted(rows: Mapping[int, Row], end: int) -> tuple[dict[int, Row], dict[int, Row]]:
    """The rows before number `end`, and the others."""
    before = {number: row for number, row in rows.items() if number < end}
    return before, {number: row for number, row in rows.items() if number >= end}


def _mention_footer(cells: Cells, footer: Mapping[int, Row]) -> None:
    if notes := [number for number, row in footer.items() if any(row)]:
        text = quoted(" ".join(footer[notes[0]]).strip())
        cells.assumptions.append(
            RiskyAssumption(f"Skipped {row_list(notes)} below the table ({text}).")
        )


def _remove_blanks(cells: Cells, tail: Mapping[int, Row], text: pl.LazyFrame | None) -> None:
    blanks = {number for number, row in tail.items() if not any(row)}
    # The other columns are looked at only if a row could be blank in those already held.
    if text is not None and all(column.has_nulls() for column in cells.frame):
        blanks.update(_rows_where(text, pl.all_horizontal(pl.exclude("row").is_null())))
    if blanks:
        cells.remove(list(blanks))
        cells.assumptions.append(f"Skipped {counted(len(blanks), 'blank row')}.")


def _rows_where(text: pl.LazyFrame, test: pl.Expr) -> list[int]:
    return text.filter(test).select("row").collect()["row"].to_list()


def _settle_totals(
    cells: Cells,
    text: pl.LazyFrame,
    head: list[Row],
    tail: dict[int, Row],
    options: ReadOptions,
    name: str,
) -> None:
    closing = closing_totals(tail)
    totals = set(closing)
    seen = [row for row in (*head, *tail.values()) if re.match(TOTAL, first_cell(row))]
    if options.totals == "drop" or any(is_value(cell.strip()) for row in seen for cell in row):
        totals.update(_rows_where(text, pl.coalesce(pl.exclude("row")).str.contains(TOTAL)))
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
    long = [number for number, row in uneven.items() if not is_blank(row[width:])]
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
        cells.assumptions.append(RiskyAssumption(f"Dropped {row_list(long)}, with too many cells."))
    if others := sorted(uneven.keys() - set(long)):
        cells.warnings.append(
            f"The table has {counted(width, 'column')}, but not in {row_list(others)}. Absent "
            "cells count as missing. Check that the file is whole and that no cell has shifted."
        )


def count_footer(tail: list[Row], width: int) -> int:
    """How many of the last rows are footnotes or blank."""
    rows = list(map(stripped, tail))
    # Where most rows start like 'Source: web', that is a label.
    captions = 2 * sum(bool(CAPTION.match(first_cell(row))) for row in rows) <= len(rows)
    loose = takewhile(lambda row: _may_be_note(row, width, captions), reversed(rows))
    end = len(rows) - len(list(loose))
    longest = max((len(first_cell(row)) for row in rows[:end]), default=None)
    for index in range(end, len(rows)):
        if _starts_footer(rows[index], index > 0 and not any(rows[index - 1]), width, longest):
            return len(rows) - index
    return len(list(takewhile(lambda row: not any(row), reversed(rows))))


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
