"""Crossed clusters, such as firms and years."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import Array, Floats, Ints, distinct
from howsure.design.draws import CountDraw, Draw
from howsure.design.units import Units
from howsure.schemes.base import CrossedVariances, Needs, Sampler, Scheme, Variances
from howsure.schemes.keys import derive
from howsure.schemes.replacement import Replacement

MOST_DELETED = 1000  # With more clusters, a bootstrap finds the same variance sooner.


@dataclass(frozen=True)
class Multiway(Scheme):
    """Owen's pigeonhole bootstrap, scaled to Cameron, Gelbach and Miller's variance.

    A unit is one combination of clusters. Each factor's clusters are drawn with replacement, and
    a unit's count is the product of its clusters' counts. With two factors that counts the units'
    own noise three times, so the replicates are scaled to the variance V1 + V2 - V12. Each of
    those is from a bootstrap or jackknife of one factor, or of their combination.
    As MacKinnon, Nielsen and Webb advise, the variance is never less than one factor's alone.
    """

    levels: tuple[int, ...] | None = None  # Each factor's clusters, if absent ones count too.
    only: tuple[int, ...] | None = None  # Draw the combinations of these factors instead.

    designs = ("cluster", "counts", "weights")
    assumption = (
        "crossed clusters cannot be drawn within strata or pairs. If you mean each combination of "
        "the cluster columns, join their names with a colon, as in 'school:class'"
    )

    @property
    def name(self) -> str:
        return "multiway clustering"

    def sampler(self, units: Units, key: int, needs: Needs) -> Sampler:
        every = [(factor,) for factor in range(len(units.factors))]
        drawn = [
            _counts_of_units(*self._clusters(units, factors), derive(key, factors))
            for factors in ([self.only] if self.only else every)
        ]

        def draw(first: int, count: int) -> Draw:
            counts = drawn[0](first, count)
            for other in drawn[1:]:
                counts = np.multiply(counts, other(first, count), dtype=np.float64)
            found = CountDraw(units, counts)
            found.shuffle = (derive(key, "order"), first)
            return found

        return draw

    def _clusters(self, units: Units, factors: tuple[int, ...]) -> tuple[Ints, int]:
        """Each unit's combination of these factors, and how many the design has."""
        codes = np.zeros(len(units), np.int64)
        for factor in factors:
            own = units.factors[factor]
            codes = distinct(codes * (int(own.max()) + 1) + own)[1]
        if self.levels is None:
            return codes, int(codes.max()) + 1
        return codes, min(int(np.prod([self.levels[f] for f in factors], dtype=float)), 2**62)

    def variances(self, units: Units, under: Variances, jackknife: bool) -> CrossedVariances:
        def unbiased(factors: tuple[int, ...]) -> Floats:
            total = self._clusters(units, factors)[1]
            if jackknife and 1 < total <= MOST_DELETED:
                return under(_Deleting(only=factors), total) * ((total - 1) ** 2 / total)
            return under(replace(self, only=factors), None) * (total / max(total - 1, 1))

        every = range(len(units.factors))
        sets = [each for size in every for each in itertools.combinations(every, size + 1)]
        found = {each: unbiased(each) for each in sets}
        combined = sum(variance * (-1) ** (len(each) + 1) for each, variance in found.items())
        one_way = np.array([found[each,] for each in every])
        total = np.maximum(combined, one_way.max(axis=0))
        # The units' own noise is well known, so half of it is taken from each share. Taking none,
        # a dozen by a dozen cover 97.6% if nothing clusters. Taking all, five years cover 92%.
        divisor = np.where(total > 0, total, 1)
        shares, noise = one_way / divisor, found[sets[-1]] / divisor
        return CrossedVariances(total, shares * np.maximum(shares - noise / 2, 0))


class _Deleting(Multiway):
    """The cluster jackknife: replicate i lacks the i-th combination of the `only` factors."""

    def sampler(self, units: Units, key: int, needs: Needs) -> Sampler:
        codes = self._clusters(units, self.only or ())[0]
        return lambda first, n: CountDraw(units, 1.0 * (codes != first + np.arange(n)[:, None]))


def _counts_of_units(codes: Ints, total: int, key: int) -> Callable[[int, int], Array]:
    """How often each unit's cluster comes up in `total` draws from `total` clusters."""
    present = int(codes.max()) + 1
    clusters = Units(np.array([0, present]))
    if present < total:  # Those that are absent are copies of one more.
        copies = np.append(np.ones(present, np.int64), total - present)
        clusters = Units(np.array([0, present + 1]), copies)
    sampler = Replacement(clusters, key)
    return lambda first, count: sampler(first, count).counts.take(codes, axis=1)
