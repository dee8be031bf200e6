"""Test a statistic of two columns by shuffling the first."""

import math
from collections.abc import Callable

import numpy as np

from howsure.arrays import Array, Floats, Ints, narrow
from howsure.engine.fresh import value_of_rows
from howsure.engine.outputs import Output, outputs_of
from howsure.engine.pools import Pool, View
from howsure.engine.runner import Runner, Task
from howsure.engine.trials import Trial, tie_tolerance
from howsure.errors import HowsureError
from howsure.kernels import order as kernels
from howsure.schemes import subsets
from howsure.statistics.callables import Function
from howsure.statistics.products import Product
from howsure.statistics.terms import Use

Score = Callable[[Ints, View], Array]


def _product(pool: Pool, output: Output) -> Product | None:
    if output.tree is not output.slots[0]:
        raise HowsureError(
            f"Shuffling a column tests one statistic at a time, so it cannot test {output.name}. "
            "Use bootstrap_test."
        )
    use, columns = output.slots[0].leaf.use, output.slots[0].leaf.columns
    if not isinstance(use, Use) or use.statistic.product is None or len(columns) != 2:
        return None
    return use.statistic.product(*columns, **pool.problem.inputs[use].parameters)


def _of_product(product: Product, studentize: bool) -> Score:
    """The t of DiCiccio and Romano holds its level for columns that are only uncorrelated."""

    def score(orders: Ints, view: View) -> Array:
        kernels.paired_products(orders, product.u, product.v, found := np.empty((2, len(orders))))
        total, squares = found
        return np.nan_to_num(total / np.sqrt(squares)) if studentize else product.offset + total

    return score


def _of_any(pool: Pool, output: Output) -> Score:
    leaf = output.slots[0].leaf
    first, *rest = leaf.rule.form.arrays() if isinstance(leaf.rule, Function) else leaf.columns

    def score(orders: Ints, view: View) -> Array:
        if leaf.rule not in view.known:
            still = [np.tile(column, (len(orders), 1)) for column in rest]
            view.known[leaf.rule] = value_of_rows(pool, leaf, [first[orders], *still])
        return leaf.value(view)

    return score


def count_orders(pool: Pool, most: int) -> int | None:
    """The ways to order the rows within strata, unless there are more than `most`."""
    logarithm = sum(math.lgamma(size + 1) for size in pool.units.sizes)
    return round(math.exp(logarithm)) if logarithm < math.log(most + 0.5) else None


def run_association(
    pool: Pool,
    runner: Runner,
    resamples: int,
    key: int,
    ways: int | None,
    studentize: bool,
    share: float,
) -> list[Trial]:
    """Shuffles stay within strata. Given the number of `ways`, all are tried."""
    units, problem, outputs = pool.units, pool.problem, outputs_of(pool, 0, 0)
    n, products = len(units), [_product(pool, output) for output in outputs]
    studentize = studentize and len(units.sizes) == 1  # Across strata the t has no known centre.
    scores = [
        _of_any(pool, o) if p is None else _of_product(p, studentize)
        for o, p in zip(outputs, products, strict=True)
    ]

    given = narrow(np.arange(n))

    def of_orders(orders: Array) -> Floats:
        view = View((), n)
        return np.array([score(orders, view) for score in scores])

    def work(first: int, count: int) -> Floats:
        if ways:
            singles = [np.ones(size, np.int64) for size in units.sizes]
            return of_orders(
                subsets.arrangements(singles, first, count) + units.bounds[units.stratum]
            )
        return of_orders(subsets.shuffled(given, units.bounds, key, first, count))

    task = Task(work, 8 * n, n if all(products) else 4 * n, bool(pool.problem.functions))
    found = zip(
        of_orders(given[None])[:, 0], runner.run(task, ways or resamples, share), strict=True
    )
    trials = []
    for output, product, (observed, drawn) in zip(outputs, products, found, strict=True):
        estimate, is_t = float(output.value([pool.whole])[0]), studentize and product is not None
        tolerance = tie_tolerance(
            abs(observed), problem.columns(), problem.operands, drawn, observed
        )
        centre = float(np.nanmedian(drawn)) if product is None else 0.0 if is_t else product.offset
        error = float(np.linalg.norm(product.u * product.v)) if product and is_t else None
        trials.append(
            Trial(
                output, estimate, float(observed), drawn, centre, tolerance, error, exact=bool(ways)
            )
        )
    return trials
