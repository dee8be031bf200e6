"""Bind statistics to units that are drawn together, and evaluate them on a draw."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.data.design import Units
from howsure.data.draws import Draw, Whole
from howsure.data.features import Collector, Features, Source
from howsure.data.kinds import Kind
from howsure.data.layout import Layout, arrange
from howsure.engine.problem import Problem
from howsure.lazy import lazy
from howsure.schemes.parametric import fit
from howsure.schemes.replacement import Need
from howsure.schemes.values import Bayesian, Parametric
from howsure.statistics.callables import Function
from howsure.statistics.order import Quantiles
from howsure.statistics.rules import Direct, Sample, Size, Sums, Total
from howsure.statistics.terms import Custom, Use


@dataclass
class View:
    """A batch of replicates as leaves see it: `drawn` units, their totals, and the draw itself."""

    totals: Sequence[Array]
    drawn: Any
    share: Any = 1.0
    draw: Draw | None = None
    scatter: Floats | None = None
    known: dict[Sums | Direct, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Amount:
    """A group's weight or rows: the total of one feature, or the same for every unit."""

    feature: int | None
    each: float = 1.0

    def of(self, view: View) -> Any:
        return self.each * view.drawn if self.feature is None else view.totals[self.feature]


@dataclass(frozen=True, eq=False)
class Leaf:
    """One statistic of one group. A function with several answers has a leaf for each `part`."""

    use: Use | Custom
    rule: Sums | Direct
    sample: Sample
    columns: Sequence[Floats] = ()
    span: range = range(0)  # Its own rows of the features.
    weight: Amount = Amount(None)
    rows: Amount = Amount(None)
    part: int | None = None

    @property
    def features(self) -> list[int]:
        amounts = [a.feature for a in (self.weight, self.rows) if a.feature is not None]
        return [*self.span, *amounts]

    def value(self, view: View) -> Array:
        rule = self.rule
        if rule not in view.known:
            view.known[rule] = self._compute(rule, view)
        return view.known[rule] if self.part is None else view.known[rule][self.part]

    def _compute(self, rule: Sums | Direct, view: View) -> Total:
        if isinstance(rule, Sums):
            size = Size(self.weight.of(view), self.rows.of(view), view.share)
            return rule.finish([view.totals[feature] for feature in self.span], size)
        assert view.draw is not None
        return rule.estimate if isinstance(view.draw, Whole) else rule.values(view.draw)


class Pool:
    """Units, the features of each, and the leaves of every group that shares them."""

    def __init__(self, problem: Problem, groups: list[Ints | None], merge: bool = True) -> None:
        self.problem = problem
        merge = merge and _can_merge(problem)
        self.layout: Layout = arrange(problem.design, groups, problem.columns() if merge else None)
        self.units: Units = self.layout.units
        self._collector = Collector(len(self.units))
        self.leaves = [self._bind(Sample(rows, self.units)) for rows in self.layout.parts]
        self.features = self._features_from(self._collector)
        del self._collector

    def _features_from(self, collector: Collector) -> Features:
        return collector.lightest(borrowed=self.layout.parts[0].index is None)

    def _bind(self, sample: Sample) -> dict[Use | Custom, Leaf]:
        problem, rows = self.problem, sample.rows
        amounts = functools.cache(lambda: self._amounts(sample))
        leaves: dict[Use | Custom, Leaf] = {}
        taken: dict[int, Floats] = {}
        for use, encoded in problem.inputs.items():
            taken |= {id(c): rows.of(c) for c in encoded.columns if id(c) not in taken}
            columns = [taken[id(column)] for column in encoded.columns]
            rule = self._rule(use, sample, columns)
            if isinstance(rule, Sums):
                source = Source(rule.features, columns, sample.mass, rows.unit, rule.reach)
                span = self._collector.add(source)
                leaves[use] = Leaf(use, rule, sample, columns, span, *amounts())
            else:
                leaves[use] = Leaf(use, rule, sample, columns)
        if problem.form is not None:
            form, soft = problem.form.only(rows.index), isinstance(problem.scheme, Bayesian)
            for custom in problem.functions:
                function = Function(custom.function, sample, form, problem.vectorized, soft)
                leaves[custom] = Leaf(custom, function, sample, part=0)
        return leaves

    def _rule(self, use: Use, sample: Sample, columns: list[Floats]) -> Sums | Direct:
        return use.statistic.build(sample, *columns, **self.problem.inputs[use].parameters)

    def _amounts(self, sample: Sample) -> tuple[Amount, Amount]:
        """The group's weight and its number of rows."""
        rows = self._amount(sample.unit_rows)
        if sample.rows.weights is None or sample.mass is None:
            return rows, rows
        return self._amount(sample.rows.by_unit(sample.mass, len(self.units))), rows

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
    def direct(self) -> list[Leaf]:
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
    def fitted(self) -> tuple[Any, int]:
        """The distribution that a parametric scheme draws from, and the size of each sample."""
        scheme, source = self.problem.scheme, self.problem.source
        assert isinstance(scheme, Parametric) and source is not None
        values = self.layout.parts[0].of(source)
        return fit(scheme, values), len(values)

    @lazy
    def need(self) -> Need:
        if self.problem.functions:
            return "picks"
        if self.ranks is not None and self.problem.scheme is None:
            return "ranks"
        return "counts" if self.direct else "totals"

    def view(self, draw: Draw, pairs: Ints | None = None, counts: bool = False) -> View:
        """`pairs` asks for the covariance of the totals too; `counts`, for the draw's counts."""
        drawn = draw.sizes.sum(axis=1)
        if not len(self.features):
            return View((), drawn, draw.share, draw)
        draw.keeps_counts = counts or bool(self.direct)
        moments = draw.moments(self.features, pairs)
        return View(list(moments.totals), drawn, draw.share, draw, moments.scatter)

    @lazy
    def whole(self) -> View:
        return self.view(Whole(self.units))


def _can_merge(problem: Problem) -> bool:
    """Equal rows may become one unit, unless their order matters or a function needs them."""
    ordered = problem.dependence == "series" or isinstance(problem.scheme, Parametric)
    return not (ordered or problem.functions)


def kind_of(leaf: Leaf) -> Kind:
    if not isinstance(leaf.use, Use):
        return "opaque"
    if isinstance(leaf.rule, Quantiles) and leaf.rule.levels in ((0,), (1,)):
        return "extreme"
    kind = leaf.use.statistic.kind
    return "score" if kind in ("share", "f1") and not isinstance(leaf.rule, Sums) else kind
