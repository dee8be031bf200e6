"""The pass that resamples: each partition draws its part of every resample, and sends totals.

A resample's draws are split between the two halves of the partitions by a binomial, and so on
down. That is one multinomial, and each partition can work out its own part from the seed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.draws import NO_PAIRS
from howsure.schemes.keys import derive, generator
from howsure.schemes.replacement import Tiled, tiles_of
from howsure.sources.dask.features import Share
from howsure.sources.dask.graph import changed_data
from howsure.sources.dask.influence import shape_of
from howsure.sources.dask.totals import Shares


class Fork(NamedTuple):
    """A run of partitions, cut in two. Each array has the units of every stratum of every pool."""

    run: tuple[int, int]
    left: Ints
    both: Ints
    goes_left: bool


class Route(NamedTuple):
    """The way from all partitions down to one, and the units that it should have."""

    number: int
    forks: list[Fork]
    own: Ints


def routes_of(sizes: Ints) -> list[Route]:
    """`sizes` has a row for each partition."""

    def descend(start: int, stop: int, forks: list[Fork]) -> Iterator[Route]:
        if stop - start == 1:
            yield Route(start, forks, sizes[start])
            return
        middle = (start + stop) // 2
        fork = Fork((start, stop), sizes[start:middle].sum(0), sizes[start:stop].sum(0), True)
        yield from descend(start, middle, [*forks, fork])
        yield from descend(middle, stop, [*forks, fork._replace(goes_left=False)])

    return list(descend(0, len(sizes), []))


@dataclass(frozen=True)
class Plan:
    """How one pool is drawn. `slots` are the places of its strata in a route's arrays."""

    key: int
    strata: Ints
    operands: Ints
    sizes: Ints
    means: Floats  # By feature and stratum.
    pairs: Ints
    families: list[tuple[int, ...]]  # The features that some one output reads.
    poisson: bool

    def drawn(self, first: int, count: int) -> Ints:
        """The units that each replicate draws from each stratum."""
        shape = count, len(self.sizes)
        if self.poisson:
            return generator(self.key, "size", first).poisson(self.sizes, shape)
        return np.broadcast_to(self.sizes, shape)

    def drawn_in(self, route: Route, first: int, count: int) -> Ints:
        """As `drawn`, from one partition."""
        drawn = self.drawn(first, count)
        for fork in route.forks:
            chance = fork.left[self.operands] / np.maximum(fork.both[self.operands], 1)
            left = generator(self.key, "fork", fork.run, first).binomial(drawn, chance)
            drawn = left if fork.goes_left else drawn - left
        return drawn


@dataclass(frozen=True)
class Round:
    """Some consecutive replicates of every pool. The first round also measures the shapes."""

    shares: Shares
    plans: dict[int, Plan]
    first: int
    count: int
    with_pairs: bool

    def __call__(self, frame: Any, route: Route) -> dict[tuple[Any, ...], Any]:
        found: dict[tuple[Any, ...], Any] = {}
        met = np.zeros_like(route.own)
        for sample, share in self.shares(frame):
            if (plan := self.plans.get(sample)) is None:
                continue
            if not np.isin(share.strata, plan.strata).all():
                raise changed_data()
            places = np.searchsorted(plan.strata, share.strata)
            met[plan.operands[places]] = share.units.sizes
            sums = self._sums(plan, share, route, places)
            found |= {("sums", sample, int(place)): sums[:, i] for i, place in enumerate(places)}
            for family in plan.families if self.first == 0 else ():
                own, sizes = share.features[list(family)], plan.sizes[places].astype(np.float64)
                means = plan.means[list(family)][:, places]
                found["shape", sample, family] = shape_of(share.units, own, means, sizes)
        if (met != route.own).any():
            raise changed_data()
        return found

    def _sums(self, plan: Plan, share: Share, route: Route, places: Ints) -> Floats:
        sizes = plan.drawn_in(route, self.first, self.count)[:, places]
        key, tiles = derive(plan.key, "partition", route.number), tiles_of(share.units)
        draw = Tiled(share.units, tiles, key, self.first, self.count, sizes)
        return draw.sums(share.features, plan.pairs if self.with_pairs else NO_PAIRS)
