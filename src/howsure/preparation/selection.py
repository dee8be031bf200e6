"""Choose the rows in use: those that `where` keeps, less those with a missing value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Bools, Ints
from howsure.data.columns import Column
from howsure.data.expressions import evaluate, truth
from howsure.data.syntax import names_in, parse
from howsure.data.table import Table
from howsure.errors import HowsureError, listing


@dataclass(frozen=True)
class Selection:
    """Positions in the table. `kept` is None for all rows; `lacking` names the columns at fault."""

    kept: Ints | None
    dropped: Ints
    lacking: tuple[str, ...]


def _missing_in(columns: Iterable[Column], length: int) -> Bools:
    gone = np.zeros(length, bool)
    for column in columns:
        if column.missing is not None:
            gone |= column.missing
    return gone


def _wanted(table: Table, where: Any) -> tuple[Bools, list[Column]]:
    """The rows that `where` keeps or cannot judge, and the columns that it reads."""
    node = parse(where) if isinstance(where, str) else None
    read = [table[name] for name in names_in(node)] if node else [table.option("where", where)]
    wanted = _missing_in(read, table.length)
    known = np.flatnonzero(~wanted) if wanted.any() else None
    if known is None or len(known):
        found = (
            evaluate(node, lambda name: table[name].take(known)) if node else read[0].take(known)
        )
        wanted[slice(None) if known is None else known] = truth(found)
    return wanted, read


def _hint(columns: Sequence[Column]) -> str:
    texts = [c for c in columns if c.labels is not None]
    if not texts:
        return "Check the condition."
    assert texts[0].labels is not None
    return (
        f"Check its spelling and case: {texts[0].name} holds {listing(map(repr, texts[0].labels))}."
    )


def select(table: Table, columns: Sequence[Column], where: Any, missing: str) -> Selection:
    found = sift(table, columns, where, missing)
    if not (table.length if found.kept is None else len(found.kept)):
        read = _wanted(table, where)[1] if where is not None and table.length else []
        raise nothing_left(table.length, found.lacking, read)
    return found


def nothing_left(length: int, lacking: Sequence[str], read: Sequence[Column] = ()) -> HowsureError:
    """Why none of so many rows is in use. `read` has the columns of `where`."""
    if not length:
        return HowsureError("The data has no rows. Give at least two.")
    if not lacking:
        return HowsureError(f"where keeps none of the {length:,} rows. {_hint(read)}")
    return HowsureError(f"Every row has a missing value in {listing(lacking)}. Check the columns.")


def sift(table: Table, columns: Sequence[Column], where: Any, missing: str) -> Selection:
    """Like `select`, for a part of the data, which may keep no rows."""
    wanted, read = (None, []) if where is None or not table.length else _wanted(table, where)
    holed = [column for column in (*columns, *read) if column.missing is not None]
    if not holed:
        return Selection(None if wanted is None else np.flatnonzero(wanted), np.empty(0, int), ())
    wanted = np.ones(table.length, bool) if wanted is None else wanted
    gone = _missing_in(holed, table.length) & wanted
    dropped, kept = np.flatnonzero(gone), np.flatnonzero(wanted & ~gone)
    lacking = tuple(dict.fromkeys(c.name for c in holed if np.any(c.take(dropped).missing)))
    if len(dropped) and missing == "raise":
        raise HowsureError(
            f"{len(dropped):,} rows have a missing value in {listing(lacking)}, the first at "
            f"position {dropped[0]}. Fill them, or set missing='drop'."
        )
    return Selection(kept, dropped, lacking)
