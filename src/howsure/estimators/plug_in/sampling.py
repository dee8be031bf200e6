"""Give a pool the sampler that its scheme calls for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Ints
from howsure.design.draws import Draw
from howsure.design.units import Units
from howsure.errors import HowsureError
from howsure.estimators.plug_in.samples import Batch, Sample
from howsure.estimators.plug_in.simulated import fresh_view
from howsure.schemes.blocks import BlockSampler
from howsure.schemes.parametric import FreshSampler
from howsure.schemes.replacement import DirichletWeights, Need, PoissonCounts, Replacement
from howsure.schemes.subsets import Subsampler
from howsure.schemes.values import Bayesian, Blocks, Parametric, Poisson, Scheme, Subsample
from howsure.statistics.terms import StatisticCall

Sampler = Callable[[int, int], Draw]
Viewer = Callable[[int, int, Ints | None, bool], Batch]  # First, count, and as `Pool.view`.


def sampler_for(
    scheme: Scheme | None,
    units: Units,
    key: int,
    need: Need = "picks",
    block: float | None = None,
    ranks: Ints | None = None,
) -> Sampler:
    match scheme:
        case Blocks(kind=kind) if block is not None:
            return BlockSampler(units, key, kind, block)
        case Bayesian():
            return DirichletWeights(units, key)
        case Poisson():
            return PoissonCounts(units, key)
        case Subsample():
            return Subsampler(units, key, _subsample_size(scheme, units.total))
    return Replacement(units, key, need, ranks)


def _subsample_size(scheme: Subsample, n: int) -> int:
    size = scheme.size or max(2, round(n ** (2 / 3)))
    if size >= n:
        raise HowsureError(f"A subsample of {size} needs more than the {n} units here. Lower it.")
    return size


def viewer_for(sample: Sample, key: int, block: float | None) -> Viewer:
    if isinstance(scheme := sample.model.scheme, Parametric):
        samples = FreshSampler(*sample.fitted, key)
        return lambda first, count, *_: fresh_view(sample, samples(first, count))
    sampler = sampler_for(scheme, sample.units, key, sample.need, block, sample.ranks)
    if isinstance(scheme, Subsample):
        return _Rescaled(sample, sampler, scheme.rate)
    return lambda first, count, pairs, counts: sample.batch(sampler(first, count), pairs, counts)


@dataclass(frozen=True)
class _Rescaled:
    """Shrinks each leaf's error from a subsample's size to the full sample's."""

    sample: Sample
    sampler: Sampler
    rate: float | None

    def __call__(self, first: int, count: int, pairs: Ints | None, counts: bool) -> Batch:
        batch, whole = self.sample.batch(self.sampler(first, count)), self.sample.whole
        for leaf in (leaf for part in self.sample.leaves for leaf in part.values()):
            leaf.value(batch), leaf.value(whole)
            extreme = isinstance(leaf.use, StatisticCall) and leaf.use.statistic.kind == "extreme"
            # Drawing without replacement leaves only 1 - share of the usual variation.
            factor = (batch.share / (1 - batch.share)) ** (self.rate or (1 if extreme else 0.5))
            estimate = whole.known[leaf.rule]
            batch.known[leaf.rule] = np.asarray(
                estimate + factor * (batch.known[leaf.rule] - estimate)
            )
        return batch
