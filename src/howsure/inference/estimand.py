"""What is known of a reported quantity before any resample is drawn."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from howsure.arrays import Floats, Ints
from howsure.design.units import Dependence
from howsure.expressions.monotone import Monotone
from howsure.inference.sample_size import SampleSize
from howsure.lazy import lazy
from howsure.schemes.base import Scheme
from howsure.schemes.replacement import Ordinary
from howsure.statistics.effects import Effect
from howsure.statistics.kinds import Kind

UNBOUNDED = (-math.inf, math.inf)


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


class UnvariedShare(NamedTuple):
    """A share of 0 or 1 in a formula, which moves by `slope` times its distance from there."""

    trials: float
    slope: float


class Transformed(NamedTuple):
    """The quantity is a rising or falling function of another, whose default interval it takes.

    The function is the identity for an expression that spells out a comparison of two domains.
    """

    function: Monotone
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
    are_periods: bool = False  # They are separate stretches of a series, as before and after.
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
    compares_models: bool = False  # The difference of two predictions' scores.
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
    unvaried_shares: tuple[UnvariedShare, ...] = ()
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
    def is_standardized(self) -> bool:
        """Whether it is a difference over the groups' spread, as Cohen's d is."""
        return self.effect is not None and self.effect.reads == "spread"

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
