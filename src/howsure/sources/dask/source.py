"""The source for a Dask frame."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from howsure.arrays import Ints
from howsure.data.columns import Column
from howsure.errors import HowsureError
from howsure.estimators.plug_in.estimator import BoundTerms
from howsure.estimators.plug_in.quantities import Quantity, quantities_of
from howsure.estimators.plug_in.samples import BoundStatistic, Sample
from howsure.options import Settings
from howsure.schemes.keys import derive
from howsure.sources.base import Groups, Source
from howsure.sources.dask.digest import Digest
from howsure.sources.dask.graph import Partitions
from howsure.sources.dask.partition import Label
from howsure.sources.dask.question import Question, ask
from howsure.sources.dask.reference import Reference
from howsure.sources.dask.summary import DigestSummary
from howsure.sources.dask.survey import Survey, take_survey
from howsure.sources.designs import check_units
from howsure.sources.groups import baseline_among
from howsure.sources.rows import nothing_left
from howsure.sources.selection import Segment, Selection, of_dropped


class DaskSource(Source):
    """The model frame holds the reference rows. The samples hold the totals of all rows."""

    is_thread_safe = False  # Each pass over the partitions serves all segments at once.

    def __init__(self, data: Any, statistic: Any, settings: Settings, baseline: Any) -> None:
        question, frame = ask(data, statistic, settings)
        partitions = Partitions(frame, settings.workers)
        survey = take_survey(question, partitions)
        if not survey.cells:
            raise _no_rows(question, survey)
        reference = Reference(question, survey, settings)
        cells = _cells_by_segment(reference)
        keys = [derive(settings.seed, "cell", *map(str, label)) for label in reference.labels]
        self._digest = Digest(reference, partitions, list(_arms(reference, cells, baseline)), keys)
        segments = list(_segments(reference, cells))
        part, model = reference.part, reference.model
        named = {option: part.named(option) for option in question.options}
        labels = np.array(list(survey.lost_groups), object)
        lost = Column("group", np.arange(len(labels)), labels)
        super().__init__(
            model, Selection(part.table, None, named, model.design, None, segments, lost)
        )

    def bind(self, groups: Groups, key: int, pairs: Sequence[tuple[Any, Any]] = ()) -> BoundTerms:
        """A group has one sample for its totals, and one for each column of order statistics."""
        digest = self._digest
        keys: dict[Sample, int] = {}
        homes: dict[BoundStatistic, tuple[Sample, int]] = {}
        terms = {}
        for label, rows in groups.items():
            cell, named = digest.reference.cell_of(rows), dict[str, Quantity]()
            for place, (sample, part) in enumerate(digest.homes[cell]):
                keys.setdefault(sample, derive(key, "group", str(label), place))
                named |= {q.name: q for q in quantities_of(sample, part, list(keys).index(sample))}
                homes |= dict.fromkeys(sample.by_group[part].values(), (sample, cell))
            terms[label] = [named[term.name] for term in self.model.terms]
        for sample in keys:
            sample.units.check_varied(self.model.dependence)
        summary = DigestSummary(digest, homes, list(groups.values()))
        return BoundTerms(list(keys), list(keys.values()), terms, summary)


def _no_rows(question: Question, survey: Survey) -> HowsureError:
    if "counts" in question.options and survey.length and not (survey.lacking or question.where):
        return HowsureError("counts is 0 in every row. Check the column.")
    return nothing_left(survey.length, survey.lacking)


def _cells_by_segment(reference: Reference) -> dict[Label, list[int]]:
    """A segment whose rows were all dropped has no cells."""
    types = [column.type for column in reference.part.named("by")]

    def in_order(label: Label) -> list[Any]:
        return [each.sort_key(cell) for each, cell in zip(types, label, strict=True)]

    found: dict[Label, list[int]] = {}
    for cell, label in enumerate(reference.labels):
        found.setdefault(label[: len(types)], []).append(cell)
    empty = [label for label in reference.survey.dropped if label is not None]
    return {label: found.get(label, []) for label in sorted({*found, *empty}, key=in_order)}


def _segments(reference: Reference, cells: dict[Label, list[int]]) -> Iterator[Segment]:
    survey, by = reference.survey, reference.question.options.get("by", [])
    unplaced = survey.dropped[None]
    placed = sum(cell.lines for cell in reference.cells) + sum(survey.dropped.values()) - unplaced
    shared = of_dropped(unplaced, placed, [name for name in by if name in survey.lacking])
    for label, own in cells.items():
        rows: Ints = np.concatenate([np.empty(0, np.int64), *(reference.rows[c] for c in own)])
        dropped, kept = survey.dropped.get(label, 0), sum(reference.cells[c].lines for c in own)
        notes = tuple(of_dropped(dropped, kept, survey.lacking))
        yield Segment(dict(zip(by, label, strict=True)), rows, dropped, notes, tuple(shared))


def _arms(
    reference: Reference, cells: dict[Label, list[int]], baseline: Any
) -> Iterator[list[int]]:
    """Each segment's cells that can be compared, with the baseline first."""
    if "group" not in reference.question.options:
        return
    groups = {label[-1] for label in reference.labels} | reference.survey.lost_groups
    [column] = reference.part.named("group")
    baseline = baseline_among(baseline, sorted(groups, key=column.type.sort_key))
    for own in cells.values():
        usable = [cell for cell in own if _is_usable(reference, cell)]
        yield sorted(usable, key=lambda cell: reference.labels[cell][-1] != baseline)


def _is_usable(reference: Reference, cell: int) -> bool:
    try:
        check_units(reference.model.design, reference.model.dependence, reference.rows[cell])
    except HowsureError:
        return False
    return True
