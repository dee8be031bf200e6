"""The two shapes that a statistic takes: a function of totals, or a function of a whole draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from howsure.arrays import Array, Floats, Ints, among, at
from howsure.design.draws import Draw, Original
from howsure.design.units import Rows, Units
from howsure.kernels import order as kernels
from howsure.lazy import lazy


class Size(NamedTuple):
    """A resample's total weight, its rows, and the fraction of the sample's units that it drew."""

    weight: Any
    rows: Any
    fraction: Any = 1.0


Total: TypeAlias = Any  # An array with a value for each replicate, or a stand-in that records.
Finish = Callable[[Sequence[Total], Size], Total]


@dataclass(frozen=True, eq=False)
class Sums:
    """`features` turns columns into values to add up, and `finish` turns the totals into a value.

    Its derivatives come from a record of what `finish` does, so that may use only arithmetic, `<`,
    `>`, and NumPy's `sqrt`, `log`, `exp`, `abs`, `sign` and `where`. The side of a `where` that is
    not taken must still have a finite slope.
    """

    features: Callable[..., list[Floats]]
    finish: Finish
    reach: int = 0  # How many later rows a row's features read.


@dataclass(frozen=True)
class Domain:
    """One group's rows, and the units that hold them."""

    rows: Rows
    units: Units

    @lazy
    def mass(self) -> Floats | None:
        """The weight of each row, where some are not 1."""
        weights, counts = self.rows.weights, self.rows.counts
        if weights is None or counts is None:
            return counts if weights is None else weights
        return weights * counts

    @lazy
    def unit_rows(self) -> Floats | None:
        """The number of rows in each unit, unless each unit is one row."""
        if self.rows.unit is None:
            return None
        counts = np.ones(len(self.rows.unit)) if self.rows.counts is None else self.rows.counts
        return self.rows.by_unit(counts, len(self.units))

    def row_count(self, draw: Draw) -> Floats:
        """The number of rows in each replicate."""
        if self.unit_rows is None:
            return np.asarray(np.zeros(draw.length) + draw.sizes.sum(axis=1))
        return np.asarray((draw.counts * self.unit_rows).sum(axis=1))

    def weigher(self, order: Array | None = None) -> Callable[[Draw], Array]:
        """A function that gives each replicate's weight on the rows, taken in this order."""
        units, mass = self.rows.unit, self.mass
        if order is not None:
            units, mass = among(units, order), at(mass, order)

        def weights(draw: Draw) -> Array:
            counts = draw.counts
            if units is not None:
                counts = np.empty((draw.length, len(units)), counts.dtype)
                kernels.gather(draw.counts, units, counts)
            return counts if mass is None else counts * mass

        return weights

    @lazy
    def shared(self) -> dict[int, Any]:
        """What its statistics have worked out from a column, by that column's `id`."""
        return {}


class Direct:
    """A statistic that looks at the draw itself, because totals do not determine it."""

    domain: Domain
    ranks: Ints | None = None  # Set if these order statistics are all that it needs.

    def values(self, draw: Draw) -> Floats:
        """One value for each replicate; or a row of them for each part of a vector."""
        raise NotImplementedError

    def left_out(self) -> Floats | None:
        """The value without each unit, where there is a quick way. Only asked of plain rows."""
        return None

    def of_rows(self, *columns: Floats) -> Floats | None:
        """The value of each row of new data (replicate, row), where there is a quick way."""
        return None

    @lazy
    def estimate(self) -> Floats:
        return self.values(Original(self.domain.units))


class Undefined(Direct):
    """A statistic whose domain has no rows."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain

    def values(self, draw: Draw) -> Floats:
        return np.full(draw.length, np.nan)
