"""Least squares with absorbed effects: the regression of what the effects leave of each variable.

Effects that lie within the units, such as firms in clusters of firms, are the same in every
resample, so nothing more is needed. Others are fitted partly to each unit's own noise, which its
residuals then understate. Three things allow for that:

- Each coefficient's changes are scaled by 1 / sqrt(1 - h). Here h is the share of the coefficient's
  squared weights, taken unit by unit, that the effects explain: 1 / T for rows in panels of T.
- The jackknife fits the effects again for a few units, and for those of high leverage.
- The wild bootstrap fits them again in each resample, where that is cheap.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import sparse

from howsure.arrays import Array, Bools, Floats, Ints, lies_within
from howsure.design.units import Design
from howsure.errors import HowsureError
from howsure.estimators.least_squares.fit import Fit, least_squares
from howsure.estimators.models.algebra import refit
from howsure.estimators.models.families import GAUSSIAN
from howsure.estimators.models.matrix import Matrix
from howsure.estimators.models.projection import LevelTotals, Projection
from howsure.estimators.models.rows import UnitRows, mass_of
from howsure.lazy import lazy

_MOST_REFITTED = 15  # Units that the jackknife leaves out in full.
_HIGH_LEVERAGE = 0.2
_MOST_PROBES = 64
_MOST_WILD_UNITS = 1000
_MOST_WILD_CELLS = 2**17  # Coordinates times units: what each wild resample would multiply.


@dataclass(frozen=True, eq=False)
class WithinFit(Fit):
    """`refitted` units have these exact `deletions`, by coefficient and unit."""

    refitted: Ints | None = None
    deletions: Floats | None = None

    @lazy
    def needs_one_unit(self) -> Bools:
        assert self.deletions is not None
        return np.asarray(np.isnan(np.hstack([self._high_leverage[1], self.deletions])).any(axis=1))

    def deletion_changes(self, place: int) -> Floats:
        assert self.deletions is not None
        changes = super().deletion_changes(place)
        changes[self.refitted] = self.deletions[place]
        return changes


def within(matrix: Matrix, design: Design, is_wild: bool) -> Fit:
    """Only a fit that `is_wild` is given `absorbed_scores`."""
    mass = mass_of(design)
    projection = Projection(matrix.absorbed, mass)
    left = _residuals(matrix, projection, mass)
    rows = design.size(None if design.weights is None else np.flatnonzero(design.weights))
    if rows <= projection.rank + len(matrix.names):
        raise HowsureError(
            f"{rows:,} rows are too few for {projection.rank:,} absorbed effects and the "
            "coefficients: nothing is left to show the noise. Absorb fewer, or coarser, categories."
        )
    fit = replace(least_squares(left, design), absorbed=projection.rank)
    groupings = design.factors or (design.cluster,)
    if any(each is not None and _are_nested(matrix.absorbed, each) for each in groupings):
        return fit
    return _Crossing(matrix.absorbed, projection, left, design, fit).corrected(is_wild)


def _are_nested(factors: Sequence[Ints], clusters: Ints) -> bool:
    return all(lies_within(codes, clusters) for codes in factors)


def _residuals(matrix: Matrix, projection: Projection, mass: Floats | None) -> Matrix:
    def length(values: Floats) -> float:
        return float(np.sqrt(values @ values if mass is None else (values * mass) @ values))

    def left_of(values: Floats) -> Floats:
        """All 0 if only rounding is left."""
        noise = 1e-14 * length(values) + 1e-10 * length(values - values.mean())
        projection.residuals(values)
        return values if length(values) > noise else np.zeros(len(values))

    regressors = [left_of(matrix.column(product)) for product in matrix.products]
    for name in (n for n, each in zip(matrix.names, regressors, strict=True) if not each.any()):
        raise HowsureError(
            f"{name} does not vary once the absorbed effects are taken out, so its own effect "
            "cannot be told apart from theirs. Take it out of the formula, or absorb less."
        )
    return Matrix.plain(matrix.names, regressors, left_of(matrix.response.copy()), GAUSSIAN)


@dataclass(frozen=True, eq=False)
class _Crossing:
    """A fit whose effects cross its units. `left` has what they leave of each variable."""

    factors: Sequence[Ints]
    projection: Projection
    left: Matrix
    design: Design
    fit: Fit

    @lazy
    def _unit(self) -> Array:
        """Of each row, in the design's order."""
        rows, unit = UnitRows.of(self.design), np.empty(self.design.length, np.int32)
        unit[rows.order] = np.arange(len(unit)) if rows.unit is None else rows.unit
        return unit

    def _weights(self, place: int) -> Floats:
        """The combination of regressors, of length 1, whose multiple gives a coefficient."""
        return self.left.times(self.fit.loadings @ self.fit.directions[place])

    def _residuals(self) -> Floats:
        return np.asarray(self.left.response - self.left.times(self.fit.estimates))

    def corrected(self, is_wild: bool) -> WithinFit:
        fit, places = self.fit, range(len(self.fit))
        shares = np.array([self._share_explained(place) for place in places])
        factors = 1 / np.sqrt(np.maximum(1 - shares, 0.01))
        leverage = fit.for_each_unit(lambda chunk: chunk.leverage)
        chosen = np.arange(len(leverage))
        if len(leverage) > _MOST_REFITTED:
            chosen = np.flatnonzero(leverage > _HIGH_LEVERAGE)
            chosen = chosen[np.argsort(-leverage[chosen])[:_MOST_REFITTED]]
        deletions = np.reshape([self._without(unit) for unit in chosen.tolist()], (-1, len(fit))).T
        own = {field.name: getattr(fit, field.name) for field in fields(fit)}
        own["loadings"] = fit.loadings * factors[:, None]
        if is_wild and (scores := self._absorbed_scores()) is not None:
            own |= {"absorbed_scores": scores, "inflation": factors}
        return WithinFit(**own, refitted=chosen, deletions=deletions)

    def _share_explained(self, place: int) -> float:
        """With crossed clusters, the least for any of their kinds."""
        weights, copies = self._weights(place), self.fit.units.copies
        if copies is not None:  # Each copy of a row is a unit.
            weights /= np.sqrt(copies)[self._unit]
        return min(self._share_in(weights, each) for each in self.design.factors or (self._unit,))

    def _share_in(self, weights: Floats, unit: Array) -> float:
        """Of many units, by Hutchinson's estimate of a trace: a few fixed patterns of signs."""
        units = int(unit.max()) + 1
        totals = self.projection.totals(weights, unit, units)
        probes = int(np.clip(2**20 // max(units, self.projection.levels), 2, _MOST_PROBES))
        if units > probes:
            signs = np.random.default_rng(0).choice([-1, 1], (units, probes)) / np.sqrt(probes)
            totals = LevelTotals(totals.first @ signs, totals.rest @ signs)
        return self.projection.explained(totals, 1.0)

    def _without(self, unit: int) -> Floats:
        """Each coefficient's change without one copy of a unit. NaN if it is lost."""
        mass, copies = mass_of(self.design), self.fit.units.copies
        kept = 1 - (self._unit == unit) / (1 if copies is None else copies[unit])
        kept *= 1 if mass is None else mass
        projection = Projection(self.factors, kept)
        columns = np.array([*map(self.left.times, self.fit.loadings.T), self._residuals()])
        for column in columns:
            projection.residuals(column)
        columns *= np.sqrt(kept)
        return np.asarray(refit(self.fit.loadings, (columns @ columns.T)[:, :, None]).changes[:, 0])

    def _absorbed_scores(self) -> list[Floats] | None:
        """See `Fit.absorbed_scores`."""
        fit, units, projection = self.fit, len(self.fit.units), self.projection
        residuals, mass = self._residuals(), mass_of(self.design)
        length = float(np.sqrt(residuals @ (residuals if mass is None else residuals * mass)))
        if units > _MOST_WILD_UNITS or not length:
            return None
        of_residuals = projection.totals(residuals / length, self._unit, units)
        has_first, found = not lies_within(projection.first, self._unit), []
        for place in range(len(fit)):
            own = projection.totals(self._weights(place), self._unit, units)
            both = (sparse.hstack(each, "csr") for each in zip(of_residuals, own, strict=True))
            rows = projection.coordinates(LevelTotals(*both), has_first)
            if rows is None or len(rows) * units > _MOST_WILD_CELLS:
                return None
            found.append(np.array([rows[:, :units] * length, rows[:, units:]]))
        return found
