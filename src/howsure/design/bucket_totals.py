"""Hash a sample in memory into buckets, and turn a draw of those into the sample's totals."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from howsure.arrays import Bools, Floats, Ints, at
from howsure.design.draws import Draw, Moments
from howsure.design.units import Units
from howsure.kernels import buckets as kernels

# A pass over consecutive spans of the units, with the features (feature, unit) of each.
Pass: TypeAlias = Callable[[], Iterable[tuple[slice, Floats]]]

RARE = 1000  # A stratum of up to this many units keeps them, if there is room.
_MOST_RARE = 200
_HASHES_PER_BINOMIAL = 16  # What they cost. A unit with more copies is shared out by binomials.


class BucketTotals:
    """`units` has the rare strata's own units, and then one stratum of `count` buckets.

    The other strata share the buckets. Each unit's features are measured from its stratum's mean,
    so that a resample has the stratified variance, however many strata there are.

    Buckets differ in size. A resample's totals are scaled to the sample's number of units, which
    makes them ratio estimates: N times the drawn total over the drawn size.
    """

    def __init__(self, sample: Units, features: Pass, kinds: int, count: int, key: int) -> None:
        self.count = min(count, sample.total)
        self._sample = sample
        self._kinds = kinds
        self._key = key
        self._is_rare = _rare_strata(sample, self.count // 2)
        self._hashed = int(sample.sizes[~self._is_rare].sum())
        lengths = np.diff(sample.bounds)[self._is_rare]
        self.units = Units(np.cumsum([0, *lengths, self.count]), self._copies())
        self.features = self._add_up(features)

    def _copies(self) -> Ints | None:
        sample = self._sample
        if sample.copies is None or not self._is_rare.any():
            return None
        own = sample.copies[np.repeat(self._is_rare, np.diff(sample.bounds))]
        return np.concatenate([own, np.ones(self.count, np.int64)])

    def _add_up(self, features: Pass) -> Floats:
        """Rows of the buckets' totals and of their sizes; then any of the rare units' features."""
        sample, totals = self._sample, np.zeros((self._kinds + 1, self.count))
        centre = _Centring(sample, features, ~self._is_rare) if len(sample.sizes) > 1 else None
        rare, position = [], 0
        for span, values in features():
            copies = None if sample.copies is None else sample.copies[span]
            if centre:
                strata = _strata_of(sample, span)
                if (kept := self._is_rare[strata]).any():
                    rare.append(values[:, kept])
                    values, strata, copies = values[:, ~kept], strata[~kept], at(copies, ~kept)
                values = centre(values, strata)
            position += self._add(np.ascontiguousarray(values), copies, position, totals)
        if not rare:
            return totals
        own = np.concatenate(rare, axis=1)
        before, after = np.zeros((len(totals), own.shape[1])), np.zeros((len(own), self.count))
        return np.block([[before, totals], [own, after]])

    def _add(self, values: Floats, copies: Ints | None, first: int, totals: Floats) -> int:
        """Hash by position, never by value, which would put tied rows together."""
        if copies is None:
            homes = np.arange(first, first + values.shape[1])
            if self._sample.total > self.count:  # Or each is a bucket of its own.
                kernels.hashed(self._key, first, self.count, homes)
            kernels.add_units(homes, values, totals)
            return len(homes)
        heavy = copies > _HASHES_PER_BINOMIAL * self.count
        kernels.add_copies(self._key, first, copies * ~heavy, values, totals)
        rng = np.random.default_rng([self._key, first])
        for unit in np.flatnonzero(heavy):
            shares = rng.multinomial(copies[unit], np.full(self.count, 1 / self.count))
            totals += np.outer([*values[:, unit], 1], shares)
        return int(copies.sum())

    def moments(self, draw: Draw, pairs: Ints | None) -> Moments:
        """As `Draw.moments` would give them for the sample's own units."""
        kinds, has_rare = self._kinds, len(self.units.sizes) > 1
        listed = None if pairs is None else self._with_sizes(pairs, has_rare)
        drawn = draw.moments(self.features, listed)
        means = drawn.totals[:kinds] / drawn.totals[kinds]
        totals = self._hashed * means + (drawn.totals[kinds + 1 :] if has_rare else 0)
        if pairs is None or drawn.scatter is None:
            return Moments(totals, None)
        variances, by_size, crossed, rare = np.split(
            drawn.scatter, np.cumsum([len(self.features), kinds, len(pairs)])
        )
        # The covariance of S - mean * size for two features, from those of S and of the size.
        left, right = np.concatenate([np.tile(np.arange(kinds), (2, 1)), pairs.T], axis=1)
        raw = np.concatenate([variances[:kinds], crossed])
        scatter = raw - means[left] * by_size[right] - means[right] * by_size[left]
        scatter += means[left] * means[right] * variances[kinds]
        scatter *= np.abs(scatter) > 1e-12 * np.abs(raw)  # Less is the rounding of a constant.
        scatter *= np.square(self._hashed / drawn.totals[kinds])
        if has_rare:
            scatter += np.concatenate([variances[kinds + 1 :], rare])
        return Moments(totals, scatter)

    def _with_sizes(self, pairs: Ints, has_rare: bool) -> Ints:
        """Each feature with the size; the pairs asked for; and the same of the rare units."""
        kinds = self._kinds
        by_size = np.column_stack([np.arange(kinds), np.full(kinds, kinds)])
        return np.concatenate([by_size, pairs, *[pairs + kinds + 1] * has_rare])


def _rare_strata(sample: Units, room: int) -> Bools:
    """The smallest strata, up to the greatest size at which all so small fit in the room."""
    sizes, strata = np.unique(sample.sizes, return_counts=True)
    fit = (sizes <= RARE) & (np.cumsum(sizes * strata) <= room) & (np.cumsum(strata) <= _MOST_RARE)
    return np.asarray(sample.sizes <= sizes[fit].max(initial=0))


def _strata_of(sample: Units, span: slice) -> Ints:
    first, last = np.searchsorted(sample.bounds, [span.start, span.stop - 1], side="right") - 1
    lengths = np.diff(sample.bounds[first : last + 2].clip(span.start, span.stop))
    return np.repeat(np.arange(first, last + 1), lengths)


class _Centring:
    """Moves each stratum that is `shared` to their common mean.

    Distances from a stratum's own mean are stretched by sqrt(n / (n - 1)), which matters if there
    are very many small strata.
    """

    def __init__(self, sample: Units, features: Pass, shared: Bools) -> None:
        totals: Floats | None = None
        for span, values in features():
            totals = np.zeros((len(values), len(sample.sizes))) if totals is None else totals
            strata = _strata_of(sample, span)
            starts = np.flatnonzero(np.diff(strata, prepend=-1))
            counted = values if sample.copies is None else values * sample.copies[span]
            totals[:, strata[starts]] += np.add.reduceat(counted, starts, axis=1)
        assert totals is not None
        self._means = totals / sample.sizes
        self._common = totals[:, shared].sum(axis=1, keepdims=True) / sample.sizes[shared].sum()
        self._stretch = np.sqrt(sample.sizes / np.maximum(sample.sizes - 1, 1))

    def __call__(self, values: Floats, strata: Ints) -> Floats:
        distances = values - self._means.take(strata, axis=1)
        return np.asarray(self._common + self._stretch[strata] * distances)
