"""The three teaching pages in a browser, against the library called directly."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

import howsure as hs

VALUES = np.array([3.0, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487])


def typed(values):
    return ", ".join(map(str, values))


def test_a_resample_is_the_librarys_own(visit, shows):
    app = visit("/bootstrap", motion="no-preference")
    app.choose(population="own", values=typed(VALUES), seed=7)
    assert shows(app.text("estimate"), VALUES.mean())
    for rows, left_out in hs.resample(VALUES, indices=True, resamples=3, seed=7):
        app.press("Resample once")
        times = np.bincount(rows)
        assert shows(app.text("latest"), VALUES[rows].mean())
        assert app.count("#sample .left-out") == int(app.text("left-out")) == len(left_out)
        assert app.count("#sample .repeated") == int(app.text("repeated")) == np.sum(times > 1)
        assert app.count("#resample .repeated") == times[times > 1].sum()
    assert app.count("#histogram .bar") == 3
    app.page.evaluate(  # Record the flights, as they are soon over.
        "flown = new Set(); Element.prototype.animate = function () { flown.add(this) }; 0"
    )
    app.press("Resample once")
    assert (
        app.page.evaluate("[...flown].filter(node => node.matches('#resample .dot')).length") == 12
    )


def test_the_histogram_grows_to_the_librarys_interval(visit, shows):
    app = visit("/bootstrap").choose(population="normal", n=200, seed=4)
    app.press("+100").press("+10,000")
    sample = stats.norm(50, 10).rvs(size=200, random_state=np.random.default_rng(4))
    options = {"method": "percentile", "resamples": 10100, "seed": 4, "trace": False}
    result = hs.bootstrap(sample, lambda x: x.mean(), **options)
    usual = hs.bootstrap(sample, seed=4)
    assert app.text("draws") == "10,100 resamples"
    assert shows(app.text("interval"), result.low, result.high)
    assert shows(app.text("error"), result.standard_error)
    assert shows(app.text("default"), usual.low, usual.high)
    assert float(app.text("actual-error").split()[1]) == pytest.approx(10 / 200**0.5, abs=0.02)
    assert float(app.text("distinct").rstrip("%")) == pytest.approx(63.3, abs=0.2)
    assert (app.count(".curve.actual"), app.count(".curve.normal")) == (1, 0)
    app.page.check("#show-normal")
    assert (app.count(".curve.normal"), app.count(".interval")) == (1, 1)
    assert app.press("Clear").count(".bar") == 0


def test_drawing_without_replacement_shows_no_spread(visit):
    app = visit("/bootstrap").choose(without=True).press("+100")
    assert (app.text("distinct"), app.text("error"), app.count(".bar")) == ("100.0%", "0", 1)
    assert app.text("interval") == f"{app.text('estimate')} to {app.text('estimate')}"


def test_a_bad_choice_is_refused_and_the_page_goes_on(visit):
    app = visit("/bootstrap").choose(n=5000)
    assert "from 2 to 200" in app.refusal
    app.choose(population="own", values="1 2 <b>x</b>")
    assert "'<b>x</b>' is not a usable number" in app.refusal
    assert app.choose(values="1 2 6").text("estimate").startswith("3.0")
    assert app.refusal == ""


def test_shuffles_form_the_librarys_p_value(visit, shows):
    a, b = VALUES[:7], VALUES[5:]
    app = visit("/permutation").choose(source="own", a=typed(a), b=typed(b), seed=3)
    app.press("Shuffle once")
    assert (app.count("#shuffled .dot"), app.count("#shuffled .second")) == (14, 7)
    assert app.count("#histogram .bar:not(.extreme)") == 1
    app.press("+10,000")
    options = {"studentize": False, "exact": False, "resamples": 10001, "seed": 3}
    test = hs.permutation_test({0: np.arange(7), 1: np.arange(7, 14)},
        lambda rows: np.concatenate([a, b])[rows.astype(int)].mean(), **options)  # fmt: skip
    assert shows(app.text("observed"), b.mean() - a.mean())
    assert shows(app.text("latest"), test.null_distribution[-1])
    assert shows(app.text("p-value"), test.p_value)
    assert shows(app.text("extreme"), round(test.p_value * 10002) - 1, 10001)


def test_ladders_show_the_librarys_coverage(visit, shows):
    app = visit("/coverage").press("A tiny sample")
    methods = ["t", "percentile", "bca", "auto"]
    run = hs.coverage(stats.norm(50, 10), n=5, methods=methods, experiments=100, seed=1)
    for card, row in zip(app.page.locator(".ladders .card").all(), run, strict=True):
        assert shows(card.locator("[data-part=coverage]").text_content(), 100 * row.coverage)
        assert shows(card.locator("[data-part=width]").text_content(), row.width)
        assert card.locator(".rung").count() == 100
        assert card.locator(".rung.missed").count() == round(100 - 100 * row.coverage)


def test_each_preset_fails_as_its_lesson_says(visit):
    app = visit("/coverage")

    def coverages(preset):
        app.press(preset)
        expect(app.page.locator("[aria-pressed=true]")).to_have_text(preset)
        texts = app.page.locator("[data-part=coverage]").all_text_contents()
        return [float(text.rstrip("%")) for text in texts]

    assert min(coverages("All is well")) >= 88
    assert coverages("A long tail")[1] < 90
    assert coverages("The maximum")[1:] == [0, 0, 100]
    *as_rows, in_blocks = coverages("A time series")
    assert max(as_rows) < 65 < 80 < in_blocks
    assert max(coverages("A biased sample")) < 5


def test_a_presets_lesson_stays_at_another_sample_size(visit):
    app = visit("/coverage")
    usual = app.text("lesson")
    for preset, n in [("A biased sample", 150), ("The maximum", 60), ("A tiny sample", 8)]:
        lesson = app.press(preset).text("lesson")
        assert app.choose(n=n).text("lesson") == lesson != usual
        expect(app.page.locator("[aria-pressed=true]")).to_have_text(preset)
    assert app.press("All is well").choose(n=2).text("lesson") != usual
    assert "too few" in app.choose(population="skewed", n=3).text("lesson")


def test_both_means_are_shown_in_the_order_of_their_subtraction(visit):
    app = visit("/permutation").choose(source="own", a="3 8 14 25 40 120 2500", b="1 2 6")
    assert app.page.inner_text(".pair dt").replace("\N{MINUS SIGN}", "-") == "B mean - A mean"
    assert app.page.inner_text(".pair dd").replace("\N{MINUS SIGN}", "-") == "3 - 387 = -384"


def test_an_estimate_has_three_digits_however_unsure(visit):
    app = visit("/bootstrap").choose(population="own", values="3 8 14 25.3 40 120 2500")
    assert app.choose(statistic="median").text("estimate") == "25.3"


def test_a_long_run_shows_progress_and_can_be_cancelled(visit):
    app = visit("/coverage").choose(n=200, statistic="median")
    app.page.select_option("[name=experiments]", "5000")
    app.page.wait_for_selector("progress[value]")
    app.press("Cancel")
    assert app.text("shown") == "100 of 100"
    assert app.count(".outdated") == 1
    assert app.choose(experiments="100").count(".outdated") == 0


def test_the_keyboard_is_enough(visit):
    app = visit("/bootstrap")
    for _ in range(20):
        app.page.keyboard.press("Tab")
        if app.count("[data-add='1']:focus"):
            break
    app.page.keyboard.press("Enter")
    app.page.keyboard.press("Tab")
    app.page.keyboard.press("Space")
    assert app.settle().text("draws") == "101 resamples"


@pytest.mark.parametrize("path", ["/bootstrap", "/permutation", "/coverage"])
def test_a_page_fits_a_projector_and_a_phone(visit, path):
    page = visit(path).page
    size = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
    assert page.evaluate(size) == [1280, 720]
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert page.evaluate(size)[0] == 360


def test_labels_at_the_edge_of_a_chart_stay_apart(visit):
    app = visit("/bootstrap").choose(population="flat", statistic="max")
    truth, estimate = (label.bounding_box() for label in app.page.locator("#sample .label").all())
    assert abs(truth["y"] - estimate["y"]) >= 15
