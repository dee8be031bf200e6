"""What a coverage run found."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Floats
from howsure.diagnostics.notes import Note
from howsure.errors import unknown
from howsure.results.call import Call
from howsure.results.shown import Shown

_SUMMARY = ("method", "coverage", "error", "too_low", "too_high", "width", "unbounded", "failed")


@dataclass(frozen=True, eq=False)
class MethodCoverage:
    """One method's intervals. An experiment that it refused has NaN ends, and counts as a miss."""

    method: str
    truth: float
    lows: Floats
    highs: Floats

    @property
    def coverage(self) -> float:
        return float(np.mean((self.lows <= self.truth) & (self.truth <= self.highs)))

    @property
    def error(self) -> float:
        """The standard error of `coverage`."""
        return float(np.sqrt(self.coverage * (1 - self.coverage) / len(self.lows)))

    @property
    def too_low(self) -> float:
        """The share of intervals wholly below the truth."""
        return float(np.mean(self.highs < self.truth))

    @property
    def too_high(self) -> float:
        return float(np.mean(self.lows > self.truth))

    @property
    def width(self) -> float:
        """The median width."""
        return float(np.nanmedian(self.highs - self.lows))

    @property
    def unbounded(self) -> float:
        return float(np.mean(np.isinf(self.highs - self.lows)))

    @property
    def failed(self) -> float:
        return float(np.mean(np.isnan(self.lows)))

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SUMMARY}

    def __repr__(self) -> str:
        return f"MethodCoverage({', '.join(f'{k}={v!r}' for k, v in self.to_dict().items())})"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Coverage(Shown):
    """How often each method's interval held the truth. Index by position or by method."""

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
        shared = ("statistic", "population", "truth", "n", "level", "experiments", "resamples")
        return {name: getattr(self, name) for name in (*shared, "seed")} | {
            "results": [row.to_dict() for row in self.methods],
            "notes": [vars(note).copy() for note in self.notes],
        }
