"""Run the diagnostics of the data that apply to a quantity."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from howsure.arrays import SPAN, Floats, among
from howsure.design.features import pieces
from howsure.diagnostics import data as diagnostics
from howsure.diagnostics.data import of_sparsity
from howsure.diagnostics.notes import Note, gravest, note
from howsure.engine.runner import active_runner
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import BoundStatistic, Sample
from howsure.estimators.plug_in.summary import Summary
from howsure.estimators.plug_in.tables import table_of
from howsure.inference.cases import rests_on_tiny_strata
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import MOST_DELETIONS
from howsure.inference.moments import shape_of
from howsure.statistics.kinds import SCORES, VARIANCES
from howsure.statistics.terms import columns_in

LONG_SERIES = 300  # From here, the interval of its variance holds up to a fairly long tail.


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
    if estimand.kind not in SCORES and any(
        diagnostics.mixes_differ(mixes[0], m) for m in mixes[1:]
    ):
        yield note("uneven-strata")
    yield from diagnostics.of_order(
        summary.serial_correlations(quantity), len(samples[0].model.terms)
    )


def of_values(
    quantity: Quantity,
    estimand: Estimand,
    samples: Sequence[Sample],
    summary: Summary,
    error: float,
) -> Iterator[Note]:
    """What the values say about a bootstrap or jackknife, whose standard error is `error`."""
    if estimand.is_fixed:
        return
    if estimand.dependence == "series":
        block = estimand.block if quantity.smooth else None
        yield from diagnostics.of_series(series_of(quantity, samples[0]), block, error)
    of_trials = estimand.dependence in ("rows", "pairs") or estimand.groups[0].binomial
    if estimand.is_share and of_trials:
        return
    statistics = [b for b in quantity.written if b.is_of_totals and len(b.columns) == 1]
    is_compound = estimand.kind == "smooth" and len(quantity.operands) > 1
    each = (_of_sparsity(bound, estimand, summary, is_compound) for bound in statistics)
    if sparse := sorted(chain.from_iterable(each), key=lambda found: not found.doubt):
        if estimand.is_formula_of_table and not table_of(quantity, samples).is_full:
            sparse[0] = replace(sparse[0], doubt=True)
        yield sparse[0]
        if not sparse[0].doubt:
            return
    if not quantity.smooth:
        if estimand.kind == "opaque" and estimand.fewest <= MOST_DELETIONS:
            yield from islice(_of_association(quantity, samples), 1)
        return
    read = list(quantity.features)
    units = sum(len(samples[index].units) for index in read)
    powers = active_runner().map_if_large(partial(_powers, quantity, samples), read, units)
    rows_of, columns = partial(_rows_of, quantity, samples), partial(columns_in, [quantity.term])
    yield from diagnostics.of_powers(estimand, powers, rows_of, columns)
    # The variance in Cohen's d adds little to its error.
    if estimand.fewest > MOST_DELETIONS or estimand.is_standardized:
        return
    if estimand.kind == "shape":
        yield from _of_shape(quantity, estimand, samples)
    elif estimand.kind in ("slope", "correlation"):
        yield from islice(_of_association(quantity, samples), 1)
    elif is_compound and estimand.dependence == "rows":
        kurtosis = max(_kurtoses(quantity, samples, summary), default=0)
        yield from diagnostics.of_kurtosis(kurtosis, estimand.fewest, "offset")
    elif estimand.dependence in ("clusters", "series") or rests_on_tiny_strata(estimand):
        kurtosis, rows = max(_kurtoses_of_rows(quantity, samples), default=(0, 0))
        is_long_series = estimand.dependence == "series" and rows >= LONG_SERIES
        is_offset = estimand.effect or is_long_series
        yield from diagnostics.of_kurtosis(kurtosis, rows, "offset" if is_offset else "dependent")


def _of_sparsity(
    bound: BoundStatistic, estimand: Estimand, summary: Summary, is_compound: bool
) -> Iterator[Note]:
    """An interval from a few events is wide but holds its level. One from a few amounts may not."""
    if uncommon := summary.uncommon(bound):
        of_rows = estimand.groups if estimand.dependence == "rows" else ()
        worth = min((group.effective / group.units for group in of_rows), default=1.0)
        for found in of_sparsity(*uncommon, worth=worth):
            is_count = bound.call.statistic.trials and summary.trials(bound)
            if uncommon[0] < 5 or not (is_compound or is_count):
                yield replace(found, doubt=not is_count)


def _of_shape(quantity: Quantity, estimand: Estimand, samples: Sequence[Sample]) -> list[Note]:
    """The gravest note of any side. Totals do not tell how long the rows' tails are."""
    found: list[Note] = []
    for bound, index in quantity.operands:
        if not samples[index].holds_rows:
            return [note("shape")]
        _, kurtosis = shape_of(bound.columns[0], bound.domain.shares)
        found += diagnostics.of_shape(kurtosis, estimand.fewest)
    return gravest(found)


def _of_association(quantity: Quantity, samples: Sequence[Sample]) -> Iterator[Note]:
    for operand in quantity.operands:
        bound, index = operand
        rows, units = bound.domain.rows, bound.domain.units
        are_equal = rows.weights is None and rows.counts is None and units.copies is None
        columns = samples[index].columns_read(bound) if samples[index].holds_rows else []
        if not (are_equal and len(columns) == 2 and len(columns[0]) <= MOST_DELETIONS):
            continue
        if bound.kind == "opaque":
            value = Quantity(quantity.name, quantity.term, operand).estimate(samples)
            yield from diagnostics.of_possible_association(columns[0], columns[1], value)
        else:
            yield from diagnostics.of_association(columns[0], columns[1], bound.kind == "slope")


def _kurtoses(quantity: Quantity, samples: Sequence[Sample], summary: Summary) -> Iterator[float]:
    """Behind each variance in an expression, whose relative variance is (kurtosis - 1) / n."""
    for operand in quantity.operands:
        power = {"variance": 1, "deviation": 2}.get(operand.bound.kind)
        alone = Quantity(quantity.name, quantity.term, operand)
        if power and (estimate := alone.estimate(samples)):
            variance, _ = _powers(alone, samples, operand.sample).sums
            yield 1 + summary.size(operand.bound).effective * variance * (power / estimate) ** 2


def _kurtoses_of_rows(quantity: Quantity, samples: Sequence[Sample]) -> Iterator[tuple[float, int]]:
    """Behind each variance of clusters or blocks, whose totals hide a long tail; and the rows."""
    for bound, index in quantity.operands:
        is_variance = bound.kind in VARIANCES and len(bound.columns) == 1
        if is_variance and samples[index].holds_rows:
            yield shape_of(bound.columns[0], bound.domain.shares)[1], int(bound.domain.copies.sum())


def _powers(quantity: Quantity, samples: Sequence[Sample], index: int) -> diagnostics.Powers:
    sample, units = samples[index], samples[index].units
    if len(units) <= SPAN or len(units.sizes) > 1 or units.copies is not None:
        return diagnostics.powers_of(quantity.linear_terms(samples, index), units)
    features, slopes = quantity.features[index], quantity.slopes(samples, index)
    mean = slopes @ np.asarray(sample.original.totals)[features, 0] / units.total
    return diagnostics.powers_in_pieces(
        (span, np.einsum("i,ij->j", slopes, values) - mean)
        for span, values in pieces(sample.features, features)
    )


def _rows_of(quantity: Quantity, samples: Sequence[Sample], place: int, unit: int) -> list[int]:
    """The rows that it reads in one unit of the `place`-th of its samples."""
    index, found = list(quantity.features)[place], set[int]()
    operands = quantity.operands if samples[index].holds_rows else ()
    for bound in (bound for bound, sample in operands if sample == index):
        rows = bound.domain.rows
        own = among(bound.positions, rows.unit)
        held = np.array([unit]) if own is None else np.flatnonzero(own == unit)
        found.update(among(samples[index].model.origin, among(rows.index, held)).tolist())
    return sorted(found)


def series_of(quantity: Quantity, sample: Sample) -> list[Floats]:
    """One value for each time point: its influence on the quantity, and the columns in use.

    A mean's influence is its column. A variance's is noisier than the column, and hides how long
    the dependence lasts.
    """
    found = []
    if quantity.smooth:
        found.append(np.nan_to_num(quantity.linear_terms([sample], 0), copy=False))
    for bound, _ in quantity.operands:
        if not quantity.smooth or bound.kind in (*VARIANCES, "shape"):
            found += _columns_by_time(bound, sample)
    return found


def series_by_period(quantity: Quantity, sample: Sample) -> Iterator[Floats]:
    """`series_of`, cut where a period ends. A short one's noise would pass for dependence."""
    ends = sorted({end for each in quantity.periods for end in (each.start, each.stop)})
    for series in series_of(quantity, sample):
        yield from filter(len, np.split(series, ends))


def thin_series_of(quantity: Quantity, sample: Sample) -> Iterator[Floats]:
    """The columns of any domain that skips time points, with each value held for the usual gap.

    In `series_of`, the zeros between its points hide how long the dependence lasts.
    """
    for bound, _ in quantity.operands:
        if (times := bound.held) is None or len(times) < 2:
            continue
        if (gap := int(np.median(np.diff(times)))) > 1:
            yield from (np.repeat(each[times], gap) for each in _columns_by_time(bound, sample))


def _columns_by_time(bound: BoundStatistic, sample: Sample) -> Iterator[Floats]:
    """Each centred column's total at each time point, which is 0 outside the domain."""
    for column in _without_clocks(sample.columns_read(bound)):
        totals = bound.domain.rows.by_unit(column - column.mean(), len(bound.domain.units))
        yield bound.of_sample(totals, len(bound.sample_units), 0.0)


def _without_clocks(columns: list[Floats]) -> list[Floats]:
    """Beside others, a column that moves only one way is time itself, as in a trend's slope."""
    return [c for c in columns if (c[1:] > c[:-1]).any() and (c[1:] < c[:-1]).any()] or columns
