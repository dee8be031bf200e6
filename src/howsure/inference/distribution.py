"""Everything that an interval may draw on, for one reported quantity."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from howsure.arrays import Floats, largest
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import MOST_DELETIONS, LeaveOneOut, satterthwaite_degrees
from howsure.inference.moments import HighestMoment
from howsure.inference.sample_size import Freedom, freedom_of
from howsure.inference.tables import Profile, Scale
from howsure.kernels import ranks as kernels
from howsure.kernels import summaries
from howsure.lazy import lazy


@dataclass(frozen=True)
class Side:
    estimate: float
    error: float  # The standard deviation of its replicates.
    bias: float = 0.0


def quantiles(ordered: Floats, p: Floats, shift: Floats | float = 0.0) -> Floats:
    """The (B + 1) p-th of B sorted values, interpolated, and moved by binomial standard errors."""
    given = np.empty((3, *np.shape(p)))
    given[0], given[1] = p, shift
    kernels.quantiles(ordered, given.reshape(3, -1))
    return given[2, ...]


def moments_of(replicates: Floats, estimate: float = 0.0) -> tuple[int, float, float]:
    """The number of defined replicates, their bias and their standard deviation."""
    return summaries.moments(np.ascontiguousarray(replicates, np.float64), estimate)


def spread_of(replicates: Floats) -> float:
    """The standard deviation of the defined replicates. Equal values give exactly 0."""
    return moments_of(replicates)[2]


def correlation_of(first: Floats, second: Floats) -> float:
    """Of two quantities' replicates, where both are defined. 0 if either is constant."""
    count = min(len(first), len(second))
    a, b = spread_of(first), spread_of(second)
    if not (a > 0 and b > 0):
        return 0.0
    return max(1 - spread_of(first[:count] / a - second[:count] / b) ** 2 / 2, -1)


def defined(values: Floats) -> Floats:
    finite = np.isfinite(values)
    return values if np.count_nonzero(finite) == finite.size else values[finite]


@dataclass(frozen=True, eq=False)
class BootstrapDistribution:
    """One quantity's replicates. The functions run only if a method asks for what they find."""

    estimand: Estimand
    estimate: float
    all_replicates: Floats  # With the undefined ones in place.
    find_errors: Callable[[], tuple[float, Floats]]  # The sample's, and each replicate's.
    find_jackknife: Callable[[], list[LeaveOneOut]]
    compared: tuple[Side, ...] = ()  # The baseline and the other group.
    inner_sides: tuple[Side, ...] = ()  # The same, of a comparison that an expression spells out.
    correlation: float = 0.0  # Of either's replicates, if they are drawn together.
    find_groups: Callable[[], list["BootstrapDistribution"]] = list  # Their own distributions.
    besides: tuple[Side, ...] = ()  # With covariates: the plain effect, and each one's imbalance.
    zero_denominators: float = 0.0  # The share of replicates in which one reached or passed 0.
    inner_zero_denominators: float = 0.0  # The same, within any monotone function.
    find_linear_errors: Callable[[], tuple[float, Floats]] | None = None
    is_constant_by_chance: Callable[[], bool] = bool  # A group's one value is met in the other.
    population_value: float | None = None  # An extreme's, in the fitted distribution.
    under_null: Floats | None = None  # The restricted wild bootstrap's rows a to e.
    near_zero: tuple[bool, bool] = (False, False)  # Ends left open, as a distance in it may be 0.
    is_enumerated: bool = False  # It holds every possible resample once.
    failure: str | None = None  # An error that left a replicate undefined.
    find_moment: Callable[["BootstrapDistribution"], HighestMoment | None] | None = None
    find_profile: Callable[[Scale], Profile | None] | None = None  # Of the quantity on that scale.
    drawn_errors: tuple[float, Floats] | None = None  # If they came with the replicates.

    @lazy
    def _moments(self) -> tuple[int, float, float]:
        return moments_of(self.all_replicates, self.estimate)

    @lazy
    def replicates(self) -> Floats:
        values = self.all_replicates
        return values if self._moments[0] == len(values) else defined(values)

    @lazy
    def infinite_shares(self) -> tuple[float, float]:
        """Of the replicates at minus and at plus infinity, as an odds ratio with an empty cell."""
        values = self.all_replicates
        if len(self.replicates) == len(values):
            return 0.0, 0.0
        return float(np.isneginf(values).mean()), float(np.isposinf(values).mean())

    @lazy
    def standard_error(self) -> float:
        return self._moments[2]

    @property
    def bias(self) -> float:
        return self._moments[1]

    @lazy
    def _sorted(self) -> Floats:
        return np.sort(self.replicates)

    def quantiles(self, p: Floats, shift: Floats | float = 0.0) -> Floats:
        """Of the replicates, each moved by `shift` of its Monte Carlo standard errors."""
        return quantiles(self._sorted, p, shift)

    @lazy
    def _rounding(self) -> float:
        """The most that rounding could move an estimate of this size."""
        if (floor := self.estimand.floor) is not None:
            return 2e-15 * (abs(self.estimate) - floor)
        if self.estimand.effect and not self.estimand.effect.has_units:
            return 2e-15 * abs(self.estimate)
        size = max(abs(self.estimate), *(abs(side.estimate) for side in self.sides))
        # These are a value of the data plus one small term, so they are rounded once.
        once = self.estimand.kind in ("mean", "quantile", "extreme") and not self.estimand.matched
        return 2 * math.ulp(size) if once and size else 2e-15 * size

    @lazy
    def robust_error(self) -> float:
        """The standard error, for thresholds. A few wild replicates cannot blow it up.

        It is the median distance from the estimate, ties apart, if that is 1,000 times smaller.
        """
        distances = np.abs(self.replicates[:1000] - self.estimate)  # Enough for a median.
        untied = distances > self._rounding
        if 2 * np.count_nonzero(distances > self.standard_error / 1000) >= np.count_nonzero(untied):
            return self.standard_error
        return float(np.median(distances[untied]))

    @lazy
    def tolerance(self) -> float:
        """Replicates this near the estimate differ from it only by rounding.

        Beside a large offset, such as a timestamp's, a real spread may be only a few times the
        rounding. So if any replicate is beyond rounding, the tolerance is small beside the spread.
        """
        rounding, error = self._rounding, self.robust_error
        if 0 < error < 1000 * rounding and largest(self.replicates - self.estimate) > rounding:
            rounding = error / 1000
        return rounding + 1e-11 * error

    @lazy
    def below_and_above(self) -> tuple[float, float]:
        """The shares of replicates below the estimate, and above it. The rest are ties."""
        values = self.replicates
        below = np.count_nonzero(values < self.estimate - self.tolerance)
        above = np.count_nonzero(values > self.estimate + self.tolerance)
        return below / len(values), above / len(values)

    @lazy
    def constant(self) -> bool:
        return self.below_and_above == (0, 0)

    @lazy
    def open_ends(self) -> tuple[bool, bool]:
        """A function is an extreme if resamples match it or fall short, and never pass it.

        A tied median does that too, but it takes few values, or rests on 0.
        """
        estimand = self.estimand
        below, above = self.below_and_above
        suspect = estimand.kind == "opaque" and not estimand.scheme.models_tail and self.estimate
        if not (suspect and min(below, above) == 0 and 0.3 < below + above < 0.7):
            return estimand.open_ends
        varied = len(np.unique(self.replicates)) > 3
        return bool(varied and below == 0), bool(varied and above == 0)

    @lazy
    def errors(self) -> tuple[float, Floats]:
        return self.drawn_errors or self.find_errors()

    def release(self) -> None:
        """Let go of the long arrays that can be found again, so that only the replicates stay."""
        for name in ("_sorted", "errors", "linear_errors", "drawn_errors"):
            vars(self).pop(name, None)

    @lazy
    def jackknife(self) -> list[LeaveOneOut]:
        return self.find_jackknife()

    @property
    def jackknife_helps(self) -> bool:
        """It must cost no more than the resamples did, and ties must not leave it flat."""
        units = sum(group.units for group in self.estimand.groups)
        is_cheap = min(units, MOST_DELETIONS // 5) <= len(self.all_replicates)
        is_untied = sum(self.below_and_above) >= 0.75
        return is_cheap and is_untied and all(each.influence.any() for each in self.jackknife)

    @lazy
    def highest_moment(self) -> HighestMoment | None:
        return self.find_moment(self) if self.find_moment else None

    @property
    def has_empty_cell(self) -> bool:
        """Whether a formula of counts is held at 0 by a cell that no resample can fill."""
        is_unbounded = self.estimand.is_formula_of_table and not self.estimand.unvaried_shares
        return is_unbounded and self.estimate == 0 and self.constant

    @lazy
    def profile(self) -> Profile | None:
        return self.find_profile(np.asarray) if self.find_profile else None

    @lazy
    def linear_errors(self) -> tuple[float, Floats]:
        """Like `errors`, but from the sample's influence values."""
        return self.find_linear_errors() if self.find_linear_errors else self.errors

    @property
    def as_side(self) -> Side:
        return Side(self.estimate, self.standard_error, self.bias)

    @property
    def sides(self) -> tuple[Side, ...]:
        return self.compared or (self.as_side,)

    @lazy
    def freedom(self) -> Freedom:
        """Welch and Satterthwaite's, for two samples or periods.

        Kish's count of unequal clusters is too low, as a cluster's variance grows more slowly than
        its squared size. One group needs that slack for its skew. In two like groups skews cancel.
        """
        estimand = self.estimand
        if not self.compared or (estimand.matched and not estimand.are_periods):
            return freedom_of(min(estimand.groups, key=lambda g: g.effective), estimand.block)
        each = [freedom_of(group, estimand.block) for group in estimand.groups]
        base, other = self.compared
        scaled = estimand.floor is not None and base.estimate != 0
        parts = np.square(
            [base.error * (other.estimate / base.estimate if scaled else 1), other.error]
        )
        parts = parts / parts.sum() if parts.sum() > 0 else np.array([0.5, 0.5])
        degrees, factors = np.transpose(each)
        if estimand.has_like_groups_of_clusters:
            degrees = np.minimum(1.5 * degrees, [group.units - 1 for group in estimand.groups])
        wider = parts * factors**2
        return Freedom(float(wider.sum() ** 2 / (wider**2 / degrees).sum()), math.sqrt(wider.sum()))

    @lazy
    def degrees_for_tails(self) -> float:
        """At most twice Satterthwaite's, which are too few where the jackknife has leverage."""
        samples, floor = self.jackknife, self.estimand.floor
        if floor is not None and all(s.is_complete and s.values.min() > floor for s in samples):
            samples = [replace(each, values=np.log(each.values - floor)) for each in samples]
        return min(self.freedom.degrees, 2 * satterthwaite_degrees(samples))

    def expanded_z(self, p: Floats) -> Floats:
        """Hesterberg's stand-in for the normal quantile: sqrt(n / (n - 1)) t(n - 1)."""
        return np.asarray(self.freedom.factor * stdtrit(self.freedom.degrees, p))
