"""The cases that the rules of `auto` tell apart, as tests of an estimand or of its replicates."""

import math

from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import (
    MOST_DELETIONS,
    distinct_values,
    satterthwaite_degrees,
    standard_error,
)
from howsure.schemes.multiway import Multiway
from howsure.schemes.stratified import TINY
from howsure.statistics.kinds import FORMULAS, VARIANCES

UNEQUAL = 5  # From this ratio of group sizes, the skew of the smaller group decides the tails.
UNEVEN = 3  # From this one, their long tails no longer offset each other.
LARGE = 20_000  # From here the methods agree, and each resample's standard error is not needed.
FEW_CLUSTERS = 4  # Up to here the jackknife covers alone, and the wild test only adds width.
TOO_FEW_CLUSTERS = 5  # Up to here they have too few different resamples to improve on t.
FEW_VALUES = 8  # The influence values of a table of counts, or of a quantile, take no more.
FEW_ROWS = 10  # Below this, resamples of a slope or correlation are too wild for percentiles.
WEAK = 0.3  # Two scores that correlate more have like errors, which then cancel.
FEW_DISCORDANT = 5  # With fewer, percentiles stop short of how many more there may be.
MANY_UNITS = 2000
MANY_SHARES = 200  # A variance that this many units share equally is known to about 7%.
_MEANS = ("mean", "sum", "loss", "ratio", "proportion", "f1")


def are_unequal(estimand: Estimand, times: int = UNEQUAL) -> bool:
    return max(group.units for group in estimand.groups) >= times * estimand.fewest


def subtracts_like_groups(estimand: Estimand) -> bool:
    """Whether it is a difference of small groups, neither with three times the other's units."""
    is_difference = estimand.effect is not None and estimand.floor is None
    return is_difference and not are_unequal(estimand, UNEVEN) and _is_small(estimand)


def skews_cancel(found: BootstrapDistribution) -> bool:
    """They do not if one group has nine tenths of the variance. If they do, BCa follows noise."""
    errors = [side.error for side in found.compared]
    return subtracts_like_groups(found.estimand) and max(errors) < 3 * min(errors)


def is_flat(found: BootstrapDistribution) -> bool:
    return found.constant or any(side.error == 0 for side in found.sides)


def can_borrow_variance(found: BootstrapDistribution) -> bool:
    """A group that has met no rare value yet may vary as much as the other does."""
    return (
        is_flat(found) and any(side.error for side in found.sides) and found.is_constant_by_chance()
    )


def has_independent_trials(estimand: Estimand) -> bool:
    """A share of clusters is better served by the bootstrap-t, if it is a statistic of sums."""
    of_rows = estimand.dependence == "rows" or estimand.groups[0].binomial
    return (of_rows or not estimand.smooth) and (estimand.is_one_share or not estimand.matched)


def compares_domains(estimand: Estimand) -> bool:
    """Two sets of a sample's rows. With clusters, only by a score that is not of sums."""
    suits = estimand.dependence == "rows" or (
        estimand.dependence == "clusters" and not estimand.smooth
    )
    return suits and estimand.matched and estimand.scheme.is_multinomial


def compares_shares_of_series(estimand: Estimand) -> bool:
    are_shares = estimand.is_share and not estimand.is_one_share
    return are_shares and estimand.smooth and estimand.dependence == "series"


def share_no_time_points(found: BootstrapDistribution) -> bool:
    """Or it makes little difference. Otherwise what a time point adds to both groups cancels."""
    estimand = found.estimand
    have_one_row = all(group.row_trials <= group.units for group in estimand.groups)
    return estimand.are_periods or have_one_row or abs(found.correlation) < WEAK


def _has_usual_scheme(estimand: Estimand) -> bool:
    return estimand.scheme.is_multinomial or estimand.scheme.is_serial


def compares_scores(estimand: Estimand) -> bool:
    """Of the same units. Few may differ in them, either way, so their skew is mostly noise."""
    shares = estimand.sum_of_shares
    compares = estimand.compares_models or (shares is not None and shares.is_difference)
    return compares and _has_usual_scheme(estimand)


def subtracts_shares(estimand: Estimand) -> bool:
    return estimand.smooth and estimand.sum_of_shares is not None and compares_scores(estimand)


def vary_alike(found: BootstrapDistribution) -> bool:
    """Of two models. If one has most of the variance, the difference has its skew."""
    errors = [side.error for side in found.inner_sides]
    return not (errors and found.estimand.smooth) or max(errors) < 2 * min(errors)


def subtracts_paired_shares(estimand: Estimand) -> bool:
    """Of rows, pairs or a series. Clusters would hide how many trials there are."""
    is_paired = estimand.sum_of_shares is not None and estimand.sum_of_shares.is_paired
    return is_paired and _has_usual_scheme(estimand) and estimand.dependence != "clusters"


def seldom_differ(found: BootstrapDistribution) -> bool:
    """Each discordant pair adds about 2 of Satterthwaite's degrees of freedom."""
    estimand, shares = found.estimand, found.estimand.sum_of_shares
    is_unweighted = shares is not None and not shares.is_weighted
    of_rows = (
        is_unweighted and subtracts_shares(estimand) and estimand.dependence in ("rows", "pairs")
    )
    return of_rows and satterthwaite_degrees(found.jackknife) < 2 * FEW_DISCORDANT


def may_divide_counts(estimand: Estimand) -> bool:
    forms = ("ratio", "smooth", "opaque")
    return estimand.is_table and estimand.kind in forms and not estimand.is_share


def divides_counts(found: BootstrapDistribution) -> bool:
    """If so, an empty cell makes it infinite. BCa covers better for the rest, such as kappa."""
    if not (profile := found.profile):
        return False
    if found.estimand.kind == "ratio":
        return True
    # One line through the cells is far from the profile of a difference of two such ratios.
    is_difference = (effect := found.estimand.effect) is not None and effect.has_units
    return math.isinf(profile.values[-1] - profile.values[0]) and not is_difference


def is_function(estimand: Estimand) -> bool:
    return estimand.kind == "opaque" and _has_usual_scheme(estimand)


def is_function_of_few_degrees(estimand: Estimand) -> bool:
    of_design = estimand.dependence == "series" or rests_on_tiny_strata(estimand)
    return is_function(estimand) and of_design


def has_any_form(estimand: Estimand) -> bool:
    """A statistic of sums that may be skewed either way, such as an odds ratio."""
    known = estimand.smooth and estimand.scheme.is_multinomial
    is_long_slope = estimand.kind == "slope" and not _is_small(estimand)
    return known and (estimand.kind in FORMULAS or is_long_slope)


def is_skewed_formula(estimand: Estimand) -> bool:
    return has_any_form(estimand) and (estimand.is_table or not subtracts_like_groups(estimand))


def _is_of_clusters(estimand: Estimand) -> bool:
    return estimand.smooth and estimand.scheme.is_multinomial and estimand.dependence == "clusters"


def rests_on_tiny_strata(estimand: Estimand) -> bool:
    group = estimand.groups[0]
    return group.strata > 1 and (group.units < TINY * group.strata or group.in_tiny_strata > 1 / 3)


def suits_survey_interval(estimand: Estimand) -> bool:
    """Resamples within small strata show no skew. A share's skew is known from its limits."""
    group = estimand.groups[0]
    if not (estimand.smooth and estimand.scheme.is_multinomial):
        return False
    if rests_on_tiny_strata(estimand):
        return True
    is_share = estimand.is_share and estimand.effect is None
    return _is_of_clusters(estimand) and _is_small(estimand) and (group.strata > 1 or is_share)


def _is_small(estimand: Estimand) -> bool:
    return all(group.units <= MOST_DELETIONS for group in estimand.groups)


def is_continuous(found: BootstrapDistribution) -> bool:
    """Whether the influence values have a tail to judge, and agree with the replicates.

    Those of a function that jumps take few values, or give a very different standard error.
    """
    if not found.jackknife_helps or not all(each.is_complete for each in found.jackknife):
        return False
    varied = found.highest_moment is not None or any(
        distinct_values(each) > min(FEW_VALUES, each.units.total / 2) for each in found.jackknife
    )
    return varied and 2 / 3 < standard_error(found.jackknife) / found.robust_error < 2


def _compares_cluster_means(estimand: Estimand) -> bool:
    """The groups' skews mostly cancel, and what BCa sees of skew is the noise of large clusters."""
    compares = estimand.effect and estimand.kind in _MEANS and not are_unequal(estimand)
    return bool(compares) and _is_of_clusters(estimand) and _is_small(estimand)


def compares_like_clusters(estimand: Estimand) -> bool:
    is_difference = _is_of_clusters(estimand) and subtracts_like_groups(estimand)
    return is_difference or _compares_cluster_means(estimand)


def _has_uneven_rows(estimand: Estimand) -> bool:
    """The smaller group's long tail is then not offset by the other's."""
    has_enough = estimand.dependence == "rows" and estimand.fewest >= FEW_ROWS
    return has_enough and are_unequal(estimand, UNEVEN)


def has_one_small_group(estimand: Estimand) -> bool:
    are_uneven = are_unequal(estimand) if estimand.are_periods else _has_uneven_rows(estimand)
    return are_uneven and estimand.fewest <= MOST_DELETIONS


def _divides_variances(estimand: Estimand) -> bool:
    return estimand.floor is not None and estimand.kind in VARIANCES


def divides_unequal_groups(estimand: Estimand) -> bool:
    """A ratio of variances. `mover` cannot take them all, as when the groups are domains."""
    is_of_sums = estimand.smooth and estimand.scheme.is_multinomial
    return is_of_sums and _divides_variances(estimand) and _has_uneven_rows(estimand)


def subtracts_variances(estimand: Estimand) -> bool:
    """The skews of two deviations mostly cancel, unless they rest on clusters."""
    is_skewed = estimand.kind == "variance" or estimand.dependence == "clusters"
    return is_skewed and estimand.floor is None and _is_small(estimand)


def may_be_skewed(estimand: Estimand) -> bool:
    any_form = is_function(estimand) or has_any_form(estimand)
    of_clusters = _is_of_clusters(estimand) and not _compares_cluster_means(estimand)
    return _is_small(estimand) and (any_form or of_clusters or divides_unequal_groups(estimand))


def has_two_long_tails(estimand: Estimand) -> bool:
    """Whether its influence values are products, or differences of squares."""
    divides_like = _divides_variances(estimand) and not divides_unequal_groups(estimand)
    suits = estimand.kind in ("slope", "correlation") or divides_like
    of_rows = estimand.dependence in ("rows", "pairs") and estimand.scheme.is_multinomial
    fits = _is_small(estimand) and estimand.fewest >= FEW_ROWS and not estimand.reads_dummy
    return suits and of_rows and estimand.smooth and fits


def may_be_spread(estimand: Estimand) -> bool:
    """One variance, or a formula of sums that is more than a mean, ratio, slope or correlation."""
    return estimand.effect is None and estimand.kind in VARIANCES + FORMULAS


def is_crossed(estimand: Estimand) -> bool:
    return isinstance(estimand.scheme, Multiway)


def is_crossed_amount(estimand: Estimand) -> bool:
    """One statistic of crossed clusters whose tail may be long."""
    may_be_long = estimand.kind in (*_MEANS, *VARIANCES, *FORMULAS, "opaque")
    of_shares = estimand.is_share or estimand.is_of_counts or estimand.sum_of_shares
    is_other = estimand.effect or estimand.coefficient or of_shares
    return is_crossed(estimand) and may_be_long and not is_other


def is_small_formula(estimand: Estimand) -> bool:
    return estimand.smooth and estimand.kind in FORMULAS and _is_small(estimand)


def _is_formula_of_series(estimand: Estimand) -> bool:
    return is_small_formula(estimand) and estimand.dependence == "series"


def is_other_of_series(estimand: Estimand) -> bool:
    is_mean = estimand.smooth and estimand.kind in ("mean", "sum", "loss", "ratio")
    has_own_rule = is_mean or _is_formula_of_series(estimand) or is_function(estimand)
    return estimand.dependence == "series" and not (has_own_rule or _varies_widely(estimand))


def has_too_few_units(estimand: Estimand) -> bool:
    is_symmetric = estimand.kind in _MEANS and (not estimand.effect or estimand.effect.has_units)
    few_clusters = estimand.dependence == "clusters" and estimand.fewest <= TOO_FEW_CLUSTERS
    return estimand.fewest <= 3 or (few_clusters and is_symmetric)


def is_coarse_quantile(estimand: Estimand) -> bool:
    """Few units lie near it, so its replicates stop short of where the truth may be."""
    of_rows = estimand.dependence != "clusters"
    return estimand.kind == "quantile" and of_rows and rests_on_tiny_strata(estimand)


def _varies_widely(estimand: Estimand) -> bool:
    """Repeated rows already make these resamples vary more than samples do."""
    compares_quantiles = estimand.kind == "quantile" and estimand.effect is not None
    of_ranks = estimand.kind in ("spread", "correlation", "rough") and not estimand.smooth
    return compares_quantiles or of_ranks


def has_wide_percentiles(estimand: Estimand) -> bool:
    """Of clusters, only if two groups' spreads are compared: their skews then cancel."""
    if estimand.dependence == "clusters":
        return estimand.kind == "spread" and bool(estimand.effect) and estimand.fewest >= FEW_ROWS
    return _varies_widely(estimand) and estimand.dependence in ("rows", "pairs")


def is_one_ratio(estimand: Estimand) -> bool:
    return estimand.kind == "ratio" and is_one_of_rows(estimand)


def has_unequal_tails(estimand: Estimand) -> bool:
    """The skews of two like groups cancel, unless the effect is divided by their spread."""
    if estimand.effect:
        return estimand.is_standardized or are_unequal(estimand)
    return estimand.kind in _MEANS or _is_formula_of_series(estimand)


def is_one_of_rows(estimand: Estimand) -> bool:
    return estimand.effect is None and estimand.dependence != "clusters"


def has_few_clusters(estimand: Estimand) -> bool:
    facts = estimand.coefficient
    by_default = facts and facts.scheme_is_default and estimand.scheme.imposes_null
    return bool(facts and by_default and facts.units <= FEW_CLUSTERS)


def has_known_variance(estimand: Estimand) -> bool:
    facts = estimand.coefficient
    if not facts or estimand.block is not None or facts.units < MANY_UNITS:
        return False
    return facts.units_behind_variances() >= MANY_SHARES
