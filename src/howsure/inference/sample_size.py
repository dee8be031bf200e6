"""How many units lie behind a statistic, and the degrees of freedom that they give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from howsure.arrays import Floats, Ints, at, distinct
from howsure.design.units import Units
from howsure.schemes.base import Scheme
from howsure.schemes.stratified import TINY


@dataclass(frozen=True)
class SampleSize:
    """The units behind one side of a comparison, or behind a lone statistic."""

    units: int
    effective: float  # As many equal units would be as informative.
    strata: int = 1
    trials: float | None = None  # Set if the statistic is a share, or is bounded like one.
    row_trials: float = math.inf  # Its trials, were the rows independent and of equal weight.
    binomial: bool = False  # Whether it is exactly successes out of those trials.
    is_score: bool = False  # It is no proportion, and so may be biased, as a macro average is.
    most_trials: float = math.inf  # An average of proportions is no surer than their rows allow.
    hides_events: bool = False  # Its rows' weights are unequal, and not set by the outcome.
    degrees: float | None = None  # Of freedom, if the scheme makes the variance unbiased itself.
    buckets: int | None = None  # Set if so many buckets of the units are drawn in their place.
    most_degrees: float = math.inf  # Fewer than the design has, if some strata weigh more.
    in_tiny_strata: float = 0.0  # The share of the variance that their weights put there.
    blocks: float | None = None  # In effect, those that hold its part of a series.

    @property
    def counted(self) -> float:
        """Its units, for judging whether they are few."""
        return self.units

    def blocks_of(self, length: float) -> float:
        return self.blocks or self.units / length

    def weighted(self, units: Units, squares: Floats, clustered: bool) -> "SampleSize":
        """Satterthwaite's degrees of freedom, were each unit's variance its squared weight.

        A cluster's variance grows more slowly than that, so clusters get twice as many.
        """
        shares = np.add.reduceat(squares, units.bounds[:-1]) * (units.sizes > 1)  # Or no variance.
        if not shares.any():
            return self
        shares /= shares.sum()
        degrees = (1 + clustered) / (shares**2 / np.maximum(units.sizes - 1, 1)).sum()
        in_tiny = shares @ (units.sizes < TINY)
        return replace(self, most_degrees=float(degrees), in_tiny_strata=float(in_tiny))

    def under(self, scheme: Scheme, units: Units, held: Ints | None = None) -> "SampleSize":
        """With what the scheme says of the sample's `units`, of which the statistic has `held`."""
        if units.factors:
            clusters = [len(distinct(at(codes, held))[0]) for codes in units.factors]
            return CrossedSize.of(self, clusters)
        if (degrees := scheme.degrees(units, held)) is None:
            return self
        return replace(self, strata=len(units.sizes), degrees=min(degrees, self.most_degrees))

    def given(self, squared_shares: Floats) -> "SampleSize":
        """With each crossed factor's squared share of the variance, once that is known."""
        return self


@dataclass(frozen=True)
class CrossedSize(SampleSize):
    """Of crossed clusters. Of the factors that vary, the one with fewest sets the `units`."""

    clusters: tuple[int, ...] = ()  # Of each factor.
    most_by_factor: tuple[float, ...] = ()  # Degrees of freedom, if few clusters bear on it.

    @classmethod
    def of(cls, size: SampleSize, clusters: Sequence[int]) -> "CrossedSize":
        fewest = min((count for count in clusters if count > 1), default=2)
        return replace(
            cls(**vars(size)),
            units=fewest,
            effective=min(size.effective, fewest),
            degrees=fewest - 1,
            most_degrees=size.effective - 1,
            clusters=tuple(clusters),
        )

    @property
    def counted(self) -> float:
        """More than its `units`, if the factor with many clusters has the variance."""
        return max(self.units, self.effective)

    def given(self, squared_shares: Floats) -> "CrossedSize":
        """A few years then cost little, if it is the many firms that carry the variance."""
        each = np.array(self.clusters) - 1.0
        effective = min(_combined(each, squared_shares), self.most_degrees) + 1
        degrees = _combined(np.minimum(each, self.most_by_factor or math.inf), squared_shares)
        return replace(self, degrees=degrees, effective=effective)


def _combined(degrees: Floats, squared_shares: Floats) -> float:
    """Satterthwaite's degrees of freedom, and at least the fewest of any factor that varies."""
    varies = degrees > 0
    inverse = float(squared_shares[varies] @ (1 / degrees[varies]))
    return max(min(degrees[varies].tolist(), default=1), 1 / inverse if inverse > 0 else 0)


class Freedom(NamedTuple):
    degrees: float
    factor: float  # Makes the replicates' standard deviation unbiased: sqrt(n / (n - 1)).


def freedom_of(group: SampleSize, block: float | None) -> Freedom:
    if block is not None:
        blocks = max(group.blocks_of(block), 1.5)
        return Freedom(1.5 * (blocks - 1), math.sqrt(blocks / (blocks - 1)))
    if group.degrees is not None:
        return Freedom(max(min(group.degrees, group.effective - 1), 1), 1.0)
    spare = max(1 - (group.strata - 1) / group.units, 2 / group.units)  # Each stratum costs one.
    free = max(group.effective * spare - 1, 1)
    return Freedom(free, math.sqrt(max(group.effective, 2) / free))
