"""The standard error within each resample, which studentized methods divide by."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.data.design import Units
from howsure.data.draws import NO_PAIRS, Whole
from howsure.data.features import pieces
from howsure.engine.outputs import Output
from howsure.engine.pools import Pool, View
from howsure.statistics import formulas
from howsure.statistics.terms import Use

FEW_UNITS = 500  # Beyond this, no unit is likely to have much leverage.
LEADERS = 6
_PROPORTIONAL = ("mean", "sum", "loss", "variance", "deviation")


def linearised(output: Output, pools: Sequence[Pool], index: int) -> Floats:
    """What each unit of one pool adds to a smooth output, to first order."""
    slopes = output.slopes.at([pool.whole for pool in pools], index)
    added = np.empty(len(pools[index].units))
    for units, features in pieces(pools[index].features, output.features[index]):
        added[units] = np.einsum("i,ij->j", slopes, features)
    return added


class Spread:
    """Standard errors of some outputs. `pools` has the pool behind each view.

    They come from the delta method, which understates what a unit of high leverage does. So in a
    small sample the leading units count by what deleting them does, as in the jackknife.
    """

    def __init__(self, pools: Sequence[Pool], outputs: Sequence[Output], series: bool = False):
        self.pools = pools
        few = [len(p.units) <= FEW_UNITS and len(p.units.sizes) == 1 and not series for p in pools]
        # Views of one pool keep one list of pairs, so that they can share their totals.
        pairs: dict[Pool, dict[tuple[int, int], int]] = {pool: {} for pool in pools}
        self._parts = {
            output: [
                _part(pools[i], i, features, pairs[pools[i]], few[i] and _needs_leaders(output))
                for i, features in output.features.items()
            ]
            for output in outputs
        }
        self.pairs: list[Ints] = [np.array(list(pairs[p])) if pairs[p] else NO_PAIRS for p in pools]
        self.needs_counts = any(len(p.leaders) for parts in self._parts.values() for p in parts)

    def error(self, output: Output, views: Sequence[View]) -> Floats:
        parts = self._parts[output]
        variances = np.zeros(len(views[parts[0].view].totals[0]))
        inputs = output.slopes.inputs(views, len(variances))
        for index, places, leaders, held in parts:
            view, counts = views[index], np.empty((len(leaders), len(variances)))
            if len(leaders) and view.draw is not None:
                counts[:] = view.draw.counts.T[leaders]
            facts = view.scatter, places, held, counts
            output.slopes.add_variances(index, inputs, *facts, variances)
        return np.sqrt(variances)

    def of_sample(self, outputs: Sequence[Output]) -> dict[Output, float]:
        """The sample's own standard errors, found in the same way as each resample's."""
        pools = zip(self.pools, self.pairs, strict=True)
        views = [pool.view(Whole(pool.units), pairs) for pool, pairs in pools if outputs]
        return {output: float(self.error(output, views)[0]) for output in outputs}


class _Part(NamedTuple):
    """What an output needs from one view."""

    view: int
    places: Ints  # The row of the view's scatter that holds each pair of its features.
    leaders: Ints
    held: Floats  # The features of each leader.


def _part(
    pool: Pool, view: int, features: list[int], pairs: dict[tuple[int, int], int], led: bool
) -> _Part:
    """Adds the pairs that it needs to `pairs`."""
    places = [
        [
            a if a >= b else pairs.setdefault((a, b), len(pool.features) + len(pairs))
            for b in features
        ]
        for a in features
    ]
    if not led:
        return _Part(view, np.array(places), np.empty(0, np.int64), np.empty((0, 0)))
    values = pool.features[features, 0 : len(pool.units)]
    leaders = _leaders(values, pool.units)
    return _Part(view, np.array(places), leaders, values.T[leaders].copy())


def _leaders(values: Floats, units: Units) -> Ints:
    """The units with the largest shares of the features' variation."""
    means = (values * units.repeats()).sum(axis=1, keepdims=True) / units.total
    squares = np.square(values - means)
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    return np.argsort(-shares.sum(axis=0), kind="stable")[:LEADERS]


def _needs_leaders(output: Output) -> bool:
    """For plain means, variances and their ratios, deletion changes little but a factor."""
    leaves = [slot.leaf for slot in output.slots]
    plain = all(leaf.weight.feature is None and leaf.rows.feature is None for leaf in leaves)
    simple = all(isinstance(x.use, Use) and x.use.statistic.kind in _PROPORTIONAL for x in leaves)
    sides = [side.tree for side in output.sides or (output,)]
    by_rows = all(leaf.sample.rows.unit is None for leaf in leaves)
    parts = [p for t in sides for p in (t.arguments if by_rows and formulas.is_ratio(t) else [t])]
    return not (plain and simple and all(map(formulas.is_linear, parts)))
