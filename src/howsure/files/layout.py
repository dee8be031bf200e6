"""Find the table among titles, headers, units and footnotes, from its first and last rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, takewhile

from howsure.errors import HowsureError
from howsure.files.missing import MARKERS
from howsure.files.numbers import looks_like_number
from howsure.files.wording import quoted, row_list, setting

Row = list[str]

SAMPLE_ROWS = 200
MAX_COLUMNS = 20_000

_NOTE = re.compile(
    r"#\s|#\w.* |//|[*†‡©]+\s*\w|\(?\d+ rows?( affected)?\)$"
    r"|(data )?(notes?|sources?|footnotes?|exported|generated|quelle)\b[^:]{0,20}:",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}([-/.]\d{1,4})?([T ][-+\d:.Z ]+)?")
_YEAR = re.compile(r"(1[89]|20)\d\d([-/]\d\d.*)?")


@dataclass(frozen=True)
class Layout:
    """Where the table is. `names` maps positions in a row to column names."""

    names: dict[int, str]
    start: int
    width: int
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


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
    titles = [number for number, row in enumerate(rows[:header], 1) if any(row)]
    notes = [f"The column names are in row {header + 1}; the rows above are skipped."] * bool(
        titles
    )
    start = header + 1
    if start < len(rows) and _is_units(rows[start], valued):
        start += 1
        notes.append(
            f"Row {start} holds units, not data ({quoted(' '.join(rows[start - 1]).strip())})."
        )
    names = _header_cells(rows, header, start)
    width = len(names) if padded else _width(names, rows[start:])
    names, renamed = unique_names(names + [""] * (width - len(names)))
    return Layout(dict(enumerate(names)), start, width, (*notes, *renamed))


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
        notes += [f"The name {name!r} is repeated; column {position + 1} is {fresh!r}."] * bool(
            name
        )
    return names, notes


def count_footer(tail: list[Row], width: int) -> int:
    """How many of the last rows are footnotes or blank."""
    rows = [[cell.strip() for cell in row] for row in tail]
    loose = len(list(takewhile(lambda row: _is_loose(row, width), reversed(rows))))
    body = rows[: len(rows) - loose]
    longest = max((len(_first(row)) for row in body), default=None)
    for index in range(len(body), len(rows)):
        row, after_gap = rows[index], index > 0 and not any(rows[index - 1])
        text = _first(row)
        prose = longest is not None and len(text.split()) > 2 and len(text) > 2 * longest
        apart = width > 1 and (after_gap or len(row) == 1) and longest is not None
        if text and (_NOTE.match(text) or apart or (prose and (width > 1 or after_gap))):
            return len(rows) - index
    return len(list(takewhile(lambda row: not any(row), reversed(rows))))


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or true or false, which a name seldom is."""
    return (
        looks_like_number(cell) or cell.lower() in ("true", "false") or bool(_DATE.fullmatch(cell))
    )


def _is_text(cell: str) -> bool:
    return cell.lower() not in MARKERS and not is_value(cell)


def _first(row: Row) -> str:
    return next(filter(None, row), "")


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_loose(row: Row, width: int) -> bool:
    """Whether a row could be a note: marked as one, or without values and far from full."""
    if _NOTE.match(_first(row)) and (len(row) != width or not any(map(is_value, row))):
        return _filled(row) < width or len(row) != width or width == 1 or ":" in _first(row)
    return not any(map(is_value, row)) and (_filled(row) <= 1 or 2 * len(row) <= width)


def _given(rows: list[Row], header_row: int, name: str) -> int | None:
    if header_row and (header_row > len(rows) or not any(rows[header_row - 1])):
        raise HowsureError(f"Row {header_row} of {name} is empty. Check {setting('header_row')}.")
    return header_row - 1 if header_row else None


def _valued_columns(rows: list[Row]) -> set[int]:
    """The positions that hold mostly values, judged away from the titles."""
    filled = [row for row in rows if any(row) and not _NOTE.match(_first(row))]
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
        return next((i for i in wide if not _NOTE.match(_first(rows[i]))), wide[0])
    above = [i for i in range(start) if _could_name(rows[i], rows[start])]
    if above:
        return max(above, key=lambda index: _rank(rows, index, len(rows[start])))
    # Details such as 'Year,2024' look like data, but a gap and a row of names follow them.
    later = (i for i in range(start + 1, min(len(rows) - 1, 30)) if not any(rows[i - 1]))
    named = (i for i in later if sum(map(_is_text, rows[i])) >= max(usual, 2))
    return next((i for i in named if _is_data(rows, i + 1, valued, usual)), None)


def _could_name(row: Row, data: Row) -> bool:
    if not any(row) or not (any(map(_is_text, row)) or _are_years(row)):
        return False
    alone = _filled(row) == 1 and _filled(data) > 1
    return not alone or row.index(_first(row)) > data.index(_first(data))


def _is_data(rows: list[Row], index: int, valued: set[int], usual: int) -> bool:
    row = rows[index]
    cells = [cell for position, cell in enumerate(row) if position in valued]
    if 2 * _filled(row) <= usual or any(map(_is_text, cells)) or not any(map(is_value, cells)):
        return False
    return not _first(row).endswith(":") and not _names_years(rows, index)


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
    fits = not _NOTE.match(_first(row)) and not _first(row).endswith(":")
    return names + corner, fits and len(row) <= width, any(rows[index + 1]), -index


def _is_units(row: Row, valued: set[int]) -> bool:
    units = [cell for cell in row if cell.lower() not in MARKERS]
    if not units or any(re.search(r"(?<![a-zA-Z^])[0-9]", cell) for cell in units):
        return False
    if all(cell[0] in "([" and cell[-1] in ")]" for cell in units):
        return bool(valued)
    labels = [cell for position, cell in enumerate(row) if position not in valued]
    short = all(len(cell) <= 12 and not is_value(cell) for cell in units)
    return short and not any(labels) and (len(set(units)) > 1 or len(row) > len(units))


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
    groups: Row = list(accumulate(upper, lambda left, cell: cell or left))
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
    while start and any(rows[start - 1]) and not any(map(_is_text, rows[start - 1])):
        start -= 1
    width = Counter(len(row) for row in rows[start:] if any(row)).most_common(1)[0][0]
    names = ["value"] if width == 1 else unique_names([""] * width)[0]
    called = "The column is called 'value'" if width == 1 else "The columns are column_1 and so on"
    note = f"No row of names was found. {called}."
    titles = [number for number, row in enumerate(rows[:start], 1) if any(row)]
    notes = [f"Skipped {row_list(titles)} above the table."] * bool(titles)
    if asked or width == 1:
        return Layout(dict(enumerate(names)), start, width, (note, *notes))
    warning = f"{note} If row {start + 1} holds names, set {setting('header_row', start + 1)}."
    return Layout(dict(enumerate(names)), start, width, tuple(notes), (warning,))
