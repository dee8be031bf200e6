"""Open a file in the format that its content shows."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from howsure.errors import HowsureError, HowsureWarning
from howsure.files.content import Content, fetch
from howsure.files.delimited import Delimited
from howsure.files.options import DateOrder, Decimal, ReadOptions, Totals, as_texts
from howsure.files.records import Records
from howsure.files.source import Source
from howsure.files.table import Table
from howsure.files.wording import Weighty
from howsure.files.workbook import Workbook

# A byte-order mark, comment lines, the bracket of an array, and the start of a record.
_JSON = re.compile(rb'[\xef\xbb\xbf\xfe\xff\s]*(?:[#/`].*\n\s*)*(\[\s*)?\{\s*["}]')


def open_table(source: str | Path | bytes, options: ReadOptions, name: str | None = None) -> Source:
    """Open a local file, standard input ("-"), or the bytes of an upload or a paste."""
    content = fetch(source, name)
    table = _table(content, options)
    if not table.names:
        raise HowsureError(f"{content.name} has no columns. Give a file with a table in it.")
    return Source(content.name, options, table)


def read(
    path: str | Path,
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: Decimal | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    missing_values: Sequence[str | float] | str | float = (),
    date_order: DateOrder | None = None,
    totals: Totals | None = None,
    drop_unreadable: bool = False,
    na_labels: bool = False,
) -> pl.DataFrame:
    """Read a CSV, TSV, XLSX, Parquet or JSON Lines file, as people save it, into a Polars frame.

    The table is found among titles and footnotes, and each column gets its best type. A column
    with unreadable or ambiguous cells stays text. That, rows that were left out, and whatever else
    could change an answer is issued as a `HowsureWarning`.

    The settings are described in `howsure.files.ReadOptions`.
    """
    options = ReadOptions(
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        header_row=header_row,
        encoding=encoding,
        missing_values=as_texts(missing_values),
        date_order=date_order,
        totals=totals,
        drop_unreadable=drop_unreadable,
        na_labels=na_labels,
    )
    loaded = open_table(path, options).load_all()
    weighty = [note for note in loaded.assumptions if isinstance(note, Weighty)]
    for message in (*weighty, *loaded.warnings):
        warnings.warn(str(message), HowsureWarning, stacklevel=2)
    return loaded.frame


def _table(content: Content, options: ReadOptions) -> Table:
    """Choose the format by the content, as names mislead and standard input has none."""
    start = content.data[:400]
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return Workbook(content, options)
    if start.startswith(b"PAR1\x15") or start[:4] == content.data[-4:] == b"PAR1":
        return Records(content, options, "Parquet")
    if json := _JSON.match(start.replace(b"\0", b"")):
        return Records(content, options, "JSON" if json[1] else "JSON Lines")
    return Delimited(content, options)
