"""Tests that move or mirror the values, and the check that the statistic follows them."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from howsure.arrays import Floats, largest
from howsure.errors import HowsureError, silenced
from howsure.estimators.plug_in.estimands import describe
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import Quantity, quantities_of
from howsure.estimators.plug_in.samples import Sample
from howsure.estimators.plug_in.summary import MemorySummary
from howsure.inference.distribution import BootstrapDistribution
from howsure.statistics.terms import StatisticCall


def check_shift(model: ModelFrame, null: float) -> None:
    why = f"A null of {null:g} moves one group's values"
    remedy = "Use bootstrap_test, without pooled."
    _check(model, lambda x: x - null, why, remedy, sums=False, coins=False)


def check_mirror(model: ModelFrame, null: float) -> None:
    why = "Without groups, the test flips values about the null"
    remedy = "Use bootstrap_test."
    _check(model, lambda x: 2 * null - x, why, remedy, sums=not null, coins=null in (0, 0.5, 1))


def check_signed(
    model: ModelFrame, quantity: Quantity, distribution: BootstrapDistribution, null: float
) -> None:
    """Refuse a bootstrap test that a distance is 0: its resamples all lie above 0, true or not.

    A distance shows itself by staying above 0 where its spread should often take it below.
    """
    if quantity.distances and not (null or quantity.sides):
        raise HowsureError(
            f"Noise alone keeps {quantity.name} above 0, so resamples cannot show whether it is 0. "
            "Use permutation_test."
        )
    operand, values = quantity.operands[0], distribution.replicates
    built_in = quantity.tree is operand and operand.bound.kind != "opaque"
    if null or quantity.sides or built_in or values.min() < 0 or np.mean(values == 0) > 0.025:
        return
    error = np.sqrt(np.mean(np.square(values - distribution.estimate)))
    expected_below = len(values) * NormalDist().cdf(-distribution.estimate / error) if error else 0
    if expected_below >= 10 and not _negative_when_mirrored(model, quantity.name):
        raise HowsureError(
            f"{quantity.name} is never below 0, like a distance, so resamples cannot show whether "
            "it is 0. Test a signed statistic, or use permutation_test with group or shuffle."
        )


def _negative_when_mirrored(model: ModelFrame, name: str) -> bool:
    try:
        with silenced():
            sample = Sample(model.moved(np.negative), [None], merge=False)
            [mirrored] = (each for each in quantities_of(sample, 0, 0) if each.name == name)
            return bool(mirrored.value([sample.original])[0] < 0)
    except Exception:  # Text has no negative, and a function may need counts.
        return False


def _check(
    model: ModelFrame,
    change: Callable[[Floats], Floats],
    why: str,
    remedy: str,
    sums: bool,
    coins: bool,
) -> None:
    """`sums` and `coins` say whether the change also suits a sum, and data of 0 and 1."""
    refusal = f"{why}, which suits a mean, median or the like of one column, not {{}}. {remedy}"
    for term in model.terms:
        call = term.tree
        if isinstance(call, StatisticCall):
            fits = call.statistic.location or (sums and call.statistic.kind == "sum")
            fits &= call.where is None  # Its condition would not move with the values.
            fits &= call.statistic.pooled is None  # Nor would a cap that the groups share.
        else:
            fits = bool(call in model.functions and model.form and len(model.form.names) == 1)
        if not fits:
            raise HowsureError(refusal.format(term.name))
    linear = all(call.statistic.kind in ("mean", "sum") for call in model.inputs)
    if coins and linear and not model.functions:
        return
    before, after = (Sample(each, [None], merge=False) for each in (model, model.moved(change)))
    size = max(map(largest, model.columns()), default=0.0)
    for old, new in zip(quantities_of(before, 0, 0), quantities_of(after, 0, 0), strict=True):
        expected = change(old.value([before.original]))
        if abs(new.value([after.original]) - expected) > 1e-6 * (size + abs(expected)):
            raise HowsureError(refusal.format(old.name))
        if not coins and describe(old, [before], MemorySummary(model, ())).is_share:
            raise HowsureError(f"{why}, which data of 0 and 1 does not allow. {remedy}")
