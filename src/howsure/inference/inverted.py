"""The interval that inverts the restricted wild bootstrap's test of a coefficient."""

import functools
import math
from collections.abc import Callable

import numpy as np

from howsure.arrays import Floats
from howsure.inference.base import Bounds, Interval, IntervalMethod, Shift
from howsure.inference.bootstrap_intervals import Studentized, Symmetric
from howsure.inference.estimand import Estimand
from howsure.inference.null_distribution import NullDistribution
from howsure.inference.padded import PaddedT
from howsure.kernels import linear as kernels
from howsure.lazy import lazy

FAR = 1e8  # A null that stands this many standard errors away shows that the side is unbounded.


class Inverted(Studentized):
    """The nulls that the restricted wild bootstrap does not reject.

    If no scheme was named, a null stands unless the jackknife's t test rejects it too. Below, a
    null is known by x: the sample's t statistic under it.
    """

    name = "inverted"
    description = (
        "holds the values that the wild bootstrap test does not reject; for clusters by default, "
        "it also spans the jackknife's t interval"
    )
    needs_variation = False
    needs_null = True
    is_pivotal = False
    lends_variance = True

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        if estimand.coefficient and estimand.scheme.imposes_null:
            return None
        return "needs the restricted wild bootstrap, which regression has as scheme=Wild()"

    @classmethod
    def variant(cls, estimand: Estimand, alternative: str) -> type[IntervalMethod]:
        """A coefficient that is fitted exactly has no t statistic to test."""
        facts = estimand.coefficient
        exact = facts and facts.is_fitted_exactly and not facts.rests_on_one_unit
        if not (facts and exact) or cls.objection(estimand):
            return cls
        return PaddedT if facts.rare_events else Symmetric.variant(estimand, alternative)

    def caveats(self, interval: Interval) -> tuple[str, ...]:
        open_ends = math.isinf(interval.low) + math.isinf(interval.high)
        unexpected = open_ends > (self.alternative != "two-sided")
        return ("few-patterns",) if unexpected and not self.estimand.rests_on_one_unit else ()

    @property
    def least_tail(self) -> float:
        """With every pattern of weights, the least p-value is a true one, and no floor."""
        found = self.distribution
        sides = 2 if self.alternative == "two-sided" else 1
        return 0.0 if found.is_enumerated else 1 / (len(found.all_replicates) + 1) / sides

    @property
    def is_uninformative(self) -> bool:
        return super().is_uninformative or self.distribution.under_null is None

    @lazy
    def _second_test(self) -> PaddedT | None:
        facts = self.estimand.coefficient
        if not (facts and facts.scheme_is_default):
            return None
        test = PaddedT(self.distribution, self.alternative)
        return test if facts.rare_events or test.error > 0 else None

    def _t_statistics(self, x: float) -> Floats:
        """Each resample's, under the null at which the sample's is x."""
        terms = self.distribution.under_null
        assert terms is not None
        kernels.t_statistics(terms, float(x), values := np.empty(terms.shape[1]))
        return values

    def p_value(self, null: float, bounds: Bounds) -> float:
        found, second = self.distribution, self._second_test
        x = (found.estimate - null) / found.errors[0]
        tails = "absolute" if self.alternative == "two-sided" else self.alternative
        values = self._t_statistics(x)
        p = NullDistribution(x, values, tails, _tolerance(x), exact=found.is_enumerated).p_value
        return p if second is None else max(p, second.p_value(null, second.bounds))

    def bounds(self, p: Floats, shift: Shift) -> Floats:
        """By a search for each p. An interval needs only two, so it searches for itself."""
        below = Inverted(self.distribution, "greater")
        above = Inverted(self.distribution, "less")
        ends = (
            below.interval(1 - q, self.bounds).low
            if q < 0.5
            else above.interval(q, self.bounds).high
            for q in p
        )
        return np.fromiter(ends, np.float64)

    def interval(self, level: float, bounds: Bounds) -> Interval:
        below, low_error = self._margin(1, level)
        above, high_error = self._margin(-1, level)
        low, high = self.distribution.estimate - below, self.distribution.estimate + above
        if (second := self._second_test) is None:
            return Interval(low, high, low_error, high_error)
        other = second.interval(level, second.bounds)
        return Interval(
            min(low, other.low),
            max(high, other.high),
            _error_of_farther(other.low - low, low_error),
            _error_of_farther(high - other.high, high_error),
        )

    def _margin(self, side: int, level: float) -> tuple[float, float]:
        """The distance to the lower end (side 1) or the upper (-1), and its Monte Carlo error."""
        found, two_sided = self.distribution, self.alternative == "two-sided"
        count, exact = len(found.all_replicates), found.is_enumerated
        # A null stands if this many resamples are at least as extreme as the sample.
        needed = int((1 - level) * (count + (not exact)) + 1e-9) + exact
        unwanted = self.alternative == ("less" if side == 1 else "greater")
        if needed < 1 or unwanted or self.is_uninformative:
            return math.inf, 0.0
        rank = max(count - needed, 0)
        error = found.errors[0]

        def extremes(x: float) -> Floats:
            values = self._t_statistics(side * x)
            return np.abs(values, out=values) if two_sided else side * values

        @functools.cache
        def slack(x: float) -> float:
            """The critical value less x. The null stands where this is not negative."""
            (values := extremes(x)).partition(rank)
            return float(values[rank]) + _tolerance(x) - x

        unrestricted = slack(0.0)
        x = _root(slack, 0.0)
        # The p-value need not fall steadily. The interval must still agree with that of 0.
        zero = side * found.estimate / error
        if (zero > 0 or not two_sided) and (slack(zero) >= 0) != (zero <= x):
            x = _root(slack, zero)
        if exact or math.isinf(x):
            return x * error, 0.0
        ranks = round(2 * math.sqrt(count * level * (1 - level)))  # Two binomial standard errors.
        first = max(rank - ranks, 0)
        top = np.sort(np.partition(extremes(x), first)[first:])
        spread = float(top[min(rank + ranks, count - 1) - first] - top[0]) / 4
        # The critical value moves with the null, which magnifies its error.
        return x * error, spread * (max(1.0, x / unrestricted) if unrestricted > 1 else 1.0) * error


def _error_of_farther(lead: float, error: float) -> float:
    """The Monte Carlo error of the outer of two ends, if the random one is `lead` further out."""
    return error * min(max(0.5 + lead / (4 * error), 0.0), 1.0) if error else 0.0


def _tolerance(x: float) -> float:
    return 1e-9 * (1 + abs(x))


def _root(falling: Callable[[float], float], start: float) -> float:
    """Where a function that tends to fall changes sign, bracketed by steps from `start`."""
    from scipy.optimize import brentq

    at_start = falling(start)
    positive = at_start >= 0
    step = max(1.25 * abs(at_start), 0.25, abs(start) / 8) * (1 if positive else -1)
    while (falling(start + step) >= 0) == positive:
        start += step
        step *= 2
        if abs(start) > FAR:
            return math.copysign(math.inf, step)
    return float(brentq(falling, start, start + step, xtol=1e-8, rtol=1e-8, maxiter=500))
