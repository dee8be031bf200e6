"""Spreadsheets, read by calamine."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal
from xml.etree.ElementTree import ParseError

import polars as pl

from howsure.errors import HowsureError, listing, unknown
from howsure.files.cells import Cells, row_numbers
from howsure.files.columns import Role
from howsure.files.content import UNPACKING_ERRORS, Content, check_size, damaged
from howsure.files.layout import find_layout, visible_names
from howsure.files.numbers import decimal_evidence, whole_if_exact
from howsure.files.options import ReadOptions
from howsure.files.rows import SAMPLE_ROWS, Row, is_value
from howsure.files.sheet_sizes import SheetExtent, measure_others, measure_xlsx, sheet_parts
from howsure.files.tables import choose_table
from howsure.files.trimming import Body, first_cells, trim
from howsure.files.wording import RiskyAssumption, setting

if TYPE_CHECKING:
    from fastexcel import ExcelSheet

MAX_WORKBOOK_BYTES = 2**30
MAX_SHEET_CELLS = 50_000_000
# A sheet may span this many cells however few are filled, and beyond that 20 for each filled one.
_FREE_CELLS, _CELLS_PER_FILLED = 2_000_000, 20
# Calamine writes a duration or a time of day as a moment soon after the workbook's day 0.
_DAY_ZERO = r"^(1899-12-3[01]|1900-\d\d-\d\d|1904-01-\d\d) \d\d:"


class Workbook:
    """One sheet of a workbook."""

    def __init__(self, content: Content, options: ReadOptions) -> None:
        import fastexcel

        self._name = content.name
        try:
            book = _Book(content)
            sheet, self._notes = book.choose(options.sheet)
            self._text, self._numbers, merged = book.cells(sheet)
        except (fastexcel.FastExcelError, ParseError, *UNPACKING_ERRORS) as error:
            raise damaged(self._name, "a workbook", error) from None
        self.sheets: Sequence[str] = book.sheets
        every_row = (row for part in self._text.iter_slices(1000) for row in _rows(part))
        self.choice = choose_table(every_row, options, self._name)
        table = self.choice.chosen
        self._text = self._text[: table.stop]
        head = _rows(self._text.slice(table.start, SAMPLE_ROWS + (options.header_row or 0)))
        layout = find_layout(head, options.header_row, self._name, above=table.start, padded=True)
        self._layout = replace(layout, repeats=table.repeats)
        self._merged = [cell for cell in merged if cell[1] >= layout.start]
        filled = ["x" * (column.null_count() < len(column)) for column in self._body(self._text)]
        self._positions = visible_names(layout, [filled], True)
        self.names = list(self._positions)
        # Only cells typed as text say anything on the decimal mark.
        first = (
            self._body(f.head(table.start + len(head)))[:, :100]
            for f in (self._text, self._numbers)
        )
        typed = (cell.set(value.is_not_null(), None) for cell, value in zip(*first, strict=True))
        self.evidence = decimal_evidence(_rows(pl.DataFrame(list(typed))))
        self._decimal = options.decimal or self.evidence.shown or "."

    def fetch(self, roles: Mapping[str, Role], options: ReadOptions) -> Cells:
        text, start = self._body(self._text), self._layout.start
        frame = text.select(pl.nth(self._positions[name]).alias(name) for name in roles)
        rows = row_numbers(start + 1, text.height)
        tail = dict(zip(rows.tail(SAMPLE_ROWS), _rows(text.tail(SAMPLE_ROWS)), strict=True))
        firsts, head = first_cells(text.lazy(), start), _rows(text.head(SAMPLE_ROWS))
        cells = trim(Body(frame, rows, firsts, head, tail), self._layout, options, self._name)
        cells.frame = pl.DataFrame(
            [self._column(name, role, cells) for name, role in roles.items()]
        )
        cells.assumptions[:0] = self._notes
        return cells

    def _body(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.slice(self._layout.start)

    def _column(self, name: str, role: Role, cells: Cells) -> pl.Series:
        """Cells stored as numbers keep their value, whatever the decimal mark of the text."""
        position = self._positions[name]
        rows = self._stored_rows(position, name, cells)
        text, numbers = (f.to_series(position).gather(rows) for f in (self._text, self._numbers))
        if numbers.null_count() == len(numbers):
            return text.alias(name)
        if numbers.abs().is_between(2**53, 1e21).any() and (numbers == numbers.round()).all():
            doubt = (
                f"{name!r} holds numbers of 16 digits or more, whose last digits a workbook does "
                "not keep. If they are ids, export them again as text."
            )
            if role == "label":
                raise HowsureError(doubt)
            cells.warnings.append(doubt)
        if role != "label" and numbers.null_count() == text.null_count():
            return whole_if_exact(numbers).alias(name)
        exact = numbers.cast(pl.String).str.replace(r"\.0$", "")
        if role != "label":
            # A fourth decimal keeps a stored 1.234 from passing for a thousand.
            exact = exact.str.replace(r"^(-?\d+\.\d{3})$", "${1}0")
            exact = exact.str.replace(".", self._decimal, literal=True)
        return exact.zip_with(numbers.is_not_null(), text).alias(name)

    def _stored_rows(self, position: int, name: str, cells: Cells) -> pl.Series:
        """Where each row's value is stored. That of a merged cell is in its first row."""
        rows = cells.rows - 1
        spans = [(top, end) for column, top, end in self._merged if column == position]
        tops = {r: top for top, end in spans for r in range(top, min(end + 1, len(self._text)))}
        if not tops:
            return rows
        note = f"In {name!r}, a merged cell counts for each of its rows."
        is_number = self._numbers.to_series(position).gather(list(tops)).is_not_null().any()
        cells.assumptions.append(RiskyAssumption(note) if is_number else note)
        return rows.replace(tops)


def _rows(frame: pl.DataFrame) -> list[Row]:
    return [[cell or "" for cell in row] for row in frame.iter_rows()]


class _Book:
    """A workbook whose sheets are measured before they are loaded.

    Calamine holds every cell up to the farthest filled one, and aborts the process if it cannot.
    """

    def __init__(self, content: Content) -> None:
        import fastexcel

        self._name = content.name
        check_size(content.size, self._name, MAX_WORKBOOK_BYTES)
        raw = content.first(content.size)
        self._archive = zipfile.ZipFile(io.BytesIO(raw)) if raw[:2] == b"PK" else None
        self._parts = self._check_archive(self._archive) if self._archive else {}
        self._extents: dict[str, SheetExtent] = {}
        self._reader = fastexcel.read_excel(raw)
        # Asked for a chart, calamine writes to standard error.
        self.sheets = [name for name in self._reader.sheet_names if self._parts.get(name, True)]

    def _check_archive(self, archive: zipfile.ZipFile) -> dict[str, str | None]:
        parts = archive.namelist()
        if any(part.startswith(("word/", "ppt/")) for part in parts):
            raise HowsureError(f"{self._name} is a document, not a table. Export the table as CSV.")
        if not any(part.startswith(("xl/", "content.xml")) for part in parts):
            raise HowsureError(f"{self._name} is an archive of several files. Unpack it first.")
        size = sum(part.file_size for part in archive.infolist())
        check_size(size, self._name, MAX_WORKBOOK_BYTES)
        for extent in measure_others(archive):
            self._check_extent(extent, "A sheet")
        return sheet_parts(archive)

    def choose(self, wanted: str | int | None) -> tuple[str, list[str]]:
        """The sheet to read, and what to say of the choice."""
        tabs, sheets = self._reader.sheet_names, self.sheets
        if not sheets:
            raise HowsureError(f"{self._name} has no sheets of cells. Save it again with its data.")
        if wanted is not None:
            numbered = {str(number): sheet for number, sheet in enumerate(tabs, 1)}
            known = numbered | {sheet.strip().casefold(): sheet for sheet in tabs}
            if (key := str(wanted).strip().casefold()) not in known:
                raise unknown("sheet", wanted, sheets, self._name)
            if known[key] not in sheets:
                raise HowsureError(
                    f"The sheet {known[key]!r} of {self._name} is a chart and has no cells. "
                    f"Set {setting('sheet', sheets[0])}, or another sheet with a table."
                )
            return known[key], []
        if len(sheets) == 1:
            return sheets[0], []
        chosen = next(filter(self._has_table, sheets), sheets[0])
        others = listing(repr(sheet) for sheet in sheets if sheet != chosen)
        note = f"Read the sheet {chosen!r}. For {others}, set {setting('sheet')}."
        return chosen, [RiskyAssumption(note)]

    def cells(self, name: str) -> tuple[pl.DataFrame, pl.DataFrame, list[tuple[int, int, int]]]:
        """Every cell as text, the cells stored as numbers, and the merged cells.

        The text of a number has only nine decimals.
        """
        sheet = self._load(name, "string")
        text = sheet.to_polars()
        # A stray cell far to the right would bring thousands of empty columns.
        used = [at for at, cell in enumerate(text) if at < 100 or cell.null_count() < len(cell)]
        text, floats = text[:, used], self._load(name, "float").to_polars()[:, used]
        # Text converts to a float if it can, but never to a Boolean, so this tells the two apart.
        stored = self._load(name, "boolean").to_polars()[:, used]
        numbers = pl.DataFrame(
            [
                number
                if number.null_count() == len(number)
                else number.set(
                    flag.is_null() | cell.is_in(["true", "false"]).fill_null(False), None
                )
                for cell, number, flag in zip(text, floats, stored, strict=True)
            ]
        )
        # Formulas filled down a column leave empty text far below the table.
        text = text.select(pl.when(pl.all().str.strip_chars() != "").then(pl.all()))
        is_filled = text.select(pl.any_horizontal(False, pl.all().is_not_null())).to_series()
        text = text.head(max(is_filled.arg_true().tail(1), default=-1) + 1)
        left = sheet.selected_columns[0].absolute_index if text.width else 0
        places = {left + at: place for place, at in enumerate(used)}
        merged = [
            (places[at], top, end) for at, top, end in self._extent(name).merged if at in places
        ]
        return self._with_durations(text, name), numbers, merged

    def _with_durations(self, text: pl.DataFrame, name: str) -> pl.DataFrame:
        """Write durations as h:mm:ss, in columns that have no later date."""
        early, dated = (pl.all().str.contains(each) for each in (_DAY_ZERO, r"^\d{4}-\d\d-\d\d "))
        timed = ~pl.all().str.contains(r"^190.* 00:00:00$")
        flags = text.select((early & timed).any() & (early == dated).all())
        if not (columns := [flag.name for flag in flags if flag[0]]):
            return text
        durations = self._load(name, "duration").to_polars().head(text.height)
        for column in columns:
            span = pl.lit(durations[column]).dt
            parts = (
                span.total_hours(),
                span.total_minutes() % 60,
                span.total_milliseconds() % 60_000 / 1000,
            )
            written = pl.format("{}:{}:{}", *parts).str.replace_all(r":(\d)\b", ":0${1}")
            text = text.with_columns(
                pl.coalesce(written.str.strip_suffix(".0"), column).alias(column)
            )
        return text

    def _has_table(self, name: str) -> bool:
        sheet = self._load(name, "string", SAMPLE_ROWS)
        rows = _rows(sheet.to_polars())
        valued = sum(any(map(is_value, filter(None, row))) for row in rows)
        wide = sum(sum(map(bool, row)) > 1 for row in rows)
        return sheet.visible == "visible" and (valued >= 2 or wide >= 10)

    def _extent(self, name: str) -> SheetExtent:
        if name not in self._extents and self._archive and (part := self._parts.get(name)):
            self._extents[name] = measure_xlsx(self._archive.open(part))
        return self._extents.get(name, SheetExtent())

    def _load(
        self,
        name: str,
        dtype: Literal["string", "float", "boolean", "duration"],
        rows: int | None = None,
    ) -> "ExcelSheet":
        self._check_extent(self._extent(name), f"The sheet {name!r}")
        return self._reader.load_sheet(
            name, header_row=None, skip_rows=0, dtypes=dtype, n_rows=rows
        )

    def _check_extent(self, extent: SheetExtent, sheet: str) -> None:
        room = min(max(_FREE_CELLS, _CELLS_PER_FILLED * extent.filled), MAX_SHEET_CELLS)
        if extent.height * extent.width > room:
            raise HowsureError(
                f"{sheet} of {self._name} spans {extent.height:,} rows and {extent.width:,} "
                f"columns, with {extent.filled:,} cells filled, which is too large to hold. "
                "Delete stray cells far from the table (Ctrl+End finds them), or save it as CSV."
            )
