"""The jackknife: leave out one unit at a time."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np

from howsure.arrays import Floats
from howsure.data.table import to_table
from howsure.diagnostics import replicates as checks
from howsure.diagnostics.notes import Note, note
from howsure.engine.runner import Runner
from howsure.errors import HowsureError
from howsure.estimators.plug_in.centring import centred
from howsure.estimators.plug_in.checks import Inspector
from howsure.estimators.plug_in.estimator import Study
from howsure.estimators.plug_in.gather import estimand_of
from howsure.estimators.plug_in.leave_one_out import Deleter, stratified_bias
from howsure.estimators.plug_in.quantities import Quantity, quantities_of
from howsure.inference.distribution import Estimand, freedom_of
from howsure.inference.jackknife import LeaveOneOut, standard_error
from howsure.inference.stored_intervals import Classical
from howsure.options import Options, Settings, settle
from howsure.results.values import Jackknife
from howsure.sources.combinations import refuse_scheme
from howsure.sources.memory import prepare
from howsure.sources.selection import Segment
from howsure.verbs import running
from howsure.verbs.estimation import units_of
from howsure.verbs.studies import Answers, keep_defined, study_of

MOST_UNITS = 10_000  # Beyond this, a statistic with no quick jackknife leaves out groups.


def jackknife(data: Any, statistic: Any = "mean", **options: Unpack[Options]) -> Any:
    """Find a statistic's bias, standard error and influence values by leaving out each unit.

    The result adds `corrected`, `influence` and `leave_one_out`. Its interval is Student's t.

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
    model, frame = prepare(to_table(data), statistic, settings)
    answers, foreign = Answers(Jackknife, model, settings), bool(model.functions)

    def work(segment: Segment, share: float) -> list[Jackknife]:
        study = study_of(model, segment, settings)
        reasons = keep_defined(study, segment)
        sample, offsets = centred(study.samples[0])
        moved = {each.name: each for each in quantities_of(sample, 0, 0)} if offsets else {}
        deleter = Deleter([sample], study.key, MOST_UNITS, study.block, share)

        def fields(quantity: Quantity) -> dict[str, Any]:
            [found] = deleter(moved.get(quantity.name, quantity), runner)
            offset = offsets.get(quantity.name, 0.0)
            middle = moved[quantity.name].value([sample.whole])[0] if offset else None
            return _fields(study, quantity, found, settings, middle)

        return answers.rows(segment, reasons, fields)

    with Runner(settings.workers, settings.progress) as runner, np.errstate(all="ignore"):
        rows = running.over_segments(runner, frame.segments, work, answers.unusable, foreign)
    return running.deliver(rows, running.is_single(statistic, model, rows))


def _fields(
    study: Study, quantity: Quantity, found: LeaveOneOut, settings: Settings, middle: float | None
) -> dict[str, Any]:
    """If `found` is of centred values, `middle` is the estimate from those values."""
    estimand, estimate = estimand_of(study, quantity), study.estimate(quantity)
    if not np.isfinite(found.values).all():
        raise HowsureError(
            f"{quantity.name} is undefined without one of the {units_of(estimand)['unit']}s, so it "
            "has no jackknife. Give more data, or use bootstrap."
        )
    middle = estimate if middle is None else float(middle)
    error, bias = standard_error([found]), _bias(study, quantity, found, middle)
    degrees = min(freedom_of(estimand.groups[0], None)[0], found.units.total - 1)
    intervals = Classical(estimate, error, degrees, estimand.range)
    low, high = intervals.ends("t", settings.level, settings.alternative)
    return units_of(estimand) | {
        "estimate": estimate,
        "standard_error": error,
        "bias": bias,
        "corrected": None if bias is None else estimate - bias,
        "low": low,
        "high": high,
        "level": settings.level,
        "method": "t",
        "intervals": intervals,
        "replicates": _in_given_order(study, found, found.values + (estimate - middle)),
        "influence": _in_given_order(study, found, found.influence),
        "resamples": found.units.total,
        "notes": (*_notes(study, quantity, estimand, found, error), *_of_bias(bias, error)),
    }


def _bias(study: Study, quantity: Quantity, found: LeaveOneOut, estimate: float) -> float | None:
    """Plain deletion changes the mix of strata, which would pass for bias."""
    if len(study.samples[0].units.sizes) == 1:
        return found.bias(estimate)
    return stratified_bias(study.samples[0], quantity) if quantity.smooth else None


def _of_bias(bias: float | None, error: float) -> Iterator[Note]:
    if bias is None:
        yield note("no-bias", False)
    elif abs(bias) > 3 * error > 0:
        yield note("off-centre")


def _in_given_order(study: Study, found: LeaveOneOut, values: Floats) -> Floats:
    """By row, as the rows were given; or by cluster, in the order of their sorted ids."""
    layout, cluster = study.samples[0].layout, study.model.design.cluster
    if found.grouped or layout.home is None:
        return values
    if cluster is None:
        return values[layout.home]
    return values[layout.home[np.unique(layout.parts[0].of(cluster), return_index=True)[1]]]


def _notes(
    study: Study, quantity: Quantity, estimand: Estimand, found: LeaveOneOut, error: float
) -> Iterator[Note]:
    yield from checks.of_size(estimand)
    few_values = len(found.values) >= 10 and len(np.unique(found.values[:1000])) <= 3
    jumps = estimand.kind in ("quantile", "extreme", "spread", "rough")
    if jumps or (estimand.kind == "opaque" and few_values and error > 0):
        yield note("jackknife-rough")
    elif error == 0:
        yield note("constant")
    yield from checks.of_grouping(estimand, [found])
    inspector = Inspector(study.model, list(study.groups.values()))
    yield from inspector.of_values(quantity, estimand, study.samples, error)
    yield from inspector.of_design(quantity, estimand, study.samples)
