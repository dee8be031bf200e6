"""Find the quantities that read only a table of counts, such as an odds ratio, and its cells."""

from collections.abc import Iterator, Sequence

import numpy as np

from howsure.arrays import Array, Floats
from howsure.design.units import Rows, Units
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import BoundStatistic, Sample
from howsure.inference.jackknife import MOST_DELETIONS
from howsure.inference.tables import Table, are_two_valued
from howsure.statistics.base import Domain, Size, Sums
from howsure.statistics.unvaried import LIKELY_UNSEEN


def is_of_counts(quantity: Quantity, samples: Sequence[Sample]) -> bool:
    """Whether it joins sums over one group of a few units, of columns that have two values."""
    units = sum(len(samples[index].units) for index in quantity.features)
    joins_sums = quantity.effect is None and quantity.smooth and len(quantity.operands) > 1
    return joins_sums and units <= MOST_DELETIONS and _reads_two_values(quantity, samples)


def is_table(quantity: Quantity, samples: Sequence[Sample]) -> bool:
    """Of sums, for which rows that were merged count once; or a function, which gets every row."""
    read = [samples[index] for index in quantity.features]
    units = sum(len(each.units) if quantity.smooth else each.units.total for each in read)
    if units > MOST_DELETIONS or samples[0].model.dependence != "rows":
        return False
    is_plain = all(
        bound.domain.rows.plain and (quantity.smooth or bound.kind == "opaque")
        for bound, _ in quantity.operands
    )
    return is_plain and _reads_two_values(quantity, samples)


def is_near_peak(quantity: Quantity, samples: Sequence[Sample]) -> bool:
    """Whether a variance is p (1 - p), which peaks at a half, with some p from 0.2 to 0.8."""
    statistics = [bound for bound, _ in quantity.operands]
    if any(len(each.columns) != 1 for each in statistics) or not _reads_two_values(
        quantity, samples
    ):
        return False
    firsts = ((each.columns[0] == each.columns[0][0], each.domain.mass) for each in statistics)
    return any(0.2 < np.average(is_first, weights=mass) < 0.8 for is_first, mass in firsts)


def _reads_two_values(quantity: Quantity, samples: Sequence[Sample]) -> bool:
    return all(
        samples[index].holds_rows and are_two_valued(samples[index].columns_read(bound))
        for bound, index in quantity.operands
    )


def table_of(quantity: Quantity, samples: Sequence[Sample]) -> Table:
    """Units share a cell if the same statistics read them, and find the same values there."""
    found: dict[int, list[Floats]] = {index: [] for index in quantity.features}
    for bound, index in quantity.operands:
        units, columns = len(bound.sample_units), samples[index].columns_read(bound)
        found[index].append(bound.of_sample(np.ones(len(bound.domain.units)), units, 0))
        found[index] += [bound.of_sample(each, units, each[0]) for each in columns]
    return Table([sample.units for sample in samples], found)


def empty_cells(bound: BoundStatistic, sample: Sample) -> Iterator[tuple[float, float]]:
    """Of a statistic of a 2 x 2 table, such as the correlation of two flags.

    For each empty cell: the rows in its smaller margin, and the change if a few more filled it.
    """
    if not (sample.holds_rows and len(bound.columns) == 2 and are_two_valued(bound.columns)):
        return
    if bound.columns[0] is bound.columns[1]:  # A column cannot disagree with itself.
        return
    first, second = (each > each.min() for each in bound.columns)
    cells, domain = 2 * first + second, bound.domain
    rows, mass = (np.bincount(cells, each, 4) for each in (domain.copies, domain.whole_mass))
    by_first, by_second = mass.reshape(2, 2).sum(axis=1), mass.reshape(2, 2).sum(axis=0)
    if not (by_first.all() and by_second.all()):
        return
    mean_weight = mass.sum() / rows.sum()
    for cell in np.flatnonzero(mass == 0):
        more = LIKELY_UNSEEN * (np.arange(4) == cell)
        filled = _of_cells(bound, sample, rows + more, mass + mean_weight * more)
        margin = min(by_first[cell // 2], by_second[cell % 2]) / mean_weight
        yield float(margin), filled - _of_cells(bound, sample, rows, mass)


def _of_cells(bound: BoundStatistic, sample: Sample, rows: Array, mass: Array) -> float:
    cells = np.flatnonzero(mass)
    rows, mass, (x, y) = rows[cells], mass[cells], bound.columns
    columns = np.where(cells // 2, x.max(), x.min()), np.where(cells % 2, y.max(), y.min())
    units = Units(np.array([0, len(cells)]), rows.astype(np.int64))
    parameters = sample.model.inputs[bound.call].parameters  # type: ignore[index]
    domain = Domain(Rows(None, weights=mass / rows), units)
    rule = bound.call.statistic.build(domain, *columns, **parameters)
    if not isinstance(rule, Sums):
        return float(rule.estimate[0])
    totals = [np.array([each @ mass]) for each in rule.features(*columns)]
    return float(rule.finish(totals, Size(mass.sum(), rows.sum()))[0])
