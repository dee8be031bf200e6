"""The jackknife: leave out one unit at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Unpack, overload

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.units import UNIT_NAMES
from howsure.diagnostics import replicates as checks
from howsure.diagnostics.notes import Note, note
from howsure.engine.runner import part_of_work
from howsure.errors import HowsureError
from howsure.estimators.plug_in.centring import centred
from howsure.estimators.plug_in.estimator import BoundTerms, PlugIn
from howsure.estimators.plug_in.leave_one_out import stratified_bias
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import quantities_of
from howsure.estimators.plug_in.samples import Sample
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import LeaveOneOut, standard_error
from howsure.inference.sample_size import freedom_of
from howsure.inference.stored_intervals import Classical
from howsure.options import Options, SampleOptions, Settings, settle, with_options
from howsure.results.values import Jackknife, Results, filled
from howsure.sources.base import Source
from howsure.sources.combinations import refuse_buckets, refuse_scheme
from howsure.sources.designs import check_units
from howsure.sources.memory import MemorySource, bind_terms
from howsure.sources.opening import open_table
from howsure.sources.selection import Segment
from howsure.verbs.intervals import units_of
from howsure.verbs.pipeline import Analysis, Finding, deliver, merged, unusable
from howsure.verbs.returns import OneTerm, SeveralTerms
from howsure.verbs.rows import SampleRows, lone_term

MOST_UNITS = 10_000  # Beyond this, a statistic with no quick jackknife leaves out groups.


@overload
def jackknife(
    data: Any, statistic: OneTerm = ..., *, by: None = ..., **options: Unpack[SampleOptions]
) -> Jackknife: ...
@overload
def jackknife(
    data: Any, statistic: SeveralTerms, **options: Unpack[Options]
) -> Results[Jackknife]: ...
@overload
def jackknife(
    data: Any, statistic: Any = ..., *, by: Any, **options: Unpack[SampleOptions]
) -> Results[Jackknife]: ...
@with_options(without=("resamples", "precision", "buckets"), seed=0)
def jackknife(data: Any, statistic: Any = "mean", **options: Unpack[Options]) -> Any:
    """Find a statistic's bias, standard error and influence values by leaving out each unit.

    Parameters
    ----------
    data : array, tuple of columns, mapping of columns or data frame
        A lone column may be called anything. A tuple's columns are called x, y and z.
    statistic : str, callable, list or dict, default "mean"
        A name such as "median", an expression such as "sum(revenue) / sum(visits)", or a
        function of the data. A list gives several terms, and a dict names them.
    **options
        The options that the verbs share. `help` lists them here.

    Returns
    -------
    Jackknife or Results
        For each term, a result that adds `corrected`, `influence` and `leave_one_out`. Its
        interval is Student's t.

    Examples
    --------
    >>> import howsure as hs
    >>> hs.jackknife([1, 2, 4, 8, 16, 32], "median").leave_one_out
    array([8., 8., 8., 4., 4., 4.])
    """
    if "resamples" in options:
        raise HowsureError("The jackknife draws no resamples. Leave that option out.")
    # Only groups are chosen at random, so a fixed seed makes the same data give the same answer.
    seed = options.get("seed")
    settings = settle("jackknife", statistic, {**options, "seed": 0 if seed is None else seed})
    reason = "the jackknife deletes units, and draws none. Use bootstrap"
    refuse_scheme(settings, lambda s: not (s.is_multinomial or s.is_serial), reason)
    refuse_buckets(settings, "the jackknife draws nothing")
    source = MemorySource(open_table(data, statistic, settings), statistic, settings)
    return deliver(_Jackknife(source, settings).run(), lone_term(statistic, source))


class _Jackknife(Analysis[Jackknife]):
    def __init__(self, source: Source, settings: Settings) -> None:
        super().__init__(settings, source.selection.segments, in_turn=source.runs_in_turn)
        self._model, self._rows = source.model, SampleRows(Jackknife, source, settings)

    def blank_rows(self, segment: Segment) -> list[Jackknife]:
        return self._rows.blank(segment)

    def analyse(self, segment: Segment, resamples: int) -> list[Finding[Jackknife]]:
        """With no resamples to share, terms that differ in their complete rows are done apart."""
        model = self._model
        parts = list(model.apart(segment.rows)) if model.complete else []
        found: dict[str, list[Jackknife]] = {term.name: [] for term in model.terms}
        for part in parts or [model]:
            try:
                with part_of_work(1 / (len(parts) or 1)):
                    for term, row in self._of_rows(part, None if parts else segment.rows, segment):
                        found[term].append(row)
            except HowsureError as error:
                if not (parts and segment.label):
                    raise
                blank = (self._rows.row(segment, term, term.name) for term in part.terms)
                found |= {row.statistic: [unusable(row, str(error))] for row in blank}
        return [Finding(row) for rows in found.values() for row in rows]

    def _of_rows(
        self, model: ModelFrame, rows: Ints | None, segment: Segment
    ) -> Iterator[tuple[str, Jackknife]]:
        """Each row, with the name of its term."""
        check_units(model.design, model.dependence, rows)
        terms = bind_terms(model, {None: rows}, self.key(segment))
        plan = self._rows.plan_of(terms, segment)
        quantities, given = terms.quantities[None], plan.estimator
        deleting = _without_offsets(given, terms)
        deleting.most_deletions = MOST_UNITS
        for quantity, (row, place) in zip(quantities, plan.places(), strict=True):
            with part_of_work(1 / len(quantities)):
                done = row if place is None else self._filled(row, given, deleting, place)
            yield quantity.term.name, done

    def _filled(self, row: Jackknife, given: PlugIn, deleting: PlugIn, place: int) -> Jackknife:
        estimand, estimate = given.estimand(place), float(given.estimates[place])
        found, unit = deleting.leave_one_out(place)[0], UNIT_NAMES[estimand.dependence]
        if not np.isfinite(found.values).all():
            failure = deleting.quantities[place].failure
            cause = f' (the function raised "{failure}")' if failure else ""
            raise HowsureError(
                f"{row.statistic} is undefined without one of the {unit}s{cause}, so it has no "
                "jackknife. Give more data, or use bootstrap."
            )
        middle = float(deleting.estimates[place])
        error, bias = standard_error([found]), _bias(given, place, found, middle)
        degrees = min(freedom_of(estimand.groups[0], None)[0], found.units.total - 1)
        intervals = Classical(estimate, error, degrees, estimand.range)
        low, high = intervals.ends("t", self.settings.level, self.settings.alternative)
        notes = _notes(estimand, found, error), given.notes(place, estimand, error)
        return filled(
            row,
            estimate=estimate,
            standard_error=error,
            bias=bias,
            corrected=None if bias is None else estimate - bias,
            low=low,
            high=high,
            level=self.settings.level,
            method="t",
            intervals=intervals,
            unit=unit,
            units=units_of(estimand),
            block_length=estimand.block,
            replicates=_in_given_order(given.samples[0], found, found.values + (estimate - middle)),
            influence=_in_given_order(given.samples[0], found, found.influence),
            resamples=found.units.total,
            notes=merged(*notes, _of_bias(bias, error), row.notes),
        )


def _without_offsets(given: PlugIn, terms: BoundTerms) -> PlugIn:
    """Beside a large offset, leave-one-out values would round to the same number."""
    sample, offsets = centred(given.samples[0])
    if not offsets:
        return given
    moved = {each.name: each for each in quantities_of(sample, 0, 0)}
    return PlugIn(replace(terms, samples=[sample]), [moved[name] for name in given.names])


def _bias(given: PlugIn, place: int, found: LeaveOneOut, estimate: float) -> float | None:
    """Plain deletion changes the mix of strata, which would pass for bias."""
    sample, quantity = given.samples[0], given.quantities[place]
    if len(sample.units.sizes) == 1:
        return found.bias(estimate)
    return stratified_bias(sample, quantity) if quantity.smooth else None


def _of_bias(bias: float | None, error: float) -> Iterator[Note]:
    if bias is None:
        yield note("no-bias", False)
    elif abs(bias) > 3 * error > 0:
        yield note("off-centre")


def _in_given_order(sample: Sample, found: LeaveOneOut, values: Floats) -> Floats:
    """By row, as the rows were given; or by cluster, in the order of their sorted ids."""
    layout, cluster = sample.layout, sample.model.design.cluster
    if found.grouped or layout.home is None:
        return values
    if cluster is None:
        return values[layout.home]
    return values[layout.home[np.unique(layout.parts[0].of(cluster), return_index=True)[1]]]


def _notes(estimand: Estimand, found: LeaveOneOut, error: float) -> Iterator[Note]:
    yield from checks.of_size(estimand)
    few_values = len(found.values) >= 10 and len(np.unique(found.values[:1000])) <= 3
    jumps = estimand.kind in ("quantile", "extreme", "spread", "rough")
    if jumps or (estimand.kind == "opaque" and few_values and error > 0):
        yield note("jackknife-rough")
    elif error == 0 and not estimand.is_fixed:
        yield note("constant")
    if estimand.kind == "distance":
        yield note("near-zero")
    yield from checks.of_grouping(estimand, [found])
