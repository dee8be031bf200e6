"""One segment's bootstrap: pools, their samplers, and the replicates of every output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Floats, Ints, distinct
from howsure.design.draws import NO_PAIRS, Draw, IndexDraw, Original
from howsure.design.features import Streamed
from howsure.design.units import check_expansion
from howsure.engine.runner import Runner, Task
from howsure.estimators.plug_in.checks import Inspector
from howsure.estimators.plug_in.delta_method import DeltaMethod
from howsure.estimators.plug_in.estimands import Census
from howsure.estimators.plug_in.leave_one_out import Deleter
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import Quantity, quantities_of
from howsure.estimators.plug_in.samples import Batch, Sample
from howsure.estimators.plug_in.sampling import Viewer, viewer_for
from howsure.estimators.plug_in.series import signals_of
from howsure.lazy import lazy
from howsure.schemes.base import Scheme
from howsure.schemes.keys import derive
from howsure.schemes.replacement import STRATA_AT_ONCE, Ranked, pick
from howsure.statistics.order import Sorted

INNER = 50  # Resamples of each resample, for a standard error that totals cannot give.


@dataclass(frozen=True)
class Drawn:
    values: Floats
    errors: tuple[float, Floats] | None  # The sample's standard error, and each replicate's.
    crossed: float  # The share of replicates in which a denominator reached 0.


def _cost(sample: Sample, counts: bool) -> tuple[int, int]:
    """The rows that one replicate passes over, and the numbers that it holds."""
    scheme, features = sample.model.scheme, len(sample.features)
    if sample.needs.form == "ranks" and not counts:
        return 0, 8
    passes = 20 if scheme.draws == "values" else max(1, features)  # SciPy's draws are slow.
    tiled = sample.needs.form == "totals" and scheme.is_multinomial and not counts
    strata = min(len(sample.units.sizes), STRATA_AT_ONCE) if tiled else len(sample.units.sizes)
    rows, cells = passes * len(sample.units), 4 * features * strata
    if sample.needs.form != "totals" or counts:
        return rows, cells + sample.row_count
    return rows, cells + int(sample.row_count * scheme.memory)


def task_for(samples: Sequence[Sample], work: Any, counts: bool = False) -> Task:
    """Size the work of one replicate of these pools. `counts` says that its counts are needed."""
    rows, cells = (1 + sum(each) for each in zip(*(_cost(p, counts) for p in samples), strict=True))
    model, streamed = samples[0].model, any(isinstance(p.features, Streamed) for p in samples)
    return Task(work, rows, cells, bool(model.functions), model.vectorized, 32 * streamed)


class Study:
    """`groups` maps each label to its rows. Groups are drawn together only if they share units."""

    # Whatever looks at single units. A study of data that is not in memory has its own.
    census, deleter, inspector = Census(), Deleter, Inspector

    def __init__(self, model: ModelFrame, groups: dict[Any, Ints | None], key: int) -> None:
        self.model, self.key, self.groups = model, key, groups
        rows = list(groups.values())
        if len(rows) == 1 or shares_units(model, rows):
            self.samples, self._keys = [Sample(model, rows)], [key]
            places = [(0, part) for part in range(len(rows))]
        else:
            self.samples = [Sample(model, [each]) for each in rows]
            self._keys = [derive(key, "group", str(label)) for label in groups]
            places = [(index, 0) for index in range(len(rows))]
        self.terms: dict[Any, list[Quantity]] = {
            label: quantities_of(self.samples[index], part, index)
            for label, (index, part) in zip(groups, places, strict=True)
        }
        self.quantities: list[Quantity] = next(iter(self.terms.values()))
        self._check_units()

    def _check_units(self) -> None:
        for sample in self.samples:
            sample.units.check_varied(self.model.dependence)

    @lazy
    def wholes(self) -> list[Batch]:
        return [sample.whole for sample in self.samples]

    def estimate(self, quantity: Quantity) -> float:
        return float(quantity.value(self.wholes)[0])

    @lazy
    def schemes(self) -> list[Scheme]:
        def fit(sample: Sample) -> Scheme:
            def columns() -> list[Floats]:
                if self.model.source is not None:
                    return [sample.layout.parts[0].of(self.model.source)]
                return [s for each in self.quantities for s in signals_of(sample, each)]

            return self.model.scheme.fit(len(sample.units), columns)

        return list(map(fit, self.samples))

    @property
    def block(self) -> float | None:
        return self.schemes[0].block_length

    def _viewers(self) -> list[Viewer]:
        return list(map(viewer_for, self.samples, self._keys, self.schemes))

    def has_errors(self, quantity: Quantity) -> bool:
        """Whether each resample's standard error comes at little cost."""
        return quantity.smooth and self.model.scheme.keeps_variance

    def _task(self, work: Callable[[int, int], Floats], counts: bool) -> Task:
        return task_for(self.samples, work, counts)

    def draw(
        self, runner: Runner, total: int, studentized: Sequence[Quantity] = (), share: float = 0.0
    ) -> dict[Quantity, Drawn]:
        """Replicates of every output and side, and standard errors for the `studentized` ones."""
        quantities = list(dict.fromkeys(each for o in self.quantities for each in (o, *o.sides)))
        quick = [quantity for quantity in studentized if self.has_errors(quantity)]
        dividing = [quantity for quantity in self.quantities if quantity.denominators]
        spread, wholes = (
            DeltaMethod(self.samples, quick, series=self.block is not None),
            self.wholes,
        )
        viewers = [(v, spread.pairs[i] if quick else None) for i, v in enumerate(self._viewers())]

        def work(first: int, count: int) -> Floats:
            batches = [
                viewer(first, count, pairs, spread.needs_counts) for viewer, pairs in viewers
            ]
            rows = [quantity.value(batches) for quantity in quantities]
            rows += [spread.error(quantity, batches) for quantity in quick]
            return np.array(
                rows + [quantity.crossed_zero(batches, wholes) for quantity in dividing]
            )

        rows = iter(runner.run(self._task(work, spread.needs_counts), total, share))
        values = {quantity: next(rows).copy() for quantity in quantities}
        own = spread.of_sample(quick)
        errors = {quantity: (own[quantity], next(rows).copy()) for quantity in quick}
        crossed = {quantity: float(next(rows).mean()) for quantity in dividing}
        return {o: Drawn(values[o], errors.get(o), crossed.get(o, 0.0)) for o in quantities}

    def linear_errors(
        self, runner: Runner, total: int, influence: dict[int, Floats]
    ) -> tuple[float, Floats]:
        """Standard errors of the sample and each resample, if units added their `influence`."""

        def error(draw_of: Callable[[int], Draw | None]) -> Floats:
            draws = [(draw_of(index), values[None]) for index, values in influence.items()]
            found = [draw.moments(values, NO_PAIRS).scatter for draw, values in draws if draw]
            return np.sqrt(np.maximum(sum(each for each in found if each is not None), 0))

        def work(first: int, count: int) -> Floats:
            return error(lambda index: viewers[index](first, count, None, False).draw)

        viewers, rows = self._viewers(), sum(sample.row_count for sample in self.samples)
        own = error(lambda index: Original(self.samples[index].units))
        return float(own[0, 0]), runner.run(Task(work, 2 * rows, 4 * rows), total)[0]

    def nested_errors(self, runner: Runner, total: int, quantity: Quantity) -> Floats:
        """Each resample's standard error, from a small bootstrap of that resample."""

        def inner(sample: Sample, viewer: Viewer, key: int, first: int, count: int) -> Batch:
            outer, units = viewer(first, count, None, False).draw, sample.units
            assert outer is not None
            bounds = np.concatenate([[0], np.cumsum(units.sizes)])
            places = pick(derive(key, "inner"), first * INNER, count * INNER, bounds, units.sizes)
            picks = np.take_along_axis(_picks_of(sample, outer), places.reshape(count, -1), axis=1)
            return sample.batch(IndexDraw(units, picks.reshape(count * INNER, -1)))

        def work(first: int, count: int) -> Floats:
            samples = zip(self.samples, viewers, self._keys, strict=True)
            values = quantity.value([inner(*each, first, count) for each in samples]).reshape(
                count, -1
            )
            defined = np.isfinite(values)
            shifts = np.where(defined, values - np.fmax.reduce(values, axis=1)[:, None], 0)
            spread = np.square(shifts).sum(axis=1) - shifts.sum(axis=1) ** 2 / defined.sum(axis=1)
            return np.asarray(np.sqrt(spread / (defined.sum(axis=1) - 1))[None])

        viewers = self._viewers()
        rows = INNER * sum(max(sample.row_count, sample.units.total) for sample in self.samples)
        return np.asarray(
            runner.run(Task(work, 8 * rows, rows, bool(self.model.functions)), total)[0]
        )


def _picks_of(sample: Sample, draw: Draw) -> Ints:
    check_expansion(sample.units.total * INNER)
    if isinstance(draw, Ranked) and isinstance(rule := sample.direct[0].rule, Sorted):
        return rule.column.order[rule.column.place_of(draw.completed())].astype(np.int64)
    return np.asarray(draw.picks)


def shares_units(model: ModelFrame, groups: Sequence[Ints | None]) -> bool:
    """Whether some cluster, pair or time point has rows in two groups."""
    cluster = model.design.cluster
    if cluster is None or model.dependence != "clusters":
        return cluster is not None
    held = [distinct(cluster[rows])[0] for rows in groups if rows is not None]
    return sum(map(len, held)) > len(distinct(np.concatenate(held))[0])
