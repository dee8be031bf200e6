"""The bins of a histogram, for charts and for the app."""

import math
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Floats, Ints

_BINS = 48


@dataclass(frozen=True)
class Bins:
    edges: Floats

    @classmethod
    def over(cls, pilot: Floats, low: float, high: float) -> "Bins":
        """From `low` to `high`. A lattice in `pilot` is cut evenly, or it would show as a comb."""
        span = high - low
        if span <= 1e-13 * max(abs(low), abs(high)):
            return cls(low + (abs(low) or 1) * np.linspace(-0.5, 0.5, _BINS))
        gaps = np.diff(np.sort(pilot))
        step = gaps[gaps > 1e-7 * span].min(initial=span)
        on_lattice = step > span / 1000 and np.allclose(gaps / step, (gaps / step).round(), 0, 1e-4)
        width, start = span / _BINS, low
        if on_lattice and step < span:
            width = step * max(1, round(width / step))
            start = pilot[0] + step * (math.floor((low - pilot[0]) / step) - 0.5)
        return cls(start + width * np.arange(-1, math.ceil((high - start) / width) + 2))

    @property
    def centres(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    def count(self, values: Floats) -> Ints:
        """Values off the axis go in the end bins, so that the bars always add up."""
        return np.histogram(np.clip(values, self.edges[0], self.edges[-1]), self.edges)[0]
