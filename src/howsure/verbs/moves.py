"""Tests that move or mirror the values, and the check that the statistic follows them."""

from collections.abc import Callable

from howsure.arrays import Floats, largest
from howsure.engine.describe import describe
from howsure.engine.outputs import outputs_of
from howsure.engine.pools import Pool
from howsure.engine.problem import Problem
from howsure.errors import HowsureError
from howsure.statistics.terms import Use

_REMEDY = "Use bootstrap_test, without pooled."


def check_shift(problem: Problem, null: float) -> None:
    why = f"A null of {null:g} moves one group's values"
    _check(problem, lambda x: x - null, why, sums=False, coins=False)


def check_mirror(problem: Problem, null: float) -> None:
    why = "Without groups, the test flips values about the null"
    _check(problem, lambda x: 2 * null - x, why, sums=not null, coins=null in (0, 0.5, 1))


def _check(
    problem: Problem, change: Callable[[Floats], Floats], why: str, sums: bool, coins: bool
) -> None:
    """`sums` and `coins` say whether the change also suits a sum, and data of 0 and 1."""
    refusal = f"{why}, which suits a mean, median or the like of one column, not {{}}. {_REMEDY}"
    for term in problem.terms:
        use = term.tree
        if isinstance(use, Use):
            fits = use.statistic.location or (sums and use.statistic.kind == "sum")
        else:
            fits = bool(use in problem.functions and problem.form and len(problem.form.names) == 1)
        if not fits:
            raise HowsureError(refusal.format(term.name))
    linear = all(use.statistic.kind in ("mean", "sum") for use in problem.inputs)
    if coins and linear and not problem.functions:
        return
    before, after = (Pool(each, [None], merge=False) for each in (problem, problem.moved(change)))
    size = max(map(largest, problem.columns()), default=0.0)
    for old, new in zip(outputs_of(before, 0, 0), outputs_of(after, 0, 0), strict=True):
        expected = change(old.value([before.whole]))
        if abs(new.value([after.whole]) - expected) > 1e-6 * (size + abs(expected)):
            raise HowsureError(refusal.format(old.name))
        if not coins and describe(old, [before]).is_share:
            raise HowsureError(f"{why}, which data of 0 and 1 does not allow. {_REMEDY}")
