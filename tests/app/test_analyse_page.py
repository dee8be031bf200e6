"""The Analyse page in a browser, against the library called directly."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter
from playwright.sync_api import expect
from scipy import stats

import howsure as hs
from howsure.app import limits

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def test_the_three_questions_give_the_librarys_numbers(visit, shows):
    app, data = visit("/").upload(PENGUINS), hs.read(PENGUINS)
    assert app.text("size") == "344 rows, 8 columns"
    app.choose(statistic="median", column="bill_length_mm", by="species", level="0.9", seed=5)
    app.press("Get the answer")
    results = hs.bootstrap(data, "median(bill_length_mm)", by="species", level=0.9, seed=5)
    for text, row in zip(app.cells("90% interval"), results, strict=True):
        assert shows(text, row.low, row.high)
    expect(app.page.locator(".notes")).to_contain_text("missing value")
    assert app.page.evaluate("chart.decode().then(() => chart.naturalWidth)") > 0

    app.choose(question="compare", statistic="mean", by="", group="sex", baseline="male")
    app.choose(strata="species", where="year > 2007").press("Get the answer")
    options = {"group": "sex", "baseline": "male", "strata": "species", "where": "year > 2007"}
    row = hs.compare(data, "mean(bill_length_mm)", level=0.9, seed=5, **options)
    assert shows(app.cells("difference")[0], row.estimate)
    assert shows(app.cells("90% interval")[0], row.low, row.high)

    app.choose(question="test", group="", strata="", where="", null="43.5").press("Get the answer")
    test = hs.permutation_test(data, "mean(bill_length_mm)", null=43.5, level=0.9, seed=5)
    assert shows(app.cells("p")[0], test.p_value)


def test_the_report_and_the_copied_code_repeat_the_answer(visit, shows, tmp_path, monkeypatch):
    app = visit("/")
    app.page.get_by_role("button", name="A/B test (simulated)").click()
    expect(app.page.locator("#answer")).to_be_visible()
    [interval] = app.cells("95% interval")
    assert interval in app.save("Download the report", tmp_path).read_text(encoding="utf-8")
    app.save("Save the data", tmp_path)
    monkeypatch.chdir(tmp_path)

    def copied(kind):
        button = app.page.get_by_role("button", name=f"Copy the {kind} code")
        button.click()
        expect(button).to_have_text("Copied")
        return app.page.evaluate("navigator.clipboard.readText()")

    exec(copied("Python"), names := {})
    result = names["result"]
    assert shows(interval, 100 * result.low, 100 * result.high)
    program = [sys.executable, "-c", "import howsure.cli; howsure.cli.main()"]
    output = subprocess.check_output([*program, *shlex.split(copied("Shell"))[1:], "--json"])
    [row] = json.loads(output)["results"]
    assert (row["low"], row["high"]) == (result.low, result.high)


@pytest.mark.parametrize(("name", "words"), [("Penguins", "Gentoo"), ("Daily sales", "block")])
def test_an_example_answers_in_one_press_and_fits_a_phone(visit, name, words):
    page = visit("/", size=(360, 740)).page
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name=name).press("Enter")
    expect(page.locator("#summary")).to_contain_text(words)
    assert page.locator("#intervals .reach").count() == page.locator("#summary tbody tr").count()
    page.click("#how-read summary")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_bad_files_and_choices_show_the_librarys_message(visit, shows, tmp_path):
    app = visit("/").upload({"name": "a.xlsx", "mimeType": "", "buffer": b"PK\x03\x04broken"})
    assert "Cannot read a.xlsx as a workbook" in app.refusal
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 1)
    app.page.set_input_files("#file", file.name)
    expect(app.page.locator("#refusal")).to_have_text(limits.TOO_LARGE)

    app.press("Use other data").paste("x\n" + "\n".join(map(str, [*range(20), "oops", 20])))
    expect(app.page.locator("#columns")).to_contain_text("row 22 has “oops”")
    assert "row 22 has 'oops'" in app.press("Get the answer").refusal
    app.choose(missing_values="oops", statistic="formula", formula="meen(x)")
    assert "Did you mean 'mean'?" in app.press("Get the answer").refusal
    expect(app.page.locator("#answer")).to_be_hidden()
    app.choose(formula="mean(x)").press("Get the answer")
    assert app.refusal == ""
    assert shows(app.cells("estimate")[0], 10)


def test_a_doubt_about_the_file_stands_under_the_sentence(visit, shows):
    values = [-200 if i % 10 == 0 else 20 + i * 7 % 13 for i in range(100)]
    app = visit("/").paste("\n".join(map(str, ["x", *values]))).press("Get the answer")
    expect(app.page.locator(".howsure > p:first-child + .warning")).to_contain_text("-200")
    app.choose(missing_values="-200").press("Get the answer")
    assert app.count("#summary .warning") == 0
    assert shows(app.cells("estimate")[0], sum(cell for cell in values if cell > 0) / 90)


def test_users_text_stays_text_and_stays_theirs(visit):
    column, label = "<img src=x onerror=alert(1)>", "<script>alert('$x$')</script>"
    rows = [f"{label if i % 2 else '<b>b</b>'}\t{i * 7 % 11}" for i in range(30)]
    app, other = visit("/").paste("\n".join([f"<i>arm</i>\t{column}", *rows])), visit("/")
    other.upload(PENGUINS)
    app.choose(question="compare").press("Get the answer")
    expect(app.page.locator("#summary")).to_contain_text(label)
    expect(app.page.locator("#columns")).to_contain_text(column)
    assert app.count("main :is(script, i, img:not(#chart)), #summary b") == 0
    assert app.page.evaluate("chart.decode().then(() => chart.naturalWidth)") > 0
    assert "onerror" not in other.press("Get the answer").page.content()
    assert "Adelie" not in app.page.content()


def test_a_long_run_can_be_cancelled_by_keyboard(visit):
    text = "x\n" + "\n".join(str(i * 7919 % 10007) for i in range(10_000))
    app = visit("/").upload({"name": "x.csv", "mimeType": "", "buffer": text.encode()})
    app.choose(statistic="trimmed_mean", resamples=limits.RESAMPLES)
    app.page.get_by_role("button", name="Get the answer").click()
    app.page.wait_for_selector("progress[value]")
    app.page.keyboard.press("Escape")
    expect(app.settle().page.locator("#answer")).to_be_hidden()
    app.choose(resamples=999).press("Get the answer")
    expect(app.page.locator("#summary")).to_contain_text("999")


def rows(header, *columns):
    return "\n".join([header, *("\t".join(map(str, row)) for row in zip(*columns, strict=True))])


CONTROL, TREATED = [9, 10, 12, 11, 8, 10, 13], [14, 15, 13, 17, 16, 12, 19]


def test_two_columns_from_the_clipboard_are_compared(visit, shows, tmp_path, monkeypatch):
    app = visit("/")
    cells = rows("Treated\tControl", [*TREATED, 18], [*CONTROL, ""])
    app.page.evaluate("text => navigator.clipboard.writeText(text)", cells)
    app.page.keyboard.press("ControlOrMeta+V")
    expect(app.page.locator("#choices")).to_be_visible()
    app.answer(question="compare", seed=1)
    expected = hs.compare({"Control": CONTROL, "Treated": [*TREATED, 18]}, seed=1)
    assert shows(app.cells("difference")[0], np.mean([*TREATED, 18]) - np.mean(CONTROL))
    assert "dropped-rows" not in app.page.inner_text("#summary")

    app.save("Save the data", tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(app.text("python"), names := {})
    assert names["result"].estimate == pytest.approx(expected.estimate)
    assert shows(app.cells("95% interval")[0], names["result"].low, names["result"].high)


def test_before_and_after_are_paired(visit, shows):
    app = visit("/").paste(rows("id\tAfter\tBefore", range(7), TREATED, CONTROL))
    app.answer(question="test")
    exact = stats.permutation_test(
        (TREATED, CONTROL), lambda a, b: np.mean(a) - np.mean(b), permutation_type="samples"
    )
    assert shows(app.cells("difference")[0], exact.statistic)
    assert shows(app.cells("p")[0], exact.pvalue)


def test_the_least_that_matters_is_in_the_effects_own_unit(visit):
    app = visit("/").press("A/B test (simulated)")
    expect(app.page.locator("#answer")).to_be_visible()
    assert app.answer(matters_percent=5).cells("verdict") == ["higher"]
    assert "matters=0.05" in app.text("python")
    assert app.answer(matters_percent="80%").cells("verdict") == ["too small to matter"]
    assert "type 2% under" in app.answer(effect="difference", matters=2).refusal
    assert "matters=0.02" in app.answer(matters="2%").text("python")


def test_a_missing_value_may_have_a_decimal_comma(visit, shows):
    app = visit("/").paste("site;co\na;-200,0\nb;0\nc;1,5\nd;0\ne;4,5\nf;none seen")
    app.choose(missing_values="-200,0, none seen").answer()
    assert shows(app.cells("estimate")[0], 1.5)


def test_only_what_makes_sense_is_preselected(visit, shows):
    app, data = visit("/").upload(PENGUINS), hs.read(PENGUINS).drop_nulls("bill_length_mm")
    assert app.answer(question="compare").value("group") == "species"
    app.answer(question="test", statistic="corr")
    correlation = np.corrcoef(data["bill_length_mm"], data["bill_depth_mm"])[0, 1]
    assert shows(app.cells("estimate")[0], correlation)
    assert app.choose(column="bill_depth_mm").value("other") == "bill_length_mm"
    assert "under both “Of column” and “Against" in app.answer(other="bill_depth_mm").refusal


def test_shares_of_answers_flags_and_ratings(visit, shows):
    answers, flags = ["Yes", "no", "No"] * 20, [1, 0, 0, 0] * 15
    app = visit("/").paste(rows("agrees\tclicked\tstars", answers, flags, [1, 2, 3, 4, 5] * 12))
    assert app.choose(statistic="share").entries("category")[1:] == ["agrees", "clicked", "stars"]
    assert shows(app.answer(category="agrees").cells("estimate")[0], 100 / 3)
    assert shows(app.answer(category="clicked").cells("estimate")[0], 100 / 4)
    assert shows(app.answer(category="stars", value="4 or more").cells("estimate")[0], 200 / 5)

    app.answer(question="test", category="clicked", group="", null="40%", seed=1)
    test = hs.bootstrap_test({"clicked": flags}, "mean(clicked == 1)", null=0.4, seed=1)
    assert shows(app.cells("p")[0], test.p_value)
    assert "Use “Test by: Bootstrap”" in app.answer(verb="permutation_test").refusal


def test_a_series_is_tested_and_remedies_name_controls(visit):
    app = visit("/").press("Daily sales")
    expect(app.page.locator("#answer")).to_be_visible()
    assert "hs.bootstrap_test(" in app.answer(question="test", null=500).text("python")
    assert "“A time series by”" in app.answer(time="").page.inner_text(".notes")
    refusal = app.answer(time="day", cluster="day").refusal
    assert refusal.startswith("“A time series by” cannot be combined with “Rows cluster by”")


def test_a_file_without_rows_says_so_and_asks_nothing(visit):
    app = visit("/").paste("height,weight\n")
    assert "no rows" in app.refusal
    expect(app.page.locator("#choices")).to_be_hidden()


def test_sheets_and_tables_are_picked_from_a_list(visit, shows, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("North").write_column(0, 0, ["sales", *CONTROL])
        book.add_worksheet("1").write_column(0, 0, ["sales", *TREATED])
        book.add_worksheet("Blank")
    app = visit("/").upload(path)
    assert app.entries("sheet")[1:] == ["North", "1", "Blank"]
    assert shows(app.answer(sheet="1").cells("estimate")[0], np.mean(TREATED))
    assert app.choose(sheet="Blank").reload().refusal
    assert shows(app.choose(sheet="").answer().cells("estimate")[0], np.mean(CONTROL))

    north, south = (rows("shop\tsales", "abcdefg", each) for each in (CONTROL, TREATED))
    app.press("Use other data").paste(f"North\n{north}\n\nSouth\n{south}\n")
    expect(app.page.locator("[name=sheet]")).to_be_hidden()
    assert "“Table: 1”" in app.answer().refusal
    assert "South" in app.entries("table")[2]
    assert shows(app.answer(table="2").cells("estimate")[0], np.mean(TREATED))


def test_any_group_can_be_the_baseline(visit, shows):
    doses = [dose / 2 for dose in range(60)] * 3
    app = visit("/").paste(rows("dose\ty", doses, [3 * x + i % 7 for i, x in enumerate(doses)]))
    app.choose(question="compare", layout="rows", column="y", group="dose")
    assert app.entries("baseline")[1:] == list(map(str, doses[:60]))
    app.answer(baseline="27.5", where="dose > 27 and dose < 28.1", resamples=99)
    assert "baseline=27.5" in app.text("python")
    assert len(app.cells("difference")) == 1


def test_several_metrics_and_a_regression(visit, shows):
    app, data = visit("/").upload(PENGUINS), hs.read(PENGUINS).drop_nulls("body_mass_g")
    app.answer(also=["body_mass_g"], formulas="median(flipper_length_mm)")
    means = data["bill_length_mm"].mean(), data["body_mass_g"].mean()
    assert shows(" ".join(app.cells("estimate")), *means, data["flipper_length_mm"].median())

    app.answer(question="regress", response="body_mass_g", predictors=["flipper_length_mm"])
    slope, _ = np.polyfit(data["flipper_length_mm"], data["body_mass_g"], 1)
    assert shows(app.cells("estimate")[1], slope)


def test_an_outdated_answer_is_marked_and_cannot_be_taken(visit):
    app = visit("/").upload(PENGUINS).answer()
    report, mark = app.page.locator("#report[href]"), app.page.locator("#outdated")
    for change, undo in [
        ({"statistic": "median"}, {"statistic": "mean"}),
        ({"missing_values": "39.1"}, {"missing_values": ""}),
    ]:
        app.choose(**change)
        assert (mark.is_visible(), report.count(), app.count("[data-copy]:enabled")) == (1, 0, 0)
        app.choose(**undo)
        assert (mark.is_visible(), report.count(), app.count("[data-copy]:enabled")) == (0, 1, 2)


@pytest.mark.parametrize("size", [(390, 740), (900, 500), (1280, 500)])
def test_the_answer_lands_in_view_and_nothing_is_cut_off(visit, size):
    app = visit("/", size=size).upload(PENGUINS)
    app.answer(question="compare", group="sex", by="species", strata="island", seed=1)
    expect(app.page.locator("#summary strong").first).to_be_in_viewport(ratio=1)
    edges = "nodes => nodes.map(node => node.getBoundingClientRect().right)"
    card = app.page.locator("#answer").bounding_box()
    parts = app.page.locator("#answer :is(td, img, svg, svg *)").evaluate_all(edges)
    assert max(parts) <= card["x"] + card["width"] <= size[0]
    assert app.cells("verdict") == ["higher"] * 4  # Each species, and all together.
