"""Chosen rows of the user's data, handed back in the form that it came in."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.arrays import Array, Ints
from howsure.data.columns import Column, to_column
from howsure.data.table import Table
from howsure.errors import HowsureError


@dataclass(frozen=True)
class UserData:
    """`has_weights` says that the sampling weights are among the columns."""

    kind: str
    names: tuple[str, ...]
    columns: tuple[Array, ...] = ()
    frame: Any = None  # A Narwhals frame, in place of the columns.
    has_weights: bool = False
    ids: tuple[tuple[str, ...], Ints] | None = None  # Columns to renumber, and each row's cluster.

    def __len__(self) -> int:
        return len(self.columns[0] if self.frame is None else self.frame)

    def only(self, rows: Ints | None) -> "UserData":
        """A copy of some rows, which later edits to the user's data cannot reach."""
        if rows is None and self.frame is None:
            return replace(self, columns=tuple(column.copy() for column in self.columns))
        rows = np.arange(len(self)) if rows is None else rows
        ids = self.ids and (self.ids[0], self.ids[1][rows])
        if self.frame is not None:
            return replace(self, ids=ids, frame=self.frame[rows])
        return replace(self, ids=ids, columns=tuple(column[rows] for column in self.columns))

    def without(self, name: str) -> "UserData":
        names = tuple(each for each in self.names if each != name)
        if self.frame is not None:
            kept = [each for each in self.frame.columns if str(each) != name]
            return replace(self, names=names, frame=self.frame[:, kept])
        columns = tuple(c for each, c in zip(self.names, self.columns, strict=True) if each != name)
        return replace(self, names=names, columns=columns)

    def arrays(self) -> list[Array]:
        if self.frame is None:
            return list(self.columns)
        return [series.to_numpy() for series in self.frame.iter_columns()]

    def holding(self, columns: Sequence[Array]) -> "UserData":
        """The same form, with other values."""
        if self.frame is None:
            return replace(self, columns=tuple(columns))
        import narwhals.stable.v2 as nw

        return replace(self, frame=nw.from_native(self.wrap(columns)[0]))

    def take(self, rows: Ints) -> tuple[Any, ...]:
        """The arguments for a function: these rows, or a batch of them (replicate, row)."""
        if self.ids is not None:
            return self._renumbered(rows, *self.ids)
        if self.frame is None:
            return self.wrap([np.take(column, rows) for column in self.columns])
        if rows.ndim > 1:
            return self.wrap([column[rows] for column in self.arrays()])
        native = self.frame.to_native()
        if self.frame.implementation.is_pandas_like():
            taken = native.take(rows)
            taken.index = range(len(rows))  # Repeated labels would make columns misalign.
            return (taken,)
        return (self.frame[rows].to_native(),)

    def shuffled(self, names: Sequence[str], order: Ints) -> tuple[Any, ...]:
        """The arguments for a function, with the named columns in this order."""
        if self.frame is None:
            columns = zip(self.names, self.columns, strict=True)
            return self.wrap([c[order] if name in names else c.copy() for name, c in columns])
        moved = [each for each in self.frame.columns if str(each) in names]
        if not self.frame.implementation.is_pandas_like():
            return (self.frame.with_columns(self.frame[n][order] for n in moved).to_native(),)
        taken = self.frame.to_native().reset_index(drop=True)
        for name in moved:
            taken[name] = taken[name].array.take(order)
        return (taken,)

    def sort_keys(self, first: Sequence[str], most: int) -> dict[str, Array]:
        """Numbers that sort as each column does: the columns `first`, and others up to `most`."""
        native = self.columns or [series.to_native() for series in self.frame.iter_columns()]
        columns, keys = dict(zip(self.names, native, strict=True)), {}
        for name in list(dict.fromkeys([*first, *self.names]))[:most]:
            with suppress(HowsureError):  # A column of lists, say, has no order.
                keys[name] = to_column(name, columns[name]).factor()[0].astype(np.float64)
        return keys

    def _renumbered(self, rows: Ints, names: tuple[str, ...], cluster: Ints) -> tuple[Any, ...]:
        """With an id for each drawn copy of a cluster."""
        [taken] = replace(self, ids=None).take(rows)
        ids = cluster[rows] + (cluster.max() + 1) * np.apply_along_axis(_times_seen, -1, rows)
        ids = ids * 2654435761 % 2**32  # Scrambled, so that a function that reads them shows it.
        changed = [name for name in names if name in self.names]
        if isinstance(taken, dict):
            return (taken | dict.fromkeys(changed, ids),)
        import narwhals.stable.v2 as nw

        series = (nw.new_series(name, ids, backend=self.frame.implementation) for name in changed)
        return (nw.from_native(taken).with_columns(*series).to_native(),)

    def wrap(self, columns: Sequence[Array]) -> tuple[Any, ...]:
        """The arguments for a function, given the values of each column."""
        if self.kind == "matrix":
            return (np.stack(columns, axis=-1 if columns[0].ndim == 1 else 0),)
        if self.kind in ("array", "tuple"):
            return tuple(columns)
        named = dict(zip(self.names, columns, strict=True))
        if self.frame is None or columns[0].ndim > 1:
            return (named,)
        import narwhals.stable.v2 as nw

        return (nw.from_dict(named, backend=self.frame.implementation).to_native(),)


def _times_seen(rows: Ints) -> Ints:
    """How often each row has come before."""
    order, seen = np.argsort(rows, kind="stable"), np.empty_like(rows)
    seen[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return seen


def user_data_of(table: Table, has_weights: bool = False, as_floats: bool = True) -> UserData:
    if table.frame is not None:
        return UserData(table.form, tuple(table.names), frame=table.frame, has_weights=has_weights)
    columns = tuple(_cells(table[name], as_floats) for name in table.names)
    return UserData(table.form, tuple(table.names), columns, has_weights=has_weights)


def _cells(column: Column, as_floats: bool) -> Array:
    cells = column.floats() if column.is_number and as_floats else column.plain()
    if column.missing is None:
        return cells
    cells = cells.astype(np.float64 if column.is_number else object)
    cells[column.missing] = np.nan if column.is_number else None
    return cells
