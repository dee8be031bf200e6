"""What a coverage run found."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Floats
from howsure.diagnostics.notes import Note
from howsure.errors import unknown
from howsure.results.call import Call
from howsure.results.presentable import Presentable

_SUMMARY = ("method", "coverage", "error", "too_low", "too_high", "width", "unbounded", "failed")


@dataclass(frozen=True, eq=False)
class MethodCoverage:
    """One method's intervals in a `coverage` run.

    Attributes
    ----------
    method : str
    truth : float
    lows, highs : ndarray
        The ends in each experiment. One that the method refused has NaN, and counts as a miss.
    coverage, error : float
        The fraction of intervals that held the truth, and its standard error.
    too_low, too_high : float
        The fractions that lay wholly below the truth, and wholly above it.
    width : float
        The median width.
    unbounded, failed : float
        The fractions that had an infinite end, and that were refused.

    Examples
    --------
    >>> import howsure as hs
    >>> run = hs.coverage("norm", n=10, methods=["t"], experiments=20, resamples=199, seed=1)
    >>> len(run["t"].lows), run["t"].coverage > 0.7
    (20, True)
    """

    method: str
    truth: float
    lows: Floats
    highs: Floats

    @property
    def coverage(self) -> float:
        return float(np.mean((self.lows <= self.truth) & (self.truth <= self.highs)))

    @property
    def error(self) -> float:
        return float(np.sqrt(self.coverage * (1 - self.coverage) / len(self.lows)))

    @property
    def too_low(self) -> float:
        return float(np.mean(self.highs < self.truth))

    @property
    def too_high(self) -> float:
        return float(np.mean(self.lows > self.truth))

    @property
    def width(self) -> float:
        return float(np.nanmedian(self.highs - self.lows))

    @property
    def unbounded(self) -> float:
        return float(np.mean(np.isinf(self.highs - self.lows)))

    @property
    def failed(self) -> float:
        return float(np.mean(np.isnan(self.lows)))

    def to_dict(self) -> dict[str, Any]:
        """Give the method and its rates.

        Returns
        -------
        dict
            Every attribute but `truth`, `lows` and `highs`.
        """
        return {name: getattr(self, name) for name in _SUMMARY}

    def __repr__(self) -> str:
        return f"MethodCoverage({', '.join(f'{k}={v!r}' for k, v in self.to_dict().items())})"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Coverage(Presentable):
    """How often each method's interval held the truth. Index it by position or by method.

    Attributes
    ----------
    statistic, population : str
    truth : float
        The statistic's value in the population.
    n : int
        The size of each simulated sample.
    level : float
    experiments, resamples : int
        How many samples were simulated, and how many resamples were drawn from each.
    seed : int
    estimates : ndarray
        The estimate in each experiment.
    methods : tuple of MethodCoverage
    notes : tuple of Note

    Examples
    --------
    >>> import howsure as hs
    >>> run = hs.coverage("norm", n=10, methods=["t", "z"], experiments=20, resamples=199, seed=1)
    >>> run.truth, [each.method for each in run]
    (0.0, ['t', 'z'])
    """

    statistic: str
    population: str
    truth: float
    n: int
    level: float
    experiments: int
    resamples: int
    seed: int
    estimates: Floats
    methods: tuple[MethodCoverage, ...]
    notes: tuple[Note, ...]
    call: Call

    def __len__(self) -> int:
        return len(self.methods)

    def __iter__(self) -> Iterator[MethodCoverage]:
        return iter(self.methods)

    def __getitem__(self, key: int | str) -> MethodCoverage:
        if not isinstance(key, str):
            return self.methods[key]
        named = {row.method: row for row in self.methods}
        if key not in named:
            raise unknown("method", key, named, "this run")
        return named[key]

    def to_dict(self) -> dict[str, Any]:
        common = ("statistic", "population", "truth", "n", "level", "experiments", "resamples")
        return {name: getattr(self, name) for name in (*common, "seed")} | {
            "results": [row.to_dict() for row in self.methods],
            "notes": [vars(note).copy() for note in self.notes],
        }
