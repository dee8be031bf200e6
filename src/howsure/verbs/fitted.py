"""What follows from a fitted regression: average effects and predictions.

Each is written as a formula of estimates, and `derive` gives it an interval.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

import numpy as np

from howsure.arrays import Floats, among
from howsure.data.column_types import Column
from howsure.data.table import Table, to_table
from howsure.design.buckets import Bucketing
from howsure.design.units import UNIT_NAMES, Design
from howsure.diagnostics.notes import note
from howsure.engine.runner import Runner
from howsure.errors import HowsureError, listing
from howsure.estimators.effects import Averages
from howsure.estimators.least_squares.estimator import LeastSquares
from howsure.estimators.models.algebra import one_blas_thread
from howsure.estimators.models.averages import Change, Scenario
from howsure.estimators.models.coding import recoded
from howsure.estimators.models.counterfactuals import Counterfactuals
from howsure.estimators.models.formula import Formula as ModelFormula
from howsure.estimators.models.matrix import Matrix
from howsure.estimators.models.rows import UnitRows, with_stand_ins
from howsure.expressions.arithmetic import Formula, Tree, leaves_of
from howsure.expressions.syntax import names_in
from howsure.inference.stored_intervals import StoredIntervals
from howsure.names import find_column
from howsure.options import choice
from howsure.results.call import Unwritten
from howsure.results.fitted import Effect, EffectScale, Prediction, Regression
from howsure.results.origin import Joint, Leaf
from howsure.results.values import Coefficient, Result, Results, filled, grouped
from howsure.sources.missing import needed_by
from howsure.verbs.derive import blank_like, evaluated, shared_notes, tree_of
from howsure.verbs.pipeline import MAX_REPLICATES, deliver, is_usable, noted, unusable


class SegmentModel(NamedTuple):
    """`matrix` has only the coding. `rows` are those of the kept columns that have weight."""

    matrix: Matrix
    design: Design
    rows: Any


@dataclass(frozen=True, eq=False)
class FittedModel:
    """`columns` has the regressors' rows in use. `segments` is by the text of each label."""

    formula: ModelFormula
    columns: Mapping[str, Column]
    segments: Mapping[str, SegmentModel]
    bucketing: Bucketing
    is_sample: bool  # The data was lazy, and `columns` has only some of its rows.

    def _each(self, fit: Regression) -> list["_Segment"]:
        parts = grouped(fit.rows, lambda row: [repr(row.segment)])
        return [_Segment(self, self.segments.get(key), rows) for key, rows in parts.items()]

    def effects(self, fit: Regression, columns: Any, effect: EffectScale) -> Any:
        choice("effect", effect, get_args(EffectScale))
        if self.is_sample:
            raise HowsureError(
                "effects averages over every row, so it needs the data in memory. Collect the "
                "formula's columns and fit again, or use derive or predict."
            )
        known = list(dict.fromkeys(n for f in self.formula.factors for n in names_in(f.node)))
        asked = known if columns is None else [columns] if isinstance(columns, str) else columns
        place = "the formula's regressors"
        names = list(dict.fromkeys(find_column(str(name), known, place) for name in asked))
        if not names:
            raise HowsureError("There is no column to find the effect of. Name a regressor.")
        absorbed = {n for term in self.formula.absorbed for f in term for n in names_in(f.node)}
        if absorbed and (effect != "difference" or absorbed & set(names)):
            raise _needs_absorbed("That effect")
        options = {} if effect == "difference" else {"effect": effect}
        call = fit.call.followed_by(
            "effects", columns if isinstance(columns, str) else names, options
        )
        rows: list[Result] = []
        with one_blas_thread():
            for name in names:
                for segment in self._each(fit):
                    try:
                        rows += segment.effects(name, effect)
                    except HowsureError as error:
                        rows.append(segment.refused(Effect, name, error))
        rows = [filled(row, call=call) for row in _some_usable(rows)]
        return deliver(rows, names[0] if isinstance(columns, str) else None)

    def predict(self, fit: Regression, rows: Any) -> Results[Prediction]:
        if self.formula.absorbed:
            raise _needs_absorbed("A prediction")
        table, segments = self._new_table(rows), self._each(fit)
        by = list(fit.rows[0].segment)
        homes = _homes(table, by) if by and all(_has(table, name) for name in by) else None
        count = table.length * (len(segments) if homes is None else 1)
        if count * (resamples := max(row.resamples for row in fit)) > MAX_REPLICATES // 2:
            raise HowsureError(
                f"{count:,} predictions with {resamples:,} resamples each would not fit in memory: "
                f"the limit is {MAX_REPLICATES // 2:,} replicates. Predict fewer rows at a time."
            )
        found: list[tuple[int, Result]] = []
        for segment in segments:
            label = tuple(segment.rows[0].segment.values())
            places = list(range(table.length)) if homes is None else homes.pop(label, [])
            found += zip(places, segment.predictions(table, places) if places else (), strict=True)
        for label, places in (homes or {}).items():
            raise HowsureError(
                f"Row {places[0]} has {listing(by)} = {listing(map(repr, label))}, for which no "
                "model was fitted. Leave that row out."
            )
        call = fit.call.followed_by("predict", Unwritten("new_rows"))
        ordered = [filled(row, call=call) for _, row in sorted(found, key=lambda each: each[0])]
        answer: Any = deliver(_some_usable(ordered))
        return answer  # type: ignore[no-any-return]

    def _new_table(self, rows: Any) -> Table:
        if isinstance(rows, Mapping):
            length = max((len(each) for each in rows.values() if not _is_one(each)), default=1)
            rows = {name: [each] * length if _is_one(each) else each for name, each in rows.items()}
        table = to_table(rows)
        if table.form == "array" or not table.length:
            raise HowsureError(
                f"predict needs one row or more, with the columns {listing(self.columns)}. Give a "
                "data frame, or a mapping of columns."
            )
        nodes = [factor.node for factor in (*self.formula.factors, *self.formula.offsets)]
        for column in needed_by(nodes, table):
            if column.missing is not None and column.missing.any():
                raise HowsureError(
                    f"{column.name} is missing in row {column.missing.argmax()} of those to "
                    "predict. Fill it in, or leave that row out."
                )
        return table


def _needs_absorbed(what: str) -> HowsureError:
    return HowsureError(
        f"{what} depends on the absorbed effects, which have no estimates or intervals. Write "
        "C(name) before the bar for each, if it has few categories."
    )


def _is_one(value: Any) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__")


def _has(table: Table, name: str) -> bool:
    try:
        table.resolve(name)
    except HowsureError:
        return False
    return True


def _in_order_of(fitted: Column, new: Column) -> Column:
    """New rows compare in the order that the fitted categories had, even as plain text."""
    is_level = fitted.type.order and fitted.type.holds == new.type.holds
    return replace(new, declared=fitted.type) if is_level else new


def _cells(column: Column) -> list[Any]:
    """Each row's value, as a result names it. None where it is missing."""
    codes, labels = column.present().factor()
    known = iter(codes.tolist())
    missing = np.zeros(len(column), bool) if column.missing is None else column.missing
    return [None if gone else labels[next(known)] for gone in missing.tolist()]


def _homes(table: Table, by: Sequence[str]) -> dict[tuple[Any, ...], list[int]]:
    """The rows of each segment."""
    homes: dict[tuple[Any, ...], list[int]] = {}
    for place, label in enumerate(zip(*(_cells(table[name]) for name in by), strict=True)):
        homes.setdefault(label, []).append(place)
    return homes


def _some_usable(rows: list[Result]) -> list[Result]:
    if not any(map(is_usable, rows)):
        raise HowsureError(rows[0].notes[0].message)
    return rows


def _total(terms: Sequence[Tree]) -> Tree:
    """In pairs, so that a long sum is shallow."""
    half = len(terms) // 2
    return Formula("+", (_total(terms[:half]), _total(terms[half:]))) if half else terms[0]


class _Comparison(NamedTuple):
    """The rows `before` and `after` a change. For a derivative, `slope` is at the sample's rows."""

    change: Change
    labels: tuple[Any, Any] | None = None
    slope: Scenario | None = None


@dataclass(frozen=True, eq=False)
class _Segment:
    """One segment's coefficients. One that was refused has no `own` model."""

    model: FittedModel
    own: SegmentModel | None
    rows: Sequence[Coefficient]

    def refused(self, kind: type[Result], name: str, error: HowsureError) -> Result:
        """Without `by`, the refusal stands."""
        if not self.rows[0].segment:
            raise error
        blank: Result = blank_like(self.rows[0], kind, name)
        return unusable(blank, str(error))

    def _fitted(self) -> tuple[SegmentModel, Joint, list[Coefficient]]:
        usable = [row for row in self.rows if row.origin]
        if self.own is None or not usable or not usable[0].origin:
            raise HowsureError(self.rows[0].notes[0].message)
        return self.own, usable[0].origin.joint, usable

    def _blank(self, kind: Any, name: str, **fields: Any) -> Any:
        usable = self._fitted()[2]
        return blank_like(usable[0], kind, name, notes=shared_notes(usable), **fields)

    def _combination(self, weights: Floats) -> Tree:
        """Of the coefficients, and last a constant."""
        own, _, usable = self._fitted()
        rows, terms = {row.statistic: row for row in usable}, list[Tree]()
        for name, weight in zip(own.matrix.names, weights[:-1].tolist(), strict=True):
            if weight and name not in rows:
                raise HowsureError(
                    next(r for r in self.rows if r.statistic == name).notes[0].message
                )
            if weight:
                leaf = tree_of(rows[name])
                terms.append(leaf if weight == 1 else Formula("*", (weight, leaf)))
        if not terms:  # Every resample agrees, and one coefficient says how they were drawn.
            terms.append(Formula("*", (0.0, tree_of(usable[0]))))
        return _total([*terms, float(weights[-1])] if weights[-1] else terms)

    def _evaluated(self, joint: Joint, blanks: Sequence[tuple[Result, Tree]]) -> list[Result]:
        def with_cause(row: Result, tree: Tree) -> Result:
            estimands = [leaf.intervals.distribution.estimand for leaf in leaves_of(tree)]
            if not any(each.rests_on_one_unit for each in estimands):
                return row
            return noted(row, note("lone-unit", unit=UNIT_NAMES[estimands[0].dependence]))

        return evaluated(joint, [(with_cause(row, tree), tree) for row, tree in blanks])

    def predictions(self, table: Table, places: list[int]) -> list[Result]:
        columns = {
            name: _in_order_of(fitted, table[name].take(np.array(places)))
            for name, fitted in self.model.columns.items()
        }
        cells = {name: _cells(column) for name, column in columns.items()}
        try:
            own, joint, usable = self._fitted()
            if lost := [row for row in self.rows if row not in usable]:
                raise HowsureError(lost[0].notes[0].message)
            matrix = recoded(own.matrix, self.model.formula, columns.__getitem__, len(places))
            weights = matrix.columns()
            weights[-1] = 0 if matrix.offset is None else matrix.offset
            blanks = [
                (
                    self._blank(
                        Prediction,
                        f"row {place}",
                        at=_written(cells, i),
                        inputs={name: own[i] for name, own in cells.items()},
                    ),
                    matrix.family.mean_of(self._combination(weights[:, i])),
                )
                for i, place in enumerate(places)
            ]
            return self._evaluated(joint, blanks)
        except HowsureError as error:
            return [self.refused(Prediction, f"row {place}", error) for place in places]

    def effects(self, name: str, effect: EffectScale) -> list[Result]:
        own, joint, _ = self._fitted()
        estimator = joint.estimator
        assert isinstance(estimator, LeastSquares)
        rows = UnitRows.of(own.design)
        index = np.arange(own.design.length)[rows.order]
        index = among(own.rows, among(with_stand_ins(own.design), index))
        columns = {key: column.take(index) for key, column in self.model.columns.items()}
        changed = Counterfactuals(name, self.model.formula, own.matrix, columns.__getitem__)
        comparisons = list(_comparisons(changed, effect))
        extremes = [each.change.extremes() for each in comparisons]
        involved = np.any([(low != 0) | (high != 0) for low, high in extremes], axis=0)
        if not involved.any():
            raise HowsureError(f"{name} has no coefficient in this fit, so it has no effect.")
        scenarios = _scenarios(comparisons)
        averages = Averages(estimator, [name] * len(scenarios), scenarios, rows, involved[:-1])
        blanks = list(self._blank_effects(name, effect, comparisons, averages.estimates.tolist()))
        is_linear = own.matrix.family.is_linear and effect == "difference" and not involved[-1]
        if is_linear and all(np.allclose(*ends, rtol=1e-8, atol=0) for ends in extremes):
            trees = [self._combination(_rounded(low)) for low, _ in extremes]
            return self._evaluated(joint, list(zip(blanks, trees, strict=True)))
        joint, (first, *others) = self._resampled(averages, joint)
        trees = [_contrast(first, other, effect, own.matrix) for other in others] or [first]
        return self._evaluated(joint, list(zip(blanks, trees, strict=True)))

    def _blank_effects(
        self, name: str, effect: EffectScale, comparisons: Sequence[_Comparison], means: list[float]
    ) -> Iterator[Result]:
        for place, each in enumerate(comparisons, 1):
            if each.labels is None:
                yield self._blank(Effect, name, effect=effect)
                continue
            baseline, group = each.labels
            has_means = not self.model.formula.absorbed
            yield self._blank(
                Effect,
                name if len(comparisons) == 1 else f"{name}[{group}]",
                effect=effect,
                baseline=baseline,
                group=group,
                baseline_estimate=means[0] if has_means else None,
                group_estimate=means[place] if has_means else None,
            )

    def _resampled(self, averages: Averages, fitted: Joint) -> tuple[Joint, list[Leaf]]:
        """The same keys give the fit's own resamples again."""
        call = self.rows[0].call
        resamples = max(row.resamples for row in self.rows)
        if isinstance(asked := call.options.get("resamples", 9999), int):
            resamples = asked  # A wild bootstrap may have had fewer, by using every pattern once.
        with Runner(call.options.get("workers")), np.errstate(all="ignore"):
            has_buckets = fitted.drawn is not fitted.estimator
            drawn = (
                averages.linearized(self.model.bucketing, fitted.drawn) if has_buckets else averages
            )
            found = drawn.bootstrap(resamples, lambda _: False)
        null = float(len(found) > 1)  # Means are alike under the null, and a slope is 0.
        leaves = [Leaf(i, StoredIntervals(each), null) for i, each in enumerate(found)]
        return Joint(averages, drawn), leaves


def _rounded(values: Floats) -> Floats:
    """So that a derivative which is 1 but for rounding gives the coefficient itself."""
    return np.array([float(f"{value:.9e}") for value in values.tolist()])


def _written(cells: Mapping[str, list[Any]], place: int) -> str:
    shown = ((name, own[place]) for name, own in cells.items())
    return ", ".join(f"{k}={v:.6g}" if isinstance(v, float) else f"{k}={v}" for k, v in shown)


def _comparisons(changed: Counterfactuals, effect: EffectScale) -> Iterator[_Comparison]:
    if changed.has_levels:
        (baseline, before), *others = changed.levels()
        for level, after in others:
            yield _Comparison(Change(before, after), (baseline, level))
    elif effect == "difference":
        slope = changed.derivative()
        yield _Comparison(slope, slope=Scenario(changed.matrix(), slope))
    else:
        yield _Comparison(Change(changed.matrix(), changed.shifted(lambda values: values + 1)))


def _scenarios(comparisons: Sequence[_Comparison]) -> list[Scenario]:
    """A slope alone; or the baseline, and then each of the others."""
    if comparisons[0].slope:
        return [comparisons[0].slope]
    matrices = [comparisons[0].change.before, *(each.change.after for each in comparisons)]
    return list(map(Scenario, matrices))


def _contrast(baseline: Leaf, other: Leaf, effect: EffectScale, model: Matrix) -> Tree:
    """A ratio of means that must be positive is found on the scale of logarithms."""
    if effect == "difference":
        return Formula("-", (other, baseline))
    ratio = Formula("/", (other, baseline))
    if math.isfinite(model.family.limits[0]):
        logarithms = Formula("log", (other,)), Formula("log", (baseline,))
        ratio = Formula("exp", (Formula("-", logarithms),))
    return ratio if effect == "ratio" else Formula("-", (ratio, 1.0))
