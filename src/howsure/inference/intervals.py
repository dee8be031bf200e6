"""An interval, its Monte Carlo error and the p-value that inverts it, by any method."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtr

from howsure.arrays import Floats
from howsure.inference import auto, bootstrap_intervals, methods
from howsure.inference.closed_form import split_chance
from howsure.inference.distribution import UNBOUNDED, BootstrapDistribution
from howsure.inference.levels import tail_of

_SHAKES = np.array([0.0, 0.0, -2.0, -2.0, 2.0, 2.0])
_GRID = np.arange(1, 513) / 512
_SMALLEST = 1e-16  # The least p-value of a closed form.


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    low_error: float
    high_error: float


class ConfidenceBounds:
    """One method, applied to one quantity. `method` is the one really used."""

    def __init__(self, distribution: BootstrapDistribution, asked: str, alternative: str) -> None:
        self.distribution, self.alternative, self._auto = distribution, alternative, asked == "auto"
        chosen = auto.confirm(distribution, alternative) if self._auto else asked
        self.method = auto.one_sided(chosen, alternative)
        methods.check_method(self.method, distribution.estimand)
        self._curve = self._make_curve()

    def _make_curve(self) -> bootstrap_intervals.ConfidenceDistribution:
        if self.distribution.constant and self.method not in methods.EXACT:
            return lambda p, shake=0.0: np.full(len(p), self.distribution.estimate)
        return methods.METHODS[self.method](self.distribution)

    def at(self, p: Floats, shake: Floats | float = 0.0) -> Floats:
        """The bound that has chance p of lying above the truth."""
        bound, estimand = self._curve(p, shake), self.distribution.estimand
        if self.method == "order" or (self._auto and self.method != "basic"):
            bound = _opened(bound, p, *self.distribution.open_ends)
        if self._auto and self.method != "order" and estimand.q is not None:
            bound = _opened(
                bound, p, *(chance > np.minimum(p, 1 - p) for chance in estimand.unseen)
            )
        if self._auto and self.distribution.crossed:
            lost = self.loses_denominator(np.minimum(p, 1 - p))
            bound = _opened(bound, p, *(lost & side for side in self._sides_at_risk()))
        if self._auto and self.is_bare_split:
            unsure = split_chance(estimand) >= np.minimum(p, 1 - p)
            bound = _opened(bound, p, unsure, unsure)
        low, high = self._range
        return np.minimum(np.maximum(bound, low), high)

    @property
    def is_bare_split(self) -> bool:
        """Two groups with no spread between them, so that only their sizes say how sure to be."""
        distribution = self.distribution
        return (
            bool(distribution.compared)
            and distribution.constant
            and self.method not in methods.EXACT
        )

    @property
    def _range(self) -> tuple[float, float]:
        estimand = self.distribution.estimand
        if self._auto:
            return estimand.apparent_range
        return UNBOUNDED if self.method in methods.UNCLIPPED else estimand.range

    def loses_denominator(self, tail: Any) -> Any:
        """Whether a denominator's own interval, with this tail, reaches 0."""
        reaches = self.distribution.crossed >= np.maximum(
            ndtr(bootstrap_intervals.widened(self.distribution, tail)), 1e-300
        )
        return reaches & (self.method not in methods.EXACT)

    def _sides_at_risk(self) -> tuple[bool, bool]:
        """A denominator that reaches 0 but never changes sign opens only one side."""
        distribution = self.distribution
        floor = -1.0 if distribution.estimand.effect == "lift" else 0.0
        undefined = 1 - len(distribution.replicates) / len(distribution.drawn)
        if undefined < distribution.crossed - 1e-12:
            return True, True
        return bool(distribution.replicates.min() < floor), bool(
            distribution.replicates.max() > floor
        )

    def ends(self, level: float) -> tuple[float, float]:
        found = self.interval(level)
        return found.low, found.high

    def interval(self, level: float) -> Interval:
        tail = tail_of(level, self.alternative)
        shakes = _SHAKES[:2] if self.method in methods.CLOSED else _SHAKES
        ends = self.at(np.array([tail, 1 - tail] * (len(shakes) // 2)), shakes).tolist()
        pairs = zip(ends[2:4], ends[4:], strict=True)
        errors = [abs(b - a) / 4 if math.isfinite(b - a) else 0.0 for a, b in pairs] or [0.0, 0.0]
        if self.alternative != "two-sided":
            side = int(self.alternative == "greater")
            ends[side], errors[side] = UNBOUNDED[side], 0.0
        return Interval(ends[0], ends[1], errors[0], errors[1])

    @property
    def least_tail(self) -> float:
        """The smallest chance that this many replicates can show."""
        if self.method in methods.CLOSED and not self.distribution.constant:
            return _SMALLEST
        return (0.5 if self.method in methods.SYMMETRIC else 1) / (
            len(self.distribution.replicates) + 1
        )

    @property
    def least_p(self) -> float:
        """The smallest p-value that this method can show."""
        return self.least_tail * (2 if self.alternative == "two-sided" else 1)

    def p_value(self, null: float) -> float:
        """The least 1 - level at which the interval leaves out `null`."""
        least, slack = self.least_tail, self.distribution.tolerance
        most = 0.5 - 1e-12 if self.alternative == "two-sided" else 1 - least
        ends = self.at(np.array([least, most, 1 - least, 1 - most]))
        tails = []
        if self.alternative != "less":
            tails.append(_first(self.at, null + slack, (least, most), ends[:2]))
        if self.alternative != "greater":
            tails.append(_first(lambda p: -self.at(1 - p), slack - null, (least, most), -ends[2:]))
        return min(1.0, len(tails) * min(tails))

    def pivots(self) -> Floats:
        """How extreme each replicate is, in any units: larger counts more against the null."""
        distribution = (
            self.distribution.linearised if self.method == "influence" else self.distribution
        )
        studentized = (
            self.method in (*methods.STUDENTIZED, "influence") and not distribution.constant
        )
        values = (
            bootstrap_intervals.pivots_of(distribution).values
            if studentized
            else distribution.drawn
        )
        return np.abs(values) if self.method in methods.SYMMETRIC else values


def _first(
    curve: Callable[[Floats], Floats], mark: float, tails: tuple[float, float], ends: Floats
) -> float:
    """The least tail at which a rising curve passes a mark, given its `ends` at two `tails`."""
    if ends[0] > mark or not ends[1] > mark:
        return tails[0] if ends[0] > mark else 1.0
    low, width = logit(tails[0]), logit(tails[1]) - logit(tails[0])
    for _ in range(3):
        passed = curve(expit(low + width * _GRID)) > mark
        passed[-1], width = True, width / len(_GRID)
        low += width * passed.argmax()
    return float(expit(low + width))


def _opened(bound: Floats, p: Floats, low: Any, high: Any) -> Floats:
    if low is False and high is False:
        return bound
    return np.where(p < 0.5, np.where(low, -np.inf, bound), np.where(high, np.inf, bound))
