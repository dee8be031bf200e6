"""What a file holds, column by column, and what may not mean what it seems to."""

import re
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from howsure.errors import counted
from howsure.files.columns import ParsedColumn
from howsure.files.labels import label_variants, lookalikes
from howsure.files.wording import setting


@dataclass(frozen=True)
class ColumnFacts:
    """One column.

    `type` is number, yes/no, date, time, duration, text, empty or other. `unreadable_examples`
    pairs row numbers with cells. `doubt` says why the cells read two ways, and what settles it.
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


def describe(column: ParsedColumn, cells: pl.Series, rows: pl.Series) -> ColumnFacts:
    """Gather the facts on a converted column."""
    values, bad = column.values, column.unreadable
    present = values.drop_nulls()
    shown = cells.filter(values.is_not_null()) if column.doubt else present
    few = shown.head(100).unique(maintain_order=True).head(3)
    return ColumnFacts(
        name=cells.name,
        type=_type(present),
        missing=values.null_count() - len(bad),
        distinct=present.n_unique(),
        examples=list(map(str, few.to_numpy() if few.dtype == pl.Float32 else few.to_list())),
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
    names: dict[Any, str] = {pl.Boolean: "yes/no", pl.Date: "date", pl.Datetime: "date"}
    names |= {pl.String: "text", pl.Enum: "text", pl.Duration: "duration", pl.Time: "time"}
    return next((name for dtype, name in names.items() if present.dtype == dtype), "other")


def cautions(column: ParsedColumn) -> list[str]:
    """What the user should know before trusting an answer from this column."""
    values = column.values
    return (
        _codes(values) if values.dtype.is_numeric() else lookalikes(values.name, column.spellings)
    )


def likely_codes(values: pl.Series) -> list[float]:
    """Extremes such as -200 or 9999 that stand apart from the other values."""
    if values.dtype.is_decimal():
        values = values.cast(pl.Float64)
    low, high = values.min(), values.max()
    ends = {end for end in (low, high) if isinstance(end, int | float)}
    return sorted(end for end in ends if _stands_apart(values, end))


def _stands_apart(values: pl.Series, code: float) -> bool:
    nines = re.fullmatch(r"-9+(\.9+)?|99+(\.9+)?|-(888+|777+)", f"{code:.12g}")
    if not nines and not re.fullmatch(r"-1|-[1-9]00+", f"{code:.12g}"):
        return False
    rest = values.filter(values != code)
    low, high, repeats = rest.min(), rest.max(), (values == code).sum()
    if not isinstance(low, int | float) or not isinstance(high, int | float) or low == high:
        return False
    if repeats < 2 and (not nines or code == -9):
        return False
    if code == -1:
        return low >= 2
    return code < 0 <= low or max(low - code, code - high) > (high - low) / 2


def _codes(values: pl.Series) -> list[str]:
    return [
        f"{values.name!r} has {code:.12g} in {counted(int((values == code).sum()), 'row')}, far "
        "from its other values. If that means missing, set "
        f"{setting('missing_values', [f'{code:.12g}'])}."
        for code in likely_codes(values)
    ]
