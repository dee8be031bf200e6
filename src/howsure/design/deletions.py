"""The jackknife's draws: the sample without one unit, or one group of units, at a time."""

import numpy as np

from howsure.arrays import Array
from howsure.design.draws import CountDraw, Draw
from howsure.design.units import Units


class Deletions:
    """Draw i lacks the i-th of `units`, which are the sample's own unless they are `grouped`.

    A series loses a block at a time. Beyond `most` units, a fifth as many groups are formed by
    dealing out the units like cards, stratum by stratum.
    """

    def __init__(
        self, sample: Units, rng: np.random.Generator, most: int, block: float | None
    ) -> None:
        self._sample, self._block = sample, block
        self._copies = sample.repeats().astype(np.int64)
        self.grouped = bool(block) or len(sample) > most
        groups = min(max(2, int(len(sample) / block)), most // 5) if block else most // 5
        self.units = Units(np.array([0, groups])) if self.grouped else sample
        if self.grouped and not block:
            order = np.lexsort([rng.random(len(sample)), sample.stratum])
            self._dealt_before = np.empty(len(sample), np.int64)
            self._dealt_before[order] = np.cumsum(self._copies[order]) - self._copies[order]

    def __call__(self, first: int, count: int) -> Draw:
        kept = np.asarray(self._copies - self._deleted(first, count), dtype=np.float64)
        draw = CountDraw(self._sample, kept)
        draw.fraction = draw.sizes.sum(axis=1) / self._sample.total
        return draw

    def _deleted(self, first: int, count: int) -> Array:
        """The copies of each unit (column) that each draw (row) lacks."""
        n, groups = len(self._sample), len(self.units)
        if not self.grouped:
            return np.eye(count, n, first)
        group = np.arange(first, first + count)[:, None]
        if self._block:
            return np.asarray(np.arange(n) * groups // n == group)
        each, left_over = np.divmod(self._copies, groups)
        return np.asarray(each + ((group - self._dealt_before) % groups < left_over))
