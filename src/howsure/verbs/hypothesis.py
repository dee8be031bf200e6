"""What the two tests share: the groups under test, and the outcome of each trial."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from howsure.arrays import Array, Ints
from howsure.data.table import to_table
from howsure.design.units import UNIT_NAMES
from howsure.diagnostics import replicates as checks
from howsure.diagnostics.notes import Note, note
from howsure.engine.runner import Runner
from howsure.errors import HowsureError
from howsure.estimators.plug_in.checks import Inspector
from howsure.estimators.plug_in.estimands import describe
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.samples import Sample
from howsure.inference import auto
from howsure.inference.adjustment import adjustment_named
from howsure.inference.null_distribution import NullDistribution, tails_for
from howsure.options import Settings, choice, finite_number
from howsure.permutations.association import ShuffledStatistic
from howsure.permutations.equivariance import check_shift
from howsure.permutations.statistics import TestStatistic
from howsure.results.values import Test
from howsure.sources import designs
from howsure.sources.groups import Grouping, holds_columns, prepare_groups
from howsure.sources.memory import bare_columns, prepare
from howsure.sources.probes import needs_whole_table
from howsure.sources.selection import Segment
from howsure.verbs import running
from howsure.verbs.contrasts import contrast_fields, unusable_contrasts, with_reason
from howsure.verbs.outcomes import Outcome, Outcomes, finish, unsteadiness


class Hypothesis:
    """The data, as one sample or as groups, and how it is to be judged."""

    def __init__(
        self,
        data: Any,
        statistic: Any,
        settings: Settings,
        baseline: Any,
        null: float,
        tails: str,
        is_table: bool = False,
    ) -> None:
        finite_number("null", null)
        choice("tails", tails, ("auto", "absolute", "doubled"))
        self.settings, self.null, self.tails = settings, float(null), tails
        self.grouping: Grouping | None = None
        samples = isinstance(data, Mapping) and not (
            is_table
            or holds_columns(data, statistic)
            or needs_whole_table(data, statistic, settings.vectorized)
        )
        if settings.group is not None or samples:
            self.grouping, self.frame = prepare_groups(data, statistic, settings, baseline)
            self.model = self.grouping.model
        elif baseline is not None or settings.pair is not None:
            raise HowsureError("baseline and pair need groups. Set group to a column.")
        else:
            self.model, self.frame = prepare(to_table(data), statistic, settings)

    def values_only(self, model: ModelFrame) -> ModelFrame:
        """When a test changes values, functions see only the columns that no option names."""
        form = model.form
        if form is None:
            return model
        for name in set(form.names) - set(bare_columns(self.frame.table, self.settings)):
            form = form.without(name)
        return replace(model, form=replace(form, has_weights=False))

    def two_groups(self, base: Ints, other: Ints) -> tuple[ModelFrame, Array]:
        """Their rows, with the other group moved back by `null`; and the group of each row."""
        model = self.model.take(np.concatenate([base, other]))
        member = np.repeat(np.arange(2, dtype=np.int8), [len(base), len(other)])
        if self.null:
            model = self.values_only(model)
            check_shift(model, self.null)
            model = model.moved(lambda x: x - self.null * member)
        return model, member

    def one_sample(self, segment: Segment, test: Callable[[], Outcomes]) -> list[Outcome]:
        designs.check_units(self.model.design, self.model.dependence, segment.rows)
        return [outcome.within(self.fields(segment, name)) for name, outcome in test()]

    def fields(self, segment: Segment, name: str) -> dict[str, Any]:
        size = {"n": self.model.design.size(segment.rows), "notes": segment.notes}
        return running.identity(self.settings, segment, name) | size

    def each_group(
        self, segment: Segment, test: Callable[[Ints, Ints, Any], Outcomes]
    ) -> list[Outcome]:
        """`test` takes the rows of the baseline and of another group, and that group's label."""
        grouping, columns = self.grouping, []
        assert grouping is not None
        for other, arm in grouping.arms(segment).items():
            named = [(term.name, Outcome({})) for term in self.model.terms]
            if not arm.unusable:
                named = test(arm.base, arm.rows, other)
            for place, (name, outcome) in enumerate(named):
                fields = contrast_fields(grouping, arm, self.settings, "difference", name, other)
                columns.append((place, outcome.within(with_reason(fields, arm.unusable))))
        return [outcome for _, outcome in sorted(columns, key=lambda column: column[0])]

    def outcome(
        self,
        trial: TestStatistic,
        segment: Segment,
        lopsided: bool,
        notes: Sequence[Note],
        **fields: Any,
    ) -> Outcome:
        if not math.isfinite(trial.estimate) or math.isnan(trial.observed):
            reason = (
                f"{trial.quantity.name} is undefined for this data. Check for constant columns."
            )
            if not segment.label:
                raise HowsureError(reason)
            return Outcome({"notes": (note("unusable", reason=reason),)})
        overall = fields["design"] == "overall"
        tails = "greater" if overall else tails_for(self.tails, self.settings.alternative, lopsided)
        if isinstance(trial, ShuffledStatistic):
            tails = trial.tails or tails
            fields["shuffled"] = trial.shuffled
        null = NullDistribution(
            trial.observed, trial.drawn, tails, trial.tolerance, trial.centre, trial.exact
        )
        if len(trial.sides) == 2:
            fields |= {"baseline_estimate": trial.sides[0], "group_estimate": trial.sides[1]}
        return Outcome(
            {
                "estimate": trial.estimate,
                "standard_error": None if overall else trial.error,
                "studentized": trial.error is not None,
                "notes": (*notes, *checks.of_null(null)),
            }
            | fields,
            null,
        )

    def rearranged(
        self,
        trials: Sequence[TestStatistic],
        sample: Sample,
        segment: Segment,
        groups: Sequence[Ints | None],
        sizes: Sequence[int],
        **fields: Any,
    ) -> Outcomes:
        """The outcomes of trials that dealt out these groups again, each of so many units."""
        inspector, samples, named = Inspector(self.model, groups), [sample] * len(groups), []
        unequal = max(sizes) >= auto.UNEQUAL * min(sizes) or len(sample.units.sizes) > 1
        fields |= {"unit": UNIT_NAMES[self.model.dependence], "units": sum(sizes)}
        for trial in trials:
            trial = self._moved_back(trial) if len(trial.sides) == 2 else trial
            estimand = describe(trial.quantity, samples)
            notes = inspector.of_design(trial.quantity, estimand, samples)
            if estimand.kind == "sum" and fields["design"] != "pairs" and len(set(sizes)) > 1:
                notes.append(note("uneven-sums"))
            outcome = self.outcome(trial, segment, unequal, notes, **fields)
            named.append((trial.quantity.name, outcome))
        return named

    def _moved_back(self, trial: TestStatistic) -> TestStatistic:
        """Undo the move of `two_groups` in what is reported."""
        shift = 0.0 if trial.error is not None else self.null
        return replace(
            trial,
            estimate=trial.estimate + self.null,
            sides=(trial.sides[0], trial.sides[1] + self.null),
            observed=trial.observed + shift,
            drawn=trial.drawn + shift,
            centre=trial.centre + shift,
        )

    def run(
        self,
        work: Callable[[Runner, int, Segment, float], list[Outcome]],
        adjust: str | None,
        overall: bool = False,
    ) -> list[Test]:
        settings, segments, asked = self.settings, self.frame.segments, adjustment_named(adjust)
        others = len(self.grouping.others) if self.grouping and not overall else 1

        def unusable(segment: Segment, reason: Note) -> list[Outcome]:
            if self.grouping is None or overall:
                rows = [with_reason(self.fields(segment, t.name), reason) for t in self.model.terms]
            else:
                rows = unusable_contrasts(self.grouping, segment, settings, "difference", reason)
            return [Outcome(fields) for fields in rows]

        def attempt(runner: Runner, resamples: int) -> list[Test]:
            running.check_memory(len(self.model.terms) * len(segments) * others, resamples)

            def each(segment: Segment, share: float) -> list[Outcome]:
                return work(runner, resamples, segment, share)

            found = running.over_segments(
                runner, segments, each, unusable, bool(self.model.functions)
            )
            return finish(found, settings, self.null, asked, resamples)

        return running.with_resamples(settings, attempt, partial(unsteadiness, settings))
