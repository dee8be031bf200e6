"""The estimator of quantities that are arithmetic over built-in statistics and functions."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.design.buckets import Bucketing
from howsure.design.draws import Draw
from howsure.design.features import Streamed
from howsure.diagnostics.notes import Note
from howsure.engine.runner import Runner, Task, active_runner, replicate_rows
from howsure.estimators.base import Estimator, Replicates, Work
from howsure.estimators.plug_in import checks
from howsure.estimators.plug_in.blocks import SAMPLES_AT_ONCE, TERMS_AT_ONCE, blocks_of
from howsure.estimators.plug_in.buckets import BucketedSample, NeedsUnits
from howsure.estimators.plug_in.delta_method import DeltaMethod
from howsure.estimators.plug_in.estimands import (
    describe,
    ends_moved,
    kind_of,
)
from howsure.estimators.plug_in.evaluation import Evaluation, features_read, rows_of, samples_read
from howsure.estimators.plug_in.leave_one_out import of_domain, quick_jackknife, slow_jackknife
from howsure.estimators.plug_in.moments import may_have_moment, moment_of
from howsure.estimators.plug_in.quantities import Originals, Quantity
from howsure.estimators.plug_in.samples import Batch, BoundStatistic, Sample
from howsure.estimators.plug_in.simulated import population_batch, simulated_batch
from howsure.estimators.plug_in.summary import Summary
from howsure.estimators.plug_in.tables import table_of
from howsure.inference.distribution import (
    BootstrapDistribution,
    Side,
    correlation_of,
    defined,
    moments_of,
    spread_of,
)
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import LeaveOneOut
from howsure.inference.tables import Profile, Scale, profile_of
from howsure.lazy import lazy
from howsure.schemes.base import Needs
from howsure.schemes.keys import derive
from howsure.schemes.replacement import STRATA_AT_ONCE, Ranked
from howsure.statistics.base import Direct, Sums
from howsure.statistics.effects import Null
from howsure.statistics.order import Sorted

_MOST_ROWS_OF_A_TABLE = 5000  # That a function is given, as its cost may grow with their square.
_ENOUGH_FOR_SPREAD = 2**20  # Replicates, which give a standard deviation to 0.1%.


@dataclass(frozen=True)
class BoundTerms:
    """One segment, as a source gives it: its independent samples, and each group's terms."""

    samples: list[Sample]
    keys: list[int]  # Of each sample's random stream.
    quantities: dict[Any, list[Quantity]]  # By the group's label.
    summary: Summary

    def why_undefined(self, quantity: Quantity) -> str | None:
        """The reason that a quantity has no estimate or no interval, if there is one."""
        unit = self.samples[0].model.domains and _too_few(quantity, self.summary)
        if unit:
            return (
                f"{quantity.name} has {unit} to use, and resampling needs at least two. "
                "Check its missing values, and any where= in it."
            )
        undefined = (q for q in (*quantity.sides, quantity) if not self._is_defined(q))
        if (first := next(undefined, None)) is None:
            return None
        if first.effect and not first.effect.has_units:
            return first.effect.why_undefined(first.name)
        if first.operands[0].bound.part is not None:
            value = first.estimate(self.samples)
            return f"{first.name} returned {value} for the data. It must be finite."
        return (
            f"{first.name} is undefined for this data. Check whether a column is constant, a "
            "class is absent, a denominator is 0 or there are too few rows."
        )

    def _is_defined(self, quantity: Quantity) -> bool:
        return math.isfinite(quantity.estimate(self.samples))


def _too_few(quantity: Quantity, summary: Summary) -> str | None:
    statistics = [operand.bound for operand in quantity.operands]
    if not all(bound.rule.has_rows for bound in statistics):
        return "no rows"
    if any(summary.size(bound).units < 2 for bound in statistics):
        return (
            "only one row"
            if statistics[0].domain.rows.unit is None
            else "the rows of only one unit"
        )
    return None


class PlugIn(Estimator):
    """Some of a segment's quantities, all evaluated on the same resamples."""

    def __init__(self, terms: BoundTerms, quantities: Sequence[Quantity]) -> None:
        self.samples, self.summary, self.quantities = terms.samples, terms.summary, quantities
        self.model = model = terms.samples[0].model
        super().__init__(
            [quantity.name for quantity in quantities],
            np.array([quantity.estimate(self.samples) for quantity in quantities]),
            [sample.units for sample in self.samples],
            terms.keys,
            model.scheme,
            model.dependence,
        )
        self._deleted: dict[int, dict[Sums | Direct, Array]] = {}
        self._bucketed: dict[int, BucketedSample] = {}
        self._groups: dict[tuple[Quantity, int], BootstrapDistribution] = {}
        self._exact: PlugIn | None = None  # If this draws buckets, the one that draws units.

    def in_buckets(self, rule: Bucketing) -> Estimator:
        """Each large sample is hashed, unless it has a quicker way that is exact."""
        large = [
            index
            for index, sample in enumerate(self.samples)
            if sample.holds_rows
            and self.worth_hashing(rule, index, sample.row_count if sample.direct else 0)
            and sample.needs.form != "ranks"
        ]
        if not large:
            return self
        if not self.scheme.allows_buckets or self.model.functions:
            return self.without_buckets(rule, "a function needs every row")
        rule = rule.for_two() if len(large) == len(self.samples) > 1 else rule

        def hashed(index: int) -> BucketedSample | str:
            key = derive(self.keys[index], "buckets")
            try:
                with np.errstate(all="ignore"):
                    return BucketedSample(self.samples[index], rule, key)
            except NeedsUnits as reason:  # Raised in a worker, it would stop the whole call.
                return str(reason)

        other = copy(self)
        other._bucketed = {}
        for index, found in zip(large, active_runner().map(hashed, large), strict=True):
            if isinstance(found, str):
                return self.without_buckets(rule, found)
            other._bucketed[index] = found
        other.units = [each.units for each in other._drawn]
        other._exact = self
        return other

    @property
    def _drawn(self) -> list[Sample | BucketedSample]:
        return [self._bucketed.get(index, sample) for index, sample in enumerate(self.samples)]

    def blocks(self) -> Sequence[tuple[Sequence[int], Estimator]]:
        if self.model.functions or len(blocks := blocks_of(self.quantities, self.units)) == 1:
            return super().blocks()
        return [(places, self._only(places)) for places in blocks]

    def _only(self, places: Sequence[int]) -> "PlugIn":
        return self._for([self.quantities[place] for place in places], self.estimates[places])

    def _for(self, quantities: Sequence[Quantity], estimates: Floats) -> "PlugIn":
        """One that draws the same resamples, for other quantities of the same samples."""
        schemes, other = self.schemes, copy(self)
        for name in ("_rows", "_evaluation", "samples_read"):
            vars(other).pop(name, None)
        other.schemes, other._later, other._groups = schemes, {}, {}
        other.quantities, other.estimates = quantities, estimates
        other.names = [each.name for each in quantities]
        other._exact = self._exact and self._exact._for(quantities, estimates)
        return other

    def _groups_later(self, place: int, resamples: int) -> list[BootstrapDistribution]:
        """Each compared group's own distribution. One run serves all the estimates of a kind."""
        wanted = self.quantities[place].sides
        if any((side, resamples) not in self._groups for side in wanted):
            every = dict.fromkeys(side for each in self.quantities for side in each.sides)
            sides = [side for side in every if kind_of(side) == kind_of(wanted[0])]
            other = self._for(sides, np.array([side.estimate(self.samples) for side in sides]))
            with Runner(self._workers, None):
                found = other.bootstrap(resamples, lambda _: True)
            self._groups |= {(s, resamples): each for s, each in zip(sides, found, strict=True)}
        return [self._groups[side, resamples] for side in wanted]

    @lazy
    def samples_read(self) -> list[int]:
        return samples_read(self._rows)

    @lazy
    def _rows(self) -> dict[Quantity, int]:
        return rows_of(self.quantities)

    @lazy
    def _evaluation(self) -> Evaluation:
        return self._evaluation_on(self.samples)

    def _evaluation_on(self, samples: Sequence[Sample]) -> Evaluation:
        # A scheme that models the tail changes each statistic's value, which tapes do not see.
        return Evaluation(samples, self.quantities, from_totals=not self._changes_values)

    @lazy
    def _changes_values(self) -> bool:
        rescales = any(self.scheme.scale(0.25, extreme) != 1 for extreme in (False, True))
        return rescales or self.scheme.draws == "values"

    def replicates(self, draws: Sequence[Draw]) -> Floats:
        batches: list[Any] = [None] * len(self.samples)
        for index in self.samples_read:
            batches[index] = self._bucketed.get(index, self.samples[index]).batch(draws[index])
        return self._evaluation(batches, max(draw.length for draw in draws))[: len(self.names)]

    def resample(self, resamples: int, studentized: Sequence[int]) -> Replicates:
        samples, read, samplers = self._with_features_read(), self.samples_read, self.samplers()
        evaluate, rows = self._evaluation_on(samples), len(self._rows)
        chosen = [self.quantities[place] for place in studentized]
        delta = DeltaMethod(samples, chosen, series=self.scheme.is_serial)

        def work(first: int, count: int) -> Floats:
            batches: list[Any] = [None] * len(samples)
            for index in read:
                draw, pairs = samplers[index](first, count), delta.pairs[index]
                batches[index] = self._batch(index, samples[index], draw, pairs, delta.needs_counts)
            out = evaluate(batches, count, spare=len(chosen))
            if chosen:
                delta(batches, count, out[rows:])
            return out

        bucketed = {place: self._bucketed[i] for place, i in enumerate(read) if i in self._bucketed}
        task = task_for([samples[i] for i in read], work, delta.needs_counts, bucketed)
        # Of a side, only the spread is needed. Denominators count in every replicate.
        lengths = [resamples] * (rows + len(chosen))
        if resamples > _ENOUGH_FOR_SPREAD:
            sides = {side for each in self._rows for side in each.sides} - {*self.quantities}
            for side in sides & self._rows.keys():
                lengths[self._rows[side]] = _ENOUGH_FOR_SPREAD
        found = replicate_rows(task, resamples, lengths)
        errors = zip(delta.of_sample().tolist(), found[rows:], strict=True)
        return Replicates(found[:rows], dict(zip(studentized, errors, strict=True)))

    def _with_features_read(self) -> list[Sample]:
        """The samples, without the features that only the quantities of other blocks read."""
        samples = list(self.samples)
        if len(self.model.terms) > TERMS_AT_ONCE and self.scheme.draws != "values":
            for index, features in features_read(self._rows).items():
                if index not in self._bucketed:
                    samples[index] = samples[index].only(features)
        return samples

    def _batch(
        self, index: int, sample: Sample, draw: Draw, pairs: Ints | None, counts: bool
    ) -> Batch:
        if draw.values is not None:
            return simulated_batch(sample, draw.values)
        batch = self._bucketed.get(index, sample).batch(draw, pairs, counts)
        batch.scale = self.scheme.scale(batch.fraction, False) if self._changes_values else None
        for bound in self._statistics_of(index) if self._changes_values else ():
            scale = self.scheme.scale(batch.fraction, bound.call.statistic.kind == "extreme")
            estimate = bound.values(self.samples[index].original)
            batch.known[bound.rule] = estimate + scale * (bound.values(batch) - estimate)
        return batch

    def _statistics_of(self, index: int) -> Iterable[BoundStatistic]:
        operands = (operand for quantity in self._rows for operand in quantity.operands)
        return {bound.rule: bound for bound, sample in operands if sample == index}.values()

    def estimand(self, place: int) -> Estimand:
        quantity = self.quantities[place]
        smooth = quantity.smooth and self.scheme.keeps_variance
        found = describe(quantity, self.samples, self.summary, self.schemes[0], smooth)
        if not self._bucketed:
            return found
        counts = {index: each.buckets.count for index, each in self._bucketed.items()}
        sides = zip(found.groups, quantity.sides or (quantity,), strict=True)
        groups = (replace(g, buckets=counts.get(side.operands[0].sample)) for g, side in sides)
        return replace(found, groups=tuple(groups))

    def distribution(
        self, place: int, estimand: Estimand, found: Replicates
    ) -> BootstrapDistribution:
        quantity, basic = self.quantities[place], super().distribution(place, estimand, found)
        if may_have_moment(quantity, estimand, self.samples):
            basic = replace(basic, find_moment=partial(moment_of, quantity, self.samples))
        if estimand.is_table:
            basic = replace(basic, find_profile=partial(self._profile, place, estimand))
        if not (quantity.companions or estimand.is_parametric):
            return basic

        def replicates(each: Quantity) -> Floats:
            return np.asarray(found.values[self._rows[each]])

        def side(each: Quantity) -> Side:
            estimate = each.estimate(self.samples)
            _, bias, error = moments_of(replicates(each), estimate)
            return Side(estimate, error, bias)

        def zero_denominators(each: Quantity) -> float:
            signs = [replicates(d) * np.sign(d.estimate(self.samples)) for d in each.denominators]
            return float(np.mean(sum(sign <= 0 for sign in signs) > 0)) if signs else 0.0

        near_zero = [
            ends_moved(quantity, self.samples, each.tree, up=False)
            for each in quantity.distances
            if _is_near_zero(each.tree.bound.rule, replicates(each))
        ]
        together = quantity.sides if estimand.matched else quantity.inner_sides
        has_end = estimand.is_parametric and any(estimand.open_ends)
        return replace(
            basic,
            compared=tuple(map(side, quantity.sides)),
            inner_sides=tuple(map(side, quantity.inner_sides)),
            correlation=correlation_of(*map(replicates, together)) if together else 0.0,
            find_groups=partial(self._groups_later, place, len(basic.all_replicates)),
            near_zero=(any(low for low, _ in near_zero), any(high for _, high in near_zero)),
            besides=tuple(map(side, quantity.besides)),
            zero_denominators=zero_denominators(quantity),
            inner_zero_denominators=zero_denominators(quantity.innermost) if quantity.inner else 0,
            is_constant_by_chance=lambda: _is_constant_by_chance(quantity),
            population_value=self._population_value(quantity) if has_end else None,
        )

    def null(self, place: int) -> Null:
        """The value of a quantity if its groups were alike."""
        return self.quantities[place].null(Originals(self.samples))

    def _population_value(self, quantity: Quantity) -> float | None:
        """Its value in the fitted distribution, if that is finite."""
        value = float(quantity.value(list(map(population_batch, self.samples, self.schemes)))[0])
        return value if math.isfinite(value) else None

    def leave_one_out(self, place: int) -> dict[int, LeaveOneOut]:
        if self._exact:
            return self._exact.leave_one_out(place)
        quantity = self.quantities[place]
        with np.errstate(all="ignore"):
            return {index: self._without_units(quantity, index) for index in quantity.features}

    def _without_units(self, quantity: Quantity, index: int) -> LeaveOneOut:
        sample = self.samples[index]
        if (
            not self.block
            and (values := quick_jackknife(quantity, self.samples, index)) is not None
        ):
            return of_domain(LeaveOneOut(values, sample.units), quantity, index)
        deletions, known = self.deletions(index), self._deleted.setdefault(index, {})
        values = slow_jackknife(quantity, self.samples, index, deletions, known)
        return of_domain(LeaveOneOut(values, deletions.units, deletions.grouped), quantity, index)

    def notes(self, place: int, estimand: Estimand, error: float) -> Iterator[Note]:
        about = self.quantities[place], estimand, self.samples, self.summary
        yield from checks.of_values(*about, error)
        yield from checks.of_design(*about)

    def _profile(self, place: int, estimand: Estimand, scale: Scale) -> Profile | None:
        table = table_of(self.quantities[place], self.samples)
        times = 1000 if estimand.smooth else _MOST_ROWS_OF_A_TABLE // table.cells.total
        estimate = float(scale(self.estimates[place]))
        return profile_of(table, lambda each: scale(self.replicates(each)[place]), estimate, times)

    def failure(self, place: int) -> str | None:
        return self.quantities[place].failure

    def needs(self, sample: int) -> Needs:
        return self._bucketed.get(sample, self.samples[sample]).needs

    def columns(self, sample: int) -> Iterable[Floats]:
        own = self.samples[sample]
        if self.model.fitted_column is not None:
            return [own.layout.parts[0].of(self.model.fitted_column)]
        finders = checks.series_by_period, checks.thin_series_of
        return (
            series for each in self.quantities for find in finders for series in find(each, own)
        )

    def shortest_period(self) -> int | None:
        """Terms share their blocks, so the term that can bear the longest decides."""
        if not self.scheme.is_serial:
            return None
        whole = len(self.units[0])
        return max(min(map(len, each.periods), default=whole) for each in self.quantities)

    def picks(self, sample: int, draw: Draw) -> Ints:
        if isinstance(draw, Ranked) and isinstance(
            rule := self.samples[sample].direct[0].rule, Sorted
        ):
            return rule.column.order[rule.column.place_of(draw.completed())].astype(np.int64)
        return super().picks(sample, draw)

    def task(self, work: Work, passes: int = 1) -> Task:
        rows = passes * sum(max(sample.row_count, sample.units.total) for sample in self._drawn)
        return Task(work, 8 * rows, rows, bool(self.model.functions))


def _is_near_zero(rule: Direct, replicates: Floats) -> bool:
    """Whether noise may account for a distance, or for more of it than its standard error.

    Resampling adds about what noise alone gives under the design, unless the table is sparse.
    Chi-square on one degree of freedom is over 12 times its mean in 1 sample of 2,000.
    """
    estimate = float(rule.estimate[0])
    added = max(float(defined(replicates).mean()) - estimate, rule.noise())
    return estimate <= 12 * added or added > spread_of(replicates)


def _is_constant_by_chance(quantity: Quantity) -> bool:
    """Whether one group's only value occurs among others in the other. A function's may."""
    base, other = (
        [c for bound, _ in side.operands for c in bound.columns] for side in quantity.sides
    )
    pairs = [*zip(base, other, strict=True), *zip(other, base, strict=True)]
    return not pairs or any(
        a.min() == a.max() and a[0] in b and b.min() < b.max() for a, b in pairs
    )


def _cost(sample: Sample, counts: bool) -> tuple[int, int]:
    """The rows that one replicate passes over, and the numbers that it holds."""
    scheme, features, form = sample.model.scheme, len(sample.features), sample.needs.form
    if form == "ranks" and not counts:
        return 0, 8
    passes = 20 if scheme.draws == "values" else max(1, features)  # SciPy's draws are slow.
    only_totals, strata = form == "totals" and not counts, len(sample.units.sizes)
    strata = min(strata, STRATA_AT_ONCE) if only_totals and scheme.is_multinomial else strata
    held = int(sample.row_count * (scheme.memory if only_totals else 1))
    features = min(features, 256 + features // 32)  # Tapes need many replicates at a time.
    return passes * len(sample.units), 4 * features * strata + held


def task_for(
    samples: Sequence[Sample],
    work: Work,
    counts: bool = False,
    bucketed: Mapping[int, BucketedSample] | None = None,
) -> Task:
    """The cost of one replicate of these samples. `counts` says that its counts are needed."""
    bucketed, model = bucketed or {}, samples[0].model
    whole = [sample for index, sample in enumerate(samples) if index not in bucketed]
    costs = [*(_cost(s, counts) for s in whole), *(each.cost() for each in bucketed.values())]
    rows, cells = (1 + sum(each) for each in zip(*costs, strict=True))
    # Each costs time in every batch, and only one is worked on at once.
    if len(costs) > SAMPLES_AT_ONCE:
        cells = min(cells, max(own for _, own in costs) + 128 + cells // 32)
    streamed = any(isinstance(sample.features, Streamed) for sample in whole)
    return Task(work, rows, cells, bool(model.functions), model.vectorized, 32 * streamed)
