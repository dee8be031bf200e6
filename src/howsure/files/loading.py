"""An opened file, from which the columns in use are loaded."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import polars as pl

from howsure.errors import HowsureError, counted, listing
from howsure.files.cells import CellReader, Cells
from howsure.files.columns import Converter, ParsedColumn, Role, has_code, split_code
from howsure.files.inspection import Inspection, cautions, describe
from howsure.files.options import ReadOptions
from howsure.files.tables import TableChoice
from howsure.files.totals import CHOICE, closing_sum, opening_sum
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
    reader: CellReader

    @property
    def columns(self) -> list[str]:
        return list(self.reader.names)

    @property
    def sheets(self) -> list[str]:
        """The names that `sheet` can take. Only a workbook has any."""
        return list(getattr(self.reader, "sheets", ()))

    @property
    def tables(self) -> list[str]:
        """A description of each table that `table` can choose, in order, if there are several."""
        tables = self._choice.tables
        return list(map(str, tables)) if len(tables) > 1 else []

    def load(self, roles: Mapping[str, Role], keep_dropped: bool = False) -> Loaded:
        """Read the named columns, each in its role, under the names as they were typed.

        With `keep_dropped`, an unreadable row stays, empty but for its labels, for a verb to count.
        """
        self._check_choice()
        found = {typed: find_column(typed, self.reader.names, self.name) for typed in roles}
        wanted = {name: roles[typed] for typed, name in found.items()}
        # A column that is asked for in two roles is fetched as text.
        wanted |= {name: "label" for typed, name in found.items() if roles[typed] != wanted[name]}
        cells = self._fetch(wanted or {self.columns[0]: "label"})
        columns = {
            typed: self._converter(name).convert(cells.frame[name], roles[typed])
            for typed, name in found.items()
        }
        for typed, column in columns.items():
            if problem := self._problem(column, cells, roles[typed]):
                raise HowsureError(problem)
        if problem := self._unlabelled_totals(columns.values(), cells):
            raise HowsureError(problem)
        labels = [typed for typed, role in roles.items() if role == "label"]
        return self._assemble(columns, cells, labels if keep_dropped else None)

    def load_all(self) -> Loaded:
        """Read every column in its best type. One that would be refused stays text."""
        cells = self._fetch(dict.fromkeys(self.columns, "any"))
        columns = {}
        for raw, column in zip(cells.frame, self._best(cells), strict=True):
            if raw.dtype == pl.String and (problem := self._problem(column, cells, "any")):
                cells.warnings.append(f"{problem} Until then the column stays text.")
                column = self._converter(raw.name).convert(raw, "label")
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
            cells = self.reader.fetch(roles, self.options)
        except HowsureError as error:
            lenient = replace(self.options, totals="keep", drop_unreadable=True)
            cells = self.reader.fetch(roles, lenient)
            cells.warnings.append(str(error))
        cells.warnings[:0] = filter(None, [self._choice.doubt])
        columns = self._best(cells)
        facts = [describe(*each, cells.rows) for each in zip(columns, cells.frame, strict=True)]
        cells.assumptions += [*self._choice.notes, *self._unmatched_codes(columns, cells)]
        for column in columns:
            cells.assumptions += column.assumptions
            cells.warnings += column.warnings
        cells.warnings += filter(None, [self._unlabelled_totals(columns, cells)])
        return Inspection(self.name, len(cells.rows), facts, cells.assumptions, cells.warnings)

    @property
    def _choice(self) -> TableChoice:
        """Only text files and workbooks can hold several tables."""
        return getattr(self.reader, "choice", TableChoice())

    def _check_choice(self) -> None:
        if self._choice.doubt:
            raise HowsureError(self._choice.doubt)

    def _converter(self, name: str) -> Converter:
        return Converter(self.options, self.reader.evidence).for_column(name, self.reader.names)

    def _best(self, cells: Cells) -> list[ParsedColumn]:
        return [self._converter(column.name).best(column) for column in cells.frame]

    def _fetch(self, roles: Mapping[str, Role]) -> Cells:
        self._check_choice()
        try:
            cells = self.reader.fetch(roles, self.options)
        finally:
            self._check_choice()  # A large file shows its later tables only as it is read.
        if cells.rows.is_empty():
            raise HowsureError(
                f"{self.name} has no rows of data. Put each case in a row of its own, "
                f"or check {setting('header_row')}."
            )
        cells.assumptions[:0] = self._choice.notes
        return cells

    def _unmatched_codes(self, columns: Iterable[ParsedColumn], cells: Cells) -> Iterator[str]:
        is_text = {column.values.name: column.values.dtype == pl.String for column in columns}
        for given in self.options.missing_values:
            only, code = split_code(given, self.reader.names)
            names = [name for name in is_text if only in (None, name)]
            if names and not any(has_code(cells.frame[n], code, is_text[n]) for n in names):
                place = listing(map(repr, names), 3)
                yield RiskyAssumption(f"The missing value {given!r} matches no cell of {place}.")

    def _assemble(
        self, columns: Mapping[str, ParsedColumn], cells: Cells, labels: list[str] | None = None
    ) -> Loaded:
        """If `labels` are given, unreadable rows stay, with only those columns filled."""
        cells.assumptions += self._unmatched_codes(columns.values(), cells)
        bad: set[int] = set()
        for column in columns.values():
            cells.assumptions += column.assumptions
            cells.warnings += [*column.warnings, *cautions(column)]
            if len(column.unreadable):
                numbers = cells.rows.gather(column.unreadable).to_list()
                note = f"Dropped {row_list(numbers)}: unreadable in {column.values.name!r}."
                cells.assumptions.append(RiskyAssumption(note))
                bad.update(numbers)
        cells.frame = pl.DataFrame({typed: column.values for typed, column in columns.items()})
        if labels is None:
            cells.remove(list(bad))
            cells.dropped += len(bad)
        elif bad:
            readable = ~cells.rows.is_in(bad)
            cells.frame = cells.frame.with_columns(pl.when(readable).then(pl.exclude(labels)))
        self._settle_sums(cells)
        notes, doubts = (tuple(dict.fromkeys(t)) for t in (cells.assumptions, cells.warnings))
        read = len(cells.rows) + cells.dropped
        if labels is not None and cells.dropped:
            empty = cells.frame.clear(cells.dropped)
            return Loaded(pl.concat([cells.frame, empty]), notes, read, 0, doubts)
        return Loaded(cells.frame, notes, read, cells.dropped, doubts)

    def _settle_sums(self, cells: Cells) -> None:
        """Rows that only their sums show to be totals."""
        if not cells.may_have_totals or self.options.totals == "keep":
            return
        drop = self.options.totals == "drop"
        if drop and (found := closing_sum(cells.frame)):
            cells.leave_out_totals(cells.rows[found[0] :].to_list())
        if (name := opening_sum(cells.frame)) and drop:
            cells.leave_out_totals([cells.rows[0]])
        elif name:
            cells.warnings.append(
                f"Row {cells.rows[0]} of {name!r} equals the sum of other rows. {CHOICE}"
            )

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
        cell, kind = str(cells.frame[name][bad[0]]), _kind(dtype, role)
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


def _kind(dtype: pl.DataType, role: Role) -> str:
    return "duration" if dtype == pl.Duration else "date" if role == "time" else "number"
