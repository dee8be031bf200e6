"""From a monotone function of a statistic back to the statistic, and from its bounds forward."""

from collections.abc import Callable

import numpy as np

from howsure.arrays import Bools, Floats
from howsure.expressions.monotone import Monotone
from howsure.inference.base import Shift, opened
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.jackknife import LeaveOneOut
from howsure.inference.moments import HighestMoment
from howsure.inference.tables import Profile, Scale
from howsure.statistics.kinds import FORMULAS


def inner_distribution(found: BootstrapDistribution) -> BootstrapDistribution:
    """That of s, given that of f(s)."""
    assert found.estimand.transformed
    (function, inner), estimate = found.estimand.transformed, np.array(found.estimate)
    slope, sign = float(function.inverse_slope(estimate)), 1 if function.rises else -1

    def errors() -> tuple[float, Floats]:
        own, each = found.errors
        return own * abs(slope), each * np.abs(function.inverse_slope(found.all_replicates))

    def jackknife() -> list[LeaveOneOut]:
        return [each.transformed(function.inverse, slope) for each in found.jackknife]

    def moment(_: BootstrapDistribution) -> HighestMoment | None:
        if inner.kind not in FORMULAS or not (outer := found.highest_moment):
            return None
        size = outer.size and outer.size * abs(slope)
        return outer._replace(acceleration=sign * outer.acceleration, size=size)

    def profile(scale: Scale) -> Profile | None:
        find = found.find_profile
        return find(lambda values: scale(function.inverse(values))) if find else None

    return BootstrapDistribution(
        inner,
        float(function.inverse(estimate)),
        function.inverse(found.all_replicates),
        errors,
        jackknife,
        compared=found.inner_sides if inner.effect else (),
        inner_sides=found.inner_sides,
        correlation=found.correlation,
        zero_denominators=found.inner_zero_denominators,
        inner_zero_denominators=found.inner_zero_denominators,
        near_zero=found.near_zero if function.rises else (found.near_zero[1], found.near_zero[0]),
        find_moment=moment,
        find_profile=profile,
    )


class OuterBounds:
    """The bounds of f(s), from those of s, whose estimate is `centre`."""

    def __init__(
        self, function: Monotone, inner: Callable[[Floats, Shift], Floats], centre: float
    ) -> None:
        self._function, self._inner, self._centre = function, inner, centre

    def at(self, p: Floats, shift: Shift) -> Floats:
        """If the interval of s holds a pole, f(s) has values on both sides, and no bound."""
        function = self._function
        inner = self._inner(p, shift) if function.rises else self._inner(1 - p, -shift)
        if function.pole is None:
            return function(inner)
        is_open = self._passes_pole(function.pole, np.minimum(p, 1 - p)) | (inner == function.pole)
        return opened(function(inner), p, is_open, is_open)

    def _passes_pole(self, pole: float, tail: Floats) -> Bools:
        if pole < self._centre:
            return self._inner(tail, 0.0) < pole
        return self._inner(1 - tail, 0.0) > pole
