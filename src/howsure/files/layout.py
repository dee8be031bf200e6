"""Find the names and the start of a table among titles and units, from its first rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from howsure.errors import HowsureError
from howsure.files.cells import check_width, unique_names
from howsure.files.rows import (
    MARKERS,
    NOTE,
    Row,
    count_filled,
    first_cell,
    is_text,
    is_value,
    stripped,
)
from howsure.files.wording import RiskyAssumption, quoted, row_list, setting

_UNIT = re.compile(
    r"(?i)[^0-9]*[%°/²³$€£][^0-9]*[23]?|[kmcµnu]?(g|m|l|s|w|wh|pa|hz|j|v)[23]?"
    r"|sec|min|h|hrs?|hours|days|years|yrs?|ppm|ppb|usd|eur|gbp|lbs?|ft|pcs|units"
)
_YEAR = re.compile(r"(1[89]|20)\d\d([-/]\d\d.*)?")


@dataclass(frozen=True)
class Layout:
    """Where the table is. Its data follows `start` rows."""

    names: list[str]
    start: int
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.names)


def find_table(head: list[Row], header_row: int | None, name: str, padded: bool = False) -> Layout:
    """Find the column names and the first row of data. Rows of a workbook are `padded`."""
    rows = list(map(stripped, head))
    if not any(map(any, rows)):
        raise HowsureError(f"{name} is empty. Give a file with a row of names and rows of data.")
    check_width(max(map(len, rows)), name)
    valued = _valued_columns(rows)
    header = _find_header(rows, valued) if header_row is None else _given(rows, header_row, name)
    if header is None:
        return _without_header(rows, asked=header_row == 0)
    start, notes = header + 1, []
    if any(map(any, rows[:header])):
        note = f"The column names are in row {start}; the rows above are skipped."
        doubtful = header_row is None and any(any(map(is_value, row)) for row in rows[: header - 1])
        notes.append(RiskyAssumption(note) if doubtful else note)
    if start < len(rows) and _is_units(rows[start], valued):
        units, start = quoted(" ".join(rows[start]).strip()), start + 1
        notes.append(RiskyAssumption(f"Skipped row {start}, which holds units ({units})."))
    names = _header_cells(rows, header, start)
    width = len(names) if padded else _width(names, rows[start:])
    names, renamed = unique_names((names + [""] * width)[:width])
    return Layout(names, start, (*notes, *renamed))


def _given(rows: list[Row], header_row: int, name: str) -> int | None:
    if header_row and (header_row > len(rows) or not any(rows[header_row - 1])):
        raise HowsureError(f"Row {header_row} of {name} is empty. Check {setting('header_row')}.")
    return header_row - 1 if header_row else None


def _valued_columns(rows: list[Row]) -> set[int]:
    """The positions that hold mostly values, judged away from the titles."""
    filled = [row for row in rows if any(row) and not NOTE.match(first_cell(row))]
    votes = Counter[int]()
    for row in filled[len(filled) // 2 :][:30]:
        for position, cell in enumerate(row):
            votes[position] += 0 if cell.lower() in MARKERS else 2 if is_value(cell) else -1
    return {position for position, vote in votes.items() if vote > 0}


def _find_header(rows: list[Row], valued: set[int]) -> int | None:
    """The row above the data with the most names; None if the data has no row of names."""
    body = [row for row in rows if any(row)]
    usual = Counter(map(count_filled, body[len(body) // 2 :])).most_common(1)[0][0]
    start = next((i for i in range(len(rows)) if _is_data(rows, i, valued, usual)), None)
    if start is None:
        wide = [i for i, row in enumerate(rows) if 2 * count_filled(row) > usual]
        return next((i for i in wide if not NOTE.match(first_cell(rows[i]))), wide[0])
    above = [i for i in range(start) if _could_name(rows[i], rows[start])]
    if above:
        best = max(above, key=lambda index: _rank(rows, index, len(rows[start])))
        return best + 1 if _names_values(rows[best + 1], valued) else best
    # Details such as 'Year,2024' look like data, but a gap and a row of names follow them.
    later = (i for i in range(start + 1, min(len(rows) - 1, 30)) if not any(rows[i - 1]))
    named = (i for i in later if sum(map(is_text, rows[i])) >= max(usual, 2))
    return next((i for i in named if _is_data(rows, i + 1, valued, usual)), None)


def _could_name(row: Row, data: Row) -> bool:
    if not any(row) or not (any(map(is_text, row)) or _are_years(row)):
        return False
    alone = count_filled(row) == 1 and count_filled(data) > 1
    return not alone or row.index(first_cell(row)) > data.index(first_cell(data))


def _is_data(rows: list[Row], index: int, valued: set[int], usual: int) -> bool:
    row = rows[index]
    cells = [cell for position, cell in enumerate(row) if position in valued]
    if 2 * count_filled(row) <= usual or any(map(is_text, cells)) or not any(map(is_value, cells)):
        return False
    return not first_cell(row).endswith(":") and not _names_years(rows, index)


def _are_years(row: Row) -> bool:
    values = [cell for cell in row if is_value(cell)]
    in_order = sorted(set(values)) in (values, values[::-1])
    return bool(values) and in_order and all(map(_YEAR.fullmatch, values)) and count_filled(row) > 1


def _names_years(rows: list[Row], index: int) -> bool:
    """Whether a row such as 'country,2019,2020' names columns that hold something else."""
    if not _are_years(rows[index]):
        return False
    positions = [position for position, cell in enumerate(rows[index]) if is_value(cell)]
    below = [row[p] for row in rows[index + 1 : index + 21] for p in positions if p < len(row)]
    if len(positions) == 1:
        return bool(below) and not any(re.match(r"\d{4}(?!\d)", cell) for cell in below)
    return 2 * sum(bool(_YEAR.fullmatch(cell)) for cell in below) < len(below)


def _rank(rows: list[Row], index: int, width: int) -> tuple[int, bool, bool, int]:
    """More names are better; then not being a note or set off by a gap; then coming first."""
    row = rows[index]
    names = (
        count_filled(row[:width]) if _names_years(rows, index) else sum(map(is_text, row[:width]))
    )
    corner = not row[0] and count_filled(row) == width - 1  # as above a column of row names
    fits = not NOTE.match(first_cell(row)) and not first_cell(row).endswith(":")
    return names + corner, fits and len(row) <= width, any(rows[index + 1]), -index


def _is_units(row: Row, valued: set[int]) -> bool:
    units = [cell for cell in row if cell.lower() not in MARKERS]
    if not units or not valued:
        return False
    if all(cell[0] in "([" and cell[-1] in ")]" and not is_value(cell) for cell in units):
        return True
    labels = [cell for position, cell in enumerate(row) if position not in valued]
    return set(labels) <= {"", "-"} and all(map(_UNIT.fullmatch, units))


def _names_values(row: Row, valued: set[int]) -> bool:
    """Whether a row has a different word above each column, and all columns hold values."""
    words = {cell for cell in row if cell[:1].isalpha() and is_text(cell)}
    return len(words) == len(row) > 1 and len(valued) == len(row) and not _is_units(row, valued)


def _header_cells(rows: list[Row], header: int, start: int) -> Row:
    """The names, completed from the row above when the header has two rows."""
    names = [re.sub(r"^# +(?=\w+$)", "", rows[header][0]), *rows[header][1:]]
    names = [name.removesuffix(" 00:00:00") for name in names]
    below = [row for row in rows[start:] if any(row)]
    if below and all(
        row[0] == str(n) and len(row) == len(names) + 1 and row[-1]
        for n, row in enumerate(below, 1)
    ):
        return ["", *names]  # R's write.table leaves the row numbers unnamed
    upper = rows[header - 1] if header else []
    if count_filled(upper) < 2:
        return names
    upper = (upper + [""] * len(names))[: len(names)]
    # A merged cell's text is stored in its first column only.
    groups: Iterator[str] = accumulate(upper, lambda left, cell: cell or left)
    repeats = Counter(names)
    return [
        f"{group} {name}" if name and repeats[name] > 1 else name or over
        for name, over, group in zip(names, upper, groups, strict=True)
    ]


def _width(names: Row, body: list[Row]) -> int:
    """The header's width, or the rows' when they all end in spare separators."""
    lengths = Counter(len(row) for row in body if any(row))
    usual = lengths.most_common(1)[0][0] if lengths else 0
    spare = not any(any(row[len(names) :]) for row in body if len(row) == usual)
    return usual if usual and spare and not any(names[usual:]) else len(names)


def _without_header(rows: list[Row], asked: bool) -> Layout:
    start = 0 if asked else next(i for i, row in enumerate(rows) if any(map(is_value, row)))
    while start and any(rows[start - 1]) and not any(map(is_text, rows[start - 1])):
        start -= 1
    width = Counter(len(row) for row in rows[start:] if any(row)).most_common(1)[0][0]
    names = ["value"] if width == 1 else unique_names([""] * width)[0]
    called = "The column is called 'value'" if width == 1 else "The columns are column_1 and so on"
    note = f"No row of names was found. {called}."
    titles = [number for number, row in enumerate(rows[:start], 1) if any(row)]
    notes = [f"Skipped {row_list(titles)} above the table."] * bool(titles)
    if asked or width == 1:
        return Layout(names, start, (note, *notes))
    warning = f"{note} If row {start + 1} holds names, set {setting('header_row', start + 1)}."
    return Layout(names, start, tuple(notes), (warning,))


def visible_names(layout: Layout, head: list[Row], complete: bool) -> dict[str, int]:
    """Names and positions, less the unnamed columns that spare separators leave empty."""
    used = {
        p for row in head[max(layout.start - 1, 0) :] for p, cell in enumerate(row) if cell.strip()
    }
    inside = range(0) if complete else range(min(used, default=0), max(used, default=0))
    return {
        name: position
        for position, name in enumerate(layout.names)
        if position in used or position in inside or not name.startswith("column_")
    }
