"""A pass for the sample's own totals, and how many units each partition has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.draws import Original
from howsure.design.units import Units
from howsure.estimators.plug_in.delta_method import FEW_UNITS
from howsure.sources.dask.features import Share

Shares = Callable[[Any], Iterator[tuple[int, Share]]]


@dataclass(frozen=True)
class Totals:
    """Of one stratum of one pool. `few` has each unit's features, while there are few units."""

    sums: Floats  # As `Draw.sums` gives them.
    nonzero: Floats  # For each feature, the units in which it is not 0.
    sizes: tuple[tuple[int, int], ...]  # A partition's number, and its units.
    few: Floats | None

    def __add__(self, other: "Totals") -> "Totals":
        few = None
        if self.few is not None and other.few is not None and self.units + other.units <= FEW_UNITS:
            few = np.hstack([self.few, other.few])
        sums, nonzero = self.sums + other.sums, self.nonzero + other.nonzero
        return Totals(sums, nonzero, self.sizes + other.sizes, few)

    @property
    def units(self) -> int:
        return sum(units for _, units in self.sizes)


def totals_of(
    shares: Shares, pairs: list[Ints], frame: Any, number: int
) -> dict[tuple[int, int], Totals]:
    """By pool and stratum."""
    found = {}
    for sample, (units, features, strata) in shares(frame):
        [sums] = Original(units).sums(features, pairs[sample])
        held = [np.add.reduceat((f != 0) * units.repeats(), units.bounds[:-1]) for f in features]
        for place, stratum in enumerate(strata.tolist()):
            sizes = ((number, int(units.sizes[place])),)
            few = _written_out(units, features) if len(strata) == 1 else None
            nonzero = np.array([each[place] for each in held])
            found[sample, stratum] = Totals(sums[place], nonzero, sizes, few)
    return found


def _written_out(units: Units, features: Floats) -> Floats | None:
    if units.total > FEW_UNITS:
        return None
    return np.repeat(features, units.repeats().astype(np.int64), axis=1)
