"""Interval methods with a formula: z and t, and Wilson's and its relatives."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from howsure.arrays import Array, Floats
from howsure.errors import HowsureError
from howsure.inference.base import Interval, IntervalMethod, Shift, farthest
from howsure.inference.cases import compares_scores, may_be_spread
from howsure.inference.distribution import Side
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import (
    acceleration,
    pooled,
    satterthwaite_degrees,
    standard_error,
)
from howsure.inference.mover import joined
from howsure.inference.sample_size import SampleSize, freedom_of
from howsure.inference.tables import MOST_CELLS
from howsure.inference.transforms import IDENTITY, Transform, logarithm, logit
from howsure.lazy import lazy

# An AUC has 2 trials for each rare row if scores are exponential, and more if they are normal.
_MOST_PER_ROW = 3


class Z(IntervalMethod):
    name = "z"
    description = "is the estimate plus or minus z standard errors, from the normal distribution"
    is_closed_form = True
    keeps_range = False

    @property
    def reads_spread(self) -> bool:
        return not self.estimand.smooth or self.estimand.block is not None

    @lazy
    def error(self) -> float:
        """The jackknife's, which for a mean is s / sqrt(n); else the replicates', made unbiased."""
        found = self.distribution
        error = 0.0 if self.reads_spread else standard_error(found.jackknife)
        return error or found.standard_error * found.freedom.factor

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        return np.asarray(self.distribution.estimate + self.error * ndtri(p))


class T(Z):
    name = "t"
    description = "is the estimate plus or minus t standard errors, from Student's distribution"

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        found = self.distribution
        return np.asarray(found.estimate + self.error * stdtrit(found.freedom.degrees, p))


class Satterthwaite(Z):
    """The t interval that surveys use: a share's on the logit scale, an amount's on the log scale.

    Its degrees of freedom are fewer if a few units or strata carry most of the variance. For a
    variance or a formula that may hold one, only the side of the long tail is lengthened, by
    Cornish and Fisher's term for skew.
    """

    name = "satterthwaite"
    description = (
        "is the jackknife's t interval, with Satterthwaite's degrees of freedom, and on the log or "
        "logit scale if the statistic has limits"
    )

    @lazy
    def _degrees(self) -> float:
        found = self.distribution
        if self.reads_spread:
            return found.freedom.degrees
        if self.estimand.kind == "model" or compares_scores(self.estimand):
            return found.degrees_for_tails
        return min(found.freedom.degrees, max(satterthwaite_degrees(found.jackknife), 1))

    @lazy
    def _scale(self) -> Transform:
        low, high = self.estimand.observed_range
        if not -math.inf < low < self.distribution.estimate < high:
            return IDENTITY
        return logarithm(low) if high == math.inf else logit(low, high)

    @lazy
    def _acceleration(self) -> float:
        """BCa's, with the strata pooled, as two units cannot show a skew. 0 if it is not wanted."""
        found, estimand = self.distribution, self.estimand
        if self.reads_spread or estimand.is_of_counts or not may_be_spread(estimand):
            return 0.0
        of_moment = found.highest_moment.acceleration if found.highest_moment else 0.0
        return max(acceleration([pooled(each) for each in found.jackknife]), of_moment, key=abs)

    def _t(self, p: Floats) -> Floats:
        t: Floats = stdtrit(self._degrees, p)
        if not self._acceleration:
            return t
        usual = stdtrit(self.distribution.freedom.degrees, p)
        skew = self._acceleration * usual
        # The expansion has 2 for this 3, but a sample understates its skew.
        longer = np.maximum(np.abs(usual) * (1 + 3 * skew), np.abs(t))
        return np.asarray(np.where(skew > 0, np.sign(usual) * longer, usual))

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        scale, estimate = self._scale, np.array(self.distribution.estimate)
        margin = self.error * scale.derivative(estimate) * self._t(p)
        bounds = np.asarray(scale.inverse(scale.forward(estimate) + margin))
        is_share = self.estimand.is_one_share and self.error > 0
        return self._within_score_bounds(bounds, p) if is_share else bounds

    def _within_score_bounds(self, bounds: Floats, p: Floats) -> Floats:
        """A share of a few events has few degrees of freedom, which the logit scale magnifies.

        Yet it varies no more than if each unit were one trial, so Wilson's bound for those holds.
        """
        found, group, (low, high) = self.distribution, self.estimand.groups[0], self.estimand.range
        assert group.trials
        share = min(max((found.estimate - low) / (high - low), 0.0), 1.0)
        implied = share * (1 - share) * ((high - low) / self.error) ** 2
        trials = max(min(group.trials, implied, self._units_with_trials), 2)
        t = stdtrit(min(found.freedom.degrees, trials - 1), p)
        widest = low + (high - low) * score_bound(share, trials, t)
        is_nearer = np.abs(widest - found.estimate) < np.abs(bounds - found.estimate)
        bounds = np.where(is_nearer & (t * (share - 0.5) < 0), widest, bounds)
        if group.most_trials == math.inf:
            return bounds
        return farthest(p, bounds, low + (high - low) * score_bound(share, group.most_trials, t))

    @lazy
    def _units_with_trials(self) -> float:
        """A recall may have its positives in a few of the clusters."""
        found = self.distribution
        if self.reads_spread or not (own := found.jackknife[0]).is_complete or own.grouped:
            return math.inf
        return float(own.units.repeats() @ (np.abs(own.values - found.estimate) > found.tolerance))


def score_bound(
    share: Floats | float, trials: Array | float, z: Floats, rows: float | None = None
) -> Floats:
    """Wilson's bound: the share that the observed one is z of its own standard errors from.

    With `rows`, the variance starts at that of `trials`, and changes as that of so many rows. The
    bound b then solves (b - p)^2 = z^2 (p (1 - p) / trials + (b (1 - b) - p (1 - p)) / rows).
    """
    growth = z * z / (rows or trials)
    leading, slope = 1 + growth, growth * (1 - 2 * share)
    root = np.sqrt(slope * slope + 4 * leading * z * z * share * (1 - share) / trials)
    bound = np.clip(share + (slope + np.sign(z) * root) / (2 * leading), 0, 1)
    return np.asarray(bound)


def _implied_trials(
    estimand: Estimand, group: SampleSize, share: float, error: float
) -> tuple[float, float, float]:
    """Those that would give this standard error, those counted, and the degrees of freedom."""
    assert group.trials
    counted, variance = group.trials, share * (1 - share)
    if not (error > 0 and variance > 1e-14):  # Weights can round a perfect score.
        return counted, counted, math.inf
    degrees, factor = freedom_of(group, estimand.block)
    implied, degrees = variance / (error * factor) ** 2, min(degrees, 2 * counted)
    if estimand.dependence == "clusters":
        if estimand.smooth:  # A share of clusters' rows has far more trials than clusters.
            return implied, implied, degrees
        # Each may hold many, if several have errors to show it.
        counted = min(counted * max(implied * variance, 1), group.row_trials)
    elif estimand.dependence == "series" and estimand.smooth and group.row_trials < math.inf:
        counted = group.row_trials  # A time point may have many rows.
    # A near-perfect score hides its own spread, unless there are many trials, of like weight.
    most = 2 * counted + counted**2 / (10 if group.hides_events else 4)
    return min(implied, most, group.most_trials), counted, degrees


def _wilson(
    estimand: Estimand, group: SampleSize, side: Side, p: Floats, joint_degrees: float = 0.0
) -> Floats:
    """A share that is not binomial gets the trials that would give it its standard error.

    In a comparison, Welch's `joint_degrees` of freedom may stand for the group's own.
    """
    assert group.trials
    low, high = estimand.range if estimand.is_one_share else estimand.limits
    share = min(max((side.estimate - low) / (high - low), 0.0), 1.0)
    if group.binomial and estimand.kind == "f1":  # F1 is 2J / (1 + J), where J is binomial.
        jaccard = score_bound(share / (2 - share), group.trials, ndtri(p))
        return low + (high - low) * (2 * jaccard / (1 + jaccard))
    if group.binomial:
        return low + (high - low) * score_bound(share, group.trials, ndtri(p))
    trials, counted, degrees = _implied_trials(estimand, group, share, side.error / (high - low))
    t = stdtrit(max(degrees, joint_degrees), p)
    bound = score_bound(share, trials, t)
    if group.is_score and trials > _MOST_PER_ROW * counted:
        # A score's errors seen may all be slight. Further ones may be whole rows ranked wrongly.
        tilted = score_bound(share, trials, t, _MOST_PER_ROW * counted)
        bound = np.where(t * (share - 0.5) < 0, tilted, bound)
    if group.is_score:
        corrected = min(max(share - side.bias / (high - low), 0.0), 1.0)
        bound = farthest(p, bound, score_bound(corrected, trials, t))
    if group.hides_events:
        # The events seen may be on light rows. Further ones would fall on rows of any weight.
        tilted = score_bound(share, trials, t, group.effective)
        bound = farthest(p, bound, tilted)
    return low + (high - low) * bound


class _OfShares(IntervalMethod):
    """A formula in shares and numbers of trials, which the spread implies if none are counted."""

    is_closed_form = True
    needs_variation = False

    @property
    def reads_spread(self) -> bool:
        sides = zip(self.estimand.groups, self.distribution.sides, strict=True)
        return any(side.error > 0 and not group.binomial for group, side in sides)


class Wilson(_OfShares):
    name = "wilson"
    description = "is Wilson's score interval for a proportion, which holds up near 0 and 1"

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        if estimand.is_one_share or not Newcombe.objection(estimand):
            return None
        return "is for a share or two, such as the mean of 0/1 data"

    @classmethod
    def variant(cls, estimand: Estimand, alternative: str) -> type[IntervalMethod]:
        return cls if estimand.is_one_share else Newcombe

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        found, group = self.distribution, min(self.estimand.groups, key=lambda g: g.effective)
        if self.estimand.effect:  # As for an AUC, the smaller group sets the trials.
            group = replace(group, effective=found.freedom.degrees + 1, strata=1, degrees=None)
        return _wilson(self.estimand, group, found.as_side, p)


class Newcombe(_OfShares):
    """Two Wilson intervals, joined by recovering a variance from each end (MOVER)."""

    name = "newcombe"
    description = "combines the Wilson score intervals of two proportions"

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        """A ratio of shares needs them to start at 0."""
        effect = estimand.effect
        are_shares = estimand.is_share and not estimand.is_one_share
        if effect and are_shares and (effect.has_units or not estimand.limits[0]):
            return None
        return "is for comparing two shares, such as means of 0/1 data"

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        estimand = self.estimand
        base, other = self.distribution.compared
        degrees = self.distribution.freedom.degrees if estimand.has_like_groups_of_clusters else 0
        groups = self._groups() if estimand.block else estimand.groups
        of_base = _wilson(estimand, groups[0], base, 1 - p, degrees)
        of_other = _wilson(estimand, groups[1], other, p, degrees)
        return joined(self.distribution, of_base, of_other, p)

    def _groups(self) -> list[SampleSize]:
        """Of a series. One with no events cannot show that they come in runs, but the other can."""
        low, high = self.estimand.limits
        sides = list(zip(self.estimand.groups, self.distribution.compared, strict=True))
        lender, varied = max(sides, key=lambda each: each[1].error)
        assert lender.trials
        binomial = (varied.estimate - low) * (high - varied.estimate) / lender.trials
        design_effect = max(varied.error**2 / binomial, 1) if binomial > 0 else 1
        return [
            replace(group, trials=group.trials / design_effect)
            if group.trials and not side.error
            else group
            for group, side in sides
        ]


class Likelihood(IntervalMethod):
    """With Hesterberg's stand-in for z, as the test rejects too often in a small table."""

    name = "likelihood"
    description = "holds the values that a likelihood ratio test of the counts does not reject"
    is_closed_form = True
    needs_variation = False

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        return None if estimand.is_table else "is for a table of counts, such as an odds ratio's"

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        if not (profile := self.distribution.profile):
            raise HowsureError(
                f"The method 'likelihood' needs a table of up to {MOST_CELLS} cells, none empty, "
                "and a statistic that rises or falls with their shares alone. Use method='auto'."
            )
        z, (roots, values) = self.distribution.expanded_z(p), profile
        within = np.interp(z, roots[1:-1], values[1:-1])
        return np.where(z < roots[1], values[0], np.where(z > roots[-2], values[-1], within))


class Pooled(IntervalMethod):
    """Student's interval, or Fieller's for a ratio."""

    name = "pooled"
    description = "is the t interval, in which a group with no variance is given the other's"
    is_closed_form = True
    needs_variation = False
    lends_variance = True

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        suits = estimand.effect and estimand.effect.reads == "estimates"
        return None if suits else "is for comparing two groups by a difference, ratio or lift"

    @property
    def reads_spread(self) -> bool:
        return True

    def caveats(self, interval: Interval) -> tuple[str, ...]:
        return () if all(side.error for side in self.distribution.sides) else ("flat-group",)

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        estimand = self.estimand
        sides = list(zip(estimand.groups, self.distribution.compared, strict=True))
        lender, widest = max(sides, key=lambda each: each[1].error)
        degrees, factor = freedom_of(lender, estimand.block)
        power = 0.5 if estimand.is_total else -0.5  # How a standard error goes with the size.
        a_error, b_error = (
            factor * (side.error or widest.error * (group.effective / lender.effective) ** power)
            for group, side in sides
        )
        a, b = (side.estimate for side in self.distribution.compared)
        t = stdtrit(degrees, p)
        if estimand.floor is None:
            return np.asarray(b - a + t * math.hypot(a_error, b_error))
        relative = b / a, a_error / a, b_error / a
        if estimand.floor == 0:
            return _fieller(*relative, t)
        return _fieller(*relative, t) - 1 if a > 0 else 1 - _fieller(*relative, -t)


def _fieller(ratio: float, a_error: float, b_error: float, t: Floats) -> Floats:
    """The root r of (b - r a)^2 = t^2 (var b + r^2 var a) on t's side, in units of a."""
    leading = 1 - np.square(t * a_error)
    bound = (
        ratio + t * np.sqrt(b_error * b_error * leading + np.square(a_error * ratio))
    ) / leading
    bound = np.where(leading > 0, bound, np.sign(t) * np.inf)
    return np.asarray(np.maximum(bound, 0 if ratio >= 0 else -np.inf))
