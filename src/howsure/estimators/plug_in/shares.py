"""The trials behind a quantity's shares, which say what events the sample may have missed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from howsure.arrays import Array
from howsure.estimators.plug_in.quantities import Operand, Originals, Quantity
from howsure.estimators.plug_in.samples import BoundStatistic, Sample
from howsure.estimators.plug_in.summary import Summary
from howsure.estimators.plug_in.tables import empty_cells
from howsure.expressions import arithmetic
from howsure.inference.estimand import SumOfShares, UnvariedShare
from howsure.inference.sample_size import SampleSize
from howsure.statistics.auxiliary import is_auxiliary
from howsure.statistics.base import WITHIN_ONE, Sums
from howsure.statistics.effects import Effect
from howsure.statistics.functions import Function
from howsure.statistics.unvaried import LIKELY_UNSEEN


def size_of(
    quantity: Quantity, samples: Sequence[Sample], summary: Summary, effect: Effect | None
) -> SampleSize:
    """The units behind one side, and its trials if it is a share or is bounded like one."""
    bound, index = quantity.operands[0]
    group, compared = summary.size(bound), effect is not None
    if effect and effect.is_share:
        return replace(group, trials=group.effective)
    lone = arithmetic.rescaling(quantity.tree)
    if not (lone and bound.call.statistic.trials):
        return group
    model, domain = samples[index].model, bound.domain
    found = summary.trials(bound)
    if found is None or (lone[2] < 0 and bound.call.statistic.kind == "f1"):
        return group
    of_rows = domain.rows.plain and model.dependence == "rows"
    # A cluster or pair that holds one trial of this share, such as a test's item, is as a row.
    one_each = (
        model.dependence in ("clusters", "pairs")
        and not (compared or model.design.factors)
        and domain.rows.weights is None
        and bound.kind != "sum"
        and found[0] == group.units == summary.minimum(bound)[1]
    )
    binomial = found[1] and group.strata == 1 and (of_rows or one_each)
    if bound.kind == "sum" and (compared or not binomial):  # Its limit is one fixed count.
        return group
    trials = found[0] if binomial else min(found[0], group.effective)
    are_unequal = model.dependence == "rows" and group.effective < 0.99 * group.units
    hides_events = are_unequal and not _is_weighted_by_outcome(bound)
    group = replace(
        group,
        trials=trials,
        row_trials=found[0],
        binomial=binomial,
        is_score=not found[1],
        hides_events=hides_events,
    )
    if bound.call.statistic.limits == WITHIN_ONE:
        return replace(group, most_trials=_trials_by_chance(bound, samples[index]))
    if found[1] or bound.call.statistic.kind not in ("proportion", "f1"):
        return group
    # Of a macro average. Small classes hide their spread; large ones may truly vary little.
    efficiency = group.effective / group.units if hides_events else 1
    return replace(group, most_trials=found[0] * efficiency * (1 + found[0] / 1000))


def _trials_by_chance(bound: BoundStatistic, sample: Sample) -> float:
    """Of a correlation of labels. With two classes, Wilson's test of 0 is then Pearson's."""
    if not bound.is_of_totals:
        return math.inf
    classes = sample.model.inputs[bound.call].parameters["classes"]  # type: ignore[index]
    return float(np.sum(bound.rows.of(sample.original)) * max(classes - 1, 1))


def _is_weighted_by_outcome(bound: BoundStatistic) -> bool:
    """Whether one class's rows are all lighter than any other, as in a case-control sample."""
    weights = bound.domain.rows.weights
    if weights is None or not bound.columns:
        return False
    outcome, has_weight = bound.columns[0], weights > 0
    is_lightest = outcome == outcome[np.where(has_weight, weights, np.inf).argmin()]
    others = weights[has_weight & ~is_lightest]
    return len(others) > 0 and bool(weights[is_lightest].max() < others.min())


def rate_of(quantity: Quantity) -> tuple[BoundStatistic, BoundStatistic] | None:
    """The two statistics of one sum or mean over another."""
    tree = quantity.tree
    if quantity.sides or not arithmetic.is_ratio(tree):
        return None
    if not all(isinstance(each, Operand) for each in tree.arguments):
        return None
    part, whole = (operand.bound for operand in tree.arguments)
    alike = part.domain is whole.domain and part.kind == whole.kind
    return (part, whole) if alike and part.kind in ("mean", "sum") else None


def sum_of_shares(
    quantity: Quantity, samples: Sequence[Sample], summary: Summary
) -> SumOfShares | None:
    fewest, operands = math.inf, quantity.operands
    if rate := rate_of(quantity):  # With no events, or no others, it is a share of rows, rescaled.
        batch = samples[operands[0].sample].original
        part, whole = (float(bound.value(batch)[0]) for bound in rate)
        rows = float(np.sum(rate[1].weight.of(batch))) if rate[1].kind == "sum" else 1
        trials = summary.size(rate[0]).effective
        is_at_limit = not part or (part == whole and summary.trials(rate[0]))
        return SumOfShares(trials, rows / abs(whole)) if whole and is_at_limit else None
    if not arithmetic.is_linear(quantity.tree) or any(bound.kind == "sum" for bound, _ in operands):
        return None
    binomials: list[float] = []  # Their trials.
    for bound, _ in operands:
        counted = bound.call.statistic.trials
        if not (found := counted and summary.trials(bound)):
            return None
        fewest = min(fewest, found[0], summary.size(bound).effective)
        is_binomial = found[1] and bound.kind in ("mean", "proportion")
        binomials += [found[0]] * is_binomial
    factors, constant = arithmetic.linear_form(quantity.tree)
    is_difference = bool(factors.min() < 0 < factors.max())
    are_alike = len(operands) == len(binomials) == 2 and binomials[0] == binomials[1]
    return SumOfShares(
        fewest,
        float(np.abs(factors).max()),
        is_difference,
        is_weighted=samples[0].model.design.weights is not None,
        is_paired=is_difference and are_alike and not (factors.sum() or constant),
    )


def unvaried_shares(
    quantity: Quantity, samples: Sequence[Sample], summary: Summary
) -> tuple[UnvariedShare, ...]:
    """The shares of 0 or 1 in a function, in a correlation of flags, or in a formula of several."""
    if not quantity.is_formula:
        return ()
    operands = quantity.operands
    are_shares = all(bound.kind in ("mean", "proportion", "sum") for bound, _ in operands)
    of_several = are_shares and len((quantity.sides or (quantity,))[0].operands) > 1
    unvaried = [] if are_shares else [*chain(*(_within(x, samples, summary) for x in operands))]
    if not (of_several or unvaried):
        return ()
    values = {each: each.value(Originals(samples)) for each in operands}
    if of_several:
        unvaried = [*_at_limits(values, summary)]
    found = (
        UnvariedShare(trials, _change(quantity, values, operand, step) / _unseen(trials))
        for operand, trials, step in unvaried
    )
    return tuple(each for each in found if math.isfinite(each.slope) and each.slope)


def _change(
    quantity: Quantity, values: dict[Operand, Array], operand: Operand, step: float
) -> float:
    """In the quantity, as one statistic takes this step.

    Events that a count gains are lost to others. So each other count is first moved by one row,
    whichever way makes the change greater.
    """

    def change(start: dict[Operand, Array]) -> float:
        before, after = (
            arithmetic.value_of(quantity.tree, each.__getitem__)[0]
            for each in (start, start | {operand: start[operand] + step})
        )
        return float(after) - float(before)

    for other in values if operand.bound.kind == "sum" else ():
        if other.bound.kind == "sum" and other is not operand:
            row = _whole(other.bound) / other.bound.domain.copies.sum()
            ways = (values | {other: np.maximum(values[other] + each, 0)} for each in (row, -row))
            values = max(ways, key=lambda moved: np.nan_to_num(abs(change(moved)), nan=math.inf))
    return change(values)


def _whole(bound: BoundStatistic) -> float:
    """A share or count, were every row an event."""
    return float(bound.domain.whole_mass.sum()) if bound.kind == "sum" else 1.0


def _unseen(trials: float) -> float:
    return LIKELY_UNSEEN / (trials + LIKELY_UNSEEN)


def _at_limits(
    values: Mapping[Operand, Array], summary: Summary
) -> Iterator[tuple[Operand, float, float]]:
    """If all are shares or counts: those at a limit, their trials, and what unseen events add."""
    limits = {each: [0] if each.bound.kind == "sum" else [0, 1] for each in values}
    at_limits = [each for each, own in values.items() if min(abs(own[0] - limits[each])) < 1e-12]
    counted = {}
    for each in values if at_limits else ():
        if not (own := each.bound.call.statistic.trials and summary.trials(each.bound)):
            return
        counted[each] = own[0]
    for each in at_limits:
        trials, whole = min(counted[each], summary.size(each.bound).effective), _whole(each.bound)
        yield each, trials, (-whole if values[each][0] > 0.5 else whole) * _unseen(trials)


def _within(
    operand: Operand, samples: Sequence[Sample], summary: Summary
) -> Iterator[tuple[Operand, float, float]]:
    """The same, for those inside one statistic."""
    for rows, step in _unseen_changes(operand.bound, samples[operand.sample]):
        if step:
            trials = min(rows, summary.size(operand.bound).effective)
            yield operand, trials, step * _unseen(trials) / _unseen(rows)


def _unseen_changes(bound: BoundStatistic, sample: Sample) -> Iterator[tuple[float, float]]:
    """For each kind of row that no resample has: its share's rows, and what a few would change."""
    if isinstance(function := bound.rule, Function):
        for trials, changes in function.unvaried_classes:
            yield from zip(trials[:, bound.part or 0], changes[:, bound.part or 0], strict=True)
    elif _misses_empty_cells(bound, sample):
        yield from empty_cells(bound, sample)


def _misses_empty_cells(bound: BoundStatistic, sample: Sample) -> bool:
    """A score's own interval allows for them, unless its clusters cross."""
    if is_auxiliary(bound.call):  # Such as a covariate's product with itself.
        return False
    if bound.kind == "score":
        return bool(sample.model.design.factors) and bound.is_of_totals
    of_rows = isinstance(bound.rule, Sums) and not bound.rule.reach
    return bound.kind in ("correlation", "slope") or (bound.kind == "smooth" and of_rows)
