"""Intervals with a closed form, as curves like those of `curves.py`."""

import bisect
import math

import numpy as np
from scipy.special import betaincc, ndtri, stdtrit

from howsure.arrays import Floats, Ints
from howsure.inference.curves import Curve, expanded
from howsure.inference.evidence import Evidence, Group, Quantile, Side, Situation, freedom_of
from howsure.inference.influence import standard_error


def _classical_error(evidence: Evidence) -> float:
    """The jackknife's, which for a mean is s / sqrt(n); else the replicates', made unbiased."""
    by_deletion = evidence.situation.smooth and evidence.situation.block is None
    error = standard_error(evidence.deletions) if by_deletion else 0.0
    return error or evidence.standard_error * evidence.freedom[1]


def z_interval(evidence: Evidence) -> Curve:
    error = _classical_error(evidence)
    return lambda p, shake=0.0: evidence.estimate + error * ndtri(p)


def t_interval(evidence: Evidence) -> Curve:
    error, degrees = _classical_error(evidence), evidence.freedom[0]
    return lambda p, shake=0.0: evidence.estimate + error * stdtrit(degrees, p)


def envelope(evidence: Evidence) -> Curve:
    """The farther of `expanded`'s bound and t's: the one has the shape, the other a sure centre."""
    shaped, centred = expanded(evidence), t_interval(evidence)

    def curve(p: Floats, shake: Floats | float = 0.0) -> Floats:
        bounds = shaped(p, shake), centred(p)
        return np.where(p < 0.5, np.minimum(*bounds), np.maximum(*bounds))

    return curve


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


def padded(evidence: Evidence) -> Curve:
    """Normal, with room for the share of rows that Wilson allows to differ when none did."""
    assert evidence.situation.shares
    trials, size = evidence.situation.shares

    def curve(p: Floats, shake: Floats | float = 0.0) -> Floats:
        z = ndtri(p)
        reach = np.hypot(z * evidence.standard_error, size * z * z / (trials + z * z))
        return np.asarray(evidence.estimate + np.sign(z) * reach)

    return curve


def pooled(evidence: Evidence) -> Curve:
    """Student's interval, or Fieller's for a ratio. A group with no spread takes the other's."""
    situation, (base, other) = evidence.situation, evidence.compared
    sides = list(zip(situation.groups, evidence.compared, strict=True))
    lender, widest = max(sides, key=lambda each: each[1].error)
    degrees, factor = freedom_of(lender, situation.block)
    lent = [(g.effective / lender.effective) ** (1 if situation.total else -1) for g, _ in sides]
    below, above = (
        factor**2 * (side.error**2 or widest.error**2 * share)
        for side, share in zip(evidence.compared, lent, strict=True)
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

    return {"ratio": ratio, "lift": lift}.get(str(situation.effect), difference)


def split_chance(situation: Situation) -> float:
    """The chance that shuffling alone parts two groups completely."""
    sizes = [group.units for group in situation.groups]
    if situation.shared:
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
