"""Groups that stand side by side, a column each, stacked into the table that the verbs take.

The stacked table is answered as a file of its own, which the page offers to save. So the code
that repeats the answer is true of that file.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import polars as pl
import polars.selectors as cs

from howsure.app.form import Form
from howsure.errors import HowsureError, listing
from howsure.files import Loaded, OpenFile, ReadOptions, Role
from howsure.request import Request

# The cells have been read already, so nothing is left to detect.
READING = ReadOptions(decimal=".", totals="keep", na_labels=True)


@dataclass(frozen=True)
class Stacking:
    """`group`, `value` and `pair` name the new columns."""

    source: OpenFile
    columns: Sequence[str]
    group: str
    value: str
    pair: str | None

    @classmethod
    def asked_by(cls, form: Form, source: OpenFile) -> "Stacking | None":
        if form.text("layout") not in ("columns", "pairs"):
            return None
        if len(columns := form.names("columns")) < 2:
            raise HowsureError("Tick at least two under “Columns”: one for each group.")
        group, value, row = (_unused(name, source.columns) for name in ("group", "value", "row"))
        return cls(source, columns, group, value, row if form.text("layout") == "pairs" else None)

    @property
    def name(self) -> str:
        return f"{PurePath(self.source.name).stem}-stacked.csv"

    @property
    def choices(self) -> dict[str, str]:
        """What the page would have sent for the stacked table."""
        design = {"group": self.group, "pair": self.pair or ""}
        return design | {"column": self.value, "category": self.value}

    @property
    def said(self) -> str:
        return f"Stacked {listing(map(repr, self.columns))} as {self.name}: save it to repeat this."

    def load(self, request: Request) -> Loaded:
        """The stacked table, with any other columns that the request uses."""
        new = [name for name in (self.group, self.value, self.pair) if name]
        roles = request.roles([*self.source.columns, *new])
        others: dict[str, Role] = {name: role for name, role in roles.items() if name not in new}
        loaded = self.source.load(others | dict.fromkeys(self.columns, roles[self.value]))
        types = {loaded.frame[name].dtype for name in self.columns}
        if len(types) > 1 and not all(each.is_numeric() for each in types):
            raise HowsureError("Those under “Columns” hold different kinds of value. Untick some.")
        # CSV has no type for durations, so they become seconds.
        frame = loaded.frame.with_columns(cs.duration().dt.total_microseconds() / 1e6)
        parts = [self._group(frame, name, list(others)) for name in self.columns]
        return replace(loaded, frame=pl.concat(parts, how="vertical_relaxed"))

    def _group(self, frame: pl.DataFrame, name: str, others: list[str]) -> pl.DataFrame:
        values, carried = frame[name].alias(self.value), [frame[other] for other in others]
        rows = frame.select(pl.lit(name).alias(self.group), values, *carried)
        if self.pair:
            return rows.with_row_index(self.pair, offset=1)
        # The blanks below a shorter column are not missing values.
        filled = frame[name].is_not_null().arg_true()
        return rows.head(filled[-1] + 1) if len(filled) else rows


def _unused(name: str, columns: Sequence[str]) -> str:
    while name in {column.casefold() for column in columns}:
        name += "_"
    return name
