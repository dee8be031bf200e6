"""Measure the sheets of a workbook from its archive, before calamine reads them."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree.ElementTree import fromstring, iterparse

import polars as pl

_BLOCK = 2**21
_TAG = r"<(?:\w+:)?(?:row|c|mergeCell)(?:[\s/][^>]*)?>(?:</)?"
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TALL_MERGE = re.compile(r"""ref\s*=\s*["']([A-Z]+)(\d+):\1(\d+)["']""")


@dataclass
class SheetExtent:
    """How far a sheet's `filled` cells reach, and its merged cells of one column.

    Each of `merged` is a column, a first row and a last row, all counted from 0.
    """

    height: int = 0
    width: int = 0
    filled: int = 0
    merged: list[tuple[int, int, int]] = field(default_factory=list)

    def include(self, row: int, column: int, filled: int = 1) -> None:
        self.height = max(self.height, row)
        self.width = max(self.width, column)
        self.filled += filled


def sheet_parts(archive: zipfile.ZipFile) -> dict[str, str | None]:
    """The part that holds each sheet's cells, or None for a chart."""
    parts = {name.lower(): name for name in archive.namelist()}
    index = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not set(index) <= set(parts):
        return {}
    book, links = (fromstring(archive.read(parts[name])) for name in index)
    targets = {
        link.get("Id"): "xl/" + link.get("Target", "").lower().lstrip("/").removeprefix("xl/")
        for link in links
        if not link.get("Type", "").endswith(("chartsheet", "dialogsheet"))
    }
    return {
        sheet.get("name", ""): parts.get(targets.get(link, ""))
        for sheet in book.iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def measure_xlsx(xml: IO[bytes]) -> SheetExtent:
    """Go by the cells themselves: the size that a sheet declares may be absent or wrong."""
    extent, pending, row, column = SheetExtent(), b"", 0, 0
    while True:
        block = xml.read(_BLOCK)
        pending += block
        cut = pending.rfind(b"<") if block else len(pending)
        text, pending = pending[:cut].decode(errors="replace"), pending[cut:][:_BLOCK]
        tags = pl.Series("tag", [text]).str.extract_all(_TAG).explode().drop_nulls()
        is_merge = tags.str.contains("mergeCell", literal=True)
        for match in filter(None, map(_TALL_MERGE.search, tags.filter(is_merge))):
            extent.merged.append((_column(match[1]) - 1, int(match[2]) - 1, int(match[3]) - 1))
        places = _places(tags.filter(~is_merge), row, column)
        if len(places):
            row, column, _ = places.row(-1)
        if len(filled := places.filter("filled")):
            height, width, _ = filled.max().row(0)
            extent.include(height, width, len(filled))
        if not block:
            return extent


def measure_others(archive: zipfile.ZipFile) -> Iterator[SheetExtent]:
    """The sheets of an OpenDocument or XLSB workbook."""
    for part in archive.namelist():
        if part == "content.xml":
            yield from _measure_ods(archive.open(part))
        elif re.fullmatch(r"xl/worksheets/[^/]+\.bin", part):
            yield _measure_xlsb(archive.open(part))


def _measure_ods(xml: IO[bytes]) -> Iterator[SheetExtent]:
    extent, row = SheetExtent(), 0
    for _, element in iterparse(xml):
        if element.tag == _ODS + "table-row":
            row += int(element.get(_ODS + "number-rows-repeated", 1))
            column = 0
            for cell in element:
                column += int(cell.get(_ODS + "number-columns-repeated", 1))
                if any(key.endswith("}value-type") for key in cell.attrib):
                    extent.include(row, column)
            element.clear()
        elif element.tag == _ODS + "table":
            yield extent
            extent, row = SheetExtent(), 0


def _measure_xlsb(records: IO[bytes]) -> SheetExtent:
    """A record is its type, its size and its bytes. Type 0 starts a row; 2 to 11 are cells."""
    extent, row = SheetExtent(), 0
    while (kind := _varint(records)) is not None:
        place = int.from_bytes(records.read(_varint(records) or 0)[:4], "little") + 1
        if kind == 0:
            row = place
        elif 2 <= kind <= 11:
            extent.include(row, place)
    return extent


def _varint(stream: IO[bytes]) -> int | None:
    value = 0
    for shift in (0, 7, 14, 21):
        if not (byte := stream.read(1)):
            return None
        value |= (byte[0] & 127) << shift
        if byte[0] < 128:
            break
    return value


def _places(tags: pl.Series, row: int, column: int) -> pl.DataFrame:
    """The row and column of each tag. One with no reference follows the one before."""
    tag, letters = pl.col("tag"), pl.col("letters")
    reference = tag.str.extract(r"""\sr\s*=\s*["']([^"']*)""")
    frame = tags.to_frame().with_columns(is_row=tag.str.contains(r"^<(\w+:)?row"), ref=reference)
    frame = frame.with_columns(letters=pl.col("ref").str.strip_chars_end("0123456789"))
    columns = {each: _column(each.upper()) for each in frame["letters"].drop_nulls().unique()}
    is_row = pl.col("is_row")
    stated_row = pl.col("ref").str.extract(r"(\d{1,12})").cast(pl.Int64)
    stated_column = letters.replace_strict(columns, default=None, return_dtype=pl.Int64)

    def position(stated: pl.Expr, steps: pl.Expr, start: int) -> pl.Expr:
        count = steps.cast(pl.Int64).cum_sum()
        return (stated - count).forward_fill().fill_null(start) + count

    return frame.select(
        row=position(stated_row, is_row, row),
        column=position(pl.when(is_row).then(0).otherwise(stated_column), ~is_row, column),
        filled=~is_row & ~tag.str.ends_with("/>") & ~tag.str.ends_with("</"),
    )


def _column(letters: str) -> int:
    """A is 1 and AA is 27."""
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[:9][::-1]))
