"""What the engine learns in memory from single units, answered from a digest."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from howsure.arrays import Array, Ints
from howsure.diagnostics import data as data_checks
from howsure.diagnostics.notes import Note
from howsure.engine.runner import Runner
from howsure.estimators.plug_in.checks import Inspector
from howsure.estimators.plug_in.estimands import Census
from howsure.estimators.plug_in.leave_one_out import Deleter
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import BoundStatistic, Sample
from howsure.inference.distribution import Estimand, SampleSize
from howsure.inference.jackknife import LeaveOneOut
from howsure.sources.dask.digest import Digest
from howsure.sources.dask.facts import About, Kind, trials_from
from howsure.sources.dask.influence import Linearised
from howsure.sources.dask.question import built_ins, refusal
from howsure.sources.dask.samples import TotalledPool, is_remote


def _linearised(quantity: Quantity, samples: Sequence[Sample], index: int) -> Linearised:
    sample = samples[index]
    assert isinstance(sample, TotalledPool)
    if (shape := sample.shapes.get(tuple(quantity.features[index]))) is None:
        raise refusal(f"The jackknife of {quantity.name}", "Use method='percentile'")
    found = quantity.slopes.at([each.whole for each in samples], index)
    return Linearised(np.empty(0), sample.units, shape=shape, slopes=np.nan_to_num(found))


class DigestDeleter(Deleter):
    def _of_pool(self, quantity: Quantity, index: int, runner: Runner) -> LeaveOneOut:
        if is_remote(self.samples[index]):
            return _linearised(quantity, self.samples, index)
        return super()._of_pool(quantity, index, runner)


class DigestCensus(Census):
    """`homes` has the pool and cell of each leaf."""

    def __init__(self, digest: Digest, homes: dict[BoundStatistic, tuple[Sample, int]]) -> None:
        self.digest, self.homes = digest, homes
        uses = built_ins(digest.question.terms)
        self._places: dict[Any, int] = {use: place for place, use in enumerate(uses)}

    def fact(self, kind: Kind, *leaves: BoundStatistic) -> Any:
        places = tuple(self._places[leaf.use] for leaf in leaves)
        return self.digest.facts.get(About(kind, self.homes[leaves[0]][1], places))

    def units(self, leaf: BoundStatistic) -> SampleSize:
        sample, mass = self.homes[leaf][0], leaf.weight.feature
        total, strata = sample.units.total, len(sample.units.sizes)
        if mass is None or not isinstance(sample, TotalledPool):
            return SampleSize(total, total, strata)
        held = total if leaf.rows.feature is None else int(sample.nonzero[leaf.rows.feature])
        weight, squares = sample.sums[:, [mass, mass + len(sample.features)]].sum(axis=0)
        return SampleSize(held, float(weight * weight / squares), strata)

    def lowest(self, leaf: BoundStatistic) -> tuple[int, int]:
        least = self.fact("least", leaf)
        return int(np.sign(least.value)), least.count

    def least_gap(self, part: BoundStatistic, whole: BoundStatistic) -> float:
        return 0.0 if part is whole else float(self.fact("gap", part, whole).value)

    def trials(self, leaf: BoundStatistic, sample: Sample) -> tuple[float, bool] | None:
        return trials_from(self.fact("trials", leaf))


class DigestInspector(Inspector):
    def __init__(
        self, census: DigestCensus, model: ModelFrame, groups: Sequence[Ints | None]
    ) -> None:
        super().__init__(model, groups)
        self.census = census

    def of_design(
        self, quantity: Quantity, estimand: Estimand, samples: Sequence[Sample]
    ) -> list[Note]:
        groups = []
        for side in quantity.sides or (quantity,):
            found = (self.census.fact("order", leaf) or () for leaf, _ in side.operands)
            if alike := list(dict.fromkeys(each for columns in found for each in columns)):
                groups.append((alike[0][0], [correlation for _, correlation in alike]))
        return [*super().of_design(quantity, estimand, samples), *data_checks.of_order(groups)]

    def _mixes(self) -> list[Array]:
        reference, facts = self.census.digest.reference, self.census.digest.facts
        if not (strata := sorted(reference.survey.strata)):
            return []
        found = (facts[About("strata", reference.cell_of(rows))] for rows in self.groups)
        return [np.array([mix[label] for label in strata]) for mix in found]

    def _of_sparsity(self, leaf: BoundStatistic) -> Iterator[Note]:
        if (rows := self.census.fact("rare", leaf)) is not None and rows[0] > rows[1]:
            yield from data_checks.of_sparsity(np.arange(2.0), rows)

    def _powers(
        self, quantity: Quantity, samples: Sequence[Sample], index: int
    ) -> data_checks.Powers:
        if is_remote(samples[index]):
            return _linearised(quantity, samples, index).powers
        return super()._powers(quantity, samples, index)
