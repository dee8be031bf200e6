"""Draw experiments from a history: two groups of n units, and one resample of each group."""

import math
from dataclasses import replace

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.draws import NO_PAIRS, IndexDraw, to_moments
from howsure.engine.runner import Task, replicate
from howsure.estimators.plug_in.delta_method import DeltaMethod
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import Batch, Sample
from howsure.inference.power import Groups
from howsure.lazy import lazy
from howsure.schemes.keys import derive, generator
from howsure.schemes.replacement import pick
from howsure.statistics.base import Direct

MOST_UNITS = 100_000  # In a simulated group, for a statistic of sums.
MOST_WHOLE_UNITS = 10_000  # For any other, which reads every row.
MOST_PICKS = 1000  # A larger group of a statistic of sums is made of buckets.
_BUCKETS = 40_000  # With so many, their variance is that of the units to about 0.7%.
_MOST_BUCKETED = 20_000_000  # Copies of units, where counts stand for more.


class History:
    """The units that both groups are drawn from. `quantity` has them as samples 0 and 1."""

    def __init__(self, sample: Sample, quantity: Quantity, key: int) -> None:
        self.sample, self.quantity, self.key = sample, quantity, key
        self.units = sample.units
        # As for a series, no unit counts by its deletion: its leverage differs in each experiment.
        smooth = [*quantity.sides, quantity] if quantity.smooth else []
        self._delta = DeltaMethod([sample, sample], smooth, series=True)
        self._pairs = NO_PAIRS if self._delta.pairs[0] is None else self._delta.pairs[0]
        self._direct = [b for b, index in quantity.operands if index == 0 and not b.is_of_totals]

    def size_for(self, n: int) -> int:
        """The units that are simulated for a group of n."""
        if self._direct:
            return min(n, MOST_WHOLE_UNITS)
        n = min(n, MOST_UNITS)
        return n - n % math.ceil(n / MOST_PICKS)

    def experiments(self, size: int, count: int) -> tuple[Groups, Groups]:
        """Each experiment's estimates, and those of its resample."""
        bucket = 1 if self._direct else math.ceil(size / MOST_PICKS)
        picks, table = size // bucket, self._moments if bucket == 1 else self._buckets(bucket)
        pool = self.units.total if bucket == 1 else len(table)

        def draw(first: int, count: int, below: int, *purpose: str) -> Ints:
            key = derive(self.key, *purpose)
            return pick(key, first, count, np.array([0, below]), np.array([picks]))

        def work(first: int, count: int) -> Floats:
            drawn, resampled = [], []
            for group in ("control", "treated"):
                chosen = draw(first, count, pool, group)
                chosen = self.unit_of(chosen) if bucket == 1 else chosen
                again = np.take_along_axis(chosen, draw(first, count, picks, group, "again"), 1)
                drawn.append(self._batch(chosen, table, size))
                resampled.append(self._batch(again, table, size))
            return np.vstack([self._estimates(drawn, count), self._estimates(resampled, count)])

        model = self.sample.model
        cells = picks if self._has_shortcut else max(picks, self.sample.row_count)
        task = Task(work, 16 * cells, cells, bool(model.functions), model.vectorized)
        drawn, resampled = np.split(replicate(task, count), 2)
        return Groups(*drawn), Groups(*resampled)

    def unit_of(self, places: Ints) -> Ints:
        """From places among all the copies."""
        if self.units.copies is None:
            return places
        if self.units.total <= _MOST_BUCKETED:
            return np.asarray(self._written_out[places])
        return np.searchsorted(np.cumsum(self.units.copies), places, "right")

    def rows_of(self, units: Ints) -> tuple[Ints, Ints | None]:
        """These units' rows; and for clusters, the place in `units` that each row is from."""
        if self.sample.layout.parts[0].unit is None:
            return units, None
        order, starts = self._by_cluster
        lengths = starts[units + 1] - starts[units]
        cluster = np.repeat(np.arange(len(units)), lengths)
        offsets = starts[units] - (np.cumsum(lengths) - lengths)
        return order[np.arange(len(cluster)) + offsets[cluster]], cluster

    @lazy
    def _by_cluster(self) -> tuple[Ints, Ints]:
        unit = np.asarray(self.sample.layout.parts[0].unit)
        return np.argsort(unit, kind="stable"), np.append(0, np.cumsum(np.bincount(unit)))

    @lazy
    def _written_out(self) -> Ints:
        return np.repeat(np.arange(len(self.units)), self.units.repeats().astype(np.int64))

    @lazy
    def _moments(self) -> Floats:
        """A row for each unit: its features, their squares and their products, as `Draw.sums`."""
        if not (kinds := len(self.sample.features)):
            return np.empty((len(self.units), 0))
        own = self.sample.features[list(range(kinds)), 0 : len(self.units)]
        return np.column_stack([*own, *own**2, *(own[a] * own[b] for a, b in self._pairs)])

    def _buckets(self, size: int) -> Floats:
        """The moments of random buckets, in which every unit occurs equally often."""
        total = self.units.total
        length = min(
            total * math.ceil(_BUCKETS * size / total), max(_MOST_BUCKETED, len(self.units))
        )
        units = self.unit_of((np.arange(length) * (total / length) + 1e-6).astype(np.int64))
        generator(self.key, "buckets").shuffle(units)
        return _totals(units[: length - length % size].reshape(-1, size), self._moments)

    @lazy
    def _has_shortcut(self) -> bool:
        """Whether every statistic is found from the picks, with no pass over the whole history."""
        return all(
            isinstance(bound.rule, Direct)
            and bound.columns
            and bound.domain.rows.plain
            and bound.positions is None
            and bound.rule.of_rows(*(c[None, :2] for c in bound.columns)) is not None
            for bound in self._direct
        )

    def _batch(self, picks: Ints, table: Floats, size: int) -> Batch:
        sizes, kinds = np.array([size]), len(self.sample.features)
        batch = Batch((), sizes, size / self.units.total)  # So a sum is of the history's size.
        if kinds:
            moments = to_moments(_totals(picks, table)[:, None], sizes[None], kinds, self._pairs)
            batch = replace(batch, totals=moments.totals, scatter=moments.scatter)
        if not self._has_shortcut:
            batch.draw = IndexDraw(self.units, picks, sizes)
            batch.draw.fraction = batch.fraction
            return batch
        for bound in self._direct:
            assert isinstance(bound.rule, Direct)
            values = bound.rule.of_rows(*(column[picks] for column in bound.columns))
            batch.known[bound.rule] = np.asarray(values)
        return batch

    def _estimates(self, batches: list[Batch], count: int) -> Floats:
        """The rows of a `Groups`."""
        sides = np.array([np.broadcast_to(s.value(batches), count) for s in self.quantity.sides])
        sides[~np.isfinite(sides)] = np.nan
        if not self.quantity.smooth:
            return sides
        control, treated, of_gap = np.square(self._delta(batches, count))
        return np.vstack([sides, control, treated, (control + treated - of_gap) / 2])


def _totals(picks: Ints, table: Floats) -> Floats:
    """For each row of picks, the sum of those rows of the table."""
    from scipy import sparse  # Slow to import.

    starts = np.arange(0, picks.size + 1, picks.shape[1])
    counts = sparse.csr_array(
        (np.ones(picks.size), picks.ravel(), starts), (len(picks), len(table))
    )
    return np.asarray(counts @ table)
