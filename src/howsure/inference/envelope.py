"""Intervals that span two others, each of which fails where the other holds."""

import numpy as np
from scipy.special import ndtri

from howsure.arrays import Floats
from howsure.inference.base import IntervalMethod, Shift, farthest
from howsure.inference.bootstrap_intervals import Expanded, Stretched
from howsure.inference.closed_form import Satterthwaite, T, score_bound
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import MOST_DELETIONS
from howsure.inference.long_tails import StretchedBCa, on_log_scale
from howsure.lazy import lazy

_NEAR_PERFECT = 0.1  # Farther from 1, errors are many, and their log scale only adds width.
_ONE_SIDED = 1.645 / 1.96  # The percentiles also guard each end, so the test needs less than its z.


class Envelope(Expanded):
    """The percentiles have the shape, and the t interval has a sure centre.

    A series' variance is too skewed for percentiles, and has `stretched` in their place. A
    function may be a variance, and an autocorrelation is biased, so they have `stretched_bca`.
    """

    name = "envelope"
    description = "spans both a bootstrap interval and one from a formula, such as t"

    @classmethod
    def variant(cls, estimand: Estimand, alternative: str) -> type[IntervalMethod]:
        if estimand.compares_models and estimand.sum_of_shares and not estimand.smooth:
            return EnvelopeOfScores
        return EnvelopeOfThresholds if estimand.thresholds else cls

    @lazy
    def _resampled(self) -> IntervalMethod:
        found, estimand = self.distribution, self.estimand
        if estimand.smooth and estimand.block and not Stretched.objection(estimand):
            return Stretched(found)
        may_be_skewed = estimand.kind in ("opaque", "lagged") and estimand.fewest <= MOST_DELETIONS
        suits = may_be_skewed and not StretchedBCa.objection(estimand) and found.jackknife_helps
        return StretchedBCa(found) if suits else Expanded(found)

    @lazy
    def _formula(self) -> IntervalMethod:
        has_limits = self.estimand.kind == "model" or self.estimand.block
        return (Satterthwaite if has_limits else T)(self.distribution)

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        return farthest(p, self._resampled.bounds(p, shift), self._formula.bounds(p, 0))


class EnvelopeOfScores(Envelope):
    """For two models' difference in a score such as AUC, which is 1 if perfect.

    Near 1, the gap is mostly the worse model's few errors, and a sample with fewer of them
    understates both the gap and its spread. So t's end away from 0 is then on their log scale.
    """

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        assert self.estimand.sum_of_shares
        found, bounds = self.distribution, super().bounds(p, shift)
        shortfall = 1 - min(side.estimate for side in found.inner_sides)
        size = np.sign(found.estimate) * shortfall * self.estimand.sum_of_shares.largest_weight
        if not size or shortfall > _NEAR_PERFECT:
            return bounds
        return farthest(p, bounds, on_log_scale(self._formula.bounds(p, 0), found.estimate, size))


class EnvelopeOfThresholds(Envelope):
    """For the recall at a precision. No resample has a false positive that the sample lacks.

    So the lower end is at most the recall of a threshold that a score test shows to be precise
    enough, and the upper end at least that of any threshold which the test does not rule out.
    Wilson's interval bounds a recall that is perfect in most resamples.
    """

    needs_variation = False

    @lazy
    def _thresholds(self) -> tuple[Floats, Floats]:
        """Their recalls, rising from 0, and the best z of each and those after it."""
        assert self.estimand.thresholds
        recalls, scores = self.estimand.thresholds()
        return np.append(0.0, recalls), np.maximum.accumulate(scores[::-1])[::-1]

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        (recalls, scores), z = self._thresholds, ndtri(p)
        (offset, factor), found = self.estimand.rescaled, self.distribution
        z, trials = z * np.sign(factor), self.estimand.groups[0].trials or len(scores)
        tested = recalls[np.searchsorted(-scores, _ONE_SIDED * z, "right")]
        wilson = score_bound(np.clip((found.estimate - offset) / factor, 0, 1), trials, z)
        percentiles = self._resampled.bounds(p, shift)
        return farthest(p, percentiles, offset + factor * tested, offset + factor * wilson)
