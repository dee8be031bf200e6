"""Apply a method to one quantity, and keep its ends to what the data can show."""

import math

import numpy as np
from scipy.special import ndtr

from howsure.arrays import Bools, Floats
from howsure.design.buckets import end_error
from howsure.expressions.monotone import Linear, Logarithm, Power
from howsure.inference import auto, methods
from howsure.inference.base import Interval, IntervalMethod, Shift, opened
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import UNBOUNDED, Estimand
from howsure.inference.inner import OuterBounds, inner_distribution
from howsure.inference.levels import FLIPPED
from howsure.inference.padded import with_unvaried_shares


class ConfidenceBounds:
    """The interval and p-value of one quantity, by the method that was asked for, or by "auto".

    `formula` is the method really used, and `method` is its name. A method that is asked for by
    name keeps its textbook ends. The default leaves an end infinite if the data cannot bound it.
    For a monotone function of a statistic, it is that function of the statistic's own interval.
    """

    def __init__(self, distribution: BootstrapDistribution, asked: str, alternative: str) -> None:
        self.distribution = distribution
        self.alternative = alternative
        self._is_default = asked == "auto"
        self.inner: ConfidenceBounds | None = None
        if (transformed := distribution.estimand.transformed) and _reads_inner(distribution, asked):
            side = alternative if transformed.function.rises else FLIPPED[alternative]
            self.inner = ConfidenceBounds(inner := inner_distribution(distribution), asked, side)
            self._outer = OuterBounds(transformed.function, inner, self.inner.at)
            self.method: str = self.inner.method
            self.formula: IntervalMethod = self.inner.formula
            return
        chosen = auto.default_method(distribution) if self._is_default else methods.METHODS[asked]
        chosen = chosen.variant(distribution.estimand, alternative)
        methods.check_method(chosen.name, distribution.estimand)
        self.method = chosen.name
        self.formula = chosen(distribution, alternative)

    def release(self) -> None:
        """Let go of the long arrays that can be found again."""
        self.distribution.release()
        if self.inner:
            self.inner.release()
        self.formula = self.inner.formula if self.inner else self._new_formula()

    def _new_formula(self) -> IntervalMethod:
        return type(self.formula)(self.distribution, self.alternative)

    @property
    def _own_formula(self) -> IntervalMethod:
        """The method, with this quantity's sides and tolerance in place of any inner one's."""
        return self._new_formula() if self.inner else self.formula

    @property
    def innermost(self) -> "ConfidenceBounds":
        """Those of the statistic within any monotone functions."""
        return self.inner.innermost if self.inner else self

    def at(self, p: Floats, shift: Shift = 0.0) -> Floats:
        """For each p, the bound that lies above the truth with that chance."""
        found, formula = self.distribution, self.formula
        if self.inner:
            return self._outer.at(p, shift)
        no_width = formula.needs_variation and found.constant
        bounds = np.full(len(p), found.estimate) if no_width else formula.bounds(p, shift)
        if self.allows_for_unseen:
            bounds = with_unvaried_shares(found, bounds, p)
        if self._is_default:
            bounds = opened(bounds, p, *self._open_ends(np.minimum(p, 1 - p), no_width))
            low, high = found.estimand.observed_range
        else:
            low, high = found.estimand.range if formula.keeps_range else UNBOUNDED
        return np.minimum(np.maximum(bounds, low), high)

    def _open_ends(self, tail: Floats, no_width: bool) -> tuple[Bools | bool, Bools | bool]:
        """At each tail probability, whether the lower end is infinite, and whether the upper is."""
        found, estimand = self.distribution, self.distribution.estimand
        low: Bools | bool = False
        high: Bools | bool = False
        if self.formula.is_uninformative:
            return True, True
        if not self.formula.extrapolates:  # The truth lies beyond a minimum or maximum.
            low, high = found.open_ends
        low = low | found.near_zero[0]
        high = high | found.near_zero[1]
        if far := estimand.far_quantile:  # It may lie beyond all the data.
            low = low | (far.chances[0] > tail)
            high = high | (far.chances[1] > tail)
        if self.formula.needs_variation and any(shares := found.infinite_shares):
            below, above = self.formula.shares_beyond(tail)
            low = low | (shares[0] >= np.maximum(below, 1e-300))
            high = high | (shares[1] >= np.maximum(above, 1e-300))
        if found.zero_denominators:  # A denominator may be 0.
            lost = self.loses_denominator(tail)
            can_fall, can_rise = _directions_of_a_pole(found)
            low = low | (lost & can_fall)
            high = high | (lost & can_rise)
        if no_width and found.compared:  # Two constant groups may have been parted by chance.
            by_chance = _chance_of_separation(estimand) >= tail
            low = low | by_chance
            high = high | by_chance
        if no_width and found.has_empty_cell:
            return True, True
        return low, high

    @property
    def is_uninformative(self) -> bool:
        """Whether the interval is unbounded because no noise was seen. It has no standard error."""
        return self.formula.is_uninformative and (self._is_default or self.formula.needs_null)

    @property
    def allows_for_unseen(self) -> bool:
        """Whether it is widened for a share of 0 or 1, as the method does not do that itself."""
        has_one = bool(self.distribution.estimand.unvaried_shares)
        return has_one and self._is_default and not self.formula.lends_variance

    @property
    def is_pivotal(self) -> bool:
        """Whether a bootstrap test by this quantity's own t statistic agrees with it."""
        if not (self.inner and (transformed := self.distribution.estimand.transformed)):
            return self.formula.is_pivotal and not self.allows_for_unseen
        return isinstance(transformed.function, Linear) and self.inner.is_pivotal

    def loses_denominator(self, tail: Floats) -> Bools:
        """Whether a denominator's own expanded percentile interval, with this tail, holds 0.

        If that only makes replicates infinite, as an empty cell does, BCa's own ranks decide.
        """
        found = self.distribution
        minus, plus = found.infinite_shares
        if self.formula.ranks_infinite and max(minus, plus) > 0.9 * found.zero_denominators:
            least = self.formula.shares_beyond(tail)[plus > minus]
        else:
            least = ndtr(found.expanded_z(tail))
        is_lost = found.zero_denominators >= np.maximum(least, 1e-300)
        return np.asarray(is_lost & self.formula.needs_variation)

    def interval(self, level: float) -> Interval:
        found, estimate = self._own_formula.interval(level, self.at), self.distribution.estimate
        formula, buckets = self.formula, self.distribution.estimand.buckets
        # A standard deviation of B replicates varies just as one of B buckets does.
        counts = [len(self.distribution.replicates), buckets] if formula.reads_spread else []
        low_error, high_error = found.low_error, found.high_error
        for count in counts or [buckets] * formula.needs_variation:
            low_error = end_error(low_error, estimate - found.low, count)
            high_error = end_error(high_error, found.high - estimate, count)
        return Interval(found.low, found.high, low_error, high_error)

    def ends(self, level: float) -> tuple[float, float]:
        found = self.interval(level)
        return found.low, found.high

    def p_value(self, null: float) -> float:
        """The least 1 - level at which the interval leaves out `null`."""
        return 1.0 if self.is_uninformative else self._own_formula.p_value(null, self.at)

    @property
    def least_tail(self) -> float:
        return self.formula.least_tail

    @property
    def least_p(self) -> float:
        """The smallest p-value that this method can show."""
        return self.least_tail * (2 if self.alternative == "two-sided" else 1)

    def null_pivots(self) -> tuple[Floats, str]:
        """The pivots and their tails, in the form that `null_p_values` takes."""
        if self.inner:
            return self.inner.null_pivots()
        if self.alternative != "two-sided":
            return self.formula.pivots(), self.alternative
        return self.formula.pivots(), "greater" if self.formula.is_symmetric else "doubled"


def _reads_inner(found: BootstrapDistribution, asked: str) -> bool:
    """Not if the inner statistic left the function's domain, as its value there is lost."""
    assert found.estimand.transformed
    if asked != "auto":
        return methods.reading_for(asked, found.estimand) is not found.estimand
    function = found.estimand.transformed.function
    if isinstance(function, Logarithm | Power) and np.isnan(found.all_replicates).any():
        return False
    return math.isfinite(function.inverse(np.array(found.estimate)))


def _directions_of_a_pole(found: BootstrapDistribution) -> tuple[bool, bool]:
    """A denominator that reaches 0 but never changes sign sends the ratio only one way."""
    undefined = 1 - len(found.replicates) / len(found.all_replicates)
    if undefined < found.zero_denominators - 1e-12:
        return True, True
    floor = found.estimand.floor or 0.0
    return bool(found.replicates.min() < floor), bool(found.replicates.max() > floor)


def _chance_of_separation(estimand: Estimand) -> float:
    """That a permutation parts two groups completely: 1 / C(m + n, m), or 2^-n for pairs."""
    sizes = [group.units for group in estimand.groups]
    if estimand.matched:
        return float(0.5 ** min(sizes))
    return math.exp(sum(math.lgamma(n + 1) for n in sizes) - math.lgamma(sum(sizes) + 1))
