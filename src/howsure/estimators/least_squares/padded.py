"""Student's t, with room for events that a few rows happened not to show.

If the response mostly takes one value, rows that show few others have residuals that understate
their noise. A coefficient is a weighted sum of the rows, so those that it adds and those that it
subtracts are each treated as a share, and given Wilson's reach. For two groups and a 0/1 response
that is close to Newcombe's interval.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from howsure.arrays import Floats
from howsure.inference.base import Interval
from howsure.inference.closed_form import score_bound
from howsure.inference.levels import tail_of
from howsure.inference.stored_intervals import Classical

_LEAST_TAIL = 1e-16
_GRID = np.linspace(0, 1, 65)


@dataclass(frozen=True)
class Scarce:
    """Rows with few events. If all had one, the coefficient could `fall` or `rise` so far."""

    share: float
    trials: float
    fall: float
    rise: float

    def excess(self, z: Floats) -> Floats:
        """How far Wilson's squared reach exceeds the one that the residuals give, on z's side."""
        more, fewer = score_bound(self.share, self.trials, np.array([z, -z])) - self.share
        seen = z * z * (self.share * (1 - self.share) / self.trials)
        excess = np.maximum(self.rise**2 * (more**2 - seen), self.fall**2 * (fewer**2 - seen))
        return np.asarray(np.maximum(excess, 0))


@dataclass(frozen=True)
class Padded:
    """Without `scarce` rows, this is the plain t test."""

    estimate: float
    error: float
    degrees: float
    scarce: tuple[Scarce, ...] = ()

    def _room(self, z: Floats) -> Floats:
        """The square of what the scarce rows add to the reach, at this many standard errors."""
        return sum((each.excess(z) for each in self.scarce), np.zeros(len(z)))

    def interval(self, level: float, alternative: str) -> Interval:
        low, high = Classical(self.estimate, self.error, self.degrees).ends("t", level, alternative)
        if self.scarce and (z := -ndtri(tail_of(level, alternative))) > 0:
            below, above = np.sqrt(self._room(np.array([-z, z])))
            low = self.estimate - math.hypot(self.estimate - low, below)
            high = self.estimate + math.hypot(high - self.estimate, above)
        return Interval(low, high, 0.0, 0.0)

    def p_value(self, null: float, alternative: str) -> float:
        less, greater = self._tail(null - self.estimate, 1), self._tail(self.estimate - null, -1)
        return {"less": less, "greater": greater}.get(alternative, min(1, 2 * min(less, greater)))

    def least_p(self, alternative: str) -> float:
        """The search for a padded p-value stops here. The plain t test needs no search."""
        return _LEAST_TAIL * (2 if alternative == "two-sided" else 1) if self.scarce else 0.0

    def _tail(self, distance: float, side: int) -> float:
        """The tail at which the bound on this side lies so far out."""
        if not self.scarce or distance <= 0:
            return float(stdtr(self.degrees, -distance / self.error)) if self.error else 1.0
        z = np.array([0.0, -ndtri(_LEAST_TAIL)])
        for _ in range(2):  # The second grid fills the step of the first that holds the answer.
            z = z[0] + (z[1] - z[0]) * _GRID
            usual = self.error * stdtrit(self.degrees, ndtr(-z))
            reaches = np.sqrt(np.square(usual) + self._room(side * z))
            step = int(np.searchsorted(reaches[1:-1], distance))
            z, reaches = z[step : step + 2], reaches[step : step + 2]
        return float(ndtr(-np.interp(distance, reaches, z)))
