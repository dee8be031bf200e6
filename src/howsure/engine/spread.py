"""The standard error within each resample, which studentized methods divide by."""

import functools
import itertools
import operator
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.data.draws import NO_PAIRS, Whole
from howsure.engine.outputs import Output
from howsure.engine.pools import Pool, View
from howsure.statistics import formulas
from howsure.statistics.terms import Use

FEW_UNITS = 50  # Up to here the jackknife is worth its cost; beyond, the delta method agrees.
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
    found = slopes(output, [pool.whole for pool in pools], index)
    terms = (
        s * pools[index].features[f] for f, s in zip(output.features[index], found, strict=True)
    )
    return np.asarray(functools.reduce(operator.iadd, terms))


def _value_with(output: Output, views: Sequence[View], index: int, view: View) -> Array:
    view.known = {}
    return output.value([view if i == index else each for i, each in enumerate(views)])


class Spread:
    """Standard errors of some outputs. `pools` has the pool behind each view."""

    def __init__(self, pools: Sequence[Pool], outputs: Sequence[Output], series: bool = False):
        self.pools = pools
        few = [len(p.units) <= FEW_UNITS and len(p.units.sizes) == 1 and not series for p in pools]
        self._jackknifed = {
            (output, index)
            for output in outputs
            for index in output.features
            if few[index] and not _delta_is_enough(output)
        }
        self._places: list[dict[tuple[int, int], int]] = [{} for _ in pools]
        for output in outputs:
            for index, features in output.features.items():
                if (output, index) not in self._jackknifed:
                    # Views of one pool keep one list, so that they can share their totals.
                    places = self._places[index] = self._places[pools.index(pools[index])]
                    for pair in itertools.combinations(features, 2):
                        places.setdefault(pair, len(pools[index].features) + len(places))
        self.pairs: list[Ints] = [np.array(list(p)) if p else NO_PAIRS for p in self._places]

    @property
    def needs_counts(self) -> bool:
        return bool(self._jackknifed)

    def error(self, output: Output, views: Sequence[View]) -> Floats:
        variance: Array = np.zeros(1)
        for index in output.features:
            method = self._jackknife if (output, index) in self._jackknifed else self._delta
            variance = variance + method(output, views, index)
        return np.sqrt(variance)

    def of_sample(self, outputs: Sequence[Output]) -> dict[Output, float]:
        """The sample's own standard errors, found in the same way as each resample's."""
        pools = zip(self.pools, self.pairs, strict=True)
        views = [pool.view(Whole(pool.units), pairs) for pool, pairs in pools if outputs]
        return {output: float(self.error(output, views)[0]) for output in outputs}

    def _delta(self, output: Output, views: Sequence[View], index: int) -> Floats:
        scatter, places = views[index].scatter, self._places[index]
        assert scatter is not None
        slope = dict(zip(output.features[index], slopes(output, views, index), strict=True))
        own = sum(slope[a] * slope[a] * scatter[a] for a in slope)
        if len(slope) == 1:
            return np.asarray(np.maximum(own, 0))
        pairs = itertools.combinations(slope, 2)
        variance = own + 2 * sum(slope[a] * slope[b] * scatter[places[a, b]] for a, b in pairs)
        return np.asarray(variance * (variance > 1e-12 * own))

    def _jackknife(self, output: Output, views: Sequence[View], index: int) -> Floats:
        view, features = views[index], self.pools[index].features
        assert view.draw is not None
        totals, drawn = list(view.totals), view.drawn
        for feature in output.features[index]:
            totals[feature] = totals[feature] - features[feature][:, None]
        deleted = View(totals, drawn - 1, view.share * (drawn - 1) / drawn)
        centre, counts = output.value(views), view.draw.counts.T
        shifts = np.where(counts > 0, _value_with(output, views, index, deleted) - centre, 0)
        # Without some unit the statistic may be undefined; the others still tell its spread.
        shifts = np.nan_to_num(shifts, copy=False, posinf=0, neginf=0)
        weighted = counts * shifts
        spread = (weighted * shifts).sum(axis=0) - weighted.sum(axis=0) ** 2 / drawn
        return np.asarray(spread * (spread > (1e-14 * centre) ** 2) * (drawn - 1) / drawn)


def _delta_is_enough(output: Output) -> bool:
    """For a plain mean or variance, the two methods differ by a factor that cancels."""
    sides = output.sides or (output,)
    leaves = [slot.leaf for slot in output.slots]
    plain = all(leaf.weight.feature is None and leaf.rows.feature is None for leaf in leaves)
    simple = all(isinstance(x.use, Use) and x.use.statistic.kind in _PROPORTIONAL for x in leaves)
    return plain and simple and all(formulas.is_linear(side.tree) for side in sides)
