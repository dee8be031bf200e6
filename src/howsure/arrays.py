"""Names for the array types that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)


def aligned(rows: int, columns: int) -> Floats:
    """An empty matrix that starts on a cache line, so that no vector load straddles two."""
    block = np.empty(rows * columns + 8)
    return block[-block.ctypes.data % 64 // 8 :][: rows * columns].reshape(rows, columns)


def distinct(values: Array) -> tuple[Array, Ints]:
    """As `np.unique(values, return_inverse=True)` where none is NaN, in half the memory."""
    if values.dtype.kind == "i" and len(values) and 0 <= values.min() <= values.max() < len(values):
        seen = np.bincount(values) > 0  # Small codes need no sort.
        return np.flatnonzero(seen), (np.cumsum(seen) - 1)[values]
    order, fresh = np.argsort(values), np.ones(len(values), bool)
    present = values[order]
    fresh[1:] = present[1:] != present[:-1]
    present, codes = present[fresh], np.empty(len(values), np.int64)
    fresh[:1] = False
    codes[order] = np.cumsum(fresh)
    return present, codes
