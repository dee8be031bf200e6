"""Which ends of an output rest on values beyond all the data."""

from collections.abc import Callable, Sequence

import numpy as np

from howsure.estimators.plug_in.quantities import Operand, Quantity
from howsure.estimators.plug_in.samples import BoundStatistic, Sample, kind_of
from howsure.expressions import arithmetic
from howsure.inference.distribution import SampleSize
from howsure.statistics.order import Quantiles


def _levels(quantity: Quantity, kind: str) -> dict[Operand, float]:
    rules = (
        (operand, operand.leaf.rule)
        for operand in quantity.operands
        if kind_of(operand.leaf) == kind
    )
    return {operand: rule.levels[0] for operand, rule in rules if isinstance(rule, Quantiles)}


def _ends_moved(
    quantity: Quantity, samples: Sequence[Sample], operand: Operand, up: bool
) -> tuple[bool, bool]:
    """Push one leaf up or down, and see which way the output goes. If unclear, it may go either."""
    if quantity.tree is operand:
        return not up, up
    values = {each: each.leaf.value(samples[each.batch].whole) for each in quantity.operands}
    moved = values | {
        operand: values[operand] + (1e-6 if up else -1e-6) * (np.abs(values[operand]) + 1e-6)
    }
    before, after = (
        arithmetic.value_of(quantity.tree, each.__getitem__) for each in (values, moved)
    )
    return not after > before, not after < before


def open_ends(quantity: Quantity, samples: Sequence[Sample]) -> tuple[bool, bool]:
    """Those that a minimum or maximum moves, as the truth lies beyond it."""
    found = [
        _ends_moved(quantity, samples, s, q == 1) for s, q in _levels(quantity, "extreme").items()
    ]
    return any(low for low, _ in found), any(high for _, high in found)


def unseen(
    quantity: Quantity, samples: Sequence[Sample], units: Callable[[BoundStatistic], SampleSize]
) -> tuple[float, tuple[float, float]] | None:
    """Its most extreme quantile, and the chances that one beyond the data moves each end out."""
    if not (levels := _levels(quantity, "quantile")):
        return None
    chances = [0.0, 0.0]
    for operand, q in levels.items():
        domain, in_clusters = operand.leaf.domain, samples[0].model.dependence == "clusters"
        # Rows of a cluster may be alike, but then the chance is only greater.
        n = float(domain.unit_rows.sum()) if in_clusters and domain.unit_rows is not None else None
        for up, chance in ((True, q), (False, 1 - q)):
            if (chance := chance ** (n or units(operand.leaf).effective)) > 1e-16:
                moved = _ends_moved(quantity, samples, operand, up)
                chances = [
                    max(each, chance * hit) for each, hit in zip(chances, moved, strict=True)
                ]
    return max(levels.values(), key=lambda q: abs(q - 0.5)), (chances[0], chances[1])
