"""Run the diagnostics of the data that apply to a quantity."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from howsure.arrays import Floats, largest
from howsure.diagnostics import data as diagnostics
from howsure.diagnostics.notes import Note, note
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import Sample
from howsure.estimators.plug_in.summary import Summary
from howsure.inference.distribution import Estimand


def of_design(
    quantity: Quantity, estimand: Estimand, samples: Sequence[Sample], summary: Summary
) -> list[Note]:
    """What any verb should mention. It is the same for all of a term's groups and parts."""
    key = estimand.kind, *dict.fromkeys([bound.call for bound, _ in quantity.operands])
    if key not in summary.design_notes:
        summary.design_notes[key] = list(_of_design(quantity, estimand, samples, summary))
    return summary.design_notes[key]


def _of_design(
    quantity: Quantity, estimand: Estimand, samples: Sequence[Sample], summary: Summary
) -> Iterator[Note]:
    inputs = samples[0].model.inputs
    calls = [operand.bound.call for operand in quantity.operands]
    guesses = {inputs[call].assumed for call in calls if call in inputs} - {None}  # type: ignore[index]
    yield from (note("positive-class", False, label=label) for label in sorted(guesses, key=str))
    units = [sample.units for sample in dict.fromkeys(samples)]
    yield from diagnostics.of_strata(estimand.dependence, units)
    mixes = summary.strata_counts
    if estimand.kind != "score" and any(diagnostics.mixes_differ(mixes[0], m) for m in mixes[1:]):
        yield note("uneven-strata")
    yield from diagnostics.of_order(summary.serial_correlations(quantity))


def of_values(
    quantity: Quantity,
    estimand: Estimand,
    samples: Sequence[Sample],
    summary: Summary,
    error: float,
) -> Iterator[Note]:
    """What the values say about a bootstrap or jackknife, whose standard error is `error`."""
    if estimand.dependence == "series":
        block = estimand.block if quantity.smooth else None
        yield from diagnostics.of_series(series_of(quantity, samples[0]), block, error)
    if estimand.is_share and estimand.dependence == "rows":
        return
    statistics = (
        bound for bound, _ in quantity.operands if bound.is_of_totals and len(bound.columns) == 1
    )
    counts = filter(None, map(summary.uncommon, statistics))
    yield from islice((found for each in counts for found in diagnostics.of_sparsity(*each)), 1)
    if quantity.smooth:
        powers = [_powers(quantity, samples, index) for index in quantity.features]
        yield from diagnostics.of_powers(estimand, powers)


def _powers(quantity: Quantity, samples: Sequence[Sample], index: int) -> diagnostics.Powers:
    sample = samples[index]
    if sample.holds_units:
        return diagnostics.powers_of(quantity.linear_terms(samples, index), sample.units)
    found = sample.linear_jackknife(quantity.features[index], quantity.slopes(samples, index))
    return found.power_sums(1.0), largest(found.influence) / sample.units.total


def series_of(quantity: Quantity, sample: Sample) -> list[Floats]:
    """One value for each time point: its influence on the quantity, or else the columns in use."""
    if quantity.smooth:
        return [np.nan_to_num(quantity.linear_terms([sample], 0), copy=False)]
    found = []
    for bound, _ in quantity.operands:
        rows, units = bound.domain.rows, len(bound.domain.units)
        columns = bound.columns or [rows.of(column) for column in sample.model.columns()]
        found += [rows.by_unit(column - column.mean(), units) for column in columns]
    return found
