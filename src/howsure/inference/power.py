"""How often a comparison finds an effect, from simulated experiments.

The effect is a linear change of the treated group's estimate, and errors shrink as 1 / sqrt(n), so
one set of experiments serves a whole curve of effects or sizes.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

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

    def errors(self, factor: float, noise: float) -> Floats | float:
        """The standard error of factor * treated - control, with more variance; or else 1."""
        own, other, both = self[2:]
        if own is None or other is None or both is None:
            return 1.0
        return np.sqrt(own + factor * (factor * other - 2 * both) + noise)


@dataclass(frozen=True)
class Experiments(ABC):
    """So many simulated experiments, and the test that each is put to."""

    count: int
    treatment: Treatment
    level: float
    alternative: str
    key: int
    method: str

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
class DrawnExperiments(Experiments):
    """Experiments of `size` units a group, drawn from the history."""

    size: int
    drawn: Groups

    def _gaps(self, change: Change, n: float) -> Floats:
        """Each estimated difference. At another n the effect is scaled, in place of the errors."""
        drawn, (factor, offset, _) = self.drawn, change
        effect = offset + (factor - 1) * np.nanmean(drawn[:2])
        gaps = factor * drawn.treated - drawn.control + offset + self._noise(change, "drawn")
        return np.asarray(gaps + (math.sqrt(n / self.size) - 1) * effect)

    def _noise(self, change: Change, purpose: str) -> Floats | float:
        if not change.noise:
            return 0.0
        return generator(self.key, purpose).normal(0, (change.noise / self.size) ** 0.5, self.count)

    def _errors(self, groups: Groups, change: Change) -> Floats | float:
        return groups.errors(change.factor, change.noise / self.size)


@dataclass(frozen=True)
class AnalysedExperiments(DrawnExperiments):
    """Each has its own interval, found with the treated statistic multiplied by `factor`.

    Under another factor, its `margins` (down, up) go with the standard error.
    """

    margins: Floats
    factor: float

    def rejections(self, difference: float, n: float, chosen: Ints | slice) -> Bools:
        change = self.treatment.change(difference)
        ratio = self._errors(self.drawn, change) / self.drawn.errors(self.factor, 0)
        down, up = self.margins * np.where(np.isfinite(ratio), ratio, 1)
        gaps = self._gaps(change, n)
        return np.asarray((gaps > down) | (-gaps > up))[chosen]


@dataclass(frozen=True)
class WarpSpeedExperiments(DrawnExperiments):
    """Each has one resample, and all those give the critical value of every experiment.

    The method is Giacomini, Politis and White's (2013). The test is the bootstrap-t where there
    are variances, and otherwise the percentile interval.
    """

    resampled: Groups

    def rejections(self, difference: float, n: float, chosen: Ints | slice) -> Bools:
        change, drawn, resampled = self.treatment.change(difference), self.drawn, self.resampled
        deviations = change.factor * (resampled.treated - drawn.treated)
        deviations += drawn.control - resampled.control + self._noise(change, "resampled")
        if drawn.covariance is None:  # The percentile interval's lower tail gives its lower end.
            deviations = -deviations
        critical = self._critical((deviations / self._errors(resampled, change))[chosen])
        t = self._gaps(change, n) / self._errors(drawn, change)
        return np.asarray(self._toward_alternative(t[chosen]) > critical)

    def _critical(self, pivots: Floats) -> float:
        pivots = self._toward_alternative(pivots[~np.isnan(pivots)])
        return float(np.quantile(pivots, self.level, method="higher")) if len(pivots) else math.inf
