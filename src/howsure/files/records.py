"""Parquet and JSON, whose columns have names and types of their own."""

from collections.abc import Mapping
from typing import Literal

import polars as pl

from howsure.files.columns import Role
from howsure.files.content import Content, check_size, damaged, decode
from howsure.files.layout import check_width, unique_names
from howsure.files.numbers import Convention
from howsure.files.options import ReadOptions
from howsure.files.table import Cells, row_numbers

Kind = Literal["Parquet", "JSON Lines", "JSON"]
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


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
    check_size(len(content.data), content.name)
    text = decode(content.data[:], options.encoding, content.name)[0].encode(errors="replace")
    if kind == "JSON":
        return pl.read_json(text, infer_schema_length=None).lazy()
    return pl.scan_ndjson(text, infer_schema_length=None)
