"""Test for association by shuffling some columns against the others."""

import math
from collections.abc import Callable, Collection

import numpy as np

from howsure.arrays import Array, Floats, Ints, narrow
from howsure.engine.runner import Task, replicate
from howsure.errors import HowsureError, listing, silenced
from howsure.estimators.plug_in.quantities import Quantity, quantities_of
from howsure.estimators.plug_in.samples import Batch, BoundStatistic, Sample
from howsure.estimators.plug_in.simulated import value_of_rows
from howsure.expressions.syntax import names_in
from howsure.kernels import order as kernels
from howsure.lazy import lazy
from howsure.permutations.statistics import TestStatistic
from howsure.permutations.tails import only_tail, opposite_orders
from howsure.permutations.ties import Precision, precisions, tie_tolerance, worst
from howsure.schemes import subsets
from howsure.statistics.base import Product
from howsure.statistics.functions import Function
from howsure.statistics.terms import StatisticCall

MOST_SORTED = 200  # Columns that a function's shuffled columns are sorted along, to find its tails.


def count_orders(sample: Sample, most: int) -> int | None:
    """The ways to order the rows within strata, unless there are more than `most`."""
    logarithm = sum(math.lgamma(size + 1) for size in sample.units.sizes)
    return round(math.exp(logarithm)) if logarithm < math.log(most + 0.5) else None


class Shuffling:
    """One statistic, with the columns `names` moving together against the rest.

    With no names, its first column moves. `resolve` gives the table's spelling of a name.
    """

    def __init__(
        self,
        sample: Sample,
        bound: BoundStatistic,
        names: Collection[str],
        resolve: Callable[[str], str],
    ) -> None:
        self.sample = sample
        self.bound = bound
        if isinstance(bound.call, StatisticCall):
            read = [list(map(resolve, names_in(each))) for each in bound.call.arguments]
            self.first_moves = not names or _first_moves(bound.call, read, names)
            self.names = list(names or read[0])
        else:
            assert isinstance(bound.rule, Function)
            self.names = list(names or bound.rule.form.names[:1])

    @lazy
    def product(self) -> Product | None:
        """The statistic as a sum of products, with the shuffled factor first."""
        call, columns = self.bound.call, self.bound.columns
        if (
            not isinstance(call, StatisticCall)
            or call.statistic.product is None
            or len(columns) != 2
        ):
            return None
        u, v, offset = call.statistic.product(*columns, **self.sample.model.inputs[call].parameters)
        return Product(u, v, offset) if self.first_moves else Product(v, u, offset)

    def values(self, orders: Ints) -> Array:
        """The statistic for each order of the shuffled columns."""
        bound = self.bound
        if isinstance(bound.rule, Function):
            return bound.rule.of_shuffles(self.names, orders)
        if self.product is not None:
            return np.asarray(self.product.offset + _sums_of_products(self.product, orders)[0])
        columns = [
            column[orders]
            if (place == 0) == self.first_moves
            else np.tile(column, (len(orders), 1))
            for place, column in enumerate(bound.columns)
        ]
        return value_of_rows(self.sample, bound, columns)

    @lazy
    def extremes(self) -> Array:
        """Its values at opposite extreme arrangements, which lie side by side on the last axis."""
        units, bound = self.sample.units, self.bound
        if isinstance(bound.rule, Function):
            keys = bound.rule.form.sort_keys(self.names, MOST_SORTED)
            moved = [key for name, key in keys.items() if name in self.names]
            fixed = [key for name, key in keys.items() if name not in self.names]
        else:
            first, *rest = bound.columns
            moved, fixed = ([first], rest) if self.first_moves else (rest, [first])
        stratum = np.repeat(np.arange(len(units.sizes)), units.sizes)
        found = [self._tried(orders) for orders in opposite_orders(moved, fixed, stratum)]
        return np.concatenate(found or [self._undefined()], axis=-1)

    def _tried(self, orders: Ints) -> Array:
        try:
            with silenced():
                return self.values(orders)
        except Exception:  # A model may fail to fit where the association is perfect.
            return self._undefined()

    def _undefined(self) -> Floats:
        rule = self.bound.rule
        return np.full((rule.width, 2) if isinstance(rule, Function) else 2, np.nan)


def _first_moves(call: StatisticCall, read: list[list[str]], names: Collection[str]) -> bool:
    """Whether `names` are the columns of the first argument, as against those of the others."""
    first = set(read[0])
    rest = {name for each in read[1:] for name in each}
    for moved, still in ((first, rest), (rest, first)):
        if moved <= set(names) and still.isdisjoint(names):
            return moved is first
    raise HowsureError(
        f"To test {call.statistic.name}, shuffle all the columns of its first argument "
        f"({listing(sorted(first))}) or all those of the rest ({listing(sorted(rest))}), but not "
        f"{listing(names)}. For any other choice, write the statistic as a function."
    )


def _sums_of_products(product: Product, orders: Ints) -> Floats:
    """The sum of the products for each order, and the sum of their squares."""
    kernels.paired_products(orders, product.u, product.v, found := np.empty((2, len(orders))))
    return found


class Association:
    """The test of each term against shuffles that stay within strata."""

    def __init__(
        self,
        sample: Sample,
        names: Collection[str],
        resolve: Callable[[str], str],
        studentize: bool,
    ) -> None:
        self.sample = sample
        self.quantities = quantities_of(sample, 0, 0)
        # Across strata the t has no known centre.
        self._studentize = studentize and len(sample.units.sizes) == 1
        self._shufflings = {
            bound.rule: Shuffling(sample, bound, names, resolve)
            for bound in sample.by_group[0].values()
        }
        for quantity in self.quantities:
            if len({operand.bound.rule for operand in quantity.operands}) > 1:
                raise HowsureError(
                    "Shuffling a column tests one statistic at a time, so it cannot test "
                    f"{quantity.name}. Use bootstrap_test."
                )

    def shuffling(self, quantity: Quantity) -> Shuffling:
        return self._shufflings[quantity.operands[0].bound.rule]

    def product(self, quantity: Quantity) -> Product | None:
        """A term that is a sum of products has a known centre and standard error."""
        return self.shuffling(quantity).product if _is_plain(quantity) else None

    def _score(self, quantity: Quantity, orders: Ints, batch: Batch) -> Array:
        if self._studentize and (product := self.product(quantity)) is not None:
            # The t of DiCiccio and Romano holds its level for columns that are only uncorrelated.
            total, squares = _sums_of_products(product, orders)
            return np.asarray(np.nan_to_num(total / np.sqrt(squares)))
        if (rule := quantity.operands[0].bound.rule) not in batch.known:
            batch.known[rule] = self._shufflings[rule].values(orders)
        return quantity.value([batch])

    def _scores(self, orders: Array) -> Floats:
        batch = Batch((), len(self.sample.units))
        return np.array([self._score(quantity, orders, batch) for quantity in self.quantities])

    def run(self, resamples: int, key: int, ways: int | None) -> list[TestStatistic]:
        """Given the number of `ways`, all are tried."""
        units, n = self.sample.units, len(self.sample.units)
        given = narrow(np.arange(n))

        def work(first: int, count: int) -> Floats:
            if ways:
                singles = [np.ones(size, np.int64) for size in units.sizes]
                places = subsets.arrangements(singles, first, count)
                return self._scores(places + units.bounds[units.stratum])
            return self._scores(subsets.shuffled(given, units.bounds, key, first, count))

        light = all(each.product for each in self._shufflings.values())
        task = Task(work, 8 * n, n if light else 4 * n, bool(self.sample.model.functions))
        observed = self._scores(given[None])[:, 0]
        drawn = replicate(task, ways or resamples)
        found = zip(self.quantities, observed.tolist(), drawn, strict=True)
        return [self._test_statistic(*each, exact=bool(ways)) for each in found]

    @lazy
    def _precision(self) -> Precision:
        model = self.sample.model
        return worst(precisions(model.columns(), model.operands).values())

    def _test_statistic(
        self, quantity: Quantity, observed: float, drawn: Floats, exact: bool
    ) -> TestStatistic:
        product = self.product(quantity)
        estimate = float(quantity.value([self.sample.original])[0])
        tolerance = tie_tolerance(abs(observed), self._precision, drawn, observed)
        centre, error = 0.0, None
        if product is None:
            centre = float(np.nanmedian(drawn))
        elif self._studentize:
            error = float(np.linalg.norm(product.u * product.v))
        else:
            centre = product.offset
        names = ", ".join(self.shuffling(quantity).names)
        return TestStatistic(
            quantity, estimate, observed, drawn, centre, tolerance, error, (), exact, shuffled=names
        )

    def two_sided_tails(self, tested: TestStatistic) -> str:
        """The tails that show association in either direction."""
        quantity, bound = tested.quantity, tested.quantity.operands[0].bound
        if isinstance(bound.call, StatisticCall) and _is_plain(quantity):
            if bound.kind == "distance":  # The other built-ins are signed.
                return "greater"
            symmetric = self.product(quantity) is not None and len(self.sample.units.sizes) == 1
            return "absolute" if symmetric else "doubled"
        known = {bound.rule: self.shuffling(quantity).extremes}
        extremes = quantity.value([Batch((), len(self.sample.units), known=known)])
        return only_tail(extremes.reshape(-1, 2), tested.drawn) or "doubled"


def _is_plain(quantity: Quantity) -> bool:
    """Whether it is one statistic, with no arithmetic around it."""
    return quantity.tree is quantity.operands[0]
