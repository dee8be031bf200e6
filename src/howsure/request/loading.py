"""Load the columns in use, and count their rows."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from howsure.errors import HowsureError
from howsure.files import Loaded, ReadOptions, Role, Source, open_table
from howsure.files.dates import DATED
from howsure.files.labels import as_numbers


def read_columns(path: str | Path, roles: Mapping[str, Role], **settings: Any) -> pl.DataFrame:
    """Read some columns exactly as the command line does: each as a number, label, time or any."""
    return load(open_table(path, ReadOptions(**settings)), roles).frame


def load(source: Source, roles: Mapping[str, Role]) -> Loaded:
    loaded = source.load(roles)
    labels = [as_numbers(loaded.frame[name]) for name, role in roles.items() if role == "label"]
    return replace(loaded, frame=loaded.frame.with_columns(labels))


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
    if any(labels.str.contains(DATED).any() for labels in texts):
        return False
    return all(
        (plain[name].dtype == pl.String) == (loaded.frame[name].dtype == pl.String)
        and plain[name].equals(loaded.frame[name])
        for name in roles
    )


def count_rows(loaded: Loaded, where: str | None) -> dict[str, int]:
    """How many were read, are fit for use, were dropped, and were filtered out by `where`."""
    from howsure.data.table import to_table
    from howsure.preparation.selection import sift

    frame = loaded.frame
    used, lacking = len(frame), 0
    if used and (where is not None or any(column.has_nulls() for column in frame)):
        table = to_table(frame)
        holed = [table[column.name] for column in frame if column.has_nulls()]
        selection = sift(table, holed, where, "drop")
        used, lacking = (
            used if selection.kept is None else len(selection.kept),
            len(selection.dropped),
        )
    dropped, filtered = loaded.rows_dropped + lacking, len(frame) - used - lacking
    return {"read": loaded.rows_read, "used": used, "dropped": dropped, "filtered": filtered}
