"""What the two tests share: the groups under test, and the result of each test statistic."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from howsure.arrays import Array, Ints
from howsure.design import buckets
from howsure.design.units import UNIT_NAMES
from howsure.diagnostics import replicates as checks
from howsure.diagnostics.notes import Note, note
from howsure.engine.garbage import without_full_collections
from howsure.engine.runner import part_of_work
from howsure.errors import HowsureError
from howsure.estimators.plug_in.checks import of_design
from howsure.estimators.plug_in.estimands import kind_of
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import Sample
from howsure.estimators.plug_in.summary import MemorySummary
from howsure.inference.adjustment import adjustment_named
from howsure.inference.cases import UNEQUAL
from howsure.inference.estimand import Estimand
from howsure.inference.null_distribution import NullDistribution, tails_for
from howsure.options import Settings, choice, finite_number
from howsure.permutations.arrangements import Permutations
from howsure.permutations.equivariance import check_shift
from howsure.permutations.statistics import TestStatistic, permutation_statistics
from howsure.results.values import Test, filled
from howsure.sources.comparisons import open_comparison, settings_for
from howsure.sources.groups import Grouping, GroupPair, holds_columns
from howsure.sources.memory import bare_columns
from howsure.sources.opening import open_source, open_table
from howsure.sources.probes import needs_whole_table
from howsure.sources.selection import Segment
from howsure.statistics.effect_functions import effect_of
from howsure.statistics.effects import DIFFERENCE, EffectOption
from howsure.statistics.terms import Term
from howsure.verbs.multiplicity import Member
from howsure.verbs.pipeline import Analysis, Finding, merged, unusable
from howsure.verbs.rows import GroupRows, SampleRows

RowMaker = Callable[[Term, str], Test]  # The blank row of a term, given the row's name.


class Hypothesis(Analysis[Test]):
    """The data, as one sample or as groups, and how its tests are to be judged."""

    studentize = True
    needs_rows = True  # Otherwise an engine's totals will do.

    @without_full_collections()
    def __init__(
        self,
        data: Any,
        statistic: Any,
        settings: Settings,
        baseline: Any,
        null: float | None,
        tails: str,
        adjust: str | None,
        is_table: bool = False,
        effect: EffectOption = "difference",
    ) -> None:
        finite_number("null", 0 if null is None else null)
        choice("tails", tails, ("auto", "absolute", "doubled"))
        self.null, self.tails = float(null or 0), tails
        self.has_null = null is not None  # Otherwise it is that of no effect.
        self.effect = effect_of(effect)
        settings = settings_for(self.effect, settings)
        self.grouping: Grouping | None = None
        named = settings.group is not None or settings.columns is not None
        samples = isinstance(data, Mapping) and not (
            named
            or is_table
            or holds_columns(data, statistic)
            or needs_whole_table(data, statistic, settings.vectorized)
        )
        if named or samples:
            self.grouping = open_comparison(
                data, statistic, settings, baseline, self.effect, self.needs_rows
            )
            source = self.grouping.source
        elif baseline is not None or settings.pair is not None or self.effect is not DIFFERENCE:
            raise HowsureError("baseline, pair and effect need groups. Set group to a column.")
        else:
            rows = open_table(data, statistic, settings) if self.needs_rows else data
            source = open_source(rows, statistic, settings)
        self.source, self.model, self.table = source, source.model, source.selection.table
        segments = source.selection.segments
        super().__init__(settings, segments, adjustment_named(adjust), source.runs_in_turn)
        kind = partial(Test, null=self.null, level=settings.level)
        self.sample_rows = SampleRows(kind, source, settings)
        self.group_rows = (
            GroupRows(kind, self.grouping, settings, self.effect) if self.grouping else None
        )

    def blank_rows(self, segment: Segment) -> list[Test]:
        return (self.group_rows or self.sample_rows).blank(segment)

    def studentizes(self, term: Term) -> bool:
        """When groups are rearranged, a function is itself the test statistic, traced or not."""
        return self.studentize and not term.expression

    def check_size(self, resamples: int) -> None:
        others = len(self.group_rows.grouping.others) if self.group_rows else 1
        self.check_memory(len(self.model.terms) * others, resamples)

    def unsteadiness(self, row: Test) -> float:
        """Draw until it is clear on which side of 1 - level the p-value lies."""
        if not row.p_error or not row.p_value or not row.p_adjusted:
            return 0.0
        alpha, error = 1 - self.settings.level, row.p_error * row.p_adjusted / row.p_value
        return error / max(abs(row.p_adjusted - alpha) / 3, self.settings.precision * alpha)

    def values_only(self, model: ModelFrame) -> ModelFrame:
        """When a test changes values, functions see only the columns that no option names."""
        form = model.form
        if form is None:
            return model
        for name in set(form.names) - set(bare_columns(self.table, self.settings)):
            form = form.without(name)
        return replace(model, form=replace(form, has_weights=False))

    def two_groups(self, base: Ints, other: Ints) -> tuple[ModelFrame, Array]:
        """Their rows, with the other group moved back by `null`; and the group of each row."""
        paired = self.grouping is not None and self.grouping.pair is not None
        rows = np.concatenate([base, other])
        model = self.model.of_pairs([(base, other)]) if paired else self.model.take(rows)
        member = np.repeat(np.arange(2, dtype=np.int8), [len(base), len(other)])
        if self.has_null and not self.effect.has_units:
            raise HowsureError(
                f"Rearranging the groups can only test that they are alike. For another "
                f"{self.effect.noun}, use bootstrap_test, without pooled."
            )
        if self.null:
            model = self.values_only(model)
            check_shift(model, self.null)
            model = model.moved(lambda x: x - self.null * member)
        return model, member

    def each_group(
        self, segment: Segment, test: Callable[[GroupPair, RowMaker], list[Finding[Test]]]
    ) -> list[Finding[Test]]:
        """`test` each group against the baseline. The rows come back term by term."""
        assert self.group_rows is not None
        arms = self.group_rows.grouping.arms(segment).values()
        found: list[tuple[int, Finding[Test]]] = []
        for arm in arms:
            row = partial(self.group_rows.row, arm)
            with part_of_work(1 / len(arms)):
                blank = (Finding(row(term, term.name)) for term in self.model.terms)
                found += enumerate(blank if arm.unusable else test(arm, row))
        return [finding for _, finding in sorted(found, key=lambda each: each[0])]

    def finding(self, row: Test, tested: TestStatistic, lopsided: bool) -> Finding[Test]:
        """Fill in a row. A `lopsided` null distribution has its smaller tail doubled."""
        if not math.isfinite(tested.estimate) or math.isnan(tested.observed):
            reason = f"{row.statistic} is undefined for this data. Check for constant columns."
            if not row.segment:
                raise HowsureError(reason)
            return Finding(unusable(row, reason))
        overall = row.design == "overall"
        tails: Any = tested.tails or tails_for(self.tails, self.settings.alternative, lopsided)
        tails = "greater" if overall else tails
        null = NullDistribution(
            tested.observed, tested.drawn, tails, tested.tolerance, tested.centre, tested.exact
        )
        failure = tested.quantity.failure
        checks.check_failures(row.statistic, len(null.replicates), len(null.drawn), failure)
        two_sided = self.settings.alternative == "two-sided"
        baseline, group = tested.sides if len(tested.sides) == 2 else (None, None)
        row = filled(
            row,
            estimate=tested.estimate,
            baseline_estimate=baseline,
            group_estimate=group,
            standard_error=row.standard_error if row.intervals or overall else tested.error,
            studentized=tested.error is not None,
            shuffled=tested.shuffled,
            observed=null.observed,
            centre=null.centre,
            tails=tails,
            exact=null.exact,
            replicates=null.replicates,
            resamples=len(null.drawn),
            p_error=buckets.p_error(null.error(null.p_value), null.p_value, two_sided, row.buckets),
            notes=merged(checks.of_null(null, failure), row.notes),
        )
        member = Member(null.p_value, null.least, null.pivots, null.exact, null.observed_pivot)
        return Finding(row, member)

    def permuted(
        self,
        found: Permutations,
        resamples: int,
        row: RowMaker,
        groups: Sequence[Ints | None],
        design: str,
        method: str = "permutation",
    ) -> list[Finding[Test]]:
        """Test every term on these rearrangements of the groups, a block of terms at a time."""
        centre, sizes = self.null if design == "one sample" else 0.0, found.sizes
        findings = []
        for block in found.blocks():
            with part_of_work(1 / (len(found.others) + 1)):
                trials = permutation_statistics(
                    block, resamples, centre, self.studentizes, self.effect
                )
            findings += self.rearranged(trials, row, block.sample, groups, sizes, design, method)
        return findings

    @without_full_collections()
    def rearranged(
        self,
        trials: Sequence[TestStatistic],
        row: RowMaker,
        sample: Sample,
        groups: Sequence[Ints | None],
        sizes: Sequence[int],
        design: Any,
        method: str = "permutation",
    ) -> list[Finding[Test]]:
        """The tests that rearranged these groups, each of so many units."""
        summary, samples, found = MemorySummary(self.model, groups), [sample] * len(groups), []
        unequal = max(sizes) >= UNEQUAL * min(sizes) or len(sample.units.sizes) > 1
        dependence, uneven = self.model.dependence, design != "pairs" and len(set(sizes)) > 1
        estimands = cache(lambda kind: Estimand(kind, (), dependence))  # All that the checks read.

        @lru_cache(maxsize=1)  # The parts of a function share one quantity.
        def notes_of(quantity: Quantity) -> list[Note]:
            kind = kind_of(quantity.sides[0] if quantity.sides else quantity)
            notes = of_design(quantity, estimands(kind), samples, summary)
            return [*notes, note("uneven-sums")] if kind == "sum" and uneven else notes

        for tested in trials:
            quantity = tested.quantity
            blank = row(quantity.term, tested.part or quantity.name)
            notes = notes_of(quantity) if math.isfinite(tested.estimate) else []
            blank = filled(
                blank,
                design=design,
                method=method,
                unit=UNIT_NAMES[dependence],
                units=min(sum(sizes), blank.n),
                notes=merged(notes, blank.notes),
            )
            tested = self._moved_back(tested) if self.null and len(tested.sides) == 2 else tested
            if tested.null and not self.effect.has_units:
                blank = filled(blank, null=tested.null.value)
                if tested.null.way and (self.tails, self.settings.alternative) == (
                    "auto",
                    "two-sided",
                ):
                    tested = replace(tested, tails="greater" if tested.null.way > 0 else "less")
            found.append(self.finding(blank, tested, unequal or not self.effect.is_antisymmetric))
        return found

    def _moved_back(self, tested: TestStatistic) -> TestStatistic:
        """Undo the move of `two_groups` in what is reported."""
        shift = 0.0 if tested.error is not None else self.null
        return replace(
            tested,
            estimate=tested.estimate + self.null,
            sides=(tested.sides[0], tested.sides[1] + self.null),
            observed=tested.observed + shift,
            drawn=tested.drawn + shift,
            centre=tested.centre + shift,
        )
