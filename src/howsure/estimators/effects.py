"""The averages behind effects: each resample is fitted, and averaged over its own rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from howsure.arrays import Bools, Floats
from howsure.design.buckets import Bucketing
from howsure.design.draws import Draw, Original
from howsure.engine.runner import Task
from howsure.estimators.base import Estimator, Work
from howsure.estimators.buckets import Linearized
from howsure.estimators.derived import (
    MOST_REFITTED,
    OnSameResamples,
    combined,
    has_jackknife,
    nudges,
)
from howsure.estimators.least_squares.estimator import LeastSquares
from howsure.estimators.models.averages import Scenario, averages
from howsure.estimators.models.rows import UnitRows
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import LeaveOneOut
from howsure.lazy import lazy


class Averages(OnSameResamples):
    """One estimate for each scenario. `involved` marks the coefficients in which they differ.

    A scheme that keeps the regressors in place averages over the sample's rows.
    """

    def __init__(
        self,
        model: LeastSquares,
        names: Sequence[str],
        scenarios: Sequence[Scenario],
        rows: UnitRows,
        involved: Bools,
    ) -> None:
        self._model, self._scenarios, self._rows = model, scenarios, rows
        self._involved = involved
        self._sample = Original(model.fit.units)
        super().__init__(model, names, self._in_sample(model.estimates[:, None])[:, 0])

    def _in_sample(self, coefficients: Floats) -> Floats:
        return averages(self._scenarios, coefficients, self._rows, self._sample.counts)

    def replicates(self, draws: Sequence[Draw]) -> Floats:
        [draw] = draws
        if self.scheme.draws in ("residuals", "multipliers"):
            return self._in_sample(self._model.replicates(draws))
        counts = draw.counts  # First, so that the refit reads them and need not draw again.
        coefficients = self._model.replicates(draws)[: len(self._model.names)]
        return averages(self._scenarios, coefficients, self._rows, counts)

    def task(self, work: Work, passes: int = 1) -> Task:
        own, rows = self._model.task(work, passes), self._scenarios[0].length
        cost, cells = own.rows + 4 * rows * len(self.names), max(own.cells, min(rows, 2**13))
        return Task(work, cost, max(cells, len(self.units[0]) // 16), least=own.least)

    def estimand(self, place: int) -> Estimand:
        return self._estimand

    @lazy
    def _estimand(self) -> Estimand:
        """Every scenario's: that of the involved coefficient with the fewest effective units."""
        lone = np.flatnonzero(self._involved & self._model.fit.needs_one_unit)
        places = lone if len(lone) else np.flatnonzero(self._involved)
        each = map(self._model.estimand, places.tolist() or [0])
        own = min(each, key=lambda estimand: estimand.groups[0].effective)
        facts = own.coefficient if len(lone) and own.rests_on_one_unit else None
        return replace(own, kind="model", smooth=has_jackknife(self.scheme), coefficient=facts)

    @lazy
    def _gradients(self) -> Floats:
        """By scenario and coefficient."""
        points, distances = nudges(self._model.estimates, self._model.fit.sandwich)
        up, down = np.split(self._in_sample(points), 2, axis=1)
        return np.asarray((up - down) / distances)

    def leave_one_out(self, place: int) -> dict[int, LeaveOneOut]:
        """A unit moves the average through the coefficients, and through its own rows.

        Few clusters are left out in full, if the scheme can. Otherwise this is the delta method.
        """
        rows, units, scenario = self._rows, self.units[0], self._scenarios[place]
        are_few = self.dependence == "clusters" and len(units) <= MOST_REFITTED
        if are_few and self.scheme.draws in ("units", "weights"):
            return super().leave_one_out(place)
        values = np.empty(scenario.length)
        for span, own in scenario.values(self._model.estimates[:, None]):
            values[span] = self.estimates[place] - own[0]
        masses = rows.by_unit(np.ones(len(values)))
        changes = rows.by_unit(values) / (masses @ units.repeats() - masses)
        slopes = enumerate(self._gradients[place])
        through = ((s, self._model.leave_one_out(i)) for i, s in slopes if s)
        return combined(chain([(1.0, {0: LeaveOneOut(changes, units)})], through))

    def linearized(self, rule: Bucketing, like: Estimator) -> Estimator:
        """For a model that was itself drawn in buckets, by `like`."""
        self.scheme, self.__dict__["schemes"] = like.scheme, like.schemes

        def influence() -> Iterator[tuple[slice, Floats]]:
            each = (self.leave_one_out(place)[0] for place in range(len(self.names)))
            values = np.array([own.influence / own.units.total for own in each])
            yield slice(0, values.shape[1]), values

        return Linearized(self, influence, rule)
