"""Room for events that a few rows happened not to show.

If the response mostly takes one value, rows that show few others have residuals that understate
their noise. A coefficient is a weighted sum of the rows, so those that it adds and those that it
subtracts are each treated as a share, and given Wilson's reach. For two groups and a 0/1 response
that is close to Newcombe's interval.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from howsure.arrays import Floats
from howsure.data.design import Design
from howsure.inference.closed import score_bound
from howsure.inference.levels import tail_of
from howsure.linear.factoring import CHUNK
from howsure.linear.fit import Fit
from howsure.linear.matrix import Matrix

FEW_EVENTS = 10
_PROBE = 256  # Rows enough to find a value that a third of all have.
_SLIGHT = 0.05  # A side with less of the squared weight is of no account.


@dataclass(frozen=True)
class Scarce:
    """Rows with few events. If all had one, the coefficient could `fall` or `rise` so far."""

    share: float
    trials: float
    fall: float
    rise: float

    def excess(self, z: float, upward: bool) -> float:
        """How far Wilson's squared reach exceeds the one that the residuals give."""
        reaches = score_bound(self.share, self.trials, np.array([z, -z])) - self.share
        sizes = np.array([self.rise, self.fall] if upward else [self.fall, self.rise])
        seen = z * z * self.share * (1 - self.share) / self.trials
        return max(float((sizes**2 * (reaches**2 - seen)).max()), 0.0)


@dataclass(frozen=True)
class Padded:
    """Student's t, widened for any `scarce` rows."""

    estimate: float
    error: float
    degrees: float
    scarce: tuple[Scarce, ...] = ()

    def _reach(self, tail: float, upward: bool) -> float:
        usual = -self.error * float(stdtrit(self.degrees, tail))
        if tail >= 0.5:
            return usual
        excess = sum(each.excess(-float(ndtri(tail)), upward) for each in self.scarce)
        return math.hypot(usual, math.sqrt(excess))

    def ends(self, level: float, alternative: str) -> tuple[float, float]:
        tail = tail_of(level, alternative)
        low = -math.inf if alternative == "less" else self.estimate - self._reach(tail, False)
        high = math.inf if alternative == "greater" else self.estimate + self._reach(tail, True)
        return low, high

    def p_value(self, null: float, alternative: str) -> float:
        less, greater = self._tail(null - self.estimate, True), self._tail(self.estimate - null)
        return {"less": less, "greater": greater}.get(alternative, min(1, 2 * min(less, greater)))

    def _tail(self, distance: float, upward: bool = False) -> float:
        """The tail at which the bound lies this far out."""
        if not self.scarce or distance <= 0:
            return float(stdtr(self.degrees, -distance / self.error)) if self.error else 1.0
        low, high = math.log(1e-16), math.log(0.5)
        for _ in range(32):
            middle = (low + high) / 2
            beyond = self._reach(math.exp(middle), upward) >= distance
            low, high = (middle, high) if beyond else (low, middle)
        return math.exp(high)


def scarce_events(
    matrix: Matrix, fit: Fit, design: Design, block: float | None
) -> list[tuple[Scarce, ...]]:
    """For each coefficient. An event is a response other than the commonest."""
    usual = _commonest(matrix.response, design)
    if usual is None:
        return [()] * len(fit)
    sums, (down, up), spread = _sums(matrix, fit, design, usual, block)
    least, most = matrix.response.min(), matrix.response.max()
    binary = not ((matrix.response > least) & (matrix.response < most)).any()

    def of_coefficient(sides: Floats, norm: float) -> Iterator[Scarce]:
        for (squares, fourths, events), sizes in zip(sides, [(down, up), (up, down)], strict=True):
            if squares >= _SLIGHT * sides[:, 0].sum():
                share, rows = min(events / squares, 1.0), squares**2 / fourths
                trials, weight = max(rows / spread, 1.0), norm * math.sqrt(rows * squares)
                rarer = min(share, 1 - share) if binary else share
                if rarer <= 0.5 and rarer * trials < FEW_EVENTS:
                    yield Scarce(share, trials, weight * sizes[0], weight * sizes[1])

    return [tuple(each) for each in map(of_coefficient, sums, np.linalg.norm(fit.loadings, axis=1))]


def _commonest(response: Floats, design: Design) -> float | None:
    """The value that at least a third of the rows have, if there is one and others occur."""
    if design.counts is None and len(response) > _PROBE:
        # Steps of the golden ratio keep clear of any period in the rows.
        places = np.arange(_PROBE) * (math.sqrt(5) - 1) / 2 % 1 * len(response)
        values, seen = np.unique(response[places.astype(np.int64)], return_counts=True)
    else:
        values, codes = np.unique(response, return_inverse=True)
        seen = np.bincount(codes, design.counts)
    usual = float(values[seen.argmax()])
    return usual if seen.max() >= max(3, seen.sum() / 3) and (response != usual).any() else None


def _sums(
    matrix: Matrix, fit: Fit, design: Design, usual: float, block: float | None
) -> tuple[Floats, Floats, float]:
    """One pass over the rows.

    First, by coefficient and sign: its weights' squares, fourth powers, and squares at events, on
    the scale of unit loadings. Then how far an event goes down and up, and the design effect.
    """
    ones = np.broadcast_to(1.0, design.length)
    counts = ones if design.counts is None else design.counts
    weights = ones if design.weights is None else design.weights
    heaviest, step = float((weights * counts).max()), max(1, CHUNK // (len(fit) + 1))
    directions = fit.loadings / np.linalg.norm(fit.loadings, axis=1, keepdims=True)
    units = design.cluster
    if block is not None:
        units = (np.arange(design.length) if units is None else units) // math.ceil(block)
    totals = np.zeros(0 if units is None else units.max() + 1)
    sums, sizes, noise = np.zeros((len(fit), 2, 3)), np.zeros(3), 0.0
    for rows in (slice(first, first + step) for first in range(0, design.length, step)):
        columns, count, weight = matrix.columns(rows), counts[rows], weights[rows] / heaviest
        pulls, shifts = directions @ (fit.loadings.T @ columns[:-1]) * weight, columns[-1] - usual
        for side, squares in enumerate(np.square([pulls.clip(min=0), pulls.clip(max=0)])):
            each = squares @ count, np.square(squares) @ count, squares @ (count * (shifts != 0))
            sums[:, side] += np.transpose(each)
        sizes += np.array([shifts.clip(max=0) ** 2, shifts.clip(min=0) ** 2, abs(shifts)]) @ count
        if units is not None:
            residuals = (columns[-1] - fit.estimates @ columns[:-1]) * weight
            np.add.at(totals, units[rows], residuals * count)
            noise += float(np.square(residuals) @ count)
    return sums, sizes[:2] / sizes[2], max(float(totals @ totals) / noise if noise else 1.0, 1.0)
