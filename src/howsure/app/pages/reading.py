"""How a table was read, and what the Analyse page's menus can offer for it."""

from howsure.app import controls, limits
from howsure.app.form import Form, Progress, Reply
from howsure.app.markup import render
from howsure.app.suggestions import menus_for
from howsure.errors import HowsureError, counted
from howsure.files import ColumnFacts, OpenFile, ReadOptions, open_table


def open_upload(form: Form) -> OpenFile:
    """Only bytes are opened. The name is for messages, and never reaches the file system."""
    options = ReadOptions(**controls.options_of(form, [*controls.PARTS, *controls.READING]))
    source = open_table(form.file, options, form.text("name")[:200] or "data.csv")
    if len(source.columns) > limits.COLUMNS:
        raise HowsureError(
            f"{source.name} has {len(source.columns):,} columns, and the app takes "
            f"{limits.COLUMNS:,}. Keep those that you need, or use the command line."
        )
    return source


def describe(form: Form, progress: Progress) -> Reply:
    source = open_upload(form)
    found = source.inspect()
    if not found.rows:  # Not raised, so that the page can still offer the other sheets.
        problem = (
            f"{source.name} has no rows of data, only the names of its columns. "
            "If that line is data too, set “Header row” to 0."
        )
        return {"parts": _parts(source), "problem": problem}
    return menus_for(source, found) | {
        "parts": _parts(source),
        "size": f"{counted(found.rows, 'row')}, {counted(len(found.columns), 'column')}",
        "html": render("reading", found=found),
        "doubtful": bool(found.warnings) or any(map(_needs_a_setting, found.columns)),
    }


def _parts(source: OpenFile) -> dict[str, list[tuple[str, str]]]:
    """The value and text of each sheet, and of each table in the file or the chosen sheet."""
    sheets = [(name, name) for name in source.sheets]
    tables = [(str(number), f"{number}. {text}") for number, text in enumerate(source.tables, 1)]
    has_tables = tables or source.options.table == 0
    return {
        "sheets": sheets if len(sheets) > 1 else [],
        "tables": [*tables, ("0", "All, as one table")] if has_tables else [],
    }


def _needs_a_setting(column: ColumnFacts) -> bool:
    return bool(column.doubt or column.unreadable or column.missing_codes)
