"""Give a pool the sampler that its scheme calls for."""

from collections.abc import Callable

import numpy as np

from howsure.arrays import Ints
from howsure.estimators.plug_in.samples import Batch, Sample
from howsure.estimators.plug_in.simulated import fresh_view
from howsure.schemes.base import Scheme
from howsure.statistics.terms import StatisticCall

Viewer = Callable[[int, int, Ints | None, bool], Batch]  # First, count, and as `Pool.view`.


def viewer_for(sample: Sample, key: int, scheme: Scheme) -> Viewer:
    sampler = scheme.sampler(sample.units, key, sample.needs)

    def viewer(first: int, count: int, pairs: Ints | None, counts: bool) -> Batch:
        draw = sampler(first, count)
        if draw.values is not None:
            return fresh_view(sample, draw.values)
        batch, whole = sample.batch(draw, pairs, counts), sample.whole
        if scheme.scale(batch.fraction, False) != 1 or scheme.scale(batch.fraction, True) != 1:
            for leaf in (leaf for part in sample.leaves for leaf in part.values()):
                leaf.value(batch), leaf.value(whole)
                extreme = (
                    isinstance(leaf.use, StatisticCall) and leaf.use.statistic.kind == "extreme"
                )
                estimate = whole.known[leaf.rule]
                error = batch.known[leaf.rule] - estimate
                batch.known[leaf.rule] = np.asarray(
                    estimate + scheme.scale(batch.fraction, extreme) * error
                )
        return batch

    return viewer
