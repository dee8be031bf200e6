"""Run the checks on the data that apply to an output."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints, at, once_each
from howsure.diagnostics import data as data_checks
from howsure.diagnostics.notes import Note, note
from howsure.estimators.plug_in.delta_method import linearised
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import BoundStatistic, Sample
from howsure.estimators.plug_in.series import signals_of
from howsure.inference.distribution import Estimand
from howsure.lazy import lazy
from howsure.statistics.base import Sums
from howsure.statistics.terms import StatisticCall


class Inspector:
    """For one segment, whose groups have these rows."""

    def __init__(self, model: ModelFrame, groups: Sequence[Ints | None]) -> None:
        self.model, self.groups = model, groups
        self._correlations: dict[tuple[int, int], float | None] = {}

    def of_design(
        self, quantity: Quantity, estimand: Estimand, samples: Sequence[Sample]
    ) -> list[Note]:
        """What any verb should mention."""
        uses = [
            operand.leaf.use
            for operand in quantity.operands
            if isinstance(operand.leaf.use, StatisticCall)
        ]
        guesses = {self.model.inputs[use].assumed for use in uses} - {None}
        notes = [note("positive-class", False, label=label) for label in sorted(guesses, key=str)]
        notes += data_checks.of_strata(
            estimand.dependence, [sample.units for sample in dict.fromkeys(samples)]
        )
        if self._uneven and estimand.kind != "score":
            notes.append(note("uneven-strata"))
        if self.model.dependence == "rows" and self.model.design.counts is None:
            columns = [c for use in uses for c in self.model.inputs[use].columns]
            notes += self._of_order(once_each(columns or self.model.columns()))
        return notes

    @lazy
    def _uneven(self) -> bool:
        mixes = self._mixes() if len(self.groups) > 1 else []
        return any(data_checks.mixes_differ(mixes[0], other) for other in mixes[1:])

    def _mixes(self) -> list[Array]:
        """Each group's rows in each stratum."""
        strata, counts = self.model.design.strata, self.model.design.counts
        if strata is None:
            return []
        kinds = int(strata.max()) + 1
        return [np.bincount(strata[rows], at(counts, rows), kinds) for rows in self.groups]

    def _of_order(self, columns: list[Floats]) -> Iterator[Note]:
        first, found = slice(data_checks.SERIAL_ROWS), []
        for place, group in enumerate(self.groups if columns else ()):
            rows = first if group is None else group[first]
            alike = [self._alike(place, rows, c) for c in columns[: data_checks.SERIAL_COLUMNS]]
            found.append((len(columns[0][rows]), alike))
        return data_checks.of_order(found)

    def _alike(self, group: int, rows: Any, column: Floats) -> float | None:
        if (key := (group, id(column))) not in self._correlations:
            strata = at(self.model.design.strata, rows)
            self._correlations[key] = data_checks.neighbour_correlation(column[rows], strata)
        return self._correlations[key]

    def of_values(
        self, quantity: Quantity, estimand: Estimand, samples: Sequence[Sample], error: float
    ) -> Iterator[Note]:
        """What the values say about a bootstrap or jackknife, whose standard error is `error`."""
        if estimand.dependence == "series":
            signals = signals_of(samples[0], quantity)
            yield from data_checks.of_series(
                signals, estimand.block if quantity.smooth else None, error
            )
        if estimand.is_share and estimand.dependence == "rows":
            return
        yield from islice((n for leaf, _ in quantity.operands for n in self._of_sparsity(leaf)), 1)
        if quantity.smooth:
            powers = [self._powers(quantity, samples, index) for index in quantity.features]
            yield from data_checks.of_powers(estimand, powers)

    def _of_sparsity(self, leaf: BoundStatistic) -> Iterator[Note]:
        one_column = isinstance(leaf.rule, Sums) and len(leaf.columns) == 1
        if one_column and leaf.domain.rows.counts is None:
            copies = leaf.domain.units.copies if leaf.domain.rows.unit is None else None
            yield from data_checks.of_sparsity(leaf.columns[0], copies)

    def _powers(
        self, quantity: Quantity, samples: Sequence[Sample], index: int
    ) -> data_checks.Powers:
        return data_checks.powers_of(linearised(quantity, samples, index), samples[index].units)
