"""The scales, such as the logarithm and the logit, on which an interval may be formed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from howsure.arrays import Floats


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
