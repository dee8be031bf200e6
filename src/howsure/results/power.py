"""The plan of an experiment."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from howsure.arrays import Floats
from howsure.results.values import Result

Solved = Literal["n", "power", "difference"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Power(Result):
    """What `power` found for one term. It has the fields of `Result` too, but no interval.

    `estimate` is the statistic in the history, and `units` the rows or clusters that it has.

    Attributes
    ----------
    n : int
        The rows, or clusters, in each of the two groups.
    power : float or None
        The chance that the test rejects. With no effect, that is the false positive rate.
    difference, lift : float or None
        The effect, in the statistic's units and over the size of `estimate`. If `estimate` is 0,
        there is no lift.
    solved : {"n", "power", "difference"}
        Which of those was found from the others.
    error : float or None
        Its Monte Carlo standard error.
    false_positive_rate, false_positive_error : float or None
        How often the test rejects at this `n` with no effect, and its Monte Carlo standard error.
    applied : {"added", "multiplied", "switched"} or None
        How the effect was put into the treated group: as a constant, as a factor, or for a share
        by switching outcomes at random.
    experiments : int
        How many were simulated.
    history_n : int
        The rows of the history that were used.
    grid, powers : ndarray
        The power curve: over `n` if that was solved for, and otherwise over `difference`.

    Examples
    --------
    >>> import howsure as hs
    >>> plan = hs.power([0] * 900 + [1] * 100, "mean", lift=0.2, n=4000, seed=1)
    >>> plan.solved, plan.applied, round(plan.difference, 2), round(plan.power, 1)
    ('power', 'switched', 0.02, 0.8)
    """

    power: float | None = None
    difference: float | None = None
    lift: float | None = None
    solved: Solved = "power"
    error: float | None = None
    false_positive_rate: float | None = None
    false_positive_error: float | None = None
    applied: str | None = None
    experiments: int = 0
    history_n: int = 0
    grid: Floats = field(metadata={"bulky": True}, default_factory=lambda: np.empty(0))
    powers: Floats = field(metadata={"bulky": True}, default_factory=lambda: np.empty(0))

    @property
    def _rows_used(self) -> int:
        return self.history_n
