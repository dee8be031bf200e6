"""From a formula and the data's columns to a model's matrix."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints, distinct
from howsure.data.column_types import Column, Dates, TimesOfDay
from howsure.errors import HowsureError, unknown
from howsure.estimators.models.families import GAUSSIAN, Family
from howsure.estimators.models.formula import Coding, Factor, Formula, codings
from howsure.estimators.models.matrix import INTERCEPT, Matrix, Product
from howsure.expressions.rows import Lookup, evaluate
from howsure.expressions.syntax import quoted
from howsure.statistics.encoding import finite

MAX_COEFFICIENTS = 200
MAX_CELLS = 100_000_000  # Rows times coefficients.


@dataclass(frozen=True)
class _Variable:
    """A factor's values: numbers, or places among `levels`, of which the first is the baseline."""

    text: str
    values: Array
    levels: list[Any] | None = None

    def labels(self, reduced: bool) -> Sequence[tuple[str, int | None]]:
        if self.levels is None:
            return [(self.text, None)]
        named = [f"{self.text}[{'T.' * reduced}{level!s}]" for level in self.levels]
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
    return _Variable(factor.text, narrow, list(levels))


def _numbers(factor: Factor, column: Column) -> Floats:
    if isinstance(column.type, Dates | TimesOfDay):
        raise HowsureError(
            f"{factor.text} holds {column.type.holds}. Turn them into numbers, as in "
            f"I((t - '2024-01-01') / '1 day'), or write C({factor.text}) for categories."
        )
    return finite(column)


def _response(factor: Factor, lookup: Lookup, family: Family) -> Floats:
    column = evaluate(factor.node, lookup)
    if column.labels is not None and len(levels := column.factor()[1]) == 2:
        raise HowsureError(
            f"The response {factor.text} holds the labels {levels[0]!r} and {levels[1]!r}. Say "
            f"which counts as 1, as in I({quoted(factor.text)} == {levels[1]!r}) ~ ..."
        )
    values = _numbers(factor, column)
    family.check(factor.text, values)
    return values


def _combinations(factors: Sequence[Factor], lookup: Lookup) -> Ints:
    """Each row's place among the combinations of these factors' values."""
    codes = None
    for factor in factors:
        own = distinct(evaluate(factor.node, lookup).values)[1].astype(np.int64, copy=False)
        codes = own if codes is None else distinct(codes * (int(own.max()) + 1) + own)[1]
    return np.asarray(codes, np.int32)


def _offset(formula: Formula, lookup: Lookup) -> Floats | None:
    each = [_numbers(factor, evaluate(factor.node, lookup)) for factor in formula.offsets]
    return np.sum(each, axis=0) if each else None


def build_matrix(
    formula: Formula, lookup: Lookup, segment: bool = False, family: Family = GAUSSIAN
) -> Matrix:
    """Categories get a column only for the levels that these rows have.

    A `segment` of the rows may lack a chosen baseline, or have only one level.
    """
    response = _response(formula.response, lookup, family)
    variables = [_variable(factor, lookup, segment) for factor in formula.factors]
    coded = _codings(formula, variables)
    count = sum(math.prod(len(variables[at].labels(lost)) for at, lost in each) for each in coded)
    _check_size(count, len(response), variables)
    regressors = [regressor for each in coded for regressor in _regressors(each, variables)]
    reduced = [variables[place] for each in coded for place, lost in each if lost]
    if not (segment and regressors):
        _check_levels(reduced)
    if formula.absorbed:  # They take the intercept's place.
        regressors = [(name, product) for name, product in regressors if product] or regressors
    matrix = Matrix(
        _distinct([name for name, _ in regressors]),
        [product for _, product in regressors],
        [*(variable.values for variable in variables), response],
        {each.text: str(each.levels[0]) for each in reduced if each.levels},
        family,
        _offset(formula, lookup),
        [variable.levels for variable in variables],
        [_combinations(each, lookup) for each in formula.absorbed],
    )
    for name, product in regressors:
        if len(product) > 1:  # Finite factors can overflow.
            finite(Column(name, matrix.column(product)))
    return matrix


def recoded(model: Matrix, formula: Formula, lookup: Lookup, length: int | None = None) -> Matrix:
    """Other rows, coded as the `model` has its own. Their response is 0."""
    variables: list[Array] = []
    for factor, levels in zip(formula.factors, model.levels, strict=True):
        column = evaluate(factor.node, lookup)
        if levels is None:
            variables.append(_numbers(factor, column))
            continue
        codes, labels = column.factor()
        known = {key: place for place, level in enumerate(levels) for key in (str(level), level)}
        for label in (label for label in labels if label not in known):
            raise unknown("level", label, list(map(str, levels)), f"the fit of {factor.text}")
        places = np.array([known[label] for label in labels], np.min_scalar_type(len(levels)))
        variables.append(places[codes])
    response = np.broadcast_to(0.0, length or len(variables[0]))
    return replace(model, variables=[*variables, response], offset=_offset(formula, lookup))


def _regressors(coding: Coding, variables: list[_Variable]) -> Iterator[tuple[str, Product]]:
    """Names and recipes. The first factor varies fastest, as in R and Formulaic."""
    choices = [variables[place].labels(reduced) for place, reduced in coding]
    for cell in (cell[::-1] for cell in itertools.product(*choices[::-1])):
        product = tuple((at, level) for (at, _), (_, level) in zip(coding, cell, strict=True))
        yield ":".join(name for name, _ in cell) or INTERCEPT, product


def _check_levels(variables: list[_Variable]) -> None:
    for variable in variables:
        if variable.levels and len(variable.levels) == 1:
            raise HowsureError(
                f"{variable.text} is {str(variable.levels[0])!r} in every row used, so it has no "
                "effect to estimate. Take it out of the formula."
            )


def _codings(formula: Formula, variables: list[_Variable]) -> list[Coding]:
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
