"""Where each table of a text file or a sheet starts and ends.

A table starts at a row of names: words that stand above values, and that are set off from what came
before by a gap, a title, another width or the same names again. It ends where the next one starts.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, tee

from howsure.errors import HowsureError, counted, listing
from howsure.files.layout import names_by_number, valued_columns
from howsure.files.numbers import looks_like_number
from howsure.files.options import ReadOptions
from howsure.files.rows import (
    NOTE,
    SAMPLE_ROWS,
    Row,
    count_filled,
    first_cell,
    is_blank,
    is_text,
    is_value,
    is_word,
    stripped,
)
from howsure.files.wording import RiskyAssumption, quoted, setting

_HAS_DIGITS = re.compile(r"\0[^\w\0]*\d")  # A quick stand-in for a row that holds a value.
_MOST_DETAILS = 60  # Rows such as 'Operator,Ann' that may come before a table.


@dataclass
class FoundTable:
    """A table lies below `start` rows, down to row `stop` or the end of the file.

    `repeats` are the numbers of the rows that give its names again. `sample` has its first rows.
    """

    start: int = 0
    stop: int | None = None
    title: str = ""
    names: Row = field(default_factory=Row)
    rows: int = 0
    has_values: bool = False
    is_details: bool = False
    repeats: list[int] = field(default_factory=list)
    sample: list[Row] = field(default_factory=list, repr=False)

    def __str__(self) -> str:
        """Its title, its first names and its size, for a person to choose by."""
        names = listing((quoted(name, 20) for name in self.names if name.strip()), 3)
        title = f"{quoted(self.title)}: " if self.title else ""
        return f"{title}{names or 'no names'}; {counted(self.rows, 'row')}"


def find_tables(rows: Iterable[Row]) -> list[FoundTable]:
    """One pass, which looks closely only at rows that follow a gap or that lack values."""
    stream, search = tee(rows, 1)[0], _Search()
    numbered = enumerate(stream)
    for index, row in numbered:
        search.take(index, row, stream)
        table = search.tables[-1]
        if search.data_end == index + 1 and table.rows > _MOST_DETAILS and search.had_digits:
            # Most of a long table: the rows that go on having a digit where this one does.
            at = next((at for at, cell in enumerate(row) if cell[:1].isdigit()), 0)
            for index, row in numbered:
                if len(row) <= at or not row[at][:1].isdigit() or row == table.names:
                    search.data_end = search.header_start = index
                    search.take(index, row, stream)
                    break
                table.rows += 1
    return search.tables


@dataclass
class _Search:
    """The tables so far, and what has come since the last row of data, which is `data_end`."""

    tables: list[FoundTable] = field(default_factory=lambda: [FoundTable()])
    data_end: int = 0
    had_digits: bool = False
    first_blank: int | None = None
    blanks: int = 0
    title: str = ""
    header_start: int = 0  # How many rows lie above any that could be part of a next header.
    usual_blanks: int = 0  # Some files have a blank line after every row.

    def take(self, index: int, row: Row, rest: Iterator[Row]) -> None:
        table, digits = self.tables[-1], bool(_HAS_DIGITS.search("\0" + "\0".join(row)))
        set_off = bool(self.title) or self.blanks > self.usual_blanks or not table.rows
        is_odd = set_off or (self.had_digits and not digits)
        if not digits and is_blank(row):
            self.blanks += 1
            self.first_blank = index if self.first_blank is None else self.first_blank
            self.header_start = index + 1
        elif row == table.names and not set_off and (self.had_digits or len(row) > 1):
            table.repeats.append(index + 1)
        elif is_odd and _is_names(row, rest, table, set_off, bool(self.title)):
            self._take_names(index, row)
        elif is_odd and _is_title(stripped(row), table, set_off):
            text = " ".join(filter(None, stripped(row))).strip("#-=_* ")
            self.title = text or self.title or " "
            self.header_start = index + 1 if digits or table.rows else self.header_start
        else:
            self._take_data(index, row, digits)

    def _take_names(self, index: int, row: Row) -> None:
        table = self.tables[-1]
        if table.has_values or table.rows > 3:  # Fewer rows of words are titles or header rows.
            table.stop = self.data_end if self.first_blank is None else self.first_blank
            table.is_details = _is_details(table, row)
            table.sample.clear()
            self.tables.append(table := FoundTable(self.header_start))
        elif index - table.start > SAMPLE_ROWS // 2:
            table.start = max(self.header_start, index - 1)
        if count_filled(row) > count_filled(table.names):
            table.names, table.title = row, self.title.strip()
        self._close_gap(had_digits=False)

    def _take_data(self, index: int, row: Row, digits: bool) -> None:
        table = self.tables[-1]
        if table.rows:
            self.usual_blanks = min(self.usual_blanks, self.blanks)
        else:
            self.usual_blanks = self.blanks if table.names else 0
        table.rows += 1
        table.has_values |= digits
        if table.rows <= _MOST_DETAILS:
            table.sample.append(row)
        self.data_end = self.header_start = index + 1
        self._close_gap(digits)

    def _close_gap(self, had_digits: bool) -> None:
        self.had_digits = had_digits
        self.first_blank = None
        self.blanks = 0
        self.title = ""


def _is_names(
    row: Row, rest: Iterator[Row], above: FoundTable, set_off: bool, titled: bool
) -> bool:
    """Whether a row names the columns of the rows that follow it, and is no row of `above`."""
    known, row = set(stripped(above.names)), stripped(row)
    same_names = 2 * sum(cell in known for cell in row if cell) > count_filled(row) > 1
    last = above.sample[-1] if above.sample else above.names
    extent = max(map(_extent, (above.names, *above.sample[-5:])))
    other_width = len(row) != len(last) or _extent(row) > extent
    all_words = len(set(row)) == len(row) > 1 and all(map(is_word, row))
    if not (set_off or same_names or other_width or (all_words and all(map(is_value, last)))):
        return False
    values = sum(map(is_value, filter(None, row)))
    if values == 1 and not same_names:
        return False
    below = [stripped(each) for each in islice(tee(rest)[1], 12) if not is_blank(each)][:6]
    if not below or (values and not names_by_number([row, *below], 0)):
        return False
    if count_filled(row) == 1 and not above.names and above.rows:
        return False  # A word among bare numbers.
    if not (valued := valued_columns(below)):
        is_new = same_names or other_width or (titled and _extent(row) != extent)
        is_new = is_new or (set_off and all_words and _has_other_labels(row, below, above.sample))
        steady = len(below) > 2 and {_extent(each) for each in below[:3]} == {_extent(row)}
        return is_new and steady and count_filled(row) > 1 and not NOTE.match(first_cell(row))
    shift = len(below[-1]) == len(row) + 1  # R gives no name to its row names.
    heads = [row[at - shift] for at in valued if 0 <= at - shift < len(row)]
    wide = 2 * (count_filled(row) + (not row[0])) > count_filled(below[-1])
    return wide and bool(values or 2 * sum(map(is_text, heads)) > len(valued))


def _has_other_labels(row: Row, below: list[Row], above: list[Row]) -> bool:
    """Whether labels repeat below a row of words, and none of it or of them was seen before."""
    seen, cells = (
        {cell for each in above for cell in each},
        [c for each in below for c in each if c],
    )
    is_apart = not seen & {*row, *cells} and not set(row) & set(cells)
    return bool(seen) and is_apart and len(set(cells)) < len(cells)


def _extent(row: Row) -> int:
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def _is_title(row: Row, above: FoundTable, set_off: bool) -> bool:
    """A lone text, or after a gap a detail such as 'Plate,2', that is too narrow to be data."""
    width, first = max(map(count_filled, (above.names, *above.sample[:5]))), first_cell(row)
    if not is_text(first) or width == 1:
        return False
    return count_filled(row) == 1 or (set_off and count_filled(row) == 2 < width)


def _is_details(table: FoundTable, next_names: Row) -> bool:
    """Whether these are keys and values that describe the next table, such as 'Year,2024'."""
    rows = [[cell for cell in stripped(row) if cell] for row in table.sample]
    if table.rows > _MOST_DETAILS or set(filter(None, table.names)) & set(next_names):
        return False
    if not all(is_text(row[0]) for row in rows):
        return not table.names and table.rows == 1
    width = max(map(len, rows))
    if not table.names:
        return width <= 2 or width < count_filled(next_names) or table.rows == 1
    # A column holds one kind of value, but details mix words, numbers and dates.
    kinds = Counter((is_text(row[-1]), looks_like_number(row[-1])) for row in rows)
    is_mixed = 3 * max(kinds.values()) <= 2 * len(rows)
    return width <= 2 and (is_mixed or all(row[0].endswith(":") for row in rows))


@dataclass(frozen=True)
class TableChoice:
    """The `tables` of a file and the `chosen` one. A `doubt` says that the user has to choose."""

    tables: Sequence[FoundTable] = ()
    chosen: FoundTable = field(default_factory=FoundTable)
    notes: tuple[str, ...] = ()
    doubt: str | None = None


def choose_table(rows: Iterable[Row], options: ReadOptions, name: str) -> TableChoice:
    """The table that was asked for, or else the only one that is more than a summary or a key."""
    if 0 in (options.table, options.header_row):
        return TableChoice()
    blocks = find_tables(rows)
    tables = [each for each in blocks if not each.is_details]
    if options.table:
        if options.table > len(tables):
            raise HowsureError(f"{_menu(tables, name)} Check {setting('table')}.")
        return TableChoice(tables, tables[options.table - 1])
    longest = max((each.rows for each in tables if each.has_values), default=0)
    main = [t for t in tables if t.rows > 1 and (t.has_values or t.rows >= longest)] or tables
    if row := options.header_row:
        main = [next(each for each in blocks if each.stop is None or row <= each.stop)]
        main[0].start = min(main[0].start, row - 1)
    if len(main) > 1:
        return TableChoice(tables, main[0], doubt=several_tables(tables, name))
    if len(tables) > 1:
        note = f"{_menu(tables, name)} Read only ({main[0]}). For another, set {setting('table')}."
        return TableChoice(tables, main[0], (RiskyAssumption(note),))
    return TableChoice(tables, main[0])


def several_tables(tables: Sequence[FoundTable], name: str) -> str:
    return (
        f"{_menu(tables, name)} Choose one, as in {setting('table', 1)}. With 0 they are one table."
    )


def _menu(tables: Sequence[FoundTable], name: str) -> str:
    items = listing((f"{number} ({each})" for number, each in enumerate(tables, 1)), 8)
    return f"{name} holds {counted(len(tables), 'table')}: {items}."
