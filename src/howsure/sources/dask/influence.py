"""What single units add to an estimate, known from the second and third moments of features."""

from dataclasses import dataclass

import numpy as np

from howsure.arrays import Floats
from howsure.design.units import Units
from howsure.inference.jackknife import LeaveOneOut
from howsure.lazy import lazy


@dataclass(frozen=True)
class Shape:
    """Sums of products of some features, each centred within its stratum."""

    squares: Floats
    covariance: Floats  # Of their totals.
    cubes: Floats
    outermost: Floats  # The units in which some feature is at its least or greatest.

    def __add__(self, other: "Shape") -> "Shape":
        return Shape(
            self.squares + other.squares,
            self.covariance + other.covariance,
            self.cubes + other.cubes,
            _outermost(np.hstack([self.outermost, other.outermost])),
        )


def _outermost(centred: Floats) -> Floats:
    return centred[:, np.union1d(centred.argmin(axis=1), centred.argmax(axis=1))]


def shape_of(units: Units, features: Floats, means: Floats, sizes: Floats) -> Shape:
    """`means` and `sizes` are those of the whole strata of these units."""
    centred = features - (means if len(sizes) == 1 else means[:, units.stratum])
    counted = centred if units.copies is None else centred * units.copies
    unbiased = np.repeat(sizes / np.maximum(sizes - 1, 1), np.diff(units.bounds))

    def crossed(left: Floats) -> Floats:
        return np.asarray(np.einsum("ai,bi->ab", left, centred))  # BLAS would vary with threads.

    cubes = np.array([crossed(counted * feature) for feature in centred])
    return Shape(crossed(counted), crossed(counted * unbiased), cubes, _outermost(centred))


@dataclass(frozen=True, kw_only=True)
class Linearised(LeaveOneOut):
    """The jackknife to first order, which many units cannot tell from the real one."""

    shape: Shape
    slopes: Floats

    @lazy
    def influence(self) -> Floats:
        """Of the outermost units only."""
        return np.asarray(self.units.total * (self.slopes @ self.shape.outermost))

    @property
    def variance(self) -> float:
        return max(0.0, float(self.slopes @ self.shape.covariance @ self.slopes))

    def power_sums(self, scale: float) -> tuple[float, float]:
        slopes, shape = self.slopes / scale, self.shape
        cubes = np.nan_to_num(shape.cubes @ slopes @ slopes @ slopes, posinf=0, neginf=0)
        return float(shape.squares @ slopes @ slopes), float(cubes)
