"""An opened file, from which the columns in use are loaded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import polars as pl

from howsure.errors import HowsureError, counted
from howsure.files.cells import CellReader, Cells
from howsure.files.columns import Converter, ParsedColumn, Role
from howsure.files.inspection import Inspection, cautions, describe
from howsure.files.options import ReadOptions
from howsure.files.totals import CHOICE, closing_sum
from howsure.files.wording import RiskyAssumption, quoted, row_list, setting
from howsure.names import find_column


@dataclass(frozen=True)
class Loaded:
    """The columns in use. `rows_read` counts the rows of data, `rows_dropped` among them."""

    frame: pl.DataFrame
    assumptions: tuple[str, ...]
    rows_read: int
    rows_dropped: int
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class OpenFile:
    """An opened file. Its column names are known; its cells are read on demand."""

    name: str
    options: ReadOptions
    table: CellReader

    @property
    def columns(self) -> list[str]:
        return list(self.table.names)

    def load(self, roles: Mapping[str, Role]) -> Loaded:
        """Read the named columns, each in its role, under the names as they were typed."""
        found = {typed: find_column(typed, self.table.names, self.name) for typed in roles}
        wanted = {name: roles[typed] for typed, name in found.items()}
        # A column that is asked for in two roles is fetched as text.
        wanted |= {name: "label" for typed, name in found.items() if roles[typed] != wanted[name]}
        cells = self._fetch(wanted or {self.columns[0]: "label"})
        columns = {
            typed: self._converter.convert(cells.frame[name], roles[typed])
            for typed, name in found.items()
        }
        for typed, column in columns.items():
            if problem := self._problem(column, cells, roles[typed]):
                raise HowsureError(problem)
        if problem := self._unlabelled_totals(columns.values(), cells):
            raise HowsureError(problem)
        return self._assemble(columns, cells)

    def load_all(self) -> Loaded:
        """Read every column in its best type. One that would be refused stays text."""
        cells = self._fetch(dict.fromkeys(self.columns, "any"))
        columns = {}
        for raw in cells.frame:
            column = self._converter.best(raw)
            if raw.dtype == pl.String and (problem := self._problem(column, cells, "any")):
                cells.warnings.append(f"{problem} Until then the column stays text.")
                column = self._converter.convert(raw, "label")
            elif len(column.unreadable) and not self.options.drop_unreadable:
                cells.warnings.append(f"{raw.name!r} holds infinite values.")
                column = ParsedColumn(raw)
            columns[raw.name] = column
        cells.warnings += filter(None, [self._unlabelled_totals(columns.values(), cells)])
        return self._assemble(columns, cells)

    def inspect(self) -> Inspection:
        """Describe every column. What would stop a run is reported instead."""
        roles: dict[str, Role] = dict.fromkeys(self.columns, "any")
        try:
            cells = self.table.fetch(roles, self.options)
        except HowsureError as error:
            lenient = replace(self.options, totals="keep", drop_unreadable=True)
            cells = self.table.fetch(roles, lenient)
            cells.warnings.append(str(error))
        columns = list(map(self._converter.best, cells.frame))
        facts = [describe(*each, cells.rows) for each in zip(columns, cells.frame, strict=True)]
        for column in columns:
            cells.assumptions += column.assumptions
            cells.warnings += column.warnings
        cells.warnings += filter(None, [self._unlabelled_totals(columns, cells)])
        return Inspection(self.name, len(cells.rows), facts, cells.assumptions, cells.warnings)

    @property
    def _converter(self) -> Converter:
        return Converter(self.options, self.table.evidence)

    def _fetch(self, roles: Mapping[str, Role]) -> Cells:
        cells = self.table.fetch(roles, self.options)
        if cells.rows.is_empty():
            raise HowsureError(
                f"{self.name} has no rows of data. Put each case in a row of its own, "
                f"or check {setting('header_row')}."
            )
        return cells

    def _assemble(self, columns: Mapping[str, ParsedColumn], cells: Cells) -> Loaded:
        bad: set[int] = set()
        for column in columns.values():
            cells.assumptions += column.assumptions
            cells.warnings += [*column.warnings, *cautions(column, cells.rows)]
            if numbers := cells.rows.gather(column.unreadable).to_list():
                note = f"Dropped {row_list(numbers)}: unreadable in {column.values.name!r}."
                cells.assumptions.append(RiskyAssumption(note))
                bad.update(numbers)
        cells.frame = pl.DataFrame({typed: column.values for typed, column in columns.items()})
        cells.remove(list(bad))
        drop = self.options.totals == "drop" and cells.may_have_totals
        if drop and (found := closing_sum(cells.frame)):
            cells.leave_out_totals(cells.rows[found[0] :].to_list())
        notes, doubts = (tuple(dict.fromkeys(t)) for t in (cells.assumptions, cells.warnings))
        dropped = cells.dropped + len(bad)
        return Loaded(cells.frame, notes, len(cells.rows) + dropped, dropped, doubts)

    def _unlabelled_totals(self, columns: Iterable[ParsedColumn], cells: Cells) -> str | None:
        ask = self.options.totals is None and cells.may_have_totals
        if not ask or not (found := closing_sum(each.values for each in columns)):
            return None
        return (
            f"Row {cells.rows[found[0]]} of {self.name} looks like totals: in {found[1]!r} it is "
            f"the sum of the rows above. {CHOICE}"
        )

    def _problem(self, column: ParsedColumn, cells: Cells, role: Role) -> str | None:
        """Why a column cannot be used as it is."""
        name, bad, dtype = column.values.name, column.unreadable, column.values.dtype
        place = f"Column {name!r} of {self.name}"
        if dtype.is_nested() or dtype == pl.Binary:
            return f"{place} holds lists, records or bytes. Give it one plain value in each row."
        if column.doubt:
            return f"{place} is ambiguous: {column.doubt}"
        hopeless = column.values.null_count() == len(column.values)
        if bad.is_empty() or (self.options.drop_unreadable and not hopeless):
            return None
        cell, kind = str(cells.frame[name][bad[0]]), "date" if role == "time" else "number"
        example = f"row {cells.rows[bad[0]]} has {quoted(cell)}"
        if hopeless:
            remedy = "Write dates as 2024-01-31" if role == "time" else "Choose another column"
            return f"{place} holds no {kind}s: {example}. {remedy}, or check {setting('decimal')}."
        more = f" ({counted(len(bad), 'such cell')} in all)" if len(bad) > 1 else ""
        return (
            f"{place} has a cell that does not read as a {kind} like the others: {example}{more}. "
            f"Fix it, name it in {setting('missing_values')}, "
            f"or drop such rows with {setting('drop_unreadable', True)}."
        )
