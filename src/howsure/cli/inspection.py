"""Show what a file holds."""

from collections.abc import Iterator

import polars as pl

from howsure.cli import output
from howsure.cli.flags import Outputs
from howsure.cli.wording import in_shell_words
from howsure.errors import counted, listing
from howsure.files import ColumnFacts, Inspection
from howsure.files.wording import quoted
from howsure.reporting import export, text
from howsure.reporting.digits import printable
from howsure.reporting.text import DETAIL, TextColumn, TextTable

_COUNTS = ("missing", "unreadable", "distinct")


def deliver(found: Inspection, outputs: Outputs) -> None:
    if outputs.json:
        output.write(export.to_json(found.to_dict()))
    elif outputs.csv:
        output.write(export.to_csv(_frame(found)))
        output.remark(*map(in_shell_words, [*found.assumptions, *found.warnings]))
    else:
        output.write(_described(found, output.width()))


def _described(found: Inspection, width: int) -> str:
    size = f"{counted(found.rows, 'row')} and {counted(len(found.columns), 'column')}"
    homes: dict[str, list[str]] = {}
    for column in found.columns:
        for problem in _problems(column):
            homes.setdefault(problem, []).append(column.name)
    problems = [f"{', '.join(names)}: {problem}" for problem, names in homes.items()]
    parts = [text.wrap(f"{found.name} has {size}.", width), text.layout(_table(found), width)]
    for title, lines in (("To check", problems + found.warnings), ("Assumed", found.assumptions)):
        if lines:
            worded = map(in_shell_words, dict.fromkeys(lines))
            wrapped = (text.wrap(line, width, "  ", "    ") for line in worded)
            parts.append("\n".join([f"{title}:", *wrapped]))
    return "\n\n".join(parts)


def _frame(found: Inspection) -> pl.DataFrame:
    return pl.DataFrame(
        {name: getattr(column, name) for name in ("name", "type", *_COUNTS)}
        | {"problems": " ".join(_problems(column))}
        for column in found.columns
    )


def _table(found: Inspection) -> TextTable:
    columns = found.columns
    counts = [TextColumn(name, [f"{getattr(c, name):,}" for c in columns]) for name in _COUNTS]
    return TextTable(
        [TextColumn("column", [c.name for c in columns], numeric=False)],
        [
            TextColumn("type", [c.type for c in columns], numeric=False),
            *counts,
            TextColumn("examples", list(map(_examples, columns)), numeric=False, priority=DETAIL),
        ],
    )


def _examples(column: ColumnFacts, room: int = 20) -> str:
    """As many as fit, or the start of the first."""
    cells = list(map(printable, column.examples))
    while len(cells) > 1 and len(", ".join(cells)) > room:
        cells.pop()
    joined = ", ".join(cells)
    return joined if len(joined) <= room else joined[: room - 3] + "..."


def _problems(column: ColumnFacts) -> Iterator[str]:
    if column.unreadable:
        cells = listing(f"{quoted(cell)} in row {row}" for row, cell in column.unreadable_examples)
        yield f"{counted(column.unreadable, 'unreadable cell')}, such as {cells}."
    if column.doubt:
        yield column.doubt
    for variants in column.label_variants:
        yield f"{listing(map(quoted, variants))} differ only in case or spaces."
    for code in column.missing_codes:
        yield f"{code:.15g} may be a code for missing. If so, set --missing-values={code:.15g}."
