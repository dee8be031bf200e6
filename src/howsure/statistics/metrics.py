"""Model metrics that add up a loss. Classes are numbered from 0; of two, 1 is positive."""

from collections.abc import Callable

import numpy as np

from howsure.arrays import EPSILON, Array, Floats
from howsure.statistics.base import Sums
from howsure.statistics.moments import centre_of, scatter


def _mean_of(loss: Callable[..., Array]) -> Callable[..., Sums]:
    # A new rule each time, as values are remembered by their rule.
    return lambda *_, **__: Sums(lambda *c: [loss(*c) * 1.0], lambda t, size: t[0] / size.weight)


def _chance_of_truth(truth: Floats, *chances: Floats) -> Floats:
    if len(chances) == 1:
        return np.where(truth > 0, chances[0], 1 - chances[0])
    return np.asarray(sum((truth == k) * chance for k, chance in enumerate(chances)))


def _squared_miss(truth: Floats, *chances: Floats) -> Floats:
    if len(chances) <= 2:
        return np.square(truth - chances[-1])
    return np.asarray(sum(np.square((truth == k) - chance) for k, chance in enumerate(chances)))


accuracy = _mean_of(np.equal)
brier = _mean_of(_squared_miss)
log_loss = _mean_of(lambda *c: -np.log(np.clip(_chance_of_truth(*c), EPSILON, 1 - EPSILON)))
absolute_error = _mean_of(lambda truth, guess: np.abs(truth - guess))


def root_squared_error(truth: Floats, guess: Floats) -> Sums:
    return Sums(lambda y, f: [np.square(y - f)], lambda t, size: np.sqrt(t[0] / size.weight))


def explained(truth: Floats, guess: Floats) -> Sums:
    centre = centre_of(truth)
    return Sums(
        lambda y, f: [y - centre, np.square(y - centre), np.square(y - f)],
        lambda t, size: 1 - t[2] / scatter(t[0], t[1], size.weight),
    )
