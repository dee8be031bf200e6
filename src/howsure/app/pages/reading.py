"""How a table was read, and what the Analyse page's menus can offer for it."""

from typing import Any

from howsure.app import limits
from howsure.app.form import Form, Progress, Reply
from howsure.app.markup import render
from howsure.errors import HowsureError, counted
from howsure.files import ColumnFacts, OpenFile, ReadOptions, open_table

_TEXTS = ("sheet", "separator", "decimal", "encoding", "date_order", "totals")
_MOST_LABELS = 50


def open_upload(form: Form) -> OpenFile:
    """Only bytes are opened. The name is for messages, and never reaches the file system."""
    source = open_table(form.file, _options(form), form.text("name")[:200] or "data.csv")
    if len(source.columns) > limits.COLUMNS:
        raise HowsureError(
            f"{source.name} has {len(source.columns):,} columns, and the app takes "
            f"{limits.COLUMNS:,}. Keep those that you need, or use the command line."
        )
    return source


def _options(form: Form) -> ReadOptions:
    given: dict[str, Any] = {name: form.text(name) for name in _TEXTS if form.text(name)}
    given |= {name: True for name in ("drop_unreadable", "na_labels") if form.text(name)}
    if form.text("header_row"):
        given["header_row"] = form.whole("header_row", 0, 10_000)
    missing = [word for word in form.text("missing_values").split(",") if word.strip()]
    return ReadOptions(**given, missing_values=missing)


def describe(form: Form, progress: Progress) -> Reply:
    source = open_upload(form)
    found = source.inspect()
    labels = _labels(source, found.columns)
    return {
        "size": f"{counted(found.rows, 'row')}, {counted(len(found.columns), 'column')}",
        "html": render("reading", found=found),
        "doubtful": bool(found.warnings) or any(map(_needs_a_setting, found.columns)),
        "columns": [
            {"name": c.name, "type": c.type, "labels": labels.get(c.name, [])}
            for c in found.columns
        ],
    }


def _needs_a_setting(column: ColumnFacts) -> bool:
    return bool(column.doubt or column.unreadable or column.missing_codes)


def _labels(source: OpenFile, columns: list[ColumnFacts]) -> dict[str, list[str]]:
    """The values of each column that has few enough to be groups."""
    few = [c.name for c in columns if c.distinct <= _MOST_LABELS and c.type != "other"]
    try:
        frame = source.load(dict.fromkeys(few, "label")).frame
    except HowsureError:  # The inspection has already reported why.
        return {}
    return {name: list(map(str, frame[name].drop_nulls().unique().sort())) for name in few}
