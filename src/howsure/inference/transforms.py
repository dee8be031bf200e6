"""Rising functions of a statistic, and its bootstrap distribution on their scale."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from howsure.arrays import Floats
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.jackknife import LeaveOneOut
from howsure.inference.moments import HighestMoment
from howsure.inference.tables import Profile


class Transform(NamedTuple):
    """A rising function, its inverse and its derivative."""

    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats | float]


def logarithm(end: float = 0.0, side: float = 1.0) -> Transform:
    """For values above an end, or below it if `side` is -1."""
    return Transform(
        lambda x: side * np.log(side * (x - end)),
        lambda y: end + side * np.exp(side * y),
        lambda x: side / (x - end),
    )


def logit(low: float, high: float) -> Transform:
    return Transform(
        lambda x: np.log((x - low) / (high - x)),
        lambda y: low + (high - low) * expit(y),
        lambda x: 1 / (x - low) + 1 / (high - x),
    )


IDENTITY = Transform(lambda x: x, lambda y: y, lambda x: 1.0)
FISHER_Z = Transform(np.arctanh, np.tanh, lambda r: 1 / (1 - r * r))
SQUARE = Transform(np.square, lambda y: np.sqrt(np.maximum(y, 0)), lambda x: 2 * x)

# Each function of the expression language that rises, as the transform that undoes it.
UNDOING = {
    "log": Transform(np.exp, lambda y: np.log(np.maximum(y, 0)), np.exp),
    "exp": logarithm(),
    "sqrt": SQUARE,
}


def undoing(function: str | None) -> Transform:
    return UNDOING[function] if function else IDENTITY


def inner_distribution(found: BootstrapDistribution) -> BootstrapDistribution:
    """That of s, given that of f(s)."""
    assert found.estimand.transformed
    function, inner = found.estimand.transformed
    undo, estimate = undoing(function), np.array(found.estimate)

    def errors() -> tuple[float, Floats]:
        own, each = found.errors
        return float(own * undo.derivative(estimate)), each * undo.derivative(found.all_replicates)

    def jackknife() -> list[LeaveOneOut]:
        """Of many units, only ratios of power sums are read, which a transform barely changes."""
        return [
            replace(each, values=undo.forward(each.values)) if each.is_complete else each
            for each in found.jackknife
        ]

    def moment(_: BootstrapDistribution) -> HighestMoment | None:
        outer = found.highest_moment
        if not (outer and outer.size):
            return outer
        return outer._replace(size=float(outer.size * undo.derivative(estimate)))

    def profile() -> Profile | None:
        return found.profile and found.profile._replace(values=undo.forward(found.profile.values))

    return BootstrapDistribution(
        inner,
        float(undo.forward(estimate)),
        undo.forward(found.all_replicates),
        errors,
        jackknife,
        compared=found.inner_sides if inner.effect else (),
        inner_sides=found.inner_sides,
        correlation=found.correlation,
        zero_denominators=found.zero_denominators,
        near_zero=found.near_zero,
        find_moment=moment,
        find_profile=profile,
    )
