"""Plain text that fits a terminal. No label is cut short, and no number is broken."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, chop_cells

from howsure.results import facts, words
from howsure.results.coverage import Coverage
from howsure.results.digits import printable
from howsure.results.remarks import remarks
from howsure.results.tables import DETAIL, ESSENTIAL, USEFUL, Column, Table, table_of
from howsure.results.words import Answered

WIDTH = 80
_GAP = "  "


def summary(answer: Answered, most: int | None = None, width: int = WIDTH) -> str:
    """The sentence, the table and the method."""
    parts, found = [wrap(words.sentence(answer), width)], list(facts.of_method(answer))
    if isinstance(answer, Coverage) or len(answer.rows) > 1:
        parts.append(layout(table_of(answer, most), width))
    elif answer.rows:
        found[:0] = facts.of_one(answer.rows[0])
    return "\n\n".join(filter(None, [*parts, _pairs(found, width)]))


def notes(answer: Answered, width: int = WIDTH) -> str:
    lines = []
    for remark in remarks(answer):
        title = f"{'Warning' if remark.doubt else 'Note'} {remark.number} ({remark.code}): "
        body = [*remark.lines, remark.remedy]
        if len(remark.lines) == 1:
            lines.append(wrap(title + " ".join(body), width, rest=_GAP))
        else:
            lines += [title.strip(), *(wrap(line, width, _GAP, 2 * _GAP) for line in body)]
    return "\n".join(lines)


def wrap(text: str, width: int = WIDTH, first: str = "", rest: str = "") -> str:
    """Like `textwrap.fill`, but counting wide characters as a terminal does."""
    lines, line, fresh = [], first, True
    room = width - max(cell_len(first), cell_len(rest))
    for word in printable(text).split(" "):
        for piece in chop_cells(word, room) if cell_len(word) > room else [word]:
            if not fresh and cell_len(line) + 1 + cell_len(piece) > width:
                lines.append(line)
                line, fresh = rest, True
            line, fresh = line + ("" if fresh else " ") + piece, False
    return "\n".join(each.rstrip() for each in [*lines, line])


def _pairs(found: Sequence[facts.Fact], width: int) -> str:
    names = [printable(name) for name, _ in found]
    room = max((size for size in map(cell_len, names) if size <= 30), default=0)
    indent = " " * (room + 2 * len(_GAP))
    return "\n".join(
        wrap(value, width, _GAP + _padded(name, room) + _GAP, indent)
        if cell_len(name) <= room
        else f"{wrap(name, width, _GAP, _GAP)}\n{wrap(value, width, indent, indent)}"
        for name, (_, value) in zip(names, found, strict=True)
    )


def layout(table: Table, width: int = WIDTH) -> str:
    """Columns that do not fit go to a further table, and long labels to lines of their own."""
    margin = _GAP * bool(table.sections)
    essential = _width(column for column in table.columns if column.rank == ESSENTIAL)
    labels, size = _labels(table, max(width - len(margin) - essential, width // 4))
    panels = [
        "\n".join(_lines(table, labels, size, columns, width))
        for columns in _panels(table.columns, width - len(margin) - size)
    ]
    return "\n\n".join([*panels, *([facts.hidden_rows(table.hidden)] if table.hidden else [])])


def _labels(table: Table, room: int) -> tuple[list[str], int]:
    """The header and each row's label, and the width of those that fit beside their numbers."""
    labels = [_GAP.join(cells).rstrip() for cells in zip(*map(_cells, table.labels), strict=True)]
    if max(map(cell_len, labels)) > room:
        parts = ([column.header, *column.cells] for column in table.labels)
        labels = [" | ".join(cells) for cells in zip(*parts, strict=True)]
    return labels, max((size for size in map(cell_len, labels) if size <= room), default=len(_GAP))


def _panels(columns: list[Column], room: int) -> list[list[Column]]:
    ranks = (r for r in (DETAIL, USEFUL) if _width(c for c in columns if c.rank <= r) <= room)
    rank = next(ranks, ESSENTIAL)
    panels: list[list[Column]] = [[]]
    for column in sorted(columns, key=lambda column: column.rank > rank):
        demoted = column.rank > rank and len(panels) == 1
        if panels[-1] and (demoted or _width([*panels[-1], column]) > room):
            panels.append([])
        panels[-1].append(column)
    return panels


def _lines(
    table: Table, labels: list[str], size: int, columns: list[Column], width: int
) -> Iterator[str]:
    margin = _GAP * bool(table.sections)
    rows = zip(labels, *map(_cells, columns), strict=True)
    for place, (label, *cells) in enumerate(rows, -1):
        if place >= 0 and (heading := table.heading(place)):
            yield wrap(heading, width)
        if is_long := cell_len(label) > size:
            yield wrap(label, width, margin, margin)
        yield (margin + _GAP.join([_padded("" if is_long else label, size), *cells])).rstrip()


def _size(column: Column) -> int:
    return max(map(cell_len, [column.header, *column.cells]))


def _width(columns: Iterable[Column]) -> int:
    """With a gap before each."""
    return sum(_size(column) + len(_GAP) for column in columns)


def _cells(column: Column) -> list[str]:
    size = _size(column)
    return [_padded(cell, size, column.numeric) for cell in (column.header, *column.cells)]


def _padded(cell: str, size: int, right: bool = False) -> str:
    space = " " * (size - cell_len(cell))
    return space + cell if right else cell + space
