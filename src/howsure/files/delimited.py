"""CSV and its kin.

Polars reads a large file where it lies. It is strict, and when it reads only some columns it
overlooks uneven rows and stray quotes. So its result is checked against a count of separators and
lines, and a file that is small or fails the check is first made regular by Python's csv module.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

import polars as pl

from howsure.errors import HowsureError
from howsure.files.columns import Role
from howsure.files.content import Content, check_size, decode
from howsure.files.dialect import find_separator
from howsure.files.layout import SAMPLE_ROWS, Row, find_table
from howsure.files.numbers import Convention, shown_decimal
from howsure.files.options import SEPARATORS, ReadOptions
from howsure.files.table import Body, Cells, trim, visible_names

SMALL_BYTES = 2**20
MAX_CELL = 2**24
_SPARE = "spare"


class Delimited:
    """A text file with a separator between its cells."""

    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._name = content.name
        self._content, sample, self._notes = _as_utf8(content, options.encoding)
        self._separator = find_separator(sample[:200_000], options, self._name)
        self._padded = self._separator == " " or f'{self._separator} "' in sample
        head = list(islice(self._reader(sample), SAMPLE_ROWS + (options.header_row or 0)))
        if head and re.fullmatch("sep=.?", "".join(head[0])):
            head[0] = []
        self._layout = find_table(head, options.header_row, self._name)
        self._head = head[self._layout.start :]
        self._positions = visible_names(self._layout, head, len(head) < SAMPLE_ROWS)
        self.names = list(self._positions)
        self.convention = self._convention()
        for word, separator in SEPARATORS.items():
            if separator == self._separator != "," and not options.separator:
                self._notes.append(f"Cells are separated by {word}s.")

    def fetch(self, roles: Mapping[str, Role], options: ReadOptions) -> Cells:
        large = len(self._content.data) > SMALL_BYTES
        frame, body = (large and self._in_place(roles, options)) or self._made_regular(roles)
        cells = trim(frame, body, self._layout, options, self._name)
        cells.assumptions[:0] = dict.fromkeys(self._notes)
        return cells

    def _convention(self) -> Convention:
        shown = shown_decimal(cell.strip() for row in self._head[:50] for cell in row[:100])
        # Between commas, a quoted '1,2' is more often a list than a sign of decimal commas.
        doubtful = shown == "," == self._separator
        return Convention(None if doubtful else shown, self._separator == ";")

    def _reader(self, text: str, strict: bool = False) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
        lines = io.StringIO(text, newline=None)
        return csv.reader(
            lines, delimiter=self._separator, skipinitialspace=self._padded, strict=strict
        )

    def _scan(self, source: Content, skip: int, types: Mapping[str, pl.DataType]) -> pl.LazyFrame:
        columns = [*map(str, range(self._layout.width)), _SPARE]
        return pl.scan_csv(
            source.for_polars,
            has_header=False,
            separator=self._separator,
            skip_lines=skip,
            schema={column: types.get(column, pl.String()) for column in columns},
            null_values=dict.fromkeys(types, "NA") or None,
            missing_columns="insert",
            glob=False,
        )

    def _columns(self, roles: Mapping[str, Role]) -> list[pl.Expr]:
        return [pl.nth(self._positions[name]).alias(name) for name in roles]

    def _made_regular(self, roles: Mapping[str, Role]) -> tuple[pl.DataFrame, Body]:
        check_size(len(self._content.data), self._name)
        content, text, notes = _as_utf8(self._content, None, whole=True)
        self._notes += notes
        try:
            regular, tail, uneven = self._rewrite(self._rows(text, strict=True))
        except csv.Error:
            regular, tail, uneven = self._rewrite(self._rows(text, strict=False))
        scan = self._scan(replace(content, data=regular, path=None), 1, {}).drop(_SPARE)
        return scan.select(self._columns(roles)).collect(), Body(scan, self._head, tail, uneven)

    def _rows(self, text: str, strict: bool) -> Iterator[Row]:
        """Loose quoting is fine within a line. Across lines it would swallow rows."""
        number = 0
        try:
            for number, row in enumerate(self._reader(text, strict), 1):
                if not strict and any("\n" in cell for cell in row):
                    number -= 1
                    raise csv.Error
                yield row
        except csv.Error:
            if strict:
                raise
            raise HowsureError(
                f"A quote in row {number + 1} of {self._name} is not closed on its line, and the "
                "file's quotes do not pair up. Close it, or double the quotes inside cells."
            ) from None

    def _rewrite(self, rows: Iterator[Row]) -> tuple[bytes, list[Row], dict[int, Row]]:
        start, width = self._layout.start, self._layout.width
        out, tail, uneven = io.StringIO(), deque[Row](maxlen=SAMPLE_ROWS), {}
        out.write("\n")  # Polars would take a file that starts with 'x^' for a zlib stream
        write = csv.writer(out, delimiter=self._separator, lineterminator="\n").writerow
        for number, row in enumerate(islice(rows, start, None), start + 1):
            tail.append(row)
            if len(row) != width and "".join(row).strip():
                uneven[number] = row
            write(row[:width] if len(row) == width or number in uneven else [])
        return out.getvalue().encode(), list(tail), uneven

    def _in_place(
        self, roles: Mapping[str, Role], options: ReadOptions
    ) -> tuple[pl.DataFrame, Body] | None:
        data = self._content.data
        if self._padded or data[:2] == b"x^" or re.search(rb"\r(?!\n)", data[:4096].rstrip(b"\r")):
            return None
        points = options.decimal == "." or (not options.decimal and self.convention.trusts_points)
        guesses = {name: self._guess(name, role, points) for name, role in roles.items()}
        for types in ({name: dtype for name, dtype in guesses.items() if dtype}, {}):
            try:
                frame = self._collect(roles, types)
            except (pl.exceptions.PolarsError, OSError):
                continue
            tail = self._tail()[-min(SAMPLE_ROWS, frame.height) :]
            if frame.height == 0 or not self._is_regular(frame.height, tail):
                return None
            first = self._layout.start + frame.height - len(tail) + 1
            uneven = {
                number: row
                for number, row in enumerate(tail, first)
                if len(row) != self._layout.width and "".join(row).strip()
            }
            text = self._scan(self._content, self._layout.start, {}).drop(_SPARE)
            return frame, Body(text, self._head, tail, uneven)
        return None

    def _guess(self, name: str, role: Role, points: bool) -> pl.DataType | None:
        """The type of the first rows, if they are plain numbers. A wrong guess costs only time."""
        position = self._positions[name]
        cells = {row[position] for row in self._head if position < len(row)} - {"", "NA"}
        if role == "label" or not cells:
            return None
        if all(re.fullmatch(r"-?(0|[1-9][0-9]*)", cell) for cell in cells):
            return pl.Int64()
        plain = r"-?(0|[1-9][0-9]{0,14})?(\.[0-9]+)?([eE][-+]?[0-9]+)?"
        return pl.Float64() if points and all(re.fullmatch(plain, c) for c in cells) else None

    def _collect(self, roles: Mapping[str, Role], types: Mapping[str, pl.DataType]) -> pl.DataFrame:
        """Raises Polars' error if a guess was wrong or a row has a cell too many."""
        # Whole numbers in the role 'any' pass through text, as a later 007 makes them ids.
        checked = {name for name in types if roles[name] == "any" and types[name] == pl.Int64}
        parsed = {str(self._positions[name]): types[name] for name in types.keys() - checked}
        columns = [
            _unpadded(column).alias(name) if name in checked else column
            for name, column in zip(roles, self._columns(roles), strict=True)
        ]
        scan = self._scan(self._content, self._layout.start, parsed)
        frame = scan.select(*columns, pl.col(_SPARE).is_not_null().alias("")).collect()
        if frame[""].any():
            raise pl.exceptions.ComputeError("a row has too many cells")
        return frame.drop("")

    def _tail(self) -> list[Row]:
        lines = self._content.data[-SMALL_BYTES // 4 :].split(b"\n")[1:][-SAMPLE_ROWS - 1 :]
        return list(self._reader(b"\n".join(lines).decode(errors="replace")))

    def _is_regular(self, height: int, tail: list[Row]) -> bool:
        """Whether each line became one row, and all rows before the tail are of full width."""
        data, start, gaps = self._content.data, self._layout.start, self._layout.width - 1
        offset = 0
        for _ in range(start):
            offset = data.find(b"\n", offset) + 1
        expected = (height - len(tail)) * gaps + sum(max(len(row) - 1, 0) for row in tail)
        separators = self._count(self._separator, offset)
        if data.find(b'"') < 0:
            return bool(tail) and separators == expected
        lines = self._count("\n", offset) + (data[-1:] != b"\n")
        titles = len(list(self._reader(data[:offset].decode(errors="replace"))))
        whole = data[:offset].count(b'"') % 2 == 0 and titles == start
        return bool(tail) and whole and lines == height and separators >= expected

    def _count(self, character: str, offset: int) -> int:
        import numpy as np

        codes, step = np.frombuffer(self._content.data, np.uint8), 2**18
        blocks = (codes[at : at + step] for at in range(offset, len(codes), step))
        return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _unpadded(text: pl.Expr) -> pl.Expr:
    """Whole numbers, with an error for a leading zero."""
    padded = text.str.starts_with("0") & (text.str.len_bytes() > 1)
    return pl.when(padded).then(pl.lit("id")).when(text != "NA").then(text).cast(pl.Int64)


def _as_utf8(
    content: Content, encoding: str | None, whole: bool = False
) -> tuple[Content, str, list[str]]:
    """The content in UTF-8, its text or the start of it, and a note if it had to be converted."""
    data = content.data
    if len(data) > SMALL_BYTES and not whole and data[:2] not in (b"\xff\xfe", b"\xfe\xff"):
        start = data[: data.rfind(b"\n", 0, SMALL_BYTES) + 1]
        if start.count(b"\n") > 20 and (encoding or "utf8").lower() in ("utf8", "utf-8"):
            text, found = decode(start, encoding, content.name)
            if found.lower().replace("_", "").replace("-", "") in ("utf8", "ascii"):
                return content, text, []
    check_size(len(data), content.name)
    text, found = decode(data[:], encoding, content.name)
    notes = [] if encoding or found in ("utf_8", "ascii") else [f"The text is in {_NAMES[found]}."]
    return Content(content.name, text.encode(errors="replace")), text, notes


_NAMES = {"utf_16": "UTF-16", "cp1252": "Windows-1252"}
