"""Find the groups that a comparison or test is about, and match their pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.arrays import Ints
from howsure.data.columns import Column
from howsure.data.design import split
from howsure.data.table import stack_groups, to_table
from howsure.engine.problem import Problem
from howsure.errors import HowsureError, listing, unknown
from howsure.inference.notes import Note, note
from howsure.preparation.designs import Named, check_units
from howsure.preparation.options import Settings
from howsure.preparation.problems import Frame, Segment, prepare
from howsure.statistics.terms import columns_in, read_terms

MAX_GROUPS = 1000


@dataclass(frozen=True)
class Arms:
    """One segment's usable groups with their rows, baseline first; and why any other is not."""

    segment: Segment
    rows: dict[Any, Ints]
    unusable: dict[Any, Note]


@dataclass(frozen=True)
class Grouping:
    problem: Problem
    codes: Ints
    labels: list[Any]
    baseline: Any
    pair: Column | None

    @property
    def others(self) -> list[Any]:
        return [label for label in self.labels if label != self.baseline]

    def split(self, segment: Segment) -> dict[Any, Ints]:
        parts = dict(
            zip(self.labels, split(self.codes, len(self.labels), segment.rows), strict=True)
        )
        return {label: parts[label] for label in (self.baseline, *self.others)}

    def arms(self, segment: Segment) -> Arms:
        rows = self.split(segment)
        if self.pair is not None:
            rows, segment = _matched(rows, self.pair, segment)
        unusable = {}
        for label, each in rows.items():
            try:
                check_units(
                    self.problem.design, self.problem.dependence, each, f" in group {label!r}"
                )
            except HowsureError as error:
                unusable[label] = note("unusable", reason=str(error))
                if not segment.label or label == self.baseline or len(unusable) == len(rows) - 1:
                    raise
        return Arms(segment, {k: each for k, each in rows.items() if k not in unusable}, unusable)


def _matched(
    rows: dict[Any, Ints], pair: Column, segment: Segment
) -> tuple[dict[Any, Ints], Segment]:
    """Keep the ids that every group has, in the order of the ids."""
    present = {label: each for label, each in rows.items() if len(each)}
    codes, ids = pair.take(np.concatenate([*present.values(), np.empty(0, int)])).factor()
    found = np.split(codes, np.cumsum([len(each) for each in present.values()])[:-1])
    for label, each in zip(present, found, strict=False):
        if (seen := np.bincount(each)).max() > 1:
            raise HowsureError(
                f"The pair id {ids[seen.argmax()]!r} occurs {seen.max()} times in group {label!r}. "
                "A pair is one row of each group. For repeated measures, use cluster instead."
            )
    complete = np.bincount(codes) == len(present)
    kept = {
        label: each[complete[own]][np.argsort(own[complete[own]])]
        for (label, each), own in zip(present.items(), found, strict=False)
    }
    if lost := int(np.count_nonzero(~complete[codes])):
        names = [ids[place] for place in np.flatnonzero(~complete)]
        unmatched = note("unmatched-pairs", count=len(names), ids=listing(names, 8))
        segment = replace(
            segment, dropped=segment.dropped + lost, notes=(*segment.notes, unmatched)
        )
    return rows | kept, segment


def holds_columns(data: Mapping[Any, Any], statistic: Any) -> bool:
    """Whether a mapping is one table, because the statistic reads its items as columns."""
    if len(data) < 2 or any(to_table(item).form != "array" for item in data.values()):
        return len(data) == 1
    try:
        return bool(set(columns_in(read_terms(statistic, [""]))) & set(map(str, data)))
    except HowsureError:  # A bare name that takes several columns.
        return True


def prepare_groups(
    data: Any, statistic: Any, settings: Settings, baseline: Any
) -> tuple[Grouping, Frame]:
    more: Named = {}
    if settings.group is not None:
        table, given = to_table(data), None
    elif isinstance(data, Mapping):
        table, column = stack_groups(data)
        more["group"], given = [column], list(data)
    else:
        raise HowsureError(
            "Say which rows are in which group: set group to a column, or give the samples as a "
            "mapping, as in {'old': a, 'new': b}."
        )
    if settings.pair is True:
        more["pair"] = [
            _positions(more["group"][0] if given else table.option("group", settings.group))
        ]
    return grouping_of(*prepare(table, statistic, settings, more), baseline, given)


def grouping_of(
    problem: Problem, frame: Frame, baseline: Any, given: list[Any] | None = None
) -> tuple[Grouping, Frame]:
    [column] = frame.named["group"]
    codes, labels = (column.values, given) if given else column.factor()
    _check_count(labels, column)
    pair = frame.named["pair"][0] if "pair" in frame.named else None
    return Grouping(problem, codes, labels, baseline_among(baseline, labels), pair), frame


def _positions(group: Column) -> Column:
    """With `pair=True`, rows are matched by their place in their group."""
    codes, labels = group.factor()
    parts, places = split(codes, len(labels)), np.empty(len(codes), np.int64)
    if len({len(rows) for rows in parts}) > 1:
        raise HowsureError(
            f"pair=True matches rows by position, but the groups have {listing(map(len, parts))} "
            "rows. Make them equal, or set pair to a column of ids."
        )
    for rows in parts:
        places[rows] = np.arange(len(rows))
    return Column("position", places)


def _check_count(labels: list[Any], column: Column) -> None:
    if len(labels) < 2:
        raise HowsureError(
            f"There is only one group, {labels[0]!r}, in the rows in use. Check {column.name!r} "
            "and any where; for one sample, use bootstrap."
        )
    if len(labels) > MAX_GROUPS:
        raise HowsureError(
            f"{column.name!r} has {len(labels):,} groups, and the limit is {MAX_GROUPS:,}. "
            "For ids, use cluster or pair instead."
        )


def baseline_among(baseline: Any, labels: list[Any]) -> Any:
    if baseline is None or baseline in labels:
        return labels[0 if baseline is None else labels.index(baseline)]
    for spelling in (str, lambda label: str(label).strip().casefold()):
        if len(found := [x for x in labels if spelling(x) == spelling(baseline)]) == 1:
            return found[0]
    raise unknown("group", baseline, labels, "the rows in use")
