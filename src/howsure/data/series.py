"""One column in the user's own container: an array, or a series of pandas, Polars or Arrow."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from howsure.arrays import Array, Ints
from howsure.data.columns import is_instance, without_views

_ARROW = (("pyarrow", "Array"), ("pyarrow", "ChunkedArray"))
_CONTAINERS = (
    ("pandas", "Series"),
    ("pandas", "Index"),
    ("pandas.api.extensions", "ExtensionArray"),
    ("polars", "Series"),
    *_ARROW,
)


def _is_arrow(column: Any) -> bool:
    return any(is_instance(column, *kind) for kind in _ARROW)


def is_series(column: Any) -> bool:
    return any(is_instance(column, *kind) for kind in _CONTAINERS)


def takeable(column: Any) -> Any:
    return without_views(column) if _is_arrow(column) else column


def type_of(column: Any) -> Any:
    return column.type if _is_arrow(column) else column.dtype


def is_whole(column: Any) -> bool:
    """Whether its type is one of integers or booleans. All four libraries name them alike."""
    name = str(type_of(column)).lower()
    return name.startswith(("int", "uint", "bool")) and "128" not in name and "erval" not in name


def is_short_float(column: Any) -> bool:
    return str(type_of(column)).lower() in ("float16", "float32", "halffloat", "float")


def to_array(column: Any) -> Array:
    if is_instance(column, "polars", "Series") and "Int128" in str(column.dtype):
        return np.array(column.to_list(), dtype=object)  # NumPy has no such integers.
    return np.asarray(column)


def take(column: Any, rows: Ints, index: Any = None) -> Any:
    """A copy of some rows. A pandas Series gets the `index`, or else is numbered from 0."""
    if isinstance(column, np.ndarray):
        return column.take(rows)
    if is_instance(column, "pandas", "Series"):
        # Twice as fast as the Series' own take, which would gather an index too.
        cells = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        return type(column)(cells.take(rows), index, column.dtype, column.name, copy=False)
    return column[rows] if is_instance(column, "polars", "Series") else column.take(rows)


def holding(column: Any, values: Array) -> Any:
    """Other values, in the same kind of container and under the same name."""
    for kind in ("Series", "Index"):
        if is_instance(column, "pandas", kind):
            nullable = getattr(column.dtype, "numpy_dtype", "V") == values.dtype
            dtype = column.dtype if nullable else None
            return getattr(sys.modules["pandas"], kind)(values, dtype=dtype, name=column.name)
    if is_instance(column, "polars", "Series"):
        return type(column)(column.name, values)
    if is_instance(column, "pyarrow", "ChunkedArray"):
        return sys.modules["pyarrow"].chunked_array([values])
    return sys.modules["pyarrow"].array(values) if _is_arrow(column) else values


def joined(columns: Sequence[Any]) -> Any:
    """Series of one kind and type, end to end; otherwise None."""
    first = columns[0]
    if any(type(each) is not type(first) or type_of(each) != type_of(first) for each in columns):
        return None
    if is_instance(first, "pandas", "Series"):
        return sys.modules["pandas"].concat(columns, ignore_index=True)
    if is_instance(first, "polars", "Series"):
        return sys.modules["polars"].concat(columns, rechunk=True)
    if is_instance(first, "pyarrow", "ChunkedArray"):
        chunks = [chunk for each in columns for chunk in each.chunks]
        return sys.modules["pyarrow"].chunked_array(chunks, first.type)
    return sys.modules["pyarrow"].concat_arrays(columns) if _is_arrow(first) else None
