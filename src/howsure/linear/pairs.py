"""Draw units, with their regressors and responses together, and fit again."""

from dataclasses import dataclass

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.data.design import Units
from howsure.data.draws import Counted, Draw, Whole
from howsure.engine.runner import Runner, Task
from howsure.engine.sampling import sampler_for
from howsure.kernels import linear as kernels
from howsure.lazy import lazy
from howsure.linear.factoring import CHUNK
from howsure.linear.fit import Fit
from howsure.schemes.values import Scheme


@dataclass(frozen=True, eq=False)
class Pairs:
    """For the ordinary bootstrap, its weighted cousins, and blocks of `block` units."""

    fit: Fit
    key: int
    scheme: Scheme | None = None
    block: float | None = None

    def draw(self, runner: Runner, total: int, errors: bool, share: float) -> Floats:
        """Each coefficient's change in each resample; then, with `errors`, its standard error."""
        fit, size, rows = self.fit, len(self.fit), len(self.fit.residuals)
        sampler = sampler_for(self.scheme, fit.units, self.key, "totals", self.block)
        tiled = self.scheme is None and fit.starts is None
        cells = size**2 * (4 + len(fit.units.sizes))
        if errors:  # The kernel holds only counts, and gains if several resamples share a tile.
            cells += min(rows, max(2**15, rows // 8)) if self._is_narrow else 4 * size * rows
        elif not tiled:
            cells += rows
        task = Task(
            lambda *batch: self._refit(sampler(*batch), errors), rows * size**2 // 4 + 1, cells
        )
        return runner.run(task, total, share)

    def errors(self) -> Floats:
        """The sample's standard errors, found in the same way as each resample's."""
        whole = Whole(self.fit.units)
        return self._refit(whole, errors=True)[len(self.fit) :, 0]

    @property
    def _is_narrow(self) -> bool:
        return self.fit.starts is None and self.block is None and len(self.fit) <= kernels.NARROW

    @lazy
    def _products(self) -> Ints:
        return np.ascontiguousarray(np.transpose(np.triu_indices(len(self.fit) + 1, 1)))

    @lazy
    def _outer(self) -> Floats:
        """Each unit's own Gram matrix, flattened."""
        columns = self.fit.columns
        return self.fit.by_unit((columns[:, None] * columns).reshape(len(columns) ** 2, -1))

    def _refit(self, draw: Draw, errors: bool) -> Floats:
        counts = draw.counts if errors else None  # Asked for first, so that it is drawn once.
        grams = self._grams(draw)
        changes, moves, inverses = self.fit.solve(grams[:, :-1, :-1], grams[:, :-1, -1])
        if counts is None:
            return changes
        if self.block is None:
            variances = self._within_strata(draw, moves, inverses)
        else:
            variances = self._between_blocks(draw, round(self.block), moves, inverses)
        return np.vstack([changes, np.sqrt(np.maximum(variances, 0)).T])

    def _grams(self, draw: Draw) -> Floats:
        """Each resample's sums of products of the basis and the residuals."""
        width, (left, right) = len(self.fit) + 1, self._products.T
        if draw.has_counts and width * self.fit.columns.size <= CHUNK // 4:
            return np.asarray(draw.counts @ self._outer.T).reshape(-1, width, width)
        if self.fit.starts is not None:
            draw = Counted(
                Units(np.array([0, len(self.fit.residuals)])), self.fit.by_row(draw.counts)
            )
        sums = draw.sums(self.fit.columns, self._products)
        sums = sums[:, 0] if sums.shape[1] == 1 else sums.sum(axis=1)
        grams = np.empty((draw.length, width, width))
        grams[:, range(width), range(width)] = sums[:, width : 2 * width]
        grams[:, left, right] = grams[:, right, left] = sums[:, 2 * width :]
        return grams

    def _within_strata(self, draw: Draw, moves: Floats, inverses: Floats) -> Floats:
        """Jackknife variances, by resample and coefficient."""
        fit, bounds, sizes = self.fit, draw.units.bounds, draw.sizes.astype(np.float64)
        squares = np.zeros((draw.length, len(fit)))
        if self._is_narrow:
            refits = moves, inverses, fit.loadings
            places = tuple(range(len(fit)))
            kernels.row_variances(places, fit.columns, bounds, draw.counts, sizes, *refits, squares)
            return squares
        totals = np.zeros((*squares.shape, len(bounds) - 1))
        for span, part in fit.parts():
            values = fit.loadings @ _deleted(part, moves, inverses)
            counted = values * draw.counts[:, None, span]
            squares += np.einsum("bai,bai->ba", counted, values)
            strata = np.flatnonzero((bounds[1:] > span.start) & (bounds[:-1] < span.stop))
            starts = np.maximum(bounds[strata] - span.start, 0)
            totals[:, :, strata] += np.add.reduceat(counted, starts, axis=2)
        return np.asarray(squares - (totals * totals / np.maximum(sizes, 1)[:, None]).sum(axis=2))

    def _between_blocks(self, draw: Draw, length: int, moves: Floats, inverses: Floats) -> Floats:
        """A series' variances, from the scores of the blocks that it was drawn in.

        A refit's scores add up to 0, so they need no centring.
        """
        fit, picks = self.fit, np.asarray(draw.picks)
        squares, leads = np.zeros((draw.length, len(fit))), fit.loadings @ inverses
        step = length * max(1, CHUNK // (length * len(fit.columns)))
        for first in range(0, picks.shape[1], step):
            some = picks[:, first : first + step]
            rows = fit.rows_of(some.ravel()).transpose(1, 0, 2)
            rows = rows.reshape(len(rows), draw.length, -1).transpose(1, 0, 2)
            rows[:, :-1] *= rows[:, -1:] - moves[:, None] @ rows[:, :-1]
            starts = np.arange(0, some.shape[1], length) * (rows.shape[2] // some.shape[1])
            totals = leads @ np.add.reduceat(rows[:, :-1], starts, axis=2)
            squares += np.einsum("bai,bai->ba", totals, totals)
        return squares


def _deleted(fit: Fit, moves: Floats, inverses: Floats) -> Floats:
    """How far each resample's fit moves, in the basis, without one copy of each unit.

    The first-order step is stretched by the unit's leverage along it. For a row that is
    exact (HC3), and for a cluster it saves a solve.
    """
    basis = fit.basis
    residuals = fit.residuals - moves @ basis
    if fit.starts is None:
        steps = inverses @ basis
        leverage, sizes = np.einsum("bai,ai->bi", steps, basis), residuals
    else:
        scores = fit.by_unit(basis * residuals[:, None])
        steps = inverses @ scores
        along = fit.by_unit(np.square(np.einsum("bai,ai->bi", fit.by_row(steps), basis)))
        leverage, sizes = along / np.einsum("bai,bai->bi", steps, scores), np.ones(1)
    steps *= np.where(leverage < 1 - kernels.LONE, sizes / (1 - leverage), 0)[:, None]
    return np.asarray(steps)
