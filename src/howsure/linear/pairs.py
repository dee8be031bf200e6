"""Draw units, with their regressors and responses together, and fit again."""

from dataclasses import dataclass

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.data.design import Units
from howsure.data.draws import Counted, Draw, Whole
from howsure.engine.runner import Runner, Task
from howsure.engine.sampling import sampler_for
from howsure.lazy import lazy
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
        cells += 4 * size * rows if errors else 0 if tiled else rows
        task = Task(
            lambda *batch: self._refit(sampler(*batch), errors), rows * size**2 // 4 + 1, cells
        )
        return runner.run(task, total, share)

    def errors(self) -> Floats:
        """The sample's standard errors, found in the same way as each resample's."""
        whole = Whole(self.fit.units)
        return self._refit(whole, errors=True)[len(self.fit) :, 0]

    @lazy
    def _features(self) -> Floats:
        return np.vstack([self.fit.basis, self.fit.residuals])

    @lazy
    def _products(self) -> Ints:
        return np.ascontiguousarray(np.transpose(np.triu_indices(len(self._features), 1)))

    def _refit(self, draw: Draw, errors: bool) -> Floats:
        counts = draw.counts if errors else None  # Asked for first, so that it is drawn once.
        grams = self._grams(draw)
        changes, moves, inverses = self.fit.solve(grams[:, :-1, :-1], grams[:, :-1, -1])
        if counts is None:
            return changes
        deleted = self.fit.loadings @ self._deleted(moves, inverses)
        if self.block is None:
            variances = _within_strata(deleted, counts, draw)
        else:
            variances = _between_blocks(deleted, np.asarray(draw.picks), round(self.block))
        return np.vstack([changes, np.sqrt(variances).T])

    def _grams(self, draw: Draw) -> Floats:
        """Each resample's sums of products of the basis and the residuals."""
        if self.fit.starts is not None:
            draw = Counted(
                Units(np.array([0, len(self.fit.residuals)])), self.fit.by_row(draw.counts)
            )
        width, (left, right) = len(self._features), self._products.T
        sums = draw.sums(self._features, self._products).sum(axis=1)
        grams = np.empty((draw.length, width, width))
        grams[:, range(width), range(width)] = sums[:, width : 2 * width]
        grams[:, left, right] = grams[:, right, left] = sums[:, 2 * width :]
        return grams

    def _deleted(self, moves: Floats, inverses: Floats) -> Floats:
        """How far each resample's fit moves, in the basis, without one copy of each unit.

        The first-order step is stretched by the unit's leverage along it. For a row that is
        exact (HC3), and for a cluster it saves a solve.
        """
        fit, basis = self.fit, self.fit.basis
        residuals = fit.residuals - moves @ basis
        if fit.starts is None:
            steps = inverses @ basis
            leverage, sizes = np.einsum("bai,ai->bi", steps, basis), residuals
        else:
            scores = fit.by_unit(basis * residuals[:, None])
            steps = inverses @ scores
            along = fit.by_unit(np.square(np.einsum("bai,ai->bi", fit.by_row(steps), basis)))
            leverage, sizes = along / np.einsum("bai,bai->bi", steps, scores), np.ones(1)
        if self.block is not None:  # A series is studentized by its replicates' own spread.
            leverage = np.zeros((1, 1))
        steps *= np.where(leverage < 1 - 1e-9, sizes / (1 - leverage), 0)[:, None]
        return np.asarray(steps)


def _within_strata(values: Floats, counts: Floats, draw: Draw) -> Floats:
    """The variance of a total, by resample and coefficient, from each unit's part in it."""
    counted, starts = values * counts[:, None], draw.units.bounds[:-1]
    totals, sizes = np.add.reduceat(counted, starts, axis=2), np.maximum(draw.sizes, 1)[:, None]
    squares = np.einsum("bai,bai->ba", counted, values)
    return np.asarray(np.maximum(squares - (totals * totals / sizes).sum(axis=2), 0))


def _between_blocks(values: Floats, picks: Ints, length: int) -> Floats:
    """The same for a series, from the totals of the blocks that it was drawn in."""
    drawn = np.take_along_axis(values, picks[:, None], axis=2)
    drawn -= drawn.mean(axis=2, keepdims=True)
    totals = np.add.reduceat(drawn, np.arange(0, picks.shape[1], length), axis=2)
    return np.asarray(np.einsum("bai,bai->ba", totals, totals))
