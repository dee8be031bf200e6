"""The rule behind `method="auto"`. docs/methods.md gives the evidence for each line."""

from howsure.inference.distribution import BootstrapDistribution, Estimand
from howsure.inference.jackknife import MOST_DELETIONS

UNEQUAL = 5  # From this ratio of group sizes, the skew of the smaller group decides the tails.
LARGE = 20_000  # From here the methods agree, and each resample's standard error is not needed.

_EQUAL_TAILED = ("mean", "sum", "loss", "ratio", "share", "f1")


def choose(estimand: Estimand) -> str:
    """The first match wins."""
    kind, compared = estimand.kind, estimand.effect is not None
    if not estimand.scheme.keeps_variance:
        return "basic" if estimand.scheme_is_model and any(estimand.open_ends) else "expanded"
    if kind == "extreme" or estimand.quantile is not None:
        return "order"
    if estimand.dependence == "series":
        return "symmetric" if estimand.smooth and kind in ("mean", "sum", "loss") else "envelope"
    if _suits_wilson(estimand):
        return "newcombe" if compared else "wilson"
    if estimand.fewest <= 3:
        return "t"
    if kind == "opaque" and estimand.scheme.is_multinomial:
        return "influence" if has_influence(estimand) else "expanded_bca"
    if kind == "quantile" and compared and estimand.dependence == "rows":
        plain = all(group.effective == group.units for group in estimand.groups)
        return "bca" if estimand.q == 0.5 and plain and estimand.fewest < LARGE else "percentile"
    if not estimand.smooth:
        return "expanded"
    if kind in ("variance", "deviation") and not compared:
        return "stretched"
    if estimand.dependence == "clusters":
        return "symmetric"
    if compared:
        return "studentized" if are_unequal(estimand) else "symmetric"
    if kind in _EQUAL_TAILED:
        return "studentized"
    return "bca" if estimand.fewest >= LARGE else "symmetric"


def are_unequal(estimand: Estimand) -> bool:
    return max(group.units for group in estimand.groups) >= UNEQUAL * estimand.fewest


def _suits_wilson(estimand: Estimand) -> bool:
    by_rows = estimand.dependence == "rows" or not estimand.smooth
    return has_wilson(estimand) and by_rows and not estimand.shared


def has_wilson(estimand: Estimand) -> bool:
    """A ratio of shares needs them to start at 0."""
    return estimand.is_share and (estimand.effect in (None, "difference") or not estimand.limits[0])


def has_influence(estimand: Estimand) -> bool:
    """Whether every unit can be left out in turn."""
    few = all(group.units <= MOST_DELETIONS for group in estimand.groups)
    return few and estimand.scheme.is_multinomial and estimand.kind not in ("quantile", "extreme")


def confirm(distribution: BootstrapDistribution, alternative: str) -> str:
    """The choice, unless the replicates show that it cannot work."""
    estimand = distribution.estimand
    if distribution.constant and estimand.shares:
        return "padded"
    flat = distribution.constant or any(side.error == 0 for side in distribution.sides)
    if flat and has_wilson(estimand):  # A perfect score has no spread, and is not certain.
        return "newcombe" if estimand.effect else "wilson"
    if flat and _can_borrow(distribution):
        return "pooled"
    method = choose(estimand)
    if method == "basic" and estimand.is_parametric and distribution.modelled is None:
        return "expanded"  # The fitted distribution has no end either.
    if method == "bca" and estimand.kind == "quantile" and sum(distribution.placing) < 0.85:
        return "percentile"  # Ties leave the bias correction arbitrary.
    near_zero = abs(distribution.estimate) < 3 * distribution.standard_error
    if method == "symmetric" and estimand.folded and near_zero:
        return "expanded"  # Standard errors vanish at the fold.
    if method in ("influence", "expanded_bca") and not _jackknife_helps(distribution):
        return "expanded"
    return one_sided(method, alternative)


def _can_borrow(distribution: BootstrapDistribution) -> bool:
    """A group that has met no rare value yet may vary as much as the other does.

    That does not hold for a tied quantile, which a rare value would not move.
    """
    estimand = distribution.estimand
    movable = estimand.kind not in ("quantile", "extreme", "spread", "rough")
    lent = bool(distribution.compared) and any(side.error for side in distribution.sides)
    return movable and lent and distribution.flat_by_chance()


def _jackknife_helps(distribution: BootstrapDistribution) -> bool:
    """It must cost no more than the resamples did, and ties must not leave it flat."""
    units = sum(group.units for group in distribution.estimand.groups)
    if distribution.constant or min(units, MOST_DELETIONS // 5) > len(distribution.drawn):
        return False
    return sum(distribution.placing) >= 0.75 and all(
        each.influence.any() for each in distribution.deletions
    )


def one_sided(method: str, alternative: str) -> str:
    """A symmetric interval's tails are unequal, so neither end is a one-sided bound."""
    twins = {"symmetric": "studentized", "influence": "expanded_bca"}
    return method if alternative == "two-sided" else twins.get(method, method)
