"""One segment's bootstrap: pools, their samplers, and the replicates of every output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Floats, Ints, distinct
from howsure.data.design import check_expansion
from howsure.data.draws import NO_PAIRS, Draw, Picked, Whole
from howsure.data.features import Streamed
from howsure.engine.deletion import Deleter
from howsure.engine.describe import Census
from howsure.engine.inspection import Inspector
from howsure.engine.outputs import Output, outputs_of
from howsure.engine.pools import Pool, View
from howsure.engine.problem import Problem
from howsure.engine.runner import Runner, Task
from howsure.engine.sampling import Viewer, viewer_for
from howsure.engine.series import signals_of
from howsure.engine.spread import Spread
from howsure.lazy import lazy
from howsure.schemes.blocks import choose_length
from howsure.schemes.keys import derive
from howsure.schemes.replacement import STRATA_AT_ONCE, Ranked, pick
from howsure.schemes.values import Bayesian, Blocks, Parametric, Poisson, Subsample
from howsure.statistics.order import Sorted

INNER = 50  # Resamples of each resample, for a standard error that totals cannot give.


@dataclass(frozen=True)
class Drawn:
    values: Floats
    errors: tuple[float, Floats] | None  # The sample's standard error, and each replicate's.
    crossed: float  # The share of replicates in which a denominator reached 0.


def _cost(pool: Pool, counts: bool) -> tuple[int, int]:
    """The rows that one replicate passes over, and the numbers that it holds."""
    scheme, features = pool.problem.scheme, len(pool.features)
    if pool.need == "ranks" and not counts:
        return 0, 8
    passes = 20 if isinstance(scheme, Parametric) else max(1, features)  # SciPy's draws are slow.
    tiled = pool.need == "totals" and scheme is None and not counts
    strata = min(len(pool.units.sizes), STRATA_AT_ONCE) if tiled else len(pool.units.sizes)
    rows, cells = passes * len(pool.units), 4 * features * strata
    if pool.need != "totals" or counts or isinstance(scheme, Bayesian | Parametric):
        return rows, cells + pool.row_count
    return rows, cells + (pool.row_count // 4 if isinstance(scheme, Subsample) else 0)


def task_for(pools: Sequence[Pool], work: Any, counts: bool = False) -> Task:
    """Size the work of one replicate of these pools. `counts` says that its counts are needed."""
    rows, cells = (1 + sum(each) for each in zip(*(_cost(p, counts) for p in pools), strict=True))
    problem, streamed = pools[0].problem, any(isinstance(p.features, Streamed) for p in pools)
    return Task(work, rows, cells, bool(problem.functions), problem.vectorized, 32 * streamed)


class Study:
    """`groups` maps each label to its rows. Groups are drawn together only if they share units."""

    # Whatever looks at single units. A study of data that is not in memory has its own.
    census, deleter, inspector = Census(), Deleter, Inspector

    def __init__(self, problem: Problem, groups: dict[Any, Ints | None], key: int) -> None:
        self.problem, self.key, self.groups = problem, key, groups
        rows = list(groups.values())
        if len(rows) == 1 or shares_units(problem, rows):
            self.pools, self._keys = [Pool(problem, rows)], [key]
            places = [(0, part) for part in range(len(rows))]
        else:
            self.pools = [Pool(problem, [each]) for each in rows]
            self._keys = [derive(key, "group", str(label)) for label in groups]
            places = [(index, 0) for index in range(len(rows))]
        self.terms: dict[Any, list[Output]] = {
            label: outputs_of(self.pools[index], part, index)
            for label, (index, part) in zip(groups, places, strict=True)
        }
        self.outputs: list[Output] = next(iter(self.terms.values()))
        self._check_units()

    def _check_units(self) -> None:
        for pool in self.pools:
            pool.units.check_varied(self.problem.dependence)

    @lazy
    def wholes(self) -> list[View]:
        return [pool.whole for pool in self.pools]

    def estimate(self, output: Output) -> float:
        return float(output.value(self.wholes)[0])

    @lazy
    def block(self) -> float | None:
        """The block length, for a series. Set `outputs` before asking."""
        scheme, pool = self.problem.scheme, self.pools[0]
        if not isinstance(scheme, Blocks):
            return None
        outputs = self.outputs if scheme.length is None else []
        signals = [signal for output in outputs for signal in signals_of(pool, output)]
        return choose_length(scheme, signals, len(pool.units))

    def _viewers(self) -> list[Viewer]:
        """New ones each time, so that what a sampler holds does not outlast its run."""
        return [
            viewer_for(p, key, self.block) for p, key in zip(self.pools, self._keys, strict=True)
        ]

    def has_errors(self, output: Output) -> bool:
        """Whether each resample's standard error comes at little cost."""
        return output.smooth and isinstance(self.problem.scheme, Blocks | Poisson | None)

    def _task(self, work: Callable[[int, int], Floats], counts: bool) -> Task:
        return task_for(self.pools, work, counts)

    def draw(
        self, runner: Runner, total: int, studentized: Sequence[Output] = (), share: float = 0.0
    ) -> dict[Output, Drawn]:
        """Replicates of every output and side, and standard errors for the `studentized` ones."""
        outputs = list(dict.fromkeys(each for o in self.outputs for each in (o, *o.sides)))
        quick = [output for output in studentized if self.has_errors(output)]
        dividing = [output for output in self.outputs if output.denominators]
        spread, wholes = Spread(self.pools, quick, series=self.block is not None), self.wholes
        viewers = [(v, spread.pairs[i] if quick else None) for i, v in enumerate(self._viewers())]

        def work(first: int, count: int) -> Floats:
            views = [viewer(first, count, pairs, spread.needs_counts) for viewer, pairs in viewers]
            rows = [output.value(views) for output in outputs]
            rows += [spread.error(output, views) for output in quick]
            return np.array(rows + [output.crossed_zero(views, wholes) for output in dividing])

        rows = iter(runner.run(self._task(work, spread.needs_counts), total, share))
        values = {output: next(rows).copy() for output in outputs}
        own = spread.of_sample(quick)
        errors = {output: (own[output], next(rows).copy()) for output in quick}
        crossed = {output: float(next(rows).mean()) for output in dividing}
        return {o: Drawn(values[o], errors.get(o), crossed.get(o, 0.0)) for o in outputs}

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

        viewers, rows = self._viewers(), sum(pool.row_count for pool in self.pools)
        own = error(lambda index: Whole(self.pools[index].units))
        return float(own[0, 0]), runner.run(Task(work, 2 * rows, 4 * rows), total)[0]

    def nested_errors(self, runner: Runner, total: int, output: Output) -> Floats:
        """Each resample's standard error, from a small bootstrap of that resample."""

        def inner(pool: Pool, viewer: Viewer, key: int, first: int, count: int) -> View:
            outer, units = viewer(first, count, None, False).draw, pool.units
            assert outer is not None
            bounds = np.concatenate([[0], np.cumsum(units.sizes)])
            places = pick(derive(key, "inner"), first * INNER, count * INNER, bounds, units.sizes)
            picks = np.take_along_axis(_picks_of(pool, outer), places.reshape(count, -1), axis=1)
            return pool.view(Picked(units, picks.reshape(count * INNER, -1)))

        def work(first: int, count: int) -> Floats:
            pools = zip(self.pools, viewers, self._keys, strict=True)
            values = output.value([inner(*each, first, count) for each in pools]).reshape(count, -1)
            defined = np.isfinite(values)
            shifts = np.where(defined, values - np.fmax.reduce(values, axis=1)[:, None], 0)
            spread = np.square(shifts).sum(axis=1) - shifts.sum(axis=1) ** 2 / defined.sum(axis=1)
            return np.asarray(np.sqrt(spread / (defined.sum(axis=1) - 1))[None])

        viewers = self._viewers()
        rows = INNER * sum(max(pool.row_count, pool.units.total) for pool in self.pools)
        return np.asarray(
            runner.run(Task(work, 8 * rows, rows, bool(self.problem.functions)), total)[0]
        )


def _picks_of(pool: Pool, draw: Draw) -> Ints:
    check_expansion(pool.units.total * INNER)
    if isinstance(draw, Ranked) and isinstance(rule := pool.direct[0].rule, Sorted):
        return rule.column.order[rule.column.place_of(draw.completed())].astype(np.int64)
    return np.asarray(draw.picks)


def shares_units(problem: Problem, groups: Sequence[Ints | None]) -> bool:
    """Whether some cluster, pair or time point has rows in two groups."""
    cluster = problem.design.cluster
    if cluster is None or problem.dependence != "clusters":
        return cluster is not None
    held = [distinct(cluster[rows])[0] for rows in groups if rows is not None]
    return sum(map(len, held)) > len(distinct(np.concatenate(held))[0])
