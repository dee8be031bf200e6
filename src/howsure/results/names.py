"""What text, tables and charts call a result, and how they group several."""

from collections.abc import Sequence
from itertools import compress

from howsure.results.digits import percent
from howsure.results.values import Result, group_of, grouped


def place_of(row: Result) -> str:
    return ", ".join(f"{name}={label}" for name, label in row.segment.items())


def interval_name(row: Result) -> str:
    together = "simultaneous " * getattr(row, "simultaneous", False)
    return f"{percent(row.level or 0)} {together}interval"


def short_names(rows: Sequence[Result]) -> list[str]:
    """Name each row by just what tells it from the others."""
    parts = [(row.statistic, _group_name(row), place_of(row)) for row in rows]
    varied = [len(set(column)) > 1 for column in zip(*parts, strict=True)]
    return [
        " | ".join(compress(own, varied)) or row.term for row, own in zip(rows, parts, strict=True)
    ]


def _group_name(row: Result) -> str:
    return "" if (group := group_of(row)) is None else str(group)


def few(names: Sequence[str]) -> str:
    """Names may hold commas, so semicolons part them."""
    return "; ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def by_statistic(rows: Sequence[Result]) -> dict[str, list[Result]]:
    return grouped(rows, lambda row: [row.statistic])
