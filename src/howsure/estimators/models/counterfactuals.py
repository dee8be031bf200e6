"""What a model's rows would be, were one of its columns set to another value."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.data.column_types import Column
from howsure.errors import HowsureError
from howsure.estimators.models.averages import Change
from howsure.estimators.models.coding import recoded
from howsure.estimators.models.formula import Factor, Formula
from howsure.estimators.models.matrix import Matrix
from howsure.expressions.rows import COMPARISONS, Lookup
from howsure.expressions.syntax import Call, Name, names_in, walk

MOST_LEVELS = 200
_STEPS = (*COMPARISONS, "in", "not in", "//", "%")  # A function of these has no useful derivative.


@dataclass(frozen=True, eq=False)
class Counterfactuals:
    """For the column `name`. `lookup` gives the rows' columns, and `model` the fitted coding."""

    name: str
    formula: Formula
    model: Matrix
    lookup: Lookup

    def matrix(self, column: Column | None = None) -> Matrix:
        """With these values in the column, or else its own."""

        def lookup(name: str) -> Column:
            return column if column is not None and name == self.name else self.lookup(name)

        return recoded(self.model, self.formula, lookup)

    @property
    def _factors(self) -> list[Factor]:
        every = (*self.formula.factors, *self.formula.offsets)
        return [factor for factor in every if self.name in names_in(factor.node)]

    @property
    def has_levels(self) -> bool:
        """Whether it holds labels, is used as categories, or takes only two values."""
        column = self.lookup(self.name).present()
        if column.labels is not None or any(f.categories for f in self._factors if _is_bare(f)):
            return True
        values = column.values
        return bool(((values == values.min()) | (values == values.max())).all())

    def levels(self) -> Iterator[tuple[Any, Matrix]]:
        """Each level, the baseline first, with the matrix in which every row has it."""
        column = self.lookup(self.name)
        codes, labels = (present := column.present()).factor()
        if not 1 < len(labels) <= MOST_LEVELS:
            raise HowsureError(
                f"{self.name} has {len(labels):,} distinct values in these rows, and an effect "
                f"compares from 2 to {MOST_LEVELS}. Choose another column."
            )
        asked = next((f.baseline for f in self._factors if f.baseline in labels), labels[0])
        for code in sorted(range(len(labels)), key=lambda code: labels[code] != asked):
            rows = np.full(len(column), (codes == code).argmax())
            yield labels[code], self.matrix(present.take(rows))

    def shifted(self, shift: Callable[[Any], Any]) -> Matrix:
        """With a function of the column's numbers in their place."""
        column = self.lookup(self.name)
        if not column.is_number:
            raise HowsureError(
                f"{self.name} holds {column.type.holds}, so an effect per unit has no meaning. "
                "Make a column of numbers from it, and fit the model to that."
            )
        return self.matrix(replace(column, values=shift(column.floats()), declared=None))

    def derivative(self) -> Change:
        """Of the regressors, by central differences."""
        for factor in self._factors:
            steps = (n for n in walk(factor.node) if isinstance(n, Call) and n.name in _STEPS)
            if factor.categories or any(self.name in names_in(step) for step in steps):
                raise HowsureError(
                    f"{factor.text} moves in steps, so {self.name} has no effect per unit. Make "
                    "that a column of its own and ask for its effect, or use predict."
                )
        self.shifted(np.asarray)  # It refuses what is not a number.
        column = self.lookup(self.name)
        values, present = np.nan_to_num(column.floats()), column.present().floats()
        spread = float(present.std())
        # A positive column must stay so, as the formula may take its logarithm.
        step = 1e-5 * np.minimum(spread, np.abs(values) + (present.min() <= 0) * min(1, spread))
        step = np.maximum(step, 4 * np.spacing(np.abs(values)))
        below, above = values - step, values + step
        return Change(self.shifted(lambda _: below), self.shifted(lambda _: above), above - below)


def _is_bare(factor: Factor) -> bool:
    return isinstance(factor.node, Name)
