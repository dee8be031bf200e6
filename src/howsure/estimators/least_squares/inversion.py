"""The restricted wild bootstrap's p-value, and the interval of nulls that it does not reject."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Floats
from howsure.estimators.least_squares.padded import Padded
from howsure.inference.base import Interval
from howsure.inference.null_distribution import NullDistribution
from howsure.kernels import linear as kernels

FAR = 1e8  # A null that stands this many standard errors away shows that the side is unbounded.
_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Inversion:
    """`terms` are those of `Multipliers.terms`. With `exact` they hold every pattern once.

    With a `second` test, a null stands unless both reject it.
    """

    estimate: float
    error: float
    terms: Floats
    exact: bool
    second: Padded | None = None

    def _statistics(self, x: float) -> Floats:
        """Each resample's t statistic, under the null at which the sample's is x."""
        kernels.t_statistics(self.terms, float(x), values := np.empty(self.terms.shape[1]))
        return values

    def p_value(self, null: float, alternative: str) -> float:
        x = (self.estimate - null) / self.error
        tails = "absolute" if alternative == "two-sided" else alternative
        p = NullDistribution(x, self._statistics(x), tails, _tolerance(x), exact=self.exact).p_value
        return p if self.second is None else max(p, self.second.p_value(null, alternative))

    def least_p(self, alternative: str) -> float:
        """The floor that the number of resamples sets. An exact test has none."""
        return 0.0 if self.exact else 1 / (self.terms.shape[1] + 1)

    def interval(self, level: float, alternative: str) -> Interval:
        (below, low_error), (above, high_error) = (
            (math.inf, 0.0) if alternative == free else self._reach(side, level, alternative)
            for side, free in ((1, "less"), (-1, "greater"))
        )
        low, high = self.estimate - below, self.estimate + above
        if self.second is not None:
            other = self.second.interval(level, alternative)
            low_error = _error_beyond(other.low - low, low_error)
            high_error = _error_beyond(high - other.high, high_error)
            low, high = min(low, other.low), max(high, other.high)
        return Interval(low, high, low_error, high_error)

    def _reach(self, side: int, level: float, alternative: str) -> tuple[float, float]:
        """How far one end lies from the estimate, and its Monte Carlo error."""
        count = self.terms.shape[1]
        # A null stands if this many resamples are at least as extreme as the sample.
        needed = int((1 - level) * (count + (not self.exact)) + 1e-9) + self.exact
        if needed < 1:
            return math.inf, 0.0
        rank = max(count - needed, 0)

        def extremes(x: float) -> Floats:
            values = self._statistics(side * x)
            return np.abs(values, out=values) if alternative == "two-sided" else side * values

        @functools.cache
        def margin(x: float) -> float:
            (values := extremes(x)).partition(rank)
            return float(values[rank]) + _tolerance(x) - x

        usual = margin(0.0)
        x, zero = _crossing(margin, 0.0), side * self.estimate / self.error
        # The p-value need not fall steadily. The interval must still agree with that of 0.
        faces_zero = zero > 0 or alternative != "two-sided"
        if faces_zero and (margin(zero) >= 0) != (zero <= x):
            x = _crossing(margin, zero)
        if self.exact or math.isinf(x):
            return x * self.error, 0.0
        shake = round(2 * math.sqrt(count * level * (1 - level)))
        first = max(rank - shake, 0)
        top = np.sort(np.partition(extremes(x), first)[first:])
        less, more = top[0], top[min(rank + shake, count - 1) - first]
        # The critical value moves with the null, which magnifies its error.
        stretch = max(1.0, x / usual) if usual > 1 else 1.0
        return x * self.error, float(more - less) / 4 * stretch * self.error


def _error_beyond(lead: float, error: float) -> float:
    """The Monte Carlo error of the outer of two ends, if the random one is `lead` further out."""
    return error * min(max(0.5 + lead / (4 * error), 0.0), 1.0) if error else 0.0


def _tolerance(x: float) -> float:
    return _TIE * (1 + abs(x))


def _crossing(margin: Callable[[float], float], start: float) -> float:
    """Where `margin`, which tends to fall, changes sign: found by widening steps from `start`."""
    from scipy.optimize import brentq

    stands = (at_start := margin(start)) >= 0
    step = math.copysign(max(1.25 * abs(at_start), 0.25, abs(start) / 8), 0.5 if stands else -0.5)
    while (margin(start + step) >= 0) == stands:
        start, step = start + step, 2 * step
        if abs(start) > FAR:
            return math.copysign(math.inf, step)
    return float(brentq(margin, start, start + step, xtol=1e-8, rtol=1e-8, maxiter=500))
