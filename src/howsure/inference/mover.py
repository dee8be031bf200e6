"""Zou and Donner's method of variance estimates recovery (MOVER), which joins two intervals."""

import math

import numpy as np

from howsure.arrays import Floats
from howsure.inference.base import IntervalMethod, Shift
from howsure.inference.bootstrap_intervals import Stretched
from howsure.inference.cases import has_one_small_group
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import Estimand
from howsure.inference.long_tails import StretchedBCa
from howsure.lazy import lazy
from howsure.statistics.kinds import VARIANCES


def joined(found: BootstrapDistribution, of_base: Floats, of_other: Floats, p: Floats) -> Floats:
    """A difference's or ratio's bounds, from the baseline's at 1 - p and the other group's at p."""
    base, other = (side.estimate for side in found.compared)
    if (floor := found.estimand.floor) is None:
        a, b, r = np.abs(of_base - base), np.abs(of_other - other), found.correlation
        margin = np.hypot(a - r * b, b * math.sqrt(1 - r * r))
        return np.asarray(found.estimate + np.sign(p - 0.5) * margin)
    unit = max(base, other) or 1.0  # So that fourth powers stay in range.
    base, other, of_base, of_other = base / unit, other / unit, of_base / unit, of_other / unit
    top, bottom = of_other * (2 * other - of_other), of_base * (2 * base - of_base)
    both = other * base - found.correlation * np.abs((of_other - other) * (of_base - base))
    root = both + np.sqrt(np.maximum(both**2 - top * bottom, 0))
    ratio = np.where(p < 0.5, np.where(top > 0, top / root, 0), root / bottom)
    return np.asarray(ratio + floor)


class Mover(IntervalMethod):
    """The larger or less certain variance lends the comparison its skew, and its unseen tail."""

    name = "mover"
    description = "combines the two groups' own intervals for a variance or standard deviation"

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        effect = estimand.effect
        are_variances = estimand.kind in VARIANCES and estimand.is_positive_multiple
        are_apart = estimand.are_periods or not estimand.matched
        if not (are_variances and effect and effect.reads == "estimates" and are_apart):
            return "is for comparing two separate groups' variances or standard deviations"
        if not (estimand.smooth and (estimand.scheme.is_multinomial or estimand.are_periods)):
            return "needs the default scheme, and clusters that do not cross"
        return None

    @lazy
    def _groups(self) -> list[IntervalMethod]:
        """`stretched` is wider than is needed if a group of like size offsets each one's tail."""
        method = Stretched if has_one_small_group(self.estimand) else StretchedBCa
        return [method(each) for each in self.distribution.find_groups()]

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        base, other = self._groups
        return joined(self.distribution, _own(base, 1 - p, -shift), _own(other, p, shift), p)


def _own(method: IntervalMethod, p: Floats, shift: Shift) -> Floats:
    """Each bound keeps to its side of the estimate, as only its distance from it is recovered."""
    estimate = method.distribution.estimate
    bounds = np.full(len(p), estimate) if method.distribution.constant else method.bounds(p, shift)
    return np.where(p < 0.5, np.clip(bounds, 0, estimate), np.maximum(bounds, estimate))
