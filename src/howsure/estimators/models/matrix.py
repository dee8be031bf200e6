"""A model's regressors as recipes, and a fit's columns: stored, or recomputed at each reading."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.design.features import Streamed
from howsure.estimators.models.algebra import ColumnsOf, Rows, spans
from howsure.estimators.models.families import GAUSSIAN, Family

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
    family: Family = GAUSSIAN
    offset: Floats | None = None  # Added to the linear predictor, with no coefficient.
    levels: Sequence[Sequence[Any] | None] = ()  # Of each variable that holds categories.
    absorbed: Sequence[Ints] = ()  # Each row's level, in factors that get no coefficients.

    @classmethod
    def plain(
        cls, names: Sequence[str], regressors: Sequence[Array], response: Floats, family: Family
    ) -> "Matrix":
        """With no formula: one array for each name, and no intercept but any among them."""
        products: list[Product] = [((place, None),) for place in range(len(names))]
        return cls(list(names), products, [*regressors, response], {}, family)

    @property
    def intercept(self) -> bool:
        return not self.products[0]

    @property
    def response(self) -> Floats:
        return self.variables[-1]

    def copy(self, rows: Rows) -> "Matrix":
        """Of these rows, and safe from later changes to the user's arrays."""
        offset = None if self.offset is None else self.offset[rows].copy()
        variables = [each[rows].copy() for each in self.variables]
        absorbed = [codes[rows] for codes in self.absorbed]
        return replace(self, variables=variables, offset=offset, absorbed=absorbed)

    def without_rows(self) -> "Matrix":
        """Only the coding, to apply to other rows."""
        return replace(self, variables=[], offset=None, absorbed=())

    def with_response(self, response: Floats, less: Floats | None = None) -> "Matrix":
        """The linear model, with no offset, of another response on these regressors."""
        variables = [*self.variables[:-1], response if less is None else response - less]
        return replace(self, variables=variables, family=GAUSSIAN, offset=None)

    def times(self, coefficients: Floats) -> Floats:
        """Each row's regressors times these."""
        values = np.empty(len(self.response))
        for span in spans(len(self.names) + 1, len(values)):
            values[span] = coefficients @ self.columns(span)[:-1]
        return values

    def predictor(self, coefficients: Floats) -> Floats:
        """Each row's linear predictor."""
        values = self.times(coefficients)
        return values if self.offset is None else np.add(values, self.offset, out=values)

    def columns(self, rows: Rows = slice(None)) -> Floats:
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


@dataclass(frozen=True, eq=False)
class Stored:
    """`values` is by variable and row."""

    values: Floats

    @property
    def length(self) -> int:
        return int(self.values.shape[1])

    def __call__(self, rows: Rows) -> Floats:
        return self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)

    def dot(self, rows: slice, vectors: Floats) -> Floats:
        return self(rows) @ vectors

    def transformed(self, transform: Floats) -> "Stored":
        """The variables that `transform` makes of these, which it overwrites."""
        for span in spans(*self.values.shape):
            self.values[:, span] = transform @ self.values[:, span]
        return self


@dataclass(frozen=True, eq=False)
class Recomputed:
    """For a formula that expands a few long columns into many. `transform` applies to those."""

    source: ColumnsOf
    transform: Floats
    length: int

    def __call__(self, rows: Rows) -> Floats:
        return self.transform @ self.source(rows)

    def dot(self, rows: slice, vectors: Floats) -> Floats:
        return np.asarray(self.transform @ (self.source(rows) @ vectors))

    def transformed(self, transform: Floats) -> "Recomputed":
        return replace(self, transform=transform @ self.transform)

    @property
    def values(self) -> Streamed:
        return _Stream(self)

    def stretch(self, rows: slice) -> Floats:
        """As a call gives, with no temporary of the same size."""
        values = np.empty((len(self.transform), rows.stop - rows.start))
        for span in spans(*values.shape):
            values[:, span] = self(slice(rows.start + span.start, rows.start + span.stop))
        return values

    def stored(self) -> Stored:
        return Stored(self.stretch(slice(0, self.length)))


class _Stream(Streamed):
    """Lets a draw total recomputed columns a stretch at a time, for a whole batch of resamples."""

    def __init__(self, columns: Recomputed) -> None:
        self._columns, self.shape = columns, (len(columns.transform), columns.length)

    def __getitem__(self, place: tuple[slice | list[int], slice]) -> Floats:
        return self._columns.stretch(place[1])[place[0]]
