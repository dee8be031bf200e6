"""From a formula and columns to the numbers that least squares takes."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.data.columns import Column
from howsure.data.expressions import Lookup, evaluate
from howsure.errors import HowsureError, unknown
from howsure.linear.formula import Coding, Factor, Formula, codings
from howsure.statistics.encoding import finite

MAX_COEFFICIENTS = 200
MAX_CELLS = 100_000_000  # Rows times coefficients.
INTERCEPT = "Intercept"


Product = tuple[tuple[Array, int | None], ...]  # Each factor's values, and any level to pick out.
Chosen = Ints | slice


@dataclass(frozen=True)
class Matrix:
    """`products` says how to make each name's regressor, so that only a fit need hold them.

    An intercept comes first.
    """

    names: list[str]
    products: list[Product]
    response: Floats
    baselines: dict[str, str]  # The level that each factor's others are measured from.

    @property
    def intercept(self) -> bool:
        return not self.products[0]

    def columns(self, rows: Chosen = slice(None)) -> Floats:
        """A new array of the regressors, and then the response, in these rows."""
        length = len(self.response[rows] if isinstance(rows, slice) else rows)
        columns = np.empty((len(self.names) + 1, length))
        for product, out in zip(self._all, columns, strict=True):
            _multiply(product, rows, out)
        return columns

    def totals(self, mass: Floats | None) -> Floats:
        """Of each of `columns`, with these weights."""
        out = np.empty(len(self.response))
        each = (_multiply(product, slice(None), out) for product in self._all)
        return np.array([values.sum() if mass is None else values @ mass for values in each])

    def without_constants(self) -> tuple["Matrix", dict[str, str]]:
        """Less the regressors that do not vary; and why each coefficient so lost cannot be told."""
        out, kept, lost = np.empty(len(self.response)), {}, {}
        for name, product in zip(self.names, self.products, strict=True):
            values = _multiply(product, slice(None), out)
            if not product or (values != values[0]).any() or (values[0] and not self.intercept):
                kept[name] = product
                continue
            lost[name] = f"{name} is {values[0]:g} in every row of this segment."
            if values[0]:
                lost[INTERCEPT] = f"{lost[name]} The intercept cannot be told apart from it."
        if not kept:
            return self, {}
        return replace(self, names=list(kept), products=list(kept.values())), lost

    @property
    def _all(self) -> list[Product]:
        return [*self.products, ((self.response, None),)]


def _multiply(product: Product, rows: Chosen, out: Floats) -> Floats:
    out[:] = 1
    for values, level in product:
        out *= values[rows] if level is None else values[rows] == level
    return out


@dataclass(frozen=True)
class _Variable:
    """A factor's values: numbers, or places among `levels`, of which the first is the baseline."""

    text: str
    values: Array
    levels: list[str] | None = None

    def labels(self, reduced: bool) -> Sequence[tuple[str, int | None]]:
        if self.levels is None:
            return [(self.text, None)]
        named = [f"{self.text}[{'T.' * reduced}{level}]" for level in self.levels]
        return list(zip(named, range(len(named)), strict=True))[reduced:]


def _variable(factor: Factor, lookup: Lookup, segment: bool) -> _Variable:
    column = evaluate(factor.node, lookup)
    if not factor.categories and column.labels is None:
        return _Variable(factor.text, _numbers(factor, column))
    codes, levels = column.factor()
    if factor.baseline is not None and (factor.baseline in levels or not segment):
        if factor.baseline not in levels:
            raise unknown("baseline", factor.baseline, [repr(x) for x in levels], factor.text)
        first = levels.index(factor.baseline)
        codes = np.where(codes == first, 0, codes + (codes < first))
        levels = [levels[first], *levels[:first], *levels[first + 1 :]]
    narrow = codes.astype(np.min_scalar_type(len(levels)))
    return _Variable(factor.text, narrow, [str(level) for level in levels])


def _numbers(factor: Factor, column: Column) -> Floats:
    if column.labels is None and not column.is_number:
        raise HowsureError(
            f"{factor.text} holds dates or durations. Turn them into numbers, such as days, or "
            f"write C({factor.text}) for a coefficient for each."
        )
    return finite(column)


def build_matrix(formula: Formula, lookup: Lookup, segment: bool = False) -> Matrix:
    """Categories get a column only for the levels that these rows have.

    A `segment` of the rows may lack a chosen baseline, or have only one level.
    """
    response = _numbers(formula.response, evaluate(formula.response.node, lookup))
    variables = [_variable(factor, lookup, segment) for factor in formula.factors]
    products = _products(formula, variables)
    choices = [[variables[place].labels(reduced) for place, reduced in p] for p in products]
    count = sum(math.prod(map(len, each)) for each in choices)
    _check_size(count, len(response), variables)
    names: list[str] = []
    recipes: list[Product] = []
    for product, each in zip(products, choices, strict=True):
        # The first factor varies fastest, as in R and Formulaic.
        for cell in (cell[::-1] for cell in itertools.product(*each[::-1])):
            factors = zip(product, cell, strict=True)
            recipes.append(tuple((variables[at].values, level) for (at, _), (_, level) in factors))
            names.append(":".join(name for name, _ in cell) or INTERCEPT)
            if len(product) > 1:
                values = _multiply(recipes[-1], slice(None), np.empty(len(response)))
                finite(Column(names[-1], values))
    reduced = [variables[place] for product in products for place, lost in product if lost]
    for variable in reduced:
        if variable.levels and len(variable.levels) == 1 and not (segment and names):
            raise HowsureError(
                f"{variable.text} is {variable.levels[0]!r} in every row used, so it has no effect "
                "to estimate. Take it out of the formula."
            )
    baselines = {each.text: each.levels[0] for each in reduced if each.levels}
    return Matrix(_distinct(names), recipes, response, baselines)


def _products(formula: Formula, variables: list[_Variable]) -> list[Coding]:
    places = {factor: place for place, factor in enumerate(formula.factors)}
    terms = tuple(tuple(places[factor] for factor in term) for term in formula.terms)
    categorical = tuple(variable.levels is not None for variable in variables)
    _check_size(_fewest_columns(terms, categorical), 0, variables)
    return codings(terms, categorical)


def _fewest_columns(terms: Sequence[tuple[int, ...]], categorical: tuple[bool, ...]) -> int:
    """A term spans itself less any of its categories. Counting that is quicker than coding it."""
    spanned: set[frozenset[int | None]] = set()
    for term in terms:
        options = [(place, None) if categorical[place] else (place,) for place in term]
        parts = itertools.islice(itertools.product(*options), MAX_COEFFICIENTS + 1)
        spanned.update(frozenset((*part, None)) for part in parts)
        if len(spanned) > MAX_COEFFICIENTS:
            break
    return len(spanned)


def _check_size(count: int, rows: int, variables: list[_Variable]) -> None:
    if count > MAX_COEFFICIENTS:
        widest = max(variables, key=lambda variable: len(variable.levels or ()))
        levels = len(widest.levels or ())
        cause = f" {widest.text} counts as {levels:,} categories." if levels > 10 else ""
        raise HowsureError(
            f"The formula has {count:,} coefficients or more, and the limit is {MAX_COEFFICIENTS}."
            f"{cause} Use fewer terms or categories, and check that numbers are not held as text."
        )
    if count * rows > MAX_CELLS:
        raise HowsureError(
            f"{rows:,} rows times {count} coefficients is over the limit of {MAX_CELLS:,} numbers. "
            "Use fewer terms, or merge identical rows and give counts."
        )


def _distinct(names: list[str]) -> list[str]:
    if twice := [name for place, name in enumerate(names) if name in names[:place]]:
        raise HowsureError(f"Two coefficients would be called {twice[0]}. Rename or drop one.")
    return names
