"""Pools whose units lie in the partitions, of which only totals are held."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.draws import Draw, to_moments
from howsure.design.units import Design, Units
from howsure.estimators.plug_in.quantities import MOST_FEATURES, quantities_of
from howsure.estimators.plug_in.samples import Batch, Sample
from howsure.sources.dask.influence import Shape
from howsure.sources.dask.totals import Totals


def families_of(sample: Sample) -> list[tuple[int, ...]]:
    """The features that each smooth output reads. The first group is the baseline."""
    base, *others = (quantities_of(sample, part, 0) for part in range(len(sample.leaves)))
    sides = [pair for other in others or [base] for pair in zip(base, other, strict=True)]
    found = [tuple(sorted({*one.features[0], *two.features[0]})) for one, two in sides]
    return [each for each in dict.fromkeys(found) if len(each) <= MOST_FEATURES]


def pairs_of(families: Sequence[Sequence[int]]) -> Ints:
    pairs = {pair for family in families for pair in itertools.combinations(family, 2)}
    return np.array(sorted(pairs), np.int64).reshape(-1, 2)


class TotalledPool(Sample):
    """The leaves of a `reference` pool, on the totals of all rows. `strata` holds those totals.

    With few units it has their features too, and is drawn like any other pool.
    """

    def __init__(self, reference: Sample, cells: list[int], strata: list[Totals]) -> None:
        self.model, self.layout = reference.model, reference.layout
        self.leaves = reference.leaves
        self.cells, self.families = cells, families_of(reference)
        self.pairs = pairs_of(self.families)
        self.sums = np.array([each.sums for each in strata])
        self.nonzero = np.sum([each.nonzero for each in strata], axis=0)
        self.units = Units(np.cumsum([0, *(each.units for each in strata)]))
        few = strata[0].few if len(strata) == 1 else None
        self.is_held = few is not None
        self.features = np.empty((len(reference.features), 0)) if few is None else few
        self.shapes: dict[tuple[int, ...], Shape] = {}

    def batch(self, draw: Draw, pairs: Ints | None = None, counts: bool = False) -> Batch:
        """Unless its units are held, the only draw is the sample itself."""
        if self.is_held:
            return super().batch(draw, pairs, counts)
        moments = to_moments(self.sums[None], draw.sizes, len(self.features), self.pairs)
        return self.view_of(moments.totals, moments.scatter, draw.sizes.sum(axis=1), pairs)

    def view_of(
        self, totals: Floats, scatter: Floats | None, drawn: Ints, pairs: Ints | None
    ) -> Batch:
        """`scatter` is that of the pool's own pairs, from which `pairs` are chosen."""
        share, width = drawn / self.units.total, len(totals)
        if pairs is None or scatter is None:
            return Batch(list(totals), drawn, share)
        places = np.searchsorted(self.pairs @ [width, 1], pairs @ [width, 1])
        return Batch(list(totals), drawn, share, None, scatter[[*range(width), *width + places]])


def is_remote(sample: Sample) -> bool:
    """Whether only the partitions have its units."""
    return isinstance(sample, TotalledPool) and not sample.is_held


def banded_pool(reference: Sample, values: Floats, copies: Ints) -> Sample:
    """The quantiles of a stand-in column. A plot still shows the reference's values."""
    model = reference.model
    inputs = {use: replace(each, columns=[values]) for use, each in model.inputs.items()}
    sample = Sample(
        replace(model, inputs=inputs, design=Design(len(values), counts=copies)), [None]
    )
    own = sample.leaves[0]
    sample.leaves = [
        {u: replace(leaf, rule=own[u].rule) for u, leaf in reference.leaves[0].items()}
    ]
    return sample
