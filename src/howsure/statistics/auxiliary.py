"""Statistics that are found beside a term, because comparing its groups needs them.

Each is an ordinary call, so every design and source serves it. A term carries them as further
arguments of a formula, whose value in one group is just that of the first.
"""

import functools
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from howsure.arrays import Floats
from howsure.design.draws import Draw
from howsure.errors import HowsureError
from howsure.expressions import arithmetic
from howsure.expressions.arithmetic import Formula
from howsure.expressions.syntax import Node
from howsure.statistics.base import Direct, Sums
from howsure.statistics.catalog import STATISTICS, Statistic
from howsure.statistics.effects import Effect
from howsure.statistics.encoding import numbers
from howsure.statistics.terms import AnyCall, StatisticCall, Term


class Standardized(NamedTuple):
    """A row expression, with constants that bring it near 0 and 1. They change no answer."""

    node: Node
    centre: float
    scale: float


def _moment(*_: Floats, centres: Sequence[float], scales: Sequence[float]) -> Sums:
    def features(*columns: Floats) -> list[Floats]:
        each = zip(columns, centres, scales, strict=True)
        return [functools.reduce(operator.mul, [(x - c) / s for x, c, s in each])]

    return Sums(features, lambda totals, size: totals[0] / size.weight)


def _size(_: Floats, weighted: bool) -> Sums:
    return Sums(lambda x: [], lambda t, n: (n.weight if weighted else n.rows) / n.fraction)


class _Rows(Direct):
    """Has no value of its own. It makes each resample keep the count of every row."""

    def values(self, draw: Draw) -> Floats:
        return np.zeros(draw.length)


_MOMENT = Statistic("moment", needs="totals", more_columns=True, rule=_moment)
_SIZE = Statistic("size", needs="totals", rule=_size)
_ROWS = Statistic("rows", kind="ranked", needs="rows", rule=_Rows)
_VARIANCE = replace(STATISTICS["var"])  # A copy, to tell it from one that the user wrote.


def is_auxiliary(call: AnyCall) -> bool:
    return call.statistic in (_MOMENT, _SIZE, _ROWS, _VARIANCE)


def moment(*columns: Standardized) -> StatisticCall:
    """The mean of one column, or of the product of several."""
    nodes, centres, scales = zip(*columns, strict=True)
    parameters = ("centres", centres), ("scales", scales)
    return StatisticCall(_MOMENT, nodes, parameters)


def size(node: Node, weighted: bool) -> StatisticCall:
    """The total weight, or the number of rows."""
    return StatisticCall(_SIZE, (node,), (("weighted", weighted),))


def _first(value: Any, *_: Any) -> Any:
    return value


def for_effect(term: Term, effect: Effect) -> Term:
    """The term, with whatever the effect reads beside it."""
    if effect.reads == "estimates":
        return term
    call, *others = (c for c in arithmetic.leaves_of(term.tree) if not is_auxiliary(c))
    of_one = len(call.arguments) == 1 and call.statistic.encode is numbers
    is_bare = term.tree is call or (callable(getattr(term.tree, "operation", None)) and not others)
    if not (of_one and is_bare) or (effect.reads == "spread" and call.statistic.kind != "mean"):
        raise HowsureError(
            f"The {effect.noun} compares the values of one column, and {term.name} is not the "
            "mean of one. Name the column, as in 'mean(y)'."
        )
    beside = [StatisticCall(_ROWS, call.arguments, ())]
    if effect.reads == "spread":
        variance = StatisticCall(_VARIANCE, call.arguments, (("ddof", 1),))
        beside = [variance, size(call.arguments[0], weighted=False)]
    calls = (replace(each, where=call.where) for each in beside)
    return replace(term, tree=Formula(_first, (term.tree, *calls)))
