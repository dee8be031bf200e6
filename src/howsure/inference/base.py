"""The contract of an interval method, and the registry that defining one fills."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np
from scipy.special import expit, logit

from howsure.arrays import Bools, Floats
from howsure.errors import HowsureError
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import UNBOUNDED, Estimand
from howsure.inference.levels import tail_of

Shift: TypeAlias = Floats | float  # In Monte Carlo standard errors.
Bounds: TypeAlias = Callable[[Floats, Shift], Floats]

REGISTRY: dict[str, type["IntervalMethod"]] = {}
LEAST_TAIL = 1e-16  # Where the search for a closed form's p-value stops.
_SHIFTS = np.array([0.0, 0.0, -2.0, -2.0, 2.0, 2.0])  # Of both ends, for their Monte Carlo error.
_GRID = np.arange(1, 257) / 256


@dataclass(frozen=True)
class Interval:
    """Two ends, and the Monte Carlo standard error of each."""

    low: float
    high: float
    low_error: float = 0.0
    high_error: float = 0.0


class IntervalMethod(ABC):
    """A way to turn replicates into an interval. Subclass it, and write `bounds`.

    Defining a subclass with a `name` registers it. `method=` then takes the name or the class.
    The interval at any level, its Monte Carlo error and its p-value all follow from `bounds`.

    Parameters
    ----------
    distribution : BootstrapDistribution
        One quantity's `estimate`, `replicates`, `standard_error` and `quantiles`. Its `errors`
        (the sample's and each resample's) and `jackknife` are computed when first read.
    alternative : {"two-sided", "less", "greater"}
        Which ends are wanted.

    Attributes
    ----------
    name : str
        Lower-case letters, digits and underscores.
    description : str
        Completes "The <name> interval ...", in explanations and help.
    needs_errors : bool
        Whether it divides by each resample's standard error. They are then found with the
        replicates, in one pass.
    needs_jackknife : bool
        Whether it rests on leave-one-out values.
    needs_null : bool
        Whether it tests each value with resamples that are built under that null.
    needs_variation : bool
        Whether equal replicates leave it no width.
    is_closed_form : bool
        Whether it is a formula, which reads no quantile of the replicates.
    is_symmetric : bool
        Whether it treats both sides as one, so that its two tails may be unequal.
    is_pivotal : bool
        Whether a bootstrap test by the t statistic agrees with it.
    keeps_range : bool
        Whether its ends stop at the limits of the statistic, such as 0 for a variance.
    extrapolates : bool
        Whether it can bound a minimum or maximum on the far side.
    lends_variance : bool
        Whether it supplies a variance that the data does not show, so that ties are no concern.
    ranks_infinite : bool
        Whether it counts infinite replicates as the farthest, in place of leaving them out.

    Examples
    --------
    The percentile interval, moved by the bootstrap's estimate of bias:

    >>> import howsure as hs
    >>> class Debiased(hs.IntervalMethod):
    ...     name = "debiased"
    ...     description = "is the percentile one, less twice the bias"
    ...
    ...     def bounds(self, p, shift):
    ...         return self.distribution.quantiles(p, shift) - 2 * self.distribution.bias
    >>> result = hs.bootstrap(range(100), "std", method=Debiased, seed=1)
    >>> result.method, round(result.low), round(result.high)
    ('debiased', 27, 32)
    """

    name: ClassVar[str]
    description: ClassVar[str] = "is a method of your own"
    needs_errors: ClassVar[bool] = False
    needs_jackknife: ClassVar[bool] = False
    needs_null: ClassVar[bool] = False
    needs_variation: ClassVar[bool] = True
    is_closed_form: ClassVar[bool] = False
    is_symmetric: ClassVar[bool] = False
    is_pivotal: ClassVar[bool] = False
    keeps_range: ClassVar[bool] = True
    extrapolates: ClassVar[bool] = False
    lends_variance: ClassVar[bool] = False
    ranks_infinite: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            register(cls)

    def __init__(self, distribution: BootstrapDistribution, alternative: str = "two-sided") -> None:
        self.distribution = distribution
        self.estimand = distribution.estimand
        self.alternative = alternative

    @abstractmethod
    def bounds(self, p: Floats, shift: Shift) -> Floats:
        """For each p, the bound that lies above the truth with that chance.

        Parameters
        ----------
        p : ndarray
            Probabilities. A 95% interval's ends are at 0.025 and 0.975.
        shift : float or ndarray
            How many Monte Carlo standard errors to move each bound by. Pass it on to
            `distribution.quantiles`. A closed form ignores it.

        Returns
        -------
        ndarray
            A bound for each p, rising with p.
        """

    @classmethod
    def objection(cls, estimand: Estimand) -> str | None:
        """Why it cannot apply, if so. The words complete "The method <name> ..."."""
        scheme = estimand.scheme
        if not cls.needs_errors or estimand.smooth or scheme.is_multinomial:
            return None
        if scheme.keeps_variance:
            return f"needs a statistic of sums, such as a mean, under {scheme.name}"
        return f"cannot find each resample's standard error under {scheme.name}"

    @classmethod
    def variant(cls, estimand: Estimand, alternative: str) -> type["IntervalMethod"]:
        """The method that stands in for this one in such a case, or else this one."""
        return cls

    def caveats(self, interval: Interval) -> tuple[str, ...]:
        """The codes of any notes that this use of it calls for."""
        return ()

    @property
    def is_uninformative(self) -> bool:
        """Whether the data shows it nothing of the noise. The default is then unbounded."""
        return self.estimand.rests_on_one_unit

    def shares_beyond(self, tail: Floats) -> tuple[Floats, Floats]:
        """Of the replicates, below the lower bound with this tail and above the upper one."""
        return tail, tail

    def pivots(self) -> Floats:
        """How extreme each replicate is, in any units, for the max-t adjustment."""
        return self.distribution.all_replicates

    @property
    def least_tail(self) -> float:
        """The smallest one-sided p-value that it can show."""
        if self.is_closed_form and not self.distribution.constant:
            return LEAST_TAIL
        return (0.5 if self.is_symmetric else 1) / (len(self.distribution.replicates) + 1)

    @property
    def reads_spread(self) -> bool:
        """Whether it is a formula whose margin goes with the replicates' standard deviation."""
        return False

    def interval(self, level: float, bounds: Bounds) -> Interval:
        """Two points of `bounds`, which are this method's own after any limits on them."""
        tail = tail_of(level, self.alternative)
        shifts = _SHIFTS[:2] if self.is_closed_form else _SHIFTS
        ends = bounds(np.array([tail, 1 - tail] * (len(shifts) // 2)), shifts).tolist()
        pairs = zip(ends[2:4], ends[4:], strict=True)
        errors = [abs(b - a) / 4 if math.isfinite(b - a) else 0.0 for a, b in pairs] or [0.0, 0.0]
        if self.alternative != "two-sided":
            side = int(self.alternative == "greater")
            ends[side] = UNBOUNDED[side]
            errors[side] = 0.0
        return Interval(ends[0], ends[1], errors[0], errors[1])

    def p_value(self, null: float, bounds: Bounds) -> float:
        """The least 1 - level at which the interval leaves out `null`."""
        least = self.least_tail
        most = 0.5 - 1e-12 if self.alternative == "two-sided" else 1 - least
        ends = bounds(np.array([least, most, 1 - least, 1 - most]), 0.0)
        tolerance = self.distribution.tolerance
        tails = []
        if self.alternative != "less":
            tails.append(_solve(lambda p: bounds(p, 0.0), null + tolerance, least, most, ends[:2]))
        if self.alternative != "greater":
            tails.append(
                _solve(lambda p: -bounds(1 - p, 0.0), tolerance - null, least, most, -ends[2:])
            )
        return min(1.0, len(tails) * min(tails))


def _solve(
    rising: Callable[[Floats], Floats], target: float, least: float, most: float, ends: Floats
) -> float:
    """The least p at which a rising function passes a target, by three grids in logit(p).

    `ends` has its values at `least` and `most`.
    """
    if ends[0] > target:
        return least
    if not ends[1] > target:
        return 1.0
    low = logit(least)
    width = logit(most) - low
    for _ in range(3):
        passed = rising(expit(low + width * _GRID)) > target
        passed[-1] = True
        width /= len(_GRID)
        low += width * passed.argmax()
    return float(expit(low + width))


def opened(bounds: Floats, p: Floats, low: Bools | bool, high: Bools | bool) -> Floats:
    """With the lower bounds infinite where `low` holds, and the upper ones where `high` does."""
    if low is False and high is False:
        return bounds
    return np.where(p < 0.5, np.where(low, -np.inf, bounds), np.where(high, np.inf, bounds))


def farthest(p: Floats, *bounds: Floats) -> Floats:
    """The bounds of the union of several intervals."""
    return np.asarray(np.where(p < 0.5, np.min(bounds, axis=0), np.max(bounds, axis=0)))


def register(method: type[IntervalMethod]) -> None:
    """A user's method may be defined again, as when a notebook's cell is rerun."""
    name = getattr(method, "name", None)
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise HowsureError(
            f"{method.__name__} needs a name of lower-case letters, digits and underscores, such "
            "as name = 'my_method'."
        )
    holder = REGISTRY.get(name, method)
    if name == "auto" or (holder is not method and holder.__module__.startswith("howsure.")):
        raise HowsureError(f"The name {name!r} is taken. Give {method.__name__} one of its own.")
    REGISTRY[name] = method
