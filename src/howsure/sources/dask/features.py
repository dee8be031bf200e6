"""Features that mean the same in every partition, so that their totals add up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from howsure.arrays import Floats, Ints, distinct
from howsure.design.features import Collector
from howsure.design.units import Design, Units
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.samples import Sample
from howsure.sources.dask.graph import changed_data
from howsure.sources.dask.partition import Label, Partition
from howsure.sources.dask.question import Question, built_ins, refusal
from howsure.statistics.base import Direct, Domain, Sums
from howsure.statistics.metrics import Confusion
from howsure.statistics.terms import StatisticCall

MAX_AVERAGED = 30  # Classes that a score may average over: each takes three features.
Rules = Mapping[StatisticCall, Sums]


class FixedSample(Sample):
    """A pool whose features do not depend on its rows, given the `rules` of each group."""

    features: Floats

    def __init__(
        self, model: ModelFrame, groups: list[Ints | None], rules: Sequence[Rules] = ()
    ) -> None:
        self._given = iter([each[call] for each in rules for call in model.inputs])
        super().__init__(model, groups)

    def _rule(self, call: StatisticCall, domain: Domain, columns: list[Floats]) -> Sums | Direct:
        rule = next(self._given, None) or super()._rule(call, domain, columns)
        if isinstance(rule, Confusion):
            if self.model.inputs[call].parameters["classes"] <= MAX_AVERAGED:
                return rule.as_sums()
            what = f"{call.statistic.name} over more than {MAX_AVERAGED} classes"
            raise refusal(what, "Use accuracy")
        if isinstance(rule, Direct):
            raise refusal(call.statistic.name)
        return rule

    def _features_from(self, collector: Collector) -> Floats:
        return collector.held()

    def _is_even(self, amounts: Floats) -> bool:
        """They may differ in another partition."""
        return False


class Share(NamedTuple):
    """The units of one pool that one partition has, and the number of each of their strata."""

    units: Units
    features: Floats
    strata: Ints


@dataclass(frozen=True)
class Recipe:
    """How a worker turns rows into features. Cells and strata have one number everywhere."""

    question: Question
    cells: dict[Label, int]
    rules: list[Rules]
    strata: dict[Label, int]
    examples: Any  # A row of each class, or None if there are no classes.

    def model(self, part: Partition) -> ModelFrame:
        terms, strata, clusters = self.question.terms_of(None), None, part.clusters
        if part.strata is not None:
            strata = np.array(self._numbers(self.strata, part.strata[1]))[part.strata[0]]
        codes = None if clusters is None else distinct(clusters)[1]
        design = Design(len(part), codes, strata, part.counts, part.weights)
        return ModelFrame(terms, part.inputs(terms, self.examples), [], design)

    def rows(self, part: Partition) -> dict[int, Ints | None]:
        """The rows of each cell, by its number."""
        return dict(zip(self._numbers(self.cells, part.cells), part.cells.values(), strict=True))

    def samples(self, part: Partition) -> Iterator[tuple[int, FixedSample]]:
        """Each cell's number and pool, one at a time."""
        if len(part):
            model = self.model(part)
            for cell, rows in self.rows(part).items():
                yield cell, FixedSample(model, [rows], [self.rules[cell]])

    def shares(self, frame: Any) -> Iterator[tuple[int, Share]]:
        """Each cell's number and share, where rows are the units."""
        for cell, sample in self.samples(Partition(self.question, frame)):
            strata, own = sample.model.design.strata, np.zeros(1, np.int64)
            if strata is not None:
                own = sample.layout.parts[0].of(strata)[sample.units.bounds[:-1]]
            yield cell, Share(sample.units, sample.features, own)

    @staticmethod
    def _numbers(numbers: dict[Label, int], labels: Any) -> list[int]:
        if not all(label in numbers for label in labels):
            raise changed_data()
        return [numbers[label] for label in labels]


def of_terms(model: ModelFrame, question: Question, column: Any) -> ModelFrame:
    """The part of a problem that is about one ordered column, or with None, about totals."""
    terms = question.terms_of(column)
    return replace(model, terms=terms, inputs={u: model.inputs[u] for u in built_ins(terms)})
