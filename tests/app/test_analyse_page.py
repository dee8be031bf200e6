"""The Analyse page in a browser, against the library called directly."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import howsure as hs
from howsure.app import limits

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def upload(app, file):
    with app.page.expect_response("**/api/read"):
        app.page.set_input_files("#file", file)
    return app.settle()


def paste(app, text):
    app.page.fill("#pasted", text)
    return app.press("Use these cells")


def unfold(app):
    for name in ("#design", "#settings"):
        app.page.click(f"{name} summary")
    return app


def cells(app, header):
    headers = app.page.locator("#summary thead th").all_text_contents()
    place = headers.index(header) + 1
    return app.page.locator(f"#summary tbody tr > :nth-child({place})").all_text_contents()


def save(app, name, folder):
    with app.page.expect_download() as started:
        app.page.get_by_role("link", name=name).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_the_three_questions_give_the_librarys_numbers(visit, shows):
    app, data = unfold(upload(visit("/"), PENGUINS)), hs.read(PENGUINS)
    assert app.text("size") == "344 rows, 8 columns"
    app.choose(statistic="median", column="bill_length_mm", by="species", level="0.9", seed=5)
    app.press("Get the answer")
    results = hs.bootstrap(data, "median(bill_length_mm)", by="species", level=0.9, seed=5)
    for text, row in zip(cells(app, "90% interval"), results, strict=True):
        assert shows(text, row.low, row.high)
    expect(app.page.locator(".notes")).to_contain_text("missing value")
    assert app.page.evaluate("chart.decode().then(() => chart.naturalWidth)") > 0

    app.choose(question="compare", statistic="mean", by="", group="sex", baseline="male")
    app.choose(strata="species", where="year > 2007").press("Get the answer")
    options = {"group": "sex", "baseline": "male", "strata": "species", "where": "year > 2007"}
    row = hs.compare(data, "mean(bill_length_mm)", level=0.9, seed=5, **options)
    assert shows(cells(app, "difference")[0], row.estimate)
    assert shows(cells(app, "90% interval")[0], row.low, row.high)

    app.choose(question="test", group="", strata="", where="", null="43.5").press("Get the answer")
    test = hs.permutation_test(data, "mean(bill_length_mm)", null=43.5, level=0.9, seed=5)
    assert shows(cells(app, "p")[0], test.p_value)


def test_the_report_and_the_copied_code_repeat_the_answer(visit, shows, tmp_path, monkeypatch):
    app = visit("/")
    app.page.get_by_role("button", name="A/B test (simulated)").click()
    expect(app.page.locator("#answer")).to_be_visible()
    [interval] = cells(app, "95% interval")
    assert interval in save(app, "Download the report", tmp_path).read_text(encoding="utf-8")
    save(app, "Save the data", tmp_path)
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
    assert page.evaluate("chart.width") > 600
    page.click("#how-read summary")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_bad_files_and_choices_show_the_librarys_message(visit, shows, tmp_path):
    app = upload(visit("/"), {"name": "a.xlsx", "mimeType": "", "buffer": b"PK\x03\x04broken"})
    assert "Cannot read a.xlsx as a workbook" in app.refusal
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 1)
    app.page.set_input_files("#file", file.name)
    expect(app.page.locator("#refusal")).to_have_text(limits.TOO_LARGE)

    paste(app.press("Use other data"), "x\n" + "\n".join(map(str, [*range(20), "oops", 20])))
    expect(app.page.locator("#columns")).to_contain_text("row 22 has “oops”")
    assert "row 22 has 'oops'" in app.press("Get the answer").refusal
    app.choose(missing_values="oops", statistic="formula", formula="meen(x)")
    assert "Did you mean 'mean'?" in app.press("Get the answer").refusal
    expect(app.page.locator("#answer")).to_be_hidden()
    app.choose(formula="mean(x)").press("Get the answer")
    assert app.refusal == ""
    assert shows(cells(app, "estimate")[0], 10)


def test_a_doubt_about_the_file_stands_under_the_sentence(visit, shows):
    values = [-200 if i % 10 == 0 else 20 + i * 7 % 13 for i in range(100)]
    app = paste(visit("/"), "\n".join(map(str, ["x", *values]))).press("Get the answer")
    expect(app.page.locator(".howsure > p:first-child + .warning")).to_contain_text("-200")
    app.choose(missing_values="-200").press("Get the answer")
    assert app.count("#summary .warning") == 0
    assert shows(cells(app, "estimate")[0], sum(cell for cell in values if cell > 0) / 90)


def test_users_text_stays_text_and_stays_theirs(visit):
    column, label = "<img src=x onerror=alert(1)>", "<script>alert('$x$')</script>"
    rows = [f"{label if i % 2 else '<b>b</b>'}\t{i * 7 % 11}" for i in range(30)]
    app, other = paste(visit("/"), "\n".join([f"<i>arm</i>\t{column}", *rows])), visit("/")
    upload(other, PENGUINS)
    app.choose(question="compare").press("Get the answer")
    expect(app.page.locator("#summary")).to_contain_text(label)
    expect(app.page.locator("#columns")).to_contain_text(column)
    assert app.count("main :is(script, i, img:not(#chart)), #summary b") == 0
    assert app.page.evaluate("chart.decode().then(() => chart.naturalWidth)") > 0
    assert "onerror" not in other.press("Get the answer").page.content()
    assert "Adelie" not in app.page.content()


def test_a_long_run_can_be_cancelled_by_keyboard(visit):
    text = "x\n" + "\n".join(str(i * 7919 % 10007) for i in range(10_000))
    app = unfold(upload(visit("/"), {"name": "x.csv", "mimeType": "", "buffer": text.encode()}))
    app.choose(statistic="trimmed_mean", resamples=limits.RESAMPLES)
    app.page.get_by_role("button", name="Get the answer").click()
    app.page.wait_for_selector("progress[value]")
    app.page.keyboard.press("Escape")
    expect(app.settle().page.locator("#answer")).to_be_hidden()
    app.choose(resamples=999).press("Get the answer")
    expect(app.page.locator("#summary")).to_contain_text("999")
