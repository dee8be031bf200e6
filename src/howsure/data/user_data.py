"""Chosen rows of the user's data, handed back in the form and the types that it came in."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from howsure.arrays import Array, Ints
from howsure.data import frames, series
from howsure.data.columns import Column, to_column
from howsure.data.table import Table
from howsure.errors import HowsureError
from howsure.lazy import lazy

_WIDE = 16  # With more columns, a matrix's rows are taken whole, and not column by column.


class ClusterIds(NamedTuple):
    """The columns and levels of the index that hold cluster ids, and each row's cluster."""

    names: tuple[str, ...]
    levels: tuple[int, ...]
    cluster: Ints


@dataclass(frozen=True)
class UserData:
    """Separate `columns`, each an array or a series; or a Narwhals `frame`."""

    kind: str
    names: tuple[str, ...]
    columns: tuple[Any, ...] = ()
    frame: Any = None
    has_weights: bool = False  # The sampling weights are among the columns.
    index: Any = None  # The row labels of pandas data. Those of `columns` and `frame` are unused.
    index_counts_rows: bool = False  # It is pandas' default, or what a filter left of that.
    keeps_labels: bool = False  # Rows carry their labels. Otherwise they are numbered from 0.
    ids: ClusterIds | None = None  # To be renumbered, so that each drawn copy has its own.

    def __len__(self) -> int:
        return len(self.columns[0] if self.frame is None else self.frame)

    @lazy
    def by_name(self) -> dict[str, Any]:
        """Each column in its own container."""
        own = (
            self.columns
            if self.frame is None
            else [c.to_native() for c in self.frame.iter_columns()]
        )
        return dict(zip(self.names, own, strict=True))

    @lazy
    def _is_pandas(self) -> bool:
        return self.frame is not None and bool(self.frame.implementation.is_pandas_like())

    def only(self, rows: Ints | None) -> "UserData":
        """A copy of some rows, which later edits to the user's data cannot reach."""
        if rows is None and self.frame is None and not any(map(series.is_series, self.columns)):
            return replace(self, columns=tuple(column.copy() for column in self.columns))
        rows = np.arange(len(self)) if rows is None else rows
        return replace(
            self,
            columns=tuple(series.take(column, rows) for column in self.columns),
            frame=None if self.frame is None else _unlabelled(self.frame[rows]),
            index=None if self.index is None else self.index.take(rows),
            ids=self.ids and self.ids._replace(cluster=self.ids.cluster[rows]),
        )

    def mixed(self, rows: Ints, others: Mapping[str, Ints]) -> "UserData":
        """A copy of some rows, in which some columns hold the values of `others`."""
        moved = {name: series.take(self.by_name[name], own) for name, own in others.items()}
        return self.only(rows)._with(moved) if moved else self.only(rows)

    def without(self, name: str) -> "UserData":
        names = tuple(each for each in self.names if each != name)
        if self.frame is not None:
            kept = [place for place, each in enumerate(self.names) if each != name]
            return replace(self, names=names, frame=self.frame[:, kept])
        return replace(self, names=names, columns=tuple(self.by_name[each] for each in names))

    def arrays(self) -> list[Array]:
        return list(map(series.to_array, self.by_name.values()))

    @lazy
    def numbers(self) -> dict[str, Array]:
        """The columns that hold only finite numbers, as they are typed."""
        named = zip(self.names, self.arrays(), strict=True)
        return {name: c for name, c in named if c.dtype.kind in "biuf" and np.isfinite(c).all()}

    def holding(self, columns: Sequence[Array]) -> "UserData":
        """The same form, with other values."""
        return self.with_values(dict(zip(self.names, columns, strict=True)))

    def with_values(self, values: Mapping[str, Array]) -> "UserData":
        """The same form, with other values in some columns."""
        return self._with({n: series.holding(self.by_name[n], v) for n, v in values.items()})

    def _with(self, columns: Mapping[str, Any]) -> "UserData":
        if self.frame is None:
            return replace(self, columns=tuple({**self.by_name, **columns}.values()))
        import narwhals.stable.v2 as nw

        own = dict(zip(self.names, self.frame.columns, strict=True))  # pandas' need not be text.
        new = (nw.from_native(c, series_only=True).alias(own[n]) for n, c in columns.items())
        return replace(self, frame=self.frame.with_columns(*new))

    def take(self, rows: Ints) -> tuple[Any, ...]:
        """The arguments for a function: these rows, or a batch of them (replicate, row)."""
        if self.ids is not None:
            return self._renumbered(rows, self.ids)
        if self.kind == "matrix" and len(self.names) > _WIDE:
            return (self._matrix[rows] if rows.ndim == 1 else self._matrix.T.take(rows, axis=1),)
        if rows.ndim > 1:
            return self._arguments([column.take(rows) for column in self._batched])
        index = self.index.take(rows) if self.keeps_labels else None
        if self.frame is None:
            return self._arguments([series.take(column, rows, index) for column in self.columns])
        return (self._take(rows, index),)

    def take_each(self, rows: Ints) -> Iterator[tuple[Any, ...]]:
        """`take` for each replicate. Plain arrays are gathered for all of them at once."""
        is_plain = self.kind in ("array", "tuple") and self.ids is None and not self._has_series
        if is_plain:
            return zip(*(column.take(rows) for column in self.columns), strict=True)
        return map(self.take, rows)

    @lazy
    def _take(self) -> frames.Take:
        return frames.taker_of(self.frame)

    @lazy
    def _matrix(self) -> Array:
        return np.stack(self.columns, axis=-1)

    @lazy
    def _batched(self) -> list[Array]:
        return self.arrays()

    def shuffled(self, names: Sequence[str], order: Ints) -> tuple[Any, ...]:
        """The arguments for a function, with the named columns in this order. The index stays."""
        index = self.index if self.keeps_labels else None
        if self.frame is None:
            columns = self.by_name.items()
            return self._arguments(
                [series.take(c, order if n in names else self._rows, index) for n, c in columns]
            )
        moved = {name: series.take(self.by_name[name], order) for name in names}
        if not self._is_pandas:
            return (self._with(moved).frame.to_native(),)
        taken = self.frame.to_native().copy()
        for name, column in moved.items():
            taken.isetitem(self.names.index(name), column)
        taken.index = taken.index if index is None else index
        return (taken,)

    @lazy
    def _rows(self) -> Ints:
        return np.arange(len(self))

    def sort_keys(self, first: Sequence[str], most: int) -> dict[str, Array]:
        """Numbers that sort as each column does: the columns `first`, and others up to `most`."""
        keys = {}
        for name in list(dict.fromkeys([*first, *self.names]))[:most]:
            with suppress(HowsureError):  # A column of lists, say, has no order.
                keys[name] = to_column(name, self.by_name[name]).factor()[0].astype(np.float64)
        return keys

    def _renumbered(self, rows: Ints, given: ClusterIds) -> tuple[Any, ...]:
        """With an id for each drawn copy of a cluster."""
        plain, cluster = replace(self, ids=None), given.cluster
        ids = cluster[rows] + (cluster.max() + 1) * np.apply_along_axis(_times_seen, -1, rows)
        ids = ids * 2654435761 % 2**32  # Scrambled, so that a function that reads them shows it.
        changed = {name: ids for name in given.names if name in self.names}
        if rows.ndim > 1:
            columns = zip(self.names, self._batched, strict=True)
            return self._arguments([changed.get(n, column.take(rows)) for n, column in columns])
        taken = plain.only(rows).with_values(changed)
        if given.levels:
            taken = replace(taken, index=_with_levels(taken.index, given.levels, ids))
        return taken._whole()

    def _whole(self) -> tuple[Any, ...]:
        """The arguments for a function, from rows that are already a copy."""
        if self.frame is None:
            return self.take(self._rows)
        native = self.frame.to_native()
        return (native.set_axis(self.index) if self.keeps_labels else native,)

    def wrap(self, columns: Sequence[Array]) -> tuple[Any, ...]:
        """The arguments for a function, given new values for each column, or a batch of them."""
        if columns[0].ndim > 1 or not (self.frame is not None or self._has_series):
            return self._arguments(columns)
        rows = np.arange(len(columns[0])) % len(self)
        return (self if len(rows) == len(self) else self.only(rows)).holding(columns)._whole()

    @lazy
    def _has_series(self) -> bool:
        return any(map(series.is_series, self.columns))

    def _arguments(self, columns: Sequence[Any]) -> tuple[Any, ...]:
        if self.kind == "matrix":
            return (np.stack(columns, axis=-1 if columns[0].ndim == 1 else 0),)
        if self.kind in ("array", "tuple"):
            return tuple(columns)
        return (dict(zip(self.names, columns, strict=True)),)


def _times_seen(rows: Ints) -> Ints:
    """How often each row has come before."""
    order, seen = np.argsort(rows, kind="stable"), np.empty_like(rows)
    seen[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return seen


def _with_levels(index: Any, levels: Sequence[int], ids: Ints) -> Any:
    import pandas as pd

    if index.nlevels == 1:
        return pd.Index(ids, name=index.name)
    arrays = [ids if k in levels else index.get_level_values(k) for k in range(index.nlevels)]
    return pd.MultiIndex.from_arrays(arrays, names=index.names)


def _unlabelled(frame: Any) -> Any:
    import narwhals.stable.v2 as nw

    return nw.maybe_reset_index(frame)


def user_data_of(table: Table, has_weights: bool = False, as_floats: bool = True) -> UserData:
    """`as_floats` turns a list of decimals into floats, which NumPy's functions need."""
    indexes = [part.index for part in table.samples or [table]]
    index = None
    if all(each is not None and each.nlevels == indexes[0].nlevels for each in indexes):
        index = indexes[0].append(indexes[1:]) if table.samples else table.index
    counts_rows = index is not None and all(map(_counts_rows, indexes))
    names = tuple(table.names)
    return UserData(
        table.form,
        names,
        tuple(_own_column(table, name, as_floats) for name in names if table.frame is None),
        None if table.frame is None else _unlabelled(table.frame),
        has_weights,
        index,
        counts_rows,
        keeps_labels=index is not None and not counts_rows,
    )


def _counts_rows(index: Any) -> bool:
    return bool(index.names == [None] and index.dtype.kind in "iu" and index.is_unique)


def _own_column(table: Table, name: str, as_floats: bool) -> Any:
    given = [part.given[part.resolve(name)] for part in table.samples or [table]]
    first = given[0]
    if all(map(series.is_series, given)):
        if not table.samples:
            return series.takeable(first)
        whole = series.joined(list(map(series.takeable, given)))
        return series.holding(first, _cells(table[name], as_floats)) if whole is None else whole
    if not table.samples and type(first) is np.ndarray and first.dtype != object:
        return first
    return _cells(table[name], as_floats)


def _cells(column: Column, as_floats: bool) -> Array:
    cells = column.plain()
    if column.is_number and as_floats and cells.dtype == object:
        cells = cells if all(isinstance(cell, int) for cell in cells) else column.floats()
    if column.missing is None:
        return cells
    cells = cells.astype(np.float64 if column.is_number else object)
    cells[column.missing] = np.nan if column.is_number else None
    return cells
