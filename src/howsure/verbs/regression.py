"""Least-squares regression, with an interval and a p-value for each coefficient."""

import math
from dataclasses import dataclass, replace
from typing import Any, Unpack, cast

import numpy as np

from howsure.arrays import Ints, among
from howsure.data.table import Table, to_table
from howsure.design.units import UNIT_NAMES, Design
from howsure.diagnostics import replicates as checks
from howsure.diagnostics.data import of_gaps
from howsure.diagnostics.notes import Note, note
from howsure.engine.runner import Runner, active_runner
from howsure.errors import HowsureError
from howsure.estimators.least_squares import checks as linear_checks
from howsure.estimators.least_squares.auto import INVERTED, PADDED, method_named
from howsure.estimators.least_squares.coding import build_matrix
from howsure.estimators.least_squares.coefficients import Coefficient as Resampled
from howsure.estimators.least_squares.events import scarce_events
from howsure.estimators.least_squares.fitting import least_squares
from howsure.estimators.least_squares.formula import Formula, read_formula
from howsure.estimators.least_squares.inversion import Inversion
from howsure.estimators.least_squares.matrix import Matrix
from howsure.estimators.least_squares.padded import Padded
from howsure.estimators.least_squares.study import Study
from howsure.estimators.least_squares.threads import one_blas_thread
from howsure.inference.base import Interval
from howsure.inference.intervals import ConfidenceBounds
from howsure.inference.methods import Method
from howsure.options import Options, Settings, settle
from howsure.results.values import Coefficient, Results
from howsure.schemes.base import Scheme
from howsure.schemes.residuals import Wild
from howsure.sources import designs
from howsure.sources.base import Usage
from howsure.sources.combinations import check_combination, refuse_scheme
from howsure.sources.selection import Segment, Selection, selection_of
from howsure.verbs.intervals import IntervalAnalysis, check_replicates, units_of
from howsure.verbs.multiplicity import is_at_floor
from howsure.verbs.pipeline import Finding, deliver, key_of, merged
from howsure.verbs.rows import blank_row


def regression(
    data: Any, formula: str, *, method: Method = "auto", **options: Unpack[Options]
) -> Results[Coefficient]:
    """Fit a linear model by least squares, and say how sure each coefficient is.

    Rows are resampled, unless `cluster` calls for the wild cluster bootstrap (never narrower than
    the cluster jackknife's t interval), `time` for blocks, or `scheme` names another way.
    docs/regression.md describes formulas, schemes and methods.

    >>> import howsure as hs
    >>> data = {"dose": range(12), "effect": [1, 2, 6, 5, 9, 10, 14, 13, 18, 17, 22, 23]}
    >>> slope = hs.regression(data, "effect ~ dose", seed=1)["dose"]
    >>> round(slope.estimate, 1), round(slope.low, 1), round(slope.high, 1)
    (2.0, 1.8, 2.2)
    """
    method = method_named(method)
    settings = settle("regression", formula, options, method=None if method == "auto" else method)
    refuse_scheme(settings, lambda s: s.models_tail, "use the default scheme, Wild or Residual")
    check_combination(settings)
    model = _model(to_table(data), formula, settings, method)

    with one_blas_thread():
        rows = _Regression(model).run()
    return cast(Results[Coefficient], deliver(rows))


class _Regression(IntervalAnalysis[Any, Coefficient]):
    def __init__(self, model: "_Model") -> None:
        super().__init__(model.settings, model.frame.segments, model.method)
        self._model = model

    def plan(self, segment: Segment) -> Any:
        raise NotImplementedError

    def analyse(self, segment: Segment, resamples: int) -> list[Finding[Coefficient]]:
        held = 3 if self.settings.scheme and self.settings.scheme.draws == "multipliers" else 1
        self.check_memory(held * len(self._model.whole.names), resamples)
        share = 1 / len(self.segments)
        return list(map(Finding, self._model.rows(segment, active_runner(), resamples, share)))

    def blank_rows(self, segment: Segment) -> list[Coefficient]:
        return [self._model._row(segment, name, []) for name in self._model.whole.names]


def columns_of(formula: str) -> list[str]:
    """The columns that a formula reads, as it spells them.

    >>> columns_of("log(`unit price`) ~ C(shop) * size")
    ['unit price', 'shop', 'size']
    """
    return read_formula(formula).columns


def _scheme(settings: Settings) -> Scheme:
    """Wild weights cannot keep to strata, so clusters within strata are drawn whole."""
    wild = settings.scheme is None and settings.cluster is not None and settings.strata is None
    return Wild() if wild else designs.scheme_of(settings)


def _model(table: Table, text: str, settings: Settings, method: str) -> "_Model":
    if table.form == "array":
        raise HowsureError(
            "regression needs named columns. Give a data frame, a mapping such as "
            "{'x': x, 'y': y}, or a tuple of columns, which are called x, y and z."
        )
    guarded, settings = settings.scheme is None, replace(settings, scheme=_scheme(settings))
    formula = read_formula(text, table.resolve)
    in_use = [table[name] for name in formula.columns]
    frame = _weighty(selection_of(table, in_use, designs.named_columns(table, settings), settings))
    whole = build_matrix(formula, frame.column)
    # The times and the options' own columns have served, and are as long as the data.
    kept = frame.kept if frame.segments[0].label else None
    frame = replace(frame, kept=kept, named={}, times=None)
    return _Model(formula, frame, whole, settings, method, guarded)


def _weighty(frame: Selection) -> Selection:
    """Less the rows of weight 0, which would otherwise count as units and as levels."""
    weights = frame.design.weights
    if weights is None or weights.all():
        return frame
    rows, places = np.flatnonzero(weights), np.cumsum(weights > 0) - 1

    def thinned(segment: Segment) -> Segment:
        own = rows if segment.rows is None else segment.rows[weights[segment.rows] > 0]
        gaps = () if frame.times is None else of_gaps(frame.times[own])
        notes = (*(each for each in segment.other_notes if each.code != "gaps"), *gaps)
        return replace(
            segment, rows=None if segment.rows is None else places[own], other_notes=notes
        )

    segments = list(map(thinned, frame.segments))
    kept = among(frame.kept, rows)
    return replace(frame, kept=kept, design=frame.design.take(rows), segments=segments)


@dataclass(frozen=True)
class _Model:
    """A formula on the rows in use. `whole` is its matrix over all segments."""

    formula: Formula
    frame: Selection
    whole: Matrix
    settings: Settings
    method: str
    guarded: bool  # No scheme was named, so a wild test is seconded by the jackknife's.

    def rows(self, segment: Segment, runner: Runner, total: int, share: float) -> list[Coefficient]:
        dependence = designs.dependence_of(self.settings)
        designs.check_units(self.frame.design, dependence, segment.rows)
        matrix, design = self._part(segment.rows)
        matrix, lost = (matrix, {}) if segment.rows is None else matrix.without_constants()
        fitted = least_squares(matrix, design)
        estimand = linear_checks.estimand_of(fitted, dependence, designs.scheme_of(self.settings))
        shared = [
            *linear_checks.of_baselines(matrix.baselines, self.whole.baselines),
            *linear_checks.of_design(matrix, fitted, design, estimand),
        ]
        key = key_of(self.settings, segment)
        study = Study(fitted, estimand, key, self.method, total, self.guarded, runner.workers)
        rows, scarce = {}, scarce_events(matrix, fitted, design, estimand.block)
        for place, found in enumerate(study.run(runner, share, scarce)):
            check_replicates(name := fitted.names[place], found.distribution)
            fields = self._fields(found)
            notes = [*linear_checks.of_coefficient(fitted, place, found), *fields.pop("notes")]
            rows[name] = self._row(segment, name, notes + shared, **fields | {"intervals": found})
        for name, reason in lost.items():
            rows[name] = self._row(segment, name, [note("unusable", reason=reason)])
        return list(rows.values())

    def _part(self, rows: Ints | None) -> tuple[Matrix, Design]:
        frame = self.frame
        if rows is None:
            return self.whole, frame.design
        kept = among(frame.kept, rows)
        matrix = build_matrix(self.formula, lambda name: frame.table[name].take(kept), True)
        return matrix, frame.design.take(rows)

    def _row(self, segment: Segment, name: str, notes: list[Note], **fields: Any) -> Coefficient:
        usage = Usage(
            [self.frame.design.size(segment.rows)], segment.dropped, merged(notes, segment.notes)
        )
        return blank_row(Coefficient, self.settings, segment, name, usage, **fields)

    def _fields(self, found: Resampled) -> dict[str, Any]:
        level, alternative = self.settings.level, self.settings.alternative
        usual = self.method in ("auto", INVERTED)
        if usual and found.test:
            return _of_test(found, found.test, level, alternative)
        bounds = ConfidenceBounds(
            found.distribution, found.untested if usual else self.method, alternative
        )
        row = _Regression(self).with_interval(
            Coefficient(term="", statistic="", call=self.settings.call), bounds
        )
        names = "estimate low high low_error high_error level method standard_error bias unit units"
        names += " block_length resamples replicates notes"
        fields = {name: getattr(row, name) for name in names.split()}
        fields["p_value"] = bounds.p_value(0.0)
        fields["p_at_floor"] = is_at_floor(fields["p_value"], bounds.least_p)
        if usual and found.lone:
            notes = checks.of_size(found.distribution.estimand)
            fields |= _UNKNOWN | {"method": found.usual, "notes": notes, "p_at_floor": False}
        return fields


_UNKNOWN = vars(Interval(-math.inf, math.inf, 0, 0)) | {"p_value": 1.0, "standard_error": None}


def _of_test(
    found: Resampled, test: Inversion | Padded, level: float, alternative: str
) -> dict[str, Any]:
    """The replicates, bias and standard error are those of resamples with no null imposed."""
    distribution, interval = found.distribution, test.interval(level, alternative)
    notes, estimand = list(checks.of_size(distribution.estimand)), distribution.estimand
    open_ends = math.isinf(interval.low) + math.isinf(interval.high)
    if open_ends > (alternative != "two-sided") and not found.lone:
        unit = UNIT_NAMES[estimand.dependence]
        notes.append(note("few-patterns", count=estimand.fewest, unit=unit))
    return vars(interval) | {
        "level": level,
        "method": PADDED if isinstance(test, Padded) else INVERTED,
        "p_value": (p_value := test.p_value(0.0, alternative)),
        "p_at_floor": is_at_floor(p_value, test.least_p(alternative)),
        "notes": notes,
        "replicates": distribution.replicates,
        "resamples": len(distribution.drawn),
        "bias": distribution.bias,
        "estimate": distribution.estimate,
        "standard_error": distribution.standard_error,
        "unit": UNIT_NAMES[estimand.dependence],
        "units": units_of(estimand),
        "block_length": estimand.block,
    }
