"""The time that a total of part of a series is taken over.

That time is fixed, but blocks draw more or less of it. So a resample's total is rescaled to it.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from howsure.arrays import Floats, Ints, distinct
from howsure.design.layout import Layout
from howsure.design.units import Design


def durations_of(design: Design, layout: Layout) -> list[Floats]:
    """For each group, the time that each unit stands for. Empty if every resample has the same."""
    each = np.ones(len(layout.units))
    if design.time_points is not None:
        held = np.concatenate([rows.of(design.time_points) for rows in layout.parts])
        each = _with_gaps(distinct(held)[0])
    if periods := _periods(layout):
        units = np.arange(len(each))
        return [each * ((period.start <= units) & (units < period.stop)) for period in periods]
    return [] if (each == 1).all() else [each] * len(layout.parts)


def are_separate(periods: Iterable[range]) -> bool:
    """Whether no two of them overlap."""
    in_order = sorted(periods, key=lambda each: each.start)
    return all(before.stop <= after.start for before, after in pairwise(in_order))


def _periods(layout: Layout) -> list[range]:
    """The time points of each group, if they are separate periods."""
    times = [rows.unit for rows in layout.parts if rows.unit is not None and len(rows.unit)]
    periods = [range(each.min(), each.max() + 1) for each in times]
    return periods if are_separate(periods) and len(periods) == len(layout.parts) > 1 else []


def _with_gaps(held: Ints) -> Floats:
    """A domain's time points, each with the time until the next, unless they keep to a calendar.

    Rainy days vary in number. Mondays or Decembers do not: their gaps are in step with their runs.
    """
    steps = np.diff(held, append=held[-1] + 1).astype(np.float64)
    ends = np.flatnonzero(steps > 1)
    whole = slice(int(held[0] == 0), None)  # The series' start may cut the first run short.
    runs, gaps = np.diff(ends, prepend=-1)[whole], steps[ends][whole] - 1
    is_regular = (gaps * runs.sum() >= 2 / 3 * runs * gaps.sum()).all()
    return np.ones(len(held)) if is_regular else steps
