"""Bootstrap tests: resample the data as it would be if the null hypothesis held."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Unpack, cast

import numpy as np

from howsure.arrays import Floats
from howsure.design.units import UNIT_NAMES
from howsure.diagnostics import replicates as checks
from howsure.errors import HowsureError
from howsure.estimators.plug_in.estimator import PlugIn
from howsure.estimators.plug_in.quantities import Quantity
from howsure.inference import auto
from howsure.inference.adjustment import null_p_values
from howsure.inference.bootstrap_intervals import pivots_of
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.intervals import ConfidenceBounds
from howsure.inference.stored_intervals import StoredIntervals
from howsure.options import Options, changed, settle, with_options
from howsure.permutations.arrangements import pooled_draws
from howsure.permutations.equivariance import check_signed
from howsure.permutations.statistics import TestStatistic
from howsure.results.values import Test, filled
from howsure.schemes.keys import derive, generator
from howsure.sources.combinations import refuse_buckets
from howsure.sources.groups import GroupPair
from howsure.sources.memory import shares_units
from howsure.sources.opening import open_table
from howsure.sources.selection import Segment
from howsure.statistics.effects import EffectOption
from howsure.statistics.terms import Term
from howsure.verbs.hypothesis import Hypothesis, RowMaker
from howsure.verbs.intervals import FEW_ROWS, check_replicates, units_of
from howsure.verbs.pipeline import Finding, deliver, merged
from howsure.verbs.returns import Tests
from howsure.verbs.rows import lone_term

SMALL_GROUP = 200  # From this many rows, a group shows enough of its own tails.


@with_options()
def bootstrap_test(
    data: Any,
    statistic: Any = "mean",
    *,
    group: Any = None,
    columns: Sequence[str] | None = None,
    baseline: Any = None,
    pair: Any = None,
    effect: EffectOption = "difference",
    null: float | None = None,
    pooled: bool = False,
    studentize: bool = True,
    tails: Literal["auto", "absolute", "doubled"] = "auto",
    adjust: str | None = "max-t",
    **options: Unpack[Options],
) -> Tests:
    """Test whether a statistic, or each group's difference from the baseline, equals `null`.

    The resamples are shifted so that the null holds. A small group beside a large one is also
    tested pooled, and gets the larger p-value.

    Parameters
    ----------
    data : data frame, columns, or mapping of names to samples
        Without `group`, a mapping's samples are the groups.
    statistic : str, callable, list or dict, default "mean"
        A name such as "median", an expression such as "sum(revenue) / sum(visits)", or a
        function of the data. A list gives several terms, and a dict names them.
    group : str or array, optional
        The column that says which group a row is in.
    columns : list of str, optional
        In place of `group`, where each group has a column of its own.
    baseline : label, optional
        The group that the others are set against. By default the first of a mapping, or the
        group that sorts first.
    pair : str, array or bool, optional
        The column of ids that match rows across groups. True matches them by position.
    effect : str or callable, default "difference"
        How a group is set against the baseline, as in `compare`.
    null : float, optional
        The value of the statistic, or of the difference between groups, to test. By default no
        effect.
    pooled : bool, default False
        Draw both groups from their union instead, as courses teach.
    studentize : bool, default True
        Divide by the standard error, where there is one.
    tails : {"auto", "absolute", "doubled"}, default "auto"
        How a two-sided p-value is counted: by absolute values, or with the smaller tail doubled.
    adjust : {"max-t", "holm", "bh", None}, default "max-t"
        How `p_adjusted` allows for the number of tests.
    **options
        The options that the verbs share. `help` lists them here.

    Returns
    -------
    Test or Results
        One `Test` for each term, group and segment.

    Examples
    --------
    >>> import howsure as hs
    >>> hs.bootstrap_test([1] * 16 + [0] * 4, null=0.5, seed=1).p_value < 0.02
    True
    """
    settings = settle("bootstrap_test", statistic, options, **changed(bootstrap_test, locals()))
    if pooled:
        refuse_buckets(settings, "a pooled test draws every unit")

    def answer(data: Any) -> Tests:
        kind = _Pooled if pooled else _Shifted
        test = kind(data, statistic, settings, baseline, null, tails, adjust, effect=effect)
        test.studentize = studentize
        return cast(Tests, deliver(test.run(), lone_term(statistic, test.source)))

    try:
        return answer(data)
    except _MustPool:
        return answer(open_table(data, statistic, settings))


class _MustPool(Exception):
    """A lazy table has a group so small that its test needs the rows after all."""


class _Pooled(Hypothesis):
    """Both groups are drawn from their union."""

    def analyse(self, segment: Segment, resamples: int) -> list[Finding[Test]]:
        if self.grouping is None:
            raise HowsureError(
                "pooled draws two groups from their union. Set group, or leave it out."
            )
        self.check_size(resamples)
        return self.each_group(segment, partial(self._test, resamples))

    def _test(self, resamples: int, arm: GroupPair, row: RowMaker) -> list[Finding[Test]]:
        groups = [arm.base, arm.rows]
        if shares_units(self.model, groups) or not self.model.scheme.is_multinomial:
            raise HowsureError("pooled needs separate groups and the default scheme. Leave it out.")
        key = derive(self.key(arm.segment), "group", str(arm.labels[1]))
        drawn = pooled_draws(*self.two_groups(*groups), key)
        return self.permuted(drawn, resamples, row, groups, "groups", "pooled bootstrap")


class _Shifted(_Pooled):
    """The ordinary resamples, moved so that the null hypothesis holds.

    A small group may have missed a tail that a larger one shows. Then both groups are drawn
    from their union too, and the larger p-value stands.
    """

    needs_rows = False

    def analyse(self, segment: Segment, resamples: int) -> list[Finding[Test]]:
        self.check_size(resamples)
        plan = (self.group_rows or self.sample_rows).plan(segment)
        drawn = plan.estimator.in_buckets(self.settings.bucketing)
        places = plan.places()
        usable = {place: row for row, place in places if place is not None}
        is_wide = len(usable) * len(self.segments) > FEW_ROWS

        def test(place: int, distribution: BootstrapDistribution) -> tuple[Finding[Test], bool]:
            finding = self._shift(usable[place], plan.estimator, place, distribution, segment)
            if is_wide:
                distribution.release()
            return finding, _has_small_group(distribution)

        found = drawn.map_distributions(test, resamples, lambda estimand: self.studentize)
        shifted = [Finding(row) if i is None else found[i][0] for row, i in places]
        lopsided = [i is not None and found[i][1] for _, i in places]
        if not (self.studentize and any(lopsided)):
            return shifted
        if not self.source.holds_rows:
            raise _MustPool
        try:
            pooled = {each.row.term: each for each in super().analyse(segment, resamples)}
        except HowsureError:  # The groups cannot be pooled, as when the null would move 0/1 data.
            return shifted
        return [
            _more_cautious(each, pooled.get(each.row.term)) if doubtful else each
            for each, doubtful in zip(shifted, lopsided, strict=True)
        ]

    def studentizes(self, term: Term) -> bool:
        return self.studentize

    def _shift(
        self,
        row: Test,
        estimator: PlugIn,
        place: int,
        found: BootstrapDistribution,
        segment: Segment,
    ) -> Finding[Test]:
        quantity, estimand = estimator.quantities[place], found.estimand
        check_replicates(quantity.name, found)
        usual = estimator.null(place)
        null = self.null if self.has_null else usual.value
        if usual.way and null == usual.value:
            raise HowsureError(
                f"{row.effect} is a distance, so resamples cannot show whether the groups are "
                "alike. Use permutation_test."
            )
        _check_null(quantity.name, found, null)
        check_signed(self.model, quantity, found, null)
        bounds = ConfidenceBounds(found, "auto" if self.studentize else "percentile", "two-sided")
        tested, lopsided = _test_statistic(
            quantity, bounds, null, self.studentize, self.key(segment)
        )
        shared = estimator.summary.units_in_any(quantity.written) if estimand.matched else None
        row = filled(
            row,
            design="one sample"
            if not quantity.sides
            else "pairs"
            if estimand.matched
            else "groups",
            method="bootstrap",
            null=null,
            standard_error=found.standard_error,
            unit=UNIT_NAMES[estimand.dependence],
            units=shared or units_of(estimand),
            buckets=estimand.buckets,
            block_length=estimand.block,
            intervals=StoredIntervals(found),
            notes=merged(
                checks.of_size(estimand),
                checks.of_extremes(estimand),
                checks.of_tails(found),
                checks.of_bias(found),
                estimator.notes(place, estimand, found.standard_error),
                checks.of_guards(bounds, self.settings.level) if self.studentize else (),
                row.notes,
            ),
        )
        return self.finding(row, tested, lopsided)


def _has_small_group(found: BootstrapDistribution) -> bool:
    """Of a difference that is studentized, so that pooling does not assume equal variances."""
    estimand = found.estimand
    varies = all(side.error for side in found.sides)  # Or it has borrowed a variance already.
    separate = estimand.effect and not estimand.matched and estimand.dependence == "rows"
    largest = max(group.units for group in estimand.groups)
    small = estimand.fewest < SMALL_GROUP and largest >= 2 * estimand.fewest
    return bool(separate and small and varies and estimand.smooth and not estimand.is_share)


def _more_cautious(shifted: Finding[Test], pooled: Finding[Test] | None) -> Finding[Test]:
    """The test with the larger p-value. The interval and notes are those of the shifted one."""
    if not (pooled and pooled.test and shifted.test) or pooled.test.p_value <= shifted.test.p_value:
        return shifted
    own = shifted.row
    kept = {"intervals": own.intervals, "standard_error": own.standard_error, "notes": own.notes}
    return Finding(filled(pooled.row, **kept), pooled.test)


def _check_null(name: str, distribution: BootstrapDistribution, null: float) -> None:
    low, high = distribution.estimand.range
    if not low <= null <= high:
        raise HowsureError(f"{name} lies between {low:g} and {high:g}, so null cannot be {null:g}.")


def _test_statistic(
    quantity: Quantity, bounds: ConfidenceBounds, null: float, studentize: bool, key: int
) -> tuple[TestStatistic, bool]:
    """The trial, and whether its null distribution is lopsided."""
    distribution = bounds.distribution
    estimand, estimate = distribution.estimand, distribution.estimate
    sides, group = tuple(side.estimate for side in distribution.compared), estimand.groups[0]
    # Adding the null rounds the replicates, but beside a large offset that must not hide them.
    rounding = min(4e-15 * abs(null), distribution.robust_error / 1000 or np.inf)
    tolerance, rng = 4 * distribution.tolerance + rounding, generator(key, quantity.name)
    plain = TestStatistic(
        quantity, estimate, estimate, distribution.all_replicates, null, tolerance, None, sides
    )
    if group.binomial and not sides and estimand.kind != "f1" and estimand.scheme.is_multinomial:
        # Shifted, 0 and 1 would be other values; a coin with the null's chance is the true null.
        (low, high), trials = estimand.limits, int(group.trials or 0)
        heads = rng.binomial(trials, (null - low) / (high - low), len(distribution.all_replicates))
        return replace(plain, drawn=low + (high - low) * heads / trials), True
    lopsided = auto.has_skewed_pivot(estimand)
    if not studentize:
        return replace(plain, drawn=distribution.all_replicates - estimate + null), lopsided
    pivotal = bounds.is_pivotal and not distribution.zero_denominators
    if not (estimand.smooth and pivotal) or distribution.constant:
        return replace(plain, drawn=null + _errors(bounds, rng)), True
    pivots = pivots_of(distribution)
    observed = (pivots.centre - float(pivots.scale.forward(np.array(null)))) / pivots.error
    tolerance /= distribution.robust_error
    tested = TestStatistic(
        quantity, estimate, observed, pivots.values, 0.0, tolerance, pivots.error, sides
    )
    return tested, lopsided


def _errors(bounds: ConfidenceBounds, rng: np.random.Generator) -> Floats:
    """The estimate's errors as its default interval sees them, in the replicates' own order."""
    distribution = bounds.distribution
    chances = null_p_values(distribution.all_replicates, "greater", rng)
    # Infinite replicates have ranks too. Left out, they would take one tail with them.
    errors, defined = np.full(len(chances), np.nan), ~np.isnan(distribution.all_replicates)
    errors[defined] = distribution.estimate - bounds.at(chances[defined])
    return errors
