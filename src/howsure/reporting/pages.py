"""HTML: a fragment for notebooks and the app, and the report."""

import functools
import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

import jinja2

from howsure import __version__
from howsure.reporting.digits import printable
from howsure.reporting.text import DETAIL, Fact, Remark, TextTable

MOST_COLUMNS = 12


@dataclass(frozen=True, kw_only=True)
class Section:
    """One answer's part of a report."""

    sentence: str
    table: TextTable | None
    chart: str  # An SVG element.
    remarks: Sequence[Remark]
    facts: Sequence[Fact]
    meaning: Sequence[str]
    cautions: Sequence[str]
    doubted: bool  # As a whole, and not just in rows that the table marks.
    python: str  # This and `shell` repeat the answer.
    shell: str | None = None
    reading: Sequence[str] = ()  # How its file was read.
    doubts: Sequence[str] = ()  # What may have been misread.


def fragment(
    sentence: str, table: TextTable | None, remarks: Sequence[Remark], facts: Iterable[Fact]
) -> str:
    """It has no style of its own."""
    template = _templates().get_template("fragment.html")
    return template.render(sentence=sentence, table=table, remarks=remarks, facts=list(facts))


def report(sections: Sequence[Section], title: str | None = None) -> str:
    """A self-contained page. Without a `title`, each section's sentence is a main heading."""
    ours = [f"howsure {__version__}", f"Python {platform.python_version()}"]
    libraries = [f"{name} {version(name)}" for name in ("NumPy", "SciPy", "Numba")]
    template = _templates().get_template("report.html")
    shared = [line for line in sections[0].cautions if all(line in s.cautions for s in sections)]
    return template.render(
        sections=sections, title=title, cautions=shared, versions=ours + libraries
    )


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("howsure.reporting"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["printable"] = printable
    environment.filters["narrowed"] = _narrowed
    return environment


def _narrowed(table: TextTable) -> list[TextTable]:
    """The details get a table of their own if one would be too wide to print."""
    if len(table.labels) + len(table.columns) <= MOST_COLUMNS:
        return [table]
    parts = (
        [c for c in table.columns if (c.priority == DETAIL) == later] for later in (False, True)
    )
    return [replace(table, columns=columns) for columns in parts if columns]
