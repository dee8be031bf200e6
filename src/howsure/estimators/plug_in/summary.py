"""What the choice of method and the diagnostics need to know of the rows behind a statistic."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints, at, once_each
from howsure.diagnostics.data import SERIAL_COLUMNS, SERIAL_ROWS, neighbour_correlation
from howsure.diagnostics.notes import Note
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import BoundStatistic
from howsure.inference.sample_size import SampleSize
from howsure.lazy import lazy
from howsure.statistics.moments import centre_of


class Summary(ABC):
    """Of one segment's groups. Every answer can be merged from those of parts of the rows."""

    @lazy
    def design_notes(self) -> dict[Hashable, list[Note]]:
        """What `checks.of_design` has found so far."""
        return {}

    @abstractmethod
    def size(self, bound: BoundStatistic) -> SampleSize:
        """The units behind a statistic, and their effective number."""

    @abstractmethod
    def units_in_any(self, statistics: Sequence[BoundStatistic]) -> int | None:
        """The clusters or time points of groups that may share only some of them, if known."""

    @abstractmethod
    def minimum(self, bound: BoundStatistic) -> tuple[float, int]:
        """The least value of its first column, and that column's length."""

    @abstractmethod
    def least_gap(self, part: BoundStatistic, whole: BoundStatistic) -> float:
        """The least of one statistic's column less the other's, row by row."""

    @abstractmethod
    def trials(self, bound: BoundStatistic) -> tuple[float, bool] | None:
        """For a proportion, the number of trials and whether they are binomial."""

    @abstractmethod
    def uncommon(self, bound: BoundStatistic) -> tuple[int, int] | None:
        """How many values of its column differ from the usual one, and out of how many."""

    @abstractmethod
    def serial_correlations(self, quantity: Quantity) -> list[tuple[int, list[float | None]]]:
        """For the first rows of each group: their number, and each column's lag-1 correlation."""

    @property
    @abstractmethod
    def strata_counts(self) -> list[Array]:
        """Each group's rows in each stratum. Empty without strata."""


class MemorySummary(Summary):
    """For groups that have these rows of the model frame."""

    def __init__(self, model: ModelFrame, groups: Sequence[Ints | None]) -> None:
        self._model, self._groups = model, groups
        # By group and `id`. Each column is kept, so that its id is not reused.
        self._correlations: dict[tuple[int, int], tuple[float | None, Floats]] = {}

    def size(self, bound: BoundStatistic) -> SampleSize:
        size, units = self._size(bound), bound.sample_units
        if len(units.sizes) == 1 and not units.factors:
            return size
        return size.under(self._model.scheme, units, bound.held)

    def units_in_any(self, statistics: Sequence[BoundStatistic]) -> int | None:
        held = [b.domain.unit_rows for b in statistics if b.domain.unit_rows is not None]
        is_known = len(held) == len(statistics) > 0 and not self._model.design.factors
        return int(np.count_nonzero(sum(held))) if is_known else None

    def _size(self, bound: BoundStatistic) -> SampleSize:
        domain, units = bound.domain, bound.domain.units
        if domain.rows.plain:
            return SampleSize(units.total, units.total, len(units.sizes))
        mass = domain.unit_rows
        if domain.mass is not None:
            mass = domain.rows.by_unit(domain.mass, len(units))
        assert mass is not None
        mass = mass / (mass.max() or 1)
        counted = mass if units.copies is None else mass * units.copies
        held = units.total if domain.unit_rows is None else int(np.count_nonzero(domain.unit_rows))
        effective = float(counted.sum() ** 2 / np.einsum("i,i", counted, mass))  # Kish's.
        size = SampleSize(held, effective, len(units.sizes))
        if size.strata == 1:
            return size
        squares = bound.of_sample(counted * mass, len(bound.sample_units), 0.0)
        return size.weighted(bound.sample_units, squares, domain.rows.unit is not None)

    def minimum(self, bound: BoundStatistic) -> tuple[float, int]:
        return float(bound.columns[0].min()), len(bound.columns[0])

    def least_gap(self, part: BoundStatistic, whole: BoundStatistic) -> float:
        return float((whole.columns[0] - part.columns[0]).min())

    def trials(self, bound: BoundStatistic) -> tuple[float, bool] | None:
        count, inputs = bound.call.statistic.trials, self._model.inputs[bound.call]  # type: ignore[index]
        assert count is not None
        found = count(bound.domain.copies, *bound.columns, **inputs.parameters)
        if found and bound.kind == "sum" and bound.positions is not None:
            return bound.sample_units.total, found[1]  # Any unit might have been in the domain.
        return found

    def uncommon(self, bound: BoundStatistic) -> tuple[int, int] | None:
        values, rows = bound.columns[0], bound.domain.rows
        if rows.counts is not None:
            return None
        if (copies := bound.domain.units.copies) is None or rows.unit is not None:
            return int(np.count_nonzero(values != centre_of(values))), len(values)
        return int(copies[values != values[copies.argmax()]].sum()), int(copies.sum())

    def serial_correlations(self, quantity: Quantity) -> list[tuple[int, list[float | None]]]:
        model = self._model
        if model.dependence != "rows" or model.design.counts is not None:
            return []
        calls: list[Any] = [bound.call for bound in quantity.written]
        domain = model.domains.get(calls[0])
        alike = [c for c in calls if c in model.inputs and model.domains.get(c) is domain]
        columns = once_each(x for c in alike for x in model.inputs[c].columns)
        columns = columns or model.named_columns(quantity.written[0].rule.names_read)
        found = []
        for place, group in enumerate(self._groups if columns else ()):
            rows: Any = slice(SERIAL_ROWS) if group is None else group[:SERIAL_ROWS]
            if domain is not None:
                rows = np.flatnonzero(domain) if group is None else group[domain[group]]
                rows = rows[:SERIAL_ROWS]
            own = [self._correlation(place, rows, column) for column in columns[:SERIAL_COLUMNS]]
            found.append((len(columns[0][rows]), own))
        return found

    def _correlation(self, group: int, rows: Any, column: Floats) -> float | None:
        if (key := (group, id(column))) not in self._correlations:
            strata = at(self._model.design.strata, rows)
            self._correlations[key] = neighbour_correlation(column[rows], strata), column
        return self._correlations[key][0]

    @property
    def _is_survey(self) -> bool:
        """Then groups are domains, and their mixes of strata are the population's own."""
        return self._model.design.groups_are_domains and self._model.design.weights is not None

    @lazy
    def strata_counts(self) -> list[Array]:
        strata, counts = self._model.design.strata, self._model.design.counts
        if strata is None or len(self._groups) < 2 or self._is_survey:
            return []
        kinds = int(strata.max()) + 1
        return [np.bincount(strata[rows], at(counts, rows), kinds) for rows in self._groups]
