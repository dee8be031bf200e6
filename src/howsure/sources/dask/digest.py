"""Everything that is known of a Dask frame before it is resampled."""

import functools
from collections.abc import Iterator
from typing import Any

from howsure.estimators.plug_in.samples import Sample
from howsure.sources.dask import clusters
from howsure.sources.dask.bands import banded_columns
from howsure.sources.dask.facts import About, facts_of
from howsure.sources.dask.features import FixedSample, Recipe, Rules, of_terms
from howsure.sources.dask.graph import Partitions
from howsure.sources.dask.partition import on_partition
from howsure.sources.dask.reference import Reference
from howsure.sources.dask.samples import banded_sample
from howsure.sources.dask.sweep import Member, Sweep
from howsure.statistics.base import Sums
from howsure.statistics.terms import StatisticCall


class Digest:
    """`homes` gives each cell's pools, with its place among their groups.

    `arms` has the cells of each segment that will be used, with the baseline first.
    """

    def __init__(
        self, reference: Reference, partitions: Partitions, arms: list[list[int]], keys: list[int]
    ) -> None:
        self.reference, self._partitions, self._keys = reference, partitions, keys
        question = self.question = reference.question
        self._totalled = of_terms(reference.model, question, None)
        self._alone = [FixedSample(self._totalled, [rows]) for rows in reference.rows]
        self._recipe = Recipe(
            question,
            {label: number for number, label in enumerate(reference.labels)},
            [_rules(sample) for sample in self._alone],
            {label: number for number, label in enumerate(sorted(reference.survey.strata))},
            reference.examples,
        )
        self.homes: list[list[tuple[Sample, int]]] = [[] for _ in reference.labels]
        self.facts = self._facts()
        self.sweep = self._sweep(arms) if self._totalled.terms else None
        for sample in self.sweep.samples if self.sweep else ():
            for part, cell in enumerate(sample.cells):
                self.homes[cell].append((sample, part))
        for cell, banded in self._banded():
            self.homes[cell].append((banded, 0))

    def _facts(self) -> dict[About, Any]:
        fullest = [cell.fullest[1] for cell in self.reference.cells]
        work = functools.partial(facts_of, self._recipe, fullest)
        return self._partitions.reduce(functools.partial(on_partition, self.question, work))

    def _sweep(self, arms: list[list[int]]) -> Sweep:
        cells = range(len(self._alone))
        if "cluster" not in self.question.options:
            members = [self._member([cell]) for cell in cells]
            return Sweep(self._partitions, self._recipe.shares, members)
        width, fragments = len(self._alone[0].features), self.reference.survey.fragments
        blocks = clusters.shuffled(self._recipe, self._partitions, width, fragments)
        shared = clusters.overlapping(blocks, [each for each in arms if len(each) > 1])
        taken = {cell for each in shared for cell in each}
        samples = [*shared, *([cell] for cell in cells if cell not in taken)]
        name = self.question.options["cluster"][0]
        shares = functools.partial(clusters.cluster_shares, samples, name)
        return Sweep(blocks, shares, [self._member(each) for each in samples])

    def _member(self, cells: list[int]) -> Member:
        sample: Sample = self._alone[cells[0]]
        if len(cells) > 1:
            rules = [self._recipe.rules[cell] for cell in cells]
            sample = FixedSample(
                self._totalled, [self.reference.rows[cell] for cell in cells], rules
            )
        return Member(sample, cells, self._keys[cells[0]])

    def _banded(self) -> Iterator[tuple[int, Sample]]:
        problems = [of_terms(self.reference.model, self.question, n) for n in self.question.ordered]
        samples = [[Sample(model, [rows]) for rows in self.reference.rows] for model in problems]
        rules = [[bound.rule for bound in each[0].by_group[0].values()] for each in samples]
        levels: Any = [[q for rule in each for q in vars(rule)["levels"]] for each in rules]
        found = banded_columns(self._recipe, self._partitions, self.reference.cells, levels)
        for (cell, column), band in found.items():
            yield cell, banded_sample(samples[column][cell], *band)


def _rules(sample: Sample) -> Rules:
    statistics = sample.by_group[0].values()
    return {
        x.call: x.rule
        for x in statistics
        if isinstance(x.call, StatisticCall) and isinstance(x.rule, Sums)
    }
