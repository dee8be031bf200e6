"""A result as a table of text cells, which the terminal and the pages each lay out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from howsure.results import digits
from howsure.results.coverage import Coverage
from howsure.results.digits import ABSENT, Digits, printable
from howsure.results.judging import has_evidence, is_adjusted, threshold_of
from howsure.results.names import by_statistic, interval_name
from howsure.results.remarks import remarks
from howsure.results.values import Comparison, Contrast, Jackknife, Result, Test, group_of
from howsure.results.words import Answered

ESSENTIAL, USEFUL, DETAIL = range(3)
MOST_ROWS = 10_000


@dataclass(frozen=True)
class Column:
    """When a table is too wide, the columns of highest `rank` move to a second one."""

    header: str
    cells: list[str]
    numeric: bool = True
    rank: int = ESSENTIAL


@dataclass(frozen=True)
class Table:
    """`labels` say which row is which. `sections`, if any, gives the heading over each row."""

    labels: list[Column]
    columns: list[Column]
    sections: Sequence[str] = ()
    hidden: int = 0  # Rows left off the end.

    def __len__(self) -> int:
        return len(self.labels[0].cells)

    def heading(self, place: int) -> str | None:
        """The heading that starts at this row."""
        starts = self.sections and (not place or self.sections[place] != self.sections[place - 1])
        return self.sections[place] if starts else None


def table_of(answer: Answered, most: int | None = None) -> Table:
    if isinstance(answer, Coverage):
        return _of_coverage(answer)
    parts = by_statistic(answer.rows)
    rows = [row for part in parts.values() for row in part][:most]
    labels = _labels(rows)
    sections = [printable(row.statistic) for row in rows] if labels and len(parts) > 1 else []
    labels = labels or [Column("term", [printable(row.statistic) for row in rows], False)]
    sizes = () if has_one_size(answer.rows) else _sizes(rows)
    columns = [*_answers(rows), *_marks(answer, rows), *sizes, *_details(rows)]
    filled = [column for column in columns if set(column.cells) - {ABSENT, ""}]
    return Table(labels, filled, sections, len(answer.rows) - len(rows))


def _labels(rows: Sequence[Result]) -> list[Column]:
    found = [(name, [row.segment[name] for row in rows]) for name in rows[0].segment]
    groups = [group_of(row) for row in rows]
    found += [("group", groups)] if len(set(groups)) > 1 else []
    return [Column(printable(name), list(map(printable, cells)), False) for name, cells in found]


def _column(header: str, rows: Sequence[Any], cell: Callable[[Any], str], **kind: Any) -> Column:
    return Column(header, [cell(row) for row in rows], **kind)


def _p_column(header: str, rows: Sequence[Result], name: str, rank: int = ESSENTIAL) -> Column:
    cells = [digits.p_value(getattr(row, name), threshold_of(row)) for row in rows]
    return Column(header, cells, rank=rank)


def _side_names(rows: Sequence[Any]) -> tuple[str, str]:
    """The groups' own names, if they are short words and the same in every row."""

    def name(side: str, otherwise: str) -> str:
        first, *others = {printable(getattr(row, side)) for row in rows}
        return first if not others and len(first) <= 16 and first[:1].isalpha() else otherwise

    return name("baseline", "baseline"), name("group", "other")


def _answers(rows: Sequence[Result]) -> Iterator[Column]:
    first = next((row for row in rows if row.estimate is not None), rows[0])
    effect = first.effect if isinstance(first, Contrast) else None
    if effect:
        base, other = _side_names(rows)
        yield _column(base, rows, lambda row: Digits(row).own(row.baseline_estimate), rank=USEFUL)
        yield _column(other, rows, lambda row: Digits(row).own(row.group_estimate), rank=USEFUL)
    yield _column(effect or "estimate", rows, lambda row: Digits(row).estimate)
    yield _column(interval_name(first), rows, lambda row: Digits(row).interval)
    adjusted = is_adjusted(rows)
    yield _p_column("adj. p" if adjusted else "p", rows, "p_adjusted" if adjusted else "p_value")
    if isinstance(first, Comparison):
        yield _column("verdict", rows, lambda row: row.verdict or ABSENT, numeric=False)
    elif isinstance(first, Test):
        yield _column("verdict", rows, _test_verdict, numeric=False)
    else:
        yield _column(
            "std. error", rows, lambda row: Digits(row).size(row.standard_error), rank=USEFUL
        )
    if isinstance(first, Jackknife):
        yield _column("bias", rows, lambda row: Digits(row).bias, rank=USEFUL)
        yield _column("corrected", rows, lambda row: Digits(row)(row.corrected), rank=USEFUL)


def _test_verdict(row: Test) -> str:
    if row.p_value is None:
        return ABSENT
    return "evidence" if has_evidence(row) else "cannot tell"


def _marks(answer: Answered, rows: Sequence[Result]) -> Iterator[Column]:
    numbers = {remark.code: remark.number for remark in remarks(answer)}
    marks = (sorted({numbers[note.code] for note in row.notes}) for row in rows)
    yield Column("notes", [",".join(map(str, each)) for each in marks], numeric=False)


def has_one_size(rows: Sequence[Result]) -> bool:
    """Then the size is said once, under the table."""
    return len({(row.n, row.dropped, getattr(row, "group_n", None)) for row in rows}) == 1


def _sizes(rows: Sequence[Result]) -> Iterator[Column]:
    if getattr(rows[0], "baseline_n", None) is None:
        yield _column("n", rows, lambda row: f"{row.n:,}", rank=DETAIL)
    else:
        base, other = _side_names(rows)
        yield _column(f"n {base}", rows, lambda row: f"{row.baseline_n:,}", rank=DETAIL)
        yield _column(f"n {other}", rows, lambda row: f"{row.group_n:,}", rank=DETAIL)
    if any(row.dropped for row in rows):
        yield _column("dropped", rows, lambda row: f"{row.dropped:,}", rank=DETAIL)


def _details(rows: Sequence[Result]) -> Iterator[Column]:
    if is_adjusted(rows):
        yield _p_column("p", rows, "p_value", rank=DETAIL)
    usable = [row for row in rows if row.method]
    if len({row.units for row in usable}) > 1 and usable[0].unit != "row":
        yield _column(f"{usable[0].unit}s", rows, lambda row: f"{row.units:,}", rank=DETAIL)
    if len({row.block_length for row in usable}) > 1:
        yield _column("block", rows, lambda row: digits.length(row.block_length), rank=DETAIL)
    if len({(row.statistic, row.method) for row in usable}) > len(by_statistic(usable)):
        yield _column("method", rows, lambda row: row.method or ABSENT, numeric=False, rank=DETAIL)


def _of_coverage(run: Coverage) -> Table:
    def share(header: str, name: str) -> Column:
        return _column(header, run.methods, lambda row: f"{getattr(row, name):.1%}")

    columns = [
        share("coverage", "coverage"),
        share("std. error", "error"),
        share("too low", "too_low"),
        share("too high", "too_high"),
        _column("median width", run.methods, lambda row: digits.significant(row.width, 3)),
    ]
    rare = [name for name in ("unbounded", "failed") if any(getattr(row, name) for row in run)]
    labels = [Column("method", [row.method for row in run], False)]
    return Table(labels, columns + [share(name, name) for name in rare])
