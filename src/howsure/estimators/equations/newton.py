"""Solve the equations for a batch of resamples at once, by Newton's method.

Each starts from the sample's solution, in a basis where the sample's Hessian is the identity. One
pass over the rows gives every resample's gradient and Hessian, as two matrix products.
"""

from collections.abc import Iterator

import numpy as np

from howsure.arrays import Array, Bools, Floats, spans
from howsure.design.units import Design
from howsure.estimators.equations.fit import SAFE_STEP, Solution
from howsure.estimators.models.matrix import Matrix
from howsure.estimators.models.rows import UnitRows
from howsure.kernels import linear as kernels
from howsure.lazy import lazy

TOLERANCE = 3e-4  # The error allowed in a refit, in standard errors.
_MOST_STEPS = 50
_TILE = 2**15  # Rows times resamples that are worked on at once, so as to stay in the cache.
_MOST_PRODUCTS = 2**23  # With more, the basis's products are made again in each pass.


class Newton:
    """Changes to the coefficients are in the basis, by resample. See `Fit.loadings`."""

    def __init__(self, matrix: Matrix, design: Design, solution: Solution) -> None:
        fit = solution.fit
        self._family, self._scale = matrix.family, solution.scale
        self._rows = rows = UnitRows.of(design)
        self._response = matrix.response[rows.order].copy()
        self._predictor = solution.predictor[rows.order]
        self._basis = basis = np.empty((len(fit), design.length))
        for span in spans(design.length):
            chosen = span if isinstance(rows.order, slice) else rows.order[span]
            basis[:, span] = fit.loadings.T @ matrix.columns(chosen)[:-1]
        self._pairs = np.triu_indices(len(fit))
        # A step of length 1 moves no row's linear predictor by more than this.
        self._reach = float(np.sqrt(np.einsum("ai,ai->i", basis, basis).max()))
        self._tolerance = TOLERANCE * max(float((fit.sandwich / fit.scales).min()), 1e-9)

    def __len__(self) -> int:
        return len(self._response)

    @lazy
    def _products(self) -> Floats | None:
        few = len(self._pairs[0]) * len(self) <= _MOST_PRODUCTS
        return self._multiplied(slice(None)) if few else None

    def _multiplied(self, span: slice) -> Floats:
        basis, size = self._basis[:, span], len(self._basis)
        products, first = np.empty((len(self._pairs[0]), basis.shape[1])), 0
        for place in range(size):
            np.multiply(basis[place:], basis[place], out=products[first : first + size - place])
            first += size - place
        return products

    def __call__(self, counts: Array) -> Floats:
        """Given each unit's count or weight. NaN where there is no single finite solution."""
        found = np.full((len(counts), len(self._basis)), np.nan)
        active, changes = np.arange(len(counts)), np.zeros((1, len(self._basis)))
        for _ in range(_MOST_STEPS):
            steps, regular = self._steps(counts, changes)
            lengths = np.linalg.norm(steps, axis=1)
            far = np.flatnonzero(regular & (lengths * self._reach > SAFE_STEP))
            if len(far):
                start = np.broadcast_to(changes, steps.shape)[far]
                steps[far] *= self._step_lengths(counts[far], start, steps[far])[:, None]
            changes = changes + steps
            # A step that moves predictors by r changes the Hessian by a factor of exp(r) at most.
            done = regular & (lengths * np.expm1(lengths * self._reach) / 2 <= self._tolerance)
            found[active[done]] = changes[done]
            if not (going := regular & ~done).any():
                break
            if not going.all():
                active, counts, changes = active[going], counts[going], changes[going]
        return found

    def _stretches(self, counts: Array, changes: Floats) -> Iterator[tuple[slice, Array, Floats]]:
        """Each with its rows' weights and linear predictors."""
        for span in spans(len(self), max(256, _TILE // len(counts))):
            predictors = changes @ self._basis[:, span]
            predictors += self._predictor[span]
            yield span, self._rows.weights(counts, span), predictors

    def _steps(self, counts: Array, changes: Floats) -> tuple[Floats, Bools]:
        """Newton's step from `changes`, and whether the Hessian there could be inverted."""
        count, size = len(counts), len(self._basis)
        gradients, hessians = np.zeros((count, size)), np.zeros((count, len(self._pairs[0])))
        for span, weights, predictors in self._stretches(counts, changes):
            means = self._family.mean(predictors)
            products = self._multiplied(span) if self._products is None else self._products[:, span]
            hessians += (weights * self._family.variance(means)) @ products.T
            residuals = np.subtract(self._response[span], means, out=means)
            gradients += (weights * residuals) @ self._basis[:, span].T
        grams = np.empty((size + 1, size, count))
        grams[self._pairs] = grams[self._pairs[::-1]] = hessians.T / self._scale
        grams[size] = gradients.T / self._scale
        steps, regular = np.empty((count, size)), np.empty(count, np.bool_)
        kernels.solve(np.arange(size), grams, np.empty((count, size, size)), steps, regular)
        return steps, regular

    def _losses(self, counts: Array, changes: Floats) -> Floats:
        losses = np.zeros(len(counts))
        for span, weights, predictors in self._stretches(counts, changes):
            losses += (weights * self._family.loss(self._response[span], predictors)).sum(axis=1)
        return losses

    def _step_lengths(self, counts: Array, changes: Floats, steps: Floats) -> Floats:
        """Each is halved until the loss falls, or is sure to."""
        shares, reaches = np.ones(len(steps)), np.zeros(len(steps))
        for span in spans(len(self), max(256, _TILE // len(steps))):
            reaches = np.maximum(reaches, np.abs(steps @ self._basis[:, span]).max(axis=1))
        left = np.flatnonzero(reaches > SAFE_STEP)
        before = self._losses(counts[left], changes[left]) if len(left) else np.empty(0)
        while len(left):
            after = self._losses(counts[left], changes[left] + shares[left, None] * steps[left])
            rose = ~(after <= before + 1e-13 * np.abs(before))
            shares[left[rose]] /= 2
            again = rose & (shares[left] * reaches[left] > SAFE_STEP)
            left, before = left[again], before[again]
        return shares
