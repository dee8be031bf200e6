"""Find the table among titles, headers, units and footnotes, from its first and last rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, takewhile

from howsure.errors import HowsureError
from howsure.files.missing import MARKERS
from howsure.files.numbers import looks_like_number
from howsure.files.wording import Weighty, quoted, row_list, setting

Row = list[str]

SAMPLE_ROWS = 200
MAX_COLUMNS = 20_000

_CAPTION = re.compile(
    r"(?i)(data )?(notes?|sources?|footnotes?|exported|generated|quelle)\b[^:]{0,20}:"
)
_NOTE = re.compile(
    _CAPTION.pattern + r"|#\s|#\w.* |//|```|[*†‡©]+\s*\w|\(?\d+ rows?( affected)?\)$"
)
_UNIT = re.compile(
    r"(?i)[^0-9]*[%°/²³$€£][^0-9]*[23]?|[kmcµnu]?(g|m|l|s|w|wh|pa|hz|j|v)[23]?"
    r"|sec|min|h|hrs?|hours|days|years|yrs?|ppm|ppb|usd|eur|gbp|lbs?|ft|pcs|units"
)
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}([-/.]\d{1,4})?([T ][-+\d:.Z ]+)?")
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
    rows = [[cell.strip() for cell in row] for row in head]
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
        notes.append(Weighty(note) if doubtful else note)
    if start < len(rows) and _is_units(rows[start], valued):
        units, start = quoted(" ".join(rows[start]).strip()), start + 1
        notes.append(Weighty(f"Skipped row {start}, which holds units ({units})."))
    names = _header_cells(rows, header, start)
    width = len(names) if padded else _width(names, rows[start:])
    names, renamed = unique_names((names + [""] * width)[:width])
    return Layout(names, start, (*notes, *renamed))


def check_width(width: int, name: str) -> None:
    """Refuse a table too wide to have its cases in rows."""
    if width > MAX_COLUMNS:
        raise HowsureError(
            f"{name} has {width:,} columns; the limit is {MAX_COLUMNS:,}. "
            "Put each case in a row of its own."
        )


def unique_names(cells: Row) -> tuple[list[str], list[str]]:
    """Name the unnamed columns and number the repeated ones. Also returns what was renamed."""
    names = [" ".join(cell.split()) for cell in cells]
    taken, seen, notes = set(names), Counter[str](), []
    for position, name in enumerate(names):
        if name and not seen[name]:
            seen[name] = 1
            continue
        number = seen[name] + 1 if name else position + 1
        while (fresh := f"{name or 'column'}_{number}") in taken:
            number += 1
        names[position], seen[name] = fresh, number
        taken.add(fresh)
        if name:
            notes.append(f"The name {name!r} is repeated; column {position + 1} is {fresh!r}.")
    return names, notes


def count_footer(tail: list[Row], width: int) -> int:
    """How many of the last rows are footnotes or blank."""
    rows = [[cell.strip() for cell in row] for row in tail]
    # Where most rows start like 'Source: web', that is a label.
    captions = 2 * sum(bool(_CAPTION.match(first_cell(row))) for row in rows) <= len(rows)
    loose = takewhile(lambda row: _may_be_note(row, width, captions), reversed(rows))
    end = len(rows) - len(list(loose))
    longest = max((len(first_cell(row)) for row in rows[:end]), default=None)
    for index in range(end, len(rows)):
        if _starts_footer(rows[index], index > 0 and not any(rows[index - 1]), width, longest):
            return len(rows) - index
    return len(list(takewhile(lambda row: not any(row), reversed(rows))))


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or true or false, which a name seldom is."""
    return (
        looks_like_number(cell) or cell.lower() in ("true", "false") or bool(_DATE.fullmatch(cell))
    )


def _is_text(cell: str) -> bool:
    return cell.lower() not in MARKERS and not is_value(cell)


def first_cell(row: Row) -> str:
    """The first cell that is not empty."""
    return next(filter(None, row), "")


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _may_be_note(row: Row, width: int, captions: bool) -> bool:
    """A note has no values, unless a comma has split off the year in 'Source: survey, 2020'."""
    text = first_cell(row)
    marked = bool(_NOTE.match(text))
    if any(map(is_value, row)):
        return (marked and len(row) != width) or (captions and bool(_CAPTION.match(text)))
    return marked or len(text.split()) > 2 or not _filled(row) == len(row) == width


def _starts_footer(row: Row, after_gap: bool, width: int, longest: int | None) -> bool:
    """`longest` is the length of the longest first cell in the last rows of data, if any."""
    text, full = first_cell(row), _filled(row) == len(row) == width
    if _CAPTION.match(text) or (_NOTE.match(text) and (width == 1 or not full)):
        return True
    if not text or longest is None:
        return False
    prose = len(text.split()) > 2 and len(text) > 2 * longest
    if width == 1:
        return prose and after_gap
    if after_gap:
        return prose or _filled(row) == 1 or len(row) != width
    return len(row) == 1 or (prose and (_filled(row) == 1 or len(row) < width))


def _given(rows: list[Row], header_row: int, name: str) -> int | None:
    if header_row and (header_row > len(rows) or not any(rows[header_row - 1])):
        raise HowsureError(f"Row {header_row} of {name} is empty. Check {setting('header_row')}.")
    return header_row - 1 if header_row else None


def _valued_columns(rows: list[Row]) -> set[int]:
    """The positions that hold mostly values, judged away from the titles."""
    filled = [row for row in rows if any(row) and not _NOTE.match(first_cell(row))]
    votes = Counter[int]()
    for row in filled[len(filled) // 2 :][:30]:
        for position, cell in enumerate(row):
            votes[position] += 0 if cell.lower() in MARKERS else 2 if is_value(cell) else -1
    return {position for position, vote in votes.items() if vote > 0}


def _find_header(rows: list[Row], valued: set[int]) -> int | None:
    """The row above the data with the most names; None if the data has no row of names."""
    body = [row for row in rows if any(row)]
    usual = Counter(map(_filled, body[len(body) // 2 :])).most_common(1)[0][0]
    start = next((i for i in range(len(rows)) if _is_data(rows, i, valued, usual)), None)
    if start is None:
        wide = [i for i, row in enumerate(rows) if 2 * _filled(row) > usual]
        return next((i for i in wide if not _NOTE.match(first_cell(rows[i]))), wide[0])
    above = [i for i in range(start) if _could_name(rows[i], rows[start])]
    if above:
        best = max(above, key=lambda index: _rank(rows, index, len(rows[start])))
        return best + 1 if _names_values(rows[best + 1], valued) else best
    # Details such as 'Year,2024' look like data, but a gap and a row of names follow them.
    later = (i for i in range(start + 1, min(len(rows) - 1, 30)) if not any(rows[i - 1]))
    named = (i for i in later if sum(map(_is_text, rows[i])) >= max(usual, 2))
    return next((i for i in named if _is_data(rows, i + 1, valued, usual)), None)


def _could_name(row: Row, data: Row) -> bool:
    if not any(row) or not (any(map(_is_text, row)) or _are_years(row)):
        return False
    alone = _filled(row) == 1 and _filled(data) > 1
    return not alone or row.index(first_cell(row)) > data.index(first_cell(data))


def _is_data(rows: list[Row], index: int, valued: set[int], usual: int) -> bool:
    row = rows[index]
    cells = [cell for position, cell in enumerate(row) if position in valued]
    if 2 * _filled(row) <= usual or any(map(_is_text, cells)) or not any(map(is_value, cells)):
        return False
    return not first_cell(row).endswith(":") and not _names_years(rows, index)


def _are_years(row: Row) -> bool:
    values = [cell for cell in row if is_value(cell)]
    in_order = sorted(set(values)) in (values, values[::-1])
    return bool(values) and in_order and all(map(_YEAR.fullmatch, values)) and _filled(row) > 1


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
    names = _filled(row[:width]) if _names_years(rows, index) else sum(map(_is_text, row[:width]))
    corner = not row[0] and _filled(row) == width - 1  # as above a column of row names
    fits = not _NOTE.match(first_cell(row)) and not first_cell(row).endswith(":")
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
    words = {cell for cell in row if cell[:1].isalpha() and _is_text(cell)}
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
    if _filled(upper) < 2:
        return names
    upper = (upper + [""] * len(names))[: len(names)]
    groups = accumulate(upper, _carry)
    repeats = Counter(names)
    return [
        f"{group} {name}" if name and repeats[name] > 1 else name or over
        for name, over, group in zip(names, upper, groups, strict=True)
    ]


def _carry(left: str, cell: str) -> str:
    """A merged cell's text is stored in its first column only."""
    return cell or left


def _width(names: Row, body: list[Row]) -> int:
    """The header's width, or the rows' when they all end in spare separators."""
    lengths = Counter(len(row) for row in body if any(row))
    usual = lengths.most_common(1)[0][0] if lengths else 0
    spare = not any(any(row[len(names) :]) for row in body if len(row) == usual)
    return usual if usual and spare and not any(names[usual:]) else len(names)


def _without_header(rows: list[Row], asked: bool) -> Layout:
    start = 0 if asked else next(i for i, row in enumerate(rows) if any(map(is_value, row)))
    while start and any(rows[start - 1]) and not any(map(_is_text, rows[start - 1])):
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
