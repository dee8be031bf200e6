"""Zou and Donner's method of variance estimates recovery (MOVER), which joins two intervals."""

import math

import numpy as np

from howsure.arrays import Floats
from howsure.inference.base import IntervalMethod, Shift
from howsure.inference.bootstrap_intervals import Stretched
from howsure.inference.cases import has_one_small_group
from howsure.inference.distribution import BootstrapDistribution, Estimand
from howsure.inference.long_tails import StretchedBCa
from howsure.lazy import lazy


def joined(
    found: BootstrapDistribution, of_base: Floats, of_other: Floats, p: Floats, r: float = 0.0
) -> Floats:
    """A difference's or ratio's bounds, from the baseline's at 1 - p and the other group's at p.

    For a difference, `r` is the correlation of the two estimates.
    """
    base, other = found.compared
    if (floor := found.estimand.floor) is None:
        a, b = np.abs(of_base - base.estimate), np.abs(of_other - other.estimate)
        margin = np.hypot(a - r * b, math.sqrt(max(1 - r * r, 0)) * b) if r else np.hypot(a, b)
        return np.asarray(found.estimate + np.sign(p - 0.5) * margin)
    top = of_other * (2 * other.estimate - of_other)
    bottom = of_base * (2 * base.estimate - of_base)
    product = other.estimate * base.estimate
    root = product + np.sqrt(np.maximum(product**2 - top * bottom, 0))
    ratio = np.where(p < 0.5, np.where(top > 0, top / root, 0), root / bottom)
    return np.asarray(ratio + floor)


class Mover(IntervalMethod):
    """The larger or less certain variance lends the comparison its skew, and its unseen tail."""

    name = "mover"
    description = "combines the two groups' own intervals for a variance or standard deviation"

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        effect, (offset, factor) = estimand.effect, estimand.rescaled
        are_variances = estimand.kind in ("variance", "deviation") and not offset and factor > 0
        if not (are_variances and effect and effect.reads == "estimates"):
            return "is for comparing two groups' variances or standard deviations"
        if not (estimand.smooth and estimand.scheme.is_multinomial):
            return "needs the default scheme, and clusters that do not cross"
        if estimand.matched and not effect.has_units:
            return "is for a difference, if the groups share their units"
        return None

    @lazy
    def _groups(self) -> list[IntervalMethod]:
        """`stretched` is wider than is needed if a group of like size offsets each one's tail."""
        method = Stretched if has_one_small_group(self.estimand) else StretchedBCa
        return [method(each) for each in self.distribution.find_groups()]

    @lazy
    def _correlation(self) -> float:
        base, other = (each.distribution for each in self._groups)
        if not self.estimand.matched or base.constant or other.constant:
            return 0.0
        both = np.array([base.all_replicates, other.all_replicates])
        return float(np.corrcoef(both[:, np.isfinite(both).all(axis=0)])[0, 1])

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        base, other = self._groups
        of_base, of_other = _own(base, 1 - p, -shift), _own(other, p, shift)
        return joined(self.distribution, of_base, of_other, p, self._correlation)


def _own(method: IntervalMethod, p: Floats, shift: Shift) -> Floats:
    """Each bound keeps to its side of the estimate, as only its distance from it is recovered."""
    estimate = method.distribution.estimate
    bounds = np.full(len(p), estimate) if method.distribution.constant else method.bounds(p, shift)
    return np.where(p < 0.5, np.clip(bounds, 0, estimate), np.maximum(bounds, estimate))
