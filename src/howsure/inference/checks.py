"""Signs, in the replicates, that an interval cannot be trusted."""

import math
from collections.abc import Iterator

import numpy as np

from howsure.data.design import UNIT_NAMES
from howsure.inference import methods
from howsure.inference.closed import rows_to_bound
from howsure.inference.evidence import Evidence, Situation
from howsure.inference.influence import Deletions
from howsure.inference.intervals import Bounds, Interval
from howsure.inference.levels import tail_of
from howsure.inference.notes import Note, note
from howsure.inference.nulls import Null

TINY = 10


def of_size(situation: Situation) -> Iterator[Note]:
    if situation.fewest < TINY:
        place = " in one group" if len(situation.groups) > 1 and not situation.shared else ""
        unit = UNIT_NAMES[situation.dependence]
        yield note("tiny-sample", count=situation.fewest, unit=unit, place=place)
    elif situation.block and (blocks := int(situation.fewest / situation.block)) < 4:
        yield note("long-blocks", count=blocks)


def of_extremes(situation: Situation) -> Iterator[Note]:
    if any(situation.open_ends) and not situation.scheme_is_model:
        yield note("extreme", what="its minimum or maximum")


def of_undefined(defined: int, total: int) -> Iterator[Note]:
    if defined < total:
        yield note(
            "undefined-replicates", defined < 0.99 * total, count=total - defined, total=total
        )


def of_null(null: Null) -> Iterator[Note]:
    values = null.replicates
    yield from of_undefined(len(values), len(null.drawn))
    if len(values) and values.max() - values.min() <= null.tolerance:
        yield note("constant")


def of_interval(bounds: Bounds, interval: Interval, level: float) -> Iterator[Note]:
    evidence = bounds.evidence
    yield from of_size(evidence.situation)
    if bounds.method not in ("pooled", "padded"):
        yield from _of_replicates(evidence, bounds.method in methods.EXACT)
    yield from _of_tails(evidence)
    yield from of_undefined(len(evidence.replicates), len(evidence.drawn))
    yield from of_guards(bounds, level, interval)
    if bounds.method in methods.ACCELERATED and not evidence.constant:
        yield from of_grouping(evidence.situation, evidence.deletions)


def of_guards(bounds: Bounds, level: float, interval: Interval | None = None) -> Iterator[Note]:
    """Why an interval is wider than the resamples alone would make it."""
    evidence, tail = bounds.evidence, tail_of(level, bounds.alternative)
    if bounds.method == "pooled" and not all(side.error for side in evidence.sides):
        yield note("flat-group")
    if evidence.crossed and bounds.loses_denominator(tail):
        yield note("denominator", share=evidence.crossed)
    yield from _of_order(bounds, interval or bounds.interval(level), tail)


def of_grouping(situation: Situation, samples: list[Deletions]) -> Iterator[Note]:
    if groups := [len(each.units) for each in samples if each.grouped]:
        how = "blocks" if situation.block else "random groups"
        unit = UNIT_NAMES[situation.dependence]
        yield note("grouped-jackknife", False, groups=groups[0], how=how, unit=unit)


def _of_replicates(evidence: Evidence, exact: bool) -> Iterator[Note]:
    situation, (below, above) = evidence.situation, evidence.placing
    share = exact and situation.is_share
    if any(situation.open_ends):
        yield from of_extremes(situation)
        if situation.is_parametric and evidence.modelled is None:
            yield note("extreme", what="its minimum or maximum")
    elif evidence.constant:
        if not share and (situation.quantile is None or _is_flat(situation)):
            yield note("constant")
            return
    elif situation.scheme_is_model and min(below, above) < 0.001 and below + above > 0.99:
        yield note("off-centre")
    elif not exact and min(below, above) == 0 and situation.kind not in ("quantile", "spread"):
        yield note("extreme", what="the estimate")
    if below + above < 0.75 and not share and not any(situation.open_ends):
        what = "the standard error is" if exact else "the interval is"
        yield note("tied", not exact, share=1 - below - above, what=what)


def _is_flat(situation: Situation) -> bool:
    assert situation.quantile is not None
    least, most = situation.quantile.at(np.array([0, situation.quantile.n - 1]))
    return bool(least == most)


def _of_tails(evidence: Evidence) -> Iterator[Note]:
    """A variance's relative error is sqrt((kurtosis - 1) / n)."""
    situation = evidence.situation
    if situation.kind not in ("variance", "deviation") or situation.dependence != "rows":
        return
    power = 2 if situation.kind == "deviation" else 1
    sides = zip(situation.groups, evidence.sides, strict=True)
    found = [1 + g.effective * (power * s.error / s.estimate) ** 2 for g, s in sides if s.estimate]
    # With many rows the tail has been seen, and the variance is known well in spite of it.
    if found and max(found) > max(6, situation.fewest / 500):
        yield note("heavy-tail", kurtosis=max(found))


def _of_order(bounds: Bounds, interval: Interval, tail: float) -> Iterator[Note]:
    situation = bounds.evidence.situation
    ends = {"below": (interval.low, "less"), "above": (interval.high, "greater")}
    sides = [k for k, (end, free) in ends.items() if math.isinf(end) and bounds.alternative != free]
    if situation.q is not None and sides and max(situation.unseen) > tail:
        needed = rows_to_bound(situation.q, tail)
        yield note("unbounded", side=" or ".join(sides), needed=needed)
