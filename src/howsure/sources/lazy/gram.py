"""Least squares on a lazy table, from each unit's Gram matrix.

A fit reads a unit's rows only through their sums of products. So a few rows with the same sums
stand for each bucket or cluster, and are fitted and resampled as a cluster.
"""

import functools
import operator
from contextlib import AbstractContextManager
from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np

from howsure.arrays import Array, Floats, Ints, among, at
from howsure.data.engines import Engine
from howsure.design.units import Design
from howsure.estimators.least_squares.estimator import LeastSquares
from howsure.estimators.models.families import Family
from howsure.estimators.models.formula import Factor, Formula
from howsure.estimators.models.matrix import Matrix
from howsure.estimators.models.rows import mass_of
from howsure.expressions.syntax import Call, Constant, Node
from howsure.inference.sample_size import SampleSize
from howsure.options import Settings
from howsure.sources.lazy.refusals import check_model
from howsure.sources.lazy.survey import Reading, Survey
from howsure.sources.lazy.units import Parts, Totals
from howsure.sources.models import Fitter, ModelRows
from howsure.sources.selection import Segment, Selection

MOST_COEFFICIENTS = 40
_NEGLIGIBLE = 1e-13  # Of a unit's largest eigenvalue. Rounding must not hide collinearity.


class GramRows(ModelRows):
    is_sample = True

    def __init__(
        self, engine: Engine, formula: Formula, family: Family, settings: Settings
    ) -> None:
        check_model(engine, formula, family, settings)
        self._factors = [*formula.factors, formula.response]
        reading = Reading(either=[f.node for f in self._factors if not f.categories])
        reading.labels = [factor.node for factor in self._factors if factor.categories]
        self._survey = Survey(engine, reading, settings)
        response = formula.response.node
        if usual := self._survey.usual_values(response):  # Then rare events are counted.
            reading.conditions = [Call("==", (response, Constant(value))) for value in usual]
            reading.conditions += self._far_rows()
            self._survey = Survey(engine, reading, settings)
        self.table, self.named = self._survey.table, self._survey.counts()

    def _far_rows(self) -> list[Node]:
        """Tests of ever higher leverage, so that the sample has the rows that weigh most."""
        squares: list[Node] = []
        for factor in filter(self._is_number, self._factors[:-1]):
            x = self._survey.sampled(factor.node, np.arange(self._survey.table.length))
            x = x[np.isfinite(x)]
            if len(x) and x.std():
                z = Call(
                    "/",
                    (Call("-", (factor.node, Constant(float(x.mean())))), Constant(float(x.std()))),
                )
                squares.append(Call("*", (z, z)))
        if not squares:
            return []
        distance = functools.reduce(lambda a, b: Call("+", (a, b)), squares)
        return [Call(">", (distance, Constant(len(squares) * 4.0**k))) for k in range(1, 10)]

    def choosing(self) -> AbstractContextManager[None]:
        return self._survey.as_sample()

    def _is_number(self, factor: Factor) -> bool:
        return not factor.categories and factor.node in self._survey.numbers

    def checked(self, matrix: Matrix, rows: Ints | None) -> Matrix:
        """With the table's extremes, so that a regressor that is seldom other than 0 varies."""
        if len(matrix.names) > MOST_COEFFICIENTS:
            what = f"Fitting over {MOST_COEFFICIENTS} coefficients"
            raise self._survey.engine.refusal(what, "Use fewer terms")
        rows, variables = among(rows, np.arange(len(matrix.response))), []
        for factor, values in zip(self._factors, matrix.variables, strict=True):
            if self._is_number(factor):
                if not self._survey.agrees(factor.node, values, rows):
                    raise self._survey.disagreement(factor.text)
                values = self._survey.with_extremes(factor.node, values, rows)
            variables.append(values)
        return replace(matrix, variables=variables)

    def prepare(self, selection: Selection, whole: Matrix) -> Design:
        design = self._survey.with_clusters(selection.design, selection)
        self._parts, self._whole = Parts(self._survey, selection, design), whole
        weights = np.ones(design.length) if design.weights is None else design.weights
        self._weighted = weights > 0
        self._fetched = self._fetch(whole, np.flatnonzero(self._weighted))
        return design

    def _fetch(self, matrix: Matrix, rows: Ints) -> tuple[Totals, Floats, Floats]:
        """Sums of products of 1 and the columns, which are centred in each cell and decorrelated.

        That keeps the digits that squaring would lose. The last two answers undo it.
        """
        parts, survey, query = self._parts, self._survey, self._parts.query()

        def constant(values: Array) -> nw.Expr:
            spread = np.zeros(len(parts.cell))
            spread[rows] = values
            return parts.constant(query, spread)

        def factor(place: int, level: int | None) -> nw.Expr:
            if level is None:
                return survey.number(self._factors[place].node)
            return constant(matrix.variables[place] == level)

        cell, sampled = parts.cell[rows], matrix.columns()
        centres = np.zeros((len(parts.cell_rows), len(sampled) + 1))
        for own in np.unique(cell):
            centres[own, 1:] = np.median(sampled[:, cell == own], axis=1)
        centred = [nw.lit(1.0)]
        for place, product in enumerate([*matrix.products, ((-1, None),)], 1):
            column = functools.reduce(operator.mul, (factor(*each) for each in product), centred[0])
            centred.append(column - constant(centres[cell, place]))
        basis = _triangle(np.vstack([np.ones(len(rows)), sampled]).T - centres[cell])
        for place, weights in enumerate(np.linalg.inv(basis).T.tolist()):
            terms = (centred[at] * weights[at] for at in range(place) if weights[at])
            query.columns[f"z{place}"] = sum(terms, centred[place])
        products = (nw.col(f"z{a}") * nw.col(f"z{b}") for a, b in _pairs(len(sampled) + 1).T)
        sums = (survey.times("counts", survey.times("weights", each)) for each in products)
        return (
            parts.totals(query, {f"g{place}": each for place, each in enumerate(sums)}),
            basis,
            centres,
        )

    def fitted(
        self, segment: Segment, matrix: Matrix, design: Design, fit: Fitter
    ) -> tuple[LeastSquares, Design]:
        parts, whole = self._parts, self._whole
        rows = among(segment.rows, np.flatnonzero(at(self._weighted, segment.rows)))
        is_alike = matrix.baselines == whole.baselines and set(matrix.names) <= set(whole.names)
        totals, basis, centres = self._fetched if is_alike else self._fetch(matrix, rows)
        [part] = parts.of_cells([cell := parts.cell[rows[0]]])
        columns, unit = _rows_with(totals.of(np.array([part])), basis, centres[cell])
        sampled = replace(design, cluster=None).take(
            np.flatnonzero(at(self._weighted, segment.rows))
        )
        columns /= (
            1 if sampled.weights is None else np.sqrt(sampled.weights.max())
        )  # As a fit does.
        places = [1 + (whole if is_alike else matrix).names.index(name) for name in matrix.names]
        variables = columns[[*places, -1]]
        products = [((place, None),) for place in range(len(places))]
        units, hashed = int(parts.sizes[part]), bool(parts.buckets[part])
        cluster = unit if hashed or parts.has_clusters else None
        own = Design(len(unit), cluster, counts=np.ones_like(unit))
        estimator = fit(replace(matrix, products=list(products), variables=list(variables)), own)
        matrix, inflation = self._as_sampled(matrix, rows), 1.0
        if parts.has_clusters:
            residuals = variables[-1] - estimator.estimates @ variables[:-1]
            inflation = _design_effect(
                np.bincount(unit, columns[0] * residuals), residuals, sampled
            )
        size = SampleSize(units, units, buckets=parts.most_buckets if hashed else None)
        estimator.stand_for(size, matrix, sampled, inflation)
        return estimator, own

    def _as_sampled(self, matrix: Matrix, rows: Ints) -> Matrix:
        """Without the extremes that `checked` put in, each of which is only one row."""
        survey, rows = self._survey, among(self._parts.kept, rows)
        variables = [
            survey.sampled(factor.node, rows) if self._is_number(factor) else values
            for factor, values in zip(self._factors, matrix.variables, strict=True)
        ]
        return replace(matrix, variables=variables)


def _design_effect(totals: Array, residuals: Floats, sampled: Design) -> float:
    """The variance of the units' totals of weighted residuals, over that of independent rows."""
    noise = float(residuals @ residuals)  # It has each weight once, and the variance has it twice.
    if sampled.weights is not None:
        weights = sampled.weights / sampled.weights.max()
        noise *= np.average(weights, weights=mass_of(sampled))
    return max(float(totals @ totals) / noise, 1.0) if noise else 1.0


def _triangle(columns: Floats) -> Floats:
    """U, with 1 on its diagonal, for which the columns are orthogonal ones times U."""
    r = np.linalg.qr(
        np.vstack([columns, 1e-9 * np.diag(np.linalg.norm(columns, axis=0) + 1e-100)]), "r"
    )
    return np.asarray(r / np.diag(r)[:, None])


def _pairs(width: int) -> Ints:
    return np.array(np.triu_indices(width))


def _rows_with(totals: Totals, basis: Floats, centres: Floats) -> tuple[Floats, Ints]:
    """Columns whose rows have each unit's Gram matrix, by its eigenvectors; and each row's unit."""
    left, right = _pairs(width := len(centres))
    grams = np.empty((len(totals.key), width, width))
    sums = np.transpose([totals.values[f"g{place}"] for place in range(len(left))])
    grams[:, left, right] = grams[:, right, left] = sums
    scales = np.sqrt(np.einsum("uaa->ua", grams))
    divisors = np.where(scales > 0, scales, 1)
    values, vectors = np.linalg.eigh(grams / divisors[:, :, None] / divisors[:, None, :])
    unit, place = np.nonzero(values > _NEGLIGIBLE * values[:, -1:])
    rows = vectors[unit, :, place] * np.sqrt(values[unit, place, None]) * scales[unit] @ basis
    return (rows + rows[:, :1] * centres).T, unit
