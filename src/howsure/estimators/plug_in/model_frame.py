"""A question made ready: its terms, the columns that they need, and the design."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from howsure.arrays import Floats, Ints, at, narrow, once_each
from howsure.data.user_data import UserData
from howsure.design.units import Dependence, Design
from howsure.schemes.base import Scheme
from howsure.schemes.replacement import Ordinary
from howsure.statistics.encoding import Encoded
from howsure.statistics.terms import FunctionCall, StatisticCall, Term


@dataclass(frozen=True)
class ModelFrame:
    """Every array has one value for each row in use. A series' rows are in order of time."""

    terms: list[Term]
    inputs: Mapping[StatisticCall, Encoded]
    functions: list[FunctionCall]
    design: Design
    form: UserData | None = None  # The data as functions see it.
    source: Floats | None = None  # The one column that a parametric scheme fits.
    scheme: Scheme = field(default_factory=Ordinary)
    dependence: Dependence = "rows"
    vectorized: bool = False
    operands: float = 0.0  # The largest number that a row expression reads, for a test's ties.

    def columns(self) -> list[Floats]:
        """The distinct columns of numbers that the statistics read."""
        found = [column for encoded in self.inputs.values() for column in encoded.columns]
        if self.form is not None:
            given = [c for c in self.form.arrays() if c.dtype.kind in "biuf"]
            found += [c.astype(np.float64, copy=False) for c in given if np.isfinite(c).all()]
        return once_each(found)

    def take(self, rows: Ints) -> "ModelFrame":
        """These rows, in this order, repeats included."""
        return replace(
            self._with_columns(lambda column: column[rows]),
            design=self.design.take(rows),
            form=None if self.form is None else self.form.only(rows),
            source=at(self.source, rows),
        )

    def moved(self, change: Callable[[Floats], Floats]) -> "ModelFrame":
        """The same question of changed values."""
        form = self.form and self.form.holding([change(c) for c in self.form.arrays()])
        return replace(self._with_columns(change), form=form)

    def doubled(self, change: Callable[[Floats], Floats] | None = None) -> "ModelFrame":
        """Its rows, and then the same again, with any change to their values."""
        rows = np.tile(narrow(np.arange(self.design.length)), 2)
        if change is None:
            return self.take(rows)

        def both(column: Floats) -> Floats:
            return np.concatenate([column, change(column)])

        form = self.form and self.form.only(rows).holding([both(c) for c in self.form.arrays()])
        return replace(self._with_columns(both), design=self.design.take(rows), form=form)

    def expanded(self) -> tuple["ModelFrame", Ints | None]:
        """Counts written out as rows, and if there were any, the row that each came from."""
        design, rows = self.design.expanded()
        return self if rows is None else replace(self.take(rows), design=design), rows

    def _with_columns(self, change: Callable[[Floats], Floats]) -> "ModelFrame":
        columns = once_each(c for encoded in self.inputs.values() for c in encoded.columns)
        changed = {id(column): change(column) for column in columns}
        inputs = {
            use: replace(encoded, columns=[changed[id(column)] for column in encoded.columns])
            for use, encoded in self.inputs.items()
        }
        return replace(self, inputs=inputs)
