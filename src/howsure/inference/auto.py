"""The rule behind `method="auto"`. docs/methods.md gives the evidence for each line."""

from howsure.inference.evidence import Evidence, Situation
from howsure.schemes.values import Bayesian, Parametric, Subsample

UNEQUAL = 5  # From this ratio of group sizes, the skew of the smaller group decides the tails.
LARGE = 20_000  # From here the methods agree, and each resample's standard error is not needed.

_EQUAL_TAILED = ("mean", "sum", "loss", "variance", "deviation", "ratio", "share", "f1")


def choose(situation: Situation) -> str:
    """The first match wins."""
    kind, compared = situation.kind, situation.effect is not None
    if isinstance(situation.scheme, Subsample | Parametric | Bayesian):
        modelled = not isinstance(situation.scheme, Bayesian)
        return "basic" if modelled and any(situation.open_ends) else "expanded"
    if kind == "extreme" or situation.quantile is not None:
        return "order"
    if situation.dependence == "series":
        return "symmetric" if situation.smooth and kind in ("mean", "sum", "loss") else "expanded"
    if _suits_wilson(situation):
        return "newcombe" if compared else "wilson"
    if situation.fewest <= 3:
        return "t"
    if not situation.smooth:
        return "expanded"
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


def confirm(evidence: Evidence, alternative: str) -> str:
    """The choice, unless the replicates show that it cannot work."""
    situation = evidence.situation
    if has_wilson(situation) and any(side.error == 0 for side in evidence.sides):
        return "newcombe" if situation.effect else "wilson"  # A perfect score has no spread.
    return one_sided(choose(situation), alternative)


def one_sided(method: str, alternative: str) -> str:
    """A symmetric interval's tails are unequal, so neither end is a one-sided bound."""
    return "studentized" if method == "symmetric" and alternative != "two-sided" else method
