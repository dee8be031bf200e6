"""The rule behind `method="auto"`: one ordered table. docs/coverage.md has the evidence for it."""

import math
from collections.abc import Callable
from typing import NamedTuple

from howsure.inference.base import IntervalMethod
from howsure.inference.bootstrap_intervals import (
    Basic,
    Expanded,
    ExpandedBCa,
    LogStudentized,
    Percentile,
    Stretched,
    Studentized,
    Symmetric,
)
from howsure.inference.closed_form import (
    Envelope,
    Likelihood,
    Newcombe,
    Order,
    Pooled,
    Satterthwaite,
    T,
    Wilson,
)
from howsure.inference.distribution import BootstrapDistribution, Estimand
from howsure.inference.inverted import Inverted
from howsure.inference.jackknife import MOST_DELETIONS, distinct_values, standard_error
from howsure.inference.long_tails import StretchedBCa, StretchedPercentile
from howsure.inference.padded import Padded
from howsure.schemes.stratified import TINY

UNEQUAL = 5  # From this ratio of group sizes, the skew of the smaller group decides the tails.
LARGE = 20_000  # From here the methods agree, and each resample's standard error is not needed.
FEW_CLUSTERS = 4  # Up to here the jackknife covers alone, and the wild test only adds width.
TOO_FEW_CLUSTERS = 5  # Up to here they have too few different resamples to improve on t.
FEW_VALUES = 8  # The influence values of a table of counts, or of a quantile, take no more.
FEW_DEGREES = 30
FEW_ROWS = 10  # Below this, resamples of a slope or correlation are too wild for percentiles.
MANY_UNITS = 2000
MANY_SHARES = 200  # A variance that this many units share equally is known to about 7%.
_MEANS = ("mean", "sum", "loss", "ratio", "proportion", "f1")


class Rule(NamedTuple):
    """It fits if the estimand meets `condition`, and the replicates meet any `confirmation`."""

    words: str
    method: type[IntervalMethod]
    condition: Callable[[Estimand], object]
    confirmation: Callable[[BootstrapDistribution], object] | None = None


def are_unequal(estimand: Estimand) -> bool:
    return max(group.units for group in estimand.groups) >= UNEQUAL * estimand.fewest


def _is_flat(found: BootstrapDistribution) -> bool:
    return found.constant or any(side.error == 0 for side in found.sides)


def _can_borrow_variance(found: BootstrapDistribution) -> bool:
    """A group that has met no rare value yet may vary as much as the other does."""
    return (
        _is_flat(found)
        and any(side.error for side in found.sides)
        and found.is_constant_by_chance()
    )


def _has_independent_trials(estimand: Estimand) -> bool:
    """A share of clusters is better served by the bootstrap-t, if it is a statistic of sums."""
    of_rows = estimand.dependence == "rows" or estimand.groups[0].binomial
    return (of_rows or not estimand.smooth) and (estimand.is_one_share or not estimand.matched)


def _may_divide_counts(estimand: Estimand) -> bool:
    forms = ("ratio", "smooth", "opaque")
    return estimand.is_table and estimand.kind in forms and not estimand.is_share


def _divides_counts(found: BootstrapDistribution) -> bool:
    """If so, an empty cell makes it infinite. BCa covers better for the rest, such as kappa."""
    if not (profile := found.profile):
        return False
    return found.estimand.kind == "ratio" or math.isinf(profile.values[-1] - profile.values[0])


def _is_function(estimand: Estimand) -> bool:
    return estimand.kind == "opaque" and estimand.scheme.is_multinomial


def _jackknife_helps(found: BootstrapDistribution) -> bool:
    """It must cost no more than the resamples did, and ties must not leave it flat."""
    units = sum(group.units for group in found.estimand.groups)
    if (
        min(units, MOST_DELETIONS // 5) > len(found.all_replicates)
        or sum(found.below_and_above) < 0.75
    ):
        return False
    return all(each.influence.any() for each in found.jackknife)


def _has_any_form(estimand: Estimand) -> bool:
    """A statistic of sums that may be skewed either way, such as an odds ratio."""
    is_short_series = estimand.dependence == "series" and _is_small(estimand)
    known = estimand.smooth and (estimand.scheme.is_multinomial or is_short_series)
    is_long_slope = estimand.kind == "slope" and not _is_small(estimand)
    return known and (estimand.kind in ("smooth", "shape") or is_long_slope)


def _is_of_clusters(estimand: Estimand) -> bool:
    return estimand.smooth and estimand.scheme.is_multinomial and estimand.dependence == "clusters"


def _suits_survey_interval(estimand: Estimand) -> bool:
    """Resamples within small strata show no skew. A share's skew is known from its limits."""
    group = estimand.groups[0]
    if not (estimand.smooth and estimand.scheme.is_multinomial):
        return False
    if group.strata > 1 and group.units < TINY * group.strata:
        return True
    is_share = estimand.is_share and estimand.effect is None
    return _is_of_clusters(estimand) and _is_small(estimand) and (group.strata > 1 or is_share)


def _is_small(estimand: Estimand) -> bool:
    return all(group.units <= MOST_DELETIONS for group in estimand.groups)


def _is_continuous(found: BootstrapDistribution) -> bool:
    """Whether the influence values have a tail to judge, and agree with the replicates.

    Those of a function that jumps take few values, or give a very different standard error.
    """
    if not _jackknife_helps(found) or not all(each.is_complete for each in found.jackknife):
        return False
    varied = found.highest_moment is not None or any(
        distinct_values(each) > min(FEW_VALUES, each.units.total / 2) for each in found.jackknife
    )
    return varied and 2 / 3 < standard_error(found.jackknife) / found.robust_error < 2


def _compares_cluster_means(estimand: Estimand) -> bool:
    """The groups' skews mostly cancel, and what BCa sees of skew is the noise of large clusters."""
    compares = estimand.effect and estimand.kind in _MEANS and not are_unequal(estimand)
    return bool(compares) and _is_of_clusters(estimand) and _is_small(estimand)


def _may_be_skewed(estimand: Estimand) -> bool:
    any_form = _is_function(estimand) or _has_any_form(estimand)
    of_clusters = _is_of_clusters(estimand) and not _compares_cluster_means(estimand)
    return _is_small(estimand) and (any_form or of_clusters)


def _has_two_long_tails(estimand: Estimand) -> bool:
    """Whether its influence values are products, or differences of squares."""
    divides_variances = estimand.floor is not None and estimand.kind in ("variance", "deviation")
    suits = estimand.kind in ("slope", "correlation") or divides_variances
    of_rows = estimand.dependence in ("rows", "pairs") and estimand.scheme.is_multinomial
    fits = _is_small(estimand) and estimand.fewest >= FEW_ROWS and not estimand.reads_dummy
    return suits and of_rows and estimand.smooth and fits


def _is_other_of_series(estimand: Estimand) -> bool:
    is_mean = estimand.smooth and estimand.kind in ("mean", "sum", "loss", "ratio")
    return estimand.dependence == "series" and not (is_mean or _has_any_form(estimand))


def _has_too_few_units(estimand: Estimand) -> bool:
    is_symmetric = estimand.kind in _MEANS and (not estimand.effect or estimand.effect.has_units)
    few_clusters = estimand.dependence == "clusters" and estimand.fewest <= TOO_FEW_CLUSTERS
    return estimand.fewest <= 3 or (few_clusters and is_symmetric)


def _is_coarse_quantile(estimand: Estimand) -> bool:
    """Few units lie near it, so its replicates stop short of where the truth may be."""
    far, degrees = estimand.far_quantile, estimand.groups[0].degrees
    in_clusters, outer = estimand.dependence == "clusters", far and abs(far.q - 0.5) > 0.25
    if estimand.kind == "quantile" and degrees is not None:
        return bool(in_clusters or outer or degrees < FEW_DEGREES)
    return bool(in_clusters and outer)


def _has_wide_percentiles(estimand: Estimand) -> bool:
    """Repeated rows already make these resamples vary more than samples do."""
    compares_quantiles = estimand.kind == "quantile" and estimand.effect is not None
    of_ranks = estimand.kind in ("spread", "correlation", "rough") and not estimand.smooth
    return (compares_quantiles or of_ranks) and estimand.dependence in ("rows", "pairs")


def _is_one_ratio(estimand: Estimand) -> bool:
    return estimand.kind == "ratio" and _is_one_of_rows(estimand)


def _has_unequal_tails(estimand: Estimand) -> bool:
    """The skews of two like groups cancel, unless the effect is divided by their spread."""
    if estimand.effect:
        return estimand.effect.reads == "spread" or are_unequal(estimand)
    return estimand.kind in _MEANS


def _is_one_of_rows(estimand: Estimand) -> bool:
    return estimand.effect is None and estimand.dependence != "clusters"


def _has_few_clusters(estimand: Estimand) -> bool:
    facts = estimand.coefficient
    by_default = facts and facts.scheme_is_default and estimand.scheme.imposes_null
    return bool(facts and by_default and facts.units <= FEW_CLUSTERS)


def _has_known_variance(estimand: Estimand) -> bool:
    facts = estimand.coefficient
    if not facts or estimand.block is not None or facts.units < MANY_UNITS:
        return False
    return facts.units_behind_variances() >= MANY_SHARES


# Each test of `e` is known before any resample is drawn. Each test of `d` reads the replicates.
RULES = (
    Rule(
        f"A coefficient under `Wild()`, the default for clusters if there are over {FEW_CLUSTERS}",
        Inverted,
        lambda e: not Inverted.objection(e) and not _has_few_clusters(e),
    ),
    Rule(
        "An odds ratio, risk ratio or other ratio of counts, if no cell is empty",
        Likelihood,
        _may_divide_counts,
        _divides_counts,
    ),
    Rule(
        "A logistic or Poisson coefficient, effect or prediction, or a weighted sum of them, under "
        "Dirichlet weights",
        Satterthwaite,
        lambda e: e.kind == "model" and e.scheme.draws == "weights" and not e.is_nonlinear,
    ),
    Rule(
        "Any other such coefficient, effect or prediction; any other expression of coefficients",
        Envelope,
        lambda e: e.kind == "model",
    ),
    Rule(
        "A coefficient with few events, unless `Wild` or `Residual` was asked for",
        Padded,
        lambda e: e.coefficient and e.coefficient.rare_events,
    ),
    Rule(
        f"A coefficient of 2 or 3 units, unless under `Bayesian`; by default, of {FEW_CLUSTERS} "
        "clusters too",
        T,
        lambda e: _has_few_clusters(e) or (e.coefficient and e.smooth and e.coefficient.units <= 3),
    ),
    Rule(
        f"A coefficient of {MANY_UNITS:,} units or more, if {MANY_SHARES} in effect share each "
        "coefficient's variance; not for a series",
        Expanded,
        _has_known_variance,
    ),
    Rule(
        f"Of {FEW_ROWS} to {MOST_DELETIONS:,} rows or pairs: a slope or `corr`, unless of a dummy; "
        "the ratio of two groups' variances",
        StretchedPercentile,
        _has_two_long_tails,
    ),
    Rule(
        "Any other coefficient, unless under `Bayesian`",
        Symmetric,
        lambda e: e.coefficient and e.smooth,
    ),
    Rule("`count()` of all independent rows, which is exact", Percentile, lambda e: e.is_fixed),
    Rule(
        "A sum or difference of shares that no resample changes; a rate with no events",
        Padded,
        lambda e: e.sum_of_shares,
        lambda d: d.constant,
    ),
    Rule("A share that no resample changes", Wilson, lambda e: not Wilson.objection(e), _is_flat),
    Rule(
        "Two shares, of which no resample changes one",
        Newcombe,
        lambda e: not Newcombe.objection(e),
        _is_flat,
    ),
    Rule(
        "Two groups, where one holds a single value that the other has too; not for quantiles",
        Pooled,
        lambda e: (
            not Pooled.objection(e) and e.kind not in ("quantile", "extreme", "spread", "rough")
        ),
        _can_borrow_variance,
    ),
    Rule(
        "A `min` or `max` under `Subsample`, or under a `Parametric` distribution that ends there",
        Basic,
        lambda e: e.scheme.models_tail and any(e.open_ends),
        lambda d: not d.estimand.is_parametric or d.population_value is not None,
    ),
    Rule(
        "`Bayesian`, `Subsample` or `Parametric`", Expanded, lambda e: not e.scheme.keeps_variance
    ),
    Rule(
        "One quantile of independent rows; a `min` or `max`",
        Order,
        lambda e: not Order.objection(e),
    ),
    Rule(
        f"Of a series, anything but a mean, sum or ratio, or a formula of sums over up to "
        f"{MOST_DELETIONS:,} points; a quantile of stratified or crossed clusters, or of strata "
        f"with under {FEW_DEGREES} degrees of freedom; one outside the quartiles, with strata or "
        "clusters",
        Envelope,
        lambda e: _is_other_of_series(e) or _is_coarse_quantile(e),
    ),
    Rule(
        "A share or a model score, such as a mean of 0/1 data, `f1`, `auc` or superiority; with "
        "clusters, only if it is not of sums or each has one row",
        Wilson,
        lambda e: _has_independent_trials(e) and not Wilson.objection(e),
    ),
    Rule(
        "The same, in two separate groups",
        Newcombe,
        lambda e: _has_independent_trials(e) and not Newcombe.objection(e),
    ),
    Rule(
        f"2 or 3 units in a group; a mean, or a difference of means, of up to {TOO_FEW_CLUSTERS} "
        "clusters",
        T,
        _has_too_few_units,
    ),
    Rule(
        "A square, product or absolute value within 3 standard errors of 0",
        Expanded,
        lambda e: e.is_flat_at_zero,
        lambda d: abs(d.estimate) < 3 * d.robust_error,  # Standard errors vanish at 0.
    ),
    Rule(
        f"A statistic of sums, in strata that average under {TINY} units; with up to "
        f"{MOST_DELETIONS:,} clusters, in any strata, or if it is one share",
        Satterthwaite,
        _suits_survey_interval,
    ),
    Rule(
        f"Up to {MOST_DELETIONS:,} units with varied influence values: a function, a statistic of "
        "clusters' sums, or another such as `skew` or `std(x) / mean(x)`",
        StretchedBCa,
        _may_be_skewed,
        _is_continuous,
    ),
    Rule(
        "Any other variance, standard deviation or `rmse`",
        Stretched,
        lambda e: e.smooth and not Stretched.objection(e),
    ),
    Rule("Any other function, without heavy ties", ExpandedBCa, _is_function, _jackknife_helps),
    Rule(
        "Of rows or pairs: a comparison or formula of quantiles; `iqr`, `mad` or `spearman`",
        Percentile,
        _has_wide_percentiles,
    ),
    Rule(
        f"Any other statistic that is not of sums; means of up to {MOST_DELETIONS:,} clusters in "
        "two groups of like size",
        Expanded,
        lambda e: not e.smooth or _compares_cluster_means(e),
    ),
    Rule(
        "A ratio that some resamples make infinite, such as the cost of each of a few sales",
        ExpandedBCa,
        _is_one_ratio,
        lambda d: any(d.infinite_shares),
    ),
    Rule("Any other ratio of means or sums, without clusters", LogStudentized, _is_one_ratio),
    Rule(
        "Without clusters: one mean, sum or mean loss; Cohen's d; or two groups, "
        f"one {UNEQUAL} or more times the size of the other",
        Studentized,
        lambda e: e.dependence != "clusters" and _has_unequal_tails(e),
    ),
    Rule(
        f"Any other formula of sums; one statistic of {LARGE:,} rows or more",
        ExpandedBCa,
        lambda e: _has_any_form(e) or (_is_one_of_rows(e) and e.fewest >= LARGE),
    ),
    Rule("Anything else, such as two groups' means", Symmetric, lambda e: True),
)


def _candidates(estimand: Estimand) -> list[Rule]:
    """The rules whose conditions hold, up to the first that needs no confirmation."""
    if "rules" not in estimand.decisions:
        places = []
        for place, rule in enumerate(RULES):
            if rule.condition(estimand):
                places.append(place)
                if not rule.confirmation:
                    break
        estimand.decisions["rules"] = places
    return [RULES[place] for place in estimand.decisions["rules"]]


def expected_method(estimand: Estimand) -> type[IntervalMethod]:
    """The choice before any resample is drawn, which says what the resamples must supply."""
    if estimand.transformed:
        return expected_method(estimand.transformed.inner)
    return _candidates(estimand)[-1].method


def default_method(found: BootstrapDistribution) -> type[IntervalMethod]:
    """The first rule that fits decides."""
    rules = _candidates(found.estimand)
    return next(rule.method for rule in rules if not rule.confirmation or rule.confirmation(found))


def has_skewed_pivot(estimand: Estimand) -> bool:
    """Whether a two-sided test should double one tail, in place of taking absolute values."""
    method = expected_method(estimand)
    return (method.needs_errors and not method.is_symmetric) or are_unequal(estimand)
