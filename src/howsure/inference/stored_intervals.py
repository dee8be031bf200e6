"""What a result keeps, so that it can give other intervals without drawing again."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import stdtrit

from howsure.errors import HowsureError
from howsure.inference import methods
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import UNBOUNDED
from howsure.inference.intervals import ConfidenceBounds
from howsure.inference.levels import check_level, check_resamples, tail_of


class Intervals(Protocol):
    def ends(self, method: str, level: float, alternative: str) -> tuple[float, float]: ...


@dataclass(frozen=True)
class Classical:
    """The intervals that an estimate and its standard error allow."""

    estimate: float
    error: float
    degrees: float
    limits: tuple[float, float] = UNBOUNDED

    def ends(self, method: str, level: float, alternative: str) -> tuple[float, float]:
        check_level(level)
        if method not in ("auto", "t", "z"):
            raise HowsureError(
                f"The method {method!r} needs resamples. Use 't' or 'z', or bootstrap."
            )
        degrees = math.inf if method == "z" else self.degrees
        reach = -self.error * float(stdtrit(degrees, tail_of(level, alternative)))
        low = -math.inf if alternative == "less" else max(self.estimate - reach, self.limits[0])
        high = math.inf if alternative == "greater" else min(self.estimate + reach, self.limits[1])
        return low, high


@dataclass(frozen=True)
class StoredIntervals:
    """The intervals that a bootstrap's evidence allows."""

    distribution: BootstrapDistribution
    joint: tuple[float, float] | None = None  # A simultaneous level, and that of each interval.

    def ends(self, method: str, level: float, alternative: str) -> tuple[float, float]:
        check_level(level)
        if self.joint and level != self.joint[0]:
            raise HowsureError(
                "Simultaneous intervals have one level. Call compare with the other."
            )
        level = self.joint[1] if self.joint else level
        with np.errstate(all="ignore"):
            bounds = ConfidenceBounds(self.distribution, methods.method_named(method), alternative)
            if bounds.formula.needs_variation:
                check_resamples(len(self.distribution.all_replicates), level, alternative)
            return bounds.ends(level)
