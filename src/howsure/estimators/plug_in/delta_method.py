"""The standard error within each resample, which the bootstrap-t divides by."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.draws import NO_PAIRS, Original
from howsure.design.units import Units
from howsure.estimators.plug_in.evaluation import SharedTape, Totals
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import Batch, Sample
from howsure.expressions import arithmetic
from howsure.inference.transforms import UNDOING
from howsure.kernels import autodiff as kernels

FEW_UNITS = 500  # Beyond this, no unit is likely to have much leverage.
HIGH_LEVERAGE = 6
_PROPORTIONAL = ("mean", "sum", "loss", "variance", "deviation")


class _Contribution(NamedTuple):
    """What one sample adds to the variances of a tape's quantities. Each array starts by them."""

    sample: int
    places: Ints  # The row of the sample's scatter that holds each pair of features.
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
        self._samples, self._series = samples, series
        self._rows = {quantity: row for row, quantity in enumerate(quantities)}
        self._totals = Totals(samples, quantities)
        # A sample may stand in several positions. They keep one list of pairs, to share totals.
        self._pairs: dict[Sample, dict[tuple[int, int], int]] = defaultdict(dict)
        self._leveraged = set(filter(_has_leverage, quantities))
        tapes = self._totals.tapes(quantities, lambda q: (*q.features, q in self._leveraged))
        self._tapes = [
            (tape, [self._contribution(tape, i) for i in tape.quantities[0].features])
            for tape in tapes
        ]
        self._order = [self._rows[q] for tape in tapes for q in tape.quantities]
        self.pairs: list[Ints | None] = [None] * len(samples)
        for index in self._totals.read:
            self.pairs[index] = self._pairs_of(samples[index])
        self.needs_counts = any(c.units.size for _, parts in self._tapes for c in parts)

    def _pairs_of(self, sample: Sample) -> Ints:
        """Of features whose covariance is needed, as `Sample.batch` takes them."""
        return np.array(list(self._pairs[sample])) if self._pairs[sample] else NO_PAIRS

    def _contribution(self, tape: SharedTape, index: int) -> _Contribution:
        sample, pairs = self._samples[index], self._pairs[self._samples[index]]
        read = [quantity.features[index] for quantity in tape.quantities]

        def place(a: int, b: int) -> int:
            return a if a >= b else pairs.setdefault((a, b), len(sample.features) + len(pairs))

        places = np.array([[[place(a, b) for b in own] for a in own] for own in read])
        few = len(sample.units) <= FEW_UNITS and len(sample.units.sizes) == 1 and not self._series
        if not (few and tape.quantities[0] in self._leveraged):
            none = np.empty((len(read), 0), np.int64)
            return _Contribution(index, places, none, np.empty((len(read), 0, 0)))
        values = np.array([sample.features[own, 0 : len(sample.units)] for own in read])
        units = _of_highest_leverage(values, sample.units)
        features = values[np.arange(len(read))[:, None], :, units]
        return _Contribution(index, places, units, np.ascontiguousarray(features))

    def __call__(self, batches: Sequence[Batch], count: int) -> Floats:
        """By quantity and replicate."""
        variances, first = np.zeros((len(self._rows), count)), 0
        inputs = self._totals.stacked(batches, count) if self._rows else variances
        for tape, contributions in self._tapes:
            own, first = variances[first:][: len(tape.quantities)], first + len(tape.quantities)
            played = tape.program.steps, tape.table(count), tape.constants, tape.sources, inputs
            for rows, part in zip(tape.program.rows, contributions, strict=True):
                sample, places, units, features = part
                batch, counts = batches[sample], np.empty((*units.shape, count))
                if units.size and batch.draw is not None:
                    counts[:] = batch.draw.counts.T[units]
                scatter = np.asarray(batch.scatter)
                kernels.add_variances(*played, rows, scatter, places, features, counts, own)
        if len(self._tapes) > 1:
            variances = variances[np.argsort(self._order)]
        return np.sqrt(variances, out=variances)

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
    sides = [side.tree for side in quantity.sides or (quantity,) if side.tree not in side.operands]
    if getattr(quantity.tree, "operation", None) in UNDOING:  # It has its argument's interval.
        sides = list(quantity.tree.arguments)
    parts = [p for t in sides for p in (t.arguments if by_rows and arithmetic.is_ratio(t) else [t])]
    return not all(map(arithmetic.is_linear, parts))
