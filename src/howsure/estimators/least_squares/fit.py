"""The least-squares fit, in the form that every scheme resamples.

Regressors are replaced by an orthonormal basis, so that a resample's Gram matrix is near the
identity whatever the data's offsets and scales. `loadings` leads back to the coefficients.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import Bools, Floats, Ints, spans
from howsure.design.units import Units
from howsure.estimators.least_squares.columns import Held, Remade
from howsure.estimators.least_squares.factoring import CHUNK, padded
from howsure.estimators.least_squares.refits import refit
from howsure.kernels.linear import LONE
from howsure.lazy import lazy


@dataclass(frozen=True, eq=False)
class Part:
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
    """

    names: list[str]
    estimates: Floats
    loadings: Floats  # Coefficient by basis vector.
    columns: Held | Remade
    units: Units
    edges: Ints | None
    rounding: Floats  # For each coefficient, the most that rounding error can amount to.

    def __len__(self) -> int:
        return len(self.names)

    @lazy
    def whole(self) -> Part | None:
        """The only part, if the fit is small enough to need no more."""
        small = (len(self) + 1) * self.columns.length <= 2 * CHUNK
        return self._part(slice(0, len(self.units))) if small else None

    def spans(self) -> list[slice]:
        """The units of each part."""
        count = len(self.units)
        step = max(1, CHUNK // (len(self) + 1) * count // self.columns.length)
        step = count if self.whole else step
        return list(spans(count, step))

    def parts(self) -> Iterator[Part]:
        return iter([self.whole]) if self.whole else map(self._part, self.spans())

    def _part(self, span: slice) -> Part:
        if self.edges is None:
            return Part(span, self.columns(span), None)
        edges = self.edges[span.start : span.stop + 1]
        return Part(span, self.columns(slice(edges[0], edges[-1])), edges - edges[0])

    def for_each_unit(self, values_in: Callable[[Part], Floats]) -> Floats:
        values = np.empty(len(self.units))
        for part in self.parts():
            values[part.span] = values_in(part)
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
        if self.flat[place]:  # Or rounding error would pass for a signal.
            return np.zeros(len(self.units))
        fit, lead = self, self.loadings[place]
        if isinstance(self.columns, Remade):  # Then only the two variables needed are made.
            mix = np.array([[*lead, 0], [*np.zeros(len(lead)), 1]])
            fit, lead = replace(self, columns=self.columns.mixed(mix)), np.ones(1)
        return fit.for_each_unit(lambda part: part.by_unit(lead @ part.basis * part.residuals))

    @lazy
    def sandwich(self) -> Floats:
        """Standard errors with no small-sample factor, and each unit counted once."""
        squares = sum(np.square(self.loadings @ part.scores).sum(axis=1) for part in self.parts())
        return np.asarray(np.sqrt(squares))

    @lazy
    def flat(self) -> Bools:
        """The coefficients that no unit's residuals move."""
        return self.sandwich <= self.rounding

    @lazy
    def lone(self) -> Bools:
        """The coefficients that could not be estimated without some one unit."""
        return np.asarray(np.isnan(self._suspects[1]).any(axis=1))

    @lazy
    def _suspects(self) -> tuple[Ints, Floats]:
        # Leverages add up to the number of coefficients, so at most that many reach 1.
        suspects = np.flatnonzero(self.for_each_unit(lambda part: part.leverage) > 1 - LONE)
        return suspects, self._without(suspects)

    def jackknife(self, place: int) -> Floats:
        """A coefficient without each unit in turn. NaN if it is lost."""
        if self.edges is not None:
            return np.asarray(self.estimates[place] + self._without_clusters[place])
        changes = self.influence_on(place)
        changes /= self.for_each_unit(lambda part: np.minimum(part.leverage - 1, -LONE))
        changes[self._suspects[0]] = self._suspects[1][place]
        changes += self.estimates[place]
        return changes

    @lazy
    def _without_clusters(self) -> Floats:
        return self._without(np.arange(len(self.units)))

    def _without(self, chosen: Ints) -> Floats:
        """Each coefficient's change when each chosen unit is left out. NaN if it is lost."""
        width, changes = len(self) + 1, np.empty((len(self), len(chosen)))
        step = max(1, CHUNK // width**2)
        for first in range(0, len(chosen), step):
            rows = self.rows_of(chosen[first : first + step]).transpose(1, 0, 2)
            grams = np.eye(width) - rows @ rows.transpose(0, 2, 1)
            changes[:, first : first + step] = refit(self.loadings, grams.T).changes
        return changes
