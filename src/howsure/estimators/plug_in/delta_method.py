"""The standard error within each resample, which the bootstrap-t divides by."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.draws import NO_PAIRS, Original
from howsure.design.units import Units
from howsure.estimators.plug_in.evaluation import Totals
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import Batch, Sample
from howsure.expressions import arithmetic
from howsure.kernels import autodiff as kernels

FEW_UNITS = 500  # Beyond this, no unit is likely to have much leverage.
HIGH_LEVERAGE = 6
_PROPORTIONAL = ("mean", "sum", "loss", "variance", "deviation")


class _Contribution(NamedTuple):
    """What one of its samples adds to the variance of each of a tape's quantities.

    Each array starts by the quantities. They have one `sample` if they have units of leverage.
    """

    sample: int
    places: Ints  # The row of the stacked scatter that holds each pair of features.
    units: Ints  # Those of high leverage.
    features: Floats  # Of each of those units.


class DeltaMethod:
    """Standard errors of smooth quantities, sqrt(g' S g), for gradient g and covariance S.

    That understates what a unit of high leverage does. So in a small sample, the few units of
    highest leverage count by what deleting them does, as in the jackknife.
    """

    def __init__(
        self, samples: Sequence[Sample], quantities: Sequence[Quantity], series: bool = False
    ) -> None:
        self._samples, self._series, self._count = samples, series, len(quantities)
        self._totals = Totals(samples, quantities)
        # A sample may stand in several positions. They keep one list of pairs, to share totals.
        self._pairs: dict[Sample, dict[tuple[int, int], int]] = defaultdict(dict)
        for quantity in quantities:
            for index, features in quantity.features.items():
                pairs = self._pairs[samples[index]]
                for pair in combinations(samples[index].rows_of(features), 2):
                    pairs.setdefault(pair, len(samples[index].features) + len(pairs))
        self.pairs: list[Ints | None] = [None] * len(samples)
        self._starts: dict[int, int] = {}  # Of each sample's rows in the stacked scatter.
        length = 0
        for index in self._totals.read:
            pairs = self._pairs[samples[index]]
            self.pairs[index] = np.array(list(pairs)) if pairs else NO_PAIRS
            self._starts[index] = length
            length += len(samples[index].features) + len(pairs)
        leveraged = set(filter(_has_leverage, quantities))
        tapes = self._totals.tapes(quantities, lambda q: q in leveraged and (*q.features,))
        self._tapes = [
            (tape, self._contributions(tape.quantities, tape.quantities[0] in leveraged))
            for tape in tapes
        ]
        self._order: Ints | None = None  # Of the tapes' quantities, if not that of `quantities`.
        if len(tapes) > 1:
            rows = {quantity: row for row, quantity in enumerate(quantities)}
            self._order = np.argsort([rows[q] for tape in tapes for q in tape.quantities])
        self.needs_counts = any(c.units.size for _, parts in self._tapes for c in parts)

    def _contributions(self, quantities: Sequence[Quantity], leverage: bool) -> list[_Contribution]:
        """Of the first sample that each reads, then of the second, and so on."""
        sides = zip(*(quantity.features.items() for quantity in quantities), strict=True)
        return [self._contribution(side, leverage) for side in sides]

    def _contribution(self, read: Sequence[tuple[int, list[int]]], leverage: bool) -> _Contribution:
        """`read` has each quantity's sample, and its features there."""
        index = read[0][0]
        sample, places = self._samples[index], np.array([self._places(*each) for each in read])
        few = len(sample.units) <= FEW_UNITS and len(sample.units.sizes) == 1 and not self._series
        if not (leverage and few):
            none = np.empty((len(read), 0), np.int64)
            return _Contribution(index, places, none, np.empty((len(read), 0, 0)))
        everyone = slice(0, len(sample.units))
        values = np.array([sample.features[sample.rows_of(own), everyone] for _, own in read])
        units = _of_highest_leverage(values, sample.units)
        features = values[np.arange(len(read))[:, None], :, units]
        return _Contribution(index, places, units, np.ascontiguousarray(features))

    def _places(self, index: int, features: list[int]) -> list[list[int]]:
        sample, start = self._samples[index], self._starts[index]
        rows, pairs = sample.rows_of(features), self._pairs[sample]
        return [[start + (a if a >= b else pairs[a, b]) for b in rows] for a in rows]

    def __call__(self, batches: Sequence[Batch], count: int, out: Floats | None = None) -> Floats:
        """By quantity and replicate."""
        variances, first = np.zeros((self._count, count)), 0
        if not self._count:
            return variances
        inputs = self._totals.stacked(batches, count)
        scatters: list[Any] = [batches[index].scatter for index in self._totals.read]
        scatter = np.concatenate(scatters) if len(scatters) > 1 else scatters[0]
        for tape, contributions in self._tapes:
            own = variances[first : first + len(tape.quantities)]
            first += len(own)
            played = tape.program.steps, tape.table(count), tape.constants, tape.sources, inputs
            for rows, part in zip(tape.program.rows, contributions, strict=True):
                sample, places, units, features = part
                draw, counts = batches[sample].draw, np.empty((*units.shape, count))
                if units.size and draw is not None:
                    counts[:] = draw.counts.T[units]
                kernels.add_variances(*played, rows, scatter, places, features, counts, own)
        if self._order is not None:
            variances = variances[self._order]
        return np.sqrt(variances, out=variances if out is None else out)

    def of_sample(self) -> Floats:
        """The sample's own standard errors, found in the same way as each resample's."""
        batches: list[Any] = [None] * len(self._samples)
        for index in self._totals.read:
            sample, pairs = self._samples[index], self.pairs[index]
            known = pairs is NO_PAIRS and sample.original.scatter is not None
            batches[index] = (
                sample.original if known else sample.batch(Original(sample.units), pairs)
            )
        return self(batches, 1)[:, 0]


def _of_highest_leverage(values: Floats, units: Units) -> Ints:
    """For each quantity, the units with the largest shares of its features' sums of squares."""
    means = (values * units.repeats()).sum(axis=2, keepdims=True) / units.total
    squares = np.square(values - means)
    shares = squares / np.maximum(squares.sum(axis=2, keepdims=True), 1e-300)
    return np.argsort(-shares.sum(axis=1), kind="stable")[:, :HIGH_LEVERAGE]


def _has_leverage(quantity: Quantity) -> bool:
    """For plain means, variances and their ratios, deletion changes little but a factor."""
    by_rows = True
    for bound, _ in quantity.operands:
        plain = bound.weight.feature is None and bound.rows.feature is None
        if not (plain and bound.call.statistic.kind in _PROPORTIONAL):
            return True
        by_rows &= bound.domain.rows.unit is None
    inner = quantity.innermost  # It has that one's interval.
    sides = [side.tree for side in inner.sides or (inner,) if side.tree not in side.operands]
    parts = [p for t in sides for p in (t.arguments if by_rows and arithmetic.is_ratio(t) else [t])]
    return not all(map(arithmetic.is_linear, parts))
