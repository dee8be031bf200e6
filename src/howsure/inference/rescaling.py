"""Give replicates another variance, by moving them toward their estimate or away from it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Floats
from howsure.inference.distribution import defined, spread_of
from howsure.inference.estimand import Estimand
from howsure.inference.moments import STRONG_SKEW, skewness_of
from howsure.inference.transforms import IDENTITY, Transform, logarithm
from howsure.lazy import lazy


@dataclass(frozen=True)
class Rescaling:
    """`values` has a row of replicates for each estimate. Any further rows centre on their mean."""

    values: Floats | Sequence[Floats]
    estimates: Floats
    estimands: Sequence[Estimand]

    @lazy
    def _centres(self) -> Floats:
        others = map(defined, self.values[len(self.estimates) :])
        return np.append(self.estimates, [row.mean() if len(row) else 0 for row in others])

    @lazy
    def _scales(self) -> list[Transform]:
        own = list(map(_scale_for, self.estimands, self.estimates, self.values))
        return own + [IDENTITY] * (len(self.values) - len(own))

    def variances(self, values: Iterable[Floats]) -> Floats:
        """Of these or other replicates of the same estimates, each on its scale."""
        each = zip(self._scales, values, strict=True)
        return np.square([spread_of(scale.forward(row)) for scale, row in each])

    def to(self, wanted: Floats) -> list[Floats]:
        own, found = self.variances(self.values), []
        factors = np.sqrt(np.divide(wanted, own, out=np.ones(len(own)), where=own > 0))
        each = zip(self._scales, self._centres, factors, self.values, strict=True)
        for scale, centre, factor, row in each:
            middle = scale.forward(centre)
            found.append(scale.inverse(middle + factor * (scale.forward(row) - middle)))
        return found


def _scale_for(estimand: Estimand, centre: float, replicates: Floats) -> Transform:
    """The logarithm, if it removes a strong skew, as an odds ratio's.

    A few huge replicates would otherwise set the variance, and the rest would be moved too far.
    """
    if estimand.coefficient or (estimand.kind in ("mean", "sum") and estimand.floor is None):
        return IDENTITY
    low, high = estimand.observed_range
    sign, end = 1.0, estimand.floor or 0.0
    if math.isinf(low) != math.isinf(high):  # As for a ratio less 1, or 1 less a ratio.
        sign, end = (1.0, low) if math.isinf(high) else (-1.0, high)
    values = sign * (defined(replicates) - end)
    if not (len(values) and sign * (centre - end) > 0 and values.min() >= 0 and values.max() > 0):
        return IDENTITY
    values = values[values > 0]
    helps = skewness_of(values) > max(STRONG_SKEW, abs(skewness_of(np.log(values))))
    return logarithm(end, sign) if helps else IDENTITY
