"""Evaluate statistics on new data, one data set in each row of a matrix."""

from collections.abc import Sequence

import numpy as np

from howsure.arrays import Array, Floats, spans
from howsure.data.columns import Column
from howsure.errors import HowsureError
from howsure.estimators.plug_in.samples import Batch, BoundStatistic, Sample
from howsure.expressions.rows import evaluate
from howsure.schemes.base import Scheme
from howsure.statistics.base import Size, Sums
from howsure.statistics.terms import StatisticCall


def _totals(rule: Sums, columns: Sequence[Floats]) -> list[Floats]:
    features = rule.features(*(column.ravel() for column in columns))
    return [feature.reshape(columns[0].shape).sum(axis=1) for feature in features]


def value_of_rows(sample: Sample, bound: BoundStatistic, columns: Sequence[Floats]) -> Array:
    rule, length = bound.rule, columns[0].shape[1]
    if isinstance(rule, Sums):
        parts = [_totals(rule, [c[:, rows] for c in columns]) for rows in spans(length)]
        totals = list(np.sum(parts, axis=0))
        return np.asarray(rule.finish(totals, Size(length, length)))
    if (values := rule.of_rows(*columns)) is not None:
        return values
    assert isinstance(bound.call, StatisticCall)
    build, parameters = bound.call.statistic.build, sample.model.inputs[bound.call].parameters
    rules = (build(bound.domain, *each, **parameters) for each in zip(*columns, strict=True))
    return np.concatenate([each.estimate for each in rules])  # type: ignore[union-attr]


def simulated_batch(sample: Sample, samples: Floats) -> Batch:
    """The statistics' values, had the data's one column been each row of `samples`."""
    batch, column = Batch((), samples.shape[1]), Column("the simulated data", samples.ravel())
    for call, bound in sample.by_group[0].items():
        columns = [samples]
        if isinstance(call, StatisticCall):
            found = (evaluate(argument, lambda _: column).floats() for argument in call.arguments)
            columns = [np.broadcast_to(v, samples.size).reshape(samples.shape) for v in found]
        batch.known[bound.rule] = value_of_rows(sample, bound, columns)
    return batch


def population_batch(sample: Sample, scheme: Scheme) -> Batch:
    """The statistics' values on a sample that spans the fitted distribution from end to end."""
    n = len(sample.units)
    spanning = np.asarray(scheme.population(n))
    try:
        return simulated_batch(sample, spanning[None])
    except HowsureError:  # A row expression is undefined at an end.
        return Batch((), n, known={x.rule: np.full(1, np.nan) for x in sample.by_group[0].values()})
