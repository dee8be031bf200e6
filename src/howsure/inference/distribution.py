"""Everything that an interval may draw on, for one reported quantity."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from howsure.arrays import Floats, Ints, at, distinct, largest
from howsure.design.units import Dependence, Units
from howsure.inference.jackknife import MOST_DELETIONS, LeaveOneOut, satterthwaite_degrees
from howsure.inference.moments import HighestMoment
from howsure.inference.tables import Profile
from howsure.kernels import ranks as kernels
from howsure.kernels import summaries
from howsure.lazy import lazy
from howsure.schemes.base import Scheme
from howsure.schemes.replacement import Ordinary
from howsure.schemes.stratified import TINY
from howsure.statistics.effects import Effect
from howsure.statistics.kinds import Kind

UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class SampleSize:
    """The units behind one side of a comparison, or behind a lone statistic."""

    units: int
    effective: float  # As many equal units would be as informative.
    strata: int = 1
    trials: float | None = None  # Set if the statistic is a share, or is bounded like one.
    binomial: bool = False  # Whether it is exactly successes out of those trials.
    hides_events: bool = False  # Its rows' weights are unequal, and not set by the outcome.
    degrees: float | None = None  # Of freedom, if the scheme makes the variance unbiased itself.
    buckets: int | None = None  # Set if so many buckets of the units are drawn in their place.
    most_degrees: float = math.inf  # Fewer than the design has, if some strata weigh more.
    in_tiny_strata: float = 0.0  # The share of the variance that their weights put there.
    blocks: float | None = None  # In effect, those that hold its part of a series.
    crossed: tuple[int, ...] = ()  # The clusters that it has of each factor, if they cross.

    @property
    def counted(self) -> float:
        """Its units. Crossed clusters count as more, if the factor with many has the variance."""
        return max(self.units, self.effective) if self.crossed else self.units

    def blocks_of(self, length: float) -> float:
        return self.blocks or self.units / length

    def weighted(self, units: Units, squares: Floats, clustered: bool) -> "SampleSize":
        """Satterthwaite's degrees of freedom, were each unit's variance its squared weight.

        A cluster's variance grows more slowly than that, so clusters get twice as many.
        """
        shares = np.add.reduceat(squares, units.bounds[:-1]) * (units.sizes > 1)  # Or no variance.
        if not shares.any():
            return self
        shares /= shares.sum()
        degrees = (1 + clustered) / (shares**2 / np.maximum(units.sizes - 1, 1)).sum()
        in_tiny = shares @ (units.sizes < TINY)
        return replace(self, most_degrees=float(degrees), in_tiny_strata=float(in_tiny))

    def under(self, scheme: Scheme, units: Units, held: Ints | None = None) -> "SampleSize":
        """With what the scheme says of the sample's `units`, of which the statistic has `held`."""
        if units.factors:
            return self._crossed(
                tuple(len(distinct(at(codes, held))[0]) for codes in units.factors)
            )
        if (degrees := scheme.degrees(units, held)) is None:
            return self
        return replace(self, strata=len(units.sizes), degrees=min(degrees, self.most_degrees))

    def _crossed(self, clusters: tuple[int, ...]) -> "SampleSize":
        """Of the factors that vary, the one with fewest clusters sets the size."""
        fewest = min((count for count in clusters if count > 1), default=2)
        return replace(
            self,
            units=fewest,
            effective=min(self.effective, fewest),
            degrees=fewest - 1,
            most_degrees=self.effective - 1,
            crossed=clusters,
        )

    def given(self, squared_shares: Floats) -> "SampleSize":
        """With Satterthwaite's degrees of freedom for the variance of crossed clusters, if more.

        A few years then cost little, if it is the many firms that carry the variance.
        """
        free = np.array(self.crossed) - 1
        inverse = float(squared_shares[free > 0] @ (1 / free[free > 0]))
        degrees = max(self.units - 1, 1 / inverse if inverse > 0 else 0)
        return replace(self, degrees=degrees, effective=min(degrees, self.most_degrees) + 1)


@dataclass(frozen=True)
class Quantile:
    """A quantile of independent rows, with the way to its order statistics (from 0)."""

    q: float
    n: int
    at: Callable[[Ints], Floats]


@dataclass(frozen=True)
class RareEvents:
    """Rows with few events. If all had one, a coefficient could `fall` or `rise` so far."""

    share: float
    trials: float
    fall: float
    rise: float

    @property
    def variance(self) -> float:
        """Wald's, of the share."""
        return self.share * (1 - self.share) / self.trials


@dataclass(frozen=True)
class CoefficientFacts:
    """What a fitted model says of one of its coefficients."""

    units: int  # Those that have any weight.
    is_fitted_exactly: bool  # No residual bears on it.
    rests_on_one_unit: bool  # It is lost without that unit, whose noise no residual shows.
    rare_events: tuple[RareEvents, ...]
    scheme_is_default: bool
    units_behind_variances: Callable[[], float]  # In effect, for the least sure in the model.


class FarQuantile(NamedTuple):
    """A quantity's most extreme quantile, and the chance that no row bounds each end."""

    q: float
    chances: tuple[float, float]


class SumOfShares(NamedTuple):
    """A weighted sum of shares, such as a difference of two accuracies."""

    fewest_trials: float
    largest_weight: float
    is_difference: bool = False
    is_weighted: bool = False
    is_paired: bool = False  # One proportion less another of as many trials, and nothing else.


class Transformed(NamedTuple):
    """The quantity is a rising function of another: "log", "exp" or "sqrt".

    With no function, it is an expression that spells out a comparison of two domains.
    """

    function: str | None
    inner: "Estimand"


@dataclass(frozen=True)
class Estimand:
    """What is known of a quantity before any resample is drawn.

    Only `kind` and `groups` are needed. In a comparison, `kind` and the limits are one side's.
    """

    kind: Kind
    groups: tuple[SampleSize, ...]
    # The design.
    dependence: Dependence = "rows"
    scheme: Scheme = field(default_factory=Ordinary)  # As fitted, with any block length.
    effect: Effect | None = None
    matched: bool = False  # The two sides are drawn from the same units.
    # The statistic's form.
    smooth: bool = False  # A formula gives each resample's standard error.
    rescaled: tuple[float, float] = (0.0, 1.0)  # The offset and factor, as in 100 * mean(x).
    is_total: bool = False  # It adds over rows, so its variance grows with their number.
    is_flat_at_zero: bool = False  # It is a square, a product or the like.
    reads_dummy: bool = False  # Of a small sample: one value has half the rows of a column.
    is_of_counts: bool = False  # A formula of sums over a few units, in columns of two values.
    is_near_peak: bool = False  # A variance of two values, neither of them rare.
    is_table: bool = False  # It reads a few independent rows, in columns of two values.
    is_nonlinear: bool = False  # In a model's coefficients, as the ratio of two is.
    compares_models: bool = False  # The difference or ratio of two predictions' scores.
    transformed: Transformed | None = None
    # Its range.
    limits: tuple[float, float] = UNBOUNDED
    observed_limits: tuple[float, float] = UNBOUNDED  # If columns keep the signs that they show.
    open_ends: tuple[bool, bool] = (False, False)  # Ends that a minimum or maximum cannot bound.
    far_quantile: FarQuantile | None = None
    # What one family of methods needs.
    quantile: Quantile | None = None
    ecdf: Callable[[], tuple[Floats, Floats]] | None = None  # Of one quantile's column.
    thresholds: Callable[[], tuple[Floats, Floats]] | None = None  # Of one recall at a precision.
    sum_of_shares: SumOfShares | None = None
    coefficient: CoefficientFacts | None = None

    @property
    def block(self) -> float | None:
        return self.scheme.block_length

    @property
    def rests_on_one_unit(self) -> bool:
        return self.coefficient is not None and self.coefficient.rests_on_one_unit

    @lazy
    def decisions(self) -> dict[str, Any]:
        """What others have worked out from it. Rows that are alike share one estimand."""
        return {}

    @lazy
    def fewest(self) -> int:
        return min(group.units for group in self.groups)

    @lazy
    def buckets(self) -> int | None:
        """The fewest that a group was hashed into, if any was."""
        return min((group.buckets for group in self.groups if group.buckets), default=None)

    @property
    def is_positive_multiple(self) -> bool:
        """Of a statistic, as 100 * std(x) and std(x) itself are."""
        return not self.rescaled[0] and self.rescaled[1] > 0

    @property
    def has_like_groups_of_clusters(self) -> bool:
        """Whether they have no strata, and neither has twice the other's clusters."""
        return self.dependence == "clusters" and all(
            group.strata == 1 and group.degrees is None and group.units < 2 * self.fewest
            for group in self.groups
        )

    @property
    def is_formula_of_table(self) -> bool:
        """As an odds ratio is, unless it is a function that cannot be seen into."""
        return self.is_table and self.kind in ("smooth", "ratio")

    @property
    def is_parametric(self) -> bool:
        return self.scheme.draws == "values"

    @property
    def is_fixed(self) -> bool:
        """Whether it can take only one value, as the number of rows sampled can."""
        return self.effect is None and self.limits[0] == self.limits[1]

    @lazy
    def is_share(self) -> bool:
        return all(group.trials for group in self.groups)

    @property
    def is_one_share(self) -> bool:
        """Whether the reported quantity is a share, and not a comparison of two."""
        return self.is_share and (self.effect is None or self.effect.is_share)

    @lazy
    def range(self) -> tuple[float, float]:
        """The values that the reported quantity can take."""
        return self._effect_range(*self.limits)

    @lazy
    def observed_range(self) -> tuple[float, float]:
        low, high = self.range
        least, most = self._effect_range(*self.observed_limits)
        return max(low, least), min(high, most)

    def _effect_range(self, low: float, high: float) -> tuple[float, float]:
        return self.effect.range(low, high) if self.effect else (low, high)

    @property
    def floor(self) -> float | None:
        """For a ratio or lift, its value if the other group's were 0."""
        return self.effect.floor if self.effect else None


@dataclass(frozen=True)
class Side:
    estimate: float
    error: float  # The standard deviation of its replicates.


class Freedom(NamedTuple):
    degrees: float
    factor: float  # Makes the replicates' standard deviation unbiased: sqrt(n / (n - 1)).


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
    find_linear_errors: Callable[[], tuple[float, Floats]] | None = None
    is_constant_by_chance: Callable[[], bool] = bool  # A group's one value is met in the other.
    population_value: float | None = None  # An extreme's, in the fitted distribution.
    under_null: Floats | None = None  # The restricted wild bootstrap's rows a to e.
    near_zero: tuple[bool, bool] = (False, False)  # Ends left open, as a distance in it may be 0.
    is_enumerated: bool = False  # It holds every possible resample once.
    failure: str | None = None  # An error that left a replicate undefined.
    find_moment: Callable[["BootstrapDistribution"], HighestMoment | None] | None = None
    find_profile: Callable[[], Profile | None] | None = None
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
        return self.estimand.is_formula_of_table and self.estimate == 0 and self.constant

    @lazy
    def profile(self) -> Profile | None:
        return self.find_profile() if self.find_profile else None

    @lazy
    def linear_errors(self) -> tuple[float, Floats]:
        """Like `errors`, but from the sample's influence values."""
        return self.find_linear_errors() if self.find_linear_errors else self.errors

    @property
    def sides(self) -> tuple[Side, ...]:
        return self.compared or (Side(self.estimate, self.standard_error),)

    @lazy
    def freedom(self) -> Freedom:
        """Welch and Satterthwaite's, for two samples.

        Kish's count of unequal clusters is too low, as a cluster's variance grows more slowly than
        its squared size. One group needs that slack for its skew. In two like groups skews cancel.
        """
        estimand = self.estimand
        if estimand.matched or not self.compared:
            return freedom_of(min(estimand.groups, key=lambda g: g.effective), estimand.block)
        each = [freedom_of(group, None) for group in estimand.groups]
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


def freedom_of(group: SampleSize, block: float | None) -> Freedom:
    if block is not None:
        blocks = max(group.blocks_of(block), 1.5)
        return Freedom(1.5 * (blocks - 1), math.sqrt(blocks / (blocks - 1)))
    if group.degrees is not None:
        return Freedom(max(min(group.degrees, group.effective - 1), 1), 1.0)
    spare = max(1 - (group.strata - 1) / group.units, 2 / group.units)  # Each stratum costs one.
    free = max(group.effective * spare - 1, 1)
    return Freedom(free, math.sqrt(max(group.effective, 2) / free))
