"""What the jackknife's values say: influence, standard error, bias and BCa's acceleration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from howsure.arrays import EPSILON, Floats
from howsure.data.design import Units
from howsure.lazy import lazy

MOST_DELETIONS = 1000  # For an interval. Beyond, a costly statistic leaves out groups of units.


def centre_within_strata(values: Floats, units: Units) -> Floats:
    """In place."""
    if units.copies is None and len(units.sizes) == 1:
        values -= values.mean()
        return values
    counted = values if units.copies is None else values * units.copies
    means = np.add.reduceat(counted, units.bounds[:-1]) / units.sizes
    values -= np.repeat(means, np.diff(units.bounds))
    return values


def power_sums(values: Floats, units: Units, scale: float = 1.0) -> tuple[float, float]:
    """Sums of the squares and cubes of values over `scale`, counting copies."""
    squares = cubes = 0.0
    for span in (slice(start, start + 2**16) for start in range(0, len(values), 2**16)):
        scaled = values[span] / scale
        counted = scaled * scaled if units.copies is None else scaled * scaled * units.copies[span]
        squares += float(counted.sum())
        cubes += float(np.einsum("i,i", counted, scaled))
    return squares, cubes


@dataclass(frozen=True)
class Deletions:
    """A statistic without each unit of one independent sample. `grouped` units hold several."""

    values: Floats
    units: Units
    grouped: bool = False

    @lazy
    def influence(self) -> Floats:
        """Undefined values count as having none."""
        defined = np.isfinite(self.values)
        shifts = self.values[defined.argmax()] - self.values
        shifts[~defined] = 0
        shifts *= self.units.total - 1
        return centre_within_strata(shifts, self.units)

    @property
    def variance(self) -> float:
        units = self.units
        squares = np.add.reduceat(np.square(self.influence) * units.repeats(), units.bounds[:-1])
        return (
            float((squares * units.sizes / np.maximum(units.sizes - 1, 1)).sum()) / units.total**2
        )

    def power_sums(self, scale: float) -> tuple[float, float]:
        """Of what each unit adds to the estimate, over `scale`."""
        return power_sums(self.influence, self.units, scale * self.units.total)

    def bias(self, estimate: float) -> float:
        units = self.units
        shifts = np.add.reduceat((self.values - estimate) * units.repeats(), units.bounds[:-1])
        bias = float((shifts * (1 - 1 / units.sizes)).sum())
        return bias if abs(bias) > units.total * EPSILON * abs(estimate) else 0.0  # Or rounding.


def standard_error(samples: Sequence[Deletions]) -> float:
    return math.sqrt(sum(sample.variance for sample in samples))


def skewness_term(sums: Sequence[tuple[float, float]]) -> float:
    """Cubes over six times squares to the power 1.5; 0 if all is flat."""
    squares, cubes = map(sum, zip(*sums, strict=True))
    return float(cubes / squares / (6 * math.sqrt(squares))) if squares > 0 else 0.0


def acceleration(samples: Sequence[Deletions]) -> float:
    # Scaled, so that cubes do not overflow.
    scale = max(float(max(-s.influence.min(), s.influence.max())) for s in samples) or 1.0
    return skewness_term([sample.power_sums(scale) for sample in samples])
