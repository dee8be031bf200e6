"""Which ends of an output rest on values beyond all the data."""

from collections.abc import Callable, Sequence

import numpy as np

from howsure.engine.outputs import Output, Slot
from howsure.engine.pools import Leaf, Pool, kind_of
from howsure.inference.evidence import Group
from howsure.statistics import formulas
from howsure.statistics.order import Quantiles


def _levels(output: Output, kind: str) -> dict[Slot, float]:
    rules = ((slot, slot.leaf.rule) for slot in output.slots if kind_of(slot.leaf) == kind)
    return {slot: rule.levels[0] for slot, rule in rules if isinstance(rule, Quantiles)}


def _ends_moved(output: Output, pools: Sequence[Pool], slot: Slot, up: bool) -> tuple[bool, bool]:
    """Push one leaf up or down, and see which way the output goes. If unclear, it may go either."""
    if output.tree is slot:
        return not up, up
    values = {each: each.leaf.value(pools[each.view].whole) for each in output.slots}
    moved = values | {slot: values[slot] + (1e-6 if up else -1e-6) * (np.abs(values[slot]) + 1e-6)}
    before, after = (formulas.value_of(output.tree, each.__getitem__) for each in (values, moved))
    return not after > before, not after < before


def open_ends(output: Output, pools: Sequence[Pool]) -> tuple[bool, bool]:
    """Those that a minimum or maximum moves, as the truth lies beyond it."""
    found = [_ends_moved(output, pools, s, q == 1) for s, q in _levels(output, "extreme").items()]
    return any(low for low, _ in found), any(high for _, high in found)


def unseen(
    output: Output, pools: Sequence[Pool], units: Callable[[Leaf], Group]
) -> tuple[float, tuple[float, float]] | None:
    """Its most extreme quantile, and the chances that one beyond the data moves each end out."""
    if not (levels := _levels(output, "quantile")):
        return None
    chances = [0.0, 0.0]
    for slot, q in levels.items():
        sample, in_clusters = slot.leaf.sample, pools[0].problem.dependence == "clusters"
        # Rows of a cluster may be alike, but then the chance is only greater.
        n = float(sample.unit_rows.sum()) if in_clusters and sample.unit_rows is not None else None
        for up, chance in ((True, q), (False, 1 - q)):
            if (chance := chance ** (n or units(slot.leaf).effective)) > 1e-16:
                moved = _ends_moved(output, pools, slot, up)
                chances = [
                    max(each, chance * hit) for each, hit in zip(chances, moved, strict=True)
                ]
    return max(levels.values(), key=lambda q: abs(q - 0.5)), (chances[0], chances[1])
