"""The jackknife: each output without one unit, or without one group of units, at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.data.design import Units
from howsure.data.draws import Counted
from howsure.data.features import pieces
from howsure.engine.outputs import Output
from howsure.engine.pools import Leaf, Pool, View
from howsure.engine.runner import Runner, Task
from howsure.inference.influence import Deletions, centre_within_strata
from howsure.schemes.keys import generator
from howsure.statistics.rules import Direct, Sums

_FAR = 2.0**60


@dataclass(frozen=True)
class _Plan:
    """Deals the units' copies to `groups` like cards, from `offsets`; or cuts them into runs."""

    groups: int
    offsets: Ints
    consecutive: bool = False

    def removed(self, copies: Ints, first: int, count: int) -> Array:
        group = np.arange(first, first + count)[:, None]
        if self.consecutive:
            return np.asarray(self.offsets * self.groups // len(copies) == group)
        return copies // self.groups + ((group - self.offsets) % self.groups < copies % self.groups)


def _others(values: Floats, copies: Ints | None) -> Floats:
    """Each row's total less one copy of each column. With no subtraction, outliers cost nothing."""
    whole = values if copies is None else values * copies
    rest = np.zeros(values.shape) if copies is None else values * (copies - 1)
    rest[:, 1:] += np.cumsum(whole[:, :-1], axis=1)
    rest[:, :-1] += np.cumsum(whole[:, :0:-1], axis=1)[:, ::-1]
    return rest


def _left_out(leaves: list[Leaf]) -> dict[Direct, Floats] | None:
    """The values without each unit, of the leaves that are not of sums, if all have a quick way."""
    known = {}
    for leaf in leaves:
        if isinstance(leaf.rule, Direct):
            if (values := leaf.rule.left_out() if leaf.sample.rows.plain else None) is None:
                return None
            known[leaf.rule] = values
    return known


def _views_without(
    pool: Pool, features: list[int], known: dict[Direct, Floats]
) -> Iterator[tuple[slice, View]]:
    """The sample without each unit, for one span of units at a time to bound the memory."""
    units, copies = pool.units, pool.units.copies
    parts = [
        (own if copies is None else own * copies[span]).sum(axis=1)
        for span, own in pieces(pool.features, features)
    ]
    elsewhere = _others(np.transpose(parts), None)
    for place, (span, own) in enumerate(pieces(pool.features, features)):
        rest = _others(own, None if copies is None else copies[span]) + elsewhere[:, place, None]
        totals = list(pool.whole.totals)
        for feature, without in zip(features, rest, strict=True):
            totals[feature] = without
        view = View(totals, units.total - 1, 1 - 1 / units.total)
        view.known |= {rule: values[span] for rule, values in known.items()}
        yield span, view


class Deleter:
    """Beyond `most` units, a statistic with no quick way loses a fifth as many groups instead."""

    def __init__(
        self, pools: Sequence[Pool], key: int, most: int, block: float | None, share: float = 0.0
    ) -> None:
        self.pools, self.key, self.most, self.block, self.share = pools, key, most, block, share
        self._slow: dict[Sums | Direct, Array] = {}

    def __call__(self, output: Output, runner: Runner) -> list[Deletions]:
        with np.errstate(all="ignore"):
            return [self._of_pool(output, index, runner) for index in output.features]

    def _of_pool(self, output: Output, index: int, runner: Runner) -> Deletions:
        pool = self.pools[index]
        leaves = [leaf for leaf, view in output.slots if view == index]

        def value(view: View) -> Array:
            return output.value([view if i == index else p.whole for i, p in enumerate(self.pools)])

        if not self.block and (known := _left_out(leaves)) is not None:
            values = np.empty(len(pool.units))
            for span, view in _views_without(pool, output.features[index], known):
                values[span] = value(view)
            return Deletions(values, pool.units)
        plan = self._plan(pool.units)
        units = pool.units if plan is None else Units(np.array([0, plan.groups]))
        view = View((), 0, known=self._by_draws(pool, leaves, plan, runner))
        return Deletions(value(view), units, grouped=plan is not None)

    def _plan(self, units: Units) -> _Plan | None:
        if self.block:
            groups = min(max(2, int(len(units) / self.block)), self.most // 5)
            return _Plan(groups, np.arange(len(units)), consecutive=True)
        if len(units) <= self.most:
            return None
        order = np.lexsort([generator(self.key, "groups").random(len(units)), units.stratum])
        copies, offsets = units.repeats().astype(np.int64)[order], np.empty(len(units), np.int64)
        offsets[order] = np.cumsum(copies) - copies
        return _Plan(self.most // 5, offsets)

    def _by_draws(
        self, pool: Pool, leaves: list[Leaf], plan: _Plan | None, runner: Runner
    ) -> dict[Sums | Direct, Array]:
        units, copies = pool.units, pool.units.repeats().astype(np.int64)

        def view_of(first: int, count: int) -> View:
            gone = plan.removed(copies, first, count) if plan else np.eye(count, len(units), first)
            draw = Counted(units, np.asarray(copies - gone, dtype=np.float64))
            draw.share = draw.sizes.sum(axis=1) / units.total
            return pool.view(draw)

        for leaf in (leaf for leaf in leaves if leaf.rule not in self._slow):

            def work(first: int, count: int, leaf: Leaf = leaf) -> Floats:
                leaf.value(view := view_of(first, count))
                return np.atleast_2d(view.known[leaf.rule])

            rows = pool.row_count
            task = Task(work, rows, rows, foreign=bool(pool.problem.functions))
            found = runner.run(task, plan.groups if plan else len(units), self.share)
            self._slow[leaf.rule] = found[0] if leaf.part is None else found
        return dict(self._slow)


def stratified_bias(pool: Pool, output: Output) -> float:
    """Of a smooth output, from deletions in which the rest of the stratum makes up the weight.

    That keeps n as it is, so what a divisor such as n - 1 adds is found apart, by a far larger n.
    """
    units, totals = pool.units, list(pool.whole.totals)

    def value(totals: Sequence[Array]) -> Array:
        return output.value([View([each * _FAR for each in totals], units.total * _FAR, _FAR)])

    plug_in, weights = float(value(totals)[0]), units.sizes / np.maximum(units.sizes - 1, 1)
    for feature in output.features[0]:
        centred = centre_within_strata(pool.features[[feature], 0 : len(units)][0], units)
        totals[feature] = totals[feature] - centred * weights[units.stratum]
    added = float(output.value([pool.whole])[0]) - plug_in
    return Deletions(value(totals), units).bias(plug_in) + added
