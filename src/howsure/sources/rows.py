"""Choose the rows in use: those that `where` keeps, less those with a missing value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Bools, Ints
from howsure.data.columns import Column
from howsure.data.table import Table
from howsure.errors import HowsureError, listing
from howsure.expressions.rows import evaluate, truth
from howsure.expressions.syntax import names_in, parse
from howsure.statistics.quoting import check_quoting


@dataclass(frozen=True)
class KeptRows:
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


def _verdicts(table: Table, where: Any) -> tuple[Bools, Bools, list[Column]]:
    """The rows that `where` surely keeps and surely leaves out, and the columns that it reads."""
    if isinstance(where, str):
        check_quoting(None, where, table.names)
        read = [table[name] for name in names_in(parse(where))]
        condition = evaluate(parse(where), table.__getitem__)
    else:
        [condition] = read = [table.option("where", where)]
    true = np.broadcast_to(truth(condition), table.length)
    return true, ~true & ~_missing_in([condition], table.length), read


def wanted_rows(table: Table, where: Any) -> Bools | None:
    """Those that `where` keeps, or None for all."""
    return None if where is None else _verdicts(table, where)[0]


def _hint(columns: Sequence[Column]) -> str:
    texts = [c for c in columns if c.labels is not None]
    if not texts:
        return "Check the condition."
    assert texts[0].labels is not None
    return (
        f"Check its spelling and case: {texts[0].name} holds {listing(map(repr, texts[0].labels))}."
    )


def select(table: Table, columns: Sequence[Column], where: Any, missing: str) -> KeptRows:
    found = sift(table, columns, where, missing)
    if not (table.length if found.kept is None else len(found.kept)):
        if where is not None and table.length:
            true, false, read = _verdicts(table, where)
            if false.any() and not true.any():
                raise nothing_left(table.count(), (), read)
        raise nothing_left(table.count(), found.lacking)
    return found


def placed(rows: Ints, by: Iterable[Column]) -> Ints:
    """Those of the rows whose segment is known."""
    for missing in (column.missing for column in by if column.missing is not None):
        rows = rows[~missing[rows]]
    return rows


def nothing_left(length: int, lacking: Sequence[str], read: Sequence[Column] = ()) -> HowsureError:
    """Why none of so many rows is in use. `read` has the columns of `where`."""
    if not length:
        return HowsureError("The data has no rows. Give at least two.")
    if not lacking:
        return HowsureError(f"where keeps none of the {length:,} rows. {_hint(read)}")
    return HowsureError(f"Every row has a missing value in {listing(lacking)}. Check the columns.")


def sift(table: Table, columns: Sequence[Column], where: Any, missing: str) -> KeptRows:
    """Like `select`, for a part of the data, which may keep no rows."""
    holed = [column for column in columns if column.missing is not None]
    if not table.length or (where is None and not holed):
        return KeptRows(None, np.empty(0, int), ())
    usable, wanted = ~_missing_in(holed, table.length), np.ones(table.length, bool)
    if where is not None:
        true, false, read = _verdicts(table, where)
        usable, wanted, holed = usable & true, ~false, holed + read
    dropped, kept = np.flatnonzero(wanted & ~usable), np.flatnonzero(usable)
    lacking = tuple(dict.fromkeys(c.name for c in holed if np.any(c.take(dropped).missing)))
    if len(dropped) and missing == "raise":
        raise HowsureError(
            f"{table.count(dropped):,} rows have a missing value in {listing(lacking)}, the first "
            f"at position {dropped[0]}. Fill them, or set missing='drop'."
        )
    return KeptRows(kept, dropped, lacking)
