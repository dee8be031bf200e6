"""Parquet and JSON, whose columns have names and types of their own."""

import json
import re
from collections.abc import Mapping
from typing import Literal

import polars as pl

from howsure.files.columns import Role
from howsure.files.content import Content, damaged
from howsure.files.encoding import decode
from howsure.files.names import check_width, unique_names
from howsure.files.numbers import Convention
from howsure.files.options import ReadOptions
from howsure.files.table import Cells, row_numbers

Kind = Literal["Parquet", "JSON Lines", "JSON"]
# Python writes NaN and Infinity without quotes, which is not JSON. Strings are passed over.
_BARE_WORDS = re.compile(rb'("(?:[^"\\]|\\.)*+")|NaN|-?Infinity')
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, json.JSONDecodeError)


class Records:
    """A file of typed columns."""

    convention = Convention()

    def __init__(self, content: Content, options: ReadOptions, kind: Kind) -> None:
        self._name, self._kind = content.name, kind
        try:
            self._scan = _scan(content, options, kind)
            stored = self._scan.collect_schema().names()
        except _FAILURES as error:
            raise damaged(self._name, kind, error) from None
        check_width(len(stored), self._name)
        self.names, self._notes = unique_names(stored)

    def fetch(self, roles: Mapping[str, Role], options: ReadOptions) -> Cells:
        columns = [pl.nth(self.names.index(name)).alias(name) for name in roles]
        try:
            frame = self._scan.select(columns).collect()
        except _FAILURES as error:
            raise damaged(self._name, self._kind, error) from None
        return Cells(frame, row_numbers(1, frame.height), list(self._notes))


def _scan(content: Content, options: ReadOptions, kind: Kind) -> pl.LazyFrame:
    if kind == "Parquet":
        return pl.scan_parquet(content.for_polars, glob=False, hive_partitioning=False)
    text = decode(content, options.encoding)[0].encode(errors="replace")
    if b"NaN" in text or b"Infinity" in text:
        text = _BARE_WORDS.sub(lambda match: match[1] or b'"%s"' % match[0], text)
    if kind == "JSON":
        return pl.read_json(text, infer_schema_length=None).lazy()
    try:
        schema = pl.scan_ndjson(text, infer_schema_length=None).collect_schema()
    except pl.exceptions.SchemaError:
        # A key holds a list here and a number there. As text, it cannot stop the use of others.
        records = (json.loads(line) for line in text.splitlines() if line.strip())
        keys = (key for record in records if isinstance(record, dict) for key in record)
        schema = pl.Schema(dict.fromkeys(keys, pl.String()))
    return pl.scan_ndjson(text, schema=schema)
