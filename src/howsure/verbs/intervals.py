"""The analysis that puts an interval, and perhaps a p-value, on each value of an estimator."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Generic, NamedTuple

import numpy as np

from howsure.design.units import UNIT_NAMES
from howsure.diagnostics import replicates as checks
from howsure.diagnostics.replicates import for_counts
from howsure.errors import HowsureError
from howsure.estimators.base import Estimator
from howsure.inference import methods
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import Estimand
from howsure.inference.intervals import ConfidenceBounds
from howsure.inference.levels import check_resamples
from howsure.inference.stored_intervals import StoredIntervals
from howsure.options import Settings
from howsure.results.origin import Joint, Origin
from howsure.results.values import filled
from howsure.sources.selection import Segment
from howsure.verbs.multiplicity import Member
from howsure.verbs.pipeline import Analysis, Finding, Row, Step, merged
from howsure.verbs.rows import Model, Plan

FEW_ROWS = 8
MANY_REPLICATES = 2**21  # Over all rows. Each then keeps only its replicates.


class Drawing(NamedTuple, Generic[Model, Row]):
    """A segment's plan, and how it is resampled. Few `distributions` may be drawn ahead."""

    plan: Plan[Model, Row]
    joint: Joint
    resamples: int
    distributions: list[BootstrapDistribution] | None = None


class IntervalAnalysis(Analysis[Row], Generic[Model, Row]):
    """A subclass gives each segment's `plan`. With a `null`, every row is tested against it."""

    null: float | None = None

    def __init__(
        self,
        settings: Settings,
        segments: Sequence[Segment],
        method: str,
        adjust: str | None = None,
        in_turn: bool = False,
    ) -> None:
        super().__init__(settings, segments, adjust, in_turn)
        if settings.resamples != "auto":
            check_resamples(settings.resamples, settings.level, settings.alternative)
        self.method = method

    @abstractmethod
    def plan(self, segment: Segment) -> Plan[Model, Row]:
        """The segment's estimator and its blank rows."""

    def analyse(self, segment: Segment, resamples: int) -> list[Finding[Row]]:
        return self.findings(self._drawing(self.plan(segment), resamples))

    def steps(self, resamples: int) -> Sequence[Step]:
        def draw(plan: Plan[Model, Row]) -> Drawing[Model, Row]:
            found = self._drawing(plan, resamples)
            if len(plan.rows) > FEW_ROWS:
                return found
            drawn = found.joint.drawn.bootstrap(resamples, self._needs_errors)
            return Drawing(plan, found.joint, resamples, drawn)

        return self.plan, draw, self.findings

    def _needs_errors(self, estimand: Estimand) -> bool:
        return needs_errors([self.method], True, estimand)

    def _drawing(self, plan: Plan[Model, Row], resamples: int) -> Drawing[Model, Row]:
        self.check_memory(len(plan.rows), resamples)
        drawn = plan.estimator.in_buckets(self.settings.bucketing)
        return Drawing(plan, Joint(plan.estimator, drawn), resamples)

    def findings(self, drawing: Drawing[Model, Row]) -> list[Finding[Row]]:
        """Fill in one segment's rows."""
        plan, joint, resamples, distributions = drawing
        places = plan.places()
        usable = {place: row for row, place in places if place is not None}
        rows = len(usable) * len(self.segments)
        is_wide = rows > FEW_ROWS and rows * resamples > MANY_REPLICATES

        def finding_at(place: int, distribution: BootstrapDistribution) -> Any:
            check_replicates(plan.estimator.names[place], distribution)
            if place not in usable:
                return None
            row = filled(usable[place], origin=Origin(joint, place))
            found = self.finding(row, plan.estimator, place, distribution)
            return self.lightened(found) if is_wide else found

        if distributions is None:
            found = joint.drawn.map_distributions(finding_at, resamples, self._needs_errors)
        else:
            found = [finding_at(*each) for each in enumerate(distributions)]
        return [Finding(row) if place is None else found[place] for row, place in places]

    def lightened(self, found: Finding[Row]) -> Finding[Row]:
        """Without standard errors and sorted copies, which would treble a wide call's memory."""
        if found.bounds is None:
            return found
        test = found.test
        if test and self.adjust == "max-t":
            pivots, tails = test.pivots()
            if pivots is not found.bounds.distribution.all_replicates:
                pivots = pivots.astype(np.float32)  # Only their order matters.
            test = replace(test, pivots=lambda: (pivots, tails))
        found.bounds.release()
        return Finding(found.row, test, found.bounds)

    def finding(
        self, row: Row, estimator: Model, place: int, distribution: BootstrapDistribution
    ) -> Finding[Row]:
        """Fill in one blank row."""
        bounds = ConfidenceBounds(distribution, self.method, self.settings.alternative)
        if notes := [*estimator.notes(place, distribution.estimand, distribution.standard_error)]:
            row = filled(row, notes=merged(notes, row.notes))
        row = self.with_interval(row, bounds)
        if self.settings.counts is not None:
            row = filled(row, notes=tuple(map(for_counts, row.notes)))
        if (null := self.null_of(row)) is None:
            return Finding(row, None, bounds)
        p_value, exact = bounds.p_value(null), distribution.is_enumerated
        return Finding(row, Member(p_value, bounds.least_p, bounds.null_pivots, exact), bounds)

    def null_of(self, row: Row) -> float | None:
        return self.null

    def with_interval(
        self, row: Row, bounds: ConfidenceBounds, each_level: float | None = None
    ) -> Row:
        """`each_level` is that of one interval in a simultaneous set."""
        return with_interval(row, bounds, self.settings.level, each_level)

    def unsteadiness(self, row: Row) -> float:
        """The Monte Carlo error of the ends, over `precision` times the interval's width."""
        if row.low is None or row.high is None or row.standard_error is None:
            return 0.0
        width = row.high - row.low if math.isfinite(row.high - row.low) else 4 * row.standard_error
        error = max(row.low_error or 0.0, row.high_error or 0.0)
        return error / (self.settings.precision * width) if error and width else 0.0


def with_interval(
    row: Row, bounds: ConfidenceBounds, level: float, each_level: float | None = None
) -> Row:
    """The row, with its estimate, interval and notes."""
    distribution = bounds.distribution
    interval = bounds.interval(each_level or level)
    error = 0.0 if distribution.constant else distribution.standard_error  # Or only rounding.
    return filled(
        row,
        estimate=distribution.estimate,
        low=interval.low,
        high=interval.high,
        low_error=interval.low_error,
        high_error=interval.high_error,
        level=level,
        method=bounds.method,
        standard_error=None if bounds.is_uninformative else error,
        bias=distribution.bias,
        unit=UNIT_NAMES[distribution.estimand.dependence],
        units=units_of(distribution.estimand),
        buckets=distribution.estimand.buckets,
        block_length=distribution.estimand.block,
        resamples=len(distribution.all_replicates),
        replicates=distribution.replicates,
        intervals=StoredIntervals(distribution, (level, each_level) if each_level else None),
        notes=merged(checks.of_interval(bounds, interval, each_level or level), row.notes),
    )


def needs_errors(asked: Sequence[str], strict: bool, estimand: Estimand) -> bool:
    """Whether any method that is `asked` does. If `strict`, refuse one that cannot apply."""
    for method in asked if strict else ():
        methods.check_method(method, estimand)
    return any(methods.needs_errors(method, estimand) for method in asked)


def distributions_of(
    estimator: Estimator, resamples: int, asked: Sequence[str], strict: bool = True
) -> list[BootstrapDistribution]:
    """With what the methods that are `asked` need."""
    found = estimator.bootstrap(resamples, partial(needs_errors, asked, strict))
    for name, each in zip(estimator.names, found, strict=True):
        check_replicates(name, each)
    return found


def check_replicates(name: str, found: BootstrapDistribution) -> None:
    defined, total = len(found.replicates), len(found.all_replicates)
    checks.check_failures(name, defined, total, found.failure)
    if defined < max(2, total / 10):
        raise HowsureError(
            f"{name} is undefined in {total - defined:,} of {total:,} resamples. Give more data, "
            "or set strata for rare classes."
        )


def units_of(estimand: Estimand) -> int:
    units = [group.units for group in estimand.groups]
    return max(units) if estimand.matched and estimand.dependence != "rows" else sum(units)
