"""Give a pool the sampler that its scheme calls for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Ints
from howsure.data.design import Units
from howsure.data.draws import Draw
from howsure.engine.fresh import fresh_view
from howsure.engine.pools import Pool, View
from howsure.errors import HowsureError
from howsure.schemes.blocks import BlockSampler
from howsure.schemes.parametric import FreshSampler
from howsure.schemes.replacement import DirichletWeights, Need, PoissonCounts, Replacement
from howsure.schemes.subsets import Subsampler
from howsure.schemes.values import Bayesian, Blocks, Parametric, Poisson, Scheme, Subsample
from howsure.statistics.terms import Use

Sampler = Callable[[int, int], Draw]
Viewer = Callable[[int, int, Ints | None, bool], View]  # First, count, and as `Pool.view`.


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


def viewer_for(pool: Pool, key: int, block: float | None) -> Viewer:
    if isinstance(scheme := pool.problem.scheme, Parametric):
        samples = FreshSampler(*pool.fitted, key)
        return lambda first, count, *_: fresh_view(pool, samples(first, count))
    sampler = sampler_for(scheme, pool.units, key, pool.need, block, pool.ranks)
    if isinstance(scheme, Subsample):
        return _Rescaled(pool, sampler, scheme.rate)
    return lambda first, count, pairs, counts: pool.view(sampler(first, count), pairs, counts)


@dataclass(frozen=True)
class _Rescaled:
    """Shrinks each leaf's error from a subsample's size to the full sample's."""

    pool: Pool
    sampler: Sampler
    rate: float | None

    def __call__(self, first: int, count: int, pairs: Ints | None, counts: bool) -> View:
        view, whole = self.pool.view(self.sampler(first, count)), self.pool.whole
        for leaf in (leaf for part in self.pool.leaves for leaf in part.values()):
            leaf.value(view), leaf.value(whole)
            extreme = isinstance(leaf.use, Use) and leaf.use.statistic.kind == "extreme"
            # Drawing without replacement leaves only 1 - share of the usual variation.
            factor = (view.share / (1 - view.share)) ** (self.rate or (1 if extreme else 0.5))
            estimate = whole.known[leaf.rule]
            view.known[leaf.rule] = np.asarray(
                estimate + factor * (view.known[leaf.rule] - estimate)
            )
        return view
