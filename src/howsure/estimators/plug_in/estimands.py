"""Say what kind of quantity an output is, so that inference can choose its method."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.estimators.plug_in import tails
from howsure.estimators.plug_in.quantities import Operand, Quantity
from howsure.estimators.plug_in.samples import BoundStatistic, Sample, kind_of
from howsure.expressions import arithmetic
from howsure.inference.distribution import UNBOUNDED, Estimand, Quantile, SampleSize
from howsure.statistics.base import Domain, Sums
from howsure.statistics.kinds import Kind
from howsure.statistics.order import Quantiles
from howsure.statistics.terms import StatisticCall

_ADDITIVE = {"mean", "sum", "loss"}


class Census:
    """Counts what lies behind a leaf."""

    def units(self, leaf: BoundStatistic) -> SampleSize:
        return _count_units(leaf.domain)

    def is_amount(self, leaf: BoundStatistic) -> bool:
        """Whether its column seems to stop at 0. A few positive values may be only chance."""
        sign, rows = self.lowest(leaf)
        return sign == 0 or (sign > 0 and rows >= 10)

    def lowest(self, leaf: BoundStatistic) -> tuple[int, int]:
        """The sign of its column's least value, and the column's length."""
        return int(np.sign(leaf.columns[0].min())), len(leaf.columns[0])

    def is_part(self, part: BoundStatistic, whole: BoundStatistic) -> bool:
        """Whether one counts some of the other, as clicks do of views: from none to all."""
        return self.lowest(part)[0] == 0 and self.least_gap(part, whole) == 0

    def least_gap(self, part: BoundStatistic, whole: BoundStatistic) -> float:
        return float((whole.columns[0] - part.columns[0]).min())

    def trials(self, leaf: BoundStatistic, sample: Sample) -> tuple[float, bool] | None:
        domain, use = leaf.domain, leaf.use
        if not (isinstance(use, StatisticCall) and use.statistic.trials):
            return None
        repeats = domain.units.repeats() if domain.rows.unit is None else domain.rows.counts
        repeats = np.broadcast_to(1.0, len(leaf.columns[0])) if repeats is None else repeats
        return use.statistic.trials(repeats, *leaf.columns, **sample.model.inputs[use].parameters)


def describe(
    quantity: Quantity,
    samples: Sequence[Sample],
    block: float | None = None,
    smooth: bool = False,
    census: Census | None = None,
) -> Estimand:
    model, sides, census = samples[0].model, quantity.sides or (quantity,), census or Census()
    lone = arithmetic.rescaling(sides[0].tree)
    groups = tuple(_group(side, samples, census, bool(quantity.sides)) for side in sides)
    trials = groups[0].trials if all(group.trials for group in groups) else None
    estimand = Estimand(
        _kind(sides[0]),
        groups,
        _limits(sides[0], trials),
        quantity.effect,
        model.dependence,
        model.scheme,
        block,
        smooth,
        shared=(shared := len(sides) > 1 and len(quantity.features) == 1),
        rescaled=lone[1:] if lone else (0.0, 1.0),
        apparent=_apparent_limits(sides, census),
        total=arithmetic.is_linear(sides[0].tree) and kind_of(sides[0].operands[0].leaf) == "sum",
        folded=arithmetic.is_folded(quantity.tree),
        shares=None if lone and not shared else _shares(quantity, samples, census),
        open_ends=tails.open_ends(quantity, samples),
    )
    if not estimand.scheme_is_model and (found := tails.unseen(quantity, samples, census.units)):
        estimand = replace(estimand, q=found[0], unseen=found[1])
    simple = model.dependence == "rows" and model.scheme.is_multinomial and groups[0].strata == 1
    if lone and simple and not quantity.sides and estimand.kind in ("quantile", "extreme"):
        return replace(estimand, quantile=_quantile(lone[0].leaf))
    return estimand


def _kind(quantity: Quantity) -> Kind:
    tree, kinds = quantity.tree, {kind_of(operand.leaf) for operand in quantity.operands}
    if arithmetic.rescaling(tree) or kinds == {"extreme"}:
        return kinds.pop()
    if kinds <= _ADDITIVE:
        if arithmetic.is_linear(tree):
            return "mean"
        if arithmetic.is_ratio(tree):
            return "ratio"
    if all(isinstance(operand.leaf.rule, Sums) for operand in quantity.operands):
        return "smooth"
    return "rough" if kinds & {"quantile", "spread", "extreme"} else "ranked"


def _limits(quantity: Quantity, trials: float | None) -> tuple[float, float]:
    """`trials` is set if the output is a share."""

    def of_slot(operand: Operand) -> tuple[float, float]:
        most = {"mean": 1.0, "sum": trials}.get(kind_of(operand.leaf)) if trials else None
        return (0.0, most) if most else _leaf_limits(operand.leaf)

    if lone := arithmetic.rescaling(quantity.tree):
        low, high = sorted(lone[1] + lone[2] * limit for limit in of_slot(lone[0]))
        return low, high
    return arithmetic.limits_of(quantity.tree, of_slot)


def _apparent_limits(sides: Sequence[Quantity], census: Census) -> tuple[float, float]:
    def of_slot(operand: Operand) -> tuple[float, float]:
        amount = kind_of(operand.leaf) in ("mean", "sum") and census.is_amount(operand.leaf)
        return (0.0, math.inf) if amount else _leaf_limits(operand.leaf)

    if sides[0].smooth:
        lows, highs = zip(
            *(arithmetic.limits_of(side.tree, of_slot) for side in sides), strict=True
        )
        part = min(lows) == 0 and all(rate and census.is_part(*rate) for rate in map(_rate, sides))
        return min(lows), 1.0 if part else max(highs)
    return UNBOUNDED


def _rate(quantity: Quantity) -> tuple[BoundStatistic, BoundStatistic] | None:
    """The two leaves of one sum or mean over another."""
    tree = quantity.tree
    if quantity.sides or not arithmetic.is_ratio(tree):
        return None
    if not all(isinstance(each, Operand) for each in tree.arguments):
        return None
    part, whole = (operand.leaf for operand in tree.arguments)
    return (part, whole) if kind_of(part) == kind_of(whole) in ("mean", "sum") else None


def _leaf_limits(leaf: BoundStatistic) -> tuple[float, float]:
    return leaf.use.statistic.limits if isinstance(leaf.use, StatisticCall) else UNBOUNDED


def _group(
    quantity: Quantity, samples: Sequence[Sample], census: Census, compared: bool
) -> SampleSize:
    leaf, index = quantity.operands[0]
    group = census.units(leaf)
    lone = arithmetic.rescaling(quantity.tree)
    if not (lone and isinstance(leaf.use, StatisticCall) and leaf.use.statistic.trials):
        return group
    model, domain = samples[index].model, leaf.domain
    found = census.trials(leaf, samples[index])
    if found is None or (lone[2] < 0 and leaf.use.statistic.kind == "f1"):
        return group
    binomial = found[1] and domain.rows.plain and group.strata == 1 and model.dependence == "rows"
    if kind_of(leaf) == "sum" and (compared or not binomial):  # Its limit is one fixed count.
        return group
    return replace(group, trials=min(found[0], group.effective), binomial=binomial)


def _shares(
    quantity: Quantity, samples: Sequence[Sample], census: Census
) -> tuple[float, float] | None:
    fewest, operands = math.inf, quantity.operands
    if rate := _rate(quantity):  # With no events, it is the share of rows with one, rescaled.
        batch = samples[operands[0].batch].whole
        part, whole = (float(leaf.value(batch)[0]) for leaf in rate)
        rows = float(np.sum(rate[1].weight.of(batch))) if kind_of(rate[1]) == "sum" else 1
        return (census.units(rate[0]).effective, rows / abs(whole)) if whole and not part else None
    if not arithmetic.is_linear(quantity.tree) or any(
        kind_of(leaf) == "sum" for leaf, _ in operands
    ):
        return None
    for leaf, index in operands:
        counted = isinstance(leaf.use, StatisticCall) and leaf.use.statistic.trials
        if not (found := counted and census.trials(leaf, samples[index])):
            return None
        fewest = min(fewest, found[0], census.units(leaf).effective)
    values = arithmetic.value_of(
        quantity.tree, lambda operand: np.eye(len(operands) + 1)[operands.index(operand)]
    )
    return fewest, float(np.abs(values - values[-1]).max())


def _count_units(domain: Domain) -> SampleSize:
    units, strata = domain.units, len(domain.units.sizes)
    if domain.rows.plain:
        return SampleSize(units.total, units.total, strata)
    mass = domain.unit_rows if domain.mass is None else domain.rows.by_unit(domain.mass, len(units))
    assert mass is not None
    mass = mass / (mass.max() or 1)
    counted = mass if units.copies is None else mass * units.copies
    held = units.total if domain.unit_rows is None else int(np.count_nonzero(domain.unit_rows))
    effective = float(counted.sum() ** 2 / np.einsum("i,i", counted, mass))  # Kish's.
    return SampleSize(held, effective, strata)


def _quantile(leaf: BoundStatistic) -> Quantile | None:
    rule = leaf.rule
    if not isinstance(rule, Quantiles) or not leaf.domain.rows.plain:
        return None
    return Quantile(rule.levels[0], leaf.domain.units.total, rule.column.at)
