"""Take the effects of many categories out of a variable, with no column for each.

The factor with most levels is removed exactly, by its means. That leaves normal equations for the
other factors' levels (a Schur complement), which are solved directly or by conjugate gradients.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from howsure.arrays import Array, Floats, Ints, spans
from howsure.errors import HowsureError

_MOST_DIRECT = 600  # Levels, outside the largest factor.
_MOST_FACTORED = 600  # Variables whose inner products are worth factoring.
_MOST_STEPS = 20_000
_TOLERANCE = 1e-13  # Of conjugate gradients, as a share of the variable's length.


class LevelTotals(NamedTuple):
    """Weighted totals of some variables (columns) in each level (rows), as sparse matrices."""

    first: Any
    rest: Any


class Projection:
    """Onto the dummies of these factors, with a weight `mass` for each row."""

    def __init__(self, factors: Sequence[Ints], mass: Floats | None) -> None:
        self.first, *self._others = sorted(factors, key=lambda codes: -int(codes.max()))
        self._mass = mass
        self._edges = np.cumsum([0, *(int(codes.max()) + 1 for codes in self._others)])
        masses = np.bincount(self.first, mass)
        self._inverse_masses = _reciprocal(masses)
        self.levels = len(masses) + int(self._edges[-1])
        self.rank = int(np.count_nonzero(masses))
        self._root: Floats | None = np.empty((0, 0))
        if self._others:
            self._prepare_rest()

    def _prepare_rest(self) -> None:
        ones = np.ones(len(self.first))
        self._links = self._in_rest(ones, self.first, len(self._inverse_masses))
        own = zip(self._others, np.diff(self._edges), strict=True)
        self._gram = sparse.hstack([self._in_rest(ones, *each) for each in own], "csr")
        self._preconditioner = _reciprocal(self._gram.diagonal())
        if self._edges[-1] > _MOST_DIRECT:
            self._root = None
            self.rank += int(np.count_nonzero(self._preconditioner)) - len(self._others)
            return
        links = self._links * np.sqrt(self._inverse_masses)
        if links.nnz > math.prod(links.shape) / 10:  # Sparse products would be slower.
            links = links.toarray()
        scales = np.sqrt(self._preconditioner)
        schur = _dense(self._gram) - _dense(links @ links.T)
        values, vectors = np.linalg.eigh(schur * np.outer(scales, scales))
        held = values > 1e-11
        self._root = (vectors[:, held] / np.sqrt(values[held])).T * scales
        self.rank += int(held.sum())

    def _weighted(self, values: Floats) -> Floats:
        return values if self._mass is None else values * self._mass

    def _in_rest(self, values: Floats, columns: Array, count: int) -> Any:
        each = zip(self._others, np.diff(self._edges), strict=True)
        blocks = [_totals(self._weighted(values), own, columns, (n, count)) for own, n in each]
        return sparse.vstack(blocks, "csr") if blocks else sparse.csr_array((0, count))

    def _less_first(self, values: Floats) -> Floats:
        """In place."""
        values -= (np.bincount(self.first, self._weighted(values)) * self._inverse_masses)[
            self.first
        ]
        return values

    def residuals(self, values: Floats) -> Floats:
        """What the effects leave of a variable, which this overwrites."""
        self._less_first(values)
        if self._others:
            weighted = self._weighted(values)
            totals = np.concatenate([np.bincount(c, weighted) for c in self._others], dtype=float)
            effects = self._solve(totals[:, None], np.array([weighted @ values]))[:, 0]
            for codes, start in zip(self._others, self._edges, strict=False):
                values -= effects[start:][codes]
        return self._less_first(values)  # Even for one factor, as that removes rounding error.

    def _solve(self, totals: Floats, squares: Floats) -> Floats:
        """The other factors' effects, for variables with these totals and sums of squares."""
        if self._root is not None:
            return np.asarray(self._root.T @ (self._root @ totals))
        some = spans(len(squares), max(1, 2**19 // self.levels))  # Bounds the memory.
        return np.hstack([self._iterate(totals[:, each], squares[each]) for each in some])

    def _iterate(self, totals: Floats, squares: Floats) -> Floats:
        effects, left = np.zeros_like(totals), totals.copy()
        direction, size = np.zeros_like(totals), np.ones(totals.shape[1])
        for _ in range(_MOST_STEPS):
            scaled = left * self._preconditioner[:, None]
            size, earlier = np.einsum("ab,ab->b", left, scaled), size
            if not (going := size > _TOLERANCE**2 * squares).any():
                return effects
            direction = scaled + direction * (size * _reciprocal(earlier) * going)
            through = (self._links.T @ direction) * self._inverse_masses[:, None]
            image = self._gram @ direction - self._links @ through
            step = going * size * _reciprocal(np.einsum("ab,ab->b", direction, image))
            effects += step * direction
            left -= step * image
        raise HowsureError(
            "The absorbed effects are too weakly linked to be told apart: few levels of one share "
            "rows with several of another. Absorb fewer of them, or their combination, as in a:b."
        )

    def totals(self, values: Floats, unit: Array, units: int) -> LevelTotals:
        """Of the variables that each hold `values` in one unit's rows, and 0 elsewhere."""
        shape = (len(self._inverse_masses), units)
        first = _totals(self._weighted(values), self.first, unit, shape)
        return LevelTotals(first, self._in_rest(values, unit, units))

    def _parts(self, totals: LevelTotals) -> tuple[Any, Floats]:
        """Coordinates on the first factor's dummies; and totals in the rest, net of those."""
        first = totals.first * np.sqrt(self._inverse_masses)[:, None]
        if not self._others:
            return first, np.empty((0, first.shape[1]))
        through = self._links @ (totals.first * self._inverse_masses[:, None])
        return first, _dense(totals.rest) - _dense(through)

    def explained(self, totals: LevelTotals, square: float) -> float:
        """The sum of the projections' squares, for variables whose own add up to `square`."""
        first, rest = self._parts(totals)
        effects = self._solve(rest, np.full(rest.shape[1], square))
        return float((first * first).sum() + (rest * effects).sum())

    def coordinates(self, totals: LevelTotals, has_first: bool) -> Floats | None:
        """Few rows with the projections' inner products, for variables of length 1 at most.

        Without `has_first`, they have no part in the first factor. None if it would cost too much.
        """
        count = totals.first.shape[1]
        if self._edges[-1] * count > 2**21:
            return None
        first, rest = self._parts(totals)
        if self._root is not None and self.levels - (not has_first) * first.shape[0] <= count:
            return np.vstack([*[_dense(first)] * has_first, self._root @ rest])
        if count > _MOST_FACTORED:
            return None
        products = _dense(first.T @ first) + rest.T @ self._solve(rest, np.ones(count))
        values, vectors = np.linalg.eigh(products)
        held = values > 1e-14
        return np.asarray((vectors[:, held] * np.sqrt(values[held])).T)


def _totals(values: Floats, rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
    return sparse.csr_array((values, (rows, columns)), shape)


def _dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def _reciprocal(values: Array) -> Floats:
    """0 for a level that has no weight."""
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values > 0)
