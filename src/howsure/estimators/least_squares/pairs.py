"""The pairs bootstrap: draw units, with their regressors and responses together, and fit again."""

import functools

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.draws import CountDraw, Draw
from howsure.design.units import Units
from howsure.engine.runner import Task
from howsure.estimators.base import Work
from howsure.estimators.least_squares.estimator import LeastSquares
from howsure.estimators.least_squares.fit import Chunk
from howsure.estimators.models import algebra
from howsure.estimators.models.algebra import Refits, refit
from howsure.estimators.models.matrix import Stored
from howsure.kernels import linear as kernels
from howsure.lazy import lazy
from howsure.schemes.base import Needs


class PairsBootstrap(LeastSquares):
    """For schemes that draw or weight units. Standard errors are the jackknife's, or by blocks."""

    def needs(self, sample: int) -> Needs:
        return Needs("totals")

    def refit_task(self, work: Work, errors: bool) -> Task:
        cost = self.fit.columns.length * len(self.fit) ** 2 // 4 + 1
        least = 1 if isinstance(self.fit.columns, Stored) else 4
        return Task(work, cost, self._cells(errors), least=least)

    def _cells(self, errors: bool) -> int:
        """About as many numbers as one resample holds."""
        size, rows = len(self.fit), self.fit.columns.length
        grams = size**2 * (3 + len(self.fit.units.sizes))
        if errors:  # The kernel holds only counts, and gains if several resamples share a tile.
            return grams + (
                min(rows // 4, max(2**15, rows // 8)) if self._unrolled else 4 * size * rows
            )
        return grams + (0 if self.scheme.is_multinomial and self.fit.edges is None else rows)

    @lazy
    def _unrolled(self) -> tuple[int, ...] | None:
        """The kernels' `places`, for stored rows with few enough coefficients to compile for."""
        fit = self.fit
        suits = isinstance(fit.columns, Stored) and fit.edges is None and self.block is None
        return tuple(range(len(fit))) if suits and len(fit) <= kernels.NARROW else None

    @lazy
    def _outer(self) -> Floats | None:
        """Each cluster's own Gram matrix, flattened, if all of them fit in the cache."""
        only_chunk, cells = self.fit.only_chunk, (len(self.fit) + 1) ** 2
        if (
            only_chunk is None
            or only_chunk.edges is None
            or cells * len(only_chunk.residuals) > algebra.CHUNK_SIZE // 4
        ):
            return None
        return only_chunk.by_unit(
            (only_chunk.columns[:, None] * only_chunk.columns).reshape(cells, -1)
        )

    def refit(self, draw: Draw, errors: bool) -> Floats:
        draw.keeps_counts = errors
        refits = refit(self.fit.loadings, self._grams(draw), self._unrolled if errors else None)
        if not errors:
            return refits.changes
        if self.block is None:
            variances = self._within_strata(draw, refits)
        else:
            variances = self._between_blocks(draw, round(self.block), refits)
        return np.concatenate([refits.changes, np.sqrt(variances)])

    def _grams(self, draw: Draw) -> Floats:
        """Sums of products of the basis and the residuals. The last axis runs over resamples."""
        fit, width = self.fit, len(self.fit) + 1
        if self._outer is not None:
            return np.asarray(self._outer @ draw.counts.T).reshape(width, width, -1)
        if fit.edges is not None:
            rows = Units(np.array([0, fit.columns.length]))
            draw = CountDraw(rows, np.repeat(draw.counts, np.diff(fit.edges), axis=1), draw.sizes)
        pairs, places = _layout(width)
        sums = draw.sums(fit.columns.values, pairs).transpose(1, 2, 0)
        return np.asarray((sums[0] if len(sums) == 1 else sums.sum(axis=0))[places])

    def _within_strata(self, draw: Draw, refits: Refits) -> Floats:
        """Jackknife variances, by coefficient and resample."""
        totals, squares = self._deletions(draw, refits)
        totals *= totals / np.maximum(draw.sizes.T, 1)[:, None]
        variances = squares - totals.sum(axis=0)
        # If each stratum drew copies of one unit, only rounding error is left.
        return np.asarray(variances * (variances > 1e-12 * squares))

    def _deletions(self, draw: Draw, refits: Refits) -> tuple[Floats, Floats]:
        """Sums, as `kernels.row_deletions` gives them, of the changes without each unit."""
        fit, bounds, counts = self.fit, draw.units.bounds, draw.counts
        squares = np.zeros((len(fit), draw.length))
        totals = np.zeros((len(bounds) - 1, *squares.shape))
        if self._unrolled and isinstance(fit.columns, Stored):
            solved = refits.in_basis, refits.inverses, fit.loadings
            kernels.row_deletions(
                self._unrolled, fit.columns.values, bounds, counts, *solved, totals, squares
            )
            return totals, squares
        for chunk in fit.chunks():
            changes, span = fit.loadings @ _deleted(chunk, refits), chunk.span
            counted = changes * counts[:, None, span]
            squares += np.einsum("bai,bai->ab", counted, changes)
            strata = np.flatnonzero((bounds[1:] > span.start) & (bounds[:-1] < span.stop))
            starts = np.maximum(bounds[strata] - span.start, 0)
            totals[strata] += np.add.reduceat(counted, starts, axis=2).T
        return totals, squares

    def _between_blocks(self, draw: Draw, length: int, refits: Refits) -> Floats:
        """A series' variances, from the scores of the blocks that it was drawn in.

        A refit's scores add up to 0, so they need no centring.
        """
        fit, picks, width = self.fit, np.asarray(draw.picks), len(self.fit) + 1
        squares, loadings = np.zeros((len(fit), draw.length)), fit.loadings @ refits.inverses
        step = length * max(1, algebra.CHUNK_SIZE // (length * width))
        for first in range(0, picks.shape[1], step):
            some = picks[:, first : first + step]
            rows = fit.rows_of(some.ravel()).reshape(width, draw.length, -1).transpose(1, 0, 2)
            rows[:, :-1] *= rows[:, -1:] - refits.in_basis[:, None] @ rows[:, :-1]
            starts = np.arange(0, some.shape[1], length) * (rows.shape[2] // some.shape[1])
            totals = loadings @ np.add.reduceat(rows[:, :-1], starts, axis=2)
            squares += np.einsum("bai,bai->ab", totals, totals)
        return squares


@functools.cache
def _layout(width: int) -> tuple[Ints, Ints]:
    """The pairs to ask of `Draw.sums`, and where each cell of a Gram matrix is in its answer."""
    left, right = np.triu_indices(width, 1)
    places = np.diag(width + np.arange(width))
    places[left, right] = places[right, left] = 2 * width + np.arange(len(left))
    return np.column_stack([left, right]), places


def _deleted(chunk: Chunk, refits: Refits) -> Floats:
    """How far each resample's fit moves, in the basis, without one copy of each unit.

    The first-order step is divided by 1 - h, the unit's leverage along it. For a row that is
    exact (HC3), and for a cluster it saves a solve.
    """
    basis = chunk.basis
    residuals = chunk.residuals - refits.in_basis @ basis
    if chunk.edges is None:
        steps = refits.inverses @ basis
        leverage, sizes = np.einsum("bai,ai->bi", steps, basis), residuals
    else:
        scores = chunk.by_unit(basis * residuals[:, None])
        steps = refits.inverses @ scores
        along = chunk.by_unit(np.square(np.einsum("bai,ai->bi", chunk.by_row(steps), basis)))
        leverage, sizes = along / np.einsum("bai,bai->bi", steps, scores), np.ones(1)
    steps *= np.where(leverage < 1 - kernels.LONE, sizes / (1 - leverage), 0)[:, None]
    return np.asarray(steps)
