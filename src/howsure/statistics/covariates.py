"""Regression adjustment (ANCOVA, or CUPED), from the moments of two groups.

Each mean in a term is moved to what it would be if its group had the covariates of both groups
together: mean(y) - b' (mean(x) - pooled mean(x)). The slopes b are those of least squares within
the groups, and are solved for again in each resample. A ratio adjusts both of its sums.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

from howsure.expressions.arithmetic import Formula, Tree
from howsure.statistics.auxiliary import Standardized, moment, size
from howsure.statistics.terms import StatisticCall

_COLLINEAR = 1e-9  # A column with less than this share of its sum of squares left is left out.


class Regressor(NamedTuple):
    """One column of the regression, and the covariates that it comes from."""

    column: Standardized
    covariates: tuple[str, ...]


@dataclass(frozen=True)
class Adjustable:
    """The operation of a mean or sum with its moments beside it. In one group it changes nothing.

    Its arguments are the statistic, the total weight, and the means of each x, of each x y, and
    of each product of two x.
    """

    covariates: tuple[tuple[str, ...], ...]  # Of each regressor.
    centre: float  # Of y, in the products.
    is_sum: bool

    def __call__(self, value: Any, *_: Any) -> Any:
        return value

    def means(self, arguments: Sequence[Any]) -> Sequence[Any]:
        return arguments[2 : 2 + len(self.covariates)]

    def scatter(self, arguments: Sequence[Any]) -> tuple[list[Any], dict[tuple[int, int], Any]]:
        """A group's sums of products about its means: of each x with y, and with each later x."""
        value, weight, *moments = arguments
        p, x = len(self.covariates), self.means(arguments)
        y = (value / weight if self.is_sum else value) - self.centre
        with_y = [weight * (xy - x[j] * y) for j, xy in enumerate(moments[p : 2 * p])]
        products = zip(combinations_with_replacement(range(p), 2), moments[2 * p :], strict=True)
        return with_y, {(j, k): weight * (xx - x[j] * x[k]) for (j, k), xx in products}


@dataclass(frozen=True)
class _Adjusted:
    """One group's adjusted statistic, from its own arguments and then the other group's."""

    form: Adjustable

    def __call__(self, *arguments: Any) -> Any:
        form, half = self.form, len(arguments) // 2
        own, other = arguments[:half], arguments[half:]
        (own_y, own_x), (other_y, other_x) = form.scatter(own), form.scatter(other)
        gaps = [a - b for a, b in zip(form.means(own), form.means(other), strict=True)]
        weight = own[1] + other[1]
        sizes = [weight * (1 + mean * mean) for mean in form.means(own)]
        with_y = [a + b for a, b in zip(own_y, other_y, strict=True)]
        with_x = {pair: own_x[pair] + other_x[pair] for pair in own_x}
        shift = _predicted(gaps, with_y, with_x, sizes) * other[1] / weight
        return own[0] - (shift * own[1] if form.is_sum else shift)


def _predicted(
    gaps: list[Any], with_y: list[Any], with_x: dict[tuple[int, int], Any], sizes: list[Any]
) -> Any:
    """gaps' inv(with_x) with_y, by Gaussian elimination in place, in arithmetic that tapes record.

    A column that the earlier ones determine, as when a resample lacks some level, gets no slope.
    """
    total = 0.0
    for j in range(len(gaps)):
        is_free = with_x[j, j] > _COLLINEAR * sizes[j]
        inverse = is_free / (with_x[j, j] * is_free + (1 - is_free))
        total = total + gaps[j] * with_y[j] * inverse
        for k in range(j + 1, len(gaps)):
            factor = with_x[j, k] * inverse
            gaps[k] = gaps[k] - factor * gaps[j]
            with_y[k] = with_y[k] - factor * with_y[j]
            for later in range(k, len(gaps)):
                with_x[k, later] = with_x[k, later] - factor * with_x[j, later]
    return total


def adjustable(call: StatisticCall, centre: float, regressors: Sequence[Regressor]) -> Formula:
    """A call of `mean` or `sum`, whose column lies about `centre`, with its moments beside it."""
    y, xs = Standardized(call.arguments[0], centre, 1.0), [each.column for each in regressors]
    form = Adjustable(
        tuple(each.covariates for each in regressors), centre, call.statistic.kind == "sum"
    )
    moments = [
        *map(moment, xs),
        *(moment(x, y) for x in xs),
        *(moment(*pair) for pair in combinations_with_replacement(xs, 2)),
    ]
    return Formula(form, (call, size(xs[0].node, weighted=True), *moments))


def adjusted(own: Tree, other: Tree) -> Tree:
    """One group's term, adjusted to the covariates that it and the other group have together."""
    if not isinstance(own, Formula):
        return own
    if isinstance(own.operation, Adjustable):
        return Formula(_Adjusted(own.operation), (*own.arguments, *other.arguments))
    return replace(own, arguments=tuple(map(adjusted, own.arguments, other.arguments)))


def as_written(tree: Tree) -> Tree:
    """Without its adjustment."""
    if not isinstance(tree, Formula):
        return tree
    if isinstance(tree.operation, Adjustable | _Adjusted):
        return tree.arguments[0]
    return replace(tree, arguments=tuple(map(as_written, tree.arguments)))


def regressor_means(tree: Tree) -> Iterator[tuple[tuple[str, ...], Tree]]:
    """The covariates behind each regressor of a term, and its standardized mean."""
    if not isinstance(tree, Formula):
        return
    if isinstance(form := tree.operation, Adjustable):
        yield from zip(form.covariates, form.means(tree.arguments), strict=True)
    else:
        for argument in tree.arguments:
            yield from regressor_means(argument)
