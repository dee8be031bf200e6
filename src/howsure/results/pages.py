"""HTML: a fragment for notebooks, and the report."""

import functools
import platform
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import jinja2

from howsure import __version__
from howsure.results import explanation, facts, repeat, words
from howsure.results.coverage import Coverage
from howsure.results.digits import printable
from howsure.results.remarks import remarks
from howsure.results.tables import DETAIL, MOST_ROWS, Table, table_of
from howsure.results.words import Answered

MOST_COLUMNS = 10


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("howsure.results"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["printable"] = printable
    return environment


def _parts(answer: Answered, most: int) -> dict[str, Any]:
    table = table_of(answer, most) if isinstance(answer, Coverage) or answer.rows else None
    return {
        "sentence": words.sentence(answer),
        "tables": _narrowed(table) if table else [],
        "hidden": facts.hidden_rows(table.hidden) if table and table.hidden else None,
        "remarks": remarks(answer, most=10),
        "facts": list(facts.of_method(answer)),
    }


def _narrowed(table: Table) -> list[Table]:
    """The details get a table of their own if one would be too wide to print."""
    if len(table.labels) + len(table.columns) <= MOST_COLUMNS:
        return [table]
    parts = ([c for c in table.columns if (c.rank == DETAIL) == later] for later in (False, True))
    return [replace(table, columns=columns) for columns in parts if columns]


def fragment(answer: Answered, most: int) -> str:
    """The sentence, table, notes and method, with no style of its own."""
    return _templates().get_template("fragment.html").render(_parts(answer, most))


def report(
    answer: Answered,
    reading: Sequence[str] = (),
    doubts: Sequence[str] = (),
    python: str | None = None,
    shell: str | None = None,
) -> str:
    """For a file: `reading` says how it was read, and `doubts` what may have been misread.

    `python` and `shell` repeat the answer from that file.
    """
    from howsure.results.plots import svg

    chart = svg(answer)
    call = answer.call if isinstance(answer, Coverage) else answer.rows[0].call
    libraries = [f"{name} {version(name)}" for name in ("NumPy", "SciPy", "Numba")]
    template = _templates().get_template("report.html")
    return template.render(
        _parts(answer, MOST_ROWS),
        chart=chart,
        doubted=doubts or any(note.doubt for note in answer.notes),
        doubts=doubts,
        reading=reading,
        meaning=list(explanation.meaning(answer)),
        cautions=list(explanation.cautions(answer, doubts)),
        python=python or repeat.python_call(call),
        shell=shell,
        versions=[f"howsure {__version__}", f"Python {platform.python_version()}", *libraries],
    )
