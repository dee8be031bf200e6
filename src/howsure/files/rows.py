"""What can be told of one row, or one cell, while the table is being looked for."""

import re

from howsure.files.missing import MARKERS
from howsure.files.numbers import looks_like_number

Row = list[str]

SAMPLE_ROWS = 200  # At each end of a file.

CAPTION = re.compile(
    r"(?i)(data )?(notes?|sources?|footnotes?|exported|generated|quelle)\b[^:]{0,20}:"
)
NOTE = re.compile(CAPTION.pattern + r"|#\s|#\w.* |//|```|[*†‡©]+\s*\w|\(?\d+ rows?( affected)?\)$")
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}([-/.]\d{1,4})?([T ][-+\d:.Z ]+)?")


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or true or false, which a name seldom is."""
    return (
        looks_like_number(cell) or cell.lower() in ("true", "false") or bool(_DATE.fullmatch(cell))
    )


def is_text(cell: str) -> bool:
    return cell.lower() not in MARKERS and not is_value(cell)


def first_cell(row: Row) -> str:
    """The first cell that is not empty."""
    return next(filter(None, row), "")


def count_filled(row: Row) -> int:
    return sum(map(bool, row))


def stripped(row: Row) -> Row:
    return [cell.strip() for cell in row]


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()
