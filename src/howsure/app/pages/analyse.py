"""Analyse: from the controls to the request that the command line also fills."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.app import controls, limits
from howsure.app.examples import EXAMPLES, PENGUIN_CREDIT
from howsure.app.form import Form, Progress, Reply
from howsure.app.pages.reading import open_upload
from howsure.app.questions import QUESTIONS, Question
from howsure.errors import HowsureError
from howsure.files import OpenFile
from howsure.reporting.presenters import present
from howsure.reporting.presenters.estimates import EstimatePresenter
from howsure.reporting.terms import by_statistic, short_names
from howsure.request import Answer, Request
from howsure.request.remedies import reworded

MENUS: dict[str, Any] = {
    "examples": EXAMPLES,
    "credit": PENGUIN_CREDIT,
    "questions": QUESTIONS,
    "sections": controls.SECTIONS,
    "parts": controls.PARTS,
    "reading": controls.READING,
}


def answer(form: Form, progress: Progress) -> Reply:
    source = open_upload(form)
    question = QUESTIONS[form.choice("question", QUESTIONS)]
    request = _request(form, question, source)
    _check_size(request, question, source)
    return _shown(_run(request, form, source, progress))


def _request(form: Form, question: Question, source: OpenFile) -> Request:
    controls.check_choices(form)
    options = controls.options_of(form, controls.ASKING)
    # A formula may name the groups itself, as bradley_terry does.
    may_have_groups = options.keys() & {"group", "columns"} or form.text("formula")
    if question.needs_groups and not may_have_groups:
        raise HowsureError(
            "Under “Between groups of”, choose the column that holds the groups. "
            "If each has a column of its own, set “The groups are: In separate columns”."
        )
    verb = form.text("verb") or question.verb
    return Request(verb, question.statistics(form), options, source.options)


def _run(request: Request, form: Form, source: OpenFile, progress: Progress) -> Answer:
    try:
        found = request.run(source, progress=progress)
    except HowsureError as refusal:
        # The library says when shuffling does not suit the design or the statistic.
        is_automatic = request.verb == "permutation_test" and not form.text("verb")
        if not is_automatic or "bootstrap_test" not in str(refusal):
            raise
        return replace(request, verb="bootstrap_test").run(source, progress=progress)
    if "matters" in request.options:
        _check_matters(found.result)
    return found


def _check_size(request: Request, question: Question, source: OpenFile) -> None:
    """Refuse at once what would fill the page or the memory, such as a column of ids as groups."""
    names = [request.options[option] for option in ("group", "by") if option in request.options]
    frame = source.load(dict.fromkeys(names, "label")).frame if names else ()
    rows = len(request.statistics) * math.prod(column.drop_nulls().n_unique() for column in frame)
    rows *= len(request.options.get("columns", ())) or 1
    if rows > limits.RESULT_ROWS:
        raise HowsureError(
            f"That makes {rows:,} groups and segments over all the metrics, and the app shows "
            f"{limits.RESULT_ROWS}. Choose a column with fewer values, or use the command line."
        )
    most = limits.REPLICATES // max(rows * question.points, 1)
    if request.options.get("resamples", controls.RESAMPLES) > most:
        raise HowsureError(
            f"With {rows} groups and segments over all the metrics, the app takes up to "
            f"{most:,} resamples. Ask for fewer, or use the command line."
        )


def _check_matters(result: Any) -> None:
    """Two shares differ by 1 at most, so a larger amount was meant in percent."""
    for row in result.rows:
        if row.effect != "difference" or not row.samples:
            continue
        is_share = all(np.isin(values, (0, 1)).all() for values in row.samples)
        if is_share and row.matters >= 1 >= (row.baseline_estimate or 0):
            raise HowsureError(
                f"Shares lie between 0 and 1, so they cannot differ by {row.matters:g}. For "
                f"percentage points, type {row.matters:g}% under “Least that matters”."
            )


def _shown(found: Answer) -> Reply:
    found = reworded(found, controls.app_words)
    shown = present(found.result)
    return {
        "html": shown.html(limits.RESULT_ROWS),
        "chart": found.chart(),
        "intervals": _intervals(shown) if isinstance(shown, EstimatePresenter) else [],
        "report": found.report(),
        "reading": found.reading,
        "doubts": found.doubts,
        "meaning": [*shown.meaning(), *shown.cautions(found.doubts)],
        "text": {"python": found.python, "shell": found.shell},
    }


def _intervals(shown: EstimatePresenter[Any]) -> list[Reply]:
    """Each statistic's intervals, which the page draws where the library's chart is too wide."""

    def line(name: str, row: Any) -> Reply:
        digits, values = shown.digits(row), (row.low, row.estimate, row.high)
        return {
            "name": name,
            "figures": f"{digits.estimate} ({digits.interval})",
            "values": [v if math.isfinite(v) else None for v in values],  # JSON has no infinity.
        }

    bounded = [row for row in shown.result.rows if np.isscalar(row.low)]  # Not a curve's band.
    return [
        {
            "title": statistic if len(rows) > 1 else rows[0].term,
            "lines": list(map(line, short_names(rows) if len(rows) > 1 else [""], rows)),
            "null": shown.null(rows[0]),
            "factor": shown.unit(rows[0]).factor,
            "suffix": shown.unit(rows[0]).suffix,
        }
        for statistic, rows in by_statistic(bounded).items()
    ]
