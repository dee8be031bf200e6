"""What a file holds, column by column."""

from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from howsure.files.cautions import likely_codes
from howsure.files.columns import Column
from howsure.files.labels import label_variants


@dataclass(frozen=True)
class ColumnFacts:
    """One column.

    `type` is number, yes/no, date, text, empty or other. `unreadable_examples` pairs row numbers
    with cells. `doubt` says why the cells read two ways, and which setting settles it.
    """

    name: str
    type: str
    missing: int
    distinct: int
    examples: list[str]
    unreadable: int
    unreadable_examples: list[tuple[int, str]]
    label_variants: list[list[str]]
    missing_codes: list[float]
    doubt: str | None


@dataclass(frozen=True)
class Inspection:
    """A file's rows and columns, and what was assumed in reading them."""

    name: str
    rows: int
    columns: list[ColumnFacts]
    assumptions: list[str]
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return asdict(self)


def describe(column: Column, cells: pl.Series, rows: pl.Series) -> ColumnFacts:
    """Gather the facts on a converted column."""
    values, bad = column.values, column.unreadable
    present = values.drop_nulls()
    shown = cells.filter(values.is_not_null()) if column.doubt else present
    return ColumnFacts(
        name=cells.name,
        type=_type(present),
        missing=values.null_count() - len(bad),
        distinct=present.n_unique(),
        examples=[
            str(value) for value in shown.head(100).unique(maintain_order=True).head(3).to_list()
        ],
        unreadable=len(bad),
        unreadable_examples=[(rows[at], str(cells[at])) for at in bad.head(5)],
        label_variants=label_variants(column.spellings),
        missing_codes=likely_codes(values) if values.dtype.is_numeric() else [],
        doubt=column.doubt,
    )


def _type(present: pl.Series) -> str:
    if present.is_empty():
        return "empty"
    if present.dtype.is_numeric():
        return "number"
    names = {pl.Boolean: "yes/no", pl.Date: "date", pl.Datetime: "date", pl.String: "text"}
    return next((name for dtype, name in names.items() if present.dtype == dtype), "other")
