"""Each row's mean over the models that left it out."""

import warnings

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.errors import HowsureError, HowsureWarning


class Tally:
    """Running totals for each row, so that memory does not grow with the number of models."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._totals, self.counts = np.zeros(shape), np.zeros(shape[0], np.int64)

    def add(self, rows: Ints, values: Floats) -> None:
        self._totals[rows] += values.reshape(len(rows), *self._totals.shape[1:])
        self.counts[rows] += 1

    def means(self) -> Floats:
        """NaN marks a row that was never out of bag."""
        return np.asarray((self._totals.T / np.where(self.counts, self.counts, np.nan)).T)

    def scored_rows(self, option: str, depth: int = 3) -> Ints:
        """The rows that were ever out of bag, with a warning if there are others."""
        rows, total = np.flatnonzero(self.counts), len(self.counts)
        remedy = f"Raise {option}. A stratum with only one row or cluster is always in the bag."
        if len(rows) < 2:
            raise HowsureError(f"{len(rows)} of {total:,} rows were ever out of bag. {remedy}")
        if len(rows) < total:
            warnings.warn(
                f"{total - len(rows):,} of {total:,} rows were never out of bag, and are left out "
                f"of the out-of-bag score. {remedy}",
                HowsureWarning,
                stacklevel=depth,
            )
        return rows
