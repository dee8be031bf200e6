"""Rearrange the data as the null hypothesis allows: shuffle labels, flip signs, or pool groups."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import Array, Floats, Ints, at, distinct
from howsure.design.draws import CountDraw, Draw, Original
from howsure.design.features import Features
from howsure.design.units import Units
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import Quantity, quantities_of
from howsure.estimators.plug_in.samples import Sample
from howsure.schemes import subsets
from howsure.schemes.base import Needs
from howsure.schemes.keys import derive
from howsure.schemes.replacement import Replacement


@dataclass(frozen=True)
class Permutations:
    """`draw(first, count)` gives a batch of the sample for each group; `observed` is the data's.

    `groups` has each group's quantities. `ways` counts the arrangements, if all are enumerated.
    """

    sample: Sample
    groups: list[list[Quantity]]
    observed: list[Draw]
    draw: Callable[[int, int], list[Draw]]
    ways: int | None = None
    overall: bool = False  # The groups are judged together, with no baseline.

    @property
    def sizes(self) -> list[int]:
        """The units in each group."""
        return [int(draw.sizes.sum()) for draw in self.observed]


def _membership(sample: Sample, member: Array, kinds: int) -> tuple[Array, Ints]:
    """The copies of each unit in each group, and their sums by stratum and group."""
    design, units, home = sample.model.design, sample.units, sample.layout.home
    held = np.empty((kinds, len(units)), np.uint8 if units.copies is None else np.float64)
    for kind in range(kinds):
        own = member == kind
        if home is not None:
            own = np.bincount(home[own], at(design.counts, own), len(units))
        held[kind] = own if design.cluster is None else own > 0
    return held, CountDraw(units, held).sizes.T.astype(np.int64)


def _permutations(
    sample: Sample, held: Array, draw: Callable[[int, int], list[Draw]], ways: int | None = None
) -> Permutations:
    groups = [quantities_of(sample, 0, batch) for batch in range(len(held))]
    return Permutations(
        sample, groups, [CountDraw(sample.units, row[None]) for row in held], draw, ways
    )


def _counted(units: Units, counts: Array, sizes: Ints, key: int, first: int) -> subsets.Taken:
    draw = subsets.Taken(units, counts, sizes[None])
    draw.shuffle = (derive(key, "order"), first)
    return draw


def shuffled_labels(
    model: ModelFrame, member: Array, kinds: int, key: int, most: int
) -> Permutations:
    """Shuffle which group each unit is in, within strata. Up to `most` ways are enumerated."""
    sample = Sample(model, [None], merge=kinds == 2)
    held, sizes = _membership(sample, member, kinds)
    exact = (ways := subsets.count_arrangements(sizes, most)) <= most
    if sample.units.copies is not None and (exact or kinds > 2):
        model, origin = model.expanded()
        sample = Sample(model, [None], merge=False)
        held, sizes = _membership(sample, at(member, origin), kinds)
    units, wholes = sample.units, {}
    given = held.argmax(axis=0).astype(np.uint16) if kinds > 2 else held[1]

    def by_labels(first: int, count: int) -> list[Draw]:
        if exact:
            labels = subsets.arrangements(sizes, first, count)
        else:
            labels = subsets.shuffled(given, units.bounds, key, first, count)
        marks = [(labels == kind).view(np.uint8) for kind in range(kinds)]
        return [_counted(units, m, sizes[:, kind], key, first) for kind, m in enumerate(marks)]

    def whole(features: Features, pairs: Ints) -> Floats:
        if len(pairs) not in wholes:
            wholes[len(pairs)] = Original(units).sums(features, pairs)
        return np.asarray(wholes[len(pairs)])

    def by_subset(first: int, count: int) -> list[Draw]:
        chosen = np.ascontiguousarray(sizes[:, smaller])
        taken = _counted(
            units, subsets.choose(units, chosen, key, first, count), chosen, key, first
        )
        return [taken, subsets.Remainder(taken, whole)][:: -1 if smaller else 1]

    smaller = int(sizes.sum(axis=0).argmin())  # The other's totals lose least by subtraction.
    return _permutations(
        sample, held, by_labels if exact or kinds > 2 else by_subset, ways if exact else None
    )


def pooled_draws(model: ModelFrame, member: Array, key: int) -> Permutations:
    """Draw both groups, with replacement, from their union."""
    sample = Sample(model, [None])
    held, sizes = _membership(sample, member, 2)
    needs = Needs("counts") if sample.needs.form == "ranks" else sample.needs
    samplers = [
        Replacement(
            sample.units, derive(key, kind), needs, sizes=np.ascontiguousarray(sizes[:, kind])
        )
        for kind in range(2)
    ]
    return _permutations(
        sample, held, lambda first, count: [each(first, count) for each in samplers]
    )


def flipped_signs(
    model: ModelFrame, member: Array | None, centre: float, key: int, most: int
) -> Permutations:
    """Swap the two groups within each pair or cluster; or mirror one sample's units about `centre`.

    Each unit appears twice, as it is and as flipped, and a coin picks one of the two.
    """
    model, origin = model.expanded()
    length, cluster = model.design.length, model.design.cluster
    both, n = model.doubled((lambda x: 2 * centre - x) if member is None else None), length
    if cluster is not None:
        present, unit = distinct(cluster)
        n, cluster = len(present), np.concatenate([unit, unit + len(present)])
    both = replace(both, design=replace(both.design, cluster=cluster, strata=None))
    if member is None:
        sample = Sample(both, [None], merge=False)
    else:
        side = np.concatenate([at(member, origin), 1 - at(member, origin)])
        sample = Sample(both, [np.flatnonzero(side == kind) for kind in range(2)], merge=False)
    ways = 2**n if n < most.bit_length() else None

    def flipped(flips: Array, first: int) -> Draw:
        return _counted(
            sample.units, np.concatenate([flips ^ 1, flips], axis=1), np.array([n]), key, first
        )

    def draw(first: int, count: int) -> list[Draw]:
        if ways is None:
            return [flipped(subsets.coins(key, first, count, n), first)]
        bits = np.arange(first, first + count)[:, None] >> np.arange(n) & 1
        return [flipped(bits.astype(np.uint8), first)]

    groups = [quantities_of(sample, part, 0) for part in range(len(sample.by_group))]
    return Permutations(
        sample,
        groups,
        [CountDraw(sample.units, np.repeat(np.array([[1, 0]], np.uint8), n, axis=1))],
        draw,
        ways,
    )
