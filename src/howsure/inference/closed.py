"""Intervals with a closed form, as curves like those of `curves.py`."""

import math

import numpy as np
from scipy.special import betaincc, ndtri, stdtrit

from howsure.arrays import Floats, Ints
from howsure.inference.curves import Curve
from howsure.inference.evidence import Evidence, Group, Quantile, Side, Situation, freedom_of
from howsure.inference.influence import standard_error


def _classical_error(evidence: Evidence) -> float:
    """The jackknife's, which for a mean is s / sqrt(n); else the replicates', made unbiased."""
    if evidence.situation.smooth and evidence.situation.block is None:
        return standard_error(evidence.deletions)
    return evidence.standard_error * evidence.freedom[1]


def z_interval(evidence: Evidence) -> Curve:
    error = _classical_error(evidence)
    return lambda p, shake=0.0: evidence.estimate + error * ndtri(p)


def t_interval(evidence: Evidence) -> Curve:
    error, degrees = _classical_error(evidence), evidence.freedom[0]
    return lambda p, shake=0.0: evidence.estimate + error * stdtrit(degrees, p)


def score_bound(share: float, trials: float, z: Floats) -> Floats:
    """Wilson's bound: the share that the observed one is z of its own standard errors from."""
    reach = z * np.sqrt(share * (1 - share) / trials + z * z / (4 * trials * trials))
    bound = (share + z * z / (2 * trials) + reach) / (1 + z * z / trials)
    return np.where((z < 0) & (share == 0), 0, np.where((z > 0) & (share == 1), 1, bound))


def _wilson(situation: Situation, group: Group, side: Side) -> Curve:
    """A share that is not binomial gets the trials that would give it its standard error."""
    assert group.trials
    low, high = situation.limits
    share, trials = min(max((side.estimate - low) / (high - low), 0.0), 1.0), group.trials
    if group.binomial:
        f1 = situation.kind == "f1"  # F1 is 2J / (1 + J), where J is binomial.
        share = share / (2 - share) if f1 else share

        def curve(p: Floats, shake: Floats | float = 0.0) -> Floats:
            bound = score_bound(share, trials, ndtri(p))
            return low + (high - low) * (2 * bound / (1 + bound) if f1 else bound)

        return curve
    degrees, factor = freedom_of(group, situation.block)
    if side.error > 0 and 0 < share < 1:
        # A near-perfect score hides its own spread, unless there are many trials.
        implied = share * (1 - share) * ((high - low) / (side.error * factor)) ** 2
        trials, degrees = min(implied, 2 * trials + trials**2 / 10), min(degrees, 2 * trials)
    else:
        degrees = math.inf
    return lambda p, shake=0.0: low + (high - low) * score_bound(share, trials, stdtrit(degrees, p))


def wilson(evidence: Evidence) -> Curve:
    return _wilson(evidence.situation, evidence.situation.groups[0], evidence.sides[0])


def newcombe(evidence: Evidence) -> Curve:
    """Two Wilson intervals, joined by recovering a variance from each end."""
    situation, (base, other) = evidence.situation, evidence.compared
    of_base, of_other = map(_wilson, [situation] * 2, situation.groups, evidence.compared)

    def difference(p: Floats, shake: Floats | float = 0.0) -> Floats:
        reach = np.hypot(of_other(p) - other.estimate, of_base(1 - p) - base.estimate)
        return np.asarray(evidence.estimate + np.sign(p - 0.5) * reach)

    def ratio(p: Floats, shake: Floats | float = 0.0) -> Floats:
        top, bottom = of_other(p), of_base(1 - p)
        top, bottom = top * (2 * other.estimate - top), bottom * (2 * base.estimate - bottom)
        product = other.estimate * base.estimate
        root = product + np.sqrt(np.maximum(product**2 - top * bottom, 0))
        bound = np.where(p < 0.5, np.where(top > 0, top / root, 0), root / bottom)
        return np.asarray(bound - (situation.effect == "lift"))

    return difference if situation.effect == "difference" else ratio


def _miss(rank: Ints, n: int, q: float) -> Floats:
    """The chance that the order statistic of this rank, from 1, lies above the quantile."""
    return np.where(rank > 0, betaincc(np.maximum(rank, 1), n - rank + 1, q), 0.0)


def _lower_bound(quantile: Quantile, p: Floats) -> Floats:
    """Nyblom's interpolation between order statistics; beside ties, the safe one of the two."""
    n, q = quantile.n, quantile.q
    rank, most = np.zeros(len(p), np.int64), np.full(len(p), n)
    for _ in range(n.bit_length()):
        middle = (rank + most + 1) // 2
        holds = _miss(middle, n, q) <= p
        rank, most = np.where(holds, middle, rank), np.where(holds, most, middle - 1)
    before, here, above, after = quantile.at(np.clip(rank + np.arange(-2, 2)[:, None], 0, n - 1))
    slack, excess = p - _miss(rank, n, q), _miss(np.minimum(rank + 1, n), n, q) - p
    part = 1 / (1 + rank * (1 - q) * excess / ((n - rank) * q * slack))
    tied = ((before == here) & (rank > 1)) | ((above == after) & (rank < n - 1))
    bound = np.where(tied | (rank == n), here, here + part * (above - here))
    return np.where(rank > 0, bound, -np.inf)


def order(evidence: Evidence) -> Curve:
    quantile, (offset, factor) = evidence.situation.quantile, evidence.situation.rescaled
    if quantile is None:  # An extreme, whose open end is set by the caller.
        return lambda p, shake=0.0: np.full(len(p), evidence.estimate)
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
