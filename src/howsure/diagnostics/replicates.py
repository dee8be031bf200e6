"""Signs, in the replicates, that an interval cannot be trusted."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from howsure.design.units import UNIT_NAMES
from howsure.diagnostics.data import VarianceUse, of_kurtosis, of_shape
from howsure.diagnostics.notes import Note, gravest, note
from howsure.errors import HowsureError
from howsure.inference.base import Interval, IntervalMethod
from howsure.inference.bootstrap_intervals import Expanded, Percentile
from howsure.inference.cases import rests_on_tiny_strata
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import Estimand
from howsure.inference.intervals import ConfidenceBounds
from howsure.inference.jackknife import MOST_DELETIONS, LeaveOneOut
from howsure.inference.levels import tail_of
from howsure.inference.null_distribution import NullDistribution
from howsure.inference.quantile_intervals import rows_to_bound
from howsure.inference.sample_size import SampleSize
from howsure.statistics.kinds import VARIANCES

TINY = 10
FEW_DEGREES = 7
MOST_BIAS = 0.7  # In standard errors. Beyond this, even BCa covers 40 to 92%.
ENOUGH_FOR_TIES = 30  # Fewer units may put a tied quartile a whole step from the truth.
_OF_QUANTILES = ("quantile", "spread", "rough")


def of_size(estimand: Estimand) -> Iterator[Note]:
    # Under 5 clusters of one factor are too few to show that another has the variance.
    if estimand.fewest < 5 or min(group.counted for group in estimand.groups) < TINY:
        place = " in one group" if len(estimand.groups) > 1 and not estimand.matched else ""
        unit = UNIT_NAMES[estimand.dependence]
        yield note("tiny-sample", count=estimand.fewest, unit=unit, place=place)
    elif few := [g.most_degrees for g in estimand.groups if _has_heavy_strata(estimand, g)]:
        yield note("heavy-strata", count=min(few), unit=UNIT_NAMES[estimand.dependence])
    elif estimand.block and (blocks := _fewest_blocks(estimand, estimand.block)) < 4:
        yield note("long-blocks", count=blocks)


def _fewest_blocks(estimand: Estimand, length: float) -> int:
    return int(min(group.blocks_of(length) for group in estimand.groups))


def _has_heavy_strata(estimand: Estimand, group: SampleSize) -> bool:
    """Clusters are exempt, as their totals are nearer to normal."""
    are_few = group.most_degrees < min(FEW_DEGREES, (group.units - group.strata) / 2)
    return are_few and estimand.dependence != "clusters"


def of_extremes(estimand: Estimand) -> Iterator[Note]:
    if any(estimand.open_ends) and not estimand.scheme.models_tail:
        yield note("extreme", what="its minimum or maximum")


def of_undefined(defined: int, total: int, failure: str | None) -> Iterator[Note]:
    if defined < total:
        cause = f' (the function raised "{failure}")' if failure else ""
        facts = {"count": total - defined, "total": total, "cause": cause}
        yield note("undefined-replicates", defined < 0.99 * total, **facts)


def check_failures(name: str, defined: int, total: int, failure: str | None) -> None:
    """Where most resamples make a function fail, the rest cannot stand for them."""
    if failure and defined < total / 2:
        raise HowsureError(
            f"{name} is undefined in {total - defined:,} of {total:,} resamples. The function "
            f'raised "{failure}". A resample repeats some rows and leaves others out: make the '
            "function allow for that, or set strata to keep rare classes."
        )


def of_null(null: NullDistribution, failure: str | None = None) -> Iterator[Note]:
    values = null.replicates
    yield from of_undefined(len(values), len(null.drawn), failure)
    if len(values) and values.max() - values.min() <= null.tolerance:
        yield note("constant")


def of_interval(bounds: ConfidenceBounds, interval: Interval, level: float) -> Iterator[Note]:
    distribution = bounds.innermost.distribution
    if distribution.estimand.is_fixed:
        return
    yield from of_size(distribution.estimand)
    if bounds.is_uninformative:
        return
    if not (bounds.formula.lends_variance or bounds.innermost.allows_for_unseen):
        yield from _of_replicates(distribution, bounds.formula, interval)
    yield from of_tails(distribution)
    yield from of_bias(distribution)
    if distribution.estimand.smooth or bounds.formula.needs_jackknife:
        yield from _of_highest_moment(distribution)
    defined, total = len(distribution.replicates), len(distribution.all_replicates)
    ranked = sum(distribution.infinite_shares) if bounds.formula.ranks_infinite else 0.0
    reads_them = bounds.formula.needs_variation or bounds.formula.reads_spread
    for found in of_undefined(defined + round(ranked * total), total, distribution.failure):
        yield replace(found, doubt=found.doubt and reads_them)
    yield from of_guards(bounds, level, interval)
    if bounds.formula.needs_jackknife and not distribution.constant:
        yield from of_grouping(distribution.estimand, distribution.jackknife)


def of_guards(
    bounds: ConfidenceBounds, level: float, interval: Interval | None = None
) -> Iterator[Note]:
    """Why an interval is wider than the resamples alone would make it."""
    distribution, tail = bounds.distribution, tail_of(level, bounds.alternative)
    interval = interval or bounds.interval(level)
    if bounds.inner:
        yield from list(of_guards(bounds.inner, level)) or _of_pole(bounds, interval)
        return
    unit = UNIT_NAMES[distribution.estimand.dependence]
    for code in bounds.formula.caveats(interval):
        yield note(code, count=distribution.estimand.fewest, unit=unit)
    no_recall = distribution.estimand.rescaled[0]
    reaches_it = no_recall in (interval.low, interval.high) and no_recall != distribution.estimate
    if distribution.estimand.thresholds and reaches_it:
        yield note("unconfirmed", False)
    if bounds.allows_for_unseen:
        yield note("unvaried-share", False)
    elif distribution.estimand.unvaried_shares and not bounds.formula.lends_variance:
        yield note("unseen-events")
    if distribution.has_empty_cell:
        remedy = (
            "A count is 0, and no resample can raise it. To compare two groups' shares, use "
            "compare or permutation_test."
        )
        yield replace(note("constant"), remedy=remedy)
    if any(distribution.near_zero):
        yield note("near-zero")
    if distribution.zero_denominators and bounds.loses_denominator(np.array(tail)):
        # If it only reaches 0, as a count does, the open end says all there is to say.
        one_end = math.isfinite(interval.low) != math.isfinite(interval.high)
        doubt = not one_end or bounds.alternative != "two-sided"
        yield note(
            "denominator",
            doubt,
            why=f"it reached 0 in {distribution.zero_denominators:.1%} of resamples",
        )
    yield from _of_order(bounds, interval, tail)


def _of_pole(bounds: ConfidenceBounds, interval: Interval) -> Iterator[Note]:
    """Of a reciprocal. If its denominator only reaches 0, the open end says all there is to say."""
    assert bounds.distribution.estimand.transformed
    pole = bounds.distribution.estimand.transformed.function.pole
    is_one_sided = bounds.alternative != "two-sided"
    open_ends = math.isinf(interval.low) + math.isinf(interval.high)
    if pole is not None and open_ends > is_one_sided and not any(bounds.distribution.open_ends):
        yield note("denominator", open_ends == 2, why="its own interval holds 0")


def of_grouping(estimand: Estimand, samples: list[LeaveOneOut]) -> Iterator[Note]:
    if groups := [len(each.units) for each in samples if each.grouped]:
        how = "blocks" if estimand.block else "random groups"
        unit = UNIT_NAMES[estimand.dependence]
        yield note("grouped-jackknife", False, groups=groups[0], how=how, unit=unit)


def _of_replicates(
    distribution: BootstrapDistribution, method: IntervalMethod, interval: Interval
) -> Iterator[Note]:
    estimand, exact = distribution.estimand, not method.needs_variation
    below, above = distribution.below_and_above
    share = estimand.is_share and exact
    if any(estimand.open_ends):
        yield from of_extremes(estimand)
        if estimand.is_parametric and distribution.population_value is None:
            yield note("extreme", what="its minimum or maximum")
    elif distribution.constant:
        if not share and (estimand.quantile is None or _is_flat(estimand)):
            if not distribution.has_empty_cell:
                yield _of_no_variation(estimand)
            return
    elif estimand.scheme.models_tail and min(below, above) < 0.001 and below + above > 0.99:
        yield note("off-centre")
    elif not (exact or share) and min(below, above) == 0 and estimand.kind not in _OF_QUANTILES:
        yield note("extreme", what="the estimate")
    if below + above < 0.75 and not share and not any(estimand.open_ends):
        what = "the standard error is" if exact else "the interval is"
        doubt = not exact and below + above < 0.5 and not _survives_ties(method, interval)
        yield note("tied", doubt, share=1 - below - above, what=what, remedy=_for_ties(estimand))


def _survives_ties(method: IntervalMethod, interval: Interval) -> bool:
    """Ties make percentiles coarse, but they then cover more than their level."""
    estimand = method.estimand
    if estimand.kind == "quantile":
        return True
    if not isinstance(method, Percentile | Expanded) or estimand.fewest < ENOUGH_FOR_TIES:
        return False
    return estimand.kind in _OF_QUANTILES or interval.low < interval.high


def _for_ties(estimand: Estimand) -> str:
    if estimand.kind not in _OF_QUANTILES:
        return "The statistic moves in steps, so read each end as right to about one step."
    smoother = "std" if estimand.kind == "spread" else "The mean, or the share of rows beyond it,"
    cause = "Many rows have the same value" if estimand.fewest >= TINY else "There are few values"
    return f"{cause}. {smoother} would show smaller changes."


def _of_no_variation(estimand: Estimand) -> Note:
    """Ties can fix a quantile, though its column varies. The population's is then that value."""
    if estimand.kind not in _OF_QUANTILES or estimand.quantile is not None:
        return note("constant")
    return replace(note("constant", estimand.fewest < ENOUGH_FOR_TIES), remedy=_for_ties(estimand))


def for_counts(found: Note) -> Note:
    """With `counts`, no variation most often means that rows of totals were taken for copies."""
    remedy = (
        "A row with a count stands for that many identical rows. For totals such as conversions "
        "out of visitors, give each outcome its own row and count: converted, and not."
    )
    return replace(found, remedy=remedy) if found.code == "constant" else found


def _is_flat(estimand: Estimand) -> bool:
    assert estimand.quantile is not None
    least, most = estimand.quantile.at(np.array([0, estimand.quantile.n - 1]))
    return bool(least == most)


def of_bias(distribution: BootstrapDistribution) -> Iterator[Note]:
    """Of a statistic whose form is unknown, such as an entropy.

    The mean of the replicates does not show it beside ties, or where blocks are joined.
    """
    estimand = distribution.estimand
    may_have = estimand.kind == "opaque" and estimand.scheme.is_multinomial
    if may_have and sum(distribution.below_and_above) >= 0.75:
        ratio = distribution.bias / distribution.standard_error
        if abs(ratio) > MOST_BIAS:
            yield note("biased", ratio=abs(ratio), side="above" if ratio > 0 else "below")


def of_tails(distribution: BootstrapDistribution) -> Iterator[Note]:
    """A variance's relative error is sqrt((kurtosis - 1) / n)."""
    estimand = distribution.estimand
    if estimand.kind not in VARIANCES or estimand.dependence != "rows":
        return
    if rests_on_tiny_strata(estimand) and estimand.fewest <= MOST_DELETIONS:
        return  # The rows' own kurtosis is checked.
    power = 2 if estimand.kind == "deviation" else 1
    sides = [(g, s) for g, s in zip(estimand.groups, distribution.sides, strict=True) if s.estimate]
    parts = [side.estimate**2 / group.effective for group, side in sides]
    found: list[Note] = []
    for (group, side), part in zip(sides, parts, strict=True):
        kurtosis = 1 + group.effective * (power * side.error / side.estimate) ** 2
        use: VarianceUse = "alone" if part > 0.8 * sum(parts) else "offset"
        found += of_kurtosis(kurtosis, group.units, use)
    if estimand.floor is not None:  # The interval of a ratio holds.
        found = [replace(each, doubt=False) for each in found]
    yield from gravest(found)


def _of_highest_moment(distribution: BootstrapDistribution) -> Iterator[Note]:
    """Of a covariance, or a function or formula that names no variance or skewness."""
    estimand = distribution.estimand
    if estimand.kind == "shape" or distribution.constant:
        return
    if not (moment := distribution.highest_moment):
        return
    if moment.order > 2:
        yield from of_shape(moment.kurtosis, moment.rows)
    elif moment.size:
        use: VarianceUse = "alone" if moment.rows < 80 else "offset"
        yield from of_kurtosis(moment.kurtosis, moment.rows, use, "covariance")
    elif estimand.kind == "opaque":
        yield from of_kurtosis(moment.kurtosis, moment.rows, "offset")


def _of_order(bounds: ConfidenceBounds, interval: Interval, tail: float) -> Iterator[Note]:
    far = bounds.distribution.estimand.far_quantile
    ends = {"below": (interval.low, "less"), "above": (interval.high, "greater")}
    sides = [k for k, (end, free) in ends.items() if math.isinf(end) and bounds.alternative != free]
    if far and sides and max(far.chances) > tail:
        needed = rows_to_bound(far.q, tail)
        yield note("unbounded", side=" or ".join(sides), needed=needed)
