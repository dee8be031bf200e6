"""One segment's bootstrap, on totals. All else is as in memory."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.distributed.dataset import Dataset
from howsure.distributed.facts import trials_from
from howsure.distributed.influence import Linearised
from howsure.distributed.pools import TotalledPool
from howsure.distributed.question import built_ins, refusal
from howsure.engine.deletion import Deleter
from howsure.engine.describe import Census
from howsure.engine.inspection import Inspector
from howsure.engine.outputs import Output, outputs_of
from howsure.engine.pools import Leaf, Pool, View
from howsure.engine.problem import Problem
from howsure.engine.runner import Runner, Task
from howsure.engine.sampling import Viewer, viewer_for
from howsure.engine.spread import slopes
from howsure.engine.study import Drawn, Study, task_for
from howsure.inference import data_checks
from howsure.inference.evidence import Group, Situation
from howsure.inference.influence import Deletions
from howsure.inference.notes import Note
from howsure.lazy import lazy
from howsure.schemes.keys import derive
from howsure.statistics.terms import Use


def _is_remote(pool: Pool) -> bool:
    return isinstance(pool, TotalledPool) and not pool.is_held


def _linearised(output: Output, pools: Sequence[Pool], index: int) -> Linearised:
    pool = pools[index]
    assert isinstance(pool, TotalledPool)
    if (shape := pool.shapes.get(tuple(output.features[index]))) is None:
        raise refusal(f"The jackknife of {output.name}", "Use method='percentile'")
    found = np.concatenate(slopes(output, [each.whole for each in pools], index))
    return Linearised(np.empty(0), pool.units, shape=shape, slopes=np.nan_to_num(found))


class _Deleter(Deleter):
    def _of_pool(self, output: Output, index: int, runner: Runner) -> Deletions:
        if _is_remote(self.pools[index]):
            return _linearised(output, self.pools, index)
        return super()._of_pool(output, index, runner)


class _Census(Census):
    """`homes` has the pool and cell of each leaf."""

    def __init__(self, dataset: Dataset, homes: dict[Leaf, tuple[Pool, int]]) -> None:
        self.dataset, self.homes = dataset, homes
        self._places = {use: i for i, use in enumerate(built_ins(dataset.question.terms))}

    def fact(self, kind: str, leaf: Leaf) -> Any:
        assert isinstance(leaf.use, Use)
        return self.dataset.facts.get((kind, self.homes[leaf][1], self._places[leaf.use]))

    def units(self, leaf: Leaf) -> Group:
        pool, mass = self.homes[leaf][0], leaf.weight.feature
        total, strata = pool.units.total, len(pool.units.sizes)
        if mass is None or not isinstance(pool, TotalledPool):
            return Group(total, total, strata)
        held = total if leaf.rows.feature is None else int(pool.nonzero[leaf.rows.feature])
        weight, squares = pool.sums[:, [mass, mass + len(pool.features)]].sum(axis=0)
        return Group(held, float(weight * weight / squares), strata)

    def lowest(self, leaf: Leaf) -> tuple[int, int]:
        negative, zeros, rows = self.fact("signs", leaf)
        return -1 if negative else 0 if zeros else 1, int(rows)

    def is_part(self, part: Leaf, whole: Leaf) -> bool:
        assert isinstance(whole.use, Use)
        found = self.fact("signs", part), self.fact(f"below {self._places[whole.use]}", part)
        return all(signs is not None and not signs[0] and signs[1] for signs in found)

    def trials(self, leaf: Leaf, pool: Pool) -> tuple[float, bool] | None:
        return trials_from(self.fact("trials", leaf))


class _Inspector(Inspector):
    def __init__(self, census: _Census, problem: Problem, groups: Sequence[Ints | None]) -> None:
        super().__init__(problem, groups)
        self.census = census

    def of_design(self, output: Output, situation: Situation, pools: Sequence[Pool]) -> list[Note]:
        groups = []
        for side in output.sides or (output,):
            found = (self.census.fact("order", leaf) or () for leaf, _ in side.slots)
            if alike := list(dict.fromkeys(each for columns in found for each in columns)):
                groups.append((alike[0][0], [correlation for _, correlation in alike]))
        return [*super().of_design(output, situation, pools), *data_checks.of_order(groups)]

    def _mixes(self) -> list[Array]:
        dataset = self.census.dataset
        if not (strata := sorted(dataset.reference.survey.strata)):
            return []
        found = (dataset.facts["strata", dataset.cell_of(rows), 0] for rows in self.groups)
        return [np.array([mix[label] for label in strata]) for mix in found]

    def _of_sparsity(self, leaf: Leaf) -> Iterator[Note]:
        if (rows := self.census.fact("rare", leaf)) is not None and rows[0] > rows[1]:
            yield from data_checks.of_sparsity(np.arange(2.0), rows)

    def _powers(self, output: Output, pools: Sequence[Pool], index: int) -> data_checks.Powers:
        if _is_remote(pools[index]):
            return _linearised(output, pools, index).powers
        return super()._powers(output, pools, index)


class PartitionedStudy(Study):
    """`groups` holds reference rows. A group has a pool for totals, and one for each band."""

    deleter = _Deleter

    def __init__(
        self, dataset: Dataset, problem: Problem, groups: dict[Any, Ints | None], key: int
    ) -> None:
        self.problem, self.key, self.groups, self._sweep = problem, key, groups, dataset.sweep
        self.pools, self._keys, self.terms = [], [], {}
        homes: dict[Leaf, tuple[Pool, int]] = {}
        for label, rows in groups.items():
            cell, named = dataset.cell_of(rows), dict[str, Output]()
            for place, (pool, part) in enumerate(dataset.homes[cell]):
                if pool not in self.pools:
                    self.pools.append(pool)
                    self._keys.append(derive(key, "group", str(label), place))
                named |= {o.name: o for o in outputs_of(pool, part, self.pools.index(pool))}
                homes |= dict.fromkeys(pool.leaves[part].values(), (pool, cell))
            self.terms[label] = [named[term.name] for term in problem.terms]
        self.outputs = next(iter(self.terms.values()))
        self.census = _Census(dataset, homes)
        self.inspector = functools.partial(_Inspector, self.census)  # type: ignore[assignment]
        self._check_units()

    @lazy
    def _viewers(self) -> list[Viewer]:
        return [
            functools.partial(self._view, pool) if _is_remote(pool) else viewer_for(pool, key, None)
            for pool, key in zip(self.pools, self._keys, strict=True)
        ]

    def _view(self, pool: Any, first: int, count: int, pairs: Ints | None, _: bool) -> View:
        assert self._sweep is not None
        found, some = self._sweep.replicates[pool], slice(first, first + count)
        view: View = pool.view_of(
            found.totals[:, some], found.scatter[:, some], found.drawn[some], pairs
        )
        return view

    def _task(self, work: Callable[[int, int], Floats], counts: bool) -> Task:
        held = [pool for pool in self.pools if not _is_remote(pool)]
        return task_for(held, work, counts) if held else Task(work, 1, 1)

    def draw(
        self, runner: Runner, total: int, studentized: Sequence[Output] = (), share: float = 0.0
    ) -> dict[Output, Drawn]:
        if self._sweep is not None and any(map(_is_remote, self.pools)):
            self._sweep.draw(total, bool(studentized), runner.progress)
            share = 0.0
        return super().draw(runner, total, studentized, share)

    def nested_errors(self, runner: Runner, total: int, output: Output) -> Floats:
        raise refusal(f"A studentized interval for {output.name}", "Use method='auto'")

    def linear_errors(
        self, runner: Runner, total: int, influence: dict[int, Floats]
    ) -> tuple[float, Floats]:
        raise refusal("The method 'influence'", "Use method='symmetric'")
