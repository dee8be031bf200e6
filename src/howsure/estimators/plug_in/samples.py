"""Bind statistics to units that are drawn together, and evaluate them on a draw."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.design.draws import Draw, Original
from howsure.design.features import Collector, Features, Source
from howsure.design.layout import Layout, arrange
from howsure.design.units import Units
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.lazy import lazy
from howsure.schemes.base import Needs
from howsure.statistics.base import Direct, Domain, Size, Sums, Total
from howsure.statistics.functions import Function
from howsure.statistics.kinds import Kind
from howsure.statistics.order import Quantiles
from howsure.statistics.terms import FunctionCall, StatisticCall


@dataclass
class Batch:
    """A batch of replicates as leaves see it: `drawn` units, their totals, and the draw itself."""

    totals: Sequence[Array]
    drawn: Any
    fraction: Any = 1.0
    draw: Draw | None = None
    scatter: Floats | None = None
    known: dict[Sums | Direct, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Amount:
    """A group's weight or rows: the total of one feature, or the same for every unit."""

    feature: int | None
    each: float = 1.0

    def of(self, batch: Batch) -> Any:
        return self.each * batch.drawn if self.feature is None else batch.totals[self.feature]


@dataclass(frozen=True, eq=False)
class BoundStatistic:
    """One statistic of one group. A function with several answers has a leaf for each `part`."""

    use: StatisticCall | FunctionCall
    rule: Sums | Direct
    domain: Domain
    columns: Sequence[Floats] = ()
    span: range = range(0)  # Its own rows of the features.
    weight: Amount = Amount(None)
    rows: Amount = Amount(None)
    part: int | None = None

    @property
    def features(self) -> list[int]:
        amounts = [a.feature for a in (self.weight, self.rows) if a.feature is not None]
        return [*self.span, *amounts]

    def value(self, batch: Batch) -> Array:
        rule = self.rule
        if rule not in batch.known:
            batch.known[rule] = self._compute(rule, batch)
        return batch.known[rule] if self.part is None else batch.known[rule][self.part]

    def _compute(self, rule: Sums | Direct, batch: Batch) -> Total:
        if isinstance(rule, Sums):
            size = Size(self.weight.of(batch), self.rows.of(batch), batch.fraction)
            return rule.finish([batch.totals[feature] for feature in self.span], size)
        assert batch.draw is not None
        return rule.estimate if isinstance(batch.draw, Original) else rule.values(batch.draw)


class Sample:
    """Units, the features of each, and the leaves of every group that shares them."""

    def __init__(self, model: ModelFrame, groups: list[Ints | None], merge: bool = True) -> None:
        merge = merge and _can_merge(model)
        self._hold(model, arrange(model.design, groups, model.columns() if merge else None))

    def holding(self, model: ModelFrame) -> "Sample":
        """The same units, with other values in their rows."""
        other = Sample.__new__(Sample)
        other._hold(model, self.layout)
        return other

    def _hold(self, model: ModelFrame, layout: Layout) -> None:
        self.model = model
        self.layout = layout
        self.units: Units = self.layout.units
        self._collector = Collector(len(self.units))
        self.leaves = [self._bind(Domain(rows, self.units)) for rows in self.layout.parts]
        self.features = self._features_from(self._collector)
        del self._collector

    def _features_from(self, collector: Collector) -> Features:
        return collector.lightest(borrowed=self.layout.parts[0].index is None)

    def _bind(self, domain: Domain) -> dict[StatisticCall | FunctionCall, BoundStatistic]:
        model, rows = self.model, domain.rows
        amounts = functools.cache(lambda: self._amounts(domain))
        leaves: dict[StatisticCall | FunctionCall, BoundStatistic] = {}
        taken: dict[int, Floats] = {}
        for use, encoded in model.inputs.items():
            taken |= {id(c): rows.of(c) for c in encoded.columns if id(c) not in taken}
            columns = [taken[id(column)] for column in encoded.columns]
            rule = self._rule(use, domain, columns)
            if isinstance(rule, Sums):
                source = Source(rule.features, columns, domain.mass, rows.unit, rule.reach)
                span = self._collector.add(source)
                leaves[use] = BoundStatistic(use, rule, domain, columns, span, *amounts())
            else:
                leaves[use] = BoundStatistic(use, rule, domain, columns)
        if model.form is not None:
            form, soft = model.form.only(rows.index), model.scheme.draws == "weights"
            for custom in model.functions:
                function = Function(custom.function, domain, form, model.vectorized, soft)
                leaves[custom] = BoundStatistic(custom, function, domain, part=0)
        return leaves

    def _rule(self, use: StatisticCall, domain: Domain, columns: list[Floats]) -> Sums | Direct:
        return use.statistic.build(domain, *columns, **self.model.inputs[use].parameters)

    def _amounts(self, domain: Domain) -> tuple[Amount, Amount]:
        """The group's weight and its number of rows."""
        rows = self._amount(domain.unit_rows)
        if domain.rows.weights is None or domain.mass is None:
            return rows, rows
        return self._amount(domain.rows.by_unit(domain.mass, len(self.units))), rows

    def _amount(self, by_unit: Floats | None) -> Amount:
        if by_unit is None or self._is_even(by_unit):
            return Amount(None, 1.0 if by_unit is None else float(by_unit[0]))
        return Amount(self._collector.add(Source(lambda amounts: [amounts], [by_unit]))[0])

    def _is_even(self, amounts: Floats) -> bool:
        return bool(amounts.min() == amounts.max())

    @lazy
    def row_count(self) -> int:
        """The rows that are held, which is what a statistic that sees every row costs."""
        parts = self.layout.parts
        return max(len(self.units), sum(len(rows.unit) for rows in parts if rows.unit is not None))

    @lazy
    def direct(self) -> list[BoundStatistic]:
        leaves = (leaf for part in self.leaves for leaf in part.values())
        return [leaf for leaf in leaves if isinstance(leaf.rule, Direct)]

    @lazy
    def ranks(self) -> Ints | None:
        """The order statistics of one column, if they are all that a resample is needed for."""
        wanted: list[Any] = [getattr(leaf.rule, "ranks", None) for leaf in self.direct]
        if len(self.features) or len(self.units.sizes) > 1 or any(r is None for r in wanted):
            return None
        one_column = len({id(leaf.columns[0]) for leaf in self.direct}) == 1
        return np.unique(np.concatenate(wanted)) if one_column else None

    @lazy
    def needs(self) -> Needs:
        if self.model.functions:
            return Needs("picks")
        if self.ranks is not None and self.model.scheme.is_multinomial:
            return Needs("ranks", self.ranks)
        return Needs("counts" if self.direct else "totals")

    @property
    def need(self) -> str:
        return self.needs.form

    def batch(self, draw: Draw, pairs: Ints | None = None, counts: bool = False) -> Batch:
        """`pairs` asks for the covariance of the totals too; `counts`, for the draw's counts."""
        drawn = draw.sizes.sum(axis=1)
        if not len(self.features):
            return Batch((), drawn, draw.fraction, draw)
        draw.keeps_counts = counts or bool(self.direct)
        moments = draw.moments(self.features, pairs)
        return Batch(list(moments.totals), drawn, draw.fraction, draw, moments.scatter)

    @lazy
    def whole(self) -> Batch:
        return self.batch(Original(self.units))


def _can_merge(model: ModelFrame) -> bool:
    """Equal rows may become one unit, unless their order matters or a function needs them."""
    ordered = model.dependence == "series" or model.scheme.draws == "values"
    return not (ordered or model.functions)


def kind_of(leaf: BoundStatistic) -> Kind:
    if not isinstance(leaf.use, StatisticCall):
        return "opaque"
    if isinstance(leaf.rule, Quantiles) and leaf.rule.levels in ((0,), (1,)):
        return "extreme"
    kind = leaf.use.statistic.kind
    return "score" if kind in ("share", "f1") and not isinstance(leaf.rule, Sums) else kind
