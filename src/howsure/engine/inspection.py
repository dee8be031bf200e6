"""Run the checks on the data that apply to an output."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints, at, once_each
from howsure.engine.outputs import Output
from howsure.engine.pools import Leaf, Pool
from howsure.engine.problem import Problem
from howsure.engine.series import signals_of
from howsure.engine.spread import linearised
from howsure.inference import data_checks
from howsure.inference.evidence import Situation
from howsure.inference.notes import Note, note
from howsure.lazy import lazy
from howsure.statistics.rules import Sums
from howsure.statistics.terms import Use


class Inspector:
    """For one segment, whose groups have these rows."""

    def __init__(self, problem: Problem, groups: Sequence[Ints | None]) -> None:
        self.problem, self.groups = problem, groups
        self._correlations: dict[tuple[int, int], float | None] = {}

    def of_design(self, output: Output, situation: Situation, pools: Sequence[Pool]) -> list[Note]:
        """What any verb should mention."""
        uses = [slot.leaf.use for slot in output.slots if isinstance(slot.leaf.use, Use)]
        guesses = {self.problem.inputs[use].assumed for use in uses} - {None}
        notes = [note("positive-class", False, label=label) for label in sorted(guesses, key=str)]
        notes += data_checks.of_strata(
            situation.dependence, [pool.units for pool in dict.fromkeys(pools)]
        )
        if self._uneven and situation.kind != "score":
            notes.append(note("uneven-strata"))
        if self.problem.dependence == "rows" and self.problem.design.counts is None:
            columns = [c for use in uses for c in self.problem.inputs[use].columns]
            notes += self._of_order(once_each(columns or self.problem.columns()))
        return notes

    @lazy
    def _uneven(self) -> bool:
        mixes = self._mixes() if len(self.groups) > 1 else []
        return any(data_checks.mixes_differ(mixes[0], other) for other in mixes[1:])

    def _mixes(self) -> list[Array]:
        """Each group's rows in each stratum."""
        strata, counts = self.problem.design.strata, self.problem.design.counts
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
            strata = at(self.problem.design.strata, rows)
            self._correlations[key] = data_checks.neighbour_correlation(column[rows], strata)
        return self._correlations[key]

    def of_values(
        self, output: Output, situation: Situation, pools: Sequence[Pool], error: float
    ) -> Iterator[Note]:
        """What the values say about a bootstrap or jackknife, whose standard error is `error`."""
        if situation.dependence == "series":
            signals = signals_of(pools[0], output)
            yield from data_checks.of_series(
                signals, situation.block if output.smooth else None, error
            )
        if situation.is_share and situation.dependence == "rows":
            return
        yield from islice((n for leaf, _ in output.slots for n in self._of_sparsity(leaf)), 1)
        if output.smooth:
            samples = [self._powers(output, pools, index) for index in output.features]
            yield from data_checks.of_powers(situation, samples)

    def _of_sparsity(self, leaf: Leaf) -> Iterator[Note]:
        one_column = isinstance(leaf.rule, Sums) and len(leaf.columns) == 1
        if one_column and leaf.sample.rows.counts is None:
            copies = leaf.sample.units.copies if leaf.sample.rows.unit is None else None
            yield from data_checks.of_sparsity(leaf.columns[0], copies)

    def _powers(self, output: Output, pools: Sequence[Pool], index: int) -> data_checks.Powers:
        return data_checks.powers_of(linearised(output, pools, index), pools[index].units)
