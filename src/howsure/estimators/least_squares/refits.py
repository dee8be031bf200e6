"""Solve each resample's normal equations, in a fit's basis."""

from typing import NamedTuple

import numpy as np

from howsure.arrays import Bools, Floats, Ints
from howsure.kernels import linear as kernels

_SINGULAR = 1e-12  # A Gram matrix holds nothing in a direction with a smaller eigenvalue.
_NEGLIGIBLE = 1e-10  # A smaller share of a coefficient's squared loadings is rounding error.


class Refits(NamedTuple):
    changes: Floats  # By coefficient and resample.
    moves: Floats  # The same changes in the basis, by resample.
    inverses: Floats  # Of each resample's Gram matrix of the basis.


def refit(loadings: Floats, grams: Floats, places: tuple[int, ...] | Ints | None = None) -> Refits:
    """`grams` has sums of products of the basis and the residuals, with the resamples last.

    A singular resample loses only the coefficients that it cannot tell, which become NaN.
    For `places`, see `kernels.linear`.
    """
    count, size, grams = grams.shape[2], len(loadings), np.ascontiguousarray(grams)
    moves, inverses = np.empty((count, size)), np.empty((count, size, size))
    sound = np.empty(count, np.bool_)
    kernels.solve(np.arange(size) if places is None else places, grams, inverses, moves, sound)
    if sound.all():
        return Refits(loadings @ moves.T, moves, inverses)
    doubtful = np.flatnonzero(~sound)
    inverses[doubtful], lost = _pseudo_inverses(loadings, grams[:-1, :-1, doubtful].T)
    moves[doubtful] = np.einsum("bij,jb->bi", inverses[doubtful], grams[:-1, -1, doubtful])
    changes = loadings @ moves.T
    changes[:, doubtful] = np.where(lost, np.nan, changes[:, doubtful])
    return Refits(changes, moves, inverses)


def _pseudo_inverses(loadings: Floats, grams: Floats) -> tuple[Floats, Bools]:
    """Also gives, by coefficient and resample, whether it is lost."""
    values, vectors = np.linalg.eigh(grams)
    held = values > _SINGULAR * np.maximum(values[:, -1:], 1)
    scaled = vectors * (held / np.where(held, values, 1))[:, None]
    directions = loadings / np.linalg.norm(loadings, axis=1, keepdims=True)
    unseen = np.square(directions @ (vectors * ~held[:, None])).sum(axis=2)
    return scaled @ vectors.transpose(0, 2, 1), unseen.T > _NEGLIGIBLE
