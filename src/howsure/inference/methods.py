"""The interval methods by name, and what each needs."""

from collections.abc import Callable

from howsure.errors import HowsureError, unknown
from howsure.inference import auto, closed, curves
from howsure.inference.curves import Curve
from howsure.inference.evidence import Evidence, Situation
from howsure.inference.influence import MOST_DELETIONS
from howsure.schemes.values import Blocks, Poisson, Subsample

METHODS: dict[str, Callable[[Evidence], Curve]] = {
    "percentile": curves.percentile,
    "basic": curves.basic,
    "normal": curves.normal,
    "bca": curves.bca,
    "studentized": curves.studentized,
    "symmetric": curves.symmetric,
    "stretched": curves.stretched,
    "influence": curves.influence,
    "expanded": curves.expanded,
    "expanded_bca": curves.expanded_bca,
    "envelope": closed.envelope,
    "wilson": closed.wilson,
    "newcombe": closed.newcombe,
    "padded": closed.padded,
    "pooled": closed.pooled,
    "order": closed.order,
    "z": closed.z_interval,
    "t": closed.t_interval,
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


def check_method(method: str, situation: Situation) -> None:
    if reason := _objection(method, situation):
        raise HowsureError(f"The method {method!r} {reason}. Use method='auto', or 'percentile'.")


def _objection(method: str, situation: Situation) -> str | None:
    scheme, compared = situation.scheme, situation.effect is not None
    if method in STUDENTIZED and not situation.smooth and scheme is not None:
        if isinstance(scheme, Blocks | Poisson):
            return f"needs a statistic of sums, such as a mean, under {type(scheme).__name__}"
        return f"cannot find each resample's standard error under {type(scheme).__name__}"
    if method in ACCELERATED and isinstance(scheme, Subsample):
        return "does not apply to subsamples"
    if method == "stretched" and (compared or situation.kind not in ("variance", "deviation")):
        return "is for one variance or standard deviation"
    if method == "influence" and not auto.has_influence(situation):
        return f"needs the default scheme, at most {MOST_DELETIONS:,} units, and no quantile"
    if method == "wilson" and (compared or not situation.is_share):
        return "is for one share, such as the mean of 0/1 data ('newcombe' compares two)"
    if method == "newcombe" and not (compared and auto.has_wilson(situation)):
        return "is for comparing two shares, such as means of 0/1 data"
    if method == "padded" and not situation.shares:
        return "is for a sum or difference of shares, such as of two accuracies"
    if method == "pooled" and not compared:
        return "is for comparing two groups"
    if method == "order" and situation.quantile is None and situation.kind != "extreme":
        return "is for one quantile of independent, unweighted rows"
    return None
