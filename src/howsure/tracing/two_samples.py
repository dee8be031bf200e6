"""Trace a function of two samples, given as an effect.

The samples become two sets of rows of one column, so the function is an expression such as
`mean(x, where=other) - mean(x, where=baseline)`. That is evaluated on the very resamples that the
function would have had, so only the time changes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, largest
from howsure.design.draws import CountDraw
from howsure.errors import HowsureError, silenced
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import quantities_of
from howsure.estimators.plug_in.samples import Sample
from howsure.expressions.syntax import Name
from howsure.statistics.effect_functions import OfTwoSamples
from howsure.statistics.effects import Weighted
from howsure.statistics.kinds import VARIANCES
from howsure.statistics.terms import Term, calls_in, read_terms
from howsure.tracing.columns import Rows
from howsure.tracing.degenerate import MUST_VARY
from howsure.tracing.recording import Recording, record
from howsure.tracing.stand_ins import Record, Untraceable, require
from howsure.tracing.terms import CHECKED_ROWS, CHECKS, agree

ModelOf = Callable[[dict[str, Array], list[Term]], ModelFrame]  # Binds terms to columns.


def trace_effect(effect: OfTwoSamples, values: Floats, model_of: ModelOf) -> str:
    """Give the effect its quick way, checked on some of the `values`. Returns the expression."""

    def stand_ins() -> list[Rows]:
        return [Rows(Name("x"), "numpy", "number", Name(side)) for side in ("baseline", "other")]

    def number(answer: Any) -> Any:
        return answer.statistic if isinstance(answer, Record) else answer

    recording = record(effect.function, stand_ins, number)
    require(len(recording.expressions) == 1, "it returns several numbers")
    terms = read_terms([*recording.expressions, *(text for text, _ in recording.guards)], ())
    for name in (call.statistic.name for call in calls_in(terms)):
        require(name not in MUST_VARY, f"a resample could leave a column of its {name} constant")
    quick = partial(_of_rows, recording, terms, model_of)

    rng = np.random.default_rng(0)
    size = min(len(values), CHECKED_ROWS)
    samples = [rng.choice(values, size + more) for more in (0, 3)]
    weights = [rng.poisson(1.2, (CHECKS + 1, len(each))).astype(float) for each in samples]
    try:
        with silenced(), np.errstate(all="ignore"):
            real, traced = effect.of_rows(*samples)(*weights), quick(*samples)(*weights)
    except Exception:  # The real calls will report a failure that is the function's own.
        raise Untraceable("it has no value for some of this data") from None
    known = np.isfinite(traced)  # The function is called for the rest.
    require(known.any(), "it has no value for some of this data")
    same = agree(real[known, None], traced[known, None])
    require(same, "its expression did not give the same digits")
    effect.quick = quick
    return recording.expressions[0]


def _of_rows(
    recording: Recording, terms: list[Term], model_of: ModelOf, baseline: Floats, other: Floats
) -> Weighted:
    """It gives NaN where a guard may take its other branch, or the expression has no value."""
    is_other = np.arange(len(baseline) + len(other)) >= len(baseline)
    columns = {"x": np.concatenate([baseline, other]), "baseline": ~is_other, "other": is_other}
    try:
        sample = Sample(model_of(columns, terms), [None], merge=False)
    except HowsureError:
        return lambda first, second: np.full(max(len(first), len(second)), np.nan)
    quantity, *guards = quantities_of(sample, 0, 0)
    # A spread that should be 0 comes out of totals as rounding error, relative to the usual one.
    spreads = [each for each in sample.statistics if each.kind in VARIANCES]
    floors = [1e-6 * each.value(sample.original) for each in spreads]
    least = 1e-3 * largest(columns["x"])

    def values(*weights: Array) -> Floats:
        length = max(map(len, weights))
        counts = np.hstack([np.broadcast_to(each, (length, each.shape[1])) for each in weights])
        batch = sample.batch(CountDraw(sample.units, counts))
        sure = np.ones(length, bool)
        for guard, (_, bound) in zip(guards, recording.guards, strict=True):
            sure &= guard.value([batch]) > bound + 1e-6 * (bound + abs(guard.estimate([sample])))
        for spread, floor in zip(spreads, floors, strict=True):
            sure &= spread.value(batch) > floor
        for below in quantity.denominators:  # Likewise one that should cancel to 0.
            sure &= abs(below.value([batch])) > 1e-6 * max(abs(below.estimate([sample])), least)
        return np.where(sure, quantity.value([batch]), np.nan)

    return values
