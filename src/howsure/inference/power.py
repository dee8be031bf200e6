"""How often a comparison finds an effect, from simulated experiments.

Each experiment has one resample of its own, and all those together give the critical value: the
warp-speed method of Giacomini, Politis and White (2013). The effect is a linear change of the
treated group's estimate, so one set of experiments serves every effect.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from howsure.arrays import Bools, Floats, Ints
from howsure.inference.closed_form import score_bound
from howsure.inference.levels import tail_of
from howsure.schemes.keys import generator

Applied = Literal["added", "multiplied", "switched"]
_REDRAWS = 100  # Of the experiments, for the Monte Carlo error.


class Change(NamedTuple):
    """The treated estimate T becomes factor T + offset, with `noise` / n more variance."""

    factor: float
    offset: float
    noise: float = 0.0


@dataclass(frozen=True)
class Treatment:
    """How a difference is put into a group whose statistic is `baseline`, within `limits`."""

    applied: Applied
    baseline: float
    limits: tuple[float, float]
    trials: float = 1.0  # Of a share, in each unit.

    def change(self, difference: float) -> Change:
        if self.applied == "added":
            return Change(1.0, difference)
        if self.applied == "multiplied":
            return Change(1 + difference / self.baseline, 0.0)
        # Each outcome that is not yet at this end goes there with the same chance.
        end = self.limits[1] if difference > 0 else self.limits[0]
        chance = difference / (end - self.baseline)
        spread = abs(end - self.baseline) * (self.limits[1] - self.limits[0]) / self.trials
        return Change(1 - chance, chance * end, chance * (1 - chance) * spread)


class Groups(NamedTuple):
    """Each experiment's two estimates, and their variances where a formula gives them."""

    control: Floats
    treated: Floats
    control_variance: Floats | None = None
    treated_variance: Floats | None = None
    covariance: Floats | None = None

    def variances(self, factor: float, noise: float) -> tuple[Floats, Floats] | None:
        """What each group adds to the variance of factor * treated - control."""
        own, other, both = self[2:]
        if own is None or other is None or both is None:
            return None
        return own - factor * both, factor * (factor * other - both) + noise


@dataclass(frozen=True)
class Experiments(ABC):
    """So many simulated experiments, and the test that each is put to."""

    count: int
    treatment: Treatment
    level: float
    alternative: str
    key: int

    @abstractmethod
    def rejections(self, difference: float, n: float, chosen: Ints | slice) -> Bools:
        """Whether each chosen experiment rejects, with n units in each group."""

    def power(self, difference: float, n: float) -> float:
        return float(self.rejections(difference, n, slice(None)).mean())

    def error(self, difference: float, n: float) -> float:
        """The power's Monte Carlo standard error, which includes the critical value's."""
        rng = generator(self.key, "error")
        redraws = (rng.integers(self.count, size=self.count) for _ in range(_REDRAWS))
        powers = [self.rejections(difference, n, chosen).mean() for chosen in redraws]
        return max(float(np.std(powers, ddof=1)), 1 / self.count)

    def _toward_alternative(self, values: Floats) -> Floats:
        if self.alternative == "two-sided":
            return np.abs(values)
        return values if self.alternative == "greater" else -values


@dataclass(frozen=True)
class BinomialExperiments(Experiments):
    """A share of independent rows is binomial, and is judged by Newcombe's interval."""

    def rejections(self, difference: float, n: float, chosen: Ints | slice) -> Bools:
        (low, high), rng = self.treatment.limits, generator(self.key, "shares")
        chances = (self.treatment.baseline + np.array([[0], [difference]]) - low) / (high - low)
        trials = rng.binomial(round(n), min(self.treatment.trials, 1), (2, self.count))
        shares = (rng.binomial(trials, chances.clip(0, 1)) / trials)[:, chosen]
        gap = shares[1] - shares[0]
        # The margin on the side of 0 is from each share's bound toward the other.
        z = np.sign(gap) * [[1], [-1]] * ndtri(1 - tail_of(self.level, self.alternative))
        margin = np.hypot(*(score_bound(shares, trials[:, chosen], z) - shares))
        return np.asarray(self._toward_alternative(gap) > margin)


@dataclass(frozen=True)
class ResampledExperiments(Experiments):
    """Experiments of `size` units a group. At another n, their errors scale as 1 / sqrt(n).

    The test is the bootstrap-t where there are variances, and otherwise the expanded percentile
    interval. `by_welch` asks for Welch's t test.
    """

    size: int
    drawn: Groups
    resampled: Groups
    by_welch: bool

    def rejections(self, difference: float, n: float, chosen: Ints | slice) -> Bools:
        factor, offset, noise = self.treatment.change(difference)
        drawn, resampled, noise = self.drawn, self.resampled, noise / self.size
        gap = factor * drawn.treated - drawn.control
        deviation = factor * resampled.treated - resampled.control - gap
        if noise:
            switches = generator(self.key, "switches").normal(0, noise**0.5, (2, self.count))
            gap, deviation = gap + switches[0], deviation + switches[1]
        effect = offset + (factor - 1) * np.nanmean(drawn[:2])
        gap = gap + offset + (math.sqrt(n / self.size) - 1) * effect
        tail = tail_of(self.level, self.alternative)
        variances, inner = drawn.variances(factor, noise), resampled.variances(factor, noise)
        if variances is None or inner is None:
            expansion = stdtrit(2 * n - 2, tail) / ndtri(tail) * math.sqrt(n / (n - 1))
            critical: Floats | float = expansion * self._critical(-deviation[chosen])
            return np.asarray(self._toward_alternative(gap[chosen]) > critical)
        own, other = (each[chosen] for each in variances)
        if self.by_welch:
            degrees = (self.size - 1) * (own + other) ** 2 / (own**2 + other**2)
            critical = stdtrit(degrees, 1 - tail)
        else:
            critical = self._critical((deviation / np.sqrt(inner[0] + inner[1]))[chosen])
        return np.asarray(self._toward_alternative(gap[chosen] / np.sqrt(own + other)) > critical)

    def _critical(self, pivots: Floats) -> float:
        pivots = self._toward_alternative(pivots[~np.isnan(pivots)])
        return float(np.quantile(pivots, self.level, method="higher")) if len(pivots) else math.inf
