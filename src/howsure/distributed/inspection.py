"""What the engine learns in memory from single units, answered from a digest."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from howsure.arrays import Array, Ints
from howsure.distributed.digest import Digest
from howsure.distributed.facts import About, Kind, trials_from
from howsure.distributed.influence import Linearised
from howsure.distributed.pools import TotalledPool, is_remote
from howsure.distributed.question import built_ins, refusal
from howsure.engine.deletion import Deleter
from howsure.engine.describe import Census
from howsure.engine.inspection import Inspector
from howsure.engine.outputs import Output
from howsure.engine.pools import Leaf, Pool
from howsure.engine.problem import Problem
from howsure.engine.runner import Runner
from howsure.inference import data_checks
from howsure.inference.evidence import Group, Situation
from howsure.inference.influence import Deletions
from howsure.inference.notes import Note


def _linearised(output: Output, pools: Sequence[Pool], index: int) -> Linearised:
    pool = pools[index]
    assert isinstance(pool, TotalledPool)
    if (shape := pool.shapes.get(tuple(output.features[index]))) is None:
        raise refusal(f"The jackknife of {output.name}", "Use method='percentile'")
    found = output.slopes.at([each.whole for each in pools], index)
    return Linearised(np.empty(0), pool.units, shape=shape, slopes=np.nan_to_num(found))


class DigestDeleter(Deleter):
    def _of_pool(self, output: Output, index: int, runner: Runner) -> Deletions:
        if is_remote(self.pools[index]):
            return _linearised(output, self.pools, index)
        return super()._of_pool(output, index, runner)


class DigestCensus(Census):
    """`homes` has the pool and cell of each leaf."""

    def __init__(self, digest: Digest, homes: dict[Leaf, tuple[Pool, int]]) -> None:
        self.digest, self.homes = digest, homes
        uses = built_ins(digest.question.terms)
        self._places: dict[Any, int] = {use: place for place, use in enumerate(uses)}

    def fact(self, kind: Kind, *leaves: Leaf) -> Any:
        places = tuple(self._places[leaf.use] for leaf in leaves)
        return self.digest.facts.get(About(kind, self.homes[leaves[0]][1], places))

    def units(self, leaf: Leaf) -> Group:
        pool, mass = self.homes[leaf][0], leaf.weight.feature
        total, strata = pool.units.total, len(pool.units.sizes)
        if mass is None or not isinstance(pool, TotalledPool):
            return Group(total, total, strata)
        held = total if leaf.rows.feature is None else int(pool.nonzero[leaf.rows.feature])
        weight, squares = pool.sums[:, [mass, mass + len(pool.features)]].sum(axis=0)
        return Group(held, float(weight * weight / squares), strata)

    def lowest(self, leaf: Leaf) -> tuple[int, int]:
        least = self.fact("least", leaf)
        return int(np.sign(least.value)), least.count

    def least_gap(self, part: Leaf, whole: Leaf) -> float:
        return 0.0 if part is whole else float(self.fact("gap", part, whole).value)

    def trials(self, leaf: Leaf, pool: Pool) -> tuple[float, bool] | None:
        return trials_from(self.fact("trials", leaf))


class DigestInspector(Inspector):
    def __init__(
        self, census: DigestCensus, problem: Problem, groups: Sequence[Ints | None]
    ) -> None:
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
        reference, facts = self.census.digest.reference, self.census.digest.facts
        if not (strata := sorted(reference.survey.strata)):
            return []
        found = (facts[About("strata", reference.cell_of(rows))] for rows in self.groups)
        return [np.array([mix[label] for label in strata]) for mix in found]

    def _of_sparsity(self, leaf: Leaf) -> Iterator[Note]:
        if (rows := self.census.fact("rare", leaf)) is not None and rows[0] > rows[1]:
            yield from data_checks.of_sparsity(np.arange(2.0), rows)

    def _powers(self, output: Output, pools: Sequence[Pool], index: int) -> data_checks.Powers:
        if is_remote(pools[index]):
            return _linearised(output, pools, index).powers
        return super()._powers(output, pools, index)
