"""The mean of a statistic over strata, each with the same weight: a macro average."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from howsure.arrays import Floats
from howsure.design.buckets import Bucketing
from howsure.design.draws import Draw
from howsure.diagnostics.notes import Note
from howsure.engine.runner import Task, part_of_work
from howsure.estimators.base import Estimator, Replicates, Work
from howsure.inference.estimand import Estimand
from howsure.inference.sample_size import SampleSize, freedom_of
from howsure.lazy import lazy
from howsure.schemes.base import Needs


class StrataMean(Estimator):
    """`parts` give the same estimates, each in one stratum. They are independent."""

    def __init__(self, parts: Sequence[Estimator]) -> None:
        self._parts, first = parts, parts[0]
        self._samples = [(part, i) for part in parts for i in range(len(part.units))]
        super().__init__(
            first.names,
            np.mean([part.estimates for part in parts], axis=0),
            [units for part in parts for units in part.units],
            [key for part in parts for key in part.keys],
            first.scheme,
            first.dependence,
        )

    @lazy
    def _estimands(self) -> list[list[Estimand]]:
        """By place and stratum."""
        return [[part.estimand(i) for part in self._parts] for i in range(len(self.names))]

    def replicates(self, draws: Sequence[Draw]) -> Floats:
        each = iter(draws)
        values = (part.replicates([next(each) for _ in part.units]) for part in self._parts)
        return np.asarray(sum(values) / len(self._parts))

    def resample(self, resamples: int, studentized: Sequence[int]) -> Replicates:
        """Each stratum's variance is made unbiased, as strata may be small."""
        total = np.zeros((len(self.names), resamples))
        for number, part in enumerate(self._parts):
            with part_of_work(1 / len(self._parts)):
                values = part.resample(resamples, ()).values[: len(total)]
            factors = [[freedom_of(e[number].groups[0], None).factor] for e in self._estimands]
            total += (values - part.estimates[:, None]) * factors
        return Replicates(self.estimates[:, None] + total / len(self._parts))

    def estimand(self, place: int) -> Estimand:
        """The sizes are those that the mean would have, were units alike in every stratum."""
        estimands = self._estimands[place]
        sizes, count = [each.groups[0] for each in estimands], len(estimands)
        variances = np.array([1 / size.effective for size in sizes])
        degrees = np.array([freedom_of(size, None).degrees for size in sizes])
        trials = [size.trials for size in sizes if size.trials]
        size = SampleSize(
            units=sum(size.units for size in sizes),
            effective=count**2 / float(variances.sum()),
            strata=count,
            trials=count**2 / math.fsum(1 / n for n in trials) if len(trials) == count else None,
            degrees=float(variances.sum() ** 2 / (variances**2 / degrees).sum()),
            buckets=min((size.buckets for size in sizes if size.buckets), default=None),
        )
        lows, highs = zip(*(each.limits for each in estimands), strict=True)
        first = estimands[0]
        return Estimand(
            "smooth" if first.kind == "opaque" else first.kind,
            (size,),
            dependence=self.dependence,
            scheme=first.scheme,
            limits=(math.fsum(lows) / count, math.fsum(highs) / count),
            open_ends=first.open_ends,
            far_quantile=max(
                (each.far_quantile for each in estimands if each.far_quantile),
                key=lambda far: max(far.chances),
                default=None,
            ),
        )

    def in_buckets(self, rule: Bucketing) -> Estimator:
        parts = [part.in_buckets(rule) for part in self._parts]
        return self if parts == list(self._parts) else StrataMean(parts)

    def needs(self, sample: int) -> Needs:
        part, index = self._samples[sample]
        return part.needs(index)

    def task(self, work: Work, passes: int = 1) -> Task:
        tasks = [part.task(work, passes) for part in self._parts]
        return replace(tasks[0], rows=sum(t.rows for t in tasks), cells=sum(t.cells for t in tasks))

    def notes(self, place: int, estimand: Estimand, error: float) -> Iterator[Note]:
        """What was assumed. One small stratum's doubts about its values are not the mean's."""
        first = self._parts[0]
        found = first.notes(place, self._estimands[place][0], error)
        return (note for note in found if not note.doubt)
