"""Prediction intervals by the jackknife+-after-bootstrap of Kim, Xu and Barber (2020)."""

import math

import numpy as np

from howsure.arrays import Bools, Floats, Ints
from howsure.errors import HowsureError
from howsure.inference.levels import check_level
from howsure.schemes.keys import generator

MOST_ROWS = 20_000  # More would cost time for each new row, and move coverage by under 0.5 points.
_CELLS = 2**20


def calibration_rows(rows: int, weights: Floats | None, seed: int) -> Ints:
    """The training rows whose errors set the width."""
    usable = np.arange(rows) if weights is None else np.flatnonzero(weights)
    if len(usable) <= MOST_ROWS:
        return usable
    return generator(seed, "calibration").choice(usable, MOST_ROWS, replace=False)


class JackknifePlus:
    """Which models left out each row (model, row), and the size of each row's error out of bag."""

    def __init__(self, left_out: Bools, errors: Floats) -> None:
        usable = left_out.any(axis=0)
        self._left_out = np.packbits(left_out[:, usable], axis=0)
        self._errors = errors[usable].reshape(usable.sum(), math.prod(errors.shape[1:]))

    def rank(self, level: float) -> int:
        """The place of the upper end among the rows' candidates, from 1."""
        check_level(level)
        rows = len(self._errors)
        rank = max(1, math.ceil(level * (rows + 1) - 1e-9))
        if rank > rows:
            raise HowsureError(
                f"A level of {level:g} needs {math.ceil(level / (1 - level) - 1e-6):,} training "
                f"rows that were out of bag, and there are {rows:,} (at most {MOST_ROWS:,} are "
                "kept). Lower the level, or fit more rows or more models."
            )
        return rank

    def ends(self, predictions: Floats, rank: int) -> Floats:
        """From each model's predictions (model, new row[, outcome]), the low and high ends."""
        models, (rows, outcomes) = len(predictions), self._errors.shape
        shares = np.unpackbits(self._left_out, axis=0, count=models).astype(np.float64)
        shares /= shares.sum(axis=0)
        stacked, step = predictions.reshape(models, -1, outcomes), max(1, _CELLS // rows)
        ends = np.empty((2, *stacked.shape[1:]))
        for outcome, errors in enumerate(self._errors.T):
            for first in range(0, stacked.shape[1], step):
                part = slice(first, first + step)
                centres = stacked[:, part, outcome].T @ shares
                ends[0, part, outcome] = _order_statistic(centres - errors, rows - rank)
                ends[1, part, outcome] = _order_statistic(centres + errors, rank - 1)
        # Below a level of one half, the two ends can cross.
        return np.sort(ends, axis=0).reshape(2, *predictions.shape[1:])


def _order_statistic(candidates: Floats, place: int) -> Floats:
    candidates.partition(place, axis=1)
    return candidates[:, place]
