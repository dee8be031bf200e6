"""A model's mean response, or its slope, averaged over the rows of each resample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array, Floats, spans
from howsure.estimators.models.families import Family
from howsure.estimators.models.matrix import Matrix
from howsure.estimators.models.rows import UnitRows

_TILE = 2048  # Rows that are worked on at once.
_MOST_KEPT = 2**22  # Numbers. With more, a scenario's columns are made again in each pass.


def _with_offset(matrix: Matrix, rows: slice) -> Floats:
    """The regressors, and last the offset."""
    columns = matrix.columns(rows)
    columns[-1] = 0 if matrix.offset is None else matrix.offset[rows]
    return columns


@dataclass(frozen=True, eq=False)
class Change:
    """How each row's regressors and offset differ between two matrices, per unit of `distance`."""

    before: Matrix
    after: Matrix
    distance: Floats | None = None

    def __call__(self, rows: slice) -> Floats:
        change = _with_offset(self.after, rows) - _with_offset(self.before, rows)
        return change if self.distance is None else change / self.distance[rows]

    def extremes(self) -> tuple[Floats, Floats]:
        """The least and greatest change in each."""
        each = map(self, spans(len(self.before.response), 8 * _TILE))
        ends = np.array([(own.min(axis=1), own.max(axis=1)) for own in each])
        return ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)


class Scenario:
    """The rows as `matrix` has them. Each gives its mean, or with `slope` its derivative."""

    def __init__(self, matrix: Matrix, slope: Change | None = None) -> None:
        self.family: Family = matrix.family
        self._matrix, self._slope = matrix, slope
        self.length = len(matrix.response)
        few = self.length * len(matrix.names) <= _MOST_KEPT
        self._kept = [*self._stretches()] if few else None

    def _stretches(self) -> Iterator[tuple[slice, Floats, Floats | None]]:
        for span in spans(self.length, _TILE):
            yield span, _with_offset(self._matrix, span), self._slope(span) if self._slope else None

    def values(self, coefficients: Floats) -> Iterator[tuple[slice, Floats]]:
        """By set of coefficients (a column of those given) and row, a stretch at a time."""
        extended = np.column_stack([coefficients.T, np.ones(coefficients.shape[1])])
        for span, columns, slopes in self._kept or self._stretches():
            means = self.family.mean(extended @ columns)
            yield (
                span,
                means if slopes is None else self.family.variance(means) * (extended @ slopes),
            )


def averages(
    scenarios: Sequence[Scenario], coefficients: Floats, rows: UnitRows, counts: Array
) -> Floats:
    """By scenario and resample. One row of `counts` may stand for all the resamples."""
    totals, weight = np.zeros((len(scenarios), coefficients.shape[1])), np.zeros(len(counts))
    for stretches in zip(*(each.values(coefficients) for each in scenarios), strict=True):
        weights = rows.weights(counts, stretches[0][0]).astype(np.float64, copy=False)
        weight += weights.sum(axis=1)
        for total, (_, values) in zip(totals, stretches, strict=True):
            total += np.einsum("bi,bi->b", values, np.broadcast_to(weights, values.shape))
    return totals / weight
