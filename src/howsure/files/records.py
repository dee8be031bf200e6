"""Parquet and JSON, whose columns have names and types of their own."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Literal

import polars as pl

from howsure.files.cells import Cells, check_width, row_numbers, unique_names
from howsure.files.columns import Role
from howsure.files.content import Content, damaged, decode
from howsure.files.numbers import DecimalEvidence
from howsure.files.options import ReadOptions

Kind = Literal["Parquet", "JSON Lines", "JSON"]
# Python writes NaN and Infinity without quotes, which is not JSON. Strings are passed over.
_BARE_WORDS = re.compile(rb'("(?:[^"\\]|\\.)*+")|NaN|-?Infinity')
_FAILURES = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    OSError,
    ValueError,
    RecursionError,
)


class TypedFile:
    """A file of typed columns."""

    evidence = DecimalEvidence()

    def __init__(self, content: Content, options: ReadOptions, kind: Kind) -> None:
        self._name, self._kind = content.name, kind
        try:
            self._scans = _scans(content, options, kind)
            stored = self._scans[0].collect_schema().names()
        except _FAILURES as error:
            raise damaged(self._name, kind, error) from None
        check_width(len(stored), self._name)
        self.names, self._notes = unique_names(stored)

    def fetch(self, roles: Mapping[str, Role], options: ReadOptions) -> Cells:
        columns = [pl.nth(self.names.index(name)).alias(name) for name in roles]
        try:
            frame = _collect(columns, *self._scans)
        except _FAILURES as error:
            raise damaged(self._name, self._kind, error) from None
        return Cells(frame, row_numbers(1, frame.height), list(self._notes))


def _collect(
    columns: list[pl.Expr], typed: pl.LazyFrame, as_text: pl.LazyFrame | None = None
) -> pl.DataFrame:
    """A column that mixes kinds, such as 1 and true, is read as text, like one of a CSV file."""
    try:
        return typed.select(columns).collect()
    except pl.exceptions.PolarsError:
        if as_text is None:
            raise
        texts = as_text.select(columns).collect()  # Only damage can fail this too.
    for column in columns:
        with suppress(pl.exceptions.PolarsError):
            texts = texts.with_columns(typed.select(column).collect())
    return texts


def _scans(content: Content, options: ReadOptions, kind: Kind) -> list[pl.LazyFrame]:
    """The columns in their own types, and then as text if those types may not hold."""
    if kind == "Parquet":
        return [pl.scan_parquet(content.for_polars, glob=False, hive_partitioning=False)]
    text = decode(content, options.encoding)[0].encode(errors="replace")
    if b"NaN" in text or b"Infinity" in text:
        text = _BARE_WORDS.sub(lambda match: match[1] or b'"%s"' % match[0], text)
    if kind == "JSON":
        if (frame := _unmixed_array(text)) is not None:
            return [frame.lazy()]
        text = "\n".join(map(json.dumps, json.loads(text))).encode()
    try:
        schema = pl.scan_ndjson(text, infer_schema_length=None).collect_schema()
    except pl.exceptions.SchemaError:
        # A key holds a list here and a number there. As text, it cannot stop the use of others.
        records = (json.loads(line) for line in text.splitlines() if line.strip())
        schema = _texts(key for record in records if isinstance(record, dict) for key in record)
    return [pl.scan_ndjson(text, schema=each) for each in (schema, _texts(schema))]


def _unmixed_array(text: bytes) -> pl.DataFrame | None:
    """None if a key mixes kinds. Polars then fails, or in silence takes true for the number 1."""
    try:
        frame = pl.read_json(text, infer_schema_length=None)
        numeric = [name for name, dtype in frame.schema.items() if dtype.is_numeric()]
        if numeric and (b"true" in text or b"false" in text):
            cells = pl.read_json(text, schema=_texts(numeric))
            if any(column.is_in(["true", "false"]).any() for column in cells):
                return None
    except pl.exceptions.PolarsError:
        return None
    return frame


def _texts(names: Iterable[str]) -> pl.Schema:
    return pl.Schema(dict.fromkeys(names, pl.String()))
