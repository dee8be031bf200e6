"""The least-squares fit, in the form that every scheme resamples.

Regressors are replaced by an orthonormal basis, so that a resample's Gram matrix is near the
identity whatever the data's offsets and scales. `loadings` leads back to the coefficients.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from howsure.arrays import EPSILON, Bools, Floats, Ints, at
from howsure.arrays import spans as even_spans
from howsure.design.units import Design, Units
from howsure.errors import HowsureError, listing
from howsure.estimators.models import algebra
from howsure.estimators.models.algebra import Rows, condensed, padded, r_factor, refit, spans
from howsure.estimators.models.matrix import Matrix, Recomputed, Stored
from howsure.estimators.models.rows import arranged, mass_in_unit, mass_of
from howsure.kernels.linear import LONE
from howsure.lazy import lazy

MOST_STORED = 2**23  # Numbers that a fit may store, besides about twice the data's.


@dataclass(frozen=True, eq=False)
class Chunk:
    """A `span` of a fit's units that is small enough to work on whole."""

    span: slice
    columns: Floats
    edges: Ints | None

    @property
    def basis(self) -> Floats:
        return self.columns[:-1]

    @property
    def residuals(self) -> Floats:
        return np.asarray(self.columns[-1])

    def by_unit(self, values: Floats) -> Floats:
        """Totals along the last axis, which runs over rows."""
        return values if self.edges is None else np.add.reduceat(values, self.edges[:-1], axis=-1)

    def by_row(self, values: Floats) -> Floats:
        """Each unit's value, along the last axis, for each of its rows."""
        return values if self.edges is None else np.repeat(values, np.diff(self.edges), axis=-1)

    @lazy
    def scores(self) -> Floats:
        """What each unit adds to each basis vector's coefficient."""
        return self.by_unit(self.basis * self.residuals)

    @lazy
    def leverage(self) -> Floats:
        return self.by_unit(np.einsum("ai,ai->i", self.basis, self.basis))


@dataclass(frozen=True, eq=False)
class Fit:
    """`columns` has the basis and then the residuals, in weighted rows, unit by unit.

    Where units hold several rows, `edges` has the first of each, and then the end. A long unit is
    condensed to a few rows with the same sums of products, so that its length costs nothing more.

    `absorbed_scores` serves a wild bootstrap that fits absorbed effects again. For each coefficient
    it has each unit's coordinates in a basis of the effects: of its residuals, and of its weights
    in that coefficient. The test then needs no `inflation`, by which `loadings` were multiplied.
    """

    names: list[str]
    estimates: Floats
    loadings: Floats  # Coefficient by basis vector.
    columns: Stored | Recomputed
    units: Units
    edges: Ints | None
    rounding: Floats  # For each coefficient, the most that rounding error can amount to.
    absorbed: int = 0  # The degrees of freedom that absorbed effects take.
    absorbed_scores: Sequence[Floats] | None = None
    inflation: Floats | float = 1.0

    def __len__(self) -> int:
        return len(self.names)

    @lazy
    def only_chunk(self) -> Chunk | None:
        """Set if the fit is small enough to be one chunk."""
        small = (len(self) + 1) * self.columns.length <= 2 * algebra.CHUNK_SIZE
        return self._chunk(slice(0, len(self.units))) if small else None

    def spans(self) -> list[slice]:
        """The units of each chunk."""
        count = len(self.units)
        step = max(1, algebra.CHUNK_SIZE // (len(self) + 1) * count // self.columns.length)
        step = count if self.only_chunk else step
        return list(even_spans(count, step))

    def chunks(self) -> Iterator[Chunk]:
        return iter([self.only_chunk]) if self.only_chunk else map(self._chunk, self.spans())

    def _chunk(self, span: slice) -> Chunk:
        if self.edges is None:
            return Chunk(span, self.columns(span), None)
        edges = self.edges[span.start : span.stop + 1]
        return Chunk(span, self.columns(slice(edges[0], edges[-1])), edges - edges[0])

    def for_each_unit(self, values_in: Callable[[Chunk], Floats]) -> Floats:
        values = np.empty(len(self.units))
        for chunk in self.chunks():
            values[chunk.span] = values_in(chunk)
        return values

    def rows_of(self, chosen: Ints) -> Floats:
        """By column, unit and row, padded with zeros."""
        if self.edges is None:
            return self.columns(chosen)[:, :, None]
        starts = self.edges[chosen]
        lengths = self.edges[chosen + 1] - starts
        return padded(self.columns, starts, lengths, slice(0, lengths.max()))

    @lazy
    def directions(self) -> Floats:
        """The loadings, each coefficient's scaled to length 1."""
        return np.asarray(self.loadings / self.scales[:, None])

    @lazy
    def scales(self) -> Floats:
        """Each coefficient's classical standard error, were the noise's 1."""
        return np.asarray(np.linalg.norm(self.loadings, axis=1))

    def influence_on(self, place: int) -> Floats:
        """What each unit adds to a coefficient."""
        if self.fitted_exactly[place]:  # Or rounding error would pass for a signal.
            return np.zeros(len(self.units))
        fit, loading = self, self.loadings[place]
        if isinstance(self.columns, Recomputed):  # Then only the two variables needed are made.
            transform = np.array([[*loading, 0], [*np.zeros(len(loading)), 1]])
            fit, loading = replace(self, columns=self.columns.transformed(transform)), np.ones(1)
        return fit.for_each_unit(
            lambda chunk: chunk.by_unit(loading @ chunk.basis * chunk.residuals)
        )

    @lazy
    def sandwich(self) -> Floats:
        """Standard errors with no small-sample factor, and each unit counted once."""
        squares = sum(
            np.square(self.loadings @ chunk.scores).sum(axis=1) for chunk in self.chunks()
        )
        return np.asarray(np.sqrt(squares))

    @lazy
    def fitted_exactly(self) -> Bools:
        """The coefficients whose sandwich standard error is 0, but for rounding."""
        return self.sandwich <= self.rounding

    @lazy
    def needs_one_unit(self) -> Bools:
        """The coefficients that could not be estimated without some one unit."""
        return np.asarray(np.isnan(self._high_leverage[1]).any(axis=1))

    def units_behind_regressors(self) -> float:
        """The effective number of units that fix the regressors' least known direction.

        Along any direction, a resample's Gram matrix varies by at most 1 / sqrt(this) of itself.
        For a category of m rows it is about m.
        """
        squares = np.zeros((len(self), len(self)))
        for chunk in self.chunks():
            copies = 1 if self.units.copies is None else self.units.copies[chunk.span]
            squares += (chunk.basis * chunk.by_row(chunk.leverage * copies)) @ chunk.basis.T
        return float(1 / np.linalg.eigvalsh(squares)[-1])

    def effective_units(self, place: int) -> float:
        """Carter, Schnepel and Steigerwald's number of equal units that a coefficient rests on."""
        return float(1 / (self.units.repeats() @ np.square(self._variance_shares(place))))

    def effective_clusters(self, place: int) -> list[float]:
        """The same of crossed clusters, for each factor."""
        shares = self._variance_shares(place)
        totals = (np.bincount(codes, shares) for codes in self.units.factors)
        return [float(1 / np.square(each).sum()) for each in totals]

    def _variance_shares(self, place: int) -> Floats:
        """Each unit's share of a coefficient's variance, were the errors independent and alike."""
        direction = self.directions[place]
        return self.for_each_unit(lambda chunk: chunk.by_unit(np.square(direction @ chunk.basis)))

    @lazy
    def _high_leverage(self) -> tuple[Ints, Floats]:
        # Leverages add up to the number of coefficients, so at most that many reach 1.
        high = np.flatnonzero(self.for_each_unit(lambda chunk: chunk.leverage) > 1 - LONE)
        return high, self._without(high)

    def deletion_changes(self, place: int) -> Floats:
        """A coefficient's change without each unit in turn (-DFBETA). NaN if it is lost."""
        if self.edges is not None:
            return np.array(self._without_clusters[place])
        changes = self.influence_on(place)
        changes /= self.for_each_unit(lambda chunk: np.minimum(chunk.leverage - 1, -LONE))
        changes[self._high_leverage[0]] = self._high_leverage[1][place]
        return changes

    @lazy
    def _without_clusters(self) -> Floats:
        return self._without(np.arange(len(self.units)))

    def _without(self, chosen: Ints) -> Floats:
        """Each coefficient's change when each chosen unit is left out. NaN if it is lost."""
        width, changes = len(self) + 1, np.empty((len(self), len(chosen)))
        step = max(1, algebra.CHUNK_SIZE // width**2)
        for first in range(0, len(chosen), step):
            rows = self.rows_of(chosen[first : first + step]).transpose(1, 0, 2)
            grams = np.eye(width) - rows @ rows.transpose(0, 2, 1)
            changes[:, first : first + step] = refit(self.loadings, grams.T).changes
        return changes


def least_squares(matrix: Matrix, design: Design) -> Fit:
    """By two passes of QR. A model with no single answer is refused."""
    _check_rows(len(matrix.names), design)
    means, total = _means(matrix, design)
    columns, units, edges = _centred(matrix, means, design)
    r = r_factor(_stretches(columns, len(means), units))
    norms = np.linalg.norm(r, axis=0)
    _check_rank(matrix.names, r, norms, np.abs(means) * np.sqrt(total), design)
    if isinstance(columns, Recomputed) and _is_nearly_collinear(r[:, :-1]):
        columns = columns.stored()
    columns = columns.transformed(first := _orthonormaliser(r))
    # The second pass removes the first's rounding error, which can be large beside the residuals.
    columns = columns.transformed(
        second := _orthonormaliser(r_factor(_stretches(columns, len(means), units)))
    )
    estimates, loadings = _uncentred(second @ first, means)
    rounding = 32 * EPSILON * norms[-1] * np.linalg.norm(loadings, axis=1)
    estimates[np.abs(estimates) <= rounding] = 0  # Or an exact fit would find an effect in it.
    return Fit(matrix.names, estimates, loadings, columns, units, edges, rounding)


def _means(matrix: Matrix, design: Design) -> tuple[Floats, float]:
    """The means that an intercept takes from the regressors and response; and the total weight."""
    mass = mass_of(design)
    total = float(design.length if mass is None else mass.sum())
    means = matrix.totals(mass) / total * matrix.intercept
    means[0] = 0
    return means, total


def _centred(
    matrix: Matrix, means: Floats, design: Design
) -> tuple[Stored | Recomputed, Units, Ints | None]:
    """Weighted regressors and response, unit by unit; and the edges of units of several rows."""
    units, order, edges = arranged(design)
    width, roots = len(means), _roots(design)
    source = partial(_weighted, matrix, means, roots)
    if edges is not None and np.diff(edges).max() > width:
        values, edges = condensed(lambda places: source(np.asarray(order)[places]), width, edges)
        return Stored(values), units, edges
    chosen = slice(None) if order is None else order
    if (width - 2 * len(matrix.variables) + 1) * design.length <= MOST_STORED:
        return Stored(source(chosen)), units, edges
    source = partial(_weighted, matrix.copy(chosen), means, at(roots, order))
    return Recomputed(source, np.eye(width), design.length), units, edges


def _roots(design: Design) -> Floats | None:
    """What multiplies each row."""
    mass = mass_in_unit(design)
    return None if mass is None else np.sqrt(mass)


def _weighted(matrix: Matrix, means: Floats, roots: Floats | None, rows: Rows) -> Floats:
    columns = matrix.columns(rows)
    columns -= means[:, None]
    if roots is not None:
        columns *= roots[rows]
    return columns


def _stretches(columns: Stored | Recomputed, width: int, units: Units) -> Iterator[Floats]:
    for span in spans(width, columns.length):
        yield (columns(span) * (1 if units.copies is None else np.sqrt(units.copies[span]))).T


def _orthonormaliser(r: Floats) -> Floats:
    """The map to an orthonormal basis and residuals, from variables with this R factor."""
    size = r.shape[1] - 1
    square = np.eye(size + 1)
    square[:size] = r[:size]
    return np.asarray(np.linalg.inv(square).T, np.float64)


def _uncentred(transform: Floats, means: Floats) -> tuple[Floats, Floats]:
    """The estimates and loadings, with the means given back to the intercept."""
    estimates, loadings = -transform[-1, :-1], transform[:-1, :-1].T.copy()
    estimates[0] += means[-1] - means[:-1] @ estimates
    loadings[0] -= means[:-1] @ loadings
    return estimates, loadings


def _is_nearly_collinear(r: Floats) -> bool:
    """Whether a basis that is recomputed in one step would lose too many digits."""
    return bool((np.abs(np.diag(r)) < 1e-5 * np.linalg.norm(r, axis=0)).any())


def _check_rows(size: int, design: Design) -> None:
    if design.weights is not None and not design.weights.all():
        design = design.take(np.flatnonzero(design.weights))
    if design.size(None) <= size or design.length < size:
        raise HowsureError(
            f"{design.length:,} usable rows are too few for {size} coefficients: nothing is left "
            "to show the noise. Give more rows, or use fewer terms."
        )


def _check_rank(
    names: list[str], r: Floats, norms: Floats, offsets: Floats, design: Design
) -> None:
    """Columns are collinear if a combination of them vanishes, to within their precision."""
    size, noise = len(names), 1e-10 * norms + 1e-14 * offsets
    scaled = (r / np.where(noise > 0, noise, 1))[:size, :size]
    if np.linalg.svd(scaled, compute_uv=False)[-1] > 1:
        return
    for last in range(size):
        _, values, vectors = np.linalg.svd(scaled[: last + 1, : last + 1])
        if values[-1] <= 1:
            break
    shares = np.abs(vectors[-1]) * np.linalg.norm(scaled[:, : last + 1], axis=0)
    others = [names[place] for place in range(last) if shares[place] > max(1e-4 * shares[last], 1)]
    cause = f"can be worked out from {listing(others)}" if others else "does not vary"
    rows = "used" if design.weights is None else "that have weight"
    raise HowsureError(
        f"The regressors are collinear: {names[last]} {cause} in the rows {rows}, so its effect "
        "cannot be told apart. Take a term out of the formula, or merge rare categories."
    )
