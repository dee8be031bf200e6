"""Linear, logistic and Poisson regression, with an interval and a p-value for each coefficient."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack, cast

import numpy as np

from howsure.arrays import Ints, among, at
from howsure.data.column_types import Column
from howsure.design.layout import with_weightless_rows
from howsure.design.units import Design
from howsure.diagnostics.notes import Note, note
from howsure.errors import HowsureError
from howsure.estimators.equations.estimator import (
    EstimatingEquations,
    ScoreBootstrap,
    default_scheme,
)
from howsure.estimators.least_squares.estimator import LeastSquares
from howsure.estimators.least_squares.pairs import PairsBootstrap
from howsure.estimators.least_squares.residuals import ResidualBootstrap, WildBootstrap
from howsure.estimators.models.algebra import one_blas_thread
from howsure.estimators.models.coding import build_matrix
from howsure.estimators.models.families import Family, family_named
from howsure.estimators.models.formula import read_formula
from howsure.estimators.models.matrix import INTERCEPT, Matrix
from howsure.inference.adjustment import adjustment_named
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.methods import Method, method_named
from howsure.options import Options, Settings, changed, settle, with_options
from howsure.results.fitted import Regression
from howsure.results.values import Coefficient
from howsure.schemes.residuals import Wild
from howsure.sources import designs
from howsure.sources.base import Usage
from howsure.sources.clusters import with_clusters
from howsure.sources.combinations import check_combination, refuse_scheme
from howsure.sources.domains import whole_design
from howsure.sources.missing import needed_by
from howsure.sources.models import ModelRows
from howsure.sources.opening import open_model
from howsure.sources.selection import Segment, of_labels, selection_of
from howsure.verbs.fitted import FittedModel, SegmentModel
from howsure.verbs.intervals import IntervalAnalysis
from howsure.verbs.pipeline import Finding, deliver, is_usable, unusable
from howsure.verbs.rows import Plan, blank_row

# By what the scheme draws. Any other scheme draws or weights whole units.
_ESTIMATORS: dict[str, type[LeastSquares]] = {
    "residuals": ResidualBootstrap,
    "multipliers": WildBootstrap,
}
_NONLINEAR_ESTIMATORS: dict[str, type[LeastSquares]] = {"multipliers": ScoreBootstrap}


@with_options(without=("vectorized",))
def regression(
    data: Any,
    formula: str,
    *,
    family: str = "gaussian",
    method: Method = "auto",
    adjust: str | None = None,
    **options: Unpack[Options],
) -> Regression:
    """Fit a linear, logistic or Poisson model, and say how sure each coefficient is.

    A linear model resamples rows, unless `cluster` calls for the wild cluster bootstrap (never
    narrower than the cluster jackknife's t interval). The others put Dirichlet weights on the rows
    or clusters. `time` calls for blocks, and `scheme` names any other way.

    Parameters
    ----------
    data : data frame, mapping of columns or tuple of columns
        A tuple's columns are called x, y and z.
    formula : str
        Such as "y ~ x + C(year)" or "log(price) ~ size * shop". With "y ~ x | firm + year", each
        firm and year has an effect of its own, which is absorbed and not reported.
    family : {"gaussian", "binomial", "poisson"}
        Least squares; logistic regression, for a response from 0 to 1; or a model of the logarithm
        of the mean, for counts. There `offset(log(years))` in the formula gives rates.
    method : str or IntervalMethod, default "auto"
        The interval method. Each p-value inverts its interval.
    adjust : {None, "max-t", "holm", "bh"}
        How `p_adjusted` allows for the number of coefficients, over all segments. The intercept
        is left out, unless it is the only coefficient. Intervals are not adjusted.
    **options
        The options that all verbs share.

    Returns
    -------
    Regression
        A `Coefficient` for each coefficient and segment, and the methods `effects`, `predict`
        and `derive`.

    Examples
    --------
    >>> import howsure as hs
    >>> data = {"dose": range(12), "effect": [1, 2, 6, 5, 9, 10, 14, 13, 18, 17, 22, 23]}
    >>> slope = hs.regression(data, "effect ~ dose", seed=1)["dose"]
    >>> round(slope.estimate, 1), round(slope.low, 1), round(slope.high, 1)
    (2.0, 1.8, 2.3)
    """
    method, chosen = method_named(method), family_named(family)
    settings = settle("regression", formula, options, **changed(regression, locals()))
    refuse_scheme(settings, lambda s: s.models_tail, "use the default scheme, Wild or Residual")
    if not chosen.is_linear:
        reason = f"family={family!r} has no residuals to exchange. Use the default scheme"
        refuse_scheme(settings, lambda s: s.draws == "residuals", reason)
    check_combination(settings)
    adjust = adjustment_named(adjust)
    rows = open_model(data, formula, chosen, settings)
    with rows.choosing():
        analysis = _Regression(rows, formula, chosen, settings, method, adjust)
    with one_blas_thread():
        found = deliver(analysis.run()).rows
    return Regression(cast(tuple[Coefficient, ...], found), _model=analysis.model())


def columns_of(formula: str) -> list[str]:
    """The columns that a formula reads, as it spells them.

    >>> columns_of("log(`unit price`) ~ C(shop) * size")
    ['unit price', 'shop', 'size']
    """
    return read_formula(formula).columns


class _Plan(Plan[LeastSquares, Coefficient]):
    def places(self) -> list[tuple[Coefficient, int | None]]:
        """By name, as an intercept that has taken in a constant is fitted but not reported."""
        place_of = self.estimator.names.index
        return [(row, place_of(row.statistic) if is_usable(row) else None) for row in self.rows]


class _Regression(IntervalAnalysis[LeastSquares, Coefficient]):
    null = 0.0

    def __init__(
        self,
        rows: ModelRows,
        text: str,
        family: Family,
        settings: Settings,
        method: str,
        adjust: str | None,
    ) -> None:
        self._rows, table = rows, rows.table
        if table.form == "array":
            raise HowsureError(
                "regression needs named columns. Give a data frame, a mapping such as "
                "{'x': x, 'y': y}, or a tuple of columns, which are called x, y and z."
            )
        self._scheme_is_default = settings.scheme is None
        named, settings = with_clusters(
            designs.named_columns(table, settings) | rows.named, settings
        )
        # Wild weights cannot keep to strata, so clusters within strata are drawn whole.
        plain_clusters = settings.cluster is not None and settings.strata is None
        if settings.scheme is None and plain_clusters and family.is_linear:
            settings = replace(settings, scheme=Wild())
        self._family, self._scheme = family, designs.scheme_of(settings)
        self._formula = read_formula(text, table.resolve)
        if self._formula.absorbed and not family.is_linear:
            raise HowsureError(
                f"Only least squares can absorb effects, not family={family.name!r}. Write "
                "C(name) before the bar for each, if it has few categories."
            )
        self._label_notes = of_labels(self._formula.nodes, table)
        selection = selection_of(table, needed_by(self._formula.nodes, table), named, settings)
        super().__init__(settings, selection.segments, method, adjust)
        self._table, self.columns = table, self._formula.columns
        self._design = selection.design
        self._kept = selection.kept
        self._whole = self._matrix(self._weighted(None), segment=False)
        self._design = rows.prepare(selection, self._whole)
        if "strata" in named:
            self._design = whole_design(named, selection, settings)
        self._models: dict[str, SegmentModel] = {}

    def model(self) -> FittedModel:
        """With its own copy of the regressors' columns, so call it once the work is done."""
        del self._whole
        kept = self._kept

        def copied(column: Column) -> Column:
            return column.take(np.ones(len(column), bool) if kept is None else kept)

        columns = {name: copied(self._table[name]) for name in self._formula.inputs}
        bucketing, is_sample = self.settings.bucketing, self._rows.is_sample
        return FittedModel(self._formula, columns, self._models, bucketing, is_sample)

    def _weighted(self, rows: Ints | None) -> Ints | None:
        """Those of these rows that have any weight."""
        weights = at(self._design.weights, rows)
        return rows if weights is None or weights.all() else among(rows, np.flatnonzero(weights))

    def _matrix(self, rows: Ints | None, segment: bool) -> Matrix:
        kept = self._kept if rows is None else among(self._kept, rows)
        matrix = build_matrix(
            self._formula, lambda name: self._table[name].take(kept), segment, self._family
        )
        return self._rows.checked(matrix, kept)

    def _estimator(self, matrix: Matrix, design: Design, key: int) -> LeastSquares:
        scheme, dependence = self._scheme, designs.dependence_of(self.settings)
        if self._family.is_linear:
            kind = _ESTIMATORS.get(scheme.draws, PairsBootstrap)
        else:
            kind = _NONLINEAR_ESTIMATORS.get(scheme.draws, EstimatingEquations)
            if self.settings.scheme is None and not scheme.is_serial:
                scheme = default_scheme(design)
        return kind(matrix, design, key, scheme, dependence, self._scheme_is_default, self.method)

    def plan(self, segment: Segment) -> Plan[LeastSquares, Coefficient]:
        dependence = designs.dependence_of(self.settings)
        weighted = self._weighted(segment.rows)
        designs.check_units(self._design, dependence, weighted)
        matrix, design, lost = self._whole, self._design, dict[str, str]()
        if segment.rows is not None:
            matrix, lost = self._matrix(weighted, segment=True).without_constants()
            design = design.take(segment.rows)
        fit = partial(self._estimator, key=self.key(segment))
        estimator, design = self._rows.fitted(segment, matrix, with_weightless_rows(design), fit)
        self._models[repr(segment.label)] = SegmentModel(matrix.without_rows(), design, weighted)
        notes = [
            note("other-baseline", factor=factor, used=level, usual=self._whole.baselines[factor])
            for factor, level in matrix.baselines.items()
            if level != self._whole.baselines[factor]
        ]
        rows = {name: self._row(segment, name, *notes) for name in matrix.names}
        rows |= {name: unusable(self._row(segment, name), why) for name, why in lost.items()}
        return _Plan(estimator, list(rows.values()))

    def blank_rows(self, segment: Segment) -> list[Coefficient]:
        return [self._row(segment, name) for name in self._whole.names]

    def _row(self, segment: Segment, name: str, *notes: Note) -> Coefficient:
        notes = (*notes, *self._label_notes, *segment.notes)
        usage = Usage([self._design.size(segment.rows)], segment.dropped, notes)
        family = None if self._family.is_linear else self._family.name
        return blank_row(Coefficient, self.settings, segment, name, usage, family=family)

    def check_memory(self, rows: int, resamples: int) -> None:
        """The wild bootstrap keeps six numbers for each replicate, and the others two."""
        super().check_memory(rows * (3 if self._scheme.draws == "multipliers" else 1), resamples)

    def finding(
        self,
        row: Coefficient,
        estimator: LeastSquares,
        place: int,
        distribution: BootstrapDistribution,
    ) -> Finding[Coefficient]:
        """An intercept is seldom a hypothesis, and under bh its p-value would favour the rest."""
        found = super().finding(row, estimator, place, distribution)
        in_family = self.adjust and (row.statistic != INTERCEPT or len(self._whole.names) == 1)
        if in_family or found.test is None:
            return found
        test = found.test
        row = replace(found.row, p_value=test.p_value, p_at_floor=test.at_floor)
        return Finding(row, None, found.bounds)
