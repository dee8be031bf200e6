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
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import polars as pl

from howsure.errors import HowsureError
from howsure.files.columns import Role
from howsure.files.content import SMALL_BYTES, Content, decode
from howsure.files.dialect import find_separator
from howsure.files.layout import SAMPLE_ROWS, Row, find_table
from howsure.files.numbers import convention_of
from howsure.files.options import SEPARATORS, ReadOptions
from howsure.files.table import Body, Cells, trim, visible_names

_SPARE = "spare"
_ENCODINGS = {"utf-16": "UTF-16", "cp1252": "Windows-1252"}


class Delimited:
    """A text file with a separator between its cells."""

    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._name, self._content, self._encoding = content.name, content, options.encoding
        self._notes: list[str] = []
        sample, encoding = decode(content.start(), options.encoding)
        if encoding != "utf-8":
            self._content = Content(self._name, self._text().encode(errors="replace"))
            self._encoding = "utf-8"
        self._separator = find_separator(sample, options, self._name)
        self._padded = self._separator == " " or f'{self._separator} "' in sample
        head = list(islice(self._reader(sample), SAMPLE_ROWS + (options.header_row or 0)))
        self._rows_are_lines = not any("\n" in "".join(row) for row in head)
        if head and re.fullmatch("sep=.?", "".join(head[0])):
            head[0] = []
        self._layout = find_table(head, options.header_row, self._name)
        self._head = head[self._layout.start :]
        self._positions = visible_names(self._layout, head, len(head) < SAMPLE_ROWS)
        self.names = list(self._positions)
        self.convention = convention_of(self._head, self._separator)
        for word, separator in SEPARATORS.items():
            if separator == self._separator != "," and not options.separator:
                self._notes.append(f"Cells are separated by {word}s.")

    def fetch(self, roles: Mapping[str, Role], options: ReadOptions) -> Cells:
        frame, body = self._in_place(roles, options) or self._made_regular(roles)
        cells = trim(frame, body, self._layout, options, self._name)
        cells.assumptions[:0] = self._notes
        return cells

    def _text(self) -> str:
        text, encoding = decode(self._content, self._encoding)
        if not self._encoding and encoding in _ENCODINGS:
            self._notes.append(f"The text is in {_ENCODINGS[encoding]}.")
        self._encoding = encoding
        return text

    def _reader(self, text: str, strict: bool = False) -> Iterator[Row]:
        csv.field_size_limit(2**31 - 1)
        lines = io.StringIO(text, newline=None)
        return csv.reader(
            lines, delimiter=self._separator, skipinitialspace=self._padded, strict=strict
        )

    def _scan(
        self,
        source: Path | bytes,
        skip: int,
        floats: frozenset[str] = frozenset(),
        with_na: frozenset[str] = frozenset(),
    ) -> pl.LazyFrame:
        """Columns are named by position. A spare one catches cells beyond the last."""
        columns = [*map(str, range(self._layout.width)), _SPARE]
        return pl.scan_csv(
            source,
            has_header=False,
            separator=self._separator,
            skip_lines=skip,
            schema={column: pl.Float64 if column in floats else pl.String for column in columns},
            null_values=dict.fromkeys(with_na, "NA") or None,
            missing_columns="insert",
            glob=False,
        )

    def _made_regular(self, roles: Mapping[str, Role]) -> tuple[pl.DataFrame, Body]:
        text = self._text()
        try:
            regular, tail, uneven = self._rewrite(self._reader(text, strict=True))
        except csv.Error:
            regular, tail, uneven = self._rewrite(self._loosely_quoted(text))
        scan = self._scan(regular, 1).drop(_SPARE)
        frame = scan.select(pl.nth(self._positions[name]).alias(name) for name in roles).collect()
        return frame, Body(scan, self._head, tail, uneven)

    def _loosely_quoted(self, text: str) -> Iterator[Row]:
        """Loose quoting is fine within a line. Across lines it would swallow rows."""
        for number, row in enumerate(self._reader(text), 1):
            if "\n" in "".join(row):
                raise HowsureError(
                    f"A quote in row {number} of {self._name} is not closed on its line, and the "
                    "file's quotes do not pair up. Close it, or double the quotes inside cells."
                )
            yield row

    def _rewrite(self, rows: Iterator[Row]) -> tuple[bytes, list[Row], dict[int, Row]]:
        start, width = self._layout.start, self._layout.width
        out, tail, uneven = io.StringIO(), deque[Row](maxlen=SAMPLE_ROWS), {}
        out.write("\n")  # Polars would take a first cell such as 'x^2' for a zlib stream
        write = csv.writer(out, delimiter=self._separator, lineterminator="\n").writerow
        last = start
        for number, row in enumerate(islice(rows, start, None), start + 1):
            if not any(map(str.strip, row)):
                continue
            # Blank rows wait for a filled one, as a spreadsheet may end in thousands of them.
            for kept in [Row()] * (number - last - 1) + [row]:
                tail.append(kept)
                write(kept[:width])
            last = number
            if len(row) != width:
                uneven[number] = row
        return out.getvalue().encode(errors="replace"), list(tail), uneven

    def _in_place(
        self, roles: Mapping[str, Role], options: ReadOptions
    ) -> tuple[pl.DataFrame, Body] | None:
        data, layout = self._content.data, self._layout
        plain = self._rows_are_lines and not re.search(rb"\r[^\n]", data[:4096])
        if len(data) <= SMALL_BYTES or self._padded or not plain:
            return None
        points = options.decimal == "." or (not options.decimal and self.convention.trusts_points)
        kinds = {name: self._kind(name, role, points) for name, role in roles.items()}
        tail = self._tail()
        with ThreadPoolExecutor(1) as beside:
            lines = beside.submit(self._full_lines, len(tail))
            collected = self._collect(kinds) or self._collect(dict.fromkeys(roles, str))
        if collected is None or not any(map(any, tail[-50:])):
            return None
        frame, gaps = collected
        if lines.result() != frame.height - len(tail):
            return None
        uneven = {
            number: row
            for number, row in enumerate(tail, layout.start + frame.height - len(tail) + 1)
            if len(row) != layout.width and "".join(row).strip()
        }
        text = self._scan(self._content.for_polars, layout.start).drop(_SPARE)
        return frame, Body(text, self._head, tail, uneven, may_have_blanks=gaps)

    def _first_cells(self, name: str) -> set[str]:
        position = self._positions[name]
        return {row[position] for row in self._head if position < len(row)}

    def _kind(self, name: str, role: Role, points: bool) -> type:
        """The type of the first rows, if they are plain numbers. A wrong guess costs only time."""
        cells = self._first_cells(name) - {"", "NA"}
        if role == "label" or not cells:
            return str
        if all(re.fullmatch(r"-?(0|[1-9][0-9]*)", cell) for cell in cells):
            return int
        points = points and role != "time"  # Which may be a month, as in 2024.10.
        plain = r"-?(0|[1-9][0-9]{0,14})?(\.[0-9]+)?([eE][-+]?[0-9]+)?"
        return float if points and all(re.fullmatch(plain, cell) for cell in cells) else str

    def _collect(self, kinds: Mapping[str, type]) -> tuple[pl.DataFrame, bool] | None:
        """The columns, and whether a row ends blank. None for a wrong guess or a long row."""
        keys = {name: str(self._positions[name]) for name in kinds}
        floats = frozenset(keys[name] for name in kinds if kinds[name] is float)
        numeric = [name for name in kinds if kinds[name] is not str]
        with_na = frozenset(keys[name] for name in numeric if "NA" in self._first_cells(name))
        # Whole numbers pass through text, as a later 007 makes them ids.
        whole = [pl.col(keys[name]) for name in kinds if kinds[name] is int]
        padded = (text.str.starts_with("0") & (text.str.len_bytes() > 1) for text in whole)
        query = (
            self._scan(self._content.for_polars, self._layout.start, floats, with_na)
            .with_columns(
                *(text.cast(pl.Int64) for text in whole),
                fault=pl.any_horizontal(pl.col(_SPARE).is_not_null(), *padded),
                gap=pl.nth(self._layout.width - 1).is_null(),
            )
            .select(*keys.values(), "fault", "gap")
        )
        try:
            frame = query.collect()
        except (pl.exceptions.PolarsError, OSError):
            return None
        named = pl.DataFrame({name: frame[key] for name, key in keys.items()})
        return None if frame["fault"].any() else (named, frame["gap"].any())

    def _tail(self) -> list[Row]:
        lines = self._content.data[-(2**18) :].split(b"\n")[1:][-SAMPLE_ROWS - 1 :]
        return list(self._reader(b"\n".join(lines).decode(errors="replace")))

    def _full_lines(self, leave: int) -> int | None:
        from howsure.files.regular import count_full_lines  # NumPy is slow to import.

        data, layout = self._content.data, self._layout
        return count_full_lines(data, self._separator, layout.width, layout.start, leave)
