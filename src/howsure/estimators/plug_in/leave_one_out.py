"""The jackknife: each output without one unit, or without one group of units, at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.design.draws import CountDraw
from howsure.design.features import pieces
from howsure.design.units import Units
from howsure.engine.runner import Runner, Task
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import Batch, BoundStatistic, Sample
from howsure.inference.jackknife import LeaveOneOut, centre_within_strata
from howsure.schemes.keys import generator
from howsure.statistics.base import Direct, Sums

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


def _left_out(leaves: list[BoundStatistic]) -> dict[Direct, Floats] | None:
    """The values without each unit, of the leaves that are not of sums, if all have a quick way."""
    known = {}
    for leaf in leaves:
        if isinstance(leaf.rule, Direct):
            if (values := leaf.rule.left_out() if leaf.domain.rows.plain else None) is None:
                return None
            known[leaf.rule] = values
    return known


def _views_without(
    sample: Sample, features: list[int], known: dict[Direct, Floats]
) -> Iterator[tuple[slice, Batch]]:
    """The sample without each unit, for one span of units at a time to bound the memory."""
    units, copies = sample.units, sample.units.copies
    parts = [
        (own if copies is None else own * copies[span]).sum(axis=1)
        for span, own in pieces(sample.features, features)
    ]
    elsewhere = _others(np.transpose(parts), None)
    for place, (span, own) in enumerate(pieces(sample.features, features)):
        rest = _others(own, None if copies is None else copies[span]) + elsewhere[:, place, None]
        totals = list(sample.whole.totals)
        for feature, without in zip(features, rest, strict=True):
            totals[feature] = without
        batch = Batch(totals, units.total - 1, 1 - 1 / units.total)
        batch.known |= {rule: values[span] for rule, values in known.items()}
        yield span, batch


class Deleter:
    """Beyond `most` units, a statistic with no quick way loses a fifth as many groups instead."""

    def __init__(
        self,
        samples: Sequence[Sample],
        key: int,
        most: int,
        block: float | None,
        share: float = 0.0,
    ) -> None:
        self.samples, self.key, self.most, self.block, self.share = samples, key, most, block, share
        self._slow: dict[Sums | Direct, Array] = {}

    def __call__(self, quantity: Quantity, runner: Runner) -> list[LeaveOneOut]:
        with np.errstate(all="ignore"):
            return [self._of_pool(quantity, index, runner) for index in quantity.features]

    def _of_pool(self, quantity: Quantity, index: int, runner: Runner) -> LeaveOneOut:
        sample = self.samples[index]
        leaves = [leaf for leaf, batch in quantity.operands if batch == index]

        def value(batch: Batch) -> Array:
            return quantity.value(
                [batch if i == index else p.whole for i, p in enumerate(self.samples)]
            )

        if not self.block and (known := _left_out(leaves)) is not None:
            values = np.empty(len(sample.units))
            for span, batch in _views_without(sample, quantity.features[index], known):
                values[span] = value(batch)
            return LeaveOneOut(values, sample.units)
        plan = self._plan(sample.units)
        units = sample.units if plan is None else Units(np.array([0, plan.groups]))
        batch = Batch((), 0, known=self._by_draws(sample, leaves, plan, runner))
        return LeaveOneOut(value(batch), units, grouped=plan is not None)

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
        self, sample: Sample, leaves: list[BoundStatistic], plan: _Plan | None, runner: Runner
    ) -> dict[Sums | Direct, Array]:
        units, copies = sample.units, sample.units.repeats().astype(np.int64)

        def view_of(first: int, count: int) -> Batch:
            gone = plan.removed(copies, first, count) if plan else np.eye(count, len(units), first)
            draw = CountDraw(units, np.asarray(copies - gone, dtype=np.float64))
            draw.fraction = draw.sizes.sum(axis=1) / units.total
            return sample.batch(draw)

        for leaf in (leaf for leaf in leaves if leaf.rule not in self._slow):

            def work(first: int, count: int, leaf: BoundStatistic = leaf) -> Floats:
                leaf.value(batch := view_of(first, count))
                return np.atleast_2d(batch.known[leaf.rule])

            rows = sample.row_count
            task = Task(work, rows, rows, foreign=bool(sample.model.functions))
            found = runner.run(task, plan.groups if plan else len(units), self.share)
            self._slow[leaf.rule] = found[0] if leaf.part is None else found
        return dict(self._slow)


def stratified_bias(sample: Sample, quantity: Quantity) -> float:
    """Of a smooth output, from deletions in which the rest of the stratum makes up the weight.

    That keeps n as it is, so what a divisor such as n - 1 adds is found apart, by a far larger n.
    """
    units, totals = sample.units, list(sample.whole.totals)

    def value(totals: Sequence[Array]) -> Array:
        return quantity.value([Batch([each * _FAR for each in totals], units.total * _FAR, _FAR)])

    plug_in, weights = float(value(totals)[0]), units.sizes / np.maximum(units.sizes - 1, 1)
    for feature in quantity.features[0]:
        centred = centre_within_strata(sample.features[[feature], 0 : len(units)][0], units)
        totals[feature] = totals[feature] - centred * weights[units.stratum]
    added = float(quantity.value([sample.whole])[0]) - plug_in
    return LeaveOneOut(value(totals), units).bias(plug_in) + added
