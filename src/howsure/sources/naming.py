"""Name a unit so that the user can find it in their data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Ints, among
from howsure.data.columns import Column
from howsure.data.table import Table
from howsure.sources.designs import Named

MOST_COLUMNS = 3


@dataclass(frozen=True)
class UnitNames:
    """`kept` has the positions of the rows in use, and `named` the options' whole columns."""

    table: Table
    kept: Ints | None
    named: Named

    def __call__(self, rows: Ints, columns: Sequence[str]) -> str:
        """Such as "The row at position 7 (x = 900, in group 'b')", from its rows in use."""
        rows, named = among(self.kept, rows), self.named
        name = "value" if self.table.form == "array" else None
        read = [self.table[name] for name in columns[:MOST_COLUMNS]]
        facts = [f"{name or c.name} {span}" for c in read if (span := _span(c, rows))]
        groups = _labels(named["group"][0], rows) if "group" in named else []
        facts += [f"in group {groups[0]!r}"] if len(groups) == 1 else []
        option: str | None = next((each for each in ("cluster", "pair") if each in named), None)
        if option is None and len(rows) > 1:
            option = "time"
        if option in named:
            ids = ", ".join(f"{c.name} = {_labels(c, rows)[0]!r}" for c in named[option])
            name = f"The {'time point' if option == 'time' else option} with {ids}"
        else:
            name = f"The row at position {self._position(int(rows[0]))}"
        return f"{name} ({', '.join(facts)})" if facts else name

    def _position(self, row: int) -> int:
        """From 0, and within its own sample if several were stacked."""
        starts = np.cumsum([0, *self.table.stacked])
        return row - int(starts[starts <= row][-1]) if self.table.stacked else row


def _labels(column: Column, rows: Ints) -> list[object]:
    return column.take(rows).present().factor()[1]


def _span(column: Column, rows: Ints) -> str:
    """Its value in these rows, or its range."""
    shown = [f"{x:.6g}" if isinstance(x, float) else repr(x) for x in _labels(column, rows)]
    if len(shown) > 1:
        return f"from {shown[0]} to {shown[-1]}"
    return f"= {shown[0]}" if shown else ""
