"""Pools whose units lie in the partitions, of which only totals are held."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.design.draws import Draw, Moments, to_moments
from howsure.design.features import Features
from howsure.design.units import Design, Units
from howsure.estimators.plug_in.quantities import MOST_FEATURES, quantities_of
from howsure.estimators.plug_in.samples import Batch, Sample
from howsure.inference.jackknife import LeaveOneOut
from howsure.schemes.base import Sampler, Scheme
from howsure.sources.dask.influence import Linearised, Shape
from howsure.sources.dask.question import refusal
from howsure.sources.dask.totals import Totals


def families_of(sample: Sample) -> list[tuple[int, ...]]:
    """The features that each smooth output reads. The first group is the baseline."""
    base, *others = (quantities_of(sample, part, 0) for part in range(len(sample.by_group)))
    sides = [pair for other in others or [base] for pair in zip(base, other, strict=True)]
    found = [tuple(sorted({*one.features[0], *two.features[0]})) for one, two in sides]
    return [each for each in dict.fromkeys(found) if len(each) <= MOST_FEATURES]


def pairs_of(families: Sequence[Sequence[int]]) -> Ints:
    pairs = {pair for family in families for pair in itertools.combinations(family, 2)}
    return np.array(sorted(pairs), np.int64).reshape(-1, 2)


class TotalledSample(Sample):
    """The leaves of a `reference` pool, on the totals of all rows. `strata` holds those totals.

    With few units it has their features too, and is drawn like any other pool.
    """

    fetch: Callable[[int, bool], tuple[Array, ...]]  # Totals, scatter and units drawn.

    def __init__(self, reference: Sample, cells: list[int], strata: list[Totals]) -> None:
        self.model, self.layout = reference.model, reference.layout
        self.by_group = reference.by_group
        self.cells, self.families = cells, families_of(reference)
        self.pairs = pairs_of(self.families)
        self.sums = np.array([each.sums for each in strata])
        self.nonzero = np.sum([each.nonzero for each in strata], axis=0)
        self.units = Units(np.cumsum([0, *(each.units for each in strata)]))
        few = strata[0].few if len(strata) == 1 else None
        self.is_held = few is not None
        self.features = np.empty((len(reference.features), 0)) if few is None else few
        self.shapes: dict[tuple[int, ...], Shape] = {}

    @property
    def holds_units(self) -> bool:
        return self.is_held

    def require_units(self, purpose: str) -> None:
        if not self.is_held:
            raise refusal(purpose, "Use method='auto'")

    def sampler(self, scheme: Scheme, key: int, resamples: int, with_errors: bool) -> Sampler:
        if self.is_held:
            return super().sampler(scheme, key, resamples, with_errors)
        found = self.fetch(resamples, with_errors)
        return lambda first, count: _Fetched(self, *(x[..., first : first + count] for x in found))

    def batch(self, draw: Draw, pairs: Ints | None = None, counts: bool = False) -> Batch:
        if not (self.is_held or isinstance(draw, _Fetched)):  # Then it is the sample itself.
            whole = to_moments(self.sums[None], draw.sizes, len(self.features), self.pairs)
            draw = _Fetched(self, whole.totals, whole.scatter, draw.sizes.sum(axis=1))
        return super().batch(draw, pairs, counts)

    def linear_jackknife(self, features: list[int], gradient: Floats) -> LeaveOneOut:
        if (shape := self.shapes.get(tuple(features))) is None:
            raise refusal("The jackknife of this statistic", "Use method='percentile'")
        return Linearised(np.empty(0), self.units, shape=shape, slopes=np.nan_to_num(gradient))


class _Fetched(Draw):
    """Resamples that the partitions drew. `scatter` is that of all the sample's own pairs."""

    def __init__(self, sample: TotalledSample, totals: Floats, scatter: Any, drawn: Ints) -> None:
        self.units, self.length, self.sizes = sample.units, len(drawn), drawn[:, None]
        self.fraction = drawn / sample.units.total
        self._pairs, self._totals, self._scatter = sample.pairs, totals, scatter

    def moments(self, features: Features, pairs: Ints | None) -> Moments:
        if pairs is None:
            return Moments(self._totals, None)
        width = len(self._totals)
        places = np.searchsorted(self._pairs @ [width, 1], pairs @ [width, 1])
        return Moments(self._totals, self._scatter[[*range(width), *width + places]])


def banded_sample(reference: Sample, values: Floats, copies: Ints) -> Sample:
    """The quantiles of a stand-in column. A plot still shows the reference's values."""
    model = reference.model
    inputs = {call: replace(each, columns=[values]) for call, each in model.inputs.items()}
    sample = Sample(
        replace(model, inputs=inputs, design=Design(len(values), counts=copies)), [None]
    )
    own = sample.by_group[0]
    sample.by_group = [
        {u: replace(bound, rule=own[u].rule) for u, bound in reference.by_group[0].items()}
    ]
    return sample
