"""Say what kind of quantity is estimated, so that inference can choose its method."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.design.durations import are_separate
from howsure.estimators.plug_in.quantities import Operand, Originals, Quantity
from howsure.estimators.plug_in.samples import BoundStatistic, Sample
from howsure.estimators.plug_in.shares import rate_of, size_of, sum_of_shares, unvaried_shares
from howsure.estimators.plug_in.summary import Summary
from howsure.estimators.plug_in.tables import is_near_peak, is_of_counts, is_table
from howsure.expressions import arithmetic
from howsure.inference.estimand import (
    UNBOUNDED,
    Estimand,
    FarQuantile,
    Quantile,
    Transformed,
)
from howsure.inference.jackknife import MOST_DELETIONS
from howsure.inference.moments import has_dummy
from howsure.schemes.base import Scheme
from howsure.statistics.covariates import as_written
from howsure.statistics.kinds import VARIANCES, Kind
from howsure.statistics.order import Quantiles
from howsure.statistics.terms import counts_all_rows

_ADDITIVE = {"mean", "sum", "loss"}


def describe(
    quantity: Quantity,
    samples: Sequence[Sample],
    summary: Summary,
    fitted_scheme: Scheme | None = None,
    smooth: bool = False,
) -> Estimand:
    model, sides = samples[0].model, quantity.sides or (quantity,)
    lone = arithmetic.rescaling(sides[0].tree)
    groups = tuple(size_of(side, samples, summary, quantity.effect) for side in sides)
    trials = groups[0].trials if all(group.trials for group in groups) else None
    kind, scheme = kind_of(_as_written(quantity)), fitted_scheme or model.scheme
    if length := scheme.block_length:
        pairs = zip(groups, sides, strict=True)
        groups = tuple(
            replace(g, blocks=_blocks(side.operands[0].bound, length)) for g, side in pairs
        )
    matched = len(sides) > 1 and len(quantity.features) == 1
    simple = model.dependence == "rows" and scheme.is_multinomial and groups[0].strata == 1
    fixed = _fixed_count(quantity, samples) if scheme.is_multinomial else None
    if fixed is not None:
        groups = (replace(groups[0], trials=None, binomial=False),)
    alone = lone[0].bound if lone and not quantity.sides else None
    return Estimand(
        kind,
        groups,
        dependence=model.dependence,
        scheme=scheme,
        effect=quantity.effect,
        matched=matched,
        are_periods=model.dependence == "series" and _are_periods(quantity),
        smooth=smooth,
        rescaled=lone[1:] if lone else (0.0, 1.0),
        is_total=arithmetic.is_linear(sides[0].tree) and sides[0].operands[0].bound.kind == "sum",
        is_flat_at_zero=arithmetic.is_folded(quantity.tree),
        reads_dummy=_reads_dummy(quantity, kind, samples),
        is_of_counts=kind in ("ratio", "smooth") and is_of_counts(quantity, samples),
        is_near_peak=kind in VARIANCES and is_near_peak(quantity, samples),
        is_table=scheme.is_multinomial and is_table(quantity, samples),
        compares_models=bool(quantity.models),
        transformed=_transformed(quantity, samples, summary, scheme, smooth),
        limits=_limits(sides[0], trials) if fixed is None else (fixed, fixed),
        observed_limits=_observed_limits(sides, summary),
        open_ends=_open_ends(quantity, samples),
        far_quantile=None if scheme.models_tail else _far_quantile(quantity, samples, summary),
        quantile=_quantile(alone) if alone and simple and kind in ("quantile", "extreme") else None,
        ecdf=alone.rule.ecdf if alone and kind == "quantile" else None,
        thresholds=alone.rule.thresholds if alone and kind == "best_score" else None,
        unvaried_shares=unvaried_shares(quantity, samples, summary),
        sum_of_shares=None if lone and not matched else sum_of_shares(quantity, samples, summary),
    )


def _transformed(
    quantity: Quantity, samples: Sequence[Sample], summary: Summary, scheme: Scheme, smooth: bool
) -> Transformed | None:
    """How it is a monotone function of another quantity, if it should take that one's interval.

    A multiple of one statistic, or a shifted quantile, need not: methods follow those exactly.
    """
    if not (quantity.inner and scheme.keeps_variance):
        return None
    lone = arithmetic.rescaling(quantity.tree)
    if lone and (lone[0].bound.kind in ("quantile", "extreme") or (not lone[1] and lone[2] > 0)):
        return None
    function, inner = quantity.inner
    found = describe(inner, samples, summary, scheme, smooth)
    return (
        Transformed(function, found)
        if function.is_invertible_from(found.observed_range[0])
        else None
    )


def _are_periods(quantity: Quantity) -> bool:
    periods = [side.operands[0].bound.period for side in quantity.sides]
    if not (periods and periods[0] and periods[1]):
        return False
    return are_separate([periods[0], periods[1]])


def _blocks(bound: BoundStatistic, length: float) -> float | None:
    """Kish's number of those that hold a domain, which may be thinly spread over the series."""
    times = bound.held
    if times is None or bound.period:
        return len(bound.period) / length if bound.period else None
    held = np.bincount(((times - times[0]) / length).astype(np.int64))
    return len(times) ** 2 / float(held @ held)


def _reads_dummy(quantity: Quantity, kind: Kind, samples: Sequence[Sample]) -> bool:
    """Looked for only where it bears on the method."""
    if kind not in ("slope", "correlation") or not quantity.smooth:
        return False
    for bound, index in quantity.operands:
        rows, units = bound.domain.rows, bound.domain.units
        is_small = units.total <= MOST_DELETIONS and rows.unit is None and samples[index].holds_rows
        if is_small and has_dummy(bound.columns, kind == "slope", units.copies):
            return True
    return False


def _as_written(quantity: Quantity) -> Quantity:
    """One side. A mean that is adjusted, or divided by a deviation, still behaves as a mean."""
    side = quantity.sides[0] if quantity.sides else quantity
    if quantity.effect and quantity.effect.reads == "spread":
        side = replace(side, tree=side.tree.arguments[0])
    return replace(side, tree=as_written(side.tree)) if quantity.unadjusted else side


def kind_of(quantity: Quantity) -> Kind:
    tree, kinds = quantity.tree, {operand.bound.kind for operand in quantity.operands}
    if arithmetic.rescaling(tree) or kinds == {"extreme"}:
        return kinds.pop()
    if kinds <= _ADDITIVE:
        if arithmetic.is_linear(tree):
            return "mean"
        if arithmetic.is_ratio(tree):
            return "ratio"
    if all(operand.bound.is_of_totals for operand in quantity.operands):
        return "smooth"
    if "distance" in kinds:
        return "distance"
    return "rough" if kinds & {"quantile", "spread", "extreme"} else "ranked"


def _fixed_count(quantity: Quantity, samples: Sequence[Sample]) -> float | None:
    """Its value, if it only counts all the rows, and they are the units that the design fixed."""
    model, design = samples[0].model, samples[0].model.design
    calls = (operand.bound.call for operand in quantity.operands)
    if quantity.sides or not all(map(counts_all_rows, calls)):
        return None
    is_domain = design.stratum_sizes is not None or design.groups_are_domains
    if is_domain or design.weights is not None or model.dependence != "rows":
        return None
    lacks_rows = any(operand.bound.call in model.domains for operand in quantity.operands)
    return None if lacks_rows else quantity.estimate(samples)


def _limits(quantity: Quantity, trials: float | None) -> tuple[float, float]:
    """`trials` is set if the quantity is a proportion."""

    def of_slot(operand: Operand) -> tuple[float, float]:
        most = {"mean": 1.0, "sum": trials}.get(operand.bound.kind) if trials else None
        return (0.0, most) if most else operand.bound.call.statistic.limits

    if lone := arithmetic.rescaling(quantity.tree):
        low, high = sorted(lone[1] + lone[2] * limit for limit in of_slot(lone[0]))
        return low, high
    return arithmetic.limits_of(quantity.tree, of_slot)


def _observed_limits(sides: Sequence[Quantity], summary: Summary) -> tuple[float, float]:
    def of_slot(operand: Operand) -> tuple[float, float]:
        amount = operand.bound.kind in ("mean", "sum") and _is_amount(summary, operand.bound)
        return (0.0, math.inf) if amount else operand.bound.call.statistic.limits

    if sides[0].smooth:
        lows, highs = zip(
            *(arithmetic.limits_of(side.tree, of_slot) for side in sides), strict=True
        )
        part = min(lows) == 0 and all(
            rate and _is_part(summary, *rate) for rate in map(rate_of, sides)
        )
        return min(lows), 1.0 if part else max(highs)
    return UNBOUNDED


def _is_amount(summary: Summary, bound: BoundStatistic) -> bool:
    """Whether its column seems to stop at 0. A few positive values may be only chance."""
    least, rows = summary.minimum(bound)
    return least == 0 or (least > 0 and rows >= 10)


def _is_part(summary: Summary, part: BoundStatistic, whole: BoundStatistic) -> bool:
    """Whether one counts some of the other, as clicks do of views: from none to all."""
    return summary.minimum(part)[0] == 0 and summary.least_gap(part, whole) == 0


def _quantile(bound: BoundStatistic) -> Quantile | None:
    rule = bound.rule
    if not isinstance(rule, Quantiles) or not bound.domain.rows.plain:
        return None
    return Quantile(rule.levels[0], bound.domain.units.total, rule.column.at)


def _levels(quantity: Quantity, kind: str) -> dict[Operand, float]:
    alike = (operand for operand in quantity.operands if operand.bound.kind == kind)
    return {each: each.bound.rule.levels[0] for each in alike if each.bound.rule.levels}


def ends_moved(
    quantity: Quantity, samples: Sequence[Sample], operand: Operand, up: bool
) -> tuple[bool, bool]:
    """Nudge one statistic, and see which way the quantity goes. If unclear, it may go either."""
    if quantity.tree is operand:
        return not up, up
    values = {each: each.value(Originals(samples)) for each in quantity.operands}
    step = 1e-6 * (abs(float(values[operand][0])) or 1e-6)
    moved = values | {operand: values[operand] + (step if up else -step)}
    before, after = (
        arithmetic.value_of(quantity.tree, each.__getitem__) for each in (values, moved)
    )
    return not after > before, not after < before


def _open_ends(quantity: Quantity, samples: Sequence[Sample]) -> tuple[bool, bool]:
    """The ends that a minimum or maximum leaves unbounded, as the truth lies beyond it."""
    found = [
        ends_moved(quantity, samples, s, q == 1) for s, q in _levels(quantity, "extreme").items()
    ]
    return any(low for low, _ in found), any(high for _, high in found)


def _far_quantile(
    quantity: Quantity, samples: Sequence[Sample], summary: Summary
) -> FarQuantile | None:
    """Its most extreme level q, and for each end the chance that the data cannot bound it.

    All n rows fall below the true q-quantile with chance q ** n, and above it with (1 - q) ** n.
    """
    if not (levels := _levels(quantity, "quantile")):
        return None
    chances = [0.0, 0.0]
    for operand, q in levels.items():
        domain, in_clusters = operand.bound.domain, samples[0].model.dependence == "clusters"
        # Rows of a cluster may be alike, but then the chance is only greater.
        n = float(domain.unit_rows.sum()) if in_clusters and domain.unit_rows is not None else None
        for up, chance in ((True, q), (False, 1 - q)):
            if (chance := chance ** (n or summary.size(operand.bound).effective)) > 1e-16:
                moved = ends_moved(quantity, samples, operand, up)
                chances = [
                    max(each, chance * hit) for each, hit in zip(chances, moved, strict=True)
                ]
    return FarQuantile(max(levels.values(), key=lambda q: abs(q - 0.5)), (chances[0], chances[1]))
