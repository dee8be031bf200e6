"""The rule behind `method="auto"`. docs/methods.md gives the evidence for each line."""

from howsure.inference.evidence import Evidence, Situation
from howsure.inference.influence import MOST_DELETIONS
from howsure.schemes.values import Bayesian

UNEQUAL = 5  # From this ratio of group sizes, the skew of the smaller group decides the tails.
LARGE = 20_000  # From here the methods agree, and each resample's standard error is not needed.

_EQUAL_TAILED = ("mean", "sum", "loss", "ratio", "share", "f1")


def choose(situation: Situation) -> str:
    """The first match wins."""
    kind, compared = situation.kind, situation.effect is not None
    if situation.scheme_is_model or isinstance(situation.scheme, Bayesian):
        return "basic" if situation.scheme_is_model and any(situation.open_ends) else "expanded"
    if kind == "extreme" or situation.quantile is not None:
        return "order"
    if situation.dependence == "series":
        return "symmetric" if situation.smooth and kind in ("mean", "sum", "loss") else "envelope"
    if _suits_wilson(situation):
        return "newcombe" if compared else "wilson"
    if situation.fewest <= 3:
        return "t"
    if kind == "opaque" and situation.scheme is None:
        return "influence" if has_influence(situation) else "expanded_bca"
    if kind == "quantile" and compared and situation.dependence == "rows":
        plain = all(group.effective == group.units for group in situation.groups)
        return "bca" if situation.q == 0.5 and plain and situation.fewest < LARGE else "percentile"
    if not situation.smooth:
        return "expanded"
    if kind in ("variance", "deviation") and not compared:
        return "stretched"
    if situation.dependence == "clusters":
        return "symmetric"
    if compared:
        return "studentized" if are_unequal(situation) else "symmetric"
    if kind in _EQUAL_TAILED:
        return "studentized"
    return "bca" if situation.fewest >= LARGE else "symmetric"


def are_unequal(situation: Situation) -> bool:
    return max(group.units for group in situation.groups) >= UNEQUAL * situation.fewest


def _suits_wilson(situation: Situation) -> bool:
    by_rows = situation.dependence == "rows" or not situation.smooth
    return has_wilson(situation) and by_rows and not situation.shared


def has_wilson(situation: Situation) -> bool:
    """A ratio of shares needs them to start at 0."""
    return situation.is_share and (
        situation.effect in (None, "difference") or not situation.limits[0]
    )


def has_influence(situation: Situation) -> bool:
    """Whether every unit can be left out in turn."""
    few = all(group.units <= MOST_DELETIONS for group in situation.groups)
    return few and situation.scheme is None and situation.kind not in ("quantile", "extreme")


def confirm(evidence: Evidence, alternative: str) -> str:
    """The choice, unless the replicates show that it cannot work."""
    situation = evidence.situation
    if evidence.constant and situation.shares:
        return "padded"
    flat = evidence.constant or any(side.error == 0 for side in evidence.sides)
    if flat and has_wilson(situation):  # A perfect score has no spread, and is not certain.
        return "newcombe" if situation.effect else "wilson"
    if flat and _can_borrow(evidence):
        return "pooled"
    method = choose(situation)
    if method == "basic" and situation.is_parametric and evidence.modelled is None:
        return "expanded"  # The fitted distribution has no end either.
    if method == "bca" and situation.kind == "quantile" and sum(evidence.placing) < 0.85:
        return "percentile"  # Ties leave the bias correction arbitrary.
    near_zero = abs(evidence.estimate) < 3 * evidence.standard_error
    if method == "symmetric" and situation.folded and near_zero:
        return "expanded"  # Standard errors vanish at the fold.
    if method in ("influence", "expanded_bca") and not _jackknife_helps(evidence):
        return "expanded"
    return one_sided(method, alternative)


def _can_borrow(evidence: Evidence) -> bool:
    """A group that has met no rare value yet may vary as much as the other does.

    That does not hold for a tied quantile, which a rare value would not move.
    """
    situation = evidence.situation
    movable = situation.kind not in ("quantile", "extreme", "spread", "rough")
    lent = bool(evidence.compared) and any(side.error for side in evidence.sides)
    return movable and lent and evidence.flat_by_chance()


def _jackknife_helps(evidence: Evidence) -> bool:
    """It must cost no more than the resamples did, and ties must not leave it flat."""
    units = sum(group.units for group in evidence.situation.groups)
    if evidence.constant or min(units, MOST_DELETIONS // 5) > len(evidence.drawn):
        return False
    return sum(evidence.placing) >= 0.75 and all(
        each.influence.any() for each in evidence.deletions
    )


def one_sided(method: str, alternative: str) -> str:
    """A symmetric interval's tails are unequal, so neither end is a one-sided bound."""
    twins = {"symmetric": "studentized", "influence": "expanded_bca"}
    return method if alternative == "two-sided" else twins.get(method, method)
