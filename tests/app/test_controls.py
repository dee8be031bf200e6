"""What the Analyse page preselects and asks, and its words for remedies, without a browser."""

import inspect
from dataclasses import fields

import pytest

import howsure as hs
from howsure.app import controls
from howsure.app.form import Form
from howsure.app.pages import analyse, reading
from howsure.app.questions import QUESTIONS
from howsure.files import ReadOptions
from howsure.request.remedies import reword

X, Y = [4.1, 7.3, 5.2, 9.9, 6.4, 8.5], [6.2, 8.1, 5.9, 12.5, 7.7, 9.3]
FLAGS, OTHER_FLAGS, LABELS = [0, 1, 1, 0, 0, 1], [1, 1, 0, 1, 1, 0], list("aabbab")


def csv(table):
    lines = [table, *zip(*table.values(), strict=True)]
    return "\n".join(",".join(map(str, line)) for line in lines).encode()


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"userId": [31, 7, 99, 12, 5, 64], "x": X}, {"column": "x", "group": None}),
        ({"n": range(1, 7), "year": [2020, 2021] * 3, "x": X}, {"column": "x"}),
        ({"name": list("abcdef"), "sex": LABELS, "x": X}, {"group": "sex", "layout": "rows"}),
        ({"arm": FLAGS, "won": OTHER_FLAGS}, {"group": "arm", "column": "won", "category": "won"}),
        ({"sex": LABELS, "treated": FLAGS, "x": X}, {"group": "treated", "column": "x"}),
        ({"Control": FLAGS, "Treated": OTHER_FLAGS}, {"layout": "columns", "group": None}),
        ({"old": X, "new": Y}, {"layout": "columns", "columns": ["old", "new"]}),
        ({"sex": LABELS, "post": Y, "pre": X}, {"layout": "pairs", "baseline_column": "pre"}),
        ({"subject": list("abcdef"), "left": X, "right": Y}, {"layout": "pairs"}),
        ({"arm": LABELS, "pre": X, "post": Y}, {"layout": "rows", "group": "arm"}),
        ({"gpa": X, "salary": [1000 * y for y in Y]}, {"layout": "rows", "group": None}),
        ({"Group A": [1, 2, 3] * 2, "Group B": [2, 3] * 3}, {"layout": "columns"}),
        ({"control": X, "drug": [100 * y for y in Y]}, {"layout": "columns"}),
        ({"treated": FLAGS, "baseline": X, "outcome": Y}, {"layout": "rows", "group": "treated"}),
        ({"treated": FLAGS, "won": OTHER_FLAGS, "x": X}, {"outcome": "won", "score": None}),
        ({"x": X, "ill": FLAGS, "m": [y / 20 for y in Y]}, {"outcome": "ill", "score": "m"}),
        ({"year": [2020, 2021] * 3, "x": X}, {"outcome": None, "count": None}),
        ({"x": X, "visits": [0, 3, 1, 7, 2, 2]}, {"count": "visits", "outcome": None}),
        ({"colour": LABELS}, {"statistic": "share", "category": "colour"}),
    ],
)
def test_suggestions(table, expected):
    suggested = reading.describe(Form({}, csv(table)), None)["suggested"]
    assert {name: next(iter(suggested[name]), None) for name in expected} == expected


def test_separate_columns_go_with_other_columns_of_any_name(tmp_path, monkeypatch):
    table = {"group": LABELS, "x": FLAGS, "NA": X, "Total": Y}
    choices = {"question": "compare", "statistic": "mean", "layout": "pairs", "by": "group"}
    choices |= {"columns": "NA\0Total", "baseline_column": "Total", "where": "x >= 0"}
    reply = analyse.answer(Form(choices | {"resamples": "99", "name": "a.csv"}, csv(table)), None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_bytes(csv(table))
    exec(reply["text"]["python"], names := {})
    for label in "ab":
        gaps = [x - y for x, y, own in zip(X, Y, LABELS, strict=True) if own == label]
        assert names["result"][label].estimate == pytest.approx(sum(gaps) / 3)


def test_columns_of_durations_are_compared_in_seconds_and_not_with_numbers():
    old, new = (
        [f"0:{minutes:02}:30" for minutes in each] for each in ([1, 2, 4, 5, 7, 5], [3, 4, 6] * 2)
    )
    file = csv({"old": old, "new": new, "x": X})
    choices = {"question": "compare", "statistic": "mean", "layout": "columns"}
    reply = analyse.answer(Form(choices | {"columns": "old\0new"}, file), None)
    assert reply["intervals"][0]["lines"][0]["values"][1] == pytest.approx(20)
    with pytest.raises(hs.HowsureError, match="'old' with 'x': only one of them is numeric"):
        analyse.answer(Form(choices | {"columns": "old\0x"}, file), None)


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"question": "rank"}, "Under “Between groups of”"),
        ({"question": "rank", "layout": "columns", "columns": "x"}, "at least two"),
        ({"question": "plan", "planned_lift": " "}, "Fill in “Change to detect, in %”"),
        ({"question": "plan", "planned_lift": "-100"}, "above -100"),
        ({"question": "curve", "curve": "roc", "score": "x"}, "each column that “ROC” needs"),
        ({"question": "curve", "curve": "ecdf", "resamples": "200000"}, "up to 198,019"),
    ],
)
def test_an_incomplete_or_oversized_question_is_refused(choices, words):
    with pytest.raises(hs.HowsureError, match=words):
        analyse.answer(Form({"statistic": "mean", "column": "x"} | choices, csv({"x": X})), None)


def test_each_control_sets_an_option_that_the_library_has():
    takers = [getattr(hs, each.verb) for each in QUESTIONS.values()]
    known = {name for taker in takers for name in inspect.signature(taker).parameters}
    assert {each.option or each.name for each in controls.ASKING if each.parse} <= known
    settings = {each.name for each in [*controls.PARTS, *controls.READING]}
    assert settings <= {each.name for each in fields(ReadOptions)}


@pytest.mark.parametrize(
    ("python", "app"),
    [
        ("missing='raise' refuses them.", "“Missing cells: Refuse” refuses them."),
        ("Use compare or bootstrap_test.", "Use “Compare” or “Test by: Bootstrap”."),
        ("Set cluster to 'set cluster'.", "Set “Rows cluster by” to 'set cluster'."),
        ("Set missing_values=['-9'] (--missing-values=-9).", "Set “Missing values: -9”."),
        ("Set separator=',' (--separator ,) for two.", "Set “Separator: Comma” for two."),
        ("Set header_row=2 (--header-row 2).", "Set “Header row: 2”."),
        ("Set scheme=Wild(), or stop.", "Set --scheme on the command line, or stop."),
        ("Leave power out, or use rank.", "Leave “Power” out, or use “Rank”."),
        ("Use a column with value, or give other data.", None),
    ],
)
def test_remedies_name_controls(python, app):
    assert reword(python, controls.app_words) == (app or python)
