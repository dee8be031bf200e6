"""Two-column statistics as `offset + sum(u * v)`, a form that survives shuffling one column."""

from typing import NamedTuple

import numpy as np

from howsure.arrays import Floats
from howsure.statistics.ranks import centred_ranks


class Product(NamedTuple):
    u: Floats
    v: Floats
    offset: float = 0.0


def _centred(x: Floats) -> Floats:
    centred = x - x.mean()
    centred -= centred.mean()  # Beside a large offset, the first mean was rounded.
    return np.asarray(centred)


def covariance(x: Floats, y: Floats, ddof: float) -> Product:
    return Product(_centred(x) / (len(x) - ddof), _centred(y))


def correlation(x: Floats, y: Floats) -> Product:
    u, v = _centred(x), _centred(y)
    u /= np.linalg.norm(u)
    v /= np.linalg.norm(v)
    return Product(u, v)


def slope(y: Floats, x: Floats) -> Product:
    return Product(_centred(y), _centred(x) / np.square(_centred(x)).sum())


def rank_correlation(x: Floats, y: Floats) -> Product:
    return correlation(centred_ranks(x), centred_ranks(y))


def area_under_curve(truth: Floats, score: Floats) -> Product:
    pairs = truth.sum() * (len(truth) - truth.sum())
    return Product(_centred(truth) / pairs, centred_ranks(score), 0.5)
