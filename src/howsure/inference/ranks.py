"""Rank intervals that hold together, from simultaneous tests of every pairwise difference.

This is Mogstad, Romano, Shaikh and Wilhelm's method. If no group is wrongly found above another,
every rank lies between 1 + the number found above it, and the number not found below it.
Percentiles of the resampled ranks have no such guarantee, and fail where scores are nearly tied.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtr, stdtr, stdtrit

from howsure.arrays import EPSILON, Bools, Floats, Ints
from howsure.inference.closed_form import Wilson
from howsure.inference.intervals import ConfidenceBounds
from howsure.kernels.differences import largest_differences
from howsure.lazy import lazy

_STEADY_TAIL = 0.005  # Farther out, an interval that is read from replicates is too noisy.
_ROUNDING = 1e-13  # Of two variances' sum, below which their difference's variance is 0.


def rank_intervals(above: Bools) -> tuple[Ints, Ints]:
    """The least and greatest rank of each group, if `above[i, j]` says that i is before j.

    >>> above = np.array([[0, 0, 1], [0, 0, 0], [0, 0, 0]], bool)
    >>> [each.tolist() for each in rank_intervals(above)]
    [[1, 1, 2], [2, 3, 3]]
    """
    return 1 + above.sum(axis=0), len(above) - above.sum(axis=1)


def joint_tail(deviations: Floats, weights: Floats, alpha: float, tests: int) -> float:
    """The one-sided p-value at which so many tests, together, err with chance `alpha`.

    Each test is of a weighted difference.
    """
    largest = np.zeros(deviations.shape[1])
    largest_differences(deviations, weights, largest)
    return tail_beyond(largest, alpha, tests)


def tail_beyond(largest: Floats, alpha: float, tests: int) -> float:
    """The normal tail beyond the 1 - alpha quantile of the largest of so many one-sided tests.

    Outside the tails of Bonferroni and of one two-sided test, there is only noise.
    """
    place = min(math.ceil((1 - alpha) * (len(largest) + 1) - 1e-9), len(largest)) - 1
    tail = float(ndtr(-np.partition(largest, place)[place]))
    return min(max(tail, alpha / tests), alpha / 2)


def _recovered(score: ConfidenceBounds, degrees: float, tail: float) -> Floats:
    """The distances to a score's bounds at this tail, over Student's quantile."""
    found, estimand = score.distribution, score.distribution.estimand
    steady = max(tail, _STEADY_TAIL, min(10 / len(found.replicates), 0.025))
    p = tail if estimand.is_share else steady
    tails, quantile = np.array([p, 1 - p]), -stdtrit(degrees, p)
    ends = Wilson(found).bounds(tails, 0.0) if estimand.is_share else score.at(tails)
    reach = np.abs(ends - found.estimate)
    if (size := estimand.groups[0]).binomial and size.trials:
        # Far out, Wilson's bound on a few trials is too short toward the nearer limit.
        low, high = estimand.limits
        wins = size.trials * (found.estimate - low) / (high - low)
        jeffreys = low + (high - low) * betaincinv(wins + 0.5, size.trials - wins + 0.5, tails)
        reach = np.maximum(reach, np.abs(jeffreys - found.estimate))
    errors = reach / quantile
    if estimand.smooth and estimand.dependence == "rows":
        # By Cornish and Fisher's expansion, what skew adds grows with the quantile.
        added = np.maximum(errors - found.standard_error * found.freedom.factor, 0)
        errors = np.fmax(errors, errors + added * (-stdtrit(degrees, tail) / quantile - 1))
    return np.asarray(errors)


@dataclass(frozen=True)
class Differences:
    """Every pairwise difference of some scores that were resampled together.

    Each matrix has the difference of score i less score j at [i, j]. The scores are `matched` if
    they rest on the same units.
    """

    scores: Sequence[ConfidenceBounds]
    matched: bool

    @lazy
    def gaps(self) -> Floats:
        """0 where two scores differ only by rounding."""
        estimates = np.array([each.distribution.estimate for each in self.scores])
        gaps = estimates[:, None] - estimates
        sizes = np.maximum.outer(np.abs(estimates), np.abs(estimates))
        return np.where(np.abs(gaps) > 16 * EPSILON * sizes, gaps, 0.0)

    def higher(self, level: float) -> Bools:
        """Where i is surely above j, by Romano and Wolf's step-down: all hold with chance `level`.

        Each step leaves the differences already found out of the maximum, and tests the rest again.
        """
        found = np.zeros(self.gaps.shape, bool)
        varies = self._variances > 0
        weights = np.where(varies, 1 / np.sqrt(np.where(varies, self._variances, 1)), 0)
        tests = found.size - len(found)
        p = np.ones(found.shape)
        p[self.gaps > 0] = self._p_values((1 - level) / max(tests, 1), self.gaps > 0)
        while (p[~found] < (1 - level) / 2).any():
            left = tests - int(found.sum())
            tail = joint_tail(self._deviations, weights * ~found, 1 - level, left)
            if not (new := (p < tail) & ~found).any():
                break
            found |= new
        return found

    @lazy
    def _deviations(self) -> Floats:
        """Centred replicates, over the largest standard error. An undefined one is put at 0."""
        deviations = np.empty((len(self.scores), len(self.scores[0].distribution.all_replicates)))
        for row, score in zip(deviations, self.scores, strict=True):
            found = score.distribution
            np.subtract(found.all_replicates, found.estimate + found.bias, out=row)
            row[~np.isfinite(row)] = 0
            row *= math.sqrt(len(row) / len(found.replicates)) / self._scale
        return deviations

    @lazy
    def _scale(self) -> float:
        """The unit of all variances here, so that their squares stay in range."""
        errors = (each.distribution.standard_error for each in self.scores)
        return max(*errors, 1e-8 * float(self.gaps.max())) or 1.0

    @lazy
    def _covariance(self) -> Floats:
        return np.asarray(self._deviations @ self._deviations.T / (self._deviations.shape[1] - 1))

    @lazy
    def _variances(self) -> Floats:
        own = np.diag(self._covariance)
        both = own[:, None] + own
        variances = both - 2 * self._covariance
        return np.where(variances > _ROUNDING * both, variances, 0.0)

    @lazy
    def _unshared(self) -> Floats:
        """The part of the difference's variance that is due to i, over i's own variance."""
        own = np.diag(self._covariance)[:, None]
        if not self.matched:
            return np.ones(self.gaps.shape)
        part = np.clip(own - self._covariance, 0, self._variances)
        return np.where(own > _ROUNDING, part / np.maximum(own, _ROUNDING), 1.0)

    @lazy
    def _degrees(self) -> Floats:
        """Of freedom, for each score. Wilson's interval for a binomial share is normal."""
        return np.array(
            [
                math.inf if found.estimand.groups[0].binomial else found.freedom.degrees
                for found in (each.distribution for each in self.scores)
            ]
        )

    def _recovered_errors(self, tail: float) -> Floats:
        """The standard errors that each score's own interval implies, below it and above.

        This is Zou and Donner's recovery of variances (MOVER). It carries over what that interval
        knows: skew, a share near 0 or 1, a tied median, an end that the data cannot bound.
        """
        each = zip(self.scores, self._degrees, strict=True)
        errors = np.transpose([_recovered(score, degrees, tail) for score, degrees in each])
        return np.asarray(errors / self._scale)

    def _p_values(self, tail: float, chosen: Bools) -> Floats:
        """One-sided, for the chosen differences. They are most accurate near `tail`."""
        i, j = np.nonzero(chosen)
        below, above = self._recovered_errors(tail)
        gaps, degrees = self.gaps[i, j], self._degrees
        with np.errstate(all="ignore"):
            parts = below[i] ** 2 * self._unshared[i, j], above[j] ** 2 * self._unshared[j, i]
            variances = np.nan_to_num(parts[0] + parts[1], nan=np.inf)
            if self.matched:  # Each score's skew need not be the difference's, so it only widens.
                own_degrees, factors = np.transpose([x.distribution.freedom for x in self.scores])
                plain = self._variances[i, j] * np.maximum(factors[i], factors[j]) ** 2
                variances = np.maximum(variances, plain)
                free = np.minimum(own_degrees[i], own_degrees[j])
                gaps = gaps - np.maximum(self._steps[i], self._steps[j]) / 2  # For continuity.
            else:  # Welch and Satterthwaite's.
                shares = parts[0] / variances, parts[1] / variances
                free = 1 / (shares[0] ** 2 / degrees[i] + shares[1] ** 2 / degrees[j])
            t = gaps / self._scale / np.sqrt(variances)
            p = stdtr(np.fmin(free, 1e9), -t)
        # A gap that never varies is judged by the sign test.
        units = np.array([each.distribution.estimand.fewest for each in self.scores])
        return np.asarray(np.where(variances > 0, p, 0.5 ** np.minimum(units[i], units[j])))

    @lazy
    def _steps(self) -> Floats:
        """How far one unit can move each share. 0 for any other score."""
        estimands = (each.distribution.estimand for each in self.scores)
        return np.array(
            [(e.limits[1] - e.limits[0]) / e.fewest if e.is_share else 0.0 for e in estimands]
        )
