"""Expanded intervals, widened for a long tail that a small sample may have missed."""

import math

import numpy as np
from scipy.special import ndtr, stdtrit

from howsure.arrays import Floats
from howsure.inference.base import Shift
from howsure.inference.bootstrap_intervals import Expanded, ExpandedBCa, within_likely_range
from howsure.inference.cases import may_be_spread, rests_on_tiny_strata
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.jackknife import acceleration, pooled, satterthwaite_degrees
from howsure.inference.transforms import IDENTITY, logarithm
from howsure.lazy import lazy

_KNEE, _FARTHEST = 2.3, 8.0  # Normal scores.
_MOST_STRETCH = 3  # More would add no coverage, and would magnify Monte Carlo error.


def _extrapolated(
    found: BootstrapDistribution, within: Floats, score: Floats, shift: Shift
) -> Floats:
    """`within` has the replicates' quantiles at these normal scores, which cannot pass the data.

    So beyond the knee, an end follows the line from their median through their quantile there.
    A ratio's line is on the log scale, so that either group may be the baseline.
    """
    score, floor = np.clip(score, -_FARTHEST, _FARTHEST), found.estimand.floor
    median = found.quantiles(np.array([0.5]))
    knee = found.quantiles(ndtr(np.sign(score) * _KNEE), shift)
    scale = logarithm(floor) if floor is not None and found.replicates.min() > floor else IDENTITY
    start, reach = scale.forward(median), scale.forward(knee) - scale.forward(median)
    line = scale.inverse(start + reach * np.abs(score) / _KNEE)
    return np.where((np.abs(score) > _KNEE) & ((line - within) * score > 0), line, within)


def on_log_scale(bounds: Floats, estimate: float, size: float) -> Floats:
    """With the margins on the side of `size` taken on the log scale of a quantity so large."""
    margin = (bounds - estimate) / size
    longer = np.minimum(np.expm1(margin), _MOST_STRETCH * margin)
    return np.where(margin > 0, estimate + size * longer, bounds)


class StretchedPercentile(Expanded):
    """`expanded`, with fewer degrees of freedom if the influence values have long tails.

    Where both tails are long, as a slope's are, BCa's acceleration is mostly noise.
    """

    name = "stretched_percentile"
    description = "is the percentile interval, widened for a small sample and for long tails"
    needs_jackknife = True

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        found = self.distribution
        score = found.freedom.factor * stdtrit(found.degrees_for_tails, p)
        within = found.quantiles(ndtr(score), shift)
        return within_likely_range(found, _extrapolated(found, within, score, shift))


class StretchedBCa(ExpandedBCa):
    """`expanded_bca`, for influence values with one long tail.

    - The degrees of freedom are Satterthwaite's, from the kurtosis of the influence values.
    - On the long side the acceleration is 1 + 15 / n times as large, as n values understate skew.
    - A ratio of moments takes both from its highest moment, on that side, if that goes farther.
    - For a covariance, or a third or fourth moment, the margin on that side is on a log scale.
    """

    name = "stretched_bca"
    description = (
        "is BCa (corrected for bias and skew), widened for a small sample and for a long tail "
        "that it may have missed"
    )

    @lazy
    def _degrees(self) -> float:
        found = self.distribution
        return min(found.freedom.degrees, satterthwaite_degrees(found.jackknife))

    @lazy
    def _acceleration(self) -> float:
        samples = self.distribution.jackknife
        if rests_on_tiny_strata(self.estimand):
            samples = [pooled(each) for each in samples]
        return acceleration(samples)

    def _z(self, p: Floats) -> Floats:
        found, degrees = self.distribution, np.full(np.shape(p), self._degrees)
        if moment := found.highest_moment:
            degrees[(p - 0.5) * moment.acceleration > 0] = min(self._degrees, moment.degrees)
        return np.asarray(found.freedom.factor * stdtrit(degrees, p))

    def _skew(self, z: Floats) -> Floats:
        estimand, skew = self.estimand, super()._skew(z)
        if estimand.dependence == "rows" or not estimand.smooth or may_be_spread(estimand):
            n = min(group.counted for group in estimand.groups)
            skew = np.where(skew > 0, skew * (1 + 15 / n), skew)
        if moment := self.distribution.highest_moment:
            own = moment.acceleration * z
            skew = np.where(own > 0, np.maximum(skew, own), skew)
        return skew

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        found, score = self.distribution, self._score(self._z(p), self._bias[0])
        bounds = _extrapolated(found, super().bounds(p, shift), score, shift)
        if (moment := found.highest_moment) and moment.size:
            size = math.copysign(moment.size, moment.acceleration)
            bounds = on_log_scale(bounds, found.estimate, size)
        return within_likely_range(found, bounds)
