"""Decide whether the rows in use are a domain of a larger design, and measure that design.

The number of units that fall in a domain is random. That adds to the variance of any total, and
of any statistic under strata. Otherwise it changes nothing, and the rows are resampled alone.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from howsure.arrays import Ints, at, distinct, lies_within
from howsure.data.columns import Column
from howsure.design.units import Design
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.expressions import arithmetic
from howsure.options import Settings
from howsure.schemes.multiway import Multiway
from howsure.sources.designs import MAX_COUNT, Named, codes_of, present_in, times_of
from howsure.sources.probes import Probe
from howsure.sources.selection import Selection
from howsure.statistics.terms import Term, calls_in


def as_domain(
    model: ModelFrame, named: Named, selection: Selection, settings: Settings
) -> ModelFrame:
    """`named` has the options' columns for the whole table."""
    if model.scheme.draws == "values":
        return model
    if model.scheme.is_serial:
        if (settings.where is None and "by" not in named) or not any(map(_is_total, model.terms)):
            return model
        times = at(_time_points(named, selection.table.length), selection.kept)
        return replace(model, design=replace(model.design, time_points=times))
    if not (is_part(named, selection, settings) or "group" in named):
        return model
    if model.design.factors:
        levels = (len(column.present().factor()[1]) for column in named["cluster"])
        return replace(model, scheme=Multiway(tuple(levels))) if has_totals(model) else model
    if "strata" in named or has_totals(model):
        return replace(model, design=whole_design(named, selection, settings))
    return model


def _time_points(named: Named, length: int) -> Ints:
    """Each row's place among the whole table's times."""
    places = np.arange(length)
    if "time" in named:
        known = np.flatnonzero(present_in(named["time"]))
        places[known] = distinct(times_of(named["time"][0].take(known)))[1]
    return places


def is_part(named: Named, selection: Selection, settings: Settings) -> bool:
    """Under a design, rows with a missing value were sampled too."""
    has_design = any(option in named for option in ("strata", "cluster", "weights"))
    lost_rows = has_design and selection.kept is not None
    return settings.where is not None or "by" in named or lost_rows


def whole_design(named: Named, selection: Selection, settings: Settings) -> Design:
    """The design of the rows in use, with the size of each one's stratum if they are a domain."""
    design, length = selection.design, selection.table.length
    joint = "group" in named and groups_are_domains(
        named,
        settings,
        "cluster" in named and not _nests(named["cluster"], named["group"]),
        lambda: _units_in(named, named["group"], length)[1],
    )
    if not (joint or is_part(named, selection, settings)):
        return design
    fixed = [*named.get("strata", ()), *(() if joint else named.get("group", ()))]
    stratum, sizes = _units_in(named, fixed, length)
    sizes = sizes[at(stratum, selection.kept)] if fixed else np.broadcast_to(sizes, design.length)
    return replace(design, stratum_sizes=sizes, groups_are_domains=joint)


def groups_are_domains(
    named: Named, settings: Settings, share_clusters: bool, sizes_of_groups: Callable[[], Ints]
) -> bool:
    """Whether they fell as they did in one sample. Otherwise the design fixed their sizes."""
    if "pair" in named or share_clusters:
        return True
    if settings.group is None:  # They came as separate samples.
        return False
    if "strata" in named:  # A survey has weights, and an experiment in blocks has none.
        return "weights" in named and not _nests(named["strata"], named["group"])
    sizes = sizes_of_groups()
    return bool(sizes.min() < sizes.max())  # Equal sizes are seldom chance.


def _nests(inner: Sequence[Column], outer: Sequence[Column]) -> bool:
    known = present_in([*inner, *outer])
    return lies_within(codes_of(inner, known), codes_of(outer, known))


def _units_in(named: Named, fixed: Sequence[Column], length: int) -> tuple[Ints, Ints]:
    """Each row's combination of the `fixed` columns, and the units that each combination has."""
    binding, counts = named.get("cluster") or named.get("pair") or [], named.get("counts", [])
    if not (columns := [*fixed, *binding, *counts]):
        return np.broadcast_to(0, length), np.array([length])
    known = present_in(columns)  # A row that cannot be placed is no part of the design.
    if counts:
        known &= (counts[0].floats() > 0) & (counts[0].floats() <= MAX_COUNT)
    stratum = np.zeros(length, np.int64)
    if fixed:
        stratum[known] = codes_of(fixed, known)
    own, kinds = stratum[known], int(stratum.max()) + 1
    if binding:
        return stratum, np.bincount(distinct(codes_of(binding, known) * kinds + own)[0] % kinds)
    return stratum, np.bincount(own, counts[0].floats()[known] if counts else None).astype(np.int64)


def has_totals(model: ModelFrame) -> bool:
    """Whether some term grows with the number of rows. A ratio of two sums does not."""
    if any(map(_is_total, model.terms)):
        return True
    if model.form is None:
        return False
    return Probe(model.functions, model.vectorized).grow_with_rows(model.form, model.design.weights)


def _is_total(term: Term) -> bool:
    """Give its statistics arbitrary values, and see whether doubling the sums changes it."""
    calls = calls_in([term])
    sums = [c for c in calls if c.statistic.kind == "sum"]
    if not sums:
        return False
    values = {call: np.sqrt([place + 2.0]) for place, call in enumerate(calls)}
    doubled = values | {call: 2 * values[call] for call in sums}
    with np.errstate(all="ignore"):
        once, twice = (arithmetic.value_of(term.tree, v.__getitem__) for v in (values, doubled))
    return not math.isclose(once[0], twice[0])
