"""Intervals for one quantile: from the order statistics, or Woodruff's under any design."""

import bisect
import math
from collections.abc import Callable

import numpy as np
from scipy.special import betaincc, ndtri

from howsure.arrays import Floats, Ints
from howsure.inference.base import IntervalMethod, Shift, opened
from howsure.inference.closed_form import T
from howsure.inference.distribution import spread_of
from howsure.inference.estimand import Estimand, Quantile
from howsure.lazy import lazy

_TINY = 1e-9


class Order(IntervalMethod):
    name = "order"
    description = "takes its ends from the order statistics, by the binomial distribution"
    is_closed_form = True
    needs_variation = False

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        if estimand.quantile is not None or estimand.kind == "extreme":
            return None
        return "is for one quantile of independent, unweighted rows"

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        quantile = self.estimand.quantile
        if quantile is None:
            return opened(np.full(len(p), self.distribution.estimate), p, *self.estimand.open_ends)
        offset, factor = self.estimand.rescaled
        own = p if factor > 0 else 1 - p
        lower = own < 0.5
        bounds = np.empty(len(p))
        bounds[lower] = _lower_bound(quantile.q, quantile.n, quantile.at, own[lower])
        bounds[~lower] = -_lower_bound(
            1 - quantile.q, quantile.n, _mirror(quantile), 1 - own[~lower]
        )
        return opened(offset + factor * bounds, p, *self.estimand.open_ends)


def _mirror(quantile: Quantile) -> Callable[[Ints], Floats]:
    """The order statistics of the negated sample."""
    return lambda ranks: -quantile.at(quantile.n - 1 - ranks)


def _lower_bound(q: float, n: int, at: Callable[[Ints], Floats], p: Floats) -> Floats:
    """Nyblom's interpolation between order statistics; beside ties, the safe one of the two.

    The order statistic of rank r, from 1, lies above the quantile with chance P(Bin(n, q) < r).
    """
    if not len(p):
        return p
    first, last = (
        bisect.bisect_right(range(1, n + 1), each, key=lambda r: betaincc(r, n - r + 1, q))
        for each in (p.min(), p.max())
    )
    ranks = np.minimum(np.arange(first, last + 2), n)
    chances = np.where(ranks > 0, betaincc(np.maximum(ranks, 1), n - ranks + 1, q), 0.0)
    place = np.searchsorted(chances[1:-1], p, "right")
    rank = first + place
    before, here, above, after = at(np.clip(rank + np.arange(-2, 2)[:, None], 0, n - 1))
    odds = rank * (1 - q) * (chances[place + 1] - p) / ((n - rank) * q * (p - chances[place]))
    tied = ((before == here) & (rank > 1)) | ((above == after) & (rank < n - 1))
    bound = np.where(tied | (rank == n), here, here + 1 / (1 + odds) * (above - here))
    return np.where(rank > 0, bound, -np.inf)


def rows_to_bound(q: float, tail: float) -> int:
    """The fewest rows whose extremes bound a quantile on both sides."""
    return math.ceil(math.log(tail) / math.log(max(q, 1 - q)))


class Woodruff(IntervalMethod):
    """The sample's quantiles at q plus or minus t standard errors of the share below it.

    That standard error is found from the replicates' own levels in the sample. Unlike the share's,
    it does not shrink when the few rows beyond the estimate happen to be light.
    """

    name = "woodruff"
    description = (
        "takes the sample's quantiles at the ends of a t interval for the quantile's level"
    )

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        if estimand.ecdf and estimand.far_quantile:
            return None
        return "is for one quantile, and not under Subsample or Parametric"

    @property
    def _q(self) -> float:
        assert self.estimand.far_quantile
        return self.estimand.far_quantile.q

    @property
    def _ecdf(self) -> tuple[Floats, Floats]:
        assert self.estimand.ecdf
        return self.estimand.ecdf()

    @lazy
    def _error(self) -> float:
        """The slope of a normal quantile plot of the replicates' levels.

        Ties hide a replicate's level, but not whether it passed the edge between two values.
        """
        found, (values, shares) = self.distribution, self._ecdf
        offset, factor = self.estimand.rescaled
        own, slack = np.sort((found.replicates - offset) / factor), found.tolerance / abs(factor)
        below = shares[np.searchsorted(values, own - slack, "left")]
        up_to = shares[np.searchsorted(values, own + slack, "right")]
        steps = np.flatnonzero(np.diff(own) > slack)
        edges, scores = (up_to[steps] + below[steps + 1]) / 2, ndtri((steps + 1) / len(own))
        slope = math.sqrt(np.square(edges - self._q).sum() / max(scores @ scores, _TINY))
        # An edge at q itself gives no slope, yet both its values belong in the interval.
        return max(min(slope, spread_of((below + up_to) / 2)), _TINY)

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        found, (values, shares) = self.distribution, self._ecdf
        offset, factor = self.estimand.rescaled
        t = found.expanded_z(p)
        t = t + shift * np.abs(t) / math.sqrt(2 * len(found.replicates))
        levels = self._q + math.copysign(self._error, factor) * t
        bounds = offset + factor * values.take(np.searchsorted(shares, levels) - 1, mode="clip")
        # The estimate is interpolated, so a step may fall on its other side. And the truth may
        # lie beyond the data, where only the t interval can reach.
        least = np.where((levels < 0) | (levels > 1), T(found).bounds(p, 0), found.estimate)
        return np.where(p < 0.5, np.minimum(bounds, least), np.maximum(bounds, least))
