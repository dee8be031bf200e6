"""Open a file in the format that its content shows."""

import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from howsure.errors import HowsureError, HowsureWarning
from howsure.files.cells import CellReader
from howsure.files.content import Content, fetch
from howsure.files.delimited import Delimited
from howsure.files.labelled import LabelledFile
from howsure.files.loading import OpenFile
from howsure.files.options import DateOrder, Decimal, ReadOptions, Totals, as_texts
from howsure.files.typed import TypedFile
from howsure.files.wording import RiskyAssumption
from howsure.files.workbook import Workbook

Codes = Sequence[str | float] | str | float

# A byte-order mark, comment lines, the bracket of an array, and the start of a record.
_JSON = re.compile(rb'[\xef\xbb\xbf\xfe\xff\s]*(?:[#/`].*\n\s*)*(\[\s*)?\{\s*["}]')
_LABELLED = {
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]@",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
}
_NOT_TABLES = {
    "a PDF document": rb"%PDF-",
    "a picture": rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP"
    rb"|.{4}ftyp(hei[cx]|avif|mif1)",
    "a web page or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype |html[ >]|\?xml |svg )",
    "a document": rb"\{\\rtf",
}


def open_table(
    source: str | Path | bytes, options: ReadOptions, name: str | None = None
) -> OpenFile:
    """Open a local file, standard input ("-"), or the bytes of an upload or a paste."""
    content = fetch(source, name)
    reader = _reader(content, options)
    if not reader.names:
        raise HowsureError(f"{content.name} has no columns. Give a file with a table in it.")
    return OpenFile(content.name, options, reader)


def read(
    path: str | Path,
    *,
    sheet: str | int | None = None,
    table: int | None = None,
    separator: str | None = None,
    decimal: Decimal | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    missing_values: Codes | Mapping[str, Codes] = (),
    date_order: DateOrder | None = None,
    totals: Totals | None = None,
    drop_unreadable: bool = False,
    na_labels: bool = False,
) -> pl.DataFrame:
    r"""Read a table from a file as people save it.

    The content decides the format: CSV or similar text, XLSX, Parquet, Feather, JSON, Stata, SPSS
    or SAS, any of them compressed. The table is found among titles and footnotes, and each column
    gets its best type. An option that is left unset is found from the file.

    Parameters
    ----------
    path : str or Path
        A file on this computer, or "-" for standard input.
    sheet : str or int, optional
        The workbook's sheet, by name or by number from 1. Default: the first with a table.
    table : int, optional
        Which table of a file or sheet that holds several, from 1. Use 0 to read them as one.
        Default: refuse, and list them.
    separator : str, optional
        The character between cells, or "comma", "semicolon", "tab", "pipe" or "space".
    decimal : {".", ","}, optional
        The decimal mark. The other one then separates thousands.
    header_row : int, optional
        The row that holds the column names, counting from 1. Use 0 if there is none.
    encoding : str, optional
        The text encoding, when it is not UTF-8, UTF-16 or Windows-1252.
    missing_values : str, float, list or dict, optional
        More cells to treat as missing, such as -200 or "unknown". For single columns, give a
        dict such as ``{"age": [98, 99]}``. One that matches no cell is warned of.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in dates such as 01/02/2024.
    totals : {"keep", "drop"}, optional
        What to do with rows of totals. Default: refuse a table that ends in one.
    drop_unreadable : bool, default False
        Drop the rows that have an unreadable cell, instead of leaving its column as text.
    na_labels : bool, default False
        Keep NA, N/A, NULL and NaN as labels in every column of text.

    Returns
    -------
    polars.DataFrame
        One row for each row of data. Missing cells are null.

    Raises
    ------
    HowsureError
        If the file holds no table, or reads two ways. The message names the option that settles it.

    Warns
    -----
    HowsureWarning
        For a column left as text because of unreadable or ambiguous cells, for rows that were left
        out, and for whatever else could change an answer.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import howsure as hs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sales.csv")
    ...     _ = path.write_text("Sales in May\n\ncity;price\nOslo;1,5\nRome;-999\n")
    ...     hs.read(path, missing_values=-999).rows()
    [('Oslo', 1.5), ('Rome', None)]
    """
    options = ReadOptions(
        sheet=sheet,
        table=table,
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
    risky = [note for note in loaded.assumptions if isinstance(note, RiskyAssumption)]
    for message in (*risky, *loaded.warnings):
        warnings.warn(str(message), HowsureWarning, stacklevel=2)
    return loaded.frame


def _reader(content: Content, options: ReadOptions) -> CellReader:
    """Choose the format by the content, as names mislead and standard input has none."""
    start = content.first(400)
    for kind, signature in _NOT_TABLES.items():
        if re.match(signature, start):
            raise HowsureError(
                f"{content.name} is {kind}, not a table. Export the table as CSV or XLSX."
            )
    for kind, signature in _LABELLED.items():
        if re.match(signature, start):
            return LabelledFile(content, options, kind)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return Workbook(content, options)
    if start.startswith(b"PAR1\x15") or start[:4] == content.last(4) == b"PAR1":
        return TypedFile(content, options, "Parquet")
    if start.startswith((b"ARROW1\0\0", b"FEA1\0")):
        return TypedFile(content, options, "Feather")
    if json := _JSON.match(start.replace(b"\0", b"")):
        return TypedFile(content, options, "JSON" if json[1] else "JSON Lines")
    return Delimited(content, options)
