"""Intervals with a closed form, as curves like those of `curves.py`."""

import bisect
import math

import numpy as np
from scipy.special import betaincc, ndtri, stdtrit

from howsure.arrays import Floats, Ints
from howsure.inference.bootstrap_intervals import ConfidenceDistribution, expanded
from howsure.inference.distribution import (
    BootstrapDistribution,
    Estimand,
    Quantile,
    SampleSize,
    Side,
    freedom_of,
)
from howsure.inference.jackknife import standard_error


def _classical_error(distribution: BootstrapDistribution) -> float:
    """The jackknife's, which for a mean is s / sqrt(n); else the replicates', made unbiased."""
    by_deletion = distribution.estimand.smooth and distribution.estimand.block is None
    error = standard_error(distribution.deletions) if by_deletion else 0.0
    return error or distribution.standard_error * distribution.freedom[1]


def z_interval(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    error = _classical_error(distribution)
    return lambda p, shake=0.0: distribution.estimate + error * ndtri(p)


def t_interval(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    error, degrees = _classical_error(distribution), distribution.freedom[0]
    return lambda p, shake=0.0: distribution.estimate + error * stdtrit(degrees, p)


def envelope(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    """The farther of `expanded`'s bound and t's: the one has the shape, the other a sure centre."""
    shaped, centred = expanded(distribution), t_interval(distribution)

    def curve(p: Floats, shake: Floats | float = 0.0) -> Floats:
        bounds = shaped(p, shake), centred(p)
        return np.where(p < 0.5, np.minimum(*bounds), np.maximum(*bounds))

    return curve


def score_bound(share: float, trials: float, z: Floats) -> Floats:
    """Wilson's bound: the share that the observed one is z of its own standard errors from."""
    reach = z * np.sqrt(share * (1 - share) / trials + z * z / (4 * trials * trials))
    bound = (share + z * z / (2 * trials) + reach) / (1 + z * z / trials)
    return np.where((z < 0) & (share == 0), 0, np.where((z > 0) & (share == 1), 1, bound))


def _wilson(estimand: Estimand, group: SampleSize, side: Side) -> ConfidenceDistribution:
    """A share that is not binomial gets the trials that would give it its standard error."""
    assert group.trials
    low, high = estimand.limits
    share, trials = min(max((side.estimate - low) / (high - low), 0.0), 1.0), group.trials
    if group.binomial:
        f1 = estimand.kind == "f1"  # F1 is 2J / (1 + J), where J is binomial.
        share = share / (2 - share) if f1 else share

        def curve(p: Floats, shake: Floats | float = 0.0) -> Floats:
            bound = score_bound(share, trials, ndtri(p))
            return low + (high - low) * (2 * bound / (1 + bound) if f1 else bound)

        return curve
    degrees, factor = freedom_of(group, estimand.block)
    if side.error > 0 and 0 < share < 1:
        # A near-perfect score hides its own spread, unless there are many trials.
        implied = share * (1 - share) * ((high - low) / (side.error * factor)) ** 2
        trials, degrees = min(implied, 2 * trials + trials**2 / 10), min(degrees, 2 * trials)
    else:
        degrees = math.inf
    return lambda p, shake=0.0: low + (high - low) * score_bound(share, trials, stdtrit(degrees, p))


def wilson(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    return _wilson(distribution.estimand, distribution.estimand.groups[0], distribution.sides[0])


def newcombe(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    """Two Wilson intervals, joined by recovering a variance from each end."""
    estimand, (base, other) = distribution.estimand, distribution.compared
    of_base, of_other = map(_wilson, [estimand] * 2, estimand.groups, distribution.compared)

    def difference(p: Floats, shake: Floats | float = 0.0) -> Floats:
        reach = np.hypot(of_other(p) - other.estimate, of_base(1 - p) - base.estimate)
        return np.asarray(distribution.estimate + np.sign(p - 0.5) * reach)

    def ratio(p: Floats, shake: Floats | float = 0.0) -> Floats:
        top, bottom = of_other(p), of_base(1 - p)
        top, bottom = top * (2 * other.estimate - top), bottom * (2 * base.estimate - bottom)
        product = other.estimate * base.estimate
        root = product + np.sqrt(np.maximum(product**2 - top * bottom, 0))
        bound = np.where(p < 0.5, np.where(top > 0, top / root, 0), root / bottom)
        return np.asarray(bound - (estimand.effect == "lift"))

    return difference if estimand.effect == "difference" else ratio


def padded(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    """Normal, with room for the share of rows that Wilson allows to differ when none did."""
    assert distribution.estimand.shares
    trials, size = distribution.estimand.shares

    def curve(p: Floats, shake: Floats | float = 0.0) -> Floats:
        z = ndtri(p)
        reach = np.hypot(z * distribution.standard_error, size * z * z / (trials + z * z))
        return np.asarray(distribution.estimate + np.sign(z) * reach)

    return curve


def pooled(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    """Student's interval, or Fieller's for a ratio. A group with no spread takes the other's."""
    estimand, (base, other) = distribution.estimand, distribution.compared
    sides = list(zip(estimand.groups, distribution.compared, strict=True))
    lender, widest = max(sides, key=lambda each: each[1].error)
    degrees, factor = freedom_of(lender, estimand.block)
    lent = [(g.effective / lender.effective) ** (1 if estimand.total else -1) for g, _ in sides]
    below, above = (
        factor**2 * (side.error**2 or widest.error**2 * share)
        for side, share in zip(distribution.compared, lent, strict=True)
    )
    a, b = base.estimate, other.estimate

    def difference(p: Floats, shake: Floats | float = 0.0) -> Floats:
        return np.asarray(b - a + stdtrit(degrees, p) * math.sqrt(below + above))

    def ratio(p: Floats, shake: Floats | float = 0.0) -> Floats:
        t = stdtrit(degrees, p)
        room = a * a - t * t * below
        bound = (a * b + t * np.sqrt(above * room + below * b * b)) / room
        bound = np.where(room > 0, bound, np.sign(t) * np.inf)
        return np.asarray(np.maximum(bound, 0 if a * b >= 0 else -np.inf))

    def lift(p: Floats, shake: Floats | float = 0.0) -> Floats:
        return ratio(p) - 1 if a > 0 else 1 - ratio(1 - p)

    return {"ratio": ratio, "lift": lift}.get(str(estimand.effect), difference)


def split_chance(estimand: Estimand) -> float:
    """The chance that shuffling alone parts two groups completely."""
    sizes = [group.units for group in estimand.groups]
    if estimand.shared:
        return 0.5 ** min(sizes)
    return math.exp(sum(math.lgamma(n + 1) for n in sizes) - math.lgamma(sum(sizes) + 1))


def _miss(rank: Ints, n: int, q: float) -> Floats:
    """The chance that the order statistic of this rank, from 1, lies above the quantile."""
    return np.where(rank > 0, betaincc(np.maximum(rank, 1), n - rank + 1, q), 0.0)


def _last_rank(n: int, q: float, p: float) -> int:
    """The last rank whose `_miss` is at most p."""
    return bisect.bisect_right(range(1, n + 1), p, key=lambda rank: betaincc(rank, n - rank + 1, q))


def _lower_bound(quantile: Quantile, p: Floats) -> Floats:
    """Nyblom's interpolation between order statistics; beside ties, the safe one of the two."""
    n, q = quantile.n, quantile.q
    if not len(p):
        return p
    first, last = (_last_rank(n, q, each) for each in (p.min(), p.max()))
    misses = _miss(np.minimum(np.arange(first, last + 2), n), n, q)
    place = np.searchsorted(misses[1:-1], p, "right")
    rank, slack, excess = first + place, p - misses[place], misses[place + 1] - p
    before, here, above, after = quantile.at(np.clip(rank + np.arange(-2, 2)[:, None], 0, n - 1))
    part = 1 / (1 + rank * (1 - q) * excess / ((n - rank) * q * slack))
    tied = ((before == here) & (rank > 1)) | ((above == after) & (rank < n - 1))
    bound = np.where(tied | (rank == n), here, here + part * (above - here))
    return np.where(rank > 0, bound, -np.inf)


def order(distribution: BootstrapDistribution) -> ConfidenceDistribution:
    quantile, (offset, factor) = distribution.estimand.quantile, distribution.estimand.rescaled
    if quantile is None:  # An extreme, whose open end is set by the caller.
        return lambda p, shake=0.0: np.full(len(p), distribution.estimate)
    last = quantile.n - 1
    mirrored = Quantile(1 - quantile.q, quantile.n, lambda ranks: -quantile.at(last - ranks))

    def curve(p: Floats, shake: Floats | float = 0.0) -> Floats:
        p = p if factor > 0 else 1 - p
        bound, lower = np.empty(len(p)), p < 0.5
        bound[lower] = _lower_bound(quantile, p[lower])
        bound[~lower] = -_lower_bound(mirrored, 1 - p[~lower])
        return offset + factor * bound

    return curve


def rows_to_bound(q: float, tail: float) -> int:
    """The fewest rows whose extremes bound a quantile on both sides."""
    return math.ceil(math.log(tail) / math.log(max(q, 1 - q)))
