"""The questions and statistics of the Analyse page, and the expressions that they stand for."""

import keyword
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from howsure.app.form import Form
from howsure.errors import HowsureError
from howsure.sources.wide import VALUES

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
CURVES = {
    "ecdf": ("Cumulative distribution", "ecdf({column})"),
    "quantiles": ("Quantiles", "quantiles({column})"),
    "roc": ("ROC", "roc({outcome} {positive}, {score})"),
    "precision_recall": ("Precision and recall", "precision_recall({outcome} {positive}, {score})"),
    "calibration": ("Calibration", "calibration({outcome} {positive}, {score})"),
    "formula": ("A formula", "{curve_formula}"),
}


def _metrics(menu: str, patterns: Mapping[str, tuple[str, str]], form: Form) -> list[str]:
    """The statistic of the chosen column, then of any further columns, then any formulas."""
    label, pattern = patterns[form.choice(menu, patterns)]
    columns = {
        name: form.text(name) for name in ("column", "other", "category", "outcome", "score")
    }
    if form.text("columns"):
        columns |= {"column": VALUES, "category": VALUES}
    if any(f"{{{name}}}" in pattern and not column for name, column in columns.items()):
        raise HowsureError(
            f"Choose each column that “{label}” needs. If the menu lacks one, "
            "open “How it was read” to see why."
        )
    parts = {name: _quoted(column) for name, column in columns.items()}
    parts |= {name: form.text(name) for name in ("value", "positive", "formula", "curve_formula")}
    metrics = [pattern.format(**parts)]
    metrics += [pattern.format(**parts | {"column": _quoted(name)}) for name in form.names("also")]
    metrics += filter(None, map(str.strip, form.text("formulas").splitlines()))
    return list(dict.fromkeys(metrics))


def _statistics(form: Form) -> list[str]:
    return _metrics("statistic", STATISTICS, form)


def _curves(form: Form) -> list[str]:
    return _metrics("curve", CURVES, form)


def _model(form: Form) -> list[str]:
    if formula := form.text("model").strip():
        return [formula]
    response = form.text("response") or form.text("outcome") or form.text("count")
    predictors = form.names("predictors")
    if not (response and predictors):
        raise HowsureError("Choose a column under “Predict”, and tick at least one under “From”.")
    response = _quoted(response)
    if positive := form.text("positive"):
        response = f"I({response} {positive})"
    return [f"{response} ~ {' + '.join(map(_quoted, predictors))}"]


def _quoted(name: str) -> str:
    if "`" in name:
        raise HowsureError(
            f"A statistic cannot name {name!r}, for its backtick. Rename the column."
        )
    is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return name if is_plain else f"`{name}`"


@dataclass(frozen=True)
class Question:
    """`statistics` writes the argument that `verb` takes after the data.

    `points` is the most numbers that a resample gives for each row of the answer.
    """

    label: str
    about: str
    verb: str
    statistics: Callable[[Form], list[str]] = _statistics
    needs_groups: bool = False
    points: int = 1


QUESTIONS = {
    "estimate": Question("Estimate", "How large is it, give or take?", "bootstrap"),
    "compare": Question(
        "Compare", "By how much do the groups differ?", "compare", needs_groups=True
    ),
    "test": Question("Test", "Could chance alone explain it?", "permutation_test"),
    "regress": Question("Regress", "How does one column move with others?", "regression", _model),
    "rank": Question("Rank", "Which group could be best?", "rank", needs_groups=True),
    "curve": Question("Curve", "Where could the whole curve lie?", "curve", _curves, points=101),
    "plan": Question("Sample size", "How large an experiment, going by this past data?", "power"),
}
