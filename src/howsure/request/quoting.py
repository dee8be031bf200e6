"""Catch a column's name that, for want of backticks, would be read as a number or as arithmetic."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from howsure.data.syntax import Call, Constant, Node, names_in, parse, walk
from howsure.errors import HowsureError
from howsure.files.names import find_name

_ARITHMETIC = ("+", "-", "*", "/")


def check_quoting(statistics: Sequence[str], where: str | None, columns: Sequence[str]) -> None:
    """Refuse sum(2019) if a column is named 2019, and name the remedy for mean(J-D)."""
    rows = [argument for text in statistics for argument in _row_expressions(parse(text))]
    for node in [*rows, *([parse(where)] if where else [])]:
        for number in (str(each) for each in _bare_numbers(node) if str(each) in columns):
            raise HowsureError(
                f"{number} could be a column or a number. Write `{number}`, with backticks, "
                f"for the column, or {number}.0 for the number."
            )
        for name in (name for name in names_in(node) if not _is_column(name, columns)):
            typed = " ".join([*statistics, where or ""]).casefold()
            part = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
            meant = [c for c in columns if c.casefold() in typed and part.search(c)]
            if meant := [column for column in meant if len(column) > len(name)]:
                raise HowsureError(
                    f"No column {name!r}. Put backticks round a name that has spaces or "
                    f"punctuation: `{max(meant, key=len)}`."
                )


def _row_expressions(tree: Node) -> Iterator[Node]:
    from howsure.statistics.catalog import STATISTICS  # Slow to import, and --help needs none.

    for node in walk(tree):
        if isinstance(node, Call) and node.name in STATISTICS:
            yield from node.arguments[: len(STATISTICS[node.name].columns)]


def _bare_numbers(node: Node) -> Iterator[int]:
    """Whole numbers that stand where a column might. The 0 of x > 0 does not."""
    if not names_in(node):
        values = (each.value for each in walk(node) if isinstance(each, Constant))
        yield from (value for value in values if isinstance(value, int))
    elif isinstance(node, Call):
        for argument in node.arguments:
            if node.name in _ARITHMETIC or isinstance(argument, Call):
                yield from _bare_numbers(argument)


def _is_column(typed: str, columns: Sequence[str]) -> bool:
    with suppress(HowsureError):
        find_name(typed, columns, "")
        return True
    return False
