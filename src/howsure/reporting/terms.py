"""What text, tables and charts call a term, and the p-value by which they judge it."""

from collections.abc import Sequence
from itertools import compress, starmap

from howsure.names import labelled
from howsure.reporting import digits
from howsure.results.call import Unwritten
from howsure.results.values import Contrast, Result, Row, grouped

_ANSWERS = ("true", "false", "yes", "no")
# The textbook's name for each method whose own name does not say what it is.
_TEXTBOOK = {
    "basic": "reverse percentile",
    "expanded": "percentile",
    "studentized": "equal-tailed bootstrap-t",
    "log_studentized": "bootstrap-t of the logarithm",
    "symmetric": "bootstrap-t",
    "stretched": "bootstrap-t for a variance",
    "influence": "symmetric bootstrap-t",
    "satterthwaite": "jackknife t",
    "envelope": "bootstrap and t",
    "likelihood": "profile likelihood",
    "order": "order statistics",
    "padded": "t corrected by Wilson",
    "inverted": "wild bootstrap test",
}


def method_name(method: str) -> str:
    return f"{method} ({_TEXTBOOK[method]})" if method in _TEXTBOOK else method


def segment_name(row: Result) -> str:
    return ", ".join(starmap(labelled, row.segment.items()))


def side_name(row: Result, label: object) -> str:
    """A group's label. One such as 0, True or "yes" means nothing without its column."""
    column = row.call.options.get("group")
    is_word = isinstance(label, str) and label[:1].isalpha() and label.lower() not in _ANSWERS
    if is_word or not isinstance(column, str | Unwritten):
        return str(label)
    return labelled(str(column), label)


def all_of(count: int) -> str:
    return "both" if count == 2 else f"all {count:,}"


def short_names(rows: Sequence[Result]) -> list[str]:
    """Name each row by just what tells it from the others."""
    parts = [(row.statistic, row.group_name or "", segment_name(row)) for row in rows]
    varied = [len(set(column)) > 1 for column in zip(*parts, strict=True)]
    return [
        " | ".join(compress(own, varied)) or row.term for row, own in zip(rows, parts, strict=True)
    ]


def names_among(some: Sequence[Result], rows: Sequence[Result]) -> str:
    """The names of some of the rows, in brackets, if that is short enough to help."""
    names = dict(zip(rows, short_names(rows), strict=True))
    text = "; ".join(names[row] for row in some)
    return f" ({text})" if len(text) <= 60 and len(some) < len(rows) else ""


def of_statistic(rows: Sequence[Result]) -> str:
    """Such as " of mean(x)", if that is the statistic of every row."""
    return f" of {rows[0].statistic}" if len({row.statistic for row in rows}) == 1 else ""


def by_statistic(rows: Sequence[Row]) -> dict[str, list[Row]]:
    return grouped(rows, lambda row: [row.statistic])


def by_statistic_and_segment(rows: Sequence[Row]) -> list[list[Row]]:
    return list(grouped(rows, lambda row: [repr((row.statistic, segment_name(row)))]).values())


def doubts_of(row: Result) -> str:
    """For a chart, which may travel without its notes."""
    codes = dict.fromkeys(note.code for note in row.notes if note.doubt)
    return f" Warning: {', '.join(codes)}." if codes else ""


def threshold_of(row: Result) -> float:
    """The p-value at which a row is judged."""
    return round(1 - (row.level or 0.95), 12)


def judged_p(row: Result) -> float | None:
    """The adjusted p-value, if there is one."""
    return row.p_value if row.p_adjusted is None else row.p_adjusted


def is_adjusted(rows: Sequence[Result]) -> bool:
    return any(judged_p(row) != row.p_value for row in rows)


def has_evidence(row: Result) -> bool:
    p = judged_p(row)
    return p is not None and p <= threshold_of(row)


def distance(row: Result) -> float:
    """From the null, in standard errors."""
    null = row.null if isinstance(row, Contrast) else 0.0
    return abs((row.estimate or 0.0) - null) / (row.standard_error or float("inf"))


def strongest(rows: Sequence[Row]) -> list[Row]:
    """From the most evidence to the least. Many p-values may tie at their floor."""

    def weakness(row: Result) -> tuple[float, ...]:
        return *(2 if p is None else p for p in (judged_p(row), row.p_value)), -distance(row)

    return sorted(rows, key=weakness)


def p_name(rows: Sequence[Result]) -> str:
    return "adjusted p" if is_adjusted(rows) else "p"


def written_p(row: Result, value: float | None) -> str:
    """One of the row's p-values. Adjusting an upper bound gives an upper bound."""
    return digits.p_value(value, threshold_of(row), bool(row.p_at_floor))


def p_clause(row: Result) -> str:
    """Such as "p = 0.03" or "adjusted p < 0.0002"."""
    value = written_p(row, judged_p(row))
    return f"{p_name([row])} {'' if value.startswith('<') else '= '}{value}"
