"""Find the footnotes below a table, from its last rows."""

from itertools import takewhile

from howsure.files.rows import CAPTION, NOTE, Row, count_filled, first_cell, is_value, stripped


def count_footer(tail: list[Row], width: int) -> int:
    """How many of the last rows are footnotes or blank."""
    rows = list(map(stripped, tail))
    # Where most rows start like 'Source: web', that is a label.
    captions = 2 * sum(bool(CAPTION.match(first_cell(row))) for row in rows) <= len(rows)
    loose = takewhile(lambda row: _may_be_note(row, width, captions), reversed(rows))
    end = len(rows) - len(list(loose))
    longest = max((len(first_cell(row)) for row in rows[:end]), default=None)
    for index in range(end, len(rows)):
        if _starts_footer(rows[index], index > 0 and not any(rows[index - 1]), width, longest):
            return len(rows) - index
    return len(list(takewhile(lambda row: not any(row), reversed(rows))))


def _may_be_note(row: Row, width: int, captions: bool) -> bool:
    """A note has no values, unless a comma has split off the year in 'Source: survey, 2020'."""
    text = first_cell(row)
    marked = bool(NOTE.match(text))
    if any(map(is_value, row)):
        return (marked and len(row) != width) or (captions and bool(CAPTION.match(text)))
    return marked or len(text.split()) > 2 or not count_filled(row) == len(row) == width


def _starts_footer(row: Row, after_gap: bool, width: int, longest: int | None) -> bool:
    """`longest` is the length of the longest first cell in the last rows of data, if any."""
    text, full = first_cell(row), count_filled(row) == len(row) == width
    if CAPTION.match(text) or (NOTE.match(text) and (width == 1 or not full)):
        return True
    if not text or longest is None:
        return False
    prose = len(text.split()) > 2 and len(text) > 2 * longest
    if width == 1:
        return prose and after_gap
    if after_gap:
        return prose or count_filled(row) == 1 or len(row) != width
    return len(row) == 1 or (prose and (count_filled(row) == 1 or len(row) < width))
