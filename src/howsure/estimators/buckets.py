"""Resample any estimator of a large sample by its influence values, added up in buckets."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from howsure.arrays import Floats
from howsure.design.bucket_totals import BucketTotals, Pass
from howsure.design.buckets import Bucketing
from howsure.design.draws import NO_PAIRS, CountDraw, Draw, Original
from howsure.diagnostics.notes import Note
from howsure.engine.runner import Task, replicate
from howsure.estimators.base import Estimator, Replicates, Work
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import LeaveOneOut
from howsure.schemes.base import Needs
from howsure.schemes.keys import derive


class Linearized(Estimator):
    """A replicate is the estimate plus the total of the resample's influence values.

    `influence` gives what each unit of the `exact` estimator's one sample adds to each estimate.
    The caller has checked that first order is enough. All but the resampling is left to `exact`.
    """

    def __init__(self, exact: Estimator, influence: Pass, rule: Bucketing) -> None:
        [units], [key] = exact.units, exact.keys
        self._exact = exact
        self._buckets = BucketTotals(
            units, influence, len(exact.names), rule.count, derive(key, "buckets")
        )
        drawn = [self._buckets.units]
        super().__init__(exact.names, exact.estimates, drawn, [key], exact.scheme, exact.dependence)

    def _changes(self, draw: Draw, errors: bool) -> Floats:
        """Rows of each estimate's changes; then, with `errors`, rows of its standard errors."""
        if self.scheme.draws != "multipliers":
            found = draw.moments(self._buckets.features, NO_PAIRS if errors else None)
            if found.scatter is None:
                return found.totals
            return np.concatenate([found.totals, np.sqrt(np.maximum(found.scatter, 0))])
        scores, weights = self._buckets.features, draw.counts
        changes: Floats = np.einsum("ai,bi->ab", scores, weights.astype(np.float64))
        if not errors:
            return changes
        are_signs = weights.dtype == np.int8
        squares = np.ones((1, scores.shape[1])) if are_signs else np.square(weights, dtype=float)
        variances = np.einsum("ai,ai,bi->ab", scores, scores, squares)
        return np.concatenate([changes, np.sqrt(variances - changes**2 / self._buckets.count)])

    def replicates(self, draws: Sequence[Draw]) -> Floats:
        return np.asarray(self.estimates[:, None] + self._changes(draws[0], errors=False))

    def resample(self, resamples: int, studentized: Sequence[int]) -> Replicates:
        if not (studentized or self.scheme.imposes_null):
            return super().resample(resamples, studentized)
        [sampler] = self.samplers()
        task = self.task(lambda first, count: self._changes(sampler(first, count), errors=True))
        changes, errors = np.split(replicate(task, resamples), 2)
        sample: Draw = Original(units := self.units[0])
        if self.scheme.draws == "multipliers":  # A unit's copies share one.
            sample = CountDraw(units, np.ones((1, len(units))))
        own = self._changes(sample, errors=True)[len(changes) :, 0]
        both = zip(own.tolist(), errors.copy(), strict=True)
        return Replicates(self.estimates[:, None] + changes, dict(enumerate(both)))

    def distribution(
        self, place: int, estimand: Estimand, found: Replicates
    ) -> BootstrapDistribution:
        """To first order, imposing a null changes no resample's t statistic."""
        basic = replace(super().distribution(place, estimand, found), find_linear_errors=None)
        if not self.scheme.imposes_null:
            return basic
        t = (found.values[place] - self.estimates[place]) / found.errors[place][1]
        zeros, ones = np.zeros(len(t)), np.ones(len(t))
        return replace(basic, under_null=np.array([t, zeros, ones, zeros, zeros]))

    def needs(self, sample: int) -> Needs:
        return Needs("totals")

    def task(self, work: Work, passes: int = 1) -> Task:
        kinds, units = self._buckets.features.shape
        held = units * max(self.scheme.memory, passes - 1)
        return Task(work, passes * kinds * units, int(8 * kinds * len(self.units[0].sizes) + held))

    def estimand(self, place: int) -> Estimand:
        exact = self._exact.estimand(place)
        groups = tuple(replace(group, buckets=self._buckets.count) for group in exact.groups)
        return replace(exact, groups=groups)

    def leave_one_out(self, place: int) -> dict[int, LeaveOneOut]:
        return self._exact.leave_one_out(place)

    def notes(self, place: int, estimand: Estimand, error: float) -> Iterable[Note]:
        return self._exact.notes(place, estimand, error)
