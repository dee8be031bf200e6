"""The least-squares fit, in the form that every scheme resamples.

Regressors are replaced by an orthonormal basis, so that a resample's Gram matrix is near the
identity whatever the data's offsets and scales. `loadings` leads back to the coefficients.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from howsure.arrays import EPSILON, Bools, Floats, Ints
from howsure.data.design import Layout, Rows, Units
from howsure.errors import HowsureError, listing
from howsure.lazy import lazy
from howsure.linear.matrix import Matrix

SINGULAR = 1e-12  # A Gram matrix holds nothing in a direction with a smaller eigenvalue.
_NEGLIGIBLE = 1e-10  # A smaller share of a coefficient's squared loadings is rounding error.
_CHUNK = 2**20


@dataclass(frozen=True, eq=False)
class Fit:
    """The columns of `basis` are weighted rows, unit by unit.

    Where units hold several, `starts` has the first of each. A long unit is condensed to a few
    rows with the same sums of products, so that no later step costs more for its length.
    """

    names: list[str]
    estimates: Floats
    loadings: Floats  # Coefficient by basis vector.
    basis: Floats
    residuals: Floats
    units: Units
    starts: Ints | None
    rounding: Floats  # For each coefficient, the most that rounding error can amount to.

    def __len__(self) -> int:
        return len(self.names)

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

    @lazy
    def flat(self) -> Bools:
        """The coefficients that no unit's residuals move."""
        return np.asarray(np.linalg.norm(self.influence, axis=1) <= self.rounding)

    @lazy
    def leverage(self) -> Floats:
        return self.by_unit(np.einsum("ai,ai->i", self.basis, self.basis))

    @lazy
    def lone(self) -> Bools:
        """The coefficients that could not be estimated without some one unit."""
        return np.asarray(np.isnan(self._without(self._suspects)).any(axis=1))

    @lazy
    def _suspects(self) -> Ints:
        # Leverages add up to the number of coefficients, so at most that many reach 1.
        return np.flatnonzero(self.leverage > 1 - 1e-9)

    def jackknife(self) -> Floats:
        """Each coefficient without each unit in turn. NaN if it is lost."""
        if self.starts is None:
            changes = -self.influence / np.maximum(1 - self.leverage, 1e-9)
            changes[:, self._suspects] = self._without(self._suspects)
        else:
            changes = self._without(np.arange(len(self.units)))
        return np.asarray(self.estimates[:, None] + changes)

    def _without(self, chosen: Ints) -> Floats:
        """Each coefficient's change when each chosen unit is left out. NaN if it is lost."""
        size, changes = len(self), np.empty((len(self), len(chosen)))
        step = max(1, _CHUNK // size**2)
        for first in range(0, len(chosen), step):
            some = chosen[first : first + step]
            grams = np.eye(size) - np.array([rows @ rows.T for rows in map(self._rows, some)])
            changes[:, first : first + step] = self.solve(grams, -self.scores.T[some])[0]
        return changes

    def _rows(self, unit: int) -> Floats:
        if self.starts is None:
            return self.basis[:, unit : unit + 1]
        return self.basis[:, self.starts[unit] : self.starts[unit] + self.lengths[unit]]

    def solve(self, grams: Floats, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """Refit, given each resample's Gram matrix and scores.

        Gives the changes by coefficient and resample, those in the basis, and the inverses. A
        singular resample loses only the coefficients that it cannot tell, which become NaN.
        """
        values, vectors = np.linalg.eigh(grams)
        held = values > SINGULAR * np.maximum(values[:, -1:], 1)
        scaled = vectors * (held / np.where(held, values, 1))[:, None]
        inverses = scaled @ vectors.transpose(0, 2, 1)
        moves = np.einsum("bij,bj->bi", inverses, scores)
        changes = self.loadings @ moves.T
        singular = np.flatnonzero(~held[:, 0])
        directions = self.loadings / np.linalg.norm(self.loadings, axis=1, keepdims=True)
        unseen = np.square(directions @ (vectors[singular] * ~held[singular, None])).sum(axis=2)
        changes[:, singular] = np.where(unseen.T > _NEGLIGIBLE, np.nan, changes[:, singular])
        return changes, moves, inverses


def fit(matrix: Matrix, layout: Layout) -> Fit:
    """`layout` arranges the matrix's rows as units."""
    [rows], units = layout.parts, layout.units
    columns, means, total = _centred(matrix, rows, units)
    norms = np.sqrt(np.einsum("ai,ai->a", columns, columns))
    offsets = np.abs(means) * np.sqrt(total)
    basis, triangle = np.linalg.qr(columns[:-1].T)
    _check_rank(matrix.names, triangle, norms[:-1], offsets[:-1])
    loadings = np.linalg.inv(triangle)
    loadings[0] -= means[:-1] @ loadings
    along = columns[-1] @ basis
    columns[-1] -= basis @ along
    columns[:-1] = basis.T
    estimates = loadings @ along
    estimates[0] += means[-1]
    rounding = 32 * EPSILON * norms[-1] * np.linalg.norm(loadings, axis=1)
    estimates[np.abs(estimates) <= rounding] = 0  # Or an exact fit would find an effect in it.
    starts = None
    if rows.unit is not None:
        columns, starts = _condensed(columns, rows.unit, len(units))
    elif units.copies is not None:
        columns /= np.sqrt(units.copies)
    return Fit(
        matrix.names, estimates, loadings, columns[:-1], columns[-1], units, starts, rounding
    )


def _centred(matrix: Matrix, rows: Rows, units: Units) -> tuple[Floats, Floats, float]:
    """Weighted regressors and response, the means that an intercept takes, and the total weight."""
    columns = np.vstack([matrix.regressors, matrix.response])
    columns = columns if rows.index is None else columns[:, rows.index]
    mass = np.ones(columns.shape[1])
    for amounts in (rows.weights, rows.counts, units.copies):
        mass = mass if amounts is None else mass * amounts
    repeats = rows.counts if units.copies is None else units.copies
    _check_rows(len(matrix.names), mass, repeats)
    mass /= mass.max()
    means = np.einsum("ai,i->a", columns, mass) / mass.sum() * matrix.intercept
    means[0] = 0
    columns -= means[:, None]
    columns *= np.sqrt(mass)
    return columns, means, float(mass.sum())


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


def _condensed(columns: Floats, unit: Ints, count: int) -> tuple[Floats, Ints]:
    """Rows in order of unit, with the triangle of its QR factors in place of each long one."""
    width, lengths = len(columns), np.bincount(unit, minlength=count)
    order = np.argsort(unit.astype(np.uint16) if count < 2**16 else unit, kind="stable")
    kept, starts = np.minimum(lengths, width), np.cumsum(lengths) - lengths
    firsts = np.cumsum(kept) - kept
    rows = columns.take(order[np.repeat(starts - firsts, kept) + np.arange(kept.sum())], axis=1)
    for chosen in _of_like_length(lengths, width):  # Padded with zeros, and factored in one call.
        steps = np.arange(lengths[chosen].max())
        padded = columns.take(order.take(starts[chosen, None] + steps, mode="clip"), axis=1)
        padded *= steps < lengths[chosen, None]
        triangles = np.asarray(np.linalg.qr(padded.transpose(1, 2, 0), mode="r"))
        rows[:, firsts[chosen, None] + np.arange(width)] = triangles.transpose(2, 0, 1)
    return rows, firsts


def _of_like_length(lengths: Ints, width: int) -> Iterator[Ints]:
    """The units with more than `width` rows, in batches whose lengths are within a factor of 2."""
    bands = np.frexp(lengths)[1] * (lengths > width)
    for band in np.unique(bands[bands > 0]).tolist():
        chosen, step = np.flatnonzero(bands == band), max(1, _CHUNK // (width << band))
        yield from np.split(chosen, range(step, len(chosen), step))
