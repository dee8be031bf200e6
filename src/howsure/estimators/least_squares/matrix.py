"""A model's regressors, kept as recipes, so that only a fit need ever hold them."""

from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import Array, Floats
from howsure.estimators.least_squares.factoring import Chosen

INTERCEPT = "Intercept"
Product = tuple[tuple[int, int | None], ...]  # Each factor's variable, and any level to pick out.
_RESPONSE: Product = ((-1, None),)


@dataclass(frozen=True)
class Matrix:
    """`products` makes each name's regressor of the `variables`, whose last is the response.

    An intercept comes first.
    """

    names: list[str]
    products: list[Product]
    variables: list[Array]
    baselines: dict[str, str]  # The level that each factor's others are measured from.

    @property
    def intercept(self) -> bool:
        return not self.products[0]

    @property
    def response(self) -> Floats:
        return self.variables[-1]

    def copy(self, rows: Chosen) -> "Matrix":
        """Of these rows, and safe from later changes to the user's arrays."""
        return replace(self, variables=[values[rows].copy() for values in self.variables])

    def columns(self, rows: Chosen = slice(None)) -> Floats:
        """A new array of the regressors, and then the response, in these rows."""
        variables = [values[rows] for values in self.variables]
        columns = np.empty((len(self.names) + 1, len(variables[-1])))
        for product, out in zip([*self.products, _RESPONSE], columns, strict=True):
            _multiply(product, variables, out)
        return columns

    def column(self, product: Product) -> Floats:
        return _multiply(product, self.variables, np.empty(len(self.response)))

    def totals(self, mass: Floats | None) -> Floats:
        """Of each of `columns`, with these weights."""
        each = map(self.column, [*self.products, _RESPONSE])
        return np.array([values.sum() if mass is None else values @ mass for values in each])

    def without_constants(self) -> tuple["Matrix", dict[str, str]]:
        """Less the regressors that do not vary; and why each coefficient so lost cannot be told."""
        kept, lost = {}, {}
        for name, product in zip(self.names, self.products, strict=True):
            values = self.column(product)
            if not product or (values != values[0]).any() or (values[0] and not self.intercept):
                kept[name] = product
                continue
            lost[name] = f"{name} is {values[0]:g} in every row of this segment."
            if values[0]:
                lost[INTERCEPT] = f"{lost[name]} The intercept cannot be told apart from it."
        if not kept:
            return self, {}
        return replace(self, names=list(kept), products=list(kept.values())), lost


def _multiply(product: Product, variables: list[Array], out: Floats) -> Floats:
    factors = (variables[at] if level is None else variables[at] == level for at, level in product)
    out[:] = next(factors, 1)
    for values in factors:
        out *= values
    return out
