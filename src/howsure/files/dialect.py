"""How a text file sets its cells apart."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import IO

import polars as pl

from howsure.errors import HowsureError
from howsure.files.cells import check_width
from howsure.files.content import MAX_ROW_LENGTH, too_long
from howsure.files.numbers import looks_like_number
from howsure.files.options import ReadOptions
from howsure.files.rows import Row
from howsure.files.wording import quoted, setting

# The unit separator is in no ordinary file, so with it every line is one cell.
_ONE_COLUMN = "\x1f"
SPARE = "spare"  # The column that catches cells beyond the last.


@dataclass(frozen=True)
class Dialect:
    """In a `padded` file, spaces after the separator are not part of the cell."""

    separator: str
    padded: bool

    def rows(self, text: IO[str], name: str, strict: bool = False) -> Iterator[Row]:
        """A row that is too long or too wide is refused before it can fill the memory."""
        number, room = 1, MAX_ROW_LENGTH

        def lines() -> Iterator[str]:
            nonlocal room
            while line := text.readline(room + 1):
                room -= len(line)
                if room < 0:
                    raise too_long(number, name)
                yield line.replace("\t", " ").strip(" \n") + "\n" if spaced else line

        spaced = self.separator == " "
        csv.field_size_limit(2**31 - 1)
        for row in csv.reader(
            lines(), delimiter=self.separator, skipinitialspace=self.padded, strict=strict
        ):
            check_width(len(row), name)
            yield row
            number += 1
            room = MAX_ROW_LENGTH

    def scan(
        self,
        source: Path | bytes,
        skip: int,
        width: int,
        floats: Collection[str] = (),
        with_na: Collection[str] = (),
    ) -> pl.LazyFrame:
        """Columns are named by position, and hold text unless they are among `floats`."""
        columns = [*map(str, range(width)), SPARE]
        return pl.scan_csv(
            source,
            has_header=False,
            separator=self.separator,
            skip_lines=skip,
            schema={column: pl.Float64 if column in floats else pl.String for column in columns},
            null_values=dict.fromkeys(with_na, "NA") or None,
            missing_columns="insert",
            glob=False,
            raise_if_empty=False,
        )


def find_dialect(sample: str, options: ReadOptions, name: str) -> Dialect:
    separator = _separator(sample, options, name)
    return Dialect(separator, padded=separator == " " or f'{separator} "' in sample)


def _separator(sample: str, options: ReadOptions, name: str) -> str:
    """The separator that the user or the file names, else the one that its lines show."""
    if options.separator:
        return options.separator
    if hint := re.match(r'"?sep=([,;\t|])"?[\r\n]', sample):
        return hint[1]
    # What is inside quotes says nothing on the separator, and comments say little.
    lines = re.sub(r'"[^"]*"|\0', "x", sample[:200_000]).splitlines()
    lines = lines[max((options.header_row or 0) - 1, 0) :][:200]
    lines = [line[:2000] for line in lines if line.strip() and not line.startswith("# ")]
    present = [mark for mark in ",;\t|" if any(mark in line for line in lines)]
    if not present or (present == [","] and _commas_are_in_numbers(lines, options, name)):
        return _ONE_COLUMN
    common = [mark for mark in present if 2 * sum(mark in line for line in lines) > len(lines)]
    if len(candidates := common or present) == 1:
        return candidates[0]
    return _detect(lines, candidates, name)


def _detect(lines: list[str], candidates: list[str], name: str) -> str:
    # A separator parts the names as it does the data. A decimal comma does not, so it loses a tie.
    runs = {mark: _steady_run(lines, mark) - (mark == ",") / 2 for mark in candidates}
    steady = [mark for mark, run in runs.items() if run == max(runs.values()) > 1]
    if len(steady) == 1:
        return steady[0]
    import clevercsv  # slow to import, and needed only when there is a real choice

    dialect = clevercsv.Detector().detect("\n".join(lines[:40]), delimiters=steady or candidates)
    if dialect is None or not dialect.delimiter:
        raise HowsureError(
            f"Cannot tell what separates the cells of {name}. Set {setting('separator')}."
        )
    return str(dialect.delimiter)


def _steady_run(lines: list[str], mark: str) -> int:
    """The most lines in a row that hold the mark equally often."""
    return max(len(list(run)) for count, run in groupby(n.count(mark) for n in lines) if count)


def _commas_are_in_numbers(lines: list[str], options: ReadOptions, name: str) -> bool:
    """Whether the file is one column of numbers such as 1,5 or 1,200."""
    with_comma = [line.strip() for line in lines if "," in line]
    number = r"[^\d,]*(\d[\d. ]*,\d+|\d{1,3}(,\d{3})+(\.\d+)?)[^\d,]*"
    if not all(looks_like_number(line) and re.fullmatch(number, line) for line in with_comma):
        return False
    if options.decimal == "." and not all(re.search(r",\d{3}(?!\d)", line) for line in with_comma):
        return False
    if "," not in lines[0] or len(with_comma) < len(lines) or options.decimal:
        return True
    raise HowsureError(
        f"{name} starts with {quoted(lines[0])}, which could be one number or two. Set "
        f"{setting('decimal')} for one column, or {setting('separator', ',')} for two."
    )
