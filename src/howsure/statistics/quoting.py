"""Catch a column's name that, for want of backticks, would be read as a number or as arithmetic."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from howsure.errors import HowsureError
from howsure.expressions.syntax import Call, Constant, Node, names_in, parse, walk
from howsure.names import fold
from howsure.statistics.catalog import STATISTICS
from howsure.statistics.terms import named_terms

_ARITHMETIC = ("+", "-", "*", "/")


def check_quoting(statistic: Any, where: Any, columns: Collection[str]) -> None:
    """Refuse sum(2019) if a column is named 2019, and name the remedy for mean(J-D)."""
    if not (awkward := dict.fromkeys(name for name in columns if not name.isidentifier())):
        return
    columns = dict.fromkeys(columns)  # There may be thousands to look names up in.
    terms = [] if statistic is None else named_terms(statistic)
    for text in (item for _, item in terms if isinstance(item, str)):
        for node in _row_expressions(parse(text)):
            _check(node, text, awkward, columns)
    if isinstance(where, str):
        _check(parse(where), where, awkward, columns)


def _check(node: Node, text: str, awkward: Collection[str], columns: Collection[str]) -> None:
    for number in (str(each) for each in _bare_numbers(node) if str(each) in awkward):
        raise HowsureError(
            f"{number} could be a column or a number. Write `{number}`, with backticks, "
            f"for the column, or {number}.0 for the number."
        )
    for name in (name for name in names_in(node) if name not in columns):
        part = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
        meant = [c for c in awkward if c.casefold() in text.casefold() and part.search(c)]
        if meant and fold(name) not in map(fold, columns):
            raise HowsureError(
                f"No column {name!r}. Put backticks round a name that has spaces or "
                f"punctuation: `{max(meant, key=len)}`."
            )


def _row_expressions(tree: Node) -> Iterator[Node]:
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
