"""Interval methods that read the replicates: percentile, BCa, bootstrap-t and their relatives."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from howsure.arrays import Floats, spans
from howsure.inference.base import IntervalMethod, Shift
from howsure.inference.distribution import BootstrapDistribution, quantiles
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import MOST_DELETIONS, acceleration
from howsure.inference.transforms import FISHER_Z, IDENTITY, SQUARE, Transform, logarithm
from howsure.lazy import lazy
from howsure.statistics.kinds import VARIANCES

_HUGE = 1e150  # Stands for an infinite t statistic, so that quantiles can be interpolated.


class Percentile(IntervalMethod):
    name = "percentile"
    description = "takes its ends from the quantiles of the resampled estimates"

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        return self.distribution.quantiles(p, shift)


class Basic(IntervalMethod):
    name = "basic"
    description = "is the percentile interval, reflected about the estimate"
    keeps_range = False
    extrapolates = True

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        found = self.distribution
        truth = found.estimate if found.population_value is None else found.population_value
        return found.estimate + truth - found.quantiles(1 - p, -shift)


class Normal(IntervalMethod):
    name = "normal"
    description = "is the estimate less its bias, plus or minus z bootstrap standard errors"
    keeps_range = False

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        found = self.distribution
        z = ndtri(p)
        monte_carlo = np.sqrt((1 + z * z / 2) / len(found.replicates))
        centre = found.estimate - found.bias
        return np.asarray(centre + found.standard_error * (z + shift * monte_carlo))


class Expanded(IntervalMethod):
    """Hesterberg's expanded percentile interval."""

    name = "expanded"
    description = "is the percentile interval, widened for a small sample as t widens z"

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        return self.distribution.quantiles(ndtr(self.distribution.expanded_z(p)), shift)


class BCa(IntervalMethod):
    """Efron's: the quantile at Phi(z0 + (z0 + z) / (1 - a (z0 + z)))."""

    name = "bca"
    description = "is the percentile interval, corrected for bias and skew (BCa)"
    needs_jackknife = True
    is_pivotal = True
    ranks_infinite = True

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        subsamples = estimand.scheme.models_tail and estimand.scheme.draws == "units"
        return "does not apply to subsamples" if subsamples else None

    def _z(self, p: Floats) -> Floats:
        return np.asarray(ndtri(p))

    @lazy
    def _bias(self) -> tuple[float, float]:
        """z0, with ties counted as half, and its Monte Carlo standard error."""
        count = len(self.distribution.replicates)
        below, above = self.distribution.below_and_above
        minus, plus = self.distribution.infinite_shares
        share = minus + (1 - minus - plus) * (1 + below - above) / 2
        share = min(max(share, 0.5 / count), 1 - 0.5 / count)
        z0 = ndtri(share)
        return z0, math.sqrt(2 * math.pi * share * (1 - share) / count) * math.exp(z0**2 / 2)

    @lazy
    def _acceleration(self) -> float:
        return acceleration(self.distribution.jackknife)

    def _skew(self, z: Floats) -> Floats:
        return self._acceleration * z

    def _score(self, z: Floats, z0: float) -> Floats:
        """The normal score of the replicate that is the bound."""
        return np.asarray(z0 + (z0 + z) / np.maximum(1 - self._skew(z0 + z), 1e-9))

    def shares_beyond(self, tail: Floats) -> tuple[Floats, Floats]:
        z, z0 = self._z(np.atleast_1d(tail)).reshape(np.shape(tail)), self._bias[0]
        return ndtr(self._score(z, z0)), ndtr(-self._score(-z, z0))

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        z = self._z(p)
        z0, z0_error = self._bias
        level = ndtr(self._score(z, z0))
        # The Monte Carlo error of z0 adds to that of the quantile.
        moved = ndtr(self._score(z, z0 + z0_error))
        added = np.square(moved - level) * len(self.distribution.replicates)
        inflation = np.sqrt(1 + added / np.maximum(level * (1 - level), 1e-300))
        # Infinite replicates, such as a ratio's over no events, rank beyond all the finite ones.
        minus, plus = self.distribution.infinite_shares
        level = np.clip((level - minus) / (1 - minus - plus), 0, 1)
        return self.distribution.quantiles(level, shift * inflation)


class ExpandedBCa(BCa):
    name = "expanded_bca"
    description = "is BCa (corrected for bias and skew), widened for a small sample"
    is_pivotal = False

    def _z(self, p: Floats) -> Floats:
        return self.distribution.expanded_z(p)


def within_likely_range(found: BootstrapDistribution, bounds: Floats) -> Floats:
    """A function's range is unknown, so take it to end at 0, 1 or -1 if the replicates do."""
    if found.estimand.kind != "opaque" or found.estimand.effect is not None:
        return bounds
    least = min(found.replicates.min(), found.estimate)
    most = max(found.replicates.max(), found.estimate)
    limit = 1 if max(-least, most) <= 1 else math.inf
    return np.clip(bounds, 0 if least >= 0 else -limit, 0 if most <= 0 else limit)


def _log_if_positive(found: BootstrapDistribution, floor: float) -> Transform:
    positive = found.estimate > floor and np.mean(found.replicates <= floor) < 0.005
    return logarithm(floor) if positive and found.sides[0].estimate > 0 else IDENTITY


def _transform_for(found: BootstrapDistribution) -> Transform:
    estimand = found.estimand
    if estimand.floor is not None:
        return _log_if_positive(found, estimand.floor)
    if estimand.effect is None and estimand.is_positive_multiple:
        if estimand.kind == "correlation" and estimand.rescaled[1] == 1 and abs(found.estimate) < 1:
            return FISHER_Z
        if estimand.kind == "deviation":
            return SQUARE
    return IDENTITY


class Pivots(NamedTuple):
    """Each replicate's t statistic, NaN if undefined; and the sample on the same scale."""

    values: Floats
    centre: float
    error: float
    scale: Transform

    def bound(self, t: Floats) -> Floats:
        """The value that lies t standard errors above the estimate."""
        t = np.where(np.abs(t) > _HUGE / 1e12, t * np.inf, t)
        return self.scale.inverse(self.centre + t * self.error)


def pivots_of(
    found: BootstrapDistribution,
    errors: tuple[float, Floats] | None = None,
    scale: Transform | None = None,
) -> Pivots:
    """`errors` and `scale` are used in place of the distribution's own."""
    scale = scale or _transform_for(found)
    error, each = errors or found.errors
    if found.estimand.block is not None:
        error = found.standard_error
    elif not error > 1e-6 * found.robust_error:
        error = found.robust_error
    estimate = np.array(found.estimate)
    centre = float(scale.forward(estimate))
    error = float(error * scale.derivative(estimate))
    values = np.empty(len(each))
    for part in spans(len(each), 2**18):
        replicates = found.all_replicates[part]
        own = each[part] * scale.derivative(replicates)
        # A resample with no spread is taken to have a small one, or the interval would be infinite.
        if not own.min() > 1e-9 * error:
            own[~(own > 1e-9 * error)] = error / math.sqrt(found.estimand.fewest)
        np.divide(scale.forward(replicates) - centre, own, out=values[part])
    if not np.isfinite(values).all():
        beyond = np.where(
            np.isfinite(found.all_replicates),
            np.sign(found.all_replicates - estimate) * _HUGE,
            np.nan,
        )
        values = np.where(np.isfinite(values), values, beyond)
    return Pivots(values, centre, error, scale)


class Studentized(IntervalMethod):
    """The equal-tailed bootstrap-t."""

    name = "studentized"
    description = (
        "is the equal-tailed bootstrap-t: each resample's error is divided by its own standard "
        "error, which allows for skew"
    )
    needs_errors = True
    is_pivotal = True

    def _find_pivots(self) -> Pivots:
        return pivots_of(self.distribution)

    def _folded(self, values: Floats) -> Floats:
        return np.abs(values, out=values) if self.is_symmetric else values

    @lazy
    def _t(self) -> Pivots:
        """With its values sorted. Those in their own order are found again, to spare memory."""
        found = self._find_pivots()
        values = self._folded(found.values)
        values.sort()
        return found._replace(values=values[: len(self.distribution.replicates)])  # NaN is last.

    def pivots(self) -> Floats:
        if self.distribution.constant:
            return self._folded(self.distribution.all_replicates.copy())
        return self._folded(self._find_pivots().values)

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        return self._t.bound(-quantiles(self._t.values, 1 - p, -shift))


class LogStudentized(Studentized):
    """On its own scale, a ratio's t statistic is far from a pivot if its denominator is noisy."""

    name = "log_studentized"
    description = "is the equal-tailed bootstrap-t, on the log scale if the statistic is positive"
    is_pivotal = False

    def _find_pivots(self) -> Pivots:
        found = self.distribution
        if self.estimand.effect:  # A ratio is on the log scale already, and a difference has none.
            return super()._find_pivots()
        return pivots_of(found, scale=_log_if_positive(found, self.estimand.floor or 0.0))


class Symmetric(Studentized):
    """Hall's symmetric bootstrap-t, from the quantiles of |t|."""

    name = "symmetric"
    description = (
        "is the symmetric bootstrap-t: each resample's absolute error is divided by its own "
        "standard error"
    )
    is_symmetric = True

    @classmethod
    def variant(cls, estimand: Estimand, alternative: str) -> type[IntervalMethod]:
        """Its tails are unequal, so neither end is a one-sided bound."""
        return cls if alternative == "two-sided" else Studentized

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        return self._t.bound(np.sign(p - 0.5) * quantiles(self._t.values, np.abs(2 * p - 1), shift))


class Stretched(Studentized):
    """For a variance v, the studentized upper bound u becomes (u + v)^2 / 4v.

    That is the same distance, taken on the standard deviation's scale. A sample that has missed
    the tail understates both the variance and its standard error.
    """

    name = "stretched"
    description = (
        "is the bootstrap-t for a variance, with its upper end raised for a long tail that the "
        "sample may have missed"
    )
    is_pivotal = False

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        suits = estimand.effect is None and estimand.kind in VARIANCES
        return super().objection(estimand) or (
            None if suits else "is for one variance or standard deviation"
        )

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        studentized = super().bounds(p, shift)
        power = 2 if self.estimand.kind == "deviation" else 1
        offset, factor = self.estimand.rescaled
        variance = ((self.distribution.estimate - offset) / factor) ** power
        if not variance > 0 or (power == 2 and not self.estimand.is_positive_multiple):
            return studentized
        bound = ((studentized - offset) / factor) ** power
        bound = np.where(bound > variance, (bound + variance) ** 2 / (4 * variance), bound)
        return np.asarray(offset + factor * bound ** (1 / power))


class Influence(Symmetric):
    """Symmetric, at the cost of one jackknife in place of one for each resample."""

    name = "influence"
    description = (
        "is the symmetric bootstrap-t, with standard errors from the jackknife's influence values"
    )
    needs_errors = False
    needs_jackknife = True
    is_pivotal = False

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        few = all(group.units <= MOST_DELETIONS for group in estimand.groups)
        if few and estimand.scheme.is_multinomial and estimand.kind not in ("quantile", "extreme"):
            return None
        return f"needs the default scheme, at most {MOST_DELETIONS:,} units, and no quantile"

    @classmethod
    def variant(cls, estimand: Estimand, alternative: str) -> type[IntervalMethod]:
        return cls if alternative == "two-sided" else ExpandedBCa

    def _find_pivots(self) -> Pivots:
        return pivots_of(self.distribution, self.distribution.linear_errors)

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        return within_likely_range(self.distribution, super().bounds(p, shift))
