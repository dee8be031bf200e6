"""A design's rows, unit by unit, and the weight that a resample gives each."""

from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import Array, Floats, Ints, at, order_of
from howsure.design.layout import arrange
from howsure.design.units import Design, Units


def arranged(design: Design) -> tuple[Units, Ints | None, Ints | None]:
    """The units; the rows unit by unit, unless they are so already; and any edges."""
    layout = arrange(design, [None])
    [rows], units = layout.parts, layout.units
    if rows.unit is None:
        return units, rows.index, None
    return units, order_of(rows.unit, len(units)), np.cumsum(np.r_[0, np.bincount(rows.unit)])


def mass_of(design: Design) -> Floats | None:
    """Each row's count times its weight, if either is given. The largest weight counts as 1."""
    weights = None if design.weights is None else design.weights / design.weights.max()
    return (
        weights if design.counts is None else design.counts * (1.0 if weights is None else weights)
    )


def mass_in_unit(design: Design) -> Floats | None:
    """As `mass_of`, for one copy of a unit. Outside clusters, counts are a unit's copies."""
    return mass_of(design if design.cluster is not None else replace(design, counts=None))


@dataclass(frozen=True, eq=False)
class UnitRows:
    """`order` puts the design's rows unit by unit. `unit` and `mass` are in that order."""

    order: Ints | slice
    unit: Ints | None
    mass: Floats | None

    @classmethod
    def of(cls, design: Design) -> "UnitRows":
        units, order, edges = arranged(design)
        unit = None if edges is None else np.repeat(np.arange(len(units)), np.diff(edges))
        return cls(slice(None) if order is None else order, unit, at(mass_in_unit(design), order))

    def weights(self, counts: Array, span: slice) -> Array:
        """By resample, for a stretch of rows. It may be a view of the units' `counts`."""
        own = counts[:, span] if self.unit is None else counts.take(self.unit[span], axis=1)
        return own if self.mass is None else own * self.mass[span]

    def by_unit(self, values: Floats) -> Floats:
        """The weighted total of one copy of each unit."""
        weighted = values if self.mass is None else values * self.mass
        return weighted if self.unit is None else np.bincount(self.unit, weighted).astype(float)


def with_stand_ins(design: Design) -> Ints | None:
    """For each row, its place among those that have weight; or None if all have.

    Any finite values will do in a row of weight 0, so it repeats a neighbour's.
    """
    if design.weights is None or design.weights.all():
        return None
    return np.asarray(np.maximum(np.cumsum(design.weights > 0) - 1, 0))
