"""A p-value from a null distribution, with ties counted as extreme."""

import math
from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import Floats
from howsure.lazy import lazy


@dataclass(frozen=True)
class NullDistribution:
    """The observed statistic and its replicates under the null. Within `tolerance` is a tie."""

    observed: float
    drawn: Floats
    tails: str  # "absolute", "doubled", "less" or "greater".
    tolerance: float
    centre: float = 0.0
    exact: bool = False  # Every arrangement is here once, the observed one too.

    @lazy
    def replicates(self) -> Floats:
        undefined = np.isnan(self.drawn)
        return self.drawn[~undefined] if np.count_nonzero(undefined) else self.drawn

    def _tail(self, values: Floats, observed: float) -> float:
        count = int(np.count_nonzero(values >= observed - self.tolerance))
        return max(count, 1) / len(values) if self.exact else (count + 1) / (len(values) + 1)

    @lazy
    def p_value(self) -> float:
        values, observed = self.replicates - self.centre, self.observed - self.centre
        if self.tails == "absolute":
            return self._tail(np.abs(values), abs(observed))
        less, greater = self._tail(-values, -observed), self._tail(values, observed)
        return {"less": less, "greater": greater, "doubled": min(1, 2 * min(less, greater))}[
            self.tails
        ]

    @property
    def least(self) -> float:
        """The p-value of the most extreme outcome that these replicates allow."""
        if not self.exact:
            return (2 if self.tails == "doubled" else 1) / (len(self.replicates) + 1)
        ends = self.replicates.min(), self.replicates.max()
        return min(replace(self, observed=end).p_value for end in ends)

    def error(self, p: float) -> float:
        """The Monte Carlo standard error of a p-value."""
        most = 2 if self.tails == "doubled" else 1
        return 0.0 if self.exact else math.sqrt(p * (most - p) / len(self.replicates))

    @property
    def observed_pivot(self) -> float:
        """The observed statistic, on the scale of `pivots`."""
        return abs(self.observed - self.centre) if self.tails == "absolute" else self.observed

    def pivots(self) -> tuple[Floats, str]:
        """The replicates and their tails, in the form that `null_p_values` takes."""
        if self.tails == "absolute":
            return np.abs(self.drawn - self.centre), "greater"
        return self.drawn, self.tails


def tails_for(tails: str, alternative: str, lopsided: bool) -> str:
    """Absolute values suit a null distribution that is about symmetric."""
    if alternative != "two-sided":
        return alternative
    return tails if tails != "auto" else "doubled" if lopsided else "absolute"
