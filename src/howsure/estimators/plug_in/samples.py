"""Bind statistics to units that are drawn together, and evaluate them on a draw."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from howsure.arrays import Array, Bools, Floats, Ints, among, once_each
from howsure.design.draws import NO_PAIRS, Draw, Original, Restricted
from howsure.design.durations import durations_of
from howsure.design.features import MOST_HELD, Collector, FeatureMap, pieces
from howsure.design.layout import Layout, arrange, arrange_domains
from howsure.design.units import Rows, Units
from howsure.errors import HowsureError
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.lazy import lazy
from howsure.schemes.base import Needs
from howsure.statistics.base import Direct, Domain, Size, Sums, Total, Undefined
from howsure.statistics.functions import Function
from howsure.statistics.kinds import Kind
from howsure.statistics.terms import AnyCall, FunctionCall, StatisticCall


@dataclass
class Batch:
    """Some resamples of one sample: their totals, how many units were `drawn`, and the draw.

    `scatter` is the covariance of the totals, and `known` keeps each statistic's values.
    """

    totals: Sequence[Array] | Floats
    drawn: Any
    fraction: Any = 1.0
    draw: Draw | None = None
    scatter: Floats | None = None
    known: dict[Sums | Direct, Array] = field(default_factory=dict)
    scale: Any = None  # If set, a scheme multiplies each value's distance from its estimate by it.
    rows: dict[int, int] | None = None  # Of `totals`, if it has only some of the features.

    def total(self, feature: int) -> Any:
        return self.totals[feature if self.rows is None else self.rows[feature]]


@dataclass(frozen=True)
class Amount:
    """A domain's weight or rows: the total of one feature, or the same for every unit."""

    feature: int | None
    each: float = 1.0

    def of(self, batch: Batch) -> Any:
        return self.each * batch.drawn if self.feature is None else batch.total(self.feature)


@dataclass(frozen=True, eq=False)
class BoundStatistic:
    """One statistic of one domain. A function with several answers has one for each `part`.

    A domain that has only some of a sample's independent rows is described as a sample of its
    own, and `positions` finds its units among the sample's.
    """

    call: AnyCall
    rule: Sums | Direct
    domain: Domain
    sample_units: Units
    positions: Ints | None = None
    columns: Sequence[Floats] = ()
    span: range = range(0)  # Its own rows of the sample's features.
    weight: Amount = Amount(None)
    rows: Amount = Amount(None)
    part: int | None = None
    pool: "Pool | None" = None  # Set if its value depends on other groups too.
    member: int = 0  # Its place in the pool.
    # Of a total of part of a series: the time that is drawn, and the time that it is taken over.
    duration: tuple[Amount, float] | None = None

    @property
    def kind(self) -> Kind:
        if self.rule.levels in ((0,), (1,)):
            return "extreme"
        kind = self.call.statistic.kind
        return "score" if kind in ("proportion", "f1") and not self.is_of_totals else kind

    @property
    def is_of_totals(self) -> bool:
        return isinstance(self.rule, Sums)

    @property
    def features(self) -> list[int]:
        amounts = self.weight, self.rows, *(self.duration or ())[:1]
        return [*self.span, *(each.feature for each in amounts if each.feature is not None)]

    def values(self, batch: Batch) -> Array:
        """Those of all its parts."""
        if self.rule not in batch.known:
            batch.known[self.rule] = self._compute(self.rule, batch)
        return batch.known[self.rule]

    def value(self, batch: Batch) -> Array:
        return self.values(batch) if self.part is None else self.values(batch)[self.part]

    def _compute(self, rule: Sums | Direct, batch: Batch) -> Total:
        if isinstance(rule, Sums):
            time = self.duration
            fraction = time[0].of(batch) / time[1] if time else batch.fraction
            size = Size(self.weight.of(batch), self.rows.of(batch), fraction)
            return rule.finish([batch.total(feature) for feature in self.span], size)
        return rule.estimate if isinstance(batch.draw, Original) else rule.values(self.draw(batch))

    def draw(self, batch: Batch) -> Draw:
        """What a batch holds of its domain's units."""
        assert batch.draw is not None
        if self.positions is None:
            return batch.draw
        return Restricted(batch.draw, self.domain.units, self.positions)

    @property
    def held(self) -> Ints | None:
        """The sample's units that have any of its rows. None means all."""
        rows = self.domain.unit_rows
        held: Ints | None = among(self.positions, None if rows is None else np.flatnonzero(rows))
        return held

    @property
    def period(self) -> range | None:
        """Its part of a series, if that is a stretch of time with under a third left out."""
        times = self.held
        if times is None or not len(times) or times[-1] - times[0] >= 1.5 * len(times):
            return None
        return range(times[0], times[-1] + 1)

    def of_sample(self, values: Floats, units: int, elsewhere: float) -> Floats:
        """A value for each of the domain's units, as one for each of the sample's."""
        if self.positions is None:
            return values
        found = np.full(units, elsewhere)
        found[self.positions] = values
        return found


class Pool:
    """One statistic of several groups that is found for all at once, as when they share a cap.

    Each of the `members` has the position of its sample's batch.
    """

    def __init__(self, members: Sequence[tuple[BoundStatistic, int]]) -> None:
        self.members = members
        self._statistic = members[0][0].call.statistic
        self.width = len(members)
        assert self._statistic.pooled
        rules: list[Any] = [bound.rule for bound, _ in members]
        self._of_draws = self._statistic.pooled(rules)

    @lazy
    def _estimates(self) -> Floats:
        return self._of_draws([Original(bound.domain.units) for bound, _ in self.members])

    def values(self, batches: Sequence[Batch]) -> Floats:
        """A row for each member."""
        drawn = [(bound, batches[sample]) for bound, sample in self.members]
        if all(isinstance(batch.draw, Original) for _, batch in drawn):
            return self._estimates
        if any(batch.draw is None for _, batch in drawn):
            raise HowsureError(
                f"The groups' {self._statistic.name} needs resamples of their own rows. "
                "Use the default scheme."
            )
        values = self._of_draws([bound.draw(batch) for bound, batch in drawn])
        for place, (_, batch) in enumerate(drawn):
            if batch.scale is not None:
                estimate = self._estimates[place]
                values[place] = estimate + batch.scale * (values[place] - estimate)
        return values


class _Binding:
    """What the statistics of one domain share: its columns, its weight and its number of rows."""

    def __init__(self, group: Domain, positions: Ints | None, mask: Bools | None) -> None:
        self.domain, self.positions = group, positions
        self.columns: dict[int, Floats] = {}
        self.amounts: tuple[Amount, Amount] | None = None
        kept = None if mask is None else np.flatnonzero(own := group.rows.of(mask))
        self.is_empty = kept is not None and not len(kept)
        if kept is not None and 0 < len(kept) < len(own):
            by_rows = group.rows.unit is None
            self.positions = among(positions, kept) if by_rows else positions
            units = group.units.take(kept) if by_rows else group.units
            self.domain = Domain(group.rows.take(kept), units)

    def column(self, whole: Floats) -> Floats:
        if id(whole) not in self.columns:
            self.columns[id(whole)] = self.domain.rows.of(whole)
        return self.columns[id(whole)]


class Sample:
    """Units that are drawn together, their features, and the statistics of each group in them."""

    holds_rows = True  # Otherwise a source has added them up, into buckets where that pays.
    _rows: dict[int, int] | None = None  # Of `features`, if it has only some of them.

    def __init__(
        self,
        model: ModelFrame,
        groups: list[Ints | None],
        merge: bool = True,
        as_domains: bool = False,
    ) -> None:
        """`as_domains` draws the units of the whole design, where the rows are only part of it."""
        # Equal rows may become one unit, unless their order matters or a function needs them.
        merge &= not (model.scheme.is_serial or model.fitted_column is not None or model.functions)
        keys = [*model.columns(), *once_each(model.domains.values())] if merge else None
        is_part = as_domains and model.design.stratum_sizes is not None
        self._hold(model, (arrange_domains if is_part else arrange)(model.design, groups, keys))

    def holding(self, model: ModelFrame) -> "Sample":
        """The same units, with other values in their rows."""
        other = Sample.__new__(Sample)
        other._hold(model, self.layout)
        return other

    def only(self, features: list[int]) -> "Sample":
        """The same units, for batches that need no other features. They keep their numbers."""
        if not 0 < len(features) * len(self.units) <= MOST_HELD:
            return self
        other = copy(self)
        other.features = self.features[features, 0 : len(self.units)]
        other._rows = {feature: row for row, feature in enumerate(features)}
        vars(other).pop("original", None)
        return other

    def rows_of(self, features: list[int]) -> list[int]:
        """Where `features` has them, and so where a batch has their totals."""
        return features if self._rows is None else [self._rows[each] for each in features]

    def _hold(self, model: ModelFrame, layout: Layout) -> None:
        self.model = model
        self.layout = layout
        self.units: Units = self.layout.units
        self._collector = Collector(len(self.units))
        positions = layout.positions or [None] * len(layout.parts)
        self.by_group = list(map(self._bind, layout.parts, positions))
        if model.dependence == "series":
            self._fix_durations()
        self.features = self._collector.lightest(borrowed=layout.parts[0].index is None)
        del self._collector

    def _bind(self, rows: Rows, positions: Ints | None) -> dict[AnyCall, BoundStatistic]:
        group = Domain(rows, self.units if positions is None else self.units.take(positions))
        bindings: dict[int, _Binding] = {}
        found: dict[AnyCall, BoundStatistic] = {}
        calls: list[AnyCall] = [*self.model.inputs, *self.model.functions]
        for call in calls:
            if id(mask := self.model.domains.get(call)) not in bindings:
                bindings[id(mask)] = _Binding(group, positions, mask)
            binding = bindings[id(mask)]
            if binding.is_empty:
                found[call] = BoundStatistic(call, Undefined(group), group, self.units)
            elif isinstance(call, FunctionCall):
                found[call] = self._bind_function(call, binding)
            else:
                found[call] = self._bind_statistic(call, binding)
        return found

    def _fix_durations(self) -> None:
        if not (totals := [c for c, bound in self.by_group[0].items() if bound.kind == "sum"]):
            return
        durations = durations_of(self.model.design, self.layout)
        for group, each in zip(self.by_group, durations, strict=False):
            duration = self._amount(each), float(each.sum())
            group.update((call, replace(group[call], duration=duration)) for call in totals)

    def _bind_function(self, call: FunctionCall, binding: _Binding) -> BoundStatistic:
        model, domain = self.model, binding.domain
        assert model.form is not None
        data, weighted = model.form.only(domain.rows.index), model.scheme.draws == "weights"
        rule = Function(call.function, domain, data, model.vectorized, weighted, call.order)
        return BoundStatistic(call, rule, domain, self.units, binding.positions, part=0)

    def _bind_statistic(self, call: StatisticCall, binding: _Binding) -> BoundStatistic:
        domain = binding.domain
        columns = [binding.column(each) for each in self.model.inputs[call].columns]
        rule = call.statistic.build(domain, *columns, **self.model.inputs[call].parameters)
        if not isinstance(rule, Sums):
            return BoundStatistic(call, rule, domain, self.units, binding.positions, columns)
        unit = among(binding.positions, domain.rows.unit)
        span = self._collector.add(
            FeatureMap(rule.features, columns, domain.mass, unit, rule.reach)
        )
        binding.amounts = binding.amounts or self._amounts(domain, unit)
        return BoundStatistic(
            call, rule, domain, self.units, binding.positions, columns, span, *binding.amounts
        )

    def _amounts(self, domain: Domain, unit: Ints | None) -> tuple[Amount, Amount]:
        """The domain's weight and its number of rows. `unit` has each row's unit in the sample."""
        if unit is not domain.rows.unit:
            domain = Domain(replace(domain.rows, unit=unit), self.units)
        rows = self._amount(domain.unit_rows)
        if domain.rows.weights is None or domain.mass is None:
            return rows, rows
        return self._amount(domain.rows.by_unit(domain.mass, len(self.units))), rows

    def _amount(self, by_unit: Floats | None) -> Amount:
        if by_unit is None or by_unit.min() == by_unit.max():
            return Amount(None, 1.0 if by_unit is None else float(by_unit[0]))
        return Amount(self._collector.add(FeatureMap(lambda amounts: [amounts], [by_unit]))[0])

    def columns_read(self, bound: BoundStatistic) -> list[Floats]:
        """Those of numbers that a statistic or function reads, in its own rows."""
        named = self.model.named_columns(bound.rule.names_read)
        return [*bound.columns, *map(bound.domain.rows.of, named)]

    @lazy
    def row_count(self) -> int:
        """The rows that are held, which is what a statistic that sees every row costs."""
        parts = self.layout.parts
        return max(len(self.units), sum(len(rows.unit) for rows in parts if rows.unit is not None))

    @lazy
    def statistics(self) -> list[BoundStatistic]:
        return [bound for group in self.by_group for bound in group.values()]

    @lazy
    def direct(self) -> list[BoundStatistic]:
        return [bound for bound in self.statistics if not bound.is_of_totals]

    @lazy
    def needs(self) -> Needs:
        if self.model.functions:
            return Needs("picks")
        if self.model.scheme.is_multinomial and (ranks := self._ranks()) is not None:
            return Needs("ranks", ranks)
        return Needs("counts" if self.direct else "totals")

    def _ranks(self) -> Ints | None:
        """The order statistics of one column, if they are all that a resample is needed for."""
        wanted: list[Any] = [getattr(bound.rule, "ranks", None) for bound in self.direct]
        if len(self.features) or len(self.units.sizes) > 1 or any(r is None for r in wanted):
            return None
        one_column = len({id(bound.columns[0]) for bound in self.direct}) == 1
        whole = one_column and self.direct[0].positions is None
        return np.unique(np.concatenate(wanted)) if whole else None

    def batch(self, draw: Draw, pairs: Ints | None = None, counts: bool = False) -> Batch:
        """`pairs` asks for the covariance of the totals too; `counts`, for the draw's counts."""
        drawn = np.add.reduce(draw.sizes, axis=1, dtype=np.float64)
        if not len(self.features):
            return Batch((), drawn, draw.fraction, draw)
        draw.keeps_counts = counts or bool(self.direct)
        moments = draw.moments(self.features, pairs)
        return Batch(moments.totals, drawn, draw.fraction, draw, moments.scatter, rows=self._rows)

    @lazy
    def original(self) -> Batch:
        """The sample itself."""
        return self.batch(Original(self.units), NO_PAIRS)

    def linear_terms(self, features: list[int], gradient: Floats) -> Floats:
        """What each unit adds, to first order, to a function of these features' totals."""
        added = np.empty(len(self.units))
        for units, values in pieces(self.features, features):
            np.einsum("i,ij->j", gradient, values, out=added[units])
        return added
