"""The methods that a regression adds to the usual ones, and the rule behind `method="auto"`."""

import numpy as np

from howsure.errors import HowsureError
from howsure.estimators.least_squares.fit import Fit
from howsure.inference import methods
from howsure.inference.distribution import Estimand
from howsure.schemes.residuals import Wild

INVERTED = "inverted"
PADDED = "padded"
FEW_CLUSTERS = 4  # Up to here the jackknife covers alone, and the wild test only adds width.
MANY_UNITS = 2000
MANY_SHARES = 200  # A variance that this many units share equally is known to about 7%.


def method_named(name: object) -> str:
    return INVERTED if str(name).lower() == INVERTED else methods.method_named(name)


def check_inverted(method: str, usual: str) -> None:
    if method == INVERTED and usual != INVERTED:
        raise HowsureError(
            "The method 'inverted' needs the restricted wild bootstrap. Set scheme=Wild(), or use "
            "method='auto'."
        )


def choose(fit: Fit, estimand: Estimand, guarded: bool) -> str:
    """docs/regression.md gives the evidence."""
    if isinstance(estimand.scheme, Wild):
        if guarded and estimand.fewest <= FEW_CLUSTERS:
            return "t"
        return INVERTED if estimand.scheme.restricted else "symmetric"
    if not estimand.scheme.keeps_variance:
        return "expanded"
    if estimand.fewest <= 3:
        return "t"
    if estimand.block is None and _is_spread_out(fit):
        return "expanded"
    return "symmetric"


def _is_spread_out(fit: Fit) -> bool:
    """Whether so many units share in every variance that it is as good as known."""
    if fit.units.total < MANY_UNITS or fit.flat.any():
        return False
    totals, squares = np.zeros((2, len(fit)))
    for part in fit.parts():
        shares = np.square(fit.loadings @ part.scores / fit.sandwich[:, None])
        counted = shares if fit.units.copies is None else shares * fit.units.copies[part.span]
        totals += counted.sum(axis=1)
        squares += np.einsum("ai,ai->a", counted, shares)
    return bool((np.square(totals) / squares).min() >= MANY_SHARES)
