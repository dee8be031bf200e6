"""What the two tests share: finding the hypothesis, and turning trials into results."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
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
from howsure.inference.testing import Null, tails_for
from howsure.preparation import designs
from howsure.preparation.groups import Grouping, holds_columns, prepare_groups
from howsure.preparation.options import Settings, choice, finite_number
from howsure.preparation.problems import Segment, bare_columns, prepare
from howsure.results.values import Test
from howsure.statistics.terms import Use
from howsure.verbs import running
from howsure.verbs.contrasts import contrast_fields, unusable_contrasts, with_reason
from howsure.verbs.moves import check_shift
from howsure.verbs.multiplicity import Family, Member


@dataclass(frozen=True)
class Outcome:
    """A row's fields, and its null distribution if it is usable."""

    fields: dict[str, Any]
    null: Null | None = None

    def within(self, fields: dict[str, Any]) -> "Outcome":
        """With the fields that say which row it is."""
        notes = running.merged(self.fields.get("notes", ()), fields["notes"])
        return Outcome(self.fields | fields | {"notes": notes}, self.null)


Named = list[tuple[str, Outcome]]  # With the name of the term.


class Hypothesis:
    """The data, as one sample or as groups, and how it is to be judged."""

    def __init__(
        self, data: Any, statistic: Any, settings: Settings, baseline: Any, null: float, tails: str
    ) -> None:
        finite_number("null", null)
        choice("tails", tails, ("auto", "absolute", "doubled"))
        self.settings, self.null, self.tails, self.statistic = (
            settings,
            float(null),
            tails,
            statistic,
        )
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

    def one_sample(self, segment: Segment, test: Callable[[], Named]) -> list[Outcome]:
        designs.check_units(self.problem.design, self.problem.dependence, segment.rows)
        return [outcome.within(self.fields(segment, name)) for name, outcome in test()]

    def fields(self, segment: Segment, name: str) -> dict[str, Any]:
        size = {"n": self.problem.design.size(segment.rows), "notes": segment.notes}
        return running.identity(self.settings, segment, name) | size

    def each_group(
        self, segment: Segment, test: Callable[[Ints, Ints, Any], Named]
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
    ) -> Named:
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
            named.append(
                (
                    trial.output.name,
                    self.outcome(trial, segment, unequal or uncentred, notes, **fields),
                )
            )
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
            return self._finish(found, asked, resamples)

        return running.with_resamples(settings, attempt, self._unsteadiness)

    def _unsteadiness(self, row: Test) -> float:
        """Draw until it is clear on which side of 1 - level the p-value lies."""
        if not row.p_error or not row.p_value or not row.p_adjusted:
            return 0.0
        alpha, error = 1 - self.settings.level, row.p_error * row.p_adjusted / row.p_value
        return error / max(abs(row.p_adjusted - alpha) / 3, self.settings.precision * alpha)

    def _finish(self, outcomes: list[Outcome], adjust: str | None, resamples: int) -> list[Test]:
        nulls = [outcome.null for outcome in outcomes if outcome.null]
        if not nulls:
            raise HowsureError(f"No segment can be used. {outcomes[0].fields['notes'][0].message}")
        members = [Member(n.p_value, n.least, n.pivots, n.exact) for n in nulls]
        family = Family(members, adjust, self.settings.seed)
        found, notes = (
            zip(members, family.adjusted, strict=True),
            family.notes(self.settings.level, resamples),
        )
        rows = []
        for outcome in outcomes:
            fields: dict[str, Any] = {"null": self.null, "level": self.settings.level}
            fields |= outcome.fields
            if null := outcome.null:
                member, adjusted = next(found)
                fields |= {
                    "p_value": member.p_value,
                    "p_adjusted": adjusted,
                    "adjust": family.method,
                }
                fields |= {name: getattr(null, name) for name in _FROM_NULL}
                fields |= {"p_error": null.error(member.p_value), "resamples": len(null.drawn)}
                fields["notes"] = running.merged(fields["notes"], notes)
            rows.append(Test(**fields))
        return rows


_FROM_NULL = ("observed", "centre", "tails", "exact", "replicates")


def _has_product(trial: Trial) -> bool:
    leaf = trial.output.slots[0].leaf
    return (
        isinstance(leaf.use, Use)
        and leaf.use.statistic.product is not None
        and len(leaf.columns) == 2
    )
