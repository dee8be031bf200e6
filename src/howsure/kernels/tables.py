"""Pearson's chi-square of two-way tables, from the cells that are not empty.

With n in all, and a cell's count o and margins r and c, it is the sum of o (o n - r c) / (r c).
"""

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.kernels.compiler import kernel

_U = np.uint64


@kernel
def _chi_square(counts: Floats, first: Ints, second: Ints, rows: Floats, columns: Floats) -> float:
    """`first` and `second` are each cell's labels. `rows` and `columns` are room for margins."""
    rows[:] = 0
    columns[:] = 0
    for cell in range(len(counts)):
        rows[first[cell]] += counts[cell]
        columns[second[cell]] += counts[cell]
    n, total = rows.sum(), 0.0
    for cell in range(len(counts)):
        if counts[cell] > 0:
            margins = rows[first[cell]] * columns[second[cell]]
            total += counts[cell] * (counts[cell] * n - margins) / margins
    return max(total, 0.0) if n > 0 else np.nan


@kernel
def weighted_chi_squares(
    weights: Array, cell: Ints, first: Ints, second: Ints, out: Floats
) -> None:
    """Of each replicate's weights on the rows, each of which is in one `cell`."""
    counts = np.empty(len(first))
    rows, columns = np.empty(first.max() + 1), np.empty(second.max() + 1)
    for b in range(len(out)):
        counts[:] = 0
        for i in range(_U(len(cell))):
            counts[_U(cell[i])] += weights[b, i]
        out[b] = _chi_square(counts, first, second, rows, columns)


@kernel
def listed_chi_squares(x: Floats, y: Floats, height: int, width: int, out: Floats) -> None:
    """Of each replicate's own labels, which are numbered from 0 to below `height` and `width`."""
    n = x.shape[1]
    is_small = height * width <= n  # Otherwise the rows are sorted by cell.
    most = min(height * width, n)
    counts, cells = np.empty(most), np.arange(most)
    rows, columns = np.empty(height), np.empty(width)
    for b in range(len(out)):
        counts[:] = 0
        if is_small:
            for i in range(_U(n)):
                counts[_U(np.int64(x[b, i] * width + y[b, i]))] += 1
        else:
            ordered = np.sort(x[b].astype(np.int64) * width + y[b].astype(np.int64))
            place = -1
            for i in range(n):
                place += i == 0 or ordered[i] != ordered[i - 1]
                cells[place] = ordered[i]
                counts[place] += 1
        out[b] = _chi_square(counts, cells // width, cells % width, rows, columns)
