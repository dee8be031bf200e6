"""The highest sample moment behind a statistic, found from its influence values.

Skewness, kurtosis and the coefficient of variation are ratios of moments. A far-out row raises
both parts of the ratio, so its influence is small, and the statistic looks steadier than it is.
The highest moment alone has no such cancelling, and shows how much the tail could matter.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from howsure.arrays import Array, Floats, largest
from howsure.inference.tables import are_two_valued

STRONG_SKEW = 1  # Of replicates, such as an odds ratio has. Their variance is then a poor guide.
_LEADING = 0.5  # The least variance of the highest power's term, over that of the influence values.
_SAME = 0.9999  # Influence values that correlate so well are of one statistic.


class HighestMoment(NamedTuple):
    """`acceleration` and `degrees` are BCa's and Satterthwaite's, for that moment's term alone."""

    order: int
    acceleration: float
    degrees: float
    size: float | None  # That term's mean absolute value. None for a square, which needs none.
    kurtosis: float  # Of the column, or the greater of two.
    rows: int


def standard_scores(column: Floats, weights: Floats) -> Floats:
    """`weights` add up to 1."""
    centred = column - weights @ column
    centred /= largest(centred) or 1.0  # So that squares cannot overflow.
    centred /= math.sqrt(weights @ (centred * centred)) or 1.0
    return np.asarray(centred)


def shape_of(column: Floats, weights: Floats) -> tuple[float, float]:
    """Its skewness, and its kurtosis (3 if normal)."""
    z = standard_scores(column, weights)
    cubes = z * z * z * weights
    return float(cubes.sum()), float(cubes @ z)


def skewness_of(values: Floats) -> float:
    return shape_of(values, np.full(len(values), 1 / len(values)))[0]


def highest_moment(
    columns: Sequence[Floats], influence: Floats, weights: Floats, counts: Floats, exact: bool
) -> HighestMoment | None:
    """Of one column or two, if any. The influence values are `exact`, or the jackknife's.

    `weights` add up to 1. `counts` has the rows that each value stands for.
    """
    if len(influence) <= 8 or not np.isfinite(influence).all():
        return None
    if len(columns) == 1 and are_two_valued(columns):  # All its statistics look alike.
        return None
    if len(columns) == 2:
        return _product_moment(columns[0], columns[1], influence, weights, counts)
    return _power_moment(columns[0], influence, weights, counts, exact)


def _power_moment(
    column: Floats, influence: Floats, weights: Floats, counts: Floats, exact: bool
) -> HighestMoment | None:
    """Of an order from 2 to 4."""
    z, scores = standard_scores(column, weights), standard_scores(influence, weights)
    # A quartic comes near to the jackknife's values for many statistics, such as Gini's.
    shape = None if exact else _as_shape(z, scores, weights, float(counts.sum()))
    most, tolerance = (4, 1e-9) if exact else (2, 0.01)
    order, factor = shape or _leading_term(z, scores, weights, most, tolerance)
    term = factor * z**order
    is_leading = weights @ (term * term) - (weights @ term) ** 2 >= _LEADING
    if order < 2 or not (shape or is_leading):
        return None
    size = float(weights @ np.abs(term) * (weights @ (influence * scores))) if order > 2 else None
    return _of_term(order, term, weights, counts, size, float(weights @ z**4))


def _product_moment(
    x: Floats, y: Floats, influence: Floats, weights: Floats, counts: Floats
) -> HighestMoment | None:
    """If the influence values are a covariance's: a multiple of the centred columns' product."""
    product = standard_scores(x, weights) * standard_scores(y, weights)
    own = standard_scores(product, weights)
    if abs(weights @ (own * standard_scores(influence, weights))) < _SAME:
        return None
    term = product * (weights @ (own * influence) / (weights @ (own * product)))
    kurtosis = max(shape_of(column, weights)[1] for column in (x, y))
    return _of_term(2, term, weights, counts, float(weights @ np.abs(term)), kurtosis)


def _of_term(
    order: int, term: Floats, weights: Floats, counts: Floats, size: float | None, of_column: float
) -> HighestMoment:
    n = float(counts.sum())
    skewness, kurtosis = shape_of((term - weights @ term) * weights / counts, counts / n)
    degrees = 2 * n / (kurtosis - 1) if kurtosis > 1 else math.inf
    return HighestMoment(order, skewness / (6 * math.sqrt(n)), degrees, size, of_column, int(n))


def _leading_term(
    z: Floats, scores: Floats, weights: Floats, most: int, tolerance: float
) -> tuple[int, float]:
    """The power and coefficient, if a polynomial leaves only `tolerance` of their variance."""
    roots = np.sqrt(weights)
    basis, triangle = np.linalg.qr(np.vander(z, most + 1, increasing=True) * roots[:, None])
    projections = (scores * roots) @ basis
    order = int((np.cumsum(projections**2) > 1 - tolerance).argmax())
    return order, float(projections[order] / triangle[order, order])


def _as_shape(z: Floats, scores: Floats, weights: Floats, n: float) -> tuple[int, float] | None:
    """The same, if the scores are a multiple of the jackknife's for the skewness or kurtosis."""
    powers = np.vander(z, 5, increasing=True)
    _, m1, m2, m3, m4 = ((n * (weights @ powers) - powers) / (n - 1)).T  # Without each row.
    variance = m2 - m1**2
    if not variance.min() > 1e-9:
        return None
    skewness = (m3 - 3 * m1 * m2 + 2 * m1**3) / variance**1.5
    kurtosis = (m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4) / variance**2
    for order, values in enumerate([skewness, kurtosis], 3):
        own = standard_scores(-values, weights)
        if abs(correlation := float(weights @ (own * scores))) > _SAME:
            return order, correlation / float(weights @ (own * (1 - n) * values))
    return None


def is_like_dummy(column: Floats, counts: Array | None = None) -> bool:
    """Whether one value has half the rows or more, so that the rest are like a group."""
    rows = np.bincount(np.unique(column, return_inverse=True)[1], counts)
    return bool(2 * rows.max() >= rows.sum())


def has_dummy(columns: Sequence[Floats], is_slope: bool, counts: Array | None = None) -> bool:
    """Of a slope's or correlation's columns. A slope's response, the first, may be anything."""
    return any(is_like_dummy(each, counts) for each in (columns[1:] if is_slope else columns))
