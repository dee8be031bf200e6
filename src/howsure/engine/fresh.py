"""Evaluate leaves on new data, one data set in each row of a matrix."""

from collections.abc import Sequence

import numpy as np

from howsure.arrays import Array, Floats, spans
from howsure.data.columns import Column
from howsure.data.expressions import evaluate
from howsure.engine.pools import Leaf, Pool, View
from howsure.errors import HowsureError
from howsure.statistics.rules import Size, Sums
from howsure.statistics.terms import Use


def _totals(rule: Sums, columns: Sequence[Floats]) -> list[Floats]:
    features = rule.features(*(column.ravel() for column in columns))
    return [feature.reshape(columns[0].shape).sum(axis=1) for feature in features]


def value_of_rows(pool: Pool, leaf: Leaf, columns: Sequence[Floats]) -> Array:
    rule, length = leaf.rule, columns[0].shape[1]
    if isinstance(rule, Sums):
        parts = [_totals(rule, [c[:, rows] for c in columns]) for rows in spans(length)]
        totals = list(np.sum(parts, axis=0))
        return np.asarray(rule.finish(totals, Size(length, length)))
    if (values := rule.of_rows(*columns)) is not None:
        return values
    assert isinstance(leaf.use, Use)
    build, parameters = leaf.use.statistic.build, pool.problem.inputs[leaf.use].parameters
    rules = (build(leaf.sample, *each, **parameters) for each in zip(*columns, strict=True))
    return np.concatenate([each.estimate for each in rules])  # type: ignore[union-attr]


def fresh_view(pool: Pool, samples: Floats) -> View:
    """The leaves' values, had the data's one column been each row of `samples`."""
    view, column = View((), samples.shape[1]), Column("the simulated data", samples.ravel())
    for use, leaf in pool.leaves[0].items():
        columns = [samples]
        if isinstance(use, Use):
            found = (evaluate(argument, lambda _: column).floats() for argument in use.arguments)
            columns = [np.broadcast_to(v, samples.size).reshape(samples.shape) for v in found]
        view.known[leaf.rule] = value_of_rows(pool, leaf, columns)
    return view


def model_view(pool: Pool) -> View:
    """The leaves' values on a sample that spans the fitted distribution from end to end."""
    fitted, n = pool.fitted
    spanning = fitted.ppf(np.linspace(0, 1, n)).clip(*fitted.support())
    try:
        return fresh_view(pool, spanning[None])
    except HowsureError:  # A row expression is undefined at an end.
        return View((), n, known={x.rule: np.full(1, np.nan) for x in pool.leaves[0].values()})
