"""The source for built-in statistics of a lazy table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from howsure.arrays import Floats, Ints, at, once_each
from howsure.data.engines import Aggregation, Engine
from howsure.estimators.plug_in.estimator import BoundTerms
from howsure.estimators.plug_in.quantities import Quantity, quantities_of
from howsure.estimators.plug_in.samples import BoundStatistic, Sample
from howsure.estimators.plug_in.summary import MemorySummary
from howsure.expressions.covariates import Covariate, covariates_of
from howsure.expressions.syntax import Node
from howsure.inference.sample_size import SampleSize
from howsure.options import Settings
from howsure.schemes.keys import derive
from howsure.sources import domains
from howsure.sources.base import CellMoments, Groups, Source
from howsure.sources.covariates import as_ratio
from howsure.sources.lazy.queries import with_columns
from howsure.sources.lazy.refusals import check_terms, needs_no_units
from howsure.sources.lazy.samples import OfRows, OfUnits, Ordering, TotalsSample, ordering_of
from howsure.sources.lazy.statistics import BuiltIn, Features, Statistics, classes_in, reading_of
from howsure.sources.lazy.survey import Reading, Survey
from howsure.sources.lazy.units import Parts
from howsure.sources.memory import MemorySource
from howsure.statistics.auxiliary import Standardized, is_auxiliary
from howsure.statistics.moments import centre_of
from howsure.statistics.terms import Term, calls_in


class LazySource(Source):
    """The model frame holds a sample of the rows, with counts that add up to the table's."""

    is_thread_safe = False  # A summary may query the engine.
    holds_rows = False

    def __init__(self, engine: Engine, terms: list[Term], settings: Settings) -> None:
        check_terms(engine, terms, settings)
        reading = reading_of(terms)
        # Terms that are yet to be adjusted are read only to choose their regressors.
        is_adjusted = any(map(is_auxiliary, calls_in(terms)))
        covariates = [] if is_adjusted else covariates_of(settings.covariates, engine.names)
        if covariates:
            _add_covariates(reading, terms, covariates)
        self._survey = survey = Survey(engine, reading, settings)
        with survey.as_sample():
            sampled = MemorySource(survey.table, terms, settings, survey.counts())
        selection = sampled.selection
        model = replace(sampled.model, design=survey.with_clusters(sampled.model.design, selection))
        super().__init__(model, selection)
        self.notes, self.lacking = sampled.notes, sampled.lacking
        masks = once_each(model.domains.values())
        parts = Parts(survey, selection, model.design, masks)
        is_part = domains.is_part(selection.named, selection, settings)
        sizes_matter = bool(settings.strata) or domains.has_totals(model)
        if parts.has_clusters and sizes_matter and (is_part or settings.group is not None):
            parts.count_whole_design(is_part)
        self._statistics = Statistics(model, parts, [np.ones(model.design.length, bool), *masks])
        self._fetched: dict[Ordering | None, OfRows | OfUnits] = {}
        if not covariates:
            self._fetch()

    def _fetch(self) -> None:
        settings = self._survey.settings
        alike: dict[Ordering | None, list[Term]] = {}
        for term in self.model.terms:
            ordering = ordering_of(self._statistics, calls_in([term])[0])
            alike.setdefault(ordering if needs_no_units(term, settings) else None, []).append(term)
        for key, own in alike.items():
            self._fetched[key] = (OfRows if key else OfUnits)(self._statistics, own)

    def varies(self, node: Node, values: Floats) -> bool:
        low, high = self._survey.extremes(node, self.selection.kept)
        return bool(low < high)

    def moments(self, labels: Sequence[Node], columns: Sequence[Standardized]) -> CellMoments:
        """The survey has told the labels apart, so each pattern is a cell."""
        survey, query = self._survey, self._statistics.parts.query()
        given = [survey.number(each.node) for each in columns]
        for place, (x, each) in enumerate(zip(given, columns, strict=True)):
            query.columns[f"z{place}"] = ((x - each.centre) / each.scale).fill_null(0.0)
        mass = survey.times(
            "counts", survey.times("weights", 1 - given[-1].is_null().cast(nw.Int64))
        )
        factors = [nw.lit(1.0), *(nw.col(f"z{place}") for place in range(len(columns)))]
        left, right = np.triu_indices(len(factors))
        sums = {
            f"g{a}_{b}": mass * factors[a] * factors[b] for a, b in zip(left, right, strict=True)
        }
        found = query.run(
            [with_columns(**sums)], Aggregation(["pattern"], dict.fromkeys(sums, "sum"))
        )
        totals = found.sort("pattern").select(*sums).to_numpy()
        products = np.zeros((len(factors), len(factors)))
        products[left, right] = products[right, left] = totals.sum(axis=0)
        rows = np.unique(at(survey.pattern, self.selection.kept), return_index=True)[1]
        return CellMoments(rows, totals[:, : len(factors)], products[1:, 1:])

    def unit_count(self, rows: Ints | None = None) -> int:
        """Segments may share clusters, so for all rows this counts those of the largest."""
        parts = self._statistics.parts
        if not parts.has_clusters:
            return super().unit_count(rows)
        return int(parts.segment_sizes[at(parts.segment, rows)].max())

    def bind(self, groups: Groups, key: int, pairs: Sequence[tuple[Any, Any]] = ()) -> BoundTerms:
        """Groups are one sample if they share units. Quantiles of plain rows are apart."""
        parts = self._statistics.parts
        if not self._fetched:
            self._fetch()
        firsts = [0 if rows is None else rows[0] for rows in groups.values()]
        cells = dict(zip(groups, parts.cell[firsts].tolist(), strict=True))
        joint = parts.are_joint or parts.shares_clusters[firsts[0]]
        summary = _Summary(self._statistics, list(groups.values()))
        samples: list[Sample] = []
        keys = []
        found: dict[Any, dict[str, Quantity]] = {label: {} for label in groups}
        for place, (ordering, fetched) in enumerate(self._fetched.items()):
            for labels in [list(cells)] if joint and not ordering else [[each] for each in cells]:
                sample = fetched.sample(own := [cells[label] for label in labels])
                sample.units.check_varied(self.model.dependence)
                summary.add(sample, own)
                for group, label in enumerate(labels):
                    found[label] |= {q.name: q for q in quantities_of(sample, group, len(samples))}
                samples.append(sample)
                keys.append(derive(key, "group", str(labels[0]), place))
        ordered = {label: [own[t.name] for t in self.model.terms] for label, own in found.items()}
        return BoundTerms(samples, keys, ordered, summary)


def _add_covariates(reading: Reading, terms: Sequence[Term], covariates: list[Covariate]) -> None:
    for each in covariates:
        (reading.labels if each.is_category else reading.either).append(each.node)
    calls: list[BuiltIn] = calls_in(terms)
    for call in calls:
        if call.where is not None and call.statistic.kind in ("mean", "sum"):
            reading.numbers += [part.arguments[0] for part in as_ratio(call)]


def _gaps(*_: Floats) -> Features:
    return lambda part, whole: [whole < part, whole == part]


def _not_binary(_: Floats) -> Features:
    return lambda x: [(x != 0) * (x != 1)]


def _unusual(sampled: Floats) -> Features:
    return lambda x: [x != centre_of(sampled), x == x]


class _Summary(MemorySummary):
    """The sampled rows answer what they can, and the engine is asked for the rest."""

    def __init__(self, statistics: Statistics, groups: Sequence[Ints | None]) -> None:
        super().__init__(model := statistics.model, groups)
        self._statistics = statistics
        self._sizes: dict[BoundStatistic, SampleSize] = {}
        self._cells: dict[BoundStatistic, int] = {}
        first = at(statistics.survey.is_first, statistics.parts.kept)
        starts = [np.flatnonzero(first) if rows is None else rows[first[rows]] for rows in groups]
        if not statistics.survey.named["counts"]:
            model = replace(model, design=replace(model.design, counts=None))
        self._start = MemorySummary(model, [rows for rows in starts if len(rows)])

    def add(self, sample: TotalsSample, cells: Sequence[int]) -> None:
        self._sizes |= sample.sizes
        for own, cell in zip(sample.by_group, cells, strict=True):
            self._cells |= dict.fromkeys(own.values(), cell)

    def _count(self, tests: Any, *statistics: BoundStatistic) -> Any:
        found = self._statistics.count(tests, *(bound.call for bound in statistics))
        return found[self._cells[statistics[0]]]

    def size(self, bound: BoundStatistic) -> SampleSize:
        size, units = self._sizes[bound], bound.sample_units
        return size if len(units.sizes) == 1 else size.under(self._model.scheme, units)

    def units_in_any(self, statistics: Sequence[BoundStatistic]) -> int | None:
        place: dict[Any, int] = self._statistics.place
        wanted = [(self._cells[bound], place[bound.call]) for bound in statistics]
        return self._statistics.parts.clusters_in_any(wanted)

    def least_gap(self, part: BoundStatistic, whole: BoundStatistic) -> float:
        """Only its sign."""
        if part.columns[0].max() > whole.columns[0].max():
            return -1.0
        below, level = self._count(_gaps, part, whole)
        return -1.0 if below else 0.0 if level else 1.0

    def trials(self, bound: BoundStatistic) -> tuple[float, bool] | None:
        if (found := super().trials(bound)) is None or classes_in(bound.call):
            return found
        is_whole = bound.call.arguments[0] in self._statistics.survey.whole
        if not is_whole and self._count(_not_binary, bound)[0]:
            return None
        counts_rows = bound.kind == "sum" and bound.domain.rows.plain
        return (bound.sample_units.total, found[1]) if counts_rows else found

    def uncommon(self, bound: BoundStatistic) -> tuple[int, int] | None:
        """None if even the sample has too many to be a concern."""
        values = bound.columns[0]
        if np.count_nonzero(values != centre_of(values)) > 12:
            return None
        count, rows = self._count(_unusual, bound)
        return int(count), int(rows)

    def serial_correlations(self, quantity: Quantity) -> list[tuple[int, list[float | None]]]:
        return self._start.serial_correlations(quantity)
