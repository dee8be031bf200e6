"""Exact order statistics near a quantile, found without collecting the column.

A resample's quantile is an order statistic of the sample, within a few standard deviations of
the estimate's rank. So a column that is exact in that band, and flat elsewhere, resamples alike.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.arrays import Floats, Ints, at
from howsure.errors import HowsureError
from howsure.sources.dask.features import Recipe
from howsure.sources.dask.graph import Partitions, changed_data
from howsure.sources.dask.partition import Partition, on_partition
from howsure.sources.dask.survey import Cell

# A rank lies further out than this less than once in 1e18 resamples (Bernstein's inequality).
DEVIATIONS, SLACK = 9.2, 48
MAX_VALUES = 100_000_000

Place = tuple[int, int]  # A cell, and one of the ordered columns.


@dataclass(frozen=True)
class Seen:
    """What lies round a bracket. `values` are every so-manyth of those strictly inside it."""

    rows: int
    below: int  # At or under its low end.
    values: Floats
    least: float
    most: float

    def __add__(self, other: "Seen") -> "Seen":
        values = np.concatenate([self.values, other.values])
        ends = min(self.least, other.least), max(self.most, other.most)
        return Seen(self.rows + other.rows, self.below + other.below, values, *ends)


@dataclass(frozen=True)
class Bracket:
    """Ranks `first` to `last` lie from `low` to `high`, with at most `inside` values between."""

    first: int
    last: int
    partitions: int
    inside: int
    low: float = -math.inf
    high: float = math.inf

    @property
    def budget(self) -> int:
        """The most values that a pass may send."""
        return max(3 * (self.last - self.first + 1), 128 * self.partitions)

    @property
    def stride(self) -> int:
        return max(1, -(-self.inside // self.budget))

    def look(self, ordered: Floats) -> Seen:
        start, stop = ordered.searchsorted(self.low, "right"), ordered.searchsorted(self.high)
        values = ordered[start:stop][self.stride - 1 :: self.stride].copy()
        return Seen(len(ordered), int(start), values, ordered[0], ordered[-1])

    def narrowed(self, seen: Seen) -> "Bracket":
        """Each value seen stands for `stride`, and each partition may hide fewer than that."""
        values, stride = np.sort(seen.values), self.stride
        hidden = self.partitions * (stride - 1)
        lower = min((self.first - seen.below - hidden) // stride, len(values) - 1)
        upper = max((self.last - seen.below) // stride, 0)
        inside = min(upper, len(values)) * stride + hidden - max(lower + 1, 0) * stride
        low = float(values[lower]) if lower >= 0 else self.low
        high = float(values[upper]) if upper < len(values) else self.high
        return replace(self, inside=max(inside, 0), low=low, high=high)

    def band(self, seen: Seen) -> Floats:
        """The values of its ranks, once the stride is 1."""
        values = np.concatenate([[self.low], np.sort(seen.values), [self.high]])
        return values.take(np.arange(self.first, self.last + 1) - seen.below + 1, mode="clip")


def _brackets(levels: Sequence[float], cell: Cell) -> Iterator[Bracket]:
    """One for each quantile, less overlaps."""
    n, done = cell.rows, 0
    for q in sorted(levels):
        reach = math.ceil(DEVIATIONS * math.sqrt(n * q * (1 - q))) + SLACK
        first, last = max(int(q * n) - reach, done), min(int(q * n) + reach, n - 1)
        if first <= last:
            yield Bracket(first, last, cell.partitions, n)
            done = last + 1


def _look(
    recipe: Recipe, brackets: dict[Place, list[Bracket]], part: Partition, _: int
) -> dict[tuple[Place, int], Seen]:
    found: dict[tuple[Place, int], Seen] = {}
    for column, node in enumerate(recipe.question.ordered if len(part) else ()):
        [values] = next(iter(part.inputs(recipe.question.terms_of(node)).values())).columns
        for cell, rows in recipe.rows(part).items():
            if own := brackets.get((cell, column)):
                ordered = np.sort(at(values, rows))
                found |= {((cell, column), each.first): each.look(ordered) for each in own}
    return found


def banded_columns(
    recipe: Recipe, partitions: Partitions, cells: list[Cell], levels: list[Sequence[float]]
) -> dict[Place, tuple[Floats, Ints]]:
    """The values of each stand-in column, and how many rows each stands for."""
    waiting = {
        (number, column): list(_brackets(each, cell))
        for number, cell in enumerate(cells)
        for column, each in enumerate(levels)
    }
    _check_size(waiting)
    known: dict[Place, dict[int, Floats]] = {place: {} for place in waiting}
    while waiting:
        work = functools.partial(_look, recipe, waiting)
        found: Any = partitions.reduce(functools.partial(on_partition, recipe.question, work))
        asked, waiting = waiting, {}
        for place, bracket in ((place, each) for place, own in asked.items() for each in own):
            seen = found.get((place, bracket.first))
            if seen is None or seen.rows != cells[place[0]].rows:
                raise changed_data()
            if bracket.stride > 1:
                waiting.setdefault(place, []).append(bracket.narrowed(seen))
            else:
                ends = {0: np.array([seen.least]), seen.rows - 1: np.array([seen.most])}
                known[place] = ends | known[place] | {bracket.first: bracket.band(seen)}
    return {place: _filled(runs) for place, runs in known.items()}


def _check_size(brackets: dict[Place, list[Bracket]]) -> None:
    if sum(min(b.budget, b.inside) for own in brackets.values() for b in own) > MAX_VALUES:
        raise HowsureError(
            f"These quantiles would need more than {MAX_VALUES:,} values in memory. "
            "Ask for fewer quantiles or segments at a time."
        )


def _filled(runs: dict[int, Floats]) -> tuple[Floats, Ints]:
    """Runs of values by their first rank. The ranks between two runs go to their near ends."""
    ranks = np.concatenate([np.arange(first, first + len(run)) for first, run in runs.items()])
    ranks, places = np.unique(ranks, return_index=True)
    edges = np.concatenate([[0], (ranks[:-1] + ranks[1:]) // 2 + 1, [ranks[-1] + 1]])
    values, starts = np.unique(np.concatenate(list(runs.values()))[places], return_index=True)
    return values, np.add.reduceat(np.diff(edges), starts)
