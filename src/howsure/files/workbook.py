"""Spreadsheets, read by calamine."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal
from xml.etree.ElementTree import ParseError, fromstring

import polars as pl

from howsure.errors import HowsureError, listing, unknown
from howsure.files.cells import Cells
from howsure.files.columns import Role
from howsure.files.content import Content, check_size, damaged
from howsure.files.layout import find_table, visible_names
from howsure.files.numbers import decimal_evidence
from howsure.files.options import ReadOptions
from howsure.files.rows import SAMPLE_ROWS, Row, is_value
from howsure.files.trimming import Body, trim
from howsure.files.wording import RiskyAssumption, setting

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

MAX_WORKBOOK_BYTES = 2**30
MAX_SHEET_CELLS = 50_000_000


class Workbook:
    """One sheet of a workbook."""

    def __init__(self, content: Content, options: ReadOptions) -> None:
        import fastexcel

        self._name = content.name
        try:
            _check_unpacked_size(content)
            book = fastexcel.read_excel(content.data[:])
            sheet, self._notes = _choose_sheet(book, _charts(content), options.sheet, self._name)
            self._text, self._numbers = _load(book, sheet)
        except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, ParseError) as error:
            raise damaged(self._name, "a workbook", error) from None
        head = _rows(self._text.head(SAMPLE_ROWS + (options.header_row or 0)))
        self._layout = find_table(head, options.header_row, self._name, padded=True)
        filled = ["x" * (column.null_count() < len(column)) for column in self._body(self._text)]
        self._positions = visible_names(self._layout, [*head[: self._layout.start], filled], True)
        self.names = list(self._positions)
        # Only cells typed as text say anything on the decimal mark.
        first = (self._body(frame.head(len(head))) for frame in (self._text, self._numbers))
        typed = (cell.set(value.is_not_null(), None) for cell, value in zip(*first, strict=True))
        self.evidence = decimal_evidence(_rows(pl.DataFrame(typed)))
        self._decimal = options.decimal or self.evidence.shown or "."

    def fetch(self, roles: Mapping[str, Role], options: ReadOptions) -> Cells:
        text = self._body(self._text)
        frame = text.select(pl.nth(self._positions[name]).alias(name) for name in roles)
        head, tail = _rows(text.head(SAMPLE_ROWS)), _rows(text.tail(SAMPLE_ROWS))
        cells = trim(Body(frame, text.lazy(), head, tail), self._layout, options, self._name)
        cells.frame = pl.DataFrame(
            self._stored(cells.frame[name], cells.rows, role) for name, role in roles.items()
        )
        cells.assumptions[:0] = self._notes
        return cells

    def _body(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.slice(self._layout.start)

    def _stored(self, text: pl.Series, rows: pl.Series, role: Role) -> pl.Series:
        """Cells stored as numbers keep their value, whatever the decimal mark of the text."""
        numbers = self._numbers.to_series(self._positions[text.name]).gather(rows - 1)
        if role == "label" or numbers.null_count() == len(numbers):
            return text
        if numbers.null_count() == text.null_count():
            whole = ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all()
            return (numbers.cast(pl.Int64) if whole else numbers).alias(text.name)
        # A fourth decimal keeps a stored 1.234 from passing for a thousand.
        exact = numbers.cast(pl.String).str.replace(r"\.0$", "")
        exact = exact.str.replace(r"^(-?\d+\.\d{3})$", "${1}0")
        exact = exact.str.replace(".", self._decimal, literal=True)
        return exact.zip_with(numbers.is_not_null(), text).alias(text.name)


def _rows(frame: pl.DataFrame) -> list[Row]:
    return [[cell or "" for cell in row] for row in frame.iter_rows()]


def _check_unpacked_size(content: Content) -> None:
    check_size(len(content.data), content.name, MAX_WORKBOOK_BYTES)
    if content.data[:2] != b"PK":
        return
    archive = zipfile.ZipFile(io.BytesIO(content.data))
    if not any(part.startswith(("xl/", "content.xml")) for part in archive.namelist()):
        raise HowsureError(f"{content.name} is an archive, not a workbook. Unpack it first.")
    check_size(sum(part.file_size for part in archive.infolist()), content.name, MAX_WORKBOOK_BYTES)
    # Calamine holds every cell up to the farthest filled one, and aborts if it cannot. The stated
    # range is quick to read but counts cells that are only formatted.
    for part in (part for part in archive.namelist() if part.startswith("xl/worksheets/")):
        stated = _area(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(part).read(4096))
        filled = rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>'
        if stated > MAX_SHEET_CELLS and _area(filled, archive.read(part)) > MAX_SHEET_CELLS:
            raise HowsureError(
                f"A sheet of {content.name} spans more than {MAX_SHEET_CELLS:,} cells. "
                "Delete stray cells far from the table (Ctrl+End finds them), or save it as CSV."
            )


def _area(reference: bytes, xml: bytes) -> int:
    """The number of cells from A1 to the farthest of the references."""
    width = height = 0
    for match in re.finditer(reference, xml):
        column = sum((letter - 64) * 26**place for place, letter in enumerate(match[1][::-1]))
        width, height = max(width, column), max(height, int(match[2]))
    return width * height


def _sheet(
    book: "ExcelReader",
    name: str,
    dtype: Literal["string", "float", "boolean"],
    rows: int | None = None,
) -> "ExcelSheet":
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype, n_rows=rows)


def _load(book: "ExcelReader", name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every cell as text, and the cells stored as numbers. The text has only nine decimals."""
    text = _sheet(book, name, "string").to_polars()
    floats = _sheet(book, name, "float").to_polars()
    # Text converts to a float if it can, but never to a Boolean, so this tells the two apart.
    stored = _sheet(book, name, "boolean").to_polars()
    numbers = pl.DataFrame(
        number.set(flag.is_null() | cell.is_in(["true", "false"]).fill_null(False), None)
        for cell, number, flag in zip(text, floats, stored, strict=True)
    )
    # Formulas filled down a column leave empty text far below the table.
    text = text.select(pl.when(pl.all().str.strip_chars() != "").then(pl.all()))
    filled = text.select(pl.any_horizontal(False, pl.all().is_not_null())).to_series().arg_true()
    return text.head(filled[-1] + 1 if len(filled) else 0), numbers


def _charts(content: Content) -> set[str]:
    """The sheets that have no cells. Asked for one, calamine writes to standard error."""
    if content.data[:2] != b"PK":
        return set()
    archive = zipfile.ZipFile(io.BytesIO(content.data))
    parts = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not set(parts) <= set(archive.namelist()):
        return set()
    book, links = (fromstring(archive.read(part)) for part in parts)
    bare = {e.get("Id") for e in links if e.get("Type", "").endswith(("chartsheet", "dialogsheet"))}
    return {
        sheet.get("name", "")
        for sheet in book.iterfind(".//{*}sheet")
        if any(key.endswith("}id") and link in bare for key, link in sheet.items())
    }


def _choose_sheet(
    book: "ExcelReader", charts: set[str], wanted: str | int | None, name: str
) -> tuple[str, list[str]]:
    tabs = book.sheet_names
    sheets = [sheet for sheet in tabs if sheet not in charts]
    if not sheets:
        raise HowsureError(f"{name} has no sheets of cells. Save it again with its data.")
    if wanted is not None:
        numbered = {str(number): sheet for number, sheet in enumerate(tabs, 1)}
        known = numbered | {sheet.strip().casefold(): sheet for sheet in tabs}
        if (key := str(wanted).strip().casefold()) not in known:
            raise unknown("sheet", wanted, sheets, name)
        if known[key] in charts:
            raise HowsureError(
                f"The sheet {known[key]!r} of {name} is a chart and has no cells. "
                f"Set {setting('sheet', sheets[0])}, or another sheet with a table."
            )
        return known[key], []
    if len(sheets) == 1:
        return sheets[0], []
    chosen = next((sheet for sheet in sheets if _has_table(book, sheet)), sheets[0])
    others = listing(repr(sheet) for sheet in sheets if sheet != chosen)
    return chosen, [
        RiskyAssumption(f"Read the sheet {chosen!r}. For {others}, set {setting('sheet')}.")
    ]


def _has_table(book: "ExcelReader", name: str) -> bool:
    sheet = _sheet(book, name, "string", SAMPLE_ROWS)
    rows = _rows(sheet.to_polars())
    valued = sum(any(map(is_value, row)) for row in rows)
    wide = sum(sum(map(bool, row)) > 1 for row in rows)
    return sheet.visible == "visible" and (valued >= 2 or wide >= 10)
