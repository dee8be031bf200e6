"""Bands for a curve: an interval at each point, at a level that makes them all hold together.

The level is that of the plug-in sup-t band (Montiel Olea and Plagborg-Moller). Each point then gets
the interval that suits its kind of curve, so the band keeps in range and has a width at corners.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from scipy.special import betainc, betaincinv, ndtri, stdtrit

from howsure.arrays import Floats
from howsure.inference.distribution import defined, quantiles, spread_of
from howsure.inference.ranks import tail_beyond
from howsure.inference.sample_size import Freedom
from howsure.lazy import lazy
from howsure.schemes.keys import derive, generator

Ends = tuple[Floats, Floats]
MOST_POINTS = 1001
_NORMAL_DRAWS = 10_000
_FEW = 5  # With fewer events than this, a point cannot show its own design effect.


def standardized(replicates: Floats) -> Floats:
    """Each row, centred and of length 1, so that products are correlations. NaN becomes 0."""
    is_defined = np.isfinite(replicates)
    first = np.take_along_axis(replicates, is_defined.argmax(axis=1)[:, None], axis=1)
    with np.errstate(all="ignore"):
        shifts = np.where(is_defined, replicates - first, 0)
        shifts -= is_defined * (shifts.sum(axis=1) / is_defined.sum(axis=1).clip(1))[:, None]
        lengths = np.sqrt(np.einsum("ij,ij->i", shifts, shifts))[:, None]
        return np.asarray(shifts * np.where(lengths > 1e-12 * np.abs(first), 1 / lengths, 0))


def simultaneous_tail(replicates: Floats, level: float, rng: np.random.Generator) -> float:
    """The chance of missing that each end of each point (row) may have, if all are to hold.

    It comes from the largest of normal variables that are correlated as the replicates are.
    """
    scaled, tests = standardized(replicates), 2 * len(replicates)
    if not scaled.any():
        return (1 - level) / tests
    variances, axes = np.linalg.eigh(scaled @ scaled.T)
    root = (axes * np.sqrt(variances.clip(0))) @ axes.T  # The one root that has no arbitrary signs.
    normal = rng.standard_normal((_NORMAL_DRAWS, len(root))) @ root
    return tail_beyond(np.abs(normal).max(axis=1), 1 - level, tests)


def point_level(replicates: Sequence[Floats], level: float, seed: int) -> float:
    """The level for each ordinary estimate along a curve, from their defined replicates."""
    if len(set(map(len, replicates))) > 1:  # They no longer line up, which leaves Bonferroni's.
        return 1 - (1 - level) / len(replicates)
    # The points of a long curve are so alike that some of them show the level for all.
    some = np.array(replicates[:: math.ceil(len(replicates) / MOST_POINTS)])
    return 1 - 2 * simultaneous_tail(some, level, generator(derive(seed), "band"))


def clopper_pearson(shares: Floats, trials: Floats, tail: float, inward: float = 0.0) -> Ends:
    """The beta interval for a share. With `inward` at a half, it is Jeffreys's."""
    hits, misses = shares * trials, (1 - shares) * trials

    def lower(hits: Floats, misses: Floats) -> Floats:
        step = inward * (np.minimum(hits, misses) >= 1)
        return np.where(hits > 0, betaincinv(hits + step, misses + 1 - step, tail), 0)

    return np.fmin(lower(hits, misses), shares), np.fmax(1 - lower(misses, hits), shares)


def binomial_quantile(chances: Floats, trials: Floats, p: float) -> Floats:
    """The least k with P(X <= k) >= p, by bisection."""
    low, high = np.full(len(chances), -1.0), trials + np.zeros(len(chances))
    while (high - low > 1).any():
        k = np.ceil((low + high) / 2)
        is_enough = (k >= trials) | (betainc(trials - k, k + 1, 1 - chances) >= p)
        low, high = np.where(is_enough, low, k), np.where(is_enough, k, high)
    return high


def ranks_around(levels: Floats, trials: Floats, tail: float) -> Ends:
    """The order statistics, as rank / n, that bound each quantile. Beyond (0, 1], there is none."""
    n = np.maximum(np.round(trials), 1)
    low, high = (binomial_quantile(levels, n, p) for p in (tail, 1 - tail))
    return low / n, (high + 1) / n


@dataclass(frozen=True, eq=False)
class Band:
    """The pointwise intervals of one group's curve, by the bootstrap alone.

    `estimates` and `replicates` have a row for each of the `rule`'s values.
    """

    rule: Any
    estimates: Floats
    replicates: Floats
    freedom: Freedom
    is_plain: bool  # The rows are independent, and of equal weight.
    units: float  # Their effective number.

    name: ClassVar[str] = "bootstrap"

    @property
    def points(self) -> Floats:
        return np.asarray(self.rule.grid.points)

    @property
    def estimate(self) -> Floats:
        return self.estimates[: len(self.points)]

    @lazy
    def errors(self) -> Floats:
        return np.array([spread_of(row) for row in self.replicates])

    @lazy
    def limits(self) -> tuple[float, float]:
        """A function that is never below 0, or never outside 0 to 1, is taken to end there."""
        seen = defined(np.append(self.replicates, self.estimates))
        if seen.min() < 0:
            return -math.inf, math.inf
        return 0.0, 1.0 if seen.max() <= 1 else math.inf

    def expansion(self, tail: float) -> float:
        """Hesterberg's sqrt(n / (n - 1)) t quantile, over the normal one."""
        return float(self.freedom.factor * stdtrit(self.freedom.degrees, tail) / ndtri(tail))

    def step(self, tail: float) -> Floats:
        """How far two matched curves may differ, though no row shows it."""
        return np.zeros(len(self.points))

    def ends(self, tail: float) -> Ends:
        """The t interval, widened on a side where the replicates reach further."""
        steady = min(max(tail, 10 / self.replicates.shape[1]), 0.25)
        reach = np.full((len(self.points), 2), np.inf)
        for row, values in enumerate(map(defined, self.replicates)):
            if len(values) >= max(2, self.replicates.shape[1] / 10):
                far = (
                    quantiles(np.sort(values), np.array([steady, 1 - steady])) - self.estimate[row]
                )
                reach[row] = np.maximum(far * [-1, 1] / -ndtri(steady), self.errors[row])
        reach *= -ndtri(tail) * self.expansion(tail)
        return self.estimate - reach[:, 0], self.estimate + reach[:, 1]


class ShareBand(Band):
    """Korn and Graubard's interval: Clopper and Pearson's, for the effective number of trials."""

    name = "korn-graubard"
    trusts_few: ClassVar[bool] = True  # Whether a point of few events may show a large variance.

    @lazy
    def limits(self) -> tuple[float, float]:
        return self.rule.limits  # type: ignore[no-any-return]

    @lazy
    def trials(self) -> Floats:
        return np.asarray(self.rule.trials(self.rule.grid) + np.zeros(len(self.points)))

    def effective(self, tail: float) -> Floats:
        """The trials over the design effect: the replicates' variance over the binomial."""
        shares, errors = self.estimates[-len(self.points) :], self.errors[-len(self.points) :]
        variances = shares * (1 - shares)
        is_known = (errors > 0) & (variances * self.trials >= _FEW)
        effects = np.where(variances > 1e-12, errors**2 * self.trials / variances, 0)
        effects = effects if self.trusts_few else effects * is_known
        if self.is_plain:
            return np.asarray(self.trials / np.fmax(effects, 1))
        usual = np.median(effects[is_known]) if is_known.any() else self.trials / self.units
        effects = np.fmax(effects, usual)  # One point's own is noisy, and often too low.
        return np.asarray(self.trials / np.fmax(effects * self.expansion(tail) ** 2, 1))

    def step(self, tail: float) -> Floats:
        """The exact bound on the share of discordant pairs, when none is seen."""
        return np.asarray(1 - tail ** (1 / self.trials))

    def ends(self, tail: float) -> Ends:
        return clopper_pearson(self.estimate, self.effective(tail), tail)


class RocBand(ShareBand):
    """The errors of the true positive rate and of the threshold, added in quadrature.

    Order statistics give the second, which resamples cannot show where few negative rows lie beyond
    the threshold. Under a design, the band is at least as wide as Korn and Graubard's.
    """

    name = "beta and order statistics"
    trusts_few = False

    def ends(self, tail: float) -> Ends:
        estimate, negatives = self.estimate, self.rule.thresholds.fixed.trials()
        low, high = estimate, estimate
        if not self.is_plain:
            low, high = clopper_pearson(estimate, self.effective(tail), tail, 0.5)
        least, most = clopper_pearson(estimate, self.trials, tail, 0.5)
        # The kth highest negative row is the threshold from a rate of (k - 1) / n.
        first, last = ranks_around(self.points, negatives, tail)
        left, right = (self.rule.of_sample((r - 0.5 / negatives).clip(0, 1)) for r in (first, last))
        left, right = np.where(first > 0, left, 0), np.where(last > 1, 1, right)
        return (
            np.minimum(low, estimate - np.hypot(estimate - least, (estimate - left).clip(0))),
            np.maximum(high, estimate + np.hypot(most - estimate, (right - estimate).clip(0))),
        )


class PrecisionBand(ShareBand):
    """Also low enough for the lowest threshold that the recall may need."""

    name = RocBand.name

    def ends(self, tail: float) -> Ends:
        low, high = super().ends(tail)
        positives, prevalence = self.rule.thresholds.fixed.trials(), self.rule.prevalence
        _, last = ranks_around(self.points, positives, tail)
        lowest = np.where(last > 1, prevalence, self.rule.of_sample(last.clip(0, 1)))
        trials = np.fmax(last.clip(0, 1) * positives / lowest, 1)
        further = lowest - clopper_pearson(lowest, trials, tail, 0.5)[0]
        reach = np.hypot((self.estimate - lowest).clip(0), further)
        return np.where(lowest < self.estimate, np.minimum(low, self.estimate - reach), low), high


class OrderBand(ShareBand):
    """Order statistics. Under a design, for the ECDF's effective size, as Woodruff's are."""

    name = "order"

    def step(self, tail: float) -> Floats:
        return np.zeros(len(self.points))

    def ends(self, tail: float) -> Ends:
        trials = self.trials if self.is_plain else self.effective(tail)
        first, last = ranks_around(self.points, trials, tail)
        low = np.where(first > 0, self.rule.inverse(first), -np.inf)
        high = np.where(last > 1, np.inf, self.rule.inverse(last.clip(0, 1)))
        return np.minimum(low, self.estimate), np.maximum(high, self.estimate)


BANDS = {
    "bootstrap": Band,
    "share": ShareBand,
    "roc": RocBand,
    "precision": PrecisionBand,
    "order": OrderBand,
}


@dataclass(frozen=True)
class Combination:
    """`offset` plus a weighted sum of curves, such as the gap between two.

    Curves of different `samples` are independent.
    """

    bands: Sequence[Band]
    weights: Sequence[float]
    samples: Sequence[int]
    offset: float = 0.0

    def _total(self, parts: Sequence[Floats]) -> Floats:
        each = zip(self.weights, parts, strict=True)
        return np.asarray(self.offset + sum(weight * part for weight, part in each))

    @lazy
    def estimate(self) -> Floats:
        return self._total([band.estimate for band in self.bands])

    @lazy
    def replicates(self) -> Floats:
        return self._total([band.replicates[: len(band.points)] for band in self.bands])

    def ends(self, tail: float) -> Ends:
        """By Zou and Donner's recovery of variances (MOVER) from each curve's own ends."""
        margins, limits = [], []
        for band, weight in zip(self.bands, self.weights, strict=True):
            way = 1 if weight > 0 else -1
            ends = np.clip(band.ends(tail), *band.limits)[::way]
            margins.append(weight * np.abs(ends - band.estimate))
            limits.append(weight * np.array(band.limits)[::way])
        variances = np.square(margins).sum(axis=0)
        for i, j in combinations(range(len(margins)), 2):
            if self.samples[i] == self.samples[j]:
                a, b = self.bands[i], self.bands[j]
                scaled = (standardized(each.replicates[: len(each.points)]) for each in (a, b))
                shared = 2 * np.einsum("ij,ij->i", *scaled) * margins[i] * margins[j]
                # Matching gains less than few discordant rows suggest, but it never costs for that.
                unseen = abs(self.weights[i] * self.weights[j]) * a.step(tail) * b.step(tail)
                variances += np.minimum(shared + unseen, np.maximum(shared, 0))
        below, above = np.sqrt(np.where(np.isnan(variances), np.inf, variances).clip(0))
        least, most = self.offset + np.sum(limits, axis=0)
        return np.maximum(self.estimate - below, least), np.minimum(self.estimate + above, most)
