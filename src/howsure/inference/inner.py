"""From a monotone function of a statistic back to the statistic, and from its bounds forward."""

import numpy as np

from howsure.arrays import Bools, Floats
from howsure.expressions.monotone import Monotone
from howsure.inference.base import Bounds, Shift, opened
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.jackknife import LeaveOneOut
from howsure.inference.moments import HighestMoment
from howsure.inference.tables import Profile, Scale
from howsure.lazy import lazy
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
    """The bounds of f(s), from the distribution of s and its `bounds`."""

    def __init__(self, function: Monotone, inner: BootstrapDistribution, bounds: Bounds) -> None:
        self._function, self._inner, self._bounds = function, inner, bounds
        self._passes: dict[bytes, Bools] = {}  # Or nested poles would each double the work.

    @lazy
    def _may_pass_pole(self) -> bool:
        """If no resample reaches it, as no mean waiting time reaches 0, s keeps to its side."""
        inner, pole = self._inner, self._function.pole
        assert pole is not None
        return bool((np.sign(inner.estimate - pole) * (inner.replicates - pole) <= 0).any())

    def at(self, p: Floats, shift: Shift) -> Floats:
        """An end that reaches a pole is infinite. If s may be past it, so is the other end."""
        function = self._function
        inner = self._bounds(p, shift) if function.rises else self._bounds(1 - p, -shift)
        if (pole := function.pole) is None:
            return function(inner)
        side = np.sign(self._inner.estimate - pole)
        is_open = side * (inner - pole) <= 0
        if self._may_pass_pole:
            tail = np.minimum(p, 1 - p)
            if (key := tail.tobytes()) not in self._passes:
                nearer = self._bounds(tail if side > 0 else 1 - tail, 0.0)
                self._passes[key] = side * (nearer - pole) < 0
            is_open |= self._passes[key]
        return opened(function(inner), p, is_open, is_open)
