"""Load the columns in use, and count their rows."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from howsure.errors import HowsureError
from howsure.files import Loaded, ReadOptions, Role, Source, open_table

# Text that `hs.read` might turn into dates.
_DATED = r"\d-[A-Za-z]{3}-\d|\d{4}[-/. ]|[-/. ]\d{4}"


def read_columns(path: str | Path, roles: Mapping[str, Role], **settings: Any) -> pl.DataFrame:
    """Read some columns exactly as the command line does: each as a number, label, time or any."""
    return load(open_table(path, ReadOptions(**settings)), roles).frame


def load(source: Source, roles: Mapping[str, Role]) -> Loaded:
    loaded = source.load(roles)
    labels = [_as_numbers(loaded.frame[name]) for name, role in roles.items() if role == "label"]
    return replace(loaded, frame=loaded.frame.with_columns(labels))


def _as_numbers(labels: pl.Series) -> pl.Series:
    """Labels become numbers if that loses nothing, so 2 sorts before 10 and 007 stays as it is."""
    for dtype in (pl.Int64, pl.Float64):
        if all(_survive(cells, dtype) for cells in (labels.head(100), labels)):
            return labels.cast(dtype)
    return labels


def _survive(labels: pl.Series, dtype: type[pl.DataType]) -> bool:
    distinct = labels.drop_nulls().unique()
    numbers = distinct.cast(dtype, strict=False)
    back = numbers.cast(pl.String)
    same = back.eq_missing(distinct) | back.eq_missing(distinct + ".0")
    return bool((same & numbers.is_finite()).all()) and numbers.n_unique() == len(distinct)


def plain_read_agrees(source: Source, loaded: Loaded, roles: Mapping[str, Role]) -> bool:
    """Whether `hs.read`, which knows no roles, gives these columns the same rows and values."""
    drops_rows = source.options.drop_unreadable or source.options.totals == "drop"
    if drops_rows or not set(roles) <= set(source.columns):
        return False
    try:
        plain = source.load({n: "time" if r == "time" else "any" for n, r in roles.items()}).frame
    except HowsureError:
        return False
    texts = loaded.frame.select(pl.col(pl.String)).head(100)
    if any(labels.str.contains(_DATED).any() for labels in texts):
        return False
    return all(
        (plain[name].dtype == pl.String) == (loaded.frame[name].dtype == pl.String)
        and plain[name].equals(loaded.frame[name])
        for name in roles
    )


def rows_in_use(frame: pl.DataFrame, where: str | None) -> tuple[int, int]:
    """How many rows `where` keeps, and how many of those have no missing value."""
    from howsure.data.table import to_table
    from howsure.preparation.selection import select

    if where is None and not any(column.has_nulls() for column in frame):
        return len(frame), len(frame)
    table = to_table(frame)
    holed = [table[column.name] for column in frame if column.has_nulls()]
    selection = select(table, holed, where, "drop")
    used = len(frame) if selection.kept is None else len(selection.kept)
    return used + len(selection.dropped), used
