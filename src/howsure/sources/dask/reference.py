"""The reference rows as a problem in memory, in which each row stands for many."""

import numpy as np

from howsure.arrays import Ints
from howsure.design.units import Design
from howsure.errors import HowsureError
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.options import Settings
from howsure.sources import designs
from howsure.sources.dask.partition import Partition
from howsure.sources.dask.question import Question
from howsure.sources.dask.survey import Survey, class_examples
from howsure.statistics.encoding import Encoded
from howsure.statistics.terms import StatisticCall


class Reference:
    """Cells are numbered in the order of their `labels`."""

    def __init__(self, question: Question, survey: Survey, settings: Settings) -> None:
        self.question, self.survey = question, survey
        part = self.part = Partition(question, survey.reference)
        self.labels = list(part.cells)
        self.cells = [survey.cells[label] for label in self.labels]
        self.rows = [np.arange(len(part)) if each is None else each for each in part.cells.values()]
        self._numbers = np.empty(len(part), np.int64)  # Of each row's cell.
        counts = np.empty(len(part), np.int64)
        for number, (rows, cell) in enumerate(zip(self.rows, self.cells, strict=True)):
            each, more = divmod(cell.rows, len(rows))
            self._numbers[rows], counts[rows] = number, each + (np.arange(len(rows)) < more)
        clusters = None if part.clusters is None else np.unique_inverse(part.clusters)[1]
        self.model = ModelFrame(
            question.terms,
            _inputs(part, int(counts.sum())),
            [],
            Design(len(part), clusters, None, counts, part.weights),
            scheme=designs.scheme_of(settings),
            dependence=designs.dependence_of(settings),
        )
        examples = list(class_examples(part))
        self.examples = part.frame.take(np.unique(np.concatenate(examples))) if examples else None

    def cell_of(self, rows: Ints | None) -> int:
        return int(self._numbers[0 if rows is None else rows[0]])


def _inputs(part: Partition, stands_for: int) -> dict[StatisticCall, Encoded]:
    """A refusal says so if its counts are of only some of the rows."""
    try:
        return part.inputs(part.question.terms)
    except HowsureError as error:
        if len(part) == stands_for:
            raise
        raise HowsureError(f"In a sample of {len(part):,} rows: {error}") from None
