"""The questions and statistics of the Analyse page, and the expressions that they stand for."""

import keyword
from collections.abc import Callable
from dataclasses import dataclass

from howsure.app.form import Form
from howsure.errors import HowsureError

# Each has its label, and its expression in terms of the page's controls.
STATISTICS = {
    "mean": ("Mean", "mean({column})"),
    "median": ("Median", "median({column})"),
    "share": ("Share with a value", "mean({category} {value})"),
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


def _metrics(form: Form) -> list[str]:
    """The statistic of the chosen column, then of any further columns, then any formulas."""
    label, pattern = STATISTICS[form.choice("statistic", STATISTICS)]
    columns = {name: form.text(name) for name in ("column", "other", "category")}
    if any(f"{{{name}}}" in pattern and not column for name, column in columns.items()):
        raise HowsureError(
            f"Choose each column that “{label}” needs. If the menu lacks one, "
            "open “How it was read” to see why."
        )
    parts = {name: _quoted(column) for name, column in columns.items()}
    parts |= {name: form.text(name) for name in ("value", "formula")}
    metrics = [pattern.format(**parts)]
    metrics += [pattern.format(**parts | {"column": _quoted(name)}) for name in form.names("also")]
    metrics += filter(None, map(str.strip, form.text("formulas").splitlines()))
    return list(dict.fromkeys(metrics))


def _model(form: Form) -> list[str]:
    if formula := form.text("model").strip():
        return [formula]
    response, predictors = form.text("response"), form.names("predictors")
    if not (response and predictors):
        raise HowsureError("Choose a column under “Predict”, and tick at least one under “From”.")
    return [f"{_quoted(response)} ~ {' + '.join(map(_quoted, predictors))}"]


def _quoted(name: str) -> str:
    if "`" in name:
        raise HowsureError(
            f"A statistic cannot name {name!r}, for its backtick. Rename the column."
        )
    is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return name if is_plain else f"`{name}`"


@dataclass(frozen=True)
class Question:
    """`statistics` writes the argument that `verb` takes after the data."""

    label: str
    about: str
    verb: str
    statistics: Callable[[Form], list[str]] = _metrics


QUESTIONS = {
    "estimate": Question("Estimate", "How large is it, give or take?", "bootstrap"),
    "compare": Question("Compare", "By how much do the groups differ?", "compare"),
    "test": Question("Test", "Could chance alone explain it?", "permutation_test"),
    "regress": Question("Regress", "How does one column move with others?", "regression", _model),
}
