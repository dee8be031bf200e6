"""Compare each group with a baseline: the whole A/B readout."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from howsure.arrays import Floats
from howsure.data.columns import is_dask
from howsure.diagnostics.notes import Note
from howsure.engine.runner import Runner
from howsure.errors import HowsureError
from howsure.estimators.plug_in.quantities import Quantity
from howsure.inference import methods
from howsure.inference.adjustment import adjustment_named
from howsure.inference.intervals import ConfidenceBounds
from howsure.inference.levels import tail_of
from howsure.options import Options, Settings, changed, choice, finite_number, settle
from howsure.results.values import Comparison, Verdict
from howsure.sources.groups import grouping_of, prepare_groups
from howsure.sources.selection import Segment
from howsure.statistics.kinds import Effect
from howsure.verbs import running
from howsure.verbs.contrasts import Contrasts, unusable_contrasts
from howsure.verbs.estimation import Estimate, estimate
from howsure.verbs.multiplicity import Family, Member

PLOTTED = 2000


def compare(
    data: Any,
    statistic: Any = "mean",
    *,
    group: Any = None,
    baseline: Any = None,
    pair: Any = None,
    effect: Effect = "difference",
    method: str = "auto",
    adjust: str | None = "max-t",
    simultaneous: bool = False,
    matters: float | None = None,
    **options: Unpack[Options],
) -> Any:
    """Set each group against the baseline, with an interval, a p-value and a verdict.

    Without `group`, `data` maps names to samples. The baseline defaults to the first of those, or
    to the group that sorts first. `matters` is the smallest effect of practical interest.

    >>> import howsure as hs
    >>> result = hs.compare({"old": [1] * 30 + [0] * 70, "new": [1] * 45 + [0] * 55}, seed=1)
    >>> round(result.estimate, 2), result.method, round(result.p_value, 3), result.verdict
    (0.15, 'newcombe', 0.028, 'higher')
    """
    own = changed(compare, locals())
    settings = settle("compare", statistic, options, **own)
    plan = _Plan(
        settings,
        effect,
        methods.method_named(method),
        adjustment_named(adjust),
        simultaneous,
        matters,
    )
    unsteadiness = running.interval_unsteadiness(settings)
    if is_dask(data) and settings.group is not None:
        from howsure.sources.dask.preparation import prepare_partitions

        model, frame = prepare_partitions(data, statistic, settings, baseline)
        grouping, frame = grouping_of(model, frame, baseline)
    else:
        grouping, frame = prepare_groups(data, statistic, settings, baseline)

    def attempt(runner: Runner, resamples: int) -> list[Comparison]:
        def work(segment: Segment, share: float) -> list[Pending]:
            found = Contrasts(grouping, segment, settings, effect)
            running.check_memory(len(found.rows) * len(frame.segments), resamples)
            estimates = estimate(
                found.study, runner, resamples, plan.method, settings.alternative, share
            )
            return [
                plan.pending(fields, estimates[o] if o else None, _samples(o))
                for fields, o in found.rows
            ]

        def unusable(segment: Segment, reason: Note) -> list[Pending]:
            return [
                Pending(f) for f in unusable_contrasts(grouping, segment, settings, effect, reason)
            ]

        foreign = bool(grouping.model.functions)
        return plan.finish(running.over_segments(runner, frame.segments, work, unusable, foreign))

    rows = running.with_resamples(settings, attempt, unsteadiness)
    return running.deliver(rows, running.is_single(statistic, grouping.model, rows))


@dataclass(frozen=True)
class Pending:
    """A row that awaits the others, as its adjusted p-value depends on them."""

    fields: dict[str, Any]
    estimate: Estimate | None = None
    member: Member | None = None


@dataclass(frozen=True)
class _Plan:
    settings: Settings
    effect: Effect
    method: str
    adjust: str | None
    simultaneous: bool
    matters: float | None

    def __post_init__(self) -> None:
        choice("effect", self.effect, ("difference", "ratio", "lift"))
        if self.matters is not None:
            finite_number("matters", self.matters)
            if self.matters <= 0:
                raise HowsureError("matters is the smallest change of interest. Give one above 0.")
        if self.simultaneous and self.adjust not in ("max-t", "holm"):
            raise HowsureError(
                "Simultaneous intervals need adjust='max-t' (the default) or 'holm'."
            )

    @property
    def null(self) -> float:
        return 1.0 if self.effect == "ratio" else 0.0

    def pending(
        self, fields: dict[str, Any], found: Estimate | None, samples: tuple[Floats, ...] = ()
    ) -> Pending:
        if found is None:
            return Pending(fields)
        base, other = found.bounds.distribution.compared
        sides = {"baseline_estimate": base.estimate, "group_estimate": other.estimate}
        return Pending(
            fields | sides | {"samples": samples}, found, _member(found.bounds, self.null)
        )

    def finish(self, rows: list[Pending]) -> list[Comparison]:
        level, estimates = self.settings.level, [row.estimate for row in rows if row.estimate]
        members = [row.member for row in rows if row.member]
        family = Family(members, self.adjust, self.settings.seed, self.simultaneous)
        resamples = len(estimates[0].bounds.distribution.drawn)
        each_level = self._joint_level(family, estimates) if self.simultaneous else None
        adjusted, notes = iter(family.adjusted), family.notes(level, resamples)
        shared: dict[str, Any] = {
            "null": self.null,
            "matters": self.matters,
            "simultaneous": self.simultaneous,
        }

        def finished(row: Pending) -> Comparison:
            if row.estimate is None or row.member is None:
                return Comparison(**row.fields, **shared)
            fields = row.estimate.fields(level, each_level)
            fields |= {"p_value": row.member.p_value, "p_adjusted": next(adjusted)}
            fields["p_at_floor"] = row.member.at_floor
            fields["matched"] = bool(row.estimate.bounds.distribution.estimand.shared)
            fields |= {"adjust": family.method, "verdict": self._verdict(row.fields | fields)}
            fields["notes"] = running.merged(fields["notes"], notes, row.fields["notes"])
            return Comparison(**row.fields | fields | shared)

        return [finished(row) for row in rows]

    def _joint_level(self, family: Family, estimates: list[Estimate]) -> float:
        level = family.joint_level(self.settings.level)
        tail = tail_of(level, self.settings.alternative)
        if self.settings.resamples != "auto" and any(
            e.bounds.least_tail > tail * 1.001 for e in estimates
        ):
            raise HowsureError(
                f"{self.settings.resamples:,} resamples are too few for {len(estimates):,} "
                f"simultaneous intervals. Give at least {round(10 / tail):,}."
            )
        return level

    def _verdict(self, fields: dict[str, Any]) -> Verdict:
        low, high = fields["low"] - self.null, fields["high"] - self.null
        if self.effect == "ratio" and fields["baseline_estimate"] < 0:
            low, high = -high, -low  # More of a negative amount is lower.
        # An interval of no width has met no variation, and cannot say how little there is.
        if self.matters is not None and -self.matters < low < high < self.matters:
            return "too small to matter"
        if fields["p_adjusted"] < 1 - self.settings.level and (low > 0 or high < 0):
            return "higher" if low > 0 else "lower"
        return "cannot tell"


def _member(bounds: ConfidenceBounds, null: float) -> Member:
    tails = {"two-sided": "doubled"}.get(bounds.alternative, bounds.alternative)
    tails = "greater" if bounds.method in methods.SYMMETRIC else tails
    return Member(bounds.p_value(null), bounds.least_p, lambda: (bounds.pivots(), tails))


def _samples(quantity: Quantity | None) -> tuple[Floats, ...]:
    """Each side's values, if it is a statistic of one column: a spread, with both extremes."""
    leaves = (
        [side.operands[0].leaf for side in quantity.sides if len(side.operands) == 1]
        if quantity
        else []
    )
    if not leaves or len(leaves[0].columns) != 1:
        return ()
    found = []
    for leaf in leaves:
        copies, values = leaf.domain.units.copies, leaf.columns[0]
        n = len(values) if copies is None else leaf.domain.units.total
        places = np.linspace(0, n - 1, n if n <= PLOTTED else PLOTTED - 2).round().astype(np.int64)
        if copies is not None:
            places = np.searchsorted(np.cumsum(copies), places, "right")
        shown = values[places]
        if n > PLOTTED:
            present = values if copies is None else values[copies > 0]
            shown = np.append(shown, np.setdiff1d([present.min(), present.max()], shown))
        found.append(shown)
    return tuple(found)
