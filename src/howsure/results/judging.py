"""The p-value by which a result is judged, and against what."""

from collections.abc import Sequence

from howsure.results.values import Result


def threshold_of(row: Result) -> float:
    """The p-value at which a row is judged."""
    return round(1 - (row.level or 0.95), 12)


def judged_p(row: Result) -> float | None:
    return row.p_value if row.p_adjusted is None else row.p_adjusted


def is_adjusted(rows: Sequence[Result]) -> bool:
    return any(judged_p(row) != row.p_value for row in rows)


def has_evidence(row: Result) -> bool:
    p = judged_p(row)
    return p is not None and p <= threshold_of(row)


def p_name(rows: Sequence[Result]) -> str:
    return "adjusted p" if is_adjusted(rows) else "p"
