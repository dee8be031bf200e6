"""Statistics of sums. Each takes columns to centre on, and returns its rule.

Centring keeps powers exact beside a large offset. The centre is one of the values, so whole
numbers still add up exactly.
"""

import math
from collections.abc import Sequence

import numpy as np

from howsure.arrays import Floats
from howsure.errors import HowsureError
from howsure.statistics.base import Finish, Size, Sums, Total


def centre_of(values: Floats) -> float:
    """A middle value, from an even spread of at most about a thousand."""
    probe = np.sort(values[:: len(values) // 1025 + 1])
    return float(probe[len(probe) // 2])


def scatter(total: Total, squares: Total, weight: Total) -> Total:
    """The sum of squared distances from the mean, with rounding error taken as 0."""
    spread = squares - total * total / weight
    return spread * (spread > 1e-12 * squares)


def _per_degree(spread: Total, size: Size, ddof: float) -> Total:
    degrees = size.rows - ddof
    return spread * (size.rows / size.weight) / (degrees * (degrees > 0))


def mean(x: Floats) -> Sums:
    centre = centre_of(x)
    return Sums(lambda x: [x - centre], lambda t, size: centre + t[0] / size.weight)


def total(x: Floats) -> Sums:
    centre = centre_of(x)
    return Sums(
        lambda x: [x - centre], lambda t, size: (centre * size.weight + t[0]) / size.fraction
    )


def _powers(x: Floats, highest: int, finish: Finish, scale: float = 1.0) -> Sums:
    centre = centre_of(x)

    def features(x: Floats) -> list[Floats]:
        powers = [x - centre if scale == 1 else (x - centre) / scale]
        while len(powers) < highest:
            powers.append(powers[-1] * powers[0])
        return powers

    return Sums(features, finish)


def variance(x: Floats, ddof: float) -> Sums:
    return _powers(x, 2, lambda t, size: _per_degree(scatter(t[0], t[1], size.weight), size, ddof))


def deviation(x: Floats, ddof: float) -> Sums:
    squared = variance(x, ddof)
    return Sums(squared.features, lambda t, size: np.sqrt(squared.finish(t, size)))


def _standardized(totals: Sequence[Total], size: Size) -> Total:
    """The highest central moment, over the matching power of the standard deviation."""
    m, second, *higher = (each / size.weight for each in totals)
    spread = scatter(totals[0], totals[1], size.weight) / size.weight
    spread = np.where(spread > 0, spread, np.nan)
    if len(higher) == 1:
        return (higher[0] - m * (3 * second - 2 * m * m)) / (spread * np.sqrt(spread))
    fourth = higher[1] - m * (4 * higher[0] - m * (6 * second - 3 * m * m))
    return fourth / (spread * spread) - 3


def _scale_of(x: Floats) -> float:
    """A power of two near the range, to divide by: the variance of a fourth power is an eighth."""
    exponent = math.frexp(x.max() - x.min())[1]
    return 2.0**exponent if abs(exponent) > 20 else 1.0


def skewness(x: Floats) -> Sums:
    return _powers(x, 3, _standardized, _scale_of(x))


def kurtosis(x: Floats) -> Sums:
    return _powers(x, 4, _standardized, _scale_of(x))


def _products(x: Floats, y: Floats, squares: int, finish: Finish) -> Sums:
    """Totals of x, y and xy, and then of the first so many of x squared and y squared."""
    x_centre, y_centre = centre_of(x), centre_of(y)

    def features(x: Floats, y: Floats) -> list[Floats]:
        x, y = x - x_centre, y - y_centre
        return [x, y, x * y, *(each * each for each in (x, y)[:squares])]

    return Sums(features, finish)


def _crossed(t: Sequence[Total], size: Size) -> Total:
    return t[2] - t[0] * t[1] / size.weight


def covariance(x: Floats, y: Floats, ddof: float) -> Sums:
    return _products(x, y, 0, lambda t, size: _per_degree(_crossed(t, size), size, ddof))


def correlation(x: Floats, y: Floats) -> Sums:
    def finish(t: Sequence[Total], size: Size) -> Total:
        spreads = scatter(t[0], t[3], size.weight) * scatter(t[1], t[4], size.weight)
        r = _crossed(t, size) / np.sqrt(spreads)
        perfect = (r * r > 1 - 2e-12) * (spreads > 0)  # Rounding must not carry it past 1.
        return np.where(perfect, np.sign(r), r)

    return _products(x, y, 2, finish)


def slope(y: Floats, x: Floats) -> Sums:
    rule = _products(x, y, 1, lambda t, size: _crossed(t, size) / scatter(t[0], t[3], size.weight))
    return Sums(lambda y, x: rule.features(x, y), rule.finish)


def autocorrelation(x: Floats, lag: int) -> Sums:
    """Each row carries its product with the row `lag` later, so blocks' joins add no bias."""
    if lag >= len(x) - 1:
        raise HowsureError(f"A lag of {lag} needs a series of over {lag + 1} rows. Use a shorter.")
    centre = centre_of(x)
    rest = float((x - centre).mean())  # In two steps, as the mean of far values is rounded.

    def features(x: Floats) -> list[Floats]:
        x = x - centre - rest
        return [x, x * x, x * np.concatenate([x, np.zeros(lag)])[lag:]]

    def finish(t: Sequence[Total], size: Size) -> Total:
        return (t[2] - t[0] * t[0] / size.weight) / scatter(t[0], t[1], size.weight)

    return Sums(features, finish, reach=lag)
