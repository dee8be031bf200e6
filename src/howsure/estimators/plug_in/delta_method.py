"""The standard error within each resample, which studentized methods divide by."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.draws import NO_PAIRS, Original
from howsure.design.features import pieces
from howsure.design.units import Units
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import Batch, Sample
from howsure.expressions import arithmetic
from howsure.statistics.terms import StatisticCall

FEW_UNITS = 500  # Beyond this, no unit is likely to have much leverage.
LEADERS = 6
_PROPORTIONAL = ("mean", "sum", "loss", "variance", "deviation")


def linearised(quantity: Quantity, samples: Sequence[Sample], index: int) -> Floats:
    """What each unit of one pool adds to a smooth output, to first order."""
    slopes = quantity.slopes.at([sample.whole for sample in samples], index)
    added = np.empty(len(samples[index].units))
    for units, features in pieces(samples[index].features, quantity.features[index]):
        added[units] = np.einsum("i,ij->j", slopes, features)
    return added


class DeltaMethod:
    """Standard errors of some outputs. `pools` has the pool behind each view.

    They come from the delta method, which understates what a unit of high leverage does. So in a
    small sample the leading units count by what deleting them does, as in the jackknife.
    """

    def __init__(
        self, samples: Sequence[Sample], quantities: Sequence[Quantity], series: bool = False
    ):
        self.samples = samples
        few = [
            len(p.units) <= FEW_UNITS and len(p.units.sizes) == 1 and not series for p in samples
        ]
        # Views of one pool keep one list of pairs, so that they can share their totals.
        pairs: dict[Sample, dict[tuple[int, int], int]] = {sample: {} for sample in samples}
        self._parts = {
            quantity: [
                _part(
                    samples[i], i, features, pairs[samples[i]], few[i] and _needs_leaders(quantity)
                )
                for i, features in quantity.features.items()
            ]
            for quantity in quantities
        }
        self.pairs: list[Ints] = [
            np.array(list(pairs[p])) if pairs[p] else NO_PAIRS for p in samples
        ]
        self.needs_counts = any(len(p.leaders) for parts in self._parts.values() for p in parts)

    def error(self, quantity: Quantity, batches: Sequence[Batch]) -> Floats:
        parts = self._parts[quantity]
        variances = np.zeros(len(batches[parts[0].batch].totals[0]))
        inputs = quantity.slopes.inputs(batches, len(variances))
        for index, places, leaders, held in parts:
            batch, counts = batches[index], np.empty((len(leaders), len(variances)))
            if len(leaders) and batch.draw is not None:
                counts[:] = batch.draw.counts.T[leaders]
            facts = batch.scatter, places, held, counts
            quantity.slopes.add_variances(index, inputs, *facts, variances)
        return np.sqrt(variances)

    def of_sample(self, quantities: Sequence[Quantity]) -> dict[Quantity, float]:
        """The sample's own standard errors, found in the same way as each resample's."""
        samples = zip(self.samples, self.pairs, strict=True)
        batches = [
            sample.batch(Original(sample.units), pairs) for sample, pairs in samples if quantities
        ]
        return {quantity: float(self.error(quantity, batches)[0]) for quantity in quantities}


class _Part(NamedTuple):
    """What an output needs from one view."""

    batch: int
    places: Ints  # The row of the view's scatter that holds each pair of its features.
    leaders: Ints
    held: Floats  # The features of each leader.


def _part(
    sample: Sample, batch: int, features: list[int], pairs: dict[tuple[int, int], int], led: bool
) -> _Part:
    """Adds the pairs that it needs to `pairs`."""
    places = [
        [
            a if a >= b else pairs.setdefault((a, b), len(sample.features) + len(pairs))
            for b in features
        ]
        for a in features
    ]
    if not led:
        return _Part(batch, np.array(places), np.empty(0, np.int64), np.empty((0, 0)))
    values = sample.features[features, 0 : len(sample.units)]
    leaders = _leaders(values, sample.units)
    return _Part(batch, np.array(places), leaders, values.T[leaders].copy())


def _leaders(values: Floats, units: Units) -> Ints:
    """The units with the largest shares of the features' variation."""
    means = (values * units.repeats()).sum(axis=1, keepdims=True) / units.total
    squares = np.square(values - means)
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    return np.argsort(-shares.sum(axis=0), kind="stable")[:LEADERS]


def _needs_leaders(quantity: Quantity) -> bool:
    """For plain means, variances and their ratios, deletion changes little but a factor."""
    leaves = [operand.leaf for operand in quantity.operands]
    plain = all(leaf.weight.feature is None and leaf.rows.feature is None for leaf in leaves)
    simple = all(
        isinstance(x.use, StatisticCall) and x.use.statistic.kind in _PROPORTIONAL for x in leaves
    )
    sides = [side.tree for side in quantity.sides or (quantity,)]
    by_rows = all(leaf.domain.rows.unit is None for leaf in leaves)
    parts = [p for t in sides for p in (t.arguments if by_rows and arithmetic.is_ratio(t) else [t])]
    return not (plain and simple and all(map(arithmetic.is_linear, parts)))
