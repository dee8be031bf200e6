"""One segment's bootstrap, on totals. All else is as in memory."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from howsure.arrays import Floats, Ints
from howsure.distributed.digest import Digest
from howsure.distributed.inspection import DigestCensus, DigestDeleter, DigestInspector
from howsure.distributed.pools import is_remote
from howsure.distributed.question import refusal
from howsure.engine.outputs import Output, outputs_of
from howsure.engine.pools import Leaf, Pool, View
from howsure.engine.problem import Problem
from howsure.engine.runner import Runner, Task
from howsure.engine.sampling import Viewer, viewer_for
from howsure.engine.study import Drawn, Study, task_for
from howsure.schemes.keys import derive


class PartitionedStudy(Study):
    """`groups` holds reference rows. A group has a pool for totals, and one for each band."""

    deleter = DigestDeleter

    def __init__(
        self, digest: Digest, problem: Problem, groups: dict[Any, Ints | None], key: int
    ) -> None:
        self.problem, self.key, self.groups, self._sweep = problem, key, groups, digest.sweep
        self.pools, self._keys, self.terms = [], [], {}
        homes: dict[Leaf, tuple[Pool, int]] = {}
        for label, rows in groups.items():
            cell, named = digest.reference.cell_of(rows), dict[str, Output]()
            for place, (pool, part) in enumerate(digest.homes[cell]):
                if pool not in self.pools:
                    self.pools.append(pool)
                    self._keys.append(derive(key, "group", str(label), place))
                named |= {o.name: o for o in outputs_of(pool, part, self.pools.index(pool))}
                homes |= dict.fromkeys(pool.leaves[part].values(), (pool, cell))
            self.terms[label] = [named[term.name] for term in problem.terms]
        self.outputs = next(iter(self.terms.values()))
        self.census = DigestCensus(digest, homes)
        self.inspector = functools.partial(DigestInspector, self.census)  # type: ignore[assignment]
        self._check_units()

    def _viewers(self) -> list[Viewer]:
        return [
            functools.partial(self._view, pool) if is_remote(pool) else viewer_for(pool, key, None)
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
        held = [pool for pool in self.pools if not is_remote(pool)]
        return task_for(held, work, counts) if held else Task(work, 1, 1)

    def draw(
        self, runner: Runner, total: int, studentized: Sequence[Output] = (), share: float = 0.0
    ) -> dict[Output, Drawn]:
        if self._sweep is not None and any(map(is_remote, self.pools)):
            self._sweep.draw(total, bool(studentized), runner.progress)
            share = 0.0
        return super().draw(runner, total, studentized, share)

    def nested_errors(self, runner: Runner, total: int, output: Output) -> Floats:
        raise refusal(f"A studentized interval for {output.name}", "Use method='auto'")

    def linear_errors(
        self, runner: Runner, total: int, influence: dict[int, Floats]
    ) -> tuple[float, Floats]:
        raise refusal("The method 'influence'", "Use method='symmetric'")
