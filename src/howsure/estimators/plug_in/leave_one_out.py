"""The jackknife of a quantity, in linear time where its statistics allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.design.deletions import Deletions
from howsure.design.features import pieces
from howsure.engine.runner import Task, replicate
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import Batch, BoundStatistic, Sample
from howsure.inference.jackknife import LeaveOneOut, centre_within_strata
from howsure.lazy import lazy
from howsure.statistics.base import Direct, Sums

_FAR = 2.0**60


def quick_jackknife(quantity: Quantity, samples: Sequence[Sample], index: int) -> Floats | None:
    """The quantity without each unit of one sample, if all its statistics have a quick way."""
    sample, known = samples[index], dict[Direct, Floats]()
    for bound in _statistics(quantity, index):
        if isinstance(bound.rule, Direct):
            if (own := bound.rule.left_out() if bound.domain.rows.plain else None) is None:
                return None
            known[bound.rule] = bound.of_sample(
                own, len(sample.units), bound.value(sample.original)[0]
            )
    values = np.empty(len(sample.units))
    for span, batch in _batches_without(sample, quantity.features[index], known):
        values[span] = _value(quantity, samples, index, batch)
    return values


def slow_jackknife(
    quantity: Quantity,
    samples: Sequence[Sample],
    index: int,
    deletions: Deletions,
    known: dict[Sums | Direct, Array],
) -> Floats:
    """By one evaluation for each deletion. `known` keeps them for other quantities."""
    sample = samples[index]
    if not quantity.is_formula or any(bound.pool for bound, _ in quantity.operands):

        def whole(first: int, count: int) -> Floats:
            return _value(quantity, samples, index, sample.batch(deletions(first, count)))[None]

        rows = sum(each.row_count for each in samples)
        return np.asarray(replicate(Task(whole, rows, rows), len(deletions.units))[0])
    for bound in (bound for bound in _statistics(quantity, index) if bound.rule not in known):

        def work(first: int, count: int, bound: BoundStatistic = bound) -> Floats:
            return np.atleast_2d(bound.values(sample.batch(deletions(first, count))))

        task = Task(work, sample.row_count, sample.row_count, bool(sample.model.functions))
        found = replicate(task, len(deletions.units))
        known[bound.rule] = found[0] if bound.part is None else found
    return _value(quantity, samples, index, Batch((), 0, known=known))


@dataclass(frozen=True, kw_only=True)
class _OfDomain(LeaveOneOut):
    """Any one deletion may shift an order statistic alike, as when it changes how many are trimmed.

    That is no influence, so the units outside the domain are given the mean of those `inside`.
    """

    inside: Ints

    @lazy
    def influence(self) -> Floats:
        own, copies = self.values[self.inside], self.units.repeats()[self.inside]
        values = np.full(len(self.values), np.average(own, weights=copies))
        values[self.inside] = own
        return LeaveOneOut(values, self.units).influence


def of_domain(found: LeaveOneOut, quantity: Quantity, index: int) -> LeaveOneOut:
    """Allow for units that hold none of the rows of a quantity that has no totals or functions."""
    statistics = _statistics(quantity, index)
    inside = statistics[0].positions
    ordered = all(
        not (b.is_of_totals or b.pool) and b.part is None and b.positions is inside
        for b in statistics
    )
    if inside is None or found.grouped or not ordered or not np.isfinite(found.values).all():
        return found
    return _OfDomain(found.values, found.units, inside=inside)


def _statistics(quantity: Quantity, index: int) -> list[BoundStatistic]:
    return [bound for bound, sample in quantity.operands if sample == index]


def _value(quantity: Quantity, samples: Sequence[Sample], index: int, batch: Batch) -> Array:
    """With one sample as in `batch`, and the others as they are."""
    return quantity.value(
        [batch if i == index else each.original for i, each in enumerate(samples)]
    )


def _others(values: Floats, copies: Ints | None) -> Floats:
    """Each row's total less one copy of each column. With no subtraction, outliers cost nothing."""
    whole = values if copies is None else values * copies
    rest = np.zeros(values.shape) if copies is None else values * (copies - 1)
    rest[:, 1:] += np.cumsum(whole[:, :-1], axis=1)
    rest[:, :-1] += np.cumsum(whole[:, :0:-1], axis=1)[:, ::-1]
    return rest


def _batches_without(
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
        totals = list(sample.original.totals)
        for feature, without in zip(features, rest, strict=True):
            totals[feature] = without
        batch = Batch(totals, units.total - 1, 1 - 1 / units.total)
        batch.known |= {rule: values[span] for rule, values in known.items()}
        yield span, batch


def stratified_bias(sample: Sample, quantity: Quantity) -> float:
    """Of a smooth quantity, from deletions in which the rest of the stratum makes up the weight.

    That keeps n as it is, so what a divisor such as n - 1 adds is found apart, by a far larger n.
    """
    units, totals = sample.units, list(sample.original.totals)

    def value(totals: Sequence[Array]) -> Array:
        return quantity.value([Batch([each * _FAR for each in totals], units.total * _FAR, _FAR)])

    plug_in, weights = float(value(totals)[0]), units.sizes / np.maximum(units.sizes - 1, 1)
    for feature in quantity.features[0]:
        centred = centre_within_strata(sample.features[[feature], 0 : len(units)][0], units)
        totals[feature] = totals[feature] - centred * weights[units.stratum]
    added = float(quantity.value([sample.original])[0]) - plug_in
    return LeaveOneOut(value(totals), units).bias(plug_in) + added
