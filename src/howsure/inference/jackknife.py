"""What the jackknife's values say: influence, standard error, bias and BCa's acceleration."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import EPSILON, Floats, distinct, largest, spans
from howsure.design.units import Units
from howsure.lazy import lazy

MOST_DELETIONS = 1000  # For an interval. Beyond, a costly statistic leaves out groups of units.


def _by_stratum(values: Floats, units: Units) -> Floats:
    """Totals, counting copies."""
    if units.copies is not None and len(units.sizes) == 1:
        return np.atleast_1d(np.einsum("i,i", values, units.copies))
    counted = values if units.copies is None else values * units.copies
    return np.add.reduceat(counted, units.bounds[:-1])


def centre_within_strata(values: Floats, units: Units) -> Floats:
    """In place."""
    if units.copies is None and len(units.sizes) == 1:
        values -= values.sum() / len(values)
        return values
    means = _by_stratum(values, units) / units.sizes
    for span in spans(len(values)):
        values[span] -= np.repeat(means, np.diff(units.bounds.clip(span.start, span.stop)))
    return values


def power_sums(
    values: Floats, units: Units, scale: float = 1.0, highest: int = 3
) -> tuple[float, ...]:
    """Sums of values over `scale`, to each power from 2 to `highest` (3 or 4), counting copies."""
    squares = cubes = fourths = 0.0
    for span in spans(len(values)):
        scaled = values[span] / scale
        counted = scaled * scaled if units.copies is None else scaled * scaled * units.copies[span]
        squares += float(counted.sum())
        cubes += float(np.einsum("i,i", counted, scaled))
        if highest > 3:
            fourths += float(np.einsum("i,i,i", counted, scaled, scaled))
    return (squares, cubes, fourths)[: highest - 1]


@dataclass(frozen=True)
class LeaveOneOut:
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
        if len(units.sizes) == 1:
            return self.power_sums(1.0)[0] * units.total / max(units.total - 1, 1)
        squares = _by_stratum(np.square(self.influence), units)
        return (
            float((squares * units.sizes / np.maximum(units.sizes - 1, 1)).sum()) / units.total**2
        )

    def power_sums(self, scale: float, highest: int = 3) -> tuple[float, ...]:
        """Of what each unit adds to the estimate, over `scale`."""
        return power_sums(self.influence, self.units, scale * self.units.total, highest)

    @property
    def is_complete(self) -> bool:
        """Whether `influence` has a value for every unit. Of very many, only sums are kept."""
        return len(self.influence) == len(self.units)

    def transformed(self, function: Callable[[Floats], Floats], slope: float) -> "LeaveOneOut":
        """For a function of the statistic, which has this slope at the estimate."""
        return replace(self, values=function(self.values))

    def bias(self, estimate: float) -> float:
        units = self.units
        shifts = _by_stratum(self.values - estimate, units)
        bias = float((shifts * (1 - 1 / units.sizes)).sum())
        return bias if abs(bias) > units.total * EPSILON * abs(estimate) else 0.0  # Or rounding.


@dataclass(frozen=True, kw_only=True)
class _Condensed(LeaveOneOut):
    """`values` has only the largest influence, and `sums` are at that scale."""

    own_variance: float
    sums: tuple[float, ...]  # Of squares, cubes and fourth powers.

    @lazy
    def influence(self) -> Floats:
        return self.values

    @property
    def variance(self) -> float:
        return self.own_variance

    def power_sums(self, scale: float, highest: int = 3) -> tuple[float, ...]:
        factor = float(self.values[0]) / scale
        return tuple(each * factor**power for power, each in enumerate(self.sums[: highest - 1], 2))

    def transformed(self, function: Callable[[Floats], Floats], slope: float) -> LeaveOneOut:
        return replace(self, values=self.values * slope, own_variance=self.own_variance * slope**2)


def condensed(found: LeaveOneOut) -> LeaveOneOut:
    """Only what an interval needs of many deletions, as its result keeps that."""
    if len(found.values) <= MOST_DELETIONS:
        return found
    most = largest(found.influence)
    sums = found.power_sums(most or 1.0, highest=4)
    return _Condensed(np.array([most]), found.units, own_variance=found.variance, sums=sums)


def pooled(found: LeaveOneOut) -> LeaveOneOut:
    """As if its units were of one stratum. Very many units are left as they are."""
    if not found.is_complete:
        return found
    return LeaveOneOut(found.values, Units(np.array([0, len(found.units)]), found.units.copies))


def by_factor(found: LeaveOneOut) -> list[LeaveOneOut]:
    """Of crossed clusters: without each cluster of each factor, to first order.

    The factors' effects are independent, and it is they that may be skewed or few.
    """
    if not found.units.factors:
        return [found]
    added = found.influence * found.units.repeats() / found.units.total
    centre = found.values[np.isfinite(found.values).argmax()] + added[0]
    totals = (np.bincount(distinct(codes)[1], added) for codes in found.units.factors)
    return [
        LeaveOneOut(centre - own * n / (n - 1), Units(np.array([0, n])))
        for own in totals
        if (n := len(own)) > 1
    ] or [found]


def standard_error(samples: Sequence[LeaveOneOut]) -> float:
    return math.sqrt(sum(sample.variance for sample in samples))


def skewness_term(sums: Sequence[tuple[float, ...]]) -> float:
    """Cubes over six times squares to the power 1.5; 0 if all is flat."""
    squares, cubes = map(sum, zip(*sums, strict=True))
    return float(cubes / squares / (6 * math.sqrt(squares))) if squares > 0 else 0.0


def _scale(samples: Sequence[LeaveOneOut]) -> float:
    """One at which powers do not overflow."""
    return max(largest(sample.influence) for sample in samples) or 1.0


def acceleration(samples: Sequence[LeaveOneOut]) -> float:
    scale = _scale(samples)
    return skewness_term([sample.power_sums(scale) for sample in samples])


def satterthwaite_degrees(samples: Sequence[LeaveOneOut]) -> float:
    """Of the jackknife's variance: 2n / (kurtosis - 1), with the influence values' kurtosis."""
    scale, n = _scale(samples), sum(each.units.total for each in samples)
    squares, _, fourths = np.sum([each.power_sums(scale, highest=4) for each in samples], axis=0)
    strata = sum(len(each.units.sizes) for each in samples if len(each.units.sizes) > 1)
    excess = fourths - squares**2 / n
    # The two units of a stratum have one squared influence, so they count once.
    free = 1 - strata / n
    return float(2 * free * squares**2 / excess) if excess > 0 else math.inf


def distinct_values(sample: LeaveOneOut) -> int:
    """How many different influence values there are, rounding apart."""
    return len(np.unique(np.round(sample.influence / (largest(sample.influence) or 1.0), 6)))
