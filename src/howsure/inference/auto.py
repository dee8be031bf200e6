"""The rule behind `method="auto"`: one ordered table. docs/coverage.md has the evidence for it."""

from collections.abc import Callable
from typing import NamedTuple

from howsure.inference import cases
from howsure.inference.base import IntervalMethod
from howsure.inference.bootstrap_intervals import (
    Basic,
    Expanded,
    ExpandedBCa,
    Influence,
    LogStudentized,
    Percentile,
    Stretched,
    Studentized,
    Symmetric,
)
from howsure.inference.cases import (
    FEW_CLUSTERS,
    FEW_ROWS,
    LARGE,
    MANY_SHARES,
    MANY_UNITS,
    TOO_FEW_CLUSTERS,
    UNEQUAL,
    WEAK,
)
from howsure.inference.closed_form import (
    Likelihood,
    Newcombe,
    Pooled,
    Satterthwaite,
    T,
    Wilson,
)
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.envelope import Envelope
from howsure.inference.estimand import Estimand
from howsure.inference.inverted import Inverted
from howsure.inference.jackknife import MOST_DELETIONS
from howsure.inference.long_tails import StretchedBCa, StretchedPercentile
from howsure.inference.moments import STRONG_SKEW, skewness_of
from howsure.inference.mover import Mover
from howsure.inference.padded import Padded
from howsure.inference.quantile_intervals import Order, Woodruff
from howsure.schemes.stratified import SMALL, TINY


class Rule(NamedTuple):
    """It fits if the estimand meets `condition`, and the replicates meet any `confirmation`."""

    words: str
    method: type[IntervalMethod]
    condition: Callable[[Estimand], object]
    confirmation: Callable[[BootstrapDistribution], object] | None = None


# Each test of `e` is known before any resample is drawn. Each test of `d` reads the replicates.
RULES = (
    Rule(
        f"A coefficient under `Wild()`, the default for clusters if there are over {FEW_CLUSTERS}",
        Inverted,
        lambda e: not Inverted.objection(e) and not cases.has_few_clusters(e),
    ),
    Rule(
        "An odds ratio, risk ratio or other ratio of counts, if no cell is empty",
        Likelihood,
        cases.may_divide_counts,
        cases.divides_counts,
    ),
    Rule(
        "An expression of coefficients that is not linear; of a series, any such expression, or a "
        "logistic or Poisson coefficient; one `recall` at a precision",
        Envelope,
        lambda e: e.thresholds or (e.kind == "model" and (e.is_nonlinear or e.block)),
    ),
    Rule(
        "Any other logistic or Poisson coefficient, effect or prediction; any other expression of "
        "coefficients",
        Satterthwaite,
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
        lambda e: (
            cases.has_few_clusters(e) or (e.coefficient and e.smooth and e.coefficient.units <= 3)
        ),
    ),
    Rule(
        f"A coefficient of {MANY_UNITS:,} units or more, if {MANY_SHARES} in effect share each "
        "coefficient's variance; not for a series",
        Expanded,
        cases.has_known_variance,
    ),
    Rule("`count()` of all independent rows, which is exact", Percentile, lambda e: e.is_fixed),
    Rule(
        f"Two domains' shares or scores, if they correlate by under {WEAK}; with clusters, only if "
        "they are not of sums",
        Newcombe,
        lambda e: (
            cases.compares_domains(e) and e.kind != "best_score" and not Newcombe.objection(e)
        ),
        lambda d: abs(d.correlation) < WEAK,
    ),
    Rule(
        "Two groups' or periods' shares in a series, unless they share time points and correlate "
        f"by {WEAK} or more",
        Newcombe,
        lambda e: cases.compares_shares_of_series(e) and not Newcombe.objection(e),
        cases.share_no_time_points,
    ),
    Rule(
        "Without clusters, a difference of two shares of the same rows or pairs, such as two "
        "accuracies, or of other unweighted scores that under 5 rows vary; a sum of shares that no "
        "resample changes; a rate with no events",
        Padded,
        lambda e: e.sum_of_shares,
        lambda d: cases.subtracts_paired_shares(d.estimand) or d.constant or cases.seldom_differ(d),
    ),
    Rule(
        "A share that no resample changes; two such get `newcombe`",
        Wilson,
        lambda e: not Wilson.objection(e),
        cases.is_flat,
    ),
    Rule(
        "Two groups, where one holds a single value that the other has too; not for quantiles",
        Pooled,
        lambda e: (
            not Pooled.objection(e) and e.kind not in ("quantile", "extreme", "spread", "rough")
        ),
        cases.can_borrow_variance,
    ),
    Rule(
        f"Of {FEW_ROWS} to {MOST_DELETIONS:,} rows or pairs: a slope or `corr`, unless of a dummy; "
        "the ratio of two like-sized groups' variances",
        StretchedPercentile,
        cases.has_two_long_tails,
    ),
    Rule(
        "Any other coefficient, unless of a series or under `Bayesian`",
        Symmetric,
        lambda e: e.coefficient and e.smooth and not e.block,
    ),
    Rule(
        "A `min` or `max` under `Subsample`, or under a `Parametric` distribution that ends there",
        Basic,
        lambda e: e.scheme.models_tail and any(e.open_ends),
        lambda d: not d.estimand.is_parametric or d.population_value is not None,
    ),
    Rule(
        "One quantile of independent rows; a `min` or `max`",
        Order,
        lambda e: e.scheme.keeps_variance and not Order.objection(e),
    ),
    Rule(
        "One quantile with weights, strata or clusters, or of a series",
        Woodruff,
        lambda e: not Woodruff.objection(e) and (e.scheme.keeps_variance or cases.is_crossed(e)),
    ),
    Rule(
        "Of crossed clusters: one mean, sum, ratio, variance or deviation, or a formula of sums "
        "such as `r2` or `skew`, unless of two-valued columns; a function with varied influence "
        "values",
        StretchedBCa,
        cases.is_crossed_amount,
        lambda d: d.estimand.kind != "opaque" or cases.is_continuous(d),
    ),
    Rule(
        "`Bayesian`, `Subsample` or `Parametric`; crossed clusters; except for a series, a "
        "variance or deviation of two values, if each has over a fifth of the rows",
        Expanded,
        lambda e: not e.scheme.keeps_variance or (e.is_near_peak and e.dependence != "series"),
    ),
    Rule(
        f"Two periods' variances or deviations, if the shorter has 3 to {MOST_DELETIONS:,} points",
        Mover,
        lambda e: e.are_periods and 3 <= e.fewest <= MOST_DELETIONS and not Mover.objection(e),
    ),
    Rule(
        "Of a series, anything but a mean, sum, ratio, function, statistic of several quantiles, "
        f"`spearman`, or formula of sums over up to {MOST_DELETIONS:,} points; two groups' "
        f"quantiles in tiny strata; a coefficient of a series, or if a stratum has under "
        f"{SMALL} units",
        Envelope,
        lambda e: (
            cases.is_other_of_series(e)
            or cases.is_coarse_quantile(e)
            or (e.coefficient and (e.block or e.groups[0].strata > 1))
        ),
    ),
    Rule(
        "A function of a series or of tiny strata, unless its replicates are strongly skewed",
        Envelope,
        cases.is_function_of_few_degrees,
        lambda d: not any(d.infinite_shares) and abs(skewness_of(d.replicates)) < STRONG_SKEW,
    ),
    Rule(
        "A share or a model score, such as a mean of 0/1 data, `f1`, `auc` or superiority, but "
        "not `recall` at a precision; with clusters, only if it is not of sums or each has one "
        "row. Two separate groups get `newcombe`",
        Wilson,
        lambda e: (
            cases.has_independent_trials(e) and e.kind != "best_score" and not Wilson.objection(e)
        ),
    ),
    Rule(
        f"2 or 3 units in a group; a mean, or a difference of means, of up to {TOO_FEW_CLUSTERS} "
        "clusters",
        T,
        cases.has_too_few_units,
    ),
    Rule(
        "A square, product or absolute value within 3 standard errors of 0",
        Expanded,
        lambda e: e.is_flat_at_zero,
        lambda d: abs(d.estimate) < 3 * d.robust_error,  # Standard errors vanish at 0.
    ),
    Rule(
        f"One covariance, skewness or kurtosis of up to {MOST_DELETIONS:,} units",
        StretchedBCa,
        cases.is_small_formula,
        lambda d: d.highest_moment and d.highest_moment.size and cases.is_continuous(d),
    ),
    Rule(
        f"A statistic of sums, in tiny strata (under {TINY} units); with up to {MOST_DELETIONS:,} "
        "clusters, in any strata, or if it is one share. Any other difference of shares in one "
        "sample or in pairs, or of `f1` or `mcc`",
        Satterthwaite,
        lambda e: cases.suits_survey_interval(e) or cases.subtracts_shares(e),
    ),
    Rule(
        "Any other difference of two models' scores: of sums, such as `log_loss` or `r2`, if "
        "neither has twice the other's standard error; if not of sums, without clusters",
        Envelope,
        lambda e: cases.compares_scores(e) and (e.smooth or e.dependence != "clusters"),
        cases.vary_alike,
    ),
    Rule(
        f"Any other formula of sums of two-valued columns, over up to {MOST_DELETIONS:,} units",
        ExpandedBCa,
        lambda e: e.is_of_counts,
    ),
    Rule(
        f"Separate groups' variances or deviations, if one has {FEW_ROWS} to {MOST_DELETIONS:,} "
        f"rows and the other three times as many; with up to {MOST_DELETIONS:,} units, any "
        "difference of variances, or of clusters' deviations",
        Mover,
        lambda e: (
            not Mover.objection(e)
            and (cases.has_one_small_group(e) or cases.subtracts_variances(e))
        ),
    ),
    Rule(
        f"Up to {MOST_DELETIONS:,} units with varied influence values: a function, a statistic of "
        "clusters' sums, or another such as `std(x) / mean(x)`; any other ratio of "
        f"variances, if one group has {FEW_ROWS} rows or more and the other three times as many. "
        "Not a difference of like groups",
        StretchedBCa,
        cases.may_be_skewed,
        lambda d: not cases.skews_cancel(d) and cases.is_continuous(d),
    ),
    Rule(
        "Such a difference, of a function",
        Influence,
        lambda e: (
            cases.is_function(e) and cases.subtracts_like_groups(e) and not Influence.objection(e)
        ),
        cases.is_continuous,
    ),
    Rule(
        "Any other variance, standard deviation or `rmse`",
        Stretched,
        lambda e: e.smooth and not Stretched.objection(e),
    ),
    Rule(
        "Any other function, without heavy ties",
        ExpandedBCa,
        cases.is_function,
        lambda d: d.jackknife_helps,
    ),
    Rule(
        "Of rows or pairs: a comparison or formula of quantiles; `iqr`, `mad` or `spearman`. "
        f"Of {FEW_ROWS} clusters or more in each group: a comparison of `iqr` or `mad`",
        Percentile,
        cases.has_wide_percentiles,
    ),
    Rule(
        f"Any other statistic that is not of sums; two groups of up to {MOST_DELETIONS:,} "
        "clusters, if of like size; any other such ratio of variances",
        Expanded,
        lambda e: (
            not e.smooth or cases.compares_like_clusters(e) or cases.divides_unequal_groups(e)
        ),
    ),
    Rule(
        "A ratio that some resamples make infinite, such as the cost of each of a few sales",
        ExpandedBCa,
        cases.is_one_ratio,
        lambda d: any(d.infinite_shares),
    ),
    Rule("Any other ratio of means or sums, without clusters", LogStudentized, cases.is_one_ratio),
    Rule(
        "Without clusters: one mean, sum or mean loss; a series' formula; Cohen's d; or two "
        f"groups, one {UNEQUAL} or more times the size of the other",
        Studentized,
        lambda e: e.dependence != "clusters" and cases.has_unequal_tails(e),
    ),
    Rule(
        "Any other formula of sums, but for a difference of like groups; one statistic of "
        f"{LARGE:,} rows or more",
        ExpandedBCa,
        lambda e: cases.is_skewed_formula(e) or (cases.is_one_of_rows(e) and e.fewest >= LARGE),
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
    return (method.needs_errors and not method.is_symmetric) or cases.are_unequal(estimand)
