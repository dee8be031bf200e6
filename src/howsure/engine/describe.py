"""Say what kind of quantity an output is, so that inference can choose its method."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.data.kinds import Kind
from howsure.engine import tails
from howsure.engine.outputs import Output, Slot
from howsure.engine.pools import Leaf, Pool, kind_of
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

    def is_amount(self, leaf: Leaf) -> bool:
        """Whether its column seems to stop at 0. A few positive values may be only chance."""
        sign, rows = self.lowest(leaf)
        return sign == 0 or (sign > 0 and rows >= 10)

    def lowest(self, leaf: Leaf) -> tuple[int, int]:
        """The sign of its column's least value, and the column's length."""
        return int(np.sign(leaf.columns[0].min())), len(leaf.columns[0])

    def is_part(self, part: Leaf, whole: Leaf) -> bool:
        """Whether one counts some of the other, as clicks do of views: from none to all."""
        return self.lowest(part)[0] == 0 and self.least_gap(part, whole) == 0

    def least_gap(self, part: Leaf, whole: Leaf) -> float:
        return float((whole.columns[0] - part.columns[0]).min())

    def trials(self, leaf: Leaf, pool: Pool) -> tuple[float, bool] | None:
        sample, use = leaf.sample, leaf.use
        if not (isinstance(use, Use) and use.statistic.trials):
            return None
        repeats = sample.units.repeats() if sample.rows.unit is None else sample.rows.counts
        repeats = np.broadcast_to(1.0, len(leaf.columns[0])) if repeats is None else repeats
        return use.statistic.trials(repeats, *leaf.columns, **pool.problem.inputs[use].parameters)


def describe(
    output: Output,
    pools: Sequence[Pool],
    block: float | None = None,
    smooth: bool = False,
    census: Census | None = None,
) -> Situation:
    problem, sides, census = pools[0].problem, output.sides or (output,), census or Census()
    lone = formulas.rescaling(sides[0].tree)
    groups = tuple(_group(side, pools, census, bool(output.sides)) for side in sides)
    trials = groups[0].trials if all(group.trials for group in groups) else None
    situation = Situation(
        _kind(sides[0]),
        groups,
        _limits(sides[0], trials),
        output.effect,
        problem.dependence,
        problem.scheme,
        block,
        smooth,
        shared=(shared := len(sides) > 1 and len(output.features) == 1),
        rescaled=lone[1:] if lone else (0.0, 1.0),
        apparent=_apparent_limits(sides, census),
        total=formulas.is_linear(sides[0].tree) and kind_of(sides[0].slots[0].leaf) == "sum",
        folded=formulas.is_folded(output.tree),
        shares=None if lone and not shared else _shares(output, pools, census),
        open_ends=tails.open_ends(output, pools),
    )
    if not situation.scheme_is_model and (found := tails.unseen(output, pools, census.units)):
        situation = replace(situation, q=found[0], unseen=found[1])
    simple = problem.dependence == "rows" and problem.scheme is None and groups[0].strata == 1
    if lone and simple and not output.sides and situation.kind in ("quantile", "extreme"):
        return replace(situation, quantile=_quantile(lone[0].leaf))
    return situation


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


def _limits(output: Output, trials: float | None) -> tuple[float, float]:
    """`trials` is set if the output is a share."""

    def of_slot(slot: Slot) -> tuple[float, float]:
        most = {"mean": 1.0, "sum": trials}.get(kind_of(slot.leaf)) if trials else None
        return (0.0, most) if most else _leaf_limits(slot.leaf)

    if lone := formulas.rescaling(output.tree):
        low, high = sorted(lone[1] + lone[2] * limit for limit in of_slot(lone[0]))
        return low, high
    return formulas.limits_of(output.tree, of_slot)


def _apparent_limits(sides: Sequence[Output], census: Census) -> tuple[float, float]:
    def of_slot(slot: Slot) -> tuple[float, float]:
        amount = kind_of(slot.leaf) in ("mean", "sum") and census.is_amount(slot.leaf)
        return (0.0, math.inf) if amount else _leaf_limits(slot.leaf)

    if sides[0].smooth:
        lows, highs = zip(*(formulas.limits_of(side.tree, of_slot) for side in sides), strict=True)
        part = min(lows) == 0 and all(rate and census.is_part(*rate) for rate in map(_rate, sides))
        return min(lows), 1.0 if part else max(highs)
    return UNBOUNDED


def _rate(output: Output) -> tuple[Leaf, Leaf] | None:
    """The two leaves of one sum or mean over another."""
    tree = output.tree
    if output.sides or not formulas.is_ratio(tree):
        return None
    if not all(isinstance(each, Slot) for each in tree.arguments):
        return None
    part, whole = (slot.leaf for slot in tree.arguments)
    return (part, whole) if kind_of(part) == kind_of(whole) in ("mean", "sum") else None


def _leaf_limits(leaf: Leaf) -> tuple[float, float]:
    return leaf.use.statistic.limits if isinstance(leaf.use, Use) else UNBOUNDED


def _group(output: Output, pools: Sequence[Pool], census: Census, compared: bool) -> Group:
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
    if kind_of(leaf) == "sum" and (compared or not binomial):  # Its limit is one fixed count.
        return group
    return replace(group, trials=min(found[0], group.effective), binomial=binomial)


def _shares(output: Output, pools: Sequence[Pool], census: Census) -> tuple[float, float] | None:
    fewest, slots = math.inf, output.slots
    if rate := _rate(output):  # With no events, it is the share of rows with one, rescaled.
        view = pools[slots[0].view].whole
        part, whole = (float(leaf.value(view)[0]) for leaf in rate)
        rows = float(np.sum(rate[1].weight.of(view))) if kind_of(rate[1]) == "sum" else 1
        return (census.units(rate[0]).effective, rows / abs(whole)) if whole and not part else None
    if not formulas.is_linear(output.tree) or any(kind_of(leaf) == "sum" for leaf, _ in slots):
        return None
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
    mass = mass / (mass.max() or 1)
    counted = mass if units.copies is None else mass * units.copies
    held = units.total if sample.unit_rows is None else int(np.count_nonzero(sample.unit_rows))
    effective = float(counted.sum() ** 2 / np.einsum("i,i", counted, mass))  # Kish's.
    return Group(held, effective, strata)


def _quantile(leaf: Leaf) -> Quantile | None:
    rule = leaf.rule
    if not isinstance(rule, Quantiles) or not leaf.sample.rows.plain:
        return None
    return Quantile(rule.levels[0], leaf.sample.units.total, rule.column.at)
