"""Pearson's chi-square, for association between two columns of labels."""

from collections.abc import Sequence

import numpy as np

from howsure.arrays import Floats, Ints, distinct, narrow
from howsure.data.column_types import Column
from howsure.design.draws import Draw
from howsure.kernels import tables as kernels
from howsure.lazy import lazy
from howsure.statistics.base import NON_NEGATIVE, Direct, Statistic
from howsure.statistics.encoding import Encoded


def _numbered_apart(columns: Sequence[Column]) -> Encoded:
    """Each column has labels of its own."""
    return Encoded([column.factor()[0].astype(np.float64) for column in columns])


@Statistic("chi2", ("a", "b"), kind="distance", limits=NON_NEGATIVE, encode=_numbered_apart)
class ChiSquare(Direct):
    """The sum of (observed - expected)^2 / expected, with no continuity correction.

    Only the cells that hold rows are visited, so many labels cost no more than the rows do.
    """

    @lazy
    def _cells(self) -> tuple[Ints, Ints, Ints]:
        """Each row's cell, and each cell's two labels."""
        a, b = (distinct(column.astype(np.int64))[1] for column in self.columns)
        width = int(b.max()) + 1
        present, cell = distinct(a.astype(np.int64) * width + b)
        return narrow(cell), present // width, present % width

    def values(self, draw: Draw) -> Floats:
        weights, out = self.domain.weigher()(draw), np.empty(draw.length)
        kernels.weighted_chi_squares(weights, *self._cells, out)
        if self.domain.rows.weights is not None:  # They are taken to average 1.
            out *= self.domain.row_count(draw) / weights.sum(axis=1)
        return np.asarray(out / draw.fraction)  # It grows with the rows, as a sum does.

    def noise(self) -> float:
        """Its degrees of freedom."""
        _, first, second = self._cells
        return float(first.max() * second.max())

    def of_rows(self, *columns: Floats) -> Floats:
        a, b = columns
        out = np.empty(len(a))
        kernels.listed_chi_squares(a, b, int(a.max()) + 1, int(b.max()) + 1, out)
        return out
