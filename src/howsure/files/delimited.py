"""CSV and its kin.

A large file is read by Polars where it lies. One that is small, or that Polars may have misread, is
first made regular by Python's csv module.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice

import polars as pl

from howsure.errors import HowsureError
from howsure.files.cells import Cells
from howsure.files.columns import Role
from howsure.files.content import SMALL_BYTES, Content, decode
from howsure.files.dialect import SPARE, find_dialect
from howsure.files.large_csv import LargeCsv
from howsure.files.layout import find_table, visible_names
from howsure.files.numbers import decimal_evidence
from howsure.files.options import SEPARATORS, ReadOptions
from howsure.files.rows import SAMPLE_ROWS, Row, is_blank
from howsure.files.trimming import Body, trim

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
        self._dialect = find_dialect(sample, options, self._name)
        head = list(islice(self._dialect.rows(sample), SAMPLE_ROWS + (options.header_row or 0)))
        self._rows_are_lines = not any(map(_spans_lines, head))
        if head and re.fullmatch("sep=.?", "".join(head[0])):
            head[0] = []
        self._layout = find_table(head, options.header_row, self._name)
        self._head = head[self._layout.start :]
        self._positions = visible_names(self._layout, head, len(head) < SAMPLE_ROWS)
        self.names = list(self._positions)
        self.evidence = decimal_evidence(self._head, self._dialect.separator)
        for word, separator in SEPARATORS.items():
            if separator == self._dialect.separator != "," and not options.separator:
                self._notes.append(f"Cells are separated by {word}s.")

    def fetch(self, roles: Mapping[str, Role], options: ReadOptions) -> Cells:
        body = self._in_place(roles, options) or self._made_regular(roles)
        cells = trim(body, self._layout, options, self._name)
        cells.assumptions[:0] = self._notes
        return cells

    def _text(self) -> str:
        text, encoding = decode(self._content, self._encoding)
        if not self._encoding and encoding in _ENCODINGS:
            self._notes.append(f"The text is in {_ENCODINGS[encoding]}.")
        self._encoding = encoding
        return text

    def _in_place(self, roles: Mapping[str, Role], options: ReadOptions) -> Body | None:
        data = self._content.data
        plain = self._rows_are_lines and not re.search(rb"\r[^\n]", data[:4096])
        if len(data) <= SMALL_BYTES or self._dialect.padded or not plain:
            return None
        file = LargeCsv(self._content, self._dialect, self._layout, self._positions, self._head)
        return file.read(roles, self.evidence.takes_points(options.decimal))

    def _made_regular(self, roles: Mapping[str, Role]) -> Body:
        text = self._text()
        try:
            regular, tail, uneven = self._rewrite(self._dialect.rows(text, strict=True))
        except csv.Error:
            regular, tail, uneven = self._rewrite(self._loosely_quoted(text))
        scan = self._dialect.scan(regular, 1, self._layout.width).drop(SPARE)
        frame = scan.select(pl.nth(self._positions[name]).alias(name) for name in roles).collect()
        return Body(frame, scan, self._head, tail, uneven)

    def _loosely_quoted(self, text: str) -> Iterator[Row]:
        """Loose quoting is fine within a line. Across lines it would swallow rows."""
        for number, row in enumerate(self._dialect.rows(text), 1):
            if _spans_lines(row):
                raise HowsureError(
                    f"A quote in row {number} of {self._name} is not closed on its line, and the "
                    "file's quotes do not pair up. Close it, or double the quotes inside cells."
                )
            yield row

    def _rewrite(self, rows: Iterator[Row]) -> tuple[bytes, list[Row], dict[int, Row]]:
        """The rows below the header as regular CSV, the last of them, and the uneven ones."""
        start, width = self._layout.start, self._layout.width
        out, tail, uneven = io.StringIO(), deque[Row](maxlen=SAMPLE_ROWS), {}
        out.write("\n")  # Polars would take a first cell such as 'x^2' for a zlib stream.
        write = csv.writer(out, delimiter=self._dialect.separator, lineterminator="\n").writerow
        blanks = 0  # They wait for a filled row, as a spreadsheet may end in thousands of them.
        for number, row in enumerate(islice(rows, start, None), start + 1):
            if is_blank(row):
                blanks += 1
                continue
            if blanks:
                out.write("\n" * blanks)
                tail.extend([Row()] * blanks)
                blanks = 0
            tail.append(row)
            if len(row) != width:
                uneven[number], row = row, row[:width]
            write(row)
        return out.getvalue().encode(errors="replace"), list(tail), uneven


def _spans_lines(row: Row) -> bool:
    return "\n" in "".join(row)
