"""Say what kind of quantity an output is, so that inference can choose its method."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.data.kinds import Kind
from howsure.engine.outputs import Output, Slot
from howsure.engine.pools import Leaf, Pool
from howsure.inference.evidence import UNBOUNDED, Group, Quantile, Situation
from howsure.statistics import formulas
from howsure.statistics.order import Quantiles
from howsure.statistics.rules import Sample, Sums
from howsure.statistics.terms import Use

_ADDITIVE = {"mean", "sum", "loss"}


class Census:
    """Counts what lies behind a leaf."""

    def units(self, leaf: Leaf) -> Group:
        return _count_units(leaf.sample)

    def trials(self, leaf: Leaf, pool: Pool) -> tuple[float, bool] | None:
        sample, use = leaf.sample, leaf.use
        if not (isinstance(use, Use) and use.statistic.trials):
            return None
        repeats = sample.units.repeats() if sample.rows.unit is None else sample.rows.counts
        repeats = np.ones(len(leaf.columns[0])) if repeats is None else repeats
        return use.statistic.trials(repeats, *leaf.columns, **pool.problem.inputs[use].parameters)


def describe(
    output: Output,
    pools: Sequence[Pool],
    block: float | None = None,
    smooth: bool = False,
    census: Census | None = None,
) -> Situation:
    problem, sides = pools[0].problem, output.sides or (output,)
    lone = formulas.rescaling(sides[0].tree)
    census = census or Census()
    groups = tuple(_group(side, pools, census) for side in sides)
    situation = Situation(
        _kind(sides[0]),
        groups,
        _limits(sides[0], is_share=all(group.trials for group in groups)),
        output.effect,
        problem.dependence,
        problem.scheme,
        block,
        smooth,
        shared=len(sides) > 1 and len(output.features) == 1,
        rescaled=lone[1:] if lone else (0.0, 1.0),
        shares=_shares(output, pools, census)
        if formulas.is_linear(output.tree) and not lone
        else None,
        open_ends=_open_ends(output, pools),
    )
    if lone and situation.kind == "quantile":
        use = lone[0].leaf.use
        situation = replace(situation, q=dict(use.parameters).get("q", 0.5))
    simple = problem.dependence == "rows" and problem.scheme is None and groups[0].strata == 1
    if lone and simple and not output.sides and situation.kind in ("quantile", "extreme"):
        return replace(situation, quantile=_quantile(lone[0].leaf))
    return situation


def kind_of(leaf: Leaf) -> Kind:
    if not isinstance(leaf.use, Use):
        return "opaque"
    if isinstance(leaf.rule, Quantiles) and leaf.rule.levels in ((0,), (1,)):
        return "extreme"
    kind = leaf.use.statistic.kind
    return "score" if kind in ("share", "f1") and not isinstance(leaf.rule, Sums) else kind


def _kind(output: Output) -> Kind:
    tree, kinds = output.tree, {kind_of(slot.leaf) for slot in output.slots}
    if formulas.rescaling(tree) or kinds == {"extreme"}:
        return kinds.pop()
    if kinds <= _ADDITIVE:
        if formulas.is_linear(tree):
            return "mean"
        if formulas.is_ratio(tree):
            return "ratio"
    if all(isinstance(slot.leaf.rule, Sums) for slot in output.slots):
        return "smooth"
    return "rough" if kinds & {"quantile", "spread", "extreme"} else "ranked"


def _limits(output: Output, is_share: bool) -> tuple[float, float]:
    lone = formulas.rescaling(output.tree)
    if lone is None:
        return formulas.limits_of(output.tree, lambda slot: _leaf_limits(slot.leaf))
    slot, offset, factor = lone
    limits = (0.0, 1.0) if is_share and kind_of(slot.leaf) == "mean" else _leaf_limits(slot.leaf)
    low, high = sorted(offset + factor * limit for limit in limits)
    return low, high


def _leaf_limits(leaf: Leaf) -> tuple[float, float]:
    return leaf.use.statistic.limits if isinstance(leaf.use, Use) else UNBOUNDED


def _group(output: Output, pools: Sequence[Pool], census: Census) -> Group:
    leaf, index = output.slots[0]
    group = census.units(leaf)
    lone = formulas.rescaling(output.tree)
    if not (lone and isinstance(leaf.use, Use) and leaf.use.statistic.trials):
        return group
    problem, sample = pools[index].problem, leaf.sample
    found = census.trials(leaf, pools[index])
    if found is None or (lone[2] < 0 and leaf.use.statistic.kind == "f1"):
        return group
    binomial = found[1] and sample.rows.plain and group.strata == 1 and problem.dependence == "rows"
    return replace(group, trials=min(found[0], group.effective), binomial=binomial)


def _shares(output: Output, pools: Sequence[Pool], census: Census) -> tuple[float, float] | None:
    fewest, slots = math.inf, output.slots
    for leaf, index in slots:
        counted = isinstance(leaf.use, Use) and leaf.use.statistic.trials
        if not (found := counted and census.trials(leaf, pools[index])):
            return None
        fewest = min(fewest, found[0], census.units(leaf).effective)
    values = formulas.value_of(output.tree, lambda slot: np.eye(len(slots) + 1)[slots.index(slot)])
    return fewest, float(np.abs(values - values[-1]).max())


def _count_units(sample: Sample) -> Group:
    units, strata = sample.units, len(sample.units.sizes)
    if sample.rows.plain:
        return Group(units.total, units.total, strata)
    mass = sample.unit_rows if sample.mass is None else sample.rows.by_unit(sample.mass, len(units))
    assert mass is not None
    repeats, mass = units.repeats(), mass / (mass.max() or 1)
    held = units.total if sample.unit_rows is None else int(np.count_nonzero(sample.unit_rows))
    effective = float((repeats * mass).sum() ** 2 / (repeats * mass * mass).sum())  # Kish's.
    return Group(held, effective, strata)


def _quantile(leaf: Leaf) -> Quantile | None:
    rule = leaf.rule
    if not isinstance(rule, Quantiles) or not leaf.sample.rows.plain:
        return None
    return Quantile(rule.levels[0], leaf.sample.units.total, rule.at)


def _open_ends(output: Output, pools: Sequence[Pool]) -> tuple[bool, bool]:
    """Push each extreme outwards, where the truth may be, and see which way the output goes."""
    extremes = [slot for slot in output.slots if kind_of(slot.leaf) == "extreme"]
    if not extremes:
        return False, False
    values = {slot: slot.leaf.value(pools[slot.view].whole) for slot in output.slots}
    before = formulas.value_of(output.tree, values.__getitem__)

    def change(slot: Slot) -> float:
        outwards = 1 if getattr(slot.leaf.rule, "levels", None) == (1,) else -1
        moved = values | {slot: values[slot] + outwards * 1e-6 * (np.abs(values[slot]) + 1e-6)}
        return float((formulas.value_of(output.tree, moved.__getitem__) - before)[0])

    changes = [change(slot) for slot in extremes]
    unknown = any(math.isnan(each) or each == 0 for each in changes)
    return unknown or min(changes) < 0, unknown or max(changes) > 0
