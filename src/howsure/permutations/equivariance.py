"""Tests that move or mirror the values, and the check that the statistic follows them."""

from collections.abc import Callable

from howsure.arrays import Floats, largest
from howsure.errors import HowsureError
from howsure.estimators.plug_in.estimands import describe
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import quantities_of
from howsure.estimators.plug_in.samples import Sample
from howsure.statistics.terms import StatisticCall

_REMEDY = "Use bootstrap_test, without pooled."


def check_shift(model: ModelFrame, null: float) -> None:
    why = f"A null of {null:g} moves one group's values"
    _check(model, lambda x: x - null, why, sums=False, coins=False)


def check_mirror(model: ModelFrame, null: float) -> None:
    why = "Without groups, the test flips values about the null"
    _check(model, lambda x: 2 * null - x, why, sums=not null, coins=null in (0, 0.5, 1))


def _check(
    model: ModelFrame, change: Callable[[Floats], Floats], why: str, sums: bool, coins: bool
) -> None:
    """`sums` and `coins` say whether the change also suits a sum, and data of 0 and 1."""
    refusal = f"{why}, which suits a mean, median or the like of one column, not {{}}. {_REMEDY}"
    for term in model.terms:
        use = term.tree
        if isinstance(use, StatisticCall):
            fits = use.statistic.location or (sums and use.statistic.kind == "sum")
        else:
            fits = bool(use in model.functions and model.form and len(model.form.names) == 1)
        if not fits:
            raise HowsureError(refusal.format(term.name))
    linear = all(use.statistic.kind in ("mean", "sum") for use in model.inputs)
    if coins and linear and not model.functions:
        return
    before, after = (Sample(each, [None], merge=False) for each in (model, model.moved(change)))
    size = max(map(largest, model.columns()), default=0.0)
    for old, new in zip(quantities_of(before, 0, 0), quantities_of(after, 0, 0), strict=True):
        expected = change(old.value([before.whole]))
        if abs(new.value([after.whole]) - expected) > 1e-6 * (size + abs(expected)):
            raise HowsureError(refusal.format(old.name))
        if not coins and describe(old, [before]).is_share:
            raise HowsureError(f"{why}, which data of 0 and 1 does not allow. {_REMEDY}")
