"""Test a statistic of two columns by shuffling the first."""

import math
from collections.abc import Callable

import numpy as np

from howsure.arrays import Array, Floats, Ints, narrow
from howsure.engine.runner import Runner, Task
from howsure.errors import HowsureError
from howsure.estimators.plug_in.quantities import Quantity, quantities_of
from howsure.estimators.plug_in.samples import Batch, Sample
from howsure.estimators.plug_in.simulated import value_of_rows
from howsure.kernels import order as kernels
from howsure.permutations.statistics import TestStatistic, tie_tolerance
from howsure.schemes import subsets
from howsure.statistics.functions import Function
from howsure.statistics.products import Product
from howsure.statistics.terms import StatisticCall

Score = Callable[[Ints, Batch], Array]


def _product(sample: Sample, quantity: Quantity) -> Product | None:
    if quantity.tree is not quantity.operands[0]:
        raise HowsureError(
            f"Shuffling a column tests one statistic at a time, so it cannot test {quantity.name}. "
            "Use bootstrap_test."
        )
    use, columns = quantity.operands[0].leaf.use, quantity.operands[0].leaf.columns
    if not isinstance(use, StatisticCall) or use.statistic.product is None or len(columns) != 2:
        return None
    return use.statistic.product(*columns, **sample.model.inputs[use].parameters)


def _of_product(product: Product, studentize: bool) -> Score:
    """The t of DiCiccio and Romano holds its level for columns that are only uncorrelated."""

    def score(orders: Ints, batch: Batch) -> Array:
        kernels.paired_products(orders, product.u, product.v, found := np.empty((2, len(orders))))
        total, squares = found
        return np.nan_to_num(total / np.sqrt(squares)) if studentize else product.offset + total

    return score


def _of_any(sample: Sample, quantity: Quantity) -> Score:
    leaf = quantity.operands[0].leaf
    first, *rest = leaf.rule.form.arrays() if isinstance(leaf.rule, Function) else leaf.columns

    def score(orders: Ints, batch: Batch) -> Array:
        if leaf.rule not in batch.known:
            still = [np.tile(column, (len(orders), 1)) for column in rest]
            batch.known[leaf.rule] = value_of_rows(sample, leaf, [first[orders], *still])
        return leaf.value(batch)

    return score


def count_orders(sample: Sample, most: int) -> int | None:
    """The ways to order the rows within strata, unless there are more than `most`."""
    logarithm = sum(math.lgamma(size + 1) for size in sample.units.sizes)
    return round(math.exp(logarithm)) if logarithm < math.log(most + 0.5) else None


def run_association(
    sample: Sample,
    runner: Runner,
    resamples: int,
    key: int,
    ways: int | None,
    studentize: bool,
    share: float,
) -> list[TestStatistic]:
    """Shuffles stay within strata. Given the number of `ways`, all are tried."""
    units, model, quantities = sample.units, sample.model, quantities_of(sample, 0, 0)
    n, products = len(units), [_product(sample, quantity) for quantity in quantities]
    studentize = studentize and len(units.sizes) == 1  # Across strata the t has no known centre.
    scores = [
        _of_any(sample, o) if p is None else _of_product(p, studentize)
        for o, p in zip(quantities, products, strict=True)
    ]

    given = narrow(np.arange(n))

    def of_orders(orders: Array) -> Floats:
        batch = Batch((), n)
        return np.array([score(orders, batch) for score in scores])

    def work(first: int, count: int) -> Floats:
        if ways:
            singles = [np.ones(size, np.int64) for size in units.sizes]
            return of_orders(
                subsets.arrangements(singles, first, count) + units.bounds[units.stratum]
            )
        return of_orders(subsets.shuffled(given, units.bounds, key, first, count))

    task = Task(work, 8 * n, n if all(products) else 4 * n, bool(sample.model.functions))
    found = zip(
        of_orders(given[None])[:, 0], runner.run(task, ways or resamples, share), strict=True
    )
    trials = []
    for quantity, product, (observed, drawn) in zip(quantities, products, found, strict=True):
        estimate, is_t = (
            float(quantity.value([sample.whole])[0]),
            studentize and product is not None,
        )
        tolerance = tie_tolerance(abs(observed), model.columns(), model.operands, drawn, observed)
        centre = float(np.nanmedian(drawn)) if product is None else 0.0 if is_t else product.offset
        error = float(np.linalg.norm(product.u * product.v)) if product and is_t else None
        trials.append(
            TestStatistic(
                quantity,
                estimate,
                float(observed),
                drawn,
                centre,
                tolerance,
                error,
                exact=bool(ways),
            )
        )
    return trials
