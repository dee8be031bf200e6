"""What the two tests share: the groups under test, and the outcome of each trial."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from howsure.arrays import Array, Ints
from howsure.data.design import UNIT_NAMES
from howsure.data.table import to_table
from howsure.engine.describe import describe
from howsure.engine.inspection import Inspector
from howsure.engine.pools import Pool
from howsure.engine.problem import Problem
from howsure.engine.runner import Runner
from howsure.engine.trials import Trial
from howsure.errors import HowsureError
from howsure.inference import auto, checks
from howsure.inference.adjustment import adjustment_named
from howsure.inference.notes import Note, note
from howsure.inference.nulls import Null, tails_for
from howsure.preparation import designs
from howsure.preparation.frames import Segment
from howsure.preparation.groups import Grouping, holds_columns, prepare_groups
from howsure.preparation.options import Settings, choice, finite_number
from howsure.preparation.problems import bare_columns, prepare
from howsure.results.values import Test
from howsure.statistics.terms import Use
from howsure.verbs import running
from howsure.verbs.contrasts import contrast_fields, unusable_contrasts, with_reason
from howsure.verbs.moves import check_shift
from howsure.verbs.outcomes import Outcome, Outcomes, finish, unsteadiness


class Hypothesis:
    """The data, as one sample or as groups, and how it is to be judged."""

    def __init__(
        self, data: Any, statistic: Any, settings: Settings, baseline: Any, null: float, tails: str
    ) -> None:
        finite_number("null", null)
        choice("tails", tails, ("auto", "absolute", "doubled"))
        self.settings, self.null, self.tails = settings, float(null), tails
        self.grouping: Grouping | None = None
        samples = isinstance(data, Mapping) and not holds_columns(data, statistic)
        if settings.group is not None or samples:
            self.grouping, self.frame = prepare_groups(data, statistic, settings, baseline)
            self.problem = self.grouping.problem
        elif baseline is not None or settings.pair is not None:
            raise HowsureError("baseline and pair need groups. Set group to a column.")
        else:
            self.problem, self.frame = prepare(to_table(data), statistic, settings)

    def values_only(self, problem: Problem) -> Problem:
        """When a test changes values, functions see only the columns that no option names."""
        form = problem.form
        if form is None:
            return problem
        for name in set(form.names) - set(bare_columns(self.frame.table, self.settings)):
            form = form.without(name)
        return replace(problem, form=replace(form, has_weights=False))

    def two_groups(self, base: Ints, other: Ints) -> tuple[Problem, Array]:
        """Their rows, with the other group moved back by `null`; and the group of each row."""
        problem = self.problem.take(np.concatenate([base, other]))
        member = np.repeat(np.arange(2, dtype=np.int8), [len(base), len(other)])
        if self.null:
            problem = self.values_only(problem)
            check_shift(problem, self.null)
            problem = problem.moved(lambda x: x - self.null * member)
        return problem, member

    def one_sample(self, segment: Segment, test: Callable[[], Outcomes]) -> list[Outcome]:
        designs.check_units(self.problem.design, self.problem.dependence, segment.rows)
        return [outcome.within(self.fields(segment, name)) for name, outcome in test()]

    def fields(self, segment: Segment, name: str) -> dict[str, Any]:
        size = {"n": self.problem.design.size(segment.rows), "notes": segment.notes}
        return running.identity(self.settings, segment, name) | size

    def each_group(
        self, segment: Segment, test: Callable[[Ints, Ints, Any], Outcomes]
    ) -> list[Outcome]:
        """`test` takes the rows of the baseline and of another group, and that group's label."""
        grouping, columns = self.grouping, []
        assert grouping is not None
        for other, arm in grouping.arms(segment).items():
            named = [(term.name, Outcome({})) for term in self.problem.terms]
            if not arm.unusable:
                named = test(arm.base, arm.rows, other)
            for place, (name, outcome) in enumerate(named):
                fields = contrast_fields(grouping, arm, self.settings, "difference", name, other)
                columns.append((place, outcome.within(with_reason(fields, arm.unusable))))
        return [outcome for _, outcome in sorted(columns, key=lambda column: column[0])]

    def outcome(
        self, trial: Trial, segment: Segment, lopsided: bool, notes: Sequence[Note], **fields: Any
    ) -> Outcome:
        if not math.isfinite(trial.estimate) or math.isnan(trial.observed):
            reason = f"{trial.output.name} is undefined for this data. Check for constant columns."
            if not segment.label:
                raise HowsureError(reason)
            return Outcome({"notes": (note("unusable", reason=reason),)})
        overall = fields["design"] == "overall"
        tails = "greater" if overall else tails_for(self.tails, self.settings.alternative, lopsided)
        null = Null(trial.observed, trial.drawn, tails, trial.tolerance, trial.centre, trial.exact)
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
        trials: Sequence[Trial],
        pool: Pool,
        segment: Segment,
        groups: Sequence[Ints | None],
        sizes: Sequence[int],
        **fields: Any,
    ) -> Outcomes:
        """The outcomes of trials that dealt out these groups again, each of so many units."""
        inspector, pools, named = Inspector(self.problem, groups), [pool] * len(groups), []
        unequal = max(sizes) >= auto.UNEQUAL * min(sizes) or len(pool.units.sizes) > 1
        fields |= {"unit": UNIT_NAMES[self.problem.dependence], "units": sum(sizes)}
        for trial in trials:
            trial = self._moved_back(trial) if len(trial.sides) == 2 else trial
            situation = describe(trial.output, pools)
            notes = inspector.of_design(trial.output, situation, pools)
            if situation.kind == "sum" and fields["design"] != "pairs" and len(set(sizes)) > 1:
                notes.append(note("uneven-sums"))
            uncentred = fields["design"] == "association" and not _has_product(trial)
            outcome = self.outcome(trial, segment, unequal or uncentred, notes, **fields)
            named.append((trial.output.name, outcome))
        return named

    def _moved_back(self, trial: Trial) -> Trial:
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
                rows = [
                    with_reason(self.fields(segment, t.name), reason) for t in self.problem.terms
                ]
            else:
                rows = unusable_contrasts(self.grouping, segment, settings, "difference", reason)
            return [Outcome(fields) for fields in rows]

        def attempt(runner: Runner, resamples: int) -> list[Test]:
            running.check_memory(len(self.problem.terms) * len(segments) * others, resamples)

            def each(segment: Segment, share: float) -> list[Outcome]:
                return work(runner, resamples, segment, share)

            found = running.over_segments(
                runner, segments, each, unusable, bool(self.problem.functions)
            )
            return finish(found, settings, self.null, asked, resamples)

        return running.with_resamples(settings, attempt, partial(unsteadiness, settings))


def _has_product(trial: Trial) -> bool:
    use, columns = trial.output.slots[0].leaf.use, trial.output.slots[0].leaf.columns
    return isinstance(use, Use) and use.statistic.product is not None and len(columns) == 2
