"""The wild bootstrap: keep the regressors, and multiply each unit's residuals by a weight.

Imposing a null adds to the residuals in proportion to its distance from the estimate. So a
resample's estimate is linear in that distance, and its variance quadratic, and five numbers give
its t statistic under every null. They come from the units' scores, with no refitting.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from howsure.arrays import Array, Floats
from howsure.engine.runner import Runner, Task
from howsure.estimators.least_squares.fit import Fit, Part
from howsure.schemes.residuals import multipliers

_TOGETHER = 2**21  # Bounds the scores that are held at once.


def patterns_within(points: Floats, units: int, resamples: int) -> int | None:
    """The number of ways to weight the units, unless it is more than `resamples`."""
    patterns: int = len(points) ** min(units, 64)
    return patterns if patterns <= resamples else None


@dataclass(frozen=True, eq=False)
class Multipliers:
    """With `exact`, resample i is the i-th of all patterns of weights."""

    fit: Fit
    key: int
    points: Floats
    exact: bool = False

    def weights(self, first: int, count: int) -> Array:
        """By resample and unit. A large fit's signs are left as bytes."""
        units, base = len(self.fit.units), len(self.points)
        if self.exact:
            return self.points[
                np.arange(first, first + count)[:, None] // base ** np.arange(units) % base
            ]
        found = multipliers(self.points, units, self.key, first, count)
        return found.astype(np.float64, copy=False) if self.fit.whole else found

    def errors(self) -> Floats:
        """Sandwich standard errors. A small-sample factor would cancel from every comparison."""
        return self.fit.sandwich

    def draw(self, runner: Runner, total: int, errors: bool, share: float) -> Floats:
        terms, scales = np.array(self.terms(runner, total, share)), self.errors()[:, None]
        changes = scales * terms[:, 0]
        return np.vstack([changes, scales * np.sqrt(terms[:, 2])]) if errors else changes

    def terms(self, runner: Runner, total: int, share: float) -> list[Floats]:
        """For each coefficient, rows a to e.

        With the null x standard errors below the estimate, each resample's t statistic is
        (a + b x) / sqrt(c + d x + e x x).
        """
        size = len(self.fit)
        step = max(1, _TOGETHER // (size * len(self.fit.units)))
        groups = [range(size)[first : first + step] for first in range(0, size, step)]
        found = [runner.run(self._task(g), total, share * len(g) / size) for g in groups]
        return [terms for each in found for terms in each.reshape(-1, 5, total)]

    def _task(self, places: range) -> Task:
        """Some coefficients, which share the making of the weights."""
        fit, units = self.fit, len(self.fit.units)
        expansions = [_Expansion(fit, place, len(self.points) == 2) for place in places]

        def work(first: int, count: int) -> Floats:
            weights = self.weights(first, count)
            return np.concatenate([expansion(weights) for expansion in expansions])

        # A large fit's factors are found anew for each batch, so several resamples should share it.
        if not fit.whole and len(self.points) == 2:
            widest = fit.spans()[0].stop + 16 * len(fit)
            return Task(work, units, units // 256 + widest // 16)
        return Task(work, units * len(places) * len(fit), units + 16 * len(fit))


class _Expansion:
    """Index 0 is the part that comes from the residuals, and 1 the part that grows with x."""

    def __init__(self, fit: Fit, place: int, signs: bool) -> None:
        self.fit, self.signs, self.direction = fit, signs, fit.directions[place]
        self.error = 0.0 if fit.flat[place] else fit.scales[place] / fit.sandwich[place]
        self.crossed = np.zeros((len(fit), len(fit)))
        for part in fit.parts():
            pull = self._pull(part)
            self.crossed += pull @ pull.T
        self.held = self._factors(fit.whole) if fit.whole else None

    def _pull(self, part: Part) -> Floats:
        """How a change in the fit alters each unit's score for this coefficient."""
        return part.by_unit(part.basis * (self.direction @ part.basis))

    def _factors(self, part: Part) -> tuple[Floats, Floats]:
        """What multiplies each unit's weight, and its square."""
        pull = self._pull(part)
        scores = np.array([part.scores * self.error, pull])
        own = self.direction @ scores
        # A unit's score after the refit is its weighted score, less its pull times the move.
        rest = self.crossed @ scores - 2 * pull * own[:, None]
        linear = np.concatenate([scores, rest]).reshape(-1, pull.shape[1])
        return linear, own[[0, 0, 1]] * own[[0, 1, 1]]

    def _sums(self, part: Part, weights: Array) -> tuple[Floats, Floats]:
        linear, squares = self.held or self._factors(part)
        gross = squares.sum(axis=1)[:, None] if self.signs else squares @ np.square(weights.T)
        return linear @ weights.T, gross

    def __call__(self, weights: Array) -> Floats:
        each = (self._sums(part, weights[:, part.span]) for part in self.fit.parts())
        sums, gross = reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), each)
        moves, rest = sums.reshape(2, 2, -1, len(weights))
        products = np.einsum("paj,qaj->pqj", moves, rest)
        constant, square = gross[0] + products[0, 0], gross[2] + products[1, 1]
        cross = 2 * gross[1] + products[0, 1] + products[1, 0]
        # Equal weights give back the sample. Rounding must not break that tie, however large x.
        grows = square > 1e-12 * gross[2]
        constant *= constant > 1e-12 * gross[0]  # Nor may it pass for a resample's spread.
        return np.array([*(self.direction @ moves), constant, cross * grows, square * grows])
