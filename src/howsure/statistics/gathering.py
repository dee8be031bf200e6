"""The rows that each replicate of a draw holds."""

from typing import Any

import numpy as np

from howsure.arrays import Ints
from howsure.design.draws import Draw, IndexDraw
from howsure.design.units import split
from howsure.kernels import draws as kernels
from howsure.lazy import lazy
from howsure.statistics.base import Domain


class Gatherer:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain

    def __call__(self, draw: Draw) -> Any:
        """Positions among the sample's rows: a matrix if all replicates have as many, or a list."""
        return self._ordered(draw, self._rows(draw))

    @lazy
    def _members(self) -> tuple[Ints, Ints, Ints]:
        """The rows sorted by unit, and each unit's start and size among them."""
        assert self.domain.rows.unit is not None
        members = split(self.domain.rows.unit, len(self.domain.units))
        sizes = np.array([len(each) for each in members])
        return np.concatenate(members), np.cumsum(sizes) - sizes, sizes

    def _rows(self, draw: Draw) -> Any:
        if self.domain.rows.unit is None:
            return draw.picks
        members, starts, sizes = self._members
        if (sizes == sizes[0]).all() and isinstance(draw.picks, np.ndarray):
            return members.reshape(len(sizes), -1)[draw.picks].reshape(draw.length, -1)
        return [members[_ranges(starts[picks], sizes[picks])] for picks in draw.picks]

    def _ordered(self, draw: Draw, rows: Any) -> Any:
        """Rows in random order, so that their place says nothing of their cluster or stratum."""
        mixed = isinstance(draw, IndexDraw) and self.domain.rows.unit is None
        if draw.in_order or (mixed and len(draw.units.sizes) == 1):
            return rows
        if draw.shuffle is None:
            return np.sort(rows) if isinstance(rows, np.ndarray) else list(map(np.sort, rows))
        key, first = draw.shuffle
        rows = rows.copy() if isinstance(rows, np.ndarray) else [each.copy() for each in rows]
        for b, each in enumerate(rows):
            kernels.shuffle(key, first + b, np.array([0, len(each)]), each[None])
        return rows


def _ranges(starts: Ints, sizes: Ints) -> Ints:
    ends = np.cumsum(sizes)
    return np.asarray(np.repeat(starts - ends + sizes, sizes) + np.arange(sizes.sum()))
