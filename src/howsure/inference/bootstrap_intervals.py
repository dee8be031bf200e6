"""Intervals from replicates. Each method is a curve: the bound that has chance p of lying above.

So an interval's ends are two points of the curve, and a p-value is where it meets the null.
`shake` moves a bound by that many Monte Carlo standard errors.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from howsure.arrays import Floats
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.jackknife import acceleration

_HUGE = 1e150


class ConfidenceDistribution(Protocol):
    def __call__(self, p: Floats, shake: Floats | float = 0.0, /) -> Floats: ...


def quantiles(ordered: Floats, p: Floats, shake: Floats | float = 0.0) -> Floats:
    """The (B + 1) p-th of B sorted values, interpolated."""
    count = len(ordered)
    place = (count + 1) * p - 1
    if isinstance(shake, np.ndarray) or shake:
        place += shake * np.sqrt(count * p * (1 - p))
    place = np.minimum(np.maximum(place, 0), count - 1)
    whole = (place + 1e-9).astype(np.int64)
    part, low, high = place - whole, ordered[whole], ordered.take(whole + 1, mode="clip")
    return np.where(part < 1e-9, low, low + part * (high - low))


def percentile(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    ordered = np.sort(distribution.replicates)
    return lambda p, shake=0.0: quantiles(ordered, p, shake)


def basic(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    curve, estimate = percentile(distribution), distribution.estimate
    centre = estimate if distribution.modelled is None else distribution.modelled
    return lambda p, shake=0.0: estimate + centre - curve(1 - p, -shake)


def normal(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    centre, error = distribution.estimate - distribution.bias, distribution.standard_error

    def curve(p: Floats, shake: Floats | float = 0.0) -> Floats:
        z = ndtri(p)
        noise = np.sqrt((1 + z * z / 2) / len(distribution.replicates))
        return np.asarray(centre + error * (z + shake * noise))

    return curve


def widened(distribution: BootstrapDistribution, p: Floats) -> Floats:
    """The normal quantile that allows for a small sample, in place of that of p."""
    degrees, factor = distribution.freedom
    return np.asarray(factor * stdtrit(degrees, p))


def expanded(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    curve = percentile(distribution)
    return lambda p, shake=0.0: curve(ndtr(widened(distribution, p)), shake)


def _corrected(
    distribution: BootstrapDistribution, normal_quantile: Callable[[Floats], Floats]
) -> ConfidenceDistribution:
    count, (below, above) = len(distribution.replicates), distribution.placing
    placed = min(max((1 + below - above) / 2, 0.5 / count), 1 - 0.5 / count)  # Ties count half.
    bias, pull, curve = (
        ndtri(placed),
        acceleration(distribution.deletions),
        percentile(distribution),
    )
    bias_noise = math.sqrt(2 * math.pi * placed * (1 - placed) / count) * math.exp(bias**2 / 2)

    def level(z: Floats, bias: Floats | float) -> Floats:
        return np.asarray(ndtr(bias + (bias + z) / np.maximum(1 - pull * (bias + z), 1e-9)))

    def corrected(p: Floats, shake: Floats | float = 0.0) -> Floats:
        z = normal_quantile(p)
        at = level(z, bias)
        # The error of the bias correction adds to that of the quantile.
        moved = np.square(level(z, bias + bias_noise) - at) * count
        return curve(at, shake * np.sqrt(1 + moved / np.maximum(at * (1 - at), 1e-300)))

    return corrected


def bca(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    return _corrected(distribution, ndtri)


def expanded_bca(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    return _corrected(distribution, lambda p: widened(distribution, p))


class Scale(NamedTuple):
    """A scale on which a statistic is more nearly pivotal, and its derivative."""

    forward: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats | float]


def _logarithm(floor: float) -> Scale:
    return Scale(
        lambda x: np.log(x - floor), lambda y: np.exp(y) + floor, lambda x: 1 / (x - floor)
    )


_PLAIN = Scale(lambda x: x, lambda y: y, lambda x: 1.0)
_FISHER = Scale(np.arctanh, np.tanh, lambda r: 1 / (1 - r * r))
_SQUARE = Scale(np.square, lambda y: np.sqrt(np.maximum(y, 0)), lambda x: 2 * x)


def scale_for(distribution: BootstrapDistribution) -> Scale:
    estimand = distribution.estimand
    if estimand.effect in ("ratio", "lift"):
        floor = 0.0 if estimand.effect == "ratio" else -1.0
        usable = distribution.estimate > floor and np.mean(distribution.replicates <= floor) < 0.005
        return _logarithm(floor) if usable and distribution.compared[0].estimate > 0 else _PLAIN
    if estimand.effect is None and estimand.rescaled == (0, 1):
        if estimand.kind == "correlation" and abs(distribution.estimate) < 1:
            return _FISHER
        if estimand.kind == "deviation":
            return _SQUARE
    return _PLAIN


class Pivots(NamedTuple):
    """Each replicate's t statistic, NaN if undefined; and the sample on the same scale."""

    values: Floats
    centre: float
    error: float
    scale: Scale


def pivots_of(distribution: BootstrapDistribution) -> Pivots:
    scale, (error, errors) = scale_for(distribution), distribution.errors
    estimate, drawn = np.array(distribution.estimate), distribution.drawn
    if distribution.estimand.block is not None or not error > 1e-6 * distribution.standard_error:
        error = distribution.standard_error
    centre, error = float(scale.forward(estimate)), float(error * scale.slope(estimate))
    errors = errors * scale.slope(drawn)
    # A resample with no spread is taken to have a small one, or the interval would be infinite.
    errors = np.where(
        errors > 1e-9 * error, errors, error / math.sqrt(distribution.estimand.fewest)
    )
    values = (scale.forward(drawn) - centre) / errors
    if not np.isfinite(values).all():
        beyond = np.where(np.isfinite(drawn), np.sign(drawn - estimate) * _HUGE, np.nan)
        values = np.where(np.isfinite(values), values, beyond)
    return Pivots(values, centre, error, scale)


def _ordered(values: Floats, distribution: BootstrapDistribution) -> Floats:
    return np.sort(values)[: len(distribution.replicates)]  # NaN sorts last.


def _bound(pivots: Pivots, t: Floats) -> Floats:
    t = np.where(np.abs(t) > _HUGE / 1e12, t * np.inf, t)
    return pivots.scale.back(pivots.centre + t * pivots.error)


def studentized(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    pivots = pivots_of(distribution)
    ordered = _ordered(pivots.values, distribution)
    return lambda p, shake=0.0: _bound(pivots, -quantiles(ordered, 1 - p, -shake))


def symmetric(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    pivots = pivots_of(distribution)
    ordered = _ordered(np.abs(pivots.values), distribution)

    def curve(p: Floats, shake: Floats | float = 0.0) -> Floats:
        return _bound(pivots, np.sign(p - 0.5) * quantiles(ordered, np.abs(2 * p - 1), shake))

    return curve


def influence(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    """Symmetric, at the cost of one jackknife in place of one for each resample.

    A function's range is unknown, so an end stops at 0, 1 or -1 if no replicate passes it.
    """
    curve, values = symmetric(distribution.linearised), distribution.replicates
    if distribution.estimand.effect is not None or distribution.estimand.kind != "opaque":
        return curve
    least, most = min(values.min(), distribution.estimate), max(values.max(), distribution.estimate)
    within = max(-least, most) <= 1
    low = 0 if least >= 0 else -1 if within else -np.inf
    high = 0 if most <= 0 else 1 if within else np.inf
    return lambda p, shake=0.0: np.clip(curve(p, shake), low, high)


def stretched(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    """For a variance: studentized, with the upper reach taken on the standard deviation's scale.

    A sample that has missed the tail understates both the variance and its standard error.
    """
    curve, power = studentized(distribution), 2 if distribution.estimand.kind == "deviation" else 1
    offset, factor = distribution.estimand.rescaled
    own = ((distribution.estimate - offset) / factor) ** power

    def stretch(p: Floats, shake: Floats | float = 0.0) -> Floats:
        bound = ((curve(p, shake) - offset) / factor) ** power
        wider = np.where(bound > own, (bound + own) ** 2 / (4 * own), bound)
        return np.asarray(offset + factor * wider ** (1 / power))

    return stretch if own > 0 and (power == 1 or (offset, factor) == (0, 1)) else curve
