"""From a Dask frame and the user's options to a problem that the verbs treat like any other."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.arrays import Ints
from howsure.data.columns import Column
from howsure.errors import HowsureError
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.options import Settings
from howsure.schemes.keys import derive
from howsure.sources.dask.digest import Digest
from howsure.sources.dask.graph import Partitions
from howsure.sources.dask.partition import Label
from howsure.sources.dask.question import Question, ask
from howsure.sources.dask.reference import Reference
from howsure.sources.dask.study import PartitionedStudy
from howsure.sources.dask.survey import Survey, take_survey
from howsure.sources.designs import check_units
from howsure.sources.groups import baseline_among
from howsure.sources.rows import nothing_left
from howsure.sources.selection import Segment, Selection, of_dropped


def prepare_partitions(
    data: Any, statistic: Any, settings: Settings, baseline: Any
) -> tuple[ModelFrame, Selection]:
    """The problem and its frame hold the reference rows. The studies hold the real totals."""
    question, frame = ask(data, statistic, settings)
    partitions = Partitions(frame, settings.workers)
    survey = take_survey(question, partitions)
    if not survey.cells:
        raise _no_rows(question, survey)
    reference = Reference(question, survey, settings)
    cells = _cells_by_segment(reference)
    keys = [derive(settings.seed, "cell", *map(str, label)) for label in reference.labels]
    arms = list(_arms(reference, cells, baseline))
    study = functools.partial(PartitionedStudy, Digest(reference, partitions, arms, keys))
    segments = [replace(segment, study=study) for segment in _segments(reference, cells)]
    part, model = reference.part, reference.model
    named = {option: part.named(option) for option in question.options}
    labels = np.array(list(survey.lost_groups), object)
    lost = Column("group", np.arange(len(labels)), labels)
    return model, Selection(part.table, None, named, model.design, None, segments, lost)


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
        notes = (*of_dropped(dropped, kept, survey.lacking), *shared)
        yield Segment(dict(zip(by, label, strict=True)), rows, dropped, notes)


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
