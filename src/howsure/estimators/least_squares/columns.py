"""A fit's columns: held in memory, or made again from the data whenever they are read."""

from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import Floats
from howsure.design.features import Streamed
from howsure.estimators.least_squares.factoring import Chosen, Source, spans


@dataclass(frozen=True, eq=False)
class Held:
    """`values` is by variable and row."""

    values: Floats

    @property
    def length(self) -> int:
        return int(self.values.shape[1])

    def __call__(self, rows: Chosen) -> Floats:
        return self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)

    def dot(self, rows: slice, vectors: Floats) -> Floats:
        return self(rows) @ vectors

    def mixed(self, mix: Floats) -> "Held":
        """The variables that `mix` makes of these, which it overwrites."""
        for span in spans(*self.values.shape):
            self.values[:, span] = mix @ self.values[:, span]
        return self


@dataclass(frozen=True, eq=False)
class Remade:
    """For a formula that expands a few long columns into many. `mix` applies to the source's."""

    source: Source
    mix: Floats
    length: int

    def __call__(self, rows: Chosen) -> Floats:
        return self.mix @ self.source(rows)

    def dot(self, rows: slice, vectors: Floats) -> Floats:
        return np.asarray(self.mix @ (self.source(rows) @ vectors))

    def mixed(self, mix: Floats) -> "Remade":
        return replace(self, mix=mix @ self.mix)

    @property
    def values(self) -> Streamed:
        return _Stream(self)

    def stretch(self, rows: slice) -> Floats:
        """As a call gives, with no temporary of the same size."""
        values = np.empty((len(self.mix), rows.stop - rows.start))
        for span in spans(*values.shape):
            values[:, span] = self(slice(rows.start + span.start, rows.start + span.stop))
        return values

    def held(self) -> Held:
        return Held(self.stretch(slice(0, self.length)))


class _Stream(Streamed):
    """Lets a draw total remade columns a stretch at a time, for a whole batch of resamples."""

    def __init__(self, columns: Remade) -> None:
        self._columns, self.shape = columns, (len(columns.mix), columns.length)

    def __getitem__(self, place: tuple[slice | list[int], slice]) -> Floats:
        return self._columns.stretch(place[1])[place[0]]
