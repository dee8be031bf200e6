"""The least-squares fit, in the form that every scheme resamples.

Regressors are replaced by an orthonormal basis, so that a resample's Gram matrix is near the
identity whatever the data's offsets and scales. `loadings` leads back to the coefficients.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import EPSILON, Bools, Floats, Ints
from howsure.data.design import Layout, Rows, Units
from howsure.errors import HowsureError, listing
from howsure.kernels import linear as kernels
from howsure.lazy import lazy
from howsure.linear.factoring import CHUNK, condensed, orthonormalise, tiles
from howsure.linear.matrix import Chosen, Matrix

SINGULAR = 1e-12  # A Gram matrix holds nothing in a direction with a smaller eigenvalue.
_NEGLIGIBLE = 1e-10  # A smaller share of a coefficient's squared loadings is rounding error.


@dataclass(frozen=True, eq=False)
class Fit:
    """`columns` has the basis and then the residuals, in weighted rows, unit by unit.

    Where units hold several, `starts` has the first of each. A long unit is condensed to a few
    rows with the same sums of products, so that no later step costs more for its length.
    Nothing else of that size is ever held: `scores` and `influence` are for `parts`.
    """

    names: list[str]
    estimates: Floats
    loadings: Floats  # Coefficient by basis vector.
    columns: Floats
    units: Units
    starts: Ints | None
    rounding: Floats  # For each coefficient, the most that rounding error can amount to.

    def __len__(self) -> int:
        return len(self.names)

    @property
    def basis(self) -> Floats:
        return self.columns[:-1]

    @property
    def residuals(self) -> Floats:
        return np.asarray(self.columns[-1])

    @property
    def is_small(self) -> bool:
        return self.columns.size <= 8 * CHUNK

    def parts(self) -> Iterator[tuple[slice, "Fit"]]:
        """Runs of units that are small enough to work on whole, each as a view of the fit."""
        count, width = len(self.units), len(self.columns)
        if self.is_small:
            yield slice(0, count), self
            return
        step = max(1, CHUNK // width * count // len(self.residuals))
        for first in range(0, count, step):
            yield (span := slice(first, min(first + step, count))), self._part(span)

    def _part(self, span: slice) -> "Fit":
        rows, starts = span, None
        if self.starts is not None:
            starts = self.starts[span]
            rows = slice(starts[0], starts[-1] + self.lengths[span][-1])
            starts = starts - starts[0]
        copies = None if self.units.copies is None else self.units.copies[span]
        units = Units(np.array([0, span.stop - span.start]), copies)
        return replace(self, columns=self.columns[:, rows], units=units, starts=starts)

    def by_unit(self, values: Floats) -> Floats:
        """Totals along the last axis, which runs over rows."""
        return values if self.starts is None else np.add.reduceat(values, self.starts, axis=-1)

    @lazy
    def lengths(self) -> Ints:
        assert self.starts is not None
        return np.diff(self.starts, append=len(self.residuals))

    def by_row(self, values: Floats) -> Floats:
        """Each unit's value, along the last axis, for each of its rows."""
        return values if self.starts is None else np.repeat(values, self.lengths, axis=-1)

    @lazy
    def scores(self) -> Floats:
        """What each unit adds to each basis vector's coefficient."""
        return self.by_unit(self.basis * self.residuals)

    @lazy
    def influence(self) -> Floats:
        """What each unit adds to each coefficient."""
        return self.loadings @ self.scores

    def influence_on(self, place: int) -> Floats:
        if self.is_small:
            return np.asarray(self.influence[place])
        values = self.loadings[place] @ self.basis
        values *= self.residuals
        return self.by_unit(values)

    @lazy
    def sandwich(self) -> Floats:
        """Standard errors with no small-sample factor, and each unit counted once."""
        norms = [np.linalg.norm(part.influence, axis=1) for _, part in self.parts()]
        return np.asarray(np.linalg.norm(norms, axis=0))

    @lazy
    def flat(self) -> Bools:
        """The coefficients that no unit's residuals move."""
        return self.sandwich <= self.rounding

    def leverage(self) -> Floats:
        return self.by_unit(np.einsum("ai,ai->i", self.basis, self.basis))

    @lazy
    def lone(self) -> Bools:
        """The coefficients that could not be estimated without some one unit."""
        return np.asarray(np.isnan(self._suspects[1]).any(axis=1))

    @lazy
    def _suspects(self) -> tuple[Ints, Floats]:
        # Leverages add up to the number of coefficients, so at most that many reach 1.
        suspects = np.flatnonzero(self.leverage() > 1 - kernels.LONE)
        return suspects, self._without(suspects)

    def jackknife(self, place: int) -> Floats:
        """A coefficient without each unit in turn. NaN if it is lost."""
        if self.starts is None:
            changes = -self.influence_on(place) / np.maximum(1 - self.leverage(), kernels.LONE)
            changes[self._suspects[0]] = self._suspects[1][place]
        else:
            changes = self._without_clusters[place]
        return np.asarray(self.estimates[place] + changes)

    @lazy
    def _without_clusters(self) -> Floats:
        return self._without(np.arange(len(self.units)))

    def _without(self, chosen: Ints) -> Floats:
        """Each coefficient's change when each chosen unit is left out. NaN if it is lost."""
        size, changes = len(self), np.empty((len(self), len(chosen)))
        step = max(1, CHUNK // (size + 1) ** 2)
        for first in range(0, len(chosen), step):
            rows = self.rows_of(chosen[first : first + step])
            sums = rows[:, :-1] @ rows.transpose(0, 2, 1)
            grams = np.eye(size) - sums[:, :, :-1]
            changes[:, first : first + step] = self.solve(grams, -sums[:, :, -1])[0]
        return changes

    def rows_of(self, chosen: Ints) -> Floats:
        """By unit, column and row, padded with zeros."""
        if self.starts is None:
            return np.asarray(self.columns.take(chosen, axis=1).T[:, :, None])
        steps = np.arange(self.lengths[chosen].max())
        rows = self.columns.take(self.starts[chosen, None] + steps, axis=1, mode="clip")
        return np.asarray(rows * (steps < self.lengths[chosen, None])).transpose(1, 0, 2)

    def solve(self, grams: Floats, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """Refit, given each resample's Gram matrix and scores.

        Gives the changes by coefficient and resample, those in the basis, and the inverses. A
        singular resample loses only the coefficients that it cannot tell, which become NaN.
        """
        inverses, sound = grams.copy(), np.empty(len(grams), np.bool_)
        kernels.invert(inverses, sound)
        doubtful, lost = np.flatnonzero(~sound), np.empty((len(self), 0), np.bool_)
        if len(doubtful):
            inverses[doubtful], lost = self._pseudo_inverses(grams[doubtful])
        moves = np.einsum("bij,bj->bi", inverses, scores, order="C")
        changes = self.loadings @ moves.T
        changes[:, doubtful] = np.where(lost, np.nan, changes[:, doubtful])
        return changes, moves, inverses

    def _pseudo_inverses(self, grams: Floats) -> tuple[Floats, Bools]:
        """Also gives, by coefficient and resample, whether it is lost."""
        values, vectors = np.linalg.eigh(grams)
        held = values > SINGULAR * np.maximum(values[:, -1:], 1)
        scaled = vectors * (held / np.where(held, values, 1))[:, None]
        directions = self.loadings / np.linalg.norm(self.loadings, axis=1, keepdims=True)
        unseen = np.square(directions @ (vectors * ~held[:, None])).sum(axis=2)
        return scaled @ vectors.transpose(0, 2, 1), unseen.T > _NEGLIGIBLE


def fit(matrix: Matrix, layout: Layout) -> Fit:
    """`layout` arranges the matrix's rows as units."""
    [rows], units = layout.parts, layout.units
    columns, starts, means, total = _centred(matrix, rows, units)
    norms = np.sqrt(np.einsum("ai,ai->a", columns, columns))
    offsets = np.abs(means) * np.sqrt(total)
    triangle = orthonormalise(columns[:-1])
    _check_rank(matrix.names, triangle, norms[:-1], offsets[:-1])
    loadings = np.asarray(np.linalg.inv(triangle), np.float64)
    loadings[0] -= means[:-1] @ loadings
    # The second pass removes the first's rounding error, which can be large beside the residuals.
    along = _project_out(columns) + _project_out(columns)
    estimates = loadings @ along
    estimates[0] += means[-1]
    rounding = 32 * EPSILON * norms[-1] * np.linalg.norm(loadings, axis=1)
    estimates[np.abs(estimates) <= rounding] = 0  # Or an exact fit would find an effect in it.
    if units.copies is not None:
        columns /= np.sqrt(units.copies)
    return Fit(matrix.names, estimates, loadings, columns, units, starts, rounding)


def _project_out(columns: Floats) -> Floats:
    """Take the basis out of the last row, and give how much of each vector that was."""
    along = np.sum([tile[:-1] @ tile[-1] for tile in tiles(columns)], axis=0)
    for tile in tiles(columns):
        tile[-1] -= along @ tile[:-1]
    return np.asarray(along)


def _centred(matrix: Matrix, rows: Rows, units: Units) -> tuple[Floats, Ints | None, Floats, float]:
    """Weighted regressors and response, the means that an intercept takes, and the total weight.

    After the first comes where each unit starts, if any holds several rows.
    """
    index, mass, length = rows.index, _mass(matrix, rows, units), len(matrix.response)
    total = float(length if mass is None else mass.sum())
    means = matrix.totals(mass) / total * matrix.intercept
    means[0] = 0
    if rows.unit is not None:
        small = len(units) < 2**16
        order = np.argsort(rows.unit.astype(np.uint16) if small else rows.unit, kind="stable")
        index = order if index is None else index[order]

    def source(places: Chosen) -> Floats:
        chosen = places if index is None else index[places]
        columns = matrix.columns(chosen)
        columns -= means[:, None]
        if mass is not None:
            columns *= np.sqrt(mass[chosen])
        return columns

    if rows.unit is None:
        return source(slice(None)), None, means, total
    lengths = np.bincount(rows.unit, minlength=len(units))
    return *condensed(source, len(means), lengths), means, total


def _mass(matrix: Matrix, rows: Rows, units: Units) -> Floats | None:
    """Each row's weight, at most 1 and in the matrix's order, if any is given."""
    given = [each for each in (rows.weights, rows.counts, units.copies) if each is not None]
    mass = np.ones(len(matrix.response))
    for amounts in given:
        mass *= amounts
    _check_rows(len(matrix.names), mass, rows.counts if units.copies is None else units.copies)
    if not given:
        return None
    mass /= mass.max()
    if rows.index is not None:
        mass[rows.index] = mass.copy()
    return mass


def _check_rows(size: int, mass: Floats, repeats: Floats | Ints | None) -> None:
    distinct = np.count_nonzero(mass)
    count = distinct if repeats is None else int(repeats[mass > 0].sum())
    if count <= size or distinct < size:
        raise HowsureError(
            f"{distinct:,} usable rows are too few for {size} coefficients: nothing is left to "
            "show the noise. Give more rows, or use fewer terms."
        )


def _check_rank(names: list[str], triangle: Floats, norms: Floats, offsets: Floats) -> None:
    """Columns are collinear if a mix of them vanishes, to within the digits that they have."""
    noise = 1e-10 * norms + 1e-14 * offsets
    scaled = triangle / np.where(noise > 0, noise, 1)
    if np.linalg.svd(scaled, compute_uv=False)[-1] > 1:
        return
    for last in range(len(names)):
        _, values, mixes = np.linalg.svd(scaled[: last + 1, : last + 1])
        if values[-1] <= 1:
            break
    parts = np.abs(mixes[-1]) * np.linalg.norm(scaled[:, : last + 1], axis=0)
    others = [names[place] for place in range(last) if parts[place] > max(1e-4 * parts[last], 1)]
    cause = f"can be worked out from {listing(others)}" if others else "does not vary"
    raise HowsureError(
        f"The regressors are collinear: {names[last]} {cause} in the rows used, so its effect "
        "cannot be told apart. Take a term out of the formula, or merge rare categories."
    )
