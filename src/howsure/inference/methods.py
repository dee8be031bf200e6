"""The interval methods by name, and what each needs."""

from collections.abc import Callable

from howsure.errors import HowsureError, unknown
from howsure.inference import auto, bootstrap_intervals, closed_form
from howsure.inference.bootstrap_intervals import ConfidenceDistribution
from howsure.inference.distribution import BootstrapDistribution, Estimand
from howsure.inference.jackknife import MOST_DELETIONS

METHODS: dict[str, Callable[[BootstrapDistribution], ConfidenceDistribution]] = {
    "percentile": bootstrap_intervals.percentile,
    "basic": bootstrap_intervals.basic,
    "normal": bootstrap_intervals.normal,
    "bca": bootstrap_intervals.bca,
    "studentized": bootstrap_intervals.studentized,
    "symmetric": bootstrap_intervals.symmetric,
    "stretched": bootstrap_intervals.stretched,
    "influence": bootstrap_intervals.influence,
    "expanded": bootstrap_intervals.expanded,
    "expanded_bca": bootstrap_intervals.expanded_bca,
    "envelope": closed_form.envelope,
    "wilson": closed_form.wilson,
    "newcombe": closed_form.newcombe,
    "padded": closed_form.padded,
    "pooled": closed_form.pooled,
    "order": closed_form.order,
    "z": closed_form.z_interval,
    "t": closed_form.t_interval,
}
STUDENTIZED = ("studentized", "symmetric", "stretched")
SYMMETRIC = ("symmetric", "influence")
ACCELERATED = ("bca", "expanded_bca")
# These have a width even when all replicates are equal.
EXACT = ("wilson", "newcombe", "padded", "pooled", "order")
CLOSED = (*EXACT, "z", "t")
UNCLIPPED = ("basic", "normal", "z", "t")  # Asked for by name, these keep their textbook ends.


def method_named(name: object) -> str:
    folded = str(name).lower().replace("-", "_")
    if folded != "auto" and folded not in METHODS:
        raise unknown("method", name, ["auto", *METHODS])
    return folded


def check_method(method: str, estimand: Estimand) -> None:
    if reason := _objection(method, estimand):
        raise HowsureError(f"The method {method!r} {reason}. Use method='auto', or 'percentile'.")


def _objection(method: str, estimand: Estimand) -> str | None:
    scheme, compared = estimand.scheme, estimand.effect is not None
    if method in STUDENTIZED and not estimand.smooth and not scheme.is_multinomial:
        if scheme.keeps_variance:
            return f"needs a statistic of sums, such as a mean, under {scheme.name}"
        return f"cannot find each resample's standard error under {scheme.name}"
    if method in ACCELERATED and scheme.models_tail and scheme.draws == "units":
        return "does not apply to subsamples"
    if method == "stretched" and (compared or estimand.kind not in ("variance", "deviation")):
        return "is for one variance or standard deviation"
    if method == "influence" and not auto.has_influence(estimand):
        return f"needs the default scheme, at most {MOST_DELETIONS:,} units, and no quantile"
    if method == "wilson" and (compared or not estimand.is_share):
        return "is for one share, such as the mean of 0/1 data ('newcombe' compares two)"
    if method == "newcombe" and not (compared and auto.has_wilson(estimand)):
        return "is for comparing two shares, such as means of 0/1 data"
    if method == "padded" and not estimand.shares:
        return "is for a sum or difference of shares, such as of two accuracies"
    if method == "pooled" and not compared:
        return "is for comparing two groups"
    if method == "order" and estimand.quantile is None and estimand.kind != "extreme":
        return "is for one quantile of independent, unweighted rows"
    return None
