"""Fetch what some terms need of every cell, and bind it into samples."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np

from howsure.arrays import Floats
from howsure.design.bucket_units import laid_out
from howsure.design.draws import Original
from howsure.design.layout import Layout
from howsure.design.units import Rows, Units
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.samples import Amount, Batch, BoundStatistic, Sample
from howsure.expressions.syntax import Node
from howsure.inference.sample_size import SampleSize
from howsure.sources.lazy import quantiles
from howsure.sources.lazy.statistics import BuiltIn, Statistics
from howsure.sources.lazy.survey import changed_rows
from howsure.statistics.base import Domain, Sums
from howsure.statistics.moments import centre_of
from howsure.statistics.terms import Term, calls_in

Ordering = tuple[Node, int]  # A column whose quantiles are wanted, and the place of its domain.


class TotalsSample(Sample):
    """Units that stand for a lazy table's. It is filled one cell at a time, and then finished."""

    holds_rows = False

    def __init__(self, model: ModelFrame, units: Units) -> None:
        self.model, self.units, self.layout = model, units, Layout(units, ())
        self.by_group = []
        self.sizes: dict[BoundStatistic, SampleSize] = {}

    def finish(self, features: Sequence[Floats], totals: Sequence[float], rows: int) -> None:
        """`totals` are the engine's own, and so exact. Quantiles read so many `rows`."""
        units = self.units
        self.features = np.reshape(features, (-1, len(units)))
        original = Batch(np.array(totals)[:, None], np.array([units.total]), draw=Original(units))
        self.__dict__.update(row_count=max(len(units), rows), original=original)


def ordering_of(statistics: Statistics, call: BuiltIn) -> Ordering | None:
    is_quantile = call.statistic.needs == "quantiles"
    return (call.arguments[0], statistics.place[call]) if is_quantile else None


def _sorted_column(statistics: Statistics, calls: Sequence[BuiltIn]) -> quantiles.Column:
    """For quantiles that share their ordering."""
    rules = [[own[call] for call in calls] for own in statistics.rules]
    levels = {q for own in rules for each in own for q in getattr(each.rule, "cuts", ())} or {0.5}
    return quantiles.Column(
        statistics.parts,
        statistics.survey.number(calls[0].arguments[0]),
        statistics.masks[statistics.place[calls[0]]],
        sorted(levels),
        np.array([centre_of(own[0].columns[0]) if own[0].columns else 0.0 for own in rules]),
    )


class OfRows:
    """Terms that are quantiles of one column of independent rows. They need no buckets."""

    def __init__(self, statistics: Statistics, terms: list[Term]) -> None:
        self._statistics, self._calls = statistics, calls_in(terms)
        self._model = replace(statistics.model, terms=terms)
        self._runs = _sorted_column(statistics, self._calls).of_rows()

    def sample(self, cells: Sequence[int]) -> TotalsSample:
        [cell], parts = cells, self._statistics.parts
        runs = self._runs.of(own := parts.of_cells(cells))
        copies = runs.values["counts"].astype(np.int64)
        strata, outside = parts.outside(own)
        outside += parts.sizes[own] - np.bincount(runs.part, copies)[own].astype(np.int64)
        # Without strata, the number of rows in a domain does not matter to its quantiles.
        stratified = len(strata) > 1 or not copies.any()
        units, places = laid_out(
            np.append(parts.stratum[runs.part], strata), np.append(copies, outside * stratified)
        )
        inside = np.flatnonzero(copies)
        inside = inside[np.argsort(places[inside])]
        values = quantiles.stand_ins(runs)[inside]
        domain = Domain(Rows(None, places[inside] if stratified else None), units)
        sample = TotalsSample(self._model, units)
        sample.by_group.append({})
        for call in self._calls:
            found = self._statistics.rules[cell][call]
            rule = found.rule
            if rule.has_rows:
                rule = self._statistics.sorted_rule(call, domain, values)
                rule = quantiles.Reweighted(rule) if stratified else rule
            bound = BoundStatistic(call, rule, found.domain, units, None, found.columns)
            sample.by_group[0][call] = bound
            sample.sizes[bound] = SampleSize(int(copies.sum()), int(copies.sum()))
        sample.finish([], [], len(values))
        return sample


class OfUnits:
    """Any other terms, from what each bucket, cluster or row holds."""

    def __init__(self, statistics: Statistics, terms: list[Term]) -> None:
        self._statistics, self._calls = statistics, calls_in(terms)
        self._model = replace(statistics.model, terms=terms)
        self._names: dict[BuiltIn, list[str]] = {}  # Of each call's features.
        self._amounts: dict[int, tuple[str, str]] = {}  # Each domain's weight, and its rows.
        self._fetch_totals()
        alike: dict[Ordering, list[BuiltIn]] = {}
        for call in self._calls:
            if ordering := ordering_of(statistics, call):
                alike.setdefault(ordering, []).append(call)
        self._runs = {o: _sorted_column(statistics, own).of_units() for o, own in alike.items()}

    def _fetch_totals(self) -> None:
        statistics = self._statistics
        parts, survey, query = statistics.parts, statistics.survey, statistics.parts.query()
        features: dict[str, nw.Expr] = {}
        for call in self._calls:
            rules = (own[call].rule for own in statistics.rules)
            by_cell = [rule.features if isinstance(rule, Sums) else None for rule in rules]
            found = statistics.features(query, [call], by_cell) if any(by_cell) else []
            own = {f"f{len(features) + i}": survey.times("weights", f) for i, f in enumerate(found)}
            self._names[call] = list(own)
            features |= own
        for place in {statistics.place[call] for call in self._calls}:
            inside = parts.constant(query, statistics.masks[place] * 1.0)
            rows = weight = f"rows{place}" if place or survey.named["counts"] else "rows"
            features[rows] = inside
            if survey.named["weights"]:
                features[weight := f"weight{place}"] = survey.times("weights", inside)
            self._amounts[place] = weight, rows
        self._features = list(features)
        sums = {name: survey.times("counts", each) for name, each in features.items()}
        if survey.named["counts"] and not parts.has_clusters:
            root = (counts := survey.times("counts", nw.lit(1.0))).sqrt()
            sums |= {f"root_{name}": each * root for name, each in features.items()}
            sums |= {"root": root, "counts": counts}
        self._totals = parts.totals(query, sums)

    def sample(self, cells: Sequence[int]) -> TotalsSample:
        statistics, parts = self._statistics, self._statistics.parts
        totals = self._totals.of(own_parts := parts.of_cells(cells))
        buckets = parts.units_of(totals)
        sample = TotalsSample(self._model, units := buckets.units)
        keys = [(name, cell) for cell in cells for name in self._features]
        sums = totals.by_unit(keys)
        roots = None
        if "root" in totals.values:
            scaled = totals.by_unit([(f"root_{name}", cell) for name, cell in keys])
            roots = scaled, np.bincount(totals.unit, totals.values["root"])
        features = dict(zip(keys, buckets.features(sums, roots), strict=True))
        exact = dict(zip(keys, sums.sum(axis=1).tolist(), strict=True))
        places: dict[tuple[str, int], int] = {}
        runs_read = []

        def amount(name: str, cell: int) -> Amount:
            if np.ptp(own := features[name, cell]) == 0:
                return Amount(None, float(own[0]))
            return Amount(places.setdefault((name, cell), len(places)))

        @functools.cache
        def binned(ordering: Ordering, cell: int) -> tuple[Domain, Floats]:
            runs = self._runs[ordering].of(own_parts)
            held = [np.bincount(each.unit, each.values["rows"]) for each in (runs, totals)]
            if not np.array_equal(held[0], held[1]):
                raise changed_rows()
            own = (runs.cell == cell) & (runs.values["counts"] > 0)
            runs_read.append(len(counts := runs.values["counts"][own]))
            weights = runs.values["mass"][own] / counts if parts.survey.named["weights"] else None
            rows = Rows(None, buckets.places[runs.unit[own]], weights, counts)
            return Domain(rows, units), quantiles.stand_ins(runs)[own]

        def bind(call: BuiltIn, cell: int) -> BoundStatistic:
            found, place = statistics.rules[cell][call], statistics.place[call]
            weight, rows = self._amounts[place]
            bound = BoundStatistic(call, found.rule, found.domain, units, None, found.columns)
            if isinstance(found.rule, Sums):
                own = [places.setdefault((name, cell), len(places)) for name in self._names[call]]
                span = range(own[0], own[-1] + 1) if own else range(0)  # A size has no features.
                bound = replace(
                    bound, span=span, weight=amount(weight, cell), rows=amount(rows, cell)
                )
            elif found.rule.has_rows:
                rule = statistics.sorted_rule(call, *binned(ordering_of(statistics, call), cell))
                bound = replace(bound, rule=quantiles.Reweighted(rule, buckets.reweighted))
            mass, total = features[weight, cell], exact[weight, cell]
            count = parts.clusters[place, cell] if parts.has_clusters else exact[rows, cell]
            even = not total or (weight == rows and not parts.has_clusters)
            kish = count if even else total**2 / (units.repeats() @ mass**2)
            sample.sizes[bound] = SampleSize(round(count), min(float(kish), round(count)))
            return bound

        sample.by_group = [{call: bind(call, cell) for call in self._calls} for cell in cells]
        sample.finish([features[k] for k in places], [exact[k] for k in places], sum(runs_read))
        worth = buckets.effective_count(np.asarray(sample.features), parts.most_buckets)
        sample.sizes = {bound: replace(size, buckets=worth) for bound, size in sample.sizes.items()}
        return sample
