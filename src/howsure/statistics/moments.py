"""Statistics of moments: means, variances, shape, covariance and correlation.

Each column is centred before its powers are added up, which keeps them exact beside a large
offset. The centre is one of the values, so whole numbers still add up exactly.
"""

import math
from collections.abc import Sequence

import numpy as np

from howsure.arrays import Floats
from howsure.errors import HowsureError
from howsure.statistics.base import (
    NON_NEGATIVE,
    WITHIN_ONE,
    Finish,
    Parameter,
    Product,
    Size,
    Statistic,
    Sums,
    Total,
)

_DDOF = {"ddof": Parameter(1, "be a whole number from 0", lambda ddof: ddof >= 0 and ddof % 1 == 0)}
_LAG = Parameter(1, "be a whole number from 1", lambda lag: isinstance(lag, int) and lag >= 1)


def centre_of(values: Floats) -> float:
    """The median of at most about a thousand evenly spaced rows."""
    probe = values[:: len(values) // 1025 + 1].copy()
    probe.sort()
    return float(probe[len(probe) // 2])


def scatter(total: Total, squares: Total, weight: Total) -> Total:
    """The sum of squares about the mean, sum(x^2) - sum(x)^2 / n; 0 if it is only rounding."""
    spread = squares - total * total / weight
    return spread * (spread > 1e-12 * squares)


def _per_degree(spread: Total, size: Size, ddof: float) -> Total:
    """A sum of squares or products over its degrees of freedom, n - ddof. Weights average 1."""
    degrees = size.rows - ddof
    return spread * (size.rows / size.weight) / (degrees * (degrees > 0))


def _binary_trials(repeats: Floats, x: Floats) -> tuple[float, bool] | None:
    """The mean of a column of 0 and 1 is a binomial proportion."""
    is_binary = x[0] in (0, 1) and ((x == 0) | (x == 1)).all()
    return (float(repeats.sum()), True) if is_binary else None


@Statistic(
    "mean",
    kind="mean",
    location=True,
    trials=_binary_trials,
    twins=dict.fromkeys([np.mean, np.nanmean, np.average], ""),
)
def mean(x: Floats) -> Sums:
    centre = centre_of(x)
    return Sums(lambda x: [x - centre], lambda t, size: centre + t[0] / size.weight)


@Statistic("sum", kind="sum", trials=_binary_trials, twins={np.sum: "", np.nansum: "", sum: ""})
def total(x: Floats) -> Sums:
    centre = centre_of(x)
    return Sums(
        lambda x: [x - centre], lambda t, size: (centre * size.weight + t[0]) / size.fraction
    )


def _powers(x: Floats, highest: int, finish: Finish, scale: float | None = None) -> Sums:
    centre = centre_of(x)

    def features(x: Floats) -> list[Floats]:
        powers = [x - centre if scale is None else (x - centre) / scale]
        while len(powers) < highest:
            powers.append(powers[-1] * powers[0])
        return powers

    return Sums(features, finish)


@Statistic(
    "var",
    kind="variance",
    limits=NON_NEGATIVE,
    parameters=_DDOF,
    twins={np.var: "ddof=0", np.nanvar: "ddof=0"},
)
def variance(x: Floats, ddof: float) -> Sums:
    return _powers(x, 2, lambda t, size: _per_degree(scatter(t[0], t[1], size.weight), size, ddof))


@Statistic(
    "std",
    kind="deviation",
    limits=NON_NEGATIVE,
    parameters=_DDOF,
    twins={np.std: "ddof=0", np.nanstd: "ddof=0"},
)
def deviation(x: Floats, ddof: float) -> Sums:
    squared = variance(x, ddof)
    return Sums(squared.features, lambda t, size: np.sqrt(squared.finish(t, size)))


def _standardized(totals: Sequence[Total], size: Size) -> Total:
    """From central moments: the skewness m3 / m2^1.5, or the excess kurtosis m4 / m2^2 - 3."""
    m, second, *higher = (each / size.weight for each in totals)
    spread = scatter(totals[0], totals[1], size.weight) / size.weight
    spread = np.where(spread > 0, spread, np.nan)
    if len(higher) == 1:
        return (higher[0] - m * (3 * second - 2 * m * m)) / (spread * np.sqrt(spread))
    fourth = higher[1] - m * (4 * higher[0] - m * (6 * second - 3 * m * m))
    return fourth / (spread * spread) - 3


def _scale_of(x: Floats) -> float:
    """A power of two near the range. Dividing by it stops x^8, in var(x^4), from overflowing."""
    exponent = math.frexp(x.max() - x.min())[1]
    return 2.0**exponent if abs(exponent) > 20 else 1.0


@Statistic("skew", kind="shape")
def skewness(x: Floats) -> Sums:
    return _powers(x, 3, _standardized, _scale_of(x))


@Statistic("kurtosis", kind="shape", limits=(-2.0, math.inf))
def kurtosis(x: Floats) -> Sums:
    return _powers(x, 4, _standardized, _scale_of(x))


def _products(x: Floats, y: Floats, squares: int, finish: Finish) -> Sums:
    """Totals of x, y and xy; with `squares=1` also of x^2, and with 2 also of y^2."""
    x_centre, y_centre = centre_of(x), centre_of(y)

    def features(x: Floats, y: Floats) -> list[Floats]:
        x, y = x - x_centre, y - y_centre
        return [x, y, x * y, *(each * each for each in (x, y)[:squares])]

    return Sums(features, finish)


def _crossed(t: Sequence[Total], size: Size) -> Total:
    """The sum of products about the means, sum(xy) - sum(x) sum(y) / n."""
    return t[2] - t[0] * t[1] / size.weight


def centred(x: Floats) -> Floats:
    deviations = x - x.mean()
    deviations -= deviations.mean()  # Beside a large offset, the first mean was rounded.
    return np.asarray(deviations)


def _covariance_product(x: Floats, y: Floats, ddof: float) -> Product:
    return Product(centred(x) / (len(x) - ddof), centred(y))


@Statistic("cov", ("x", "y"), parameters=_DDOF, product=_covariance_product)
def covariance(x: Floats, y: Floats, ddof: float) -> Sums:
    return _products(x, y, 0, lambda t, size: _per_degree(_crossed(t, size), size, ddof))


def correlation_product(x: Floats, y: Floats) -> Product:
    u, v = centred(x), centred(y)
    u /= np.linalg.norm(u)
    v /= np.linalg.norm(v)
    return Product(u, v)


@Statistic("corr", ("x", "y"), kind="correlation", limits=WITHIN_ONE, product=correlation_product)
def correlation(x: Floats, y: Floats) -> Sums:
    def finish(t: Sequence[Total], size: Size) -> Total:
        spreads = scatter(t[0], t[3], size.weight) * scatter(t[1], t[4], size.weight)
        r = _crossed(t, size) / np.sqrt(spreads)
        perfect = (r * r > 1 - 2e-12) * (spreads > 0)  # Rounding must not carry it past 1.
        return np.where(perfect, np.sign(r), r)

    return _products(x, y, 2, finish)


def _slope_product(y: Floats, x: Floats) -> Product:
    return Product(centred(y), centred(x) / np.square(centred(x)).sum())


@Statistic("slope", ("y", "x"), kind="slope", product=_slope_product)
def slope(y: Floats, x: Floats) -> Sums:
    rule = _products(x, y, 1, lambda t, size: _crossed(t, size) / scatter(t[0], t[3], size.weight))
    return Sums(lambda y, x: rule.features(x, y), rule.finish)


@Statistic("autocorr", kind="lagged", limits=WITHIN_ONE, parameters={"lag": _LAG}, needs="rows")
def autocorrelation(x: Floats, lag: int) -> Sums:
    """Row t carries x[t] x[t + lag] (the blocks-of-blocks bootstrap), so joins add no bias."""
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
