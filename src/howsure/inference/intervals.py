"""An interval, its Monte Carlo error and the p-value that inverts it, by any method."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtr

from howsure.arrays import Floats
from howsure.inference import auto, curves, methods
from howsure.inference.closed import split_chance
from howsure.inference.evidence import UNBOUNDED, Evidence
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


class Bounds:
    """One method, applied to one quantity. `method` is the one really used."""

    def __init__(self, evidence: Evidence, asked: str, alternative: str) -> None:
        self.evidence, self.alternative, self._auto = evidence, alternative, asked == "auto"
        chosen = auto.confirm(evidence, alternative) if self._auto else asked
        self.method = auto.one_sided(chosen, alternative)
        methods.check_method(self.method, evidence.situation)
        self._curve = self._make_curve()

    def _make_curve(self) -> curves.Curve:
        if self.evidence.constant and self.method not in methods.EXACT:
            return lambda p, shake=0.0: np.full(len(p), self.evidence.estimate)
        return methods.METHODS[self.method](self.evidence)

    def at(self, p: Floats, shake: Floats | float = 0.0) -> Floats:
        """The bound that has chance p of lying above the truth."""
        bound, situation = self._curve(p, shake), self.evidence.situation
        if self.method == "order" or (self._auto and self.method != "basic"):
            bound = _opened(bound, p, *self.evidence.open_ends)
        if self._auto and self.method != "order" and situation.q is not None:
            bound = _opened(
                bound, p, *(chance > np.minimum(p, 1 - p) for chance in situation.unseen)
            )
        if self._auto and self.evidence.crossed:
            lost = self.loses_denominator(np.minimum(p, 1 - p))
            bound = _opened(bound, p, *(lost & side for side in self._sides_at_risk()))
        if self._auto and self.is_bare_split:
            unsure = split_chance(situation) >= np.minimum(p, 1 - p)
            bound = _opened(bound, p, unsure, unsure)
        low, high = self._range
        return np.minimum(np.maximum(bound, low), high)

    @property
    def is_bare_split(self) -> bool:
        """Two groups with no spread between them, so that only their sizes say how sure to be."""
        evidence = self.evidence
        return bool(evidence.compared) and evidence.constant and self.method not in methods.EXACT

    @property
    def _range(self) -> tuple[float, float]:
        situation = self.evidence.situation
        if self._auto:
            return situation.apparent_range
        return UNBOUNDED if self.method in methods.UNCLIPPED else situation.range

    def loses_denominator(self, tail: Any) -> Any:
        """Whether a denominator's own interval, with this tail, reaches 0."""
        reaches = self.evidence.crossed >= np.maximum(
            ndtr(curves.widened(self.evidence, tail)), 1e-300
        )
        return reaches & (self.method not in methods.EXACT)

    def _sides_at_risk(self) -> tuple[bool, bool]:
        """A denominator that reaches 0 but never changes sign opens only one side."""
        evidence = self.evidence
        floor = -1.0 if evidence.situation.effect == "lift" else 0.0
        undefined = 1 - len(evidence.replicates) / len(evidence.drawn)
        if undefined < evidence.crossed - 1e-12:
            return True, True
        return bool(evidence.replicates.min() < floor), bool(evidence.replicates.max() > floor)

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
        if self.method in methods.CLOSED and not self.evidence.constant:
            return _SMALLEST
        return (0.5 if self.method in methods.SYMMETRIC else 1) / (
            len(self.evidence.replicates) + 1
        )

    def p_value(self, null: float) -> float:
        """The least 1 - level at which the interval leaves out `null`."""
        least, slack = self.least_tail, self.evidence.tolerance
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
        evidence = self.evidence.linearised if self.method == "influence" else self.evidence
        studentized = self.method in (*methods.STUDENTIZED, "influence") and not evidence.constant
        values = curves.pivots_of(evidence).values if studentized else evidence.drawn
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
