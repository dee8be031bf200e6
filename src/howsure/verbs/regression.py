"""Least-squares regression, with an interval and a p-value for each coefficient."""

import math
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from howsure.arrays import Ints
from howsure.data.design import UNIT_NAMES, Design, arrange
from howsure.data.table import Table, to_table
from howsure.engine.runner import Runner
from howsure.errors import HowsureError
from howsure.inference import checks
from howsure.inference.data_checks import of_gaps
from howsure.inference.evidence import Evidence
from howsure.inference.intervals import Bounds, Interval
from howsure.inference.notes import Note, note
from howsure.linear import checks as linear_checks
from howsure.linear.coefficients import INVERTED, PADDED, Coefficient, Study, method_named
from howsure.linear.events import Padded, scarce_events
from howsure.linear.fit import fit
from howsure.linear.formula import Formula, read_formula
from howsure.linear.inversion import Inversion
from howsure.linear.matrix import Matrix, build_matrix
from howsure.linear.threads import one_blas_thread
from howsure.preparation import designs
from howsure.preparation.combinations import check_combination
from howsure.preparation.options import Options, Settings, settle
from howsure.preparation.problems import Frame, Segment, frame_of
from howsure.results.values import Contrast, Results
from howsure.schemes.values import Blocks, Scheme, Wild
from howsure.verbs import running
from howsure.verbs.estimation import Estimate, check_replicates, summary_of


def regression(
    data: Any, formula: str, *, method: str = "auto", **options: Unpack[Options]
) -> Results:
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
    unsteadiness = running.interval_unsteadiness(settings)
    check_combination(settings)
    model = _model(to_table(data), formula, settings, method)

    def attempt(runner: Runner, resamples: int) -> list[Contrast]:
        segments = model.frame.segments
        held = 3 if isinstance(model.settings.scheme, Wild) else 1  # It keeps six numbers, not two.
        running.check_memory(held * len(model.whole.names) * len(segments), resamples)
        return running.over_segments(
            runner,
            segments,
            lambda segment, share: model.rows(segment, runner, resamples, share),
            model.unusable,
        )

    with one_blas_thread():
        rows = running.with_resamples(settings, attempt, unsteadiness)
    answer: Results = running.deliver(rows, single=False)
    return answer


def columns_of(formula: str) -> list[str]:
    """The columns that a formula reads, as it spells them.

    >>> columns_of("log(`unit price`) ~ C(shop) * size")
    ['unit price', 'shop', 'size']
    """
    return read_formula(formula).columns


def _scheme(settings: Settings) -> Scheme | None:
    """Wild weights cannot keep to strata, so clusters within strata are drawn whole."""
    if settings.scheme is not None:
        return settings.scheme
    if settings.time is not None:
        return Blocks()
    return Wild() if settings.cluster is not None and settings.strata is None else None


def _model(table: Table, text: str, settings: Settings, method: str) -> "_Model":
    if table.form == "array":
        raise HowsureError(
            "regression needs named columns. Give a data frame, a mapping such as "
            "{'x': x, 'y': y}, or a tuple of columns, which are called x, y and z."
        )
    guarded, settings = settings.scheme is None, replace(settings, scheme=_scheme(settings))
    formula = read_formula(text, table.resolve)
    in_use = [table[name] for name in formula.columns]
    frame = _weighty(frame_of(table, in_use, designs.named_columns(table, settings), settings))
    return _Model(formula, frame, build_matrix(formula, frame.column), settings, method, guarded)


def _weighty(frame: Frame) -> Frame:
    """Less the rows of weight 0, which would otherwise count as units and as levels."""
    weights = frame.design.weights
    if weights is None or weights.all():
        return frame
    rows, places = np.flatnonzero(weights), np.cumsum(weights > 0) - 1

    def thinned(segment: Segment) -> Segment:
        own = rows if segment.rows is None else segment.rows[weights[segment.rows] > 0]
        gaps = () if frame.times is None else of_gaps(frame.times[own])
        notes = (*segment.notes, *gaps)
        return replace(segment, rows=None if segment.rows is None else places[own], notes=notes)

    segments = list(map(thinned, frame.segments))
    times = None if frame.times is None else frame.times[rows]
    kept = rows if frame.kept is None else frame.kept[rows]
    return replace(frame, kept=kept, design=frame.design.take(rows), times=times, segments=segments)


@dataclass(frozen=True)
class _Model:
    """A formula on the rows in use. `whole` is its matrix over all segments."""

    formula: Formula
    frame: Frame
    whole: Matrix
    settings: Settings
    method: str
    guarded: bool  # No scheme was named, so a wild test is seconded by the jackknife's.

    def unusable(self, segment: Segment, reason: Note) -> list[Contrast]:
        return [self._row(segment, name, [reason]) for name in self.whole.names]

    def rows(self, segment: Segment, runner: Runner, total: int, share: float) -> list[Contrast]:
        dependence = designs.dependence_of(self.settings)
        designs.check_units(self.frame.design, dependence, segment.rows)
        matrix, design = self._part(segment.rows)
        matrix, lost = (matrix, {}) if segment.rows is None else matrix.without_constants()
        fitted = fit(matrix, arrange(design, [None]))
        situation = linear_checks.situation_of(fitted, dependence, self.settings.scheme)
        shared = [
            *linear_checks.of_baselines(matrix.baselines, self.whole.baselines),
            *linear_checks.of_design(matrix, fitted, design, situation),
        ]
        key = running.key_of(self.settings, segment)
        study = Study(fitted, situation, key, self.method, total, self.guarded)
        rows, scarce = {}, scarce_events(matrix, fitted, design, situation.block)
        for place, found in enumerate(study.run(runner, share, scarce)):
            fields = self._fields(name := fitted.names[place], found, study.method)
            notes = [*linear_checks.of_coefficient(fitted, place, found), *fields.pop("notes")]
            rows[name] = self._row(segment, name, notes + shared, **fields)
        for name, reason in lost.items():
            rows[name] = self._row(segment, name, [note("unusable", reason=reason)])
        return list(rows.values())

    def _part(self, rows: Ints | None) -> tuple[Matrix, Design]:
        frame = self.frame
        if rows is None:
            return self.whole, frame.design
        kept = rows if frame.kept is None else frame.kept[rows]
        matrix = build_matrix(self.formula, lambda name: frame.table[name].take(kept), True)
        return matrix, frame.design.take(rows)

    def _row(self, segment: Segment, name: str, notes: list[Note], **fields: Any) -> Contrast:
        fields |= running.identity(self.settings, segment, name)
        n = self.frame.design.size(segment.rows)
        return Contrast(n=n, notes=running.merged(notes, segment.notes), **fields)

    def _fields(self, name: str, found: Coefficient, method: str) -> dict[str, Any]:
        level, alternative, evidence = (
            self.settings.level,
            self.settings.alternative,
            found.evidence,
        )
        check_replicates(name, evidence)
        if method == INVERTED and found.inversion:
            fields = _of_inversion(found, found.inversion, level, alternative)
        elif found.padded and self.method in ("auto", INVERTED):
            fields = _of_padded(found.evidence, found.padded, level, alternative)
        else:
            bounds = Bounds(evidence, "symmetric" if method == INVERTED else method, alternative)
            fields = Estimate(bounds, ()).fields(level) | {"p_value": bounds.p_value(0.0)}
            if found.lone and self.method in ("auto", INVERTED):
                fields |= _UNKNOWN | {"method": method, "notes": checks.of_size(evidence.situation)}
        return fields | {"intervals": found}


_UNKNOWN = vars(Interval(-math.inf, math.inf, 0, 0)) | {"p_value": 1.0, "standard_error": None}


def _of_inversion(
    found: Coefficient, inversion: Inversion, level: float, alternative: str
) -> dict[str, Any]:
    """The replicates, bias and standard error are those of the same weights with no null."""
    evidence, interval = found.evidence, inversion.interval(level, alternative)
    notes, situation = list(checks.of_size(evidence.situation)), evidence.situation
    open_ends = math.isinf(interval.low) + math.isinf(interval.high)
    if open_ends > (alternative != "two-sided") and not found.lone:
        unit = UNIT_NAMES[situation.dependence]
        notes.append(note("few-patterns", count=situation.fewest, unit=unit))
    p_value = inversion.p_value(0.0, alternative)
    return _common(evidence, interval, level, notes) | {"method": INVERTED, "p_value": p_value}


def _of_padded(
    evidence: Evidence, padded: Padded, level: float, alternative: str
) -> dict[str, Any]:
    interval = Interval(*padded.ends(level, alternative), 0.0, 0.0)
    notes, p_value = list(checks.of_size(evidence.situation)), padded.p_value(0.0, alternative)
    return _common(evidence, interval, level, notes) | {"method": PADDED, "p_value": p_value}


def _common(
    evidence: Evidence, interval: Interval, level: float, notes: list[Note]
) -> dict[str, Any]:
    return vars(interval) | {
        "level": level,
        "notes": notes,
        "replicates": evidence.replicates,
        "resamples": len(evidence.drawn),
        "bias": evidence.bias,
        **summary_of(evidence),
    }
