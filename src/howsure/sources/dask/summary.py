"""The summary of a Dask frame's rows, merged from those of its partitions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from howsure.arrays import Array, Ints
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import BoundStatistic, Sample
from howsure.estimators.plug_in.summary import Summary
from howsure.inference.distribution import SampleSize
from howsure.sources.dask.digest import Digest
from howsure.sources.dask.facts import About, Kind, trials_from
from howsure.sources.dask.question import built_ins
from howsure.sources.dask.samples import TotalledSample


class DigestSummary(Summary):
    """`homes` has the sample and cell of each statistic, and `groups` their reference rows."""

    def __init__(
        self,
        digest: Digest,
        homes: dict[BoundStatistic, tuple[Sample, int]],
        groups: Sequence[Ints | None],
    ) -> None:
        self._digest, self._homes, self._groups = digest, homes, groups
        calls = built_ins(digest.question.terms)
        self._places: dict[Any, int] = {call: place for place, call in enumerate(calls)}

    def _fact(self, kind: Kind, *statistics: BoundStatistic) -> Any:
        places = tuple(self._places[bound.call] for bound in statistics)
        return self._digest.facts.get(About(kind, self._homes[statistics[0]][1], places))

    def size(self, bound: BoundStatistic) -> SampleSize:
        sample, mass = self._homes[bound][0], bound.weight.feature
        total, strata = sample.units.total, len(sample.units.sizes)
        if mass is None or not isinstance(sample, TotalledSample):
            return SampleSize(total, total, strata)
        held = total if bound.rows.feature is None else int(sample.nonzero[bound.rows.feature])
        weight, squares = sample.sums[:, [mass, mass + len(sample.features)]].sum(axis=0)
        return SampleSize(held, float(weight * weight / squares), strata)

    def minimum(self, bound: BoundStatistic) -> tuple[float, int]:
        least = self._fact("least", bound)
        return float(least.value), least.count

    def least_gap(self, part: BoundStatistic, whole: BoundStatistic) -> float:
        return 0.0 if part is whole else float(self._fact("gap", part, whole).value)

    def trials(self, bound: BoundStatistic) -> tuple[float, bool] | None:
        return trials_from(self._fact("trials", bound))

    def uncommon(self, bound: BoundStatistic) -> tuple[int, int] | None:
        rows = self._fact("rare", bound)
        return None if rows is None or rows[0] <= rows[1] else (int(rows[1]), int(rows.sum()))

    def serial_correlations(self, quantity: Quantity) -> list[tuple[int, list[float | None]]]:
        groups = []
        for side in quantity.sides or (quantity,):
            found = (self._fact("order", bound) or () for bound, _ in side.operands)
            if alike := list(dict.fromkeys(each for columns in found for each in columns)):
                groups.append((alike[0][0], [correlation for _, correlation in alike]))
        return groups

    @property
    def strata_counts(self) -> list[Array]:
        reference, facts = self._digest.reference, self._digest.facts
        if len(self._groups) < 2 or not (strata := sorted(reference.survey.strata)):
            return []
        found = (facts[About("strata", reference.cell_of(rows))] for rows in self._groups)
        return [np.array([mix[label] for label in strata]) for mix in found]
