"""The profile likelihood of a statistic of a table of counts, such as an odds ratio.

The counts are moved in proportion to their influence, along Stein's least favourable family
(DiCiccio and Romano, 1990). For an odds ratio that is its exact profile likelihood.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import xlogy

from howsure.arrays import Array, Floats, Ints
from howsure.design.draws import CountDraw, Draw, Original
from howsure.design.units import Units
from howsure.inference.jackknife import centre_within_strata

Scale: TypeAlias = Callable[[Floats], Floats]

MOST_CELLS = 16
# Where the statistic is evaluated: most closely where the usual levels need it.
_ROOTS = np.r_[0.4, 0.8, 1.2, 1.5:2.85:0.1, 3, 3.3, 3.6, 4, 4.5, 5, 6, 7, 8.3]
_FRACTIONS = 1 - np.geomspace(1, 1e-4, 400)  # Of the way to where a cell is empty.


class Profile(NamedTuple):
    """Signed roots of the likelihood ratio statistic, and the statistic's values there.

    Both rise. The first and last are for the tables in which a cell has become empty.
    """

    roots: Floats
    values: Floats


def are_two_valued(columns: Iterable[Array]) -> bool:
    parts = (part for column in columns for part in (column[:64], column))  # Most fail at once.
    others = (part[part != part[0]] for part in parts)
    return all((each == each[:1]).all() for each in others)


class Table:
    """Independent samples whose units fall into a few cells. One unit stands for each cell."""

    def __init__(self, samples: Sequence[Units], columns: Mapping[int, Sequence[Array]]) -> None:
        """`columns` has a value for each unit, of each sample that is read."""
        self._samples, self._examples = samples, dict[int, Ints]()
        counts, strata = [], []
        for sample, own in columns.items():
            units = samples[sample]
            key = units.stratum
            for column in own:
                key = 2 * np.unique(key, return_inverse=True)[1] + (column != column[0])
            _, first, cell = np.unique(key, return_index=True, return_inverse=True)
            self._examples[sample] = first
            counts.append(np.bincount(cell, units.repeats()).astype(np.int64))
            strata.append(np.bincount(units.stratum[first]))
        self.cells = Units(np.append(0, np.cumsum(np.concatenate(strata))), np.concatenate(counts))

    @property
    def is_full(self) -> bool:
        """No row stands for an empty cell, so resamples and the likelihood both rule it out."""
        return bool(np.isin(np.diff(self.cells.bounds), (2, 4, 8, 16)).all())

    def draws(self, counts: Floats) -> list[Draw]:
        """For tables with these counts, by table and cell."""
        found: list[Draw] = [Original(units) for units in self._samples]
        for sample, examples in self._examples.items():
            own = np.zeros((len(counts), len(self._samples[sample])))
            own[:, examples], counts = np.split(counts, [len(examples)], axis=1)
            found[sample] = CountDraw(self._samples[sample], own)
        return found


def profile_of(
    table: Table, statistic: Callable[[list[Draw]], Floats], estimate: float, times: int
) -> Profile | None:
    """Counts are taken so many `times`, which lets whole rows stand for fractions of one.

    None if that changes the statistic: it may be a total, or a function that reads more than the
    table has. None too if no cell has any influence, or if the statistic turns back on the way,
    as an absolute value does at 0 and a ratio does at a pole.
    """
    cells = table.cells
    if len(cells) > MOST_CELLS or not table.is_full:
        return None
    counts = times * cells.repeats()
    values = statistic(table.draws(counts + np.eye(len(cells) + 1, len(cells), -1)))
    influence = centre_within_strata(values[1:] - values[0], cells)
    tolerance = 1e-3 * np.abs(influence).max()
    if not (abs(values[0] - estimate) < tolerance < np.inf):
        return None
    sides = []
    for sign in (-1, 1):
        tables = _moved(counts, sign * influence, cells)
        reached = np.nan_to_num(sign * statistic(table.draws(tables)), nan=np.inf, posinf=np.inf)
        farthest = np.maximum.accumulate(np.maximum(reached, sign * estimate))
        # Rounding to whole rows may take back a little.
        turns_back = (reached + tolerance < (sign * estimate + 3 * farthest) / 4).any()
        if turns_back or not (farthest[:-1] > sign * estimate + tolerance).any():
            return None
        sides.append(sign * np.array([_roots(tables, cells), farthest]))
    return Profile(*np.hstack([sides[0][:, ::-1], [[0], [estimate]], sides[1]]))


def _moved(counts: Floats, influence: Floats, cells: Units) -> Floats:
    """Tables of whole counts near each of `_ROOTS`, and then the one with an empty cell."""
    whole_way = counts * influence / -influence.min()
    roots = _roots(counts + _FRACTIONS[:, None] * whole_way, cells)
    fractions = np.append(np.interp(_ROOTS, roots, _FRACTIONS), 1)
    tables = np.rint(counts + fractions[:, None] * whole_way)
    return np.asarray(tables[np.unique(_roots(tables, cells), return_index=True)[1]])


def _roots(tables: Floats, cells: Units) -> Floats:
    """Of the likelihood ratio statistic, for the observed counts against each table's shares."""
    observed, totals = cells.repeats(), np.add.reduceat(tables, cells.bounds[:-1], axis=1)
    expected = tables * (cells.sizes / totals)[:, cells.stratum]
    return np.asarray(np.sqrt(np.maximum(-2 * xlogy(observed, expected / observed).sum(axis=1), 0)))
