"""Schemes that keep a regression's regressors, and redraw its errors."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from howsure.arrays import Array, Floats
from howsure.design.draws import CountDraw, Draw
from howsure.design.units import Units
from howsure.errors import unknown
from howsure.schemes.base import Needs, Sampler, Scheme
from howsure.schemes.replacement import Replacement, pick
from howsure.schemes.subsets import coins

FEW_UNITS = 11  # Up to here, signs alone give too few different resamples.
RADEMACHER = np.array([1.0, -1.0])
WEBB = np.outer(RADEMACHER, np.sqrt([0.5, 1.0, 1.5])).ravel()


@dataclass(frozen=True)
class Residual(Scheme):
    """The residual bootstrap, for `regression`: draw the residuals with replacement.

    Examples
    --------
    >>> import howsure as hs
    >>> data = {"x": range(12), "y": [1, 2, 6, 5, 9, 10, 14, 13, 18, 17, 22, 23]}
    >>> round(hs.regression(data, "y ~ x", scheme=hs.Residual(), seed=1)["x"].low, 1)
    1.8
    """

    draws = "residuals"
    assumption = "it needs residuals that are alike and independent. Use Wild, or the default"
    keeps_variance = True

    def sampler(self, units: Units, key: int, needs: Needs) -> Sampler:
        return Replacement(units, key, Needs("picks"))


@dataclass(frozen=True)
class Wild(Scheme):
    """The wild bootstrap, for `regression`: multiply each unit's residuals by a random weight.

    Parameters
    ----------
    weights : {"auto", "rademacher", "webb"}
        By default Webb's six points up to 11 units, and Rademacher's signs beyond.
    restricted : bool
        Impose each null hypothesis, and find intervals by inverting that test.

    Examples
    --------
    >>> import howsure as hs
    >>> data = {"x": range(12), "y": [1, 2, 6, 5, 9, 10, 14, 13, 18, 17, 22, 23]}
    >>> hs.regression(data, "y ~ x", scheme=hs.Wild(), seed=1)["x"].method
    'inverted'
    """

    weights: Literal["auto", "rademacher", "webb"] = "auto"
    restricted: bool = True

    draws = "multipliers"
    designs = ("cluster", "weights")
    assumption = "it keeps every row in place, and units independent. Use the default scheme"
    keeps_variance = True
    allows_buckets = True

    def __post_init__(self) -> None:
        if self.weights not in (kinds := ("auto", "rademacher", "webb")):
            raise unknown("kind of wild weight", self.weights, kinds)

    def support(self, units: int) -> Floats:
        """The equally likely values of a weight."""
        few = self.weights == "auto" and units <= FEW_UNITS
        return WEBB if self.weights == "webb" or few else RADEMACHER

    def sampler(self, units: Units, key: int, needs: Needs) -> Sampler:
        """The `counts` of each draw are its multipliers."""
        support, n = self.support(len(units)), len(units)

        def draw(first: int, count: int) -> Draw:
            if len(support) > 2:
                weights: Array = support[pick(key, first, count, np.array([0, 6]), np.array([n]))]
            else:  # Signs take a byte each.
                weights = coins(key, first, count, n).view(np.int8)
                weights *= -2
                weights += 1
            return CountDraw(units, weights, units.sizes[None])

        return draw

    def every_draw(self, units: Units, most: int) -> tuple[Sampler, int] | None:
        support, n = self.support(len(units)), len(units)
        base = len(support)

        def draw(first: int, count: int) -> Draw:
            digits = np.arange(first, first + count)[:, None] // base ** np.arange(n) % base
            return CountDraw(units, support[digits], units.sizes[None])

        return (draw, base**n) if base ** min(n, 64) <= most else None

    @property
    def imposes_null(self) -> bool:
        return self.restricted
