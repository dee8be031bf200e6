"""Blocks of consecutive units, and the choice of their length."""

import math
import numbers
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtri

from howsure.arrays import Floats, Ints, largest
from howsure.design.draws import NO_PAIRS, Draw, Moments
from howsure.design.features import Features, pieces
from howsure.design.units import Units
from howsure.errors import HowsureError, unknown
from howsure.kernels import draws as kernels
from howsure.lazy import lazy
from howsure.schemes.base import Needs, Sampler, Scheme

_ENOUGH_BLOCKS = 25  # With so many, longer blocks widen an interval by under 4%.
_LONGEST_PERIOD = 400  # Room for the days of a year.
_ENOUGH_FOR_SEASONS = 2**14  # Points, which show an autocorrelation of 0.04.
_ONCE = threading.Lock()  # Or every thread would take its own running totals.


@dataclass(frozen=True)
class Blocks(Scheme):
    """The block bootstrap: runs of consecutive rows. It is the default for a series.

    Parameters
    ----------
    kind : {"circular", "moving", "stationary"}
        Circular blocks wrap round the end of the series, and moving ones do not. Stationary
        ones have geometric lengths.
    length : float, optional
        Rows in a block. By default 2.5 times Politis and White's length, which is best for a
        variance but too short for an interval. It is at least 1.3 sqrt(n) or n / 25, whichever
        is less, and at most a quarter of the series. A short period, as in a comparison of before
        and after, gets shorter blocks. If the series has seasons, it is a whole number of cycles,
        so that a fixed pattern adds the same to every block.

    Examples
    --------
    >>> import howsure as hs
    >>> hs.bootstrap([1, 2, 3, 4, 3, 2] * 20, scheme=hs.Blocks(length=5), seed=1).block_length
    5
    """

    kind: Literal["circular", "moving", "stationary"] = "circular"
    length: float | None = None

    designs = ("time", "weights")
    assumption = (
        "blocks are runs of one series, in which rows that share a time already stay together. "
        "Use by= for each series, and weights in place of counts"
    )
    keeps_variance = True
    memory = 0.0

    def __post_init__(self) -> None:
        if self.kind not in (kinds := ("circular", "moving", "stationary")):
            raise unknown("kind of block", self.kind, kinds)
        length = self.length
        if length is None:
            return
        valid = isinstance(length, numbers.Real) and 1 <= length < 1e18
        if not valid or (self.kind != "stationary" and length % 1):
            raise HowsureError(f"A block's length must be a whole number from 1, not {length!r}.")

    @property
    def block_length(self) -> float | None:
        return self.length

    def fit(
        self, n: int, columns: Callable[[], Iterable[Floats]], shortest: int | None = None
    ) -> "Blocks":
        if self.length is None:
            return replace(self, length=_default_length(self.kind, n, columns(), shortest or n))
        if self.length >= n:
            raise HowsureError(
                f"A block of {self.length:g} is as long as the series of {n}, so every resample "
                "would be the same. Use a shorter block, or leave the length to be chosen."
            )
        return self

    def sampler(self, units: Units, key: int, needs: Needs) -> Sampler:
        assert self.length is not None, "fit chooses it"
        return BlockSampler(units, key, self.kind, self.length)


def _default_length(kind: str, whole: int, columns: Iterable[Floats], shortest: int) -> int:
    n = min(whole, 2 * shortest)  # As if the shortest stretch were half of the series.
    each, stretches = [], [(0, 0.0)]
    for column in columns:
        each.append(_length_and_period(column, kind, n))
        if shortest < whole and np.ptp(column):
            stretches.append((len(column), _points_per_value(column)))
    length, period = map(max, zip(*each or [(2.5 * n ** (1 / 3), 1)], strict=True))
    # A short stretch cannot show its own dependence, but the longest does.
    needed = 1.25 * max(stretches)[1]
    # Weak but lasting dependence, as in a 0/1 series, shows in no one autocorrelation.
    least = max(min(1.3 * math.sqrt(n), n / _ENOUGH_BLOCKS), needed)
    most = min(whole // 4, max(shortest // 4, round(needed)))
    cycles = min(round(max(length, least) / period), most // period)
    return int(period * max(1, cycles))


def _points_per_value(series: Floats) -> float:
    """As many points of an AR(1) series are worth one independent value."""
    r = float(_autocorrelations(series, 1)[1])
    return (1 + r) / (1 - r)


def _length_and_period(series: Floats, kind: str, n: int) -> tuple[float, int]:
    """Seasons hide dependence from Politis and White's rule, so it is given each cycle's total.

    The best length grows as the cube root of n, which may be less than this series has.
    """
    size, period = len(series), period_of(series)
    whole = size - size % period
    cycles = series if period == 1 else series[:whole].reshape(-1, period).sum(axis=1)
    return 2.5 * period * politis_white(cycles, kind) * min(n / size, 1) ** (1 / 3), period


def period_of(series: Floats) -> int:
    """The lag at which the autocorrelation has risen most again, or 1 if chance could explain it.

    The test is at 1% over all the lags. Its variance is Bartlett's, for the lags before the first
    negative one. The products' own squares stand for 1 / n, or two outliers would make a season.
    """
    series = series[:_ENOUGH_FOR_SEASONS]
    n, most = len(series), min(len(series) // 4, _LONGEST_PERIOD)
    if most < 2 or series.min() == series.max():
        return 1
    centred = series - series.mean()
    centred /= largest(centred)
    size = 1 << (n + most).bit_length()
    spectra = np.abs(np.fft.rfft([centred, centred**2], size)) ** 2
    products, squares = np.fft.irfft(spectra, size)[:, : most + 1]
    correlations = products[1:] / products[0]
    lowest = np.minimum.accumulate(correlations[:-1]).clip(0)
    rises = correlations[1:] - lowest
    recalled = np.cumsum(np.square(correlations[:-1]) * (lowest > 0))
    variances = np.maximum(squares[2:] / products[0] ** 2, 1 / n) + 2 * recalled / n
    clear = rises * (rises > -ndtri(0.01 / most) * np.sqrt(variances))
    return int(clear.argmax()) + 2 if clear.any() else 1


def politis_white(series: Floats, kind: str) -> float:
    """The block length of Politis and White (2004), corrected by Patton and both (2009)."""
    n = len(series)
    quiet = max(5, int(math.log10(n)))
    most = min(math.ceil(math.sqrt(n)) + quiet, n - 1)
    if series.min() == series.max():
        return 1.0
    correlations = _autocorrelations(series, most)
    small = np.abs(correlations) < 2 * math.sqrt(math.log10(n) / n)
    calm = (lag for lag in range(1, most - quiet + 1) if small[lag : lag + quiet].all())
    reach = min(2 * next(calm, most), most)
    lags = np.arange(1, reach + 1)
    tapered = np.minimum(1, 2 * (1 - lags / reach)) * correlations[lags]
    slope, spectrum = 2 * float(lags @ tapered), 1 + 2 * float(tapered.sum())
    constant = 2 if kind == "stationary" else 4 / 3
    length = (2 * slope**2 / max(constant * spectrum**2, 1e-300) * n) ** (1 / 3)
    return float(min(length, math.ceil(min(3 * math.sqrt(n), n / 3))))


def _autocorrelations(series: Floats, most: int) -> Floats:
    """In stretches, to spare memory; and scaled, so that squares neither overflow nor vanish."""
    size = 1 << min(len(series) + most, max(8 * most, 2**15)).bit_length()
    step, spectrum = size - most, np.zeros(size // 2 + 1, complex)
    mean, scale = series.mean(), largest(series)
    for start in range(0, len(series), step):
        stretch = (series[start : start + size] - mean) / scale
        spectrum += np.fft.rfft(stretch[:step], size).conj() * np.fft.rfft(stretch, size)
    products = np.fft.irfft(spectrum, size)[: most + 1]
    return np.asarray(products / products[0])


def block_error(series: Floats, length: float) -> float:
    """The standard error of a series' total, from all circular blocks of one length."""
    n, size = len(series), max(1, round(length))
    centred = series - series.mean()
    running = np.cumsum(np.concatenate([[0], centred, centred[:size]]))
    sums = running[size : size + n] - running[:n]
    return math.sqrt(float(np.square(sums).sum()) / size / max(1 - size / n, 1 / n))


def _running_totals(features: Features) -> tuple[Floats, Floats]:
    """Totals, and running totals about their mean."""
    totals = np.sum([own.sum(axis=1, keepdims=True) for _, own in pieces(features)], axis=0)
    running = np.zeros((len(features), features.shape[1] + 1))
    for span, own in pieces(features):
        running[:, 1:][:, span] = own - totals / features.shape[1]
    return totals, np.cumsum(running, axis=1, out=running)


@dataclass(frozen=True)
class BlockSampler:
    units: Units
    key: int
    kind: str
    length: float

    @lazy
    def settings(self) -> tuple[int, float, Ints]:
        """The places a block may start, its length, and the guide to random lengths."""
        random = self.kind == "stationary" and self.length > 1
        guide = kernels.block_guide(float(self.length)) if random else np.empty(0, np.int64)
        short = int(self.length) - 1 if self.kind == "moving" else 0
        return len(self.units) - short, float(self.length), guide

    @lazy
    def _running(self) -> dict[int, tuple[Features, Floats, Floats]]:
        return {}

    def running(self, features: Features) -> tuple[Floats, Floats]:
        """Taken once, for every batch."""
        with _ONCE:
            if id(features) not in self._running:
                self._running[id(features)] = features, *_running_totals(features)
        return self._running[id(features)][1:]

    def __call__(self, first: int, count: int) -> Draw:
        return _Blocked(self, first, count)


class _Blocked(Draw):
    in_order = True

    def __init__(self, sampler: BlockSampler, first: int, count: int) -> None:
        self.units, self.length, self.sizes = sampler.units, count, sampler.units.sizes[None]
        self._sampler, self._settings = sampler, (sampler.key, first, sampler.settings)

    @lazy
    def picks(self) -> Ints:
        picks = np.empty((self.length, len(self.units)), np.int64)
        kernels.block_picks(*self._settings, picks)
        return picks

    def moments(self, features: Features, pairs: Ints | None) -> Moments:
        kinds, (totals, running) = len(features), self._sampler.running(features)
        products = NO_PAIRS
        if pairs is not None:
            wanted = np.concatenate([[(a, a) for a in range(kinds)], pairs])
            with_size = [(a, kinds) for a in range(kinds + 1)]  # The last is the size's square.
            products = np.concatenate([with_size, wanted])
        out, centres = (np.zeros((rows, self.length)) for rows in (kinds + len(products), kinds))
        kernels.block_totals(*self._settings, running, products, centres, out)
        shifts, by_size, crossed = np.split(out, [kinds, 2 * kinds + 1])
        if pairs is None:
            return Moments(shifts + totals, None)
        # Move the products from the `centres` to each resample's own mean.
        (left, right), moves = wanted.T, shifts / len(self.units) - centres
        by_size = by_size[:-1] - moves * by_size[-1] / 2
        scatter = crossed - moves[left] * by_size[right] - moves[right] * by_size[left]
        return Moments(shifts + totals, scatter)
