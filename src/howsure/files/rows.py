"""What can be told of one cell or one row: a value, a word, a missing marker or a note."""

import re
from collections.abc import Sequence

import polars as pl

from howsure.files.numbers import looks_like_number

# Among labels only these are missing: 'none' or '-' may well be an answer.
LABEL_MARKERS = frozenset({"NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "<NA>", "\\N"})
MARKERS = frozenset(
    {marker.lower() for marker in LABEL_MARKERS}
    | {"", "n.a.", "n.a", "(na)", "-nan", "nat", "none", "nil", "missing", "#missing", "?"}
    | {"-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "\u2026", ":", ": c", ": z", ": u"}
    | {"*" * count for count in range(1, 9)}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"}
)


def na_is_a_code(labels: pl.Series) -> bool:
    """Whether NA stands among codes like itself, as Namibia does among DE and US."""
    others = labels.filter(~labels.is_in(LABEL_MARKERS)).drop_nulls()
    return 2 * others.str.contains("^([A-Z]{2,3}|EMEA|APAC|LATAM)$").sum() >= len(others)


Row = list[str]

SAMPLE_ROWS = 200  # At each end of a file.

CAPTION = re.compile(
    r"(?i)(data )?(notes?|sources?|footnotes?|exported|generated|quelle)\b[^:]{0,20}:"
)
NOTE = re.compile(CAPTION.pattern + r"|#\s|#\w.* |//|```|[*†‡©]+\s*\w|\(?\d+ rows?( affected)?\)$")
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}([-/.]\d{1,4})?([T ][-+\d:.Z ]+)?|\d+:\d\d[\d:.]*")
_NEAR_NUMBER = re.compile(
    r"(?i)([<>≤≥~≈]=?|about|approx\.?|ca?\.) ?([-$€£]?[\d.,]*\d ?%?|lo[dq]|[dq]l)"
    r"|[-$€£]?[\d.,]*\d ?([+*?]+|[a-z]{1,2})|n\.?d\.?|bdl"
)


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date, a time or true or false, which a name seldom is."""
    return (
        looks_like_number(cell) or cell.lower() in ("true", "false") or bool(_DATE.fullmatch(cell))
    )


def is_word(cell: str) -> bool:
    """Whether a cell is text, and not a number written loosely, such as <5 or 80k."""
    return is_text(cell) and not _NEAR_NUMBER.fullmatch(cell)


def is_text(cell: str) -> bool:
    return cell.lower() not in MARKERS and not is_value(cell)


def first_cell(row: Row) -> str:
    """The first cell that is not empty."""
    return next(filter(None, row), "")


def count_filled(row: Row) -> int:
    return sum(map(bool, row))


def stripped(row: Row) -> Row:
    return [cell.strip() for cell in row]


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()
