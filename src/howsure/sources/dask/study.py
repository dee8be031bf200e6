"""One segment's bootstrap, on totals. All else is as in memory."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from howsure.arrays import Floats, Ints
from howsure.engine.runner import Runner, Task
from howsure.estimators.plug_in.estimator import Drawn, Study, task_for
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import Quantity, quantities_of
from howsure.estimators.plug_in.samples import Batch, BoundStatistic, Sample
from howsure.estimators.plug_in.sampling import Viewer, viewer_for
from howsure.schemes.keys import derive
from howsure.sources.dask.digest import Digest
from howsure.sources.dask.inspection import DigestCensus, DigestDeleter, DigestInspector
from howsure.sources.dask.question import refusal
from howsure.sources.dask.samples import is_remote


class PartitionedStudy(Study):
    """`groups` holds reference rows. A group has a pool for totals, and one for each band."""

    deleter = DigestDeleter

    def __init__(
        self, digest: Digest, model: ModelFrame, groups: dict[Any, Ints | None], key: int
    ) -> None:
        self.model, self.key, self.groups, self._sweep = model, key, groups, digest.sweep
        self.samples, self._keys, self.terms = [], [], {}
        homes: dict[BoundStatistic, tuple[Sample, int]] = {}
        for label, rows in groups.items():
            cell, named = digest.reference.cell_of(rows), dict[str, Quantity]()
            for place, (sample, part) in enumerate(digest.homes[cell]):
                if sample not in self.samples:
                    self.samples.append(sample)
                    self._keys.append(derive(key, "group", str(label), place))
                named |= {
                    o.name: o for o in quantities_of(sample, part, self.samples.index(sample))
                }
                homes |= dict.fromkeys(sample.leaves[part].values(), (sample, cell))
            self.terms[label] = [named[term.name] for term in model.terms]
        self.quantities = next(iter(self.terms.values()))
        self.census = DigestCensus(digest, homes)
        self.inspector = functools.partial(DigestInspector, self.census)  # type: ignore[assignment]
        self._check_units()

    def _viewers(self) -> list[Viewer]:
        return [
            functools.partial(self._view, sample)
            if is_remote(sample)
            else viewer_for(sample, key, self.model.scheme)
            for sample, key in zip(self.samples, self._keys, strict=True)
        ]

    def _view(self, sample: Any, first: int, count: int, pairs: Ints | None, _: bool) -> Batch:
        assert self._sweep is not None
        found, some = self._sweep.replicates[sample], slice(first, first + count)
        batch: Batch = sample.view_of(
            found.totals[:, some], found.scatter[:, some], found.drawn[some], pairs
        )
        return batch

    def _task(self, work: Callable[[int, int], Floats], counts: bool) -> Task:
        held = [sample for sample in self.samples if not is_remote(sample)]
        return task_for(held, work, counts) if held else Task(work, 1, 1)

    def draw(
        self, runner: Runner, total: int, studentized: Sequence[Quantity] = (), share: float = 0.0
    ) -> dict[Quantity, Drawn]:
        if self._sweep is not None and any(map(is_remote, self.samples)):
            self._sweep.draw(total, bool(studentized), runner.progress)
            share = 0.0
        return super().draw(runner, total, studentized, share)

    def nested_errors(self, runner: Runner, total: int, quantity: Quantity) -> Floats:
        raise refusal(f"A studentized interval for {quantity.name}", "Use method='auto'")

    def linear_errors(
        self, runner: Runner, total: int, influence: dict[int, Floats]
    ) -> tuple[float, Floats]:
        raise refusal("The method 'influence'", "Use method='symmetric'")
