"""The reference rows as a problem in memory, in which each row stands for many."""

import numpy as np

from howsure.arrays import Ints
from howsure.data.design import Design
from howsure.distributed.partition import Partition
from howsure.distributed.question import Question
from howsure.distributed.survey import Survey, class_examples
from howsure.engine.problem import Problem
from howsure.errors import HowsureError
from howsure.preparation import designs
from howsure.preparation.options import Settings


class Reference:
    """Cells are numbered in the order of their `labels`. `cell` has each row's number."""

    def __init__(self, question: Question, survey: Survey, settings: Settings) -> None:
        self.question, self.survey = question, survey
        part = self.part = Partition(question, survey.reference)
        self.labels = list(part.cells)
        self.cells = [survey.cells[label] for label in self.labels]
        self.rows = [np.arange(len(part)) if each is None else each for each in part.cells.values()]
        self.cell: Ints = np.empty(len(part), np.int64)
        counts = np.empty(len(part), np.int64)
        for number, (rows, cell) in enumerate(zip(self.rows, self.cells, strict=True)):
            each, more = divmod(cell.rows, len(rows))
            self.cell[rows], counts[rows] = number, each + (np.arange(len(rows)) < more)
        clusters = None if part.clusters is None else np.unique_inverse(part.clusters)[1]
        try:
            inputs = part.inputs(question.terms)
        except HowsureError as error:
            if len(part) == counts.sum():
                raise
            raise HowsureError(f"In a sample of {len(part):,} rows: {error}") from None
        self.problem = Problem(
            question.terms,
            inputs,
            [],
            Design(len(part), clusters, None, counts, part.weights),
            scheme=settings.scheme,
            dependence=designs.dependence_of(settings),
        )
        examples = list(class_examples(part))
        self.examples = part.frame.take(np.unique(np.concatenate(examples))) if examples else None
