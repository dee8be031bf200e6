"""One column of any library, as NumPy arrays."""

import datetime
import numbers
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np

from howsure.arrays import Array, Bools, Floats, Ints, at, distinct
from howsure.errors import HowsureError
from howsure.lazy import lazy


@dataclass(frozen=True)
class Column:
    """Numbers or dates in `values`; or text, with `values` holding positions in `labels`."""

    name: str
    values: Array
    labels: Array | None = None
    missing: Bools | None = None
    local: Array | None = None  # Where dates have a zone, its clock's readings. `values` are UTC.

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_number(self) -> bool:
        return self.labels is None and self.values.dtype.kind in "biuf"

    def take(self, rows: Array | None) -> "Column":
        if rows is None:
            return self
        missing, local = at(self.missing, rows), at(self.local, rows)
        return replace(self, values=self.values[rows], missing=missing, local=local)

    def present(self) -> "Column":
        return self if self.missing is None else self.take(~self.missing)

    def plain(self) -> Array:
        """The cells themselves."""
        return self.values if self.labels is None else self.labels[self.values]

    @lazy
    def _floats(self) -> Floats:
        return np.ascontiguousarray(self.values, dtype=np.float64)

    def floats(self) -> Floats:
        if self.is_number:
            return self._floats
        cells = self.plain()
        example = next((cell for cell in cells if not _reads_as_number(cell)), cells[0])
        raise HowsureError(
            f"Column {self.name!r} is not numeric: it holds {str(example)!r}. Convert or correct "
            f'it, or for a share compare it, as in mean(`{self.name}` == "{example}").'
        )

    def factor(self) -> tuple[Ints, list[Any]]:
        """Number the distinct cells in sorted order; give the numbers and the cells."""
        present, codes = distinct(self.values)
        if self.local is not None and len((local := distinct(self.local))[0]) == len(present):
            present, codes = local  # Unless clocks went back, and two times read alike.
        if self.labels is None:
            whole = present.dtype.kind == "f" and bool((present % 1 == 0).all())
            if present.dtype.kind == "M":
                return codes, np.datetime_as_string(present, unit="auto").tolist()
            return codes, [int(cell) for cell in present] if whole else present.tolist()
        order = np.argsort(self.labels[present], kind="stable")
        return np.argsort(order)[codes], self.labels[present][order].tolist()


def _reads_as_number(cell: object) -> bool:
    return str(cell).strip().lstrip("+-").replace(".", "", 1).isdigit()


def is_plain(data: object) -> bool:
    """Whether NumPy alone can read this, so that no data-frame library need be asked."""
    return isinstance(data, np.ndarray | list | tuple | range)


def is_dask(data: object) -> bool:
    return hasattr(type(data), "__dask_graph__")


def check_held(data: object) -> None:
    """NumPy would collect a Dask frame or array without a word."""
    if is_dask(data):
        raise HowsureError(
            "This call cannot use Dask data. Only bootstrap and compare can, as one frame whose "
            "columns are given by name. Or, if it fits in memory, call its compute() first."
        )


def to_column(name: str, data: Any) -> Column:
    """Read a list, an array (honouring its mask), or a series of pandas, Polars or Arrow."""
    if not is_plain(data):
        check_held(data)
        import narwhals.stable.v2 as nw

        series = nw.from_native(data, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return _from_series(name, series)
        if hasattr(data, "to_pylist"):  # An Arrow array that is not chunked.
            data = data.to_pylist()
    array = as_array(name, data)
    if array.ndim != 1:
        raise HowsureError(f"{name!r} must be one column of values, but has shape {array.shape}.")
    column = _from_array(name, np.ma.getdata(array))
    return _with_missing(column, np.ma.getmask(array))


def as_array(name: str, data: Any) -> Array:
    try:
        array = np.asanyarray(data)
    except ValueError as error:
        raise HowsureError(
            f"The rows of {name!r} differ in length. Give one column, or a table; "
            "for groups, give compare a mapping of names to samples."
        ) from error
    # NumPy would turn the numbers and NaN of a mixed list into text.
    mixed = array.dtype.kind == "U" and not isinstance(data, np.ndarray)
    return np.array(data, dtype=object) if mixed else array


def _with_missing(column: Column, missing: Any) -> Column:
    if not missing.any():
        return column
    return replace(column, missing=missing if column.missing is None else missing | column.missing)


def _from_array(name: str, array: Array) -> Column:
    kind = array.dtype.kind
    if kind in "biu":
        return Column(name, array)
    if kind in "fMm":
        return _with_missing(Column(name, array), np.isnan(array))
    if kind in "OUST":
        return _from_cells(name, array.tolist())
    raise HowsureError(f"{name!r} holds {array.dtype} values. Give real numbers, text or dates.")


def _from_cells(name: str, cells: list[Any]) -> Column:
    missing = np.array([_is_missing(cell) for cell in cells], dtype=bool)
    present = [cell for cell, gone in zip(cells, missing, strict=True) if not gone]
    kinds, labels = set(map(type, present)), None
    if all(issubclass(kind, numbers.Real | Decimal | np.bool_) for kind in kinds):
        found = np.array(present)
        found = found.astype(np.float64) if found.dtype == object else found
    elif all(issubclass(kind, datetime.date) for kind in kinds):
        found = np.array(present, dtype="datetime64[us]")
    else:
        codes: dict[str, int] = {}
        found = np.array([codes.setdefault(str(cell), len(codes)) for cell in present])
        labels = np.array(list(codes), dtype=object)
    values = np.zeros(len(cells), found.dtype)
    values[~missing] = found
    return _with_missing(Column(name, values, labels), missing)


def _is_missing(cell: Any) -> bool:
    return cell is None or cell is np.ma.masked or _differs_from_itself(cell)


def _differs_from_itself(cell: Any) -> bool:
    return type(cell).__name__ == "NAType" or (cell != cell) in (True,)


def _from_series(name: str, series: Any) -> Column:
    import narwhals.stable.v2 as nw

    if series.dtype == nw.Datetime and series.dtype.time_zone:
        clocks = series.dt.convert_time_zone("UTC"), series
        utc, local = (_from_series(name, each.dt.replace_time_zone(None)) for each in clocks)
        return replace(utc, local=local.values)
    missing = np.asarray(series.is_null().to_numpy(), dtype=bool)
    present = series.drop_nulls() if missing.any() else series
    if len(present) and series.dtype in (nw.String, nw.Categorical, nw.Enum):
        found = _from_text(name, present)
    else:
        found = _from_array(name, present.to_numpy())
    if not missing.any():
        return found
    values, gone = np.zeros(len(missing), found.values.dtype), missing.copy()
    values[~missing] = found.values
    gone[~missing] = False if found.missing is None else found.missing
    return replace(found, values=values, missing=gone)


def _from_text(name: str, series: Any) -> Column:
    import narwhals.stable.v2 as nw

    if series.dtype != nw.String and series.implementation.is_pandas():
        series = nw.from_native(series.to_native().astype(object), series_only=True)
    elif series.dtype != nw.String:
        series = series.cast(nw.String)
    cells = series.unique(maintain_order=True).to_list()
    if series.dtype != nw.String or not all(isinstance(cell, str) for cell in cells):
        return _from_cells(name, series.to_list())
    codes = series.replace_strict(cells, list(range(len(cells))), return_dtype=nw.Int64)
    return Column(name, codes.to_numpy(), np.array(cells, dtype=object))


def concatenate(name: str, columns: list[Column]) -> Column:
    """Stack the same column of several samples."""
    missing = [np.zeros(len(c), bool) if c.missing is None else c.missing for c in columns]
    filled = [column.plain() for column in columns if len(column)] or [np.empty(0)]
    return _with_missing(_from_array(name, np.concatenate(filled)), np.concatenate(missing))
