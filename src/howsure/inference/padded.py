"""Intervals that are corrected, by Wilson's margin, for events that the sample did not show."""

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from howsure.arrays import Floats
from howsure.inference.base import LEAST_TAIL, Bounds, IntervalMethod, Shift
from howsure.inference.cases import is_crossed, subtracts_paired_shares
from howsure.inference.closed_form import score_bound
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import Estimand, RareEvents
from howsure.inference.jackknife import standard_error
from howsure.lazy import lazy
from howsure.statistics.unvaried import LIKELY_UNSEEN

_GRID = np.linspace(0, 1, 65)
_STEPS = np.linspace(-1, 1, 1001)
# Tango's variance changes as that of so many times the pairs. At 1 it has a tenth less power.
_CALMER = 1.5


class Padded(IntervalMethod):
    """Normal, joined with z^2 / (n + z^2): Wilson's bound for an event that n rows did not show."""

    name = "padded"
    description = (
        "is a normal, t or score interval, which allows for rare events that the sample may have "
        "missed"
    )
    is_closed_form = True
    needs_variation = False
    lends_variance = True

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        if estimand.sum_of_shares or (estimand.coefficient and estimand.coefficient.rare_events):
            return None
        return "is for a sum or difference of shares, or a coefficient with few events"

    @classmethod
    def variant(cls, estimand: Estimand, alternative: str) -> type[IntervalMethod]:
        if subtracts_paired_shares(estimand):
            return PaddedPairs
        return PaddedT if estimand.coefficient else cls

    @property
    def reads_spread(self) -> bool:
        return not (self._has_jackknife or self.distribution.constant)

    @property
    def _has_jackknife(self) -> bool:
        """Whether it is a coefficient whose units are independent."""
        estimand = self.estimand
        return bool(estimand.coefficient) and not (estimand.block or is_crossed(estimand))

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        assert self.estimand.sum_of_shares
        trials, weight, *_ = self.estimand.sum_of_shares
        z = ndtri(p)
        if not self.distribution.constant:  # The events seen bear part of the margin.
            trials *= 2
        margin = np.hypot(z * self.distribution.standard_error, weight * z * z / (trials + z * z))
        return np.asarray(self.distribution.estimate + np.sign(z) * margin)


def with_unvaried_shares(found: BootstrapDistribution, bounds: Floats, p: Floats) -> Floats:
    """Another method's bounds, joined with Wilson's margin for a share of 0 or 1.

    Of several, the widest counts: the few events that all may have missed are the same few.
    """
    z = ndtri(p)
    each = [
        np.sign(z) * slope * score_bound(0.0, trials, np.abs(z))
        for trials, slope in found.estimand.unvaried_shares
    ]
    unseen = np.max(each, axis=0, initial=0)
    margin = np.maximum(np.sign(z) * (bounds - found.estimate), 0)
    return np.asarray(bounds + np.sign(z) * np.nan_to_num(np.hypot(margin, unseen) - margin))


class PaddedPairs(Padded):
    """Tango's score interval for the difference of paired shares, under any weights or strata.

    The standard error implies the share of discordant pairs. With it, the variance at the estimate
    is the design's. If the discordant pairs are light, it allows for a few heavier ones unseen.
    """

    @lazy
    def _profile(self) -> tuple[Floats, Floats]:
        """The score statistic at each of a grid of differences, and that grid."""
        assert self.estimand.sum_of_shares
        found, (n, weight, *_) = self.distribution, self.estimand.sum_of_shares
        seen = min(max(found.estimate / weight, -1), 1)
        error = found.standard_error * found.freedom.factor / weight
        least = abs(seen) - seen**2  # One pair's variance, were all the discordant ones alike.
        variance = max(error**2, min(least / n, error**2 + LIKELY_UNSEEN / n**2))
        reach = (1 - np.sign(_STEPS) * seen) * (variance**0.5 + 1 / n) ** (1 - np.abs(_STEPS))
        grid = np.clip(seen + _STEPS * reach, -1, 1)
        n = max(_CALMER * n, least / variance)
        discordant = min(variance * n + seen**2, 1)
        change = _tango(grid, seen, discordant) - (discordant - seen**2)
        scores = (grid - seen) / np.sqrt(np.maximum(variance + change / n, 1e-30))
        return np.maximum.accumulate(scores), weight * grid

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        if self.distribution.constant:
            return super().bounds(p, shift)
        t = stdtrit(self.distribution.freedom.degrees, p)
        return np.asarray(np.interp(t, *self._profile))


def _tango(difference: Floats, seen: float, discordant: float) -> Floats:
    """One pair's variance, at the likeliest shares of discordant pairs with this difference."""
    against = (discordant - seen) / 2
    slope = (2 - seen) * difference - discordant
    square = slope**2 + 8 * against * difference * (1 - difference)
    return (np.sqrt(np.maximum(square, 0)) - slope) / 2 + difference * (1 - difference)


class PaddedT(Padded):
    """The jackknife's t interval, corrected for events that a few rows happened not to show.

    If the response mostly takes one value, rows that show few others have residuals that understate
    their noise. A coefficient is a weighted sum of the rows, so those that it adds and those that
    it subtracts are each treated as a share, with Wilson's margin. For two groups and a 0/1
    response that is close to Newcombe's interval. Without rare events, it is the plain t interval.
    """

    @lazy
    def error(self) -> float:
        found = self.distribution
        if self._has_jackknife and not found.constant:
            return standard_error(found.jackknife)
        return found.standard_error * found.freedom.factor

    def _margin(self, p: Floats, z: Floats) -> Floats:
        """The distance to a bound whose tail is p, and whose side is that of z."""
        usual = np.square(self.error * stdtrit(self.distribution.freedom.degrees, p))
        excesses = (_excess(each, z) for each in self._events)
        change = sum(np.where(each > 0, each, self._credit * each) for each in excesses)
        return np.asarray(np.sqrt(np.maximum(usual + change, 0)))

    @lazy
    def _credit(self) -> float:
        """The part of a shorter Wilson margin that counts, as covariates may explain the rest."""
        wald = sum(max(each.rise, each.fall) ** 2 * each.variance for each in self._events)
        return min(1.0, self.error**2 / wald) if wald else 0.0

    @property
    def _events(self) -> tuple[RareEvents, ...]:
        assert self.estimand.coefficient
        return self.estimand.coefficient.rare_events

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        z = ndtri(p)
        # Below a level of 50%, a one-sided bound passes the estimate, and needs no widening.
        limits = {"less": (0, None), "greater": (None, 0)}.get(self.alternative)
        margin = self._margin(p, np.clip(z, *limits) if limits else z)
        return np.asarray(self.distribution.estimate + np.sign(z) * margin)

    @property
    def least_tail(self) -> float:
        return LEAST_TAIL

    def p_value(self, null: float, bounds: Bounds) -> float:
        distance = null - self.distribution.estimate
        tails = {"less": self._tail(distance, 1), "greater": self._tail(-distance, -1)}
        return tails.get(self.alternative, min(1, 2 * min(tails.values())))

    def _tail(self, distance: float, side: int) -> float:
        """The tail at which the bound on this side lies so far out."""
        if not self._events or distance <= 0:
            degrees = self.distribution.freedom.degrees
            return float(stdtr(degrees, -distance / self.error)) if self.error else 1.0
        z = np.array([0.0, -ndtri(LEAST_TAIL)])
        for _ in range(2):  # The second grid fills the step of the first that holds the answer.
            z = z[0] + (z[1] - z[0]) * _GRID
            margins = self._margin(ndtr(-z), side * z)
            step = int(np.searchsorted(margins[1:-1], distance))
            z = z[step : step + 2]
        return float(ndtr(-np.interp(distance, margins[step : step + 2], z)))


def _excess(events: RareEvents, z: Floats) -> Floats:
    """How far Wilson's squared margin exceeds Wald's, which the residuals give, on z's side."""
    more, fewer = score_bound(events.share, events.trials, np.array([z, -z])) - events.share
    sides = [(events.rise, more), (events.fall, fewer)]
    excesses = [size**2 * (margin**2 - z * z * events.variance) for size, margin in sides if size]
    return np.asarray(np.max(excesses, axis=0))
