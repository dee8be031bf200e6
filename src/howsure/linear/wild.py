"""The wild bootstrap: keep the regressors, and multiply each unit's residuals by a weight.

Imposing a null adds to the residuals in proportion to its distance from the estimate. So a
resample's estimate is linear in that distance, and its variance quadratic, and five numbers give
its t statistic under every null. They come from the units' scores, with no refitting.
"""

from dataclasses import dataclass

import numpy as np

from howsure.arrays import Floats
from howsure.engine.runner import Runner, Task
from howsure.linear.fit import Fit
from howsure.schemes.replacement import pick
from howsure.schemes.subsets import coins

FEW_UNITS = 11  # Up to here, signs alone give too few different resamples.
_TOGETHER = 2**21  # Bounds the scores that are held at once.
SIGNS = np.array([1.0, -1.0])
WEBB = np.outer(SIGNS, np.sqrt([0.5, 1.0, 1.5])).ravel()


def points_for(weights: str, units: int) -> Floats:
    """The equally likely values of a weight."""
    return WEBB if weights == "webb" or (weights == "auto" and units <= FEW_UNITS) else SIGNS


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

    def weights(self, first: int, count: int) -> Floats:
        """By resample and unit."""
        units, base = len(self.fit.units), len(self.points)
        if self.exact:
            return self.points[
                np.arange(first, first + count)[:, None] // base ** np.arange(units) % base
            ]
        if base == 2:
            return np.asarray(
                1 - 2 * coins(self.key, first, count, units).view(np.int8), np.float64
            )
        return self.points[pick(self.key, first, count, np.array([0, base]), np.array([units]))]

    def errors(self) -> Floats:
        """Sandwich standard errors. A small-sample factor would cancel from every comparison."""
        return np.asarray(np.linalg.norm(self.fit.influence, axis=1))

    def draw(self, runner: Runner, total: int, errors: bool, share: float) -> Floats:
        """Each coefficient's change in each resample; then, with `errors`, its standard error."""
        terms, scales = self.terms(runner, total, share), self.errors()[:, None]
        changes = scales * terms[:, 0]
        return np.vstack([changes, scales * np.sqrt(terms[:, 2])]) if errors else changes

    def terms(self, runner: Runner, total: int, share: float) -> Floats:
        """For each coefficient, rows a to e.

        With the null x standard errors below the estimate, each resample's t statistic is
        (a + b x) / sqrt(c + d x + e x x).
        """
        size = len(self.fit)
        step = max(1, _TOGETHER // (size * len(self.fit.units)))
        groups = [range(size)[first : first + step] for first in range(0, size, step)]
        found = [runner.run(self._task(g), total, share * len(g) / size) for g in groups]
        return np.concatenate(found).reshape(size, 5, total)

    def _task(self, places: range) -> Task:
        """Some coefficients, which share the making of the weights."""
        expansions, units = [_Expansion(self.fit, place) for place in places], len(self.fit.units)

        def work(first: int, count: int) -> Floats:
            weights, signs = self.weights(first, count), len(self.points) == 2
            return np.concatenate([expansion(weights, signs) for expansion in expansions])

        return Task(work, units * len(places) * len(self.fit), units + 16 * len(self.fit))


class _Expansion:
    """Index 0 is the part that comes from the residuals, and 1 the part that grows with x."""

    def __init__(self, fit: Fit, place: int) -> None:
        norm = np.linalg.norm(fit.loadings[place])
        error = 0.0 if fit.flat[place] else norm / np.linalg.norm(fit.influence[place])
        self.direction = fit.loadings[place] / norm
        # How a change in the fit alters each unit's score for this coefficient.
        pull = fit.by_unit(fit.basis * (self.direction @ fit.basis))
        scores = np.array([fit.scores * error, pull])
        own = self.direction @ scores
        self.crossed = pull @ pull.T
        self.linear = np.concatenate([scores, pull * own[:, None]]).reshape(-1, len(fit.units))
        self.squares = own[[0, 0, 1]] * own[[0, 1, 1]]

    def __call__(self, weights: Floats, signs: bool) -> Floats:
        sums = (self.linear @ weights.T).reshape(4, -1, len(weights))
        moves, mixed = sums[:2], sums[2:]
        gross = self.squares.sum(axis=1)[:, None] if signs else self.squares @ np.square(weights.T)
        # A unit's score after the refit is its weighted score, less its pull times the move.
        rest = self.crossed @ moves - 2 * mixed
        products = np.einsum("paj,qaj->pqj", moves, rest)
        constant, square = gross[0] + products[0, 0], gross[2] + products[1, 1]
        cross = 2 * gross[1] + products[0, 1] + products[1, 0]
        # Equal weights give back the sample. Rounding must not break that tie, however large x.
        grows = square > 1e-12 * gross[2]
        return np.array(
            [*(self.direction @ moves), np.maximum(constant, 0), cross * grows, square * grows]
        )
