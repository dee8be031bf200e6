"""Analyse: from the menus to the request that the command line also fills."""

import keyword
import math
from typing import Any

from howsure.app import limits
from howsure.app.examples import EXAMPLES, PENGUIN_CREDIT
from howsure.app.form import Form, Progress, Reply
from howsure.app.pages.reading import open_upload
from howsure.errors import HowsureError
from howsure.files import OpenFile
from howsure.inference.methods import METHODS
from howsure.request import Request
from howsure.results import explanation, pages

_VERBS = {"estimate": "bootstrap", "compare": "compare", "test": "permutation_test"}
_STATISTICS = {
    "mean": ("Mean", "mean({column})"),
    "median": ("Median", "median({column})"),
    "share": ("Share with a value", "mean({category} == {value})"),
    "sum": ("Total", "sum({column})"),
    "std": ("Standard deviation", "std({column})"),
    "iqr": ("Interquartile range", "iqr({column})"),
    "p90": ("90th percentile", "quantile({column}, 0.9)"),
    "p95": ("95th percentile", "quantile({column}, 0.95)"),
    "trimmed_mean": ("Trimmed mean", "trimmed_mean({column})"),
    "corr": ("Correlation", "corr({column}, {other})"),
    "slope": ("Slope", "slope({column}, {other})"),
    "ratio": ("Ratio of totals", "sum({column}) / sum({other})"),
    "formula": ("A formula", "{formula}"),
}
# The page leaves out those that do not apply to its question.
_COLUMNS = ("group", "by", "pair", "cluster", "strata", "time", "weights", "counts")
_DEFAULTS = {"effect": "difference", "method": "auto", "alternative": "two-sided"}
_RESAMPLES = 9999

MENUS: dict[str, Any] = {
    "examples": EXAMPLES,
    "credit": PENGUIN_CREDIT,
    "statistics": {name: label for name, (label, _) in _STATISTICS.items()},
    "methods": {"auto": "Automatic"} | {name: name for name in METHODS},
    "resamples": _RESAMPLES,
}


def answer(form: Form, progress: Progress) -> Reply:
    source = open_upload(form)
    verb = _VERBS[form.choice("question", _VERBS)]
    request = Request(verb, [_statistic(form)], _options(form), source.options)
    _check_size(request, source)
    found = request.run(source, progress=progress)
    return {
        "html": pages.fragment(found.result, limits.RESULT_ROWS),
        "chart": found.chart(),
        "report": found.report(),
        "reading": found.reading,
        "doubts": found.doubts,
        "meaning": [
            *explanation.meaning(found.result),
            *explanation.cautions(found.result, found.doubts),
        ],
        "text": {"python": found.python, "shell": found.shell},
    }


def _statistic(form: Form) -> str:
    _, pattern = _STATISTICS[form.choice("statistic", _STATISTICS)]
    columns = {name: _quoted(form.text(name)) for name in ("column", "other", "category")}
    if any(f"{{{name}}}" in pattern and not form.text(name) for name in columns):
        raise HowsureError(
            "No column of this table suits that statistic. "
            "Choose another, or see how the table was read."
        )
    return pattern.format(**columns, value=repr(form.text("value")), formula=form.text("formula"))


def _quoted(name: str) -> str:
    if "`" in name:
        raise HowsureError(
            f"A statistic cannot name {name!r}, for its backtick. Rename the column."
        )
    is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return name if is_plain else f"`{name}`"


def _options(form: Form) -> dict[str, Any]:
    """Only what differs from the defaults, so that the code to copy is short."""
    options: dict[str, Any] = {
        name: form.text(name)
        for name in (*_COLUMNS, "baseline", "where", *_DEFAULTS)
        if form.text(name).strip() not in ("", _DEFAULTS.get(name))
    }
    if form.text("question") == "compare" and "group" not in options:
        raise HowsureError("Choose the column that holds the groups to compare.")
    options |= {name: form.number(name) for name in ("null", "matters") if form.text(name)}
    if form.text("level") not in ("", "0.95"):
        options["level"] = form.number("level")
    if (resamples := form.whole("resamples", 1, limits.RESAMPLES)) != _RESAMPLES:
        options["resamples"] = resamples
    return options | {"seed": form.seed() if form.text("seed") else None}


def _check_size(request: Request, source: OpenFile) -> None:
    """Refuse at once what would fill the page or the memory, such as a column of ids as groups."""
    names = [request.options[option] for option in ("group", "by") if option in request.options]
    frame = source.load(dict.fromkeys(names, "label")).frame if names else ()
    rows = math.prod(column.drop_nulls().n_unique() for column in frame)
    if rows > limits.RESULT_ROWS:
        raise HowsureError(
            f"That makes {rows:,} groups and segments, and the app shows {limits.RESULT_ROWS}. "
            "Choose a column with fewer values, or use the command line."
        )
    if rows * request.options.get("resamples", _RESAMPLES) > limits.REPLICATES:
        raise HowsureError(
            f"With {rows} groups and segments, the app takes up to "
            f"{limits.REPLICATES // rows:,} resamples. Ask for fewer, or use the command line."
        )
