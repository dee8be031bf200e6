"""The standard error within each resample, which studentized methods divide by."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.data.draws import NO_PAIRS, Whole
from howsure.engine.outputs import Output
from howsure.engine.pools import Pool, View
from howsure.statistics import formulas
from howsure.statistics.terms import Use

FEW_UNITS = 500  # Beyond this, no unit is likely to have much leverage.
LEADERS = 6
_STEP = 1e-30
_PROPORTIONAL = ("mean", "sum", "loss", "variance", "deviation")


def slopes(output: Output, views: Sequence[View], index: int) -> list[Floats]:
    """Derivatives by each total of one view, from a complex step: exact, whatever the scale."""
    view, found = views[index], []
    for feature in output.features[index]:
        totals = list(view.totals)
        step = _STEP * (float(np.abs(totals[feature]).max()) or 1e-100)
        totals[feature] = totals[feature] + 1j * step
        found.append(_value_with(output, views, index, replace(view, totals=totals)).imag / step)
    return found


def linearised(output: Output, pools: Sequence[Pool], index: int) -> Floats:
    """What each unit of one pool adds to a smooth output, to first order."""
    features = np.array(output.features[index])
    first, weights = features[0], np.zeros(features[-1] + 1 - features[0])
    weights[features - first] = np.concatenate(slopes(output, [p.whole for p in pools], index))
    return np.asarray(
        np.einsum("i,ij->j", weights, pools[index].features[first : first + len(weights)])
    )


def _value_with(output: Output, views: Sequence[View], index: int, view: View) -> Array:
    view.known = {}
    return output.value([view if i == index else each for i, each in enumerate(views)])


class Spread:
    """Standard errors of some outputs. `pools` has the pool behind each view.

    They come from the delta method, which understates what a unit of high leverage does. So in a
    small sample the leading units count by what deleting them does, as in the jackknife.
    """

    def __init__(self, pools: Sequence[Pool], outputs: Sequence[Output], series: bool = False):
        self.pools = pools
        few = [len(p.units) <= FEW_UNITS and len(p.units.sizes) == 1 and not series for p in pools]
        self._leaders = {
            (output, index): _leaders(pools[index], features)
            for output in outputs
            for index, features in output.features.items()
            if few[index] and not _delta_is_enough(output)
        }
        self._places: list[dict[tuple[int, int], int]] = [{} for _ in pools]
        for output in outputs:
            for index, features in output.features.items():
                # Views of one pool keep one list, so that they can share their totals.
                places = self._places[index] = self._places[pools.index(pools[index])]
                for pair in itertools.combinations(features, 2):
                    places.setdefault(pair, len(pools[index].features) + len(places))
        self.pairs: list[Ints] = [np.array(list(p)) if p else NO_PAIRS for p in self._places]

    @property
    def needs_counts(self) -> bool:
        return bool(self._leaders)

    def error(self, output: Output, views: Sequence[View]) -> Floats:
        variance: Array = np.zeros(1)
        for index, features in output.features.items():
            slope = dict(zip(features, slopes(output, views, index), strict=True))
            part, size = self._delta(slope, views[index], index)
            if (output, index) in self._leaders:
                part = part + self._correction(output, views, index, slope)
            variance = variance + part * (part > 1e-12 * size)  # Less is only rounding error.
        return np.sqrt(variance)

    def of_sample(self, outputs: Sequence[Output]) -> dict[Output, float]:
        """The sample's own standard errors, found in the same way as each resample's."""
        pools = zip(self.pools, self.pairs, strict=True)
        views = [pool.view(Whole(pool.units), pairs) for pool, pairs in pools if outputs]
        return {output: float(self.error(output, views)[0]) for output in outputs}

    def _delta(self, slope: dict[int, Floats], view: View, index: int) -> tuple[Array, Array]:
        """The variance, and the size of the terms that it is the sum of."""
        scatter, places = view.scatter, self._places[index]
        assert scatter is not None
        own = np.asarray(sum(slope[a] * slope[a] * scatter[a] for a in slope))
        pairs = itertools.combinations(slope, 2)
        return own + 2 * sum(slope[a] * slope[b] * scatter[places[a, b]] for a, b in pairs), own

    def _correction(
        self, output: Output, views: Sequence[View], index: int, slope: dict[int, Floats]
    ) -> Array:
        """The leaders' part of the jackknife's variance, less their part of the delta method's."""
        view, leaders, n = views[index], self._leaders[output, index], views[index].drawn
        assert view.draw is not None
        totals, linear = list(view.totals), sum(slope[f] * view.totals[f] for f in slope) / n
        for feature in slope:
            held = self.pools[index].features[feature, leaders][:, None]
            totals[feature], linear = totals[feature] - held, linear - slope[feature] * held
        linear *= n / (n - 1)
        deleted = View(totals, n - 1, view.share * (n - 1) / n)
        excess = _value_with(output, views, index, deleted) - output.value(views) - linear
        excess[~np.isfinite(excess)] = 0  # Without some unit the statistic may be undefined.
        counted = excess * view.draw.counts.T[leaders]
        change = (counted * (excess + 2 * linear)).sum(axis=0) - counted.sum(axis=0) ** 2 / n
        return np.asarray(change * (n - 1) / n)


def _leaders(pool: Pool, features: list[int]) -> Ints:
    """The units with the largest shares of the features' variation."""
    values = pool.features[features]
    squares = np.square(values - np.average(values, axis=1, weights=pool.units.copies)[:, None])
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    return np.argsort(-shares.sum(axis=0), kind="stable")[:LEADERS]


def _delta_is_enough(output: Output) -> bool:
    """For plain means, variances and their ratios, deletion changes little but a factor."""
    leaves = [slot.leaf for slot in output.slots]
    plain = all(leaf.weight.feature is None and leaf.rows.feature is None for leaf in leaves)
    simple = all(isinstance(x.use, Use) and x.use.statistic.kind in _PROPORTIONAL for x in leaves)
    sides = [side.tree for side in output.sides or (output,)]
    by_rows = all(leaf.sample.rows.unit is None for leaf in leaves)
    parts = [p for t in sides for p in (t.arguments if by_rows and formulas.is_ratio(t) else [t])]
    return plain and simple and all(map(formulas.is_linear, parts))
